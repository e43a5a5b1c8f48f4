//! Global value numbering: `newgvn`, `gvn` and `early-cse`.
//!
//! ```text
//! %a = add i32 %x, %y             %a = add i32 %x, %y
//! store i32 %a, ptr %p            store i32 %a, ptr %p
//! %b = add nsw i32 %y, %x
//! %c = load i32, ptr %p
//! %d = sub i32 %b, %c
//! ret i32 %d                      ret i32 0
//! ```
//!
//! One [`sweep`] down the dominator tree replaces each instruction by a constant or by an equal
//! value above it, so every later question is asked of simplified code. It skips the edges that
//! cannot be taken. At a loop it first tries optimistic guesses for the phis, as in Simpson's
//! "Value-Driven Redundancy Elimination" (1996), and keeps those that prove themselves.
//!
//! A value is replaced only by one that refines it, and a pointer never by one that is merely
//! equal. Searches and trials have budgets, so the cost is linear in the size of the function.

mod equalities;
mod expressions;
mod keys;
mod known;
mod loads;
mod loops;
mod paths;
mod phis;
mod search;
mod simplify;
mod sweep;

use planish_analysis::{Aliases, Facts, Location, MemorySsa, Walk};
use planish_ir::{Editor, InstId, Opcode, Value};

use crate::FunctionPass;
use planish_analysis::ScopedTable;
use sweep::{BlockState, Sweep, ValueState};

/// How often a function is swept. Another sweep pays only after edges have gone or loads have
/// moved.
const ROUNDS: usize = 3;

/// How much work is done. Each level includes the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub(crate) enum Level {
    /// `early-cse`: what dominating code makes redundant. Blocks and edges stay.
    #[default]
    Dominators,
    /// `newgvn`: also guesses in loops, dead edges, and operations through phis.
    Congruence,
    /// `gvn`: also loads that are available on all or some paths.
    Paths,
}

#[derive(Default)]
pub(crate) struct Gvn {
    level: Level,
    facts: std::rc::Rc<Facts>,
    aliases: std::rc::Rc<Aliases>,
    memory: std::rc::Rc<MemorySsa>,
    values: Vec<ValueState>,
    blocks: Vec<BlockState>,
    /// The instruction that computes each expression.
    leaders: ScopedTable<keys::Key, InstId>,
    keys: keys::Keys,
    /// What a value is equal to, by a branch or an assumption.
    equalities: ScopedTable<InstId, Value>,
    contents: ScopedTable<loads::Address, loads::Content>,
    /// Each `llvm.invariant.start` so far, and what it says will never change.
    invariants: Vec<(InstId, Location)>,
    /// The loads that the last sweep left, and that may be known on the paths to them.
    remaining_loads: Vec<InstId>,
    /// For remarks: the loads that had a value to reuse, and what was in the way.
    blocked_loads: Vec<(InstId, Walk)>,
    trial: loops::Trial,
    search: search::Search,
}

impl Gvn {
    pub(crate) fn new(level: Level) -> Gvn {
        Gvn {
            level,
            ..Gvn::default()
        }
    }
}

impl FunctionPass for Gvn {
    fn run(&mut self, f: &mut Editor) {
        let mut swept = 0;
        for round in 1..=ROUNDS {
            let is_unsettled = Sweep::run(self, f, swept);
            swept = if is_unsettled { 0 } else { f.inst_count() };
            let has_moved = round < ROUNDS && self.move_loads(f);
            if !is_unsettled && !has_moved {
                break;
            }
        }
        for (load, obstacle) in self.blocked_loads.drain(..) {
            if f.is_placed(load) {
                f.remark(load, why_it_stays(f, obstacle));
            }
        }
    }
}

fn why_it_stays(f: &Editor, obstacle: Walk) -> &'static str {
    match obstacle {
        Walk::Write(write) if f.opcode(write).is_call() => {
            "the load stays: a call since the last access may change its memory"
        }
        Walk::Write(write) if f.opcode(write) == Opcode::Store => {
            "the load stays: a store since the last access may be to the same bytes"
        }
        Walk::Write(_) => {
            "the load stays: another thread may have changed its memory since the last access"
        }
        _ => "the load stays: on some path since the last access, its memory may change",
    }
}
