//! Moves one instruction up or down. Each verb takes a permit from the test of mobility.

use planish_analysis::{Analyses, Hoist, PointerUse, Sink, StoreSpeculation, can_speculate};
use planish_ir::{
    About, Attachments, Code, DebugRecord, Editor, InstId, Md, MdKind, Opcode, Position, RecordId,
    RecordKind, Use, Value,
};
use smallvec::SmallVec;

/// How many instructions after one that sinks are searched for debug records that name it.
const MAX_RECORD_DISTANCE: usize = 64;

/// Moves an instruction up. If it will run where it did not, it loses the promises whose breach is
/// undefined behaviour, and its line: a debugger would otherwise show a branch being taken that was
/// not.
pub fn hoist(f: &mut Editor, permit: Hoist) {
    let Hoist {
        inst,
        before,
        is_speculative,
        ..
    } = permit;
    let mut change = if is_speculative {
        About::EXECUTION
    } else {
        About::empty()
    };
    if !is_speculative && !place_holds_at(f, inst, before, permit.leaves_loop) {
        change |= About::PLACE;
    }
    let changes_block = f.block_of(inst) != f.block_of(before);
    move_to(f, inst, Position::Before(before), change);
    if changes_block {
        drop_line(f, inst, before);
    }
}

/// Moves an instruction up to right before `before` if that is harmless, and says whether it was.
pub fn speculate(f: &mut Editor, inst: InstId, before: InstId) -> bool {
    let Some(permit) = can_speculate(f, inst, before) else {
        return false;
    };
    hoist(f, permit);
    true
}

/// Moves a store up, and has it write `value`. On the paths where it did not run, that must be the
/// old value that the permit names. The store then promises nothing.
pub fn speculate_store(f: &mut Editor, permit: StoreSpeculation, value: Value) {
    let StoreSpeculation { store, before, .. } = permit;
    f.replace_operand(store, 0, value);
    move_to(f, store, Position::Before(before), About::all());
    drop_line(f, store, before);
}

/// Like [`hoist`], but moves a copy of a computation, with the operands that it has on the paths
/// through the new place. The original stays.
pub fn hoist_copy(f: &mut Editor, permit: Hoist, operands: &[Value]) -> InstId {
    let Hoist { inst, before, .. } = permit;
    debug_assert!(planish_analysis::is_speculatable(f, inst));
    let change = About::EXECUTION | About::PLACE;
    let op = f.module.surviving_op(f.op(inst), change);
    let notes = crate::notes_like(f, inst, change);
    let copy = f.insert(Position::Before(before), op, operands, notes);
    renew_escapes(f, copy);
    drop_line(f, copy, before);
    copy
}

/// The move that all verbs make, once they know that it is right and what it changes.
pub(crate) fn move_to(f: &mut Editor, inst: InstId, at: Position, change: About) {
    f.move_with(inst, at, change);
    renew_escapes(f, inst);
}

/// If `inst` lets an object escape, makes alias analysis forget from where on that was so. A pass
/// may hold a handle to it while it moves code.
fn renew_escapes(f: &Editor, inst: InstId) {
    let lets_escape = |(index, &operand): (usize, &Value)| {
        f.ty(operand).is_pointer() && PointerUse::of(f, Use { user: inst, index }).lets_escape()
    };
    if f.operands(inst).iter().enumerate().any(lets_escape) {
        f.aliases();
    }
}

/// Only a call keeps a location, since it needs one to be inlined at.
fn drop_line(f: &mut Editor, inst: InstId, neighbour: InstId) {
    let mut location = Md::NULL;
    if f.opcode(inst) == Opcode::Call {
        let own = f.notes(inst).location;
        location = f
            .module
            .without_line(f.notes(neighbour).location.non_null().unwrap_or(own));
    }
    f.set_location(inst, location);
}

/// Whether what an instruction says about other accesses is still true above `before`. It is if all
/// that it names are alias scopes whose declarations are still above it, or that have none.
fn place_holds_at(f: &Editor, inst: InstId, before: InstId, leaves_loop: bool) -> bool {
    let attachments = f.notes(inst).attachments;
    if attachments == Attachments::NONE {
        return true;
    }
    let is_declared_above = |&scope: &Md| {
        let declarations = f.scope_declarations(scope);
        declarations
            .iter()
            .all(|&call| f.is_placed(call) && f.is_available(call.into(), before))
    };
    f.module
        .attachments(attachments)
        .iter()
        .all(|&(kind, list)| match kind {
            MdKind::ALIAS_SCOPE | MdKind::NOALIAS => {
                f.module.tuple_operands(list).iter().all(is_declared_above)
            }
            MdKind::ACCESS_GROUP | MdKind::PARALLEL_LOOP_ACCESS => !leaves_loop,
            _ => kind
                .promise()
                .is_none_or(|promise| promise.survives(About::PLACE)),
        })
}

/// For an access that comes to be part of another trip of its loop. Its dependences within one trip
/// are then carried to another, which the accesses of a parallel loop promise not to do.
pub fn leave_access_groups(f: &mut Editor, access: InstId) {
    f.set_attachment(access, MdKind::ACCESS_GROUP, None);
}

/// Moves an instruction down, with the debug records that give its value to a variable.
pub fn sink(f: &mut Editor, permit: Sink) {
    let Sink { inst, before, .. } = permit;
    let left_behind = f.next_inst(inst);
    // It passes no write, and so no declaration of a scope. It runs on fewer paths, which breaks
    // nothing.
    move_to(f, inst, Position::Before(before), About::empty());
    if f.has_records() {
        move_records(f, inst.into(), left_behind, before);
    }
}

/// A debug record that names a value which has sunk.
struct Stranded {
    id: RecordId,
    record: DebugRecord,
    /// Whether no later record of the block is about the same variable.
    is_last: bool,
}

/// Variables that had the value in its old block lose it there, and get it before `next`.
fn move_records(f: &mut Editor, value: Value, from: Option<InstId>, next: InstId) {
    let later = std::iter::successors(from, |&inst| f.next_inst(inst)).take(MAX_RECORD_DISTANCE);
    let mut stranded = SmallVec::<[Stranded; 2]>::new();
    for (id, record) in later.flat_map(|inst| f.records_before(inst)) {
        for earlier in &mut stranded {
            earlier.is_last &= earlier.record.variable != record.variable;
        }
        if record.kind == RecordKind::Value && record.values().any(|named| named == value) {
            stranded.push(Stranded {
                id,
                record: record.clone(),
                is_last: true,
            });
        }
    }
    let unknown = Value::poison(f.ty(value));
    for Stranded {
        id,
        mut record,
        is_last,
    } in stranded.into_iter().rev()
    {
        if is_last {
            f.add_first_record(next, record.clone());
        }
        for named in record.values_mut().filter(|named| **named == value) {
            *named = unknown;
        }
        f.set_record(id, Some(record));
    }
}

/// Moves an alloca of fixed size, or an instruction without any promise or effect, to where its
/// operands are defined and its uses come after it.
pub fn relocate(f: &mut Editor, inst: InstId, at: Position) {
    debug_assert!(f.opcode(inst) == Opcode::Alloca || planish_analysis::is_speculatable(f, inst));
    move_to(f, inst, at, About::EXECUTION);
}
