//! Checks an allocation by running it on symbols: each register and slot holds the set of values
//! that it is sure to be equal to. Every operand must be among those of its place.
//!
//! This trusts nothing that the allocator has noted but its result. It is slow, and is for tests.

use planish_ir::HashMap;
use smallvec::SmallVec;

use super::{Allocator, Location, Move};
use crate::machine::{Anchor, Edge, FIRST, INDEX, Inst, Reg, SECOND, THIRD, Traits};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum Place {
    Register(Reg),
    Slot(usize),
}

#[derive(Clone, Default, PartialEq)]
struct Contents(HashMap<Place, SmallVec<[Reg; 2]>>);

impl Contents {
    fn holds(&self, place: Place, value: Reg) -> bool {
        self.0.get(&place).is_some_and(|it| it.contains(&value))
    }

    /// Forgets the copies of values that are defined anew.
    fn forget(&mut self, is_stale: impl Fn(Reg) -> bool) {
        for values in self.0.values_mut() {
            values.retain(|value| !is_stale(*value));
        }
    }

    /// Keeps what `other` has too, and says whether that is less.
    fn meet(&mut self, other: &Contents) -> bool {
        let mut has_changed = false;
        for (&place, values) in &mut self.0 {
            let before = values.len();
            values.retain(|value| other.holds(place, *value));
            has_changed |= values.len() != before;
        }
        self.0.retain(|_, values| !values.is_empty());
        has_changed
    }
}

/// Beyond so many values times blocks, the check would take too long.
const MAX_SIZE: usize = 4_000_000;

impl Allocator<'_> {
    /// # Panics
    /// If an instruction would read something else than in `original`.
    pub(super) fn check(&self, original: &[Inst]) {
        let blocks = self.function.blocks.len();
        if self.function.slots.len().saturating_mul(original.len()) > MAX_SIZE {
            return;
        }
        let mut at_entry: Vec<Option<Contents>> = vec![None; blocks];
        at_entry[0] = Some(Contents::default());
        let mut pending = std::collections::BTreeSet::from([0]);
        while let Some(block) = pending.pop_first() {
            let mut contents = at_entry[block].clone().expect("a block that is reached");
            let at_invoke = self.check_block(block, original, &mut contents);
            for index in self.function.blocks[block].edges.range() {
                let edge = &self.function.edges[index];
                let start = if edge.unwinds { &at_invoke } else { &contents };
                let arriving = self.cross_edge(index, edge, start.clone());
                let has_changed = match &mut at_entry[edge.to] {
                    Some(known) => known.meet(&arriving),
                    unknown => unknown.replace(arriving).is_none(),
                };
                if has_changed {
                    pending.insert(edge.to);
                }
            }
        }
    }

    fn place(&self, location: Location) -> Place {
        match location {
            Location::Register(register) => Place::Register(register),
            Location::Slot(slot) => Place::Slot(self.function.slots[slot.index()].owner.index()),
            Location::Recipe(_) => panic!("a move to a constant"),
        }
    }

    fn apply(&self, step: &Move, contents: &mut Contents) {
        let mut values = match step.from {
            Location::Recipe(constant) => SmallVec::from_slice(&[constant]),
            from => contents
                .0
                .get(&self.place(from))
                .cloned()
                .unwrap_or_default(),
        };
        values.retain(|value| self.function.kind(*value).bytes() <= step.kind.bytes());
        contents.0.insert(self.place(step.to), values);
    }

    fn cross_edge(&self, index: usize, edge: &Edge, mut contents: Contents) -> Contents {
        for step in self.memory.result.moves_on(index) {
            self.apply(step, &mut contents);
            let destroys_exception =
                matches!(step.to, Location::Register(to) if self.file.exception.contains(to));
            assert!(!(edge.unwinds && destroys_exception), "edge {index}");
        }
        let before = contents.clone();
        contents.forget(|value| self.function.is_phi_of(edge.to, value));
        for phi in self.function.blocks[edge.to]
            .phis
            .range()
            .map(Reg::virtual_at)
        {
            let argument = self.function.before_edge(edge, phi);
            let state = self.state(phi);
            let start = match (state.first_register, state.slot) {
                (Reg::NONE, Some(slot)) => Location::Slot(slot),
                (Reg::NONE, None) => continue,
                (register, _) => Location::Register(register),
            };
            let place = self.place(start);
            if argument.is_none() || before.holds(place, argument) {
                contents.0.entry(place).or_default().push(phi);
            }
        }
        contents
    }

    /// Gives what the places hold when an invoke unwinds.
    fn check_block(&self, block: usize, original: &[Inst], contents: &mut Contents) -> Contents {
        let insts = self.function.blocks[block].insts;
        let mut edits = self.memory.result.edits_in(insts).iter().peekable();
        let mut at_invoke = Contents::default();
        for position in insts.range() {
            while let Some(edit) = edits.next_if(|edit| edit.before == position) {
                self.apply(&edit.step, contents);
            }
            let before = &original[position];
            let after = &self.function.insts[position];
            if let Err(cause) = self.check_operands(before, after, contents) {
                panic!("wrong registers in block {block}: {cause}\n{before:?}\n{after:?}");
            }
            if let Some(constraints) = self.function.constraints_of(before) {
                for register in constraints.clobbers {
                    contents.0.remove(&Place::Register(register));
                }
            }
            if before.has(Traits::INVOKE) {
                at_invoke = contents.clone();
            }
            let outputs = self.function.pinned_outputs(before).iter();
            let results = outputs.map(|pin| (pin.value, pin.register));
            for (value, register) in results.chain([(before.result, after.result)]) {
                if value.is_virtual() {
                    contents.forget(|held| held == value);
                    let values = SmallVec::from_slice(&[value]);
                    contents.0.insert(Place::Register(register), values);
                }
            }
        }
        at_invoke
    }

    fn check_operands(
        &self,
        before: &Inst,
        after: &Inst,
        contents: &Contents,
    ) -> Result<(), String> {
        let mut expected = *before;
        if (before.traits ^ after.traits).contains(Traits::SWAPPED) {
            expected.swap_operands();
        }
        let expect = |place: Place, value: Reg| {
            if contents.holds(place, value) {
                Ok(())
            } else {
                Err(format!("{place:?} lacks {value:?}"))
            }
        };
        for pin in self.function.pinned_inputs(before) {
            expect(Place::Register(pin.register), pin.value)?;
        }
        let is_folded = after.has(Traits::MEMORY) && !before.has(Traits::MEMORY);
        for position in [FIRST, SECOND, INDEX, THIRD] {
            let value = expected.uses[position];
            if !value.is_virtual() {
                continue;
            }
            if position != SECOND || !is_folded {
                expect(Place::Register(after.uses[position]), value)?;
            } else if let Some(recipe) = self.function.recipe(value) {
                if recipe.address() != after.address() {
                    return Err(format!("{value:?} is read from another constant"));
                }
            } else if let Anchor::Slot(slot) = after.anchor() {
                expect(self.place(Location::Slot(slot)), value)?;
            } else {
                return Err(format!("{value:?} is read from no slot"));
            }
        }
        check_overlap(after)
    }
}

/// Whether the result is in the register of an operand that it would destroy too early.
fn check_overlap(inst: &Inst) -> Result<(), String> {
    let overlaps = inst.result.is_some() && inst.uses.contains(&inst.result);
    let can_overwrite_second = inst.has(Traits::SWAPPABLE) && !inst.has(Traits::MEMORY);
    let is_allowed = if inst.has(Traits::WRITES_EARLY) {
        false
    } else if inst.has(Traits::TIED) && !inst.has(Traits::HAS_UNTIED_FORM) {
        inst.result == inst.uses[FIRST]
            || (can_overwrite_second && inst.result == inst.uses[SECOND])
    } else {
        true
    };
    if overlaps && !is_allowed {
        return Err("the result overwrites an operand".into());
    }
    Ok(())
}
