//! Guesses that a phi of a loop never changes, or always equals another, and checks that against
//! the back edges. [`super::trials`] sweeps the loop in between.

use planish_ir::{Code, InstId, Opcode, Value, View};
use smallvec::SmallVec;

use super::phis::Input;
use super::sweep::Sweep;
use super::trials::Extent;

/// In a loop of at most this many blocks, a counter with a constant start is first guessed never to
/// change.
const MAX_SMALL_LOOP_BLOCKS: usize = 8;
/// How many phis, inputs or users are looked at for one guess.
const MAX_CANDIDATES: usize = 32;

/// What is assumed of a phi in a loop's header. A refuted guess gives way to a weaker one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Guess {
    /// It keeps the value that it enters the loop with.
    Invariant,
    /// It equals the first phi of its block that has the same class and enters with the same value.
    Congruent(Class),
    /// It equals nothing else.
    Unique,
}

/// A set of phis that have not been told apart yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// Those that get their next value from such an operation, or from a constant. Phis that are
    /// fed by different operations are hardly ever equal.
    FedBy(Option<Opcode>),
    /// Those that a trial refuted in the same way.
    Split(u32),
}

/// Making guesses.
impl Sweep<'_, '_> {
    /// Whether a trial of the current block's loop would have anything to try.
    pub(super) fn has_a_guess(&mut self, extent: &Extent) -> bool {
        let mut has_a_guess = false;
        // Every phi gets its first guess here, so the loop must not stop early.
        for phi in self.f.copy_phis(self.block) {
            has_a_guess |= self.guessed_value(phi, extent).is_some();
        }
        has_a_guess
    }

    /// In a trial, numbers a phi of a loop's header by its guess, and says whether it did.
    pub(super) fn follow_guess(&mut self, phi: InstId) -> bool {
        let Some(extent) = self.extent_of_loop(self.block) else {
            return false;
        };
        let Some(value) = self.guessed_value(phi, &extent) else {
            return false;
        };
        if let Some(Guess::Congruent(_)) = self.guess_of(phi)
            && let Some(leader) = value.as_local()
        {
            self.prepare_leader(leader, phi);
        }
        self.replace(phi, value);
        self.tables.trial.guessed.push(phi);
        true
    }

    fn guess_of(&self, phi: InstId) -> Option<Guess> {
        self.tables.state_of(phi.into())?.guess
    }

    /// The value that a phi has by its guess, which is made now if there is none.
    fn guessed_value(&mut self, phi: InstId, extent: &Extent) -> Option<Value> {
        let guess = self
            .guess_of(phi)
            .unwrap_or_else(|| self.first_guess(phi, extent));
        self.state_mut(phi).guess = Some(guess);
        match guess {
            Guess::Unique => None,
            Guess::Invariant => self.entry_value(phi),
            Guess::Congruent(_) => {
                let entry = self.entry_value(phi)?;
                let is_alike = |&other: &InstId| {
                    self.guess_of(other) == Some(guess) && self.entry_value(other) == Some(entry)
                };
                let phis = self.f.phis(self.block).take(MAX_CANDIDATES);
                let leader = phis.take_while(|&other| other != phi).find(is_alike)?;
                Some(leader.into())
            }
        }
    }

    /// A phi is guessed never to change, unless it obviously does. Even then it is, if the loop may
    /// be found to run only once.
    fn first_guess(&self, phi: InstId, extent: &Extent) -> Guess {
        let looks_invariant = !self
            .back_inputs(phi)
            .any(|input| self.looks_varying(input.value));
        if looks_invariant || self.may_run_once(phi, extent) {
            return Guess::Invariant;
        }
        let feeder = self
            .back_inputs(phi)
            .next()
            .and_then(|input| input.value.as_local());
        Guess::Congruent(Class::FedBy(feeder.map(|feeder| self.f.opcode(feeder))))
    }

    /// Whether a value is the step of a counter, an address, or what is loaded or returned; or a
    /// phi of one of those.
    fn looks_varying(&self, value: Value) -> bool {
        let is_new_each_trip = |value: Value| match self.f.def(value) {
            View::Binary {
                opcode: Opcode::Add | Opcode::Sub,
                rhs,
                ..
            } => rhs.is_constant(),
            View::Gep { .. } | View::Call { .. } | View::Load { .. } => true,
            _ => false,
        };
        match self.f.def(value) {
            View::Phi(incoming) => incoming.values().take(MAX_CANDIDATES).any(is_new_each_trip),
            _ => is_new_each_trip(value),
        }
    }

    /// Whether the loop is small, and the phi a counter that starts at a constant and is compared
    /// with one.
    fn may_run_once(&self, phi: InstId, extent: &Extent) -> bool {
        let compares_with_constant =
            |user| matches!(self.f.view(user), View::ICmp { rhs, .. } if rhs.is_constant());
        let is_tested = |inst| {
            self.f
                .users(inst)
                .take(MAX_CANDIDATES)
                .any(compares_with_constant)
        };
        let mut next_values = self
            .back_inputs(phi)
            .filter_map(|input| input.value.as_local());
        extent.len() <= MAX_SMALL_LOOP_BLOCKS
            && self.entry_value(phi).is_some_and(Value::is_constant)
            && (is_tested(phi) || next_values.any(is_tested))
    }

    /// The value with which a phi enters its loop, if it is the same on every way in.
    fn entry_value(&self, phi: InstId) -> Option<Value> {
        let header = self.f.block_of(phi);
        let mut entries = self
            .live_inputs(phi)
            .filter(|input| !self.is_back_edge(input.source, header));
        let value = entries.next()?.value;
        let is_only_value = entries.all(|input| input.value == value);
        (is_only_value && self.is_defined_above(value, header)).then_some(value)
    }

    fn back_inputs(&self, phi: InstId) -> impl Iterator<Item = Input> {
        let header = self.f.block_of(phi);
        self.live_inputs(phi)
            .filter(move |input| self.is_back_edge(input.source, header))
    }
}

/// Checking guesses, after a trial.
impl Sweep<'_, '_> {
    /// Weakens the guesses that a back edge refutes, and says whether all hold.
    pub(super) fn check_guesses(&mut self, extent: &Extent) -> bool {
        let guessed = self.tables.trial.guessed.iter().copied();
        let refuted: SmallVec<[InstId; 8]> = guessed
            .filter(|&phi| !self.guess_holds(phi, extent))
            .collect();
        self.weaken_guesses(&refuted);
        refuted.is_empty()
    }

    fn guess_holds(&self, phi: InstId, extent: &Extent) -> bool {
        let header = self.f.block_of(phi);
        let agrees = |input: Input| {
            // The trial may have ended before the latch of an inner loop.
            if self.preorder_position(input.source) >= extent.end {
                return false;
            }
            let Some(expected) = self.expected_input(phi, input) else {
                return false;
            };
            let on_edge = |value| self.simplest_on_edge(value, input.source, header);
            input.value.is_poison() || on_edge(input.value) == on_edge(expected)
        };
        self.f.incoming(phi).len() <= MAX_CANDIDATES && self.back_inputs(phi).all(agrees)
    }

    /// What a back edge has to bring a phi for its guess to hold on the next trip too.
    fn expected_input(&self, phi: InstId, input: Input) -> Option<Value> {
        let number = self.number(phi.into());
        if self.guess_of(phi) == Some(Guess::Invariant) || number.is_constant() {
            return Some(number);
        }
        let leader = self.f.defined_by(number, Opcode::Phi)?;
        if self.f.block_of(leader) != self.f.block_of(phi) {
            return None;
        }
        let expected = self.f.incoming(leader).value_for(input.source)?;
        Some(self.number(expected))
    }

    /// Refuted phis stay in one class if they had the same guess, and the back edges bring them the
    /// same.
    fn weaken_guesses(&mut self, refuted: &[InstId]) {
        for (index, &phi) in refuted.iter().enumerate() {
            let is_alike = |&&other: &&InstId| {
                self.number(other.into()) == self.number(phi.into())
                    && self.back_inputs(other).eq(self.back_inputs(phi))
            };
            let earlier = &refuted[index.saturating_sub(MAX_CANDIDATES)..index];
            let guess = if self.f.incoming(phi).len() > MAX_CANDIDATES {
                Some(Guess::Unique)
            } else if let Some(&partner) = earlier.iter().find(is_alike) {
                self.guess_of(partner)
            } else {
                Some(Guess::Congruent(self.tables.trial.new_class()))
            };
            self.state_mut(phi).guess = guess;
        }
    }
}
