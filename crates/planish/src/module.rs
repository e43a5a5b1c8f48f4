//! A module, and writing it.

use std::fmt;
use std::io::{self, Write};

use planish_ir::{Program, Release, Threads};

use crate::{Error, ReadOptions};

/// A module of LLVM IR. It shares nothing with other modules.
///
/// A call that fails leaves the module as it was. If it cannot, the module is no longer
/// [usable](Module::usable), and every later call that can fail says so.
pub struct Module {
    pub(crate) program: Program,
    pub(crate) name: String,
    pub(crate) threads: Threads,
    pub(crate) warnings: Vec<String>,
    /// What the last check has learnt. `None` if the module is checked only on request.
    pub(crate) verifier: Option<planish_verify::Verifier>,
    /// A user of the library may have changed it since it was last checked.
    pub(crate) is_edited: bool,
    /// Passes have run on it while it had no data layout.
    pub(crate) assumes_default_layout: bool,
    /// What every call gives, once one has failed half way.
    pub(crate) damage: Option<Error>,
}

impl fmt::Debug for Module {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Module")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

impl Module {
    /// An empty module with the data layout of a target triple, which may be empty. To start from
    /// another layout, or from declarations and metadata, [read](Module::read) a text that has
    /// them.
    pub fn new(name: &str, triple: &str) -> Module {
        let options = ReadOptions {
            name: name.into(),
            triple: Some(triple.into()),
            ..Default::default()
        };
        Module::read(b"", &options).expect("an empty text is a module")
    }

    /// Fails if an earlier call has failed half way, and left the module in no state to work on.
    pub fn usable(&self) -> Result<(), Error> {
        self.damage.clone().map_or(Ok(()), Err)
    }

    /// Makes the module unusable, because of an error in the middle of `work`.
    pub(crate) fn mark_damaged(&mut self, work: &str, error: &Error) {
        if error.is_internal() {
            // A panic may have left it in a state that is not safe even to look at.
            self.program = Program::default();
        }
        let cause = format!(
            "the module cannot be used, since {work} failed half way: {}",
            error.cause()
        );
        self.damage = Some(Error::in_file(&self.name, cause));
    }

    /// The target triple; empty if there is none.
    pub fn triple(&self) -> &str {
        self.program.module.triple.text()
    }

    /// The data layout, as LLVM spells it.
    pub fn data_layout(&self) -> &str {
        self.program.module.layout().text()
    }

    /// The name that the module was read under.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What was dropped while the module was read, such as debug info that is too old.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Sets how many threads work on this module; zero means one for each core. Results never
    /// depend on it.
    pub fn set_threads(&mut self, count: usize) {
        self.threads = Threads::new(count);
    }

    /// Writes the module as LLVM 22 text.
    pub fn write_text(&self, sink: impl Write + Send) -> io::Result<()> {
        self.write_text_for(Release::CURRENT, sink)
    }

    pub(crate) fn write_text_for(
        &self,
        release: Release,
        sink: impl Write + Send,
    ) -> io::Result<()> {
        self.usable().map_err(io::Error::other)?;
        Error::guard_writing(&self.name, || {
            self.check_readable(|text| {
                planish_text::write(&self.program, &self.name, release, self.threads, text)
            })?;
            planish_text::write(&self.program, &self.name, release, self.threads, sink)
        })
    }

    /// Fails if what `write` makes is past the limits of the readers. It is tried only if that may
    /// be.
    pub(crate) fn check_readable(
        &self,
        write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
    ) -> io::Result<()> {
        if !planish_ir::is_near_limits(&self.program.module) {
            return Ok(());
        }
        let mut bytes = Vec::new();
        write(&mut bytes)?;
        match Module::read(
            &bytes,
            &ReadOptions {
                verify: false,
                ..Default::default()
            },
        ) {
            Ok(_) => Ok(()),
            Err(error) => {
                let cause = format!(
                    "the module has grown past a limit, and could not be read again: {}",
                    error.cause()
                );
                Err(io::Error::other(Error::in_file(&self.name, cause)))
            }
        }
    }

    /// The module as LLVM 22 text. It may be too long, as when a huge constant is used many times.
    pub fn try_to_text(&self) -> Result<String, Error> {
        self.collect_text(|text| self.write_text(text))
    }

    /// [`Module::try_to_text`], for tests and messages. If that fails, this is the error's message,
    /// which no reader takes for a module.
    pub fn to_text(&self) -> String {
        self.try_to_text().unwrap_or_else(|error| error.to_string())
    }

    pub(crate) fn collect_bytes(
        &self,
        write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
    ) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        write(&mut bytes)
            .map(|()| bytes)
            .map_err(|cause| Error::from_io(&self.name, cause))
    }

    pub(crate) fn collect_text(
        &self,
        write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
    ) -> Result<String, Error> {
        String::from_utf8(self.collect_bytes(write)?)
            .map_err(|cause| Error::in_file(&self.name, cause))
    }
}
