//! Respells a command line of LLVM's as one that `clap` reads.

use std::ffi::OsString;
use std::path::Path;

use planish::Error;

/// The names of links, and the subcommand that each one is.
#[rustfmt::skip]
pub(crate) const LINKS: &[(&str, &str)] = &[
    ("opt", "opt"),
    ("llc", "llc"),
    ("llvm-spirv", "llvm-spirv"),
    ("lli", "run"),
    ("llvm-as", "as"),
    ("llvm-dis", "dis"),
    ("llvm-link", "link"),
];

/// Flags that asked LLVM for an analysis. Passes get each of these by themselves.
const ANALYSES: &[&str] = &[
    "aa",
    "basicaa",
    "basic-aa",
    "tbaa",
    "scoped-noalias",
    "scoped-noalias-aa",
    "amdgpu-aa",
    "amdgpu-aa-wrapper",
    "nvptx-aa",
    "nvptx-aa-wrapper",
    "domtree",
    "loops",
    "memdep",
    "memoryssa",
    "scalar-evolution",
];

/// The subcommand that a program's name stands for: `opt`, `opt-22` and `opt.exe` are all `opt`.
fn linked_tool(program: &OsString) -> Option<&'static str> {
    let stem = Path::new(program).file_stem()?.to_str()?;
    let name =
        stem.trim_end_matches(|character: char| character.is_ascii_digit() || character == '-');
    LINKS.iter().find(|link| link.0 == name).map(|link| link.1)
}

/// `-flag` as `--flag`, `--f` as `-f`, and the name of a pass as `--pass=name`.
fn respell_flag(flag: &str, takes_passes: bool) -> String {
    let word = flag.trim_start_matches('-');
    let name = word.split('=').next().unwrap_or(word);
    let is_short = name.len() == 1
        || name.starts_with('O')
        || name[1..].bytes().all(|byte| byte.is_ascii_digit());
    if takes_passes && planish::passes().any(|pass| pass.name == word) {
        format!("--pass={word}")
    } else if takes_passes && ANALYSES.contains(&word) {
        format!("--aa-pipeline={word}")
    } else {
        format!("{}{word}", if is_short { "-" } else { "--" })
    }
}

/// The words in the file that `@FILE` names, split as a shell would; any other argument itself.
fn expand(argument: OsString) -> Result<Vec<OsString>, Error> {
    let Some(path) = argument.to_str().and_then(|text| text.strip_prefix('@')) else {
        return Ok(vec![argument]);
    };
    let bytes = std::fs::read(path).map_err(|cause| Error::in_file(path, cause))?;
    let words = shlex::split(&String::from_utf8_lossy(&planish::decode(&bytes)).replace('\r', ""));
    Ok(words
        .ok_or_else(|| Error::in_file(path, "a quote is not closed"))?
        .into_iter()
        .map(OsString::from)
        .collect())
}

pub(crate) fn respell(arguments: impl Iterator<Item = OsString>) -> Result<Vec<OsString>, Error> {
    let mut arguments = arguments
        .map(expand)
        .collect::<Result<Vec<_>, _>>()?
        .concat();
    if let Some(tool) = arguments.first().and_then(linked_tool) {
        arguments.insert(1, tool.into());
        // LLVM's `lli` compiles, unless it is told to interpret.
        if tool == "run" {
            arguments.insert(2, "--jit".into());
        }
    }
    let takes_passes = arguments.get(1).is_some_and(|tool| tool == "opt");
    let is_flag = |text: &&str| {
        text.starts_with('-')
            && text
                .trim_start_matches('-')
                .starts_with(|first: char| first.is_ascii_alphabetic())
    };
    for argument in arguments
        .iter_mut()
        .skip(1)
        .take_while(|argument| **argument != "--")
    {
        if let Some(flag) = argument.to_str().filter(is_flag) {
            *argument = respell_flag(flag, takes_passes).into();
        }
    }
    Ok(arguments)
}
