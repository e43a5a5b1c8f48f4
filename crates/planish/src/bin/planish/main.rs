//! The `planish` command. Through a link named after one of LLVM's tools, it is that tool.

#[cfg(target_os = "linux")]
mod allocator;
mod check;
mod convert;
mod diff;
mod files;
mod flags;
mod jit;
mod link;
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
#[cfg(target_feature = "crt-static")]
mod linked_symbols;
mod llc;
mod native;
mod opt;
mod output;
mod processor;
mod progress;
mod replace;
mod report;
mod run;
mod setup;
mod upgrade;
mod watch;

use std::ffi::OsString;
use std::io::Write;
use std::panic;
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::Parser;
use planish::Error;

use crate::files::tell;

/// `EX_SOFTWARE`. Status 1 is for bad input.
const INTERNAL_ERROR: u8 = 70;

/// The counting build of `cargo xtask dist` writes its profile in the usual course of exiting.
const IS_TRAINING: bool = option_env!("PLANISH_TRAINING").is_some();

const EXAMPLES: &str = "\
Examples:
  planish compile -O2 in.ll -o out.o
  planish opt -O2 -S in.ll -o out.ll
  planish llc -mtriple=spirv64-unknown-unknown -filetype=obj kernel.ll -o kernel.spv
  planish install-links ~/.local/bin";

/// An LLVM IR optimiser and compiler, for x86-64 and SPIR-V. Flags take one dash or two, and @FILE stands for the
/// flags in FILE
#[derive(Parser)]
#[command(
    name = "planish",
    bin_name = "planish",
    version,
    propagate_version = true,
    args_override_self = true,
    after_help = EXAMPLES
)]
#[allow(clippy::large_enum_variant, reason = "a process has one")]
enum Tool {
    Compile(llc::Compile),
    Opt(Box<opt::Opt>),
    Llc(llc::Llc),
    LlvmSpirv(llc::Translator),
    Run(run::Run),
    Check(check::Check),
    /// Write a module as bitcode
    As(convert::Convert),
    /// Write a module as text
    Dis(convert::Convert),
    Link(link::Link),
    Upgrade(upgrade::Upgrade),
    InstallLinks(setup::InstallLinks),
    Completions(setup::Completions),
    Manual(setup::Manual),
}

/// Reads a right command line of one tool without building the flags of all. Any other is left to
/// [`Tool`].
fn parse_alone<T: clap::Args>(name: &'static str, words: &[OsString]) -> Option<T> {
    words.get(1).filter(|&tool| tool == name)?;
    let command = T::augment_args(
        clap::Command::new(name)
            .args_override_self(true)
            .disable_help_flag(true),
    );
    T::from_arg_matches_mut(&mut command.try_get_matches_from(&words[1..]).ok()?).ok()
}

fn run() -> Result<ExitCode, Error> {
    let words = flags::respell(std::env::args_os())?;
    let common = || {
        parse_alone("llc", &words)
            .map(Tool::Llc)
            .or_else(|| parse_alone("opt", &words).map(Tool::Opt))
    };
    let tool = match common().map_or_else(|| Tool::try_parse_from(&words), Ok) {
        Ok(tool) => tool,
        Err(message) => {
            _ = message.print();
            return Ok(u8::from(message.use_stderr()).into());
        }
    };
    match tool {
        Tool::Compile(compile) => compile.run(),
        Tool::Opt(opt) => opt.run(),
        Tool::Llc(llc) => llc.run(),
        Tool::LlvmSpirv(translator) => translator.run(),
        Tool::Run(run) => run.run(),
        Tool::Check(check) => check.run(),
        Tool::As(convert) => convert.run(false),
        Tool::Dis(convert) => convert.run(true),
        Tool::Link(link) => link.run(),
        Tool::Upgrade(upgrade) => upgrade.run(),
        Tool::InstallLinks(links) => links.run(),
        Tool::Completions(completions) => completions.run(),
        Tool::Manual(manual) => manual.run(),
    }
}

/// Where in planish's source the first panic was.
static PANIC_PLACE: OnceLock<String> = OnceLock::new();

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    allocator::keep_freed_memory();
    // The library reports a panic as an error, which is then the only message.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        panic::set_hook(Box::new(|info| {
            _ = PANIC_PLACE.set(info.location().map(ToString::to_string).unwrap_or_default())
        }));
    }
    let (message, is_internal) = match panic::catch_unwind(run) {
        // Nothing is left for the exit handlers to do.
        Ok(Ok(status))
            if status == ExitCode::SUCCESS && !IS_TRAINING && std::io::stdout().flush().is_ok() =>
        {
            signal_hook::low_level::exit(0)
        }
        Ok(Ok(status)) => return status,
        Ok(Err(error)) => (
            format!(
                "{}{error}",
                if error.file().is_none() {
                    "planish: "
                } else {
                    ""
                }
            ),
            error.is_internal(),
        ),
        Err(_) => ("planish: error: internal error".into(), true),
    };
    tell!("{message}\n");
    if !is_internal {
        return ExitCode::FAILURE;
    }
    let words: Vec<_> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let command = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
    let place = PANIC_PLACE
        .get()
        .map_or(String::new(), |place| format!(", at {place}"));
    let version = env!("CARGO_PKG_VERSION");
    tell!(
        "This is a fault in planish {version}{place}. Please report it with the input and this command:\n"
    );
    tell!("  {command}\n");
    ExitCode::from(INTERNAL_ERROR)
}
