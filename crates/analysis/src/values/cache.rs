//! Remembers the facts of instructions, and limits the work for one question.
//!
//! The facts of an instruction come from those of its operands at its own place, so they hold
//! wherever it is used. One question works out at most [`BUDGET`] instructions that are not in the
//! cache. A caller that asks in program order is therefore never cut short.

use std::cell::{Cell, RefCell};

use planish_ir::{Editor, EntityRef, InstId, Value};

use super::context::RecentAnswers;
use super::{Inferred, IntFacts, definition, tracked_width};

const BUDGET: u32 = 32;

/// Answers questions about the values of a function, from [`crate::Analyses::facts`]. Each takes
/// the instruction `at` which the answer must hold.
///
/// Any edit empties the cache, unless the caller has promised to [`Facts::follow`] its edits.
#[derive(Default)]
pub struct Facts {
    entries: RefCell<Entries>,
    /// An entry counts only if it was made in this epoch, so the cache is emptied by starting
    /// another.
    epoch: Cell<u64>,
    /// The editor's count of edits for which the cache holds.
    edits: Cell<u64>,
    /// How many more instructions the current question may work out.
    budget: Cell<u32>,
    /// Whether the caller keeps the cache right with [`Facts::refresh`].
    caller_refreshes: Cell<bool>,
    pub(super) recent: RecentAnswers,
    /// Whether the function calls `llvm.assume`.
    pub(super) has_assumptions: Cell<bool>,
}

/// Two tables by instruction. They are kept apart because most lookups miss, and read only the
/// first.
#[derive(Default)]
struct Entries {
    epochs: Vec<u64>,
    facts: Vec<Inferred>,
}

/// The epoch of an entry that holds nothing.
const NO_EPOCH: u64 = 0;

/// See [`Facts::follow`].
pub struct Following<'a>(&'a Facts);

impl Drop for Following<'_> {
    fn drop(&mut self) {
        self.0.caller_refreshes.set(false);
        self.0.epoch.set(self.0.epoch.get() + 1);
    }
}

impl Facts {
    /// Turns to another function, or to one whose ids have changed.
    pub(crate) fn forget_function(&self) {
        self.epoch.set(self.epoch.get() + 1);
        self.recent.clear();
    }

    pub(crate) fn note_assumptions(&self, has_assumptions: bool) {
        self.has_assumptions.set(has_assumptions);
    }

    /// Keeps the cache through edits until the result is dropped. The caller must follow each of
    /// them with [`Facts::refresh`].
    pub fn follow(&self, f: &Editor) -> Following<'_> {
        self.start_question(f);
        self.caller_refreshes.set(true);
        Following(self)
    }

    /// Works out again what is cached for an instruction, and says whether that changed.
    ///
    /// Call it on each instruction that was edited, on its users, and on the users of any that
    /// changed.
    #[inline]
    pub fn refresh(&self, f: &Editor, inst: InstId) -> bool {
        let Some(old) = self.cached(inst) else {
            return false;
        };
        self.entries.borrow_mut().epochs[inst.index()] = NO_EPOCH;
        self.budget.set(BUDGET);
        match tracked_width(f, inst.into()) {
            Some(width) => self.compute(f, inst, width) != old,
            None => true,
        }
    }

    #[inline]
    pub(super) fn start_question(&self, f: &Editor) {
        if !self.caller_refreshes.get() && self.edits.get() != f.edits() {
            self.forget_all(f);
        }
        self.budget.set(BUDGET);
    }

    /// The facts of a value at `at`: its own, and what the way there adds.
    #[inline]
    pub(super) fn facts_at(&self, f: &Editor, value: Value, width: u32, at: InstId) -> Inferred {
        if self.may_be_tested_before(f, value, at) {
            self.narrow_by_context(f, value, self.own_facts(f, value, width)?, at)
        } else {
            self.own_facts(f, value, width)
        }
    }

    /// A value with one use is not both tested and used, and no branch comes between two places in
    /// a block.
    #[inline]
    fn may_be_tested_before(&self, f: &Editor, value: Value, at: InstId) -> bool {
        let Some(inst) = value.as_local() else {
            return false;
        };
        f.use_count(inst) != 1 && (self.has_assumptions.get() || f.block_of(inst) != f.block_of(at))
    }

    /// The facts of a value wherever it is used.
    #[inline]
    pub(super) fn own_facts(&self, f: &Editor, value: Value, width: u32) -> Inferred {
        let Some(inst) = value.as_local() else {
            return Ok(definition::of_constant(f, value, width));
        };
        match self.cached(inst) {
            Some(facts) => facts,
            None => self.compute(f, inst, width),
        }
    }

    fn forget_all(&self, f: &Editor) {
        self.epoch.set(self.epoch.get() + 1);
        self.edits.set(f.edits());
    }

    #[inline]
    fn cached(&self, inst: InstId) -> Option<Inferred> {
        let entries = self.entries.borrow();
        let is_current = entries.epochs.get(inst.index()) == Some(&self.epoch.get());
        is_current.then(|| entries.facts[inst.index()])
    }

    fn compute(&self, f: &Editor, inst: InstId, width: u32) -> Inferred {
        if self.budget.get() == 0 {
            return Ok(IntFacts::any(width));
        }
        self.budget.set(self.budget.get() - 1);
        let facts = self.of_instruction(f, inst, width);

        let mut entries = self.entries.borrow_mut();
        if entries.epochs.len() <= inst.index() {
            entries.epochs.resize(f.inst_count(), NO_EPOCH);
            entries.facts.resize(f.inst_count(), facts);
        }
        entries.epochs[inst.index()] = self.epoch.get();
        entries.facts[inst.index()] = facts;
        facts
    }
}
