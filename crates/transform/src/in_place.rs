//! Changes an instruction where it stands. Its name, its uses and its source location stay.
//!
//! To give it an operand that is equal to the old one, or refines it, use
//! [`Editor::replace_operand`].

use planish_ir::{About, Attr, Code, Editor, Flags, InstId, Op, Opcode, TailKind, Use, Value};

use crate::{BranchWeights, set_weights};

/// Gives an instruction an operand with another value. What it promised about values goes, and with
/// a condition, what it said about the outcome. For the address of an access, see
/// [`crate::redirect_access`].
pub fn change_operand(f: &mut Editor, user: InstId, index: usize, value: Value) {
    if f.operand(user, index) == value {
        return;
    }
    let is_condition = index == 0
        && matches!(
            f.opcode(user),
            Opcode::Select | Opcode::CondBr | Opcode::Switch
        );
    f.drop_promises(
        user,
        if is_condition {
            About::VALUE | About::OUTCOME
        } else {
            About::VALUE
        },
    );
    f.replace_operand(user, index, value);
}

/// Has an instruction compute its result in another way. It then promises what `op` says, and
/// nothing else.
pub fn recompute(f: &mut Editor, inst: InstId, op: Op, operands: &[Value]) {
    let is_same_choice = op.opcode == Opcode::Select
        && f.opcode(inst) == Opcode::Select
        && f.operand(inst, 0) == operands[0];
    let weights = if is_same_choice {
        BranchWeights::of(f, inst)
    } else {
        None
    };
    f.rewrite(inst, op, operands);
    set_weights(f, inst, weights);
}

/// Exchanges the operands of a comparison, a commutative operation or a commutative intrinsic.
pub fn commute(f: &mut Editor, inst: InstId) {
    let op = f.op(inst);
    let first = usize::from(op.opcode == Opcode::Call);
    if op.opcode.is_compare() {
        f.replace_op(inst, op.swapped_compare());
    } else if op.opcode == Opcode::Call && f.arg_attrs(inst, 0) != f.arg_attrs(inst, 1) {
        // A promise such as `range` would stay in its place when the arguments move.
        f.drop_promises(inst, About::VALUE);
    }
    f.swap_operands(inst, first, first + 1);
}

/// Makes a comparison give the opposite result. The caller sees to its users.
pub fn invert_comparison(f: &mut Editor, comparison: InstId) {
    f.replace_op(comparison, f.op(comparison).inverse_compare());
}

/// Exchanges the targets of a branch or the arms of a select, with their weights. The caller
/// inverts the condition.
pub fn swap_outcomes(f: &mut Editor, inst: InstId) {
    let weights = BranchWeights::of(f, inst);
    f.keeping_edges(|f| f.swap_operands(inst, 1, 2));
    if let Some(mut weights) = weights {
        weights.counts.reverse();
        set_weights(f, inst, Some(weights));
    }
}

/// Gives a branch or a select the opposite of its condition, and exchanges its outcomes to match.
///
/// ```text
/// %n = xor i1 %c, true
/// br i1 %n, label %a, label %b            br i1 %c, label %b, label %a
/// ```
pub fn invert_condition(f: &mut Editor, inst: InstId, opposite: Value) {
    swap_outcomes(f, inst);
    f.replace_operand(inst, 0, opposite);
}

/// Has a switch test another value, against one new constant for each case. It must go the same way
/// as before, so its weights stay.
///
/// ```text
/// %n = add i32 %x, 1
/// switch i32 %n, label %d [ i32 5, label %a ]     switch i32 %x, label %d [ i32 4, label %a ]
/// ```
pub fn restate_switch(f: &mut Editor, switch: InstId, tested: Value, cases: &[Value]) {
    debug_assert_eq!(f.operands(switch).len(), 2 + 2 * cases.len());
    for (index, &case) in cases.iter().enumerate() {
        f.replace_operand(switch, 2 + 2 * index, case);
    }
    f.replace_operand(switch, 0, tested);
}

/// Adds flags that have been shown to hold. Says whether any was new.
#[inline]
pub fn add_flags(f: &mut Editor, inst: InstId, flags: Flags) -> bool {
    let op = f.op(inst);
    f.replace_op(inst, op.with_flags(op.flags | flags));
    !op.flags.contains(flags)
}

/// Drops all flags but these.
#[inline]
pub fn restrict_flags(f: &mut Editor, inst: InstId, kept: Flags) {
    let op = f.op(inst);
    f.replace_op(inst, op.with_flags(op.flags & kept));
}

/// Turns the bundle of an `llvm.assume` that has this operand into one that says nothing.
pub fn drop_assumption(f: &mut Editor, Use { user, index }: Use) {
    let module = f.module;
    let op = module.change_call_site(f.op(user), |site| {
        // The callee and the condition come first.
        let mut end = 2;
        for bundle in &mut site.bundles {
            end += bundle.operands as usize;
            if index < end {
                bundle.tag = module.symbol("ignore");
                break;
            }
        }
    });
    f.replace_op(user, op);
    f.replace_operand(user, index, Value::poison(f.ty(f.operand(user, index))));
}

/// States that a call has been shown not to touch the caller's stack.
pub fn mark_tail_call(f: &mut Editor, call: InstId) {
    f.replace_op(call, f.op(call).with_tail(TailKind::Tail));
}

/// Adds a function attribute that has been shown to hold of one call.
pub fn add_call_attribute(f: &mut Editor, call: InstId, kind: Attr) {
    let module = f.module;
    let op = module.change_call_site(f.op(call), |site| {
        site.attributes.function =
            module.change_attrs(site.attributes.function, |attrs| attrs.add(kind));
    });
    f.replace_op(call, op);
}
