//! `planish opt`.

use std::path::PathBuf;
use std::process::ExitCode;

use planish::{Error, Pipeline};

use crate::files::{self, Reading};

/// Optimise a module
#[derive(clap::Args)]
pub(crate) struct Opt {
    /// The module to read
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where to write the result
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Write text
    #[arg(short = 'S')]
    text: bool,
    /// The passes to run, such as 'sroa,function(instcombine,dce)'
    #[arg(short, long, value_name = "LIST")]
    passes: Option<String>,
    /// Passes that were given as flags of their own
    #[arg(long, hide = true)]
    pass: Vec<String>,
    /// Write no module
    #[arg(long)]
    disable_output: bool,
    /// Check that the module is well formed after each pass
    #[arg(long, conflicts_with = "disable_verify")]
    verify_each: bool,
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
        if !self.disable_output {
            if !self.text {
                return Err(Error::new("bitcode cannot be written; use -S"));
            }
            files::write(&self.output, |sink| module.write_text(sink))?;
        }
        // The process ends here, which frees the module faster than dropping it would.
        std::mem::forget(module);
        Ok(ExitCode::SUCCESS)
    }
}
