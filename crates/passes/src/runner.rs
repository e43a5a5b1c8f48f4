//! Runs steps. A run of function passes is done on one function at a time, while that is in cache.

use planish_ir::{Attr, Code, Editor, FunctionRef, Program, Threads};

use crate::registry::{Action, FunctionPass};
use crate::{Pipeline, Step};

impl Step {
    fn function_pass(&self) -> Option<Box<dyn FunctionPass>> {
        match self.pass.action {
            Action::Function(make) => Some(make(&self.options)),
            _ => None,
        }
    }

    fn is_function_pass(&self) -> bool {
        matches!(self.pass.action, Action::Function(_))
    }

    /// Runs this step alone. Verifying is left to the caller.
    pub fn run(&self, program: &mut Program, threads: Threads) {
        run_stage(std::slice::from_ref(self), program, threads);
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
        for stage in
            self.steps.chunk_by(|first, second| first.is_function_pass() && second.is_function_pass())
        {
            match stage[0].pass.action {
                Action::Verify => verify(program)?,
                _ => run_stage(stage, program, threads),
            }
        }
        Ok(())
    }
}

/// Runs one module pass, or any number of function passes.
fn run_stage(stage: &[Step], program: &mut Program, threads: Threads) {
    match stage[0].pass.action {
        Action::Module(run) => run(program, &stage[0].options, threads),
        Action::Function(_) => {
            let wanted = |f: FunctionRef| !f.attrs().has(Attr::OptNone);
            let passes = || stage.iter().filter_map(Step::function_pass).collect::<Vec<_>>();
            program.edit_functions(threads, wanted, passes, |passes, f: &mut Editor| {
                passes.iter_mut().for_each(|pass| pass.run(f));
            });
        }
        Action::Verify => {}
    }
}
