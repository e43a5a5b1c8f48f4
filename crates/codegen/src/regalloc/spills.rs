//! Decides where values are stored, and which of them share a stack slot.
//!
//! A value is stored either wherever it loses its register, or once, where it is defined: whichever
//! runs less often. A phi shares a slot with its arguments where their lives do not overlap, since
//! that saves a copy. Then slots are used again once their values are dead, to keep frames small.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use planish_ir::Align;

use super::{Allocator, Edit, Location, Move};
use crate::lifetimes::{Life, join};
use crate::machine::{Kind, Reg, SlotId};

/// How many stretches may be compared for each instruction, to find slots that phis can share.
const BUDGET_PER_INST: usize = 50;

impl Allocator<'_> {
    pub(super) fn slot(&mut self, value: Reg) -> SlotId {
        if let Some(slot) = self.state(value).slot {
            return slot;
        }
        let slot = self.new_slot(self.function.kind(value));
        self.state_mut(value).slot = Some(slot);
        slot
    }

    pub(super) fn new_slot(&mut self, kind: Kind) -> SlotId {
        let align = Align::from_log2(kind.bytes().min(16).ilog2());
        self.function.add_slot(kind.bytes().into(), align)
    }

    pub(super) fn store_of(&mut self, value: Reg, register: Reg) -> Move {
        Move {
            from: Location::Register(register),
            to: Location::Slot(self.slot(value)),
            kind: self.function.kind(value),
        }
    }

    /// Meaningful once all stores have been counted.
    #[inline]
    pub(super) fn is_stored_at_definition(&self, value: Reg) -> bool {
        let block = self.function.value(value).block as usize;
        let elsewhere = self.state(value).store_frequency;
        elsewhere > 0.0 && elsewhere >= 0.99 * self.function.blocks[block].frequency
    }

    pub(super) fn place_stores(&mut self) {
        let mut stores = Vec::new();
        for value in (0..self.function.values.len()).map(Reg::virtual_at) {
            let state = *self.state(value);
            if state.store_frequency > 0.0 && self.is_stored_at_definition(value) {
                stores.push(Edit {
                    before: state.defined_before as usize,
                    step: self.store_of(value, state.first_register),
                    spills: Reg::NONE,
                });
            }
        }
        if stores.is_empty() {
            return;
        }
        stores.sort_by_key(|store| store.before);
        let others = std::mem::take(&mut self.memory.result.edits);
        let mut edits = Vec::with_capacity(others.len() + stores.len());
        let mut stores = stores.into_iter().peekable();
        for edit in others {
            while let Some(store) = stores.next_if(|store| store.before <= edit.before) {
                edits.push(store);
            }
            if edit.spills.is_none() || !self.is_stored_at_definition(edit.spills) {
                edits.push(edit);
            }
        }
        edits.extend(stores);
        self.memory.result.edits = edits;
    }

    pub(super) fn share_slots(&mut self) {
        let has_slot = |index: &usize| {
            let state = &self.memory.values[*index];
            state.slot.is_some() && !state.is_homed
        };
        let spilled: Vec<Reg> = (0..self.function.values.len())
            .filter(has_slot)
            .map(Reg::virtual_at)
            .collect();
        if spilled.len() < 2 {
            return;
        }
        let mut lives = self.lives_of_slots(&spilled);
        self.share_with_phis(&mut lives);
        self.reuse_slots(&lives);
        for value in spilled {
            let slot = self.slot(value);
            let owner = self.owner(slot);
            self.function.slots[slot.index()].owner = owner;
            self.state_mut(value).slot = Some(owner);
        }
    }

    fn owner(&mut self, mut slot: SlotId) -> SlotId {
        let slots = &mut self.function.slots;
        while slots[slot.index()].owner != slot {
            let parent = slots[slot.index()].owner;
            slots[slot.index()].owner = slots[parent.index()].owner;
            slot = parent;
        }
        slot
    }

    /// By slot. Those that are not for spilled values have no life. The operands of the instruction
    /// at `p` are read at `2p`, and its results are written at `2p + 1`.
    fn lives_of_slots(&self, spilled: &[Reg]) -> Vec<Life> {
        let function = &*self.function;
        let slot_of = |value: Reg| {
            let state = self.state(value);
            state.slot.filter(|_| !state.is_homed).map(SlotId::index)
        };
        // Each life first has one stretch for each block, which lasts to the end of the block.
        let mut lives = vec![Life::new(); function.slots.len()];
        let end_of = |block: usize| 2 * function.blocks[block].insts.end() as u32;
        for &value in spilled {
            let block = function.value(value).block as usize;
            if let Some(slot) = slot_of(value).filter(|_| !function.is_phi_of(block, value)) {
                lives[slot].push(2 * self.state(value).defined_before - 1..end_of(block));
            }
        }
        for (position, block) in function.blocks.iter().enumerate() {
            for live in self.memory.liveness.live_in(position) {
                if let Some(slot) = slot_of(live.value) {
                    lives[slot].push(2 * block.insts.start() as u32..end_of(position));
                }
            }
        }
        for life in &mut lives {
            life.sort_unstable_by_key(|stretch| stretch.start);
        }
        for last_use in &self.memory.lookahead.last_uses {
            if let Some(slot) = slot_of(last_use.value) {
                let read = 2 * last_use.position;
                let own = lives[slot].partition_point(|stretch| stretch.start <= read) - 1;
                lives[slot][own].end = read + 1;
            }
        }
        lives
    }

    fn share_with_phis(&mut self, lives: &mut [Life]) {
        let mut pairs = Vec::new();
        for edge in &self.function.edges {
            let phis = self.function.blocks[edge.to].phis.range();
            for (phi, &argument) in phis.zip(&self.function.arguments[edge.arguments]) {
                if argument.is_virtual()
                    && let Some(own) = self.memory.values[phi].slot
                    && let Some(other) = self.state(argument).slot
                {
                    pairs.push((edge.frequency, [own, other]));
                }
            }
        }
        pairs.sort_by(|(first, _), (second, _)| second.total_cmp(first));
        let mut budget = BUDGET_PER_INST * self.function.insts.len();
        for (_, slots) in pairs {
            let [kept, gone] = slots.map(|slot| self.owner(slot).index());
            let slots = &mut self.function.slots;
            let is_shareable = !lives[kept].is_empty() && !lives[gone].is_empty();
            if kept == gone || !is_shareable || slots[kept].size != slots[gone].size {
                continue;
            }
            let Some(rest) = budget.checked_sub(lives[kept].len() + lives[gone].len()) else {
                return;
            };
            budget = rest;
            if let Some(both) = join(&lives[kept], &lives[gone]) {
                lives[kept] = both;
                lives[gone].clear();
                slots[gone].owner = slots[kept].owner;
            }
        }
    }

    /// A linear scan, in which a life counts from its first position to its last.
    fn reuse_slots(&mut self, lives: &[Life]) {
        let mut order: Vec<usize> = (0..lives.len())
            .filter(|&slot| !lives[slot].is_empty())
            .collect();
        order.sort_by_key(|&slot| lives[slot][0].start);
        // For each size, the slots with the positions at which they become free.
        let mut busy: [BinaryHeap<Reverse<(u32, u32)>>; 3] = Default::default();
        for slot in order {
            let life = &lives[slot];
            let own = &mut self.function.slots[slot];
            let busy = &mut busy[(own.size / 16) as usize];
            if let Some(&Reverse((free_from, other))) = busy.peek()
                && free_from <= life[0].start
            {
                busy.pop();
                own.owner = SlotId(other);
            }
            busy.push(Reverse((life[life.len() - 1].end, own.owner.0)));
        }
    }
}
