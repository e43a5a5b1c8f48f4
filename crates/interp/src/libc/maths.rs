//! The functions of `math.h` that compute what an instruction or an intrinsic does. None sets
//! `errno`.

use planish_ir::{Flags, Intrinsic, Op, Opcode, Type};

use super::Call;
use crate::lane::Lanes;
use crate::operations::Operation;
use crate::stop::Flow;

/// The operation of a function without its `f` or `l`, and how many floats it takes.
fn operation(name: &str, flags: Flags) -> Option<(Operation, usize)> {
    use Intrinsic::*;
    let intrinsic = match name {
        "fmod" => {
            return Some((
                Operation::Instruction(Op::new(Opcode::FRem, Type::VOID).with_flags(flags)),
                2,
            ));
        }
        "fmin" => MinNum,
        "fmax" => MaxNum,
        "fmuladd" | "powi" | "minnum" | "maxnum" | "minimum" | "maximum" | "canonicalize" => {
            return None;
        }
        _ => Intrinsic::from_name(name.as_bytes())
            .filter(|&intrinsic| intrinsic.is_float_function() || intrinsic == Ldexp)?,
    };
    let floats = match intrinsic {
        Fma => 3,
        CopySign | MinNum | MaxNum | ATan2 | Pow => 2,
        _ => 1,
    };
    Some((Operation::Intrinsic(intrinsic, flags), floats))
}

pub(super) fn call(call: &mut Call, name: &[u8], flags: Flags) -> Flow<Option<Lanes>> {
    let Some(name) = str::from_utf8(name).ok().filter(|_| call.result.is_float()) else {
        return Ok(None);
    };
    let found = operation(name, flags).or_else(|| operation(name.strip_suffix(['f', 'l'])?, flags));
    let Some((operation, floats)) = found else {
        return Ok(None);
    };
    let Some((floats, rest)) = call.args.split_at_checked(floats) else {
        return Ok(None);
    };
    let fits = floats.iter().all(|arg| arg.ty == call.result)
        && rest.len() == usize::from(name.starts_with("ldexp"))
        && rest.iter().all(|arg| arg.ty.is_int());
    fits.then(|| call.machine.lanewise(operation, call.result, call.args))
        .transpose()
}
