//! The cheap tests, which turn down most loops, and what a loop's properties ask for.

use planish_analysis::{LaneOperation, Loop};
use planish_ir::{Attr, Code, Editor, InstId, Intrinsic, Opcode};

use super::cost::MAX_LANES;
use super::{Refusal, because};
use crate::Options;

const MAX_INSTRUCTIONS: usize = 600;
const MAX_FORCED_INTERLEAVE: u32 = 16;

/// What the pass may do to a loop that does not ask for it.
#[derive(Clone, Copy)]
pub(super) struct Policy {
    vectorizes: bool,
    interleaves: bool,
}

/// What a loop's properties ask for.
#[derive(Clone, Copy)]
pub(super) struct Hints {
    pub(super) is_forced: bool,
    pub(super) lanes: Option<u32>,
    pub(super) interleave: Option<u32>,
}

impl Policy {
    pub(super) fn new(options: &Options) -> Policy {
        Policy {
            vectorizes: !options.has("vectorize-forced-only"),
            interleaves: !options.has("interleave-forced-only"),
        }
    }
}

pub(super) fn screen(f: &Editor, lp: &Loop, policy: Policy) -> Result<Hints, Refusal> {
    for (count, inst) in lp.insts(f).enumerate() {
        if count == MAX_INSTRUCTIONS {
            return Err(because!("it is too large"));
        }
        screen_instruction(f, inst)?;
    }
    if lp.has_inner_cycle() {
        return Err(because!("it has a cycle in it"));
    }
    let hints = Hints::of(f, lp, policy)?;
    if !hints.is_forced && f.attrs().has_any(&[Attr::OptSize, Attr::MinSize]) {
        return Err(because!("the function is to be small"));
    }
    Ok(hints)
}

fn screen_instruction(f: &Editor, inst: InstId) -> Result<(), Refusal> {
    let op = f.op(inst);
    let is_marker = || {
        matches!(
            f.intrinsic(inst),
            Some(Intrinsic::Assume | Intrinsic::NoAliasScopeDecl)
        )
    };
    match op.opcode {
        _ if op.ty.is_vector() => Err(because!("it works on vectors already")),
        Opcode::Br | Opcode::CondBr | Opcode::Switch | Opcode::Phi => Ok(()),
        Opcode::Load | Opcode::Store if op.is_simple() => Ok(()),
        Opcode::Call if is_marker() || LaneOperation::of(f, inst).is_some() => Ok(()),
        opcode if opcode.is_call() => Err(because!("it has a call")),
        opcode if opcode.is_pure() => Ok(()),
        _ => Err(because!(
            "it has an instruction that is volatile, atomic or otherwise tied to its trip"
        )),
    }
}

impl Hints {
    fn of(f: &Editor, lp: &Loop, policy: Policy) -> Result<Hints, Refusal> {
        let number = |name| lp.number_property(f, name);
        let power_of_two = |name| {
            let count = u32::try_from(number(name)?).ok()?;
            (count.is_power_of_two() && count <= MAX_LANES).then_some(count)
        };
        if number("llvm.loop.isvectorized") == Some(1) {
            return Err(because!(
                "it is the result of vectorising, or what is left after it"
            ));
        }
        let enable = number("llvm.loop.vectorize.enable");
        let lanes = power_of_two("llvm.loop.vectorize.width");
        let is_forced = enable.is_some_and(|enable| enable != 0) || lanes > Some(1);
        let is_forbidden = enable == Some(0) || lanes == Some(1);
        let is_off = !policy.vectorizes || lp.property(f, "llvm.loop.disable_nonforced").is_some();
        if is_forbidden || (is_off && !is_forced) {
            return Err(because!("vectorising is turned off for it"));
        }
        let interleave = match power_of_two("llvm.loop.interleave.count") {
            Some(count) => Some(count.min(MAX_FORCED_INTERLEAVE)),
            None if policy.interleaves => None,
            None => Some(1),
        };
        Ok(Hints {
            is_forced,
            lanes,
            interleave,
        })
    }
}
