//! Changes where blocks go. Each verb tells the phis, and keeps the properties of loops with their
//! loops.

use planish_analysis::is_dead_end;
use planish_ir::{
    BlockId, Code, Editor, InstId, Intrinsic, LoopId, Name, Op, Opcode, Position, Type, Value, View,
};
use smallvec::SmallVec;

/// What `phi` gets on a path from `from` through `via`, whose own phis choose on the way.
pub fn value_through(f: &Editor, phi: InstId, via: BlockId, from: BlockId) -> Option<Value> {
    let value = f.incoming(phi).value_for(via)?;
    match f
        .defined_by(value, Opcode::Phi)
        .filter(|&inner| f.block_of(inner) == via)
    {
        Some(inner) => f.incoming(inner).value_for(from),
        None => Some(value),
    }
}

fn has_edge(f: &Editor, from: BlockId, to: BlockId) -> bool {
    f.successors(from).any(|next| next == to)
}

/// Whether the phis of `to` let `from` go there directly, for the paths that now lead through
/// `via`.
pub fn can_bypass(f: &Editor, from: BlockId, via: BlockId, to: BlockId) -> bool {
    let agrees = |phi| f.incoming(phi).value_for(from) == value_through(f, phi, via, from);
    f.phis(to).next().is_none() || !has_edge(f, from, to) || f.phis(to).all(agrees)
}

/// Whether a block's edges can be led elsewhere, and are no more than about `max_edges`.
pub fn can_redirect(f: &Editor, block: BlockId, max_edges: usize) -> bool {
    let end = f.terminator(block);
    matches!(
        f.opcode(end),
        Opcode::Br | Opcode::CondBr | Opcode::Switch | Opcode::Invoke
    ) && f.operands(end).len() <= 2 * max_edges
}

/// Whether an edge out of the block carries the properties of a loop. A branch can carry those of
/// only one loop when it is written out, so two such branches are better kept apart.
pub fn closes_loop_with_properties(f: &Editor, block: BlockId) -> bool {
    f.successors(block)
        .any(|next| f.back_edge_id(block, next).is_some())
}

/// The loop id for an edge that takes the place of the paths from `from` to `to`: the direct one
/// and those through `vias`, as far as they exist.
fn loop_id_of_paths(f: &Editor, from: BlockId, vias: &[BlockId], to: BlockId) -> Option<LoopId> {
    let direct = f.back_edge_id(from, to);
    let through = |via| f.back_edge_id(via, to).or(f.back_edge_id(from, via));
    if direct.is_none() && vias.iter().all(|&via| through(via).is_none()) {
        return None;
    }
    let indirect = vias
        .iter()
        .filter(|&&via| has_edge(f, via, to))
        .map(|&via| through(via));
    let ids = indirect.chain(has_edge(f, from, to).then_some(direct));
    ids.reduce(|joint, id| LoopId::meet(f.module, joint, id))?
}

/// Replaces a block's terminator. A new successor must be one of a block in `vias`, which the new
/// edge passes over. The new terminator has no weights.
pub fn set_terminator(
    f: &mut Editor,
    block: BlockId,
    opcode: Opcode,
    operands: &[Value],
    vias: &[BlockId],
) -> InstId {
    let old = f.terminator(block);
    let targets = || operands.iter().filter_map(|operand| operand.as_block());
    let mut edges: SmallVec<[(BlockId, isize); 8]> =
        f.successors(block).map(|target| (target, -1)).collect();
    edges.extend(targets().map(|target| (target, 1)));
    edges.sort_unstable();
    let gains: SmallVec<[(BlockId, isize); 8]> = edges
        .chunk_by(|first, second| first.0 == second.0)
        .map(|same| (same[0].0, same.iter().map(|&(_, gain)| gain).sum()))
        .collect();

    // Entries are added first, since their values may come from those that go.
    for &(target, gain) in gains.iter().filter(|&&(_, gain)| gain > 0) {
        for phi in f.copy_phis(target) {
            let own = f.incoming(phi).value_for(block);
            let value = own.or_else(|| {
                vias.iter()
                    .find_map(|&via| value_through(f, phi, via, block))
            });
            for _ in 0..gain {
                f.add_incoming(phi, value.expect("a value for the new edge"), block);
            }
        }
    }
    for &(target, gain) in &gains {
        for _ in gain..0 {
            f.remove_incoming(target, block);
        }
    }

    let loop_ids: SmallVec<[(BlockId, LoopId); 2]> = targets()
        .filter_map(|target| Some((target, loop_id_of_paths(f, block, vias, target)?)))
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

/// Ends a block with a plain branch to one of its successors, in place of a branch or a switch.
pub fn fold_branch(f: &mut Editor, block: BlockId, target: BlockId) {
    set_terminator(f, block, Opcode::Br, &[target.into()], &[]);
}

/// Ends a block with `unreachable` in place of its terminator.
pub fn end_in_unreachable(f: &mut Editor, block: BlockId) -> InstId {
    set_terminator(f, block, Opcode::Unreachable, &[], &[])
}

/// Ends a block with a plain branch to any block. The caller gives the phis there their entries.
pub fn divert(f: &mut Editor, block: BlockId, target: BlockId) {
    let end = end_in_unreachable(f, block);
    f.add_branch(block, target, f.place_of(end));
    f.erase(end);
}

/// Makes `first` and the rest of its block one `unreachable`.
pub fn end_block_at(f: &mut Editor, first: InstId) {
    let block = f.block_of(first);
    let last_kept = f.previous_inst(first);
    let end = end_in_unreachable(f, block);
    // Erasing the terminator may have taken dead instructions with it, `last_kept` among them.
    while let Some(last) = f.previous_inst(end)
        && last_kept.is_none_or(|kept| f.comes_before(kept, last))
    {
        f.erase(last);
    }
}

/// Leads the edges from `from` to `via` straight to `to`, which is a successor of `via`. That must
/// be allowed by [`can_redirect`] and [`can_bypass`], and nothing in `via` may be needed on these
/// paths.
pub fn bypass(f: &mut Editor, from: BlockId, via: BlockId, to: BlockId) {
    let value_for = |phi| {
        (
            phi,
            value_through(f, phi, via, from).expect("an entry for each edge"),
        )
    };
    let entries: SmallVec<[(InstId, Value); 4]> = f.phis(to).map(value_for).collect();
    let loop_id = loop_id_of_paths(f, from, &[via], to);
    for _ in 0..f.retarget(from, via, to) {
        for &(phi, value) in &entries {
            f.add_incoming(phi, value, from);
        }
        f.remove_incoming(via, from);
    }
    f.set_back_edge_id(from, to, loop_id);
}

/// Leads the edges from `from` to `old` to `new`. The phis of `new` get for them what they have for
/// `like`.
pub fn redirect_edges(f: &mut Editor, from: BlockId, old: BlockId, new: BlockId, like: BlockId) {
    let value_for = |phi| {
        (
            phi,
            f.incoming(phi)
                .value_for(like)
                .expect("an entry for each edge"),
        )
    };
    let entries: SmallVec<[(InstId, Value); 4]> = f.phis(new).map(value_for).collect();
    let loop_id = f.back_edge_id(like, new);
    for _ in 0..f.retarget(from, old, new) {
        for &(phi, value) in &entries {
            f.add_incoming(phi, value, from);
        }
        f.remove_incoming(old, from);
    }
    f.set_back_edge_id(from, new, loop_id);
}

/// Leads the edges from `sources` to `block` through one new block, which is laid out after
/// `previous` and named with `suffix`. `None` if the block is a pad, or a source has more than
/// `max_edges` or cannot be led elsewhere.
pub fn gather_edges(
    f: &mut Editor,
    block: BlockId,
    sources: &[BlockId],
    previous: BlockId,
    suffix: &str,
    max_edges: usize,
) -> Option<BlockId> {
    let mut sources = SmallVec::<[BlockId; 4]>::from_slice(sources);
    sources.sort_unstable();
    sources.dedup();
    let first = f
        .first_non_phi(block)
        .filter(|&first| !f.opcode(first).is_pad())?;
    if !sources
        .iter()
        .all(|&source| can_redirect(f, source, max_edges))
    {
        return None;
    }
    let ids = sources.iter().map(|&source| f.back_edge_id(source, block));
    let loop_id = ids
        .reduce(|joint, id| LoopId::meet(f.module, joint, id))
        .flatten();
    let name = f.derived_name(f.block(block).name, format_args!(".{suffix}"));
    let middle = f.add_block(previous, name);
    f.add_branch(middle, block, f.place_of(first));
    f.set_back_edge_id(middle, block, loop_id);

    let is_gathered = |source: BlockId| sources.binary_search(&source).is_ok();
    for phi in f.copy_phis(block) {
        let entries = f
            .incoming(phi)
            .iter()
            .filter(|&(_, source)| is_gathered(source));
        let entries: SmallVec<[(Value, BlockId); 4]> = entries.collect();
        let (mut value, _) = entries[0];
        if entries.iter().any(|&(other, _)| other != value) {
            let name = f.derived_name(f.notes(phi).name, format_args!(".{}", &suffix[..2]));
            value = add_phi_of(f, middle, f.op(phi).ty, name, entries).into();
        }
        f.add_incoming(phi, value, middle);
    }
    f.retain_incoming(block, |source| !is_gathered(source));
    for source in sources {
        f.retarget(source, block, middle);
    }
    Some(middle)
}

/// A new phi with these entries, first in its block.
pub fn add_phi_of(
    f: &mut Editor,
    block: BlockId,
    ty: Type,
    name: Name,
    entries: impl IntoIterator<Item = (Value, BlockId)>,
) -> InstId {
    let operands: SmallVec<[Value; 8]> = entries
        .into_iter()
        .flat_map(|(value, from)| [value, from.into()])
        .collect();
    let phi = f.add_phi(block, ty, name);
    f.push_operands(phi, &operands);
    phi
}

/// Appends the block that this one alone jumps to, and gives that block.
pub fn absorb_successor(f: &mut Editor, block: BlockId) -> Option<BlockId> {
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

/// Removes a block that no edge leads to, and whose address is not taken.
pub fn remove_orphan(f: &mut Editor, block: BlockId) {
    let successors: SmallVec<[BlockId; 4]> = f.successors(block).collect();
    for successor in successors {
        f.remove_incoming(successor, block);
    }
    f.erase_with_operands(f.terminator(block));
    f.remove_block(block);
}

/// Removes the blocks that no path from the entry reaches. One whose address is taken is only
/// emptied.
pub fn remove_unreachable(f: &mut Editor) {
    let tree = f.dominators();
    let has_address = |f: &Editor, block| f.block(block).address.is_some();
    let is_doomed = |&block: &BlockId| {
        let is_emptied = has_address(f, block) && is_dead_end(f, block);
        !tree.is_reachable(block) && !is_emptied
    };
    let doomed: Vec<BlockId> = f.blocks().filter(is_doomed).collect();
    let successors = doomed.iter().flat_map(|&block| f.successors(block));
    let mut joins: Vec<BlockId> = successors
        .filter(|&successor| tree.is_reachable(successor))
        .collect();
    joins.sort_unstable();
    joins.dedup();
    for join in joins {
        f.retain_incoming(join, |source| tree.is_reachable(source));
    }
    for block in doomed {
        if !has_address(f, block) {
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
            &[],
            notes,
        );
    }
}

/// Leads the edges from `from` to `old` to `new`, and changes no phi. This connects a [cloned
/// region](crate::clone_region), whose phis the caller fills in. The edges close no known loop,
/// until [`set_loop_properties`] says so.
pub fn relink(f: &mut Editor, from: BlockId, old: BlockId, new: BlockId) {
    f.retarget(from, old, new);
}

/// States that the edge from `latch` to `header` closes a loop for which these properties hold.
pub fn set_loop_properties(f: &mut Editor, latch: BlockId, header: BlockId, id: Option<LoopId>) {
    f.set_back_edge_id(latch, header, id);
}
