//! What an unknown function does with the pointers that it is given.

use planish_ir::{Attr, Captured, Code, MemoryRegion, ModRef, TailKind};

use super::arbitrary::Temper;
use super::unknown;
use crate::lane::Lane;
use crate::machine::{Access, External, Machine};
use crate::memory::{Life, ObjectId};
use crate::stop::{Flow, unsupported};

/// A pointer that is passed to an unknown function, and what that does with it.
pub(super) struct HandedPointer {
    pub(super) argument: usize,
    pub(super) lane: usize,
    pub(super) object: ObjectId,
    /// To all of the object.
    pub(super) access: ModRef,
    pub(super) captured: Captured,
}

impl HandedPointer {
    /// Tells the monitor of the accesses. `start` is where the object of the first run begins in
    /// this one.
    pub(super) fn observe(
        &self,
        machine: &mut Machine,
        call: &External,
        start: Lane,
        size: u64,
        was_temporary: bool,
    ) -> Flow<()> {
        let (pointer, object) = (
            call.args[self.argument].lanes[self.lane],
            &machine.memory[start.object],
        );
        let offset = (start.bits as u64).wrapping_sub(object.address) as i64;
        let clamp = |offset: i64| offset.clamp(0, object.size as i64) as usize;
        let span = clamp(offset)..clamp(offset.saturating_add(size as i64));
        if object.life != Life::Alive {
            return Ok(());
        }
        let writes =
            self.access.writes() && unknown::arbitrary(machine).may_change(start.object, object);
        machine.touch(start.object)?;
        machine.spend(span.len() as u64 / 64)?;
        let mut access = Access {
            pointer,
            object: start.object,
            span,
            writes: false,
        };
        // The second version may pass a parameter in place of a temporary, whose bytes were
        // undefined.
        if self.access.reads() && !(was_temporary && writes) {
            machine.observe_unknown_read(&access)?;
        }
        access.writes = true;
        if writes {
            machine.observe_write(&access)
        } else {
            Ok(())
        }
    }
}

/// The pointers among the arguments, with all that the callee may do with each.
pub(super) fn pointers(machine: &Machine, call: &External) -> Flow<Vec<HandedPointer>> {
    let (f, mut handed) = (call.caller, Vec::new());
    let allowed = f.call_memory(call.inst).on(MemoryRegion::Argument);
    let arbitrary = unknown::arbitrary(machine);
    let is_quiet = arbitrary.temper() == Temper::Quiet;
    for (argument, arg) in call.args.iter().enumerate() {
        let sets = f.arg_attrs(call.inst, argument);
        let has = |kinds: &[Attr]| sets.iter().any(|attrs| attrs.has_any(kinds));
        let mut access = allowed;
        if has(&[Attr::ReadNone, Attr::WriteOnly, Attr::Initializes]) {
            access = access & ModRef::Write;
        }
        if has(&[Attr::ReadNone, Attr::ReadOnly]) {
            access = access & ModRef::Read;
        }
        let mut captured = sets[0].captures().otherwise & sets[1].captures().otherwise;
        if has(&[Attr::ByVal]) {
            (access, captured) = (ModRef::Read, Captured::empty());
        } else if is_quiet && !has(&[Attr::Initializes, Attr::StructRet]) {
            access = ModRef::None;
        }
        for (lane, pointer) in arg.lanes.iter().enumerate() {
            let is_usable = pointer.is_defined() && pointer.object.is_known();
            if is_usable && (has(&[Attr::ByVal]) || !is_hidden(machine, call, pointer.object)) {
                let may_change =
                    arbitrary.may_change(pointer.object, &machine.memory[pointer.object]);
                if has(&[Attr::Initializes]) && !may_change {
                    return unsupported(
                        "a call that initialises a variable which is taken as unwritten",
                    );
                }
                handed.push(HandedPointer {
                    argument,
                    lane,
                    object: pointer.object,
                    access: access & machine.allowed_to_unknown(pointer),
                    captured: captured & machine.capturable(pointer),
                });
            }
        }
    }
    Ok(handed)
}

/// The objects to which the callee has the `wanted` kind of access.
pub(super) fn objects(pointers: &[HandedPointer], wanted: fn(ModRef) -> bool) -> Vec<ObjectId> {
    let picked = pointers.iter().filter(|pointer| wanted(pointer.access));
    picked.map(|pointer| pointer.object).collect()
}

/// A `tail` call accesses no stack slot of its caller.
pub(super) fn is_hidden(machine: &Machine, call: &External, id: ObjectId) -> bool {
    let is_tail = matches!(
        call.caller.op(call.inst).tail(),
        TailKind::Tail | TailKind::MustTail
    );
    is_tail && machine.is_own_slot(id) || machine.is_behind_tail_call(id)
}
