//! Testing that an optimised module still does what the original did.

use planish_interp::Verdict;
use planish_ir::{Body, GlobalId, HashSet, Program, SecondaryMap, Threads};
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
        let planish_interp::CheckOptions { trials, seed, steps, skip_local, .. } = Default::default();
        CheckOptions { trials, seed, steps, skip_local }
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
        (body.op(inst), body.block_of(inst), body.notes(inst).attachments, body.operands(inst).len())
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
            Ok(compare(&self.program, &optimized.program, options, self.threads, |_| true))
        })
    }
}

fn compare(
    before: &Program,
    after: &Program,
    options: &CheckOptions,
    threads: Threads,
    wanted: impl Fn(GlobalId) -> bool,
) -> CheckReport {
    let CheckOptions { trials, seed, steps, skip_local } = *options;
    let options = planish_interp::CheckOptions { trials, seed, steps, skip_local, threads };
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
    before: Program,
    /// The same bodies with the ids of the program that is optimised, to tell which a pass has changed.
    bodies: SecondaryMap<GlobalId, Option<Box<Body>>>,
    options: CheckOptions,
    threads: Threads,
}

impl Auditor {
    pub(crate) fn new(program: &Program, options: CheckOptions, threads: Threads) -> Result<Auditor, Error> {
        let mut text = Vec::new();
        planish_text::write(program, "", planish_ir::Release::CURRENT, threads, &mut text)
            .expect("memory takes every write");
        let reading = planish_text::ReadOptions { threads, ..Default::default() };
        let before = planish_text::read(&text, &reading).map_err(|fault| Error::new(fault.cause()))?.program;
        Ok(Auditor { before, bodies: program.bodies.clone(), options, threads })
    }

    /// `step` has just run on `functions`.
    pub(crate) fn audit(
        &mut self,
        file: &str,
        step: &Step,
        functions: &[GlobalId],
        program: &Program,
    ) -> Result<(), Error> {
        let action = if let Step::Pass(pass, _) = step { Some(pass.action) } else { None };
        let is_unchanged = |id: GlobalId| {
            matches!(action, Some(Action::Function(_)))
                && self.bodies[id]
                    .as_ref()
                    .zip(program.bodies[id].as_ref())
                    .is_some_and(|(old, new)| is_same_code(old, new))
        };
        let options = CheckOptions { skip_local: matches!(action, Some(Action::Module(_))), ..self.options };
        let changed = functions.iter().filter(|&&id| !is_unchanged(id));
        let names: HashSet<_> = changed.map(|&id| program.module.global_name(id)).collect();
        if names.is_empty() && matches!(action, Some(Action::Function(_))) {
            return Ok(());
        }
        let wanted = |id| names.contains(self.before.module.global_name(id));
        if let Some(Finding { function, text }) =
            compare(&self.before, program, &options, self.threads, wanted).differing.first()
        {
            return Err(Error::in_file(
                file,
                format!("the pass '{step}' changes what @{function} does: {text}"),
            ));
        }
        *self = Auditor::new(program, self.options, self.threads)?;
        Ok(())
    }
}
