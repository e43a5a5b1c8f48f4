//! New calls of the C library. [`Library`] must have allowed them.

use planish_builder::Builder;
use planish_ir::{
    Attr, Editor, Function, Global, GlobalId, GlobalKind, InstId, MemoryEffects, MemoryRegion,
    ModRef, Type, Value,
};
use planish_target::Library;

/// Declares a function of the library. `None` if the module has something else of that name, or a
/// plain call would not reach it.
pub fn library_callee(f: &Editor, name: &str, result: Type, params: &[Type]) -> Option<GlobalId> {
    let module = f.module;
    if !Library::of(f).has_plain_convention() {
        return None;
    }
    let ty = module.function_type(result, params, false);
    let callee = module.request_declaration(name.as_bytes(), || {
        let kind = GlobalKind::Function(Function::default());
        Global::new(kind, ty, module.layout().program_space)
    });
    let global = module.global(callee);
    let attrs = module.attrs(global.as_function()?.attributes.function);
    (global.value_type == ty && !attrs.has(Attr::NoBuiltin)).then_some(callee)
}

/// Calls a function that only reads through its arguments, and returns.
pub fn call_reader(builder: &mut Builder, callee: GlobalId, args: &[Value]) -> InstId {
    let module = builder.module;
    let call = builder.call(callee, args);
    let op = module.change_call_site(builder.f.op(call), |site| {
        site.attributes.function = module.change_attrs(site.attributes.function, |attrs| {
            attrs.add(Attr::NoUnwind);
            attrs.add(Attr::WillReturn);
            attrs.set_memory(MemoryEffects::only(MemoryRegion::Argument, ModRef::Read));
        });
    });
    builder.f.replace_op(call, op);
    call
}
