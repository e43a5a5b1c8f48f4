//! Respells a command line of LLVM's as one that `clap` reads.

use std::ffi::OsString;
use std::path::Path;

/// The names of links, and the subcommand that each one is.
#[rustfmt::skip]
const LINKS: &[(&str, &str)] = &[
    ("opt", "opt"),
    ("llvm-as", "as"),
    ("llvm-dis", "dis"),
];

/// The subcommand that a program's name stands for: `opt`, `opt-22` and `opt.exe` are all `opt`.
fn linked_tool(program: &OsString) -> Option<&'static str> {
    let stem = Path::new(program).file_stem()?.to_str()?;
    let name = stem.trim_end_matches(|character: char| character.is_ascii_digit() || character == '-');
    LINKS.iter().find(|link| link.0 == name).map(|link| link.1)
}

/// `-flag` as `--flag`, `--f` as `-f`, and the name of a pass as `--pass=name`.
fn respell_flag(flag: &str, takes_passes: bool) -> String {
    let word = flag.trim_start_matches('-');
    let name = word.split('=').next().unwrap_or(word);
    let is_short =
        name.len() == 1 || name.starts_with('O') || name[1..].bytes().all(|byte| byte.is_ascii_digit());
    if takes_passes && planish::passes().any(|pass| pass.name == word) {
        format!("--pass={word}")
    } else {
        format!("{}{word}", if is_short { "-" } else { "--" })
    }
}

pub(crate) fn respell(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments: Vec<_> = arguments.collect();
    if let Some(tool) = arguments.first().and_then(linked_tool) {
        arguments.insert(1, tool.into());
    }
    let takes_passes = arguments.get(1).is_some_and(|tool| tool == "opt");
    let is_flag = |text: &&str| {
        text.starts_with('-')
            && text.trim_start_matches('-').starts_with(|first: char| first.is_ascii_alphabetic())
    };
    for argument in arguments.iter_mut().skip(1).take_while(|argument| **argument != "--") {
        if let Some(flag) = argument.to_str().filter(is_flag) {
            *argument = respell_flag(flag, takes_passes).into();
        }
    }
    arguments
}
