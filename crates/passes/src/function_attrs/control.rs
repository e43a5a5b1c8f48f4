//! Finds the ways in which control can leave a function, and whether it can come back into it.

use planish_analysis::{has_cycle, landing_pad_of};
use planish_ir::{Attr, Attrs, Code, Editor, Effects, InstId, MemoryEffects, Opcode, Value};

use super::is_self_call;

/// Adds `nounwind`, `willreturn`, `norecurse` and `noreturn` where they hold.
pub(super) fn infer(f: &Editor, memory: MemoryEffects, attrs: &mut Attrs) {
    let mut effects = Effects::empty();
    let mut may_wait_for_callee = false;
    let mut may_recurse = false;
    let mut has_return = false;
    for inst in f.all_insts() {
        let opcode = f.opcode(inst);
        let mut own = f.effects(inst);
        let calls_itself = is_self_call(f, inst);
        may_wait_for_callee |= own.contains(Effects::MAY_NOT_RETURN) && !calls_itself;
        // A call of the function itself unwinds only if something else in it does.
        if calls_itself || (opcode == Opcode::Invoke && catches_everything(f, inst)) {
            own.remove(Effects::UNWINDS);
        }
        effects |= own;
        has_return |= opcode == Opcode::Ret;
        may_recurse |= opcode.is_call() && may_call_back(f, inst);
    }

    if !effects.contains(Effects::UNWINDS) {
        attrs.add(Attr::NoUnwind);
    }
    // Without writing, the only progress that a function can make is to end. That binds its own
    // loops, and not those of its callees.
    let must_end =
        attrs.has(Attr::MustProgress) && !memory.overall().writes() && !may_wait_for_callee;
    let always_ends =
        || !effects.contains(Effects::MAY_NOT_RETURN) && !has_cycle(f.dominator_tree());
    if must_end || always_ends() {
        attrs.add(Attr::WillReturn);
    }
    if !may_recurse {
        attrs.add(Attr::NoRecurse);
    }
    if !has_return {
        attrs.add(Attr::NoReturn);
    }
}

/// A cleanup is not enough: the search for a handler would still look past this function.
fn catches_everything(f: &Editor, invoke: InstId) -> bool {
    let is_catch_all = |&clause: &Value| f.ty(clause).is_pointer() && f.module.is_zero(clause);
    landing_pad_of(f, invoke).is_some_and(|pad| f.operands(pad).iter().any(is_catch_all))
}

/// Whether a call may lead to another call of the function that it is in.
fn may_call_back(f: &Editor, call: InstId) -> bool {
    let Some((id, callee)) = f.callee(call) else {
        return true;
    };
    if id == f.id {
        return true;
    }
    // `nocallback` has no effect on a definition, and `norecurse` counts only on the callee itself.
    let stays_outside_module = !callee.defined && f.call_has(call, Attr::NoCallback);
    let is_in_no_cycle = f
        .module
        .attrs(callee.attributes.function)
        .has(Attr::NoRecurse);
    !stays_outside_module && !is_in_no_cycle
}
