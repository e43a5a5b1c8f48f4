//! What a select's condition says about its arms, and arms that are copies of one operation.

use planish_analysis::{
    Comparison, Logic, equal_to_null_is_null, implies, implies_poison, is_speculatable,
};
use planish_ir::{Code, Flags, FpClass, InstId, IntPredicate, Opcode, Value, View};
use smallvec::SmallVec;

use super::{Combiner, Rewrite};

/// How many instructions deep a value is replaced by one that equals it.
const DEPTH: u32 = 3;

impl Combiner<'_, '_> {
    pub(super) fn select(&mut self, select: InstId) -> Rewrite {
        let [condition, if_true, if_false] = self.parts(select.into(), Opcode::Select)?;
        if let Some(inner) = self
            .as_not(condition)
            .filter(|_| matches!(Logic::of(self.f, select.into()), Logic::Other))
        {
            self.swap_outcomes(select);
            return self.replace_operand(0, inner);
        }
        if condition
            .as_local()
            .is_some_and(|tested| self.f.block_of(tested) != self.f.block_of(select))
            && let Some(truth) = self.facts.truth(self.f, condition, select)
        {
            return Some(if truth { if_true } else { if_false });
        }
        self.simplify_arm(1, condition, true)
            .or_else(|| self.simplify_arm(2, condition, false))
            .or_else(|| self.equal_where_chosen(condition, if_true, if_false))
            .or_else(|| self.common_operation(select, if_true, if_false))
            .or_else(|| self.select_of_masked_load(condition, if_true, if_false))
            .or_else(|| (self.width(select.into()) == 1).then(|| self.boolean_select(select))?)
    }

    /// Replaces an arm by what it is when it is chosen.
    fn simplify_arm(&mut self, index: usize, condition: Value, truth: bool) -> Rewrite {
        let arm = Some(self.f.operand(self.at, index)).filter(|arm| !arm.is_constant())?;
        let decided = |tested: Value| implies(self.f, condition, truth, tested);
        let simpler = match (self.f.def(arm), Logic::of(self.f, arm)) {
            _ if self.width(arm) == 1
                && let Some(truth) = decided(arm) =>
            {
                Some(self.boolean(truth))
            }
            (
                View::Select {
                    condition,
                    if_true,
                    if_false,
                },
                _,
            ) if let Some(truth) = decided(condition) => {
                Some(if truth { if_true } else { if_false })
            }
            (
                View::Cast {
                    opcode: opcode @ (Opcode::ZExt | Opcode::SExt),
                    value,
                },
                _,
            ) if self.width(value) == 1 => {
                let one = if opcode == Opcode::ZExt { 1 } else { -1 };
                decided(value).map(|truth| self.module.int(self.ty(arm), one * i64::from(truth)))
            }
            (_, logic @ (Logic::And(first, second) | Logic::Or(first, second)))
                if self.width(arm) == 1 =>
            {
                let neutral = Some(matches!(logic, Logic::And(..)));
                [(first, second), (second, first)]
                    .into_iter()
                    .find(|pair| decided(pair.0) == neutral)
                    .map(|pair| pair.1)
            }
            _ => None,
        };
        let simpler = simpler.or_else(|| {
            let (old, new) = self
                .equality(condition, truth)
                .find(|&(_, new)| new.is_constant() || self.never_undef(new))?;
            self.substituted(arm, old, new, DEPTH).filter(|&simpler| {
                arm != old && (simpler.is_constant() || simpler != new && simpler != old)
                    || arm == old && new.is_constant()
            })
        });
        self.replace_operand(index, simpler?)
    }

    /// Pairs of a value and another that may stand for it where `condition` is `truth`.
    fn equality(
        &self,
        condition: Value,
        truth: bool,
    ) -> impl Iterator<Item = (Value, Value)> + use<> {
        let comparison = Comparison::of(self.f, condition, truth)
            .filter(|given| given.predicate == IntPredicate::Eq);
        let is_null = |value: Value| {
            self.module.is_zero(value) && equal_to_null_is_null(self.f, self.ty(value))
        };
        let pairs = match comparison {
            // Equal addresses may still point into different objects.
            Some(given) if self.width(given.lhs) == 0 && !is_null(given.rhs) => [None; 2],
            Some(given) if given.rhs.is_constant() => {
                let is_defined = self.facts.is_well_defined(self.f, given.rhs, self.at);
                [is_defined.then_some((given.lhs, given.rhs)), None]
            }
            Some(given) => [Some((given.lhs, given.rhs)), Some((given.rhs, given.lhs))],
            None => [
                Some((
                    condition,
                    self.module.splat(self.ty(condition), Value::bool(truth)),
                )),
                None,
            ],
        };
        pairs.into_iter().flatten()
    }

    /// The operands of the instruction that `value` is, after `replace` on each; `None` if none
    /// changes.
    fn with_operands_replaced(
        &self,
        value: Value,
        old: Value,
        replace: impl Fn(Value) -> Option<Value>,
    ) -> Option<(InstId, SmallVec<[Value; 4]>)> {
        let inst = self.f.as_inst(value)?;
        let is_gep = self.f.opcode(inst) == Opcode::Gep && !self.ty(old).is_vector();
        (is_gep || self.is_lanewise(inst) && self.f.opcode(inst) != Opcode::Freeze).then_some(())?;
        let operands: SmallVec<[Value; 4]> = self
            .f
            .operands(inst)
            .iter()
            .map(|&operand| replace(operand).unwrap_or(operand))
            .collect();
        (*operands != *self.f.operands(inst)).then_some((inst, operands))
    }

    /// What `value` may be replaced by where `old` equals `new`.
    fn substituted(&self, value: Value, old: Value, new: Value, depth: u32) -> Option<Value> {
        if value == old {
            return Some(new);
        }
        let depth = depth.checked_sub(1)?;
        let (inst, operands) = self.with_operands_replaced(value, old, |operand| {
            self.substituted(operand, old, new, depth)
        })?;
        self.simplify(self.f.op(inst), &operands)
    }

    /// What `value` is, no less poison, where `old` equals `new` and the instructions put in
    /// `weakened` have lost their flags.
    fn exactly_substituted(
        &self,
        value: Value,
        (old, new): (Value, Value),
        depth: u32,
        weakened: &std::cell::RefCell<Vec<InstId>>,
    ) -> Option<Value> {
        if value == old {
            return Some(new);
        }
        let depth = depth.checked_sub(1)?;
        let (inst, operands) = self.with_operands_replaced(value, old, |operand| {
            self.exactly_substituted(operand, (old, new), depth, weakened)
        })?;
        let op = self.f.op(inst);
        if operands.iter().all(|operand| operand.is_constant()) {
            let with_flags = self
                .simplify(op, &operands)
                .filter(|&folded| self.facts.is_well_defined(self.f, folded, inst));
            let is_exact = operands
                .iter()
                .all(|&operand| self.facts.is_well_defined(self.f, operand, inst));
            if with_flags.is_none() || op.opcode == Opcode::Call {
                weakened.borrow_mut().push(inst);
            }
            let bare = with_flags.or_else(|| self.simplify(op.with_flags(Flags::NONE), &operands));
            return bare.filter(|&folded| {
                is_exact
                    && self.width(folded) != 0
                    && self.facts.is_well_defined(self.f, folded, inst)
            });
        }
        let &[lhs, rhs] = &operands[..] else {
            return None;
        };
        let number = |value: Value| self.module.as_splat_int(value);
        let absorbs = |side: Value| {
            number(side).is_some_and(|int| match op.opcode {
                Opcode::And | Opcode::Mul => int.is_zero(),
                opcode => opcode == Opcode::Or && int.is_all_ones(),
            })
        };
        let is_neutral = |side: Value| {
            number(side).is_some_and(|int| match op.opcode {
                Opcode::And => int.is_all_ones(),
                Opcode::Mul | Opcode::UDiv | Opcode::SDiv => int.is_one() && int.width() > 1,
                Opcode::URem | Opcode::SRem => false,
                opcode => {
                    int.is_zero()
                        && (opcode.is_int_binary()
                            || opcode == Opcode::Gep && op.ty == self.ty(lhs))
                }
            })
        };
        let exact = match op.opcode {
            _ if is_neutral(rhs) => return Some(lhs),
            opcode if opcode.is_commutative() && is_neutral(lhs) => return Some(rhs),
            Opcode::And | Opcode::Or if lhs == rhs => lhs,
            Opcode::Sub | Opcode::Xor if lhs == rhs && lhs == new => self.module.zero(op.ty),
            _ => {
                [(lhs, rhs), (rhs, lhs)]
                    .into_iter()
                    .find(|&(side, other)| absorbs(side) && implies_poison(self.f, other, old))?
                    .0
            }
        };
        weakened.borrow_mut().push(inst);
        Some(exact)
    }

    /// `x == y ? a : b` is `b` if that has the value of `a` whenever `x` is `y`.
    fn equal_where_chosen(&mut self, condition: Value, if_true: Value, if_false: Value) -> Rewrite {
        let truth = Comparison::of(self.f, condition, true)?.predicate;
        let (truth, chosen, other) = match truth {
            IntPredicate::Eq => (true, if_true, if_false),
            IntPredicate::Ne => (false, if_false, if_true),
            _ => return None,
        };
        for (old, new) in self.equality(condition, truth) {
            let weakened = std::cell::RefCell::default();
            let exact = self.exactly_substituted(other, (old, new), DEPTH, &weakened);
            let is_plain_copy = exact.is_none_or(|_| other == old);
            let exact = exact.unwrap_or(other);
            let is_equal = exact == chosen
                || chosen.is_undef() && self.module.as_splat_int(exact).is_some()
                || self.substituted(chosen, old, new, DEPTH) == Some(exact);
            if is_equal
                && (is_plain_copy || new.is_constant() || self.never_undef(new))
                && self.ty(old).is_vector() == self.ty(condition).is_vector()
            {
                weakened
                    .into_inner()
                    .into_iter()
                    .for_each(|inst| self.drop_value_promises(inst));
                return Some(other);
            }
        }
        None
    }

    /// `c ? op(x, a) : op(x, b)` becomes `op(x, c ? a : b)`.
    fn common_operation(&mut self, select: InstId, if_true: Value, if_false: Value) -> Rewrite {
        let (first, second) = self.f.as_inst(if_true).zip(self.f.as_inst(if_false))?;
        let (op, other_op) = (self.f.op(first), self.f.op(second));
        let dying = [first, second]
            .iter()
            .filter(|&&arm| self.f.use_count(arm) == 1)
            .count();
        let fits = op.opcode == Opcode::Gep
            || self.is_lanewise(first) && !matches!(op.opcode, Opcode::Select | Opcode::Freeze);
        if op.with_flags(other_op.flags) != other_op || !fits || dying < 2 {
            return None;
        }
        let (mut ours, mut theirs) = (self.f.copy_operands(first), self.f.copy_operands(second));
        let start = usize::from(op.opcode == Opcode::Call);
        let commutes = self.commuting_operands(first).is_some();
        if commutes && (ours[start] == theirs[start + 1] || ours[start + 1] == theirs[start]) {
            theirs.swap(start, start + 1);
        }
        let mut differing =
            (0..ours.len()).filter(|&index| Some(&ours[index]) != theirs.get(index));
        let index = differing.next().filter(|&index| {
            index >= start && differing.next().is_none() && ours.len() == theirs.len()
        })?;
        let (ty, condition) = (self.ty(ours[index]), self.f.operand(select, 0));
        let must_be_constant = op.opcode == Opcode::Gep && index > 1
            || op.opcode == Opcode::Call
                && self.f.arg_has(first, index - 1, planish_ir::Attr::ImmArg);
        // A poison condition must not become undefined behaviour.
        let is_safe = is_speculatable(self.f, first) && index == 0
            || !op.opcode.is_division()
            || self.never_poison(condition);
        if ty != self.ty(theirs[index])
            || must_be_constant
            || !is_safe
            || self.ty(condition).is_vector() && !ty.is_vector()
        {
            return None;
        }
        ours[index] = self.select_like(select, ours[index], theirs[index]);
        Some(self.emit(op.with_flags(op.flags & other_op.flags), &ours))
    }

    /// A select that stands for `and` or `or`.
    fn boolean_select(&mut self, select: InstId) -> Rewrite {
        let (opcode, first, second) = match Logic::of(self.f, select.into()) {
            Logic::And(first, second) => (Opcode::And, first, second),
            Logic::Or(first, second) => (Opcode::Or, first, second),
            _ => return self.shortest_formula(select),
        };
        if implies_poison(self.f, second, first) || self.never_poison(second) {
            return Some(self.binary(opcode, first, second));
        }
        self.join_conditions(opcode, first, second, true)
            .or_else(|| self.shortest_formula(select))
    }

    /// What may replace `pointer` where null is undefined behaviour or poison.
    pub(super) fn without_null(&self, pointer: Value) -> Option<Value> {
        let [_, first, second] = self
            .parts(pointer, Opcode::Select)
            .filter(|_| self.ty(pointer).is_pointer())?;
        [(first, second), (second, first)]
            .into_iter()
            .find(|pair| self.module.is_zero(pair.0))
            .map(|pair| pair.1)
    }

    /// What may replace a float where those in `excluded` are poison.
    pub(super) fn without_classes(&self, value: Value, excluded: FpClass) -> Option<Value> {
        let (ty, left) = (self.ty(value), |value: Value| {
            self.facts.float_classes(self.f, value) - excluded
        });
        let kind = self.module.scalar_type(ty).float_kind()?;
        let only = match left(value) {
            none if none.is_empty() => return Some(Value::poison(ty)),
            FpClass::POS_ZERO => 0.0,
            FpClass::NEG_ZERO => -0.0,
            FpClass::POS_INF => f64::INFINITY,
            FpClass::NEG_INF => f64::NEG_INFINITY,
            _ => {
                let [_, first, second] = self.parts(value, Opcode::Select)?;
                return [(first, second), (second, first)]
                    .into_iter()
                    .find(|pair| left(pair.0).is_empty())
                    .map(|pair| pair.1);
            }
        };
        Some(
            self.module
                .float(ty, planish_fold::float::Float::nearest(kind, only).bits),
        )
    }
}
