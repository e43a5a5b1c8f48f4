//! `indvars`: decides comparisons of a counter by induction over the trips, and computes the final
//! values of a loop that does nothing else.
//!
//! ```text
//! if (0 < n) for (i = 0; ; ) { check(i < n); if (++i == n) break; }       ; the check holds
//! ```
//!
//! Counters keep their types: the back end chooses the ones that it counts with.

use planish_analysis::{Comparison, Facts};
use planish_builder::Build;
use planish_ir::{Editor, Flags, InstId, IntPredicate, Opcode, Type, Value};
use smallvec::SmallVec;

use super::deletion::is_idle;
use super::{Loop, loops_of};
use crate::FunctionPass;

/// How many exits of a loop are asked what holds on the next trip.
const TESTS: usize = 8;

#[derive(Default)]
pub(crate) struct IndVars {
    facts: std::rc::Rc<Facts>,
}

enum Finding {
    Truth(bool),
    NoWrap(Flags),
}

impl FunctionPass for IndVars {
    fn run(&mut self, f: &mut Editor) {
        let loops = loops_of(f);
        if loops.is_empty() {
            return;
        }
        self.facts = planish_analysis::Analyses::facts(f);
        let mut findings = Vec::new();
        loops
            .iter()
            .for_each(|lp| self.examine(f, lp, &mut findings));
        for (inst, finding) in findings {
            match finding {
                _ if !f.is_placed(inst) => {}
                Finding::Truth(truth) => f.replace(inst, Value::bool(truth)),
                Finding::NoWrap(flags) => f.set_flags(inst, f.op(inst).flags | flags),
            }
        }
        loops.iter().for_each(|lp| compute_results(f, lp));
    }
}

impl IndVars {
    fn examine(&self, f: &Editor, lp: &Loop, findings: &mut Vec<(InstId, Finding)>) {
        let tests = lp
            .exits
            .iter()
            .rev()
            .take(TESTS)
            .filter_map(|edge| lp.test_at(f, edge.0));
        let tests: SmallVec<[Comparison; 4]> = tests.collect();
        for phi in f.phis(lp.header).filter(|&phi| f.op(phi).ty.is_scalar()) {
            let holds = |predicate, bound| {
                lp.is_invariant(f, bound)
                    && self.always_holds(
                        f,
                        lp,
                        &tests,
                        Comparison::new(predicate, phi.into(), bound),
                    )
            };
            for user in f
                .users(phi)
                .filter(|&user| f.opcode(user) == Opcode::ICmp && f.op(user).ty == Type::I1)
            {
                let Some(asked) = Comparison::of(f, user.into(), true) else {
                    continue;
                };
                let Comparison { predicate, rhs, .. } = if asked.lhs == phi.into() {
                    asked
                } else {
                    asked.swapped()
                };
                // An order shows that two numbers differ.
                let orders = [
                    IntPredicate::Ult,
                    IntPredicate::Ugt,
                    IntPredicate::Slt,
                    IntPredicate::Sgt,
                ];
                let truth = match predicate.is_equality() {
                    true => orders
                        .iter()
                        .any(|&order| holds(order, rhs))
                        .then_some(predicate == IntPredicate::Ne),
                    false => [true, false].into_iter().find(|&truth| {
                        holds(
                            if truth {
                                predicate
                            } else {
                                predicate.inverse()
                            },
                            rhs,
                        )
                    }),
                };
                findings.extend(truth.map(|truth| (user, Finding::Truth(truth))));
            }
            let next = lp.entries(f, phi)[1];
            let counts_up = lp
                .motion(f, phi.into())
                .is_some_and(|motion| motion.stride == 1);
            let Some(step) = f.defined_by(next, Opcode::Add).filter(|_| counts_up) else {
                continue;
            };
            for (flag, below) in [
                (Flags::NUW, IntPredicate::Ult),
                (Flags::NSW, IntPredicate::Slt),
            ] {
                if !f.op(step).flags.contains(flag)
                    && tests
                        .iter()
                        .any(|test| test.lhs == next && holds(below, test.rhs))
                {
                    findings.push((step, Finding::NoWrap(flag)));
                }
            }
        }
    }

    /// Whether a comparison of a phi of the header holds on the first trip, and on each if on the
    /// last.
    fn always_holds(&self, f: &Editor, lp: &Loop, tests: &[Comparison], asked: Comparison) -> bool {
        use std::cmp::Ordering::{Equal, Greater, Less};
        let Comparison {
            predicate,
            lhs: phi,
            rhs: bound,
            ..
        } = asked;
        let [start, next] = lp.entries(f, phi.as_local().expect("a phi"));
        let motion = lp.motion(f, phi).filter(|motion| motion.stride != 0);
        let recedes = |motion: super::induction::Motion| {
            predicate.accepts(if motion.stride > 0 { Greater } else { Less })
        };
        let is_tested = |asked: Comparison| {
            tests
                .iter()
                .any(|test| test.implies(f, asked) == Some(true))
        };
        // A step of one cannot jump over the bound.
        let stops_at_bound = || {
            is_tested(Comparison::new(
                IntPredicate::Ne,
                if predicate.accepts(Equal) { phi } else { next },
                bound,
            ))
        };
        let carries_over = match motion {
            Some(motion) if recedes(motion) && motion.is_exact(predicate.is_signed()) => true,
            Some(motion) if !recedes(motion) && motion.stride.abs() == 1 && stops_at_bound() => {
                true
            }
            _ => is_tested(Comparison::new(predicate, next, bound)),
        };
        let entry = f.terminator(lp.preheader);
        carries_over && self.facts.compare(f, predicate, start, bound, entry) == Some(true)
    }
}

/// Gives the code after a loop its results directly, if the loop is then unneeded.
fn compute_results(f: &mut Editor, lp: &Loop) {
    let Some(count) = lp.count(f).filter(|_| is_idle(f, lp)) else {
        return;
    };
    let results: Vec<InstId> = lp
        .insts(f)
        .filter(|&inst| lp.is_needed_outside(f, inst))
        .collect();
    if results.is_empty()
        || !results
            .iter()
            .all(|&result| lp.motion(f, result.into()).is_some())
    {
        return;
    }
    let end = f.terminator(lp.preheader);
    let repeats = lp.repeats(&mut f.before(end), &count);
    for result in results {
        let last = lp.value_after(&mut f.before(end), result.into(), Some(repeats));
        let uses: Vec<_> = f
            .uses(result)
            .filter(|one| !lp.contains(f.block_of(one.user)))
            .collect();
        uses.into_iter()
            .for_each(|one| f.replace_operand(one.user, one.index, last));
    }
}
