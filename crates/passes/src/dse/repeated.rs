//! Writes that put back what memory holds, and constant stores that an earlier one can do as well.
//!
//! ```text
//! store i32 0, ptr %p             store i32 7, ptr %p
//! store i8 7, ptr %p
//! ```

use crate::merge::{Merge, merged_attachments};
use planish_analysis::{Contents, Location, Transfer, Walk, allocation};
use planish_ir::{Code, Editor, InstId, ModRef, Opcode, Value};
use planish_transform::repeated_byte_of;

use super::Dse;
use super::events::{Event, Kind};

/// How many events before a write are searched for one to the same bytes.
const NEARBY: usize = 8;
/// The widest store, in bytes, that takes in another.
const WIDEST: usize = 16;

impl Dse {
    /// Whether the write is not needed, perhaps because an earlier store has just taken over its
    /// bytes.
    pub(super) fn is_repeated(&mut self, f: &mut Editor, index: usize) -> bool {
        let Event {
            inst,
            kind,
            location: Some(location),
            ..
        } = *self.events.get(index)
        else {
            return false;
        };
        let value = match Transfer::of(f, inst) {
            None if kind == Kind::Store => f.operand(inst, 0),
            Some(transfer) if transfer.source() == Some(transfer.destination) => return true,
            Some(transfer) => {
                return transfer
                    .byte()
                    .is_some_and(|byte| self.fills_again(f, index, &location, byte));
            }
            None => return false,
        };
        if let Some(load) = f.defined_by(value, Opcode::Load) {
            let is_same =
                |source: Location| (source.base, source.offset) == (location.base, location.offset);
            return Location::of(f, load).is_some_and(is_same)
                && planish_analysis::have_same_type_tag(
                    f.module,
                    f.notes(load).attachments,
                    location.tags,
                )
                && self.is_untouched_since(f, load, inst, &location);
        }
        let is_plain = value.is_constant() && f.op(inst).is_simple();
        is_plain
            && (repeated_byte_of(f, value)
                .is_some_and(|byte| self.fills_again(f, index, &location, byte))
                || self.merge_into_earlier(f, index, &location).is_some())
    }

    fn is_untouched_since(
        &mut self,
        f: &Editor,
        earlier: InstId,
        write: InstId,
        location: &Location,
    ) -> bool {
        if !std::mem::replace(&mut self.has_memory, true) {
            self.memory = planish_analysis::Analyses::memory_ssa(f);
        }
        let range = (self.memory.before(write), self.memory.after(f, earlier));
        self.memory
            .clobber(f, &self.aliases, location, range.0, range.1, |other| {
                other == write
            })
            == Walk::Clear
    }

    /// The events shortly before a write in its block, nearest first.
    fn earlier(&self, f: &Editor, index: usize) -> impl Iterator<Item = usize> + use<> {
        let start = self
            .events
            .of_block(f.block_of(self.events.get(index).inst))
            .start;
        (start..index).rev().take(NEARBY)
    }

    /// Whether every byte of the location is `byte` already, by `calloc` or a `memset`.
    fn fills_again(&mut self, f: &Editor, index: usize, location: &Location, byte: Value) -> bool {
        let write = self.events.get(index).inst;
        let is_zeroed = |&call: &InstId| {
            allocation(f, call).is_some_and(|new| new.contents == Contents::Zeroed)
        };
        let zeroed = f
            .defined_by(location.object, Opcode::Call)
            .filter(|_| f.module.is_zero(byte))
            .filter(is_zeroed);
        let fill = self
            .earlier(f, index)
            .map(|index| self.events.get(index))
            .find(|event| {
                event.kind == Kind::Other
                    && event
                        .location
                        .is_some_and(|filled| filled.covers(location).is_some())
                    && f.is_placed(event.inst)
                    && Transfer::of(f, event.inst).and_then(Transfer::byte) == Some(byte)
                    && f.attachment(event.inst, planish_ir::MdKind::TBAA).is_none()
            });
        fill.map(|event| event.inst)
            .or(zeroed)
            .is_some_and(|earlier| self.is_untouched_since(f, earlier, write, location))
    }

    /// Puts the bytes of a constant store into the constant of an earlier one that covers it.
    fn merge_into_earlier(
        &mut self,
        f: &mut Editor,
        index: usize,
        location: &Location,
    ) -> Option<()> {
        let (module, store) = (f.module, self.events.get(index).inst);
        let covers = |&index: &usize| {
            self.events
                .get(index)
                .location
                .is_some_and(|wide| wide.covers(location).is_some())
        };
        let found = self.earlier(f, index).find(covers)?;
        let Event {
            inst: earlier,
            kind: Kind::Store,
            location: Some(wide),
            ..
        } = *self.events.get(found)
        else {
            return None;
        };
        let [old, new] = [earlier, store].map(|store| f.operand(store, 0));
        let is_whole_bytes = |value| {
            module
                .as_int(value)
                .is_some_and(|int| int.width().is_multiple_of(8))
        };
        let is_passable = |event: &Event| {
            !f.is_placed(event.inst)
                || (event.effects.falls_through()
                    && self.aliases.effect_on(f, event.inst, location) == ModRef::None)
        };
        let can_merge = f.op(earlier).is_simple() && is_whole_bytes(old) && is_whole_bytes(new);
        if !can_merge
            || !(found + 1..index)
                .map(|index| self.events.get(index))
                .all(is_passable)
        {
            return None;
        }
        let (mut bytes, start) = ([0; WIDEST], wide.covers(location)? as usize);
        planish_fold::read_bytes(module, old, 0, &mut bytes)?;
        let part = &mut bytes[start..start + location.size.exact()? as usize];
        part.fill(0);
        planish_fold::read_bytes(module, new, 0, part)?;
        f.replace_operand(
            earlier,
            0,
            planish_fold::from_bytes(module, f.ty(old), &bytes)?,
        );
        f.set_attachments(
            earlier,
            merged_attachments(
                module,
                f.notes(earlier).attachments,
                f.notes(store).attachments,
                Merge::Moved,
            ),
        );
        crate::merge::merge_location(f, earlier, store);
        self.events.update(f, found);
        Some(())
    }
}
