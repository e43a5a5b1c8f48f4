//! Lists of passes, and running them.

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use planish_ir::{GlobalId, HashMap, Program, Threads};
use planish_passes::registry::{Action, PASSES};
use planish_passes::{Record, RunOptions, Step, Watcher};
use planish_verify::Verifier;

use crate::check::Auditor;
use crate::ir::Editor;
use crate::watch::Narrator;
use crate::{Error, Module, Watch};

/// A list of passes, parsed from what `opt -passes=` takes.
#[derive(Clone, Default)]
pub struct Pipeline {
    steps: planish_passes::Pipeline,
    /// What each [`Step::Custom`] does, by its number.
    custom: Vec<Arc<CustomPass>>,
}

type CustomPass = dyn Fn(&mut Editor) -> Result<(), Error> + Send + Sync;

impl Pipeline {
    /// Whether any step may change a module.
    fn changes(&self) -> bool {
        !self.custom.is_empty()
            || self
                .steps
                .passes()
                .any(|pass| !matches!(pass.action, Action::Request))
    }

    /// Appends built-in passes, written as for `opt -passes=`.
    pub fn then(mut self, passes: &str) -> Result<Pipeline, Error> {
        self.steps
            .steps
            .append(&mut passes.parse::<Pipeline>()?.steps.steps);
        Ok(self)
    }

    /// Appends a pass of your own. It is given each defined function that is not `optnone`, on
    /// several threads and in any order, and the module is verified after it.
    ///
    /// If it fails on some functions, [`Module::optimize`] gives the error of the first, and
    /// leaves the module as it was before the whole pipeline. A panic in it is such an error too.
    ///
    /// ```
    /// use planish::{Module, Pipeline};
    ///
    /// let pipeline = Pipeline::default().then_custom("drop-logging", |f| {
    ///     for inst in f.all_instructions() {
    ///         if f.callee(inst).is_some_and(|name| name == "log") {
    ///             f.erase(inst)?;
    ///         }
    ///     }
    ///     Ok(())
    /// });
    /// let mut module: Module = "declare void @log()
    /// define void @f() {
    ///   call void @log()
    ///   ret void
    /// }".parse()?;
    /// module.optimize(&pipeline.then("globaldce")?)?;
    /// assert!(module.function("log").is_none());
    /// # Ok::<(), planish::Error>(())
    /// ```
    pub fn then_custom(
        mut self,
        name: &str,
        pass: impl Fn(&mut Editor) -> Result<(), Error> + Send + Sync + 'static,
    ) -> Pipeline {
        self.steps
            .steps
            .push(Step::Custom(name.into(), self.custom.len()));
        self.custom.push(Arc::new(pass));
        self
    }
}

impl FromStr for Pipeline {
    type Err = Error;

    fn from_str(text: &str) -> Result<Pipeline, Error> {
        Error::guard("", || {
            Ok(Pipeline {
                steps: text.parse().map_err(Error::new)?,
                custom: Vec::new(),
            })
        })
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Pipeline")
            .field(&self.to_string())
            .finish()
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
    PASSES.iter().map(|pass| Pass {
        name: pass.name,
        options: pass.options,
        summary: pass.summary,
    })
}

impl Module {
    /// Runs the passes in order, and checks the result unless [`crate::ReadOptions::verify`] was
    /// off.
    ///
    /// After an error, the module is as it was if the pipeline has a [custom
    /// pass](Pipeline::then_custom). Otherwise no copy is kept, and a pipeline that is stopped half
    /// way leaves it [unusable](Module::usable).
    pub fn optimize(&mut self, pipeline: &Pipeline) -> Result<(), Error> {
        self.optimize_watching(pipeline, Watch::default())
    }

    /// Like [`Module::optimize`], and tells what the passes do.
    pub fn optimize_watching(&mut self, pipeline: &Pipeline, watch: Watch) -> Result<(), Error> {
        self.verify_edits()?;
        self.is_edited = false;
        let wants_graphs = pipeline.steps.passes().any(|pass| pass.name == "dot-cfg");
        if wants_graphs && watch.on_graphs.is_none() {
            return Err(Error::new("the pass 'dot-cfg' needs Watch::on_graphs"));
        }
        self.assumes_default_layout |= pipeline.changes() && self.data_layout().is_empty();
        // Only the passes of users are expected to fail, so only they are worth a copy.
        let copy = if pipeline.custom.is_empty() {
            None
        } else {
            self.to_bitcode().ok()
        };
        let name = self.name.clone();
        let outcome = Error::guard(&name, || self.run_passes(pipeline, watch));
        match &outcome {
            Ok(()) => {}
            Err(error) if !pipeline.changes() && !error.is_internal() => {}
            Err(error) => match copy.and_then(|bitcode| self.reread(&bitcode).ok()) {
                Some(program) => {
                    self.program = program;
                    self.verifier = self.verifier.take().map(|_| Verifier::default());
                }
                None => self.mark_damaged("optimising", error),
            },
        }
        outcome
    }

    /// The program in bitcode that this module has written. Nothing in it is upgraded.
    fn reread(&self, bitcode: &[u8]) -> Result<Program, Error> {
        let options = planish_ir::ReadOptions {
            layout: Some(self.program.module.layout().clone()),
            threads: self.threads,
            ..Default::default()
        };
        let read =
            || planish_bitcode::read(bitcode, &options).map_err(|fault| Error::new(fault.cause()));
        Ok(Error::guard(&self.name, read)?.program)
    }

    fn run_passes(&mut self, pipeline: &Pipeline, watch: Watch) -> Result<(), Error> {
        let failures = Mutex::new(HashMap::default());
        let run_custom = |number: usize, f: &mut planish_ir::Editor| {
            if let Err(error) = Editor::lend(f, &*pipeline.custom[number]) {
                failures
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .insert(f.id, error);
            }
        };
        let options = RunOptions {
            custom: Some(&run_custom),
            records: watch.on_run.is_some() || watch.limit.is_some(),
            bodies: watch.excerpts,
            remarks: watch.remarks,
            checkpoints: watch.verify_each || watch.check_each.is_some(),
            limit: watch.limit,
            progress: watch.on_progress,
        };
        let (checks_result, mut spare) = (self.verifier.is_some(), Verifier::default());
        let mut supervisor = Supervisor {
            name: &self.name,
            pipeline,
            failures: &failures,
            threads: self.threads,
            is_known_good: checks_result && !pipeline.changes(),
            verifier: self.verifier.as_mut().unwrap_or(&mut spare),
            auditor: watch
                .check_each
                .map(|options| Auditor::new(&self.program, options, self.threads)),
            narrator: Narrator::new(&self.program, self.threads, watch.excerpts),
            watch,
        };
        pipeline
            .steps
            .run(&mut self.program, self.threads, options, &mut supervisor)?;
        if checks_result {
            supervisor.request("verify", &self.program)
        } else {
            Ok(())
        }
    }
}

/// Does what the runner asks of its caller.
struct Supervisor<'a, 'w> {
    name: &'a str,
    pipeline: &'a Pipeline,
    /// The errors of the custom pass that has just run.
    failures: &'a Mutex<HashMap<GlobalId, Error>>,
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
        self.verifier
            .check(program, self.threads)
            .map_err(|invalid| {
                let report = crate::verify::report(program, invalid);
                Error::in_file(
                    self.name,
                    format!("the module is not well formed after {culprit}: {report}"),
                )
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
            (_, None) => Ok(()),
        }
    }

    fn before_wide_pass(&mut self, program: &Program) -> Result<(), Error> {
        self.auditor
            .as_mut()
            .map_or(Ok(()), |auditor| auditor.keep_copy(program))
    }

    fn checkpoint(
        &mut self,
        step: &Step,
        functions: &[GlobalId],
        program: &Program,
    ) -> Result<(), Error> {
        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(error) = functions.iter().find_map(|id| failures.remove(id)) {
            return Err(Error::in_file(
                self.name,
                format!("the pass '{step}' failed: {}", error.cause()),
            ));
        }
        self.verify(program, format_args!("the pass '{step}'"))?;
        self.auditor.as_mut().map_or(Ok(()), |auditor| {
            auditor.audit(self.name, step, functions, program)
        })
    }

    fn ran(&mut self, record: Record, program: &Program) -> Result<(), Error> {
        self.watch
            .on_run
            .as_mut()
            .map_or(Ok(()), |on_run| on_run(self.narrator.run(record, program)))
    }
}
