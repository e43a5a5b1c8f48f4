//! Merges the module flags, each by the behaviour that it states.

use planish_ir::metadata::FlagBehaviour::{self, *};
use planish_ir::{HashMap, HashSet, Md, Module, Type};

pub(crate) const LIST: &str = "llvm.module.flags";

#[derive(Clone, Copy, PartialEq)]
struct Flag {
    behaviour: FlagBehaviour,
    name: Md,
    value: Md,
}

impl Flag {
    fn read(module: &Module, md: Md) -> Option<Flag> {
        let &[behaviour, name, value] = module.tuple_operands(md) else {
            return None;
        };
        Some(Flag {
            behaviour: FlagBehaviour::from_number(module.as_md_u64(behaviour)?)?,
            name,
            value,
        })
    }

    fn write(self, module: &Module) -> Md {
        module.tuple(&[
            module.md_constant(module.int(Type::I32, self.behaviour as i64)),
            self.name,
            self.value,
        ])
    }

    fn complaint(self, module: &Module, cause: &str) -> String {
        format!(
            "the module flag \"{}\" {cause}",
            module
                .as_md_text(self.name)
                .unwrap_or_default()
                .escape_ascii()
        )
    }

    /// The flag in a result of which one part lacks it.
    fn alone(self, module: &Module) -> Flag {
        match module.as_md_constant(self.value) {
            Some(number) if self.behaviour == Min => Flag {
                value: module.md_constant(module.zero(module.constant_type(number))),
                ..self
            },
            _ => self,
        }
    }
}

fn join(module: &Module, old: Flag, new: Flag, warnings: &mut Vec<String>) -> Result<Flag, String> {
    let differs = || old.complaint(module, "has another value in each module");
    let behaviour = match (old.behaviour, new.behaviour) {
        (Override, Override) | (Error, Error) if old.value != new.value => return Err(differs()),
        (Override, _) => return Ok(old),
        (_, Override) => return Ok(new),
        (Warning, bound @ (Max | Min)) | (bound @ (Max | Min), Warning) => bound,
        (first, second) if first == second => first,
        _ => return Err(old.complaint(module, "has another behaviour in each module")),
    };
    if old.value != new.value && [old.behaviour, new.behaviour].contains(&Warning) {
        warnings.push(differs());
    }
    let mut items = [old, new]
        .map(|flag| module.tuple_operands(flag.value))
        .concat();
    let value = match behaviour {
        Max if module.as_md_u64(new.value) > module.as_md_u64(old.value) => new.value,
        Min if module.as_md_u64(new.value) < module.as_md_u64(old.value) => new.value,
        Append | AppendUnique => {
            let mut seen = HashSet::default();
            items.retain(|&item| behaviour == Append || seen.insert(item));
            module.tuple(&items)
        }
        _ => old.value,
    };
    Ok(Flag {
        behaviour,
        name: old.name,
        value,
    })
}

/// The flags of the result. `incoming` are those of the source, imported.
pub(crate) fn merged(
    module: &Module,
    incoming: &[Md],
    warnings: &mut Vec<String>,
) -> Result<Vec<Md>, String> {
    let existing = module.named_metadata(LIST);
    if existing.is_empty() || incoming.is_empty() {
        return Ok([existing, incoming].concat());
    }
    let [old, new] = [existing, incoming].map(|list| {
        list.iter()
            .filter_map(|&md| Flag::read(module, md))
            .collect::<Vec<_>>()
    });
    let by_name = |flags: &[Flag]| {
        flags
            .iter()
            .filter(|flag| flag.behaviour != Require)
            .map(|&flag| (flag.name, flag))
            .collect::<HashMap<_, _>>()
    };
    let (old_names, new_names, mut flags) = (by_name(&old), by_name(&new), Vec::new());
    for flag in old {
        flags.push(
            match new_names
                .get(&flag.name)
                .filter(|_| flag.behaviour != Require)
            {
                Some(&other) => join(module, flag, other, warnings)?,
                None => flag.alone(module),
            },
        );
    }
    let is_new = |flag: &Flag| flag.behaviour == Require || !old_names.contains_key(&flag.name);
    flags.extend(
        new.into_iter()
            .filter(is_new)
            .map(|flag| flag.alone(module)),
    );
    let values = by_name(&flags);
    for flag in flags.iter().filter(|flag| flag.behaviour == Require) {
        if let &[name, value] = module.tuple_operands(flag.value)
            && values.get(&name).is_none_or(|found| found.value != value)
        {
            return Err(Flag { name, ..*flag }
                .complaint(module, "does not have the value that is required"));
        }
    }
    let mut seen = HashSet::default();
    Ok(flags
        .into_iter()
        .map(|flag| flag.write(module))
        .filter(|&md| seen.insert(md))
        .collect())
}
