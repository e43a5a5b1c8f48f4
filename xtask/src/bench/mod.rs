//! Times planish beside LLVM 22, from file to file, and prints a Markdown table for each job.

mod inputs;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

use crate::{Result, root, succeed};

/// Time planish beside LLVM 22. Needs clang-22, opt-22 and llc-22
#[derive(clap::Args)]
pub(crate) struct Bench {
    /// The jobs to run; all if none is named
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(JOBS.iter().map(|job| job.name)))]
    jobs: Vec<String>,
    /// Time these modules in place of the benchmark's own
    #[arg(long = "input", value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// How often each command runs; the best run counts
    #[arg(long, default_value_t = 5)]
    runs: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Input {
    Text,
    Bitcode,
    Kernels,
}

struct Job {
    name: &'static str,
    tool: &'static str,
    flags: &'static str,
    input: Input,
}

/// LLVM's `instcombine` aborts on real programs unless it is told not to check for a fixed point.
pub(crate) const CORE: &str =
    "-passes=sroa,instcombine<no-verify-fixpoint>,newgvn,separate-const-offset-from-gep,dce";

const JOBS: &[Job] = &[
    Job { name: "text", tool: "opt", flags: "-passes=verify", input: Input::Text },
    Job { name: "sroa", tool: "opt", flags: "-passes=sroa,dce", input: Input::Text },
    Job { name: "core", tool: "opt", flags: CORE, input: Input::Text },
    Job { name: "bitcode", tool: "opt", flags: CORE, input: Input::Bitcode },
    Job {
        name: "spirv",
        tool: "llc",
        flags: "-O0 -mtriple=spirv64-unknown-unknown -filetype=obj",
        input: Input::Kernels,
    },
];

/// CPU seconds, wall seconds and peak megabytes.
type Cost = [f64; 3];

pub(crate) fn measure(command: &mut Command) -> Result<Cost> {
    let start = Instant::now();
    let usage = command.stderr(Stdio::null()).spawn()?.wait4()?;
    if !usage.status.success() {
        return Err(format!("{command:?} failed").into());
    }
    let cpu = usage.rusage.utime + usage.rusage.stime;
    Ok([cpu.as_secs_f64(), start.elapsed().as_secs_f64(), usage.rusage.maxrss as f64 / 1e6])
}

/// The number of instructions in a module that LLVM accepts.
fn instructions(module: &Path) -> Result<usize> {
    let output = Command::new("opt-22").arg("-S").arg(module).stderr(Stdio::inherit()).output()?;
    let is_instruction = |line: &&[u8]| matches!(line, [b' ', b' ', b'%' | b'a'..=b'z', ..]);
    match output.status.success() {
        true => Ok(output.stdout.split(|&byte| byte == b'\n').filter(is_instruction).count()),
        false => Err(format!("LLVM refuses {}", module.display()).into()),
    }
}

impl Bench {
    pub(crate) fn run(self) -> Result {
        succeed(Command::new(env!("CARGO")).current_dir(root()).args([
            "build",
            "--release",
            "-p",
            "planish",
        ]))?;
        let folder = root().join("target/bench");
        fs::create_dir_all(&folder)?;
        for job in
            JOBS.iter().filter(|job| self.jobs.is_empty() || self.jobs.iter().any(|name| name == job.name))
        {
            println!("\n### {}: `{} {}`\n", job.name, job.tool, job.flags);
            println!(
                "| Input | MB | planish CPU | LLVM CPU | Less CPU | Less wall time | Less memory | Size of result |"
            );
            println!("|---|--:|--:|--:|--:|--:|--:|--:|");
            let inputs = self.inputs(job, &folder)?;
            let rows: Vec<_> =
                inputs.iter().map(|input| self.row(job, input, &folder)).collect::<Result<_>>()?;
            let mean = |column: usize| {
                (rows.iter().map(|row| row[column].ln()).sum::<f64>() / rows.len() as f64).exp()
            };
            let [cpu, wall, memory, size] = [0, 1, 2, 3].map(mean);
            println!("| Geometric mean | | | | {cpu:.1}x | {wall:.1}x | {memory:.1}x | {size:.2} |");
        }
        Ok(())
    }

    fn inputs(&self, job: &Job, folder: &Path) -> Result<Vec<PathBuf>> {
        if !self.inputs.is_empty() {
            return Ok(self.inputs.clone());
        }
        let examples = fs::read_dir(root().join("examples"))?.map(|entry| Ok(entry?.path()));
        let mut kernels: Vec<_> = examples.collect::<Result<_>>()?;
        kernels.retain(|path| fs::read_to_string(path).is_ok_and(|text| text.contains(" spir_kernel ")));
        kernels.sort();
        if job.input == Input::Kernels { Ok(kernels) } else { inputs::programs(folder) }
    }

    /// Prints one row, and gives its four ratios.
    fn row(&self, job: &Job, module: &Path, folder: &Path) -> Result<[f64; 4]> {
        let mut input = module.to_path_buf();
        if job.input == Input::Bitcode {
            input = folder.join("input.bc");
            succeed(Command::new("opt-22").arg(module).arg("-o").arg(&input))?;
        }
        let outputs = ["ours", "theirs"].map(|name| folder.join(name));
        let mut commands =
            [Command::new(root().join("target/release/planish")), Command::new(format!("{}-22", job.tool))];
        commands[0].arg(job.tool);
        for (command, output) in commands.iter_mut().zip(&outputs) {
            command.args(job.flags.split(' ')).args((job.input == Input::Text).then_some("-S"));
            command.arg(&input).arg("-o").arg(output);
        }
        // The two take turns, so that noise hits both alike.
        let mut best = [[f64::INFINITY; 3]; 2];
        for side in (0..2 * self.runs).map(|turn| turn % 2) {
            let cost = measure(&mut commands[side])?;
            best[side] = std::array::from_fn(|index| cost[index].min(best[side][index]));
        }
        let size = |output: &Path| -> Result<f64> {
            Ok(if job.input == Input::Kernels {
                fs::metadata(output)?.len() as f64
            } else {
                instructions(output)? as f64
            })
        };
        let size = size(&outputs[0])? / size(&outputs[1])?;
        let [cpu, wall, memory] = std::array::from_fn(|index| best[1][index] / best[0][index]);
        let (name, megabytes) =
            (module.file_stem().unwrap_or_default().display(), fs::metadata(&input)?.len() as f64 / 1e6);
        let [ours, theirs] = best.map(|cost| 1000.0 * cost[0]);
        println!(
            "| {name} | {megabytes:.2} | {ours:.1} ms | {theirs:.0} ms | {cpu:.1}x | {wall:.1}x | {memory:.1}x | {size:.2} |"
        );
        Ok([cpu, wall, memory, size])
    }
}
