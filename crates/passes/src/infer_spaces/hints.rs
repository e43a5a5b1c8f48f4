//! Spells out where a flat pointer is promised to lead, as a cast to that space and one back.

use planish_analysis::Logic;
use planish_builder::Build;
use planish_ir::{Code, Editor, InstId, Intrinsic, Notes, Op, Opcode, Position, Type, Use, Value};
use planish_target::Space;

use super::Spaces;

/// An assumption about a pointer with more uses than this is ignored, as each one looks at all of
/// them.
const ASSUMED_USES: usize = 512;

/// The cast to the specific space, and the one back.
pub(super) type Hint = [InstId; 2];

pub(super) fn add(f: &mut Editor, spaces: Spaces) -> Vec<Hint> {
    let mut hints = Vec::new();
    let promised = f
        .params()
        .chain(f.all_insts())
        .filter(|&inst| f.op(inst).ty == Type::pointer(spaces.flat));
    let promised: Vec<_> = promised
        .filter_map(|inst| Some((inst, spaces.target.promised_space(f, inst)?)))
        .collect();
    // Behind the allocas, so that those stay together.
    let top = f
        .insts(f.entry())
        .find(|&inst| f.opcode(inst) != Opcode::Alloca)
        .expect("a terminator");
    for (pointer, space) in promised {
        let is_early = !f.is_placed(pointer)
            || f.block_of(pointer) == f.entry() && f.comes_before(pointer, top);
        let position = if is_early {
            Position::Before(top)
        } else {
            f.after(pointer)
        };
        hints.push(detour(f, pointer, space, position, |_, _, _| true));
    }
    let is_assume = |&inst: &InstId| {
        f.intrinsic(inst) == Some(Intrinsic::Assume)
            && f.dominator_tree().is_reachable(f.block_of(inst))
    };
    for assume in f.all_insts().filter(is_assume).collect::<Vec<_>>() {
        let Some((space, pointer)) = assumed_space(f, spaces, f.operand(assume, 1)) else {
            continue;
        };
        if let Some(pointer) = pointer
            .as_local()
            .filter(|&pointer| f.use_count(pointer) <= ASSUMED_USES)
        {
            let is_after = |f: &Editor, back: Value, one: Use| match f.opcode(one.user) {
                Opcode::Phi => f.is_available(back, f.terminator(f.block_of_use(one))),
                _ => f.is_available(back, one.user),
            };
            hints.push(detour(f, pointer, space, f.after(assume), is_after));
        }
    }
    hints
}

/// Sends the uses that `wanted` picks through both casts.
fn detour(
    f: &mut Editor,
    pointer: InstId,
    space: u32,
    position: Position,
    wanted: impl Fn(&Editor, Value, Use) -> bool,
) -> Hint {
    let (flat, mut build) = (f.op(pointer).ty, f.at(position, Notes::default()));
    let there = build.insert(
        Op::new(Opcode::AddrSpaceCast, Type::pointer(space)),
        &[pointer.into()],
    );
    let back = build.insert(Op::new(Opcode::AddrSpaceCast, flat), &[there.into()]);
    f.replace_uses_if(pointer, back.into(), |f, one| {
        one.user != there && wanted(f, back.into(), one)
    });
    [there, back]
}

/// Where a pointer leads if the condition holds. What is neither shared nor private is global.
fn assumed_space(f: &Editor, spaces: Spaces, condition: Value) -> Option<(u32, Value)> {
    let denied = |side: Value| match Logic::of(f, side) {
        Logic::Not(question) => spaces.question(f, question.as_local()?),
        _ => None,
    };
    let Logic::And(first, second) = Logic::of(f, condition) else {
        return spaces.question(f, condition.as_local()?);
    };
    let (first, second) = (denied(first)?, denied(second)?);
    let kinds = [first.0, second.0].map(|number| spaces.target.space(number));
    let global = spaces
        .target
        .number_of(Space::Global)
        .filter(|&global| spaces.target.keeps_bits(global))?;
    (first.1 == second.1 && kinds.contains(&Space::Shared) && kinds.contains(&Space::Private))
        .then_some((global, first.1))
}

/// Gives the uses that stayed flat their own pointer again.
pub(super) fn remove(f: &mut Editor, hints: Vec<Hint>) {
    for [there, back] in hints.into_iter().rev() {
        // The first cast is gone if its operand was known to be in that space anyway.
        if f.is_placed(there) && f.is_placed(back) {
            f.replace(back, f.operand(there, 0));
        }
        if f.is_dead(there) {
            f.erase(there);
        }
    }
}
