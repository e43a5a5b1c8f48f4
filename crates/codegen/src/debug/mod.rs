//! Debug info, as DWARF 4 or 5.
//!
//! | Step | Where | Thread |
//! |---|---|---|
//! | Find a function's lines, scopes and variables in its code | `function` | The function's |
//! | Describe those, the types and the globals, in sections | `module` | One, in the module's order |
//!
//! Everything is numbered in the order in which it is first needed, and never by its id, so the
//! bytes do not depend on the threads. A variable whose place is not certain gets none.

mod expression;
mod function;
mod module;

use planish_ir::{Field, GlobalId, Md, MdKind, Module};

pub(crate) use self::function::{Describer, Emitted, FunctionInfo, Home, Source};
pub(crate) use self::module::{Chunk, PlacedFunction, SectionKind, Target, write_sections};
use crate::linking::number_flag;

/// How much a compile unit asks for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Detail {
    Nothing,
    /// Lines, and the names of functions and of inlined calls.
    Lines,
    Full,
}

impl Detail {
    fn of_unit(module: &Module, unit: Md) -> Detail {
        match module.number(module.field(unit, Field::EmissionKind)) {
            0 => Detail::Nothing,
            1 => Detail::Full,
            _ => Detail::Lines,
        }
    }

    pub(crate) fn of_function(module: &Module, id: GlobalId) -> Detail {
        match module.global(id).attachment(MdKind::DBG) {
            Some(subprogram) => Detail::of_unit(module, module.field(subprogram, Field::Unit)),
            None => Detail::Nothing,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Version {
    Four = 4,
    Five = 5,
}

impl Version {
    fn of(module: &Module) -> Result<Version, String> {
        if number_flag(module, "DWARF64").is_some_and(|flag| flag != 0) {
            return Err("the module flag \"DWARF64\" is not supported".into());
        }
        match number_flag(module, "Dwarf Version") {
            None | Some(0 | 4) => Ok(Version::Four),
            Some(5) => Ok(Version::Five),
            Some(other) => Err(format!("DWARF {other} is not supported, only 4 and 5")),
        }
    }
}

/// The bytes of an address.
const ADDRESS_BYTES: u8 = 8;
