//! What instructions do besides giving a result.

use crate::{Attr, Code, InstId, Intrinsic, MemoryEffects, ModRef, Opcode, TailKind, Value};

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct Effects: u8 {
        const READS = 1;
        /// Volatile and ordering accesses count as writes, so that nothing moves across them.
        const WRITES = 2;
        const UNWINDS = 4;
        /// It may loop for ever, or end the program.
        const DIVERGES = 8;
    }
}

impl Effects {
    #[inline]
    pub fn reads(self) -> bool {
        self.contains(Effects::READS)
    }

    #[inline]
    pub fn writes(self) -> bool {
        self.contains(Effects::WRITES)
    }

    /// Whether the next instruction is sure to run.
    #[inline]
    pub fn falls_through(self) -> bool {
        !self.intersects(Effects::UNWINDS | Effects::DIVERGES)
    }

    /// Whether it matters that the instruction runs.
    #[inline]
    pub fn is_observable(self) -> bool {
        !Effects::READS.contains(self)
    }
}

#[inline]
pub(crate) fn of<'m>(code: &(impl Code<'m> + ?Sized), inst: InstId) -> Effects {
    const BOTH: Effects = Effects::READS.union(Effects::WRITES);
    let op = code.op(inst);
    match op.opcode {
        Opcode::Load if op.is_unordered() => Effects::READS,
        Opcode::Store if op.is_unordered() => Effects::WRITES,
        Opcode::Load | Opcode::Store | Opcode::CmpXchg | Opcode::AtomicRmw if op.access().volatile => {
            BOTH | Effects::DIVERGES
        }
        Opcode::Load
        | Opcode::Store
        | Opcode::CmpXchg
        | Opcode::AtomicRmw
        | Opcode::Fence
        | Opcode::VaArg => BOTH,
        Opcode::CatchPad | Opcode::CatchRet => BOTH | Effects::UNWINDS,
        Opcode::Resume | Opcode::CleanupRet | Opcode::CatchSwitch => Effects::UNWINDS,
        Opcode::Call | Opcode::Invoke | Opcode::CallBr => of_call(code, inst),
        _ => Effects::empty(),
    }
}

fn of_call<'m>(code: &(impl Code<'m> + ?Sized), call: InstId) -> Effects {
    let attrs = code.call_attributes(call).map(|attributes| code.module().attrs(attributes.function));
    let memory = if code.op(call).has_bundles() {
        call_memory(code, call)
    } else {
        attrs[0].memory() & attrs[1].memory()
    };
    let mut effects = Effects::from_bits_retain(memory.overall() as u8);
    effects.set(Effects::UNWINDS, !attrs.iter().any(|attrs| attrs.has(Attr::NoUnwind)));
    effects.set(Effects::DIVERGES, !attrs.iter().any(|attrs| attrs.has(Attr::WillReturn)));
    effects
}

pub(crate) fn call_memory<'m>(code: &(impl Code<'m> + ?Sized), call: InstId) -> MemoryEffects {
    let module = code.module();
    let [site, mut callee] =
        code.call_attributes(call).map(|attributes| module.attrs(attributes.function).memory());
    if code.op(call).has_bundles() && code.intrinsic(call) != Some(Intrinsic::Assume) {
        for bundle in &code.call_site(call).bundles {
            callee = callee
                | MemoryEffects::everywhere(match module.text(bundle.tag) {
                    b"ptrauth" | b"kcfi" | b"convergencectrl" => ModRef::None,
                    b"deopt" | b"funclet" => ModRef::Read,
                    _ => ModRef::ReadWrite,
                });
        }
    }
    site & callee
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
        Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => code.operand(inst, 1).is_undef_or_poison(),
        Some(Intrinsic::Assume | Intrinsic::Guard) if code.operand(inst, 1) == Value::TRUE => {
            !code.op(inst).has_bundles() || code.intrinsic(inst) == Some(Intrinsic::Guard)
        }
        Some(Intrinsic::StackSave | Intrinsic::LaunderInvariantGroup) => true,
        Some(Intrinsic::AllowRuntimeCheck | Intrinsic::AllowUbsanCheck | Intrinsic::WidenableCondition) => {
            true
        }
        _ => !of_call(code, inst).is_observable(),
    }
}
