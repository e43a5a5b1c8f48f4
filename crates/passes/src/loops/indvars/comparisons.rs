//! Decides comparisons of a counter by induction over the trips.
//!
//! ```text
//! if (0 < n) for (i = 0; ; ) { check(i < n); if (++i == n) break; }       ; the check holds
//! ```

use std::cmp::Ordering;

use planish_analysis::{Comparison, Facts, Loop, Recurrence};
use planish_ir::{Editor, Flags, InstId, IntPredicate, Opcode, Type, Value};
use planish_transform::add_flags;
use smallvec::SmallVec;

/// How many exits of a loop are asked what holds on the next trip.
const MAX_TESTS: usize = 8;

pub(super) enum Finding {
    Decided { comparison: InstId, truth: bool },
    NeverWraps { increment: InstId, flag: Flags },
}

impl Finding {
    pub(super) fn apply(self, f: &mut Editor) {
        match self {
            Finding::Decided { comparison, truth } if f.is_placed(comparison) => {
                f.replace(comparison, Value::bool(truth))
            }
            Finding::Decided { .. } => {}
            Finding::NeverWraps { increment, flag } => _ = add_flags(f, increment, flag),
        }
    }
}

/// A phi of a loop's header.
struct Counter<'a, 'm> {
    f: &'a Editor<'m>,
    facts: &'a Facts,
    lp: &'a Loop,
    /// What has held whenever the back edge is taken.
    tests: &'a [Comparison],
    phi: InstId,
    /// `None` unless it is a constant other than zero.
    stride: Option<i64>,
}

pub(super) fn examine(f: &Editor, facts: &Facts, lp: &Loop, findings: &mut Vec<Finding>) {
    let exit_tests = lp
        .exits
        .iter()
        .rev()
        .take(MAX_TESTS)
        .filter_map(|edge| lp.exit_test(f, edge.from));
    let parts = exit_tests.flat_map(|test| test.parts(f));
    let tests: SmallVec<[Comparison; 4]> =
        parts.filter_map(|test| test.comparison(f, lp)).collect();
    for phi in f
        .phis(lp.header)
        .filter(|&phi| f.op(phi).ty.is_int() || f.op(phi).ty.is_pointer())
    {
        let stride =
            Recurrence::of(f, lp, phi.into()).and_then(|recurrence| recurrence.constant_stride());
        let counter = Counter {
            f,
            facts,
            lp,
            tests: &tests,
            phi,
            stride: stride.filter(|&stride| stride != 0),
        };
        for comparison in f
            .users(phi)
            .filter(|&user| f.opcode(user) == Opcode::ICmp && f.op(user).ty == Type::I1)
        {
            if let Some(truth) = counter.decide(comparison) {
                findings.push(Finding::Decided { comparison, truth });
            }
        }
        counter.find_flags(findings);
    }
}

impl Counter<'_, '_> {
    fn decide(&self, comparison: InstId) -> Option<bool> {
        use IntPredicate::*;
        let mut asked = Comparison::of(self.f, comparison.into(), true)?;
        if asked.lhs != self.phi.into() {
            asked = asked.swapped();
        }
        let holds = |predicate| self.always_holds(predicate, asked.rhs);
        if asked.predicate.is_equality() {
            // An order shows that two numbers differ.
            [Ult, Ugt, Slt, Sgt]
                .into_iter()
                .any(holds)
                .then_some(asked.predicate == Ne)
        } else if holds(asked.predicate) {
            Some(true)
        } else {
            holds(asked.predicate.inverse()).then_some(false)
        }
    }

    /// A counter that stays below some bound can be incremented without wrapping.
    fn find_flags(&self, findings: &mut Vec<Finding>) {
        let next = self.lp.next_value(self.f, self.phi);
        let Some(increment) = self.f.defined_by(next, Opcode::Add) else {
            return;
        };
        if self.stride != Some(1) || !self.f.operands(increment).contains(&self.phi.into()) {
            return;
        }
        for (flag, below) in [
            (Flags::NUW, IntPredicate::Ult),
            (Flags::NSW, IntPredicate::Slt),
        ] {
            let is_bound =
                |test: &Comparison| test.lhs == next && self.always_holds(below, test.rhs);
            if !self.f.op(increment).flags.contains(flag) && self.tests.iter().any(is_bound) {
                findings.push(Finding::NeverWraps { increment, flag });
            }
        }
    }

    /// Whether the comparison with `bound` holds on the first trip, and on each if on the one
    /// before.
    fn always_holds(&self, predicate: IntPredicate, bound: Value) -> bool {
        let (f, lp) = (self.f, self.lp);
        let holds_at_first = || {
            self.facts.compare(
                f,
                predicate,
                lp.initial_value(f, self.phi),
                bound,
                f.terminator(lp.preheader),
            )
        };
        lp.is_invariant(f, bound)
            && self.carries_over(predicate, bound)
            && holds_at_first() == Some(true)
    }

    fn carries_over(&self, predicate: IntPredicate, bound: Value) -> bool {
        let (f, phi) = (self.f, Value::from(self.phi));
        let next = self.lp.next_value(f, self.phi);
        let is_tested = |predicate, value| {
            let asked = Comparison::new(predicate, value, bound);
            self.tests
                .iter()
                .any(|test| test.implies(f, asked) == Some(true))
        };
        if is_tested(predicate, next) {
            return true;
        }
        let Some(stride) = self.stride else {
            return false;
        };
        let moves_away = predicate.accepts(stride.cmp(&0));
        if moves_away {
            return self.lp.never_wraps(f, phi, stride, predicate.is_signed());
        }
        // A step of one cannot jump over the bound.
        let last_allowed = if predicate.accepts(Ordering::Equal) {
            phi
        } else {
            next
        };
        stride.unsigned_abs() == 1 && is_tested(IntPredicate::Ne, last_allowed)
    }
}
