//! `lower-constant-intrinsics`: gives up on `llvm.is.constant` and `llvm.objectsize`, and removes the
//! paths that waited for a better answer.
//!
//! ```text
//! %known = call i1 @llvm.is.constant.i32(i32 %x)
//! br i1 %known, label %folded, label %general     br label %general
//! ```
//!
//! Linear in the size of the function.

use planish_analysis::{object_size, strip_constant_offset};
use planish_ir::{Code, Editor, InstId, Intrinsic, Value};

use crate::FunctionPass;
use crate::sccp::Sccp;

#[derive(Default)]
pub(crate) struct LowerConstants {
    solver: Sccp,
}

impl FunctionPass for LowerConstants {
    fn run(&mut self, f: &mut Editor) {
        let answers: Vec<_> = f.all_insts().filter_map(|call| Some((call, answer(f, call)?))).collect();
        for &(call, value) in &answers {
            f.replace_uses(call, value);
        }
        answers.iter().for_each(|answer| f.erase_if_dead(answer.0.into()));
        if !answers.is_empty() {
            self.solver.propagate_constants(f);
        }
    }
}

fn answer(f: &Editor, call: InstId) -> Option<Value> {
    match (f.intrinsic(call)?, f.args(call)) {
        (Intrinsic::IsConstant, &[value]) => Some(Value::bool(f.module.is_number(value))),
        (Intrinsic::ObjectSize, &[_, wants_least, ..]) => {
            let unknown = f.module.int(f.op(call).ty, if wants_least == Value::TRUE { 0 } else { -1 });
            Some(remaining_size(f, call).unwrap_or(unknown))
        }
        _ => None,
    }
}

/// What `llvm.objectsize` gives for a pointer to a fixed place in a known object.
pub(crate) fn remaining_size(f: &Editor, call: InstId) -> Option<Value> {
    let (pointer, ty) = (f.args(call)[0], f.op(call).ty);
    let uncast = f.defined_by(pointer, planish_ir::Opcode::AddrSpaceCast).map(|cast| f.operand(cast, 0));
    let (object, offset, _) = strip_constant_offset(f, uncast.unwrap_or(pointer));
    let remaining = object_size(f, object)?.saturating_sub(offset as u64);
    let fits = u64::BITS - remaining.leading_zeros() < f.module.scalar_width(ty)?;
    fits.then(|| f.module.int(ty, remaining as i64))
}
