//! The sections beside the matrix: growth with size, scaling with cores, and the libraries' own
//! figures.

use std::process::Command;

use super::tables::{section, time};
use super::tools::{Interface, Tools, file_bytes, printed};
use super::{Row, jobs};
use crate::{Result, root};

/// How often the libraries take turns on the large module, whose times differ by a few percent
/// only.
const ROUNDS: usize = 7;

pub(super) fn growth(rows: &[Row]) {
    let per_byte = |job: &str, input: &str| {
        let row = rows
            .iter()
            .find(|row| row.job.name == job && row.input == input)?;
        Some(1e9 * row.cost(Interface::Command)?.cpu / row.bytes)
    };
    let line = |job: &jobs::Job| {
        let (large, huge) = (per_byte(job.name, "sqlite")?, per_byte(job.name, "huge")?);
        Some(vec![
            job.name.into(),
            format!("{large:.2} ns"),
            format!("{huge:.2} ns"),
            format!("{:.2}", huge / large),
        ])
    };
    let lines: Vec<_> = jobs::JOBS.iter().filter_map(line).collect();
    if !lines.is_empty() {
        section(
            "Growth",
            "CPU time for each byte of input.",
            "Job | sqlite | huge | Ratio",
            lines,
        );
    }
}

/// The serial fraction is Karp and Flatt's, and the estimates follow from it by Amdahl's law.
pub(super) fn scaling<'a>(rows: impl Iterator<Item = Row<'a>>, tools: &Tools) -> Result {
    let cores = std::thread::available_parallelism()?.get() as f64;
    let mut lines = Vec::new();
    for row in rows.filter(|_| cores > 1.0) {
        eprintln!("scaling: {}", row.job.name);
        let wall = |threads| {
            tools
                .time(
                    tools
                        .command(Interface::Command, &row.job, &row.files)
                        .arg(threads),
                )
                .map(|cost| cost.wall)
        };
        let (mut one, mut all, mut copy) = (f64::INFINITY, f64::INFINITY, 0.0);
        for _ in 0..3 {
            (one, all) = (one.min(wall("-j1")?), all.min(wall("-j0")?));
        }
        for file in &row.files {
            let ends = [("if", file), ("of", &tools.output(Interface::Command))];
            let ends = ends.map(|(end, path)| format!("{end}={}", path.display()));
            copy += tools
                .time(Command::new("dd").arg("bs=1048576").args(ends))?
                .wall;
        }
        let serial = ((cores * all / one - 1.0) / (cores - 1.0)).clamp(0.0, 1.0);
        let estimates =
            [8.0, 32.0].map(|cores| time(f64::max(copy, one * (serial + (1.0 - serial) / cores))));
        let labels = [format!("{} on {}", row.job.name, row.input)];
        lines.push(
            [
                &labels[..],
                &[copy, one, all].map(time),
                &[format!("{:.0}%", 100.0 * serial)],
                &estimates,
            ]
            .concat(),
        );
    }
    let text = "Wall times of the command. The floor is the time that `dd` takes to copy the input. The serial fraction\n\
                follows from the two measured times; the last two columns follow from it by Amdahl's law, and are not measured.";
    let heads = format!(
        "Job | Floor | 1 thread | {cores} threads | Serial | 8 cores (estimate) | 32 cores (estimate)"
    );
    section("Scaling", text, &heads, lines);
    Ok(())
}

/// What a user who embeds planish gains and pays.
pub(super) fn libraries(large: Option<Row>, tools: &Tools) -> Result {
    eprintln!("libraries");
    let kernel = [root().join("examples/saxpy.ll")];
    let compare = |label: &str, job: &str, other: Interface| -> Result<Vec<String>> {
        let wall = |interface| {
            tools
                .measure(interface, &jobs::named(job), &kernel)
                .map(|result| result.0.wall)
        };
        let (ours, theirs) = (wall(Interface::Python)?, wall(other)?);
        Ok(vec![
            label.into(),
            time(ours),
            time(theirs),
            format!("{:.1}x less", theirs / ours),
        ])
    };
    let mut lines = vec![
        compare(
            "`saxpy.ll` to `-O2` text: Python, beside llvmlite",
            "O2",
            Interface::Llvmlite,
        )?,
        compare(
            "`saxpy.ll` to SPIR-V: Python, beside a run of `llc`",
            "spirv",
            Interface::Llvm,
        )?,
    ];
    if let Some(row) = large {
        let (interfaces, mut best) = (
            [Interface::Rust, Interface::C, Interface::Python],
            [f64::INFINITY; 3],
        );
        for turn in (0..3).cycle().take(3 * ROUNDS) {
            best[turn] = best[turn].min(
                tools
                    .measure(interfaces[turn], &row.job, &row.files)?
                    .0
                    .wall,
            );
        }
        for turn in 1..3 {
            let label = format!(
                "`{}` on {}: {:?}, beside Rust",
                row.job.name, row.input, interfaces[turn]
            );
            lines.push(vec![
                label,
                time(best[turn]),
                time(best[0]),
                format!("{:+.1}%", 100.0 * (best[turn] / best[0] - 1.0)),
            ]);
        }
    }
    section(
        "Libraries",
        "Calls in process, on one thread.",
        "Case | Time | Beside | Difference",
        lines,
    );
    let dynamic = printed(
        Command::new("readelf")
            .arg("--dynamic")
            .arg(tools.planish()),
    )?;
    let needed = dynamic
        .lines()
        .filter(|line| line.contains("NEEDED"))
        .filter_map(|line| line.split(['[', ']']).nth(1));
    let megabytes = file_bytes(&[tools.planish()])? / 1e6;
    let needed = needed.collect::<Vec<_>>().join(", ");
    println!(
        "The command has {megabytes:.1} MB. Libraries that it loads: {}.",
        if needed.is_empty() { "none" } else { &needed }
    );
    Ok(())
}
