//! What the runner's caller can ask for, and what it is told.

use std::time::Duration;

use planish_ir::{Body, Editor, GlobalId, Program};

use crate::Step;

#[derive(Clone, Copy, Default)]
pub struct RunOptions<'a> {
    /// Whether [`Watcher::ran`] is called at all.
    pub records: bool,
    /// Whether a [`Record`] comes with the body that the pass left.
    pub bodies: bool,
    pub remarks: bool,
    /// Whether [`Watcher::checkpoint`] is shown what each pass left. The passes run as they do
    /// without.
    pub checkpoints: bool,
    /// Runs with a higher [`Record::number`] are skipped.
    pub limit: Option<usize>,
    /// Is told, from any thread, about what share of the work is done.
    pub progress: Option<&'a (dyn Fn(f64) + Sync)>,
    /// Runs the [`Step::Custom`] of this number. A checkpoint always follows.
    pub custom: Option<&'a CustomPasses<'a>>,
}

impl RunOptions<'_> {
    pub(super) fn is_watched(&self) -> bool {
        self.records || self.checkpoints
    }

    pub(super) fn skips(&self, number: usize) -> bool {
        self.limit.is_some_and(|limit| number > limit)
    }
}

type CustomPasses<'a> = dyn Fn(usize, &mut Editor) + Sync + 'a;

/// What a pass was run on.
#[allow(clippy::large_enum_variant, reason = "most runs are on a function")]
pub enum Scope {
    /// With the body after the pass, if that changed the function and bodies were asked for.
    Function(GlobalId, Option<Body>),
    Module,
}

/// One run of one pass.
pub struct Record<'a> {
    pub step: &'a Step,
    pub scope: Scope,
    /// Counted from 1, the same at any thread count.
    pub number: usize,
    pub skipped: bool,
    pub time: Duration,
    /// Before and after.
    pub instructions: [usize; 2],
    pub remarks: Vec<planish_ir::Remark>,
}

pub trait Watcher {
    type Error;

    /// Does what a pass with [`crate::registry::Action::Request`] stands for.
    fn request(&mut self, name: &str, program: &Program) -> Result<(), Self::Error>;

    /// With checkpoints, looks at the program before a pass that may change more than bodies.
    fn before_wide_pass(&mut self, program: &Program) -> Result<(), Self::Error>;

    /// Looks at the program after a pass that may have changed these functions.
    fn checkpoint(
        &mut self,
        step: &Step,
        functions: &[GlobalId],
        program: &Program,
    ) -> Result<(), Self::Error>;

    /// Is called in the order of the records' numbers, once the whole stage is done.
    fn ran(&mut self, record: Record, program: &Program) -> Result<(), Self::Error>;
}
