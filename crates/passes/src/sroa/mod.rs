//! Scalar replacement of aggregates: splits each stack slot into the pieces that are used apart,
//! and keeps those in SSA values.
//!
//! ```text
//! %pair = alloca { i32, float }
//! call void @llvm.memcpy(ptr %pair, ptr %from, i64 8)     %p = getelementptr i8, ptr %from, i64 4
//! %q = getelementptr i8, ptr %pair, i64 4                 %y = load float, ptr %p
//! %y = load float, ptr %q
//! ```
//!
//! For each slot, [`slices`] finds the bytes that its uses touch, [`partition`] and [`pieces`]
//! plan, and [`rewrite`] makes the new slots, which [`crate::mem2reg`] promotes. A slot is looked
//! at again when something that stood in its way has changed. All of that runs on fuel that is
//! linear in the size of the function. The design follows Carruth's for LLVM (2012).

mod aggregates;
mod bits;
mod merges;
mod partition;
mod pieces;
mod remarks;
mod rewrite;
mod slices;
mod speculate;

use planish_analysis::strip_constant_offset;
use planish_ir::{Code, Editor, EntityRef, EntitySet, InstId, Opcode, Value};

use crate::mem2reg::{Promoter, list_allocas};
use crate::{FunctionPass, Options};
use partition::{Partition, overlapping};
use pieces::Fate;
use rewrite::Rewriter;
use slices::{Kind, Repair, Survey};

/// The uses that may be looked at: so many for each instruction, and so many more.
const FUEL_PER_INST: usize = 64;
const SPARE_FUEL: usize = 1 << 18;
/// Likewise, the accesses that splitting may add.
const ROOM_PER_INST: usize = 4;
const SPARE_ROOM: usize = 1 << 16;

/// A slot that cannot be split as long as an instruction stays as it is.
#[derive(Clone, Copy)]
struct Blocked {
    alloca: InstId,
    blocker: InstId,
    /// How many of its operands were no constants.
    unknowns: usize,
    /// Whether all that writes the slot is known.
    is_only_read: bool,
}

fn count_unknowns(f: &Editor, inst: InstId) -> usize {
    f.operands(inst)
        .iter()
        .filter(|operand| !operand.is_constant())
        .count()
}

#[derive(Default)]
pub(crate) struct Sroa {
    may_branch: bool,
    promoter: Promoter,
    survey: Survey,
    partition: Partition,
    fuel: usize,
    room: usize,
    queue: Vec<InstId>,
    queued: EntitySet<InstId>,
    /// Slots that wait for the ones that they are copied to and from.
    undecided: Vec<InstId>,
    blocked: Vec<Blocked>,
    /// Slots that are ready to be promoted.
    registers: Vec<InstId>,
    slots: Vec<Option<InstId>>,
}

impl FunctionPass for Sroa {
    fn run(&mut self, f: &mut Editor) {
        self.split_all(f);
        if f.wants_remarks() {
            remarks::explain(f, &mut self.survey);
        }
    }
}

impl Sroa {
    pub(crate) fn new(options: &Options) -> Sroa {
        Sroa {
            may_branch: !options.has("preserve-cfg"),
            ..Sroa::default()
        }
    }

    fn split_all(&mut self, f: &mut Editor) {
        list_allocas(f, &mut self.registers);
        if self.registers.is_empty() {
            return;
        }
        self.fuel = FUEL_PER_INST * f.inst_count() + SPARE_FUEL;
        self.room = ROOM_PER_INST * f.inst_count() + SPARE_ROOM;
        self.promoter.start(f);
        // Most slots are plain scalars. With those gone, more offsets and addresses are in sight.
        self.promote(f);
        let first_made = f.inst_count();
        while !self.queue.is_empty() || !self.undecided.is_empty() {
            let may_decide = self.queue.is_empty();
            while let Some((alloca, is_patient)) = self.next_slot(may_decide) {
                if f.is_placed(alloca) && self.fuel > 0 {
                    self.split(f, alloca, is_patient);
                }
            }
            self.promote(f);
            self.retry_blocked(f);
        }
        self.forward_stores(f);
        self.promoter.homes.declare_parts(f);
        tidy(f, first_made);
    }

    fn enqueue(&mut self, alloca: InstId) {
        if self.queued.insert(alloca) {
            self.queue.push(alloca);
        }
    }

    /// Queues the slot that a pointer leads into, if it does.
    fn enqueue_base(&mut self, f: &Editor, pointer: Value) {
        let mut base = strip_constant_offset(f, pointer).0;
        if let Some(cast) = f.defined_by(base, Opcode::AddrSpaceCast) {
            base = strip_constant_offset(f, f.operand(cast, 0)).0;
        }
        if let Some(alloca) = f
            .defined_by(base, Opcode::Alloca)
            .filter(|&alloca| f.block_of(alloca) == f.entry())
        {
            self.enqueue(alloca);
        }
    }

    /// A slot to look at, and whether its pieces may wait for others.
    fn next_slot(&mut self, may_decide: bool) -> Option<(InstId, bool)> {
        match self.queue.pop() {
            Some(alloca) => {
                self.queued.remove(alloca);
                Some((alloca, true))
            }
            None => self
                .undecided
                .pop_if(|_| may_decide)
                .map(|alloca| (alloca, false)),
        }
    }

    /// Promotes `registers`, and queues those that cannot be.
    fn promote(&mut self, f: &mut Editor) {
        let mut allocas = std::mem::take(&mut self.registers);
        allocas.retain(|&alloca| f.is_placed(alloca));
        self.promoter.promote(f, &mut allocas);
        allocas.drain(..).for_each(|alloca| self.enqueue(alloca));
        self.registers = allocas;
        if self.promoter.is_spent() {
            self.fuel = 0;
        }
    }

    fn retry_blocked(&mut self, f: &Editor) {
        self.fuel = self.fuel.saturating_sub(self.blocked.len());
        let mut blocked = std::mem::take(&mut self.blocked);
        let has_changed = |it: &mut Blocked| {
            !f.is_placed(it.blocker) || count_unknowns(f, it.blocker) < it.unknowns
        };
        blocked
            .extract_if(.., has_changed)
            .for_each(|freed| self.enqueue(freed.alloca));
        self.blocked = blocked;
    }

    /// Surveys a slot, and gives the instruction that keeps it from being split, if any does.
    fn find_blocker(&mut self, f: &Editor, alloca: InstId) -> Option<Blocked> {
        let outcome = f
            .alloca_size(alloca)
            .ok_or(alloca)
            .and_then(|size| self.survey.run(f, alloca, size));
        self.fuel = self.fuel.saturating_sub(1 + self.survey.work);
        let blocker = outcome.err().or(self.survey.reader)?;
        Some(Blocked {
            alloca,
            blocker,
            unknowns: count_unknowns(f, blocker),
            is_only_read: outcome.is_ok(),
        })
    }

    fn split(&mut self, f: &mut Editor, alloca: InstId, is_patient: bool) {
        if let Some(blocked) = self.find_blocker(f, alloca) {
            return self.blocked.push(blocked);
        }
        if !self.survey.repairs.is_empty() {
            return self.repair(f, alloca);
        }
        let Some(accesses) =
            self.partition
                .plan(f, alloca, &self.survey.slices, is_patient, &mut self.fuel)
        else {
            return;
        };
        let markers =
            self.survey.lifetime_markers.len() * self.partition.pieces.len().saturating_sub(1);
        let added = accesses - self.survey.slices.len() + markers;
        if self.speculate(f, alloca) || added > self.room {
            return;
        }
        self.room -= added;
        match &self.partition.pieces[..] {
            [only] if only.bytes == (0..self.survey.size) && self.survey.dead.is_empty() => {
                match only.fate {
                    Fate::Memory(_) => {}
                    Fate::Undecided(_) => self.undecided.push(alloca),
                    Fate::Register(_) | Fate::Unused => self.rewrite(f, alloca),
                }
            }
            _ => self.rewrite(f, alloca),
        }
    }

    fn repair(&mut self, f: &mut Editor, alloca: InstId) {
        let before = f.edits();
        for index in 0..self.survey.repairs.len() {
            match self.survey.repairs[index] {
                Repair::Split(access) => aggregates::split(f, access),
                Repair::Unfold(one) if f.is_placed(one.user) => speculate::unfold(f, one),
                Repair::Disconnect(one) if f.is_placed(one.user) => {
                    f.replace_operand(one.user, one.index, Value::poison(f.op(one.user).ty));
                }
                _ => {}
            }
        }
        if f.edits() != before {
            self.enqueue(alloca);
        }
    }

    /// Removes the phis and selects of each piece that nothing else keeps in memory, if all of them
    /// can be removed. Says whether there were any.
    fn speculate(&mut self, f: &mut Editor, alloca: InstId) -> bool {
        let merges = self
            .survey
            .slices
            .iter()
            .filter(|slice| slice.kind == Kind::Merge);
        let mut merges: Vec<_> = merges
            .map(|slice| (self.partition.touched_by(slice).start, slice.pointer.user))
            .collect();
        merges.sort_unstable_by_key(|&merge| std::cmp::Reverse(merge));
        merges.dedup();
        let before = f.edits();
        for merges in merges.chunk_by(|first, second| first.0 == second.0) {
            let is_removable =
                |f: &Editor, merge| speculate::can_speculate(f, merge, self.may_branch);
            let is_fit =
                |&(_, merge): &(usize, InstId)| !f.is_placed(merge) || is_removable(f, merge);
            if self.partition.pieces[merges[0].0].contents.is_pinned || !merges.iter().all(is_fit) {
                continue;
            }
            for &(_, merge) in merges {
                // Removing one may have spoilt another.
                if f.is_placed(merge)
                    && self.fuel > 0
                    && speculate::can_speculate(f, merge, self.may_branch)
                {
                    f.copy_operands(merge)
                        .into_iter()
                        .for_each(|pointer| self.enqueue_base(f, pointer));
                    self.fuel = self.fuel.saturating_sub(speculate::speculate(f, merge));
                }
            }
        }
        if f.edits() != before {
            self.enqueue(alloca);
        }
        f.edits() != before
    }

    fn rewrite(&mut self, f: &mut Editor, alloca: InstId) {
        for index in 0..self.survey.slices.len() {
            if let Some(other) = self.survey.slices[index].other_end(f) {
                self.enqueue_base(f, other);
            }
        }
        let (survey, partition, slots) = (&self.survey, &self.partition, &mut self.slots);
        Rewriter {
            f,
            alloca,
            survey,
            partition,
            slots,
            merges: Vec::new(),
        }
        .run();
        for index in 0..self.slots.len() {
            let (piece, Some(slot)) = (&self.partition.pieces[index], self.slots[index]) else {
                continue;
            };
            self.promoter
                .homes
                .add_part(f.module, alloca, piece.bytes.clone(), slot);
            match piece.fate {
                Fate::Register(_) => self.registers.push(slot),
                Fate::Undecided(_) => self.undecided.push(slot),
                // The ends of a copy within the slot may be in different slots now.
                _ if piece.contents.is_pinned => self.enqueue(slot),
                _ => {}
            }
        }
        self.promoter.homes.retire(f, alloca);
    }

    /// In slots that others may read but not write, gives loads the values that were stored.
    fn forward_stores(&mut self, f: &mut Editor) {
        let mut blocked = std::mem::take(&mut self.blocked);
        blocked.retain(|blocked| blocked.is_only_read && f.is_placed(blocked.alloca));
        blocked.sort_unstable_by_key(|blocked| blocked.alloca);
        blocked.dedup_by_key(|blocked| blocked.alloca);
        for &Blocked { alloca, .. } in &blocked {
            let is_loaded = |survey: &Survey| {
                survey
                    .slices
                    .iter()
                    .any(|slice| matches!(slice.kind, Kind::Load(_)))
            };
            if self.fuel > 0
                && self
                    .find_blocker(f, alloca)
                    .is_some_and(|it| it.is_only_read)
                && is_loaded(&self.survey)
            {
                for repair in &self.survey.repairs {
                    if let Repair::Split(access) = *repair {
                        aggregates::split(f, access);
                    }
                }
            }
        }
        for Blocked { alloca, .. } in blocked.drain(..) {
            if self.fuel == 0
                || !self
                    .find_blocker(f, alloca)
                    .is_some_and(|blocked| blocked.is_only_read)
                || self
                    .survey
                    .repairs
                    .iter()
                    .any(|repair| matches!(repair, Repair::Unfold(_)))
            {
                continue;
            }
            self.survey
                .slices
                .retain(|slice| slice.kind != Kind::CopyOut);
            for (bytes, run) in overlapping(&self.survey.slices) {
                let ty = run[0]
                    .ty()
                    .filter(|&ty| f.module.store_size(ty) == bytes.end - bytes.start);
                if let Some(ty) =
                    ty.filter(|_| run.iter().all(|it| it.ty() == ty && it.bytes() == bytes))
                {
                    self.promoter.forward(
                        f,
                        ty,
                        f.notes(alloca).name,
                        run.iter().map(|it| it.pointer.user),
                    );
                }
            }
        }
        self.blocked = blocked;
        self.promoter.finish(f);
    }
}

/// Folds what splitting made, where promotion gave it constants, and erases what nothing came to
/// use.
fn tidy(f: &mut Editor, first_made: usize) {
    let made = (first_made..f.inst_count()).map(InstId::new);
    for inst in made.clone() {
        let (op, operands) = (f.op(inst), f.operands(inst));
        if f.is_placed(inst)
            && op.opcode.is_pure()
            && operands.iter().all(|operand| operand.is_constant())
            && let Some(constant) = planish_fold::fold_in(&*f, op, operands)
        {
            f.replace(inst, constant);
        }
    }
    made.rev().for_each(|inst| f.erase_if_dead(inst.into()));
}
