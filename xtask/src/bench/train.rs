//! Records the profile that release builds are optimised with, by running the benchmark's jobs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::inputs::{self, Input, Kind};
use super::jobs::{self, JOBS, Job};
use crate::{Result, root, succeed};

/// With how often each is run. SQLite and `one-function` stay unseen, to be measured on.
const TRAINING: [(&str, usize); 8] = [
    ("saxpy", 200),
    ("lz4hc", 8),
    ("containers", 2),
    ("cmark", 2),
    ("cmark-debug", 1),
    ("kernels", 60),
    ("kernels-debug", 4),
    ("primes-debug", 1),
];

/// Record .cargo/planish.profdata anew. Needs LLVM's tools and clang as NAME-22
#[derive(clap::Args)]
pub(crate) struct Train {}

impl Train {
    pub(crate) fn run(self) -> Result {
        let (target, folder) = (root().join("target/training"), root().join("target/bench"));
        let (counts, planish) = (target.join("counts"), target.join("release/planish"));
        let mut build = Command::new(env!("CARGO"));
        build.current_dir(root()).env("PLANISH_TRAINING", &counts).env("CARGO_TARGET_DIR", &target);
        succeed(build.args(["build", "--release", "--package", "planish"]))?;
        _ = fs::remove_dir_all(&counts);
        fs::create_dir_all(&folder)?;
        for (name, times) in TRAINING {
            for mut command in commands(inputs::named(name), &folder, &planish)? {
                // Threads would race for the counters.
                command.arg("-j1");
                (0..times).try_for_each(|_| succeed(&mut command))?;
            }
        }
        let profile = root().join(".cargo/planish.profdata");
        succeed(Command::new("llvm-profdata-22").arg("merge").arg(counts).arg("-o").arg(profile))
    }
}

fn commands(input: &Input, folder: &Path, planish: &Path) -> Result<Vec<Command>> {
    let (text, output) = (input.text(folder)?, folder.join("trained"));
    let command = |job: Job, files: &[PathBuf]| job.command(Some(planish), files, &output);
    let mut commands = Vec::new();
    for &job in JOBS.iter().filter(|job| job.suits(input)) {
        let job = if job.name == "passes" {
            job.with_pass("nary-reassociate,slsr,reassociate,sccp,early-cse,lcssa")
        } else {
            Some(job)
        };
        if let Some(job) = job {
            commands.push(command(job, &job.form.files(&text, planish)?));
        }
    }
    // Kernels are compiled raw and optimised alike.
    if input.kind == Kind::Kernels {
        let optimised = text.with_extension("O2.ll");
        commands.push(jobs::named("O2").command(Some(planish), &[text], &optimised));
        commands.push(command(jobs::named("spirv"), &[optimised]));
    }
    Ok(commands)
}
