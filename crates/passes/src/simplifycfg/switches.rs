//! Making switches out of comparisons, and comparisons out of switches.

use planish_analysis::Logic;
use planish_builder::Build;
use planish_ir::{
    BlockId, Code, Editor, HashSet, Int, IntPredicate, Intrinsic, Opcode, Value, View,
};

use super::WIDE;
use super::cases::{Case, Cases, compared};
use crate::cfg::{can_bypass, fold_branch, is_dead_end, set_terminator};
use crate::weights::set_weights;

fn target(cases: &Cases, value: Value) -> BlockId {
    cases
        .cases
        .iter()
        .find(|case| case.value == value)
        .unwrap_or(&cases.default)
        .block
}

pub(super) fn simplify(f: &mut Editor, block: BlockId) -> bool {
    let View::Switch {
        value,
        default,
        cases: pairs,
    } = f.view(f.terminator(block))
    else {
        return false;
    };
    if value.is_undef_or_poison() {
        fold_branch(f, block, default);
        return true;
    }
    let (is_trivial, is_wide) = (
        pairs.len() < 2 || pairs.blocks().any(|case| case == default),
        pairs.len() > WIDE,
    );
    let Some(mut cases) = Cases::of(f, block).filter(|_| !is_wide || value.is_constant()) else {
        return false;
    };
    let is_number = |value| f.module.as_big_int(value).is_some();
    let every_value = f
        .module
        .scalar_width(f.ty(value))
        .and_then(|width| 1usize.checked_shl(width));
    match f.def(value) {
        _ if is_number(value) => fold_branch(f, block, target(&cases, value)),
        _ if is_trivial => cases.write(f, block, None),
        View::Select {
            condition,
            if_true,
            if_false,
        } if is_number(if_true) && is_number(if_false) => {
            let [yes, no] = [if_true, if_false].map(|value| target(&cases, value).into());
            set_terminator(f, block, Opcode::CondBr, &[condition, yes, no], None);
        }
        // No value is left for the default, or none may be: a case can take its place.
        _ if every_value == Some(cases.cases.len())
            || is_dead_end(f, default) && has_two_targets(&cases) =>
        {
            let last = cases.cases[cases.cases.len() - 1];
            let run =
                |block| is_run(f, cases.cases.iter().filter(|case| case.block == block)).is_some();
            let kept = if run(last.block) && !run(cases.cases[0].block) {
                cases.cases[0]
            } else {
                last
            };
            cases.default = Case { value, ..kept };
            cases.write(f, block, None);
        }
        _ => return from_order(f, block, &cases) || to_range(f, block, &cases),
    }
    true
}

fn has_two_targets(cases: &Cases) -> bool {
    let mut others = cases
        .cases
        .iter()
        .map(|case| case.block)
        .filter(|&block| block != cases.cases[0].block);
    others
        .next()
        .is_none_or(|second| others.all(|block| block == second))
}

/// The first value and the count, if the cases' values follow each other, perhaps wrapping round.
fn is_run<'a>(f: &Editor, cases: impl Iterator<Item = &'a Case>) -> Option<(Int, usize)> {
    let values: HashSet<Int> = cases
        .map(|case| f.module.as_int(case.value))
        .collect::<Option<_>>()?;
    let mut starts = values
        .iter()
        .filter(|&&value| !values.contains(&(value - value.with(1))));
    starts
        .next()
        .filter(|_| starts.next().is_none())
        .map(|&start| (start, values.len()))
}

/// One comparison for a run of values that all go to one block.
fn to_range(f: &mut Editor, block: BlockId, cases: &Cases) -> bool {
    let inside = cases.cases[0].block;
    let Some((start, count)) = cases
        .cases
        .iter()
        .all(|case| case.block == inside)
        .then(|| is_run(f, cases.cases.iter()))
        .flatten()
    else {
        return false;
    };
    let (module, value, switch) = (f.module, cases.default.value, f.terminator(block));
    let mut builder = f.before(switch);
    let offset = if start.is_zero() {
        value
    } else {
        builder.binary(Opcode::Add, value, module.int_value(-start))
    };
    let within = builder.icmp(
        IntPredicate::Ult,
        offset,
        module.int_value(start.with(count as u128)),
    );
    let branch = set_terminator(
        f,
        block,
        Opcode::CondBr,
        &[within, inside.into(), cases.default.block.into()],
        None,
    );
    let weight = cases
        .cases
        .iter()
        .try_fold(0u32, |sum, case| Some(sum.saturating_add(case.weight?)));
    set_weights(f, branch, [weight, cases.default.weight].into_iter());
    true
}

/// One comparison for a switch on a three-way one that has two outcomes.
fn from_order(f: &mut Editor, block: BlockId, cases: &Cases) -> bool {
    use IntPredicate::*;
    let value = cases.default.value;
    let Some((order @ (Intrinsic::SCmp | Intrinsic::UCmp), &[lhs, rhs])) = f.as_intrinsic(value)
    else {
        return false;
    };
    let [less, equal, greater] =
        [-1, 0, 1].map(|outcome| target(cases, f.module.int(f.ty(value), outcome)));
    let or = |block, other| if is_dead_end(f, block) { other } else { block };
    let [less, equal, greater] = [or(less, equal), or(equal, greater), or(greater, equal)];
    let (predicate, yes, no) = match () {
        _ if equal == greater => (Ult, less, equal),
        _ if less == equal => (Ugt, greater, equal),
        _ if less == greater => (Eq, equal, less),
        _ => return false,
    };
    let switch = f.terminator(block);
    let condition = f
        .before(switch)
        .icmp(predicate.with_sign(order == Intrinsic::SCmp), lhs, rhs);
    set_terminator(
        f,
        block,
        Opcode::CondBr,
        &[condition, yes.into(), no.into()],
        None,
    );
    true
}

/// Uses what the only predecessor has found out about the same value. A block that does nothing but
/// compare becomes part of the predecessor's switch.
pub(super) fn merge_into_predecessor(f: &mut Editor, block: BlockId) -> bool {
    let Some((source, value)) = f.predecessors(block).next().zip(compared(f, block)) else {
        return false;
    };
    let is_small = |block| f.operands(f.terminator(block)).len() < WIDE;
    if source == block
        || compared(f, source) != Some(value)
        || !is_small(source)
        || !is_small(block)
        || f.predecessors(block).any(|other| other != source)
    {
        return false;
    }
    let Some((mut outer, mut inner)) = Cases::of(f, source).zip(Cases::of(f, block)) else {
        return false;
    };
    let (by_default, count) = (outer.default.block == block, inner.cases.len());
    inner
        .cases
        .retain(|case| target(&outer, case.value) == block);
    let mut arriving = outer
        .cases
        .iter()
        .filter(|case| case.block == block)
        .map(|case| target(&inner, case.value));
    if let Some(only) = arriving
        .next()
        .filter(|&first| !by_default && arriving.all(|other| other == first))
    {
        fold_branch(f, block, only);
        return true;
    }
    if inner.cases.len() < count {
        inner.write(f, block, None);
        return true;
    }
    let terminator = f.terminator(block);
    let only_compares = f.insts(block).all(|inst| {
        inst == terminator
            || f.only_user(inst) == Some(terminator)
                && f.opcode(inst) == Opcode::ICmp
                && f.operand(inst, 0) == value
                && f.opcode(terminator) == Opcode::CondBr
    });
    if !only_compares
        || !f.successors(block).all(|next| {
            next != block && f.predecessor_count(next) <= WIDE && can_bypass(f, source, block, next)
        })
    {
        return false;
    }
    outer
        .cases
        .iter_mut()
        .filter(|case| case.block == block)
        .for_each(|case| case.block = target(&inner, case.value));
    if by_default {
        inner
            .cases
            .retain(|case| outer.cases.iter().all(|known| known.value != case.value));
        outer.default = inner.default;
        outer.cases.extend(inner.cases);
        outer.default.weight = None;
    }
    outer.write(f, source, Some(block));
    true
}

/// A switch for `x == 1 || x == 5 || ...`, or for its negation.
pub(super) fn from_comparisons(f: &mut Editor, block: BlockId) -> bool {
    const MOST: usize = 64;
    let View::CondBr {
        condition,
        if_true,
        if_false,
    } = f.view(f.terminator(block))
    else {
        return false;
    };
    let (predicate, matched, default) = match Logic::of(f, condition) {
        Logic::Or(..) => (IntPredicate::Eq, if_true, if_false),
        Logic::And(..) => (IntPredicate::Ne, if_false, if_true),
        _ => return false,
    };
    let (mut pending, mut cases, mut subject) = (vec![condition], Vec::<Case>::new(), None);
    for _ in 0..2 * MOST {
        let Some(part) = pending.pop() else { break };
        match (Logic::of(f, part), f.def(part)) {
            (Logic::Or(a, b), _) if predicate == IntPredicate::Eq => pending.extend([b, a]),
            (Logic::And(a, b), _) if predicate == IntPredicate::Ne => pending.extend([b, a]),
            (
                _,
                View::ICmp {
                    predicate: own,
                    lhs,
                    rhs,
                },
            ) if own == predicate
                && f.module.as_int(rhs).is_some()
                && *subject.get_or_insert(lhs) == lhs =>
            {
                cases.extend(cases.iter().all(|case| case.value != rhs).then_some(Case {
                    value: rhs,
                    block: matched,
                    weight: None,
                }));
            }
            _ => return false,
        }
    }
    let Some(value) = subject.filter(|_| pending.is_empty()) else {
        return false;
    };
    Cases {
        default: Case {
            value,
            block: default,
            weight: None,
        },
        cases,
    }
    .write(f, block, None);
    true
}
