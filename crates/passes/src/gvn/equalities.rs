//! What branches, switches and assumptions say about values.
//!
//! ```text
//! %c = icmp eq i32 %x, 7
//! br i1 %c, label %then, label %else
//! then: %y = add i32 %x, 1                then: %y = add i32 7, 1
//! ```
//!
//! Equal integers are interchangeable. Equal pointers are not, because they may belong to different
//! objects: one stands in for the other only where just the address counts.

use planish_analysis::{Comparison, Guard, Logic};
use planish_ir::{
    BlockId, Code, EntityRef, Flags, FloatPredicate, FpClass, InstId, IntPredicate, Opcode, Value,
    View,
};
use smallvec::{SmallVec, smallvec};

use super::sweep::{CHANGED, Sweep};

/// How many parts of one condition are looked at.
const MAX_PARTS: usize = 16;
/// How many equalities are followed from one value.
const MAX_LINKS: usize = 4;

pub(super) type Operands = SmallVec<[Value; 8]>;

/// Two values that are the same. If one is a constant, it is on the right.
struct Equality {
    lhs: Value,
    rhs: Value,
}

/// Learning equalities.
impl Sweep<'_, '_> {
    /// Takes in what the only way into the current block implies.
    pub(super) fn learn_from_edge(&mut self, source: BlockId) {
        match self.f.view(self.f.terminator(source)) {
            View::CondBr {
                condition, if_true, ..
            } => self.learn(condition, if_true == self.block),
            View::Switch { value, default, .. } if default != self.block => {
                if let Some(case) = self.tables.blocks[self.block.index()].case
                    && case.source == source
                {
                    self.equate(value, case.value);
                }
            }
            _ => {}
        }
    }

    /// Takes in that a condition has this value from here on, and so what its parts have.
    pub(super) fn learn(&mut self, condition: Value, truth: bool) {
        let guard = |condition, truth| Guard { condition, truth };
        let mut parts: SmallVec<[Guard; MAX_PARTS]> = smallvec![guard(condition, truth)];
        for _ in 0..MAX_PARTS {
            let Some(Guard { condition, truth }) = parts.pop() else {
                break;
            };
            let Some(inst) = self.number(condition).as_local() else {
                continue;
            };
            self.record(inst, Value::bool(truth));
            if let Some(opposite) = self.state_mut(inst).opposite.and_then(Value::as_local) {
                self.record(opposite, Value::bool(!truth));
            }
            match (Logic::of(self.f, inst.into()), truth) {
                (Logic::Not(negated), _) => parts.push(guard(negated, !truth)),
                (Logic::And(first, second), true) | (Logic::Or(first, second), false) => {
                    parts.extend([guard(first, truth), guard(second, truth)]);
                }
                _ => {
                    let Some(Equality { lhs, rhs }) = self.implied_equality(inst, truth) else {
                        continue;
                    };
                    match rhs {
                        Value::TRUE => parts.push(guard(lhs, true)),
                        Value::FALSE => parts.push(guard(lhs, false)),
                        _ => self.equate(lhs, rhs),
                    }
                }
            }
        }
    }

    /// The equality that holds if `condition` has this result.
    fn implied_equality(&self, condition: InstId, truth: bool) -> Option<Equality> {
        match self.f.view(condition) {
            View::ICmp { .. } => {
                let comparison = Comparison::of(self.f, condition.into(), truth)?;
                let rhs = match (comparison.predicate, comparison.rhs) {
                    (IntPredicate::Eq, rhs) => rhs,
                    (IntPredicate::Ne, Value::TRUE) => Value::FALSE,
                    (IntPredicate::Ne, Value::FALSE) => Value::TRUE,
                    _ => return None,
                };
                let lhs = comparison.lhs;
                Some(Equality { lhs, rhs })
            }
            View::FCmp {
                predicate,
                lhs,
                rhs,
            } => {
                let holding = if truth {
                    predicate
                } else {
                    predicate.inverse()
                };
                let excludes_nan = self.f.op(condition).flags.contains(Flags::NNAN);
                let are_equal = holding == FloatPredicate::Oeq
                    || (holding == FloatPredicate::Ueq && excludes_nan);
                let (lhs, rhs) = if lhs.is_constant() {
                    (rhs, lhs)
                } else {
                    (lhs, rhs)
                };
                (are_equal && self.is_equal_only_to_itself(rhs)).then_some(Equality { lhs, rhs })
            }
            View::Cast {
                opcode: Opcode::Trunc,
                value,
            } if self.f.op(condition).flags.contains(Flags::NUW) => Some(Equality {
                lhs: value,
                rhs: self.f.module.int(self.f.ty(value), i64::from(truth)),
            }),
            _ => None,
        }
    }

    /// Whether a float is a constant that no other bits compare equal to. Zeros of both signs are
    /// equal, and so may subnormals be. The wide formats spell some numbers in two ways.
    fn is_equal_only_to_itself(&self, value: Value) -> bool {
        let module = self.f.module;
        let unique = FpClass::POS_NORMAL | FpClass::NEG_NORMAL | FpClass::INF;
        module.as_float(value).is_some()
            && module.bit_size(self.f.ty(value)) <= 64
            && unique.contains(self.facts.float_classes(self.f, value))
    }

    /// A constant stands for any other value, and otherwise the older value for the younger.
    fn equate(&mut self, first: Value, second: Value) {
        let first = self.simplest_equal(self.number(first));
        let second = self.simplest_equal(self.number(second));
        let (replaced, kept) = match (first.as_local(), second.as_local()) {
            (Some(first), Some(second)) if first != second => {
                (first.max(second), first.min(second).into())
            }
            (Some(local), None) => (local, second),
            (None, Some(local)) => (local, first),
            _ => return,
        };
        if !kept.is_undef_or_poison() {
            self.record(replaced, kept);
        }
    }

    fn record(&mut self, inst: InstId, equal: Value) {
        self.state_mut(inst).has_equality = true;
        let slot = self.tables.equalities.slot(inst);
        self.tables.equalities.insert(slot, &self.scope, equal);
    }
}

/// Using equalities.
impl Sweep<'_, '_> {
    /// A quick test that spares most values a look at the table.
    #[inline]
    fn may_have_equality(&self, value: Value) -> bool {
        let state = self.tables.state_of(value);
        state.is_some_and(|state| state.has_equality)
    }

    /// The simplest value that is equal to `value` here. For a pointer, only the address is the
    /// same.
    #[inline]
    pub(super) fn simplest_equal(&self, mut value: Value) -> Value {
        let equalities = &self.tables.equalities;
        for _ in 0..MAX_LINKS {
            if self.may_have_equality(value)
                && let Some(inst) = value.as_local()
                && let Some(equal) = equalities
                    .visible(equalities.slot(inst), &self.scope)
                    .next()
            {
                value = self.number(equal);
            } else {
                break;
            }
        }
        value
    }

    /// The simplest value that can stand for `value` on an edge.
    pub(super) fn simplest_on_edge(&self, value: Value, source: BlockId, target: BlockId) -> Value {
        let Some(inst) = value.as_local() else {
            return value;
        };
        if self.f.op(inst).ty.is_pointer() {
            return value;
        }
        let equalities = &self.tables.equalities;
        if self.may_have_equality(value)
            && let Some(equal) =
                equalities.at_end(equalities.slot(inst), &self.tree.subtree(source))
        {
            return self.number(equal);
        }
        self.constant_by_branch(value, source, target)
            .unwrap_or(value)
    }

    /// The constant that `value` is whenever the branch of `source` goes to `target`.
    fn constant_by_branch(&self, value: Value, source: BlockId, target: BlockId) -> Option<Value> {
        let View::CondBr {
            condition,
            if_true,
            if_false,
        } = self.f.view(self.f.terminator(source))
        else {
            return None;
        };
        if if_true == if_false {
            return None;
        }
        let truth = if_true == target;
        if self.number(condition) == value {
            return Some(Value::bool(truth));
        }
        let Equality { lhs, rhs } = self.implied_equality(condition.as_local()?, truth)?;
        let is_defined_constant = rhs.is_constant() && !rhs.is_undef_or_poison();
        (self.number(lhs) == value && is_defined_constant).then_some(rhs)
    }

    /// The simplest value that can be an operand of an instruction that is no phi.
    #[inline]
    fn simplest_operand(&self, inst: InstId, index: usize) -> Value {
        let operand = self.number(self.f.operand(inst, index));
        if !self.may_have_equality(operand) {
            return operand;
        }
        let equal = self.simplest_equal(operand);
        let opcode = self.f.opcode(inst);
        let is_interchangeable = if opcode.is_call() && index == 0 {
            // Nothing is gained unless the call becomes direct.
            equal.as_global().is_some()
        } else {
            let reads_only_address = matches!(opcode, Opcode::ICmp | Opcode::PtrToAddr);
            reads_only_address || !self.f.ty(operand).is_pointer()
        };
        if is_interchangeable { equal } else { operand }
    }

    /// Gives an instruction that is no phi the simplest operands that it can have.
    #[inline]
    pub(super) fn substitute_operands(&mut self, inst: InstId) {
        let operands = self.f.operands(inst);
        if !operands
            .iter()
            .any(|&operand| self.may_have_equality(operand))
        {
            return;
        }
        for index in 0..operands.len() {
            let simplest = self.simplest_operand(inst, index);
            self.f.replace_operand(inst, index, simplest);
        }
        self.state_mut(inst).freshness = CHANGED;
    }

    /// An operand of the instruction being visited. In a trial, it is the one that the instruction
    /// would get.
    #[inline]
    pub(super) fn operand(&self, inst: InstId, index: usize) -> Value {
        if self.is_trial {
            self.simplest_operand(inst, index)
        } else {
            self.f.operand(inst, index)
        }
    }

    pub(super) fn operands(&self, inst: InstId) -> Operands {
        (0..self.f.operands(inst).len())
            .map(|index| self.operand(inst, index))
            .collect()
    }
}
