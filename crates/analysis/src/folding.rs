//! What an instruction gives if some values are taken to be constants. The inliner, the unroller
//! and constant propagation each have their own idea of which are.

use planish_ir::{Code, InstId, Opcode, Value};
use smallvec::SmallVec;

/// The result of an operation without effects, or of a load from constant memory, if `known` gives
/// a constant for each operand.
#[inline]
pub fn fold_assuming<'m>(
    f: &impl Code<'m>,
    inst: InstId,
    known: impl Fn(Value) -> Option<Value>,
) -> Option<Value> {
    let op = f.op(inst);
    if op.opcode == Opcode::Load && op.is_simple() {
        return planish_fold::fold_load(f.module(), known(f.operand(inst, 0))?, op.ty);
    }
    let intrinsic = f.intrinsic(inst).filter(|_| !op.has_bundles());
    if !op.opcode.is_pure() && intrinsic.is_none() {
        return None;
    }
    let mut operands = SmallVec::<[Value; 4]>::new();
    for &operand in f.operands(inst) {
        operands.push(known(operand)?);
    }
    let Some(intrinsic) = intrinsic else {
        return planish_fold::fold_in(f, op, &operands);
    };
    let result = planish_fold::fold_call_in(f, intrinsic, op.flags, op.ty, &operands[1..])?;
    f.is_removable(inst).then_some(result)
}
