//! Where a select's condition says that two values are equal, one may stand for the other.
//!
//! In the arm that is chosen then, any refinement will do. To show that the *other* arm has the
//! same value there, so that the select can go, takes more care: that arm must not be poison where
//! the chosen one is not. So there are two ways to substitute, one that may refine and one that is
//! exact.

use planish_analysis::{Comparison, equal_to_null_is_null, implies_poison};
use planish_ir::{Flags, InstId, IntPredicate, Op, Opcode, Value};
use smallvec::SmallVec;

use crate::instcombine::{Combiner, Rewrite};

/// How many instructions deep a value is replaced by one that equals it.
const MAX_DEPTH: u32 = 3;

type Operands = SmallVec<[Value; 4]>;

/// Instructions whose promises must go for a substitution to be exact.
type Weakened = SmallVec<[InstId; 4]>;

/// `new` may stand for `old`.
#[derive(Clone, Copy)]
struct Substitution {
    old: Value,
    new: Value,
}

impl Combiner<'_, '_> {
    /// What an arm simplifies to, given the equality under which it is chosen.
    ///
    /// ```text
    /// %c = icmp eq i32 %x, 3
    /// %a = add i32 %x, 1
    /// %r = select i1 %c, i32 %a, i32 %b             %r = select i1 %c, i32 4, i32 %b
    /// ```
    pub(super) fn arm_by_equality(
        &self,
        arm: Value,
        condition: Value,
        truth: bool,
    ) -> Option<Value> {
        let mut substitutions = self.substitutions(condition, truth);
        let substitution = substitutions.find(|each| self.has_one_value(each.new))?;
        let simpler = self.substitute(arm, substitution, MAX_DEPTH)?;
        // To trade one of two equal variables for the other could go on for ever.
        let is_either = simpler == substitution.old || simpler == substitution.new;
        (simpler.is_constant() || !is_either).then_some(simpler)
    }

    /// The arm for unequal values, if it gives what the other arm does when they are equal.
    ///
    /// ```text
    /// %c = icmp eq i32 %x, 0
    /// %a = add i32 %x, %y
    /// %r = select i1 %c, i32 %y, i32 %a             %a
    /// ```
    pub(super) fn equal_where_chosen(
        &mut self,
        condition: Value,
        if_true: Value,
        if_false: Value,
    ) -> Rewrite {
        let (truth, if_equal, if_unequal) = match Comparison::of(self.f, condition, true)?.predicate
        {
            IntPredicate::Eq => (true, if_true, if_false),
            IntPredicate::Ne => (false, if_false, if_true),
            _ => return None,
        };
        for substitution in self.substitutions(condition, truth) {
            if let Some(weakened) = self.agree_under(substitution, if_equal, if_unequal) {
                for inst in weakened {
                    self.drop_value_promises(inst);
                }
                return Some(if_unequal);
            }
        }
        None
    }

    /// Whether `general` may replace `special` where a substitution holds, and at what price.
    fn agree_under(
        &self,
        substitution: Substitution,
        special: Value,
        general: Value,
    ) -> Option<Weakened> {
        let mut weakened = Weakened::new();
        let exact = self.substitute_exactly(general, substitution, MAX_DEPTH, &mut weakened);
        if exact.is_none() {
            weakened.clear();
        }
        let computes_with_new = exact.is_some() && general != substitution.old;
        let general = exact.unwrap_or(general);
        let agrees = general == special
            || (special.is_undef() && self.module.as_splat_int(general).is_some())
            || self.substitute(special, substitution, MAX_DEPTH) == Some(general);
        if !agrees || (computes_with_new && !self.has_one_value(substitution.new)) {
            return None;
        }
        Some(weakened)
    }

    /// Whether one side of an equality is sure to have at each use the value that was compared.
    /// [`Combiner::substitutions`] has checked that of constants.
    fn has_one_value(&self, side: Value) -> bool {
        side.is_constant() || self.never_undef(side)
    }

    /// What may stand for what, where `condition` is `truth`.
    fn substitutions(
        &self,
        condition: Value,
        truth: bool,
    ) -> impl Iterator<Item = Substitution> + use<> {
        let substitution = |old: Value, new: Value| Some(Substitution { old, new });
        let substitutions = match Comparison::of(self.f, condition, truth) {
            Some(Comparison {
                predicate: IntPredicate::Eq,
                lhs,
                rhs,
                ..
            }) => {
                if !self.are_interchangeable_if_equal(lhs, rhs) {
                    [None, None]
                } else if rhs.is_constant() {
                    [substitution(lhs, rhs), None]
                } else {
                    [substitution(lhs, rhs), substitution(rhs, lhs)]
                }
            }
            _ => {
                let outcome = self.module.splat(self.ty(condition), Value::bool(truth));
                [substitution(condition, outcome), None]
            }
        };
        substitutions.into_iter().flatten()
    }

    fn are_interchangeable_if_equal(&self, lhs: Value, rhs: Value) -> bool {
        // Equal addresses may still point into different objects.
        if self.width(lhs) == 0 {
            return self.module.is_zero(rhs) && equal_to_null_is_null(self.f, self.ty(rhs));
        }
        !rhs.is_constant() || self.facts.is_well_defined(self.f, rhs, self.at)
    }

    /// The instruction that `value` is, and its operands after `replace` on each. `None` if none
    /// changes, or if what holds of one lane of `old` says nothing about that lane of the result.
    fn with_operands_replaced(
        &self,
        value: Value,
        old: Value,
        mut replace: impl FnMut(Value) -> Option<Value>,
    ) -> Option<(InstId, Operands)> {
        let inst = self.f.as_inst(value)?;
        let follows_operands = match self.f.opcode(inst) {
            Opcode::Gep => !self.ty(old).is_vector(),
            // Its other users must see the same choice for poison.
            Opcode::Freeze => false,
            _ => self.is_lanewise(inst),
        };
        if !follows_operands {
            return None;
        }
        let operands = self.f.operands(inst);
        let replaced: Operands = operands
            .iter()
            .map(|&operand| replace(operand).unwrap_or(operand))
            .collect();
        (*replaced != *operands).then_some((inst, replaced))
    }

    /// An existing value or a constant that refines `value` where a substitution holds.
    fn substitute(&self, value: Value, substitution: Substitution, depth: u32) -> Option<Value> {
        if value == substitution.old {
            return Some(substitution.new);
        }
        let depth = depth.checked_sub(1)?;
        let (inst, operands) = self.with_operands_replaced(value, substitution.old, |operand| {
            self.substitute(operand, substitution, depth)
        })?;
        self.simplify(self.f.op(inst), &operands)
    }

    /// What `value` is, and no less poison, where a substitution holds and the instructions that
    /// this adds to `weakened` have lost their promises.
    fn substitute_exactly(
        &self,
        value: Value,
        substitution: Substitution,
        depth: u32,
        weakened: &mut Weakened,
    ) -> Option<Value> {
        if value == substitution.old {
            return Some(substitution.new);
        }
        let depth = depth.checked_sub(1)?;
        let (inst, operands) = self.with_operands_replaced(value, substitution.old, |operand| {
            self.substitute_exactly(operand, substitution, depth, weakened)
        })?;
        if operands.iter().all(|operand| operand.is_constant()) {
            return self.fold_exactly(inst, &operands, weakened);
        }
        let op = self.f.op(inst);
        let &[lhs, rhs] = &operands[..] else {
            return None;
        };
        // With a neutral operand, no flag can be broken.
        if self.is_neutral_operand(op, rhs, lhs) {
            return Some(lhs);
        }
        if op.opcode.is_commutative() && self.is_neutral_operand(op, lhs, rhs) {
            return Some(rhs);
        }
        // The operand that is absorbed must be poison only where the condition is too.
        let absorbs = |constant: Value, other: Value| {
            self.is_absorbing_operand(op.opcode, constant)
                && implies_poison(self.f, other, substitution.old)
        };
        let exact = match op.opcode {
            Opcode::And | Opcode::Or if lhs == rhs => lhs,
            Opcode::Sub | Opcode::Xor if lhs == rhs && lhs == substitution.new => {
                self.module.zero(op.ty)
            }
            _ if absorbs(lhs, rhs) => lhs,
            _ if absorbs(rhs, lhs) => rhs,
            _ => return None,
        };
        weakened.push(inst);
        Some(exact)
    }

    /// The integer that an instruction gives for constant operands, without its flags if they would
    /// make it poison.
    fn fold_exactly(
        &self,
        inst: InstId,
        operands: &[Value],
        weakened: &mut Weakened,
    ) -> Option<Value> {
        let op = self.f.op(inst);
        let is_well_defined = |&value: &Value| self.facts.is_well_defined(self.f, value, inst);
        if self.width(inst.into()) == 0 || !operands.iter().all(is_well_defined) {
            return None;
        }
        let fold = |op: Op| self.simplify(op, operands).filter(is_well_defined);
        let with_flags = fold(op);
        let folded = with_flags.or_else(|| fold(op.with_flags(Flags::NONE)))?;
        // Folding does not look at what a call promises of its arguments and its result.
        if with_flags.is_none() || op.opcode == Opcode::Call {
            weakened.push(inst);
        }
        Some(folded)
    }

    /// Whether an operation gives `other` if it has `operand` on the right.
    fn is_neutral_operand(&self, op: Op, operand: Value, other: Value) -> bool {
        let Some(number) = self.module.as_splat_int(operand) else {
            return false;
        };
        match op.opcode {
            Opcode::And => number.is_all_ones(),
            // In one bit, 1 is -1, by which a signed product or quotient can overflow.
            Opcode::Mul | Opcode::UDiv | Opcode::SDiv => number.is_one() && number.width() > 1,
            Opcode::URem | Opcode::SRem => false,
            Opcode::Gep => number.is_zero() && op.ty == self.ty(other),
            opcode => opcode.is_int_binary() && number.is_zero(),
        }
    }

    /// Whether an operation gives `operand`, whatever number the other one is.
    fn is_absorbing_operand(&self, opcode: Opcode, operand: Value) -> bool {
        let Some(number) = self.module.as_splat_int(operand) else {
            return false;
        };
        match opcode {
            Opcode::And | Opcode::Mul => number.is_zero(),
            Opcode::Or => number.is_all_ones(),
            _ => false,
        }
    }
}
