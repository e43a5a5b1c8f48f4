//! The questions about edges between blocks, and the changes to them, that several passes share.

use planish_ir::{
    BlockId, Code, Constant, Dominators, Editor, EntitySet, InstId, Intrinsic, LoopId, Op, Opcode,
    Position, Type, Value, View,
};
use smallvec::SmallVec;

/// What `phi` gets on a path from `from` through `via`, whose own phis choose on the way.
pub(crate) fn value_through(f: &Editor, phi: InstId, via: BlockId, from: BlockId) -> Option<Value> {
    let value = f.incoming(phi).value_for(via)?;
    match f
        .defined_by(value, Opcode::Phi)
        .filter(|&inner| f.block_of(inner) == via)
    {
        Some(inner) => f.incoming(inner).value_for(from),
        None => Some(value),
    }
}

/// Whether the phis of `to` let `from` go there directly, for the paths that now lead through
/// `via`.
pub(crate) fn can_bypass(f: &Editor, from: BlockId, via: BlockId, to: BlockId) -> bool {
    let has_own_edge = || f.successors(from).any(|next| next == to);
    let agrees = |phi| f.incoming(phi).value_for(from) == value_through(f, phi, via, from);
    f.phis(to).next().is_none() || !has_own_edge() || f.phis(to).all(agrees)
}

/// Whether a block is nothing but `unreachable`.
pub(crate) fn is_dead_end(f: &Editor, block: BlockId) -> bool {
    f.first_inst(block)
        .is_some_and(|first| f.opcode(first) == Opcode::Unreachable)
}

/// Whether a block's edges can be led elsewhere, at the cost of about `most` of them.
pub(crate) fn can_retarget(f: &Editor, block: BlockId, most: usize) -> bool {
    let end = f.terminator(block);
    matches!(
        f.opcode(end),
        Opcode::Br | Opcode::CondBr | Opcode::Switch | Opcode::Invoke
    ) && f.operands(end).len() <= 2 * most
}

/// Replaces a block's terminator, and tells the phis. A new successor must be one of `via`.
pub(crate) fn set_terminator(
    f: &mut Editor,
    block: BlockId,
    opcode: Opcode,
    operands: &[Value],
    via: Option<BlockId>,
) -> InstId {
    let old = f.terminator(block);
    let gained = operands
        .iter()
        .filter_map(|operand| operand.as_block())
        .map(|successor| (successor, 1));
    let mut edges: SmallVec<[(BlockId, isize); 8]> = f
        .successors(block)
        .map(|successor| (successor, -1))
        .chain(gained)
        .collect();
    edges.sort_unstable();
    let changes = || {
        edges
            .chunk_by(|a, b| a.0 == b.0)
            .map(|same| (same[0].0, same.iter().map(|edge| edge.1).sum::<isize>()))
    };
    for (successor, gain) in changes().filter(|change| change.1 > 0) {
        for phi in f.copy_phis(successor) {
            let value = f
                .incoming(phi)
                .value_for(block)
                .or_else(|| value_through(f, phi, via?, block));
            (0..gain)
                .for_each(|_| f.add_incoming(phi, value.expect("a value for the new edge"), block));
        }
    }
    changes()
        .for_each(|(successor, gain)| (gain..0).for_each(|_| f.remove_incoming(successor, block)));
    let targets = operands.iter().filter_map(|operand| operand.as_block());
    let loop_ids: SmallVec<[_; 2]> = targets
        .filter_map(|target| Some((target, loop_id_of_paths(f, block, via, target)?)))
        .collect();
    let new = f.insert(
        Position::End(block),
        Op::new(opcode, Type::VOID),
        operands,
        f.place_of(old),
    );
    f.erase_with_operands(old);
    for (header, id) in loop_ids {
        f.set_back_edge_id(block, header, Some(id));
    }
    new
}

/// The loop id for an edge that takes the place of the paths from `from` to `to`: the direct one
/// and the one through `via`, as far as they exist.
pub(crate) fn loop_id_of_paths(
    f: &Editor,
    from: BlockId,
    via: Option<BlockId>,
    to: BlockId,
) -> Option<LoopId> {
    let direct = f.back_edge_id(from, to);
    let Some(via) = via else { return direct };
    let indirect = f.back_edge_id(via, to).or(f.back_edge_id(from, via));
    if direct.is_none() && indirect.is_none() {
        return None;
    }
    let leads_there = |block| f.successors(block).any(|next| next == to);
    match (leads_there(from), leads_there(via)) {
        (true, true) => LoopId::meet(f.module, indirect, direct),
        (true, false) => direct,
        (false, _) => indirect,
    }
}

/// Ends a block with a plain branch to one of its successors, in place of a branch or a switch.
pub(crate) fn fold_branch(f: &mut Editor, block: BlockId, target: BlockId) {
    set_terminator(f, block, Opcode::Br, &[target.into()], None);
}

/// Ends a block with a plain branch to any block. The caller gives the phis there their entries.
pub(crate) fn divert(f: &mut Editor, block: BlockId, target: BlockId) {
    let end = set_terminator(f, block, Opcode::Unreachable, &[], None);
    f.add_branch(block, target, f.place_of(end));
    f.erase(end);
}

/// Makes `first` and the rest of its block one `unreachable`.
pub(crate) fn end_block_at(f: &mut Editor, first: InstId) {
    let (block, before) = (f.block_of(first), f.previous_inst(first));
    let end = set_terminator(f, block, Opcode::Unreachable, &[], None);
    // Erasing the terminator may have taken dead instructions with it, `before` among them.
    while let Some(last) = f
        .previous_inst(end)
        .filter(|&last| before.is_none_or(|before| f.comes_before(before, last)))
    {
        f.erase(last);
    }
}

/// The one block that a branch or a switch goes to, if `known` gives a constant for what it tests.
pub(crate) fn only_target<'m>(
    f: &impl Code<'m>,
    terminator: InstId,
    known: impl Fn(Value) -> Option<Value>,
) -> Option<BlockId> {
    match f.view(terminator) {
        View::CondBr {
            condition,
            if_true,
            if_false,
        } => match known(condition)? {
            Value::TRUE => Some(if_true),
            Value::FALSE => Some(if_false),
            _ => None,
        },
        View::Other if f.opcode(terminator) == Opcode::IndirectBr => {
            let &Constant::BlockAddress { function, slot } =
                f.module().as_constant(known(f.operand(terminator, 0))?)?
            else {
                return None;
            };
            f.successors(f.block_of(terminator))
                .find(|&next| function == f.id() && f.block(next).address == Some(slot))
        }
        View::Switch {
            value,
            default,
            cases,
        } => {
            let known = known(value).filter(|&known| f.module().as_int(known).is_some())?;
            Some(cases.block_for(known).unwrap_or(default))
        }
        _ => None,
    }
}

/// Appends the block that this one alone jumps to, and gives that block.
pub(crate) fn absorb_successor(f: &mut Editor, block: BlockId) -> Option<BlockId> {
    let branch = f.terminator(block);
    let View::Br(next) = f.view(branch) else {
        return None;
    };
    if next == block || f.predecessor_count(next) != 1 || f.block(next).address.is_some() {
        return None;
    }
    // It must stay the first convergent call of its block.
    if f.first_non_phi(next).and_then(|first| f.intrinsic(first))
        == Some(Intrinsic::ConvergenceLoop)
    {
        return None;
    }
    for phi in f.copy_phis(next) {
        f.replace(phi, f.operand(phi, 0));
    }
    f.erase(branch);
    f.move_tail(f.first_inst(next).expect("a terminator"), block);
    f.remove_block(next);
    Some(next)
}

/// Moves an instruction up to where it runs on more paths.
pub(crate) fn lift(f: &mut Editor, inst: InstId, before: InstId) {
    crate::merge::drop_guarantees(f, inst);
    f.move_with(inst, Position::Before(before), planish_ir::About::empty());
    f.set_location(inst, f.notes(before).location);
}

/// Whether an edge leads back to the block.
pub(crate) fn is_cycle_head(tree: &Dominators, block: BlockId) -> bool {
    tree.predecessors(block)
        .last()
        .is_some_and(|&last| tree.position(last) >= tree.position(block))
}

pub(crate) fn cycle_heads(f: &Editor, heads: &mut EntitySet<BlockId>) {
    let tree = f.dominator_tree();
    heads.clear();
    heads.extend(
        tree.order()
            .iter()
            .copied()
            .filter(|&block| is_cycle_head(tree, block)),
    );
}

/// Removes the blocks that no path from the entry reaches. One whose address is taken is only
/// emptied.
pub(crate) fn remove_unreachable(f: &mut Editor) {
    let tree = f.dominators();
    let is_doomed = |&block: &BlockId| {
        !tree.is_reachable(block) && (f.block(block).address.is_none() || !is_dead_end(f, block))
    };
    let doomed: Vec<_> = f.blocks().filter(is_doomed).collect();
    let successors = doomed.iter().flat_map(|&block| f.successors(block));
    let mut joins: Vec<_> = successors
        .filter(|&successor| tree.is_reachable(successor))
        .collect();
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
        f.insert(
            Position::End(block),
            Op::new(Opcode::Unreachable, Type::VOID),
            &[] as &[Value],
            notes,
        );
    }
}

/// Whether an edge out of the block carries the properties of a loop.
pub(crate) fn closes_loop_with_id(f: &Editor, block: BlockId) -> bool {
    f.successors(block)
        .any(|next| f.back_edge_id(block, next).is_some())
}
