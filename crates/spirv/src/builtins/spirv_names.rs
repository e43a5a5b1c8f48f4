//! The builtins that are named after SPIR-V's own instructions and variables, as SYCL and HIP call
//! them.

use planish_ir::{GlobalId, Module};
use spirv::{BuiltIn, Op};

use super::{Builtin, Declaration, Entry, Extension, Modifiers, Prefix, instruction};
use crate::grammar::{describe, instruction_named, library_named};
use crate::signatures;

/// A function, without its `__spirv_`. `_Rint4` or such in a name gives the type of the result.
pub(super) fn function(name: &str, declaration: &Declaration) -> Entry {
    if let Some(name) = name.strip_prefix("ocl_") {
        let (op, arity) = library_named(name.split("_R").next()?)?;
        return Some((Builtin::Library(op, None), arity));
    }
    if let Some(variable) = name.strip_prefix("BuiltIn") {
        return Some((Builtin::Variable(variable_named(variable)?), 0));
    }
    let (name, modifiers) = Modifiers::strip(name);
    let (stem, suffix) = name.split_once('_').unwrap_or((name, ""));
    let op = match stem {
        "SpecConstant" => return Some((Builtin::SpecConstant, 2)),
        "ConstantSampler" if declaration.params.len() == 1 => return Some((Builtin::Sampler, 1)),
        "GenericCastToPtrExplicit" => return Some((Builtin::Downcast, 1)),
        "SpecConstantComposite" => return instruction(Op::CompositeConstruct, 0),
        "LessOrGreater" => Op::FOrdNotEqual,
        "AtomicCompareExchangeWeak" => Op::AtomicCompareExchange,
        _ => instruction_named(stem).filter(|&op| is_callable(op))?,
    };
    let texel = declaration
        .params
        .get(2)
        .filter(|_| op == Op::ImageWrite)
        .unwrap_or(&declaration.result);
    let mangled = declaration
        .mangled
        .iter()
        .filter(|parameter| parameter.scalar.is_int());
    let is_unsigned = match op {
        Op::ImageWrite => mangled.take(2).last().is_some_and(|texel| texel.unsigned),
        _ if suffix.is_empty() => mangled.take(1).any(|texel| texel.unsigned),
        _ => suffix.starts_with("Ru"),
    };
    let extension = match declaration.module.scalar_type(*texel).is_int() {
        true if is_unsigned => Extension::Zero,
        true => Extension::Sign,
        false => Extension::None,
    };
    let arity = describe(op)?
        .0
        .iter()
        .take_while(|letter| !b"mI".contains(letter))
        .filter(|letter| !b"TBR".contains(letter))
        .count();
    // The last letter may stand for an operand that is optional.
    let arity = signatures::of_instruction(op)
        .map_or(arity, |signature| arity.min(signature.kinds.len() - 1));
    Some((
        Builtin::Instruction(
            op,
            Prefix {
                modifiers,
                extension,
                ..Prefix::default()
            },
        ),
        arity,
    ))
}

/// Whether an instruction computes something, and is no part of the structure of a module.
fn is_callable(op: Op) -> bool {
    let structural = op < Op::Load || matches!(op, Op::Decorate | Op::NoLine | Op::TypePipeStorage);
    !structural && !(Op::Phi..=Op::Unreachable).contains(&op)
}

/// Only the variables that kernels have.
fn variable_named(name: &str) -> Option<BuiltIn> {
    let is_known = |it: &BuiltIn| {
        (BuiltIn::NumWorkgroups..=BuiltIn::SubgroupLocalInvocationId).contains(it)
            || (BuiltIn::SubgroupEqMask..=BuiltIn::SubgroupLtMask).contains(it)
    };
    name.parse().ok().filter(is_known)
}

/// The name of a builtin variable, without its `__spirv_`.
pub(crate) fn variable_name(module: &Module, id: GlobalId) -> Option<&str> {
    module
        .global(id)
        .as_variable()
        .filter(|variable| variable.initializer.is_none())?;
    let name = std::str::from_utf8(module.global_name(id).strip_prefix(b"__spirv_")?).ok()?;
    variable_named(name.strip_prefix("BuiltIn")?).map(|_| name)
}

/// An intrinsic of LLVM's own back end, without its `llvm.spv.`.
pub(super) fn intrinsic(name: &str) -> Entry {
    let is_overload = |word: &str| word.contains(|character: char| character.is_ascii_digit());
    let name = name
        .rsplit_once('.')
        .filter(|parts| is_overload(parts.1))
        .map_or(name, |parts| parts.0);
    let variable = match name {
        "thread.id" => BuiltIn::GlobalInvocationId,
        "thread.id.in.group" => BuiltIn::LocalInvocationId,
        "group.id" => BuiltIn::WorkgroupId,
        "global.size" => BuiltIn::GlobalSize,
        "global.offset" => BuiltIn::GlobalOffset,
        "workgroup.size" => BuiltIn::WorkgroupSize,
        "num.workgroups" => BuiltIn::NumWorkgroups,
        "num.subgroups" => BuiltIn::NumSubgroups,
        "subgroup.id" => BuiltIn::SubgroupId,
        "subgroup.size" => BuiltIn::SubgroupSize,
        "subgroup.max.size" => BuiltIn::SubgroupMaxSize,
        "subgroup.local.invocation.id" => BuiltIn::SubgroupLocalInvocationId,
        "degrees" | "radians" | "smoothstep" | "step" | "length" | "distance" | "normalize"
        | "cross" | "rsqrt" => {
            return library_named(name).map(|(op, arity)| (Builtin::Library(op, None), arity));
        }
        _ => return None,
    };
    Some((Builtin::Variable(variable), 0))
}
