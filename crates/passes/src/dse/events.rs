//! The instructions of each block that touch memory or may leave the function, with their
//! locations.

use std::ops::Range;

use planish_analysis::{
    LibFunction, Location, Size, argument_access, freed_pointer, library_function,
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
    /// It ends or starts the life of the object at its location, and reads nothing.
    Lifetime,
    /// It frees the object at its location. To all other objects it is like any call.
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
        if effects.is_empty() {
            return None;
        }
        let event = |kind, location| Event {
            inst,
            kind,
            effects,
            location,
        };
        Some(match f.opcode(inst) {
            Opcode::Load if effects == Effects::READS => event(Kind::Load, Location::of(f, inst)),
            Opcode::Store if effects == Effects::WRITES => {
                event(Kind::Store, Location::of(f, inst))
            }
            Opcode::Store => event(Kind::Other, Location::of(f, inst)),
            Opcode::Call if f.intrinsic(inst).is_some_and(Intrinsic::is_lifetime_marker) => {
                event(Kind::Lifetime, Some(Location::of_argument(f, inst, 0)))
            }
            Opcode::Call if let Some(pointer) = freed_pointer(f, inst) => {
                // A pointer that is merely computed from an object may be null, and then nothing is
                // freed.
                let freed = Location::new(f, pointer, Size::After);
                event(Kind::Free, freed.is_within_object().then_some(freed))
            }
            Opcode::Call => event(Kind::Other, only_destination(f, inst)),
            _ => event(Kind::Other, None),
        })
    }

    /// Whether the event may leave the function, by unwinding or by `longjmp`.
    pub(super) fn may_leave_function(&self, f: &Editor) -> bool {
        if self.effects.falls_through() {
            return false;
        }
        // A volatile access, copy or fill may stop the program, but jumps nowhere.
        let is_transfer = f
            .intrinsic(self.inst)
            .and_then(Intrinsic::volatile_flag)
            .is_some();
        self.effects.contains(Effects::UNWINDS) || (f.opcode(self.inst).is_call() && !is_transfer)
    }
}

/// What a call writes, if it may write through only one pointer among its arguments.
fn only_destination(f: &Editor, call: InstId) -> Option<Location> {
    let memory = f.call_memory(call);
    let beyond_arguments = memory.with(MemoryRegion::Argument, ModRef::None);
    if !memory.overall().writes() || beyond_arguments.overall().writes() || f.op(call).has_bundles()
    {
        return None;
    }
    let args = f.args(call);
    let may_be_written = |&index: &usize| {
        f.module.scalar_type(f.ty(args[index])).is_pointer()
            && argument_access(f, call, index).writes()
    };
    let mut written = (0..args.len()).filter(may_be_written);
    let first = written.next()?;
    if !f.ty(args[first]).is_pointer() || written.any(|other| args[other] != args[first]) {
        return None;
    }
    let mut location = Location::of_argument(f, call, first);
    if let Size::AtMost(size) = location.size
        && writes_full_length(f, call)
    {
        location.size = Size::Exact(size);
    }
    Some(location)
}

/// Whether a call is to a library function that writes as many bytes as its length says, though it
/// may read fewer.
fn writes_full_length(f: &Editor, call: InstId) -> bool {
    use LibFunction::*;
    matches!(
        library_function(f, call),
        Some(Strncpy | MemsetChecked | MemcpyChecked)
    )
}

/// A store or a call that does nothing but write to one location.
pub(super) struct Write {
    /// Its position among the events.
    pub(super) index: usize,
    pub(super) inst: InstId,
    pub(super) location: Location,
}

#[derive(Default)]
pub(super) struct Events {
    /// Those of the reachable blocks, in reverse post-order. Some may have been erased since.
    events: Vec<Event>,
    of_blocks: Vec<Range<u32>>,
}

impl std::ops::Index<usize> for Events {
    type Output = Event;

    #[inline]
    fn index(&self, index: usize) -> &Event {
        &self.events[index]
    }
}

impl Events {
    pub(super) fn list(&mut self, f: &Editor) {
        self.events.clear();
        self.of_blocks.clear();
        self.of_blocks.resize(f.block_count(), 0..0);
        for &block in f.dominator_tree().order() {
            let start = self.events.len() as u32;
            for inst in f.insts(block) {
                if !f.opcode(inst).has_no_effects()
                    && let Some(event) = Event::of(f, inst)
                {
                    self.events.push(event);
                }
            }
            self.of_blocks[block.index()] = start..self.events.len() as u32;
        }
    }

    pub(super) fn len(&self) -> usize {
        self.events.len()
    }

    /// The positions of a block's events.
    pub(super) fn of_block(&self, block: BlockId) -> Range<usize> {
        let range = &self.of_blocks[block.index()];
        range.start as usize..range.end as usize
    }

    /// Looks at an instruction again after it has changed.
    pub(super) fn update(&mut self, f: &Editor, index: usize) {
        if let Some(event) = Event::of(f, self.events[index].inst) {
            self.events[index] = event;
        }
    }

    /// The event, if it can be erased once nothing reads what it writes.
    pub(super) fn removable_write(&self, f: &Editor, index: usize) -> Option<Write> {
        let event = &self.events[index];
        let location = event.location?;
        let inst = event.inst;
        let is_removable = match event.kind {
            Kind::Store => true,
            Kind::Other => f.opcode(inst) == Opcode::Call && only_writes(f, event),
            Kind::Load | Kind::Lifetime | Kind::Free => false,
        };
        (is_removable && f.is_placed(inst)).then_some(Write {
            index,
            inst,
            location,
        })
    }
}

/// Whether nothing about a call matters but what it writes.
fn only_writes(f: &Editor, event: &Event) -> bool {
    let call = event.inst;
    // These are said to write only so that they stay in place.
    let is_marker = matches!(
        f.intrinsic(call),
        Some(Intrinsic::InvariantStart | Intrinsic::InvariantEnd)
    );
    event.effects.falls_through()
        && f.use_count(call) == 0
        && f.op(call).tail() != TailKind::MustTail
        && !is_marker
}
