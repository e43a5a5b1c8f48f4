//! Finds the phis that only combine a value of each trip with what they have, in any order.

use planish_analysis::{LaneOperation, Loop};
use planish_ir::{Code, Editor, Flags, InstId, Intrinsic, Opcode, Value, View};
use smallvec::SmallVec;

use super::users_in_loop;

/// How many instructions one reduction may have.
const MAX_MEMBERS: usize = 64;

pub(in crate::vectorize) struct Reduction {
    pub(in crate::vectorize) phi: InstId,
    /// What combines the lanes. It has the flags that all steps have.
    pub(in crate::vectorize) operation: LaneOperation,
    /// A store of each result to a fixed address.
    pub(in crate::vectorize) store: Option<InstId>,
    /// The minima or maxima whose results depend on the order if they meet a NaN.
    pub(in crate::vectorize) wary_of_nan: SmallVec<[InstId; 1]>,
    /// Whether some trips leave it as it is.
    pub(in crate::vectorize) is_conditional: bool,
    pub(super) members: SmallVec<[InstId; 8]>,
}

/// A phi and all that the loop computes from it.
struct Dependents {
    /// The phi is the first.
    members: SmallVec<[InstId; 8]>,
    /// A store of the phi's next value to a fixed address, which is no member.
    store: Option<InstId>,
}

impl Reduction {
    pub(super) fn of(f: &Editor, lp: &Loop, phi: InstId) -> Option<Reduction> {
        let Dependents { members, store } = Dependents::of(f, lp, phi)?;
        let is_member = |value: Value| value.as_local().is_some_and(|inst| members.contains(&inst));
        let mut common: Option<LaneOperation> = None;
        let mut wary_of_nan = SmallVec::new();
        let mut is_conditional = false;
        for &inst in &members[1..] {
            if is_choice_of_members(f, lp, inst, is_member) {
                is_conditional = true;
                continue;
            }
            let step = accumulation(f, inst, is_member)?;
            let known = common.unwrap_or(step);
            if known.with_flags(step.flags()) != step {
                return None;
            }
            common = Some(step.with_flags(known.flags() & step.flags()));
            let ignores_nan = matches!(
                step.intrinsic(),
                Some(Intrinsic::MinNum | Intrinsic::MaxNum)
            );
            if ignores_nan && !step.flags().contains(Flags::NNAN) {
                wary_of_nan.push(inst);
            }
        }
        let operation = keep_valid_flags(common.filter(|_| is_member(lp.next_value(f, phi)))?);
        Some(Reduction {
            phi,
            operation,
            store,
            wary_of_nan,
            is_conditional,
            members,
        })
    }

    pub(super) fn depends_on_order(&self) -> bool {
        matches!(self.operation.opcode(), Opcode::FAdd | Opcode::FMul)
            && !self.operation.flags().contains(Flags::REASSOC)
    }
}

impl Dependents {
    fn of(f: &Editor, lp: &Loop, phi: InstId) -> Option<Dependents> {
        let next = lp.next_value(f, phi);
        let mut members = SmallVec::<[InstId; 8]>::from_slice(&[phi]);
        let mut store = None;
        let mut searched = 0;
        while let Some(&member) = members.get(searched) {
            searched += 1;
            for user in users_in_loop(f, lp, member) {
                if let View::Store { value, address } = f.view(user) {
                    let is_running_result = value == next
                        && lp.is_invariant(f, address)
                        && lp.always_passes(f.block_of(user));
                    if !is_running_result || store.is_some() {
                        return None;
                    }
                    store = Some(user);
                } else if members.len() == MAX_MEMBERS {
                    return None;
                } else if !members.contains(&user) {
                    members.push(user);
                }
            }
        }
        Some(Dependents { members, store })
    }
}

/// Whether an instruction passes on one of several members, by a condition that is none.
fn is_choice_of_members(
    f: &Editor,
    lp: &Loop,
    inst: InstId,
    is_member: impl Fn(Value) -> bool,
) -> bool {
    match f.view(inst) {
        View::Phi(incoming) => f.block_of(inst) != lp.header && incoming.values().all(is_member),
        View::Select {
            condition,
            if_true,
            if_false,
        } => !is_member(condition) && is_member(if_true) && is_member(if_false),
        _ => false,
    }
}

/// If an instruction combines one member of a cycle with something else, the operation that would
/// combine two such results.
fn accumulation(
    f: &Editor,
    inst: InstId,
    is_member: impl Fn(Value) -> bool,
) -> Option<LaneOperation> {
    let (operation, operands) = LaneOperation::of(f, inst)?;
    let mut positions = (0..operands.len()).filter(|&position| is_member(operands[position]));
    let position = positions.next().filter(|_| positions.next().is_none())?;
    let as_opcode =
        |opcode| LaneOperation::plain(opcode, operation.result()).with_flags(operation.flags());
    match (operation.opcode(), operation.intrinsic(), position) {
        (Opcode::Sub, _, 0) => Some(as_opcode(Opcode::Add)),
        (Opcode::FSub, _, 0) | (_, Some(Intrinsic::FMulAdd), 2) => Some(as_opcode(Opcode::FAdd)),
        _ => operation.reduction().map(|_| operation),
    }
}

/// In another order, a partial result may overflow. A minimum or a maximum is one of its operands.
pub(in crate::vectorize) fn keep_valid_flags(operation: LaneOperation) -> LaneOperation {
    let is_choice = operation.intrinsic().is_some() && operation.reduction().is_some();
    if is_choice {
        operation
    } else {
        operation.without_poison_flags()
    }
}
