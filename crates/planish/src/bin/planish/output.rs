//! The flags of every tool that writes a module.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use planish::{Error, Module};

use crate::files;

/// Where a module goes.
#[derive(clap::Args)]
pub(crate) struct Destination {
    /// Where to write the result
    #[arg(short = 'o', value_name = "FILE")]
    path: Option<PathBuf>,
    /// Write bitcode even to a terminal
    #[arg(short = 'f')]
    force: bool,
    /// Write for this version of LLVM, from 7 to 22; before 15, with typed pointers
    #[arg(long, value_name = "N", default_value_t = 22, value_parser = clap::value_parser!(u32).range(7..=22))]
    llvm_version: u32,
    /// Write no module
    #[arg(long)]
    disable_output: bool,
}

/// Where a module goes, and in which form.
#[derive(clap::Args)]
pub(crate) struct Output {
    /// Write text, not bitcode
    #[arg(short = 'S')]
    text: bool,
    #[command(flatten)]
    destination: Destination,
}

impl Output {
    pub(crate) fn write(&self, module: Module) -> Result<(), Error> {
        self.destination.write(module, self.text, Path::new("-"))
    }
}

impl Destination {
    /// `default` is where the module goes without `-o`. It is the last thing that the process does.
    pub(crate) fn write(&self, module: Module, text: bool, default: &Path) -> Result<(), Error> {
        let path = self.path.as_deref().unwrap_or(default);
        let module = module.downgrade(self.llvm_version)?;
        let outcome = match text {
            _ if self.disable_output => Ok(()),
            true => files::write(path, |sink| module.write_text(sink)),
            false if files::is_standard(path) && !self.force && std::io::stdout().is_terminal() => {
                Err(Error::new(
                    "bitcode is not written to a terminal; use -S for text, -o for a file, or -f",
                ))
            }
            false => files::write(path, |sink| module.write_bitcode(sink)),
        };
        // Ending the process frees the module faster than dropping it would.
        std::mem::forget(module);
        outcome
    }
}
