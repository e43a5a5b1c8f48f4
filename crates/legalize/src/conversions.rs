//! Conversions between floats and integers that are wider than any that the target converts.

use planish_builder::Builder;
use planish_expand::{Format, is_negative, negate, negate_if, width, with_width};
use planish_ir::Opcode::{LShr, Or, Shl, Sub};
use planish_ir::{Code, FloatPredicate, InstId, IntPredicate, Intrinsic, Opcode, Type, Value};

use crate::Rewritten;

/// `value` times 2 to the power of `exponent`.
pub fn scale(b: &mut Builder, value: Value, exponent: Value) -> Value {
    let overloads = [b.f.ty(value), b.f.ty(exponent)];
    b.intrinsic(Intrinsic::Ldexp, &overloads, &[value, exponent])
}

/// The bits of an integer that holds all digits of a float, and two more to round by.
fn digit_bits(float: Type) -> u32 {
    if float.float_kind().is_some_and(|kind| kind.is_wide()) {
        128
    } else {
        64
    }
}

/// Converts the top digits, with a sticky bit for the rest, and scales the result.
pub fn from_wide_integer(b: &mut Builder, inst: InstId) -> Rewritten {
    let op = b.f.op(inst);
    let value = b.f.operand(inst, 0);
    let digits = digit_bits(op.ty);
    let negative = match op.opcode {
        Opcode::SiToFp => is_negative(b, value),
        _ => Value::FALSE,
    };
    let magnitude = negate_if(b, negative, value);
    let zeros = b.apply(Intrinsic::Ctlz, &[magnitude, Value::FALSE]);
    let zeros = with_width(b, zeros, 32, false);
    let most_dropped = b.int_like(zeros, (width(b, value) - digits).into());
    let dropped = b.apply(Intrinsic::USubSat, &[most_dropped, zeros]);

    let shift = b.resize(dropped, b.f.ty(value), false);
    let top = b.binary(LShr, magnitude, shift);
    let restored = b.binary(Shl, top, shift);
    let inexact = b.icmp(IntPredicate::Ne, restored, magnitude);
    let [top, sticky] = [top, inexact].map(|part| b.resize(part, Type::int(digits), false));
    let top = b.binary(Or, top, sticky);

    let rounded = b.cast(Opcode::UiToFp, top, op.ty);
    let result = scale(b, rounded, dropped);
    let negated = negate(b, result);
    Ok(b.select(negative, negated, result))
}

/// Scales the number down until its digits fit an integer, converts it, and shifts it back.
pub fn to_wide_integer(b: &mut Builder, inst: InstId) -> Rewritten {
    let ty = b.f.op(inst).ty;
    let value = b.f.operand(inst, 0);
    let format = Format::of(b, b.f.ty(value)).ok_or("the target has no such float")?;
    let digits = digit_bits(format.ty);
    let magnitude = b.apply(Intrinsic::FAbs, &[value]);

    let bits = b.cast(Opcode::Bitcast, magnitude, Type::int(format.bits));
    let exponent = b.binary_by(LShr, bits, format.fraction_bits.into());
    let exponent = with_width(b, exponent, 32, false);
    let highest_kept = b.int_like(exponent, i64::from(format.bias() + digits - 1));
    let dropped = b.apply(Intrinsic::USubSat, &[exponent, highest_kept]);

    let down = b.binary(Sub, b.int_like(dropped, 0), dropped);
    let scaled = scale(b, magnitude, down);
    let top = b.cast(Opcode::FpToUi, scaled, Type::int(digits));
    let [top, dropped] = [top, dropped].map(|part| b.resize(part, ty, false));
    let result = b.binary(Shl, top, dropped);
    let negative = b.fcmp(FloatPredicate::Olt, value, b.module.zero(format.ty));
    Ok(negate_if(b, negative, result))
}

/// `llvm.powi` and `llvm.ldexp`, with the 32-bit exponent that libraries take.
pub fn with_word_exponent(b: &mut Builder, call: InstId) -> Rewritten {
    let value = b.f.args(call)[0];
    let mut exponent = b.f.args(call)[1];
    if width(b, exponent) > 32 {
        // The bounds keep the parity, which gives a power its sign.
        let odd = b.binary_by(Opcode::And, exponent, 1);
        let greatest = b.int_like(exponent, (i32::MAX - 1).into());
        let least = b.int_like(exponent, i32::MIN.into());
        exponent = b.apply(Intrinsic::SMin, &[exponent, greatest]);
        exponent = b.apply(Intrinsic::SMax, &[exponent, least]);
        exponent = b.binary(Or, exponent, odd);
    }
    let exponent = with_width(b, exponent, 32, true);
    let intrinsic = b.f.intrinsic(call).expect("an intrinsic");
    let overloads = [b.f.ty(value), b.f.ty(exponent)];
    Ok(b.intrinsic(intrinsic, &overloads, &[value, exponent]))
}
