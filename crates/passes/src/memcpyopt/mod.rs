//! Removes and simplifies copies of memory.
//!
//! ```text
//! call void @make(ptr sret(%T) %temporary)
//! memcpy(%result, %temporary, 32)                 call void @make(ptr sret(%T) %result)
//! ```
//!
//! A copy that is left without a reader is for `dse`. Searches have budgets, and so has building
//! memory SSA again, so the cost is linear.
//!
//! | File | Job |
//! |---|---|
//! | `history` | What last wrote a location |
//! | `accesses` | What is done with an alloca |
//! | `temporaries`, `moves` | Remove the alloca that a copy reads |
//! | `sources` | Gives a copy or an argument the bytes from where they came from |
//! | `stores` | Turns stores into copies and fills |

mod accesses;
mod history;
mod moves;
mod sources;
mod stores;
mod temporaries;

use std::rc::Rc;

use planish_analysis::{Aliases, Analyses, End, Location, Transfer};
use planish_ir::{Attachments, Editor, InstId, Opcode, Value};

use crate::FunctionPass;
use accesses::PrivateAlloca;
use history::History;

#[derive(Default)]
pub(crate) struct MemCpyOpt {
    /// The stores and the calls of the function, in reverse post-order.
    worklist: Vec<InstId>,
}

impl FunctionPass for MemCpyOpt {
    fn run(&mut self, f: &mut Editor) {
        for &block in f.dominator_tree().order() {
            let is_candidate =
                |&inst: &InstId| f.opcode(inst) == Opcode::Store || f.opcode(inst).is_call();
            self.worklist.extend(f.insts(block).filter(is_candidate));
        }
        let mut optimizer = Optimizer {
            aliases: f.aliases(),
            history: History::new(f),
            has_seen_copy: false,
        };
        for inst in self.worklist.drain(..) {
            optimizer.visit(f, inst);
        }
    }
}

/// The state of the pass in one function.
struct Optimizer {
    aliases: Rc<Aliases>,
    history: History,
    /// Until then, no argument can be a copy of something.
    has_seen_copy: bool,
}

impl Optimizer {
    fn visit(&mut self, f: &mut Editor, inst: InstId) {
        if f.is_placed(inst) && f.opcode(inst) == Opcode::Store {
            self.visit_store(f, inst);
        }
        // A store may have become a copy or a fill by now.
        if !f.is_placed(inst) || f.opcode(inst) == Opcode::Store {
            return;
        }
        match Transfer::of(f, inst) {
            Some(transfer) if transfer.intrinsic.is_fill() => self.visit_fill(f, inst),
            Some(transfer) => self.visit_copy(f, inst, transfer),
            None if self.has_seen_copy => self.forward_arguments(f, inst),
            None => {}
        }
    }

    fn visit_copy(&mut self, f: &mut Editor, call: InstId, transfer: Transfer) {
        self.has_seen_copy = true;
        if let Some(copy) = AllocaCopy::of(f, call, transfer) {
            if let Some(plan) = self.plan_writing_in_place(f, &copy) {
                self.write_in_place(f, &copy, &plan);
                return;
            }
            if let Some(destination) = self.alloca_to_merge_with(f, &copy) {
                moves::merge_allocas(f, &copy, &destination);
                return;
            }
        }
        self.simplify_source(f, call, transfer);
    }
}

/// A copy of all of an alloca whose accesses are known.
struct AllocaCopy {
    call: InstId,
    source: PrivateAlloca,
    destination: Value,
    length: Value,
    /// The length as a number.
    size: u64,
}

impl AllocaCopy {
    fn of(f: &Editor, call: InstId, transfer: Transfer) -> Option<AllocaCopy> {
        let size = f.module.as_u64(transfer.length)?;
        Some(AllocaCopy {
            call,
            source: PrivateAlloca::of(f, transfer.source()?, size, call)?,
            destination: transfer.destination,
            length: transfer.length,
            size,
        })
    }

    /// What the copy reads or writes, without the promises that hold for the copy alone.
    fn location(&self, f: &Editor, end: End) -> Location {
        let mut location = Location::of_argument(f, self.call, end.argument());
        location.tags = Attachments::NONE;
        location
    }
}
