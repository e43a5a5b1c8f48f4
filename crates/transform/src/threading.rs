//! Lets predecessors that decide a block's branch go straight to the outcome, through a copy of the
//! block.
//!
//! ```text
//! join: %ok = phi [true, %a], [%c, %b]        a:    br label %yes
//!       br i1 %ok, label %yes, label %no      join: br i1 %c, label %yes, label %no
//! ```

use planish_analysis::{Cost, Facts, can_split_join, outcome_from};
use planish_ir::{BlockId, Editor, Opcode};
use smallvec::SmallVec;

use crate::{Copies, can_redirect, fold_branch};

/// Blocks with more instructions, or more edges in or out, are left as they are.
const MAX_WIDTH: usize = 256;

/// Predecessors that all lead a block to one successor.
#[non_exhaustive]
pub struct Thread {
    pub block: BlockId,
    pub sources: SmallVec<[BlockId; 2]>,
    pub target: BlockId,
}

/// The threads through a block, if copying it costs at most `max_size`. With `facts`, which need
/// dominators, more outcomes are known. The block must not head a cycle.
pub fn find_threads(
    f: &Editor,
    facts: Option<&Facts>,
    block: BlockId,
    max_size: u32,
) -> SmallVec<[Thread; 2]> {
    let mut threads = SmallVec::<[Thread; 2]>::new();
    let terminator = f.terminator(block);
    let is_choice = matches!(f.opcode(terminator), Opcode::CondBr | Opcode::Switch);
    let is_join = (2..=MAX_WIDTH).contains(&f.predecessor_count(block));
    if !is_choice || !is_join || !is_cheap_to_copy(f, block, max_size) {
        return threads;
    }
    for source in f.predecessors(block) {
        if source == block || !can_redirect(f, source, MAX_WIDTH) {
            continue;
        }
        let Some(target) = outcome_from(f, facts, source, block) else {
            continue;
        };
        match threads.iter_mut().find(|thread| thread.target == target) {
            Some(thread) if thread.sources.contains(&source) => {}
            Some(thread) => thread.sources.push(source),
            None if target == block || f.predecessor_count(target) > MAX_WIDTH => {}
            None => threads.push(Thread {
                block,
                sources: SmallVec::from_slice(&[source]),
                target,
            }),
        }
    }
    if !threads.is_empty() && !can_split_join(f, block) {
        threads.clear();
    }
    threads
}

fn is_cheap_to_copy(f: &Editor, block: BlockId, max_size: u32) -> bool {
    let terminator = f.terminator(block);
    let mut size = 0;
    for inst in f.insts(block).take(MAX_WIDTH) {
        if inst == terminator {
            return true;
        }
        // What only the branch uses is decided in the copy, and goes.
        if f.only_user(inst) != Some(terminator) {
            size += Cost::of(f, inst).of_copy();
        }
        if size > max_size {
            break;
        }
    }
    false
}

/// Leads the sources of a thread to its target, unless an earlier thread has taken one of them
/// away. The caller repairs the uses of the copied values through `copies`.
pub fn thread_edges(f: &mut Editor, thread: &Thread, copies: &mut Copies) {
    let still_leads_here =
        |&source: &BlockId| f.successors(source).any(|next| next == thread.block);
    if !thread.sources.iter().all(still_leads_here) {
        return;
    }
    if f.predecessors(thread.block)
        .all(|source| thread.sources.contains(&source))
    {
        fold_branch(f, thread.block, thread.target);
    } else {
        copies.copy_block(f, thread.block, &thread.sources, Some(thread.target));
    }
}
