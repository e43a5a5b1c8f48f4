//! Takes one function through a run of passes, in one editor, while it is in cache.

use std::time::Instant;

use planish_ir::{Attr, Code, Editor};

use super::history::{Event, History};
use super::{Record, RunOptions, Scope};
use crate::bottom_up::Task;
use crate::registry::Action;
use crate::{BottomUpPass, FunctionPass, Step};

enum Instance<'a> {
    Function(Box<dyn FunctionPass + 'a>),
    BottomUp(Box<dyn BottomUpPass>),
}

struct Entry<'s> {
    step: &'s Step,
    /// The index of its instance. Steps that name the same pass with the same options share one.
    instance: usize,
    reaches_fixpoint: bool,
}

/// The passes of a stage, as one thread has them.
pub(super) struct Stage<'s, 'a> {
    entries: Vec<Entry<'s>>,
    instances: Vec<Instance<'a>>,
    /// For each instance, whether it has nothing left to do in the function as that is now.
    is_finished: Vec<bool>,
    options: RunOptions<'a>,
    history: Option<&'a History<'s>>,
}

fn is_same_pass(first: &Step, second: &Step) -> bool {
    match (first, second) {
        (Step::Pass(first, own), Step::Pass(second, other)) => {
            first.name == second.name && own == other
        }
        _ => false,
    }
}

fn instantiate<'a>(step: &Step, options: RunOptions<'a>) -> Instance<'a> {
    match step {
        Step::Pass(pass, given) => match pass.action {
            Action::Function(make) => Instance::Function(make(given)),
            Action::BottomUp(make) => Instance::BottomUp(make(given)),
            Action::Module(_) | Action::Request => {
                unreachable!("'{step}' does not work on one function")
            }
        },
        &Step::Custom(_, number) => {
            let run = options.custom.expect("the caller's passes");
            Instance::Function(Box::new(move |f: &mut Editor| run(number, f)))
        }
        Step::BottomUp(_) | Step::Gpu(_) => unreachable!("'{step}' is no pass"),
    }
}

impl<'s, 'a> Stage<'s, 'a> {
    pub(super) fn new(
        steps: &[&'s Step],
        options: RunOptions<'a>,
        history: Option<&'a History<'s>>,
    ) -> Self {
        let mut entries: Vec<Entry> = Vec::new();
        let mut instances = Vec::new();
        for &step in steps {
            let twin = entries.iter().find(|entry| is_same_pass(entry.step, step));
            let instance = twin.map_or(instances.len(), |twin| twin.instance);
            if instance == instances.len() {
                instances.push(instantiate(step, options));
            }
            let reaches_fixpoint = matches!(step, Step::Pass(pass, _) if pass.reaches_fixpoint);
            entries.push(Entry {
                step,
                instance,
                reaches_fixpoint,
            });
        }
        Stage {
            entries,
            is_finished: vec![false; instances.len()],
            instances,
            options,
            history,
        }
    }

    /// There is a task whenever the stage has a bottom-up pass.
    pub(super) fn run<'m>(&mut self, f: &mut Editor<'m>, mut task: Option<&mut Task<'m>>) {
        self.is_finished.fill(false);
        f.track_loops();
        let is_optimised = !f.attrs().has(Attr::OptNone);
        for position in 0..self.entries.len() {
            let Entry { step, instance, .. } = self.entries[position];
            if is_optimised || matches!(self.instances[instance], Instance::BottomUp(_)) {
                step.blamed(|| match self.history {
                    Some(history) => self.run_watched(position, f, task.as_deref_mut(), history),
                    None => self.run_pass(position, f, task.as_deref_mut()),
                });
            }
        }
    }

    fn run_pass<'m>(&mut self, position: usize, f: &mut Editor<'m>, task: Option<&mut Task<'m>>) {
        let Entry {
            instance,
            reaches_fixpoint,
            ..
        } = self.entries[position];
        if self.is_finished[instance] {
            return;
        }
        let edits_before = f.edits();
        match &mut self.instances[instance] {
            Instance::Function(pass) => pass.run(f),
            Instance::BottomUp(pass) => pass.run(f, task.expect("a walk up the call graph")),
        }
        let changed = f.edits() != edits_before;
        if changed {
            // Any other pass may have new work now.
            self.is_finished.fill(false);
        }
        self.is_finished[instance] = !changed || reaches_fixpoint;
    }

    fn run_watched<'m>(
        &mut self,
        position: usize,
        f: &mut Editor<'m>,
        task: Option<&mut Task<'m>>,
        history: &History<'s>,
    ) {
        let options = self.options;
        let number = history.number(f.id, position);
        let skipped = options.skips(number);
        let (edits_before, header_before) = (f.edits(), f.header());
        let size_before = f.all_insts().count();
        let start = Instant::now();
        let mut remarks = Vec::new();
        if options.remarks && !skipped {
            remarks = f.with_remarks(|f| self.run_pass(position, f, task));
        } else if !skipped {
            self.run_pass(position, f, task);
        }
        let time = start.elapsed();

        let mut event = Event::default();
        let has_new_body = f.edits() != edits_before;
        if f.header() != header_before {
            event.header = Some(f.header().clone());
        }
        if options.checkpoints && has_new_body {
            event.body = Some(Box::new(f.snapshot()));
        }
        if options.records {
            let is_shown = options.bodies && (has_new_body || event.header.is_some());
            event.record = Some(Record {
                step: self.entries[position].step,
                scope: Scope::Function(f.id, is_shown.then(|| f.snapshot())),
                number,
                skipped,
                time,
                instructions: [size_before, f.all_insts().count()],
                remarks,
            });
        }
        history.add(f.id, position, event);
    }
}
