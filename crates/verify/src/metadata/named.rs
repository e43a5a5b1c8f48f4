//! The named lists that have a meaning: module flags, compile units and identification.

use planish_ir::metadata::FlagBehaviour::{self, Append, AppendUnique, Max, Min, Require};
use planish_ir::{HashMap, Md, Module, NodeKind, Origin};

use super::is_integer;
use crate::{Check, Context, Invalid};

pub(crate) fn check_named(context: &Context) -> Vec<Invalid> {
    let module = context.module;
    let mut faults = Vec::new();
    for (name, nodes) in module.all_named_metadata() {
        let (name, mut flags) = (module.text(*name), HashMap::default());
        let mut check_each = |check: &mut dyn FnMut(Md) -> Check| {
            let origin = |md| {
                module
                    .as_node(md)
                    .map_or(Origin::UNKNOWN, |node| node.origin)
            };
            let first = nodes
                .iter()
                .find_map(|&md| Some(Invalid::at(origin(md), check(md).err()?)));
            faults.extend(first.map(|invalid| Invalid {
                in_debug_info: name.starts_with(b"llvm.dbg."),
                ..invalid
            }));
        };
        check_each(&mut |md| entry(module, name, md, &mut flags));
        if name == b"llvm.module.flags" {
            check_each(&mut |md| requirement(module, md, &flags));
        }
    }
    faults
}

/// `flags` gathers the value of each module flag.
fn entry(module: &Module, name: &[u8], md: Md, flags: &mut HashMap<Md, Md>) -> Check {
    let shown = name.escape_ascii();
    ensure!(md.node_index().is_some(), "'!{shown}' can hold only nodes");
    match name {
        b"llvm.module.flags" => module_flag(module, md, flags)?,
        b"llvm.ident" | b"llvm.commandline" => {
            let fits = matches!(*module.tuple_operands(md), [text] if text.as_string().is_some());
            ensure!(fits, "each node of '!{shown}' holds one string");
        }
        b"llvm.dbg.cu" => {
            ensure!(
                module.node_kind(md) == Some(NodeKind::CompileUnit),
                "'!{shown}' lists compile units"
            )
        }
        _ => ensure!(
            !name.starts_with(b"llvm.dbg."),
            "there is no debug info called '!{shown}'"
        ),
    }
    Ok(())
}

fn module_flag(module: &Module, flag: Md, flags: &mut HashMap<Md, Md>) -> Check {
    let &[behaviour, key, value] = module.tuple_operands(flag) else {
        refuse!("a module flag holds a behaviour, a name and a value")
    };
    let Some(behaviour) = module
        .as_md_u64(behaviour)
        .and_then(FlagBehaviour::from_number)
    else {
        refuse!("the behaviour of a module flag is a number from 1 to 8")
    };
    let Some(name) = module.as_md_text(key) else {
        refuse!("the name of a module flag is a string")
    };
    let is_edge = |&edge: &Md| {
        let is_function = |md: Md| md.is_null() || module.as_md_constant(md).is_some();
        matches!(*module.tuple_operands(edge), [from, to, count] if is_function(from) && is_function(to) && is_integer(module, count))
    };
    let fits = match (behaviour, name) {
        (Require, _) => {
            matches!(*module.tuple_operands(value), [other, _] if other.as_string().is_some())
        }
        (Append | AppendUnique, _) if value.node_index().is_none() => false,
        (Min, _) => module
            .as_md_constant(value)
            .and_then(|value| module.as_i64(value))
            .is_some_and(|value| value >= 0),
        (Max, _) | (_, b"wchar_size" | b"SemanticInterposition") => is_integer(module, value),
        (_, b"CG Profile") => module.tuple_operands(value).iter().all(is_edge),
        (_, b"Linker Options") => module
            .all_named_metadata()
            .iter()
            .any(|list| module.text(list.0) == b"llvm.linker.options"),
        _ => true,
    };
    ensure!(
        fits,
        "the module flag \"{}\" cannot have this value",
        name.escape_ascii()
    );
    ensure!(
        behaviour == Require || flags.insert(key, value).is_none(),
        "the module flag \"{}\" is given twice",
        name.escape_ascii()
    );
    Ok(())
}

fn requirement(module: &Module, flag: Md, flags: &HashMap<Md, Md>) -> Check {
    if let &[behaviour, _, pair] = module.tuple_operands(flag)
        && let (Some(Require), &[key, value]) = (
            module
                .as_md_u64(behaviour)
                .and_then(FlagBehaviour::from_number),
            module.tuple_operands(pair),
        )
    {
        ensure!(
            flags.get(&key) == Some(&value),
            "a module flag that this one requires is missing, or has another value"
        );
    }
    Ok(())
}
