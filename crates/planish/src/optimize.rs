//! Lists of passes, and running them.

use std::fmt;
use std::str::FromStr;

use planish_ir::{GlobalId, Program, Threads};
use planish_passes::registry::{Action, PASSES};
use planish_passes::{Record, Step, Watcher, Wishes};
use planish_verify::Verifier;

use crate::check::Auditor;
use crate::watch::Narrator;
use crate::{Error, Module, Watch};

/// A list of passes, parsed from what `opt -passes=` takes.
#[derive(Clone, Default)]
pub struct Pipeline {
    steps: planish_passes::Pipeline,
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
    ///
    /// After an [internal error](Error::is_internal), the module is empty.
    pub fn optimize(&mut self, pipeline: &Pipeline) -> Result<(), Error> {
        self.optimize_watching(pipeline, Watch::default())
    }

    /// Like [`Module::optimize`], and tells what the passes do.
    pub fn optimize_watching(&mut self, pipeline: &Pipeline, watch: Watch) -> Result<(), Error> {
        let name = self.name.clone();
        let outcome = Error::guard(&name, || self.run_passes(pipeline, watch));
        if outcome.as_ref().is_err_and(Error::is_internal) {
            self.program = Program::default();
            self.verifier = self.verifier.take().map(|_| Verifier::default());
        }
        outcome
    }

    fn run_passes(&mut self, pipeline: &Pipeline, watch: Watch) -> Result<(), Error> {
        let wishes = Wishes {
            records: watch.on_run.is_some() || watch.limit.is_some(),
            bodies: watch.excerpts,
            remarks: watch.remarks,
            checkpoints: watch.verify_each || watch.check_each.is_some(),
            limit: watch.limit,
            progress: watch.on_progress,
        };
        let changes = pipeline.steps.passes().any(|pass| !matches!(pass.action, Action::Request));
        let (checks_result, mut spare) = (self.verifier.is_some(), Verifier::default());
        let mut supervisor = Supervisor {
            name: &self.name,
            pipeline,
            threads: self.threads,
            is_known_good: checks_result && !changes,
            verifier: self.verifier.as_mut().unwrap_or(&mut spare),
            auditor: watch
                .check_each
                .map(|options| Auditor::new(&self.program, options, self.threads))
                .transpose()?,
            narrator: Narrator::new(&self.program, self.threads, watch.excerpts),
            watch,
        };
        pipeline.steps.run(&mut self.program, self.threads, wishes, &mut supervisor)?;
        if checks_result { supervisor.request("verify", &self.program) } else { Ok(()) }
    }
}

/// Does what the runner asks of its caller.
struct Supervisor<'a, 'w> {
    name: &'a str,
    pipeline: &'a Pipeline,
    threads: Threads,
    /// The module has passed the verifier, and no pass changes it.
    is_known_good: bool,
    verifier: &'a mut Verifier,
    auditor: Option<Auditor>,
    narrator: Narrator,
    watch: Watch<'w>,
}

impl Supervisor<'_, '_> {
    fn verify(&mut self, program: &Program, culprit: fmt::Arguments) -> Result<(), Error> {
        self.verifier.check(program, self.threads).map_err(|invalid| {
            let report = crate::verify::report(program, invalid);
            Error::in_file(self.name, format!("the module is not well formed after {culprit}: {report}"))
        })
    }
}

impl Watcher for Supervisor<'_, '_> {
    type Error = Error;

    fn request(&mut self, name: &str, program: &Program) -> Result<(), Error> {
        let pipeline = self.pipeline;
        match (name, self.watch.on_graphs) {
            ("verify", _) if self.is_known_good => Ok(()),
            ("verify", _) => self.verify(program, format_args!("the passes '{pipeline}'")),
            (_, Some(on_graphs)) => on_graphs(crate::watch::graphs(program, self.threads)),
            (_, None) => Err(Error::new(format!("the pass '{name}' needs Watch::on_graphs"))),
        }
    }

    fn checkpoint(&mut self, step: &Step, functions: &[GlobalId], program: &Program) -> Result<(), Error> {
        self.verify(program, format_args!("the pass '{step}'"))?;
        self.auditor.as_mut().map_or(Ok(()), |auditor| auditor.audit(self.name, step, functions, program))
    }

    fn ran(&mut self, record: Record, program: &Program) -> Result<(), Error> {
        self.watch.on_run.as_mut().map_or(Ok(()), |on_run| on_run(self.narrator.run(record, program)))
    }
}
