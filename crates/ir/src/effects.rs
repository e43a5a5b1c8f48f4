//! What an instruction does besides giving its result.
//!
//! [`Effects`] is the one summary of a call that every pass reads. It joins what the call site
//! says, what the callee says, and what the callee's name implies, so no pass looks at those
//! attributes itself.

use crate::{
    Attr, Attrs, Code, Function, InstId, Intrinsic, MemoryEffects, MemoryRegion, ModRef, Opcode,
    Reserved, TailKind, Value,
};

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct Effects: u16 {
        const READS = 1;
        /// Volatile and ordering accesses count as writes, so that nothing moves across them.
        const WRITES = 1 << 1;
        const UNWINDS = 1 << 2;
        /// It may loop for ever, end the program, or leave by `longjmp`.
        const MAY_NOT_RETURN = 1 << 3;
        /// It must run exactly as written, and whatever it touches is seen from outside.
        const VOLATILE = 1 << 4;
        /// It depends on which other threads run it at the same time.
        const CONVERGENT = 1 << 5;
        /// A later call may jump back to it, as `longjmp` does to `setjmp`.
        const RETURNS_TWICE = 1 << 6;
        /// It suspends a coroutine. Any code may run meanwhile, and it may go on in another thread.
        const SUSPENDS = 1 << 7;
        /// It must stay the only copy of itself.
        const NO_DUPLICATE = 1 << 8;
        /// It must not be merged with another instruction that does the same.
        const NO_MERGE = 1 << 9;
    }
}

impl Effects {
    const READS_AND_WRITES: Effects = Effects::READS.union(Effects::WRITES);
    const OF_VOLATILE: Effects = Effects::READS_AND_WRITES
        .union(Effects::VOLATILE)
        .union(Effects::MAY_NOT_RETURN);

    #[inline]
    pub fn reads(self) -> bool {
        self.contains(Effects::READS)
    }

    #[inline]
    pub fn writes(self) -> bool {
        self.contains(Effects::WRITES)
    }

    #[inline]
    pub fn touches_memory(self) -> bool {
        self.intersects(Effects::READS_AND_WRITES)
    }

    #[inline]
    pub fn is_volatile(self) -> bool {
        self.contains(Effects::VOLATILE)
    }

    #[inline]
    pub fn is_convergent(self) -> bool {
        self.contains(Effects::CONVERGENT)
    }

    /// Whether the next instruction is sure to run.
    #[inline]
    pub fn falls_through(self) -> bool {
        !self.intersects(Effects::UNWINDS | Effects::MAY_NOT_RETURN)
    }

    /// Whether it matters that the instruction runs.
    #[inline]
    pub fn is_observable(self) -> bool {
        self.writes() || !self.falls_through()
    }
}

/// All that is known of what a call does.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct CallSummary {
    pub effects: Effects,
    /// The reads and writes of `effects`, by region.
    pub memory: MemoryEffects,
}

#[inline]
pub(crate) fn of<'m>(code: &(impl Code<'m> + ?Sized), inst: InstId) -> Effects {
    let op = code.op(inst);
    match op.opcode {
        Opcode::Load if op.is_unordered() => Effects::READS,
        Opcode::Store if op.is_unordered() => Effects::WRITES,
        Opcode::Load | Opcode::Store | Opcode::CmpXchg | Opcode::AtomicRmw
            if op.access().volatile =>
        {
            Effects::OF_VOLATILE
        }
        Opcode::Load | Opcode::Store | Opcode::CmpXchg | Opcode::AtomicRmw => {
            Effects::READS_AND_WRITES
        }
        Opcode::Fence | Opcode::VaArg => Effects::READS_AND_WRITES,
        Opcode::CatchPad | Opcode::CatchRet => Effects::READS_AND_WRITES | Effects::UNWINDS,
        Opcode::Resume | Opcode::CleanupRet | Opcode::CatchSwitch => Effects::UNWINDS,
        Opcode::Call | Opcode::Invoke | Opcode::CallBr => summarize_call(code, inst).effects,
        _ => Effects::empty(),
    }
}

pub(crate) fn summarize_call<'m>(code: &(impl Code<'m> + ?Sized), call: InstId) -> CallSummary {
    let module = code.module();
    let callee = code.callee(call).map(|(_, function)| function);
    let at_site = module.attrs(code.call_site(call).attributes.function);
    let at_callee = module.attrs(
        callee
            .map(|function| function.attributes.function)
            .unwrap_or_default(),
    );

    let mut effects = stated_effects(at_site, at_callee);
    match callee {
        Some(callee) if callee.reserved == Reserved::No => {}
        Some(intrinsic) => effects = effects_of_intrinsic(code, call, intrinsic, effects),
        None => effects = effects_of_other_callee(code, call, effects),
    }

    let mut memory = at_callee.memory();
    if code.op(call).has_bundles() {
        memory = memory | memory_of_bundles(code, call);
    }
    memory = memory & at_site.memory();
    if effects.intersects(Effects::RETURNS_TWICE | Effects::SUSPENDS) {
        memory = MemoryEffects::UNKNOWN;
        effects |= Effects::MAY_NOT_RETURN;
    }
    if effects.is_volatile() {
        memory = memory.with(MemoryRegion::Inaccessible, ModRef::ReadWrite);
        effects |= Effects::MAY_NOT_RETURN;
    }
    if memory != MemoryEffects::UNKNOWN {
        memory = memory | unstated_reads(code, call, callee);
    }

    let overall = memory.overall();
    effects.set(Effects::READS, overall.reads());
    effects.set(Effects::WRITES, overall.writes());
    CallSummary { effects, memory }
}

#[inline]
fn stated_effects(at_site: &Attrs, at_callee: &Attrs) -> Effects {
    let has = |kind| at_site.has(kind) || at_callee.has(kind);
    let mut effects = Effects::empty();
    effects.set(Effects::UNWINDS, !has(Attr::NoUnwind));
    effects.set(Effects::MAY_NOT_RETURN, !has(Attr::WillReturn));
    effects.set(Effects::CONVERGENT, has(Attr::Convergent));
    effects.set(Effects::RETURNS_TWICE, has(Attr::ReturnsTwice));
    effects.set(Effects::NO_DUPLICATE, has(Attr::NoDuplicate));
    effects.set(Effects::NO_MERGE, has(Attr::NoMerge));
    effects
}

/// An intrinsic has its effects whatever its declaration says, so one that planish does not know is
/// assumed to have all that its declaration does not rule out.
fn effects_of_intrinsic<'m>(
    code: &(impl Code<'m> + ?Sized),
    call: InstId,
    callee: &Function,
    stated: Effects,
) -> Effects {
    let declared = || code.module().attrs(callee.attributes.function);
    let may_be_convergent = || !declared().has_any(&[Attr::NoSync, Attr::Speculatable]);
    // LLVM prints every intrinsic that it knows with its attributes.
    let is_undescribed = || declared().iter().next().is_none();
    match callee.reserved {
        Reserved::No => stated,
        Reserved::Known => match callee.intrinsic.and_then(Intrinsic::volatile_flag) {
            Some(flag) if code.operand(call, flag + 1) != Value::FALSE => {
                stated | Effects::VOLATILE
            }
            _ => stated,
        },
        Reserved::SetJump => stated | Effects::RETURNS_TWICE,
        Reserved::Suspend => stated | Effects::SUSPENDS | Effects::NO_DUPLICATE | Effects::NO_MERGE,
        Reserved::CoroutineMarker if code.attrs().has(Attr::PresplitCoroutine) => {
            stated | Effects::NO_DUPLICATE | Effects::NO_MERGE
        }
        Reserved::CoroutineMarker => stated,
        Reserved::UnknownForCpu | Reserved::UnknownForGpu => {
            let mut effects = stated - Effects::UNWINDS;
            if callee.reserved == Reserved::UnknownForGpu && may_be_convergent() {
                effects |= Effects::CONVERGENT;
            }
            if is_undescribed() {
                effects |= Effects::VOLATILE;
            }
            effects
        }
        Reserved::Unknown if is_undescribed() => Effects::all() - Effects::SUSPENDS,
        Reserved::Unknown if may_be_convergent() => stated | Effects::CONVERGENT,
        Reserved::Unknown => stated,
    }
}

/// For inline assembly, a pointer, or a function that is called with another type than its own.
fn effects_of_other_callee<'m>(
    code: &(impl Code<'m> + ?Sized),
    call: InstId,
    stated: Effects,
) -> Effects {
    let module = code.module();
    let target = code.operand(call, 0);
    if let Some(function) = target
        .as_global()
        .and_then(|id| module.global(id).as_function())
    {
        // Its promises may not hold for such a call, but its restrictions do.
        let declared = module.attrs(function.attributes.function);
        let restrictions =
            stated_effects(declared, declared) - Effects::UNWINDS - Effects::MAY_NOT_RETURN;
        return stated | restrictions;
    }
    let Some(assembly) = module.as_inline_asm(target) else {
        return stated;
    };
    let mut effects = stated;
    if !assembly.can_unwind {
        effects -= Effects::UNWINDS;
    }
    if assembly.side_effects {
        effects |= Effects::VOLATILE;
    }
    effects
}

fn memory_of_bundles<'m>(code: &(impl Code<'m> + ?Sized), call: InstId) -> MemoryEffects {
    let mut memory = MemoryEffects::NONE;
    if code.intrinsic(call) == Some(Intrinsic::Assume) {
        return memory;
    }
    for bundle in &code.call_site(call).bundles {
        let access = match code.module().text(bundle.tag) {
            b"ptrauth" | b"kcfi" | b"convergencectrl" => ModRef::None,
            b"deopt" | b"funclet" => ModRef::Read,
            _ => ModRef::ReadWrite,
        };
        memory = memory | MemoryEffects::everywhere(access);
    }
    memory
}

/// What a call reads although no `memory` attribute says so.
fn unstated_reads<'m>(
    code: &(impl Code<'m> + ?Sized),
    call: InstId,
    callee: Option<&Function>,
) -> MemoryEffects {
    let module = code.module();
    let intrinsic = callee.and_then(|function| function.intrinsic);
    if intrinsic.is_some_and(Intrinsic::is_lanewise) {
        return MemoryEffects::NONE;
    }
    let mut memory = MemoryEffects::NONE;
    // The copy of a `byval` argument is made by the caller.
    let copies = |params| {
        module
            .param_sets(params)
            .iter()
            .any(|&set| module.attrs(set).has(Attr::ByVal))
    };
    if intrinsic.is_none()
        && code
            .call_attributes(call)
            .iter()
            .any(|attributes| copies(attributes.params))
    {
        memory = MemoryEffects::only(MemoryRegion::Argument, ModRef::Read);
    }
    // A function that touches no memory may still tell which thread it runs on, and a suspend
    // changes that.
    if code.attrs().has(Attr::PresplitCoroutine) {
        memory = memory.with(MemoryRegion::Inaccessible, ModRef::Read);
    }
    memory
}

#[inline]
pub(crate) fn is_removable<'m>(code: &(impl Code<'m> + ?Sized), inst: InstId) -> bool {
    let op = code.op(inst);
    match op.opcode {
        Opcode::Load => op.is_unordered(),
        Opcode::Call => op.tail() != TailKind::MustTail && is_removable_call(code, inst),
        _ => false,
    }
}

#[inline(never)]
fn is_removable_call<'m>(code: &(impl Code<'m> + ?Sized), inst: InstId) -> bool {
    match code.intrinsic(inst) {
        Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {
            code.operand(inst, 1).is_undef_or_poison()
        }
        Some(Intrinsic::Assume) if code.operand(inst, 1) == Value::TRUE => {
            !code.op(inst).has_bundles()
        }
        Some(Intrinsic::Guard) if code.operand(inst, 1) == Value::TRUE => true,
        Some(Intrinsic::StackSave | Intrinsic::LaunderInvariantGroup) => true,
        Some(
            Intrinsic::AllowRuntimeCheck
            | Intrinsic::AllowUbsanCheck
            | Intrinsic::WidenableCondition,
        ) => true,
        _ => !summarize_call(code, inst).effects.is_observable(),
    }
}
