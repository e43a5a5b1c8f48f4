//! `loop-vectorize`: runs several trips of an innermost loop at a time, one in each lane of a
//! vector.
//!
//! ```text
//! for (i = 0; i < n; i++)                 if (a and b are far enough apart)
//!   a[i] = b[i] + 1;                        for (i = 0; i != (n & -4); i += 4)
//!                                             a[i:4] = b[i:4] + 1;
//!                                         for (; i < n; i++)
//!                                           a[i] = b[i] + 1;
//! ```
//!
//! The old loop always stays, and does whatever the new one cannot: the last few trips, the trip
//! that fails a bounds check or finds what it looks for, and all trips if the arrays overlap. So
//! every exit that can be counted, and every counter that might wrap, is just a limit on the vector
//! trips.
//!
//! | Files | Job |
//! |---|---|
//! | `plan` | Puts the steps below together |
//! | `cycles` | Finds the reductions and the searches for a best element |
//! | `memory` | Sorts loads and stores by how their addresses move |
//! | `graph`, `lower` | The body as a list of operations on lanes, with masks for its branches |
//! | `cost` | Chooses the number of lanes, and how many vectors go through one trip |
//! | `emit` | The only files that change the function |
//!
//! Most loops are turned down after one look at their instructions. The size of the others is
//! limited.

mod cost;
mod cycles;
mod emit;
mod graph;
mod lower;
mod memory;
mod plan;

use planish_analysis::{Loop, VectorUnits};
use planish_ir::Editor;
use planish_target::Target;
use planish_transform::ssa::Ssa;
use planish_transform::{close_loop, erase_new_dead_code, loops_with_preheaders};

use crate::{FunctionPass, Options};
use plan::Plan;

pub(crate) const OPTIONS: &[&str] = &[
    "vectorize-forced-only",
    "no-vectorize-forced-only",
    "interleave-forced-only",
    "no-interleave-forced-only",
];

/// Why a loop stays as it is, as a remark says it.
type Refusal = &'static str;

/// The text of a [`Refusal`].
macro_rules! because {
    ($reason:literal) => {
        concat!("the loop is not vectorised: ", $reason)
    };
}
use because;

pub(crate) struct Vectorize {
    policy: Policy,
    units: VectorUnits,
    ssa: Ssa,
}

/// What the pass may do to a loop that does not ask for it.
#[derive(Clone, Copy)]
struct Policy {
    vectorizes: bool,
    interleaves: bool,
}

impl Vectorize {
    pub(crate) fn new(options: &Options) -> Vectorize {
        let policy = Policy {
            vectorizes: !options.has("vectorize-forced-only"),
            interleaves: !options.has("interleave-forced-only"),
        };
        Vectorize {
            policy,
            units: VectorUnits::default(),
            ssa: Ssa::default(),
        }
    }

    fn plan(&mut self, f: &Editor, lp: &Loop) -> Result<Plan, Refusal> {
        let hints = plan::screen(f, lp, self.policy)?;
        let costs = self
            .units
            .costs_for(f)
            .ok_or(because!("the function has no vector unit"))?;
        Plan::new(f, lp, hints, &costs)
    }
}

impl FunctionPass for Vectorize {
    fn run(&mut self, f: &mut Editor) {
        if !Target::of(f.module).has_vectors() {
            return;
        }
        let loops = loops_with_preheaders(f);
        let mut chosen = Vec::new();
        for lp in loops.iter().filter(|lp| lp.is_innermost()) {
            match self.plan(f, lp) {
                Ok(plan) => chosen.push((lp, plan)),
                Err(refusal) => f.remark(f.terminator(lp.latch), refusal),
            }
        }
        if chosen.is_empty() {
            return;
        }
        chosen.retain(|(lp, _)| close_loop(f, lp, &mut self.ssa));
        // A plan may name what an earlier loop computes, which now comes through a phi.
        if chosen.len() > 1 {
            chosen = chosen
                .into_iter()
                .filter_map(|(lp, _)| Some((lp, self.plan(f, lp).ok()?)))
                .collect();
        }
        for (lp, plan) in &chosen {
            f.announce(f.terminator(lp.latch), announcement(plan.stages[0].lanes));
            emit::vectorize(f, lp, plan);
        }
        erase_new_dead_code(f);
    }
}

fn announcement(lanes: u32) -> &'static str {
    match lanes {
        2 => "the loop is vectorised, with 2 lanes",
        4 => "the loop is vectorised, with 4 lanes",
        8 => "the loop is vectorised, with 8 lanes",
        16 => "the loop is vectorised, with 16 lanes",
        32 => "the loop is vectorised, with 32 lanes",
        _ => "the loop is vectorised, with 64 lanes",
    }
}
