//! Conditional branches: deciding them, joining two into one, and sharing the code of their arms.

use crate::merge::{Merge, can_merge, merge_into};
use planish_analysis::{Logic, implies};
use planish_builder::Build;
use planish_ir::{
    Attr, BlockId, Code, Constant, Editor, Effects, InstId, Name, Opcode, Position, TailKind, Type,
    Value, View,
};
use smallvec::SmallVec;

use super::WIDE;
use super::speculate::{cost, is_predictable};
use crate::cfg::{can_bypass, closes_loop_with_id, fold_branch, lift, set_terminator};
use crate::weights::{set_weights, weights};

/// Folds a branch whose condition is constant, follows from an earlier branch, or does not matter.
pub(super) fn decide(f: &mut Editor, block: BlockId) -> bool {
    let branch = f.terminator(block);
    let View::CondBr {
        condition,
        if_true,
        if_false,
    } = f.view(branch)
    else {
        return false;
    };
    let constant = |inst: InstId| {
        let is_foldable = f.opcode(inst).is_pure()
            && f.operands(inst).iter().all(|operand| operand.is_constant());
        // The other uses of a `freeze` would not learn what was chosen here.
        let is_shared_choice = f.opcode(inst) == Opcode::Freeze
            && f.use_count(inst) > 1
            && f.module.as_int(f.operand(inst, 0)).is_none();
        (is_foldable && !is_shared_choice)
            .then(|| planish_fold::fold_in(f, f.op(inst), f.operands(inst)))
            .flatten()
    };
    let truth = match condition.as_local().and_then(constant).unwrap_or(condition) {
        known if known == Value::TRUE || known.is_undef_or_poison() || if_true == if_false => {
            Some(true)
        }
        Value::FALSE => Some(false),
        _ => crate::jump_threading::guards(f, block)
            .find_map(|(given, truth)| implies(f, given, truth, condition)),
    };
    if let Some(truth) = truth {
        fold_branch(f, block, if truth { if_true } else { if_false });
    } else if let (Logic::Not(inner), true) = (Logic::of(f, condition), f.has_one_use(condition)) {
        let swapped = weights(f, branch);
        let new = set_terminator(
            f,
            block,
            Opcode::CondBr,
            &[inner, if_false.into(), if_true.into()],
            None,
        );
        set_weights(
            f,
            new,
            [1, 0].into_iter().map(|side| swapped.get(side).copied()),
        );
    } else {
        return false;
    }
    true
}

/// Keeps the destinations of an `indirectbr` that it can go to, each once.
pub(super) fn narrow_indirect(f: &mut Editor, block: BlockId) -> bool {
    let (address, count) = (
        f.operand(f.terminator(block), 0),
        f.successors(block).count(),
    );
    let names = |address: Value, target: BlockId| match f.module.as_constant(address) {
        Some(&Constant::BlockAddress { function, slot }) => {
            function == f.id && f.block(target).address == Some(slot)
        }
        _ => f.block(target).address.is_some(),
    };
    let mut targets = f.distinct_successors(block);
    targets.retain(|&mut target| names(address, target));
    let is_label = |address| {
        matches!(
            f.module.as_constant(address),
            Some(Constant::BlockAddress { .. })
        )
    };
    let only = |address| {
        targets
            .iter()
            .copied()
            .find(|&target| names(address, target))
    };
    let (opcode, operands): (_, Vec<Value>) = match (&targets[..], f.def(address)) {
        ([], _) => (Opcode::Unreachable, Vec::new()),
        (&[target], _) => (Opcode::Br, vec![target.into()]),
        (
            _,
            View::Select {
                condition,
                if_true,
                if_false,
            },
        ) if is_label(if_true) && is_label(if_false) => match (only(if_true), only(if_false)) {
            (Some(yes), Some(no)) => (Opcode::CondBr, vec![condition, yes.into(), no.into()]),
            (Some(target), None) | (None, Some(target)) => (Opcode::Br, vec![target.into()]),
            (None, None) => (Opcode::Unreachable, Vec::new()),
        },
        _ if targets.len() < count => (
            Opcode::IndirectBr,
            [address]
                .into_iter()
                .chain(targets.iter().map(|&target| target.into()))
                .collect(),
        ),
        _ => return false,
    };
    set_terminator(f, block, opcode, &operands, None);
    true
}

/// Joins a block's branch with that of its only predecessor, if they have a destination in common.
pub(super) fn fold_into_predecessor(f: &mut Editor, block: BlockId, bonus: usize) -> bool {
    let Some(source) = f
        .only_predecessor(block)
        .filter(|&source| source != block && f.block(block).address.is_none())
    else {
        return false;
    };
    let (outer, inner) = (f.terminator(source), f.terminator(block));
    let (
        View::CondBr {
            condition: first,
            if_true,
            if_false,
        },
        View::CondBr {
            condition: second,
            if_true: yes,
            if_false: no,
        },
    ) = (f.view(outer), f.view(inner))
    else {
        return false;
    };
    let common = if if_true == block { if_false } else { if_true };
    if ![yes, no].contains(&common)
        || f.predecessor_count(common) > WIDE
        || !can_bypass(f, source, block, common)
        || is_predictable(f, outer)
    {
        return false;
    }
    let code: SmallVec<[InstId; 4]> = f
        .insts(block)
        .take_while(|&inst| inst != inner)
        .take(bonus.saturating_add(4))
        .collect();
    let costs = code.iter().map(|&inst| {
        cost(f, inst, outer).map(|cost| {
            if second == inst.into() {
                cost.saturating_sub(1)
            } else {
                cost
            }
        })
    });
    let ends_two_loops = closes_loop_with_id(f, source) && closes_loop_with_id(f, block);
    if code.last().copied() != f.previous_inst(inner)
        || costs
            .sum::<Option<usize>>()
            .is_none_or(|total| total > bonus)
        || ends_two_loops
    {
        return false;
    }
    code.into_iter().for_each(|inst| lift(f, inst, outer));
    // `skips` is true if the first branch goes to the common block, where that is the true side.
    let skips = match f
        .as_inst(first)
        .filter(|&inst| f.opcode(inst).is_compare() && f.use_count(inst) == 1)
    {
        _ if (common == if_true) == (common == yes) => first,
        Some(comparison) => {
            (
                f.replace_op(comparison, f.op(comparison).inverse_compare()),
                first,
            )
                .1
        }
        None => f.before(outer).not(first),
    };
    let arms = if common == yes {
        [Value::TRUE, second]
    } else {
        [second, Value::FALSE]
    };
    let both = f.before(outer).select(skips, arms[0], arms[1]);
    let hints = weights(f, inner);
    let joined = set_terminator(
        f,
        source,
        Opcode::CondBr,
        &[both, yes.into(), no.into()],
        Some(block),
    );
    set_weights(
        f,
        joined,
        (0..2).map(|side| {
            hints
                .get(side)
                .copied()
                .filter(|_| hints[usize::from(common == no)] > hints[usize::from(common == yes)])
        }),
    );
    true
}

/// Whether one instruction may do the work of both, given the same operands.
fn are_alike(f: &Editor, first: InstId, second: InstId) -> bool {
    let (op, other) = (f.op(first), f.op(second));
    let is_pinned = || {
        let ties = Effects::NO_MERGE
            | Effects::CONVERGENT
            | Effects::NO_DUPLICATE
            | Effects::RETURNS_TWICE;
        (f.effects(first) | f.effects(second)).intersects(ties)
    };
    let does_the_same = match op.opcode {
        Opcode::Call => {
            other.opcode == Opcode::Call
                && op.tail() == other.tail()
                && op.tail() != TailKind::MustTail
                && !is_pinned()
                && can_merge(f, first, second)
        }
        Opcode::Phi | Opcode::Alloca => false,
        opcode => {
            !opcode.is_terminator() && !opcode.is_pad() && op.with_flags(other.flags) == other
        }
    };
    let ends_function = f.intrinsic(first) == Some(planish_ir::Intrinsic::Deoptimize);
    does_the_same
        && op.ty != Type::TOKEN
        && !ends_function
        && f.operands(first).len() == f.operands(second).len()
}

/// Whether two blocks do the same, and go on to the same place.
fn are_twins(f: &Editor, first: BlockId, second: BlockId) -> bool {
    const LONGEST: usize = 8;
    let pairs = || f.insts(first).zip(f.insts(second)).take(LONGEST);
    let is_same = |(&a, &b): (&Value, &Value)| {
        a == b || pairs().any(|pair| (a, b) == (pair.0.into(), pair.1.into()))
    };
    let agree = |(a, b)| f.operands(a).iter().zip(f.operands(b)).all(is_same);
    let jump = |inst| f.opcode(inst) == Opcode::Br;
    pairs().all(|(a, b)| (are_alike(f, a, b) || jump(a) && jump(b)) && agree((a, b)))
        && pairs().last().is_some_and(|pair| jump(pair.0))
}

/// Moves the instructions that all arms start with above the branch. Unless `partly`, that must be
/// all that they have.
pub(super) fn hoist(f: &mut Editor, block: BlockId, partly: bool) -> bool {
    let (edits, branch) = (f.edits(), f.terminator(block));
    if f.successors(block).nth(WIDE).is_some()
        || f.successors(block)
            .any(|arm| f.predecessor_count(arm) != 1 || arm == block)
    {
        return false;
    }
    let arms: SmallVec<[BlockId; 4]> = f.successors(block).collect();
    if !partly && !arms[1..].iter().all(|&arm| are_twins(f, arms[0], arm)) {
        return false;
    }
    loop {
        let firsts: SmallVec<[InstId; 4]> =
            arms.iter().filter_map(|&arm| f.first_inst(arm)).collect();
        if !firsts.iter().all(|&other| {
            f.operands(other) == f.operands(firsts[0]) && are_alike(f, firsts[0], other)
        }) {
            return f.edits() != edits;
        }
        f.move_with(
            firsts[0],
            Position::Before(branch),
            planish_ir::About::empty(),
        );
        for &other in &firsts[1..] {
            merge_into(f, firsts[0], other, Merge::Moved);
            f.replace(other, firsts[0].into());
        }
    }
}

/// Moves an instruction that all predecessors end with into the block, with at most one new phi.
pub(super) fn sink(f: &mut Editor, block: BlockId) -> bool {
    const SOURCES: usize = 16;
    let last = |source| {
        f.previous_inst(f.terminator(source))
            .filter(|_| f.opcode(f.terminator(source)) == Opcode::Br && source != block)
    };
    let lasts = (2..=SOURCES)
        .contains(&f.predecessor_count(block))
        .then(|| f.predecessors(block).map(last).collect());
    let Some(lasts): Option<SmallVec<[InstId; 4]>> = lasts.flatten() else {
        return false;
    };
    let (kept, result) = (
        lasts[0],
        f.only_user(lasts[0])
            .filter(|&user| f.opcode(user) == Opcode::Phi && f.block_of(user) == block),
    );
    let is_used_alike = |inst| {
        if result.is_some() {
            f.only_user(inst) == result
        } else {
            f.use_count(inst) == 0
        }
    };
    if !lasts
        .iter()
        .all(|&other| is_used_alike(other) && are_alike(f, kept, other))
    {
        return false;
    }
    // A phi of this block would have its next value by then.
    let is_early = |&operand: &Value| {
        f.as_inst(operand)
            .is_some_and(|inst| f.block_of(inst) == block)
    };
    let mut differing = (0..f.operands(kept).len()).filter(|&index| {
        lasts
            .iter()
            .any(|&other| f.operand(other, index) != f.operand(kept, index))
    });
    let position = differing.next();
    let can_vary = |index: usize| {
        let ty = f.ty(f.operand(kept, index));
        let is_data = match f.opcode(kept) {
            Opcode::Store => index == 0,
            Opcode::Call => {
                index > 0
                    && !f.op(kept).has_bundles()
                    && f.callee(kept)
                        .is_some_and(|callee| !f.module.global_name(callee.0).starts_with(b"llvm."))
                    && !f.arg_has(kept, index - 1, Attr::SwiftError)
            }
            opcode => {
                opcode.is_binary() && !opcode.is_division()
                    || opcode.is_cast()
                    || opcode.is_compare()
            }
        };
        is_data
            && ty.is_scalar()
            && lasts
                .iter()
                .all(|&other| f.ty(f.operand(other, index)) == ty)
    };
    if differing.next().is_some()
        || !position.is_none_or(can_vary)
        || f.operands(kept).iter().any(is_early)
    {
        return false;
    }
    if let Some(index) = position {
        let phi = f.add_phi(block, f.ty(f.operand(kept, index)), Name::NONE);
        lasts
            .iter()
            .for_each(|&other| f.add_incoming(phi, f.operand(other, index), f.block_of(other)));
        f.replace_operand(kept, index, phi.into());
    }
    f.move_with(
        kept,
        Position::Before(f.first_non_phi(block).expect("a terminator")),
        planish_ir::About::empty(),
    );
    lasts[1..]
        .iter()
        .for_each(|&other| merge_into(f, kept, other, Merge::Moved));
    result
        .into_iter()
        .for_each(|phi| f.replace(phi, kept.into()));
    lasts[1..].iter().for_each(|&other| f.erase(other));
    true
}
