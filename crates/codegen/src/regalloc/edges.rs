//! Finds the moves that take the values from where one block leaves them to where the next expects
//! them.

use super::{Allocator, Holding, Location, NEVER};
use crate::machine::{Reg, RegSet, Span};

impl Allocator<'_> {
    /// Whether a block goes on just where its only predecessor ended.
    fn needs_no_moves(&self, block: usize) -> bool {
        let own = &self.function.blocks[block];
        own.phis.is_empty() && (own.predecessors.len() < 2 || self.memory.liveness.is_local)
    }

    /// Makes the values that are live where a block starts the only ones that are not dead.
    fn mark_live_in(&mut self, block: usize, next_use: u32) {
        let memory = &mut *self.memory;
        for live in memory.liveness.live_in(block) {
            memory.values[live.value.index()].next_use = next_use;
        }
    }

    /// Whether the edge into `block` must store a value that it has in a register.
    fn must_store(&self, block: usize, holding: Holding) -> bool {
        let value = holding.value;
        if !holding.is_dirty || self.is_dead(value) || self.function.is_phi_of(block, value) {
            return false;
        }
        let expected = &self.memory.holdings[self.memory.at_entry[block]];
        !expected.iter().any(|it| it.value == value && it.is_dirty)
    }

    /// Also gives a slot to each phi that starts without a register.
    pub(super) fn count_stores_on_edges(&mut self) {
        if self.memory.liveness.is_local {
            return;
        }
        for block in 0..self.function.blocks.len() {
            if self.needs_no_moves(block) {
                continue;
            }
            self.mark_live_in(block, 0);
            for position in self.function.blocks[block].predecessors.range() {
                let edge = self.function.predecessors[position];
                for position in self.memory.at_edge[edge].range() {
                    let holding = self.memory.holdings[position];
                    if self.must_store(block, holding) {
                        self.slot(holding.value);
                        let frequency = self.function.edges[edge].frequency;
                        self.state_mut(holding.value).store_frequency += frequency.max(1e-20);
                    }
                }
            }
            for phi in self.function.blocks[block]
                .phis
                .range()
                .map(Reg::virtual_at)
            {
                if self.starts_in_memory(phi) {
                    self.slot(phi);
                }
            }
            self.mark_live_in(block, NEVER);
        }
    }

    fn starts_in_memory(&self, phi: Reg) -> bool {
        let state = self.state(phi);
        state.is_homed || (state.first_register.is_none() && !self.is_dead(phi))
    }

    pub(super) fn resolve_edges(&mut self) {
        for block in 0..self.function.blocks.len() {
            if self.needs_no_moves(block) {
                continue;
            }
            self.mark_live_in(block, 0);
            for position in self.function.blocks[block].predecessors.range() {
                self.resolve_edge(self.function.predecessors[position]);
            }
            self.mark_live_in(block, NEVER);
        }
    }

    fn resolve_edge(&mut self, index: usize) {
        let edge = self.function.edges[index];
        for position in self.memory.at_edge[index].range() {
            let holding = self.memory.holdings[position];
            let is_dirty = holding.is_dirty && !self.is_stored_at_definition(holding.value);
            self.occupy(holding.register, holding.value, is_dirty);
            if is_dirty && self.must_store(edge.to, holding) {
                let store = self.store_of(holding.value, holding.register);
                self.memory.parallel.add(store);
            }
        }
        let mut busy = self.occupied;
        if edge.unwinds {
            busy |= self.file.exception;
        }
        for position in self.memory.at_entry[edge.to].range() {
            let expected = self.memory.holdings[position];
            let value = self.function.before_edge(&edge, expected.value);
            busy.insert(expected.register);
            if value.is_some() {
                let step = self.move_to(value, Location::Register(expected.register));
                self.memory.parallel.add(step);
            }
        }
        for phi in self.function.blocks[edge.to]
            .phis
            .range()
            .map(Reg::virtual_at)
        {
            let value = self.function.before_edge(&edge, phi);
            if value.is_some() && self.starts_in_memory(phi) {
                self.copy_to_slot(value, phi);
            }
        }
        for register in self.occupied {
            self.vacate(register);
        }
        self.order_edge_moves(index, busy);
    }

    fn copy_to_slot(&mut self, value: Reg, phi: Reg) {
        let slot = self.slot(phi);
        let state = self.state(value);
        if state.slot != Some(slot) || self.dirty.contains(state.register) {
            let step = self.move_to(value, Location::Slot(slot));
            self.memory.parallel.add(step);
        }
    }

    fn order_edge_moves(&mut self, edge: usize, busy: RegSet) {
        let start = self.memory.result.edge_moves.len();
        self.order_parallel_move(busy, |allocator, step| {
            allocator.memory.result.edge_moves.push(step);
        });
        let result = &mut self.memory.result;
        result.moves_of_edge[edge] = Span::new(start..result.edge_moves.len());
    }
}
