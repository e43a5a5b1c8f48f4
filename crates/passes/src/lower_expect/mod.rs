//! `lower-expect`: replaces `llvm.expect` by its value, and gives its hint to the branches,
//! switches and selects that test it.
//!
//! ```text
//! %e = call i1 @llvm.expect.i1(i1 %c, i1 true)
//! br i1 %e, label %hot, label %cold           br i1 %c, label %hot, label %cold, !prof !0
//! ```
//!
//! Linear in the size of the function.

use planish_ir::{Code, Editor, EntityRef, InstId, Intrinsic, Use, Value, View};
use planish_transform::{BranchWeights, set_weights};
use smallvec::SmallVec;

/// The weights that LLVM gives a hint without a probability.
const LIKELY_WEIGHT: u32 = 2000;
const UNLIKELY_WEIGHT: u32 = 1;

pub(crate) fn run(f: &mut Editor) {
    for inst in (0..f.inst_count()).map(InstId::new) {
        if f.is_placed(inst)
            && let Some(Intrinsic::Expect | Intrinsic::ExpectWithProbability) = f.intrinsic(inst)
        {
            lower(f, inst);
        }
    }
}

fn lower(f: &mut Editor, call: InstId) {
    let args = f.args(call);
    let value = args[0];
    let expected = args[1];
    let probability = args
        .get(2)
        .and_then(|&arg| planish_fold::to_float(f.module, arg))
        .map(|float| float.to_f64());
    if f.module.as_int(expected).is_some() {
        for test in tests_of(f, call, expected) {
            if let Some(weights) = expected_weights(f, test, probability) {
                set_weights(f, test.user, Some(weights));
            }
        }
    }
    f.replace(call, value);
}

/// An instruction whose first operand is expected to be a constant.
#[derive(Clone, Copy)]
struct Test {
    user: InstId,
    expected: Value,
}

/// What may choose by the result of the call, directly or through a comparison with a constant.
fn tests_of(f: &Editor, call: InstId, expected: Value) -> SmallVec<[Test; 2]> {
    let first_operand_users = |inst| {
        let first_operands = f.uses(inst).filter(|site| site.index == 0);
        first_operands.map(|Use { user, .. }| user)
    };
    let mut tests = SmallVec::new();
    for user in first_operand_users(call) {
        let View::ICmp { rhs, .. } = f.view(user) else {
            tests.push(Test { user, expected });
            continue;
        };
        if rhs.is_constant()
            && let Some(expected) = planish_fold::fold(f.module, f.op(user), &[expected, rhs])
        {
            tests.extend(first_operand_users(user).map(|user| Test { user, expected }));
        }
    }
    tests
}

/// `None` unless the test is a branch, a switch or a select.
fn expected_weights(f: &Editor, test: Test, probability: Option<f64>) -> Option<BranchWeights> {
    let (outcome_count, likely_outcome) = match f.view(test.user) {
        View::Switch { cases, .. } => {
            // The default comes first.
            let case = cases.values().position(|case| case == test.expected);
            (cases.len() + 1, case.map_or(0, |case| case + 1))
        }
        View::CondBr { .. } | View::Select { .. } if test.expected == Value::FALSE => (2, 1),
        View::CondBr { .. } | View::Select { .. } => (2, 0),
        _ => return None,
    };
    let (likely, unlikely) = match probability {
        Some(probability) => {
            let others = (outcome_count - 1).max(1) as f64;
            (
                as_weight(probability),
                as_weight((1.0 - probability) / others),
            )
        }
        None => (LIKELY_WEIGHT, UNLIKELY_WEIGHT),
    };
    let mut counts = SmallVec::from_elem(unlikely, outcome_count);
    counts[likely_outcome] = likely;
    Some(BranchWeights {
        counts,
        are_expected: true,
    })
}

/// Scales a probability to a weight from 1 to `i32::MAX`.
fn as_weight(probability: f64) -> u32 {
    (probability.clamp(0.0, 1.0) * f64::from(i32::MAX - 1)).ceil() as u32 + 1
}
