//! Comparisons that facts decide or sharpen, and their canonical predicates.

mod addresses;
mod pairs;
mod preimage;
mod tables;

use planish_analysis::{Comparison, IntFacts, Region};
use planish_ir::{Flags, FloatPredicate, InstId, Int, IntPredicate, Op, Opcode, Value};

use super::integer::{Sum, compared_bits};
use super::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    pub(super) fn integer_comparison(&mut self, inst: InstId) -> Rewrite {
        let comparison = Comparison::of(self.f, inst.into(), true)?;
        let by_operands = if self.width(comparison.lhs) == 0 {
            self.address_comparison(comparison)
        } else {
            self.comparison_with_constant(comparison)
        };
        by_operands
            .or_else(|| self.compare_as_pointers(comparison))
            .or_else(|| self.cancel_terms(comparison))
            .or_else(|| self.prefer_unsigned(comparison))
            .or_else(|| {
                // The canonical predicates are `eq` and the strict orders.
                use IntPredicate::*;
                match comparison.predicate {
                    Ne | Ule | Uge | Sle | Sge => self.invert_for_all_users(inst),
                    Eq | Ult | Ugt | Slt | Sgt => None,
                }
            })
    }

    pub(super) fn float_comparison(&mut self, inst: InstId) -> Rewrite {
        use FloatPredicate::{Oge, Ole, One};
        match self.f.op(inst).float_predicate() {
            One | Ole | Oge => self.invert_for_all_users(inst),
            _ => None,
        }
    }

    /// Most branches of C test `!=`, which ends as `==`. Doing that first saves trying all else
    /// twice.
    #[inline]
    pub(super) fn invert_inequality(&mut self, inst: InstId) -> Rewrite {
        let op = self.f.op(inst);
        if op.opcode != Opcode::ICmp || op.int_predicate() != IntPredicate::Ne {
            return None;
        }
        if self.f.opcode(self.f.only_user(inst)?) != Opcode::CondBr {
            return None;
        }
        // A test of a boolean goes altogether.
        let tested = self.f.operand(inst, 0);
        if self.width(self.source(tested, Opcode::ZExt).unwrap_or(tested)) == 1 {
            return None;
        }
        self.invert_for_all_users(inst)
    }

    fn comparison_with_constant(&mut self, comparison: Comparison) -> Rewrite {
        let Comparison { predicate, lhs, .. } = comparison;
        let constant = self.int(comparison.rhs)?;
        if constant.width() > IntFacts::MAX_WIDTH {
            return None;
        }
        if !predicate.is_equality() && self.may_be_clamped(lhs) {
            return self.order_as_equality(lhs, predicate, constant);
        }
        if self.demand(self.at, 0, compared_bits(predicate, constant), 0) {
            return Some(self.at.into());
        }
        let region = Region::of(predicate, constant);
        self.compare_operand(lhs, region)
            .or_else(|| self.compare_table_index(lhs, region))
            .or_else(|| self.order_as_equality(lhs, predicate, constant))
    }

    /// An order that only one of the possible values passes, or only one fails. If none does, it is
    /// decided.
    ///
    /// ```text
    /// %c = icmp ult i8 %digit, 9          %c = icmp ne i8 %digit, 9
    /// ```
    fn order_as_equality(
        &mut self,
        value: Value,
        predicate: IntPredicate,
        constant: Int,
    ) -> Rewrite {
        if predicate.is_equality() {
            return None;
        }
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
        let may_be_min_or_max = self.f.only_user(self.at).is_some_and(|user| {
            self.f.opcode(user) == Opcode::Select && self.f.operands(user)[1..].contains(&value)
        });
        if may_be_min_or_max || (is_sign_test && !only.is_zero()) {
            return None;
        }
        Some(self.icmp(equality, value, self.constant(value, only)))
    }

    /// Whether `value` is in a region, as one comparison, after an addition if that is needed.
    fn test_region(&mut self, value: Value, region: Region) -> Value {
        let Some((predicate, constant, offset)) = region.as_comparison() else {
            return self.boolean(region == Region::Full);
        };
        let moved = self.binary_by(Opcode::Add, value, offset);
        self.icmp(predicate, moved, self.constant(value, constant))
    }

    /// Drops what the two sides of an equation have in common.
    ///
    /// ```text
    /// %a = add i32 %x, %y
    /// %b = add i32 %x, 3
    /// %c = icmp eq i32 %a, %b             %c = icmp eq i32 %y, 3
    /// ```
    fn cancel_terms(&mut self, comparison: Comparison) -> Rewrite {
        let Comparison { lhs, rhs, .. } = comparison;
        let has_sum = || self.is_add_or_sub(lhs) || self.is_add_or_sub(rhs);
        if !comparison.predicate.is_equality() || !has_sum() {
            return None;
        }
        let width = self.width(lhs);
        if !(2..=IntFacts::MAX_WIDTH).contains(&width) {
            return None;
        }
        let mut difference = Sum::new(width);
        self.add_expression(&mut difference, lhs, Int::one(width), 0);
        self.add_expression(&mut difference, rhs, -Int::one(width), 0);

        let mut left = Sum::new(width);
        let mut right = Sum::new(width);
        for term in &difference.form.terms {
            if term.factor.is_negative() {
                right.add_term(term.value, -term.factor);
            } else {
                left.add_term(term.value, term.factor);
            }
        }
        if left.form.terms.is_empty() {
            left.form.constant = difference.form.constant;
        } else {
            right.form.constant = -difference.form.constant;
        }
        if left.cost() + right.cost() >= difference.replaced {
            return None;
        }
        let ty = self.ty(lhs);
        let left = self.build_sum(left, ty);
        let right = self.build_sum(right, ty);
        Some(self.icmp(comparison.predicate, left, right))
    }

    /// An order of two numbers that have the same sign.
    ///
    /// ```text
    /// %c = icmp slt i32 %byte, 10         %c = icmp samesign ult i32 %byte, 10
    /// ```
    fn prefer_unsigned(&mut self, comparison: Comparison) -> Rewrite {
        let op = self.f.op(self.at);
        let predicate = op.int_predicate();
        let is_done = predicate.is_unsigned() && comparison.same_sign;
        if is_done || predicate.is_equality() || self.width(comparison.lhs) == 0 {
            return None;
        }
        let left = self.known(comparison.lhs)?;
        let right = self.known(comparison.rhs)?;
        let have_same_sign = (left.is_non_negative() && right.is_non_negative())
            || (left.is_negative() && right.is_negative());
        if !have_same_sign {
            return None;
        }
        let unsigned = Op::icmp(predicate.with_sign(false), op.ty);
        self.recompute_as(unsigned.with_flags(Flags::SAMESIGN))
    }
}
