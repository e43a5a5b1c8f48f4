//! Declares the intrinsics that a file only calls. The call gives the type, and the name needs no
//! suffix.
//!
//! An intrinsic that is in no table may or may not be overloaded. If it is called at one type, its
//! name stays, which LLVM takes either way. If at several, each gets a suffix that tells it apart.
//! LLVM takes any suffix, and most of these are the very ones that it would choose.

use std::collections::BTreeMap;

use planish_ir::{Function, Global, GlobalId, GlobalKind, IntrinsicSpec, Module, Type, mangle};

/// Stands between the name and the type while the file is read. No name in a file can hold it.
const SEPARATOR: u8 = 0;

/// `None` if LLVM has no such intrinsic.
pub(super) fn declare(module: &Module, name: &[u8], ty: Type) -> Option<GlobalId> {
    let spec = IntrinsicSpec::lookup(name);
    let complete = spec.and_then(|spec| spec.function_name(module, &spec.overloads(module, ty)?));
    let name = match (complete, spec) {
        (Some(complete), _) => complete,
        (None, Some(spec)) if !spec.is_overloaded() => name.to_vec(),
        (None, None) if !IntrinsicSpec::may_exist(name) => return None,
        (None, _) => [name, &[SEPARATOR], &spelling(module, ty)].concat(),
    };
    // The upgrade step gives it its attributes.
    let declaration = || {
        Global::new(
            GlobalKind::Function(Function::default()),
            ty,
            module.layout().program_space,
        )
    };
    Some(module.request_declaration(&name, declaration))
}

fn spelling(module: &Module, ty: Type) -> Vec<u8> {
    let mut text = Vec::new();
    if mangle(module, ty, &mut text).is_none() {
        // A struct without a name has no spelling.
        text.extend(format!("s_s{}", ty.to_bits()).bytes());
    }
    text
}

/// Lists the declarations, and gives them their final names.
pub(super) fn finish(module: &mut Module) {
    let first = module.globals().len();
    module.list_requested();
    let mut namesakes: BTreeMap<Vec<u8>, Vec<GlobalId>> = BTreeMap::new();
    for &id in &module.globals()[first..] {
        let name = module.global_name(id);
        if let Some(end) = memchr::memchr(SEPARATOR, name) {
            namesakes.entry(name[..end].to_vec()).or_default().push(id);
        }
    }
    for (name, ids) in namesakes {
        let signatures: Vec<Vec<Type>> = ids
            .iter()
            .map(|&id| parts(module, module.global(id).value_type))
            .collect();
        let differs = |position: usize| {
            signatures
                .iter()
                .any(|other| other.get(position) != signatures[0].get(position))
        };
        let longest = signatures.iter().map(Vec::len).max().unwrap_or(0);
        let varying: Vec<bool> = (0..longest).map(differs).collect();
        for (&id, signature) in ids.iter().zip(&signatures) {
            let suffix = if ids.len() == 1 {
                Vec::new()
            } else {
                suffix(module, signature, &varying)
            };
            module.rename_global(id, [&name[..], &suffix].concat());
        }
    }
}

/// The result, or its fields, then the parameters.
fn parts(module: &Module, function_type: Type) -> Vec<Type> {
    let signature = module.signature(function_type);
    let results = module
        .as_struct(signature.result)
        .map_or(std::slice::from_ref(&signature.result), |body| &body.fields);
    [results, &signature.params].concat()
}

/// Spells the types that are likely to be overloads: all but those that follow from an earlier one,
/// and the scalars that are the same in every call.
fn suffix(module: &Module, signature: &[Type], varying: &[bool]) -> Vec<u8> {
    /// No intrinsic has more.
    const MOST_OVERLOADS: usize = 8;
    let mut overloads: Vec<Type> = Vec::new();
    for (&ty, &varies) in signature.iter().zip(varying) {
        let may_be_overload = varies || ty.is_vector() || ty.is_pointer();
        if may_be_overload
            && ty != Type::VOID
            && !overloads
                .iter()
                .any(|&earlier| follows_from(module, ty, earlier))
        {
            overloads.push(ty);
        }
        if overloads.len() == MOST_OVERLOADS {
            break;
        }
    }
    overloads
        .into_iter()
        .flat_map(|ty| [vec![b'.'], spelling(module, ty)])
        .flatten()
        .collect()
}

/// Whether a type is an overload itself, its element, its mask, or its lanes at another width.
fn follows_from(module: &Module, ty: Type, overload: Type) -> bool {
    let lanes = |ty| {
        module
            .as_vector(ty)
            .map(|vector| (vector.lanes, vector.scalable))
    };
    let (element, other) = (module.scalar_type(ty), module.scalar_type(overload));
    let is_reshaped = element == Type::I1 || (element.is_int() && other.is_int());
    ty == overload || ty == other || (ty.is_vector() && lanes(ty) == lanes(overload) && is_reshaped)
}
