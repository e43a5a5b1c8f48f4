//! The matrix as Markdown: a summary, and a table for each job.

use super::Row;
use super::tools::{Cost, Interface};

const COMPARED: [fn(Cost) -> f64; 3] = [|cost| cost.cpu, |cost| cost.wall, |cost| cost.memory];

/// Seconds, with about three digits.
pub(super) fn time(seconds: f64) -> String {
    let (number, unit) = match seconds {
        ..1e-3 => (1e6 * seconds, "µs"),
        ..1.0 => (1e3 * seconds, "ms"),
        _ => (seconds, "s"),
    };
    format!(
        "{number:.*} {unit}",
        usize::from(number < 100.0) + usize::from(number < 10.0)
    )
}

fn factor(ratio: Option<f64>) -> String {
    ratio.map_or(String::new(), |ratio| format!("{ratio:.1}x"))
}

fn share(ratio: Option<f64>) -> String {
    ratio.map_or(String::new(), |ratio| format!("{ratio:.2}"))
}

pub(super) fn geometric_mean(ratios: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = ratios.fold((0.0, 0.0), |(sum, count), ratio| {
        (sum + ratio.ln(), count + 1.0)
    });
    (count > 0.0).then(|| f64::exp(sum / count))
}

/// A section with a table, whose first column holds words and whose others hold figures.
pub(super) fn section(
    title: &str,
    text: &str,
    heads: &str,
    lines: impl IntoIterator<Item = Vec<String>>,
) {
    println!(
        "### {title}\n\n{text}\n\n| {heads} |\n|---|{}",
        "--:|".repeat(heads.matches('|').count())
    );
    lines
        .into_iter()
        .for_each(|cells| println!("| {} |", cells.join(" | ")));
    println!();
}

fn summary_line(rows: &[Row]) -> Vec<String> {
    let means =
        COMPARED.map(|of| factor(geometric_mean(rows.iter().filter_map(|row| row.gain(of)))));
    let gains = rows
        .iter()
        .filter_map(|row| Some((row.gain(COMPARED[0])?, row.label())));
    let worst = gains
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(gain, label)| format!("{gain:.1}x, {label}"));
    let size = share(geometric_mean(rows.iter().filter_map(|row| row.size)));
    [
        &[rows[0].job.name.into()],
        &means[..],
        &[size, worst.unwrap_or_default()],
    ]
    .concat()
}

fn line(row: &Row) -> Vec<String> {
    let cpu = |interface| {
        row.cost(interface)
            .map_or(String::new(), |cost| time(cost.cpu))
    };
    let megabytes = row.bytes / 1e6;
    [
        &[
            row.label(),
            format!("{megabytes:.*}", if megabytes < 0.1 { 3 } else { 1 }),
        ][..],
        &[Interface::Llvm, Interface::Command].map(cpu),
        &COMPARED.map(|of| factor(row.gain(of))),
        &[share(row.size)],
        &[
            Interface::Rust,
            Interface::C,
            Interface::Python,
            Interface::Llvmlite,
        ]
        .map(cpu),
    ]
    .concat()
}

/// `notes` is a list of what failed.
pub(super) fn print(jobs: &[&[Row]], notes: &str) {
    if jobs.is_empty() {
        return;
    }
    let text = "Geometric means over the inputs. The factors compare the two commands, from file to file on all cores.\n\
                The size is that of planish's result over LLVM's: instructions, or bytes of SPIR-V. In the tables\n\
                below, times are CPU times, and LLVM and planish are the commands. The last four columns are calls in process on\n\
                one thread, from memory to memory; llvmlite is timed on inputs under 6 MB.";
    let heads = "Job | Less CPU | Less wall time | Less memory | Size | Least gain in CPU";
    section(
        "Summary",
        text,
        heads,
        jobs.iter().map(|rows| summary_line(rows)),
    );
    if !notes.is_empty() {
        println!("{notes}");
    }
    let heads = "Input | MB | LLVM | planish | Less CPU | Less wall time | Less memory | Size | Rust | C | Python | llvmlite";
    for rows in jobs {
        section(
            &format!("`{}`", rows[0].job.name),
            rows[0].job.summary,
            heads,
            rows.iter().map(line),
        );
    }
}
