//! Brings a module that was just read up to LLVM 22's language. Both readers go through it.
//!
//! It runs before the verifier, so it trusts nothing: what does not have the shape that an old release
//! gave it is left for the verifier to refuse. On a current module it looks once at each global,
//! constant and list of attachments, and changes nothing.

mod attachments;
mod constants;
mod debug_info;
mod intrinsics;
mod invariant_groups;

use planish_ir::{Fault, Program, Threads};

pub use debug_info::strip_debug_info;

/// What a module was read from. Some forms are upgraded only in a source that may be old enough for them.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Format {
    /// Text without typed pointers.
    Text,
    /// Text with typed pointers, which is from LLVM 16 or before.
    OldText,
    Bitcode,
}

/// What a reader knows that the module does not show.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub format: Format,
    /// The debug info has a form that cannot be upgraded.
    pub obsolete_debug_info: bool,
}

/// Upgrades everything, and gives a warning for each kind of thing that had to be dropped or repaired.
pub fn upgrade(program: &mut Program, source: Source, threads: Threads) -> Result<Vec<String>, Fault> {
    let mut warnings = Vec::new();
    warnings.extend(debug_info::drop_if_obsolete(program, source));
    constants::upgrade(program, threads)?;
    intrinsics::upgrade(program, threads);
    warnings.extend(attachments::upgrade(program));
    invariant_groups::upgrade(program);
    Ok(warnings)
}
