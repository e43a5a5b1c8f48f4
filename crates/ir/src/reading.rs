//! What the readers of text and of bitcode take and give.

use crate::{DataLayout, Program, Threads, Triple};

#[derive(Clone)]
pub struct ReadOptions {
    /// The module's `source_filename`, if it gives none.
    pub name: Vec<u8>,
    /// Takes the place of the module's own.
    pub triple: Option<Triple>,
    /// Takes the place of the module's own.
    pub layout: Option<DataLayout>,
    pub threads: Threads,
}

impl Default for ReadOptions {
    fn default() -> ReadOptions {
        ReadOptions {
            name: Vec::new(),
            triple: None,
            layout: None,
            threads: Threads::ALL,
        }
    }
}

/// A module as it was written: it still needs upgrading and verifying.
pub struct Read {
    pub program: Program,
    /// Its debug info has a form that cannot be upgraded.
    pub obsolete_debug_info: bool,
    /// It is text with typed pointers or typed metadata, and so from LLVM 16 or before.
    pub old_syntax: bool,
}
