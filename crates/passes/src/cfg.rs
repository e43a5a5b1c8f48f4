//! Changes to the edges between blocks that several passes make.

use planish_ir::{BlockId, Editor, Op, Opcode, Position, Type, Value};
use smallvec::SmallVec;

/// Ends a block with a plain branch to one of its successors, in place of a branch or a switch.
pub(crate) fn fold_branch(f: &mut Editor, block: BlockId, target: BlockId) {
    let terminator = f.terminator(block);
    let mut abandoned: SmallVec<[BlockId; 4]> = f.successors(block).collect();
    if let Some(kept) = abandoned.iter().position(|&successor| successor == target) {
        abandoned.swap_remove(kept);
    }
    abandoned.into_iter().for_each(|successor| f.remove_incoming(successor, block));
    let branch = f.add_branch(block, target, f.place_of(terminator));
    let loop_id = f.module.attachment(f.notes(terminator).attachments, planish_ir::MdKind::LOOP);
    f.set_attachment(branch, planish_ir::MdKind::LOOP, loop_id);
    f.erase_with_operands(terminator);
}

/// Removes the blocks that no path from the entry reaches. One whose address is taken is only emptied.
pub(crate) fn remove_unreachable(f: &mut Editor) {
    let tree = f.dominators();
    let is_empty = |block| f.first_inst(block).is_some_and(|first| f.opcode(first) == Opcode::Unreachable);
    let is_doomed = |&block: &BlockId| {
        !tree.is_reachable(block) && (f.block(block).address.is_none() || !is_empty(block))
    };
    let doomed: Vec<_> = f.blocks().filter(is_doomed).collect();
    let successors = doomed.iter().flat_map(|&block| f.successors(block));
    let mut joins: Vec<_> = successors.filter(|&successor| tree.is_reachable(successor)).collect();
    joins.sort_unstable();
    joins.dedup();
    for join in joins {
        f.retain_incoming(join, |source| tree.is_reachable(source));
    }
    for block in doomed {
        if f.block(block).address.is_none() {
            f.remove_block(block);
            continue;
        }
        let notes = f.place_of(f.terminator(block));
        while let Some(last) = f.last_inst(block) {
            f.erase(last);
        }
        f.insert(Position::End(block), Op::new(Opcode::Unreachable, Type::VOID), &[] as &[Value], notes);
    }
}
