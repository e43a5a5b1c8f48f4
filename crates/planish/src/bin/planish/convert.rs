//! `planish as` and `planish dis`. Each reads either form.

use std::path::PathBuf;
use std::process::ExitCode;

use planish::Error;

use crate::files::{self, Reading};
use crate::output::Destination;

#[derive(clap::Args)]
pub(crate) struct Convert {
    /// The module to read
    #[arg(default_value = "-")]
    input: PathBuf,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    reading: Reading,
}

impl Convert {
    /// Without `-o`, `a.ll` becomes `a.bc` and the other way round; any other name gets a second
    /// extension.
    pub(crate) fn run(self, text: bool) -> Result<ExitCode, Error> {
        let (from, to) = if text { ("bc", "ll") } else { ("ll", "bc") };
        let beside = match self.input.extension() {
            _ if files::is_standard(&self.input) => self.input.clone(),
            Some(extension) if extension == from => self.input.with_extension(to),
            _ => self.input.with_added_extension(to),
        };
        self.destination
            .write(self.reading.module(&self.input)?, text, &beside)?;
        Ok(ExitCode::SUCCESS)
    }
}
