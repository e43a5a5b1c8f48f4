//! Collects sums, differences and multiples into one sum of terms, and rebuilds that if it is
//! shorter.
//!
//! ```text
//! %a = add i32 %x, %y
//! %b = shl i32 %x, 1
//! %c = sub i32 %b, %a          %c = sub i32 %x, %y
//! ```

use planish_ir::{Code, Flags, InstId, Int, Opcode, Type, Value, View};
use smallvec::SmallVec;

use crate::instcombine::{Combiner, Rewrite};

/// How many instructions deep a sum is followed.
pub(in crate::instcombine) const SUM_DEPTH: u32 = 4;

pub(in crate::instcombine) struct Sum {
    /// Values with their factors, which are not zero.
    pub(in crate::instcombine) terms: SmallVec<[(Value, Int); 6]>,
    pub(in crate::instcombine) constant: Int,
    /// How many instructions go away if the sum is rebuilt.
    pub(in crate::instcombine) replaced: u32,
    /// Whether an instruction with other uses was met.
    met_shared: bool,
}

impl Sum {
    pub(in crate::instcombine) fn new(width: u32) -> Sum {
        Sum {
            terms: SmallVec::new(),
            constant: Int::zero(width),
            replaced: 0,
            met_shared: false,
        }
    }

    pub(in crate::instcombine) fn add_term(&mut self, value: Value, factor: Int) {
        match self.terms.iter_mut().find(|term| term.0 == value) {
            Some(term) => term.1 = term.1 + factor,
            None => self.terms.push((value, factor)),
        }
        self.terms.retain(|term| !term.1.is_zero());
    }

    /// The factor that several terms have, but for its sign, and the sum of those terms without it.
    fn factored(&self) -> Option<(Int, Sum)> {
        let factor = self.terms.first()?.1;
        let is_common = self.terms.len() > 1
            && !factor.abs().is_one()
            && self.terms.iter().all(|term| term.1.abs() == factor.abs());
        let factor = if self.terms.iter().any(|term| term.1 == factor.abs()) {
            factor.abs()
        } else {
            factor
        };
        let terms = self.terms.iter().map(|&(value, own)| {
            (
                value,
                if own == factor {
                    factor.with(1)
                } else {
                    -factor.with(1)
                },
            )
        });
        is_common.then(|| {
            (
                factor,
                Sum {
                    terms: terms.collect(),
                    ..Sum::new(factor.width())
                },
            )
        })
    }

    /// How many instructions it takes to build.
    pub(in crate::instcombine) fn cost(&self) -> u32 {
        if let Some((_, inner)) = self.factored() {
            return inner.cost() + 1 + u32::from(!self.constant.is_zero());
        }
        let count = self.terms.len() as u32 + u32::from(!self.constant.is_zero());
        let scaled = self
            .terms
            .iter()
            .filter(|term| !term.1.abs().is_one())
            .count() as u32;
        let needs_zero = self.constant.is_zero()
            && self
                .terms
                .iter()
                .all(|term| term.1.is_all_ones() && !term.1.is_one());
        (count + scaled + u32::from(needs_zero)).saturating_sub(1)
    }
}

impl Combiner<'_, '_> {
    /// An instruction as the sum of multiples of its operands, and a constant.
    #[inline]
    fn as_linear(&self, inst: InstId, one: Int) -> Option<[(Value, Int); 2]> {
        let View::Binary { opcode, lhs, rhs } = self.f.view(inst) else {
            return None;
        };
        let scaled = |factor: Int| [(lhs, factor), (rhs, one.with(0))];
        match opcode {
            Opcode::Add => Some([(lhs, one), (rhs, one)]),
            Opcode::Or if self.f.op(inst).flags.contains(Flags::DISJOINT) => {
                Some([(lhs, one), (rhs, one)])
            }
            Opcode::Sub => Some([(lhs, one), (rhs, -one)]),
            Opcode::Mul => self.int(rhs).map(scaled),
            Opcode::Shl => Some(scaled(one.shift_left(self.int(rhs)?.shift_amount()?))),
            Opcode::Xor => self
                .int(rhs)
                .filter(|mask| mask.is_all_ones())
                .map(|_| [(lhs, -one), (rhs, one)]),
            _ => None,
        }
    }

    /// Adds `factor` times `value`. `dies` says whether its user goes away. Instructions that stay
    /// are taken apart only if `shared`.
    pub(in crate::instcombine) fn collect(
        &self,
        sum: &mut Sum,
        (value, factor): (Value, Int),
        dies: bool,
        shared: bool,
        depth: u32,
    ) {
        if let Some(int) = self.int(value) {
            sum.constant = sum.constant + int * factor;
            return;
        }
        let dies = dies && (value == self.at.into() || self.f.has_one_use(value));
        let parts = value
            .as_local()
            .filter(|_| depth < SUM_DEPTH)
            .and_then(|inst| self.as_linear(inst, factor.with(1)));
        sum.met_shared |= parts.is_some() && !dies;
        match parts.filter(|_| dies || shared && depth < 3) {
            Some(parts) => {
                sum.replaced += u32::from(dies);
                parts.into_iter().for_each(|(part, times)| {
                    self.collect(sum, (part, times * factor), dies, shared, depth + 1)
                });
            }
            None => sum.add_term(value, factor),
        }
    }

    pub(in crate::instcombine) fn build_sum(&mut self, mut sum: Sum, ty: Type) -> Value {
        if let Some((factor, inner)) = sum.factored() {
            sum.terms = [(self.build_sum(inner, ty), factor)].into_iter().collect();
        }
        let is_subtracted = |factor: Int| factor.is_all_ones() && !factor.is_one();
        sum.terms.sort_by_key(|term| is_subtracted(term.1));
        let constant = self.module.int_like(ty, sum.constant);
        let starts_with_constant = sum.terms.first().is_none_or(|term| is_subtracted(term.1));
        let mut total = if starts_with_constant {
            constant
        } else {
            self.module.zero(ty)
        };
        for (value, factor) in sum.terms {
            total = match is_subtracted(factor) {
                true => self.binary(Opcode::Sub, total, value),
                false => {
                    let multiple = self.binary_by(Opcode::Mul, value, factor);
                    self.binary(Opcode::Add, total, multiple)
                }
            };
        }
        if starts_with_constant {
            total
        } else {
            self.binary(Opcode::Add, total, constant)
        }
    }

    #[inline]
    pub(super) fn shortest_sum(&mut self, inst: InstId) -> Rewrite {
        let width =
            Some(self.width(inst.into())).filter(|width| (2..=Int::MAX_WIDTH).contains(width))?;
        let is_linear = |operand: &Value| {
            operand
                .as_local()
                .is_some_and(|operand| self.as_linear(operand, Int::one(width)).is_some())
        };
        self.f.operands(inst).iter().any(is_linear).then_some(())?;
        for shared in [false, true] {
            let mut sum = Sum::new(width);
            self.collect(&mut sum, (inst.into(), Int::one(width)), true, shared, 0);
            if sum.cost() < sum.replaced {
                return Some(self.build_sum(sum, self.f.op(inst).ty));
            }
            sum.met_shared.then_some(())?;
        }
        None
    }
}
