//! Fewer blocks and phis for the same paths.

use planish_analysis::is_anchored;
use planish_ir::{BlockId, Code, Editor, InstId, Name, Op, Opcode, Position, Type, Use, Value};
use planish_transform::{
    bypass, can_bypass, can_redirect, closes_loop_with_properties, merge_location,
};
use smallvec::SmallVec;

use super::MAX_EDGES;

/// How many earlier phis of its block a phi is compared with.
const MAX_COMPARED_PHIS: usize = 16;

/// Removes the phis that are unused, that have only one value, or that repeat another.
///
/// ```text
/// %x = phi [%v, %left], [%v, %right]
/// ret i32 %x                                  ret i32 %v
/// ```
pub(super) fn fold_phis(f: &mut Editor, block: BlockId) -> bool {
    if f.phis(block).next().is_none() || f.predecessor_count(block) > MAX_EDGES {
        return false;
    }
    let edits_before = f.edits();
    let phis = f.copy_phis(block);
    for (index, &phi) in phis.iter().enumerate() {
        if !f.is_placed(phi) {
            continue;
        }
        let earlier = &phis[..index.min(MAX_COMPARED_PHIS)];
        match only_value(f, phi).or_else(|| duplicate_among(f, phi, earlier)) {
            Some(value) => f.replace(phi, value),
            None => f.erase_if_dead(phi.into()),
        }
    }
    f.edits() != edits_before
}

fn only_value(f: &Editor, phi: InstId) -> Option<Value> {
    let mut values = f.incoming(phi).values();
    let first = values.next()?;
    // A value of the phi's own block is that of an earlier visit.
    let is_from_same_block = f
        .as_inst(first)
        .is_some_and(|inst| f.block_of(inst) == f.block_of(phi));
    (!is_from_same_block && values.all(|value| value == first)).then_some(first)
}

fn duplicate_among(f: &Editor, phi: InstId, others: &[InstId]) -> Option<Value> {
    let is_duplicate = |&other: &InstId| {
        f.is_placed(other) && f.op(other) == f.op(phi) && f.operands(other) == f.operands(phi)
    };
    others.iter().copied().find(is_duplicate).map(Value::from)
}

/// Sends the predecessors of a block that has only phis and a jump straight to its successor.
///
/// ```text
/// br i1 %c, label %empty, label %other        br i1 %c, label %next, label %other
/// empty: br label %next
/// ```
pub(super) fn bypass_empty_block(f: &mut Editor, block: BlockId) -> bool {
    let jump = f.terminator(block);
    let next = f.operand(jump, 0).block();
    if f.first_non_phi(block) != Some(jump) || next == block {
        return false;
    }
    let is_too_wide = f.predecessor_count(block) > MAX_EDGES
        || (f.predecessor_count(next) > MAX_EDGES && f.phis(next).next().is_some());
    let feeds_next = |site: Use| {
        f.opcode(site.user) == Opcode::Phi
            && f.block_of(site.user) == next
            && f.block_of_use(site) == block
    };
    if is_too_wide || !f.phis(block).all(|phi| f.uses(phi).all(feeds_next)) {
        return false;
    }

    let edits_before = f.edits();
    let mut sources: SmallVec<[BlockId; 4]> = f.predecessors(block).collect();
    sources.sort_unstable();
    sources.dedup();
    for source in sources {
        let would_close_two_loops =
            closes_loop_with_properties(f, block) && closes_loop_with_properties(f, source);
        if can_redirect(f, source, MAX_EDGES)
            && !would_close_two_loops
            && can_bypass(f, source, block, next)
        {
            bypass(f, source, block, next);
        }
    }
    f.edits() != edits_before
}

/// Leaves one `ret` and one `resume`, so that the paths to them can be treated like any others.
///
/// ```text
/// a: ret i32 1                                common.ret: %r = phi [1, %a], [2, %b]
/// b: ret i32 2                                            ret i32 %r
/// ```
pub(super) fn merge_exits(f: &mut Editor) {
    merge_exits_of_kind(f, Opcode::Ret, "common.ret");
    merge_exits_of_kind(f, Opcode::Resume, "common.resume");
}

fn merge_exits_of_kind(f: &mut Editor, opcode: Opcode, block_name: &str) {
    let exits: SmallVec<[InstId; 4]> = f
        .blocks()
        .map(|block| f.terminator(block))
        .filter(|&exit| f.opcode(exit) == opcode && !is_tied_to_call(f, exit))
        .collect();
    let [_, .., last] = exits[..] else {
        return;
    };
    let operand_type = |exit: InstId| f.operands(exit).first().map(|&value| f.ty(value));
    let ty = operand_type(last);
    if ty == Some(Type::TOKEN) || exits.iter().any(|&exit| operand_type(exit) != ty) {
        return;
    }

    let last_block = f.block_of(last);
    let name = match f.block(last_block).name {
        Name::NONE => Name::NONE,
        _ => f.new_name(block_name.as_bytes()),
    };
    let common = f.add_block(last_block, name);
    let phi = ty.map(|ty| f.add_phi(common, ty, Name::NONE));
    let common_exit = f.insert(
        Position::End(common),
        Op::new(opcode, Type::VOID),
        phi.map(Value::from).as_slice(),
        f.place_of(last),
    );
    for exit in exits {
        let block = f.block_of(exit);
        if let Some(phi) = phi {
            f.add_incoming(phi, f.operand(exit, 0), block);
        }
        f.add_branch(block, common, f.place_of(exit));
        merge_location(f, common_exit, exit);
        f.erase(exit);
    }
}

/// Whether a `ret` follows a call, such as a `musttail` one, that must stay right before it. A cast
/// may stand between them.
fn is_tied_to_call(f: &Editor, ret: InstId) -> bool {
    let mut just_before = f.insts_backwards(f.block_of(ret)).skip(1).take(2);
    just_before.any(|inst| f.opcode(inst) == Opcode::Call && is_anchored(f, inst))
}
