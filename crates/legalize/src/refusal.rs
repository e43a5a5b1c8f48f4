//! The errors of a back end. Each names what cannot be compiled, and knows its place in the source.

use planish_ir::{Code, EntityRef, Fault, GlobalId, InstId, Module, Opcode};

/// Why an instruction, or a parameter, cannot be compiled.
#[cold]
pub fn refuse<'m>(f: &impl Code<'m>, inst: InstId, cause: &str) -> Fault {
    let module = f.module();
    let callee = f.operands(inst).first().and_then(|first| first.as_global());
    let what = match (f.opcode(inst), callee) {
        (Opcode::Param, _) => format!("parameter {}", inst.index() + 1),
        (Opcode::Call, Some(callee)) => format!("the call of @{}", module.display_name(callee)),
        (opcode, _) => format!("'{}'", opcode.name()),
    };
    let name = match f.inst_name(inst) {
        [] => String::new(),
        name => format!(" (%{})", String::from_utf8_lossy(name)),
    };
    let function = module.display_name(f.id());
    Fault::new(
        f.notes(inst).origin.or(module.global(f.id()).origin),
        format!("in @{function}, cannot compile {what}{name}: {cause}"),
    )
}

/// Why a global cannot be compiled.
#[cold]
pub fn refuse_global(module: &Module, id: GlobalId, cause: &str) -> Fault {
    Fault::new(
        module.global(id).origin,
        format!("cannot compile @{}: {cause}", module.display_name(id)),
    )
}
