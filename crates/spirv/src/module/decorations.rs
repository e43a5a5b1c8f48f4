//! The decorations of parameters and globals, from attributes and from `!spirv.*Decorations`.

use planish_ir::{Attr, GlobalId, Md, Module};
use smallvec::SmallVec;
use spirv::{Decoration, FunctionParameterAttribute};

use crate::Context;
use crate::builtins::Handle;
use crate::grammar::alignment;

/// Each with its operand, if it has one.
type Decorations = SmallVec<[(Decoration, Option<u32>); 4]>;

/// The attachment of a global that has this name.
pub(crate) fn attachment(module: &Module, id: GlobalId, kind: &str) -> Option<Md> {
    module
        .global(id)
        .metadata
        .iter()
        .find(|entry| module.md_kind_name(entry.0) == kind.as_bytes())
        .map(|entry| entry.1)
}

/// Reads a list of `!{i32 decoration, operands...}`.
fn listed(module: &Module, list: Option<Md>) -> Result<Decorations, String> {
    let read = |&entry: &Md| {
        let numbers: Vec<_> = module
            .tuple_operands(entry)
            .iter()
            .filter_map(|&it| module.as_md_u64(it))
            .collect();
        let decoration = numbers
            .first()
            .and_then(|&number| Decoration::from_u32(number as u32));
        match (decoration, numbers.get(1).map(|&operand| operand as u32)) {
            (
                Some(
                    it @ (Decoration::Restrict
                    | Decoration::Aliased
                    | Decoration::Volatile
                    | Decoration::Coherent),
                ),
                None,
            ) => Ok((it, None)),
            (Some(it @ Decoration::FuncParamAttr), Some(operand @ ..8))
            | (Some(it @ Decoration::FPRoundingMode), Some(operand @ ..4)) => {
                Ok((it, Some(operand)))
            }
            (Some(it), _) => Err(format!("the decoration {it:?} is not supported there")),
            (None, _) => Err("it has a decoration that SPIR-V does not know".into()),
        }
    };
    // Without these a program means the same. Kernels have no relaxed precision.
    const HINTS: [Decoration; 7] = [
        Decoration::RelaxedPrecision,
        Decoration::Constant,
        Decoration::NonWritable,
        Decoration::NonReadable,
        Decoration::Alignment,
        Decoration::MaxByteOffset,
        Decoration::UserSemantic,
    ];
    let is_binding = |&&entry: &&Md| {
        let number = module
            .tuple_operands(entry)
            .first()
            .and_then(|&it| module.as_md_u64(it));
        HINTS.iter().all(|&hint| number != Some(hint as u64))
    };
    list.map_or(&[][..], |list| module.tuple_operands(list))
        .iter()
        .filter(is_binding)
        .map(read)
        .collect()
}

pub(super) fn of_global(module: &Module, id: GlobalId) -> Result<Decorations, String> {
    listed(module, attachment(module, id, "spirv.Decorations"))
}

/// Those of each parameter of a function.
pub(crate) fn parameter_decorations<'c>(
    context: &'c Context,
    function: GlobalId,
) -> impl Iterator<Item = Result<Decorations, String>> + 'c {
    let module = &context.program.module;
    let lists = attachment(module, function, "spirv.ParameterDecorations");
    let lists = lists.map_or(&[][..], |lists| module.tuple_operands(lists));
    let count = module
        .signature(module.global(function).value_type)
        .params
        .len();
    (0..count).map(move |index| of_parameter(context, function, index, lists.get(index).copied()))
}

fn of_parameter(
    context: &Context,
    function: GlobalId,
    index: usize,
    list: Option<Md>,
) -> Result<Decorations, String> {
    const ATTRIBUTES: [(Attr, FunctionParameterAttribute); 6] = [
        (Attr::ZeroExt, FunctionParameterAttribute::Zext),
        (Attr::SignExt, FunctionParameterAttribute::Sext),
        (Attr::ByVal, FunctionParameterAttribute::ByVal),
        (Attr::StructRet, FunctionParameterAttribute::Sret),
        (Attr::NoAlias, FunctionParameterAttribute::NoAlias),
        (Attr::ReadOnly, FunctionParameterAttribute::NoWrite),
    ];
    let module = &context.program.module;
    let header = module.global(function).as_function().expect("a function");
    let (attrs, typed) = (
        module.param(header.attributes.params, index),
        context.pointees.parameter(module, function, index),
    );
    if list.is_none()
        && typed.pointee().is_none()
        && !attrs.has(Attr::ZeroExt)
        && !attrs.has(Attr::SignExt)
    {
        return Ok(Decorations::new());
    }
    let mut decorations = listed(module, list)?;
    if Handle::of(module, typed).is_some() {
        return Ok(decorations);
    }
    // On a parameter that is no pointer, these say nothing.
    if typed.pointee().is_none() {
        decorations.retain(|entry| entry.0 == Decoration::FuncParamAttr);
    }
    // The host passes a `byref` argument of a kernel by value.
    let has = |attr| {
        attrs.has(attr)
            || (attr == Attr::ByVal && attrs.has(Attr::ByRef) && header.convention.is_kernel())
    };
    let present = ATTRIBUTES
        .iter()
        .filter(|entry| has(entry.0))
        .map(|entry| (Decoration::FuncParamAttr, Some(entry.1 as u32)));
    for entry in present.chain(
        attrs
            .align()
            .map(|align| (Decoration::Alignment, Some(alignment(align)))),
    ) {
        if !decorations.contains(&entry) {
            decorations.push(entry);
        }
    }
    Ok(decorations)
}
