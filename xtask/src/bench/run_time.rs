//! How long a program runs after planish's passes, over how long after LLVM's. LLVM's back end
//! compiles both results.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use super::tables::{geometric_mean, section};
use super::tools::{Interface, Tools, drivers, printed};
use super::{inputs, jobs};
use crate::{Result, succeed};

/// How often the two programs take turns. The best time of each workload counts.
const ROUNDS: usize = 9;

struct Case {
    job: &'static str,
    input: &'static str,
    /// Prints a line for each workload, with its name, its seconds and a checksum.
    driver: &'static str,
}

#[rustfmt::skip]
const CASES: [Case; 4] = [
    Case { job: "core", input: "sqlite", driver: "time-sqlite.c" },
    Case { job: "O2", input: "sqlite", driver: "time-sqlite.c" },
    Case { job: "O2", input: "loops", driver: "time-loops.c" },
    Case { job: "O2", input: "loops-avx2", driver: "time-loops.c" },
];

struct Outcome {
    seconds: f64,
    checksum: String,
}

/// A compiled program, and its best outcome so far for each workload.
struct Program {
    path: PathBuf,
    best: BTreeMap<String, Outcome>,
}

impl Program {
    fn build(case: &Case, interface: Interface, tools: &Tools) -> Result<Program> {
        let input = inputs::named(case.input).text(&tools.folder)?;
        succeed(&mut tools.command(interface, &jobs::named(case.job), &[input]))?;
        let path = tools.folder.join(format!("program-of-{interface:?}"));
        let object = path.with_extension("o");
        succeed(
            Command::new("llc-22")
                .args(["-O2", "-filetype=obj", "-relocation-model=pic", "-o"])
                .args([&object, &tools.output(interface)]),
        )?;
        succeed(
            Command::new("cc")
                .args(["-O2", "-o"])
                .args([&path, &drivers().join(case.driver), &object])
                .args(["-lpthread", "-ldl", "-lm"]),
        )?;
        Ok(Program {
            path,
            best: BTreeMap::new(),
        })
    }

    fn run(&mut self) -> Result {
        for line in printed(&mut Command::new(&self.path))?.lines() {
            let words: Vec<&str> = line.split(' ').collect();
            let [name, seconds, checksum] = words[..] else {
                return Err(format!("'{line}' is not the outcome of a workload").into());
            };
            let seconds: f64 = seconds.parse()?;
            if self
                .best
                .get(name)
                .is_none_or(|best| seconds < best.seconds)
            {
                self.best.insert(
                    name.into(),
                    Outcome {
                        seconds,
                        checksum: checksum.into(),
                    },
                );
            }
        }
        Ok(())
    }
}

/// The cells of a case's line.
fn compare(case: &Case, tools: &Tools) -> Result<Vec<String>> {
    let label = format!("{} on {}", case.job, case.input);
    eprintln!("run time: {label}");
    let mut own = Program::build(case, Interface::Command, tools)?;
    let mut llvm = Program::build(case, Interface::Llvm, tools)?;
    for _ in 0..ROUNDS {
        own.run()?;
        llvm.run()?;
    }
    let mut ratios = Vec::new();
    for (name, expected) in &llvm.best {
        let outcome = own
            .best
            .get(name)
            .filter(|outcome| outcome.checksum == expected.checksum);
        let outcome = outcome
            .ok_or_else(|| format!("{label}: '{name}' gives another result than after LLVM"))?;
        ratios.push((outcome.seconds / expected.seconds, name));
    }
    ratios.sort_by(|(first, _), (second, _)| first.total_cmp(second));
    let mean =
        geometric_mean(ratios.iter().map(|&(ratio, _)| ratio)).ok_or("no workload has run")?;
    let [best, worst] =
        [ratios[0], ratios[ratios.len() - 1]].map(|(ratio, name)| format!("{ratio:.2}, {name}"));
    Ok(vec![
        label,
        ratios.len().to_string(),
        format!("{mean:.2}"),
        best,
        worst,
    ])
}

/// Prints the section, with the cases on the inputs that are wanted.
pub(super) fn print(is_wanted: impl Fn(&str) -> bool, tools: &Tools) -> Result {
    let cases = CASES.iter().filter(|case| is_wanted(case.input));
    let lines = cases
        .map(|case| compare(case, tools))
        .collect::<Result<Vec<_>>>()?;
    if !lines.is_empty() {
        section(
            "Run time of the result",
            "The time after planish's passes over that after LLVM's, both compiled by `llc-22 -O2`.",
            "Job | Workloads | Geometric mean | Best | Worst",
            lines,
        );
    }
    Ok(())
}
