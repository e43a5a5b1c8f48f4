//! Functions that may read subnormal floats as zero, where arithmetic on those is not to be folded.

use planish_ir::{Code, Flags, Intrinsic, Op, Opcode, Type, Value};

use crate::constant::fold_intrinsic;
use crate::{fold, to_float};

/// Whether the function treats subnormals as IEEE 754 does, as operands and as results.
pub fn keeps_subnormals<'m>(f: &impl Code<'m>) -> bool {
    let is_ieee = |mode: &[u8]| mode.split(|&byte| byte == b',').all(|part| part == b"ieee");
    ["denormal-fp-math", "denormal-fp-math-f32"]
        .iter()
        .all(|key| f.attrs().string(f.module(), key).is_none_or(is_ieee))
}

/// Whether a constant is a subnormal that the function may read as zero.
pub fn meets_flushed_subnormal<'m>(f: &impl Code<'m>, constants: &[Value]) -> bool {
    let module = f.module();
    let is_subnormal =
        |&lane: &Value| to_float(module, lane).is_some_and(|float| float.is_subnormal());
    let lanes = |value| {
        module
            .as_constant(value)
            .map_or(&[][..], |constant| constant.operands())
    };
    constants
        .iter()
        .any(|value| is_subnormal(value) || lanes(*value).iter().any(is_subnormal))
        && !keeps_subnormals(f)
}

/// [`fold`] for an instruction of the function `f`.
#[inline]
pub fn fold_in<'m>(f: &impl Code<'m>, op: Op, operands: &[Value]) -> Option<Value> {
    let may_flush = op.opcode.is_float_binary()
        || matches!(op.opcode, Opcode::FCmp | Opcode::FpExt | Opcode::FpTrunc);
    if may_flush && meets_flushed_subnormal(f, operands) {
        None
    } else {
        fold(f.module(), op, operands)
    }
}

/// The constant that a call of an intrinsic in `f` gives, if planish can tell. All arguments must
/// be constants.
pub fn fold_call_in<'m>(
    f: &impl Code<'m>,
    intrinsic: Intrinsic,
    flags: Flags,
    ty: Type,
    args: &[Value],
) -> Option<Value> {
    if meets_flushed_subnormal(f, args) {
        None
    } else {
        fold_intrinsic(f.module(), intrinsic, flags, ty, args)
    }
}
