//! Checks that ten times the input costs about ten times the time and memory, in every shape and
//! job.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::builder::PossibleValuesParser;

use crate::bench::{CORE, measure};
use crate::shapes::{self, Shape};
use crate::{Result, root, succeed};

/// Check that time and memory grow linearly with the size of the input
#[derive(clap::Args)]
pub(crate) struct Growth {
    /// The shapes to try; all if none is named
    #[arg(value_parser = PossibleValuesParser::new(shapes::all().map(|shape| shape.name)))]
    shapes: Vec<String>,
    /// The jobs to run; all if none is named
    #[arg(long = "job", value_delimiter = ',', value_parser = PossibleValuesParser::new(JOBS.iter().map(|job| job.0)))]
    jobs: Vec<String>,
    /// The size of the smaller module
    #[arg(long, default_value_t = 300)]
    kilobytes: usize,
    /// The factor by which a cost may grow
    #[arg(long, default_value_t = 20.0)]
    at_most: f64,
    /// When to give up on a run
    #[arg(long, default_value_t = 20)]
    seconds: u32,
    /// Try this binary in place of a fresh release build
    #[arg(long, value_name = "FILE")]
    planish: Option<PathBuf>,
}

/// Times below this many seconds are mostly noise.
const NOISE: f64 = 0.01;

/// The passes that no level of optimisation runs.
const OTHERS: &str = "-passes=mem2reg,infer-address-spaces,separate-const-offset-from-gep,slsr,\
    nary-reassociate,reassociate,sccp,instsimplify,load-store-vectorizer";

/// The name of each job, its arguments, and the extension of its input.
const JOBS: &[(&str, &[&str], &str)] = &[
    ("text", &["opt", "-S", "-passes=verify"], "ll"),
    ("bitcode", &["opt", "-passes=verify"], "bc"),
    ("core", &["opt", "-S", "-passes", CORE], "ll"),
    ("O2", &["opt", "-S", "-O2"], "ll"),
    ("others", &["opt", "-S", OTHERS], "ll"),
    ("spirv", &["llc", "-O0", "-filetype=obj"], "ll"),
];

fn is_chosen(chosen: &[String], name: &str) -> bool {
    chosen.is_empty() || chosen.iter().any(|own| own == name)
}

impl Growth {
    pub(crate) fn run(self) -> Result {
        if self.planish.is_none() {
            succeed(Command::new(env!("CARGO")).current_dir(root()).args([
                "build",
                "--release",
                "-p",
                "planish",
            ]))?;
        }
        let folder = root().join("target/growth");
        fs::create_dir_all(&folder)?;
        let mut faults = 0;
        for shape in shapes::all().filter(|shape| is_chosen(&self.shapes, shape.name)) {
            faults += self.try_shape(shape, &folder)?;
        }
        match faults {
            0 => Ok(()),
            _ => Err(format!(
                "{faults} runs failed or grew too fast; the inputs are in {}",
                folder.display()
            )
            .into()),
        }
    }

    fn command(&self, arguments: &[&str], input: &Path, output: &Path) -> Command {
        let mut command = Command::new("timeout");
        let planish = self
            .planish
            .clone()
            .unwrap_or_else(|| root().join("target/release/planish"));
        command
            .arg(self.seconds.to_string())
            .arg(planish)
            .args(arguments)
            .arg("-j1")
            .arg(input)
            .arg("-o")
            .arg(output);
        command
    }

    /// Prints one line, and gives the number of jobs that are not linear.
    fn try_shape(&self, shape: &Shape, folder: &Path) -> Result<usize> {
        let count = shape.count_for(1000 * self.kilobytes);
        let inputs =
            ["small", "large"].map(|size| folder.join(format!("{}-{size}.ll", shape.name)));
        fs::write(&inputs[0], shape.module(count))?;
        fs::write(&inputs[1], shape.module(10 * count))?;
        let (mut line, mut faults) = (format!("{:22}", shape.name), 0);
        let is_due =
            |name: &str| is_chosen(&self.jobs, name) && (name != "spirv" || shape.is_kernel_code);
        for &(name, arguments, extension) in JOBS.iter().filter(|job| is_due(job.0)) {
            let cost = |text: &Path| {
                let input = text.with_extension(extension);
                if input != text {
                    measure(&mut self.command(arguments, text, &input))?;
                }
                measure(&mut self.command(arguments, &input, &folder.join("output")))
            };
            let outcome = cost(&inputs[0]).and_then(|small| Ok((small, cost(&inputs[1])?)));
            let growth = outcome.ok().map(|(small, large)| {
                (
                    large.cpu,
                    (large.cpu / small.cpu.max(NOISE)).max(large.memory / small.memory),
                )
            });
            let is_linear = growth.is_some_and(|(_, factor)| factor <= self.at_most);
            let figures = growth.map_or("failed".into(), |(seconds, factor)| {
                format!("{seconds:.2} s {factor:3.0}x")
            });
            line += &format!(
                " | {name} {figures:>11}{}",
                if is_linear { ' ' } else { '!' }
            );
            faults += usize::from(!is_linear);
        }
        println!("{line}");
        Ok(faults)
    }
}
