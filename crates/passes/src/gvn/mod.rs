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
//! One [`sweep`] down the dominator tree replaces each instruction by a constant or by an equal value
//! above it, so every later question is asked of simplified code. It skips the edges that cannot be taken.
//! At a loop it first tries optimistic guesses for the phis, as in Simpson's "Value-Driven Redundancy
//! Elimination" (1996), and keeps those that prove themselves.
//!
//! A value is replaced only by one that refines it, and a pointer never by one that is merely equal.
//! Searches and trials have budgets, so the cost is linear in the size of the function.

mod equalities;
mod expressions;
mod loads;
mod loops;
mod paths;
mod phis;
mod search;
mod simplify;
mod sweep;
mod table;

use planish_analysis::{Aliases, Facts, MemorySsa};
use planish_ir::{Editor, Value};

use crate::registry::FunctionPass;
use sweep::{BlockState, Sweep, ValueState};
use table::Table;

/// How often a function is swept. Another sweep pays only after edges have gone or loads have moved.
const ROUNDS: usize = 3;

/// How much work is done. Each level includes the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    /// `early-cse`: what dominating code makes redundant. Blocks and edges stay.
    Dominators,
    /// `newgvn`: also guesses in loops, dead edges, and operations through phis.
    Congruence,
    /// `gvn`: also loads that are available on all or some paths.
    Paths,
}

pub(crate) struct Gvn {
    level: Level,
    facts: Facts,
    aliases: Aliases,
    memory: MemorySsa,
    values: Vec<ValueState>,
    blocks: Vec<BlockState>,
    /// The instruction that computes each expression.
    leaders: Table<Value>,
    /// What a value is equal to, by a branch or an assumption.
    equalities: Table<Value>,
    contents: Table<loads::Content>,
    trial: loops::Trial,
    search: search::Search,
}

impl Gvn {
    pub(crate) fn new(level: Level) -> Gvn {
        Gvn {
            level,
            facts: Facts::default(),
            aliases: Aliases::default(),
            memory: MemorySsa::default(),
            values: Vec::new(),
            blocks: Vec::new(),
            leaders: Table::default(),
            equalities: Table::default(),
            contents: Table::default(),
            trial: loops::Trial::default(),
            search: search::Search::default(),
        }
    }
}

impl FunctionPass for Gvn {
    fn run(&mut self, f: &mut Editor) {
        for round in 1..=ROUNDS {
            let is_unsettled = Sweep::run(self, f);
            let has_moved =
                self.level == Level::Paths && round < ROUNDS && f.block_count() > 1 && self.move_loads(f);
            if !is_unsettled && !has_moved {
                break;
            }
        }
    }
}
