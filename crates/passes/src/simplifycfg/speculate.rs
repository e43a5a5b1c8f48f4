//! Runs both arms of a short branch, and selects between their results.

use crate::merge::POISON_METADATA;
use planish_analysis::{is_safe_to_load_earlier, is_speculatable};
use planish_builder::Build;
use planish_ir::{BlockId, Code, Editor, InstId, Intrinsic, LoopId, MdKind, Opcode, Value, View};
use smallvec::SmallVec;

use super::WIDE;
use crate::cfg::{lift, set_terminator};
use crate::weights::weights;

/// How many cheap instructions and selects may replace a branch.
const BUDGET: usize = 4;
const SELECTS: usize = 3;
/// How far back a store is looked for that makes another one safe.
const REACH: usize = 9;

/// What it costs to run an instruction before `at` on every path; `None` if that is not allowed.
pub(super) fn cost(f: &Editor, inst: InstId, at: InstId) -> Option<usize> {
    use Intrinsic::*;
    let op = f.op(inst);
    match f.view(inst) {
        View::Load { .. } => (op.is_simple() && is_safe_to_load_earlier(f, inst, at)).then_some(1),
        _ if !is_speculatable(f, inst) => None,
        View::Gep { indices, .. } if indices.iter().all(|index| index.is_constant()) => Some(0),
        View::Cast {
            opcode: Opcode::Trunc | Opcode::Bitcast | Opcode::PtrToInt | Opcode::IntToPtr,
            ..
        }
        | View::Freeze(_)
        | View::ExtractValue { .. } => Some(0),
        View::Binary { opcode, .. }
            if opcode.is_division() || matches!(opcode, Opcode::FDiv | Opcode::FRem) =>
        {
            Some(BUDGET)
        }
        View::Call { .. }
            if f.intrinsic(inst)
                .is_some_and(|id| id == Sqrt || id.is_library_maths()) =>
        {
            Some(BUDGET)
        }
        View::Call { .. } if f.intrinsic(inst).is_none() => Some(BUDGET / 2),
        _ => Some(1),
    }
}

/// Whether a branch nearly always goes one way, which makes it cheaper than a select.
pub(super) fn is_predictable(f: &Editor, branch: InstId) -> bool {
    matches!(weights(f, branch)[..], [yes, no] if u64::from(yes.min(no)) * 99 < yes.max(no).into())
}

/// The value that `store` would overwrite, if an access just before `branch` shows it, and shows
/// that no other thread minds a store there.
fn overwritten(f: &Editor, store: InstId, branch: InstId) -> Option<Value> {
    let View::Store { value, address } = f.view(store) else {
        return None;
    };
    let is_private = |slot: InstId| {
        let is_access = |one: planish_ir::Use| match f.opcode(one.user) {
            Opcode::Load => true,
            Opcode::Store => one.index == 1,
            _ => f
                .intrinsic(one.user)
                .is_some_and(Intrinsic::is_lifetime_marker),
        };
        f.use_count(slot) < 4 * REACH && f.uses(slot).all(is_access)
    };
    // Such a load may give poison for a value that is none.
    let may_spoil = |load: InstId| {
        let has = |kind| f.attachment(load, kind).is_some();
        POISON_METADATA.into_iter().any(has) && !has(MdKind::NOUNDEF)
    };
    let shows = |inst: InstId| match f.view(inst) {
        _ if !f.op(store).is_simple() => None,
        View::Store {
            value: old,
            address: other,
        } if other == address && f.op(inst) == f.op(store) => Some(old),
        View::Load { address: other }
            if other == address
                && f.op(inst).is_simple()
                && f.op(inst).align() >= f.op(store).align() =>
        {
            f.defined_by(address, Opcode::Alloca)
                .filter(|&slot| is_private(slot) && !may_spoil(inst))
                .map(|_| inst.into())
        }
        _ => None,
    };
    let earlier = std::iter::successors(f.previous_inst(branch), |&inst| f.previous_inst(inst));
    let last = earlier
        .take(REACH)
        .find(|&inst| shows(inst).is_some() || f.effects(inst).writes())?;
    shows(last).filter(|&old| f.ty(old) == f.ty(value))
}

/// Whether an instruction is an assumption, or serves only one.
fn is_hint(f: &Editor, inst: InstId) -> bool {
    let is_assumption = |inst| f.intrinsic(inst) == Some(Intrinsic::Assume);
    is_assumption(inst)
        || f.is_removable(inst)
            && f.only_user(inst)
                .is_some_and(|user| is_assumption(user) && f.block_of(user) == f.block_of(inst))
}

pub(super) fn flatten(f: &mut Editor, block: BlockId) -> bool {
    let branch = f.terminator(block);
    let View::CondBr {
        condition,
        if_true,
        if_false,
    } = f.view(branch)
    else {
        return false;
    };
    // For each side: the block that it leaves from for the join, and the join.
    let through = |side: BlockId| match f.view(f.terminator(side)) {
        View::Br(next)
            if f.predecessor_count(side) == 1
                && f.block(side).address.is_none()
                && side != block =>
        {
            Some((side, next))
        }
        _ => None,
    };
    let (sources, join) = match (through(if_true), through(if_false)) {
        (Some((yes, join)), Some((no, other))) if join == other => ([yes, no], join),
        (Some((yes, join)), _) if join == if_false => ([yes, block], join),
        (_, Some((no, join))) if join == if_true => ([block, no], join),
        _ => return false,
    };
    let arms = sources.into_iter().filter(|&source| source != block);
    // Assumptions are left behind, and go with the arms.
    let code = arms
        .flat_map(|arm| f.insts(arm))
        .filter(|&inst| !f.opcode(inst).is_terminator() && !is_hint(f, inst));
    let code: SmallVec<[InstId; 8]> = code.take(2 * BUDGET + 1).collect();
    let store = code
        .last()
        .filter(|&&last| sources.contains(&block) && f.opcode(last) == Opcode::Store)
        .and_then(|&last| Some((last, overwritten(f, last, branch)?)));
    let costs = code.iter().map(|&inst| {
        if store.is_some_and(|store| store.0 == inst) {
            Some(1)
        } else {
            cost(f, inst, branch)
        }
    });
    let budget = if f.predecessor_count(join) == 2 {
        BUDGET
    } else {
        BUDGET / 2
    };
    if code.len() > 2 * BUDGET
        || costs
            .sum::<Option<usize>>()
            .is_none_or(|total| total > budget)
        || f.predecessor_count(join) > WIDE
    {
        return false;
    }
    let choice = |phi| {
        (
            phi,
            sources.map(|source| {
                f.incoming(phi)
                    .value_for(source)
                    .expect("an entry for each edge")
            }),
        )
    };
    let choices: SmallVec<[(InstId, [Value; 2]); 4]> = f.phis(join).map(choice).collect();
    if choices
        .iter()
        .filter(|choice| choice.1[0] != choice.1[1])
        .count()
        > SELECTS.min(budget)
        || !code.is_empty() && is_predictable(f, branch)
    {
        return false;
    }
    let loop_id = LoopId::meet(
        f.module,
        f.back_edge_id(sources[0], join),
        f.back_edge_id(sources[1], join),
    );
    let select = |f: &mut Editor, [yes, no]: [Value; 2], like: Option<InstId>| {
        let chosen = if yes == no {
            return yes;
        } else {
            f.before(branch).select(condition, yes, no)
        };
        if let Some(select) = f.as_inst(chosen) {
            f.set_flags(select, like.map(|phi| f.op(phi).flags).unwrap_or_default());
            [MdKind::PROF, MdKind::UNPREDICTABLE]
                .into_iter()
                .for_each(|kind| f.set_attachment(select, kind, f.attachment(branch, kind)));
        }
        chosen
    };
    code.iter()
        .filter(|&&inst| store.is_none_or(|store| store.0 != inst))
        .for_each(|&inst| lift(f, inst, branch));
    if let Some((store, old)) = store {
        let new = f.operand(store, 0);
        let chosen = select(
            f,
            if sources[0] == block {
                [old, new]
            } else {
                [new, old]
            },
            None,
        );
        f.replace_operand(store, 0, chosen);
        f.set_attachments(store, Default::default());
        lift(f, store, branch);
    }
    // The edge from this block gets the selects; the arms are left unreachable.
    for (phi, values) in choices {
        let chosen = select(f, values, Some(phi));
        let positions = f
            .incoming(phi)
            .blocks()
            .enumerate()
            .filter(|entry| sources.contains(&entry.1));
        positions
            .map(|entry| 2 * entry.0)
            .collect::<SmallVec<[_; 2]>>()
            .into_iter()
            .for_each(|position| f.replace_operand(phi, position, chosen));
    }
    set_terminator(
        f,
        block,
        Opcode::Br,
        &[join.into()],
        sources.into_iter().find(|&source| source != block),
    );
    f.set_back_edge_id(block, join, loop_id);
    true
}
