//! Integer operations that SPIR-V lacks, or lacks at some widths, in terms of simpler ones.

use planish_builder::Builder;
use planish_expand::{pair, width};
use planish_ir::IntPredicate::Ne;
use planish_ir::Opcode::{AShr, And, Mul, Or, Xor};
use planish_ir::{Code, InstId, Intrinsic, Opcode};
use planish_legalize::conversions;
use planish_legalize::integers::{divide, widen};

use super::{Rewrite, Rewritten, call_builtin, is_odd};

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
        Opcode::UiToFp | Opcode::SiToFp => Some(conversions::from_wide_integer),
        Opcode::FpToUi | Opcode::FpToSi => Some(conversions::to_wide_integer),
        opcode => opcode.is_division().then_some(divide),
    }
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
