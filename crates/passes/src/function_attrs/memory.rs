//! Finds what a function's callers can see it do to memory.
//!
//! ```text
//! store i32 0, ptr %local                 nothing
//! store i32 0, ptr %parameter             argmem: write
//! %v = load i32, ptr @global              read, but not argmem
//! ```

use planish_analysis::{argument_access, is_identified_object, underlying_object};
use planish_ir::{
    Attr, Code, Editor, InstId, MemoryEffects, MemoryRegion, ModRef, Opcode, TailKind, Value, View,
};

use super::is_self_call;
use super::parameters::is_consumed;

pub(super) fn effects_of(f: &Editor) -> MemoryEffects {
    let mut effects = MemoryEffects::NONE;
    if f.params()
        .any(|param| f.param_attrs(param.into()).is_some_and(is_consumed))
    {
        effects = MemoryEffects::only(MemoryRegion::Argument, ModRef::ReadWrite);
    }
    // The regions that the function passes to itself as arguments.
    let mut passed_to_itself = MemoryEffects::NONE;
    for inst in f.all_insts() {
        if f.opcode(inst).has_no_effects() {
            continue;
        }
        if is_self_call(f, inst) {
            passed_to_itself = passed_to_itself | through_arguments(f, inst, |_| ModRef::ReadWrite);
            effects = effects | through_arguments(f, inst, |_| ModRef::None);
        } else {
            effects = effects | of_instruction(f, inst);
        }
        if effects == MemoryEffects::UNKNOWN {
            return effects;
        }
    }
    let through_own_arguments = MemoryEffects::everywhere(effects.on(MemoryRegion::Argument));
    effects | (passed_to_itself & through_own_arguments)
}

fn of_instruction(f: &Editor, inst: InstId) -> MemoryEffects {
    match f.view(inst) {
        View::Load { address } if f.op(inst).is_unordered() => of_access(f, address, ModRef::Read),
        View::Store { address, .. } if f.op(inst).is_unordered() => {
            of_access(f, address, ModRef::Write)
        }
        View::Call { .. } => of_call(f, inst),
        _ if f.effects(inst).touches_memory() => MemoryEffects::UNKNOWN,
        _ => MemoryEffects::NONE,
    }
}

fn of_call(f: &Editor, call: InstId) -> MemoryEffects {
    let summary = f.call_summary(call);
    if summary.effects.is_volatile() {
        return MemoryEffects::UNKNOWN;
    }
    let on_arguments = summary.memory.on(MemoryRegion::Argument);
    // What is other memory to the callee may be an argument of this function that has escaped.
    let mut on_own_arguments = summary.memory.on(MemoryRegion::Other);
    // A `musttail` call passes on the variable arguments too, which are no operands.
    if f.opcode(call) == Opcode::Call && f.op(call).tail() == TailKind::MustTail {
        on_own_arguments = on_own_arguments | on_arguments;
    }
    summary
        .memory
        .with(MemoryRegion::Argument, on_own_arguments)
        | through_arguments(f, call, |index| {
            on_arguments & argument_access(f, call, index)
        })
}

/// What a call does through its pointer arguments, if `access` says what the callee does with each.
fn through_arguments(f: &Editor, call: InstId, access: impl Fn(usize) -> ModRef) -> MemoryEffects {
    let mut effects = MemoryEffects::NONE;
    for (index, &arg) in f.args(call).iter().enumerate() {
        if !f.module.scalar_type(f.ty(arg)).is_pointer() {
            continue;
        }
        // The callee gets a copy of a `byval` argument, which the call makes.
        let access = if f.arg_has(call, index, Attr::ByVal) {
            ModRef::Read
        } else {
            access(index)
        };
        effects = effects | of_access(f, arg, access);
    }
    effects
}

fn of_access(f: &Editor, pointer: Value, access: ModRef) -> MemoryEffects {
    let object = underlying_object(f, pointer);
    if is_constant_variable(f, object) || f.defined_by(object, Opcode::Alloca).is_some() {
        return MemoryEffects::NONE;
    }
    let argument = MemoryEffects::only(MemoryRegion::Argument, access);
    let elsewhere =
        MemoryEffects::only(MemoryRegion::Other, access).with(MemoryRegion::Errno, access);
    if f.param_index(object).is_some() {
        argument
    } else if is_identified_object(f, object) {
        elsewhere
    } else {
        argument | elsewhere
    }
}

fn is_constant_variable(f: &Editor, object: Value) -> bool {
    let variable = object
        .as_global()
        .and_then(|id| f.module.global(id).as_variable());
    variable.is_some_and(|variable| variable.constant)
}
