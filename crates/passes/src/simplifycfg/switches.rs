//! Turns a switch into a smaller one, or into a branch.

use planish_analysis::is_dead_end;
use planish_builder::Build;
use planish_ir::{
    BlockId, Code, Editor, HashSet, Int, IntPredicate, Intrinsic, Opcode, Value, View,
};
use planish_transform::{
    BranchWeights, Cases, add_weights, fold_branch, set_terminator, set_weights,
};

use super::MAX_EDGES;

pub(super) fn simplify(f: &mut Editor, block: BlockId) -> bool {
    let View::Switch {
        value,
        default,
        cases,
    } = f.view(f.terminator(block))
    else {
        return false;
    };
    if value.is_undef_or_poison() || is_number(f, value) {
        fold_branch(f, block, cases.block_for(value).unwrap_or(default));
        return true;
    }
    if cases.len() > MAX_EDGES {
        return false;
    }
    let has_simpler_form = cases.len() < 2 || cases.blocks().any(|target| target == default);
    let mut cases = Cases::of(f, block).expect("a switch");
    if has_simpler_form {
        cases.write(f, block, &[]);
        return true;
    }
    if select_to_branch(f, block, &cases) {
        return true;
    }
    if let Some(target) = new_default(f, &cases) {
        cases.replace_default(target);
        cases.write(f, block, &[]);
        return true;
    }
    three_way_comparison_to_branch(f, block, &cases) || range_to_branch(f, block, &cases)
}

fn is_number(f: &Editor, value: Value) -> bool {
    f.module.as_big_int(value).is_some()
}

/// Branches on the condition of a select between two numbers.
///
/// ```text
/// %x = select i1 %c, i32 1, i32 2
/// switch i32 %x, label %other [               br i1 %c, label %one, label %other
///   i32 1, label %one
///   i32 3, label %three ]
/// ```
fn select_to_branch(f: &mut Editor, block: BlockId, cases: &Cases) -> bool {
    let View::Select {
        condition,
        if_true,
        if_false,
    } = f.def(cases.subject)
    else {
        return false;
    };
    if !is_number(f, if_true) || !is_number(f, if_false) {
        return false;
    }
    let operands = [
        condition,
        cases.target_of(if_true).into(),
        cases.target_of(if_false).into(),
    ];
    set_terminator(f, block, Opcode::CondBr, &operands, &[]);
    true
}

/// The target whose cases should become the default, if the old default is never taken. One that
/// is `unreachable` helps the back end, so it is given up only if that leaves two ways.
///
/// ```text
/// switch i32 %x, label %unreachable [         switch i32 %x, label %b [
///   i32 1, label %a                             i32 1, label %a ]
///   i32 2, label %b ]
/// ```
fn new_default(f: &Editor, cases: &Cases) -> Option<BlockId> {
    let width = f.module.scalar_width(f.ty(cases.subject))?;
    let has_every_value = 1usize.checked_shl(width) == Some(cases.cases.len());
    let is_two_way = is_dead_end(f, cases.default) && has_at_most_two_targets(cases);
    if !has_every_value && !is_two_way {
        return None;
    }
    // The cases that stay should be a range, which one comparison tests.
    let first = cases.cases.first()?.target;
    let last = cases.cases.last()?.target;
    let is_range = |target| CaseRange::leading_to(f, cases, target).is_some();
    if is_range(last) && !is_range(first) {
        Some(first)
    } else {
        Some(last)
    }
}

fn has_at_most_two_targets(cases: &Cases) -> bool {
    let first = cases.cases[0].target;
    let targets = cases.cases.iter().map(|case| case.target);
    let mut others = targets.filter(|&target| target != first);
    let second = others.next();
    others.all(|target| Some(target) == second)
}

/// Consecutive values, which may wrap round.
struct CaseRange {
    start: Int,
    length: usize,
}

impl CaseRange {
    /// The values of the cases that lead to `target`, if they are one range.
    fn leading_to(f: &Editor, cases: &Cases, target: BlockId) -> Option<CaseRange> {
        let leading_there = cases.cases.iter().filter(|case| case.target == target);
        let values: HashSet<Int> = leading_there
            .map(|case| f.module.as_int(case.value))
            .collect::<Option<_>>()?;
        let is_start = |&value: &Int| !values.contains(&(value - value.with(1)));
        let mut starts = values.iter().copied().filter(is_start);
        let start = starts.next()?;
        let length = values.len();
        starts
            .next()
            .is_none()
            .then_some(CaseRange { start, length })
    }
}

/// Tests a range of cases that all lead to one block with one comparison.
///
/// ```text
/// switch i32 %x, label %out [                 %offset = add i32 %x, -3
///   i32 3, label %in                          %is = icmp ult i32 %offset, 2
///   i32 4, label %in ]                        br i1 %is, label %in, label %out
/// ```
fn range_to_branch(f: &mut Editor, block: BlockId, cases: &Cases) -> bool {
    let inside = cases.cases[0].target;
    if cases.cases.iter().any(|case| case.target != inside) {
        return false;
    }
    let Some(CaseRange { start, length }) = CaseRange::leading_to(f, cases, inside) else {
        return false;
    };

    let module = f.module;
    let mut builder = f.before(f.terminator(block));
    let mut offset = cases.subject;
    if !start.is_zero() {
        offset = builder.binary(Opcode::Add, offset, module.int_value(-start));
    }
    let length = module.int_value(start.with(length as u128));
    let is_inside = builder.icmp(IntPredicate::Ult, offset, length);
    let operands = [is_inside, inside.into(), cases.default.into()];
    let branch = set_terminator(f, block, Opcode::CondBr, &operands, &[]);

    let case_weights = cases.cases.iter().map(|case| case.weight);
    let inside_weight = case_weights.reduce(add_weights).flatten();
    let weights = BranchWeights::counted([inside_weight, cases.default_weight]);
    set_weights(f, branch, weights);
    true
}

/// Makes one comparison of a three-way comparison whose outcomes lead to only two blocks.
///
/// ```text
/// %order = call i8 @llvm.ucmp(i32 %a, i32 %b)
/// switch i8 %order, label %less [             %is = icmp ult i32 %a, %b
///   i8 0, label %rest                         br i1 %is, label %less, label %rest
///   i8 1, label %rest ]
/// ```
fn three_way_comparison_to_branch(f: &mut Editor, block: BlockId, cases: &Cases) -> bool {
    let Some((intrinsic @ (Intrinsic::SCmp | Intrinsic::UCmp), &[lhs, rhs])) =
        f.as_intrinsic(cases.subject)
    else {
        return false;
    };
    let ty = f.ty(cases.subject);
    let [less, equal, greater] = [-1, 0, 1].map(|order| cases.target_of(f.module.int(ty, order)));
    // An outcome that never happens may go where its neighbour does.
    let reachable_or = |own, neighbour| if is_dead_end(f, own) { neighbour } else { own };
    let [less, equal, greater] = [
        reachable_or(less, equal),
        reachable_or(equal, greater),
        reachable_or(greater, equal),
    ];
    let (predicate, if_true, if_false) = if equal == greater {
        (IntPredicate::Ult, less, equal)
    } else if equal == less {
        (IntPredicate::Ugt, greater, equal)
    } else if less == greater {
        (IntPredicate::Eq, equal, less)
    } else {
        return false;
    };

    let predicate = predicate.with_sign(intrinsic == Intrinsic::SCmp);
    let condition = f.before(f.terminator(block)).icmp(predicate, lhs, rhs);
    let operands = [condition, if_true.into(), if_false.into()];
    set_terminator(f, block, Opcode::CondBr, &operands, &[]);
    true
}
