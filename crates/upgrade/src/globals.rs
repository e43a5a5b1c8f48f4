//! Globals that old releases accepted, and LLVM 22 does not.

use planish_builder::Build;
use planish_ir::{
    Attr, Body, Editor, Fault, Function, Global, GlobalId, GlobalKind, Linkage, Module, Op, Opcode,
    Position, Program, Type, Value, Visibility,
};

const CONSTRUCTORS: &str = "llvm.global_ctors";

/// Only for a source that may be old.
pub(crate) fn upgrade(module: &mut Module) {
    for name in [CONSTRUCTORS, "llvm.global_dtors"] {
        add_data_field(module, name);
    }
    let knows_null_by_string = module.find_symbol("null-pointer-is-valid").is_some();
    for id in module.globals().to_vec() {
        let global = module.global_mut(id);
        if global.linkage.is_local()
            || global.dll_storage.is_some() && global.visibility == Visibility::Hidden
        {
            global.visibility = Visibility::Default;
        }
        if knows_null_by_string {
            respell_null_is_valid(module, id);
        }
    }
}

/// Before LLVM 21, a variable of an opaque type could be `undef`. It is defined, and takes no room.
pub(crate) fn size_opaque_variables(module: &mut Module) {
    let is_opaque = |&id: &GlobalId| {
        let global = module.global(id);
        global
            .as_variable()
            .is_some_and(|variable| variable.initializer.is_some_and(Value::is_undef))
            && module
                .as_named_struct(global.value_type)
                .is_some_and(|named| named.body.get().is_none())
    };
    for id in module
        .globals()
        .iter()
        .copied()
        .filter(is_opaque)
        .collect::<Vec<_>>()
    {
        let nothing = module.array_type(Type::I8, 0);
        let global = module.global_mut(id);
        global.value_type = nothing;
        global.as_variable_mut().expect("a variable").initializer = Some(Value::undef(nothing));
    }
}

fn respell_null_is_valid(module: &mut Module, id: GlobalId) -> Option<()> {
    const KEY: &str = "null-pointer-is-valid";
    let old = module.global(id).as_function()?.attributes.function;
    module
        .attrs(old)
        .string(module, KEY)
        .filter(|&value| value == b"true")?;
    let new = module.change_attrs(old, |attrs| {
        attrs.remove_string(module, KEY);
        attrs.add(Attr::NullPointerIsValid);
    });
    module.global_mut(id).as_function_mut()?.attributes.function = new;
    Some(())
}

/// Before LLVM 3.5, an entry had a priority and a function, but no data that it goes with.
fn add_data_field(module: &mut Module, name: &str) -> Option<()> {
    let id = module.find_global(name)?;
    let &[priority, function] = &*module
        .as_struct(module.as_array(module.global(id).value_type)?.0)?
        .fields
    else {
        return None;
    };
    let ty = module.struct_type(&[priority, function, Type::PTR], false);
    let extend = |&entry: &Value| {
        Some(module.aggregate(
            ty,
            &[
                module.member(entry, 0)?,
                module.member(entry, 1)?,
                module.zero(Type::PTR),
            ],
        ))
    };
    let extended: Vec<_> = module
        .entries(id)?
        .iter()
        .map(extend)
        .collect::<Option<_>>()?;
    module.set_entries(id, ty, &extended);
    Some(())
}

/// Before LLVM 3.5, an alias of a declaration was a weak reference to it: only another name in this
/// module.
pub(crate) fn weak_references(module: &Module) -> Vec<(GlobalId, Value)> {
    let reference = |&id: &GlobalId| match module.global(id).kind {
        GlobalKind::Alias(target) if module.global(target.as_global()?).is_declaration() => {
            Some((id, target))
        }
        _ => None,
    };
    module.globals().iter().filter_map(reference).collect()
}

/// Moves the initialisers of these variables into a constructor that runs before all others, where
/// instructions can compute them.
pub(crate) fn initialize_at_start(
    program: &mut Program,
    variables: &[GlobalId],
) -> Result<(), Fault> {
    let module = &mut program.module;
    let mut stores = Vec::new();
    for &id in variables {
        let (is_gpu, align) = (
            module.triple.is_gpu(),
            module.global(id).align.unwrap_or_default(),
        );
        let (zero, global) = (
            module.zero(module.global(id).value_type),
            module.global_mut(id),
        );
        let is_own = (global.linkage == Linkage::External || global.linkage.is_local())
            && global.section.is_none()
            && global.thread_local.is_none();
        let origin = global.origin;
        let Some(variable) = global.as_variable_mut().filter(|_| is_own && !is_gpu) else {
            return Err(Fault::new(
                origin,
                "this global needs a constant expression that LLVM no longer has",
            ));
        };
        variable.constant = false;
        stores.extend(
            variable
                .initializer
                .replace(zero)
                .map(|value| (value, id, align)),
        );
    }
    let mut header = Global::new(
        GlobalKind::Function(Function::default()),
        module.function_type(Type::VOID, &[], false),
        module.layout().program_space,
    );
    header.linkage = Linkage::Internal;
    let (constructor, mut body) = (
        module.add_global("constexpr.init", header),
        Body::with_params(&[]),
    );
    Editor::edit(
        module,
        constructor,
        &mut body,
        &mut Default::default(),
        |f| {
            let mut builder = f.at(Position::End(f.entry()), Default::default());
            stores
                .iter()
                .for_each(|&(value, id, align)| _ = builder.store(value, id.into(), align));
            builder.insert(Op::new(Opcode::Ret, Type::VOID), &[]);
        },
    );
    register_first(module, constructor);
    program.set_body(constructor, Some(body));
    Ok(())
}

fn register_first(module: &mut Module, constructor: GlobalId) {
    let id = module.find_global(CONSTRUCTORS).unwrap_or_else(|| {
        let mut array = Global::new(GlobalKind::Variable(Default::default()), Type::VOID, 0);
        array.linkage = Linkage::Appending;
        module.add_global(CONSTRUCTORS, array)
    });
    let plain = || {
        module.struct_type(
            &[
                Type::I32,
                module.global(constructor).pointer_type(),
                Type::PTR,
            ],
            false,
        )
    };
    let ty = module
        .as_array(module.global(id).value_type)
        .map_or_else(plain, |array| array.0);
    let first = module.aggregate(
        ty,
        &[
            module.zero(Type::I32),
            constructor.into(),
            module.zero(Type::PTR),
        ],
    );
    module.set_entries(
        id,
        ty,
        &[vec![first], module.entries(id).unwrap_or_default()].concat(),
    );
}
