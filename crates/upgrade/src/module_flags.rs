//! Module flags whose behaviour, name or value has changed.

use planish_ir::metadata::FlagBehaviour::{self, Error, Max, Min, Override};
use planish_ir::{Md, Module, Type};

pub(crate) fn flag(module: &Module, behaviour: FlagBehaviour, name: &[u8], value: Md) -> Md {
    module.tuple(&[
        number(module, Type::I32, behaviour as u64),
        module.md_string(name),
        value,
    ])
}

fn number(module: &Module, ty: Type, value: u64) -> Md {
    module.md_constant(module.int(ty, value as i64))
}

/// The flag as it is today, if that differs. `added` gets the flags that are split off from it.
fn upgraded(module: &Module, old: Md, added: &mut Vec<Md>) -> Option<Md> {
    let &[behaviour, name, value] = module.tuple_operands(old) else {
        return None;
    };
    let (behaviour, name) = (
        FlagBehaviour::from_number(module.as_md_u64(behaviour)?)?,
        module.as_md_text(name)?,
    );
    Some(match (name, behaviour) {
        (b"PIC Level", Error | Max) => flag(module, Min, name, value),
        (b"PIE Level", Error) => flag(module, Max, name, value),
        (_, Error)
            if name == b"branch-target-enforcement" || name.starts_with(b"sign-return-address") =>
        {
            flag(module, Min, name, value)
        }
        (b"amdgpu_code_object_version", _) => {
            flag(module, behaviour, b"amdhsa_code_object_version", value)
        }
        (b"Objective-C Image Info Section", _) => {
            let section = module
                .as_md_text(value)
                .filter(|section| section.contains(&b' '))?;
            flag(
                module,
                behaviour,
                name,
                module.md_string(
                    section
                        .iter()
                        .copied()
                        .filter(|&byte| byte != b' ')
                        .collect::<Vec<_>>(),
                ),
            )
        }
        // Swift kept its versions in the upper three bytes.
        (b"Objective-C Garbage Collection", _) => {
            let packed = module
                .as_int(module.as_md_constant(value)?)
                .filter(|int| int.width() != 8)?
                .to_u64()?;
            let parts = [
                ("Swift ABI Version", Type::I32, 8),
                ("Swift Major Version", Type::I8, 24),
                ("Swift Minor Version", Type::I8, 16),
            ];
            for (name, ty, shift) in parts.into_iter().filter(|_| packed > 0xff) {
                added.push(flag(
                    module,
                    Error,
                    name.as_bytes(),
                    number(module, ty, packed >> shift & 0xff),
                ));
            }
            flag(module, Error, name, number(module, Type::I8, packed))
        }
        _ => return None,
    })
}

pub(crate) fn upgrade(module: &mut Module) {
    const PROPERTIES: &str = "Objective-C Class Properties";
    let (old, mut added) = (module.named_metadata("llvm.module.flags"), Vec::new());
    if module
        .module_flag("Objective-C Image Info Version")
        .is_some()
        && module.module_flag(PROPERTIES).is_none()
    {
        added.push(flag(
            module,
            Override,
            PROPERTIES.as_bytes(),
            number(module, Type::I32, 0),
        ));
    }
    let mut flags: Vec<_> = old
        .iter()
        .map(|&flag| upgraded(module, flag, &mut added).unwrap_or(flag))
        .collect();
    flags.append(&mut added);
    if flags != old {
        *module.named_metadata_mut("llvm.module.flags") = flags;
    }
}

/// Before LLVM 5, the options for the linker were a flag. They are now a list of their own as well.
pub(crate) fn list_linker_options(module: &mut Module) {
    const LIST: &str = "llvm.linker.options";
    if let Some(options) = module
        .module_flag("Linker Options")
        .filter(|_| module.named_metadata(LIST).is_empty())
    {
        *module.named_metadata_mut(LIST) = module.tuple_operands(options).to_vec();
    }
}
