//! Lets a predecessor that decides a block's branch go straight to the outcome, through its own
//! copy of the block.
//!
//! ```text
//! join: %ok = phi [true, %a], [%c, %b]        a: br label %yes
//!       br i1 %ok, label %yes, label %no      join: br i1 %c, label %yes, label %no
//! ```
//!
//! A round plans on an unchanged function, then copies, then repairs SSA form once. Heads of loops
//! are left alone, so no loop gets a second entry. Each round is linear in the size of the
//! function.

mod outcome;

use planish_analysis::{Analyses, Facts};
use planish_ir::{BlockId, Editor, EntitySet, Opcode};
use smallvec::SmallVec;

use crate::FunctionPass;
use crate::cfg::{can_retarget, cycle_heads, fold_branch, remove_unreachable};
use crate::cloning::{Copies, can_duplicate, is_free};
pub(crate) use outcome::guards;
use outcome::outcome;
use planish_transform::ssa::Ssa;

/// How many instructions may be copied for one outcome.
const COPIED: usize = 6;
const ROUNDS: usize = 4;
/// Blocks with more edges in or out than this are left as they are.
const WIDE: usize = 256;

/// The most edges into a block for [`thread_simple`], which is asked again after each change
/// nearby.
const SIMPLE_SOURCES: usize = 16;
/// The [`reach`] of all blocks that a round copies: so much for each block of the function, and so
/// much more.
const REACH_PER_BLOCK: usize = 16;
const SPARE_REACH: usize = 1 << 15;

/// Predecessors that all lead a block to one successor.
struct Thread {
    block: BlockId,
    sources: SmallVec<[BlockId; 2]>,
    target: BlockId,
}

/// The threads through a block, if it has at most `most` instructions to copy.
fn plan(f: &Editor, facts: Option<&Facts>, block: BlockId, most: usize) -> SmallVec<[Thread; 2]> {
    let (terminator, mut threads) = (f.terminator(block), SmallVec::<[Thread; 2]>::new());
    if !matches!(f.opcode(terminator), Opcode::CondBr | Opcode::Switch)
        || !(2..=WIDE).contains(&f.predecessor_count(block))
    {
        return threads;
    }
    let code = || f.insts(block).take_while(|&inst| inst != terminator);
    let is_small = code().nth(WIDE).is_none()
        && code()
            .filter(|&inst| !is_free(f, inst) && f.only_user(inst) != Some(terminator))
            .count()
            <= most;
    // Threads that have parted meet again at this block. Without it, they might not before a
    // convergent call.
    if !is_small
        || f.has_convergent_calls()
        || !code().all(|inst| can_duplicate(f, inst) && !f.opcode(inst).is_pad())
    {
        return threads;
    }
    for source in f.predecessors(block) {
        let can_leave = source != block && can_retarget(f, source, WIDE);
        let Some(target) = can_leave
            .then(|| outcome(f, facts, source, block))
            .flatten()
        else {
            continue;
        };
        match threads.iter_mut().find(|thread| thread.target == target) {
            Some(thread) if thread.sources.contains(&source) => {}
            Some(thread) => thread.sources.push(source),
            None if target == block || f.predecessor_count(target) > WIDE => {}
            None => threads.push(Thread {
                block,
                sources: SmallVec::from_slice(&[source]),
                target,
            }),
        }
    }
    threads
}

/// About how many blocks lie between a block's values and their last uses. Each may need a phi for
/// a copy.
fn reach(f: &Editor, block: BlockId) -> usize {
    let tree = f.dominator_tree();
    let of_value = |inst| {
        let readers = f
            .uses(inst)
            .map(|one| f.block_of_use(one))
            .filter(|&reader| tree.is_reachable(reader));
        readers
            .map(|reader| tree.depth(reader).saturating_sub(tree.depth(block)))
            .max()
            .unwrap_or(0) as usize
    };
    f.insts(block).map(of_value).sum()
}

/// Threads a block whose values are not used beyond it, which needs neither dominators nor new
/// phis.
pub(crate) fn thread_simple(f: &mut Editor, block: BlockId) -> bool {
    let is_contained = |inst| {
        f.uses(inst)
            .take(WIDE)
            .all(|one| f.block_of_use(one) == block)
            && f.use_count(inst) < WIDE
    };
    if f.predecessor_count(block) > SIMPLE_SOURCES {
        return false;
    }
    let threads = plan(f, None, block, 1);
    let Some(thread) = threads.first().filter(|_| f.insts(block).all(is_contained)) else {
        return false;
    };
    let mut copies = Copies::default();
    copies.copy_block(f, block, &thread.sources, Some(thread.target));
    copies.erase_dead(f);
    true
}

#[derive(Default)]
pub(crate) struct JumpThreading {
    facts: std::rc::Rc<Facts>,
    ssa: Ssa,
    heads: EntitySet<BlockId>,
}

impl JumpThreading {
    fn round(&mut self, f: &mut Editor) -> bool {
        self.facts = planish_analysis::Analyses::facts(f);
        cycle_heads(f, &mut self.heads);
        let blocks = f
            .dominator_tree()
            .order()
            .iter()
            .filter(|&&block| !self.heads.contains(block));
        let mut threads: Vec<_> = blocks
            .flat_map(|&block| plan(f, Some(&self.facts), block, COPIED))
            .collect();
        threads.retain(|thread| !self.heads.contains(thread.target));
        let mut allowed = REACH_PER_BLOCK * f.block_count() + SPARE_REACH;
        threads.retain(|thread| {
            allowed
                .checked_sub(reach(f, thread.block))
                .inspect(|&left| allowed = left)
                .is_some()
        });
        let mut copies = Copies::default();
        for thread in &threads {
            // An earlier thread may have decided a source's branch, or have added a source.
            let is_source =
                |&source: &BlockId| f.successors(source).any(|next| next == thread.block);
            if !thread.sources.iter().all(is_source) {
                continue;
            } else if f
                .predecessors(thread.block)
                .all(|source| thread.sources.contains(&source))
            {
                fold_branch(f, thread.block, thread.target);
            } else {
                copies.copy_block(f, thread.block, &thread.sources, Some(thread.target));
            }
        }
        copies.repair(f, &mut self.ssa);
        !threads.is_empty()
    }
}

impl FunctionPass for JumpThreading {
    fn run(&mut self, f: &mut Editor) {
        remove_unreachable(f);
        for _ in 0..ROUNDS {
            if !self.round(f) {
                break;
            }
            remove_unreachable(f);
        }
    }
}
