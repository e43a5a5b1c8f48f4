//! `planish check`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use planish::{CheckOptions, Error};

use crate::files::{self, Reading};

/// Test that each function of the second module refines that of the first
#[derive(clap::Args)]
pub(crate) struct Check {
    /// The original module
    before: PathBuf,
    /// The optimised module
    after: PathBuf,
    /// How many inputs to try each function on
    #[arg(long, value_name = "COUNT", default_value_t = CheckOptions::default().trials, value_parser = clap::value_parser!(u32).range(1..))]
    trials: u32,
    /// Chooses the inputs
    #[arg(long, value_name = "NUMBER", default_value_t = CheckOptions::default().seed)]
    seed: u64,
    /// How many instructions the original may run on one input
    #[arg(long, value_name = "COUNT", default_value_t = CheckOptions::default().steps)]
    max_steps: u64,
    /// Compare local functions and variables only through their users, as is right after -O2 or
    /// ipsccp
    #[arg(long)]
    skip_local: bool,
    /// List the functions that could not be exercised, each with a reason
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Check {
    pub(crate) fn run(self) -> Result<ExitCode, Error> {
        let mut options = CheckOptions::default();
        (options.trials, options.seed, options.steps) = (self.trials, self.seed, self.max_steps);
        options.skip_local = self.skip_local;
        let report = self
            .reading
            .module(&self.before)?
            .check(&self.reading.module(&self.after)?, &options)?;
        files::write(Path::new("-"), |sink| {
            for finding in &report.differing {
                writeln!(sink, "@{} differs: {}", finding.function, finding.text)?;
            }
            for finding in report.not_exercised.iter().filter(|_| self.verbose) {
                writeln!(
                    sink,
                    "@{} is not exercised: {}",
                    finding.function, finding.text
                )?;
            }
            let (differing, idle) = (report.differing.len(), report.not_exercised.len());
            writeln!(
                sink,
                "functions: {} agree, {differing} differ, {idle} not exercised",
                report.agreeing
            )
        })?;
        Ok(u8::from(!report.differing.is_empty()).into())
    }
}
