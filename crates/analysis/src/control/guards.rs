//! What the branches just above a block show, and where they make its own branch go.
//!
//! ```text
//! left:  br i1 %c, label %join, ...
//! join:  %ok = phi [ true, %left ], ...
//!        br i1 %ok, label %yes, label %no         from %left, the outcome is %yes
//! ```
//!
//! Only a few blocks are looked at, and no dominators are needed unless [`Facts`] are given.

use planish_ir::{BlockId, Code, Editor, InstId, IntPredicate, Opcode, Type, Value, View};
use smallvec::SmallVec;

use super::only_target;
use crate::values::Condition;
use crate::{Comparison, Facts, Logic, implies};

/// How many blocks above an edge are asked for their conditions.
const MAX_GUARDS: usize = 4;
/// How many instructions deep a condition is evaluated.
const MAX_DEPTH: u32 = 3;

/// A condition, and the value that it has had on the way here.
#[derive(Clone, Copy)]
pub struct Guard {
    pub condition: Value,
    pub truth: bool,
}

impl Guard {
    /// The condition under which the branch of `from` goes to `to`, which is one of its targets.
    pub fn of_edge(f: &Editor, from: BlockId, to: BlockId) -> Option<Guard> {
        match f.view(f.terminator(from)) {
            View::CondBr {
                condition,
                if_true,
                if_false,
            } if if_true != if_false => Some(Guard {
                condition,
                truth: if_true == to,
            }),
            _ => None,
        }
    }

    /// Shows `visit` the condition, and each part of it whose value follows.
    pub fn for_each_part(self, f: &Editor, mut visit: impl FnMut(Guard)) {
        let whole = Condition {
            value: self.condition,
            truth: self.truth,
        };
        whole.find_in_parts(f, &mut |Condition { value, truth }| {
            visit(Guard {
                condition: value,
                truth,
            });
            None::<()>
        });
    }
}

/// The conditions that hold on an edge, and on the way to it while there is only one.
fn guards_of_edge<'f>(
    f: &'f Editor,
    source: BlockId,
    block: BlockId,
) -> impl Iterator<Item = Guard> + 'f {
    let edge_above = move |&(from, _): &(BlockId, BlockId)| {
        // Round a cycle, the values would have changed since.
        let above = f
            .only_predecessor(from)
            .filter(|&above| above != block && from != block)?;
        Some((above, from))
    };
    let edges = std::iter::successors(Some((source, block)), edge_above).take(MAX_GUARDS);
    edges.filter_map(|(from, to)| Guard::of_edge(f, from, to))
}

/// The conditions that hold in a block with one predecessor.
pub fn guards<'f>(f: &'f Editor, block: BlockId) -> impl Iterator<Item = Guard> + 'f {
    let source = f.only_predecessor(block).filter(|&source| source != block);
    source
        .into_iter()
        .flat_map(move |source| guards_of_edge(f, source, block))
}

/// Where the branch of `block` goes when the block is entered from `source`, if that is known.
pub fn outcome_from(
    f: &Editor,
    facts: Option<&Facts>,
    source: BlockId,
    block: BlockId,
) -> Option<BlockId> {
    let terminator = f.terminator(block);
    let entry = Entry {
        f,
        facts,
        source,
        block,
    };
    let tested = entry.evaluate(f.operand(terminator, 0), MAX_DEPTH, false)?;
    only_target(f, terminator, |_| Some(tested))
}

/// One way into a block.
struct Entry<'a, 'm> {
    f: &'a Editor<'m>,
    facts: Option<&'a Facts>,
    source: BlockId,
    block: BlockId,
}

impl Entry<'_, '_> {
    fn in_block(&self, value: Value) -> Option<InstId> {
        self.f
            .as_inst(value)
            .filter(|&inst| self.f.block_of(inst) == self.block)
    }

    /// A constant, or a value from above the block, that `value` is on this entry. With
    /// `is_shared`, more than the branch depends on it.
    fn evaluate(&self, value: Value, depth: u32, is_shared: bool) -> Option<Value> {
        let f = self.f;
        let Some(inst) = self.in_block(value) else {
            return Some(self.sharpened(value));
        };
        if f.opcode(inst) == Opcode::Phi {
            // A value of the block itself would be that of an earlier visit.
            let incoming = f.incoming(inst).value_for(self.source)?;
            return self
                .in_block(incoming)
                .is_none()
                .then(|| self.sharpened(incoming));
        }
        if depth == 0 || !f.opcode(inst).is_pure() || f.operands(inst).len() > 3 {
            return None;
        }
        let is_shared = is_shared || f.use_count(inst) > 1;
        if is_shared && f.opcode(inst) == Opcode::Freeze {
            return self.evaluate_shared_freeze(inst);
        }
        let operands = f.operands(inst);
        let mut known = [None; 3];
        for (known, &operand) in known.iter_mut().zip(operands) {
            *known = self.evaluate(operand, depth - 1, is_shared);
        }
        self.combine(inst, &known[..operands.len()])
    }

    /// The operand may be poison where conditions decide it, and all uses must see one choice. So
    /// only a number that a phi gives counts.
    fn evaluate_shared_freeze(&self, freeze: InstId) -> Option<Value> {
        let f = self.f;
        let phi = self
            .in_block(f.operand(freeze, 0))
            .filter(|&phi| f.opcode(phi) == Opcode::Phi)?;
        f.incoming(phi)
            .value_for(self.source)
            .filter(|&given| f.module.as_int(given).is_some())
    }

    /// The result of an instruction, from what is known of its operands.
    fn combine(&self, inst: InstId, operands: &[Option<Value>]) -> Option<Value> {
        let f = self.f;
        match (Logic::of(f, inst.into()), f.view(inst), operands) {
            (Logic::And(..), _, &[first, second, ..])
                if [first, second].contains(&Some(Value::FALSE)) =>
            {
                Some(Value::FALSE)
            }
            (Logic::Or(..), _, &[first, .., last])
                if [first, last].contains(&Some(Value::TRUE)) =>
            {
                Some(Value::TRUE)
            }
            (_, View::ICmp { predicate, .. }, &[Some(lhs), Some(rhs)])
                if !(lhs.is_constant() && rhs.is_constant()) && f.op(inst).ty.is_int() =>
            {
                self.compare(predicate, lhs, rhs).map(Value::bool)
            }
            _ => {
                let mut constants = SmallVec::<[Value; 3]>::new();
                for operand in operands {
                    constants.push(operand.filter(|value| value.is_constant())?);
                }
                planish_fold::fold_in(f, f.op(inst), &constants)
            }
        }
    }

    fn compare(&self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Option<bool> {
        let f = self.f;
        let asked = Comparison::new(predicate, lhs, rhs);
        let by_branch = guards_of_edge(f, self.source, self.block)
            .find_map(|guard| Comparison::of(f, guard.condition, guard.truth)?.implies(f, asked));
        by_branch.or_else(|| {
            self.facts?
                .compare(f, predicate, lhs, rhs, f.terminator(self.source))
        })
    }

    /// The constant that the way into the block shows a value to be; otherwise the value.
    fn sharpened(&self, value: Value) -> Value {
        let f = self.f;
        let known = match f.view(f.terminator(self.source)) {
            _ if value.is_constant() => None,
            View::Switch {
                value: chosen,
                default,
                cases,
            } if chosen == value && default != self.block => {
                let mut leading_here = cases.iter().filter(|&(_, target)| target == self.block);
                let first = leading_here.next();
                first
                    .filter(|_| leading_here.next().is_none())
                    .map(|(case, _)| case)
            }
            _ if f.ty(value) == Type::I1 => guards_of_edge(f, self.source, self.block)
                .find_map(|guard| implies(f, guard.condition, guard.truth, value))
                .map(Value::bool),
            _ => None,
        };
        known.unwrap_or(value)
    }
}
