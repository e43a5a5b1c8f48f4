//! Integer operations that SPIR-V lacks, or lacks at some widths, in terms of simpler ones.

use planish_builder::Builder;
use planish_expand::{is_negative, negate_if, pair, repeat, width};
use planish_ir::IntPredicate::{Eq, Ne, Uge};
use planish_ir::Opcode::{AShr, And, LShr, Mul, Or, Shl, Sub, UDiv, URem, Xor};
use planish_ir::{Code, Flags, InstId, Intrinsic, Opcode, Type, Value};

use super::{NOTHING, Rewrite, Rewritten, call_builtin, floats, is_odd};
use crate::legality::container;

/// For an instruction whose result or first operand is an integer of no machine width.
pub(super) fn plan<'m>(f: &impl Code<'m>, inst: InstId) -> Option<Rewrite> {
    let (module, op, first) = (f.module(), f.op(inst), f.ty(f.operand(inst, 0)));
    let bits = [first, op.ty]
        .into_iter()
        .find(|&ty| is_odd(module, ty))
        .and_then(|ty| module.scalar_width(ty))?;
    match op.opcode {
        Opcode::Select | Opcode::FCmp | Opcode::Trunc | Opcode::ZExt | Opcode::SExt => None,
        Opcode::ICmp
            if !is_odd(module, first) || (bits == 1 && op.int_predicate().is_equality()) =>
        {
            None
        }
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
    let signed = matches!(
        op.opcode,
        Opcode::SDiv | Opcode::SRem | AShr | Opcode::SiToFp
    ) || (op.opcode == Opcode::ICmp && op.int_predicate().is_signed());
    let widened = |ty| {
        module
            .scalar_width(ty)
            .map_or(ty, |bits| module.with_element(ty, container(bits)))
    };
    for operand in &mut operands {
        *operand = b.resize(*operand, widened(b.f.ty(*operand)), signed);
    }
    let ty = if op.opcode == Opcode::ICmp {
        op.ty
    } else {
        widened(op.ty)
    };
    let result = b.emit(op.with_type(ty).with_flags(Flags::NONE), &operands);
    Ok(b.resize(result, op.ty, false))
}

/// Switches on a machine integer: the value itself if it fits, and otherwise the number of its
/// case.
pub(super) fn switch(b: &mut Builder, inst: InstId) -> Rewritten {
    let (module, mut operands) = (b.module, b.f.copy_operands(inst));
    let (value, bits) = (operands[0], width(b, operands[0]));
    if bits < 64 {
        operands
            .iter_mut()
            .step_by(2)
            .for_each(|number| *number = b.resize(*number, container(bits), false));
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
    let (opcode, operands) = (
        b.f.opcode(inst),
        [0, 1].map(|index| b.f.operand(inst, index)),
    );
    let (ty, bits, signed) = (
        b.f.op(inst).ty,
        width(b, operands[0]),
        matches!(opcode, Opcode::SDiv | Opcode::SRem),
    );
    let [dividend, divisor] = operands.map(|it| {
        if signed {
            b.apply(Intrinsic::Abs, &[it, Value::FALSE])
        } else {
            it
        }
    });
    let start = [
        dividend,
        b.module.zero(ty),
        b.module.int(Type::I32, bits.into()),
    ];
    let [quotient, remainder, _] = repeat(b, Value::TRUE, start, |b, [rest, remainder, turns]| {
        let (top, doubled) = (
            b.binary_by(LShr, rest, (bits - 1).into()),
            b.binary_by(Shl, remainder, 1),
        );
        let remainder = b.binary(Or, doubled, top);
        let (fits, reduced) = (
            b.icmp(Uge, remainder, divisor),
            b.binary(Sub, remainder, divisor),
        );
        let (rest, bit, turns) = (
            b.binary_by(Shl, rest, 1),
            b.resize(fits, ty, false),
            b.binary_by(Sub, turns, 1),
        );
        (
            b.icmp(Ne, turns, b.int_like(turns, 0)),
            [
                b.binary(Or, rest, bit),
                b.select(fits, reduced, remainder),
                turns,
            ],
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

/// A product of two machine words with its overflow. Drivers that lack `OpUMulExtended` have
/// `mul_hi`.
pub(super) fn checked_product(b: &mut Builder, call: InstId) -> Rewritten {
    let (lhs, rhs) = (b.f.args(call)[0], b.f.args(call)[1]);
    let signed = b.f.intrinsic(call) == Some(Intrinsic::SMulOverflow);
    let name = if signed {
        "ocl_s_mul_hi"
    } else {
        "ocl_u_mul_hi"
    };
    let (low, high) = (
        b.binary(Mul, lhs, rhs),
        call_builtin(b, name, b.f.ty(lhs), &[lhs, rhs]),
    );
    let extension = if signed {
        b.binary_by(AShr, low, (width(b, lhs) - 1).into())
    } else {
        b.int_like(lhs, 0)
    };
    let overflows = b.icmp(Ne, high, extension);
    Ok(pair(b, b.f.op(call).ty, low, overflows))
}
