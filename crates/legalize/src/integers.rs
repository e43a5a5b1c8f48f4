//! Operations on integers of widths that a machine lacks.

use planish_builder::Builder;
use planish_expand::{is_negative, negate_if, repeat, width};
use planish_ir::IntPredicate::{Eq, Ne, Uge};
use planish_ir::Opcode::{AShr, LShr, Or, Shl, Sub, Xor};
use planish_ir::{Code, Flags, InstId, Intrinsic, Opcode, Type, Value};

use crate::{NOTHING, Rewritten};

/// The narrowest integer of 8, 16, 32 or 64 bits that has at least `width` bits, up to 64.
pub fn container(width: u32) -> Type {
    Type::int(width.next_power_of_two().clamp(8, 64))
}

/// Does the operation on the containers of its integers.
///
/// ```text
/// %s = add i3 %a, %b          %w = add i8 (zext %a), (zext %b)
///                             %s = trunc i8 %w to i3
/// ```
pub fn widen(b: &mut Builder, inst: InstId) -> Rewritten {
    let module = b.module;
    let op = b.f.op(inst);
    let is_signed = match op.opcode {
        Opcode::ICmp => op.int_predicate().is_signed(),
        opcode => matches!(opcode, Opcode::SDiv | Opcode::SRem | AShr | Opcode::SiToFp),
    };
    let widened = |ty| match module.scalar_width(ty) {
        Some(bits) => module.with_element(ty, container(bits)),
        None => ty,
    };
    let mut operands = b.f.copy_operands(inst);
    for operand in &mut operands {
        *operand = b.resize(*operand, widened(b.f.ty(*operand)), is_signed);
    }
    let ty = match op.opcode {
        Opcode::ICmp => op.ty,
        _ => widened(op.ty),
    };
    let result = b.emit(op.with_type(ty).with_flags(Flags::NONE), &operands);
    Ok(b.resize(result, op.ty, false))
}

/// Switches on a machine integer: the value itself if it fits, and otherwise the number of its
/// case.
pub fn switch(b: &mut Builder, inst: InstId) -> Rewritten {
    let module = b.module;
    let mut operands = b.f.copy_operands(inst);
    let value = operands[0];
    let bits = width(b, value);
    if bits < 64 {
        for number in operands.iter_mut().step_by(2) {
            *number = b.resize(*number, container(bits), false);
        }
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

/// A division or a remainder of any width, by a loop.
pub fn divide(b: &mut Builder, inst: InstId) -> Rewritten {
    let opcode = b.f.opcode(inst);
    let lhs = b.f.operand(inst, 0);
    let rhs = b.f.operand(inst, 1);
    if matches!(opcode, Opcode::UDiv | Opcode::URem) {
        let [quotient, remainder] = long_division(b, lhs, rhs);
        return Ok(if opcode == Opcode::UDiv {
            quotient
        } else {
            remainder
        });
    }
    let [dividend, divisor] = [lhs, rhs].map(|it| b.apply(Intrinsic::Abs, &[it, Value::FALSE]));
    let [quotient, remainder] = long_division(b, dividend, divisor);
    let (magnitude, sign) = match opcode {
        Opcode::SDiv => (quotient, b.binary(Xor, lhs, rhs)),
        _ => (remainder, lhs),
    };
    let negative = is_negative(b, sign);
    Ok(negate_if(b, negative, magnitude))
}

/// One bit a turn. The quotient moves in from the right as the dividend moves out.
fn long_division(b: &mut Builder, dividend: Value, divisor: Value) -> [Value; 2] {
    let ty = b.f.ty(dividend);
    let bits = i64::from(width(b, dividend));
    let start = [dividend, b.module.zero(ty), b.module.int(Type::I32, bits)];
    let [quotient, remainder, _] = repeat(b, Value::TRUE, start, |b, [rest, remainder, turns]| {
        let top = b.binary_by(LShr, rest, bits - 1);
        let doubled = b.binary_by(Shl, remainder, 1);
        let remainder = b.binary(Or, doubled, top);
        let fits = b.icmp(Uge, remainder, divisor);
        let reduced = b.binary(Sub, remainder, divisor);
        let rest = b.binary_by(Shl, rest, 1);
        let bit = b.resize(fits, ty, false);
        let turns = b.binary_by(Sub, turns, 1);
        let again = b.icmp(Ne, turns, b.int_like(turns, 0));
        let rest = b.binary(Or, rest, bit);
        (again, [rest, b.select(fits, reduced, remainder), turns])
    });
    [quotient, remainder]
}
