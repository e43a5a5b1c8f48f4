//! `planish opt`.

use std::path::PathBuf;
use std::process::ExitCode;

use planish::{Error, Pipeline};

use crate::files::Reading;
use crate::output::Output;

/// Optimise a module
#[derive(clap::Args)]
pub(crate) struct Opt {
    /// The module to read
    #[arg(default_value = "-")]
    input: PathBuf,
    /// The passes to run, such as 'sroa,function(instcombine,dce)'
    #[arg(short, long, value_name = "LIST")]
    passes: Option<String>,
    /// Passes that were given as flags of their own
    #[arg(long, hide = true)]
    pass: Vec<String>,
    /// Check that the module is well formed after each pass
    #[arg(long, conflicts_with = "disable_verify")]
    verify_each: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
}

impl Opt {
    pub(crate) fn run(self) -> Result<ExitCode, Error> {
        let lists: Vec<&str> = self.passes.iter().chain(&self.pass).map(String::as_str).collect();
        let pipeline: Pipeline = lists.join(",").parse()?;
        let mut module = self.reading.module(&self.input)?;
        if self.verify_each {
            pipeline.split().try_for_each(|step| module.optimize(&step))?;
        } else {
            module.optimize(&pipeline)?;
        }
        self.output.write(module)?;
        Ok(ExitCode::SUCCESS)
    }
}
