//! Lists of passes, and running them.

use std::fmt;
use std::str::FromStr;

use planish_ir::Program;
use planish_passes::Step;
use planish_passes::registry::{Action, PASSES};
use planish_verify::Verifier;

use crate::{Error, Module};

/// A list of passes, parsed from what `opt -passes=` takes.
#[derive(Clone, Default)]
pub struct Pipeline {
    steps: planish_passes::Pipeline,
}

impl Pipeline {
    /// Each pass as a pipeline of its own, for looking at the module between passes.
    pub fn split(&self) -> impl Iterator<Item = Pipeline> {
        let alone = |step: &Step| planish_passes::Pipeline { steps: vec![step.clone()] };
        self.steps.steps.iter().map(alone).map(|steps| Pipeline { steps })
    }
}

impl FromStr for Pipeline {
    type Err = Error;

    fn from_str(text: &str) -> Result<Pipeline, Error> {
        Ok(Pipeline { steps: text.parse().map_err(Error::new)? })
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.steps.fmt(out)
    }
}

/// A pass that a pipeline can name.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Pass {
    /// What it is called in a pipeline.
    pub name: &'static str,
    /// What may follow the name in `<...>`.
    pub options: &'static [&'static str],
    /// What it does, in a line.
    pub summary: &'static str,
}

/// Every built-in pass.
pub fn passes() -> impl Iterator<Item = Pass> {
    PASSES.iter().map(|pass| Pass { name: pass.name, options: pass.options, summary: pass.summary })
}

impl Module {
    /// Runs the passes in order, and checks the result unless [`crate::ReadOptions::verify`] was off.
    pub fn optimize(&mut self, pipeline: &Pipeline) -> Result<(), Error> {
        let (steps, threads) = (&pipeline.steps.steps, self.threads);
        let is_check =
            |step: &Step| matches!(step, Step::Pass(pass, _) if matches!(pass.action, Action::Verify));
        if self.verifier.is_some() && steps.iter().all(is_check) {
            // The module has not changed since it passed.
            return Ok(());
        }

        let checks_result = self.verifier.is_some() && !steps.last().is_some_and(is_check);
        let mut spare = Verifier::default();
        let verifier = self.verifier.as_mut().unwrap_or(&mut spare);
        let mut check = |program: &Program| {
            verifier.check(program, threads).map_err(|invalid| {
                let report = crate::verify::report(program, invalid);
                Error::in_file(
                    &self.name,
                    format!("the module is not well formed after the passes '{pipeline}': {report}"),
                )
            })
        };
        pipeline.steps.run(&mut self.program, threads, &mut check)?;
        if checks_result { check(&self.program) } else { Ok(()) }
    }
}
