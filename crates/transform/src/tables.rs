//! Constant tables that a pass adds to the module.

use planish_builder::Builder;
use planish_ir::{
    Arch, Code, Editor, Flags, Global, GlobalId, GlobalKind, Linkage, Type, UnnamedAddr, Value,
    Variable,
};

/// Whether the function may be given a table.
pub fn may_add_tables(f: &Editor) -> bool {
    let module = f.module;
    let has_slow_constants = module.triple.is_gpu() || module.triple.arch() == Arch::Dxil;
    // A table is named after its function.
    !has_slow_constants && !module.global_name(f.id).is_empty()
}

/// A load from a new constant array, whose name starts with `kind`. The index is unsigned.
pub fn load_from_table(builder: &mut Builder, kind: &str, table: &[Value], index: Value) -> Value {
    let module = builder.module;
    let ty = builder.f.ty(table[0]);
    let contents = module.aggregate(module.array_type(ty, table.len() as u64), table);
    let global = table_global(builder.f, kind, contents);
    let index_type = Type::int(module.index_width(module.global(global).pointer_type()));
    let index = builder.resize(index, index_type, false);
    let flags = Flags::WITHIN_OBJECT | Flags::NUW;
    let address = builder.gep(ty, flags, global.into(), &[index]);
    builder.load(ty, address, module.abi_align(ty)).into()
}

/// A global with these contents. Its name includes that of the function that uses it, so its number
/// does not depend on what other threads ask for.
fn table_global(f: &Editor, kind: &str, contents: Value) -> GlobalId {
    let module = f.module;
    let variable = Variable {
        initializer: Some(contents),
        constant: true,
        ..Variable::default()
    };
    let mut table = Global::new(
        GlobalKind::Variable(variable),
        module.constant_type(contents),
        module.layout().global_space,
    );
    table.linkage = Linkage::Private;
    table.unnamed_addr = Some(UnnamedAddr::Global);
    let mut number = 0;
    loop {
        let mut name = format!("{kind}.table.{number}.").into_bytes();
        name.extend(module.global_name(f.id));
        let id = module.request_declaration(&name, || table.clone());
        if module.global(id).kind == table.kind && module.global(id).linkage == Linkage::Private {
            return id;
        }
        number += 1;
    }
}
