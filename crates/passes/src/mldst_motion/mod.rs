//! `mldst-motion`: does a load that all arms of a branch do before the branch, and a store that
//! they all do after it.
//!
//! ```text
//! if (c) y[i] = x[i] * 2;                     t = x[i];
//! else   y[i] = x[i] + 1;                     if (c) t *= 2; else t += 1;
//!                                             y[i] = t;
//! ```
//!
//! Arms without accesses can then become selects, and a loop around them can be vectorised. Only
//! the first and the last few instructions of each arm are looked at, so the time is linear.

use planish_analysis::{
    Analyses, Counterparts, MAX_ACCESS_DISTANCE, access_alike, can_hoist_loads, can_sink_stores,
    is_cycle_head,
};
use planish_ir::{BlockId, Code, Editor, InstId, Opcode, View};
use planish_transform::{gather_edges, hoist_loads, sink_stores};
use smallvec::SmallVec;

const MAX_ARMS: usize = 4;
/// How many accesses of one arm are compared with those of the others.
const MAX_ACCESSES: usize = 12;

type Accesses = SmallVec<[InstId; MAX_ACCESSES]>;

pub(crate) fn run(f: &mut Editor) {
    if f.blocks().nth(2).is_none() {
        return;
    }
    // From the bottom up, so that a load can go on rising.
    for &block in f.dominators().order().iter().rev() {
        hoist_common_loads(f, block);
    }
    separate_diamonds(f);
    for &block in f.dominators().order() {
        sink_common_stores(f, block);
    }
}

fn hoist_common_loads(f: &mut Editor, head: BlockId) {
    let is_arm = |arm| f.only_predecessor(arm) == Some(head);
    if !(2..=MAX_ARMS).contains(&f.successors(head).take(MAX_ARMS + 1).count())
        || !f.successors(head).all(is_arm)
    {
        return;
    }
    let arms = f.distinct_successors(head);
    for load in first_loads(f, arms[0]) {
        if let Some(loads) = counterparts(f, load, &arms[1..], first_loads)
            && let Some(permit) = can_hoist_loads(f, &f.aliases(), &loads)
        {
            hoist_loads(f, permit);
        }
    }
}

fn sink_common_stores(f: &mut Editor, join: BlockId) {
    let tree = f.dominators();
    let arms = tree.predecessors(join);
    let jumps = |&arm: &BlockId| f.opcode(f.terminator(arm)) == Opcode::Br;
    if !(2..=MAX_ARMS).contains(&arms.len()) || !arms.iter().all(jumps) {
        return;
    }
    for store in last_stores(f, arms[0]) {
        if let Some(stores) = counterparts(f, store, &arms[1..], last_stores)
            && let Some(permit) = can_sink_stores(f, &f.aliases(), &stores)
        {
            sink_stores(f, permit);
        }
    }
}

/// The two arms of a branch, and the block that they both jump to.
struct Diamond {
    arms: [BlockId; 2],
    join: BlockId,
}

impl Diamond {
    fn after(f: &Editor, head: BlockId) -> Option<Diamond> {
        let View::CondBr {
            if_true, if_false, ..
        } = f.view(f.terminator(head))
        else {
            return None;
        };
        let target_of = |arm| match f.view(f.terminator(arm)) {
            View::Br(target) if f.predecessor_count(arm) == 1 => Some(target),
            _ => None,
        };
        let join = target_of(if_true)?;
        (target_of(if_false)? == join).then_some(Diamond {
            arms: [if_true, if_false],
            join,
        })
    }

    /// Only the last stores are compared. Those seldom have anything to pass, so the new block is
    /// seldom made in vain.
    fn ends_with_common_store(&self, f: &Editor) -> bool {
        let [first, second] = self.arms.map(|arm| last_stores(f, arm));
        match (first.first(), second.first()) {
            (Some(&own), Some(&other)) => access_alike(f, own, other),
            _ => false,
        }
    }
}

/// Gives the arms of a branch a join of their own, if they have a store in common and other paths
/// lead to the same block. All edges change before any store moves, so that the dominators are
/// computed only once more.
fn separate_diamonds(f: &mut Editor) {
    /// Gathering edges takes time in proportion to all that lead to the join.
    const MAX_JOINED_EDGES: usize = 16;

    let tree = f.dominators();
    let shares_join = |diamond: &Diamond| {
        let edge_count = tree.predecessors(diamond.join).len();
        (3..=MAX_JOINED_EDGES).contains(&edge_count) && !is_cycle_head(&tree, diamond.join)
    };
    let heads = tree.order().iter();
    let diamonds: Vec<Diamond> = heads
        .filter_map(|&head| Diamond::after(f, head))
        .filter(|diamond| shares_join(diamond) && diamond.ends_with_common_store(f))
        .collect();
    for Diamond { arms, join } in diamonds {
        gather_edges(f, join, &arms, arms[1], "sink.split", 1);
    }
}

/// An access and, from each of the other arms, the first of its `candidates` that is like it.
fn counterparts(
    f: &Editor,
    access: InstId,
    other_arms: &[BlockId],
    candidates: fn(&Editor, BlockId) -> Accesses,
) -> Option<Counterparts> {
    let mut found = Counterparts::from_slice(&[access]);
    for &arm in other_arms {
        let is_alike = |&other: &InstId| access_alike(f, access, other);
        found.push(candidates(f, arm).into_iter().find(is_alike)?);
    }
    Some(found)
}

/// The loads near the start of a block, in order.
fn first_loads(f: &Editor, block: BlockId) -> Accesses {
    let near = f.insts(block).take(MAX_ACCESS_DISTANCE);
    near.filter(|&inst| f.opcode(inst) == Opcode::Load)
        .take(MAX_ACCESSES)
        .collect()
}

/// The stores near the end of a block, the last one first. Those of aggregates are left out,
/// because a phi of aggregates makes slow code.
fn last_stores(f: &Editor, block: BlockId) -> Accesses {
    let backwards = std::iter::successors(f.last_inst(block), |&inst| f.previous_inst(inst));
    let is_candidate = |&inst: &InstId| match f.view(inst) {
        View::Store { value, .. } => !f.ty(value).is_aggregate(),
        _ => false,
    };
    let near = backwards.take(MAX_ACCESS_DISTANCE);
    near.filter(is_candidate).take(MAX_ACCESSES).collect()
}
