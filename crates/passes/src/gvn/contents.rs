//! The table of what memory has held, and the walks that show it still does.
//!
//! Each access is entered by its address. A later one looks there first, and only then walks memory
//! SSA back to what it found. So most loads cost no alias query at all.

use planish_analysis::{
    Location, MemoryState, ScopedTable, Size, TableSlot, Walk, strip_constant_offset, tags,
    underlying_object,
};
use planish_ir::{Attachments, Code, Editor, InstId, Op, Opcode, Type, Value, View};

use super::available::Available;
use super::edges::Exits;
use super::sweep::Sweep;

/// Accesses are entered by the run of this many bytes in which they start, their granule.
const GRANULE_BYTES: i64 = 8;
/// How many calls of `llvm.invariant.start` are heeded in one function.
const MAX_INVARIANTS: usize = 8;

/// What an access is entered under.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ContentKey {
    pointer: Value,
    /// The low bits of the number of a granule after the pointer, or [`ContentKey::GROUP`].
    granule: u32,
}

impl ContentKey {
    const GROUP: u32 = 1 << 31;

    #[inline]
    fn of_location(location: &Location) -> ContentKey {
        ContentKey {
            pointer: location.base,
            granule: location.offset.div_euclid(GRANULE_BYTES) as u32 & !ContentKey::GROUP,
        }
    }

    /// For the one value that all accesses with `!invariant.group` through this very pointer have.
    fn of_invariant_group(pointer: Value) -> ContentKey {
        ContentKey {
            pointer,
            granule: ContentKey::GROUP,
        }
    }
}

/// How it is known that memory held a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Evidence {
    /// A store put it there.
    Stored,
    /// It is the result of a load from there.
    Loaded,
    /// It replaced a load from there. It may be more defined than what memory holds.
    Forwarded,
}

/// A value that memory held at some point.
#[derive(Clone, Copy)]
pub(super) struct Content {
    value: Value,
    /// From the pointer of its key.
    offset: i64,
    pub(super) state: MemoryState,
    /// Those of the access that it is known from.
    pub(super) tags: Attachments,
    pub(super) evidence: Evidence,
    is_atomic: bool,
}

/// An entry, and the result of a load in it.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub(super) content: Content,
    pub(super) available: Available,
}

/// A call of `llvm.invariant.start` that nothing ends.
struct Invariant {
    call: InstId,
    location: Location,
}

#[derive(Default)]
pub(super) struct ContentTable {
    pub(super) entries: ScopedTable<ContentKey, Content>,
    invariants: Vec<Invariant>,
    /// Like [`super::sweep::ValueState::has_long_write`], for all objects that are no local values.
    has_long_global_write: bool,
}

impl ContentTable {
    pub(super) fn clear(&mut self, expected_entries: usize) {
        self.entries.clear(expected_entries);
        self.invariants.clear();
        self.has_long_global_write = false;
    }

    #[inline]
    pub(super) fn slot(&self, location: &Location) -> TableSlot<ContentKey> {
        self.entries.slot(ContentKey::of_location(location))
    }
}

/// A load or a store, with what is asked of it more than once.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub(super) inst: InstId,
    /// With the type that is loaded or stored.
    pub(super) op: Op,
    pub(super) location: Location,
    pub(super) slot: TableSlot<ContentKey>,
    pub(super) invariant_group: Option<ContentKey>,
}

impl Access {
    /// Whether it may reach into the next granule, where a search would miss its entry.
    pub(super) fn is_long(&self) -> bool {
        let room = GRANULE_BYTES - self.location.offset.rem_euclid(GRANULE_BYTES);
        self.location
            .size
            .exact()
            .is_none_or(|size| size > room as u64)
    }
}

/// Where a walk back through memory stops.
#[derive(Clone, Copy)]
pub(super) struct WalkEnd {
    pub(super) state: MemoryState,
    /// What a load gives in that state.
    pub(super) available: Option<Available>,
}

impl Sweep<'_, '_> {
    /// In a trial, `address` may differ from the instruction's own.
    #[inline]
    pub(super) fn access(&self, inst: InstId, address: Value, ty: Type) -> Access {
        let op = self.f.op(inst).with_type(ty);
        let mut location = Location::new(self.f, address, Size::of(self.f, ty)).typed();
        location.tags = self.f.notes(inst).attachments;
        // A global is shared with other functions, which may have been given a new object at its
        // address.
        let is_in_group = tags::is_in_invariant_group(self.f.module, location.tags)
            && !address.is_constant()
            && op.is_unordered();
        Access {
            inst,
            op,
            location,
            slot: self.tables.contents.slot(&location),
            invariant_group: is_in_group.then(|| ContentKey::of_invariant_group(address)),
        }
    }

    /// Enters that the bytes of an access hold `value` in a state.
    pub(super) fn enter_content(
        &mut self,
        access: &Access,
        value: Value,
        evidence: Evidence,
        state: MemoryState,
    ) {
        let content = Content {
            value,
            offset: access.location.offset,
            state,
            tags: access.location.tags,
            evidence,
            is_atomic: access.op.access().is_atomic(),
        };
        let entries = &mut self.tables.contents.entries;
        entries.insert(access.slot, &self.scope, content);
        if let Some(group) = access.invariant_group {
            entries.insert(entries.slot(group), &self.scope, content);
        }
    }

    /// The entries that have the result of a load like `access` and were made by `state`, newest
    /// first.
    #[inline]
    pub(super) fn hits(&self, access: &Access, state: MemoryState) -> impl Iterator<Item = Hit> {
        let contents = self
            .tables
            .contents
            .entries
            .visible(access.slot, &self.scope);
        contents.filter_map(move |content| {
            let offset = access.location.offset.checked_sub(content.offset)?;
            let offset = u64::try_from(offset).ok()?;
            let is_too_weak = !access.op.is_simple() && !content.is_atomic;
            if is_too_weak || self.is_later(content.state, state) {
                return None;
            }
            let value = self.number(content.value);
            let available = if content.evidence == Evidence::Loaded {
                Available::in_loaded(self.f, value, offset, access.op.ty)?
            } else {
                Available::in_stored(self.f, value, offset, access.op.ty)?
            };
            Some(Hit { content, available })
        })
    }

    /// Compares two states that both dominate the instruction being visited.
    #[inline]
    pub(super) fn is_later(&self, state: MemoryState, other: MemoryState) -> bool {
        self.memory.depth(state) > self.memory.depth(other)
    }

    /// Notes a write that the table does not show in full. Loads from its object then walk back
    /// even if they find no entry.
    pub(super) fn note_long_write(&mut self, address: Value) {
        match underlying_object(self.f, address).as_local() {
            Some(object) => self.state_mut(object).has_long_write = true,
            None => self.tables.contents.has_long_global_write = true,
        }
    }

    /// Takes in an `llvm.invariant.start`, unless something may end it.
    pub(super) fn note_invariant(&mut self, call: InstId, size: Value, address: Value) {
        let invariants = &mut self.tables.contents.invariants;
        if self.is_trial || self.f.use_count(call) != 0 || invariants.len() == MAX_INVARIANTS {
            return;
        }
        // A size of -1 means that it is not known.
        if let Some(size @ 0..) = self.f.module.as_i64(size) {
            let location = Location::new(self.f, address, Size::Exact(size as u64));
            invariants.push(Invariant { call, location });
        }
    }

    /// The state since which a location has been declared never to change, or else `state` itself.
    pub(super) fn unchanged_since(&self, location: &Location, state: MemoryState) -> MemoryState {
        for invariant in &self.tables.contents.invariants {
            if invariant.location.covers(location).is_some()
                && self
                    .tree
                    .dominates(self.f.block_of(invariant.call), self.block)
            {
                let start = self.memory.before(invariant.call);
                return if self.is_later(state, start) {
                    start
                } else {
                    state
                };
            }
        }
        state
    }

    /// How far back it is worth walking for a load that has no entry: to where its object is new,
    /// or to the entry if there may be a long write on the way.
    #[inline]
    pub(super) fn beginning_of(&self, object: Value, ty: Type) -> Option<WalkEnd> {
        let has_long_write = match object.as_local() {
            None => self.tables.contents.has_long_global_write,
            Some(inst) => {
                if matches!(self.f.opcode(inst), Opcode::Alloca | Opcode::Call)
                    && let Some(initial) = Available::in_new_object(self.f, inst, ty)
                {
                    return Some(WalkEnd {
                        state: self.memory.after(self.f, inst),
                        available: Some(initial),
                    });
                }
                self.tables.has_long_write(object)
            }
        };
        has_long_write.then_some(WalkEnd {
            state: MemoryState::ENTRY,
            available: None,
        })
    }

    /// Walks from `state` back to `stop`, until something may write the bytes of an access. It
    /// passes the writes that cannot run, are redundant, or put the `expected` value there again.
    pub(super) fn clobber(
        &self,
        access: &Access,
        state: MemoryState,
        stop: MemoryState,
        expected: Option<Value>,
    ) -> Walk {
        let f = &*self.f;
        let is_harmless = |write: InstId| {
            // Round a loop, a store meets itself. If it changes nothing once, it never does.
            if write == access.inst || self.exits(f.block_of(write)) == Exits::None {
                return true;
            }
            let View::Store { value, address } = f.view(write) else {
                return false;
            };
            let is_redundant = self.number(write.into()) != write.into();
            is_redundant
                || (Some(self.number(value)) == expected
                    && writes_all_or_nothing(f, f.op(write), self.number(address), access))
        };
        self.memory
            .clobber(f, &self.aliases, &access.location, state, stop, is_harmless)
    }
}

/// Whether a store of the same type as an access is to the very same bytes, if it touches any.
fn writes_all_or_nothing(f: &Editor, store: Op, address: Value, access: &Access) -> bool {
    if !store.is_simple() {
        return false;
    }
    let location = &access.location;
    let align = store.align().min(access.op.align());
    // Two aligned accesses of one size overlap wholly or not at all.
    if location
        .size
        .exact()
        .is_some_and(|size| size <= align.bytes())
    {
        return true;
    }
    let (base, offset, _) = strip_constant_offset(f, address);
    base == location.base && offset == location.offset
}
