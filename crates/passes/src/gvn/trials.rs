//! Optimism in loops: tries out the [guesses](super::guesses) about a loop's phis.
//!
//! ```text
//! %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
//! %j = phi i32 [ 0, %entry ], [ %j.next, %loop ]      ; guessed to be %i
//! %i.next = add i32 %i, 1
//! %j.next = add i32 %j, 1                             ; so this is %i.next, and the guess holds
//! ```
//!
//! A trial sweeps the loop under the guesses, without editing it. If every back edge agrees with
//! them they hold by induction, and all that the trial found is applied. Otherwise the refuted ones
//! are weakened and it starts again. Nothing is applied when the budget runs out.

use std::ops::Range;

use planish_ir::{BlockId, EntityRef, InstId, Opcode};
use planish_transform::prepare_reuse;

use super::edges::Exits;
use super::guesses::Class;
use super::sweep::Sweep;

/// A block counts once more against the budget for each so many instructions.
const INSTS_PER_UNIT: usize = 16;
/// The budget of even the smallest function.
const MIN_BUDGET: usize = 100;

/// The positions in the tree's preorder from a loop's header to its last latch.
pub(super) type Extent = Range<usize>;

/// An instruction, and one that it would stand for.
pub(super) struct Reuse {
    pub(super) leader: InstId,
    pub(super) follower: InstId,
}

#[derive(Default)]
pub(super) struct Trial {
    /// The instructions that the running trial has given a number.
    pub(super) numbered: Vec<InstId>,
    /// The phis among them that got it by their guess.
    pub(super) guessed: Vec<InstId>,
    pub(super) reuses: Vec<Reuse>,
    /// How many more blocks trials may visit in this function.
    budget: usize,
    class_count: u32,
    /// The loops before this position in preorder have had their trial.
    done_until: usize,
}

impl Trial {
    pub(super) fn reset(&mut self, inst_count: usize) {
        self.budget = MIN_BUDGET + inst_count / 2;
        self.class_count = 0;
        self.done_until = 0;
    }

    pub(super) fn new_class(&mut self) -> Class {
        self.class_count += 1;
        Class::Split(self.class_count)
    }

    fn clear_findings(&mut self) {
        self.numbered.clear();
        self.guessed.clear();
        self.reuses.clear();
    }
}

impl Sweep<'_, '_> {
    pub(super) fn preorder_position(&self, block: BlockId) -> usize {
        self.tree.subtree(block).start as usize
    }

    /// `None` if the block is no loop's header.
    pub(super) fn extent_of_loop(&self, header: BlockId) -> Option<Extent> {
        let sources = self.tree.predecessors(header).iter();
        let latches = sources.filter(|&&source| self.is_back_edge(source, header));
        let last = latches.map(|&latch| self.preorder_position(latch)).max()?;
        Some(self.preorder_position(header)..last + 1)
    }

    /// If the current block is the header of a loop, applies the guesses about that loop that hold.
    pub(super) fn try_guesses(&mut self) {
        let header = self.block;
        let has_phis = self.f.phis(header).next().is_some();
        if !has_phis || self.preorder_position(header) < self.tables.trial.done_until {
            return;
        }
        let Some(extent) = self.extent_of_loop(header) else {
            return;
        };
        while extent.len() <= self.tables.trial.budget && self.has_a_guess(&extent) {
            self.tables.trial.budget -= extent.len();
            // The trial may have relied on a promise that a leader has to lose. It is then
            // repeated.
            if self.run_trial(&extent) && !self.prepare_leaders_of_trial() {
                self.apply_trial(&extent);
                return;
            }
            self.discard_trial(&extent);
        }
    }

    /// Sweeps a loop under its guesses, and says whether they hold. The scoped tables are left as
    /// they were.
    fn run_trial(&mut self, extent: &Extent) -> bool {
        let leader_count = self.tables.leaders.entry_count();
        let equality_count = self.tables.equalities.entry_count();
        let content_count = self.tables.contents.entries.entry_count();

        let header = self.block;
        let tree = self.tree.clone();
        self.is_trial = true;
        for &block in &tree.preorder()[extent.clone()] {
            if block == header || self.enter(block) {
                let trial = &mut self.tables.trial;
                let extra_cost = self.f.insts(block).count() / INSTS_PER_UNIT;
                trial.budget = trial.budget.saturating_sub(extra_cost);
                self.visit_block();
            }
        }
        self.is_trial = false;
        self.turn_to(header);
        let guesses_hold = self.check_guesses(extent);

        self.tables.leaders.truncate(leader_count);
        self.tables.equalities.truncate(equality_count);
        self.tables.contents.entries.truncate(content_count);
        guesses_hold
    }

    /// Takes from the leaders what their followers do not promise, and says whether that was
    /// anything.
    fn prepare_leaders_of_trial(&mut self) -> bool {
        let edits_before = self.f.edits();
        for &Reuse { leader, follower } in &self.tables.trial.reuses {
            prepare_reuse(self.f, leader, follower);
        }
        self.f.edits() != edits_before
    }

    /// Makes the edits that the trial found. The sweep then goes through the loop for real.
    fn apply_trial(&mut self, extent: &Extent) {
        for &inst in &self.tables.trial.numbered {
            if self.f.opcode(inst) == Opcode::Store {
                self.f.erase(inst);
            } else {
                self.f.replace(inst, self.number(inst.into()));
            }
        }
        for &block in &self.tree.preorder()[extent.clone()] {
            let state = &mut self.tables.blocks[block.index()];
            if let Exits::Only(target) = state.exits {
                state.proved_target = Some(target);
            }
            state.exits = Exits::NotVisited;
        }
        self.tables.trial.clear_findings();
        self.tables.trial.done_until = extent.end;
        // The users of what was replaced have not been marked as affected.
        self.simplified_below = 0;
    }

    fn discard_trial(&mut self, extent: &Extent) {
        let tables = &mut *self.tables;
        for inst in &tables.trial.numbered {
            tables.values[inst.index()].number = None;
        }
        for block in &self.tree.preorder()[extent.clone()] {
            tables.blocks[block.index()].exits = Exits::NotVisited;
        }
        tables.trial.clear_findings();
    }
}
