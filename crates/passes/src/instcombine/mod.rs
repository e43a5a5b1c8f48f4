//! Rewrites instructions into fewer or more canonical ones, without changing the control-flow
//! graph.
//!
//! ```text
//! %wide = zext i8 %x to i32
//! %sum = add i32 %wide, 1
//! %low = trunc i32 %sum to i8          %low = add i8 %x, 1
//! ```
//!
//! Whatever is a fixed pattern is a proved rule in `planish_peephole`. The files here hold the
//! rest: what needs facts about values, trees of any shape, memory or control flow. `visit.rs` says
//! which rewrites are tried for which instruction.
//!
//! A sweep visits the instructions in reverse post-order, and after each rewrite those that it
//! touched. Every rewrite looks at a bounded neighbourhood, and all of them draw on fuel in
//! proportion to the size of the function, so the pass ends and takes linear time.

mod aggregate;
mod calls;
mod choice;
mod combiner;
mod compare;
mod control;
mod dead_paths;
mod freeze;
mod integer;
mod memory;
mod phi;
mod select;
mod sink;
mod switch;
mod vector;
mod visit;
mod whole_numbers;
mod worklist;

use planish_analysis::Analyses;
use planish_ir::Editor;
use planish_transform::{erase_dead_code, erase_new_dead_code};

use crate::{FunctionPass, Options};
use calls::Callees;
use combiner::{Combiner, Rewrite};
use dead_paths::Paths;
use worklist::{Scope, Worklist};

/// The most sweeps, whatever the options ask for.
const MAX_SWEEPS: u64 = 32;

#[derive(Default)]
pub(crate) struct InstCombine {
    sweeps: u64,
    /// Whether to pass over what an earlier run has left, unless something near it has changed.
    changes_only: bool,
    worklist: Worklist,
    paths: Paths,
    callees: Callees,
}

impl InstCombine {
    pub(crate) fn new(options: &Options) -> InstCombine {
        let sweeps = if options.has("verify-fixpoint") {
            MAX_SWEEPS
        } else {
            options.number("max-iterations").unwrap_or(1)
        };
        InstCombine {
            sweeps: sweeps.clamp(1, MAX_SWEEPS),
            changes_only: options.has("changes-only"),
            ..InstCombine::default()
        }
    }

    fn sweep(&mut self, f: &mut Editor) {
        if self.changes_only {
            erase_new_dead_code(f);
        } else {
            erase_dead_code(f);
        }
        let scope = if self.changes_only && f.has_settled() {
            Scope::Changes
        } else {
            Scope::Everything
        };
        let facts = f.facts();
        let aliases = f.aliases();
        // The worklist refreshes the facts that each edit affects, so the rest stay cached.
        let _following = facts.follow(f);
        self.worklist.start(f, scope);
        self.paths.start(f);
        f.set_logging(true);
        let mut combiner = Combiner {
            module: f.module,
            at: f.terminator(f.entry()),
            f,
            facts: &facts,
            aliases: &aliases,
            worklist: &mut self.worklist,
            paths: &mut self.paths,
            callees: &mut self.callees,
            scopes: None,
        };
        combiner.visit_function();
        f.set_logging(false);
        f.settle_all();
    }
}

impl FunctionPass for InstCombine {
    fn run(&mut self, f: &mut Editor) {
        for _ in 0..self.sweeps {
            let edits_before = f.edits();
            self.sweep(f);
            if f.edits() == edits_before {
                break;
            }
        }
    }
}

impl Combiner<'_, '_> {
    fn visit_function(&mut self) {
        let dominators = self.f.dominators();
        let edits_at_start = self.f.edits();
        self.clear_unreachable_blocks();
        for &block in dominators.order() {
            self.worklist.enter(self.f, block);
            self.visit_pending();
        }
        // What is left depends on instructions that are far apart. Each round but the last removes
        // or moves something, and pays for what it looks at.
        while self.worklist.spend(1) {
            let edits_before = self.f.edits();
            self.remove_allocations();
            if self.f.edits() != edits_at_start {
                self.retry_blocked_loads();
            }
            for block in self.worklist.blocks_that_lost_accesses(self.f) {
                self.worklist.push_accesses(self.f, block);
                self.visit_pending();
            }
            if self.f.edits() == edits_before {
                break;
            }
        }
        if !self.worklist.has_fuel() {
            let anchor = self.f.terminator(self.f.entry());
            self.f.remark(anchor, "the limit on work was reached");
        }
    }

    fn visit_pending(&mut self) {
        while let Some(inst) = self.worklist.next(self.f, self.facts) {
            self.visit(inst);
        }
    }

    /// What can be done with an allocation depends on all of its uses, however far away.
    fn remove_allocations(&mut self) {
        let mut allocations = std::mem::take(&mut self.worklist.allocations);
        allocations.sort_unstable();
        allocations.dedup();
        for &allocation in allocations.iter().rev() {
            if !self.f.is_placed(allocation) || !self.worklist.spend(1) {
                continue;
            }
            if self.remove_allocation(allocation).is_some() {
                self.visit_pending();
            }
        }
        allocations.append(&mut self.worklist.allocations);
        self.worklist.allocations = allocations;
    }

    /// The edits may have shown that an alloca does not escape, or only later in the order of
    /// blocks. Then the call that kept a load from being forwarded cannot write to it.
    fn retry_blocked_loads(&mut self) {
        if self.worklist.blocked.is_empty() {
            return;
        }
        if std::mem::take(&mut self.worklist.is_order_stale) {
            self.f.forget_dominators();
        }
        // Asking again brings the handle that the combiner holds up to date.
        self.f.aliases();
        for load in std::mem::take(&mut self.worklist.blocked) {
            self.worklist.push(load);
        }
        self.visit_pending();
    }
}
