//! Replaces what the ranges on a path decide: values, comparisons, operands of phis and cases of
//! switches.
//!
//! ```text
//! %zero = icmp eq i32 %x, 0
//! br i1 %zero, label %join, label %other
//! join: %r = phi [%x, %entry], ...            join: %r = phi [0, %entry], ...
//! ```
//!
//! All is planned before anything changes, so each value's facts are worked out once.

use planish_analysis::{Comparison, Facts, equal_to_null_is_null};
use planish_ir::{BlockId, Code, Editor, InstId, IntPredicate, Opcode, Type, Value, View};

use crate::FunctionPass;
use crate::cfg::{fold_branch, remove_unreachable, set_terminator};

/// Larger switches keep their cases.
const CASES: usize = 256;

enum Change {
    Replace(Value),
    Operand(usize, Value),
    Jump(BlockId),
    Cases(Vec<Value>),
}

#[derive(Default)]
pub(crate) struct Correlated {
    facts: std::rc::Rc<Facts>,
    changes: Vec<(InstId, Change)>,
}

impl FunctionPass for Correlated {
    fn run(&mut self, f: &mut Editor) {
        self.facts = planish_analysis::Analyses::facts(f);
        for &block in f.dominators().order() {
            f.insts(block).for_each(|inst| self.plan(f, inst));
        }
        let mut cuts_edges = false;
        // Operands come first, while phis still have their entries where they were.
        self.changes
            .sort_by_key(|change| !matches!(change.1, Change::Operand(..)));
        for (inst, change) in self.changes.drain(..) {
            cuts_edges |= matches!(change, Change::Jump(_) | Change::Cases(_));
            match change {
                _ if !f.is_placed(inst) => {}
                Change::Operand(index, value) => f.replace_operand(inst, index, value),
                Change::Replace(value) => {
                    f.replace_uses(inst, value);
                    f.erase_if_dead(inst.into());
                }
                Change::Jump(target) => fold_branch(f, f.block_of(inst), target),
                Change::Cases(mut operands) => {
                    operands[0] = f.operand(inst, 0);
                    set_terminator(f, f.block_of(inst), Opcode::Switch, &operands, None);
                }
            }
        }
        if cuts_edges {
            remove_unreachable(f);
        }
    }
}

impl Correlated {
    fn constant(&self, f: &Editor, value: Value, at: InstId) -> Option<Value> {
        let ty = Some(f.ty(value)).filter(|ty| ty.is_int())?;
        let number = self
            .facts
            .known(f, value, at)?
            .constant()
            .map(|number| f.module.int_value(number));
        number.or_else(|| {
            (ty == Type::I1)
                .then(|| self.facts.truth(f, value, at))
                .flatten()
                .map(Value::bool)
        })
    }

    /// Whether a value can be no other number than these. Only a few are counted: where there are
    /// many, an unreachable default serves the back end better than one that is a case.
    fn are_all_values(
        &self,
        f: &Editor,
        value: Value,
        cases: impl Iterator<Item = Value>,
        at: InstId,
    ) -> bool {
        let Some(known) = self.facts.known(f, value, at) else {
            return false;
        };
        let count = cases
            .filter(|&case| {
                f.module
                    .as_u64(case)
                    .is_some_and(|case| known.contains(case))
            })
            .count();
        let span = (known.umax() - known.umin()).min(known.smax().abs_diff(known.smin()));
        (1..=4).contains(&count)
            && (span < count as u64
                || (known.possible_ones() & !known.bits().one).count_ones() <= count.ilog2())
    }

    fn plan(&mut self, f: &Editor, inst: InstId) {
        let change = match f.view(inst) {
            View::ICmp {
                predicate,
                lhs,
                rhs,
            } if f.op(inst).ty == Type::I1 => self
                .facts
                .compare(f, predicate, lhs, rhs, inst)
                .map(|truth| Change::Replace(Value::bool(truth))),
            View::CondBr {
                condition,
                if_true,
                if_false,
            } => self.constant(f, condition, inst).map(|truth| {
                Change::Jump(if truth == Value::TRUE {
                    if_true
                } else {
                    if_false
                })
            }),
            View::Switch {
                value,
                default,
                cases,
            } if cases.len() <= CASES => {
                let verdict = |case| self.facts.compare(f, IntPredicate::Eq, value, case, inst);
                let possible = || cases.iter().filter(|case| verdict(case.0) != Some(false));
                match (
                    possible().find(|case| verdict(case.0).is_some()),
                    possible().count(),
                ) {
                    (Some((_, only)), _) => Some(Change::Jump(only)),
                    (_, 0) => Some(Change::Jump(default)),
                    _ if self.are_all_values(f, value, possible().map(|case| case.0), inst) => {
                        let default = possible().next_back().expect("a case").1;
                        let others = possible().filter(|case| case.1 != default);
                        let pairs = [(value, default)].into_iter().chain(others);
                        Some(Change::Cases(
                            pairs.flat_map(|case| [case.0, case.1.into()]).collect(),
                        ))
                    }
                    (_, count) if count == cases.len() => None,
                    _ => Some(Change::Cases(
                        [(value, default)]
                            .into_iter()
                            .chain(possible())
                            .flat_map(|case| [case.0, case.1.into()])
                            .collect(),
                    )),
                }
            }
            _ if f.use_count(inst) > 0 && f.is_removable(inst) => {
                self.constant(f, inst.into(), inst).map(Change::Replace)
            }
            _ => None,
        };
        if let (None, View::Phi(incoming)) = (&change, f.view(inst)) {
            let sharpened = incoming
                .iter()
                .enumerate()
                .filter_map(|(index, (value, source))| {
                    Some((
                        inst,
                        Change::Operand(2 * index, on_edge(f, value, source, f.block_of(inst))?),
                    ))
                });
            self.changes.extend(sharpened);
        }
        self.changes.extend(change.map(|change| (inst, change)));
    }
}

/// The constant that a branch shows a value to be on one of its edges.
fn on_edge(f: &Editor, value: Value, from: BlockId, to: BlockId) -> Option<Value> {
    let View::CondBr {
        condition,
        if_true,
        if_false,
    } = f.view(f.terminator(from))
    else {
        return None;
    };
    if value.is_constant() || if_true == if_false {
        return None;
    } else if condition == value {
        return Some(Value::bool(if_true == to));
    }
    // Equal pointers may differ in what they can access, but null can access nothing.
    let Comparison {
        predicate,
        lhs,
        rhs,
        ..
    } = Comparison::of(f, condition, if_true == to)?;
    let is_plain = f.module.as_int(rhs).is_some()
        || (f.module.is_zero(rhs) && equal_to_null_is_null(f, f.ty(rhs)));
    (predicate == IntPredicate::Eq && lhs == value && is_plain).then_some(rhs)
}
