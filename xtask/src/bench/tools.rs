//! Builds planish for each interface, and times a job through one.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

use super::jobs::{Job, Product};
use crate::{Result, root, succeed};

#[derive(Clone, Copy, PartialEq, Debug, clap::ValueEnum)]
pub(super) enum Interface {
    /// planish's command line
    Command,
    /// LLVM's command line
    Llvm,
    Rust,
    C,
    Python,
    Llvmlite,
}

/// The least of several runs. A call in process has only its CPU time, since it has one thread.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub(crate) cpu: f64,
    pub(super) wall: f64,
    /// The peak, in megabytes.
    pub(crate) memory: f64,
}

impl Cost {
    pub(super) fn least(self, other: Cost) -> Cost {
        Cost {
            cpu: self.cpu.min(other.cpu),
            wall: self.wall.min(other.wall),
            memory: self.memory.min(other.memory),
        }
    }
}

/// Runs a command once.
pub(crate) fn measure(command: &mut Command) -> Result<Cost> {
    let start = Instant::now();
    let usage = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?
        .wait4()?;
    let (wall, cpu) = (
        start.elapsed().as_secs_f64(),
        usage.rusage.utime + usage.rusage.stime,
    );
    if !usage.status.success() {
        return Err(format!("{command:?} failed").into());
    }
    Ok(Cost {
        cpu: cpu.as_secs_f64(),
        wall,
        memory: usage.rusage.maxrss as f64 / 1e6,
    })
}

pub(super) struct Tools {
    /// Holds inputs, outputs and drivers.
    pub(super) folder: PathBuf,
    built: PathBuf,
    /// The build of the command that is timed.
    pub(super) command: PathBuf,
    /// Something is run again until it has taken this long in all.
    pub(super) seconds: f64,
}

/// The folder that Cargo builds in.
pub(super) fn target_folder() -> PathBuf {
    let folder = std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    root().join(folder)
}

pub(super) fn drivers() -> PathBuf {
    root().join("xtask/drivers")
}

pub(super) fn printed(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .map_err(|cause| format!("{command:?}: {cause}"))?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        return Err(format!(
            "{command:?} failed: {}",
            errors.lines().last().unwrap_or_default()
        )
        .into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

impl Tools {
    pub(super) fn build(profile: &str, interfaces: &[Interface], seconds: f64) -> Result<Tools> {
        let target = target_folder();
        let built = target.join(if profile == "dev" { "debug" } else { profile });
        let tools = Tools {
            folder: target.join("bench"),
            command: built.join("planish"),
            built,
            seconds,
        };
        fs::create_dir_all(&tools.folder)?;
        let flags = |interface: &Interface| match interface {
            Interface::Rust => "-p xtask --bin driver --features xtask/driver",
            Interface::C => "-p planish-c",
            Interface::Python => "-p planish-python --features planish-python/extension",
            _ => "",
        };
        succeed(
            Command::new(env!("CARGO"))
                .current_dir(root())
                .env("PYO3_BUILD_EXTENSION_MODULE", "1")
                .args([
                    "build",
                    "--profile",
                    profile,
                    "-p",
                    "planish",
                    "--bin",
                    "planish",
                    "--lib",
                ])
                .args(
                    interfaces
                        .iter()
                        .flat_map(|interface| flags(interface).split_whitespace()),
                ),
        )?;
        interfaces
            .iter()
            .try_for_each(|&interface| tools.install(interface))?;
        Ok(tools)
    }

    fn install(&self, interface: Interface) -> Result {
        let python = self.folder.join("venv/bin/python");
        if matches!(interface, Interface::Python | Interface::Llvmlite) && !python.exists() {
            succeed(
                Command::new("python3")
                    .args(["-m", "venv"])
                    .arg(self.folder.join("venv")),
            )?;
        }
        match interface {
            Interface::C => succeed(
                Command::new("cc")
                    .args(["-O2", "-I"])
                    .args([
                        root().join("crates/c/include"),
                        drivers().join("driver.c"),
                        self.built.join("libplanish_c.a"),
                    ])
                    .args(["-lpthread", "-ldl", "-lm", "-o"])
                    .arg(self.folder.join("driver-c")),
            ),
            Interface::Python => {
                let library = self
                    .built
                    .join(format!("{DLL_PREFIX}planish_python{DLL_SUFFIX}"));
                Ok(fs::copy(library, self.folder.join("planish.abi3.so")).map(drop)?)
            }
            Interface::Llvmlite => {
                printed(Command::new(python).args(["-m", "pip", "install", "llvmlite~=0.50.0"]))
                    .map(drop)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn planish(&self) -> PathBuf {
        self.command.clone()
    }

    /// Where a command leaves its result.
    pub(super) fn output(&self, interface: Interface) -> PathBuf {
        self.folder.join(format!("result-of-{interface:?}"))
    }

    pub(super) fn command(&self, interface: Interface, job: &Job, inputs: &[PathBuf]) -> Command {
        let planish = (interface == Interface::Command).then(|| self.planish());
        job.command(planish.as_deref(), inputs, &self.output(interface))
    }

    /// Times a whole process.
    pub(super) fn time(&self, command: &mut Command) -> Result<Cost> {
        let (first, mut best) = (Instant::now(), None::<Cost>);
        while best.is_none() || first.elapsed().as_secs_f64() < self.seconds {
            let cost = measure(command)?;
            best = Some(best.map_or(cost, |best| best.least(cost)));
        }
        Ok(best.expect("at least one run"))
    }

    /// The cost of a job and, for a call in process, the size of its result.
    pub(super) fn measure(
        &self,
        interface: Interface,
        job: &Job,
        inputs: &[PathBuf],
    ) -> Result<(Cost, Option<u64>)> {
        let mut driver = match interface {
            Interface::Command | Interface::Llvm => {
                return Ok((self.time(&mut self.command(interface, job, inputs))?, None));
            }
            Interface::Rust => Command::new(self.built.join("driver")),
            Interface::C => Command::new(self.folder.join("driver-c")),
            Interface::Python | Interface::Llvmlite => {
                let mut python = Command::new(self.folder.join("venv/bin/python"));
                python
                    .env("PYTHONPATH", &self.folder)
                    .arg(drivers().join("driver.py"));
                python.arg(if interface == Interface::Python {
                    "planish"
                } else {
                    "llvmlite"
                });
                python
            }
        };
        let answer = printed(
            driver
                .args([&self.seconds.to_string(), job.passes, job.product.word()])
                .args(inputs),
        )?;
        let (seconds, size) = answer
            .trim()
            .split_once(' ')
            .ok_or("the driver gave no time")?;
        Ok((
            Cost {
                cpu: seconds.parse()?,
                wall: seconds.parse()?,
                memory: f64::NAN,
            },
            Some(size.parse()?),
        ))
    }

    /// The bytes of SPIR-V or of an object file, or the instructions, that a command has just written.
    pub(super) fn result_size(&self, interface: Interface, product: Product) -> Result<f64> {
        let (mut path, text) = (self.output(interface), self.folder.join("result.ll"));
        if product == Product::Spirv || product.is_object() {
            return file_bytes(&[path]);
        } else if product != Product::Text {
            succeed(
                Command::new(self.planish())
                    .arg("dis")
                    .arg(&path)
                    .arg("-o")
                    .arg(&text),
            )?;
            path = text;
        }
        let lines = BufReader::new(File::open(path)?)
            .split(b'\n')
            .map_while(std::io::Result::ok);
        Ok(lines
            .filter(|line| matches!(line[..], [b' ', b' ', b'%' | b'a'..=b'z', ..]))
            .count() as f64)
    }
}

pub(super) fn file_bytes(files: &[impl AsRef<Path>]) -> Result<f64> {
    files
        .iter()
        .map(|file| Ok(fs::metadata(file)?.len() as f64))
        .sum()
}
