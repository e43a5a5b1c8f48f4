//! Runs once what all successors of a block start with, or all its predecessors end with.

use planish_analysis::can_merge;
use planish_ir::{BlockId, Editor, Opcode, Value};
use planish_transform::{hoist_common, sink_common};

use super::MAX_EDGES;

/// The most instructions of arms that are compared as a whole.
const MAX_ARM_LENGTH: usize = 8;
/// The most predecessors that an instruction sinks from.
const MAX_SINKING_PREDECESSORS: usize = 16;

/// Moves the instructions that all arms start with above the branch.
///
/// ```text
/// br i1 %c, label %a, label %b                %x = load i32, ptr %p
/// a: %x = load i32, ptr %p                    br i1 %c, label %a, label %b
/// b: %y = load i32, ptr %p
/// ```
pub(super) fn hoist(f: &mut Editor, block: BlockId) -> bool {
    if !has_own_arms(f, block) {
        return false;
    }
    let mut has_hoisted = false;
    while hoist_common(f, block) {
        has_hoisted = true;
    }
    has_hoisted
}

/// Like [`hoist`], but only if that leaves all arms empty, so that the branch goes.
pub(super) fn merge_identical_arms(f: &mut Editor, block: BlockId) -> bool {
    if !has_own_arms(f, block) {
        return false;
    }
    let first = f.successors(block).next().expect("a successor");
    let are_all_identical = f
        .successors(block)
        .skip(1)
        .all(|arm| are_identical(f, first, arm));
    are_all_identical && hoist(f, block)
}

/// Whether the block has not too many successors, and is the only way to each.
fn has_own_arms(f: &Editor, block: BlockId) -> bool {
    f.successors(block)
        .enumerate()
        .all(|(count, arm)| count < MAX_EDGES && f.predecessor_count(arm) == 1)
}

/// Whether two short blocks do the same, and then jump to the same place.
fn are_identical(f: &Editor, first: BlockId, second: BlockId) -> bool {
    let pairs = || f.insts(first).zip(f.insts(second)).take(MAX_ARM_LENGTH);
    let correspond = |(&own, &other): (&Value, &Value)| {
        own == other || pairs().any(|(left, right)| own == left.into() && other == right.into())
    };
    for (own, other) in pairs() {
        let are_jumps = f.opcode(own) == Opcode::Br && f.opcode(other) == Opcode::Br;
        if !are_jumps && !can_merge(f, own, other) {
            return false;
        }
        if !f
            .operands(own)
            .iter()
            .zip(f.operands(other))
            .all(correspond)
        {
            return false;
        }
        if are_jumps {
            return true;
        }
    }
    false
}

/// Moves an instruction that all predecessors end with into the block, with at most one new phi.
///
/// ```text
/// a: store i32 1, ptr %p                      join: %v = phi i32 [1, %a], [2, %b]
/// b: store i32 2, ptr %p                            store i32 %v, ptr %p
/// ```
pub(super) fn sink(f: &mut Editor, block: BlockId) -> bool {
    // Dividing by a phi is much slower than dividing by a constant.
    let is_worth_phi = |f: &Editor, inst| !f.opcode(inst).is_division();
    (2..=MAX_SINKING_PREDECESSORS).contains(&f.predecessor_count(block))
        && sink_common(f, block, is_worth_phi)
}
