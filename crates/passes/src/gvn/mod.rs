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
//! One sweep down the dominator tree replaces each instruction by a constant or by an equal value
//! above it, its *leader*. So every later question is asked of simplified code. The sweep skips the
//! edges that cannot be taken. At a loop it first tries optimistic guesses for the phis, as in
//! Simpson's "Value-Driven Redundancy Elimination" (1996), and keeps those that prove themselves.
//!
//! A value is replaced only by one that refines it, and a pointer never by one that is merely
//! equal. Searches and trials have budgets, so the cost is linear in the size of the function.
//!
//! | Files | Job |
//! |---|---|
//! | `sweep`, `edges` | The walk over the blocks, and which edges can be taken |
//! | `expressions`, `keys`, `simplify` | Redundant operations and calls |
//! | `equalities` | What branches and assumptions say about values |
//! | `phis`, `through_phis` | Redundant phis, and operations that a phi can replace |
//! | `partial` | Operations that are redundant on all paths but one |
//! | `guesses`, `trials` | Optimism in loops |
//! | `contents`, `available`, `loads`, `stores` | What memory holds, and redundant accesses |
//! | `paths`, `search` | After a sweep, loads whose value is known on each path to them |

mod available;
mod contents;
mod edges;
mod equalities;
mod expressions;
mod guesses;
mod keys;
mod loads;
mod partial;
mod paths;
mod phis;
mod search;
mod simplify;
mod stores;
mod sweep;
mod through_phis;
mod trials;

use planish_analysis::{Analyses, Walk};
use planish_ir::{Editor, Opcode};

use crate::FunctionPass;
use loads::BlockedLoad;
use search::SearchTables;
use sweep::{Sweep, Tables};

/// How often a function is swept. Another sweep pays only after edges have gone or loads have
/// moved.
const MAX_ROUNDS: usize = 3;
/// The last sweep is made only if the round before had one edit for so many instructions.
const MAX_INSTRUCTIONS_PER_EDIT: u64 = 30;

/// How much work is done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    /// `early-cse`: what dominating code makes redundant. Blocks and edges stay.
    Dominators,
    /// `newgvn`: also guesses in loops, dead edges, and operations through phis.
    Congruence,
    /// `gvn`: all that, and loads and operations that are available on all or some paths.
    Paths,
}

impl Level {
    /// Whether the pass reasons about joins and loops, and may add phis and remove edges.
    fn looks_past_dominators(self) -> bool {
        self != Level::Dominators
    }
}

pub(crate) struct Gvn {
    level: Level,
    tables: Tables,
    search_tables: SearchTables,
}

impl Gvn {
    pub(crate) fn new(level: Level) -> Gvn {
        Gvn {
            level,
            tables: Tables::default(),
            search_tables: SearchTables::default(),
        }
    }
}

impl FunctionPass for Gvn {
    fn run(&mut self, f: &mut Editor) {
        // The instructions below this id are as the last sweep left them.
        let mut already_swept = 0;
        for round in 1..=MAX_ROUNDS {
            let edits_before = f.edits();
            let memory = f.memory_ssa();
            let sweep = Sweep::new(f, self.level, &memory, &mut self.tables, already_swept);
            let may_find_more = sweep.run();
            already_swept = if may_find_more { 0 } else { f.inst_count() };

            let has_moved_loads = round < MAX_ROUNDS && self.move_loads(f, &memory);
            let has_done_little =
                (f.edits() - edits_before) * MAX_INSTRUCTIONS_PER_EDIT < f.inst_count() as u64;
            if (!may_find_more && !has_moved_loads) || (round > 1 && has_done_little) {
                break;
            }
        }
        for BlockedLoad { load, obstacle } in self.tables.blocked_loads.drain(..) {
            if f.is_placed(load) {
                f.remark(load, why_load_stays(f, obstacle));
            }
        }
    }
}

fn why_load_stays(f: &Editor, obstacle: Walk) -> &'static str {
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
