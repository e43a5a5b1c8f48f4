//! Writing a module as bitcode.

use std::io::{self, Write};

use planish_ir::Release;

use crate::{Error, Module};

impl Module {
    /// Writes the module as LLVM 22 bitcode.
    pub fn write_bitcode(&self, sink: impl Write) -> io::Result<()> {
        self.verify_edits().map_err(|error| io::Error::other(error.cause()))?;
        planish_bitcode::write(&self.program, Release::CURRENT, self.threads, sink)
    }

    /// The module as LLVM 22 bitcode. The format cannot hold metadata that is passed as a variable argument.
    pub fn to_bitcode(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        self.write_bitcode(&mut bytes).map(|()| bytes).map_err(|cause| Error::in_file(&self.name, cause))
    }
}
