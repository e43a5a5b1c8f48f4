//! A terminator that chooses by comparing one integer with constants, whether a switch or a branch.

use planish_builder::Build;
use planish_ir::{BlockId, Code, Editor, IntPredicate, Opcode, Value, View};

use crate::cfg::set_terminator;
use crate::weights::{set_weights, weights};

#[derive(Clone, Copy)]
pub(super) struct Case {
    /// For the default, what is compared.
    pub(super) value: Value,
    pub(super) block: BlockId,
    pub(super) weight: Option<u32>,
}

pub(super) struct Cases {
    pub(super) default: Case,
    pub(super) cases: Vec<Case>,
}

/// The integer that a block's terminator compares with constants.
pub(super) fn compared(f: &Editor, block: BlockId) -> Option<Value> {
    match f.view(f.terminator(block)) {
        View::Switch { value, .. } => Some(value),
        View::CondBr { condition, .. } => match f.def(condition) {
            View::ICmp {
                predicate,
                lhs,
                rhs,
            } if predicate.is_equality() && f.module.as_int(rhs).is_some() => Some(lhs),
            _ => None,
        },
        _ => None,
    }
}

impl Cases {
    pub(super) fn of(f: &Editor, block: BlockId) -> Option<Cases> {
        let (terminator, value) = (f.terminator(block), compared(f, block)?);
        let weights = weights(f, terminator);
        let case = |index: usize, (value, block)| Case {
            value,
            block,
            weight: weights.get(index).copied(),
        };
        Some(match f.view(terminator) {
            View::Switch { default, cases, .. } => Cases {
                default: case(0, (value, default)),
                cases: (1..)
                    .zip(cases.iter())
                    .map(|(index, pair)| case(index, pair))
                    .collect(),
            },
            _ => {
                let comparison = f.operand(terminator, 0).as_local()?;
                let equal = usize::from(f.op(comparison).int_predicate() == IntPredicate::Ne);
                let side = |index: usize, value| {
                    case(index, (value, f.operand(terminator, 1 + index).block()))
                };
                Cases {
                    default: side(1 - equal, value),
                    cases: vec![side(equal, f.operand(comparison, 1))],
                }
            }
        })
    }

    /// Ends `block` with the simplest terminator for these cases. New successors are those of
    /// `via`.
    pub(super) fn write(mut self, f: &mut Editor, block: BlockId, via: Option<BlockId>) {
        let Case {
            value,
            block: default,
            ..
        } = self.default;
        self.cases.retain(|case| case.block != default);
        match self.cases[..] {
            [] => _ = set_terminator(f, block, Opcode::Br, &[default.into()], via),
            [only] => {
                let old = f.terminator(block);
                let equal = f.before(old).icmp(IntPredicate::Eq, value, only.value);
                let branch = set_terminator(
                    f,
                    block,
                    Opcode::CondBr,
                    &[equal, only.block.into(), default.into()],
                    via,
                );
                set_weights(f, branch, [only.weight, self.default.weight].into_iter());
            }
            _ => {
                let all = || [&self.default].into_iter().chain(&self.cases);
                let operands: Vec<_> = all()
                    .flat_map(|case| [case.value, case.block.into()])
                    .collect();
                let switch = set_terminator(f, block, Opcode::Switch, &operands, via);
                set_weights(f, switch, all().map(|case| case.weight));
            }
        }
    }
}
