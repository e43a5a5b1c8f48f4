//! What each pass of a stage did to each function, kept to be shown afterwards.
//!
//! What a pass does depends on more than the code: on the order of use lists, on the ids of
//! instructions, and on names that are not numbered yet. Closing an editor changes all of those. So
//! a watcher that wants to see the module after each pass does not stop the run. The runner keeps a
//! copy of each changed function, and takes the program through those states when the stage is
//! done.

use std::sync::{Mutex, PoisonError};

use planish_ir::{Body, Function, GlobalId, HashMap, Program};

use super::{Record, RunOptions, Watcher};
use crate::Step;

/// One run of a pass on a function.
#[derive(Default)]
pub(super) struct Event<'s> {
    pub(super) record: Option<Record<'s>>,
    /// What the pass left, if it changed that.
    pub(super) body: Option<Box<Body>>,
    pub(super) header: Option<Function>,
}

/// A function at one time.
struct Version {
    header: Function,
    /// Kept only for checkpoints.
    body: Option<Box<Body>>,
}

pub(super) struct History<'s> {
    stage: Vec<&'s Step>,
    /// Groups of functions, in the order in which they are shown. None depends on another of its
    /// group.
    groups: Vec<Vec<GlobalId>>,
    /// The number of the first run on each function.
    first_numbers: HashMap<GlobalId, usize>,
    /// By function and position in the stage.
    events: Mutex<HashMap<(GlobalId, usize), Event<'s>>>,
}

/// The functions of a program before a stage.
pub(super) struct Originals(HashMap<GlobalId, Version>);

impl Originals {
    pub(super) fn of(program: &Program, functions: &[GlobalId], options: RunOptions) -> Originals {
        let version = |id| Version {
            header: program
                .module
                .global(id)
                .as_function()
                .expect("a function")
                .clone(),
            body: program.bodies[id]
                .as_ref()
                .filter(|_| options.checkpoints)
                .cloned(),
        };
        Originals(functions.iter().map(|&id| (id, version(id))).collect())
    }

    /// Exchanges these versions with those in the program.
    fn swap(&mut self, program: &mut Program, options: RunOptions) {
        for (&id, version) in &mut self.0 {
            std::mem::swap(&mut version.header, header_mut(program, id));
            if options.checkpoints {
                std::mem::swap(&mut version.body, &mut program.bodies[id]);
            }
        }
    }
}

fn header_mut(program: &mut Program, id: GlobalId) -> &mut Function {
    program
        .module
        .global_mut(id)
        .as_function_mut()
        .expect("a function")
}

impl<'s> History<'s> {
    /// The runs are numbered from `first_number` on, function by function.
    pub(super) fn new(
        stage: &[&'s Step],
        groups: Vec<Vec<GlobalId>>,
        first_number: usize,
    ) -> History<'s> {
        let numbers = (first_number..).step_by(stage.len());
        let first_numbers = groups.iter().flatten().copied().zip(numbers).collect();
        History {
            stage: stage.to_vec(),
            groups,
            first_numbers,
            events: Mutex::default(),
        }
    }

    pub(super) fn number(&self, id: GlobalId, position: usize) -> usize {
        self.first_numbers[&id] + position
    }

    pub(super) fn add(&self, id: GlobalId, position: usize, event: Event<'s>) {
        self.events
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert((id, position), event);
    }

    /// Shows the watcher what happened. An error leaves the program as the watcher saw it.
    pub(super) fn replay<Error>(
        mut self,
        program: &mut Program,
        mut originals: Originals,
        options: RunOptions,
        watcher: &mut dyn Watcher<Error = Error>,
    ) -> Result<(), Error> {
        originals.swap(program, options);
        for group in std::mem::take(&mut self.groups) {
            let headers: Vec<Function> = group
                .iter()
                .map(|&id| header_mut(program, id).clone())
                .collect();
            let mut verdict = Ok(());
            let mut accepted = 0;
            while accepted < self.stage.len() && options.checkpoints {
                verdict = self.show_pass(&group, accepted, program, watcher);
                if verdict.is_err() {
                    break;
                }
                accepted += 1;
            }
            let shown = if verdict.is_ok() {
                self.stage.len()
            } else {
                accepted
            };
            for (&id, header) in group.iter().zip(headers).filter(|_| options.records) {
                *header_mut(program, id) = header;
                self.show_records(id, shown, program, watcher)?;
            }
            verdict?;
        }
        // What `originals` holds by now are the results.
        originals.swap(program, options);
        Ok(())
    }

    fn event(&mut self, id: GlobalId, position: usize) -> Option<&mut Event<'s>> {
        self.events
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
            .get_mut(&(id, position))
    }

    /// Gives the functions what one pass left of them, for a checkpoint.
    fn show_pass<Error>(
        &mut self,
        functions: &[GlobalId],
        position: usize,
        program: &mut Program,
        watcher: &mut dyn Watcher<Error = Error>,
    ) -> Result<(), Error> {
        let mut changed = Vec::new();
        let mut has_new_header = false;
        for &id in functions {
            let Some(event) = self.event(id, position) else {
                continue;
            };
            has_new_header |= event.header.is_some();
            if event.header.is_some() || event.body.is_some() {
                changed.push(id);
            }
        }
        if changed.is_empty() {
            return Ok(());
        }
        if has_new_header {
            watcher.before_wide_pass(program)?;
        }
        for &id in &changed {
            let event = self.event(id, position).expect("a change");
            if let Some(header) = &event.header {
                header_mut(program, id).clone_from(header);
            }
            if let Some(body) = event.body.take() {
                program.bodies[id] = Some(body);
            }
        }
        watcher.checkpoint(self.stage[position], &changed, program)
    }

    /// Hands over the records of the first `count` passes on a function, each with the header that
    /// it left.
    fn show_records<Error>(
        &mut self,
        id: GlobalId,
        count: usize,
        program: &mut Program,
        watcher: &mut dyn Watcher<Error = Error>,
    ) -> Result<(), Error> {
        for position in 0..count {
            let Some(event) = self.event(id, position) else {
                continue;
            };
            if let Some(header) = event.header.take() {
                *header_mut(program, id) = header;
            }
            if let Some(record) = event.record.take() {
                watcher.ran(record, program)?;
            }
        }
        Ok(())
    }
}
