//! Removes the machine instructions that nothing needs, and folds loads and stores into others.
//!
//! ```text
//! v1 = mov [p]
//! v2 = add v1, 1              add [p], 1
//! mov [p], v2
//! ```
//!
//! A load moves down to its only user if nothing with an effect is between them. Linear.

use super::table::{Form, Mnemonic, Spec};
use crate::machine::{FIRST, Function, Inst, Reg, SECOND, Span, THIRD, Traits};
use crate::regalloc::refill;

/// A load moves at most so far, since the registers of its address must live that much longer.
const MAX_LOAD_DISTANCE: usize = 24;

#[derive(Clone, Copy, Default)]
struct Definition {
    use_count: u32,
    /// Zero, which is the function's entry, if no single instruction defines it.
    position: u32,
}

#[derive(Default)]
pub(crate) struct Memory {
    values: Vec<Definition>,
}

pub(crate) fn combine(function: &mut Function, memory: &mut Memory) {
    let values = &mut memory.values;
    refill(values, function.values.len(), Definition::default());
    for inst in &function.insts {
        function.for_each_use(inst, |value| values[value.index()].use_count += 1);
    }
    for argument in function.arguments.iter().filter(|it| it.is_virtual()) {
        values[argument.index()].use_count += 1;
    }
    erase_dead(function, values);
    let mut combiner = Combiner {
        insts: &mut function.insts,
        values,
        length: 0,
        first_movable: 0,
    };
    for block in &mut function.blocks {
        block.insts = combiner.combine_block(block.insts);
    }
    let length = combiner.length;
    function.insts.truncate(length);
}

fn erase_dead(function: &mut Function, values: &mut [Definition]) {
    // No block starts with flags that it needs.
    let mut are_flags_needed = false;
    for position in (0..function.insts.len()).rev() {
        let inst = &function.insts[position];
        let is_used = |value: Reg| value.is_virtual() && values[value.index()].use_count > 0;
        let is_needed = is_used(inst.result)
            || inst.has(Traits::EFFECT)
            || (are_flags_needed && inst.has(Traits::WRITES_FLAGS))
            || matches!(Mnemonic::of(inst), Mnemonic::Entry | Mnemonic::End)
            || function
                .pinned_outputs(inst)
                .iter()
                .any(|pin| is_used(pin.value));
        if !is_needed {
            function.for_each_use(inst, |value| values[value.index()].use_count -= 1);
            function.insts[position].traits |= Traits::ERASED;
            continue;
        }
        let needed_after = are_flags_needed;
        are_flags_needed = inst.needs_flags(needed_after);
        if needed_after {
            function.insts[position].traits |= Traits::KEEPS_FLAGS;
        }
    }
}

/// Moves the instructions that stay to the front of the list.
struct Combiner<'a> {
    insts: &'a mut [Inst],
    values: &'a mut [Definition],
    /// How many have been kept.
    length: usize,
    /// The position after the last instruction with an effect, or the start of the block.
    first_movable: usize,
}

impl Combiner<'_> {
    fn combine_block(&mut self, old: Span) -> Span {
        let start = self.length;
        self.first_movable = start.max(1);
        for position in old.range() {
            let mut inst = self.insts[position];
            if inst.has(Traits::ERASED) {
                continue;
            }
            if Mnemonic::of(&inst) == Mnemonic::MovStore {
                self.update_in_place(&mut inst);
            } else if inst.memory_size != 0 && !inst.has(Traits::MEMORY) {
                self.absorb_load(&mut inst);
            }
            if inst.result.is_virtual() {
                self.values[inst.result.index()].position = self.length as u32;
            }
            self.insts[self.length] = inst;
            self.length += 1;
            if inst.has(Traits::EFFECT) {
                self.first_movable = self.length;
            }
        }
        Span::new(start..self.length)
    }

    /// The position of the instruction that defines a value, if that could move to its only user.
    #[inline]
    fn movable(&self, value: Reg) -> Option<usize> {
        if !value.is_virtual() {
            return None;
        }
        let Definition {
            use_count,
            position,
        } = self.values[value.index()];
        let position = position as usize;
        let is_near = position >= self.first_movable && position + MAX_LOAD_DISTANCE >= self.length;
        (use_count == 1 && is_near).then_some(position)
    }

    /// Takes an instruction out from among the last few.
    fn remove(&mut self, position: usize) {
        self.insts.copy_within(position + 1..self.length, position);
        self.length -= 1;
        for inst in &self.insts[position..self.length] {
            if inst.result.is_virtual() {
                self.values[inst.result.index()].position -= 1;
            }
        }
    }

    #[inline]
    fn absorb_load(&mut self, inst: &mut Inst) {
        let load_of = |value| {
            self.movable(value)
                .filter(|&it| inst.can_absorb(&self.insts[it]))
        };
        let position = match load_of(inst.uses[SECOND]) {
            Some(position) => position,
            None => {
                let Some(position) = load_of(inst.uses[FIRST]).filter(|_| inst.can_swap()) else {
                    return;
                };
                inst.swap_operands();
                position
            }
        };
        debug_assert!(inst.uses[THIRD] != inst.uses[SECOND]);
        *inst = inst.memory(self.insts[position].address());
        self.remove(position);
    }

    /// For a store of what the instruction before it has made of the same memory.
    fn update_in_place(&mut self, store: &mut Inst) {
        if self.movable(store.uses[FIRST]) != Some(self.length - 1) {
            return;
        }
        let update = self.insts[self.length - 1];
        let spec = Spec::of(&update);
        let has_form =
            spec.form == Form::Arithmetic || matches!(spec.mnemonic, Mnemonic::Not | Mnemonic::Neg);
        let has_same_flags = update.size == store.size || !update.has(Traits::KEEPS_FLAGS);
        if !has_form || !has_same_flags || update.size < store.size {
            return;
        }
        let address = store.address();
        let mut combined = spec
            .mnemonic
            .sized(store.size)
            .memory(address)
            .with(Traits::EFFECT);
        combined.traits -= Traits::SWAPPABLE;
        combined.source = store.source;
        if update.has(Traits::IMMEDIATE) {
            combined = combined.immediate(update.immediate);
        }
        if update.has(Traits::MEMORY) {
            if update.has(Traits::SWAPPABLE) && update.address() == address {
                *store = combined.first(update.uses[FIRST]);
                self.length -= 1;
            }
            return;
        }
        let is_load_of_same = |&position: &usize| {
            let load = &self.insts[position];
            load.has(Traits::PLAIN_LOAD)
                && load.address() == address
                && load.memory_size >= store.size
        };
        let load_of = |value| self.movable(value).filter(is_load_of_same);
        let swapped = || load_of(update.uses[SECOND]).filter(|_| update.can_swap());
        let (position, other) = match (load_of(update.uses[FIRST]), swapped()) {
            (Some(position), _) => (position, update.uses[SECOND]),
            (None, Some(position)) => (position, update.uses[FIRST]),
            (None, None) => return,
        };
        *store = combined.first(other);
        self.length -= 1;
        self.remove(position);
    }
}
