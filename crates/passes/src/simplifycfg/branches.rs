//! Branches whose outcome is known, always or on some of the ways to them.

use planish_analysis::{Logic, guards, implies};
use planish_ir::{BlockId, Code, Constant, Editor, InstId, Opcode, Value, View};
use planish_transform::{
    Copies, end_in_unreachable, find_threads, fold_branch, set_terminator, swap_outcomes,
    thread_edges,
};

/// A block with more predecessors is left to `jump-threading`, since it is asked again after each
/// change nearby.
const MAX_THREADED_PREDECESSORS: usize = 16;
/// How many machine instructions are copied to thread a block.
const MAX_COPY_SIZE: u32 = 1;
/// How many uses a value of that block may have.
const MAX_COPIED_USES: usize = 256;

/// Folds a branch whose condition is constant, follows from an earlier branch, or does not matter.
///
/// ```text
/// br i1 %c, label %then, label %else          br i1 %c, label %then, label %else
/// then: br i1 %c, label %a, label %b          then: br label %a
/// ```
pub(super) fn fold_decided_branch(f: &mut Editor, block: BlockId) -> bool {
    let View::CondBr {
        condition,
        if_true,
        if_false,
    } = f.view(f.terminator(block))
    else {
        return false;
    };
    let truth = if if_true == if_false {
        Some(true)
    } else {
        known_truth(f, condition, block)
    };
    let Some(truth) = truth else {
        return false;
    };
    fold_branch(f, block, if truth { if_true } else { if_false });
    true
}

fn known_truth(f: &Editor, condition: Value, block: BlockId) -> Option<bool> {
    let folded = f.as_inst(condition).and_then(|inst| fold(f, inst));
    match folded.unwrap_or(condition) {
        Value::TRUE => Some(true),
        Value::FALSE => Some(false),
        // The branch is undefined behaviour, so either way will do.
        constant if constant.is_undef_or_poison() => Some(true),
        _ => guards(f, block).find_map(|guard| implies(f, guard.condition, guard.truth, condition)),
    }
}

/// The result of an operation on constants.
fn fold(f: &Editor, inst: InstId) -> Option<Value> {
    let op = f.op(inst);
    let operands = f.operands(inst);
    if !op.opcode.is_pure() || !operands.iter().all(|operand| operand.is_constant()) {
        return None;
    }
    // The other users of a `freeze` would not learn which value was chosen here.
    let is_choice = op.opcode == Opcode::Freeze && f.module.as_int(operands[0]).is_none();
    if is_choice && f.use_count(inst) > 1 {
        return None;
    }
    planish_fold::fold_in(f, op, operands)
}

/// Branches on a condition itself, in place of its negation.
///
/// ```text
/// %not = xor i1 %c, true
/// br i1 %not, label %a, label %b              br i1 %c, label %b, label %a
/// ```
pub(super) fn remove_negation(f: &mut Editor, block: BlockId) -> bool {
    let branch = f.terminator(block);
    let negation = f.operand(branch, 0);
    let Logic::Not(condition) = Logic::of(f, negation) else {
        return false;
    };
    if !f.has_one_use(negation) {
        return false;
    }
    swap_outcomes(f, branch);
    f.replace_operand(branch, 0, condition);
    f.erase_if_dead(negation);
    true
}

/// Lets the predecessors that decide a small block's branch go straight to the outcome. The values
/// of the block must not be used beyond it, so that neither dominators nor new phis are needed.
///
/// ```text
/// join: %ok = phi [true, %a], [%c, %b]        a:    br label %yes
///       br i1 %ok, label %yes, label %no      join: br i1 %c, label %yes, label %no
/// ```
pub(super) fn thread(f: &mut Editor, block: BlockId) -> bool {
    if !(2..=MAX_THREADED_PREDECESSORS).contains(&f.predecessor_count(block)) {
        return false;
    }
    let threads = find_threads(f, None, block, MAX_COPY_SIZE);
    let Some(thread) = threads.first() else {
        return false;
    };
    let stays_in_block = |inst| {
        f.use_count(inst) < MAX_COPIED_USES
            && f.uses(inst).all(|site| f.block_of_use(site) == block)
    };
    if !f.insts(block).all(stays_in_block) {
        return false;
    }
    let mut copies = Copies::default();
    thread_edges(f, thread, &mut copies);
    copies.erase_dead(f);
    true
}

/// Keeps only the destinations that an `indirectbr` can go to, each once, and makes it a plain
/// branch if it can be one.
///
/// ```text
/// %to = select i1 %c, ptr blockaddress(@f, %a), ptr blockaddress(@f, %b)
/// indirectbr ptr %to, [label %a, label %b]    br i1 %c, label %a, label %b
/// ```
pub(super) fn narrow_indirect_branch(f: &mut Editor, block: BlockId) -> bool {
    let address = f.operand(f.terminator(block), 0);
    let mut targets = f.distinct_successors(block);
    if let Some((condition, labels)) = as_choice_of_labels(f, address) {
        let target_of = |label| {
            targets
                .iter()
                .find(|&&target| may_lead_to(f, label, target))
        };
        if let [Some(&if_true), Some(&if_false)] = labels.map(target_of) {
            let operands = [condition, if_true.into(), if_false.into()];
            set_terminator(f, block, Opcode::CondBr, &operands, &[]);
            return true;
        }
        targets.retain(|&mut target| labels.iter().any(|&label| may_lead_to(f, label, target)));
    } else {
        targets.retain(|&mut target| may_lead_to(f, address, target));
    }

    match targets[..] {
        [] => {
            end_in_unreachable(f, block);
        }
        [only] => fold_branch(f, block, only),
        _ if targets.len() == f.successors(block).count() => return false,
        _ => {
            let mut operands = vec![address];
            operands.extend(targets.into_iter().map(Value::from));
            set_terminator(f, block, Opcode::IndirectBr, &operands, &[]);
        }
    }
    true
}

/// The condition and the arms of a select between two block addresses.
fn as_choice_of_labels(f: &Editor, address: Value) -> Option<(Value, [Value; 2])> {
    let is_label = |value| {
        let constant = f.module.as_constant(value);
        matches!(constant, Some(Constant::BlockAddress { .. }))
    };
    match f.def(address) {
        View::Select {
            condition,
            if_true,
            if_false,
        } if is_label(if_true) && is_label(if_false) => Some((condition, [if_true, if_false])),
        _ => None,
    }
}

fn may_lead_to(f: &Editor, address: Value, target: BlockId) -> bool {
    let own_slot = f.block(target).address;
    match f.module.as_constant(address) {
        Some(&Constant::BlockAddress { function, slot }) => {
            function == f.id && own_slot == Some(slot)
        }
        _ => own_slot.is_some(),
    }
}
