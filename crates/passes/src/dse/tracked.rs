//! What the events after a write do to its bytes: read them, write over them, or end their object.

use std::ops::Range;

use planish_analysis::{Alias, Aliases, Location, Size, Transfer, is_local_object, object_size};
use planish_ir::{About, Attr, Code, Editor, Effects, InstId, Opcode, Value, View, low_bits};

use super::events::{Event, Kind, Write};

/// A set of the parts of a write, one bit for each. A part is a byte, or several if the write has
/// more bytes than this has bits. A write of unknown size is one part.
pub(super) type Parts = u128;

/// How an event stands to the write, as far as loops are concerned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trip {
    /// No back edge lies between them.
    Same,
    /// One does, so alias scopes and lengths may be those of another trip.
    Later,
    /// The write's address may even have been computed anew. Only its object is still known.
    LaterWithNewAddress,
}

/// How a write of known size is divided.
#[derive(Clone, Copy)]
struct Division {
    size: u64,
    part_size: u64,
}

/// A write whose paths are being followed, with what has been found so far.
pub(super) struct TrackedWrite<'a, 'm> {
    f: &'a Editor<'m>,
    aliases: &'a Aliases,
    write: &'a Write,
    division: Option<Division>,
    trip: Trip,
    /// The write's location, as it has to be compared with the events of that trip.
    location: Location,
    /// The parts that some path may read.
    pub(super) read: Parts,
    /// Whether some part is written over or gone on some path.
    pub(super) dies_somewhere: bool,
}

impl<'a, 'm> TrackedWrite<'a, 'm> {
    pub(super) fn new(f: &'a Editor<'m>, aliases: &'a Aliases, write: &'a Write) -> Self {
        let divide = |size: u64| Division {
            size,
            part_size: size.div_ceil(Parts::BITS.into()).max(1),
        };
        TrackedWrite {
            f,
            aliases,
            write,
            division: write.location.size.limit().map(divide),
            trip: Trip::Same,
            location: write.location.typed(),
            read: 0,
            dies_somewhere: false,
        }
    }

    pub(super) fn all_parts(&self) -> Parts {
        match self.division {
            Some(Division { size, part_size }) => parts_in(0..size.div_ceil(part_size)),
            None => 1,
        }
    }

    /// From the first byte that may be read to the last. At least one part must have been.
    pub(super) fn bytes_read(&self) -> Option<Range<u64>> {
        let Division { size, part_size } = self.division?;
        let first_part = u64::from(self.read.trailing_zeros());
        let end_part = u64::from(Parts::BITS - self.read.leading_zeros());
        Some(first_part * part_size..end_part.saturating_mul(part_size).min(size))
    }

    /// Says on which trip the next events are.
    pub(super) fn set_trip(&mut self, trip: Trip) {
        if trip == self.trip {
            return;
        }
        self.trip = trip;
        self.location = self.write.location.typed();
        if trip != Trip::Same {
            let tags = self.location.tags;
            self.location.tags = self.f.module.surviving_attachments(tags, About::PLACE);
        }
        if trip == Trip::LaterWithNewAddress {
            self.location = self.location.widened();
        }
    }

    fn knows_offsets(&self) -> bool {
        self.trip != Trip::LaterWithNewAddress
    }

    /// Notes what an event reads of the `live` parts, and gives those that it neither reads nor
    /// writes over.
    pub(super) fn live_after(&mut self, event: &Event, live: Parts) -> Parts {
        let mut read = 0;
        let mut killed = 0;
        match (event.kind, &event.location) {
            (Kind::Lifetime | Kind::Free, Some(ended)) if self.is_own_object(ended.object) => {
                killed = Parts::MAX;
            }
            (Kind::Lifetime, _) => {}
            (Kind::Free, _) => read = self.read_by_other(event, 0),
            (Kind::Load, Some(loaded)) => read = self.read_by_load(loaded),
            (Kind::Store, Some(written)) => killed = self.written_over(event.inst, written),
            (_, written) => {
                let initialized = self.initialized_by(event);
                read = self.read_by_other(event, initialized);
                killed = initialized;
                if let Some(written) = written {
                    killed |= self.written_over(event.inst, written);
                }
            }
        }
        self.read |= live & read;
        let unread = live & !read;
        // Round a loop, a write may meet itself. That is no reason for it to go.
        self.dies_somewhere |= unread & killed != 0 && event.inst != self.write.inst;
        unread & !killed
    }

    /// Notes what becomes of the `live` parts if a terminator ends the function. Unwinding is an
    /// event, and has been seen to.
    pub(super) fn reach_terminator(&mut self, terminator: InstId, live: Parts) {
        match self.f.opcode(terminator) {
            Opcode::Ret if self.is_visible_after_return() => self.read |= live,
            Opcode::Ret | Opcode::Unreachable | Opcode::Resume => self.dies_somewhere = true,
            _ => {}
        }
    }

    fn is_visible_after_return(&self) -> bool {
        let f = self.f;
        let object = self.location.object;
        if let Some(attrs) = f.param_attrs(object) {
            return !attrs.has_any(&[Attr::ByVal, Attr::DeadOnReturn]);
        }
        if f.defined_by(object, Opcode::Alloca).is_some() {
            return self.aliases.outlives_body(f, object);
        }
        !is_local_object(f, object) || self.aliases.escapes(f, object)
    }

    /// Whether the write was to this very object. One that is made in a loop is a new one on each
    /// trip.
    fn is_own_object(&self, object: Value) -> bool {
        let f = self.f;
        let is_made_once = || {
            f.as_inst(object)
                .is_none_or(|inst| f.block_of(inst) == f.entry())
        };
        object == self.location.object && (self.knows_offsets() || is_made_once())
    }
}

/// Reads.
impl TrackedWrite<'_, '_> {
    fn read_by_load(&self, loaded: &Location) -> Parts {
        match self.aliases.alias(self.f, &self.location, loaded) {
            Alias::No => 0,
            Alias::At(start) if self.knows_offsets() => self.parts_touched(start, loaded.size),
            Alias::At(_) | Alias::May => Parts::MAX,
        }
    }

    /// What a call or an ordering access may read, or lets other code read. It writes the
    /// `initialized` parts first.
    fn read_by_other(&self, event: &Event, initialized: Parts) -> Parts {
        let f = self.f;
        let object = self.location.object;
        if event.may_leave_function(f) && self.aliases.is_visible_on_unwind(f, object, event.inst) {
            Parts::MAX
        } else if self
            .aliases
            .effect_on(f, event.inst, &self.location)
            .reads()
        {
            !initialized
        } else {
            0
        }
    }

    /// The parts that have a byte in a range, which starts `start` bytes into the write.
    fn parts_touched(&self, start: i64, size: Size) -> Parts {
        let (Some(Division { part_size, .. }), Some(size)) = (self.division, size.limit()) else {
            return Parts::MAX;
        };
        let bytes = from_start_of_write(start, size);
        parts_in(bytes.start / part_size..bytes.end.div_ceil(part_size))
    }
}

/// Writes.
impl TrackedWrite<'_, '_> {
    /// The parts that a later write to a location is sure to replace.
    fn written_over(&self, later: InstId, written: &Location) -> Parts {
        let size = written.size.exact();
        let is_whole_object = size.is_some()
            && written.offset == 0
            && self.is_own_object(written.base)
            && size == object_size(self.f, written.base);
        if is_whole_object {
            return Parts::MAX;
        }
        // Only accesses of one object can be a known distance apart.
        if !self.knows_offsets() || written.object != self.location.object {
            return 0;
        }
        match (self.aliases.alias(self.f, &self.location, written), size) {
            (Alias::At(start), Some(size)) => self.parts_covered(start, size),
            (Alias::At(0), None) if self.trip == Trip::Same && self.is_as_long(later) => Parts::MAX,
            _ => 0,
        }
    }

    /// Whether another write is as long as this one, although the size is not constant.
    fn is_as_long(&self, other: InstId) -> bool {
        let f = self.f;
        let own = self.write.inst;
        if let (View::Store { value, .. }, View::Store { value: other, .. }) =
            (f.view(own), f.view(other))
        {
            return f.ty(value) == f.ty(other);
        }
        match (Transfer::of(f, own), Transfer::of(f, other)) {
            (Some(own), Some(other)) => own.length == other.length,
            _ => false,
        }
    }

    /// The parts that a call promises to write before it reads them.
    fn initialized_by(&self, event: &Event) -> Parts {
        let f = self.f;
        let call = event.inst;
        // A handler in this function could see the bytes before they are written.
        let may_be_caught =
            f.opcode(call) == Opcode::Invoke && event.effects.contains(Effects::UNWINDS);
        if !f.opcode(call).is_call() || may_be_caught || !self.knows_offsets() {
            return 0;
        }
        let mut parts = 0;
        for index in 0..f.args(call).len() {
            // With `byval`, the promise is about the callee's copy.
            if f.arg_has(call, index, Attr::Initializes) && !f.arg_has(call, index, Attr::ByVal) {
                parts |= self.initialized_through(call, index);
            }
        }
        parts
    }

    /// The parts that one argument `initializes`, unless the call can read them in another way.
    fn initialized_through(&self, call: InstId, index: usize) -> Parts {
        let f = self.f;
        let argument = Location::new(f, f.args(call)[index], Size::Anywhere);
        let Alias::At(offset) = self.aliases.alias(f, &self.location, &argument) else {
            return 0;
        };
        if self
            .aliases
            .effect_apart_from(f, call, index, &self.location)
            .reads()
        {
            return 0;
        }
        let mut parts = 0;
        for attrs in f.arg_attrs(call, index) {
            for (start, end) in attrs.initializes(f.module) {
                parts |= self.parts_covered(offset.saturating_add(start), end.abs_diff(start));
            }
        }
        parts
    }

    /// The parts that have all their bytes in a range, which starts `start` bytes into the write.
    fn parts_covered(&self, start: i64, size: u64) -> Parts {
        let Some(division) = self.division else {
            return 0;
        };
        let bytes = from_start_of_write(start, size);
        // The last part may be shorter than the others.
        let end_part = if bytes.end >= division.size {
            u64::MAX
        } else {
            bytes.end / division.part_size
        };
        parts_in(bytes.start.div_ceil(division.part_size)..end_part)
    }
}

/// A range of bytes, without those that come before the write.
fn from_start_of_write(start: i64, size: u64) -> Range<u64> {
    let end = start.saturating_add_unsigned(size);
    start.max(0) as u64..end.max(0) as u64
}

fn parts_in(range: Range<u64>) -> Parts {
    let parts_below = |part: u64| low_bits(part.min(Parts::BITS.into()) as u32);
    parts_below(range.end) & !parts_below(range.start)
}
