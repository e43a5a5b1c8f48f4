//! What an instruction gives if some values are taken to be constants. The inliner, the unroller and
//! constant propagation each have their own idea of which are.

use planish_ir::{Code, InstId, Opcode, Value};
use smallvec::SmallVec;

/// The result of an operation without effects, or of a load from constant memory.
pub(crate) fn folded<'m>(
    f: &impl Code<'m>,
    inst: InstId,
    known: impl Fn(Value) -> Option<Value>,
) -> Option<Value> {
    let (module, op) = (f.module(), f.op(inst));
    if op.opcode == Opcode::Load {
        return planish_fold::fold_load(module, known(f.operand(inst, 0)).filter(|_| op.is_simple())?, op.ty);
    }
    let intrinsic = f.intrinsic(inst).filter(|_| !op.has_bundles());
    if !op.opcode.is_pure() && intrinsic.is_none() {
        return None;
    }
    let operands: SmallVec<[Value; 4]> =
        f.operands(inst).iter().map(|&operand| known(operand)).collect::<Option<_>>()?;
    match intrinsic {
        Some(intrinsic) => planish_fold::fold_call_in(f, intrinsic, op.flags, op.ty, &operands[1..])
            .filter(|_| f.is_removable(inst)),
        None => planish_fold::fold_in(f, op, &operands),
    }
}
