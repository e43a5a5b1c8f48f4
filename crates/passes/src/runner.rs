//! Runs steps. A run of function passes is done on one function at a time, while that is in cache.

use std::convert::Infallible;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use planish_ir::{Attr, Code, Crash, Editor, GlobalId, HashMap, Module, Program, Threads};

use crate::call_graph::{CallGraph, Wave};
use crate::history::History;
use crate::registry::{Action, FunctionPass, Options, PassInfo};
use crate::{Pipeline, Record, Scope, Step, Watcher, Wishes};

struct Nobody;

impl Watcher for Nobody {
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
            Step::Pass(PassInfo { action, .. }, _) => Some(*action),
            _ => None,
        }
    }

    fn function_pass<'w>(&self, wishes: Wishes<'w>) -> Option<Box<dyn FunctionPass + 'w>> {
        match self {
            Step::Pass(PassInfo { action: Action::Function(make), .. }, options) => Some(make(options)),
            &Step::Custom(_, number) => {
                wishes.custom.map(|run| Box::new(move |f: &mut Editor| run(number, f)) as _)
            }
            _ => None,
        }
    }

    /// Calls `work`, and names this step if it panics.
    fn blamed<Out>(&self, work: impl FnOnce() -> Out) -> Out {
        Crash::during(|| format!("the pass '{self}'"), work)
    }

    /// Runs this step alone. Requests, such as to verify, are left to the caller.
    pub fn run(&self, program: &mut Program, threads: Threads) {
        let Ok(()) =
            Pipeline { steps: vec![self.clone()] }.run(program, threads, Wishes::default(), &mut Nobody);
    }
}

impl Pipeline {
    pub fn run<Error>(
        &self,
        program: &mut Program,
        threads: Threads,
        wishes: Wishes,
        watcher: &mut dyn Watcher<Error = Error>,
    ) -> Result<(), Error> {
        let (passes, functions) = (self.passes().count(), program.functions().count());
        let progress =
            Progress { report: wishes.progress, done: AtomicUsize::new(0), total: passes * functions };
        Runner { program, threads, wishes, watcher, runs: 0, progress, kinds: Vec::new() }.steps(&self.steps)
    }
}

/// The steps without `gpu(...)`: what is in it stays or goes, by the module's target.
fn for_target<'s>(steps: &'s [Step], module: &Module) -> Vec<&'s Step> {
    let expand = |step: &'s Step| match step {
        Step::Gpu(inner) if module.triple.is_gpu() => for_target(inner, module),
        Step::Gpu(_) => Vec::new(),
        _ => vec![step],
    };
    steps.iter().flat_map(expand).collect()
}

/// Runs of function passes, and each other step alone.
fn stages<'a, 's>(steps: &'a [&'s Step]) -> impl Iterator<Item = &'a [&'s Step]> {
    let on_functions = |step: &Step| matches!(step.action(), Some(Action::Function(_)));
    steps.chunk_by(move |first, second| on_functions(first) && on_functions(second))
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
            report(
                ((self.done.fetch_add(runs, Ordering::Relaxed) + runs) as f64 / self.total as f64).min(1.0),
            );
        }
    }
}

struct Runner<'a, Error> {
    program: &'a mut Program,
    threads: Threads,
    wishes: Wishes<'a>,
    watcher: &'a mut dyn Watcher<Error = Error>,
    runs: usize,
    progress: Progress<'a>,
    /// Each built-in function pass so far, once. Its index is its bit in a [`Finished`].
    kinds: Vec<(&'static str, Options)>,
}

/// The passes that have nothing left to do in a function, as it is now.
#[derive(Clone, Copy, Default)]
struct Finished(u64);

/// The passes that go on until they find nothing more.
const THOROUGH: [&str; 5] = ["adce", "dce", "instcombine", "simplifycfg", "sroa"];

impl Finished {
    fn run(&mut self, (bit, is_thorough): (u64, bool), pass: &mut dyn FunctionPass, f: &mut Editor) {
        if self.0 & bit == 0 {
            let edits = f.edits();
            pass.run(f);
            self.0 = if f.edits() == edits { self.0 | bit } else { bit * u64::from(is_thorough) };
        }
    }
}

impl<Error> Runner<'_, Error> {
    fn steps(&mut self, steps: &[Step]) -> Result<(), Error> {
        for stage in stages(&for_target(steps, &self.program.module)) {
            match (stage[0], stage[0].action()) {
                (Step::Pass(pass, _), Some(Action::Request)) => self.watcher.request(pass.name, self.program),
                (Step::Pass(_, options), Some(Action::Module(run))) => {
                    self.wide_pass(stage[0], Scope::Module, |program, threads| run(program, options, threads))
                }
                (_, Some(Action::BottomUp(_))) => self.bottom_up(stage),
                (Step::BottomUp(inner), _) => self.bottom_up(&for_target(inner, &self.program.module)),
                _ => self.function_passes(stage, &self.program.select_functions(|_| true)),
            }?;
        }
        Ok(())
    }

    /// Requests among the steps are met at the end.
    fn bottom_up(&mut self, steps: &[&Step]) -> Result<(), Error> {
        let (requests, steps): (Vec<&Step>, Vec<_>) =
            steps.iter().partition(|step| matches!(step.action(), Some(Action::Request)));
        let mut graph = CallGraph::new(self.program, self.threads);
        for mut functions in graph.waves(self.program) {
            functions.retain(|&id| !graph.is_abandoned(id));
            for stage in stages(&steps) {
                match stage[0] {
                    Step::Pass(PassInfo { action: Action::BottomUp(run), .. }, options) => {
                        let wave = Wave { functions: &functions, graph: &mut graph };
                        self.wide_pass(stage[0], Scope::Wave(&functions), |program, threads| {
                            run(program, wave, options, threads)
                        })
                    }
                    _ => self.function_passes(stage, &functions),
                }?;
            }
            graph.update(self.program, &functions);
        }
        crate::globaldce::remove_unreachable(self.program, self.threads, |id| graph.was_inlined(id));
        requests.into_iter().try_for_each(|request| self.watcher.request(&request.to_string(), self.program))
    }

    /// Runs a pass that is given more than one function.
    fn wide_pass(
        &mut self,
        step: &Step,
        scope: Scope,
        run: impl FnOnce(&mut Program, Threads),
    ) -> Result<(), Error> {
        let functions = match scope {
            Scope::Wave(functions) => functions,
            _ => &self.program.select_functions(|_| true),
        };
        let size = |program: &Program| -> usize {
            let bodies = functions.iter().filter_map(|&id| program.function(id));
            bodies.map(|f| f.inst_count() - f.params().len()).sum()
        };
        self.runs += 1;
        if self.wishes.checkpoints {
            self.watcher.before_wide_pass(self.program)?;
        }
        let (before, start, skipped) =
            (size(self.program), Instant::now(), self.wishes.limit.is_some_and(|limit| self.runs > limit));
        if !skipped {
            step.blamed(|| run(self.program, self.threads));
        }
        self.progress.advance(functions.len());
        let (time, instructions) = (start.elapsed(), [before, size(self.program)]);
        if self.wishes.checkpoints {
            self.watcher.checkpoint(step, functions, self.program)?;
        }
        let record =
            Record { step, scope, number: self.runs, skipped, time, instructions, remarks: Vec::new() };
        if self.wishes.records { self.watcher.ran(record, self.program) } else { Ok(()) }
    }

    fn function_passes(&mut self, stage: &[&Step], functions: &[GlobalId]) -> Result<(), Error> {
        let wanted =
            |id: &GlobalId| self.program.function(*id).is_some_and(|f| !f.attrs().has(Attr::OptNone));
        let functions: Vec<_> = functions.iter().copied().filter(wanted).collect();
        let is_custom = matches!(stage[0], Step::Custom(..));
        if self.wishes.checkpoints && !is_custom {
            return self.stage_with_checkpoints(stage, &functions);
        }
        let records = self.run_stage(stage, &functions, None);
        if is_custom {
            self.watcher.checkpoint(stage[0], &functions, self.program)?;
        }
        records.into_iter().flatten().try_for_each(|record| self.watcher.ran(record, self.program))
    }

    /// Runs the stage as it runs unwatched, and then shows the watcher what each pass left.
    fn stage_with_checkpoints(&mut self, stage: &[&Step], functions: &[GlobalId]) -> Result<(), Error> {
        let history = History::new(self.program, functions, stage.len());
        let outcome = Crash::catch(|| self.run_stage(stage, functions, Some(&history)));
        // A pass may have crashed on what an earlier one broke, so the watcher looks first.
        if outcome.is_err() {
            self.program.module.list_requested();
        }
        let mut accepted_passes = stage.len();
        let verdict = history.replay(self.program, |index, changed, program| {
            self.watcher.checkpoint(stage[index], changed, program).inspect_err(|_| accepted_passes = index)
        });
        let records = match outcome {
            Ok(records) => records,
            Err(_) if verdict.is_err() => Vec::new(),
            Err(crash) => resume_unwind(Box::new(crash)),
        };
        for record in records.into_iter().flat_map(|records| records.into_iter().take(accepted_passes)) {
            self.watcher.ran(record, self.program)?;
        }
        verdict
    }

    /// Takes each function through all passes of the stage. Gives its records, if those are wished for.
    fn run_stage<'s>(
        &mut self,
        stage: &[&'s Step],
        functions: &[GlobalId],
        history: Option<&History>,
    ) -> Vec<Vec<Record<'s>>> {
        let kinds: Vec<_> = stage.iter().map(|step| self.kind(step)).collect();
        let (wishes, progress) = (self.wishes, &self.progress);
        let firsts = functions.iter().copied().zip((self.runs + 1..).step_by(stage.len()));
        let firsts: HashMap<_, _> = firsts.take_while(|_| wishes.records).collect();
        self.runs += functions.len() * stage.len();
        let passes = || stage.iter().filter_map(|step| step.function_pass(wishes)).collect::<Vec<_>>();
        self.program.edit_listed(self.threads, functions, passes, |passes, f: &mut Editor| {
            let (mut records, mut finished) = (Vec::new(), Finished::default());
            f.track_loops();
            for (index, (step, pass)) in stage.iter().zip(passes).enumerate() {
                let mut run = |f: &mut Editor| finished.run(kinds[index], pass.as_mut(), f);
                let edits_before = f.edits();
                step.blamed(|| {
                    if wishes.records {
                        records.push(run_recorded(step, &mut run, f, firsts[&f.id] + index, wishes));
                    } else {
                        run(f);
                    }
                    if let Some(history) = history
                        && f.edits() != edits_before
                    {
                        history.record(index, f);
                    }
                });
            }
            progress.advance(stage.len());
            records
        })
    }

    /// A step's bit, or none if they are used up, and whether it is thorough.
    fn kind(&mut self, step: &Step) -> (u64, bool) {
        let Step::Pass(pass, options) = step else { return (0, false) };
        let known = self.kinds.iter().position(|kind| kind.0 == pass.name && kind.1 == *options);
        let index = known.unwrap_or(self.kinds.len());
        self.kinds.extend((known.is_none() && index < 64).then(|| (pass.name, options.clone())));
        (1u64.unbounded_shl(index as u32), THOROUGH.contains(&pass.name))
    }
}

fn run_recorded<'s>(
    step: &'s Step,
    pass: &mut dyn FunctionPass,
    f: &mut Editor,
    number: usize,
    wishes: Wishes,
) -> Record<'s> {
    let (before, edits, skipped) =
        (f.all_insts().count(), f.edits(), wishes.limit.is_some_and(|limit| number > limit));
    let (start, mut remarks) = (Instant::now(), Vec::new());
    match (skipped, wishes.remarks) {
        (true, _) => {}
        (_, true) => remarks = f.with_remarks(|f| pass.run(f)),
        _ => pass.run(f),
    }
    let time = start.elapsed();
    let scope = Scope::Function(f.id, (wishes.bodies && f.edits() != edits).then(|| f.snapshot()));
    Record { step, scope, number, skipped, time, instructions: [before, f.all_insts().count()], remarks }
}
