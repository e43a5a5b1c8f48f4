//! A module, and writing it.

use std::io::{self, Write};

use planish_ir::{Program, Release, Threads};

/// A module of LLVM IR. It shares nothing with other modules.
pub struct Module {
    pub(crate) program: Program,
    pub(crate) name: String,
    pub(crate) threads: Threads,
    pub(crate) warnings: Vec<String>,
    /// What the last check has learnt. `None` if the module is checked only on request.
    pub(crate) verifier: Option<planish_verify::Verifier>,
}

impl Module {
    /// The name that the module was read under.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What was dropped while the module was read, such as debug info that is too old.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Sets how many threads work on this module; zero means one for each core. Results never depend on it.
    pub fn set_threads(&mut self, count: usize) {
        self.threads = Threads::new(count);
    }

    /// Writes the module as LLVM 22 text.
    pub fn write_text(&self, sink: impl Write + Send) -> io::Result<()> {
        planish_text::write(&self.program, &self.name, Release::CURRENT, self.threads, sink)
    }

    /// The module as LLVM 22 text.
    pub fn to_text(&self) -> String {
        let mut text = Vec::new();
        self.write_text(&mut text).expect("memory takes every write");
        String::from_utf8(text).expect("the printer escapes every byte past ASCII")
    }
}
