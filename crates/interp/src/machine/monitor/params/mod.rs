//! What the attributes of a pointer parameter promise of the pointers that are based on it.
//!
//! While its call lasts, each such parameter has a [`ParamId`], which pointers carry through
//! address arithmetic and through memory. A parameter knows the one that its own argument was based
//! on.

mod pointers;

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::ops::Range;

use planish_ir::{Attr, Attributes, Attrs, Captured, Captures, MemoryRegion, ModRef, Module};

use super::{Access, Exit};
use crate::lane::Lane;
use crate::machine::Machine;
use crate::memory::{Cell, Kind, Life, ObjectId};
use crate::stop::{Flow, Stop, stop, undefined};

/// One more than an index into [`Params::live`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct ParamId(NonZeroU8);

impl ParamId {
    fn index(self) -> usize {
        usize::from(self.0.get()) - 1
    }
}

/// Whether a pointer is based on a parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Basis {
    Based,
    NotBased,
    /// The pointer was made from a number, and the parameter was turned into one.
    Unknown,
}

bitflags::bitflags! {
    /// What a call has done to one byte, through a parameter or through other pointers.
    #[derive(Clone, Copy, Default)]
    struct ByteUse: u8 {
        const ACCESSED_THROUGH = 1;
        const WRITTEN_THROUGH = 2;
        const ACCESSED_OTHERWISE = 4;
        const WRITTEN_OTHERWISE = 8;
    }
}

impl ByteUse {
    fn breaks_noalias(self) -> bool {
        self.contains(ByteUse::ACCESSED_THROUGH | ByteUse::ACCESSED_OTHERWISE)
            && self.intersects(ByteUse::WRITTEN_THROUGH | ByteUse::WRITTEN_OTHERWISE)
    }
}

struct Param {
    depth: usize,
    parent: Option<ParamId>,
    object: ObjectId,
    allowed: ModRef,
    captures: Captures,
    may_free: bool,
    is_noalias: bool,
    is_dead_on_return: bool,
    is_dead_on_unwind: bool,
    /// As offsets in the object.
    initializes: Vec<Range<usize>>,
    /// Whether a pointer that is based on it has been turned into a number.
    is_exposed: bool,
    /// What casts add to the addresses in its object, once the first has decided that.
    cast_shift: Option<u128>,
    /// By offset in the object, as far as the accesses reach. Empty unless
    /// [`Param::follows_bytes`].
    bytes: Vec<ByteUse>,
}

impl Param {
    fn new(
        module: &Module,
        sets: [&Attrs; 2],
        depth: usize,
        object: ObjectId,
        offset: i64,
    ) -> Param {
        let has = |kind| sets.iter().any(|attrs| attrs.has(kind));
        let allowed = match (has(Attr::ReadOnly), has(Attr::WriteOnly)) {
            _ if has(Attr::ReadNone) => ModRef::None,
            (true, true) => ModRef::None,
            (true, false) => ModRef::Read,
            (false, true) => ModRef::Write,
            (false, false) => ModRef::ReadWrite,
        };
        let mut captures =
            Captures::from_bits(sets[0].captures().to_bits() & sets[1].captures().to_bits());
        // Such a pointer is null or valid, and which it is says nothing about its object.
        if has(Attr::DereferenceableOrNull) {
            captures.otherwise |= Captured::ADDRESS_IS_NULL;
        }
        let in_object = |bound: i64| offset.saturating_add(bound).max(0) as usize;
        let ranges = sets.iter().filter(|attrs| attrs.has(Attr::Initializes));
        let ranges = ranges.flat_map(|attrs| attrs.initializes(module));
        Param {
            depth,
            parent: None,
            object,
            allowed,
            captures,
            may_free: !has(Attr::NoFree),
            is_noalias: has(Attr::NoAlias),
            is_dead_on_return: has(Attr::DeadOnReturn),
            is_dead_on_unwind: has(Attr::DeadOnReturn) || has(Attr::DeadOnUnwind),
            initializes: ranges
                .map(|(start, end)| in_object(start)..in_object(end))
                .collect(),
            is_exposed: false,
            cast_shift: None,
            bytes: Vec::new(),
        }
    }

    fn follows_bytes(&self) -> bool {
        self.is_noalias || self.is_dead_on_unwind || !self.initializes.is_empty()
    }

    fn promises_something(&self) -> bool {
        self.follows_bytes()
            || self.allowed != ModRef::ReadWrite
            || self.captures != Captures::ALL
            || !self.may_free
    }

    fn has_use(&self, offset: usize, used: ByteUse) -> bool {
        self.bytes
            .get(offset)
            .is_some_and(|byte| byte.intersects(used))
    }

    /// Whether the byte is to be initialised, and no write of the kinds in `writes` has reached it.
    fn is_uninitialized(&self, offset: usize, writes: ByteUse) -> bool {
        !self.has_use(offset, writes)
            && self.initializes.iter().any(|range| range.contains(&offset))
    }

    /// Notes a use of some bytes, and says whether the parameter is still free of aliases.
    fn add_use(&mut self, span: Range<usize>, used: ByteUse) -> bool {
        if self.bytes.len() < span.end {
            self.bytes.resize(span.end, ByteUse::empty());
        }
        let mut has_alias = false;
        for byte in &mut self.bytes[span] {
            *byte |= used;
            has_alias |= byte.breaks_noalias();
        }
        !has_alias
    }
}

/// A pointer in memory that is based on a parameter.
#[derive(Clone, Copy)]
struct StoredPointer {
    based_on: ParamId,
    size: usize,
}

#[derive(Default)]
pub(super) struct Params {
    /// Those of the calls in progress, oldest first.
    live: Vec<Param>,
    /// By the object that holds them, and their offset there.
    stored: BTreeMap<(ObjectId, usize), StoredPointer>,
}

impl Params {
    /// The parameter that a pointer is based on, the one that that is based on, and so on.
    fn chain(&self, based_on: Option<ParamId>) -> impl Iterator<Item = (ParamId, &Param)> {
        let ids = std::iter::successors(based_on, |id| self.live[id.index()].parent);
        ids.map(|id| (id, &self.live[id.index()]))
    }

    fn basis(&self, pointer: &Lane, object: ObjectId, index: usize) -> Basis {
        let param = &self.live[index];
        if self
            .chain(pointer.based_on)
            .any(|(id, _)| id.index() == index)
        {
            Basis::Based
        } else if pointer.object == ObjectId::ANY && param.is_exposed && param.object == object {
            Basis::Unknown
        } else {
            Basis::NotBased
        }
    }

    /// The stored pointers that have a byte in the span.
    fn stored_in(
        &self,
        object: ObjectId,
        span: Range<usize>,
    ) -> impl Iterator<Item = (usize, StoredPointer)> {
        const WIDEST_POINTER: usize = 16;
        let near = self
            .stored
            .range((object, span.start.saturating_sub(WIDEST_POINTER))..(object, span.end));
        let near = near.map(|(&(_, offset), &pointer)| (offset, pointer));
        near.filter(move |(offset, pointer)| offset + pointer.size > span.start)
    }

    fn expose(&mut self, mut based_on: Option<ParamId>) {
        while let Some(id) = based_on {
            self.live[id.index()].is_exposed = true;
            based_on = self.live[id.index()].parent;
        }
    }
}

/// The start and the end of a call.
impl Machine<'_> {
    pub(super) fn start_params(
        &mut self,
        attributes: [Attributes; 2],
        args: &mut [Lane],
    ) -> Flow<()> {
        let (module, depth) = (self.module, self.frames.len() - 1);
        let code = self.frames[depth].code.clone();
        let [site, own] = attributes.map(|attributes| module.attrs(attributes.function).memory());
        let tells_arguments_apart =
            (site & own).on(MemoryRegion::Argument) != (site & own).on(MemoryRegion::Other);
        for (index, param) in code.params.iter().enumerate() {
            if !module.scalar_type(param.ty).is_pointer() {
                continue;
            }
            let mut sets = attributes.map(|attributes| module.param(attributes.params, index));
            // The attributes at the call are about the caller's memory, not the copy.
            if sets.iter().any(|attrs| attrs.has(Attr::ByVal)) {
                sets[0] = sets[1];
            }
            for pointer in args[param.registers.clone()]
                .iter_mut()
                .filter(|lane| lane.is_defined())
            {
                let object = self.memory.resolve(pointer);
                let offset = (pointer.bits as u64).wrapping_sub(self.memory[object].address) as i64;
                let mut param = Param::new(module, sets, depth, object, offset);
                param.parent = pointer.based_on;
                // The checker has made this object for the parameter, so nothing else leads to it.
                param.is_noalias &= depth > 0 || self.memory[object].kind != Kind::Private;
                self.start_writable(&mut param, sets, pointer)?;
                if tells_arguments_apart || param.promises_something() {
                    self.monitor.params.live.push(param);
                    let number = u8::try_from(self.monitor.params.live.len())
                        .ok()
                        .and_then(NonZeroU8::new);
                    let Some(number) = number else {
                        return stop(Stop::OutOfMemory);
                    };
                    pointer.based_on = Some(ParamId(number));
                }
            }
        }
        Ok(())
    }

    /// A `writable` parameter counts as written on entry, so a pass may write it at any time.
    fn start_writable(&self, param: &mut Param, sets: [&Attrs; 2], pointer: &Lane) -> Flow<()> {
        if !self.is_strict() || !sets.iter().any(|attrs| attrs.has(Attr::Writable)) {
            return Ok(());
        }
        let size = crate::machine::promises::Promises::of_attributes(self.module, sets).readable;
        let object = &self.memory[param.object];
        let Some(span) = object
            .span(pointer.bits, size)
            .filter(|span| !span.is_empty())
        else {
            return Ok(());
        };
        if !object.writable {
            return undefined("a writable parameter points to constant memory");
        }
        if param.initializes.is_empty() {
            param.add_use(span, ByteUse::ACCESSED_THROUGH | ByteUse::WRITTEN_THROUGH);
        }
        Ok(())
    }

    pub(super) fn end_params(&mut self, exit: Exit, result: &mut [Lane]) -> Flow<()> {
        let depth = self.frames.len() - 1;
        let first = self
            .monitor
            .params
            .live
            .partition_point(|param| param.depth < depth);
        if first == self.monitor.params.live.len() {
            return Ok(());
        }
        for index in first..self.monitor.params.live.len() {
            self.discard_bytes(index, exit)?;
        }
        let Params { live, stored } = &mut self.monitor.params;
        let ending = |id: ParamId| live.get(id.index()).filter(|_| id.index() >= first);
        for lane in result {
            let Some(param) = lane.based_on.and_then(ending) else {
                continue;
            };
            let captured = param.captures.by_return | param.captures.otherwise;
            if lane.is_defined()
                && lane.object.is_known()
                && !captured.contains(Captured::READ_PROVENANCE)
            {
                return undefined("a pointer is returned although its parameter is not captured");
            }
            lane.based_on = param.parent;
        }
        let mut is_captured = false;
        stored.retain(|&(holder, _), pointer| {
            let is_held = self.memory[holder].life == Life::Alive;
            let Some(param) = ending(pointer.based_on).filter(|_| is_held) else {
                return is_held;
            };
            is_captured |= param.object.is_known()
                && !param.captures.otherwise.contains(Captured::READ_PROVENANCE);
            pointer.based_on = param.parent.unwrap_or(pointer.based_on);
            param.parent.is_some()
        });
        live.truncate(first);
        if is_captured {
            return undefined("a pointer stays in memory although its parameter is not captured");
        }
        Ok(())
    }

    /// Makes poison of what is dead after the call, and undef of what it should have initialised.
    fn discard_bytes(&mut self, index: usize, exit: Exit) -> Flow<()> {
        let param = &self.monitor.params.live[index];
        let is_dead = if exit == Exit::Return {
            param.is_dead_on_return
        } else {
            param.is_dead_on_unwind
        };
        let initializes = exit == Exit::Return && !param.initializes.is_empty();
        let id = param.object;
        if !is_dead && !initializes
            || self.memory[id].life != Life::Alive
            || !self.memory[id].writable
        {
            return Ok(());
        }
        self.touch(id)?;
        self.keep_for_progress(id);
        let initializing_writes = self.initializing_writes(id).filter(|_| initializes);
        let Params { live, stored } = &mut self.monitor.params;
        let object = &mut self.memory[id];
        for (offset, cell) in object.cells.iter_mut().enumerate() {
            if is_dead && live[index].has_use(offset, ByteUse::WRITTEN_THROUGH) {
                *cell = Cell::POISON;
            } else if initializing_writes
                .is_some_and(|writes| live[index].is_uninitialized(offset, writes))
            {
                *cell = Cell::UNDEF;
            } else {
                continue;
            }
            object.dirty = true;
            stored.remove(&(id, offset));
        }
        Ok(())
    }
}

/// Accesses.
impl Machine<'_> {
    pub(super) fn allowed_by_params(&self, pointer: &Lane, object: ObjectId) -> ModRef {
        let params = &self.monitor.params;
        let mut allowed = ModRef::ReadWrite;
        for (_, param) in params.chain(pointer.based_on) {
            allowed = allowed & param.allowed;
        }
        if self.is_strict() && pointer.object == ObjectId::ANY {
            for param in params
                .live
                .iter()
                .filter(|param| param.is_exposed && param.object == object)
            {
                allowed = allowed & param.allowed;
            }
        }
        allowed
    }

    pub(super) fn params_may_free(&self, pointer: &Lane) -> bool {
        self.monitor
            .params
            .chain(pointer.based_on)
            .all(|(_, param)| param.may_free)
    }

    /// Whether a pointer is based on any argument of the frame at this depth.
    pub(super) fn basis_in_frame(&self, pointer: &Lane, object: ObjectId, depth: usize) -> Basis {
        let params = &self.monitor.params;
        if params
            .chain(pointer.based_on)
            .any(|(_, param)| param.depth == depth)
        {
            return Basis::Based;
        }
        // Variable arguments are not followed.
        let is_variadic = self.frames[depth].variadic.bits != 0;
        let may_be_source =
            |param: &Param| param.depth == depth && param.is_exposed && param.object == object;
        if is_variadic || pointer.object == ObjectId::ANY && params.live.iter().any(may_be_source) {
            Basis::Unknown
        } else {
            Basis::NotBased
        }
    }

    /// The writes that keep the promise of `initializes`; `None` if all of the object counts as
    /// written.
    ///
    /// By the letter only those through the parameter do. But callers only count on the old bytes
    /// being dead, so the second run may overwrite them in any way.
    fn initializing_writes(&self, id: ObjectId) -> Option<ByteUse> {
        if self.is_strict() {
            return Some(ByteUse::WRITTEN_THROUGH);
        }
        let arbitrary = self.arbitrary.as_ref()?;
        let any_write = ByteUse::WRITTEN_THROUGH | ByteUse::WRITTEN_OTHERWISE;
        (!arbitrary.has_overwritten(id, &self.memory[id])).then_some(any_write)
    }

    /// Whether a read comes before the write that `initializes` promises.
    pub(super) fn is_uninitialized(&self, access: &Access) -> bool {
        let params = self.monitor.params.chain(access.pointer.based_on);
        params
            .filter(|(_, param)| !param.initializes.is_empty())
            .any(|(_, param)| {
                let Some(writes) = self.initializing_writes(access.object) else {
                    return false;
                };
                let is_early = |offset| param.is_uninitialized(offset, writes);
                if self.is_strict() {
                    access.span.clone().any(is_early)
                } else {
                    access.span.clone().all(is_early)
                }
            })
    }

    pub(super) fn hold_to_noalias(&mut self, access: &Access) -> Flow<()> {
        let (is_strict, params) = (self.is_strict(), &mut self.monitor.params);
        let mut through = ByteUse::ACCESSED_THROUGH;
        through.set(ByteUse::WRITTEN_THROUGH, access.writes);
        let mut otherwise = ByteUse::ACCESSED_OTHERWISE;
        otherwise.set(ByteUse::WRITTEN_OTHERWISE, access.writes);
        for index in 0..params.live.len() {
            if params.live[index].object != access.object || !params.live[index].follows_bytes() {
                continue;
            }
            let used = match params.basis(&access.pointer, access.object, index) {
                Basis::Based => through,
                Basis::NotBased => otherwise,
                Basis::Unknown if is_strict => through | otherwise,
                Basis::Unknown if params.live[index].initializes.is_empty() => continue,
                Basis::Unknown => through,
            };
            let param = &mut params.live[index];
            if !param.add_use(access.span.clone(), used) && param.is_noalias {
                return undefined(
                    "memory that changes is accessed through a noalias parameter and another pointer",
                );
            }
        }
        Ok(())
    }

    pub(super) fn has_noalias_params(&self) -> bool {
        self.monitor
            .params
            .live
            .iter()
            .any(|param| param.is_noalias && param.object.is_known())
    }
}
