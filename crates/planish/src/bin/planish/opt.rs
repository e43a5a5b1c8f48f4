//! `planish opt`.

use std::path::PathBuf;
use std::process::ExitCode;

use planish::{Error, Pipeline};

use crate::files::{self, Reading};
use crate::output::Output;
use crate::watch::Watching;

const EXAMPLES: &str = "\
Examples:
  planish opt -O2 -S in.ll -o out.ll
  planish opt -passes=sroa,instcombine,newgvn,dce -S < in.ll
  planish opt -sroa -dce -print-changed=diff -disable-output in.ll";

/// Optimise a module
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Opt {
    /// The module to read
    #[arg(default_value = "-")]
    input: PathBuf,
    /// The passes to run, such as 'sroa,function(instcombine,dce)'
    #[arg(short, long, value_name = "LIST")]
    passes: Option<String>,
    /// Run the passes of this level: the same as -passes='default<OLEVEL>'
    #[arg(short = 'O', value_name = "LEVEL", value_parser = ["0", "1", "2", "3", "s", "z"], conflicts_with = "passes")]
    level: Option<String>,
    #[command(flatten)]
    processor: crate::processor::Processor,
    /// Alias analyses to use. Every one that planish has is always used
    #[arg(long, value_name = "LIST", hide = true)]
    aa_pipeline: Option<String>,
    /// List the passes, and do nothing else
    #[arg(long)]
    print_passes: bool,
    /// Print the passes that would run, and do nothing else
    #[arg(long)]
    print_pipeline_passes: bool,
    /// Passes that were given as flags of their own
    #[arg(long, hide = true)]
    pass: Vec<String>,
    /// Check that the module is well formed after each pass
    #[arg(long, conflicts_with = "disable_verify")]
    verify_each: bool,
    /// Test after each pass that every function refines what it was, as 'planish check' does
    #[arg(long, conflicts_with = "disable_verify")]
    check_each: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    watching: Watching,
}

fn pass_list() -> String {
    let mut passes: Vec<_> = planish::passes().collect();
    passes.sort_by_key(|pass| pass.name);
    let line = |pass: planish::Pass| match pass.options {
        [] => format!("{:32}{}\n", pass.name, pass.summary),
        options => format!(
            "{:32}{}\n{:32}<{}>\n",
            pass.name,
            pass.summary,
            "",
            options.join(";")
        ),
    };
    passes.into_iter().map(line).collect()
}

impl Opt {
    pub(crate) fn run(self) -> Result<ExitCode, Error> {
        let level = self.level.map(|level| format!("default<O{level}>"));
        let lists: Vec<&str> = self
            .passes
            .iter()
            .chain(&self.pass)
            .chain(&level)
            .map(String::as_str)
            .collect();
        let pipeline: Pipeline = lists.join(",").parse()?;
        if self.print_passes || self.print_pipeline_passes {
            let text = if self.print_passes {
                pass_list()
            } else {
                format!("{pipeline}\n")
            };
            return files::print(text.as_bytes()).map(|()| ExitCode::SUCCESS);
        }
        let contents = files::contents(&self.input)?;
        let bytes = (*contents).as_ref();
        let mut module = self.reading.module_from(&self.input, bytes)?;
        self.processor.apply_to(&mut module)?;
        let text = planish::decode(if self.watching.places_remarks() {
            bytes
        } else {
            &[]
        });
        let newlines = memchr::memchr_iter(b'\n', &text);
        let line_starts = std::iter::once(0)
            .chain(newlines.map(|newline| newline + 1))
            .collect();
        drop(contents);
        self.watching.optimize(
            &mut module,
            &pipeline,
            self.verify_each,
            self.check_each,
            line_starts,
        )?;
        self.output.write(module)?;
        Ok(ExitCode::SUCCESS)
    }
}
