//! Which register a value should get, and which value should lose its register.

use super::liveness::{CALL_DISTANCE, heat};
use super::{Allocator, Memory, NEVER, refill};
use crate::machine::{Function, Reg, RegSet};

/// How many hints in a row are followed.
const MAX_HINT_STEPS: usize = 6;
/// How many instructions with particular needs a value keeps clear of.
const MAX_DEMANDS: usize = 4;
/// A call counts if it runs at least a quarter as often as the block.
const CALL_HEAT_MARGIN: u8 = 2;
/// A value that is used again within so many instructions is worth taking a register for.
const NEAR_USE: u32 = 4;

impl Allocator<'_> {
    /// The physical register at the end of a value's hints, or none.
    #[inline]
    pub(super) fn hinted_register(&self, value: Reg) -> Reg {
        let mut hint = self.state(value).hint;
        for _ in 0..MAX_HINT_STEPS {
            if !hint.is_virtual() {
                return hint;
            }
            let state = self.state(hint);
            hint = match state.first_register {
                Reg::NONE => state.hint,
                register => register,
            };
        }
        Reg::NONE
    }

    /// Lets the other arguments of a phi follow the first one that got a register.
    #[inline]
    pub(super) fn suggest_to_phi(&mut self, value: Reg, register: Reg) {
        let hint = self.state(value).hint;
        if hint.is_virtual()
            && self.function.value(hint).block as usize > self.block
            && self.state(hint).first_register.is_none()
        {
            self.state_mut(hint).first_register = register;
        }
    }

    #[inline]
    fn next_call(&self) -> u32 {
        self.memory.lookahead.calls.last().copied().unwrap_or(NEVER)
    }

    /// Whether the value will live across a call that is not cold.
    #[inline]
    pub(super) fn crosses_call(&self, value: Reg) -> bool {
        let state = self.state(value);
        let is_warm = state.call_heat.saturating_add(CALL_HEAT_MARGIN) >= heat(self.frequency());
        state.next_use != NEVER && (self.next_call() < state.last_use || is_warm)
    }

    /// Whether the value should have a register that calls leave as it is.
    #[inline]
    fn wants_survivor(&self, value: Reg) -> bool {
        self.crosses_call(value)
            && !self.function.is_constant(value)
            && !self.memory.before_frame[self.block]
    }

    /// Whether the next use is likely to come, and before any call.
    pub(super) fn is_used_soon(&self, value: Reg) -> bool {
        let end = self.function.blocks[self.block].insts.end() as u32;
        let next_use = self.state(value).next_use;
        next_use <= self.next_call() && next_use < end + CALL_DISTANCE
    }

    /// Whether an operand that could be read from memory should be loaded for its later uses.
    pub(super) fn is_worth_register(&self, value: Reg, locked: RegSet) -> bool {
        if self.is_dead(value) || !self.is_used_soon(value) {
            return false;
        }
        // The result may need one too.
        let free = self.registers_for(value) - self.occupied - locked;
        free.len() > 1 || self.state(value).next_use - (self.position as u32) < NEAR_USE
    }

    /// The registers that other instructions will need while the value is live.
    #[inline]
    fn demanded_during(&self, value: Reg) -> RegSet {
        let last_use = self.state(value).last_use;
        let upcoming = self.memory.lookahead.demands.iter().rev().take(MAX_DEMANDS);
        upcoming
            .take_while(|demand| demand.position < last_use)
            .fold(RegSet::EMPTY, |set, demand| set | demand.registers)
    }

    /// The registers that cost no saving beyond what is done anyway.
    #[inline]
    fn paid_for(&self) -> RegSet {
        !self.file.preserved | self.memory.result.written
    }

    /// The best of some free registers.
    #[inline]
    pub(super) fn choose_free(&self, value: Reg, mut free: RegSet) -> Option<Reg> {
        if free.meets(self.file.survive_calls) && self.wants_survivor(value) {
            free = free & self.file.survive_calls;
        }
        let hint = self.hinted_register(value);
        if free.contains(hint) {
            return Some(hint);
        }
        free.preferring(self.paid_for())
            .preferring(!self.demanded_during(value))
            .preferring(!self.loop_phis)
            .preferring(!self.file.preserved)
            .first()
    }

    /// The register of a dying operand, if a result should have it.
    #[inline]
    pub(super) fn reuse(&self, value: Reg, dying: RegSet, can_go_anywhere: bool) -> Option<Reg> {
        if dying.is_empty() {
            return None;
        }
        let hint = self.hinted_register(value);
        if dying.contains(hint) {
            return Some(hint);
        }
        let free = self.registers_for(value) - self.occupied;
        let survivors = self.file.survive_calls;
        if free.meets(survivors) && self.wants_survivor(value) {
            let kept = (dying & survivors).first();
            return if can_go_anywhere {
                kept
            } else {
                kept.or(dying.first())
            };
        }
        if can_go_anywhere && free.contains(hint) {
            return None;
        }
        dying.preferring(!self.loop_phis).first()
    }

    /// A register for a value, which is emptied if none is free.
    #[inline]
    pub(super) fn take_register(&mut self, value: Reg, allowed: RegSet) -> Reg {
        if let Some(register) = self.choose_free(value, allowed - self.occupied) {
            return register;
        }
        let victim = self.choose_victim(allowed);
        self.evict(victim);
        victim
    }

    /// The register whose value is needed last. One that need not be stored counts as farther.
    fn choose_victim(&self, allowed: RegSet) -> Reg {
        let own_loop = self.function.blocks[self.block].innermost_loop;
        let remoteness = |&register: &Reg| {
            let value = self.holders[register.number()];
            let distance = u64::from(self.state(value).next_use) - self.position as u64;
            let is_invariant = (self.function.value(value).block as usize) < own_loop.start();
            if self.dirty.contains(register) && !is_invariant {
                distance
            } else {
                2 * distance
            }
        };
        let victim = allowed.max_by_key(remoteness);
        victim.expect("no instruction needs all registers")
    }

    /// A register that holds a copy of an operand for one instruction. What is in it is rescued.
    pub(super) fn scratch_register(&self, value: Reg, taken: RegSet, clobbers: RegSet) -> Reg {
        let allowed = self.registers_for(value) - taken;
        let harmless = allowed & (clobbers | !self.occupied);
        let best = harmless
            .preferring(!self.occupied)
            .preferring(self.paid_for())
            .preferring(clobbers);
        best.first().unwrap_or_else(|| self.choose_victim(allowed))
    }

    /// Where a value should go whose register is about to be overwritten; `None` for the stack.
    pub(super) fn choose_refuge(&self, value: Reg, mut free: RegSet, is_call: bool) -> Option<Reg> {
        let state = self.state(value);
        let is_stored = !self.dirty.contains(state.register);
        if is_call && is_stored && (self.function.is_constant(value) || !self.is_used_soon(value)) {
            return None;
        }
        // Saving one more register is work for every call of the function.
        if self.frequency() < 0.1 {
            free = free & self.paid_for();
        }
        self.choose_free(value, free)
    }
}

/// Marks the blocks that no call precedes, and from which the function can return without one. If
/// they keep clear of the registers that must be saved, that path needs no frame.
pub(super) fn mark_blocks_before_frame(function: &Function, memory: &mut Memory) {
    let marks = &mut memory.before_frame;
    refill(marks, function.blocks.len(), false);
    if memory.liveness.is_local {
        return;
    }
    for position in 0..function.blocks.len() {
        let mut sources = function.edges_into(position).iter();
        marks[position] = !memory.liveness.has_call(position)
            && function.blocks[position].innermost_loop.is_empty()
            && sources.all(|&edge| marks[function.edges[edge].from]);
    }
    for (position, block) in function.blocks.iter().enumerate().rev() {
        let edges = &function.edges[block.edges];
        marks[position] &= edges.is_empty() || edges.iter().any(|edge| marks[edge.to]);
    }
}
