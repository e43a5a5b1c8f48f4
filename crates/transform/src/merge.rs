//! Lets one instruction do the work of two.

use planish_analysis::{can_choose_operand, can_merge, is_sure_to_follow};
use planish_ir::{
    About, Attachments, BlockId, Code, Editor, InstId, MdKind, Name, Opcode, Position,
};
use smallvec::SmallVec;

use crate::meet::{Standing, meet_attachments, meet_ops};
use crate::motion::move_to;

#[inline]
fn weaken(f: &mut Editor, kept: InstId, gone: InstId, standing: Standing) {
    let (own, other) = (f.op(kept), f.op(gone));
    if own != other {
        f.replace_op(kept, meet_ops(f.module, own, other, standing));
    }
    let (own, other) = (f.notes(kept).attachments, f.notes(gone).attachments);
    if own != other {
        f.set_attachments(kept, meet_attachments(f.module, own, other, standing));
    }
}

/// Takes from `earlier` the promises that could make it poison where `later`, which computes the
/// same, is not. It can then take the uses of `later`.
#[inline]
pub fn prepare_reuse(f: &mut Editor, earlier: InstId, later: InstId) {
    weaken(f, earlier, later, Standing::Dominating);
}

/// Gives the uses of `later` to `earlier`, which dominates it and computes the same, and erases it.
pub fn reuse(f: &mut Editor, earlier: InstId, later: InstId) {
    prepare_reuse(f, earlier, later);
    f.replace(later, earlier.into());
}

/// Like [`prepare_reuse`], for a load whose result is taken from that of an earlier one of any
/// type.
pub fn prepare_load_reuse(f: &mut Editor, earlier: InstId, load: InstId) {
    // A promise about a value of another type cannot be met.
    let other = if f.op(earlier).ty == f.op(load).ty {
        f.notes(load).attachments
    } else {
        Attachments::NONE
    };
    let own = f.notes(earlier).attachments;
    f.set_attachments(
        earlier,
        meet_attachments(f.module, own, other, Standing::Dominating),
    );
}

/// Gives a load the `!invariant.group` of a later one that it replaces, if that is sure to run and
/// has the same pointer. Further loads of the group can then still reuse the value.
pub fn inherit_invariant_group(f: &mut Editor, earlier: InstId, load: InstId) {
    if let Some(group) = f.attachment(load, MdKind::INVARIANT_GROUP)
        && f.operand(earlier, 0) == f.operand(load, 0)
        && is_sure_to_follow(f, earlier, load)
    {
        f.set_attachment(earlier, MdKind::INVARIANT_GROUP, Some(group));
    }
}

/// Makes `kept` promise and claim only what `gone` does too, because it will run in the place of
/// either. The caller deals with `gone`.
pub fn merge(f: &mut Editor, kept: InstId, gone: InstId) {
    weaken(f, kept, gone, Standing::Moved);
    merge_location(f, kept, gone);
}

/// A new instruction before `before` that does the work of whichever of `copies` has run. They must
/// be such that they [`can_merge`], and each of `operands` must have the value that it had for that
/// copy. The result promises only what all of them do, and claims a line only if all have it.
pub fn merge_copies(
    f: &mut Editor,
    copies: &[InstId],
    operands: &[planish_ir::Value],
    before: InstId,
) -> InstId {
    let model = copies[0];
    let notes = crate::notes_like(f, model, About::empty());
    let merged = f.insert(Position::Before(before), f.op(model), operands, notes);
    for &other in &copies[1..] {
        merge(f, merged, other);
    }
    merged
}

/// Gives `kept` a source location that claims neither line, if it now also does the work of `gone`.
pub fn merge_location(f: &mut Editor, kept: InstId, gone: InstId) {
    let own = f.notes(kept).location;
    let mut merged = f.module.merge_locations(own, f.notes(gone).location);
    // A call needs a location to be inlined at.
    if merged.is_null() && f.opcode(kept).is_call() {
        merged = f.module.without_line(own);
    }
    f.set_location(kept, merged);
}

/// If all successors of a block start with the same instruction, and have no other predecessor,
/// runs it once before the branch. Says whether they did.
///
/// ```text
/// br i1 %c, label %a, label %b            %x = load i32, ptr %p
/// a: %x = load i32, ptr %p                br i1 %c, label %a, label %b
/// b: %y = load i32, ptr %p
/// ```
pub fn hoist_common(f: &mut Editor, block: BlockId) -> bool {
    let first_of = |arm| {
        f.first_inst(arm)
            .filter(|_| f.predecessor_count(arm) == 1 && arm != block)
    };
    let Some(firsts) = f
        .successors(block)
        .map(first_of)
        .collect::<Option<SmallVec<[InstId; 4]>>>()
    else {
        return false;
    };
    let Some((&kept, others)) = firsts.split_first() else {
        return false;
    };
    let branch = f.terminator(block);
    let is_same =
        |&other: &InstId| f.operands(other) == f.operands(kept) && can_merge(f, kept, other);
    if !matches!(f.opcode(branch), Opcode::CondBr | Opcode::Switch) || !firsts.iter().all(is_same) {
        return false;
    }
    move_to(f, kept, Position::Before(branch), About::empty());
    for &other in others {
        merge(f, kept, other);
        f.replace(other, kept.into());
    }
    true
}

/// If all predecessors of a block end with the same instruction and a jump, runs it once in the
/// block. One operand may differ, and becomes a phi if `is_worth_phi` says so. Says whether that
/// was done.
///
/// ```text
/// a: store i32 1, ptr %p                  join: %v = phi i32 [ 1, %a ], [ 2, %b ]
/// b: store i32 2, ptr %p                        store i32 %v, ptr %p
/// ```
pub fn sink_common(
    f: &mut Editor,
    block: BlockId,
    is_worth_phi: impl Fn(&Editor, InstId) -> bool,
) -> bool {
    let last_of = |source| {
        let jump = f.terminator(source);
        f.previous_inst(jump)
            .filter(|_| f.opcode(jump) == Opcode::Br && source != block)
    };
    let Some(lasts) = f
        .predecessors(block)
        .map(last_of)
        .collect::<Option<SmallVec<[InstId; 4]>>>()
    else {
        return false;
    };
    let [kept, ref others @ ..] = lasts[..] else {
        return false;
    };
    let result = f
        .only_user(kept)
        .filter(|&user| f.opcode(user) == Opcode::Phi && f.block_of(user) == block);
    let is_used_alike = |inst| {
        if result.is_some() {
            f.only_user(inst) == result
        } else {
            f.use_count(inst) == 0
        }
    };
    if others.is_empty()
        || !lasts
            .iter()
            .all(|&other| is_used_alike(other) && can_merge(f, kept, other))
    {
        return false;
    }
    let differs = |&index: &usize| {
        others
            .iter()
            .any(|&other| f.operand(other, index) != f.operand(kept, index))
    };
    let differing: SmallVec<[usize; 2]> = (0..f.operands(kept).len())
        .filter(differs)
        .take(2)
        .collect();
    // In a loop, a value of this block would be that of the next trip by then.
    let is_from_block = |index: usize| {
        let operand = f.as_inst(f.operand(kept, index));
        operand.is_some_and(|operand| f.block_of(operand) == block)
    };
    let mut shared = (0..f.operands(kept).len()).filter(|index| !differing.contains(index));
    if shared.any(is_from_block) {
        return false;
    }
    match differing[..] {
        [] => {}
        [index] if can_become_phi(f, &lasts, index) && is_worth_phi(f, kept) => {
            let phi = f.add_phi(block, f.ty(f.operand(kept, index)), Name::NONE);
            for &other in &lasts {
                f.add_incoming(phi, f.operand(other, index), f.block_of(other));
            }
            f.replace_operand(kept, index, phi.into());
        }
        _ => return false,
    }
    let start = f.first_non_phi(block).expect("a terminator");
    move_to(f, kept, Position::Before(start), About::empty());
    for &other in others {
        merge(f, kept, other);
    }
    if let Some(phi) = result {
        f.replace(phi, kept.into());
    }
    for &other in others {
        f.erase(other);
    }
    true
}

fn can_become_phi(f: &Editor, insts: &[InstId], index: usize) -> bool {
    let ty = f.ty(f.operand(insts[0], index));
    insts
        .iter()
        .all(|&inst| can_choose_operand(f, inst, index) && f.ty(f.operand(inst, index)) == ty)
}
