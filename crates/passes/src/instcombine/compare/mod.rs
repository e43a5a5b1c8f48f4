//! Comparisons that facts decide or sharpen, and their canonical predicates.

mod addresses;
mod pairs;
mod preimage;
mod tables;

use planish_analysis::{Comparison, IntFacts, Region};
use planish_ir::{Flags, FloatPredicate, InstId, Int, IntPredicate, Op, Opcode, Value};

use super::integer::Sum;
use super::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    pub(super) fn integer_comparison(&mut self, inst: InstId) -> Rewrite {
        let Comparison {
            predicate,
            lhs,
            rhs,
            ..
        } = Comparison::of(self.f, inst.into(), true)?;
        let by_operands = match self.int(rhs) {
            _ if self.width(lhs) == 0 => self.address_comparison(predicate, lhs, rhs),
            Some(constant) => self.comparison_with_constant(inst, predicate, lhs, constant),
            None => None,
        };
        by_operands
            .or_else(|| self.compare_as_pointers(predicate, lhs, rhs))
            .or_else(|| {
                predicate
                    .is_equality()
                    .then(|| self.cancel_terms(predicate, lhs, rhs))?
            })
            .or_else(|| self.prefer_unsigned(inst, lhs, rhs))
            .or_else(|| {
                use IntPredicate::*;
                matches!(predicate, Ne | Ule | Uge | Sle | Sge)
                    .then(|| self.invert_in_place(inst))?
            })
    }

    /// Most branches of C test `!=`, which ends as `==`. Doing that first saves trying all else
    /// twice.
    #[inline]
    pub(super) fn invert_inequality(&mut self, inst: InstId) -> Rewrite {
        let op = self.f.op(inst);
        let is_branched_on = op.opcode == Opcode::ICmp
            && op.int_predicate() == IntPredicate::Ne
            && self.f.opcode(self.f.only_user(inst)?) == Opcode::CondBr;
        let is_of_boolean =
            |tested: Value| self.width(self.source(tested, Opcode::ZExt).unwrap_or(tested)) == 1;
        (is_branched_on && !is_of_boolean(self.f.operand(inst, 0)))
            .then(|| self.invert_in_place(inst))?
    }

    pub(super) fn float_comparison(&mut self, inst: InstId) -> Rewrite {
        use FloatPredicate::*;
        let is_unusual = matches!(self.f.op(inst).float_predicate(), One | Ole | Oge);
        is_unusual.then(|| self.invert_in_place(inst))?
    }

    fn comparison_with_constant(
        &mut self,
        inst: InstId,
        predicate: IntPredicate,
        lhs: Value,
        constant: Int,
    ) -> Rewrite {
        if constant.width() > 64 {
            return None;
        }
        if self.demand(inst, 0, Self::compared_bits(predicate, constant), 0) {
            self.drop_value_promises(inst);
            return Some(inst.into());
        }
        let region = Region::of(predicate, constant);
        self.through_operation(lhs, region)
            .or_else(|| self.table_lookup(lhs, region))
            .or_else(|| {
                (!predicate.is_equality()).then(|| self.as_equality(lhs, predicate, constant))?
            })
    }

    /// An order that only one of the possible values passes, or only one fails. If none does, it is
    /// decided.
    ///
    /// ```text
    /// %c = icmp ult i8 %digit, 9          %c = icmp ne i8 %digit, 9
    /// ```
    fn as_equality(&mut self, value: Value, predicate: IntPredicate, constant: Int) -> Rewrite {
        let known = self.known(value)?;
        let bound = IntFacts::exactly(known.width(), constant.to_u64()?);
        let Ok(passing) = known.satisfying(predicate, &bound) else {
            return Some(self.boolean(false));
        };
        let Ok(failing) = known.satisfying(predicate.inverse(), &bound) else {
            return Some(self.boolean(true));
        };
        let (equality, only) = match passing.constant() {
            Some(only) => (IntPredicate::Eq, only),
            None => (IntPredicate::Ne, failing.constant()?),
        };
        // A test of the sign is as cheap, and the forms of `min` and `max` are matched on the
        // order.
        let is_sign_test = predicate.is_signed() && (constant.is_zero() || constant.is_all_ones());
        let is_select_condition = self.f.only_user(self.at).is_some_and(|user| {
            self.f.opcode(user) == Opcode::Select && self.f.operands(user)[1..].contains(&value)
        });
        if is_select_condition || (is_sign_test && !only.is_zero()) {
            return None;
        }
        Some(self.icmp(equality, value, self.constant(value, only)))
    }

    /// Whether `value` is in a region, as one comparison, after an addition if that is needed.
    pub(super) fn in_region(&mut self, value: Value, region: Region) -> Value {
        let Some((predicate, constant, offset)) = region.as_comparison() else {
            return self.boolean(region == Region::Full);
        };
        let moved = self.binary_by(Opcode::Add, value, offset);
        self.icmp(predicate, moved, self.constant(value, constant))
    }

    /// Drops what the two sides of an equation have in common.
    fn cancel_terms(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Rewrite {
        let width = Some(self.width(lhs)).filter(|width| {
            (2..=64).contains(width) && (self.is_add_or_sub(lhs) || self.is_add_or_sub(rhs))
        })?;
        let (one, mut difference) = (Int::one(width), Sum::new(width));
        self.add_expression(&mut difference, lhs, one, 0);
        self.add_expression(&mut difference, rhs, -one, 0);
        let (mut left, mut right) = (Sum::new(width), Sum::new(width));
        for &planish_analysis::Term { value, factor, .. } in &difference.form.terms {
            if factor.is_negative() {
                right.add_term(value, -factor)
            } else {
                left.add_term(value, factor)
            }
        }
        if left.form.terms.is_empty() {
            left.form.constant = difference.form.constant
        } else {
            right.form.constant = -difference.form.constant
        }
        (left.cost() + right.cost() < difference.replaced).then(|| {
            let [lhs, rhs] = [left, right].map(|side| self.build_sum(side, self.ty(lhs)));
            self.icmp(predicate, lhs, rhs)
        })
    }

    fn prefer_unsigned(&mut self, inst: InstId, lhs: Value, rhs: Value) -> Rewrite {
        let op = self.f.op(inst);
        if op.int_predicate().is_equality()
            || self.width(lhs) == 0
            || op.int_predicate().is_unsigned() && !op.flags.is_empty()
        {
            return None;
        }
        let (left, right) = self.known(lhs).zip(self.known(rhs))?;
        let same_sign = left.is_non_negative() && right.is_non_negative()
            || left.is_negative() && right.is_negative();
        same_sign.then(|| {
            self.recompute_as(
                Op::icmp(op.int_predicate().with_sign(false), op.ty).with_flags(Flags::SAMESIGN),
            )
        })?
    }
}
