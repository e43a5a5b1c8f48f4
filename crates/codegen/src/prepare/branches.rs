//! Branches on each part of a condition in turn, which saves making booleans of the flags.
//!
//! ```text
//! %c = and i1 %a, %b                  br i1 %a, label %second, label %no
//! br i1 %c, label %yes, label %no     second:
//!                                     br i1 %b, label %yes, label %no
//! ```

use planish_analysis::Logic;
use planish_ir::{
    BlockId, Code, Editor, InstId, MdKind, Name, Op, Opcode, Position, Type, Value, View,
};
use planish_transform::{BranchWeights, set_weights};

/// Each new edge is looked for in the phis of its target.
const MAX_PREDECESSORS: usize = 64;

pub(super) fn split_conditions(f: &mut Editor) {
    let mut pending: Vec<BlockId> = f
        .blocks()
        .filter(|&it| f.opcode(f.terminator(it)) == Opcode::CondBr)
        .collect();
    while let Some(block) = pending.pop() {
        if let Some(second) = split_condition(f, block) {
            pending.extend([block, second]);
        }
    }
}

/// Whether a part of a condition would be in the flags, or can be split again.
fn is_test(f: &Editor, part: Value) -> bool {
    f.as_inst(part)
        .is_some_and(|inst| f.opcode(inst).is_compare())
        || (f.has_one_use(part) && matches!(Logic::of(f, part), Logic::And(..) | Logic::Or(..)))
}

/// Gives the block of the second test.
fn split_condition(f: &mut Editor, block: BlockId) -> Option<BlockId> {
    let branch = f.terminator(block);
    let View::CondBr {
        condition,
        if_true,
        if_false,
    } = f.view(branch)
    else {
        return None;
    };
    let (parts, decided) = match Logic::of(f, condition) {
        Logic::And(first, second) => ([first, second], if_false),
        Logic::Or(first, second) => ([first, second], if_true),
        _ => return None,
    };
    let is_worth_it = f.has_one_use(condition)
        && f.as_inst(condition)
            .is_some_and(|it| f.block_of(it) == block)
        && parts.iter().any(|&part| is_test(f, part))
        && f.attachment(branch, MdKind::UNPREDICTABLE).is_none();
    if !is_worth_it || if_true == if_false || f.predecessor_count(decided) > MAX_PREDECESSORS {
        return None;
    }
    let weights = BranchWeights::of(f, branch);
    let notes = f.place_of(branch);
    let second = f.split_block(branch, Name::NONE);
    f.erase(f.terminator(block));
    let targets = if decided == if_true {
        [if_true, second]
    } else {
        [second, if_false]
    };
    let operands = [parts[0], targets[0].into(), targets[1].into()];
    let first_branch = f.insert(
        Position::End(block),
        Op::new(Opcode::CondBr, Type::VOID),
        &operands,
        notes,
    );
    for phi in f.copy_phis(decided) {
        let value = f
            .incoming(phi)
            .value_for(second)
            .expect("a value for the edge");
        f.add_incoming(phi, value, block);
    }
    f.replace_operand(branch, 0, parts[1]);
    f.erase_if_dead(condition);
    sink_test(f, parts[1], block, branch);
    // Each test is taken to decide as often as both did.
    set_weights(f, first_branch, weights);
    Some(second)
}

/// Moves a comparison or a logical operation from `block` to its only user.
fn sink_test(f: &mut Editor, part: Value, block: BlockId, user: InstId) {
    if let Some(inst) = f.as_inst(part)
        && f.block_of(inst) == block
        && f.has_one_use(part)
        && is_test(f, part)
    {
        f.move_to(inst, Position::Before(user));
        // What a comparison could absorb must be in its block.
        for operand in f.copy_operands(inst) {
            if let Some(inner) = f.defined_by(operand, Opcode::And)
                && f.block_of(inner) == block
                && f.has_one_use(operand)
            {
                f.move_to(inner, Position::Before(inst));
            }
        }
    }
}
