//! `planish upgrade`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use planish::Error;

use crate::files::{self, Reading, tell};

/// Rewrite old .ll files for LLVM 22 in place, keeping comments, names and layout
#[derive(clap::Args)]
pub(crate) struct Upgrade {
    /// The files to rewrite; with -, standard input goes to standard output
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Write no file, but list those that are out of date; the status is 1 if there are any
    #[arg(long)]
    check: bool,
    /// Write no file, but show the changes as a unified diff
    #[arg(long)]
    diff: bool,
    #[command(flatten)]
    reading: Reading,
}

fn unified_diff(name: &str, old: &[u8], new: &[u8]) -> String {
    let [old, new] =
        [old, new].map(|bytes| String::from_utf8_lossy(&planish::decode(bytes)).into_owned());
    crate::diff::unified(name, &old, &new)
}

impl Upgrade {
    /// Says whether the file was out of date.
    fn file(&self, path: &Path) -> Result<bool, Error> {
        let (options, old) = (
            self.reading.options(path),
            (*files::contents(path)?).as_ref().to_vec(),
        );
        let upgraded = planish::upgrade_text(&old, &options)?;
        files::warn(&options.name, &upgraded.warnings);
        let is_changed = upgraded.text != old;
        match (self.diff, self.check) {
            (false, false) if is_changed || files::is_standard(path) => {
                files::write(path, |sink| sink.write_all(&upgraded.text))?
            }
            (true, _) => {
                files::print(unified_diff(&options.name, &old, &upgraded.text).as_bytes())?
            }
            (_, true) if is_changed => files::print(format!("{}\n", options.name).as_bytes())?,
            _ => {}
        }
        Ok(is_changed)
    }

    /// A file that cannot be upgraded is reported and left as it is, and the others are still done.
    pub(crate) fn run(self) -> Result<ExitCode, Error> {
        let mut failed = false;
        for path in &self.files {
            match self.file(path) {
                Ok(is_changed) => failed |= is_changed && self.check,
                Err(error) if error.is_internal() => return Err(error),
                Err(error) => {
                    tell!("{error}\n");
                    failed = true;
                }
            }
        }
        Ok(u8::from(failed).into())
    }
}
