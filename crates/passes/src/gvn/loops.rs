//! Optimism in loops: guesses that a phi never changes, or always equals another, and tries that
//! out.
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

use crate::merge::{Merge, merge_into};
use planish_ir::{BlockId, Code, EntityRef, InstId, Opcode, Value, View};
use smallvec::SmallVec;

use super::sweep::{Exits, Sweep};

/// In a loop of at most this many blocks, a counter with a constant start is first guessed never to
/// change.
const SMALL_LOOP: u32 = 8;
/// A block counts once more against the budget for each so many instructions.
const LONG_BLOCK: usize = 16;
/// With more phis than this in a header, none is guessed to equal another.
const MOST_PHIS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum Guess {
    #[default]
    NotMade,
    /// It keeps the value that it enters the loop with.
    Fixed,
    /// It equals the first phi of its block that has the same class and enters with the same value.
    Class(u32),
    Unique,
}

#[derive(Default)]
pub(super) struct Trial {
    /// The instructions that were given a number.
    pub(super) numbered: Vec<InstId>,
    /// Leaders, and the instructions that they would stand for.
    pub(super) merged: Vec<(InstId, InstId)>,
    /// The phis that were given a number by their guess.
    guessed: Vec<InstId>,
    /// How many more blocks trials may visit in this function.
    budget: usize,
    classes: u32,
    /// The position in preorder up to which loops have had their trial.
    settled: u32,
}

impl Trial {
    pub(super) fn start(&mut self, size: usize) {
        (self.budget, self.classes, self.settled) = (size / 2 + 100, Opcode::COUNT as u32, 0);
    }
}

impl Sweep<'_, '_> {
    fn is_back_edge(&self, source: BlockId, header: BlockId) -> bool {
        self.tree.dominates(header, source)
    }

    /// The positions in preorder from a loop's header to its last latch.
    fn extent(&self, header: BlockId) -> Option<Range<u32>> {
        let sources = self
            .tree
            .predecessors(header)
            .iter()
            .filter(|&&source| self.is_back_edge(source, header));
        let last = sources.map(|&latch| self.tree.subtree(latch).start).max()?;
        Some(self.tree.subtree(header).start..last + 1)
    }

    /// The value with which a phi enters its loop, if it is the same on every way in.
    fn entry_value(&self, phi: InstId) -> Option<Value> {
        let header = self.f.block_of(phi);
        let mut entries = self
            .live_incoming(phi)
            .filter(|edge| !self.is_back_edge(edge.1, header));
        let value = entries.next()?.0;
        (entries.all(|edge| edge.0 == value) && self.is_above(value, header)).then_some(value)
    }

    fn back_values(&self, phi: InstId) -> impl Iterator<Item = (Value, BlockId)> {
        let header = self.f.block_of(phi);
        self.live_incoming(phi)
            .filter(move |edge| self.is_back_edge(edge.1, header))
    }

    /// A phi is guessed never to change unless it is a counter or takes what is loaded or returned.
    /// Even then it is, if the loop may be found to run only once.
    fn first_guess(&self, phi: InstId, extent: &Range<u32>) -> Guess {
        let changes = |value: Value| match self.f.def(value) {
            View::Binary {
                opcode: Opcode::Add | Opcode::Sub,
                rhs,
                ..
            } => rhs.is_constant(),
            View::Gep { .. } | View::Call { .. } | View::Load { .. } => true,
            _ => false,
        };
        let may_change = |value: Value| match self.f.def(value) {
            View::Phi(incoming) => incoming.values().take(MOST_PHIS).any(changes),
            _ => changes(value),
        };
        let is_tested = |value: Value| {
            let mut users = value
                .as_local()
                .into_iter()
                .flat_map(|inst| self.f.users(inst).take(MOST_PHIS));
            users.any(
                |user| matches!(self.f.view(user), View::ICmp { rhs, .. } if rhs.is_constant()),
            )
        };
        let may_run_once = || {
            extent.len() as u32 <= SMALL_LOOP
                && self.entry_value(phi).is_some_and(Value::is_constant)
                && (is_tested(phi.into()) || self.back_values(phi).any(|edge| is_tested(edge.0)))
        };
        if !self.back_values(phi).any(|edge| may_change(edge.0)) || may_run_once() {
            return Guess::Fixed;
        }
        // Phis that are fed by different operations are hardly ever equal.
        let feeder = self
            .back_values(phi)
            .next()
            .and_then(|edge| edge.0.as_local());
        Guess::Class(feeder.map_or(0, |feeder| self.f.opcode(feeder) as u32))
    }

    /// The value that a phi has by its guess.
    fn guessed_value(&mut self, phi: InstId, extent: &Range<u32>) -> Option<Value> {
        if self.state(phi).guess == Guess::NotMade {
            self.state(phi).guess = self.first_guess(phi, extent);
        }
        let guess = Some(self.state(phi).guess).filter(|&guess| guess != Guess::Unique)?;
        let entry = self.entry_value(phi)?;
        if guess == Guess::Fixed {
            return Some(entry);
        }
        let mut earlier = self
            .f
            .phis(self.block)
            .take(MOST_PHIS)
            .take_while(|&other| other != phi);
        let is_alike = |&other: &InstId| {
            self.gvn
                .values
                .get(other.index())
                .is_some_and(|state| state.guess == guess)
                && self.entry_value(other) == Some(entry)
        };
        earlier.find(is_alike).map(Value::from)
    }

    /// In a trial, numbers a phi of a loop's header by its guess, and says whether it did.
    pub(super) fn follow_guess(&mut self, phi: InstId) -> bool {
        let Some(value) = self
            .extent(self.block)
            .and_then(|extent| self.guessed_value(phi, &extent))
        else {
            return false;
        };
        if matches!(self.state(phi).guess, Guess::Class(_)) {
            self.weaken(value, phi);
        }
        self.replace(phi, value);
        self.gvn.trial.guessed.push(phi);
        true
    }

    /// If the current block is the header of a loop, applies the guesses about that loop that hold.
    pub(super) fn try_guesses(&mut self) {
        let header = self.block;
        let has_phis = self.f.phis(header).next().is_some();
        if !has_phis || self.tree.subtree(header).start < self.gvn.trial.settled {
            return;
        }
        let Some(extent) = self.extent(header) else {
            return;
        };
        while extent.len() <= self.gvn.trial.budget && self.has_a_guess(&extent) {
            self.gvn.trial.budget -= extent.len();
            let lengths = [
                self.gvn.leaders.entry_count(),
                self.gvn.equalities.entry_count(),
                self.gvn.contents.entry_count(),
            ];
            self.run_trial(extent.clone());
            self.gvn.leaders.truncate(lengths[0]);
            let holds = self.check_guesses(extent.end);
            self.gvn.equalities.truncate(lengths[1]);
            self.gvn.contents.truncate(lengths[2]);
            let is_done = holds && !self.weaken_leaders();
            self.end_trial(extent.clone(), is_done);
            if is_done {
                (self.gvn.trial.settled, self.combined) = (extent.end, 0);
                return;
            }
        }
    }

    fn has_a_guess(&mut self, extent: &Range<u32>) -> bool {
        let phis = self.f.copy_phis(self.block).into_iter();
        phis.filter(|&phi| self.guessed_value(phi, extent).is_some())
            .count()
            > 0
    }

    fn run_trial(&mut self, extent: Range<u32>) {
        let (header, tree) = (self.block, self.tree.clone());
        self.is_trial = true;
        for &block in &tree.preorder()[extent.start as usize..extent.end as usize] {
            if block == header || self.enter(block) {
                let extra = self.f.insts(block).count() / LONG_BLOCK;
                self.gvn.trial.budget = self.gvn.trial.budget.saturating_sub(extra);
                self.visit_block();
            }
        }
        self.is_trial = false;
        self.turn_to(header);
    }

    /// Weakens the guesses that a back edge refutes, and says whether all hold.
    fn check_guesses(&mut self, end: u32) -> bool {
        let mut refuted = SmallVec::<[InstId; 8]>::new();
        for &phi in &self.gvn.trial.guessed {
            let (header, number) = (self.f.block_of(phi), self.number(phi.into()));
            let leader = number
                .as_local()
                .filter(|_| self.gvn.values[phi.index()].guess != Guess::Fixed);
            let agrees = |(value, latch): (Value, BlockId)| {
                let expected = match leader {
                    Some(leader)
                        if self.f.opcode(leader) != Opcode::Phi
                            || self.f.block_of(leader) != header =>
                    {
                        None
                    }
                    Some(leader) => self
                        .f
                        .incoming(leader)
                        .value_for(latch)
                        .map(|value| self.number(value)),
                    None => Some(number),
                };
                self.tree.subtree(latch).start < end
                    && expected.is_some_and(|expected| {
                        value.is_poison()
                            || self.on_edge(value, latch, header)
                                == self.on_edge(expected, latch, header)
                    })
            };
            if self.f.incoming(phi).len() > MOST_PHIS || !self.back_values(phi).all(agrees) {
                refuted.push(phi);
            }
        }
        self.split_classes(&refuted);
        refuted.is_empty()
    }

    /// Refuted phis stay in one class if they had the same guess, and the back edges bring them the
    /// same.
    fn split_classes(&mut self, refuted: &[InstId]) {
        let first_class = self.gvn.trial.classes + 1;
        let mut guesses = SmallVec::<[Guess; 8]>::new();
        for (index, &phi) in refuted.iter().enumerate() {
            let is_alike = |&other: &InstId| {
                self.number(other.into()) == self.number(phi.into())
                    && self.back_values(other).eq(self.back_values(phi))
            };
            let start = index.saturating_sub(MOST_PHIS);
            let partner = refuted[start..index]
                .iter()
                .position(is_alike)
                .map(|position| guesses[start + position]);
            guesses.push(match self.f.incoming(phi).len() {
                ..=MOST_PHIS => partner.unwrap_or(Guess::Class(first_class + index as u32)),
                _ => Guess::Unique,
            });
        }
        self.gvn.trial.classes += refuted.len() as u32;
        refuted
            .iter()
            .zip(guesses)
            .for_each(|(&phi, guess)| self.state(phi).guess = guess);
    }

    /// Takes from the leaders what their followers do not promise, and says whether that was
    /// anything. The trial may have relied on it, and so has to be repeated.
    fn weaken_leaders(&mut self) -> bool {
        let edits = self.f.edits();
        for &(leader, follower) in &self.gvn.trial.merged {
            merge_into(self.f, leader, follower, Merge::Dominating);
        }
        self.f.edits() != edits
    }

    /// Applies what the trial found, or forgets it.
    fn end_trial(&mut self, extent: Range<u32>, is_applied: bool) {
        for index in 0..self.gvn.trial.numbered.len() {
            let inst = self.gvn.trial.numbered[index];
            match is_applied {
                true if self.f.opcode(inst) == Opcode::Store => self.f.erase(inst),
                true => self.f.replace(inst, self.number(inst.into())),
                false => self.state(inst).number = None,
            }
        }
        for &block in &self.tree.preorder()[extent.start as usize..extent.end as usize] {
            let exits = std::mem::take(&mut self.gvn.blocks[block.index()].exits);
            if let (true, Exits::Only(target)) = (is_applied, exits) {
                self.gvn.blocks[block.index()].decided = Some(target);
            }
        }
        let trial = &mut self.gvn.trial;
        trial.numbered.clear();
        trial.merged.clear();
        trial.guessed.clear();
    }
}
