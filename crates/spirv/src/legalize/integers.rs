//! Integer operations that SPIR-V lacks, or lacks at some widths, in terms of simpler ones.

use planish_fold::Builder;
use planish_ir::IntPredicate::{Eq, Ne, Sgt, Slt, Uge, Ugt, Ult};
use planish_ir::Opcode::{AShr, Add, And, LShr, Mul, Or, Shl, Sub, UDiv, URem, Xor};
use planish_ir::{Code, Flags, InstId, Intrinsic, Opcode, Type, Value};

use super::{NOTHING, Rewrite, Rewritten, call_builtin, floats, is_odd, loops};
use crate::legality::container;

pub(super) fn width(b: &Builder, value: Value) -> u32 {
    b.module.scalar_width(b.f.ty(value)).expect("an integer")
}

/// The value with each lane extended or truncated to `bits`.
pub(super) fn with_width(b: &mut Builder, value: Value, bits: u32, signed: bool) -> Value {
    b.resize(value, b.module.with_element(b.f.ty(value), Type::int(bits)), signed)
}

/// A struct of two members.
pub(super) fn pair(b: &mut Builder, ty: Type, first: Value, second: Value) -> Value {
    let half = b.insert_value(Value::poison(ty), first, &[0]);
    b.insert_value(half, second, &[1])
}

pub(super) fn is_negative(b: &mut Builder, value: Value) -> Value {
    b.icmp(Slt, value, b.int_like(value, 0))
}

pub(super) fn negate_if(b: &mut Builder, condition: Value, value: Value) -> Value {
    let negated = b.binary(Sub, b.int_like(value, 0), value);
    b.select(condition, negated, value)
}

/// For an instruction whose result or first operand is an integer of no machine width.
pub(super) fn plan<'m>(f: &impl Code<'m>, inst: InstId) -> Option<Rewrite> {
    let (module, op, first) = (f.module(), f.op(inst), f.ty(f.operand(inst, 0)));
    let bits =
        [first, op.ty].into_iter().find(|&ty| is_odd(module, ty)).and_then(|ty| module.scalar_width(ty))?;
    match op.opcode {
        Opcode::Select | Opcode::FCmp | Opcode::Trunc | Opcode::ZExt | Opcode::SExt => None,
        Opcode::ICmp if !is_odd(module, first) || (bits == 1 && op.int_predicate().is_equality()) => None,
        And | Or | Xor if bits == 1 => None,
        Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::IntToPtr => Some(widen),
        _ if bits < 64 => Some(widen),
        Opcode::UiToFp | Opcode::SiToFp => Some(floats::from_wide_integer),
        Opcode::FpToUi | Opcode::FpToSi => Some(floats::to_wide_integer),
        opcode => opcode.is_division().then_some(divide),
    }
}

/// Does the operation at a machine width.
fn widen(b: &mut Builder, inst: InstId) -> Rewritten {
    let (module, op, mut operands) = (b.module, b.f.op(inst), b.f.copy_operands(inst));
    let signed = matches!(op.opcode, Opcode::SDiv | Opcode::SRem | AShr | Opcode::SiToFp)
        || (op.opcode == Opcode::ICmp && op.int_predicate().is_signed());
    let widened = |ty| module.scalar_width(ty).map_or(ty, |bits| module.with_element(ty, container(bits)));
    for operand in &mut operands {
        *operand = b.resize(*operand, widened(b.f.ty(*operand)), signed);
    }
    let ty = if op.opcode == Opcode::ICmp { op.ty } else { widened(op.ty) };
    let result = b.emit(op.with_type(ty).with_flags(Flags::NONE), &operands);
    Ok(b.resize(result, op.ty, false))
}

/// Switches on a machine integer: the value itself if it fits, and otherwise the number of its case.
pub(super) fn switch(b: &mut Builder, inst: InstId) -> Rewritten {
    let (module, mut operands) = (b.module, b.f.copy_operands(inst));
    let (value, bits) = (operands[0], width(b, operands[0]));
    if bits < 64 {
        operands.iter_mut().step_by(2).for_each(|number| *number = b.resize(*number, container(bits), false));
    } else {
        operands[0] = module.zero(Type::I32);
        for index in (2..operands.len()).step_by(2) {
            let matches = b.icmp(Eq, value, operands[index]);
            operands[index] = module.int(Type::I32, index as i64);
            operands[0] = b.select(matches, operands[index], operands[0]);
        }
    }
    b.insert(b.f.op(inst), &operands);
    Ok(NOTHING)
}

/// Long division, one bit a turn. The quotient moves in from the right as the dividend moves out.
fn divide(b: &mut Builder, inst: InstId) -> Rewritten {
    let (opcode, operands) = (b.f.opcode(inst), [0, 1].map(|index| b.f.operand(inst, index)));
    let (ty, bits, signed) =
        (b.f.op(inst).ty, width(b, operands[0]), matches!(opcode, Opcode::SDiv | Opcode::SRem));
    let [dividend, divisor] =
        operands.map(|it| if signed { b.apply(Intrinsic::Abs, &[it, Value::FALSE]) } else { it });
    let start = [dividend, b.module.zero(ty), b.module.int(Type::I32, bits.into())];
    let [quotient, remainder, _] = loops::repeat(b, Value::TRUE, start, |b, [rest, remainder, turns]| {
        let (top, doubled) = (b.binary_by(LShr, rest, (bits - 1).into()), b.binary_by(Shl, remainder, 1));
        let remainder = b.binary(Or, doubled, top);
        let (fits, reduced) = (b.icmp(Uge, remainder, divisor), b.binary(Sub, remainder, divisor));
        let (rest, bit, turns) =
            (b.binary_by(Shl, rest, 1), b.resize(fits, ty, false), b.binary_by(Sub, turns, 1));
        (
            b.icmp(Ne, turns, b.int_like(turns, 0)),
            [b.binary(Or, rest, bit), b.select(fits, reduced, remainder), turns],
        )
    });
    let (result, sign) = match opcode {
        UDiv => return Ok(quotient),
        URem => return Ok(remainder),
        Opcode::SDiv => (quotient, b.binary(Xor, operands[0], operands[1])),
        _ => (remainder, operands[0]),
    };
    let negative = is_negative(b, sign);
    Ok(negate_if(b, negative, result))
}

/// The intrinsics from `llvm.abs` to `llvm.umul.fix`.
pub(super) fn intrinsic(b: &mut Builder, call: InstId) -> Rewritten {
    use Intrinsic::*;
    let (intrinsic, ty, args) =
        (b.f.intrinsic(call).expect("an intrinsic"), b.f.op(call).ty, b.f.args(call).to_vec());
    let (lhs, rhs) = (args[0], args[args.len().min(2) - 1]);
    let signed = intrinsic.name().starts_with('s');
    let (greater, less) = if signed { (Sgt, Slt) } else { (Ugt, Ult) };
    Ok(match intrinsic {
        Abs => {
            let negative = is_negative(b, lhs);
            negate_if(b, negative, lhs)
        }
        SMax | UMax | SMin | UMin => {
            let keeps = b.icmp(if matches!(intrinsic, SMax | UMax) { greater } else { less }, lhs, rhs);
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
                let (sign, least) = (b.binary_by(AShr, lhs, top), b.binary_by(Shl, b.int_like(lhs, 1), top));
                let greatest = b.not(least);
                b.binary(Xor, sign, greatest)
            } else {
                b.int_like(lhs, if intrinsic == USubSat { 0 } else { -1 })
            };
            b.select(overflows, bound, result)
        }
        SMulFix | UMulFix => {
            let product = full_product(b, lhs, rhs, signed);
            let scaled = b.binary_by(LShr, product, b.module.as_i64(args[2]).unwrap_or(0));
            b.resize(scaled, ty, false)
        }
        _ => return Err(super::intrinsics::UNKNOWN.into()),
    })
}

fn full_product(b: &mut Builder, lhs: Value, rhs: Value, signed: bool) -> Value {
    let [lhs, rhs] = [lhs, rhs].map(|factor| with_width(b, factor, 2 * width(b, factor), signed));
    b.binary(Mul, lhs, rhs)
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
            let (fell, negative) =
                (b.icmp(if opcode == Add { Slt } else { Sgt }, result, lhs), is_negative(b, rhs));
            b.binary(Xor, fell, negative)
        }
        (Shl, _) => {
            let back = b.binary(if signed { AShr } else { LShr }, result, rhs);
            b.icmp(Ne, back, lhs)
        }
        _ if matches!(bits, 32 | 64) && !b.f.ty(lhs).is_vector() => {
            // Drivers that lack `OpUMulExtended` have `mul_hi`.
            let high = call_builtin(
                b,
                if signed { "ocl_s_mul_hi" } else { "ocl_u_mul_hi" },
                b.f.ty(lhs),
                &[lhs, rhs],
            );
            let extension =
                if signed { b.binary_by(AShr, result, (bits - 1).into()) } else { b.int_like(lhs, 0) };
            b.icmp(Ne, high, extension)
        }
        _ => {
            let (exact, wrapped) =
                (full_product(b, lhs, rhs, signed), with_width(b, result, 2 * bits, signed));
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
        let (upper, lower) = (b.binary_by(LShr, result, shift), b.binary(And, result, mask));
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
    let mut total = b.module.int(counter, if intrinsic == Intrinsic::CtPop { 0 } else { bits.into() });
    for start in starts {
        let piece = b.binary_by(LShr, value, start);
        let piece = b.resize(piece, counter, false);
        total = if intrinsic == Intrinsic::CtPop {
            let ones = b.apply(intrinsic, &[piece]);
            b.binary(Add, total, ones)
        } else {
            let (zeros, is_empty) =
                (b.apply(intrinsic, &[piece, Value::FALSE]), b.icmp(Eq, piece, b.int_like(piece, 0)));
            let skipped =
                if intrinsic == Intrinsic::Cttz { start } else { i64::from(bits) - start - i64::from(step) };
            let zeros = b.binary_by(Add, zeros, skipped);
            b.select(is_empty, total, zeros)
        };
    }
    with_width(b, total, bits, false)
}

fn funnel_shift(b: &mut Builder, left: bool, [high, low]: [Value; 2], amount: Value) -> Value {
    let bits = i64::from(width(b, high));
    let ((kept, toward), (other, away)) =
        if left { ((high, Shl), (low, LShr)) } else { ((low, LShr), (high, Shl)) };
    if bits == 1 {
        return kept;
    }
    let amount = if bits.count_ones() == 1 {
        b.binary_by(And, amount, bits - 1)
    } else {
        b.binary_by(URem, amount, bits)
    };
    // Two shifts, since one by the whole width would be poison.
    let (rest, other) = (b.binary(Sub, b.int_like(amount, bits - 1), amount), b.binary_by(away, other, 1));
    let (kept, other) = (b.binary(toward, kept, amount), b.binary(away, other, rest));
    b.binary(Or, kept, other)
}
