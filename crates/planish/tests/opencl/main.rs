//! Executes SPIR-V on an OpenCL driver, such as PoCL.
//!
//! Kernels in OpenCL C must give what the driver computes from their source. Kernels in IR must
//! give what the interpreter computes. A test is skipped if there is no driver that takes SPIR-V,
//! or no `clang-22` where it needs one, unless `PLANISH_REQUIRE_TOOLS` is set.

mod conversions;
mod device;
mod operations;

use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use planish::{Module, ReadOptions, RunOptions, SpirvOptions};

/// Runs a program in a process of its own, which catches `printf` and a driver that crashes.
const EXECUTE: &str = "--execute";

/// A name, the flags that choose clang's passes, and the level at which planish compiles.
type Variant = (&'static str, &'static [&'static str], u8);

const VARIANTS: [Variant; 3] = [
    ("unoptimised", &["-O0"], 0),
    ("optimised-by-clang", &["-O2"], 0),
    (
        "optimised-by-planish",
        &["-O2", "-Xclang", "-disable-llvm-passes"],
        2,
    ),
];

fn output_of(command: &mut Command) -> Result<Vec<u8>, Failed> {
    let output = command.output()?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(format!(
            "{command:?}: {}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        )
        .into()),
    }
}

fn execute(program: &[u8]) -> Result<Vec<u8>, Failed> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, program)?;
    output_of(
        Command::new(env::current_exe()?)
            .arg(EXECUTE)
            .arg(file.path()),
    )
}

fn compile(ir: &[u8], level: u8) -> Result<Vec<u8>, Failed> {
    let mut options = SpirvOptions::default();
    options.level = level;
    Ok(Module::read(ir, &ReadOptions::default())?
        .into_spirv(&options)?
        .to_bytes())
}

/// `describe` says what a line of the output is.
fn compare(
    actual: &[u8],
    expected: &[u8],
    describe: impl Fn(usize) -> String,
) -> Result<(), Failed> {
    let [actual, expected] = [actual, expected].map(String::from_utf8_lossy);
    if expected.lines().all(|line| line == "0") {
        return Err("the reference computes nothing".into());
    }
    let pairs = actual
        .lines()
        .zip(expected.lines())
        .enumerate()
        .filter(|(_, pair)| pair.0 != pair.1);
    let wrong: Vec<_> = pairs
        .take(10)
        .map(|(line, pair)| format!("{}: {}, not {}", describe(line), pair.0, pair.1))
        .collect();
    if actual == expected {
        Ok(())
    } else {
        Err(format!("the outputs differ\n{}", wrong.join("\n")).into())
    }
}

fn check_source(source: &str, (_, passes, level): Variant) -> Result<(), Failed> {
    let file = tempfile::Builder::new().suffix(".cl").tempfile()?;
    fs::write(&file, source)?;
    let flags = [
        "-target",
        "spir64",
        "-cl-std=CL3.0",
        "-w",
        "-S",
        "-emit-llvm",
        "-o",
        "-",
    ];
    let ir = output_of(
        Command::new("clang-22")
            .args(flags)
            .args(passes)
            .arg(file.path()),
    )?;
    compare(
        &execute(&compile(&ir, level)?)?,
        &execute(source.as_bytes())?,
        |line| format!("line {line}"),
    )
}

fn check_operations(seed: u64) -> Result<(), Failed> {
    let program = operations::Program::generate(seed);
    let mut expected = Vec::new();
    let interpreted = Module::read(program.with_main().as_bytes(), &ReadOptions::default())?;
    interpreted.run(&RunOptions::default(), &mut expected, std::io::stderr())?;
    [0, 2].into_iter().try_for_each(|level| {
        let actual = execute(&compile(program.kernel().as_bytes(), level)?)?;
        compare(&actual, &expected, |line| {
            format!("-O{level}, {}", program.describe(line))
        })
    })
}

fn trial(
    name: String,
    missing: Option<&'static str>,
    test: impl FnOnce() -> Result<(), Failed> + Send + 'static,
) -> Trial {
    Trial::ignorable_test(name, move || {
        match missing.map(|tool| format!("skipped: {tool} is not installed")) {
            Some(reason) if env::var_os("PLANISH_REQUIRE_TOOLS").is_some() => Err(reason.into()),
            Some(reason) => Ok(Completion::ignored_with(reason)),
            None => test().map(|()| Completion::Completed),
        }
    })
}

fn trials() -> Vec<Trial> {
    let no_driver = device::find()
        .is_none()
        .then_some("an OpenCL driver that takes SPIR-V");
    let missing = no_driver.or(Command::new("clang-22")
        .arg("--version")
        .output()
        .is_err()
        .then_some("clang-22"));
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/opencl/kernels");
    let mut sources = vec![("conversions".to_string(), conversions::source())];
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        sources.push((
            path.file_stem().unwrap().display().to_string(),
            fs::read_to_string(path).unwrap(),
        ));
    }
    sources.sort();
    let from_source = |(name, source): (String, String)| {
        VARIANTS.map(|variant| {
            let source = source.clone();
            trial(format!("source/{name}/{}", variant.0), missing, move || {
                check_source(&source, variant)
            })
        })
    };
    let seeds = env::var("PLANISH_SEEDS").map_or(operations::SEEDS, |count| count.parse().unwrap());
    let random = (0..seeds).map(|seed| {
        trial(format!("operations/{seed}"), no_driver, move || {
            check_operations(seed)
        })
    });
    sources
        .into_iter()
        .flat_map(from_source)
        .chain(random)
        .collect()
}

fn main() -> ExitCode {
    match &env::args().collect::<Vec<_>>()[1..] {
        [flag, path] if flag == EXECUTE => {
            device::run(&fs::read(path).unwrap())
                .unwrap()
                .iter()
                .for_each(|word| println!("{word:x}"));
            ExitCode::SUCCESS
        }
        _ => libtest_mimic::run(&Arguments::from_args(), trials()).exit_code(),
    }
}
