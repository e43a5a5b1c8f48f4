//! A terminator that compares one integer with constants, whether it is a switch or a branch.
//!
//! ```text
//! switch i32 %x, label %other [ i32 7, label %seven ]
//!
//! %is = icmp eq i32 %x, 7                     the same cases
//! br i1 %is, label %seven, label %other
//! ```
//!
//! A pass reads the [`Cases`], edits the list, and writes it back. Each case keeps its weight.

use planish_builder::Build;
use planish_ir::{BlockId, Code, Editor, IntPredicate, Opcode, Value, View};

use crate::{BranchWeights, set_terminator, set_weights};

#[derive(Clone, Copy)]
pub struct Case {
    pub value: Value,
    pub target: BlockId,
    pub weight: Option<u32>,
}

pub struct Cases {
    /// The integer that is compared.
    pub subject: Value,
    pub default: BlockId,
    pub default_weight: Option<u32>,
    pub cases: Vec<Case>,
}

/// `None` if either weight is unknown.
pub fn add_weights(first: Option<u32>, second: Option<u32>) -> Option<u32> {
    Some(first?.saturating_add(second?))
}

impl Cases {
    /// The integer that a block's terminator compares with constants, if it does.
    pub fn subject_of(f: &Editor, block: BlockId) -> Option<Value> {
        let condition = match f.view(f.terminator(block)) {
            View::Switch { value, .. } => return Some(value),
            View::CondBr { condition, .. } => condition,
            _ => return None,
        };
        match f.def(condition) {
            View::ICmp {
                predicate,
                lhs,
                rhs,
            } if predicate.is_equality() && f.module.as_int(rhs).is_some() => Some(lhs),
            _ => None,
        }
    }

    pub fn of(f: &Editor, block: BlockId) -> Option<Cases> {
        let subject = Cases::subject_of(f, block)?;
        let terminator = f.terminator(block);
        let weights = BranchWeights::of(f, terminator);
        let weight = |successor: usize| weights.as_ref()?.counts.get(successor).copied();

        if let View::Switch { default, cases, .. } = f.view(terminator) {
            let cases = cases
                .iter()
                .zip(1..)
                .map(|((value, target), successor)| Case {
                    value,
                    target,
                    weight: weight(successor),
                });
            return Some(Cases {
                subject,
                default,
                default_weight: weight(0),
                cases: cases.collect(),
            });
        }

        let comparison = f.operand(terminator, 0).as_local()?;
        let (if_equal, otherwise) = match f.op(comparison).int_predicate() {
            IntPredicate::Eq => (0, 1),
            _ => (1, 0),
        };
        Some(Cases {
            subject,
            default: f.successors(block).nth(otherwise)?,
            default_weight: weight(otherwise),
            cases: vec![Case {
                value: f.operand(comparison, 1),
                target: f.successors(block).nth(if_equal)?,
                weight: weight(if_equal),
            }],
        })
    }

    /// Where control goes if the subject is this constant.
    pub fn target_of(&self, value: Value) -> BlockId {
        let case = self.cases.iter().find(|case| case.value == value);
        case.map_or(self.default, |case| case.target)
    }

    /// Lets the cases that lead to `target` be the default. The old default must never be taken.
    pub fn replace_default(&mut self, target: BlockId) {
        self.default = target;
        self.default_weight = Some(0);
        self.merge_cases_into_default();
    }

    fn merge_cases_into_default(&mut self) {
        for case in self
            .cases
            .extract_if(.., |case| case.target == self.default)
        {
            self.default_weight = add_weights(self.default_weight, case.weight);
        }
    }

    /// Ends `block` with the simplest terminator for these cases. A new successor must be one of a
    /// block in `vias`.
    pub fn write(mut self, f: &mut Editor, block: BlockId, vias: &[BlockId]) {
        self.merge_cases_into_default();
        match self.cases[..] {
            [] => {
                set_terminator(f, block, Opcode::Br, &[self.default.into()], vias);
            }
            [only] => {
                let mut builder = f.before(f.terminator(block));
                let is_case = builder.icmp(IntPredicate::Eq, self.subject, only.value);
                let operands = [is_case, only.target.into(), self.default.into()];
                let branch = set_terminator(f, block, Opcode::CondBr, &operands, vias);
                let weights = BranchWeights::counted([only.weight, self.default_weight]);
                set_weights(f, branch, weights);
            }
            _ => self.write_as_switch(f, block, vias),
        }
    }

    /// Like [`Cases::write`], but writes a switch with exactly these cases.
    pub fn write_as_switch(self, f: &mut Editor, block: BlockId, vias: &[BlockId]) {
        let mut operands = vec![self.subject, self.default.into()];
        for case in &self.cases {
            operands.extend([case.value, case.target.into()]);
        }
        let switch = set_terminator(f, block, Opcode::Switch, &operands, vias);
        let case_weights = self.cases.iter().map(|case| case.weight);
        let weights = std::iter::once(self.default_weight).chain(case_weights);
        set_weights(f, switch, BranchWeights::counted(weights));
    }
}
