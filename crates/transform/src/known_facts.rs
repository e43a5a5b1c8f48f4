//! Writes down, as promises, what a pass has shown about a load or a call.

use planish_ir::{Attr, Code, Editor, Effects, InstId, Int, MdKind, MemoryEffects, Opcode};

/// States that a load or a call gives a number from `start` up to before `end`, which may wrap.
/// Does nothing if it has a range already, and says whether it did anything.
///
/// The result may still be `undef`: a number can be in a range although its low bits are undefined.
pub fn promise_range(f: &mut Editor, inst: InstId, start: Int, end: Int) -> bool {
    let module = f.module;
    let start = module.int_value(start);
    let end = module.int_value(end);
    if f.opcode(inst) == Opcode::Load {
        if f.attachment(inst, MdKind::RANGE).is_some() {
            return false;
        }
        let range = module.tuple(&[module.md_constant(start), module.md_constant(end)]);
        f.set_attachment(inst, MdKind::RANGE, Some(range));
        f.touch(inst);
        return true;
    }
    let [at_call, _] = f.value_attrs(inst.into());
    if at_call.has(Attr::Range) {
        return false;
    }
    let op = module.change_call_site(f.op(inst), |site| {
        site.attributes.result =
            module.change_attrs(site.attributes.result, |attrs| attrs.set_range(start, end));
    });
    f.replace_op(inst, op);
    true
}

/// States that it is undefined behaviour for a load to give null or no defined pointer. Does
/// nothing if it excludes null already, and says whether it did anything.
pub fn promise_non_null(f: &mut Editor, load: InstId) -> bool {
    if f.attachment(load, MdKind::NONNULL).is_some() {
        return false;
    }
    let empty = f.module.tuple(&[]);
    f.set_attachment(load, MdKind::NONNULL, Some(empty));
    f.set_attachment(load, MdKind::NOUNDEF, Some(empty));
    f.touch(load);
    true
}

/// States that a new call does no more than `model`, whose place it takes. That covers unwinding,
/// returning, touching no memory, and the caller's stack.
pub fn inherit_call_effects(f: &mut Editor, call: InstId, model: InstId) {
    let module = f.module;
    let effects = f.effects(model);
    let op = module.change_call_site(f.op(call), |site| {
        site.attributes.function = module.change_attrs(site.attributes.function, |attrs| {
            if !effects.contains(Effects::UNWINDS) {
                attrs.add(Attr::NoUnwind);
            }
            if !effects.contains(Effects::MAY_NOT_RETURN) {
                attrs.add(Attr::WillReturn);
            }
            if !effects.touches_memory() {
                attrs.set_memory(MemoryEffects::NONE);
            }
        });
    });
    f.replace_op(call, op.with_tail(f.op(model).tail()));
}
