//! The intrinsics that only speak to the optimiser, and so need no code.

use planish_ir::Intrinsic::{self, *};
use planish_ir::{Code, InstId, Module, Type, Value};

use crate::{NOTHING, Rewrite};

/// What takes the place of a call, if it is such an intrinsic.
pub fn result<'m>(f: &impl Code<'m>, call: InstId, intrinsic: Intrinsic) -> Option<Value> {
    let module: &Module = f.module();
    let ty: Type = f.op(call).ty;
    Some(match intrinsic {
        Assume | DoNothing | SideEffect | FakeUse | PseudoProbe | NoAliasScopeDecl
        | VarAnnotation | InvariantEnd => NOTHING,
        Expect | ExpectWithProbability | SsaCopy | ArithmeticFence => f.args(call)[0],
        Annotation | PtrAnnotation | LaunderInvariantGroup | StripInvariantGroup => f.args(call)[0],
        IsConstant | InvariantStart => module.zero(ty),
        AllowRuntimeCheck | AllowUbsanCheck | WidenableCondition => Value::TRUE,
        ObjectSize => {
            let wants_lower_bound = f.args(call)[1] == Value::TRUE;
            module.int(ty, if wants_lower_bound { 0 } else { -1 })
        }
        _ => return None,
    })
}

/// Replaces a call that has a [`result`].
pub const REMOVE: Rewrite = |b, call| {
    let intrinsic = b.f.intrinsic(call).expect("an intrinsic");
    Ok(result(b.f, call, intrinsic).expect("a marker"))
};
