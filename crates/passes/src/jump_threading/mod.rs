//! `jump-threading`: lets a predecessor that decides a block's branch go straight to the outcome,
//! through its own copy of the block.
//!
//! ```text
//! join: %ok = phi [true, %a], [%c, %b]        a:    br label %yes
//!       br i1 %ok, label %yes, label %no      join: br i1 %c, label %yes, label %no
//! ```
//!
//! A round plans on an unchanged function, then copies, then repairs SSA form once. No thread
//! passes through the head of a cycle or ends at one, so no loop gets a second entry. Each round is
//! linear in the size of the function.

use planish_analysis::{Analyses, is_cycle_head};
use planish_ir::{BlockId, Editor};
use planish_transform::ssa::Ssa;
use planish_transform::{Copies, Thread, find_threads, remove_unreachable, thread_edges};

use crate::FunctionPass;

/// How many machine instructions may be copied for one thread.
const MAX_COPY_SIZE: u32 = 6;
const MAX_ROUNDS: usize = 4;

/// The budget of one round for its [`repair_cost`]s: so much for each block of the function, and so
/// much more.
const REPAIR_BUDGET_PER_BLOCK: usize = 16;
const SPARE_REPAIR_BUDGET: usize = 1 << 15;

#[derive(Default)]
pub(crate) struct JumpThreading {
    ssa: Ssa,
}

impl FunctionPass for JumpThreading {
    fn run(&mut self, f: &mut Editor) {
        remove_unreachable(f);
        for _ in 0..MAX_ROUNDS {
            let threads = plan_threads(f);
            if threads.is_empty() {
                break;
            }
            let mut copies = Copies::default();
            for thread in &threads {
                thread_edges(f, thread, &mut copies);
            }
            copies.repair(f, &mut self.ssa);
            remove_unreachable(f);
        }
    }
}

/// The threads are in reverse post-order of their blocks, so each still has its target when its
/// turn comes.
fn plan_threads(f: &Editor) -> Vec<Thread> {
    let facts = f.facts();
    let tree = f.dominator_tree();
    let mut budget = REPAIR_BUDGET_PER_BLOCK * f.block_count() + SPARE_REPAIR_BUDGET;
    let mut threads = Vec::new();
    for &block in tree.order() {
        if tree.predecessors(block).len() < 2 || is_cycle_head(tree, block) {
            continue;
        }
        for thread in find_threads(f, Some(&facts), block, MAX_COPY_SIZE) {
            if !is_cycle_head(tree, thread.target)
                && let Some(left) = budget.checked_sub(repair_cost(f, block))
            {
                budget = left;
                threads.push(thread);
            }
        }
    }
    threads
}

/// About how many blocks lie between a block's values and their last uses. Once the block has a
/// copy, each of those may need a phi.
fn repair_cost(f: &Editor, block: BlockId) -> usize {
    let tree = f.dominator_tree();
    let mut cost = 0;
    for inst in f.insts(block) {
        let readers = f.uses(inst).map(|site| f.block_of_use(site));
        let deepest = readers
            .filter(|&reader| tree.is_reachable(reader))
            .map(|reader| tree.depth(reader))
            .max();
        cost += deepest.unwrap_or(0).saturating_sub(tree.depth(block)) as usize;
    }
    cost
}
