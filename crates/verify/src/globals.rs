//! Linkage, variables, aliases and ifuncs, and the arrays that the linker reads.

use planish_ir::{
    Constant, DllStorage, Global, GlobalId, GlobalKind, HashSet, Linkage, Md, MdKind, Module,
    NodeKind, Opcode, Type, Value, Variable, Visibility, typing,
};

use crate::constants::{Aliasees, RESERVED_ARRAYS, Usage};
use crate::{Check, Context, Invalid, functions, metadata};

/// The first fault of each global.
pub(crate) fn check_all(context: &Context) -> Vec<Invalid> {
    let module = context.module;
    let (mut faults, mut aliasees, mut subprograms) =
        (Vec::new(), Aliasees::default(), HashSet::default());
    for &id in module.globals() {
        let invalid = |fault| Invalid::in_global(module, id, fault);
        faults.extend(check(context, id, &mut aliasees).err().map(invalid));
        faults.extend(
            debug_info(module, module.global(id), &mut subprograms)
                .err()
                .map(invalid)
                .map(Invalid::of_debug_info),
        );
    }
    faults
}

fn check(context: &Context, id: GlobalId, aliasees: &mut Aliasees) -> Check {
    let (module, global) = (context.module, context.module.global(id));
    linkage(module, global)?;
    global
        .metadata
        .iter()
        .try_for_each(|&(kind, md)| attachment(module, id, kind, md))?;
    if context.constants.describe(id.into()).1 == Usage::Reserved {
        reserved_array(context, global, module.global_name(id))?;
    } else {
        global
            .operands()
            .try_for_each(|operand| context.constants.check(operand))?;
    }
    match global.kind {
        GlobalKind::Variable(ref held) => variable(module, global, held),
        GlobalKind::Function(ref function) => functions::check(context, id, function),
        GlobalKind::Alias(target) => {
            ensure!(
                module.constant_type(target) == global.pointer_type(),
                "an alias has the type of its target"
            );
            let is_address = target.as_global().is_some() || module.as_expression(target).is_some();
            ensure!(
                is_address,
                "an alias stands for a global or a constant expression"
            );
            aliasees.check(module, id, target)
        }
        GlobalKind::IFunc(resolver) => ifunc(module, global, resolver),
        GlobalKind::Absent => refuse!("this global is never defined"),
    }
}

fn linkage(module: &Module, global: &Global) -> Check {
    use Linkage::*;
    let allowed = match global.kind {
        _ if global.is_declaration() => matches!(global.linkage, External | ExternWeak),
        GlobalKind::Variable(_) => global.linkage != ExternWeak,
        GlobalKind::IFunc(_) => !matches!(
            global.linkage,
            ExternWeak | Appending | Common | AvailableExternally
        ),
        _ => !matches!(global.linkage, ExternWeak | Appending | Common),
    };
    ensure!(
        allowed,
        "this kind of global cannot have '{}' linkage",
        global.linkage.name()
    );
    let is_elsewhere = global.is_declaration() || global.linkage == AvailableExternally;
    let is_plain = global.visibility == Visibility::Default;
    ensure!(
        !global.linkage.is_local() || is_plain && global.dll_storage.is_none(),
        "a global with local linkage has no visibility and no DLL storage"
    );
    match global.dll_storage {
        Some(DllStorage::Export) => {
            ensure!(
                global.visibility != Visibility::Hidden,
                "'dllexport' cannot be hidden"
            )
        }
        Some(DllStorage::Import) => {
            ensure!(
                is_plain && !global.dso_local,
                "'dllimport' allows no visibility and no 'dso_local'"
            );
            ensure!(
                is_elsewhere,
                "a 'dllimport' global must be defined elsewhere"
            );
        }
        None => {}
    }
    if let Some(comdat) = global.comdat {
        ensure!(
            !is_elsewhere && global.linkage != Common,
            "a declaration or a common variable cannot be in a comdat"
        );
        let leader = || {
            module
                .find_global(module.text(comdat.name))
                .map(|id| module.global(id).linkage)
        };
        let is_coff = || module.triple.is_windows() && !module.triple.has(&["elf", "macho"]);
        ensure!(
            !is_coff() || leader() != Some(Private),
            "the global that names a COFF comdat cannot be private"
        );
    }
    Ok(())
}

/// Whether a global variable, or else an alloca, may hold the type. Only target types say no.
pub(crate) fn can_hold(module: &Module, mut ty: Type, in_global: bool) -> bool {
    while let Some((element, _)) = ty.is_array().then(|| module.as_array(ty)).flatten() {
        ty = element;
    }
    match ty
        .is_target()
        .then(|| module.as_target_type(ty))
        .flatten()
        .map(|target| module.text(target.name))
    {
        None => true,
        Some(b"amdgcn.named.barrier") => in_global,
        Some(name) if name.starts_with(b"spirv.") || name.starts_with(b"dx.") => true,
        Some(_) => !in_global,
    }
}

fn variable(module: &Module, global: &Global, variable: &Variable) -> Check {
    let ty = global.value_type;
    let is_storable =
        typing::is_member_type(ty) && ty != Type::X86_AMX && can_hold(module, ty, true);
    ensure!(
        is_storable && !module.is_scalable(ty),
        "a global variable cannot have this type"
    );
    ensure!(
        global.linkage != Linkage::Appending || ty.is_array(),
        "only an array can have 'appending' linkage"
    );
    let Some(initializer) = variable.initializer else {
        return Ok(());
    };
    ensure!(
        module.constant_type(initializer) == ty,
        "the initialiser does not have the variable's type"
    );
    ensure!(
        module.is_sized(ty),
        "a variable with an initialiser needs a type with a size"
    );
    let is_blank = module.is_zero(initializer) && !variable.constant;
    ensure!(
        global.linkage != Linkage::Common || is_blank,
        "a common variable starts as zero, and is not constant"
    );
    Ok(())
}

/// What an address is, behind casts and GEPs that do not move it.
pub(crate) fn without_casts(module: &Module, mut value: Value) -> Value {
    while let Some(expr) = module
        .as_expression(value)
        .filter(|expr| match expr.op.opcode {
            Opcode::Gep => expr.operands[1..]
                .iter()
                .all(|&index| module.is_zero(index)),
            opcode => matches!(opcode, Opcode::Bitcast | Opcode::AddrSpaceCast),
        })
    {
        value = expr.operands[0];
    }
    value
}

fn reserved_array(context: &Context, global: &Global, name: &[u8]) -> Check {
    let (module, shown) = (context.module, name.escape_ascii());
    let Some(initializer) = global.operands().next() else {
        return Ok(());
    };
    ensure!(
        global.linkage == Linkage::Appending,
        "'{shown}' must have 'appending' linkage"
    );
    let Some((element, _)) = module.as_array(global.value_type) else {
        return Ok(());
    };
    if RESERVED_ARRAYS[..2].contains(&name) {
        let code = Type::pointer(module.layout().program_space);
        let fields = module
            .as_struct(element)
            .map_or(&[][..], |body| &body.fields);
        let fits =
            matches!(*fields, [Type::I32, function, data] if function == code && data.is_pointer());
        ensure!(
            fits,
            "each entry of '{shown}' has the type '{{ i32, ptr, ptr }}'"
        );
        return context.constants.check(initializer);
    }
    let members = module
        .as_constant(initializer)
        .map(Constant::operands)
        .unwrap_or_default();
    ensure!(
        element.is_pointer() && !members.is_empty(),
        "'{shown}' must list pointers"
    );
    let is_named = |&member: &Value| {
        without_casts(module, member)
            .as_global()
            .is_some_and(|id| module.global(id).name().is_some())
    };
    ensure!(
        members.iter().all(is_named),
        "'{shown}' can list only globals that have names"
    );
    Ok(())
}

fn ifunc(module: &Module, global: &Global, resolver: Value) -> Check {
    let aliasee = |&value: &Value| match module
        .global(without_casts(module, value).as_global()?)
        .kind
    {
        GlobalKind::Alias(target) => Some(target),
        _ => None,
    };
    let chain =
        std::iter::successors(Some(resolver), aliasee).take(planish_ir::limits::NESTING as usize);
    let function = chain
        .last()
        .and_then(|end| without_casts(module, end).as_global())
        .map(|id| module.global(id));
    let is_defined = |function: &&Global| {
        function.as_function().is_some_and(|header| header.defined)
            && function.linkage != Linkage::AvailableExternally
    };
    let result = function
        .filter(is_defined)
        .map(|function| module.signature(function.value_type).result);
    ensure!(
        result.is_some_and(Type::is_pointer),
        "a resolver is a defined function that returns a pointer"
    );
    ensure!(
        module.constant_type(resolver) == global.pointer_type(),
        "an ifunc has the type of its resolver"
    );
    Ok(())
}

fn attachment(module: &Module, id: GlobalId, kind: MdKind, md: Md) -> Check {
    let (global, operands) = (module.global(id), module.tuple_operands(md));
    match kind {
        MdKind::ASSOCIATED | MdKind::IMPLICIT_REF => {
            let pointer = metadata::only_constant(module, md)
                .filter(|&value| module.constant_type(value).is_pointer());
            let name = module.md_kind_name(kind).escape_ascii();
            ensure!(
                pointer.is_some_and(|pointer| without_casts(module, pointer) != id.into()),
                "'!{name}' holds one pointer to another global"
            );
        }
        MdKind::ABSOLUTE_SYMBOL => {
            metadata::ranges(
                module,
                md,
                Type::int(module.bit_size(global.pointer_type()) as u32),
                true,
            )?;
        }
        MdKind::PROF | MdKind::KCFI_TYPE if global.as_function().is_some() => {
            let is_single = global
                .metadata
                .iter()
                .filter(|entry| entry.0 == kind)
                .nth(1)
                .is_none();
            ensure!(
                is_single,
                "a function has at most one '!{}'",
                module.md_kind_name(kind).escape_ascii()
            );
            if kind == MdKind::KCFI_TYPE {
                let hash =
                    metadata::only_constant(module, md).and_then(|value| module.as_int(value));
                ensure!(
                    hash.is_some_and(|hash| hash.width() == 32),
                    "'!kcfi_type' holds one constant 'i32'"
                );
                return Ok(());
            }
            ensure!(
                !global.is_declaration(),
                "a declaration cannot have '!prof'"
            );
            let fits = match (
                operands.first().and_then(|&name| module.as_md_text(name)),
                operands.get(1),
            ) {
                (
                    Some(b"function_entry_count" | b"synthetic_function_entry_count"),
                    Some(&count),
                ) => module.as_md_constant(count).is_some(),
                (Some(b"unknown"), Some(pass)) => pass.as_string().is_some(),
                _ => false,
            };
            ensure!(
                fits,
                "the '!prof' of a function holds \"function_entry_count\" and a number"
            );
        }
        _ => {}
    }
    Ok(())
}

/// `subprograms` holds those that earlier functions have.
fn debug_info(module: &Module, global: &Global, subprograms: &mut HashSet<Md>) -> Check {
    let attached = global
        .metadata
        .iter()
        .filter(|entry| entry.0 == MdKind::DBG);
    for (position, &(_, md)) in attached.enumerate() {
        let (kind, distinct) = module
            .as_node(md)
            .map_or((NodeKind::Tuple, false), |node| (node.kind, node.distinct));
        match &global.kind {
            GlobalKind::Function(function) if function.defined => {
                ensure!(
                    position == 0 && kind == NodeKind::Subprogram && distinct,
                    "the '!dbg' of a function is one distinct !DISubprogram"
                );
                ensure!(
                    subprograms.insert(md),
                    "two functions cannot share a !DISubprogram"
                );
            }
            GlobalKind::Function(_) => ensure!(
                kind == NodeKind::Subprogram && !distinct,
                "the '!dbg' of a declaration is a !DISubprogram that is not distinct"
            ),
            _ => ensure!(
                kind == NodeKind::GlobalVariableExpression,
                "the '!dbg' of a variable is a !DIGlobalVariableExpression"
            ),
        }
    }
    Ok(())
}
