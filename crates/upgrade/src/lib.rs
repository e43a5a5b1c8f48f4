//! Brings a module that was just read up to LLVM 22's language. Both readers go through it.
//!
//! It runs before the verifier, so it trusts nothing: what does not have the shape that an old
//! release gave it is left for the verifier to refuse. On a current module it looks once at each
//! global, constant and list of attachments, and changes nothing.

mod attachments;
mod calls;
mod comparisons;
mod constants;
mod debug_info;
mod globals;
mod intrinsics;
mod invariant_groups;
mod kernel_annotations;
mod module_flags;
mod names;
mod objective_c;

use planish_ir::{Fault, Program, Read, Threads};

pub use debug_info::strip_debug_info;
pub use intrinsics::drop_leftovers;

/// What a module was read from. Some forms are upgraded only in a source that may be old enough for
/// them.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Format {
    /// Text that may be current.
    Text,
    /// Text with typed pointers or typed metadata, which is from LLVM 16 or before.
    OldText,
    Bitcode,
}

/// What becomes of debug info.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DebugInfo {
    /// It is dropped unless the module states the current version, as in LLVM.
    ByVersion,
    /// It has a form that cannot be upgraded.
    Obsolete,
    Kept,
}

/// What a reader knows that the module does not show.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub format: Format,
    pub debug_info: DebugInfo,
}

impl Source {
    pub fn of(read: &Read, is_bitcode: bool) -> Source {
        let format = match read.old_syntax {
            _ if is_bitcode => Format::Bitcode,
            true => Format::OldText,
            false => Format::Text,
        };
        Source {
            format,
            debug_info: if read.obsolete_debug_info {
                DebugInfo::Obsolete
            } else {
                DebugInfo::ByVersion
            },
        }
    }
}

/// Upgrades everything, and gives a warning for each kind of thing that had to be dropped or
/// repaired.
pub fn upgrade(
    program: &mut Program,
    source: Source,
    threads: Threads,
) -> Result<Vec<String>, Fault> {
    let mut warnings = Vec::new();
    warnings.extend(debug_info::drop_if_obsolete(program, source));
    globals::size_opaque_variables(&mut program.module);
    if source.format != Format::Text {
        globals::upgrade(&mut program.module);
    }
    warnings.extend(constants::upgrade(program, source.format, threads)?);
    intrinsics::upgrade(program, source.format, threads);
    if source.format != Format::Text {
        calls::upgrade(program);
        module_flags::list_linker_options(&mut program.module);
    }
    if source.format == Format::Bitcode {
        objective_c::upgrade(program, threads);
    }
    module_flags::upgrade(&mut program.module);
    kernel_annotations::upgrade(&mut program.module);
    warnings.extend(attachments::upgrade(program, source.format));
    invariant_groups::upgrade(program);
    Ok(warnings)
}
