//! `sroa`: scalar replacement of aggregates. It splits each stack slot into the pieces that are
//! used apart, and keeps those in SSA values.
//!
//! ```text
//! %pair = alloca { i32, float }
//! call void @llvm.memcpy(ptr %pair, ptr %from, i64 8)     %p = getelementptr i8, ptr %from, i64 4
//! %q = getelementptr i8, ptr %pair, i64 4                 %y = load float, ptr %p
//! %y = load float, ptr %q
//! ```
//!
//! For each slot, [`slices`] finds the bytes that its uses touch, [`partition`] and [`pieces`]
//! plan, and [`rewrite`] makes the new slots, which the [`Promoter`] turns into SSA values. A slot
//! is looked at again when something that stood in its way has changed. All of that runs on fuel
//! that is linear in the size of the function. The design follows Carruth's for LLVM (2012).

mod aggregates;
mod bits;
mod forwarding;
mod merges;
mod partition;
mod pieces;
mod remarks;
mod rewrite;
mod slices;
mod speculate;
mod worklist;

use std::cmp::Reverse;

use planish_ir::{Editor, EntityRef, InstId, Value};
use planish_transform::{Promoter, change_operand, list_entry_allocas};

use crate::{FunctionPass, Options};
use partition::Partition;
use pieces::{CopiedBytes, Storage};
use slices::{Kind, Preparation, SlotUses};
use speculate::ControlFlow;
use worklist::{Blocked, Worklist};

/// The uses that may be looked at: so many for each instruction, and so many more.
const FUEL_PER_INST: usize = 64;
const SPARE_FUEL: usize = 1 << 18;
/// Likewise, the accesses that splitting may add.
const GROWTH_PER_INST: usize = 4;
const SPARE_GROWTH: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct Sroa {
    control_flow: ControlFlow,
    promoter: Promoter,
    worklist: Worklist,
    /// The slots to try to promote next.
    promotable: Vec<InstId>,
    fuel: usize,
    growth_left: usize,

    // About the slot at hand.
    uses: SlotUses,
    partition: Partition,
}

impl FunctionPass for Sroa {
    fn run(&mut self, f: &mut Editor) {
        list_entry_allocas(f, &mut self.promotable);
        if !self.promotable.is_empty() {
            self.split_all(f);
        }
        if f.wants_remarks() {
            remarks::explain(f, &mut self.uses);
        }
    }
}

impl Sroa {
    pub(crate) fn new(options: &Options) -> Sroa {
        let control_flow = if options.has("preserve-cfg") {
            ControlFlow::Preserve
        } else {
            ControlFlow::Modify
        };
        Sroa {
            control_flow,
            ..Sroa::default()
        }
    }

    fn spend(&mut self, fuel: usize) {
        self.fuel = self.fuel.saturating_sub(fuel);
    }

    fn split_all(&mut self, f: &mut Editor) {
        self.fuel = FUEL_PER_INST * f.inst_count() + SPARE_FUEL;
        self.growth_left = GROWTH_PER_INST * f.inst_count() + SPARE_GROWTH;
        self.promoter.start(f);
        // Most slots are plain scalars. With those gone, more offsets and addresses are in sight.
        self.promote(f);

        let first_new_inst = f.inst_count();
        while self.worklist.start_round() {
            while let Some((slot, copied_bytes)) = self.worklist.pop() {
                if f.is_placed(slot) && self.fuel > 0 {
                    self.split(f, slot, copied_bytes);
                }
            }
            self.promote(f);
            self.spend(self.worklist.blocked_count());
            self.worklist.retry_blocked(f);
        }
        self.forward_stores(f);
        self.promoter.variables.declare_pieces(f);
        clean_up(f, first_new_inst);
    }

    /// Promotes the promotable slots, and queues those that turn out not to be.
    fn promote(&mut self, f: &mut Editor) {
        self.promotable.retain(|&slot| f.is_placed(slot));
        self.promoter.promote(f, &mut self.promotable);
        for slot in self.promotable.drain(..) {
            self.worklist.push(slot);
        }
        if self.promoter.is_spent() {
            self.fuel = 0;
        }
    }

    /// Collects the uses of a slot, and gives what keeps it from being split, if anything does.
    fn collect_uses(&mut self, f: &Editor, slot: InstId) -> Option<Blocked> {
        let outcome = self.uses.collect(f, slot);
        self.spend(1 + self.uses.work);
        match outcome {
            Ok(()) => Some(Blocked::by_reader(f, slot, self.uses.reader?)),
            Err(escape) => Some(Blocked::by_escape(f, slot, escape)),
        }
    }

    /// Takes one step with a slot. If that only makes its uses simpler, the slot is queued again.
    fn split(&mut self, f: &mut Editor, slot: InstId, copied_bytes: CopiedBytes) {
        if let Some(blocked) = self.collect_uses(f, slot) {
            self.worklist.add_blocked(blocked);
            return;
        }
        let edits_before = f.edits();
        if self.uses.preparations.is_empty() {
            let slices = &self.uses.slices;
            let plan = self
                .partition
                .plan(f, slot, slices, copied_bytes, &mut self.fuel);
            let Some(access_count) = plan else {
                return;
            };
            self.remove_merges(f);
            if f.edits() == edits_before {
                self.split_as_planned(f, slot, access_count);
                return;
            }
        } else {
            self.prepare(f);
        }
        if f.edits() != edits_before {
            self.worklist.push(slot);
        }
    }

    fn prepare(&self, f: &mut Editor) {
        for &preparation in &self.uses.preparations {
            match preparation {
                Preparation::SplitAggregate(access) => aggregates::split(f, access),
                // An earlier preparation may have erased the user.
                Preparation::UnfoldGep(site) | Preparation::Disconnect(site)
                    if !f.is_placed(site.user) => {}
                Preparation::UnfoldGep(site) => speculate::unfold_gep(f, site),
                Preparation::Disconnect(site) => {
                    change_operand(f, site.user, site.index, Value::poison(f.op(site.user).ty));
                }
            }
        }
    }

    /// Removes the phis and selects of each piece that nothing else keeps in memory, if all of them
    /// can be removed.
    fn remove_merges(&mut self, f: &mut Editor) {
        let mut merges = Vec::new();
        for slice in &self.uses.slices {
            if slice.kind == Kind::Merge {
                let piece = self.partition.touched_by(slice).start;
                merges.push((piece, slice.site.user));
            }
        }
        // The last come first, so that splitting a block moves each instruction once.
        merges.sort_unstable_by_key(|&entry| Reverse(entry));
        merges.dedup();

        for of_piece in merges.chunk_by(|(first, _), (second, _)| first == second) {
            let (piece, _) = of_piece[0];
            let are_all_removable = of_piece.iter().all(|&(_, merge)| {
                !f.is_placed(merge) || speculate::can_remove(f, merge, self.control_flow)
            });
            if are_all_removable && !self.partition.pieces[piece].contents.is_pinned {
                for &(_, merge) in of_piece {
                    self.remove_merge(f, merge);
                }
            }
        }
    }

    fn remove_merge(&mut self, f: &mut Editor, merge: InstId) {
        // Removing another one may have removed this one, or made that impossible.
        if self.fuel == 0
            || !f.is_placed(merge)
            || !speculate::can_remove(f, merge, self.control_flow)
        {
            return;
        }
        for &pointer in f.operands(merge) {
            self.worklist.push_slot_of(f, pointer);
        }
        let moved_count = speculate::remove(f, merge);
        self.spend(moved_count);
    }

    fn split_as_planned(&mut self, f: &mut Editor, slot: InstId, access_count: usize) {
        let pieces = &self.partition.pieces;
        let new_markers = self.uses.lifetime_markers.len() * pieces.len().saturating_sub(1);
        let growth = access_count - self.uses.slices.len() + new_markers;
        let Some(growth_left) = self.growth_left.checked_sub(growth) else {
            return;
        };
        self.growth_left = growth_left;

        let as_a_whole = match &pieces[..] {
            [only] if only.bytes == (0..self.uses.size) && self.uses.dead.is_empty() => {
                Some(only.storage)
            }
            _ => None,
        };
        match as_a_whole {
            Some(Storage::Memory(_)) => {}
            Some(Storage::Undecided(_)) => self.worklist.postpone(slot),
            _ => self.replace_by_pieces(f, slot),
        }
    }

    fn replace_by_pieces(&mut self, f: &mut Editor, old: InstId) {
        // The slots that it is copied to and from get new accesses.
        for slice in &self.uses.slices {
            if let Some(other) = slice.other_end(f) {
                self.worklist.push_slot_of(f, other);
            }
        }
        rewrite::replace_slot(f, old, &self.uses, &mut self.partition);

        let variables = &mut self.promoter.variables;
        for piece in &self.partition.pieces {
            let Some(slot) = piece.slot else { continue };
            variables.add_piece(f.module, old, piece.bytes.clone(), slot);
            match piece.storage {
                Storage::Register(_) => self.promotable.push(slot),
                Storage::Undecided(_) => self.worklist.postpone(slot),
                // The ends of a copy within the old slot may be in different slots now.
                _ if piece.contents.is_pinned => self.worklist.push(slot),
                _ => {}
            }
        }
        variables.remove_address(f, old);
    }

    /// Gives loads the values that were stored, in the slots that others may read but not write.
    fn forward_stores(&mut self, f: &mut Editor) {
        let slots = self.worklist.take_slots_with_readers(f);
        // Splitting erases loads and stores, so all of it comes before any plan names one.
        for &slot in &slots {
            if self.has_only_known_writes(f, slot) {
                forwarding::split_aggregates(f, &self.uses);
            }
        }
        for &slot in &slots {
            if self.has_only_known_writes(f, slot) {
                forwarding::plan(f, slot, &mut self.uses, &mut self.promoter, &mut self.fuel);
            }
        }
        self.promoter.finish(f);
    }

    fn has_only_known_writes(&mut self, f: &Editor, slot: InstId) -> bool {
        self.fuel > 0
            && self
                .collect_uses(f, slot)
                .is_some_and(|blocked| blocked.is_only_read)
    }
}

/// Folds the new instructions whose operands have become constants, and erases those that nothing
/// has come to use.
fn clean_up(f: &mut Editor, first_new_inst: usize) {
    let new_insts = (first_new_inst..f.inst_count()).map(InstId::new);
    for inst in new_insts.clone() {
        let op = f.op(inst);
        if f.is_placed(inst)
            && op.opcode.is_pure()
            && f.operands(inst).iter().all(|operand| operand.is_constant())
            && let Some(constant) = planish_fold::fold_in(f, op, f.operands(inst))
        {
            f.replace(inst, constant);
        }
    }
    for inst in new_insts.rev() {
        f.erase_if_dead(inst.into());
    }
}
