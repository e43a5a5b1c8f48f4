//! The project's chores: `cargo xtask --help` lists them.

mod bench;
mod fuzz;
mod growth;
mod prove;
mod shapes;

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use clap::Parser;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    Bench(bench::Bench),
    Dist(bench::Dist),
    Fuzz(fuzz::Fuzz),
    Growth(growth::Growth),
    Prove(prove::Prove),
}

/// The root of the checkout.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask is in the checkout")
}

/// Runs a command, whose errors are shown and whose other output is not.
fn succeed(command: &mut Command) -> Result {
    let status = command
        .stdout(Stdio::null())
        .status()
        .map_err(|cause| format!("{command:?}: {cause}"))?;
    if status.success() {
        Ok(())
    } else {
        Err(format!("{command:?} failed").into())
    }
}

fn main() -> ExitCode {
    let outcome = match Chore::parse() {
        Chore::Bench(bench) => bench.run(),
        Chore::Dist(dist) => dist.run(),
        Chore::Fuzz(fuzz) => fuzz.run(),
        Chore::Growth(growth) => growth.run(),
        Chore::Prove(prove) => prove.run(),
    };
    if let Err(cause) = outcome {
        eprintln!("error: {cause}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
