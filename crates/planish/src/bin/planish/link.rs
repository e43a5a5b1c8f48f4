//! `planish link`.

use std::path::PathBuf;
use std::process::ExitCode;

use planish::{Error, LinkOptions};

use crate::files::{self, Reading};
use crate::output::Output;

/// Link modules into one
#[derive(clap::Args)]
pub(crate) struct Link {
    /// The modules to link, as text or bitcode
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// Link this module last, and let its definitions replace those of the others
    #[arg(long = "override", value_name = "FILE")]
    overriding: Vec<PathBuf>,
    /// From each module after the first, take only what the ones before it need
    #[arg(long)]
    only_needed: bool,
    /// Make what is taken from the modules after the first internal
    #[arg(long)]
    internalize: bool,
    /// Say nothing of targets and module flags that differ
    #[arg(long)]
    suppress_warnings: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
}

impl Link {
    pub(crate) fn run(self) -> Result<ExitCode, Error> {
        let read = |(position, path): (usize, &PathBuf)| {
            let mut options = LinkOptions::default();
            options.only_needed = self.only_needed && position > 0;
            options.internalize = self.internalize && position > 0;
            options.overriding = position >= self.inputs.len();
            Ok((self.reading.module(path)?, options))
        };
        let mut linked = self.reading.module_from("llvm-link".as_ref(), b"")?;
        linked.link_all(
            self.inputs
                .iter()
                .chain(&self.overriding)
                .enumerate()
                .map(read),
        )?;
        if !self.suppress_warnings {
            files::warn("planish", linked.warnings());
        }
        self.output.write(linked).map(|()| ExitCode::SUCCESS)
    }
}
