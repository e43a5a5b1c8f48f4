//! Fewer blocks for the same paths.

use planish_ir::{
    BlockId, Code, Editor, InstId, Intrinsic, Name, Op, Opcode, Position, TailKind, Type, Value,
};
use smallvec::SmallVec;

use super::WIDE;
use crate::cfg::{can_bypass, can_retarget, closes_loop_with_id, loop_id_of_paths, value_through};

/// How many phis of a block are compared with each other.
const COMPARED_PHIS: usize = 16;

/// Removes the phis that are unused, that have one edge or one constant, or that repeat another.
pub(super) fn fold_phis(f: &mut Editor, block: BlockId) -> bool {
    if f.first_inst(block)
        .is_none_or(|first| f.opcode(first) != Opcode::Phi)
        || f.predecessor_count(block) > WIDE
    {
        return false;
    }
    let (edits, phis) = (f.edits(), f.copy_phis(block));
    for (index, &phi) in phis.iter().enumerate() {
        let incoming = f.incoming(phi);
        let only = incoming
            .values()
            .next()
            .filter(|&first| incoming.values().all(|value| value == first));
        let is_above = |&value: &Value| {
            f.as_inst(value)
                .is_none_or(|inst| f.block_of(inst) != block)
        };
        let is_twin = |&&other: &&InstId| {
            f.is_placed(other) && f.op(other) == f.op(phi) && f.operands(other) == f.operands(phi)
        };
        let twin = || {
            phis[..index]
                .iter()
                .take(COMPARED_PHIS)
                .find(is_twin)
                .map(|&twin| twin.into())
        };
        if !f.is_placed(phi) {
            continue;
        } else if let Some(value) = only.filter(is_above).or_else(twin) {
            f.replace(phi, value);
        } else {
            f.erase_if_dead(phi.into());
        }
    }
    f.edits() != edits
}

/// Sends the predecessors of a block that only has phis straight to its successor.
pub(super) fn bypass(
    f: &mut Editor,
    block: BlockId,
    is_kept_head: impl Fn(BlockId) -> bool,
) -> bool {
    let branch = f.terminator(block);
    let next = f.operand(branch, 0).block();
    if f.first_non_phi(block) != Some(branch) || next == block || f.predecessor_count(block) > WIDE
    {
        return false;
    }
    let has_phis = |block| f.phis(block).next().is_some();
    let only_feeds_next = |phi| {
        f.uses(phi).all(|one| {
            f.opcode(one.user) == Opcode::Phi
                && f.block_of(one.user) == next
                && f.block_of_use(one) == block
        })
    };
    let shapes_loop = f.predecessor_count(block) > 1 && (is_kept_head(block) || is_kept_head(next));
    if shapes_loop
        || has_phis(next) && f.predecessor_count(next) > WIDE
        || !f.phis(block).all(only_feeds_next)
    {
        return false;
    }
    let edits = f.edits();
    let mut sources: SmallVec<[BlockId; 4]> = f.predecessors(block).collect();
    sources.sort_unstable();
    sources.dedup();
    for source in sources {
        // One branch can carry the properties of one loop only.
        let ends_other_loop =
            f.back_edge_id(block, next).is_some() && closes_loop_with_id(f, source);
        if !can_retarget(f, source, WIDE) || ends_other_loop || !can_bypass(f, source, block, next)
        {
            continue;
        }
        let values: SmallVec<[_; 4]> = f
            .phis(next)
            .map(|phi| {
                (
                    phi,
                    value_through(f, phi, block, source).expect("an entry for each edge"),
                )
            })
            .collect();
        let loop_id = loop_id_of_paths(f, source, Some(block), next);
        for _ in 0..f.retarget(source, block, next) {
            values
                .iter()
                .for_each(|&(phi, value)| f.add_incoming(phi, value, source));
            f.remove_incoming(block, source);
        }
        f.set_back_edge_id(source, next, loop_id);
    }
    f.edits() != edits
}

/// Whether a `ret` has to stay right after the call before it.
fn is_tied_to_call(f: &Editor, ret: InstId) -> bool {
    let before = std::iter::successors(f.previous_inst(ret), |&inst| f.previous_inst(inst));
    before.take(2).any(|inst| {
        f.opcode(inst) == Opcode::Call
            && (f.op(inst).tail() == TailKind::MustTail
                || f.intrinsic(inst) == Some(Intrinsic::Deoptimize))
    })
}

/// Leaves one `ret` and one `resume`, so that the paths to them can be treated like any others.
pub(super) fn merge_returns(f: &mut Editor) {
    for (opcode, name) in [
        (Opcode::Ret, "common.ret"),
        (Opcode::Resume, "common.resume"),
    ] {
        let exits = f
            .blocks()
            .map(|block| f.terminator(block))
            .filter(|&exit| f.opcode(exit) == opcode && !is_tied_to_call(f, exit));
        let exits: SmallVec<[InstId; 4]> = exits.collect();
        let ty = |exit: InstId| f.operands(exit).first().map(|&value| f.ty(value));
        if exits.len() < 2
            || exits
                .iter()
                .any(|&exit| ty(exit) != ty(exits[0]) || ty(exit) == Some(Type::TOKEN))
        {
            continue;
        }
        let (ty, last) = (ty(exits[0]), exits[exits.len() - 1]);
        let name = if f.block(f.block_of(last)).name == Name::NONE {
            Name::NONE
        } else {
            f.new_name(name.as_bytes())
        };
        let common = f.add_block(f.block_of(last), name);
        let phi = ty.map(|ty| f.add_phi(common, ty, Name::NONE));
        let joint = f.insert(
            Position::End(common),
            Op::new(opcode, Type::VOID),
            phi.map(Value::from).as_slice(),
            f.place_of(last),
        );
        for exit in exits {
            let block = f.block_of(exit);
            phi.into_iter()
                .for_each(|phi| f.add_incoming(phi, f.operand(exit, 0), block));
            f.add_branch(block, common, f.place_of(exit));
            crate::merge::merge_location(f, joint, exit);
            f.erase(exit);
        }
    }
}
