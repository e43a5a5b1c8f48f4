//! Writing a module for an older LLVM.

use std::io::{self, Write};

use planish_ir::Release;

use crate::{Error, Module};

/// A module in the language of one version of LLVM. It can only be written.
pub struct Downgraded {
    module: Module,
    release: Release,
}

fn release_of(version: u32) -> Result<Release, Error> {
    let (oldest, newest) = (Release::OLDEST, Release::CURRENT);
    let unknown = || {
        Error::new(format!(
            "planish writes for {oldest} to {newest}, not for LLVM {version}"
        ))
    };
    Release::new(version).ok_or_else(unknown)
}

impl Module {
    /// Finds the errors of [`Module::downgrade`] that can be found without using the module up: all
    /// but those about what the version cannot express.
    pub fn ready_to_downgrade(&self, version: u32) -> Result<(), Error> {
        release_of(version)?;
        self.verify_edits()
    }

    /// Rewrites the module for a major version of LLVM from 7 to 22. Before 15, pointers get their
    /// types back.
    ///
    /// What that version cannot express is an error that names it.
    ///
    /// ```
    /// let source = "define float @f(ptr %p) {\n  %x = load float, ptr %p\n  ret float %x\n}";
    /// let module = planish::Module::read(source.as_bytes(), &planish::ReadOptions::default())?;
    /// let mut text = Vec::new();
    /// module.downgrade(14)?.write_text(&mut text)?;
    /// assert!(String::from_utf8(text)?.contains("@f(float* %p)"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn downgrade(mut self, version: u32) -> Result<Downgraded, Error> {
        let release = release_of(version)?;
        self.verify_edits()?;
        Error::guard(&self.name, || {
            planish_downgrade::downgrade(&mut self.program, release, self.threads)
                .map_err(|fault| Error::in_file(&self.name, fault))
        })?;
        Ok(Downgraded {
            module: self,
            release,
        })
    }
}

impl Downgraded {
    /// Writes the module as text.
    pub fn write_text(&self, sink: impl Write + Send) -> io::Result<()> {
        self.module.write_text_for(self.release, sink)
    }

    /// The module as text.
    pub fn try_to_text(&self) -> Result<String, Error> {
        self.module.collect_text(|text| self.write_text(text))
    }

    /// [`Downgraded::try_to_text`], for tests and messages. If that fails, this is the error's
    /// message.
    pub fn to_text(&self) -> String {
        self.try_to_text().unwrap_or_else(|error| error.to_string())
    }

    /// The module as bitcode.
    pub fn to_bitcode(&self) -> Result<Vec<u8>, Error> {
        self.module.collect_bytes(|bytes| self.write_bitcode(bytes))
    }

    /// Writes the module as bitcode.
    pub fn write_bitcode(&self, sink: impl Write) -> io::Result<()> {
        self.module.write_bitcode_for(self.release, sink)
    }
}
