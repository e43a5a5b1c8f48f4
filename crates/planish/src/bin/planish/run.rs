//! `planish run`, which is also `lli`.

use std::ffi::OsString;
use std::io::{self, BufWriter, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use planish::{Error, RunOptions};

use crate::files::Reading;
use crate::jit::JitFlags;

/// Interpret a module, and stop at undefined behaviour; or compile it and run it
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
    /// Compile the module to machine code and run that, as the link named lli does
    #[arg(long)]
    jit: bool,
    /// Interpret in spite of --jit
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = clap::builder::BoolishValueParser::new())]
    force_interpreter: Option<bool>,
    /// Stop the interpreter after this many instructions [default: 10 billion]
    #[arg(long, value_name = "COUNT")]
    max_steps: Option<u64>,
    /// Stop the interpreter when the program has this many bytes in use [default: 256 MiB]
    #[arg(long, value_name = "BYTES")]
    max_memory: Option<u64>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    jit_flags: JitFlags,
}

impl Run {
    pub(crate) fn run(self) -> Result<ExitCode, Error> {
        // A program whose reader has gone ends as it would on its own.
        #[cfg(unix)]
        {
            let always = std::sync::Arc::new(true.into());
            _ = signal_hook::flag::register_conditional_default(
                signal_hook::consts::SIGPIPE,
                always,
            );
        }
        if self.jit && self.force_interpreter != Some(true) {
            self.compile()
        } else {
            self.interpret()
        }
    }

    fn compile(self) -> Result<ExitCode, Error> {
        if self.max_steps.is_some() || self.max_memory.is_some() {
            return Err(Error::new(
                "the JIT has no --max-steps or --max-memory: use -force-interpreter",
            ));
        }
        let module = self.reading.module(&self.input)?;
        let Err(error) = self
            .jit_flags
            .run(module, &self.entry_function, self.arguments);
        Err(crate::llc::locate(error, &self.input))
    }

    fn interpret(self) -> Result<ExitCode, Error> {
        if let Some(flag) = self.jit_flags.needing_machine_code() {
            return Err(Error::new(format!("{flag} is only for --jit")));
        }
        let module = self.reading.module(&self.input)?;
        let mut options = RunOptions::default();
        options.arguments = self
            .arguments
            .into_iter()
            .map(OsString::into_encoded_bytes)
            .collect();
        options.entry = self.entry_function;
        options.steps = self.max_steps.unwrap_or(options.steps);
        options.memory = self.max_memory.unwrap_or(options.memory);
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
