//! Divides by a constant with a product and shifts (Granlund and Montgomery, 1994).
//!
//! ```text
//! %q = udiv i32 %x, 5         %p = mul i64 (zext %x), 0xcccccccd
//!                             %q = trunc (lshr %p, 34)
//! ```
//!
//! The factor is a power of two over the divisor, rounded up. That is exact if the excess times the
//! largest dividend is less than the power.

use planish_builder::Builder;
use planish_expand::{width, with_width};
use planish_ir::Opcode::{AShr, Add, LShr, Mul, Sub};
use planish_ir::{Attr, Code, Flags, InstId, Int, IntPredicate, Opcode, Value};
use planish_legalize::Rewritten;

fn is_signed(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::SDiv | Opcode::SRem)
}

fn divisor_of<'m>(f: &impl Code<'m>, inst: InstId) -> Option<Int> {
    let divisor = f.module().as_splat_int(f.operand(inst, 1))?;
    (!divisor.is_zero() && divisor.width() > 1).then_some(divisor)
}

pub(crate) fn is_by_power_of_two<'m>(f: &impl Code<'m>, inst: InstId) -> bool {
    divisor_of(f, inst).is_some_and(|it| {
        if is_signed(f.opcode(inst)) {
            it.abs()
        } else {
            it
        }
        .is_power_of_two()
    })
}

/// Whether [`by_constant`] should be applied to a scalar of at most 64 bits.
pub(crate) fn is_by_constant<'m>(f: &impl Code<'m>, inst: InstId) -> bool {
    is_by_power_of_two(f, inst) || (divisor_of(f, inst).is_some() && !f.attrs().has(Attr::MinSize))
}

/// No vector has the upper half of a 64-bit product.
pub(crate) fn suits_vectors<'m>(f: &impl Code<'m>, inst: InstId) -> bool {
    is_by_power_of_two(f, inst) || divisor_of(f, inst).is_some_and(|it| it.width() <= 32)
}

pub(crate) fn by_constant(b: &mut Builder, inst: InstId) -> Rewritten {
    let op = b.f.op(inst);
    let dividend = b.f.operand(inst, 0);
    let divisor = divisor_of(b.f, inst).expect("a constant");
    if op.opcode == Opcode::URem && divisor.is_power_of_two() {
        return Ok(b.binary(
            Opcode::And,
            dividend,
            like(b, dividend, divisor.unsigned() - 1),
        ));
    }
    let quotient = if op.flags.contains(Flags::EXACT) {
        exact_quotient(b, dividend, divisor, is_signed(op.opcode))
    } else if is_signed(op.opcode) {
        let magnitude = signed_quotient(b, dividend, divisor.abs().unsigned());
        if divisor.is_negative() {
            b.binary(Sub, b.int_like(dividend, 0), magnitude)
        } else {
            magnitude
        }
    } else {
        unsigned_quotient(b, dividend, divisor.unsigned())
    };
    if matches!(op.opcode, Opcode::UDiv | Opcode::SDiv) {
        return Ok(quotient);
    }
    let multiple = if divisor.is_power_of_two() {
        shift(b, Opcode::Shl, quotient, divisor.trailing_zeros())
    } else {
        b.binary(Mul, quotient, b.f.operand(inst, 1))
    };
    Ok(b.binary(Sub, dividend, multiple))
}

/// A constant of the type of `model`.
fn like(b: &Builder, model: Value, number: u128) -> Value {
    b.module
        .int_like(b.f.ty(model), Int::new(width(b, model), number))
}

fn shift(b: &mut Builder, opcode: Opcode, value: Value, count: u32) -> Value {
    if count == 0 {
        value
    } else {
        b.binary_by(opcode, value, count.into())
    }
}

/// An odd number has an inverse modulo a power of two. Each of Newton's steps doubles the bits of it
/// that are right.
fn exact_quotient(b: &mut Builder, dividend: Value, divisor: Int, is_signed: bool) -> Value {
    let zeros = divisor.trailing_zeros();
    let odd = if is_signed {
        divisor.ashr(zeros)
    } else {
        divisor.lshr(zeros)
    }
    .unsigned();
    let mut inverse = odd;
    for _ in 0..6 {
        inverse = inverse.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(inverse)));
    }
    let shifted = shift(b, if is_signed { AShr } else { LShr }, dividend, zeros);
    b.binary(Mul, shifted, like(b, dividend, inverse))
}

/// 2 to the `power` over the divisor, rounded up, and by how much its product with the divisor is
/// too large.
fn reciprocal(power: u32, divisor: u128) -> (u128, u128) {
    let factor = (1u128 << power).div_ceil(divisor);
    (factor, factor * divisor - (1 << power))
}

/// The upper half of a product, shifted right by `extra` more.
fn high_product(b: &mut Builder, value: Value, factor: u128, extra: u32, is_signed: bool) -> Value {
    let bits = width(b, value);
    let ty = b.f.ty(value);
    let wide_bits = if ty.is_vector() {
        2 * bits
    } else {
        2 * bits.next_power_of_two().max(32)
    };
    let [wide, factor] =
        [value, like(b, value, factor)].map(|it| with_width(b, it, wide_bits, is_signed));
    let product = b.binary(Mul, wide, factor);
    let last_shift = if is_signed { AShr } else { LShr };
    if wide_bits == 64 && !ty.is_vector() {
        let high = shift(b, last_shift, product, bits + extra);
        return b.resize(high, ty, false);
    }
    let high = shift(b, LShr, product, bits);
    let high = b.resize(high, ty, false);
    shift(b, last_shift, high, extra)
}

fn unsigned_quotient(b: &mut Builder, dividend: Value, divisor: u128) -> Value {
    let bits = width(b, dividend);
    let log = divisor.ilog2();
    if divisor.is_power_of_two() {
        return shift(b, LShr, dividend, log);
    }
    if log == bits - 1 {
        let fits = b.icmp(IntPredicate::Uge, dividend, like(b, dividend, divisor));
        return b.resize(fits, b.f.ty(dividend), false);
    }
    let (factor, excess) = reciprocal(bits + log, divisor);
    if excess <= 1 << log {
        return high_product(b, dividend, factor, log, false);
    }
    // A dividend that is shifted first is smaller, and so allows a greater excess.
    let zeros = divisor.trailing_zeros();
    if zeros > 0 {
        let (factor, _) = reciprocal(bits + log - zeros, divisor >> zeros);
        let shifted = shift(b, LShr, dividend, zeros);
        return high_product(b, shifted, factor, log - zeros, false);
    }
    // This factor has one bit too many, which adds the dividend once more. Halving the difference
    // first keeps that sum from wrapping.
    let (factor, _) = reciprocal(bits + log + 1, divisor);
    let high = high_product(b, dividend, factor, 0, false);
    let difference = b.binary(Sub, dividend, high);
    let half = shift(b, LShr, difference, 1);
    let sum = b.binary(Add, half, high);
    shift(b, LShr, sum, log)
}

/// For a positive divisor. Shifts round down, so negative quotients are corrected.
fn signed_quotient(b: &mut Builder, dividend: Value, divisor: u128) -> Value {
    let bits = width(b, dividend);
    let log = divisor.ilog2();
    if divisor == 1 {
        return dividend;
    }
    if divisor.is_power_of_two() {
        let signs = shift(b, AShr, dividend, if log == 1 { 0 } else { bits - 1 });
        let bias = shift(b, LShr, signs, bits - log);
        let biased = b.binary(Add, dividend, bias);
        return shift(b, AShr, biased, log);
    }
    let (factor, excess) = reciprocal(bits + log - 1, divisor);
    let floor = if excess <= 1 << log {
        high_product(b, dividend, factor, log - 1, true)
    } else {
        // As a signed number, this factor is too small by 2 to the power of its width.
        let (factor, _) = reciprocal(bits + log, divisor);
        let high = high_product(b, dividend, factor, 0, true);
        let sum = b.binary(Add, high, dividend);
        shift(b, AShr, sum, log)
    };
    let is_negative = shift(b, LShr, dividend, bits - 1);
    b.binary(Add, floor, is_negative)
}
