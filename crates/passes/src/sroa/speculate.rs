//! Moves accesses and GEPs from behind a phi or a select of pointers to before it, so that each
//! names one slot.
//!
//! A load is added only where it is sure to be harmless. Otherwise a select can become a branch.

use std::cmp::Reverse;

use planish_analysis::{can_split_block_at, is_safe_to_load};
use planish_builder::{Build, Builder};
use planish_ir::{
    About, BlockId, Code, Editor, HashMap, InstId, Name, Op, Opcode, Position, Type, Use, Value,
    View,
};
use planish_transform::{add_phi_of, copy_outcome_hints, notes_for_all, notes_like};
use smallvec::SmallVec;

use super::merges::{Choice, as_extended_boolean};

/// How far below a phi its loads may be.
const MAX_LOAD_DISTANCE: usize = 256;

/// Whether a select may become a branch.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum ControlFlow {
    #[default]
    Modify,
    Preserve,
}

/// Whether [`remove`] can remove a phi or a select.
pub(super) fn can_remove(f: &Editor, merge: InstId, control_flow: ControlFlow) -> bool {
    if f.opcode(merge) == Opcode::Phi {
        return load_for_edges(f, merge).is_some();
    }
    f.uses(merge).all(|Use { user, index }| {
        let is_access = matches!(
            (f.opcode(user), index),
            (Opcode::Load, 0) | (Opcode::Store, 1)
        );
        let may_branch = || control_flow == ControlFlow::Modify && can_split_block_at(f, user);
        is_access && f.op(user).is_unordered() && (may_branch() || can_load_both(f, merge, user))
    })
}

/// Gives the number of instructions that were moved to new blocks.
pub(super) fn remove(f: &mut Editor, merge: InstId) -> usize {
    let mut moved_count = 0;
    if f.opcode(merge) == Opcode::Phi {
        load_on_edges(f, merge);
    } else {
        // Splitting a block from its end moves each instruction once.
        let mut accesses: Vec<InstId> = f.users(merge).collect();
        accesses.sort_unstable_by_key(|&access| Reverse((f.block_of(access), f.rank(access))));
        for access in accesses {
            if can_load_both(f, merge, access) {
                load_both(f, merge, access);
            } else {
                moved_count +=
                    std::iter::successors(Some(access), |&inst| f.next_inst(inst)).count();
                branch_around(f, merge, access);
            }
        }
    }
    f.erase(merge);
    moved_count
}

/// An undefined pointer needs no load, since the old one was undefined behaviour there.
fn build_load(builder: &mut Builder, load: Op, pointer: Value) -> Value {
    if pointer.is_undef_or_poison() {
        return Value::poison(load.ty);
    }
    builder.insert(load, &[pointer]).into()
}

fn can_add_load(f: &Editor, load: Op, pointer: Value, at: InstId) -> bool {
    pointer.is_undef_or_poison() || is_safe_to_load(f, pointer, load.ty, load.align(), at)
}

fn can_load_both(f: &Editor, select: InstId, access: InstId) -> bool {
    let arms = &f.operands(select)[1..];
    let op = f.op(access);
    op.opcode == Opcode::Load && arms.iter().all(|&arm| can_add_load(f, op, arm, access))
}

/// Loads from both arms of a select.
///
/// ```text
/// %p = select i1 %c, ptr %a, ptr %b           %x = load i32, ptr %a
/// %v = load i32, ptr %p                       %y = load i32, ptr %b
///                                             %v = select i1 %c, i32 %x, i32 %y
/// ```
fn load_both(f: &mut Editor, select: InstId, load: InstId) {
    let op = f.op(load);
    let value = map_choices(f, select, load, op.ty, |builder, pointer| {
        build_load(builder, op, pointer)
    });
    f.pass_name(load, value);
    f.replace(load, value);
}

/// The load that all users of a phi do, if they are sure to follow it with no write between.
fn load_after_phi(f: &Editor, phi: InstId) -> Option<Op> {
    let mut first_load = None;
    let mut unseen_uses = f.use_count(phi);
    let following = std::iter::successors(f.next_inst(phi), |&inst| f.next_inst(inst));
    for inst in following.take(MAX_LOAD_DISTANCE) {
        let op = f.op(inst);
        if op.opcode != Opcode::Load || f.operand(inst, 0) != phi.into() {
            if f.effects(inst).is_observable() {
                break;
            }
            continue;
        }
        let first = *first_load.get_or_insert(op);
        if !op.is_simple() || op.ty != first.ty {
            break;
        }
        unseen_uses -= 1;
        if unseen_uses == 0 {
            return Some(first);
        }
    }
    None
}

/// Whether an instruction can be put at the end of a block, and then comes after all that the block
/// does.
fn ends_in_plain_branch(f: &Editor, block: BlockId) -> bool {
    matches!(
        f.opcode(f.terminator(block)),
        Opcode::Br | Opcode::CondBr | Opcode::Switch | Opcode::IndirectBr
    )
}

/// The load that can be put in each predecessor, in place of all users of a phi.
fn load_for_edges(f: &Editor, phi: InstId) -> Option<Op> {
    let load = load_after_phi(f, phi)?;
    let can_load_in = |(pointer, source): (Value, BlockId)| {
        let end = f.terminator(source);
        let is_sure_to_be_loaded = f.opcode(end) == Opcode::Br;
        ends_in_plain_branch(f, source)
            && (is_sure_to_be_loaded || can_add_load(f, load, pointer, end))
    };
    f.incoming(phi).iter().all(can_load_in).then_some(load)
}

/// Loads in the predecessors of a phi's block.
///
/// ```text
/// %p = phi ptr [%a, %left], [%b, %right]      left:  %x = load i32, ptr %a
/// %v = load i32, ptr %p                       right: %y = load i32, ptr %b
///                                             %v = phi i32 [%x, %left], [%y, %right]
/// ```
fn load_on_edges(f: &mut Editor, phi: InstId) {
    let op = load_for_edges(f, phi).expect("a phi that can be removed");
    let loads: Vec<InstId> = f.users(phi).collect();
    let notes = notes_for_all(f, &loads);
    let value = map_choices(f, phi, loads[0], op.ty, |builder, pointer| {
        // A load that may run where the old ones did not keeps none of their promises.
        if let Position::Before(end) = builder.position
            && builder.f.opcode(end) == Opcode::Br
        {
            builder.notes = notes;
        }
        build_load(builder, op, pointer)
    });
    f.pass_name(loads[0], value);
    for load in loads {
        f.replace(load, value);
    }
}

/// A phi or a select like `merge`, of type `ty`, that chooses among what `map` builds from each of
/// its operands. It is to take the place of `user`, before which a select goes.
fn map_choices(
    f: &mut Editor,
    merge: InstId,
    user: InstId,
    ty: Type,
    mut map: impl FnMut(&mut Builder, Value) -> Value,
) -> Value {
    if let View::Select {
        condition,
        if_true,
        if_false,
    } = f.view(merge)
    {
        let builder = &mut f.before(user);
        let operands = [condition, map(builder, if_true), map(builder, if_false)];
        let select = builder.insert(Op::new(Opcode::Select, ty), &operands);
        copy_outcome_hints(f, select, merge);
        return select.into();
    }

    // Several edges from one block must bring one value.
    let mut by_source = HashMap::default();
    let mut operands = f.copy_operands(merge);
    for [value, source] in operands.as_chunks_mut().0 {
        *value = *by_source.entry(*source).or_insert_with(|| {
            let end = Position::Before(f.terminator(source.block()));
            map(&mut f.at(end, f.place_of(user)), *value)
        });
    }
    let phi = f.before(merge).insert(Op::new(Opcode::Phi, ty), &operands);
    phi.into()
}

/// Does a load or a store through a select in two new blocks, each on its own pointer.
///
/// ```text
/// %p = select i1 %c, ptr %a, ptr %b           br i1 %c, label %then, label %else
/// store i32 0, ptr %p                         then: store i32 0, ptr %a
///                                             else: store i32 0, ptr %b
/// ```
fn branch_around(f: &mut Editor, select: InstId, access: InstId) {
    let View::Select {
        condition,
        if_true,
        if_false,
    } = f.view(select)
    else {
        unreachable!("a select");
    };
    let head = f.block_of(access);
    let head_name = f.block(head).name;
    let [then_name, else_name, tail_name] =
        ["then", "else", "cont"].map(|suffix| f.derived_name(head_name, format_args!(".{suffix}")));
    let tail = f.split_block(access, tail_name);
    let then_block = f.add_block(head, then_name);
    let else_block = f.add_block(then_block, else_name);

    let mut results = SmallVec::<[(Value, BlockId); 2]>::new();
    for (block, pointer) in [(then_block, if_true), (else_block, if_false)] {
        let mut operands = f.copy_operands(access);
        *operands.last_mut().expect("an address") = pointer;
        let notes = notes_like(f, access, About::empty());
        let copy = f.insert(Position::End(block), f.op(access), &operands, notes);
        f.add_branch(block, tail, f.place_of(access));
        results.push((copy.into(), block));
    }

    // A select on `undef` may choose either pointer, but a branch on it is undefined behaviour.
    let condition = if condition.is_undef() {
        Value::FALSE
    } else {
        condition
    };
    let jump = f.terminator(head);
    let branch = f.before(jump).branch_if(condition, then_block, else_block);
    copy_outcome_hints(f, branch, select);
    f.erase(jump);

    if f.opcode(access) == Opcode::Load {
        let phi = add_phi_of(f, tail, f.op(access).ty, Name::NONE, results);
        f.set_location(phi, f.notes(access).location);
        f.pass_name(access, phi.into());
        f.replace_uses(access, phi.into());
    }
    f.erase(access);
}

/// Replaces a GEP, one of whose operands is a phi or a select, by a phi or a select of GEPs.
///
/// ```text
/// %i = select i1 %c, i64 0, i64 1             %a = getelementptr i32, ptr %slot, i64 0
/// %p = getelementptr i32, ptr %slot, i64 %i   %b = getelementptr i32, ptr %slot, i64 1
///                                             %p = select i1 %c, ptr %a, ptr %b
/// ```
pub(super) fn unfold_gep(f: &mut Editor, Use { user: gep, index }: Use) {
    if let Some(extension) = as_extended_boolean(f, f.operand(gep, index)) {
        let select = extension_as_select(&mut f.before(gep), extension);
        f.replace_operand(gep, index, select.into());
    }
    let Some(Choice { merge, extension }) = Choice::of(f, f.operand(gep, index)) else {
        return;
    };
    if let View::Phi(incoming) = f.view(merge)
        && !incoming
            .blocks()
            .all(|source| ends_in_plain_branch(f, source))
    {
        return;
    }

    let op = f.op(gep);
    let extension = extension.map(|extension| f.op(extension));
    let mut operands = f.copy_operands(gep);
    let value = map_choices(f, merge, gep, op.ty, |builder, choice| {
        operands[index] = match extension {
            Some(extension) => builder.emit(extension, &[choice]),
            None => choice,
        };
        builder.emit(op, &operands)
    });
    f.pass_name(gep, value);
    f.replace(gep, value);
    if f.is_dead(merge) {
        f.erase(merge);
    }
}

/// The select that gives the same as an extension of a boolean.
fn extension_as_select(builder: &mut Builder, extension: InstId) -> InstId {
    let op = builder.f.op(extension);
    let if_true = if op.opcode == Opcode::SExt { -1 } else { 1 };
    let operands = [
        builder.f.operand(extension, 0),
        builder.module.int(op.ty, if_true),
        builder.module.zero(op.ty),
    ];
    builder.insert(Op::new(Opcode::Select, op.ty), &operands)
}
