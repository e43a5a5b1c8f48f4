//! Collects sums, differences and multiples into one affine form, and rebuilds that if it is
//! shorter.
//!
//! ```text
//! %a = add i32 %x, %y
//! %b = shl i32 %x, 1
//! %c = sub i32 %b, %a          %c = sub i32 %x, %y
//! ```
//!
//! Casts are not looked through, so every term has the width of the sum. What is rebuilt has no
//! flags.

use planish_analysis::{Affine, LinearStep, Term, Widening};
use planish_ir::{InstId, Int, Opcode, Type, Value};

use crate::instcombine::{Combiner, Rewrite};

/// How many instructions deep a sum is followed.
pub(in crate::instcombine) const MAX_SUM_DEPTH: u32 = 4;

/// How many instructions deep it is followed through those that have other uses.
const MAX_SHARED_DEPTH: u32 = 3;

/// An affine form, and what is saved by computing a value from it.
pub(in crate::instcombine) struct Sum {
    pub(in crate::instcombine) form: Affine,
    /// How many instructions go away if the sum is rebuilt.
    pub(in crate::instcombine) replaced: u32,
}

/// A factor that all terms have, but for its sign.
struct Factored {
    factor: Int,
    /// The terms without that factor, and no constant.
    inner: Sum,
}

/// Whether a term with this factor is subtracted rather than multiplied. In one bit, -1 is 1.
fn is_subtracted(factor: Int) -> bool {
    factor.is_all_ones() && !factor.is_one()
}

impl Sum {
    pub(in crate::instcombine) fn new(width: u32) -> Sum {
        Sum {
            form: Affine::zero(width),
            replaced: 0,
        }
    }

    /// Adds `factor` times a value of the sum's width, without taking it apart.
    pub(in crate::instcombine) fn add_term(&mut self, value: Value, factor: Int) {
        self.form.add_term(Term {
            value,
            widening: Widening::signed(factor.width()),
            factor,
        });
    }

    /// The sum with its constant and each factor divided, if none leaves a remainder.
    pub(in crate::instcombine) fn divided_by(mut self, divisor: Int) -> Option<Sum> {
        let divide = |dividend: Int| {
            let quotient = dividend.sdiv(divisor)?;
            (quotient * divisor == dividend).then_some(quotient)
        };
        self.form.constant = divide(self.form.constant)?;
        for term in &mut self.form.terms {
            term.factor = divide(term.factor)?;
        }
        Some(self)
    }

    /// `4 * x - 4 * y` as `4 * (x - y)`.
    fn factored(&self) -> Option<Factored> {
        let terms = &self.form.terms;
        let [first, _, ..] = terms[..] else {
            return None;
        };
        let magnitude = first.factor.abs();
        if magnitude.is_one() || terms.iter().any(|term| term.factor.abs() != magnitude) {
            return None;
        }
        let has_positive_term = terms.iter().any(|term| term.factor == magnitude);
        let factor = if has_positive_term {
            magnitude
        } else {
            first.factor
        };
        let one = Int::one(factor.width());
        let mut inner = Sum::new(factor.width());
        for term in terms {
            inner.add_term(term.value, if term.factor == factor { one } else { -one });
        }
        Some(Factored { factor, inner })
    }

    /// How many instructions [`Combiner::build_sum`] makes.
    pub(in crate::instcombine) fn cost(&self) -> u32 {
        let has_constant = !self.form.constant.is_zero();
        if let Some(Factored { inner, .. }) = self.factored() {
            let multiply_and_add = if has_constant { 2 } else { 1 };
            return inner.cost() + multiply_and_add;
        }
        let terms = &self.form.terms;
        let products = terms.iter().filter(|term| !term.factor.abs().is_one());
        // With nothing to subtract from, the sum starts with its constant, even if that is zero.
        let uses_constant = has_constant || terms.iter().all(|term| is_subtracted(term.factor));
        let additions = if uses_constant {
            terms.len()
        } else {
            terms.len() - 1
        };
        (additions + products.count()) as u32
    }
}

/// Decides which instructions of an expression are taken apart, and counts those that go away.
struct Expansion {
    /// Whether instructions that have other uses are taken apart too.
    enters_shared: bool,
    /// Whether such an instruction was met.
    met_shared: bool,
}

impl Combiner<'_, '_> {
    /// Adds `factor` times an expression, taking apart the instructions that go away with its user.
    /// `depth` is how far the expression is below the visited instruction.
    pub(in crate::instcombine) fn add_expression(
        &self,
        sum: &mut Sum,
        value: Value,
        factor: Int,
        depth: u32,
    ) {
        let mut expansion = Expansion {
            enters_shared: false,
            met_shared: false,
        };
        self.expand(sum, value, factor, depth, &mut expansion);
    }

    fn expand(
        &self,
        sum: &mut Sum,
        value: Value,
        factor: Int,
        first_depth: u32,
        expansion: &mut Expansion,
    ) {
        // For the path from the root to the current instruction: whether the user at each level
        // goes away.
        let mut user_dies = [true; MAX_SUM_DEPTH as usize + 1];
        let Sum { form, replaced } = sum;
        let mut descend = |inst: InstId, level: u32| {
            let depth = first_depth + level;
            if depth >= MAX_SUM_DEPTH || self.f.opcode(inst).is_cast() {
                return false;
            }
            let level = level as usize;
            let dies = user_dies[level] && (inst == self.at || self.f.use_count(inst) == 1);
            user_dies[level + 1] = dies;
            if dies {
                *replaced += 1;
                return true;
            }
            expansion.met_shared = true;
            expansion.enters_shared && depth < MAX_SHARED_DEPTH
        };
        form.add_value(self.f, value, factor, &mut descend);
    }

    /// Adds `sign` times the bytes that a GEP adds. `None` unless its variable indices have the
    /// width of the sum.
    pub(in crate::instcombine) fn add_offset(
        &self,
        sum: &mut Sum,
        gep: InstId,
        sign: i128,
    ) -> Option<()> {
        let width = sum.form.width();
        let factor = Int::from_signed(width, sign);
        let is_added = sum.form.add_gep(self.f, gep, factor, &mut |_, _| false);
        let has_width = |term: &Term| self.ty(term.value) == Type::int(width);
        (is_added && sum.form.terms.iter().all(has_width)).then_some(())
    }

    /// Computes a sum: the terms that are added, then those that are subtracted, then the constant.
    pub(in crate::instcombine) fn build_sum(&mut self, mut sum: Sum, ty: Type) -> Value {
        if let Some(Factored { factor, inner }) = sum.factored() {
            let inner = self.build_sum(inner, ty);
            sum.form.terms.clear();
            sum.add_term(inner, factor);
        }
        let mut terms = sum.form.terms;
        terms.sort_by_key(|term| is_subtracted(term.factor));
        let constant = self.module.int_like(ty, sum.form.constant);
        let starts_with_constant = terms.first().is_none_or(|term| is_subtracted(term.factor));
        let mut total = if starts_with_constant {
            constant
        } else {
            self.module.zero(ty)
        };
        for Term { value, factor, .. } in terms {
            if is_subtracted(factor) {
                total = self.binary(Opcode::Sub, total, value);
            } else {
                let multiple = self.binary_by(Opcode::Mul, value, factor);
                total = self.binary(Opcode::Add, total, multiple);
            }
        }
        if starts_with_constant {
            return total;
        }
        self.binary(Opcode::Add, total, constant)
    }

    /// Rebuilds the sum whose root is the visited instruction, if that takes fewer instructions.
    #[inline]
    pub(super) fn shortest_sum(&mut self, inst: InstId) -> Rewrite {
        let width = self.width(inst.into());
        let is_linear = |operand: &Value| {
            let operand = operand.as_local();
            operand.is_some_and(|operand| LinearStep::of(self.f, operand).is_some())
        };
        if !(2..=Int::MAX_WIDTH).contains(&width) || !self.f.operands(inst).iter().any(is_linear) {
            return None;
        }
        // Terms may also cancel inside instructions that stay, so those are tried second.
        for enters_shared in [false, true] {
            let mut sum = Sum::new(width);
            let mut expansion = Expansion {
                enters_shared,
                met_shared: false,
            };
            self.expand(&mut sum, inst.into(), Int::one(width), 0, &mut expansion);
            if sum.cost() < sum.replaced {
                return Some(self.build_sum(sum, self.f.op(inst).ty));
            }
            if !expansion.met_shared {
                break;
            }
        }
        None
    }
}
