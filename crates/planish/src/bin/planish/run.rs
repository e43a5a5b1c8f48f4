//! `planish run`, which is also `lli`.

use std::ffi::OsString;
use std::io::{self, BufWriter, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use planish::{Error, RunOptions};

use crate::files::Reading;

/// Interpret a module, and stop at undefined behaviour
#[derive(clap::Args)]
pub(crate) struct Run {
    /// The module to run
    #[arg(default_value = "-")]
    input: PathBuf,
    /// The arguments of the program; put '--' before any that starts with a dash
    arguments: Vec<OsString>,
    /// The function to start at
    #[arg(long, value_name = "NAME", default_value_t = RunOptions::default().entry)]
    entry_function: String,
    /// Stop after this many instructions
    #[arg(long, value_name = "COUNT", default_value_t = RunOptions::default().steps)]
    max_steps: u64,
    /// Stop when the program has this many bytes in use
    #[arg(long, value_name = "BYTES", default_value_t = RunOptions::default().memory)]
    max_memory: u64,
    /// Has no effect, since planish always interprets
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    force_interpreter: Option<Option<bool>>,
    #[command(flatten)]
    reading: Reading,
}

impl Run {
    pub(crate) fn run(self) -> Result<ExitCode, Error> {
        let module = self.reading.module(&self.input)?;
        let mut options = RunOptions::default();
        options.arguments = self
            .arguments
            .into_iter()
            .map(OsString::into_encoded_bytes)
            .collect();
        (options.entry, options.steps, options.memory) =
            (self.entry_function, self.max_steps, self.max_memory);
        // A program whose reader has gone ends as it would if it were compiled.
        #[cfg(unix)]
        {
            let always = std::sync::Arc::new(true.into());
            _ = signal_hook::flag::register_conditional_default(
                signal_hook::consts::SIGPIPE,
                always,
            );
        }
        let buffered = if io::stdout().is_terminal() {
            0
        } else {
            1 << 16
        };
        let status = module.run(
            &options,
            BufWriter::with_capacity(buffered, io::stdout()),
            io::stderr(),
        )?;
        Ok((status as u8).into())
    }
}
