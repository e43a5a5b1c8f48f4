//! `slp-vectorizer`: does like operations of straight-line code at once, one in each lane of a
//! vector (after Larsen and Amarasinghe, 2000, and Rosen, Nuzman and Zaks, 2007).
//!
//! ```text
//! c[0] = a[0] * k + b[1];                 c[0:2] = a[0:2] * {k, k} + reverse(b[0:2]);
//! c[1] = a[1] * k + b[0];
//! ```
//!
//! A graph grows from seeds, such as adjacent stores, up through their operands and through phis.
//! Each vector is computed right after the last of the scalars that it stands for, so only loads and
//! stores pass other code. A scalar that other code needs is extracted, or else stays.
//!
//! | Files | Job |
//! |---|---|
//! | `seeds`, `reduction` | Find the stores, phis, insertions and sums that graphs grow from |
//! | `rounds` | Tries the seeds of each width, alone and together |
//! | `whole_loops` | Takes the loops that need no loop vectoriser, before that runs |
//! | `bundle`, `likeness` | Match the operations of some lanes, and line up their operands |
//! | `graph` | Grows the graph |
//! | `steps`, `lower` | The graph as a list of vector instructions, with its shuffles |
//! | `scalars` | Which scalars go, stay, or are extracted |
//! | `cost`, `stalls` | What the change saves, and whether it would make the processor wait |
//! | `plan` | Puts the steps above together, and prunes the graph |
//! | `emit` | The only file that changes the function |
//!
//! Most functions cost one look at each instruction, and sorting their stores. The size of a graph
//! is limited, and all graphs of a function share a budget that is linear in its size.

mod bundle;
mod cost;
mod emit;
mod graph;
mod likeness;
mod lower;
mod plan;
mod reduction;
mod rounds;
mod scalars;
mod seeds;
mod stalls;
mod steps;
mod whole_loops;

use std::cell::Cell;
use std::rc::Rc;

use planish_analysis::{Analyses, LoopForest, Places, VectorCosts, VectorUnits};
use planish_ir::{Attr, Code, Editor, InstId, Value};
use smallvec::SmallVec;

use crate::{FunctionPass, Options};
use graph::Graph;
use plan::Plan;
use reduction::Chain;
use rounds::vectorize_groups;
use seeds::{Candidates, Group, Seed};

const MAX_LANES: usize = 64;
/// How many lanes may be looked at, for each instruction of a function.
const BUDGET_PER_INST: usize = 32;

/// One scalar for each lane of a vector.
type Lanes = SmallVec<[Value; 8]>;

/// Why some code stays as it is, as a remark says it.
type Refusal = &'static str;

/// The text of a [`Refusal`].
macro_rules! because {
    ($reason:literal) => {
        concat!("straight-line code is not vectorised: ", $reason)
    };
}
use because;

pub(crate) const OPTIONS: &[&str] = &["whole-loops"];

pub(crate) struct Slp {
    only_whole_loops: bool,
    units: VectorUnits,
    places: Places,
}

impl Slp {
    pub(crate) fn new(options: &Options) -> Slp {
        Slp {
            only_whole_loops: options.has("whole-loops"),
            units: VectorUnits::default(),
            places: Places::default(),
        }
    }
}

/// What planning needs besides the function.
struct Context<'a, 'm> {
    costs: VectorCosts<'m>,
    places: &'a Places,
    forest: Rc<LoopForest>,
    budget: Cell<usize>,
}

impl Context<'_, '_> {
    /// Takes from the budget, and says whether there was enough.
    fn spend(&self, amount: usize) -> bool {
        self.budget.set(self.budget.get().saturating_sub(amount));
        self.budget.get() > 0
    }
}

impl FunctionPass for Slp {
    fn run(&mut self, f: &mut Editor) {
        let Some(costs) = self.units.costs_for(f) else {
            return;
        };
        if f.attrs().has(Attr::MinSize) {
            return;
        }
        self.places.clear();
        let candidates = if self.only_whole_loops {
            Candidates::find(f, &costs, &self.places, &whole_loops::bodies(f))
        } else {
            Candidates::find(f, &costs, &self.places, f.dominator_tree().order())
        };
        if candidates.is_empty() {
            return;
        }
        let context = Context {
            costs,
            places: &self.places,
            forest: f.loop_forest(),
            budget: Cell::new(BUDGET_PER_INST * (f.inst_count() + MAX_LANES)),
        };
        if self.only_whole_loops {
            return whole_loops::vectorize(f, &context, &candidates.groups);
        }
        vectorize_groups(f, &context, &candidates.groups);
        for &last in &candidates.insertions {
            if let Some(seed) = seeds::built_vector(f, &context, last)
                && let Err(refusal) = vectorize_best(f, &context, &[seed])
            {
                f.remark(last, refusal);
            }
        }
        for &root in &candidates.chain_roots {
            vectorize_chain(f, &context, root);
        }
        vectorize_groups(f, &context, &candidates.loose);
        for loads in &candidates.float_loads {
            vectorize_users(f, &context, loads);
        }
    }
}

/// The numbers of lanes, from the most down.
fn widths() -> impl Iterator<Item = usize> {
    (1..=MAX_LANES.ilog2()).rev().map(|power| 1 << power)
}

/// Applies the plan of the seed that gains most. Gives what stands for the instruction that it ends in, if it has one.
fn vectorize_best(
    f: &mut Editor,
    context: &Context,
    seeds: &[Seed],
) -> Result<Option<Value>, Refusal> {
    let plans = seeds
        .iter()
        .map(|seed| Ok((seed, Plan::new(f, context, Graph::of(f, context, seed)?)?)));
    let best = plans.max_by_key(|result: &Result<(_, Plan), Refusal>| {
        result.as_ref().ok().map(|(_, plan)| plan.gain)
    });
    let (seed, plan) = best.expect("a seed")?;
    f.announce(seed.site(), seed.announcement());
    Ok(emit::apply(f, &plan))
}

/// Reduces as many terms of a chain as pays, in the widest vectors first.
fn vectorize_chain(f: &mut Editor, context: &Context, root: InstId) {
    let mut chain = Chain::ending_in(f, context, root);
    let mut refusal = None;
    for width in widths() {
        let Some(terms) = &chain else { break };
        let seeds = terms.seeds(f, context, width);
        if seeds.is_empty() {
            continue;
        }
        match vectorize_best(f, context, &seeds) {
            Ok(result) => {
                chain = result.and_then(|result| Chain::ending_in(f, context, f.as_inst(result)?))
            }
            Err(reason) => refusal = Some(reason),
        }
    }
    if let Some(reason) = refusal.filter(|_| f.is_placed(root)) {
        f.remark(root, reason);
    }
}

/// Does in vectors what the users of adjacent loads have in common, as far as that pays.
fn vectorize_users(f: &mut Editor, context: &Context, loads: &Group) {
    for width in widths() {
        for seed in loads.seeds(f, context, width) {
            let Seed::Values(lanes) = &seed else { continue };
            if !seed.is_intact(f) {
                continue;
            }
            let seeds = seeds::like_users(f, context, lanes);
            if !seeds.is_empty() {
                _ = vectorize_best(f, context, &seeds);
            }
        }
    }
}
