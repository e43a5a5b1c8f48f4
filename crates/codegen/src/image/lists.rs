//! The lists that a module keeps for the linker: constructors, destructors, what must be kept, and
//! libraries.

use planish_ir::{Align, Fault, GlobalId, HashSet, Linkage, Module, Value};
use planish_legalize::refuse_global;

use super::assembly::Assembler;
use super::{Contents, SectionFlags};
use crate::linking::is_defined_elsewhere;

/// The priority of a constructor that asks for none.
const DEFAULT_PRIORITY: u64 = 65535;

/// Whether a variable only speaks to the compiler.
pub(super) fn is_list(module: &Module, id: GlobalId) -> Result<bool, String> {
    let global = module.global(id);
    let is_known = matches!(
        module.global_name(id),
        b"llvm.global_ctors" | b"llvm.global_dtors" | b"llvm.used" | b"llvm.compiler.used"
    );
    if is_known
        || global
            .section
            .is_some_and(|name| module.text(name) == b"llvm.metadata")
    {
        return Ok(true);
    }
    if global.linkage == Linkage::Appending {
        return Err("an object file has no 'appending' linkage".into());
    }
    Ok(false)
}

fn entries(module: &Module, name: &str) -> Option<(GlobalId, Vec<Value>)> {
    let id = module.find_global(name)?;
    Some((id, module.entries(id)?))
}

pub(super) fn retained_globals(module: &Module) -> HashSet<GlobalId> {
    let (_, used) = entries(module, "llvm.used").unzip();
    used.into_iter()
        .flatten()
        .filter_map(Value::as_global)
        .collect()
}

impl Assembler<'_> {
    pub(super) fn write_lists(&mut self) -> Result<(), Fault> {
        let module = self.module;
        let lists = [
            ("llvm.global_ctors", ".init_array", Contents::Constructors),
            ("llvm.global_dtors", ".fini_array", Contents::Destructors),
        ];
        for (name, section, contents) in lists {
            let Some((id, entries)) = entries(module, name) else {
                continue;
            };
            for entry in entries {
                self.write_entry(entry, section, contents)
                    .map_err(|cause| refuse_global(module, id, &cause))?;
            }
        }
        for &library in module.named_metadata("llvm.dependent-libraries") {
            if let Some(name) = module
                .tuple_operands(library)
                .first()
                .and_then(|&it| module.as_md_text(it))
            {
                let section = self.named_section(
                    b".deplibs",
                    None,
                    Contents::Libraries,
                    SectionFlags::empty(),
                );
                self.image
                    .append(section, &[name, &[0]].concat(), Align::ONE);
            }
        }
        // Without this, a linker makes the stack executable.
        self.named_section(
            b".note.GNU-stack",
            None,
            Contents::Bytes,
            SectionFlags::empty(),
        );
        Ok(())
    }

    /// An entry has a priority, a function, and a global without which it is dropped.
    fn write_entry(&mut self, entry: Value, stem: &str, contents: Contents) -> Result<(), String> {
        let module = self.module;
        let [priority, function, key] = [0, 1, 2].map(|index| module.member(entry, index));
        let Some(function) = function.filter(|&it| !module.is_zero(it) && !it.is_undef_or_poison())
        else {
            return Ok(());
        };
        let group = match key.and_then(Value::as_global).map(|id| module.global(id)) {
            Some(key) if is_defined_elsewhere(key) => return Ok(()),
            Some(key) => self.group_of(key)?,
            None => None,
        };
        let name = match priority.and_then(|it| module.as_u64(it)) {
            Some(priority @ ..DEFAULT_PRIORITY) => format!("{stem}.{priority}"),
            _ => stem.into(),
        };
        let section = self.named_section(
            name.as_bytes(),
            group,
            contents,
            SectionFlags::LOADED | SectionFlags::WRITABLE,
        );
        let place = self.image.reserve(section, 8, Align::from_log2(3));
        self.write_constant(function, place)
    }
}
