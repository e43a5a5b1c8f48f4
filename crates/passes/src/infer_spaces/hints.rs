//! Spells out where a flat pointer is promised to lead, as a cast to that space and one back. The
//! rest of the pass then needs to know only about casts.
//!
//! ```text
//! %shared = call i1 @llvm.nvvm.isspacep.shared(ptr %p)
//! call void @llvm.assume(i1 %shared)
//!                                         %specific = addrspacecast ptr %p to ptr addrspace(3)
//!                                         %flat = addrspacecast ptr addrspace(3) %specific to ptr
//! store i32 0, ptr %p                     store i32 0, ptr %flat
//! ```

use planish_analysis::Logic;
use planish_builder::Build;
use planish_ir::{Code, Editor, InstId, Intrinsic, Notes, Op, Opcode, Position, Type, Value};
use planish_target::Space;

use super::{SpaceTest, Spaces};

/// An assumption about a pointer with more uses than this is ignored, as each one looks at all of
/// them.
const MAX_ASSUMED_USES: usize = 512;

#[derive(Clone, Copy)]
pub(super) struct Hint {
    to_specific: InstId,
    pub(super) to_flat: InstId,
}

impl Hint {
    fn insert(f: &mut Editor, pointer: InstId, space: u32, position: Position) -> Hint {
        let flat = f.op(pointer).ty;
        let cast_to = |ty| Op::new(Opcode::AddrSpaceCast, ty);
        let mut builder = f.at(position, Notes::default());
        let to_specific = builder.insert(cast_to(Type::pointer(space)), &[pointer.into()]);
        let to_flat = builder.insert(cast_to(flat), &[to_specific.into()]);
        Hint {
            to_specific,
            to_flat,
        }
    }
}

pub(super) fn add(f: &mut Editor, spaces: Spaces) -> Vec<Hint> {
    let mut hints = add_for_conventions(f, spaces);
    let is_assume = |&inst: &InstId| {
        f.intrinsic(inst) == Some(Intrinsic::Assume)
            && f.dominator_tree().is_reachable(f.block_of(inst))
    };
    let assumes: Vec<InstId> = f.all_insts().filter(is_assume).collect();
    for assume in assumes {
        hints.extend(add_for_assumption(f, spaces, assume));
    }
    hints
}

/// For the pointers whose space follows from the target's conventions, such as kernel arguments.
fn add_for_conventions(f: &mut Editor, spaces: Spaces) -> Vec<Hint> {
    let is_flat = |&inst: &InstId| f.op(inst).ty == Type::pointer(spaces.flat);
    let with_space = |inst| Some((inst, spaces.target.promised_space(f, inst)?));
    let pointers = f.params().chain(f.all_insts()).filter(is_flat);
    let promised: Vec<(InstId, u32)> = pointers.filter_map(with_space).collect();

    // The allocas at the top of the function stay together.
    let top = f
        .insts(f.entry())
        .find(|&inst| f.opcode(inst) != Opcode::Alloca);
    let top = top.expect("a terminator");
    let mut hints = Vec::new();
    for (pointer, space) in promised {
        let is_above_top = f.opcode(pointer) == Opcode::Param
            || (f.block_of(pointer) == f.entry() && f.comes_before(pointer, top));
        let position = if is_above_top {
            Position::Before(top)
        } else {
            f.after(pointer)
        };
        let hint = Hint::insert(f, pointer, space, position);
        f.replace_uses_if(pointer, hint.to_flat.into(), |_, one| {
            one.user != hint.to_specific
        });
        hints.push(hint);
    }
    hints
}

/// For the uses of a pointer that an assumption about its space dominates.
fn add_for_assumption(f: &mut Editor, spaces: Spaces, assume: InstId) -> Option<Hint> {
    let SpaceTest { pointer, space } = implied_test(f, spaces, f.args(assume)[0])?;
    let pointer = pointer.as_local()?;
    if f.use_count(pointer) > MAX_ASSUMED_USES {
        return None;
    }
    let hint = Hint::insert(f, pointer, space, f.after(assume));
    f.replace_uses_if(pointer, hint.to_flat.into(), |f, one| {
        let place = match f.opcode(one.user) {
            Opcode::Phi => f.terminator(f.block_of_use(one)),
            _ => one.user,
        };
        one.user != hint.to_specific && f.is_available(hint.to_flat.into(), place)
    });
    Some(hint)
}

/// A test that passes if the condition holds.
fn implied_test(f: &Editor, spaces: Spaces, condition: Value) -> Option<SpaceTest> {
    let Logic::And(lhs, rhs) = Logic::of(f, condition) else {
        return spaces.as_test(f, condition.as_local()?);
    };
    // AMD has no test for global memory: that is what is neither shared nor private.
    let failed_test = |side| match Logic::of(f, side) {
        Logic::Not(test) => spaces.as_test(f, test.as_local()?),
        _ => None,
    };
    let (first, second) = (failed_test(lhs)?, failed_test(rhs)?);
    let excluded = [first, second].map(|test| spaces.target.space(test.space));
    let excludes_both = excluded.contains(&Space::Shared) && excluded.contains(&Space::Private);
    let global = spaces.target.number_of(Space::Global)?;
    let is_global =
        first.pointer == second.pointer && excludes_both && spaces.keeps_bits(f, global);
    is_global.then_some(SpaceTest {
        space: global,
        ..first
    })
}

/// Gives the uses that stayed flat their own pointer again.
pub(super) fn remove(f: &mut Editor, hints: Vec<Hint>) {
    for Hint {
        to_specific,
        to_flat,
    } in hints.into_iter().rev()
    {
        // The first cast is gone if its operand was known to be in that space anyway.
        if f.is_placed(to_specific) && f.is_placed(to_flat) {
            f.replace(to_flat, f.operand(to_specific, 0));
        }
        if f.is_dead(to_specific) {
            f.erase(to_specific);
        }
    }
}
