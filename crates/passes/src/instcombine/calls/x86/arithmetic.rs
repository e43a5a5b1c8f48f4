//! Shifts and multiplications of x86 vectors.

use planish_ir::{Int, Op, Opcode, Type, Value};

use crate::instcombine::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    /// A count past the width clears the lane, or fills it with its sign.
    ///
    /// ```text
    /// pslli.d(v, 3)       v << 3
    /// psrai.d(v, 40)      v >> 31
    /// ```
    pub(super) fn shift_all_lanes(
        &mut self,
        opcode: Opcode,
        value: Value,
        count: Value,
    ) -> Rewrite {
        let width = u64::from(self.width(value));
        let count = self.scalar_count(count)?;
        let known = self.known(count)?;
        if known.umin() >= width {
            if opcode == Opcode::AShr {
                return Some(self.build().binary_by(opcode, value, width as i64 - 1));
            }
            return Some(self.module.zero(self.ty(value)));
        }
        if !count.is_constant() || known.umax() >= width {
            return None;
        }
        Some(self.build().binary_by(opcode, value, known.umax() as i64))
    }

    /// An `i32` as it is, or the low 64 bits of a constant vector.
    fn scalar_count(&self, count: Value) -> Option<Value> {
        if self.ty(count) == Type::I32 {
            return Some(count);
        }
        if self.module.bit_size(self.ty(count)) != 128 || !self.is_literal(count) {
            return None;
        }
        let to_halves = Op::new(Opcode::Bitcast, self.module.vector_type(Type::I64, 2));
        let halves = planish_fold::fold(self.module, to_halves, &[count])?;
        self.module.member(halves, 0)
    }

    /// ```text
    /// psllv.d(v, <1, 2, 3, 4>)        v << <1, 2, 3, 4>
    /// ```
    pub(super) fn shift_each_lane(
        &mut self,
        opcode: Opcode,
        value: Value,
        counts: Value,
    ) -> Rewrite {
        let module = self.module;
        let ty = self.ty(value);
        let width = u64::from(self.width(value));
        if !self.is_literal(counts) {
            let is_in_range = self.known(counts)?.umax() < width;
            return is_in_range.then(|| self.binary(opcode, value, counts));
        }
        // An undefined count is `None`.
        let counts: Vec<Option<u64>> = module
            .members(counts)?
            .into_iter()
            .map(|count| module.as_u64(count))
            .collect();
        let clears_a_lane =
            opcode != Opcode::AShr && counts.iter().flatten().any(|&count| count >= width);
        if clears_a_lane {
            let clears_all = counts.iter().flatten().all(|&count| count >= width);
            return clears_all.then(|| module.zero(ty));
        }
        let clamp = |count: &Option<u64>| {
            let clamped = count.unwrap_or(0).min(width - 1);
            module.int(module.scalar_type(ty), clamped as i64)
        };
        let clamped: Vec<Value> = counts.iter().map(clamp).collect();
        Some(self.binary(opcode, value, module.aggregate(ty, &clamped)))
    }

    /// The high half of each product of 16-bit lanes, where a factor is 0 or 1, or both are
    /// constant.
    ///
    /// ```text
    /// pmulh.w(v, 1)       v >> 15
    /// ```
    pub(super) fn multiply_high(
        &mut self,
        signed: bool,
        rounds: bool,
        lhs: Value,
        rhs: Value,
    ) -> Rewrite {
        let ty = self.ty(lhs);
        let zero = self.module.zero(ty);
        let may_be_zero = |factor: Value| factor == zero || factor.is_undef_or_poison();
        if may_be_zero(lhs) || may_be_zero(rhs) {
            return Some(zero);
        }
        for (factor, other) in [(lhs, rhs), (rhs, lhs)] {
            if !rounds && self.int(factor).is_some_and(Int::is_one) {
                return Some(if signed {
                    self.build().binary_by(Opcode::AShr, other, 15)
                } else {
                    zero
                });
            }
        }
        if !self.is_literal(lhs) || !self.is_literal(rhs) {
            return None;
        }
        // The rounding form keeps bits 15 to 30 of the product.
        let (rounding, shift) = if rounds { (1 << 14, 15) } else { (0, 16) };
        let wide = self.module.with_element(ty, Type::I32);
        let mut builder = self.build();
        let [lhs, rhs] = [lhs, rhs].map(|factor| builder.resize(factor, wide, signed));
        let product = builder.binary(Opcode::Mul, lhs, rhs);
        let rounded = builder.binary_by(Opcode::Add, product, rounding);
        let high = builder.binary_by(Opcode::LShr, rounded, shift);
        Some(builder.resize(high, ty, false))
    }
}
