//! `cargo xtask dist`: builds the command and the wheel as they are given to users.
//!
//! It builds the command with counters, runs the benchmark's jobs on it, and builds again with the
//! profile that they leave. On Linux with glibc, the command is also linked to start quickly.

use std::collections::HashSet;
use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::inputs::{self, Input, Kind};
use super::jobs::{self, Form, JOBS, Job};
use super::tools::{printed, target_folder};
use crate::{Result, root, succeed};

/// The inputs to train on, with how often each is run. SQLite and `one-function` stay unseen, to be
/// measured on.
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

/// By LLVM's defaults most of planish would count as hot, and the binary be a third larger and no
/// faster.
const PROFILE_TUNING: &str = "-Cllvm-args=-profile-summary-cutoff-hot=800000 \
    -profile-summary-cutoff-cold=999000 -hot-callsite-threshold=400 -enable-chr=false";

/// Loading libraries and relocating tables would take longer than compiling a kernel.
const STATIC_LINKING: [&str; 2] = ["-Ctarget-feature=+crt-static", "-Crelocation-model=static"];

/// Only for this target does Rust link with its own lld, which can put functions in an order.
const TARGET_WITH_LLD: &str = "x86_64-unknown-linux-gnu";

/// Build target/dist/planish and the wheel, optimised with a fresh profile. Needs LLVM's tools and
/// clang as NAME-22, and maturin
#[derive(clap::Args)]
pub(crate) struct Dist {
    /// Build only the command
    #[arg(long)]
    no_wheel: bool,
}

impl Dist {
    pub(crate) fn run(self) -> Result {
        let build = Build::new()?;
        if !self.no_wheel {
            // Say that it is missing before the long builds, not after them.
            succeed(Command::new("maturin").arg("--version"))?;
        }

        eprintln!("Building the command with counters");
        let counting = build.counting_command()?;
        eprintln!("Recording the profile");
        let profile = build.record_profile(&counting)?;
        let order = build.record_order(&counting)?;

        eprintln!("Building the command with the profile");
        let command = build.output.join(format!("planish{EXE_SUFFIX}"));
        fs::copy(build.final_command(&profile, &order)?, &command)?;
        println!("{}", command.display());

        if !self.no_wheel {
            eprintln!("Building the wheel with the profile");
            build.wheel(&profile, &command)?;
        }
        Ok(())
    }
}

struct Build {
    /// This machine's target. Naming it keeps the flags for `rustc` away from build scripts.
    target: String,
    /// Holds the command and the wheel.
    output: PathBuf,
    /// Holds Cargo's files and the profile.
    scratch: PathBuf,
    /// Holds the benchmark's inputs.
    inputs: PathBuf,
}

impl Build {
    fn new() -> Result<Build> {
        let host = printed(Command::new("rustc").args(["--print", "host-tuple"]))?;
        let build = Build {
            target: host.trim().to_owned(),
            output: target_folder().join("dist"),
            scratch: target_folder().join("dist-build"),
            inputs: target_folder().join("bench"),
        };
        for folder in [&build.output, &build.scratch, &build.inputs] {
            fs::create_dir_all(folder)?;
        }
        Ok(build)
    }

    /// A program that runs Cargo, set up so that `rustc` gets these flags.
    fn builder(&self, program: &str, flags: &[OsString]) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(root())
            .env("CARGO_TARGET_DIR", &self.scratch)
            .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f".as_ref()));
        command
    }

    /// Builds the command, and returns its path.
    fn command(&self, cargo: &mut Command) -> Result<PathBuf> {
        cargo.args(["build", "--release", "--locked", "--package", "planish"]);
        succeed(cargo.args(["--target", &self.target]))?;
        let folder = self.scratch.join(&self.target).join("release");
        Ok(folder.join(format!("planish{EXE_SUFFIX}")))
    }

    fn counting_command(&self) -> Result<PathBuf> {
        // Runs that only prepare an input leave their counts here, where nothing reads them.
        let unused = self.scratch.join("unused-counts");
        let flags = [with_path("-Cprofile-generate=", &unused)];
        self.command(
            self.builder(env!("CARGO"), &flags)
                .env("PLANISH_TRAINING", "1"),
        )
    }

    fn final_command(&self, profile: &Path, order: &Path) -> Result<PathBuf> {
        let mut flags = profile_flags(profile);
        if self.target.ends_with("-linux-gnu") {
            flags.extend(STATIC_LINKING.map(OsString::from));
        }
        if self.target == TARGET_WITH_LLD {
            flags.extend([
                "-Clink-arg=-Wl,-z,keep-text-section-prefix,--no-warn-symbol-ordering".into(),
                "-Clink-arg=-Xlinker".into(),
                with_path("-Clink-arg=--symbol-ordering-file=", order),
            ]);
        }
        self.command(&mut self.builder(env!("CARGO"), &flags))
    }

    fn wheel(&self, profile: &Path, command: &Path) -> Result {
        // maturin puts this folder into the wheel.
        let data = root().join("crates/python/planish.data");
        fs::create_dir_all(data.join("scripts"))?;
        fs::copy(command, data.join(format!("scripts/planish{EXE_SUFFIX}")))?;
        let outcome = succeed(
            self.builder("maturin", &profile_flags(profile))
                .current_dir(root().join("crates/python"))
                .args(["build", "--release", "--locked", "--target", &self.target])
                .arg("--out")
                .arg(&self.output),
        );
        fs::remove_dir_all(data)?;
        outcome
    }

    /// Runs each job that suits each training input, and returns the path of the profile.
    fn record_profile(&self, planish: &Path) -> Result<PathBuf> {
        let mut runs = Vec::new();
        for (name, times) in TRAINING {
            let input = inputs::named(name);
            for &job in JOBS.iter().filter(|job| job.suits(input)) {
                runs.push(Run { job, input, times });
            }
        }
        self.record("planish.profdata", planish, &runs)
    }

    /// Lists the functions that the short jobs run, and returns the path of the list.
    fn record_order(&self, planish: &Path) -> Result<PathBuf> {
        let mut order = String::new();
        let mut listed = HashSet::new();
        for (job, input) in SHORT_JOBS {
            let run = Run {
                job: jobs::named(job),
                input: inputs::named(input),
                times: 1,
            };
            let profile = self.record("short.profdata", planish, &[run])?;
            let covered = printed(profile_tool().args(["show", "--covered"]).arg(profile))?;
            for line in covered.lines() {
                // A local function comes after the name of its unit and a semicolon.
                let symbol = line.rsplit(';').next().unwrap_or(line);
                if listed.insert(symbol.to_owned()) {
                    order += symbol;
                    order += "\n";
                }
            }
        }
        let path = self.scratch.join("planish.order");
        fs::write(&path, order)?;
        Ok(path)
    }

    /// Writes the profile of these runs alone to a file of this name, and returns its path.
    fn record(&self, name: &str, planish: &Path, runs: &[Run]) -> Result<PathBuf> {
        let counts = self.scratch.join("counts");
        if counts.exists() {
            fs::remove_dir_all(&counts)?;
        }
        for run in runs {
            for mut command in run.commands(&self.inputs, planish)? {
                // Threads would race for the counters. With `%m`, each run adds to one file.
                command.arg("-j1");
                command.env("LLVM_PROFILE_FILE", counts.join("%m.profraw"));
                for _ in 0..run.times {
                    succeed(&mut command)?;
                }
            }
        }
        let profile = self.scratch.join(name);
        succeed(
            profile_tool()
                .arg("merge")
                .arg(counts)
                .arg("-o")
                .arg(&profile),
        )?;
        Ok(profile)
    }
}

fn profile_tool() -> Command {
    Command::new("llvm-profdata-22")
}

fn profile_flags(profile: &Path) -> Vec<OsString> {
    vec![with_path("-Cprofile-use=", profile), PROFILE_TUNING.into()]
}

fn with_path(flag: &str, path: &Path) -> OsString {
    let mut whole = OsString::from(flag);
    whole.push(path);
    whole
}

/// A job to train on.
struct Run {
    job: Job<'static>,
    input: &'static Input,
    times: usize,
}

impl Run {
    /// Prepares the input in `folder`, and returns the commands that do the job on it.
    fn commands(&self, folder: &Path, planish: &Path) -> Result<Vec<Command>> {
        let text = self.input.text(folder)?;
        let output = folder.join("trained");
        let mut job = self.job;
        if job.form == Form::Promoted {
            job.passes = OTHER_PASSES;
        }
        let files = job.form.files(&text, planish)?;
        let mut commands = vec![job.command(Some(planish), &files, &output)];

        // Kernels are compiled raw and optimised alike.
        if self.input.kind == Kind::Kernels {
            let optimised = text.with_extension("O2.ll");
            succeed(&mut jobs::named("O2").command(Some(planish), &[text], &optimised))?;
            commands.push(job.command(Some(planish), &[optimised], &output));
        }
        Ok(commands)
    }
}
