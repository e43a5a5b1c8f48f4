//! `slp-vectorizer<whole-loops>`: takes only the loops of which one trip already fills vectors.
//!
//! ```text
//! for (i = 0; i < n; i++)                     for (i = 0; i < n; i++)
//!   for each c of x, y, z, w                    low = min(low, point[i]);
//!     low.c = min(low.c, point[i].c);
//! ```
//!
//! The loop vectoriser would put four trips in the lanes, and spend its time on shuffles that sort
//! the fields. So this runs first.

use planish_analysis::Cost;
use planish_ir::{BlockId, Code, Editor, Flags, InstId, Opcode};

use super::graph::Graph;
use super::plan::Plan;
use super::seeds::{Group, Seed};
use super::steps::Action;
use super::{Context, emit};

/// The counters, the test and the branch.
const LOOP_OVERHEAD: usize = 5;

/// The loops of one block.
pub(super) fn bodies(f: &Editor) -> Vec<BlockId> {
    let blocks = f.dominator_tree().order().iter().copied();
    blocks
        .filter(|&block| f.successors(block).any(|target| target == block))
        .collect()
}

pub(super) fn vectorize(f: &mut Editor, context: &Context, groups: &[Group]) {
    let block_of = |group: &Group| f.block_of(group.0[0]);
    let by_loop: Vec<&[Group]> = groups
        .chunk_by(|first, second| block_of(first) == block_of(second))
        .collect();
    for groups in by_loop {
        if let Some(plan) = plan_loop(f, context, groups) {
            f.announce(
                groups[0].0[0],
                "each trip of the loop is vectorised on its own",
            );
            emit::apply(f, &plan);
        }
    }
}

fn plan_loop(f: &Editor, context: &Context, groups: &[Group]) -> Option<Plan> {
    let mut seeds: Vec<Seed> = Vec::new();
    for group in groups {
        let width = group.full_width(f, context);
        let own = group.seeds(f, context, width);
        if own.len() * width != group.0.len() {
            return None;
        }
        seeds.extend(own);
    }
    let mut graph = Graph::of(f, context, &seeds[0]).ok()?;
    for seed in &seeds[1..] {
        // The stores may have reached a group of phis already, in another order.
        if !graph.covers(seed) {
            graph.add(f, context, seed).ok()?;
        }
    }
    let plan = Plan::new(f, context, graph).ok()?;
    takes_whole_loop(f, &plan, f.block_of(seeds[0].site())).then_some(plan)
}

/// Whether little stays scalar, and the lanes need few shuffles.
fn takes_whole_loop(f: &Editor, plan: &Plan, body: BlockId) -> bool {
    let is_work = |&inst: &InstId| f.opcode(inst) != Opcode::Gep && Cost::of(f, inst).of_copy() > 0;
    let gone = f
        .insts(body)
        .filter(is_work)
        .filter(|&inst| plan.scalars.goes(inst))
        .count();
    let left = f.insts(body).filter(is_work).count() - gone;
    let in_body = plan
        .steps
        .iter()
        .filter(|step| f.block_of(step.before) == body);
    let moves = in_body
        .filter(|step| matches!(step.action, Action::Shuffle(_) | Action::Insert { .. }))
        .count();
    // The loop vectoriser can split such a sum into several, which do not wait for each other.
    let may_regroup = |phi| {
        let next = f
            .incoming(phi)
            .value_for(body)
            .and_then(|next| f.as_inst(next));
        next.is_some_and(|next| f.op(next).flags.contains(Flags::REASSOC))
    };
    left <= LOOP_OVERHEAD + gone / 4 && moves <= gone / 8 && !f.phis(body).any(may_regroup)
}
