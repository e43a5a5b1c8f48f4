//! Puts the chosen globals into the destination.
//!
//! A definition that wins takes over the id of its counterpart, so no body of the destination
//! changes.

use planish_ir::{
    ComdatKind, DllStorage, Global, GlobalId, GlobalKind, HashMap, HashSet, Linkage, Module,
    Program, Type, Value, Visibility, limits,
};

use crate::import::Importer;
use crate::resolve::{Fate, Plan};
use crate::select::kept_entries;

/// The variable or function that a pointer is into, through aliases.
pub(crate) fn aliased_object(module: &Module, pointer: Value) -> Option<GlobalId> {
    let step = |&value: &Value| match value.as_global().map(|id| &module.global(id).kind) {
        Some(&GlobalKind::Alias(target)) => Some(target),
        Some(_) => None,
        None => module.as_expression(value)?.operands.first().copied(),
    };
    std::iter::successors(Some(pointer), step)
        .take(limits::NESTING as usize)
        .last()?
        .as_global()
}

fn private_copy(program: &mut Program, id: GlobalId) -> GlobalId {
    let mut copy = program.module.global(id).clone();
    (copy.linkage, copy.visibility, copy.dll_storage) =
        (Linkage::Private, Visibility::Default, None);
    copy.comdat = copy
        .comdat
        .filter(|comdat| comdat.kind == ComdatKind::NoDeduplicate);
    let name = [program.module.global_name(id), b".shadowed"].concat();
    let copy = program.module.add_global(name, copy);
    program.bodies[copy] = program.bodies[id].clone();
    copy
}

/// The pointer with its base replaced.
fn rebased(module: &Module, pointer: Value, base: &impl Fn(GlobalId) -> GlobalId) -> Value {
    match (pointer.as_global(), module.as_expression(pointer)) {
        (Some(id), _) => base(id).into(),
        (_, Some(expr)) => module.rebuild_constant(
            pointer,
            expr.op.ty,
            &[
                &[rebased(module, expr.operands[0], base)],
                &expr.operands[1..],
            ]
            .concat(),
        ),
        _ => pointer,
    }
}

/// An alias names a definition, not a name. So where that definition loses its name to one that may
/// differ, the aliases that stay get a copy of it.
fn detach_aliases(program: &mut Program, loses: impl Fn(GlobalId) -> bool) {
    let module = &program.module;
    let detached = |&id: &GlobalId| match module.global(id).kind {
        GlobalKind::Alias(target) if !loses(id) => {
            let object = aliased_object(module, target)?;
            let is_unique = !matches!(
                module.global(object).linkage,
                Linkage::LinkOnceOdr | Linkage::WeakOdr
            );
            (loses(object) && is_unique).then_some((id, target, object))
        }
        _ => None,
    };
    let mut copies = HashMap::default();
    for (id, target, object) in module
        .globals()
        .iter()
        .filter_map(detached)
        .collect::<Vec<_>>()
    {
        let copy = *copies
            .entry(object)
            .or_insert_with(|| private_copy(program, object));
        let target = rebased(&program.module, target, &|base| {
            if base == object { copy } else { base }
        });
        program.module.global_mut(id).kind = GlobalKind::Alias(target);
    }
}

/// Copies the definitions of the source that lose their names but are still needed: those that have
/// aliases, and the data of `nodeduplicate` comdats, whose neighbours in a section count on it.
pub(crate) fn keep_shadowed(source: &mut Program, plan: &mut Plan) {
    detach_aliases(source, |id| !plan.fates[id].is_taken());
    for id in source.module.globals().to_vec() {
        if !plan.fates[id].is_taken() && is_undeduplicated_data(source.module.global(id)) {
            plan.fates[private_copy(source, id)] = Fate::Root;
        }
    }
}

fn is_undeduplicated_data(global: &Global) -> bool {
    global.as_variable().is_some()
        && global
            .comdat
            .is_some_and(|comdat| comdat.kind == ComdatKind::NoDeduplicate)
}

/// The type of the entries of an `appending` array, and the entries.
pub(crate) type Array = (Type, Vec<Value>);

/// What each `appending` array of the source is to hold, by its id in the destination.
pub(crate) fn appended_arrays(
    importer: &mut Importer,
    module: &Module,
    plan: &Plan,
) -> Result<Vec<(GlobalId, Array)>, String> {
    let (source, mut arrays) = (importer.source, Vec::new());
    for &id in source
        .globals()
        .iter()
        .filter(|&&id| source.global(id).linkage == Linkage::Appending)
    {
        let new = importer.header(module, id);
        let refuse = |cause: &str| {
            format!(
                "the appending array '@{}' {cause}",
                source.display_name(id).escape_debug()
            )
        };
        let element = |global: &Global| module.as_array(global.value_type).map(|array| array.0);
        let mut entries = Vec::new();
        if let Some(old) = plan.counterparts[id].filter(|&old| !module.global(old).is_declaration())
        {
            let traits = |global: &Global| {
                (
                    element(global),
                    global.as_variable().map(|variable| variable.constant),
                    global.align,
                    global.section,
                    global.visibility,
                    global.unnamed_addr,
                )
            };
            if traits(module.global(old)) != traits(&new) {
                return Err(refuse(
                    "differs between the modules in more than its length",
                ));
            }
            entries = module.entries(old).ok_or_else(|| refuse("is too long"))?;
        }
        let element = source
            .entries(id)
            .and(element(&new))
            .ok_or_else(|| refuse("is too long"))?;
        entries.extend(
            kept_entries(source, plan, id)
                .into_iter()
                .map(|entry| importer.value(module, entry)),
        );
        arrays.push((importer.global(id), (element, entries)));
    }
    Ok(arrays)
}

/// Makes the global that stays promise no more than the one that goes, and no less where users
/// count on it.
fn reconcile(stays: &mut Global, goes: &Global) {
    let hiding = |visibility| {
        [
            Visibility::Default,
            Visibility::Protected,
            Visibility::Hidden,
        ]
        .iter()
        .position(|&known| known == visibility)
    };
    stays.visibility = std::cmp::max_by_key(stays.visibility, goes.visibility, |&visibility| {
        hiding(visibility)
    });
    if stays.visibility != Visibility::Default {
        stays
            .dll_storage
            .take_if(|storage| *storage == DllStorage::Import);
    }
    stays.unnamed_addr = match (stays.unnamed_addr, goes.unnamed_addr) {
        (Some(planish_ir::UnnamedAddr::Global), other)
        | (other, Some(planish_ir::UnnamedAddr::Global)) => other,
        (own, other) => own.and(other),
    };
    if [stays.linkage, goes.linkage] == [Linkage::Common; 2] {
        stays.align = stays.align.max(goes.align);
    }
    if stays.linkage == Linkage::ExternWeak && goes.linkage == Linkage::External {
        stays.linkage = Linkage::External;
    }
    if let (GlobalKind::Variable(stays), GlobalKind::Variable(goes)) = (&mut stays.kind, &goes.kind)
    {
        stays.constant &= goes.constant || stays.initializer.is_some();
    }
}

/// Drops the definitions of the destination that lose.
fn make_room(program: &mut Program, plan: &Plan, chosen: &[GlobalId]) {
    let replaced = chosen
        .iter()
        .filter(|&&id| plan.fates[id].is_taken())
        .filter_map(|&id| plan.counterparts[id]);
    let mut losers: Vec<_> = replaced
        .filter(|&id| !program.module.global(id).is_declaration())
        .collect();
    for id in losers.clone() {
        if is_undeduplicated_data(program.module.global(id)) {
            private_copy(program, id);
        }
    }
    losers.extend(&plan.evicted);
    if !losers.is_empty() {
        let losers: HashSet<_> = losers.into_iter().collect();
        detach_aliases(program, |id| losers.contains(&id));
    }
    for &id in &plan.evicted {
        let global = program.module.global_mut(id);
        global.comdat = None;
        if !global.linkage.is_local() {
            program.make_declaration(id);
        }
    }
}

/// Defines the chosen globals, as yet without bodies, and gives those that are definitions.
pub(crate) fn globals(
    program: &mut Program,
    importer: &mut Importer,
    plan: &Plan,
    chosen: &[GlobalId],
) -> HashSet<GlobalId> {
    make_room(program, plan, chosen);
    let mut definitions = HashSet::default();
    for &from in chosen.iter() {
        let (module, id, is_taken) = (
            &mut program.module,
            importer.global(from),
            plan.fates[from].is_taken(),
        );
        let mut new = importer.header(module, from);
        definitions.extend((is_taken && !new.is_declaration()).then_some(id));
        if module.global(id).kind == GlobalKind::Absent {
            let name = importer.name(module, from);
            // A local global that has the name gives it up.
            let holder = module
                .find_global(&name)
                .filter(|_| !new.linkage.is_local());
            holder
                .into_iter()
                .for_each(|holder| module.rename_global(holder, ""));
            module.define(id, new);
            [Some(id), holder]
                .into_iter()
                .flatten()
                .for_each(|id| module.rename_global(id, &name));
            if !is_taken {
                program.make_declaration(id);
            }
        } else if is_taken {
            reconcile(&mut new, module.global(id));
            module.redefine(id, new);
            program.bodies[id] = None;
        } else {
            reconcile(module.global_mut(id), &new);
        }
    }
    let kinds: HashMap<_, _> = plan
        .comdats
        .iter()
        .map(|comdat| (comdat.name, comdat.kind))
        .collect();
    for id in if kinds.is_empty() {
        Vec::new()
    } else {
        program.module.globals().to_vec()
    } {
        if let Some(comdat) = &mut program.module.global_mut(id).comdat {
            comdat.kind = kinds.get(&comdat.name).copied().unwrap_or(comdat.kind);
        }
    }
    definitions
}
