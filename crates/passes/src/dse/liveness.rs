//! Which bytes of a write can be read afterwards.

use std::ops::Range;

use planish_analysis::{Alias, Aliases, Location, Size, is_local_object, object_size};
use planish_ir::{
    Attr, BlockId, Code, Editor, Effects, EntityRef, InstId, MdKind, Opcode, Value, low_bits,
};

use super::events::{Event, Events, Kind, have_same_length};

/// How many events and blocks are looked at for one write.
const STEPS: u32 = 300;

/// A set of the parts of a write. A part is a byte, or several if the write is longer than this has
/// bits.
type Parts = u128;

/// Where the search goes on.
#[derive(Clone, Copy)]
struct Path {
    block: BlockId,
    live: Parts,
    /// 1 after a back edge; 2 if the address may have been computed anew since.
    age: usize,
}

#[derive(Default)]
pub(super) struct Liveness {
    /// For each block, the last search that got there, and with which parts at each age.
    seen: Vec<(u32, [Parts; 3])>,
    search: u32,
    pending: Vec<Path>,
}

struct Write<'a, 'm> {
    f: &'a Editor<'m>,
    aliases: &'a Aliases,
    inst: InstId,
    location: Location,
    /// The bytes in a part, if the size is known.
    unit: Option<u64>,
    needed: Parts,
    is_overwritten: bool,
}

impl Liveness {
    pub(super) fn start(&mut self) {
        self.seen.clear();
        self.search = 0;
    }

    /// The first and the last byte that may be read, or all if that is not known.
    pub(super) fn needed_bytes(
        &mut self,
        f: &Editor,
        aliases: &Aliases,
        events: &Events,
        index: usize,
        location: &Location,
    ) -> Range<u64> {
        let size = location.size.limit();
        let unit = size.map(|size| size.div_ceil(Parts::BITS.into()).max(1));
        let all = low_bits(
            size.zip(unit)
                .map_or(1, |(size, unit)| size.div_ceil(unit) as u32),
        );
        let inst = events.get(index).inst;
        let mut write = Write {
            f,
            aliases,
            inst,
            location: location.typed(),
            unit,
            needed: 0,
            is_overwritten: false,
        };
        let is_complete = self.follow_paths(&mut write, events, index, all).is_some();
        // A write that is only followed by an endless loop stays, for whoever is watching.
        let needed = if is_complete && (write.is_overwritten || all == 0) {
            write.needed
        } else {
            all
        };
        match size.zip(unit) {
            _ if needed == 0 => 0..0,
            Some((size, unit)) => {
                let end = u64::from(Parts::BITS - needed.leading_zeros()).saturating_mul(unit);
                u64::from(needed.trailing_zeros()) * unit..end.min(size)
            }
            None => 0..u64::MAX,
        }
    }

    /// `None` if all of the write has to stay.
    fn follow_paths(
        &mut self,
        write: &mut Write,
        events: &Events,
        index: usize,
        all: Parts,
    ) -> Option<()> {
        let (f, original) = (write.f, write.location);
        let can_shrink = planish_analysis::Transfer::of(f, write.inst).is_some();
        let mut path = Path {
            block: f.block_of(write.inst),
            live: all,
            age: 0,
        };
        let (mut range, mut budget) = (index + 1..events.of_block(path.block).end, STEPS);
        self.search += 1;
        self.pending.clear();
        loop {
            for event in range
                .map(|index| events.get(index))
                .filter(|event| f.is_placed(event.inst))
            {
                budget = budget.checked_sub(1)?;
                path.live = write.pass(event, path);
                if write.needed == all || (write.needed != 0 && !can_shrink) {
                    return None;
                }
                if path.live == 0 {
                    break;
                }
            }
            if path.live != 0 {
                budget =
                    budget.checked_sub(f.operands(f.terminator(path.block)).len() as u32 + 1)?;
                self.leave_block(write, path, original.base);
            }
            let Some(next) = self.pending.pop() else {
                return Some(());
            };
            if next.age != path.age {
                write.location = aged(f, original, next.age);
            }
            (path, range) = (next, events.of_block(next.block));
        }
    }

    fn leave_block(&mut self, write: &mut Write, path: Path, base: Value) {
        let (f, tree) = (write.f, write.f.dominator_tree());
        match f.opcode(f.terminator(path.block)) {
            Opcode::Ret if !write.ends_with_call() => write.needed |= path.live,
            Opcode::Ret | Opcode::Unreachable | Opcode::Resume => write.is_overwritten = true,
            _ => {}
        }
        self.seen.resize(f.block_count(), (0, [0; 3]));
        for block in f.successors(path.block) {
            let is_fixed = || {
                f.as_inst(base)
                    .map(|base| f.block_of(base))
                    .is_none_or(|home| home != block && tree.dominates(home, block))
            };
            let is_back = tree.position(block) <= tree.position(path.block);
            let age = path.age.max(if is_back {
                2 - usize::from(is_fixed())
            } else {
                0
            });
            let seen = &mut self.seen[block.index()];
            if seen.0 != self.search {
                *seen = (self.search, [0; 3]);
            }
            let live = path.live & !seen.1[age];
            seen.1[age] |= live;
            if live != 0 {
                self.pending.push(Path { block, live, age });
            }
        }
    }
}

/// The location as it has to be compared with accesses of later trips round a loop.
fn aged(f: &Editor, mut location: Location, age: usize) -> Location {
    if age > 0 {
        let keep = |kind, md| (kind == MdKind::TBAA).then_some(md);
        location.tags = f.module.map_attachments(location.tags, keep);
    }
    if age > 1 {
        location.widened()
    } else {
        location
    }
}

impl Write<'_, '_> {
    /// The parts that are still live and unread after an event.
    fn pass(&mut self, event: &Event, Path { mut live, age, .. }: Path) -> Parts {
        if matches!(event.kind, Kind::Lifetime | Kind::Free)
            && event
                .location
                .is_some_and(|ended| self.is_in(ended.object, age))
        {
            self.is_overwritten = true;
            return 0;
        }
        let overlap = event
            .location
            .filter(|_| !matches!(event.kind, Kind::Lifetime | Kind::Free))
            .map(|other| (self.aliases.alias(self.f, &self.location, &other), other));
        let initialized = if event.kind == Kind::Other && age < 2 {
            self.initialized_by(event)
        } else {
            0
        };
        let read = match (event.kind, overlap) {
            (Kind::Load, Some((Alias::At(start), other))) if age < 2 => {
                self.touched(start, other.size)
            }
            (Kind::Load, Some((alias, _))) => {
                if alias == Alias::No {
                    0
                } else {
                    live
                }
            }
            (Kind::Other | Kind::Free, _)
                if self.may_leave(event) && self.is_seen_on_unwind(event.inst) =>
            {
                live
            }
            (Kind::Other | Kind::Free, _)
                if self
                    .aliases
                    .effect_on(self.f, event.inst, &self.location)
                    .reads() =>
            {
                !initialized
            }
            _ => 0,
        };
        self.needed |= live & read;
        live &= !read;
        let killed = initialized
            | overlap.map_or(0, |(alias, other)| {
                self.overwritten(event, alias, &other, age)
            });
        self.is_overwritten |= live & killed != 0 && event.inst != self.inst;
        live & !killed
    }

    /// The parts that have a byte in a range.
    fn touched(&self, start: i64, size: Size) -> Parts {
        let Some((unit, size)) = self.unit.zip(size.limit()) else {
            return Parts::MAX;
        };
        let end = start.saturating_add_unsigned(size).max(0) as u64;
        parts_between(start.max(0) as u64 / unit, end.div_ceil(unit))
    }

    /// The parts that have all their bytes in a range.
    fn covered(&self, start: i64, size: u64) -> Parts {
        let Some((unit, own)) = self.unit.zip(self.location.size.limit()) else {
            return 0;
        };
        let end = start.saturating_add_unsigned(size).max(0) as u64;
        parts_between(
            (start.max(0) as u64).div_ceil(unit),
            if end >= own { u64::MAX } else { end / unit },
        )
    }

    /// Whether the write was to this very object. One that is made in a loop is a new one on each
    /// trip.
    fn is_in(&self, object: Value, age: usize) -> bool {
        let f = self.f;
        object == self.location.object
            && (age < 2
                || f.as_inst(object)
                    .is_none_or(|object| f.block_of(object) == f.entry()))
    }

    fn overwritten(&self, event: &Event, alias: Alias, other: &Location, age: usize) -> Parts {
        let is_whole_object = |size| {
            self.is_in(other.base, age)
                && other.offset == 0
                && Some(size) == object_size(self.f, other.base)
        };
        match (alias, other.size.exact()) {
            _ if event.kind == Kind::Load => 0,
            (_, Some(size)) if is_whole_object(size) => Parts::MAX,
            _ if age > 1 => 0,
            (Alias::At(start), Some(size)) => self.covered(start, size),
            (Alias::At(0), None) if age == 0 && self.has_size_of(event.inst) => Parts::MAX,
            _ => 0,
        }
    }

    /// Whether another write is as long as this one, whose size is not constant.
    fn has_size_of(&self, other: InstId) -> bool {
        let f = self.f;
        let stored_type =
            |inst| (f.opcode(inst) == Opcode::Store).then(|| f.ty(f.operand(inst, 0)));
        have_same_length(f, self.inst, other)
            || stored_type(other).is_some_and(|ty| Some(ty) == stored_type(self.inst))
    }

    /// The parts that a call promises to write before it reads them, and cannot reach in another
    /// way.
    fn initialized_by(&mut self, event: &Event) -> Parts {
        let (f, call) = (self.f, event.inst);
        let is_promising = |&index: &usize| {
            f.arg_has(call, index, Attr::Initializes) && !f.arg_has(call, index, Attr::ByVal)
        };
        let may_be_caught =
            f.opcode(call) == Opcode::Invoke && event.effects.contains(Effects::UNWINDS);
        let args = if f.opcode(call).is_call() && !may_be_caught {
            f.args(call)
        } else {
            &[]
        };
        (0..args.len())
            .filter(is_promising)
            .fold(0, |parts, index| {
                parts | self.initialized_through(call, index)
            })
    }

    fn initialized_through(&mut self, call: InstId, index: usize) -> Parts {
        let f = self.f;
        match self.aliases.alias(
            f,
            &self.location,
            &Location::new(f, f.args(call)[index], Size::Anywhere),
        ) {
            Alias::At(start)
                if !self
                    .aliases
                    .effect_apart_from(f, call, index, &self.location)
                    .reads() =>
            {
                let ranges = f
                    .arg_attrs(call, index)
                    .into_iter()
                    .flat_map(|attrs| attrs.initializes(f.module));
                ranges.fold(0, |parts, (from, to)| {
                    parts | self.covered(start.saturating_add(from), to.abs_diff(from))
                })
            }
            _ => 0,
        }
    }

    /// Whether nobody can read the object once the function has returned.
    fn ends_with_call(&mut self) -> bool {
        let (f, object) = (self.f, self.location.object);
        match f.param_attrs(object) {
            Some(attrs) => attrs.has_any(&[Attr::ByVal, Attr::DeadOnReturn]),
            None if f.defined_by(object, Opcode::Alloca).is_some() => {
                !self.aliases.outlives_body(f, object)
            }
            None => is_local_object(f, object) && !self.aliases.escapes(f, object),
        }
    }

    /// Whether an event may leave the function by unwinding or by `longjmp`.
    fn may_leave(&self, event: &Event) -> bool {
        let is_call = self.f.opcode(event.inst).is_call()
            && self
                .f
                .intrinsic(event.inst)
                .is_none_or(|id| id.volatile_flag().is_none());
        event.effects.contains(Effects::UNWINDS) || (is_call && !event.effects.falls_through())
    }

    fn is_seen_on_unwind(&mut self, thrower: InstId) -> bool {
        self.aliases
            .is_visible_on_unwind(self.f, self.location.object, thrower)
    }
}

fn parts_between(first: u64, end: u64) -> Parts {
    let below = |part: u64| low_bits(part.min(Parts::BITS.into()) as u32);
    below(end) & !below(first)
}
