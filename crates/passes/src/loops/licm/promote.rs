//! Keeps a place in memory in a value while a loop runs: loaded before it, and stored after it.
//!
//! ```text
//! do { *sum += a[i]; } while (c);             s = *sum; do { s += a[i]; } while (c); *sum = s;
//! ```
//!
//! No store is added to a path that had none, unless no other thread can see the object. If the
//! stores have to stay, the loads still go.

use planish_analysis::{
    Analyses, Location, Loop, LoopAccesses, is_safe_to_load, strip_constant_offset,
};
use planish_builder::Build;
use planish_ir::{
    About, Align, BlockId, Code, Editor, HashSet, InstId, Name, Notes, Opcode, Position, Type,
    Value, View,
};
use planish_transform::notes_for_all;
use planish_transform::ssa::Ssa;
use smallvec::SmallVec;

/// The address and the type of a simple load or store.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Slot {
    address: Value,
    ty: Type,
}

impl Slot {
    fn of(f: &Editor, inst: InstId) -> Option<Slot> {
        let (address, ty) = match f.view(inst) {
            View::Load { address } => (address, f.op(inst).ty),
            View::Store { address, value } => (address, f.ty(value)),
            _ => return None,
        };
        f.op(inst).is_simple().then_some(Slot { address, ty })
    }

    /// Its address, as a base and an offset.
    fn start(self, f: &Editor) -> (Value, i64) {
        let (base, offset, _) = strip_constant_offset(f, self.address);
        (base, offset)
    }
}

/// The accesses of a loop to one slot, which nothing else in the loop writes.
struct Place<'a> {
    lp: &'a Loop,
    summary: &'a LoopAccesses,
    slot: Slot,
    object: Value,
    /// In order.
    members: SmallVec<[InstId; 4]>,
    /// Whether anything else in the loop may read it.
    is_read_by_others: bool,
    /// The other writes that only their type tags keep apart from it. One may give its memory a new
    /// type.
    retyping_writes: SmallVec<[InstId; 4]>,
}

pub(super) fn promote_places(f: &mut Editor, lp: &Loop, summary: &LoopAccesses, ssa: &mut Ssa) {
    let mut tried = HashSet::default();
    for &store in &summary.writers {
        if f.is_placed(store)
            && let Some(slot) = Slot::of(f, store)
            && lp.is_invariant(f, slot.address)
            && tried.insert(slot)
            && summary.spend(summary.accesses.len())
            && let Some(place) = Place::find(f, lp, summary, store, slot)
        {
            place.keep_in_value(f, ssa);
        }
    }
}

impl<'a> Place<'a> {
    fn find(
        f: &Editor,
        lp: &'a Loop,
        summary: &'a LoopAccesses,
        store: InstId,
        slot: Slot,
    ) -> Option<Place<'a>> {
        // In most loops a call is in the way, which is quicker to find than the members.
        let own = Location::of(f, store)?.typed();
        let is_clobbering_call = |&writer: &InstId| {
            f.is_placed(writer)
                && f.opcode(writer).is_call()
                && summary.aliases.effect_on(f, writer, &own).writes()
        };
        if summary.writers.iter().any(is_clobbering_call) {
            return None;
        }
        let start = slot.start(f);
        let is_member = |&inst: &InstId| {
            Slot::of(f, inst).is_some_and(|other| other.ty == slot.ty && other.start(f) == start)
        };
        let accesses = summary
            .accesses
            .iter()
            .copied()
            .filter(|&inst| f.is_placed(inst));
        let (members, others): (SmallVec<[InstId; 4]>, SmallVec<[InstId; 4]>) =
            accesses.partition(is_member);
        let location: Location = summary.shared_location(f, store, &members)?;
        let mut place = Place {
            lp,
            summary,
            slot,
            object: location.object,
            members,
            is_read_by_others: false,
            retyping_writes: SmallVec::new(),
        };
        for other in others {
            let effect = summary.aliases.effect_on(f, other, &location.typed());
            if effect.writes() {
                return None;
            }
            place.is_read_by_others |= effect.reads();
            if f.effects(other).writes() && summary.aliases.effect_on(f, other, &location).writes()
            {
                place.retyping_writes.push(other);
            }
        }
        Some(place)
    }

    fn stores<'f>(&'f self, f: &'f Editor) -> impl DoubleEndedIterator<Item = InstId> + 'f {
        self.members
            .iter()
            .copied()
            .filter(|&member| f.opcode(member) == Opcode::Store)
    }

    /// Whether each exit has a place for a store, and nothing sees the memory before that.
    fn can_delay_stores(&self, f: &Editor) -> bool {
        let (lp, summary) = (self.lp, self.summary);
        let can_store_at = |&exit: &BlockId| {
            f.insertion_point(exit).is_some()
                && lp
                    .tree()
                    .predecessors(exit)
                    .iter()
                    .all(|&from| lp.contains(from))
        };
        let dies_with_frame = || {
            f.defined_by(self.object, Opcode::Alloca).is_some()
                && !f.calls_setjmp()
                && !summary.aliases.outlives_body(f, self.object)
        };
        !self.is_read_by_others
            && !summary.suspends
            && (!summary.may_throw || dies_with_frame())
            && !lp.exits.is_empty()
            && summary.spend(lp.exits.len() * self.members.len())
            && lp.exit_blocks().iter().all(can_store_at)
    }

    /// The alignment with which the place can be stored to at the exits, if it can be. `sure` is a
    /// member that runs whenever the loop is entered.
    fn alignment_at_exits(&self, f: &Editor, sure: Option<InstId>) -> Option<Align> {
        if !self.can_delay_stores(f) {
            return None;
        }
        let tree = self.lp.tree();
        let precedes_exits = |&store: &InstId| {
            self.lp
                .exits
                .iter()
                .all(|edge| tree.dominates(f.block_of(store), edge.from))
        };
        let order = |inst| (tree.position(f.block_of(inst)), f.rank(inst));
        if let Some(store) = self.stores(f).rfind(precedes_exits) {
            // The store that sinks must have been the last write to its memory.
            let is_last = self
                .retyping_writes
                .iter()
                .all(|&other| order(other) < order(store));
            return is_last.then(|| f.op(store).align());
        }
        let is_private = f.defined_by(self.object, Opcode::Alloca).is_some()
            && !self.summary.aliases.escapes(f, self.object);
        sure.filter(|_| is_private && self.retyping_writes.is_empty())
            .map(|access| f.op(access).align())
    }

    fn keep_in_value(&self, f: &mut Editor, ssa: &mut Ssa) {
        let Slot { address, ty } = self.slot;
        let end = f.terminator(self.lp.preheader);
        let sure = self
            .members
            .iter()
            .copied()
            .find(|&member| self.summary.is_sure_to_run(f, member));
        let align = self
            .members
            .iter()
            .map(|&member| f.op(member).align())
            .min()
            .expect("a store");
        let is_dereferenceable = || is_safe_to_load(f, address, ty, align, end);
        // The address may be poison where no access has used it.
        let is_used_by_all = self
            .members
            .iter()
            .all(|&member| Slot::of(f, member) == Some(self.slot));
        if !is_used_by_all && !address.is_constant() && !is_dereferenceable() {
            return;
        }
        let can_load = sure.is_some() || is_dereferenceable();
        let exit_align = self.alignment_at_exits(f, sure);
        let has_loads = self.stores(f).count() < self.members.len();
        let gains = if has_loads {
            can_load
        } else {
            exit_align.is_some()
        };
        if !gains {
            return;
        }

        let notes = notes_for_all(f, &self.members);
        let mut initial = Value::poison(ty);
        if can_load {
            let load = f
                .at(
                    Position::Before(end),
                    Notes {
                        attachments: notes.attachments,
                        ..f.place_of(end)
                    },
                )
                .load(ty, address, align);
            if sure.is_none() {
                f.drop_promises(load, About::EXECUTION);
            }
            initial = load.into();
        }
        let mut accesses = self.members.clone();
        if let Some(exit_align) = exit_align {
            let stores: SmallVec<[InstId; 4]> = self.stores(f).collect();
            let notes = Notes {
                location: notes_for_all(f, &stores).location,
                ..notes
            };
            for exit in self.lp.exit_blocks() {
                let at = f.insertion_point(exit).expect("a place for a store");
                let builder = &mut f.at(Position::Before(at), notes);
                // This load stands for the value at the exit, until it is replaced like the others.
                let last = builder.load(ty, address, align);
                builder.store(last.into(), address, exit_align);
                accesses.push(last);
            }
        }
        self.forward_stores(f, ssa, initial, &accesses);
        if exit_align.is_some() {
            for &member in &self.members {
                if f.is_placed(member) {
                    f.erase(member);
                }
            }
        }
        f.erase_if_dead(initial);
    }

    /// Replaces each load by what was stored last.
    fn forward_stores(&self, f: &mut Editor, ssa: &mut Ssa, initial: Value, accesses: &[InstId]) {
        let stored = |inst: InstId| (f.opcode(inst) == Opcode::Store).then(|| f.operand(inst, 0));
        let by_block =
            || accesses.chunk_by(|&first, &second| f.block_of(first) == f.block_of(second));
        let mut definitions = vec![(self.lp.preheader, initial)];
        let mut readers = Vec::new();
        for in_block in by_block() {
            let block = f.block_of(in_block[0]);
            definitions.extend(
                in_block
                    .iter()
                    .rev()
                    .find_map(|&inst| stored(inst))
                    .map(|value| (block, value)),
            );
            if stored(in_block[0]).is_none() {
                readers.push(block);
            }
        }
        let variable = ssa.add_variable(f, (self.slot.ty, Name::NONE), &definitions, readers);
        for in_block in by_block() {
            let mut current = None;
            for &inst in in_block {
                if let Some(value) = stored(inst) {
                    current = Some(value);
                } else {
                    let value =
                        current.unwrap_or_else(|| ssa.at_top(f, variable, f.block_of(inst)));
                    ssa.replace(f, inst, value);
                }
            }
        }
        ssa.finish(f, |_, _, _| {});
    }
}
