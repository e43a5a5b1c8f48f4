//! The part of the test of mobility that says whether code may move from a callee into its caller.
//!
//! It looks at the code and at how it is called. Whether the two functions are compiled for the
//! same kind of processor is a separate question.

use planish_ir::{
    Attr, Attrs, BlockId, Code, Editor, Effects, InstId, Intrinsic, Opcode, TailKind, Type,
    is_invokable,
};

/// What can be told without reading the callee's body.
pub fn can_inline_call<'c>(f: &Editor, call: InstId, callee: &impl Code<'c>) -> bool {
    let (own, other) = (f.header(), callee.header());
    // A function has only one of each.
    let has_other_collector = other.gc.is_some() && other.gc != own.gc;
    let has_other_personality = own.personality.is_some()
        && other.personality.is_some()
        && own.personality != other.personality;
    let needs_own_frame = other.prologue.is_some()
        || callee
            .attrs()
            .has_any(&[Attr::Naked, Attr::PresplitCoroutine, Attr::ReturnsTwice]);
    // Plain float operations can be made strict, but a whole caller is not rewritten for one
    // callee.
    let is_stricter = callee.attrs().has(Attr::StrictFp) && !f.attrs().has(Attr::StrictFp);
    if has_other_collector || has_other_personality || needs_own_frame || is_stricter {
        return false;
    }
    is_plain_call(f, call)
        && f.call_site(call).convention == other.convention
        && (0..f.args(call).len()).all(|index| can_inline_argument(f, call, index))
}

fn is_plain_call(f: &Editor, call: InstId) -> bool {
    let op = f.op(call);
    match op.opcode {
        _ if op.has_bundles() => false,
        Opcode::Call => op.tail() != TailKind::MustTail,
        Opcode::Invoke => landing_pad_of(f, call).is_some(),
        _ => false,
    }
}

/// The pad that an invoke unwinds to, unless that is part of a funclet.
pub fn landing_pad_of(f: &Editor, invoke: InstId) -> Option<InstId> {
    let unwind_block = f.successors(f.block_of(invoke)).next_back()?;
    f.first_non_phi(unwind_block)
        .filter(|&pad| f.opcode(pad) == Opcode::LandingPad)
}

fn can_inline_argument(f: &Editor, call: InstId, index: usize) -> bool {
    let is_allowed = |attrs: &Attrs| {
        if attrs.has_any(&[Attr::InAlloca, Attr::Preallocated, Attr::SwiftError]) {
            return false;
        }
        let Some(copied) = attrs.type_value(Attr::ByVal) else {
            return true;
        };
        // The copy goes to an alloca, by a `memcpy` of a constant length.
        let space = f.ty(f.args(call)[index]).address_space();
        space == Some(f.module.layout().alloca_space) && !f.module.is_scalable(copied)
    };
    f.arg_attrs(call, index).into_iter().all(is_allowed)
}

/// What matters about the place that code is inlined to.
#[derive(Clone, Copy)]
pub struct InlineDestination {
    /// Whether it is an invoke, whose handler the calls of the callee have to get.
    pub is_invoke: bool,
    /// Whether the caller has an instruction for which [`makes_convergence_token`] holds.
    pub has_convergence_tokens: bool,
}

/// Whether an instruction starts a chain of convergence tokens. Either all convergent calls of a
/// function take such a token, or none does.
pub fn makes_convergence_token<'m>(f: &impl Code<'m>, inst: InstId) -> bool {
    matches!(
        f.intrinsic(inst),
        Some(Intrinsic::ConvergenceAnchor | Intrinsic::ConvergenceEntry)
    )
}

/// A block's address belongs to its function.
pub fn can_inline_block<'c>(callee: &impl Code<'c>, block: BlockId) -> bool {
    callee.block(block).address.is_none()
}

/// Whether an instruction of the callee may be copied into a caller.
#[inline]
pub fn can_inline_instruction<'c>(
    callee: &impl Code<'c>,
    inst: InstId,
    destination: InlineDestination,
) -> bool {
    let op = callee.op(inst);
    match op.opcode {
        Opcode::Alloca => !op.is_inalloca() && !op.is_swifterror(),
        Opcode::Call | Opcode::Invoke => can_inline_inner_call(callee, inst, destination),
        Opcode::IndirectBr | Opcode::CallBr | Opcode::CatchSwitch | Opcode::CleanupPad => false,
        _ => true,
    }
}

fn can_inline_inner_call<'c>(
    callee: &impl Code<'c>,
    call: InstId,
    destination: InlineDestination,
) -> bool {
    use Intrinsic::{BranchFunnel, Deoptimize, Guard, LocalEscape, VaStart};
    // These read the function's own arguments or frame, or return from it.
    let is_tied_to_function = callee.op(call).tail() == TailKind::MustTail
        || matches!(
            callee.intrinsic(call),
            Some(VaStart | LocalEscape | BranchFunnel | Deoptimize | Guard)
        );
    if is_tied_to_function || makes_convergence_token(callee, call) {
        return false;
    }
    let effects = callee.effects(call);
    let lacks_token = destination.has_convergence_tokens && effects.is_convergent();
    if lacks_token || effects.intersects(Effects::RETURNS_TWICE | Effects::NO_DUPLICATE) {
        return false;
    }
    let needs_invoke = destination.is_invoke && is_unwinding_call(callee, call);
    !needs_invoke || can_become_invoke(callee, call)
}

/// Whether an exception may leave the function from a plain call.
pub fn is_unwinding_call<'m>(f: &impl Code<'m>, inst: InstId) -> bool {
    f.opcode(inst) == Opcode::Call && f.effects(inst).contains(Effects::UNWINDS)
}

/// Most intrinsics cannot be invoked, and the landing pad of a statepoint would have to relocate
/// its pointers.
fn can_become_invoke<'m>(f: &impl Code<'m>, call: InstId) -> bool {
    let Some(target) = f.operand(call, 0).as_global() else {
        return true;
    };
    is_invokable(f.module().global_name(target)) && f.intrinsic(call) != Some(Intrinsic::Statepoint)
}

/// The type of the landing pads and resumes of a function. It must be the same for all, and so for
/// a caller and the code that is inlined into it.
pub fn exception_type<'m>(f: &impl Code<'m>) -> Option<Type> {
    f.header().personality?;
    f.all_insts().find_map(|inst| match f.opcode(inst) {
        Opcode::LandingPad => Some(f.op(inst).ty),
        Opcode::Resume => Some(f.ty(f.operand(inst, 0))),
        _ => None,
    })
}
