//! Decides what the registers hold where a block starts.
//!
//! A block with one predecessor goes on where that ended. Where paths meet, each votes for the
//! register that it has a value in, with the frequency of its edge.

use super::{Allocator, Holding};
use crate::machine::{Edge, Reg, RegSet};

/// On what share of the paths a value must be in a register, to get one where they meet.
const SHARE_IF_USED_SOON: f32 = 0.25;
const SHARE_OF_PHI: f32 = 0.5;
const SHARE_OTHERWISE: f32 = 0.9;

/// A value that may get a register where a block starts.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) value: Reg,
    /// The register that leads the vote, and by how much (Boyer and Moore's majority vote).
    pub(super) register: Reg,
    lead: f32,
    /// The frequency of the edges on which it would not have to be loaded.
    presence: f32,
    /// For a loop, how often the value is used in it.
    pub(super) weight: f32,
    pub(super) is_dirty: bool,
}

impl Allocator<'_> {
    pub(super) fn enter_block(&mut self) {
        let block = self.function.blocks[self.block];
        if self.memory.liveness.is_local {
            return;
        }
        for phi in block.phis.range() {
            self.memory.values[phi].first_register = Reg::NONE;
        }
        match *self.function.edges_into(self.block) {
            [] => {}
            _ if self.function.is_loop_header(self.block) => self.enter_loop(),
            [edge] if block.phis.is_empty() => self.inherit(edge),
            _ => self.enter_join(),
        }
        self.memory.at_entry[self.block] = self.record_holdings();
        self.loop_phis = if block.innermost_loop.is_empty() {
            RegSet::EMPTY
        } else {
            self.memory.phi_registers[block.innermost_loop.start()]
        };
    }

    fn inherit(&mut self, edge: usize) {
        for position in self.memory.at_edge[edge].range() {
            let holding = self.memory.holdings[position];
            if !self.is_dead(holding.value) {
                self.occupy(holding.register, holding.value, holding.is_dirty);
            }
        }
    }

    fn enter_join(&mut self) {
        let total = self.collect_votes();
        let mut candidates = std::mem::take(&mut self.memory.candidates);
        candidates.retain(|candidate| {
            let value = candidate.value;
            let share = if self.is_used_soon(value) && !self.function.is_constant(value) {
                SHARE_IF_USED_SOON
            } else if self.function.is_phi_of(self.block, value) {
                SHARE_OF_PHI
            } else {
                SHARE_OTHERWISE
            };
            candidate.presence >= share * total
        });
        candidates.sort_by(|first, second| second.lead.total_cmp(&first.lead));
        let usable = self.usable_at_entry();
        candidates.retain(|candidate| {
            let is_free = (usable - self.occupied).contains(candidate.register);
            if is_free {
                self.admit(candidate, candidate.register);
            }
            !is_free
        });
        for candidate in &candidates {
            let free = (self.registers_for(candidate.value) & usable) - self.occupied;
            if let Some(register) = self.choose_free(candidate.value, free) {
                self.admit(candidate, register);
            }
        }
        self.memory.candidates = candidates;
    }

    pub(super) fn usable_at_entry(&self) -> RegSet {
        if self.function.is_landing_pad(self.block) {
            !self.file.exception
        } else {
            !RegSet::EMPTY
        }
    }

    pub(super) fn admit(&mut self, candidate: &Candidate, register: Reg) {
        let value = candidate.value;
        let is_phi = self.function.is_phi_of(self.block, value);
        self.occupy(register, value, is_phi || candidate.is_dirty);
        if is_phi {
            let start = self.position as u32;
            let state = self.state_mut(value);
            state.first_register = register;
            state.defined_before = start;
            self.suggest_to_phi(value, register);
        }
    }

    /// Makes a candidate of each live value that is in a register on an edge that is known so far,
    /// and of each live phi. Gives the frequency of those edges.
    pub(super) fn collect_votes(&mut self) -> f32 {
        self.memory.candidates.clear();
        let block = self.function.blocks[self.block];
        let mut total = 0.0;
        for position in block.predecessors.range() {
            let index = self.function.predecessors[position];
            let edge = self.function.edges[index];
            if edge.from >= self.block {
                continue;
            }
            total += edge.frequency;
            for position in self.memory.at_edge[index].range() {
                let holding = self.memory.holdings[position];
                if !self.is_dead(holding.value) {
                    self.vote(holding, edge.frequency);
                }
            }
            for phi in block.phis.range().map(Reg::virtual_at) {
                if !self.is_dead(phi) && !self.state(phi).is_homed {
                    self.vote_for_phi(phi, index, &edge);
                }
            }
        }
        total
    }

    fn vote_for_phi(&mut self, phi: Reg, index: usize, edge: &Edge) {
        let argument = self.function.before_edge(edge, phi);
        let holdings = &self.memory.holdings[self.memory.at_edge[index]];
        if let Some(&holding) = holdings.iter().find(|holding| holding.value == argument) {
            // An argument that lives on has the better claim to its register.
            let weight = if self.is_dead(argument) { 1.0 } else { 0.5 };
            let value = phi;
            self.vote(Holding { value, ..holding }, weight * edge.frequency);
            self.candidate(phi).presence += (1.0 - weight) * edge.frequency;
        } else if argument.is_none() || self.function.is_constant(argument) {
            self.candidate(phi).presence += edge.frequency;
        } else {
            self.candidate(phi);
        }
    }

    fn vote(&mut self, holding: Holding, weight: f32) {
        let candidate = self.candidate(holding.value);
        candidate.presence += weight;
        candidate.is_dirty |= holding.is_dirty;
        if candidate.register == holding.register {
            candidate.lead += weight;
        } else if candidate.lead >= weight {
            candidate.lead -= weight;
        } else {
            candidate.register = holding.register;
            candidate.lead = weight - candidate.lead;
        }
    }

    #[inline]
    pub(super) fn find_candidate(&mut self, value: Reg) -> Option<&mut Candidate> {
        let position = self.memory.candidate_of[value.index()] as usize;
        let candidate = self.memory.candidates.get_mut(position)?;
        (candidate.value == value).then_some(candidate)
    }

    #[inline]
    pub(super) fn candidate(&mut self, value: Reg) -> &mut Candidate {
        if self.find_candidate(value).is_none() {
            self.memory.candidate_of[value.index()] = self.memory.candidates.len() as u32;
            self.memory.candidates.push(Candidate {
                value,
                register: Reg::NONE,
                lead: 0.0,
                presence: 0.0,
                weight: 0.0,
                is_dirty: false,
            });
        }
        self.find_candidate(value).expect("it has been added")
    }
}
