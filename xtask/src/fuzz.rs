//! `cargo xtask fuzz`: the property tests on many more modules, with each failure shrunk and saved.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use planish_generator::{
    Choices, ProgramKind, Property, Setting, generate, generate_kernel, generate_program,
    is_exercised,
};

use crate::{Result, root};

/// After this many failures of a property it is left alone, since more would mostly show the same.
const MOST_FAILURES: u32 = 4;

/// Tests every pass on random modules, and saves each failure, shrunk, under `target/fuzz`
#[derive(clap::Args)]
pub(crate) struct Fuzz {
    /// Tests these modules in place of random ones
    files: Vec<PathBuf>,
    /// How long to go on
    #[arg(long, default_value_t = 60)]
    seconds: u64,
    /// The seed of the first module
    #[arg(long, default_value_t = 1000)]
    seed: u64,
    /// Tests only this pipeline; may be given more than once
    #[arg(long, value_name = "LIST")]
    passes: Vec<String>,
    /// How many inputs to try each function on
    #[arg(long, default_value_t = 16)]
    trials: u32,
    /// The number of modules to test at once
    #[arg(long)]
    jobs: Option<usize>,
    /// Tests only kernels, whose loops are worth vectorising; otherwise every eighth module is one
    #[arg(long)]
    kernels: bool,
    /// Tests the back end: runs programs through the JIT, beside the interpreter
    #[arg(long, conflicts_with = "passes")]
    compiled: bool,
    /// Prints the module of the seed, and tests nothing
    #[arg(long)]
    print: bool,
}

impl Fuzz {
    pub(crate) fn run(self) -> Result {
        if self.print {
            print!(
                "{}",
                self.module(self.seed, &mut Choices::from_seed(self.seed))
            );
            return Ok(());
        }
        if self.compiled && Setting::all().is_empty() {
            return Err("this system has no JIT".into());
        }
        // A panic in a pass is reported as a failure, and shrinking repeats it many times.
        std::panic::set_hook(Box::new(|_| {}));
        fs::create_dir_all(root().join("target/fuzz"))?;
        let (end, next) = (
            Instant::now() + Duration::from_secs(self.seconds),
            AtomicU64::new(0),
        );
        let failures = Mutex::new(HashMap::new());
        let work = || -> std::io::Result<()> {
            while Instant::now() < end
                && self.test(next.fetch_add(1, Ordering::Relaxed), &failures)?
            {}
            Ok(())
        };
        let jobs = self
            .jobs
            .unwrap_or(std::thread::available_parallelism()?.get());
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| {
                worker.join().unwrap_or_else(|_| {
                    Err(std::io::Error::other(
                        "the generator or the shrinker has crashed",
                    ))
                })
            })
        })?;
        let count: u32 = failures.into_inner()?.values().sum();
        println!("{} modules, {count} failures", next.into_inner());
        if count == 0 {
            Ok(())
        } else {
            Err("some properties do not hold".into())
        }
    }

    fn is_kernel(&self, seed: u64) -> bool {
        self.kernels || (self.files.is_empty() && seed % 8 == 7)
    }

    fn module(&self, seed: u64, choices: &mut Choices) -> String {
        if self.compiled {
            let kind = ProgramKind::random(choices);
            generate_program(
                choices,
                if self.kernels {
                    ProgramKind::Kernel
                } else {
                    kind
                },
            )
        } else if self.is_kernel(seed) {
            generate_kernel(choices)
        } else {
            generate(choices)
        }
    }

    /// Tests one module, and says whether there is one with that number.
    fn test(&self, number: u64, failures: &Mutex<HashMap<String, u32>>) -> std::io::Result<bool> {
        let seed = self.seed.wrapping_add(number);
        let mut choices = Choices::from_seed(seed);
        let (name, module) = match self.files.get(number as usize) {
            Some(file) => (
                file.file_stem().unwrap_or_default().display().to_string(),
                fs::read_to_string(file)?,
            ),
            None if self.files.is_empty() => (seed.to_string(), self.module(seed, &mut choices)),
            None => return Ok(false),
        };
        let mut properties: Vec<_> = self.passes.iter().cloned().map(Property::Passes).collect();
        if self.compiled {
            properties = vec![Property::Compiled(Setting::all())];
        } else if properties.is_empty() && self.is_kernel(seed) {
            properties = Property::for_kernels();
        } else if properties.is_empty() && !self.files.is_empty() {
            properties = Property::all();
        } else if properties.is_empty() {
            // A module that is never defined can still show a crash.
            let count = if is_exercised(&module, 6) { 4 } else { 1 };
            properties.extend((0..count).map(|_| Property::random(&mut choices)));
        }
        let failures = || failures.lock().expect("no worker panics");
        for property in properties {
            let is_spent = |(known, &count): (&String, &u32)| {
                count >= MOST_FAILURES && property.to_string().contains(known)
            };
            if failures().iter().any(is_spent) {
                continue;
            }
            let Err(failure) = property.test_and_shrink(&module, self.trials) else {
                continue;
            };
            let label = failure.property.to_string();
            let label = label.split(['<', ',', '(']).next().unwrap_or_default();
            let path = format!("target/fuzz/{label}-{name}.ll");
            fs::write(root().join(&path), failure.to_string())?;
            println!(
                "{path}: {}",
                failure.cause.lines().next().unwrap_or_default()
            );
            *failures().entry(label.into()).or_default() += 1;
            break;
        }
        Ok(true)
    }
}
