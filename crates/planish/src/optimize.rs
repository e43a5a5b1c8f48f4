//! Lists of passes, and running them.

use std::fmt;
use std::str::FromStr;

use planish_passes::registry::PASSES;

use crate::{Error, Module};

/// A list of passes, parsed from what `opt -passes=` takes.
#[derive(Clone, Default)]
pub struct Pipeline {
    steps: planish_passes::Pipeline,
}

impl Pipeline {
    /// Each pass as a pipeline of its own, for looking at the module between passes.
    pub fn split(&self) -> impl Iterator<Item = Pipeline> {
        let alone = |step: &planish_passes::Step| planish_passes::Pipeline { steps: vec![step.clone()] };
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
    /// Runs the passes in order.
    pub fn optimize(&mut self, pipeline: &Pipeline) -> Result<(), Error> {
        pipeline.steps.run(&mut self.program, self.threads, |_| Ok(()))
    }
}
