//! `loop-unroll`: replaces a loop by a copy of its body for each trip, or for several trips at a
//! time.
//!
//! ```text
//! for (i = 0; i < 3; i++) s += a[i];          s += a[0]; s += a[1]; s += a[2];
//! ```
//!
//! [`plan`] chooses among the ways to do that, and [`copy`] carries them out. A function grows by a
//! bounded amount.

mod copy;
mod plan;
mod trial;

use planish_analysis::Loop;
use planish_ir::{BlockId, Editor, EntitySet};
use planish_transform::ssa::Ssa;
use planish_transform::{close_loop, confine_scopes, loops_with_preheaders, remove_unreachable};

use crate::{FunctionPass, Options};
use plan::{Plan, Policy};

pub(crate) const OPTIONS: &[&str] = &[
    "O1",
    "O2",
    "O3",
    "only-when-forced",
    "partial",
    "no-partial",
    "runtime",
    "no-runtime",
    "peeling",
    "no-peeling",
];

/// How many instructions may be copied in one function, besides a multiple of its size.
const MAX_GROWTH: usize = 1 << 17;
/// How many levels of a nest are unrolled.
const MAX_ROUNDS: usize = 4;

pub(crate) struct Unroll {
    policy: Policy,
    ssa: Ssa,
}

impl Unroll {
    pub(crate) fn new(options: &Options) -> Unroll {
        Unroll {
            policy: Policy::new(options),
            ssa: Ssa::default(),
        }
    }

    /// Unrolls loops of which none is in another. Says whether the loops around or in them are
    /// worth another look.
    fn run_round(&mut self, f: &mut Editor, room: &mut usize) -> bool {
        let loops = loops_with_preheaders(f);
        let mut chosen = Vec::<(&Loop, Plan)>::new();
        let mut chosen_headers = EntitySet::<BlockId>::new();
        let mut has_nests = false;
        for lp in loops.iter() {
            if !lp.is_innermost()
                && lp
                    .blocks
                    .iter()
                    .any(|&block| chosen_headers.contains(block))
            {
                has_nests = true;
            } else if let Some(plan) = self.policy.plan(f, lp, room) {
                chosen_headers.insert(lp.header);
                has_nests |= !lp.is_innermost();
                chosen.push((lp, plan));
            }
        }
        chosen.retain(|(lp, _)| close_loop(f, lp, &mut self.ssa));
        if chosen.is_empty() {
            return false;
        }
        for (lp, plan) in &chosen {
            copy::carry_out(f, lp, plan);
        }
        confine_scopes(f, chosen.iter().map(|(lp, _)| &lp.blocks[..]));
        remove_unreachable(f);
        has_nests
    }
}

impl FunctionPass for Unroll {
    fn run(&mut self, f: &mut Editor) {
        let mut room = MAX_GROWTH + 2 * f.inst_count();
        for _ in 0..MAX_ROUNDS {
            if !self.run_round(f, &mut room) {
                break;
            }
        }
    }
}
