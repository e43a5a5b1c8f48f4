//! Testing that an optimised module still does what the original did.

use planish_interp::{Verdict, Version};
use planish_ir::{
    Attributes, Body, Code, GlobalId, HashMap, HashSet, Program, SecondaryMap, Threads,
};
use planish_passes::Step;
use planish_passes::registry::Action;

use crate::{Error, Module};

/// How hard to look for a counterexample.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CheckOptions {
    /// How many inputs each function is tried on.
    pub trials: u32,
    /// Chooses the inputs. The same seed gives the same report.
    pub seed: u64,
    /// How many instructions the original may run on one input.
    pub steps: u64,
    /// Compares local functions and variables only through the functions that use them. A pass that
    /// sees all their uses may change anything else about them.
    pub skip_local: bool,
}

impl Default for CheckOptions {
    fn default() -> CheckOptions {
        let planish_interp::CheckOptions {
            trials,
            seed,
            steps,
            skip_local,
            ..
        } = Default::default();
        CheckOptions {
            trials,
            seed,
            steps,
            skip_local,
        }
    }
}

/// Something that was found out about a function.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The name, without its `@`.
    pub function: String,
    /// What was found. It may take several lines.
    pub text: String,
}

/// The outcome of [`Module::check`].
#[derive(Clone, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct CheckReport {
    /// How many functions were compared on some input, and showed no difference.
    pub agreeing: usize,
    /// The functions that do not refine their originals, each with an input that shows it.
    pub differing: Vec<Finding>,
    /// The functions that could not be compared on any input, each with a reason.
    pub not_exercised: Vec<Finding>,
}

fn is_same_code(first: &Body, second: &Body) -> bool {
    let code = |body: &'_ Body, inst| {
        (
            body.op(inst),
            body.block_of(inst),
            body.notes(inst).attachments,
            body.operands(inst).len(),
        )
    };
    first.all_operands() == second.all_operands()
        && first
            .all_insts()
            .map(|inst| code(first, inst))
            .eq(second.all_insts().map(|inst| code(second, inst)))
}

impl Module {
    /// Runs each function of this module, and the one of the same name in `optimized`, on the same
    /// inputs, and looks for one on which the second does not refine the first. This is testing: a
    /// report without differences is no proof.
    ///
    /// ```
    /// let read = |flags: &str| {
    ///     let text = format!("define i8 @f(i8 %a) {{\n  %b = add {flags} i8 %a, 1\n  ret i8 %b\n}}");
    ///     planish::Module::read(text.as_bytes(), &Default::default())
    /// };
    /// let (plain, promising) = (read("")?, read("nsw")?);
    /// assert!(promising.check(&plain, &Default::default())?.differing.is_empty());
    /// assert_eq!(plain.check(&promising, &Default::default())?.differing[0].function, "f");
    /// # Ok::<(), planish::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the modules have different data layouts.
    pub fn check(&self, optimized: &Module, options: &CheckOptions) -> Result<CheckReport, Error> {
        self.verify_edits().and(optimized.verify_edits())?;
        if self.program.module.layout() != optimized.program.module.layout() {
            return Err(Error::in_file(
                &optimized.name,
                format!("the data layout is not that of {}", self.name),
            ));
        }
        Error::guard(&self.name, || {
            Ok(compare(
                Version::of(&self.program),
                Version::of(&optimized.program),
                options,
                self.threads,
                |_| true,
            ))
        })
    }
}

fn compare(
    before: Version,
    after: Version,
    options: &CheckOptions,
    threads: Threads,
    wanted: impl Fn(GlobalId) -> bool,
) -> CheckReport {
    let CheckOptions {
        trials,
        seed,
        steps,
        skip_local,
    } = *options;
    let options = planish_interp::CheckOptions {
        trials,
        seed,
        steps,
        skip_local,
        threads,
    };
    let mut report = CheckReport::default();
    for (id, verdict) in planish_interp::check(before, after, &options, wanted) {
        let function = before.module.display_name(id).into();
        match verdict {
            Verdict::Agrees => report.agreeing += 1,
            Verdict::Differs(text) => report.differing.push(Finding { function, text }),
            Verdict::NotExercised(text) => report.not_exercised.push(Finding { function, text }),
        }
    }
    report
}

/// Checks each pass against the program as it was before that pass.
pub(crate) struct Auditor {
    /// The bodies after the last pass. A function pass changes nothing else that a run can see.
    bodies: SecondaryMap<GlobalId, Option<Box<Body>>>,
    /// Is kept only while a pass runs that may change more than bodies.
    copy: Option<ProgramCopy>,
    options: CheckOptions,
    threads: Threads,
}

struct ProgramCopy {
    /// Has the same names as the program that is optimised, and other ids.
    program: Program,
    /// By the ids of the program that is optimised.
    attributes: HashMap<GlobalId, Attributes>,
}

impl Auditor {
    pub(crate) fn new(program: &Program, options: CheckOptions, threads: Threads) -> Auditor {
        Auditor {
            bodies: program.bodies.clone(),
            copy: None,
            options,
            threads,
        }
    }

    /// Prepares for a pass that may change more than bodies.
    pub(crate) fn keep_copy(&mut self, program: &Program) -> Result<(), Error> {
        let mut text = Vec::new();
        planish_text::write(
            program,
            "",
            planish_ir::Release::CURRENT,
            self.threads,
            &mut text,
        )
        .expect("memory takes every write");
        let reading = planish_text::ReadOptions {
            threads: self.threads,
            ..Default::default()
        };
        let read =
            planish_text::read(&text, &reading).map_err(|fault| Error::new(fault.cause()))?;
        let attributes = program
            .functions()
            .map(|f| (f.id, f.header().attributes))
            .collect();
        self.copy = Some(ProgramCopy {
            program: read.program,
            attributes,
        });
        Ok(())
    }

    /// `step` has just run on `functions`.
    pub(crate) fn audit(
        &mut self,
        file: &str,
        step: &Step,
        functions: &[GlobalId],
        program: &Program,
    ) -> Result<(), Error> {
        // Such a pass may change what any function does, by changing the globals that it uses.
        let sees_all_uses =
            matches!(step, Step::Pass(pass, _) if matches!(pass.action, Action::Module(_)));
        let changed = functions
            .iter()
            .filter(|&&id| sees_all_uses || self.has_changed(id, program));
        let names: HashSet<_> = changed.map(|&id| program.module.global_name(id)).collect();
        let before = match &self.copy {
            Some(copy) => Version::of(&copy.program),
            None => Version::with_bodies(program, &self.bodies),
        };
        if !names.is_empty() {
            let options = CheckOptions {
                skip_local: sees_all_uses,
                ..self.options
            };
            let wanted = |id| names.contains(before.module.global_name(id));
            let report = compare(before, Version::of(program), &options, self.threads, wanted);
            if let Some(Finding { function, text }) = report.differing.first() {
                let cause = format!("the pass '{step}' changes what @{function} does: {text}");
                return Err(Error::in_file(file, cause));
            }
        }
        if self.copy.take().is_some() {
            self.bodies = program.bodies.clone();
        } else {
            for &id in functions {
                self.bodies[id] = program.bodies[id].clone();
            }
        }
        Ok(())
    }

    fn has_changed(&self, id: GlobalId, program: &Program) -> bool {
        let (Some(old), Some(new)) = (&self.bodies[id], program.function(id)) else {
            return true;
        };
        let has_new_attributes = self
            .copy
            .as_ref()
            .is_some_and(|copy| copy.attributes.get(&id) != Some(&new.header().attributes));
        has_new_attributes || !is_same_code(old, new.body)
    }
}
