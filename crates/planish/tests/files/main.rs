//! Runs the `RUN:` lines of every `.ll` file under this folder in `bash`, as LLVM's `lit` does.
//!
//! `%s` is the file, `%S` its folder and `%t` a scratch path. `opt`, `llc` and the other link names
//! are planish; `FileCheck` and `not` are this program. A test whose outside tool is missing is
//! skipped, unless `PLANISH_REQUIRE_TOOLS` is set. `PLANISH_UNDER_TEST` names another build of
//! the command to test.
//!
//! Each list of passes that a test runs on its own file is run once more under `--check-each`.

mod filecheck;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use libtest_mimic::{Arguments, Completion, Failed, Trial};

const PLANISH_NAMES: &[&str] = &[
    "planish",
    "opt",
    "llc",
    "lli",
    "llvm-as",
    "llvm-dis",
    "llvm-link",
    "llvm-spirv",
];

fn test_files(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    entries.sort();
    let below = |path: PathBuf| match path.is_dir() {
        true if path.ends_with("inputs") => Vec::new(),
        true => test_files(&path),
        false => Vec::from_iter(
            path.extension()
                .is_some_and(|extension| extension == "ll")
                .then_some(path),
        ),
    };
    entries.into_iter().flat_map(below).collect()
}

/// The commands of a test, with continued lines joined.
fn run_lines(text: &str) -> Vec<String> {
    let lines: Vec<_> = text
        .lines()
        .filter_map(|line| Some(line.split_once("RUN:")?.1.trim()))
        .collect();
    lines
        .join("\n")
        .replace("\\\n", " ")
        .lines()
        .map(String::from)
        .collect()
}

/// A command that tests the passes of each `opt` in `commands` with the refinement checker.
fn refinement_checks(commands: &[String]) -> BTreeSet<String> {
    const KEPT: [&str; 4] = ["passes=", "O", "mtriple=", "data-layout="];
    let check = |command: &str| {
        let flags = command
            .trim()
            .strip_prefix("opt ")
            .filter(|flags| flags.contains("%s"))?
            .split_whitespace();
        let is = |flag: &str, names: &[&str]| {
            flag.starts_with('-')
                && names
                    .iter()
                    .any(|name| flag.trim_start_matches('-').starts_with(name))
        };
        let kept: Vec<_> = flags.filter(|flag| is(flag, &KEPT)).collect();
        let has_passes = kept.iter().any(|flag| is(flag, &KEPT[..2]));
        has_passes.then(|| format!("opt --check-each -j1 -disable-output {} %s", kept.join(" ")))
    };
    commands
        .iter()
        .flat_map(|line| line.split(['|', '&']))
        .filter_map(check)
        .collect()
}

/// An outside tool that the commands name and that is not installed.
fn missing_tool<'a>(commands: &'a [String], path: &OsString) -> Option<&'a str> {
    let versioned = |word: &str| {
        word.rsplit_once('-').is_some_and(|(tool, version)| {
            version.parse::<u8>().is_ok()
                && (PLANISH_NAMES.contains(&tool)
                    || tool.starts_with("clang")
                    || tool.starts_with("llvm-"))
        })
    };
    let outside =
        |word: &&str| word.starts_with("spirv-") || word.starts_with("ld.lld") || versioned(word);
    let mut tools = commands
        .iter()
        .flat_map(|command| command.split_whitespace())
        .filter(outside);
    tools.find(|tool| !env::split_paths(path).any(|folder| folder.join(tool).is_file()))
}

fn run_test(file: &Path, path: &OsString) -> Result<Completion, Failed> {
    let commands = run_lines(&String::from_utf8_lossy(&fs::read(file)?));
    if commands.is_empty() {
        return Err("the file has no RUN line".into());
    }
    if let Some(tool) = missing_tool(&commands, path) {
        let reason = format!("skipped: {tool} is not installed");
        let required = env::var_os("PLANISH_REQUIRE_TOOLS").is_some();
        return if required {
            Err(reason.into())
        } else {
            Ok(Completion::ignored_with(reason))
        };
    }
    let scratch = tempfile::tempdir()?;
    for command in commands.iter().chain(&refinement_checks(&commands)) {
        let script = command
            .replace("%s", "\"$FILE\"")
            .replace("%S", "\"$FOLDER\"")
            .replace("%t", "\"$SCRATCH\"");
        let output = Command::new("bash")
            .args(["-o", "pipefail", "-c", &script])
            .envs([
                ("FILE", file),
                ("FOLDER", file.parent().unwrap()),
                ("SCRATCH", &scratch.path().join("t")),
            ])
            .env("PATH", path)
            .current_dir(&scratch)
            .output()?;
        if !output.status.success() {
            let [out, errors] =
                [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
            return Err(format!("{command}\n{out}{errors}").into());
        }
    }
    Ok(Completion::Completed)
}

fn run_all() -> ExitCode {
    let links = tempfile::tempdir().unwrap();
    let planish = env::var_os("PLANISH_UNDER_TEST").unwrap_or(env!("CARGO_BIN_EXE_planish").into());
    let planish = fs::canonicalize(planish).expect("the command under test exists");
    for name in PLANISH_NAMES {
        symlink(&planish, links.path().join(name)).unwrap();
    }
    for name in ["FileCheck", "not"] {
        symlink(env::current_exe().unwrap(), links.path().join(name)).unwrap();
    }
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(
        [links.path().into()]
            .into_iter()
            .chain(env::split_paths(&inherited)),
    )
    .unwrap();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files");
    let trial = |file: PathBuf| {
        let (name, path) = (
            file.strip_prefix(&root).unwrap().display().to_string(),
            path.clone(),
        );
        Trial::ignorable_test(name, move || run_test(&file, &path))
    };
    libtest_mimic::run(
        &Arguments::from_args(),
        test_files(&root).into_iter().map(trial).collect(),
    )
    .exit_code()
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().collect();
    let passed = match Path::new(&arguments[0])
        .file_name()
        .and_then(|name| name.to_str())
    {
        Some("FileCheck") => filecheck::run(&arguments[1..])
            .inspect_err(|cause| eprintln!("{cause}"))
            .is_ok(),
        // Only a clean refusal will do: a panic has another status.
        Some("not") => {
            Command::new(&arguments[1])
                .args(&arguments[2..])
                .status()
                .unwrap()
                .code()
                == Some(1)
        }
        _ => return run_all(),
    };
    u8::from(!passed).into()
}
