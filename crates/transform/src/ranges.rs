//! Replaces what the ranges on a path decide: values, comparisons, branches, operands of phis and
//! cases of switches.
//!
//! ```text
//! %zero = icmp eq i32 %x, 0
//! br i1 %zero, label %join, label %other
//! join: %r = phi [%x, %entry], ...            join: %r = phi [0, %entry], ...
//! ```
//!
//! All changes are planned before any is made, so the facts about each value are worked out once.

use planish_analysis::{Analyses, Comparison, Facts, equal_to_null_is_null};
use planish_ir::{BlockId, Code, Editor, InstId, IntPredicate, Opcode, Type, Use, Value, View};
use smallvec::SmallVec;

use crate::{Cases, fold_branch, remove_unreachable};

/// Larger switches keep their cases.
const MAX_CASES: usize = 256;
/// A switch with a case for every possible value gives its default to one of them, if there are at
/// most this many. With more, an unreachable default serves the back end better.
const MAX_EXHAUSTIVE_CASES: usize = 4;

/// What becomes of one instruction.
enum Change {
    Constant(Value),
    Jump(BlockId),
    FewerCases(Cases),
}

/// Makes every change that the facts about the function as it is now allow.
pub fn fold_by_ranges(f: &mut Editor) {
    let facts = f.facts();
    let mut changes = Vec::new();
    let mut phi_operands = Vec::new();
    for &block in f.dominator_tree().order() {
        for inst in f.insts(block) {
            if let Some(change) = plan(f, &facts, inst) {
                changes.push((inst, change));
            } else if f.opcode(inst) == Opcode::Phi {
                plan_phi_operands(f, inst, &mut phi_operands);
            }
        }
    }

    // These come first, because removing an edge reorders the entries of phis.
    for (Use { user, index }, constant) in phi_operands {
        f.replace_operand(user, index, constant);
    }
    let mut has_cut_edges = false;
    for (inst, change) in changes {
        if f.is_placed(inst) {
            has_cut_edges |= f.opcode(inst).is_terminator();
            apply(f, inst, change);
        }
    }
    if has_cut_edges {
        remove_unreachable(f);
    }
}

fn apply(f: &mut Editor, inst: InstId, change: Change) {
    match change {
        Change::Constant(constant) => {
            f.replace_uses(inst, constant);
            f.erase_if_dead(inst.into());
        }
        Change::Jump(target) => fold_branch(f, f.block_of(inst), target),
        Change::FewerCases(mut cases) => {
            // An earlier change may have replaced it.
            cases.subject = f.operand(inst, 0);
            cases.write_as_switch(f, f.block_of(inst), &[]);
        }
    }
}

fn plan(f: &Editor, facts: &Facts, inst: InstId) -> Option<Change> {
    match f.view(inst) {
        View::ICmp {
            predicate,
            lhs,
            rhs,
        } if f.op(inst).ty == Type::I1 => {
            let truth = facts.compare(f, predicate, lhs, rhs, inst)?;
            Some(Change::Constant(Value::bool(truth)))
        }
        View::CondBr {
            condition,
            if_true,
            if_false,
        } => {
            let is_true = known_constant(f, facts, condition, inst)? == Value::TRUE;
            Some(Change::Jump(if is_true { if_true } else { if_false }))
        }
        View::Switch { .. } => plan_switch(f, facts, inst),
        _ if f.use_count(inst) > 0 && f.is_removable(inst) => {
            known_constant(f, facts, inst.into(), inst).map(Change::Constant)
        }
        _ => None,
    }
}

/// The one number that an integer can be at `at`.
fn known_constant(f: &Editor, facts: &Facts, value: Value, at: InstId) -> Option<Value> {
    let ty = f.ty(value);
    if !ty.is_int() {
        return None;
    }
    match facts.known(f, value, at)?.constant() {
        Some(number) => Some(f.module.int_value(number)),
        None if ty == Type::I1 => facts.truth(f, value, at).map(Value::bool),
        None => None,
    }
}

/// Drops the cases that cannot match, and the default if one of the others must.
///
/// ```text
/// %bit = and i32 %x, 1
/// switch i32 %bit, label %other [             switch i32 %bit, label %odd [
///   i32 0, label %even                          i32 0, label %even ]
///   i32 1, label %odd
///   i32 2, label %never ]
/// ```
fn plan_switch(f: &Editor, facts: &Facts, switch: InstId) -> Option<Change> {
    let View::Switch {
        value,
        default,
        cases,
    } = f.view(switch)
    else {
        return None;
    };
    if cases.len() > MAX_CASES {
        return None;
    }
    let mut possible = SmallVec::<[Value; 32]>::new();
    for (case, target) in cases.iter() {
        match facts.compare(f, IntPredicate::Eq, value, case, switch) {
            Some(true) => return Some(Change::Jump(target)),
            Some(false) => {}
            None => possible.push(case),
        }
    }
    let Some(&last) = possible.last() else {
        return Some(Change::Jump(default));
    };
    let is_exhaustive = is_always_among(f, facts, value, &possible, switch);
    if !is_exhaustive && possible.len() == cases.len() {
        return None;
    }
    let mut fewer = Cases::of(f, f.block_of(switch))?;
    fewer.cases.retain(|case| possible.contains(&case.value));
    if is_exhaustive {
        fewer.replace_default(fewer.target_of(last));
    }
    Some(Change::FewerCases(fewer))
}

/// Whether a value can be no other number than these, which are distinct.
fn is_always_among(f: &Editor, facts: &Facts, value: Value, numbers: &[Value], at: InstId) -> bool {
    let Some(known) = facts.known(f, value, at) else {
        return false;
    };
    let count = numbers
        .iter()
        .filter_map(|&number| f.module.as_u64(number))
        .filter(|&number| known.contains(number))
        .count();
    if !(1..=MAX_EXHAUSTIVE_CASES).contains(&count) {
        return false;
    }
    // It is enough that the range, or the unknown bits, leave room for no more than these.
    let span = (known.umax() - known.umin()).min(known.smax().abs_diff(known.smin()));
    let unknown_bits = (known.possible_ones() & !known.bits().one).count_ones();
    span < count as u64 || unknown_bits <= count.ilog2()
}

/// Adds the operands of a phi that are constants on their edges.
fn plan_phi_operands(f: &Editor, phi: InstId, planned: &mut Vec<(Use, Value)>) {
    for (entry, (value, source)) in f.incoming(phi).iter().enumerate() {
        if let Some(constant) = constant_on_edge(f, value, source, f.block_of(phi)) {
            let operand = Use {
                user: phi,
                index: 2 * entry,
            };
            planned.push((operand, constant));
        }
    }
}

/// The constant that a branch shows a value to be on one of its edges.
fn constant_on_edge(f: &Editor, value: Value, from: BlockId, to: BlockId) -> Option<Value> {
    let View::CondBr {
        condition,
        if_true,
        if_false,
    } = f.view(f.terminator(from))
    else {
        return None;
    };
    if value.is_constant() || if_true == if_false {
        return None;
    }
    let truth = to == if_true;
    if value == condition {
        return Some(Value::bool(truth));
    }
    let comparison = Comparison::of(f, condition, truth)?;
    if comparison.predicate != IntPredicate::Eq || comparison.lhs != value {
        return None;
    }
    // Equal pointers may differ in what they can access, but null can access nothing.
    let constant = comparison.rhs;
    let is_null = f.module.is_zero(constant) && equal_to_null_is_null(f, f.ty(constant));
    (is_null || f.module.as_int(constant).is_some()).then_some(constant)
}
