//! What branches, switches and assumptions say about values.
//!
//! Equal integers are interchangeable. Equal pointers are not, because they may belong to different
//! objects: one stands in for the other only where just the address counts.

use planish_analysis::{Comparison, Logic};
use planish_ir::{
    BlockId, Code, EntityRef, Flags, FloatPredicate, InstId, IntPredicate, Opcode, Value, View,
};
use smallvec::SmallVec;

use super::sweep::Sweep;

/// How many parts of one condition are looked at.
const PARTS: usize = 16;
/// How many equalities are followed from one value.
const LINKS: usize = 4;

pub(super) type Operands = SmallVec<[Value; 8]>;

impl Sweep<'_, '_> {
    /// Takes in what the only way into the current block implies.
    pub(super) fn learn_from_edge(&mut self, source: BlockId) {
        match self.f.view(self.f.terminator(source)) {
            View::CondBr {
                condition, if_true, ..
            } => self.learn(condition, if_true == self.block),
            View::Switch { value, default, .. } if default != self.block => {
                if let Some((_, case)) = self.gvn.blocks[self.block.index()]
                    .case
                    .filter(|case| case.0 == source)
                {
                    self.equate(value, case);
                }
            }
            _ => {}
        }
    }

    /// Takes in that a condition has this value from here on.
    pub(super) fn learn(&mut self, condition: Value, truth: bool) {
        let mut parts = SmallVec::<[(Value, bool); PARTS]>::from_slice(&[(condition, truth)]);
        for _ in 0..PARTS {
            let Some((condition, truth)) = parts.pop() else {
                break;
            };
            let Some(inst) = self.number(condition).as_local() else {
                continue;
            };
            self.record(inst, Value::bool(truth));
            if let Some(opposite) = self.state(inst).opposite.and_then(Value::as_local) {
                self.record(opposite, Value::bool(!truth));
            }
            match Logic::of(self.f, inst.into()) {
                Logic::Not(inner) => parts.push((inner, !truth)),
                Logic::And(first, second) if truth => parts.extend([(first, true), (second, true)]),
                Logic::Or(first, second) if !truth => {
                    parts.extend([(first, false), (second, false)])
                }
                _ => match self.implied_equality(inst, truth) {
                    Some((value, known @ (Value::TRUE | Value::FALSE))) => {
                        parts.push((value, known == Value::TRUE))
                    }
                    Some((first, second)) => self.equate(first, second),
                    None => {}
                },
            }
        }
    }

    /// Two values that are the same if `condition` has this result, with any constant second.
    fn implied_equality(&self, condition: InstId, truth: bool) -> Option<(Value, Value)> {
        let (module, op) = (self.f.module, self.f.op(condition));
        match self.f.view(condition) {
            View::ICmp { .. } => {
                let Comparison {
                    predicate,
                    lhs,
                    rhs,
                    ..
                } = Comparison::of(self.f, condition.into(), truth)?;
                match (predicate, rhs) {
                    (IntPredicate::Eq, _) => Some((lhs, rhs)),
                    (IntPredicate::Ne, Value::TRUE | Value::FALSE) => {
                        Some((lhs, Value::bool(rhs == Value::FALSE)))
                    }
                    _ => None,
                }
            }
            // Zeros of both signs are equal, and so may denormals be. Some formats spell one number
            // in two ways.
            View::FCmp {
                predicate,
                lhs,
                rhs,
            } => {
                let predicate = if truth {
                    predicate
                } else {
                    predicate.inverse()
                };
                let (value, constant) = if lhs.is_constant() {
                    (rhs, lhs)
                } else {
                    (lhs, rhs)
                };
                let is_equal = predicate == FloatPredicate::Oeq
                    || (predicate == FloatPredicate::Ueq && op.flags.contains(Flags::NNAN));
                let is_unique = is_equal
                    && module.as_float(constant).is_some()
                    && module.bit_size(self.f.ty(constant)) <= 64
                    && planish_ir::FpClass::POS_NORMAL
                        .union(planish_ir::FpClass::NEG_NORMAL | planish_ir::FpClass::INF)
                        .contains(self.gvn.facts.float_classes(self.f, constant));
                is_unique.then_some((value, constant))
            }
            View::Cast {
                opcode: Opcode::Trunc,
                value,
            } if op.flags.contains(Flags::NUW) => {
                Some((value, module.int(self.f.ty(value), truth.into())))
            }
            _ => None,
        }
    }

    /// A constant stands for any other value, and otherwise the older value for the younger.
    fn equate(&mut self, first: Value, second: Value) {
        let [first, second] = [first, second].map(|value| self.address_of(self.number(value)));
        let (younger, older) = match (first.as_local(), second.as_local()) {
            (Some(first), Some(second)) if first != second => {
                (first.max(second), first.min(second).into())
            }
            (Some(local), None) => (local, second),
            (None, Some(local)) => (local, first),
            _ => return,
        };
        if !older.is_undef_or_poison() {
            self.record(younger, older);
        }
    }

    fn record(&mut self, inst: InstId, equal: Value) {
        self.state(inst).has_equality = true;
        self.gvn
            .equalities
            .insert(self.gvn.equalities.slot(inst), &self.scope, equal);
    }

    #[inline]
    fn has_equality(&self, value: Value) -> Option<InstId> {
        value.as_local().filter(|inst| {
            self.gvn
                .values
                .get(inst.index())
                .is_some_and(|state| state.has_equality)
        })
    }

    /// The simplest value that is equal to `value` here; for a pointer, one with the same address.
    #[inline]
    pub(super) fn address_of(&self, mut value: Value) -> Value {
        for _ in 0..LINKS {
            let Some(inst) = self.has_equality(value) else {
                break;
            };
            let slot = self.gvn.equalities.slot(inst);
            let Some(equal) = self.gvn.equalities.visible(slot, &self.scope).next() else {
                break;
            };
            value = self.number(equal);
        }
        value
    }

    /// The simplest value that can stand for `value` on an edge into `target`.
    pub(super) fn on_edge(&self, value: Value, source: BlockId, target: BlockId) -> Value {
        let Some(inst) = value
            .as_local()
            .filter(|&inst| !self.f.op(inst).ty.is_pointer())
        else {
            return value;
        };
        let by_branch = || match self.f.view(self.f.terminator(source)) {
            View::CondBr {
                if_true, if_false, ..
            } if if_true == if_false => None,
            View::CondBr {
                condition, if_true, ..
            } if self.number(condition) == value => Some(Value::bool(if_true == target)),
            View::CondBr {
                condition, if_true, ..
            } => {
                let (lhs, rhs) = self.implied_equality(condition.as_local()?, if_true == target)?;
                (self.number(lhs) == value && rhs.is_constant() && !rhs.is_undef_or_poison())
                    .then_some(rhs)
            }
            _ => None,
        };
        let by_dominator = || {
            let slot = self.gvn.equalities.slot(self.has_equality(inst.into())?);
            self.gvn
                .equalities
                .at_end(slot, &self.tree.subtree(source))
                .map(|equal| self.number(equal))
        };
        by_dominator().or_else(by_branch).unwrap_or(value)
    }

    /// The simplest value that can be an operand of an instruction that is no phi.
    #[inline]
    fn simplest_operand(&self, inst: InstId, index: usize) -> Value {
        let operand = self.number(self.f.operand(inst, index));
        if self.has_equality(operand).is_none() {
            return operand;
        }
        match self.f.opcode(inst) {
            opcode if opcode.is_call() && index == 0 => Some(self.address_of(operand))
                .filter(|callee| callee.as_global().is_some())
                .unwrap_or(operand),
            Opcode::ICmp | Opcode::PtrToAddr => self.address_of(operand),
            _ if self.f.ty(operand).is_pointer() => operand,
            _ => self.address_of(operand),
        }
    }

    /// Gives an instruction that is no phi the simplest operands that it can have.
    #[inline]
    pub(super) fn substitute_operands(&mut self, inst: InstId) {
        if self
            .f
            .operands(inst)
            .iter()
            .any(|&operand| self.has_equality(operand).is_some())
        {
            self.state(inst).is_affected = true;
            for index in 0..self.f.operands(inst).len() {
                self.f
                    .replace_operand(inst, index, self.simplest_operand(inst, index));
            }
        }
    }

    /// An operand of the instruction being visited; in a trial, the one that it would get.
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
