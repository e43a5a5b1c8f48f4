//! Writing a module as bitcode.

use std::io::{self, Write};

use planish_ir::Release;

use crate::{Error, Module};

impl Module {
    /// Writes the module as LLVM 22 bitcode.
    pub fn write_bitcode(&self, sink: impl Write) -> io::Result<()> {
        self.verify_edits().map_err(io::Error::other)?;
        self.write_bitcode_for(Release::CURRENT, sink)
    }

    pub(crate) fn write_bitcode_for(&self, release: Release, sink: impl Write) -> io::Result<()> {
        Error::guard_writing(&self.name, || {
            self.check_readable(|bytes| {
                planish_bitcode::write(&self.program, release, self.threads, bytes)
            })?;
            planish_bitcode::write(&self.program, release, self.threads, sink)
        })
    }

    /// The module as LLVM 22 bitcode. The format cannot hold metadata that is passed as a variable
    /// argument.
    pub fn to_bitcode(&self) -> Result<Vec<u8>, Error> {
        self.collect_bytes(|bytes| self.write_bitcode(bytes))
    }
}
