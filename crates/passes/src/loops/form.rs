//! Gives each loop a preheader, one latch, and exits that only it leads to.
//!
//! Edges into a pad or out of an `indirectbr` or a `callbr` cannot be split, so their loops may
//! stay without.

use planish_ir::{BlockId, Code, Editor, LoopId, Opcode, Value};
use smallvec::SmallVec;

use super::forest::Forest;
use crate::cfg::{can_retarget, is_cycle_head, remove_unreachable};

/// Each split of an edge is linear in the number of edges at both its ends.
const WIDE: usize = 2048;

pub(super) fn is_plain_jump(f: &Editor, block: BlockId) -> bool {
    f.opcode(f.terminator(block)) == Opcode::Br
}

/// The loops in their new form; `None` if the function has no cycle.
pub(super) fn establish(f: &mut Editor, own_exits: bool) -> Option<Forest> {
    let tree = f.dominator_tree();
    if !tree.order().iter().any(|&block| is_cycle_head(tree, block)) {
        return None;
    }
    remove_unreachable(f);
    let mut forest = Forest::new(f);
    for step in [add_preheaders_and_latches, add_exits]
        .into_iter()
        .take(1 + usize::from(own_exits))
    {
        let edits = f.edits();
        step(f, &forest);
        if f.edits() != edits {
            forest = Forest::new(f);
        }
    }
    Some(forest)
}

fn add_preheaders_and_latches(f: &mut Editor, forest: &Forest) {
    for (index, node) in forest.loops.iter().enumerate() {
        let (latches, entries): (SmallVec<[BlockId; 4]>, SmallVec<[BlockId; 4]>) = forest
            .tree
            .predecessors(node.header)
            .iter()
            .copied()
            .partition(|&from| forest.contains(index, from));
        if entries.len() > 1 || !is_plain_jump(f, entries[0]) {
            let above = f.previous_block(node.header);
            gather(f, node.header, &entries, (above, "preheader"));
        }
        let last = latches[latches.len() - 1];
        if latches.len() > 1 {
            let ids = latches
                .iter()
                .map(|&latch| f.back_edge_id(latch, node.header));
            let id = ids
                .reduce(|joint, id| LoopId::meet(f.module, joint, id))
                .flatten();
            if let Some(latch) = gather(f, node.header, &latches, (last, "backedge")) {
                f.set_back_edge_id(latch, node.header, id);
            }
        }
    }
}

fn add_exits(f: &mut Editor, forest: &Forest) {
    for &block in forest.tree.order() {
        let sources = forest.tree.predecessors(block);
        if !(2..=WIDE).contains(&sources.len()) {
            continue;
        }
        let left = |&from: &BlockId| {
            Some((
                forest
                    .innermost(from)
                    .filter(|&index| !forest.contains(index, block))?,
                from,
            ))
        };
        let mut leaving: SmallVec<[(usize, BlockId); 4]> =
            sources.iter().filter_map(left).collect();
        leaving.sort_by_key(|edge| edge.0);
        for same in leaving.chunk_by(|a, b| a.0 == b.0) {
            if !sources.iter().all(|&from| forest.contains(same[0].0, from)) {
                let sources: SmallVec<[BlockId; 4]> = same.iter().map(|edge| edge.1).collect();
                // The exit of an inner loop may be the back edge of an outer one.
                let ids = sources.iter().map(|&source| f.back_edge_id(source, block));
                let id = ids
                    .reduce(|joint, id| LoopId::meet(f.module, joint, id))
                    .flatten();
                if let Some(exit) =
                    gather(f, block, &sources, (f.previous_block(block), "loopexit"))
                {
                    f.set_back_edge_id(exit, block, id);
                }
            }
        }
    }
}

/// Leads the edges from `sources` to `block` through one new block, which is laid out after
/// `previous`.
fn gather(
    f: &mut Editor,
    block: BlockId,
    sources: &[BlockId],
    (previous, suffix): (BlockId, &str),
) -> Option<BlockId> {
    let mut sources = SmallVec::<[BlockId; 4]>::from_slice(sources);
    sources.sort_unstable();
    sources.dedup();
    let first = f
        .first_non_phi(block)
        .filter(|&first| !f.opcode(first).is_pad())?;
    if !sources.iter().all(|&from| can_retarget(f, from, WIDE)) {
        return None;
    }
    let name = f.derived_name(f.block(block).name, format_args!(".{suffix}"));
    let middle = f.add_block(previous, name);
    f.add_branch(middle, block, f.place_of(first));
    let is_moved = |from: BlockId| sources.binary_search(&from).is_ok();
    for phi in f.copy_phis(block) {
        let moved = f.incoming(phi).iter().filter(|entry| is_moved(entry.1));
        let operands: SmallVec<[Value; 8]> = moved
            .flat_map(|(value, from)| [value, from.into()])
            .collect();
        let mut value = operands[0];
        if operands.iter().step_by(2).any(|&other| other != value) {
            let name = f.derived_name(f.notes(phi).name, format_args!(".{}", &suffix[..2]));
            let inner = f.add_phi(middle, f.op(phi).ty, name);
            f.push_operands(inner, &operands);
            value = inner.into();
        }
        f.add_incoming(phi, value, middle);
    }
    f.retain_incoming(block, |from| !is_moved(from));
    sources
        .iter()
        .for_each(|&from| _ = f.retarget(from, block, middle));
    Some(middle)
}
