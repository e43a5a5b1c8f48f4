//! Runs the steps of a pipeline.
//!
//! Function passes that follow each other form one [`stage`], which each function goes through as a
//! whole. The passes in `cgscc(...)` form a stage too, which takes [callees
//! first](crate::bottom_up).

mod history;
mod stage;
mod watch;

use std::convert::Infallible;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use planish_ir::{Attr, Code, Crash, GlobalId, Module, Program, Threads};

use crate::bottom_up::Walk;
use crate::registry::{Action, ModulePass};
use crate::{Options, Pipeline, Step};
use history::{History, Originals};
use stage::Stage;
pub use watch::{Record, RunOptions, Scope, Watcher};

struct Unwatched;

impl Watcher for Unwatched {
    type Error = Infallible;

    fn request(&mut self, _: &str, _: &Program) -> Result<(), Infallible> {
        Ok(())
    }

    fn before_wide_pass(&mut self, _: &Program) -> Result<(), Infallible> {
        Ok(())
    }

    fn checkpoint(&mut self, _: &Step, _: &[GlobalId], _: &Program) -> Result<(), Infallible> {
        Ok(())
    }

    fn ran(&mut self, _: Record, _: &Program) -> Result<(), Infallible> {
        Ok(())
    }
}

impl Step {
    fn action(&self) -> Option<Action> {
        match self {
            Step::Pass(pass, _) => Some(pass.action),
            _ => None,
        }
    }

    /// Calls `work`, and names this step if it panics.
    fn blamed<Out>(&self, work: impl FnOnce() -> Out) -> Out {
        Crash::during(|| format!("the pass '{self}'"), work)
    }

    /// Runs this step alone. Requests, such as to verify, are left to the caller.
    pub fn run(&self, program: &mut Program, threads: Threads) {
        let pipeline = Pipeline {
            steps: vec![self.clone()],
        };
        let Ok(()) = pipeline.run(program, threads, RunOptions::default(), &mut Unwatched);
    }
}

impl Pipeline {
    pub fn run<Error>(
        &self,
        program: &mut Program,
        threads: Threads,
        options: RunOptions,
        watcher: &mut dyn Watcher<Error = Error>,
    ) -> Result<(), Error> {
        let total = self.passes().count() * program.functions().count();
        let progress = Progress {
            report: options.progress,
            done: AtomicUsize::new(0),
            total,
        };
        Runner {
            program,
            threads,
            options,
            watcher,
            runs: 0,
            progress,
        }
        .run(&self.steps)
    }
}

/// The steps without `gpu(...)`: what is in it stays or goes, by the module's target.
fn for_target<'s>(steps: &'s [Step], module: &Module) -> Vec<&'s Step> {
    let mut expanded = Vec::new();
    for step in steps {
        match step {
            Step::Gpu(inner) if module.triple.is_gpu() => {
                expanded.extend(for_target(inner, module))
            }
            Step::Gpu(_) => {}
            _ => expanded.push(step),
        }
    }
    expanded
}

/// Counts runs of a pass on a function.
struct Progress<'a> {
    report: Option<&'a (dyn Fn(f64) + Sync)>,
    done: AtomicUsize,
    total: usize,
}

impl Progress<'_> {
    fn advance(&self, runs: usize) {
        if let Some(report) = self.report {
            let done = self.done.fetch_add(runs, Ordering::Relaxed) + runs;
            report((done as f64 / self.total as f64).min(1.0));
        }
    }
}

struct Runner<'a, Error> {
    program: &'a mut Program,
    threads: Threads,
    options: RunOptions<'a>,
    watcher: &'a mut dyn Watcher<Error = Error>,
    /// How many runs have been numbered.
    runs: usize,
    progress: Progress<'a>,
}

impl<Error> Runner<'_, Error> {
    fn run(&mut self, steps: &[Step]) -> Result<(), Error> {
        let steps = for_target(steps, &self.program.module);
        let is_function_pass = |step: &Step| matches!(step.action(), Some(Action::Function(_)));
        for stage in
            steps.chunk_by(|first, second| is_function_pass(first) && is_function_pass(second))
        {
            match stage[0] {
                Step::Pass(pass, options) => match pass.action {
                    Action::Request => self.watcher.request(pass.name, self.program)?,
                    Action::Module(run) => self.run_on_module(stage[0], run, options)?,
                    Action::BottomUp(_) => self.run_bottom_up(stage)?,
                    Action::Function(_) => self.run_on_functions(stage)?,
                },
                Step::BottomUp(inner) => {
                    self.run_bottom_up(&for_target(inner, &self.program.module))?
                }
                Step::Custom(..) => self.run_on_functions(stage)?,
                Step::Gpu(_) => unreachable!("resolved for the target"),
            }
        }
        Ok(())
    }

    fn run_on_module(
        &mut self,
        step: &Step,
        run: ModulePass,
        options: &Options,
    ) -> Result<(), Error> {
        let size = |program: &Program| {
            program
                .functions()
                .map(|f| f.inst_count() - f.params().len())
                .sum()
        };
        let functions = self.program.select_functions(|_| true);
        self.runs += 1;
        let skipped = self.options.skips(self.runs);
        if self.options.checkpoints {
            self.watcher.before_wide_pass(self.program)?;
        }
        let size_before = size(self.program);
        let start = Instant::now();
        if !skipped {
            step.blamed(|| run(self.program, options, self.threads));
        }
        let time = start.elapsed();
        self.progress.advance(functions.len());
        if self.options.checkpoints {
            self.watcher.checkpoint(step, &functions, self.program)?;
        }
        if self.options.records {
            let instructions = [size_before, size(self.program)];
            let (scope, number, remarks) = (Scope::Module, self.runs, Vec::new());
            self.watcher.ran(
                Record {
                    step,
                    scope,
                    number,
                    skipped,
                    time,
                    instructions,
                    remarks,
                },
                self.program,
            )?;
        }
        Ok(())
    }

    fn run_on_functions(&mut self, steps: &[&Step]) -> Result<(), Error> {
        let functions = self
            .program
            .select_functions(|f| !f.attrs().has(Attr::OptNone));
        let is_custom = matches!(steps[0], Step::Custom(..));
        // The caller's pass is always followed by a checkpoint, on the program itself.
        let options = RunOptions {
            checkpoints: self.options.checkpoints && !is_custom,
            ..self.options
        };
        let originals = options
            .is_watched()
            .then(|| Originals::of(self.program, &functions, options));
        let history = self.start_history(steps, options, || vec![functions.clone()]);
        let outcome = Crash::catch(|| {
            let stage = || Stage::new(steps, options, history.as_ref());
            self.program
                .edit_listed(self.threads, &functions, stage, |stage, f| {
                    stage.run(f, None);
                    self.progress.advance(steps.len());
                });
        });
        if is_custom && outcome.is_ok() {
            self.watcher
                .checkpoint(steps[0], &functions, self.program)?;
        }
        self.show(history.zip(originals), options, outcome)
    }

    /// Requests among the steps are met at the end.
    fn run_bottom_up(&mut self, steps: &[&Step]) -> Result<(), Error> {
        let (requests, steps): (Vec<&Step>, Vec<&Step>) = steps
            .iter()
            .partition(|step| matches!(step.action(), Some(Action::Request)));
        if !steps.is_empty() {
            self.walk_call_graph(&steps)?;
        }
        for request in requests {
            self.watcher.request(&request.to_string(), self.program)?;
        }
        Ok(())
    }

    fn walk_call_graph(&mut self, steps: &[&Step]) -> Result<(), Error> {
        let options = self.options;
        let functions = self.program.select_functions(|_| true);
        let originals = options
            .is_watched()
            .then(|| Originals::of(self.program, &functions, options));
        let walk = Walk::new(self.program, self.threads, !options.is_watched());
        let history = self.start_history(steps, options, || walk.levels());
        let outcome = Crash::catch(|| {
            let stage = || Stage::new(steps, options, history.as_ref());
            walk.run(
                &self.program.module,
                self.threads,
                stage,
                |stage, f, task| {
                    stage.run(f, Some(task));
                    self.progress.advance(steps.len());
                },
            );
        });
        let inlined = walk.finish(self.program);
        self.show(history.zip(originals), options, outcome)?;
        planish_transform::remove_unreachable_globals(self.program, self.threads, |id| {
            inlined.contains(id)
        });
        debug_assert!(functions.iter().all(|&id| {
            self.program.bodies[id].is_some()
                || self.program.module.global(id).as_function().is_none()
        }));
        Ok(())
    }

    fn start_history<'s>(
        &mut self,
        steps: &[&'s Step],
        options: RunOptions,
        groups: impl FnOnce() -> Vec<Vec<GlobalId>>,
    ) -> Option<History<'s>> {
        if !options.is_watched() {
            return None;
        }
        let groups = groups();
        let first_number = self.runs + 1;
        self.runs += steps.len() * groups.iter().map(Vec::len).sum::<usize>();
        Some(History::new(steps, groups, first_number))
    }

    /// Shows the watcher what a stage did. A pass may have crashed on what an earlier one broke, so
    /// a checkpoint has its say before the crash goes on.
    fn show(
        &mut self,
        past: Option<(History, Originals)>,
        options: RunOptions,
        outcome: Result<(), Crash>,
    ) -> Result<(), Error> {
        if let Some((history, originals)) = past.filter(|_| outcome.is_ok() || options.checkpoints)
        {
            self.program.module.list_requested();
            history.replay(self.program, originals, options, self.watcher)?;
        }
        outcome.map_err(|crash| resume_unwind(Box::new(crash)))
    }
}
