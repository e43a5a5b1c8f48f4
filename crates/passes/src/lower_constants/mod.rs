//! `lower-constant-intrinsics`: gives up on `llvm.is.constant` and `llvm.objectsize`, and removes
//! the paths that waited for a better answer.
//!
//! ```text
//! %known = call i1 @llvm.is.constant.i32(i32 %x)
//! br i1 %known, label %folded, label %general     br label %general
//! ```
//!
//! Linear in the size of the function: the search for each object has a budget.

mod constant_size;
mod dynamic_size;
mod origin;

use planish_ir::{Code, Editor, InstId, Intrinsic, Value};

use crate::FunctionPass;
use crate::sccp::Sccp;
use constant_size::{Bound, constant_size};
use dynamic_size::dynamic_size;

#[derive(Default)]
pub(crate) struct LowerConstants {
    solver: Sccp,
}

impl FunctionPass for LowerConstants {
    fn run(&mut self, f: &mut Editor) {
        let is_question = |&inst: &InstId| {
            matches!(
                f.intrinsic(inst),
                Some(Intrinsic::IsConstant | Intrinsic::ObjectSize)
            )
        };
        let mut questions: Vec<InstId> = f.all_insts().filter(is_question).collect();
        // Whether a size is constant is known only once it has its answer.
        questions.sort_by_key(|&call| f.intrinsic(call) == Some(Intrinsic::IsConstant));
        for &call in &questions {
            let answer = if f.intrinsic(call) == Some(Intrinsic::IsConstant) {
                Value::bool(f.module.is_number(f.args(call)[0]))
            } else {
                exact_object_size(f, call).unwrap_or_else(|| bound_on_object_size(f, call))
            };
            f.replace_uses(call, answer);
        }
        for &call in &questions {
            f.erase_if_dead(call.into());
        }
        if !questions.is_empty() {
            self.solver.propagate_constants(f);
        }
    }
}

/// The arguments of `llvm.objectsize`.
#[derive(Clone, Copy)]
struct SizeQuery {
    call: InstId,
    pointer: Value,
    wants_lower_bound: bool,
    /// Otherwise null has no bytes.
    null_is_unknown: bool,
    /// Whether the answer may be computed at run time.
    is_dynamic: bool,
}

impl SizeQuery {
    fn of(f: &Editor, call: InstId) -> SizeQuery {
        let args = f.args(call);
        SizeQuery {
            call,
            pointer: args[0],
            wants_lower_bound: args[1] == Value::TRUE,
            null_is_unknown: args[2] == Value::TRUE || f.ty(args[0]).address_space() != Some(0),
            is_dynamic: args[3] == Value::TRUE,
        }
    }

    fn unknown_size(self) -> i64 {
        if self.wants_lower_bound { 0 } else { -1 }
    }
}

/// The answer to `llvm.objectsize`, if no later pass could find a better one. Changes nothing
/// otherwise.
pub(crate) fn exact_object_size(f: &mut Editor, call: InstId) -> Option<Value> {
    let query = SizeQuery::of(f, call);
    match constant_size(f, query, Bound::Exact) {
        None if query.is_dynamic => dynamic_size(f, query),
        constant => constant,
    }
}

fn bound_on_object_size(f: &Editor, call: InstId) -> Value {
    let query = SizeQuery::of(f, call);
    let bound = if query.wants_lower_bound {
        Bound::Lower
    } else {
        Bound::Upper
    };
    constant_size(f, query, bound).unwrap_or(f.module.int(f.op(call).ty, query.unknown_size()))
}
