//! Replaces `llvm.expect` by its value, and gives its hint to the branches that test it.
//!
//! ```text
//! %e = call i1 @llvm.expect.i1(i1 %c, i1 true)
//! br i1 %e, label %hot, label %cold           br i1 %c, label %hot, label %cold, !prof !0
//! ```
//!
//! Linear in the size of the function.

use planish_ir::{Code, Editor, EntityRef, InstId, Intrinsic, Opcode, Value, View};

use crate::weights::set_expected_weights;

/// The odds that LLVM gives a hint without a probability.
const ODDS: (u32, u32) = (2000, 1);

pub(crate) fn run(f: &mut Editor) {
    for call in (0..f.inst_count()).map(InstId::new) {
        if f.is_placed(call)
            && matches!(
                f.intrinsic(call),
                Some(Intrinsic::Expect | Intrinsic::ExpectWithProbability)
            )
        {
            let (value, expected) = (f.operand(call, 1), f.operand(call, 2));
            let probability = f
                .args(call)
                .get(2)
                .and_then(|&arg| planish_fold::to_float(f.module, arg))
                .map(|float| float.to_f64());
            if f.module.as_int(expected).is_some() {
                weigh_users(f, call, expected, probability);
            }
            f.replace(call, value);
        }
    }
}

/// Follows a comparison with a constant, to what chooses by it.
fn weigh_users(f: &mut Editor, call: InstId, expected: Value, probability: Option<f64>) {
    let mut choices: Vec<(InstId, Value)> = Vec::new();
    for user in f.users(call) {
        let (source, outcome) = match f.view(user) {
            View::ICmp { rhs, .. } if rhs.is_constant() => (
                user,
                planish_fold::fold(f.module, f.op(user), &[expected, rhs]),
            ),
            _ => (call, Some(expected)),
        };
        let users = if source == call {
            vec![user]
        } else {
            f.users(user).collect()
        };
        choices.extend(
            users
                .into_iter()
                .filter(|&user| f.operand(user, 0) == source.into())
                .filter_map(|user| Some((user, outcome?))),
        );
    }
    for (choice, outcome) in choices {
        let (count, likely) = match f.view(choice) {
            View::Switch { cases, .. } => (
                cases.len() + 1,
                cases
                    .values()
                    .position(|case| case == outcome)
                    .map_or(0, |case| case + 1),
            ),
            _ if matches!(f.opcode(choice), Opcode::CondBr | Opcode::Select) => {
                (2, usize::from(outcome == Value::FALSE))
            }
            _ => continue,
        };
        let scaled = |share: f64| (share * f64::from(i32::MAX - 1)).ceil() as u32 + 1;
        let (hot, cold) = probability.map_or(ODDS, |share| {
            (
                scaled(share),
                scaled((1.0 - share) / (count.max(2) - 1) as f64),
            )
        });
        set_expected_weights(
            f,
            choice,
            (0..count).map(|index| if index == likely { hot } else { cold }),
        );
    }
}
