//! Marks the calls that cannot touch the caller's stack as `tail`, and then turns
//! [tail recursion](recursion) into a loop.
//!
//! ```text
//! %slot = alloca i32
//! call void @fill(ptr captures(none) %slot)   call void @fill(ptr captures(none) %slot)
//! call void @report(ptr %parameter)           tail call void @report(ptr %parameter)
//! ```
//!
//! Linear in the size of the function.

mod recursion;

use planish_analysis::{Analyses, Usage, underlying_object};
use planish_ir::{Attr, Captured, Code, Editor, InstId, Intrinsic, Opcode, TailKind, Value};
use planish_transform::mark_tail_call;

pub(crate) fn run(f: &mut Editor) {
    let calls: Vec<InstId> = f
        .all_insts()
        .filter(|&inst| f.opcode(inst) == Opcode::Call)
        .collect();
    if calls.is_empty() || needs_frame(f, &calls) {
        return;
    }
    let values = f.params().chain(f.all_insts());
    let stack: Vec<InstId> = values.filter(|&value| is_on_stack(f, value)).collect();
    if stack.iter().any(|&object| escapes(f, object)) {
        return;
    }

    // Nothing holds an address on the stack, so only an argument can lead there.
    for &call in &calls {
        let avoids_stack =
            || stack.is_empty() || f.args(call).iter().all(|&arg| points_elsewhere(f, arg));
        if can_be_marked(f, call) && avoids_stack() {
            mark_tail_call(f, call);
        }
    }
    recursion::eliminate(f, &calls, &stack);
}

/// Whether the function's frame must stay during all its calls.
fn needs_frame(f: &Editor, calls: &[InstId]) -> bool {
    // `va_start` lets the address of the arguments out.
    let is_va_start = |&call: &InstId| f.intrinsic(call) == Some(Intrinsic::VaStart);
    f.attrs().string(f.module, "disable-tail-calls") == Some(b"true")
        || f.attrs().has(Attr::PresplitCoroutine)
        || f.calls_setjmp()
        || calls.iter().any(is_va_start)
}

/// Whether an instruction or a parameter is the address of an object in the function's frame.
fn is_on_stack(f: &Editor, value: InstId) -> bool {
    match f.param_attrs(value.into()) {
        Some(attrs) => attrs.has_any(&[Attr::ByVal, Attr::InAlloca, Attr::Preallocated]),
        None => f.opcode(value) == Opcode::Alloca,
    }
}

/// Even its address alone could show that a callee's frame has taken the place of this one.
fn escapes(f: &Editor, object: InstId) -> bool {
    let captured = Usage::of(f, f.uses(object)).captured();
    !Captured::ADDRESS_IS_NULL.contains(captured)
}

/// Whether an argument is no pointer into the frame, given that none of those escapes.
fn points_elsewhere(f: &Editor, arg: Value) -> bool {
    if !f.ty(arg).is_pointer() {
        return true;
    }
    let Some(object) = underlying_object(f, arg).as_local() else {
        return true;
    };
    match f.opcode(object) {
        Opcode::Load => true,
        Opcode::Param => !is_on_stack(f, object),
        _ => false,
    }
}

/// Of the intrinsics, only those gain from a mark that become calls of the C library.
fn can_be_marked(f: &Editor, call: InstId) -> bool {
    let op = f.op(call);
    let is_real_call = f
        .intrinsic(call)
        .is_none_or(|intrinsic| intrinsic.is_copy() || intrinsic.is_fill());
    op.tail() == TailKind::None && !op.has_bundles() && is_real_call
}
