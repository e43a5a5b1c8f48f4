//! Records the profile that release builds are optimised with, by running the benchmark's jobs.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use super::inputs::{self, Input, Kind};
use super::jobs::{self, Form, JOBS, Job};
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

/// The passes that no level of optimisation runs.
const OTHER_PASSES: &str = "nary-reassociate,slsr,reassociate,sccp,early-cse,lcssa";

/// Jobs that are often over in a millisecond, with an input for each. The functions that they run
/// are laid out together, in this order, so that a start takes few page faults.
const SHORT_JOBS: [(&str, &str); 4] = [
    ("spirv", "kernels"),
    ("text", "saxpy"),
    ("core", "saxpy"),
    ("O2", "saxpy"),
];

/// Record .cargo/planish.profdata and .cargo/planish.order anew. Needs valgrind, and LLVM's tools
/// and clang as NAME-22
#[derive(clap::Args)]
pub(crate) struct Train {}

impl Train {
    pub(crate) fn run(self) -> Result {
        let folder = root().join("target/bench");
        fs::create_dir_all(&folder)?;
        record_counts(&folder)?;
        record_order(&folder)
    }
}

fn cargo(target: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root()).env("CARGO_TARGET_DIR", target);
    cargo
}

fn record_counts(folder: &Path) -> Result {
    let target = root().join("target/training");
    let (counts, planish) = (target.join("counts"), target.join("release/planish"));
    succeed(cargo(&target).env("PLANISH_TRAINING", &counts).args([
        "build",
        "--release",
        "--package",
        "planish",
    ]))?;
    _ = fs::remove_dir_all(&counts);
    for (name, times) in TRAINING {
        let input = inputs::named(name);
        for &job in JOBS.iter().filter(|job| job.suits(input)) {
            for mut command in commands(input, job, folder, &planish)? {
                // Threads would race for the counters.
                command.arg("-j1");
                (0..times).try_for_each(|_| succeed(&mut command))?;
            }
        }
    }
    let profile = root().join(".cargo/planish.profdata");
    succeed(
        Command::new("llvm-profdata-22")
            .arg("merge")
            .arg(counts)
            .arg("-o")
            .arg(profile),
    )
}

/// The counts do not tell which functions are left after inlining, or which of the system's
/// libraries run. So this traces a build that has been optimised with them.
fn record_order(folder: &Path) -> Result {
    let (target, trace) = (root().join("target"), folder.join("trace"));
    succeed(cargo(&target).args([
        "rustc",
        "--release",
        "--package",
        "planish",
        "--bin",
        "planish",
        "--",
        "-Cstrip=none",
    ]))?;
    let (mut order, mut listed) = (String::new(), HashSet::new());
    for (job, input) in SHORT_JOBS {
        for command in commands(
            inputs::named(input),
            jobs::named(job),
            folder,
            &target.join("release/planish"),
        )? {
            let mut valgrind = Command::new("valgrind");
            valgrind.args([
                "-q",
                "--tool=callgrind",
                "--demangle=no",
                "--compress-strings=no",
                "--separate-recs=1",
            ]);
            valgrind.arg(format!("--callgrind-out-file={}", trace.display()));
            succeed(valgrind.arg(command.get_program()).args(command.get_args()))?;
            let text = fs::read_to_string(&trace)?;
            let symbols: BTreeSet<_> = text
                .lines()
                .filter_map(|line| line.strip_prefix("fn="))
                .collect();
            let is_new = |symbol: &&str| {
                !symbol.starts_with(['0', '(']) && listed.insert(symbol.to_string())
            };
            order.extend(
                symbols
                    .into_iter()
                    .filter(is_new)
                    .flat_map(|symbol| [symbol, "\n"]),
            );
        }
    }
    Ok(fs::write(root().join(".cargo/planish.order"), order)?)
}

fn commands(input: &Input, job: Job, folder: &Path, planish: &Path) -> Result<Vec<Command>> {
    let (text, output) = (input.text(folder)?, folder.join("trained"));
    let job = if job.form == Form::Promoted {
        Job {
            passes: OTHER_PASSES,
            ..job
        }
    } else {
        job
    };
    let mut sources = vec![job.form.files(&text, planish)?];
    // Kernels are compiled raw and optimised alike.
    if input.kind == Kind::Kernels {
        let optimised = text.with_extension("O2.ll");
        succeed(&mut jobs::named("O2").command(Some(planish), &[text], &optimised))?;
        sources.push(vec![optimised]);
    }
    Ok(sources
        .iter()
        .map(|files| job.command(Some(planish), files, &output))
        .collect())
}
