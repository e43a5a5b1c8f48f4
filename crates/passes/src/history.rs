//! The bodies that functions have between the passes of one run of function passes.
//!
//! What a pass does depends on more than the code: on the order of use lists, on the ids of instructions,
//! and on names that are not numbered yet. Closing an editor changes all of those. So a watcher that
//! wants to see the module after each pass does not stop the run. The runner keeps a copy of each
//! changed body, and shows the copies afterwards, one pass at a time.

use std::sync::{Mutex, PoisonError};

use planish_ir::{Body, Editor, GlobalId, HashMap, Program};

pub(crate) struct History {
    originals: Vec<(GlobalId, Option<Box<Body>>)>,
    /// For each pass, the functions that it changed, as it left them.
    changes: Vec<Mutex<HashMap<GlobalId, Body>>>,
}

impl History {
    pub(crate) fn new(program: &Program, functions: &[GlobalId], pass_count: usize) -> History {
        History {
            originals: functions.iter().map(|&id| (id, program.bodies[id].clone())).collect(),
            changes: (0..pass_count).map(|_| Mutex::default()).collect(),
        }
    }

    /// Notes that the pass with this index has changed a function.
    pub(crate) fn record(&self, pass: usize, f: &Editor) {
        let body = f.snapshot();
        self.changes[pass].lock().unwrap_or_else(PoisonError::into_inner).insert(f.id, body);
    }

    /// Takes the program through its state after each pass, and calls `visit` with the index of the pass
    /// and the functions that it changed. An error leaves the program as `visit` saw it.
    pub(crate) fn replay<Error>(
        mut self,
        program: &mut Program,
        mut visit: impl FnMut(usize, &[GlobalId], &Program) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for (id, body) in &mut self.originals {
            std::mem::swap(body, &mut program.bodies[*id]);
        }
        let results = self.originals;
        for (pass, changes) in self.changes.into_iter().enumerate() {
            let mut changes = changes.into_inner().unwrap_or_else(PoisonError::into_inner);
            let mut changed = Vec::new();
            for &(id, _) in &results {
                if let Some(body) = changes.remove(&id) {
                    program.bodies[id] = Some(Box::new(body));
                    changed.push(id);
                }
            }
            if !changed.is_empty() {
                visit(pass, &changed, program)?;
            }
        }
        for (id, body) in results {
            program.bodies[id] = body;
        }
        Ok(())
    }
}
