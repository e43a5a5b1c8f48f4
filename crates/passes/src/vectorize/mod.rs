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
//! | `screen` | Reads what a loop asks for, and turns most loops down after one look |
//! | `plan` | Puts the steps below together |
//! | `cycles` | Finds the reductions and the searches for a best element |
//! | `memory` | Sorts loads and stores by how their addresses move |
//! | `graph`, `lower` | The body as a list of operations on lanes, with masks for its branches |
//! | `small_sums`, `records` | Other graphs that give the same results, and may cost less |
//! | `cost`, `stages` | Choose the graph, the number of lanes, and how many vectors go through a trip |
//! | `emit` | Builds the vector loops |
//!
//! The size of a loop that is planned is limited, so the pass is linear.

mod cost;
mod cycles;
mod emit;
mod graph;
mod lower;
mod memory;
mod plan;
mod records;
mod screen;
mod small_sums;
mod stages;

use planish_analysis::{Loop, VectorUnits};
use planish_ir::Editor;
use planish_target::Target;
use planish_transform::ssa::Ssa;
use planish_transform::{
    SteadyLoads, close_loop, confine_scopes, erase_new_dead_code, loops_with_preheaders,
};

use crate::{FunctionPass, Options};
use plan::Plan;
use screen::{Hints, Policy, screen};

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

/// A loop that will be vectorised.
struct Choice<'l> {
    lp: &'l Loop,
    hints: Hints,
    plan: Plan,
    /// Whether the plan takes the loop's loads from fixed addresses to be invariant.
    needs_steady_loads: bool,
    /// While that is assumed.
    steady_loads: Option<SteadyLoads>,
}

impl Vectorize {
    pub(crate) fn new(options: &Options) -> Vectorize {
        Vectorize {
            policy: Policy::new(options),
            units: VectorUnits::default(),
            ssa: Ssa::default(),
        }
    }

    fn plan(&mut self, f: &Editor, lp: &Loop, hints: Hints) -> Result<Plan, Refusal> {
        let costs = self
            .units
            .costs_for(f)
            .ok_or(because!("the function has no vector unit"))?;
        Plan::new(f, lp, hints, &costs)
    }

    /// Leaves the function as it was.
    fn choose<'l>(&mut self, f: &mut Editor, lp: &'l Loop) -> Result<Choice<'l>, Refusal> {
        let hints = screen(f, lp, self.policy)?;
        let mut plan = self.plan(f, lp, hints);
        let needs_steady_loads = plan.is_err();
        if needs_steady_loads && let Some(steady_loads) = SteadyLoads::assume(f, lp) {
            plan = self.plan(f, lp, hints);
            steady_loads.retract(f);
        }
        Ok(Choice {
            lp,
            hints,
            plan: plan?,
            needs_steady_loads,
            steady_loads: None,
        })
    }

    /// Closes the loops, and makes their plans hold for the function as it then is.
    fn prepare(&mut self, f: &mut Editor, chosen: &mut Vec<Choice>) {
        let edits_before = f.edits();
        chosen.retain(|choice| close_loop(f, choice.lp, &mut self.ssa));
        // A plan may name what an earlier loop computes, which now comes through a phi.
        let are_stale = chosen.len() > 1 && f.edits() != edits_before;
        chosen.retain_mut(|choice| {
            if choice.needs_steady_loads {
                choice.steady_loads = SteadyLoads::assume(f, choice.lp);
            } else if !are_stale {
                return true;
            }
            match self.plan(f, choice.lp, choice.hints) {
                Ok(plan) => {
                    choice.plan = plan;
                    true
                }
                Err(refusal) => {
                    f.remark(f.terminator(choice.lp.latch), refusal);
                    choice.retract(f);
                    false
                }
            }
        });
    }
}

impl Choice<'_> {
    fn retract(&mut self, f: &mut Editor) {
        if let Some(steady_loads) = self.steady_loads.take() {
            steady_loads.retract(f);
        }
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
            match self.choose(f, lp) {
                Ok(choice) => chosen.push(choice),
                Err(refusal) => f.remark(f.terminator(lp.latch), refusal),
            }
        }
        if chosen.is_empty() {
            return;
        }
        self.prepare(f, &mut chosen);
        for choice in &mut chosen {
            let Choice { lp, ref plan, .. } = *choice;
            f.announce(f.terminator(lp.latch), announcement(plan.stages[0].lanes));
            let conditions = choice
                .steady_loads
                .as_ref()
                .map_or(&[][..], SteadyLoads::conditions);
            emit::vectorize(f, lp, plan, conditions);
            choice.retract(f);
        }
        // The vector loops declare no scopes, and the old loops may now be skipped.
        confine_scopes(f, chosen.iter().map(|choice| &choice.lp.blocks[..]));
        erase_new_dead_code(f);
        if chosen
            .iter()
            .any(|choice| choice.plan.reloads_last_vector())
        {
            crate::loops::carry_stores(f);
        }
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
