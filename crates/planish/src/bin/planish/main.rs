//! The `planish` command. Through a link named after one of LLVM's tools, it is that tool.

mod convert;
mod files;
mod flags;
mod opt;
mod output;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// An LLVM IR optimiser and SPIR-V compiler. Flags take one dash or two.
#[derive(Parser)]
#[command(
    name = "planish",
    bin_name = "planish",
    version,
    propagate_version = true,
    args_override_self = true
)]
enum Tool {
    Opt(opt::Opt),
    /// Write a module as bitcode
    As(convert::Convert),
    /// Write a module as text
    Dis(convert::Convert),
}

fn main() -> ExitCode {
    let tool = match Tool::try_parse_from(flags::respell(std::env::args_os())) {
        Ok(tool) => tool,
        Err(message) => {
            _ = message.print();
            return u8::from(message.use_stderr()).into();
        }
    };
    let outcome = match tool {
        Tool::Opt(opt) => opt.run(),
        Tool::As(convert) => convert.run(false),
        Tool::Dis(convert) => convert.run(true),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("{}{error}", if error.file().is_none() { "planish: " } else { "" });
        ExitCode::FAILURE
    })
}
