//! Runs a [program](crate::generate_program) as machine code, beside the interpreter.
//!
//! The interpreter goes first. It says which trials are defined, and which bits of the exported
//! variables each of those decides. The machine code runs only those trials, and must give those bits.

mod isolation;

use std::fmt;

use planish::{Jit, JitOptions, Module, ReadOptions};
use planish_interp::Prediction;

use crate::generate::TRIALS;
use crate::properties::read;
use crate::shrink::parse;

/// How many instructions a trial may run.
const STEPS: u64 = 20_000;

/// One way to compile a program.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Setting {
    pub level: u8,
    pub processor: &'static str,
}

impl Setting {
    /// With and without optimisation, for each level of x86-64 up to the third that this machine
    /// has. None where there is no JIT.
    pub fn all() -> Vec<Setting> {
        const PROCESSORS: [&str; 3] = ["x86-64", "x86-64-v2", "x86-64-v3"];
        let mut probe: Module = "define void @f() { ret void }".parse().expect("a module");
        probe.default_to_native();
        let is_ready = probe.ready_for_jit(&JitOptions::default()).is_ok();
        if !is_ready || probe.set_processor("native", "").is_err() {
            return Vec::new();
        }
        let text = probe.to_text();
        let is_native = |name: &&str| text.contains(&format!("\"{name}\""));
        let count = PROCESSORS
            .iter()
            .position(is_native)
            .map_or(PROCESSORS.len(), |it| it + 1);
        let of_processor = |&processor| [0, 2].map(|level| Setting { level, processor });
        PROCESSORS[..count].iter().flat_map(of_processor).collect()
    }

    /// The text is known to be valid.
    fn compile(self, text: &str) -> Result<Jit, planish::Error> {
        let mut reading = ReadOptions::default();
        (reading.threads, reading.verify) = (1, false);
        let mut module = Module::read(text.as_bytes(), &reading)?;
        module.set_processor(self.processor, "")?;
        let mut options = JitOptions::default();
        options.level = self.level;
        options.verify_allocation = true;
        #[allow(unsafe_code, reason = "loading runs constructors")]
        // SAFETY: a program has none.
        unsafe {
            module.into_jit(&options)
        }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "-O{} -mcpu={}", self.level, self.processor)
    }
}

/// What the interpreter says of each trial.
fn predictions(text: &str, trials: u32) -> Result<Vec<Result<Prediction, String>>, String> {
    let program =
        parse(&read(text.as_bytes())?.to_text()).ok_or("the text cannot be read again")?;
    Ok(planish_interp::predict(
        &program,
        "trial",
        trials.min(TRIALS),
        STEPS,
    ))
}

/// How many trials of a program are defined, and give a variable some new bit that is.
pub fn telling_trials(text: &str, trials: u32) -> usize {
    let predictions = predictions(text, trials).unwrap_or_default();
    let is_telling = |prediction: &&Prediction| {
        let mut written = prediction.variables.iter().filter(|it| it.is_written);
        written.any(|variable| variable.known.iter().any(|&bits| bits != 0))
    };
    predictions.iter().flatten().filter(is_telling).count()
}

pub(crate) fn test(text: &str, settings: &[Setting], trials: u32) -> Result<(), String> {
    let predictions = predictions(text, trials)?;
    let compile_all = || {
        let compile = |setting: &Setting| {
            let failure = |error: planish::Error| format!("with {setting}: {}", error.cause());
            setting.compile(text).map_err(failure)
        };
        settings.iter().map(compile).collect::<Result<Vec<_>, _>>()
    };
    isolation::run(compile_all, |jits| {
        for (jit, setting) in jits.iter().zip(settings) {
            run_trials(jit, &predictions).map_err(|cause| format!("with {setting}: {cause}"))?;
        }
        Ok(())
    })
}

#[allow(unsafe_code, reason = "it runs machine code, and reads its variables")]
fn run_trials(jit: &Jit, predictions: &[Result<Prediction, String>]) -> Result<(), String> {
    let address = |name: &str| jit.address(name).map_err(|error| error.to_string());
    for (number, prediction) in (0..).zip(predictions) {
        let Ok(Prediction { variables }) = prediction else {
            continue;
        };
        let mut places = Vec::new();
        for variable in variables {
            let start = address(&variable.name)?.cast::<u8>();
            places.push(std::ptr::slice_from_raw_parts_mut(
                start,
                variable.bits.len(),
            ));
        }
        // SAFETY: each place is a variable of that size, and the trial is defined.
        unsafe {
            let initial: Vec<Vec<u8>> = places.iter().map(|&place| (*place).to_vec()).collect();
            let trial = jit.function::<extern "C" fn(u64)>("trial");
            trial.map_err(|error| error.to_string())?(number);
            for ((variable, place), initial) in variables.iter().zip(places).zip(initial) {
                compare(variable, &*place)
                    .map_err(|cause| format!("in trial {number}, {cause}"))?;
                (*place).copy_from_slice(&initial);
            }
        }
    }
    Ok(())
}

fn compare(expected: &planish_interp::Variable, found: &[u8]) -> Result<(), String> {
    const SHOWN: usize = 16;
    let differs =
        |&index: &usize| (found[index] ^ expected.bits[index]) & expected.known[index] != 0;
    let Some(first) = (0..found.len()).find(differs) else {
        return Ok(());
    };
    let start = first - first % SHOWN;
    let shown = |bytes: &[u8]| format!("{:02x?}", &bytes[start..found.len().min(start + SHOWN)]);
    Err(format!(
        "byte {first} of @{} differs. From byte {start}:\nfound    {}\nexpected {}\nmask     {}",
        expected.name,
        shown(found),
        shown(&expected.bits),
        shown(&expected.known)
    ))
}
