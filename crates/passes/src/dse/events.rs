//! The instructions of each block that touch memory or may leave the function, with their
//! locations.

use std::ops::Range;

use planish_analysis::{
    LibFunction, Location, Size, Transfer, argument_access, freed_pointer, library_function,
};
use planish_ir::{
    BlockId, Code, Editor, Effects, EntityRef, InstId, Intrinsic, MemoryRegion, ModRef, Opcode,
    TailKind,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A load that orders nothing.
    Load,
    /// A store that orders nothing.
    Store,
    /// It ends or starts the life of the object, and reads nothing.
    Lifetime,
    /// It frees the object. To all others it is like any call.
    Free,
    /// Anything else. If it has a location, it writes there and nowhere else.
    Other,
}

#[derive(Clone, Copy)]
pub(super) struct Event {
    pub(super) inst: InstId,
    pub(super) kind: Kind,
    pub(super) effects: Effects,
    pub(super) location: Option<Location>,
}

impl Event {
    fn of(f: &Editor, inst: InstId) -> Option<Event> {
        let effects = f.effects(inst);
        let (kind, location) = match f.opcode(inst) {
            _ if effects.is_empty() => return None,
            Opcode::Load if effects == Effects::READS => (Kind::Load, Location::of(f, inst)),
            Opcode::Store if effects == Effects::WRITES => (Kind::Store, Location::of(f, inst)),
            Opcode::Store => (Kind::Other, Location::of(f, inst)),
            Opcode::Call if f.intrinsic(inst).is_some_and(Intrinsic::is_lifetime_marker) => {
                (Kind::Lifetime, Some(Location::of_argument(f, inst, 0)))
            }
            Opcode::Call => match freed_pointer(f, inst) {
                // A pointer that is merely computed from an object may be null, and then nothing is
                // freed.
                Some(pointer) => (
                    Kind::Free,
                    Some(Location::new(f, pointer, Size::After)).filter(Location::is_within_object),
                ),
                None => (Kind::Other, only_destination(f, inst)),
            },
            _ => (Kind::Other, None),
        };
        Some(Event {
            inst,
            kind,
            effects,
            location,
        })
    }
}

/// What a call writes through the one argument that it may write through.
fn only_destination(f: &Editor, call: InstId) -> Option<Location> {
    let effects = f.call_memory(call);
    if !effects.overall().writes()
        || effects
            .with(MemoryRegion::Argument, ModRef::None)
            .overall()
            .writes()
        || f.op(call).has_bundles()
    {
        return None;
    }
    let args = f.args(call);
    let may_write = |&index: &usize| {
        f.module.scalar_type(f.ty(args[index])).is_pointer()
            && argument_access(f, call, index).writes()
    };
    let mut written = (0..args.len()).filter(may_write);
    let first = written
        .next()
        .filter(|&first| f.ty(args[first]).is_pointer())?;
    let mut location = Location::of_argument(f, call, first);
    if let (
        Size::AtMost(size),
        Some(LibFunction::Strncpy | LibFunction::MemsetChecked | LibFunction::MemcpyChecked),
    ) = (location.size, library_function(f, call))
    {
        location.size = Size::Exact(size);
    }
    written
        .all(|index| args[index] == args[first])
        .then_some(location)
}

#[derive(Default)]
pub(super) struct Events {
    /// In reverse post-order.
    events: Vec<Event>,
    blocks: Vec<Range<u32>>,
}

impl Events {
    pub(super) fn list(&mut self, f: &Editor) {
        self.events.clear();
        self.blocks.clear();
        self.blocks.resize(f.block_count(), 0..0);
        for &block in f.dominators().order() {
            let start = self.events.len() as u32;
            let insts = f
                .insts(block)
                .filter(|&inst| !f.opcode(inst).has_no_effects());
            self.events
                .extend(insts.filter_map(|inst| Event::of(f, inst)));
            self.blocks[block.index()] = start..self.events.len() as u32;
        }
    }

    pub(super) fn len(&self) -> usize {
        self.events.len()
    }

    pub(super) fn get(&self, index: usize) -> &Event {
        &self.events[index]
    }

    pub(super) fn of_block(&self, block: BlockId) -> Range<usize> {
        let range = &self.blocks[block.index()];
        range.start as usize..range.end as usize
    }

    /// Looks at an instruction again after it has changed.
    pub(super) fn update(&mut self, f: &Editor, index: usize) {
        self.events[index] = Event::of(f, self.events[index].inst).unwrap_or(self.events[index]);
    }

    /// The event, if it is a write that does nothing else.
    pub(super) fn removable_write(&self, f: &Editor, index: usize) -> Option<(InstId, Location)> {
        let Event {
            inst,
            kind,
            effects,
            location,
        } = self.events[index];
        let is_plain_call = || {
            let is_marker = matches!(
                f.intrinsic(inst),
                Some(Intrinsic::InvariantStart | Intrinsic::InvariantEnd)
            );
            f.opcode(inst) == Opcode::Call
                && effects.falls_through()
                && f.use_count(inst) == 0
                && f.op(inst).tail() != TailKind::MustTail
                && !is_marker
        };
        let is_removable = f.is_placed(inst)
            && (kind == Kind::Store
                || (kind == Kind::Other && location.is_some() && is_plain_call()));
        Some((inst, location.filter(|_| is_removable)?))
    }
}

/// Whether two calls write as many bytes, by one value that is not constant.
pub(super) fn have_same_length(f: &Editor, first: InstId, second: InstId) -> bool {
    Transfer::of(f, first)
        .zip(Transfer::of(f, second))
        .is_some_and(|(first, second)| first.length == second.length)
}
