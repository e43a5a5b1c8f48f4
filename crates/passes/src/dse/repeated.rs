//! Writes that put back what memory holds, and constant stores that an earlier one can do as well.

use std::cell::OnceCell;
use std::rc::Rc;

use planish_analysis::{
    Aliases, Analyses, Contents, Location, MemorySsa, Transfer, Walk, allocation, tags,
};
use planish_ir::{Code, Editor, InstId, ModRef, Module, Opcode, Value, View};
use planish_transform::{absorb_store, repeated_byte_of};

use super::events::{Event, Events, Kind, Write};

/// How many events before a write are searched for one to the same bytes.
const MAX_DISTANCE: usize = 8;
/// The widest store that takes in another.
const MAX_MERGED_BYTES: usize = 16;

pub(super) struct RepeatFinder<'a> {
    aliases: &'a Aliases,
    /// Built for the first write that needs it. It stays right while writes are erased or
    /// shortened.
    memory: OnceCell<Rc<MemorySsa>>,
}

/// An earlier store that can take in a later one.
pub(super) struct Merger {
    /// Its position among the events.
    earlier: usize,
    /// The constant that has the bytes of both.
    value: Value,
}

impl Merger {
    pub(super) fn apply(self, f: &mut Editor, events: &mut Events, later: InstId) {
        absorb_store(f, events[self.earlier].inst, later, self.value);
        events.update(f, self.earlier);
        f.erase_with_operands(later);
    }
}

impl<'a> RepeatFinder<'a> {
    pub(super) fn new(aliases: &'a Aliases) -> RepeatFinder<'a> {
        RepeatFinder {
            aliases,
            memory: OnceCell::new(),
        }
    }

    /// Whether memory holds already what a write puts there.
    pub(super) fn changes_nothing(&self, f: &Editor, events: &Events, write: &Write) -> bool {
        let byte = if let Some(transfer) = Transfer::of(f, write.inst) {
            if transfer.source() == Some(transfer.destination) {
                return true;
            }
            transfer.byte()
        } else if let View::Store { value, .. } = f.view(write.inst) {
            if let Some(load) = f.defined_by(value, Opcode::Load) {
                return self.puts_back(f, load, write);
            }
            stored_constant(f, write.inst).and_then(|constant| repeated_byte_of(f, constant))
        } else {
            None
        };
        byte.is_some_and(|byte| self.fills_again(f, events, write, byte))
    }

    /// Whether a store of a loaded value goes to where that was loaded, and still is. With another
    /// `!tbaa` it would give the memory a new type.
    ///
    /// ```text
    /// %v = load i32, ptr %p           %v = load i32, ptr %p
    /// store i32 %v, ptr %p
    /// ```
    fn puts_back(&self, f: &Editor, load: InstId, store: &Write) -> bool {
        let Some(loaded) = Location::of(f, load) else {
            return false;
        };
        let stored = &store.location;
        (loaded.base, loaded.offset) == (stored.base, stored.offset)
            && tags::have_same_type_tag(f.module, loaded.tags, stored.tags)
            && self.is_unwritten_since(f, load, store)
    }

    /// Whether every byte of a write is `byte` already, by a `memset` or by `calloc`.
    ///
    /// ```text
    /// memset(%p, 0, 64)               memset(%p, 0, 64)
    /// store i32 0, ptr %p
    /// ```
    fn fills_again(&self, f: &Editor, events: &Events, write: &Write, byte: Value) -> bool {
        let is_same_fill = |event: &&Event| {
            event.kind == Kind::Other
                && covers(event, write).is_some()
                && f.is_placed(event.inst)
                && Transfer::of(f, event.inst).and_then(Transfer::byte) == Some(byte)
                // The write may be there to give the memory another type.
                && !tags::has_type_tag(f.module, f.notes(event.inst).attachments)
        };
        let mut earlier = positions_before(f, events, write).map(|position| &events[position]);
        if let Some(fill) = earlier.find(is_same_fill) {
            return self.is_unwritten_since(f, fill.inst, write);
        }
        let Some(call) = f.defined_by(write.location.object, Opcode::Call) else {
            return false;
        };
        f.module.is_zero(byte)
            && allocation(f, call).is_some_and(|new| new.contents == Contents::Zeroed)
            && self.is_unwritten_since(f, call, write)
    }

    /// Whether nothing but the write itself touches its bytes after an instruction above it.
    fn is_unwritten_since(&self, f: &Editor, earlier: InstId, write: &Write) -> bool {
        let memory = self.memory.get_or_init(|| f.memory_ssa());
        let state = memory.before(write.inst);
        let stop = memory.after(f, earlier);
        let is_itself = |other| other == write.inst;
        memory.clobber(f, self.aliases, &write.location, state, stop, is_itself) == Walk::Clear
    }

    /// An earlier store of a constant that covers this one, and can store its bytes too.
    ///
    /// ```text
    /// store i32 0, ptr %p             store i32 7, ptr %p
    /// store i8 7, ptr %p
    /// ```
    pub(super) fn merger_with_earlier(
        &self,
        f: &Editor,
        events: &Events,
        write: &Write,
    ) -> Option<Merger> {
        let narrow = stored_constant(f, write.inst)?;
        let (earlier, offset) = positions_before(f, events, write)
            .find_map(|position| Some((position, covers(&events[position], write)?)))?;
        let wide = stored_constant(f, events[earlier].inst)?;
        let value = with_part(f.module, wide, offset as usize, narrow)?;

        // The bytes will be written earlier, so nothing in between may see them or leave.
        let is_passable = |event: &Event| {
            !f.is_placed(event.inst)
                || (event.effects.falls_through()
                    && self.aliases.effect_on(f, event.inst, &write.location) == ModRef::None)
        };
        let mut between = (earlier + 1..write.index).map(|position| &events[position]);
        between
            .all(is_passable)
            .then_some(Merger { earlier, value })
    }
}

/// The positions of the events shortly before a write in its block, nearest first.
fn positions_before(
    f: &Editor,
    events: &Events,
    write: &Write,
) -> impl Iterator<Item = usize> + use<> {
    let first = events.of_block(f.block_of(write.inst)).start;
    (first..write.index).rev().take(MAX_DISTANCE)
}

/// How many bytes into an event's location a write starts, if all of it is inside.
fn covers(event: &Event, write: &Write) -> Option<u64> {
    event.location?.covers(&write.location)
}

/// The constant that an instruction stores, if it is a store that is neither volatile nor atomic.
fn stored_constant(f: &Editor, inst: InstId) -> Option<Value> {
    match f.view(inst) {
        View::Store { value, .. } if value.is_constant() && f.op(inst).is_simple() => Some(value),
        _ => None,
    }
}

/// The integer `whole`, with the bytes of the integer `part` at an offset in memory.
fn with_part(module: &Module, whole: Value, offset: usize, part: Value) -> Option<Value> {
    let byte_count = |value| {
        let width = module.as_int(value)?.width() as usize;
        width.is_multiple_of(8).then_some(width / 8)
    };
    let mut buffer = [0; MAX_MERGED_BYTES];
    let bytes = buffer.get_mut(..byte_count(whole)?)?;
    let replaced = offset..offset + byte_count(part)?;
    planish_fold::read_bytes(module, whole, 0, bytes)?;
    bytes[replaced.clone()].fill(0);
    planish_fold::read_bytes(module, part, 0, &mut bytes[replaced])?;
    planish_fold::from_bytes(module, module.constant_type(whole), bytes)
}
