//! Moves accesses and GEPs from behind a phi or select of pointers to before it.
//!
//! ```text
//! %p = select i1 %c, ptr %a, ptr %b       %x = load i32, ptr %a
//! %v = load i32, ptr %p                   %y = load i32, ptr %b
//!                                         %v = select i1 %c, i32 %x, i32 %y
//! ```
//!
//! A load is added only where it is sure to be harmless. Otherwise a select can become a branch.

use planish_analysis::is_safe_to_load;
use planish_builder::{Build, Builder};
use planish_ir::{
    BlockId, Code, Editor, HashMap, InstId, MdKind, Name, Notes, Op, Opcode, Position, Type, Use,
    Value, View,
};

use super::merges::{choice, extended_bit};

/// How far below a phi its loads may be.
const LOAD_DISTANCE: usize = 256;

/// Whether [`speculate`] can remove a phi or select.
pub(super) fn can_speculate(f: &Editor, merge: InstId, may_branch: bool) -> bool {
    if f.opcode(merge) == Opcode::Phi {
        return load_for_edges(f, merge).is_some();
    }
    f.uses(merge).all(|Use { user, index }| {
        let is_access =
            f.opcode(user) == Opcode::Load || f.opcode(user) == Opcode::Store && index == 1;
        is_access && f.op(user).is_unordered() && (may_branch || can_load_both(f, merge, user))
    })
}

/// Gives the number of instructions that were moved to new blocks.
pub(super) fn speculate(f: &mut Editor, merge: InstId) -> usize {
    let mut accesses: Vec<InstId> = f.users(merge).collect();
    let mut moved = 0;
    if f.opcode(merge) == Opcode::Phi {
        let Some(op) = load_for_edges(f, merge) else {
            return 0;
        };
        let notes = speculated_notes(f, accesses[0], accesses.len() == 1);
        let value = map_choices(f, merge, accesses[0], op.ty, |build, pointer| {
            load(build, op, pointer, notes)
        });
        f.pass_name(accesses[0], value);
        accesses
            .into_iter()
            .for_each(|access| f.replace(access, value));
    } else {
        // Splitting a block from its end moves each instruction once.
        accesses.sort_unstable_by_key(|&access| {
            std::cmp::Reverse((f.block_of(access), f.rank(access)))
        });
        for access in accesses {
            if can_load_both(f, merge, access) {
                let (op, notes) = (f.op(access), f.place_of(access));
                let value = map_choices(f, merge, access, op.ty, |build, pointer| {
                    load(build, op, pointer, notes)
                });
                f.pass_name(access, value);
                f.replace(access, value);
            } else {
                moved += std::iter::successors(Some(access), |&inst| f.next_inst(inst)).count();
                branch(f, merge, access);
            }
        }
    }
    f.erase(merge);
    moved
}

/// A load on an edge may run where the old one did not, so it keeps no promise about its value.
fn speculated_notes(f: &Editor, load: InstId, is_only: bool) -> Notes {
    let is_kept = |kind| is_only && kind == MdKind::TBAA;
    let attachments = f
        .module
        .map_attachments(f.notes(load).attachments, |kind, md| {
            is_kept(kind).then_some(md)
        });
    Notes {
        attachments,
        ..f.place_of(load)
    }
}

fn load(build: &mut Builder, op: Op, pointer: Value, notes: Notes) -> Value {
    match pointer.is_undef_or_poison() {
        true => Value::poison(op.ty),
        false => build.f.insert(build.position, op, &[pointer], notes).into(),
    }
}

fn is_harmless(f: &Editor, load: Op, pointer: Value, at: InstId) -> bool {
    pointer.is_undef_or_poison() || is_safe_to_load(f, pointer, load.ty, load.align(), at)
}

fn can_load_both(f: &Editor, select: InstId, access: InstId) -> bool {
    f.opcode(access) == Opcode::Load
        && f.operands(select)[1..]
            .iter()
            .all(|&pointer| is_harmless(f, f.op(access), pointer, access))
}

/// The load that can be put on each edge in place of all users of a phi.
fn load_for_edges(f: &Editor, phi: InstId) -> Option<Op> {
    let (mut common, mut missing): (Option<Op>, _) = (None, f.use_count(phi));
    let mut following =
        std::iter::successors(f.next_inst(phi), |&inst| f.next_inst(inst)).take(LOAD_DISTANCE);
    while missing > 0 {
        let inst = following.next()?;
        let op = f.op(inst);
        if op.opcode == Opcode::Load && f.operand(inst, 0) == phi.into() {
            let first = *common.get_or_insert(op);
            (op.is_simple() && op.ty == first.ty).then_some(())?;
            missing -= 1;
        } else if f.effects(inst).is_observable() {
            return None;
        }
    }
    let load = common?;
    let fits = |(pointer, source): (Value, BlockId)| {
        let end = f.terminator(source);
        match f.opcode(end) {
            Opcode::Br => true,
            Opcode::CondBr | Opcode::Switch | Opcode::IndirectBr => {
                is_harmless(f, load, pointer, end)
            }
            _ => false,
        }
    };
    f.incoming(phi).iter().all(fits).then_some(load)
}

/// A phi or select like `merge`, of what `map` makes of each choice. A select goes before `at`.
fn map_choices(
    f: &mut Editor,
    merge: InstId,
    at: InstId,
    ty: Type,
    mut map: impl FnMut(&mut Builder, Value) -> Value,
) -> Value {
    if let View::Select {
        condition,
        if_true,
        if_false,
    } = f.view(merge)
    {
        let notes = Notes {
            attachments: f.notes(merge).attachments,
            ..f.place_of(at)
        };
        let build = &mut f.before(at);
        let operands = [condition, map(build, if_true), map(build, if_false)];
        return f
            .insert(
                Position::Before(at),
                Op::new(Opcode::Select, ty),
                &operands,
                notes,
            )
            .into();
    }
    // Several edges from one block must bring one value.
    let mut values = HashMap::default();
    let (mut operands, notes) = (f.copy_operands(merge), f.place_of(at));
    for [value, source] in operands.as_chunks_mut().0 {
        let end = Position::Before(f.terminator(source.block()));
        *value = *values
            .entry(*source)
            .or_insert_with(|| map(&mut f.at(end, notes), *value));
    }
    f.insert(
        Position::Before(merge),
        Op::new(Opcode::Phi, ty),
        &operands,
        f.place_of(merge),
    )
    .into()
}

/// Does a load or store through a select in two new blocks, each on its own pointer.
fn branch(f: &mut Editor, select: InstId, access: InstId) {
    let (head, op, notes) = (
        f.block_of(access),
        f.op(access),
        Notes {
            name: Name::NONE,
            ..*f.notes(access)
        },
    );
    let base = f.block(head).name;
    let names =
        [".cont", ".else", ".then"].map(|suffix| f.derived_name(base, format_args!("{suffix}")));
    let tail = f.split_block(access, names[0]);
    let [if_false, if_true] = [1, 2].map(|name| f.add_block(head, names[name]));
    let mut incoming = Vec::new();
    for (block, choice) in [(if_true, 1), (if_false, 2)] {
        let mut operands = f.copy_operands(access);
        *operands.last_mut().expect("an address") = f.operand(select, choice);
        incoming.extend([
            f.insert(Position::End(block), op, &operands, notes).into(),
            Value::from(block),
        ]);
        f.add_branch(block, tail, f.place_of(access));
    }
    let jump = f.terminator(head);
    let (condition, weights) = (f.operand(select, 0), f.attachment(select, MdKind::PROF));
    let mut build = f.before(jump);
    // A select of `undef` may choose either pointer, but a branch on it is undefined behaviour.
    let condition = if condition.is_undef() {
        Value::FALSE
    } else {
        condition
    };
    let fork = build.branch_if(condition, if_true, if_false);
    f.set_attachment(fork, MdKind::PROF, weights);
    f.erase(jump);
    if op.opcode == Opcode::Load {
        let phi = f.insert(
            f.start(tail),
            Op::new(Opcode::Phi, op.ty),
            &incoming,
            f.place_of(access),
        );
        f.pass_name(access, phi.into());
        f.replace_uses(access, phi.into());
    }
    f.erase(access);
}

/// Replaces a GEP, one of whose operands is a phi or select, by a phi or select of GEPs.
pub(super) fn unfold(f: &mut Editor, Use { user: gep, index }: Use) {
    if let Some((extension, bit)) = extended_bit(f, f.operand(gep, index)) {
        let (ty, is_signed) = (f.op(extension).ty, f.opcode(extension) == Opcode::SExt);
        let operands = [
            bit,
            f.module.int(ty, if is_signed { -1 } else { 1 }),
            f.module.zero(ty),
        ];
        let select = f.before(gep).insert(Op::new(Opcode::Select, ty), &operands);
        f.replace_operand(gep, index, select.into());
    }
    let Some((merge, extension)) = choice(f, f.operand(gep, index)) else {
        return;
    };
    let is_plain_edge = |source| {
        matches!(
            f.opcode(f.terminator(source)),
            Opcode::Br | Opcode::CondBr | Opcode::Switch | Opcode::IndirectBr
        )
    };
    if f.opcode(merge) == Opcode::Phi && !f.incoming(merge).blocks().all(is_plain_edge) {
        return;
    }
    let (op, mut operands, extension) = (
        f.op(gep),
        f.copy_operands(gep),
        extension.map(|inst| f.op(inst)),
    );
    let value = map_choices(f, merge, gep, op.ty, |build, choice| {
        operands[index] = extension.map_or(choice, |extension| build.emit(extension, &[choice]));
        build.emit(op, &operands)
    });
    f.pass_name(gep, value);
    f.replace(gep, value);
    if f.is_dead(merge) {
        f.erase(merge);
    }
}
