//! Checks `convergent` calls by taking the trials of a function as threads that run it together.
//!
//! Threads that meet at one call in the first version must meet at one call in the second, and
//! threads that reach two calls must not. A call in a loop is left out, since there the trip
//! matters too.

use planish_ir::{Attr, BlockId, Code, Dominators, FunctionRef, HashMap};

use super::unknown::digest;
use crate::machine::{External, Machine};

/// A call of an unknown convergent function that a run has made.
pub(super) struct ConvergentCall {
    callee: String,
    /// A digest of the calls in progress. `None` if one of them is in a loop, or is not convergent.
    place: Option<u64>,
}

impl ConvergentCall {
    pub(super) fn new(machine: &Machine, call: &External) -> ConvergentCall {
        let calls = machine.active_calls();
        let is_comparable = calls.iter().all(|&(f, inst)| {
            f.call_has(inst, Attr::Convergent) && !may_be_in_loop(f, f.block_of(inst))
        });
        let path: Vec<_> = calls.iter().map(|&(f, inst)| (f.id, inst)).collect();
        ConvergentCall {
            callee: call.name.escape_ascii().to_string(),
            place: is_comparable.then(|| digest(path)),
        }
    }
}

/// Every cycle has an edge that leads back past each of its blocks, in reverse postorder.
fn may_be_in_loop(f: FunctionRef, block: BlockId) -> bool {
    let dominators = Dominators::new(f.body);
    let position = dominators.position(block);
    let mut later_blocks = dominators
        .order()
        .iter()
        .filter(|&&other| dominators.position(other) >= position);
    later_blocks.any(|&other| {
        f.successors(other)
            .any(|next| dominators.position(next) <= position)
    })
}

/// Which place in one version has stood for which in the other, in the trials so far.
#[derive(Default)]
pub(super) struct Meetings {
    forwards: HashMap<u64, u64>,
    backwards: HashMap<u64, u64>,
}

impl Meetings {
    /// Takes the calls of both runs of a trial, and says what is wrong if anything is.
    pub(super) fn add(
        &mut self,
        before: &[ConvergentCall],
        after: &[ConvergentCall],
    ) -> Result<(), String> {
        // A call without effects may have gone, and then the others cannot be paired.
        if !before
            .iter()
            .map(|call| &call.callee)
            .eq(after.iter().map(|call| &call.callee))
        {
            return Ok(());
        }
        for (first, second) in before.iter().zip(after) {
            let (Some(old), Some(new), callee) = (first.place, second.place, &first.callee) else {
                continue;
            };
            if *self.forwards.entry(old).or_insert(new) != new {
                return Err(format!(
                    "threads that met at one convergent call of @{callee} now reach two"
                ));
            }
            if *self.backwards.entry(new).or_insert(old) != old {
                return Err(format!(
                    "threads that reached two convergent calls of @{callee} now meet at one"
                ));
            }
        }
        Ok(())
    }
}
