//! Gathers several comparisons of one integer with constants into one switch.

use planish_analysis::Logic;
use planish_ir::{BlockId, Code, Editor, IntPredicate, Opcode, Value, View};
use planish_transform::{Case, Cases, can_bypass, fold_branch};
use smallvec::{SmallVec, smallvec};

use super::MAX_EDGES;

/// How many instructions of a condition are looked at, its comparisons included.
const MAX_CONDITION_SIZE: usize = 128;

/// Uses what a block's only predecessor has found out about the value that both compare. A block
/// that does nothing but compare becomes a part of the predecessor's switch.
///
/// ```text
/// %is1 = icmp eq i32 %x, 1                    switch i32 %x, label %other [
/// br i1 %is1, label %one, label %next           i32 1, label %one
/// next: %is2 = icmp eq i32 %x, 2                i32 2, label %two ]
///       br i1 %is2, label %two, label %other
/// ```
pub(super) fn merge_with_predecessor(f: &mut Editor, block: BlockId) -> bool {
    let Some(source) = predecessor_with_same_subject(f, block) else {
        return false;
    };
    let (Some(outer), Some(mut inner)) = (Cases::of(f, source), Cases::of(f, block)) else {
        return false;
    };
    if let Some(target) = only_outcome(&outer, &inner, block) {
        fold_branch(f, block, target);
        return true;
    }

    let count_before = inner.cases.len();
    inner
        .cases
        .retain(|case| outer.target_of(case.value) == block);
    if inner.cases.len() < count_before {
        inner.write(f, block, &[]);
        return true;
    }

    let can_go_directly = |next| {
        next != block
            && f.predecessor_count(next) <= MAX_EDGES
            && can_bypass(f, source, block, next)
    };
    if !only_compares(f, block) || !f.successors(block).all(can_go_directly) {
        return false;
    }
    combine(outer, inner, block).write(f, source, &[block]);
    true
}

/// The one block that leads to this one, if both compare the same value with not too many cases.
fn predecessor_with_same_subject(f: &Editor, block: BlockId) -> Option<BlockId> {
    let source = f.predecessors(block).next()?;
    let subject = Cases::subject_of(f, block)?;
    if source == block || Cases::subject_of(f, source) != Some(subject) {
        return None;
    }
    let is_small = |block| f.operands(f.terminator(block)).len() < MAX_EDGES;
    let is_only_source = || f.predecessors(block).all(|other| other == source);
    (is_small(source) && is_small(block) && is_only_source()).then_some(source)
}

/// Where `inner`, which ends `block`, goes for all values that `outer` sends there.
fn only_outcome(outer: &Cases, inner: &Cases, block: BlockId) -> Option<BlockId> {
    if outer.default == block {
        return None;
    }
    let arriving = outer.cases.iter().filter(|case| case.target == block);
    let mut targets = arriving.map(|case| inner.target_of(case.value));
    let first = targets.next()?;
    targets.all(|target| target == first).then_some(first)
}

/// Whether a block is only a switch, or only a branch with its comparison.
fn only_compares(f: &Editor, block: BlockId) -> bool {
    let terminator = f.terminator(block);
    let first = f.first_inst(block).expect("a terminator");
    first == terminator
        || (f.opcode(terminator) == Opcode::CondBr
            && f.next_inst(first) == Some(terminator)
            && f.only_user(first) == Some(terminator))
}

/// The cases that do the work of `outer` and then of `inner`, which ends `block`.
fn combine(mut outer: Cases, mut inner: Cases, block: BlockId) -> Cases {
    for case in &mut outer.cases {
        if case.target == block {
            case.target = inner.target_of(case.value);
        }
    }
    if outer.default == block {
        let is_new = |case: &Case| outer.cases.iter().all(|known| known.value != case.value);
        inner.cases.retain(is_new);
        outer.cases.extend(inner.cases);
        outer.default = inner.default;
        // The weights of two branches need not have the same scale.
        outer.default_weight = None;
    }
    outer
}

/// Makes a switch of a branch on `x == 1 || x == 5 || ...`, or on `x != 1 && x != 5 && ...`.
///
/// ```text
/// %is1 = icmp eq i32 %x, 1                    switch i32 %x, label %no [
/// %is5 = icmp eq i32 %x, 5                      i32 1, label %yes
/// %any = or i1 %is1, %is5                       i32 5, label %yes ]
/// br i1 %any, label %yes, label %no
/// ```
pub(super) fn from_comparisons(f: &mut Editor, block: BlockId) -> bool {
    let View::CondBr {
        condition,
        if_true,
        if_false,
    } = f.view(f.terminator(block))
    else {
        return false;
    };
    let (predicate, target, default) = match Logic::of(f, condition) {
        Logic::Or(..) => (IntPredicate::Eq, if_true, if_false),
        Logic::And(..) => (IntPredicate::Ne, if_false, if_true),
        _ => return false,
    };
    let Some((subject, constants)) = compared_constants(f, condition, predicate) else {
        return false;
    };
    let as_case = |value| Case {
        value,
        target,
        weight: None,
    };
    let cases = Cases {
        subject,
        default,
        default_weight: None,
        cases: constants.into_iter().map(as_case).collect(),
    };
    cases.write(f, block, &[]);
    true
}

/// The value that all leaves of a condition compare, and the distinct constants. The leaves have
/// the `wanted` predicate, and are joined by `or` for `eq` and by `and` for `ne`.
fn compared_constants(
    f: &Editor,
    condition: Value,
    wanted: IntPredicate,
) -> Option<(Value, Vec<Value>)> {
    let mut subject = None;
    let mut constants = Vec::new();
    let mut pending: SmallVec<[Value; 8]> = smallvec![condition];
    for _ in 0..MAX_CONDITION_SIZE {
        let Some(part) = pending.pop() else {
            return Some((subject?, constants));
        };
        if let (Logic::Or(first, second), IntPredicate::Eq)
        | (Logic::And(first, second), IntPredicate::Ne) = (Logic::of(f, part), wanted)
        {
            pending.extend([second, first]);
            continue;
        }
        let View::ICmp {
            predicate,
            lhs,
            rhs,
        } = f.def(part)
        else {
            return None;
        };
        let has_same_subject = *subject.get_or_insert(lhs) == lhs;
        if predicate != wanted || !has_same_subject || f.module.as_int(rhs).is_none() {
            return None;
        }
        if !constants.contains(&rhs) {
            constants.push(rhs);
        }
    }
    None
}
