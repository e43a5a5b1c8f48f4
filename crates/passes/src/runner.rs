//! Runs steps. A run of function passes is done on one function at a time, while that is in cache.

use std::convert::Infallible;

use planish_ir::{Attr, Code, Editor, GlobalId, Module, Program, Threads};

use crate::call_graph::{CallGraph, Wave};
use crate::registry::{Action, FunctionPass, PassInfo};
use crate::{Pipeline, Step};

type Verify<'a, Error> = &'a mut dyn FnMut(&Program) -> Result<(), Error>;

impl Step {
    fn action(&self) -> Option<Action> {
        match self {
            Step::Pass(PassInfo { action, .. }, _) => Some(*action),
            _ => None,
        }
    }

    fn function_pass(&self) -> Option<Box<dyn FunctionPass>> {
        match self {
            Step::Pass(PassInfo { action: Action::Function(make), .. }, options) => Some(make(options)),
            _ => None,
        }
    }

    /// Runs this step alone. Verifying is left to the caller.
    pub fn run(&self, program: &mut Program, threads: Threads) {
        let Ok(()) = run_steps::<Infallible>(std::slice::from_ref(self), program, threads, &mut |_| Ok(()));
    }
}

impl Pipeline {
    /// Runs every step. `verify` is called for each step of that name.
    pub fn run<Error>(
        &self,
        program: &mut Program,
        threads: Threads,
        mut verify: impl FnMut(&Program) -> Result<(), Error>,
    ) -> Result<(), Error> {
        run_steps(&self.steps, program, threads, &mut verify)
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

fn run_steps<Error>(
    steps: &[Step],
    program: &mut Program,
    threads: Threads,
    verify: Verify<Error>,
) -> Result<(), Error> {
    for stage in stages(&for_target(steps, &program.module)) {
        match (stage[0], stage[0].action()) {
            (_, Some(Action::Verify)) => verify(program)?,
            (Step::Pass(_, options), Some(Action::Module(run))) => run(program, options, threads),
            (_, Some(Action::BottomUp(_))) => run_bottom_up(stage, program, threads),
            (Step::BottomUp(inner), _) => {
                let inner = for_target(inner, &program.module);
                run_bottom_up(&inner, program, threads);
                if inner.iter().any(|step| matches!(step.action(), Some(Action::Verify))) {
                    verify(program)?;
                }
            }
            _ => run_function_passes(stage, &program.select_functions(|_| true), program, threads),
        }
    }
    Ok(())
}

fn run_bottom_up(steps: &[&Step], program: &mut Program, threads: Threads) {
    let mut graph = CallGraph::new(program, threads);
    for mut functions in graph.waves(program) {
        functions.retain(|&id| !graph.is_abandoned(id));
        for stage in stages(steps) {
            match stage[0] {
                Step::Pass(PassInfo { action: Action::BottomUp(run), .. }, options) => {
                    run(program, Wave { functions: &functions, graph: &mut graph }, options, threads);
                }
                _ => run_function_passes(stage, &functions, program, threads),
            }
        }
        graph.update(program, &functions);
    }
    crate::globaldce::remove_unreachable(program, threads, |id| {
        graph.was_inlined(id) || graph.is_abandoned(id)
    });
}

fn run_function_passes(stage: &[&Step], functions: &[GlobalId], program: &mut Program, threads: Threads) {
    let wanted = |id: &GlobalId| program.function(*id).is_some_and(|f| !f.attrs().has(Attr::OptNone));
    let functions: Vec<_> = functions.iter().copied().filter(wanted).collect();
    let passes = || stage.iter().filter_map(|step| step.function_pass()).collect::<Vec<_>>();
    program.edit_listed(threads, &functions, passes, |passes, f: &mut Editor| {
        passes.iter_mut().for_each(|pass| pass.run(f));
    });
}
