//! Integer intrinsics.

use planish_builder::Builder;
use planish_ir::IntPredicate::{Eq, Ne, Sgt, Slt, Ugt, Ult};
use planish_ir::Opcode::{AShr, Add, And, LShr, Mul, Or, SDiv, SRem, Shl, Sub, UDiv, URem, Xor};
use planish_ir::{Code, InstId, Intrinsic, Opcode, Type, Value};

use crate::pair;

pub fn width(b: &Builder, value: Value) -> u32 {
    b.module.scalar_width(b.f.ty(value)).expect("an integer")
}

/// The value with each lane extended or truncated to `bits`.
pub fn with_width(b: &mut Builder, value: Value, bits: u32, signed: bool) -> Value {
    b.resize(
        value,
        b.module.with_element(b.f.ty(value), Type::int(bits)),
        signed,
    )
}

pub fn is_negative(b: &mut Builder, value: Value) -> Value {
    b.icmp(Slt, value, b.int_like(value, 0))
}

pub fn negate_if(b: &mut Builder, condition: Value, value: Value) -> Value {
    let negated = b.binary(Sub, b.int_like(value, 0), value);
    b.select(condition, negated, value)
}

/// The intrinsics from `llvm.abs` to `llvm.udiv.fix.sat`.
pub(crate) fn intrinsic(b: &mut Builder, call: InstId, intrinsic: Intrinsic) -> Option<Value> {
    use Intrinsic::*;
    let (ty, args) = (b.f.op(call).ty, b.f.args(call).to_vec());
    let (lhs, rhs) = (args[0], args[args.len().min(2) - 1]);
    let signed = intrinsic.name().starts_with('s');
    let (greater, less) = if signed { (Sgt, Slt) } else { (Ugt, Ult) };
    Some(match intrinsic {
        Abs => {
            let negative = is_negative(b, lhs);
            negate_if(b, negative, lhs)
        }
        SMax | UMax | SMin | UMin => {
            let keeps = b.icmp(
                if matches!(intrinsic, SMax | UMax) {
                    greater
                } else {
                    less
                },
                lhs,
                rhs,
            );
            b.select(keeps, lhs, rhs)
        }
        SCmp | UCmp => {
            let (above, below) = (b.icmp(greater, lhs, rhs), b.icmp(less, lhs, rhs));
            let (above, below) = (b.resize(above, ty, false), b.resize(below, ty, true));
            b.binary(Or, above, below)
        }
        BitReverse => reverse(b, lhs, 1),
        BSwap => reverse(b, lhs, 8),
        CtPop | Ctlz | Cttz => count_bits(b, intrinsic, lhs),
        FShl | FShr => funnel_shift(b, intrinsic == FShl, [lhs, rhs], args[2]),
        SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow => {
            let (result, overflows) = with_overflow(b, intrinsic, lhs, rhs);
            pair(b, ty, result, overflows)
        }
        SAddSat | UAddSat | SSubSat | USubSat | SShlSat | UShlSat => {
            let (result, overflows) = with_overflow(b, intrinsic, lhs, rhs);
            let bound = if signed {
                let top = i64::from(width(b, lhs)) - 1;
                let (sign, least) = (
                    b.binary_by(AShr, lhs, top),
                    b.binary_by(Shl, b.int_like(lhs, 1), top),
                );
                let greatest = b.not(least);
                b.binary(Xor, sign, greatest)
            } else {
                b.int_like(lhs, if intrinsic == USubSat { 0 } else { -1 })
            };
            b.select(overflows, bound, result)
        }
        ClMul => (0..width(b, lhs)).fold(b.int_like(lhs, 0), |sum, position| {
            let bit = b.binary_by(Shl, b.int_like(lhs, 1), position.into());
            let factor = b.binary(And, rhs, bit);
            let row = b.binary(Mul, lhs, factor);
            b.binary(Xor, sum, row)
        }),
        _ if intrinsic.family() == planish_ir::Family::FixedPoint => {
            fixed_point(b, intrinsic, [lhs, rhs], b.module.as_i64(args[2])?)
        }
        _ => return None,
    })
}

fn full_product(b: &mut Builder, lhs: Value, rhs: Value, signed: bool) -> Value {
    let [lhs, rhs] = [lhs, rhs].map(|factor| with_width(b, factor, 2 * width(b, factor), signed));
    b.binary(Mul, lhs, rhs)
}

/// Computes at twice the width, where the result is exact, and rounds down.
fn fixed_point(b: &mut Builder, intrinsic: Intrinsic, [lhs, rhs]: [Value; 2], scale: i64) -> Value {
    let (signed, bits) = (intrinsic.name().starts_with('s'), width(b, lhs));
    let widen = |b: &mut Builder, value| with_width(b, value, 2 * bits, signed);
    let mut result = if intrinsic.is_fixed_product() {
        let product = full_product(b, lhs, rhs, signed);
        b.binary_by(if signed { AShr } else { LShr }, product, scale)
    } else {
        let (dividend, divisor) = (widen(b, lhs), widen(b, rhs));
        let dividend = b.binary_by(Shl, dividend, scale);
        if signed {
            divide_down(b, dividend, divisor)
        } else {
            b.binary(UDiv, dividend, divisor)
        }
    };
    if intrinsic.name().ends_with(".sat") {
        let least = b.binary_by(Shl, b.int_like(lhs, signed.into()), (bits - 1).into());
        let greatest = b.not(least);
        let (least, greatest) = (widen(b, least), widen(b, greatest));
        result = b.apply(
            if signed {
                Intrinsic::SMin
            } else {
                Intrinsic::UMin
            },
            &[result, greatest],
        );
        if signed {
            result = b.apply(Intrinsic::SMax, &[result, least]);
        }
    }
    with_width(b, result, bits, false)
}

fn divide_down(b: &mut Builder, dividend: Value, divisor: Value) -> Value {
    let (quotient, remainder) = (
        b.binary(SDiv, dividend, divisor),
        b.binary(SRem, dividend, divisor),
    );
    let signs = b.binary(Xor, dividend, divisor);
    let (negative, inexact) = (
        is_negative(b, signs),
        b.icmp(Ne, remainder, b.int_like(remainder, 0)),
    );
    let (too_high, lower) = (
        b.binary(And, negative, inexact),
        b.binary_by(Sub, quotient, 1),
    );
    b.select(too_high, lower, quotient)
}

/// The wrapped result of a saturating or overflow intrinsic, and whether it wrapped.
fn with_overflow(b: &mut Builder, intrinsic: Intrinsic, lhs: Value, rhs: Value) -> (Value, Value) {
    let (signed, bits) = (intrinsic.name().starts_with('s'), width(b, lhs));
    let opcode = Opcode::from_name(&intrinsic.name()[1..4]).expect("add, sub, mul or shl");
    let result = b.binary(opcode, lhs, rhs);
    let overflows = match (opcode, signed) {
        (Add, false) => b.icmp(Ult, result, lhs),
        (Sub, false) => b.icmp(Ult, lhs, rhs),
        (Add | Sub, true) => {
            let (fell, negative) = (
                b.icmp(if opcode == Add { Slt } else { Sgt }, result, lhs),
                is_negative(b, rhs),
            );
            b.binary(Xor, fell, negative)
        }
        (Shl, _) => {
            let back = b.binary(if signed { AShr } else { LShr }, result, rhs);
            b.icmp(Ne, back, lhs)
        }
        _ => {
            let (exact, wrapped) = (
                full_product(b, lhs, rhs, signed),
                with_width(b, result, 2 * bits, signed),
            );
            b.icmp(Ne, exact, wrapped)
        }
    };
    (result, overflows)
}

/// Reverses the order of the groups of `unit` bits, by exchanging ever larger neighbours.
fn reverse(b: &mut Builder, value: Value, unit: u32) -> Value {
    let bits = width(b, value);
    let padded = bits.next_power_of_two().max(8);
    let mut result = with_width(b, value, padded, false);
    for shift in (unit.ilog2()..padded.ilog2()).map(|log| 1 << log) {
        // All ones over 3, 5, 17... is 0x55..., 0x33..., 0x0f...
        let power = b.binary_by(Shl, b.int_like(result, 1), shift);
        let divisor = b.binary_by(Add, power, 1);
        let mask = b.binary(UDiv, b.int_like(result, -1), divisor);
        let (upper, lower) = (
            b.binary_by(LShr, result, shift),
            b.binary(And, result, mask),
        );
        let (upper, lower) = (b.binary(And, upper, mask), b.binary_by(Shl, lower, shift));
        result = b.binary(Or, upper, lower);
    }
    let result = b.binary_by(LShr, result, (padded - bits).into());
    with_width(b, result, bits, false)
}

/// Counts in pieces of a machine width.
fn count_bits(b: &mut Builder, intrinsic: Intrinsic, value: Value) -> Value {
    let bits = width(b, value);
    let step = if bits <= 32 { 32 } else { 64 };
    let mut starts: Vec<i64> = (0..bits.into()).step_by(step as usize).collect();
    if intrinsic == Intrinsic::Cttz {
        starts.reverse();
    }
    let counter = b.module.with_element(b.f.ty(value), Type::int(step));
    let mut total = b.module.int(
        counter,
        if intrinsic == Intrinsic::CtPop {
            0
        } else {
            bits.into()
        },
    );
    for start in starts {
        let piece = b.binary_by(LShr, value, start);
        let piece = b.resize(piece, counter, false);
        total = if intrinsic == Intrinsic::CtPop {
            let ones = b.apply(intrinsic, &[piece]);
            b.binary(Add, total, ones)
        } else {
            let (zeros, is_empty) = (
                b.apply(intrinsic, &[piece, Value::FALSE]),
                b.icmp(Eq, piece, b.int_like(piece, 0)),
            );
            let skipped = if intrinsic == Intrinsic::Cttz {
                start
            } else {
                i64::from(bits) - start - i64::from(step)
            };
            let zeros = b.binary_by(Add, zeros, skipped);
            b.select(is_empty, total, zeros)
        };
    }
    with_width(b, total, bits, false)
}

fn funnel_shift(b: &mut Builder, left: bool, [high, low]: [Value; 2], amount: Value) -> Value {
    let bits = i64::from(width(b, high));
    let ((kept, toward), (other, away)) = if left {
        ((high, Shl), (low, LShr))
    } else {
        ((low, LShr), (high, Shl))
    };
    if bits == 1 {
        return kept;
    }
    let amount = if bits.count_ones() == 1 {
        b.binary_by(And, amount, bits - 1)
    } else {
        b.binary_by(URem, amount, bits)
    };
    // Two shifts, since one by the whole width would be poison.
    let (rest, other) = (
        b.binary(Sub, b.int_like(amount, bits - 1), amount),
        b.binary_by(away, other, 1),
    );
    let (kept, other) = (b.binary(toward, kept, amount), b.binary(away, other, rest));
    b.binary(Or, kept, other)
}
