//! Finds what memory holds: for a load, to replace it, and for a store, to see that it changes
//! nothing.
//!
//! Each access is entered in a table by its address. A later one looks there first, and only then
//! walks memory SSA back to what it found, so most loads cost no alias query at all.

use planish_analysis::{
    Location, MemoryState, Size, Walk, have_same_type_tag, strip_constant_offset, underlying_object,
};
use planish_builder::Build;
use planish_ir::{
    Align, Attachments, Code, Editor, EntityRef, InstId, Intrinsic, MdKind, Op, Opcode, Position,
    Type, Value,
};

use super::known::{Known, Written, constant_contents, initial_contents};
use super::sweep::{Exits, Sweep};
use super::{Gvn, Level};
use planish_analysis::TableSlot;

/// Accesses are entered by the run of this many bytes in which they start.
const GRANULE: i64 = 8;
/// How many copies a load is traced back through.
const COPIES: usize = 4;
/// How far apart two loads may be for the first to take the `!invariant.group` of the second.
const NEARBY: usize = 16;
/// How many calls of `llvm.invariant.start` are heeded in one function.
const INVARIANTS: usize = 8;

/// A value that memory held at some point.
#[derive(Clone, Copy)]
pub(super) struct Content {
    value: Value,
    offset: i64,
    state: MemoryState,
    tags: Attachments,
    /// The value is a load from there, not what a store put there.
    is_loaded: bool,
    is_atomic: bool,
    /// It was loaded with the promise that it never changes.
    is_invariant: bool,
}

/// What accesses are entered under: a pointer, and a granule after it or the mark of its group.
pub(super) type Address = (Value, u32);
const GROUP: u32 = 1 << 31;

pub(super) fn granule(location: &Location) -> Address {
    (
        location.base,
        location.offset.div_euclid(GRANULE) as u32 & !GROUP,
    )
}

/// A load or a store, with what is asked of it more than once.
#[derive(Clone, Copy)]
struct Access {
    /// With the type that is loaded or stored.
    op: Op,
    location: Location,
    slot: TableSlot<Address>,
    /// The address of the one value that all tagged accesses through this very pointer have.
    group: Option<Address>,
    is_invariant: bool,
}

/// What a load gives, and the entry that says so.
type Found = (Known, Content);

impl Sweep<'_, '_> {
    #[inline]
    fn access(&self, inst: InstId, address: Value, ty: Type) -> Access {
        let (op, mut location) = (
            self.f.op(inst).with_type(ty),
            Location::new(self.f, address, Size::of(self.f, ty)).typed(),
        );
        location.tags = self.f.notes(inst).attachments;
        let has = |kind| {
            self.f
                .module
                .attachments(location.tags)
                .iter()
                .any(|entry| entry.0 == kind)
        };
        // A global is shared with other functions, which may have been given a new object at its
        // address.
        let is_in_group =
            has(MdKind::INVARIANT_GROUP) && !address.is_constant() && op.is_unordered();
        let (slot, group) = (
            self.gvn.contents.slot(granule(&location)),
            is_in_group.then_some((address, GROUP)),
        );
        Access {
            op,
            location,
            slot,
            group,
            is_invariant: has(MdKind::INVARIANT_LOAD),
        }
    }

    fn enter_access(&mut self, access: &Access, value: Value, is_loaded: bool, state: MemoryState) {
        let (offset, is_atomic) = (access.location.offset, access.op.access().is_atomic());
        let (tags, is_invariant) = (access.location.tags, access.is_invariant);
        let content = Content {
            value,
            offset,
            state,
            tags,
            is_loaded,
            is_atomic,
            is_invariant,
        };
        self.gvn.contents.insert(access.slot, &self.scope, content);
        if let Some(group) = access.group {
            self.gvn
                .contents
                .insert(self.gvn.contents.slot(group), &self.scope, content);
        }
    }

    pub(super) fn note_long_write(&mut self, address: Value) {
        match underlying_object(self.f, address).as_local() {
            Some(object) => self.state(object).has_long_write = true,
            None => self.has_long_global_write = true,
        }
    }

    /// Takes in an `llvm.invariant.start`, unless something may end it.
    pub(super) fn note_invariant(&mut self, call: InstId, address: Value, size: Value) {
        if let Some(size) = self
            .f
            .module
            .as_i64(size)
            .and_then(|size| u64::try_from(size).ok())
            && self.f.use_count(call) == 0
            && !self.is_trial
            && self.gvn.invariants.len() < INVARIANTS
        {
            self.gvn
                .invariants
                .push((call, Location::new(self.f, address, Size::Exact(size))));
        }
    }

    /// The state since which a location has been declared never to change, or else `state` itself.
    fn unchanged_since(&self, location: &Location, state: MemoryState) -> MemoryState {
        let applies = |(call, scope): &&(InstId, Location)| {
            scope.covers(location).is_some()
                && self.tree.dominates(self.f.block_of(*call), self.block)
        };
        let start = self
            .gvn
            .invariants
            .iter()
            .find(applies)
            .map(|scope| self.gvn.memory.before(scope.0));
        start
            .filter(|&start| self.gvn.memory.depth(start) < self.gvn.memory.depth(state))
            .unwrap_or(state)
    }

    /// The newest entry that has the result of a load at `offset`, among those made by `state`.
    #[inline]
    fn find_content(
        &self,
        slot: TableSlot<Address>,
        offset: i64,
        load: Op,
        state: MemoryState,
    ) -> Option<Found> {
        let memory = &self.gvn.memory;
        self.gvn
            .contents
            .visible(slot, &self.scope)
            .find_map(|content| {
                let start = u64::try_from(offset.checked_sub(content.offset)?).ok()?;
                if !(content.is_atomic || load.is_simple())
                    || memory.depth(content.state) > memory.depth(state)
                {
                    return None;
                }
                Some((
                    Known::within(
                        self.f,
                        self.number(content.value),
                        content.is_loaded,
                        start,
                        load.ty,
                    )?,
                    content,
                ))
            })
    }

    /// What a load like `access` gives in a state; or else what stood in the way, if there was a
    /// value to reuse.
    fn contents_of(
        &mut self,
        access: &Access,
        mut state: MemoryState,
    ) -> Result<Known, Option<Walk>> {
        let Access {
            op: mut load,
            mut location,
            mut slot,
            ..
        } = *access;
        for _ in 0..COPIES {
            let entry = self.find_content(slot, location.offset, load, state);
            state = self.unchanged_since(&location, state);
            if let Some((known, content)) = entry
                && (self.gvn.memory.depth(content.state) >= self.gvn.memory.depth(state)
                    || content.is_invariant
                    || self.gvn.aliases.is_constant_memory(self.f, &location))
            {
                return Ok(known);
            }
            let (known, stop) = match entry {
                Some((known, content)) => (Some(known), content.state),
                None => self.beginning(location.object, load.ty).ok_or(None)?,
            };
            let walk = self.clobber(
                &location,
                load.align(),
                (state, stop),
                known.and_then(|known| known.as_value(self.f, load.ty)),
            );
            let obstacle = entry.map(|_| walk);
            let write = match walk {
                Walk::Clear => return known.ok_or(None),
                Walk::Write(write) => write,
                Walk::Blocked => return Err(obstacle),
            };
            match self.gvn.written_by(self.f, write, &location, load) {
                Written::Known(known) => return Ok(known),
                Written::CopiedFrom(source) => {
                    (location, state) = (source, self.gvn.memory.before(write));
                    (slot, load) = (
                        self.gvn.contents.slot(granule(&source)),
                        load.with_align(Align::ONE),
                    );
                }
                Written::Unknown => return Err(obstacle),
            }
        }
        Err(None)
    }

    /// How far back it is worth walking for an object that has no entry, and what it holds there.
    #[inline]
    fn beginning(&mut self, object: Value, ty: Type) -> Option<(Option<Known>, MemoryState)> {
        let Some(object) = object.as_local() else {
            return self
                .has_long_global_write
                .then_some((None, MemoryState::ENTRY));
        };
        let is_new = matches!(self.f.opcode(object), Opcode::Alloca | Opcode::Call);
        match is_new
            .then(|| initial_contents(self.f, object, ty))
            .flatten()
        {
            Some(known) => Some((Some(known), self.gvn.memory.after(self.f, object))),
            None => self
                .state(object)
                .has_long_write
                .then_some((None, MemoryState::ENTRY)),
        }
    }

    /// Walks past the writes that cannot run, are needless, or put the `expected` value there
    /// again.
    fn clobber(
        &mut self,
        location: &Location,
        align: Align,
        range: (MemoryState, MemoryState),
        expected: Option<Value>,
    ) -> Walk {
        let (
            f,
            Gvn {
                memory,
                aliases,
                values,
                blocks,
                ..
            },
        ) = (&*self.f, &mut *self.gvn);
        let number = |value: Value| {
            value
                .as_local()
                .and_then(|inst| values.get(inst.index())?.number)
                .unwrap_or(value)
        };
        let restores = |store: InstId| {
            // Two aligned accesses of one size overlap wholly or not at all.
            let is_aligned = location
                .size
                .exact()
                .is_some_and(|size| size <= align.min(f.op(store).align()).bytes());
            let is_there = || {
                let (base, offset, _) = strip_constant_offset(f, number(f.operand(store, 1)));
                (base, offset) == (location.base, location.offset)
            };
            Some(number(f.operand(store, 0))) == expected
                && f.op(store).is_simple()
                && (is_aligned || is_there())
        };
        memory.clobber(f, aliases, location, range.0, range.1, |write| {
            blocks[f.block_of(write).index()].exits == Exits::None
                || (f.opcode(write) == Opcode::Store
                    && (values[write.index()].number.is_some() || restores(write)))
        })
    }

    fn known_result(&mut self, load: InstId, access: &Access, state: MemoryState) -> Option<Known> {
        let Access { op, location, .. } = access;
        let in_group = || {
            self.find_content(
                self.gvn.contents.slot(access.group?),
                location.offset,
                *op,
                state,
            )
        };
        let known = constant_contents(self.f, location, self.address_of(location.base), op.ty);
        let result = known
            .or_else(|| Some(in_group()?.0))
            .map_or_else(|| self.contents_of(access, state), Ok);
        if let Err(Some(obstacle)) = result
            && self.f.wants_remarks()
            && !self.is_trial
        {
            self.gvn.blocked_loads.push((load, obstacle));
        }
        result.ok()
    }

    pub(super) fn visit_load(&mut self, load: InstId, address: Value) {
        let ty = self.f.op(load).ty;
        let (access, state) = (
            self.access(load, address, ty),
            self.gvn.memory.after(self.f, load),
        );
        if access.op.is_unordered() {
            if let Some(known) = self.known_result(load, &access, state) {
                if let Some(value) = known.as_value(self.f, ty) {
                    let is_loaded = matches!(known, Known::Loaded(..));
                    self.enter_access(&access, value, is_loaded, state);
                    return self.replace_load(load, value, is_loaded, access.group.is_some());
                }
                if !self.is_trial && self.convert_load(load, known) {
                    return;
                }
            }
            let is_candidate = match self.gvn.level {
                Level::Dominators => false,
                Level::Congruence => self
                    .f
                    .defined_by(access.location.base, Opcode::Phi)
                    .is_some(),
                Level::Paths => true,
            };
            if is_candidate && !self.is_trial {
                self.gvn.remaining_loads.push(load);
            }
        }
        self.enter_access(&access, load.into(), true, state);
    }

    fn replace_load(&mut self, load: InstId, value: Value, is_loaded: bool, is_in_group: bool) {
        if let Some(earlier) = self.f.defined_by(value, Opcode::Load).filter(|_| is_loaded) {
            self.weaken(value, load);
            if is_in_group && !self.is_trial && is_sure_to_follow(self.f, earlier, load) {
                let tag = self.f.attachment(load, MdKind::INVARIANT_GROUP);
                self.f.set_attachment(earlier, MdKind::INVARIANT_GROUP, tag);
            }
        }
        self.replace(load, value);
    }

    /// Replaces a load by instructions that take its result out of another value, if that is sound.
    fn convert_load(&mut self, load: InstId, mut known: Known) -> bool {
        if let Known::Loaded(wide, offset) = known
            && self.gvn.may_spread_poison(self.f, known, load)
        {
            let Some(frozen) = self.freeze_bytes(wide) else {
                return false;
            };
            known = Known::Stored(frozen, offset);
        }
        let first_new = self.f.inst_count();
        let value = known.build(self.f, load, Position::Before(load));
        self.replace(load, value);
        for inst in (first_new..self.f.inst_count()).map(InstId::new) {
            if self.f.is_placed(inst) {
                self.visit(inst);
            }
        }
        true
    }

    /// Makes a load of an integer one of bytes that are frozen one by one, so that each keeps its
    /// value.
    fn freeze_bytes(&mut self, wide: Value) -> Option<Value> {
        if !self.f.may_add_float_code() {
            return None;
        }
        let load = self
            .f
            .defined_by(wide, Opcode::Load)
            .filter(|_| self.gvn.level >= Level::Congruence)?;
        let op = Some(self.f.op(load)).filter(|op| op.is_simple() && op.ty.is_int())?;
        let bytes = self
            .f
            .module
            .vector_type(Type::I8, self.f.module.store_size(op.ty) as u32);
        let address = self.f.operand(load, 0);
        let mut builder = self.f.before(load);
        let lanes = builder.load(bytes, address, op.align());
        let frozen = builder.freeze(lanes.into());
        let whole = builder.reinterpret(frozen, op.ty);
        self.f.pass_name(load, whole);
        self.replace(load, whole);
        Some(whole)
    }

    pub(super) fn visit_store(&mut self, store: InstId, value: Value, address: Value) {
        let access = self.access(store, address, self.f.ty(value));
        if access.op.is_unordered()
            && access.group.is_none()
            && self.holds_already(&access, self.gvn.memory.before(store), value)
        {
            self.state(store).number = Some(value);
            return if self.is_trial {
                self.gvn.trial.numbered.push(store)
            } else {
                self.f.erase(store)
            };
        }
        self.enter_access(&access, value, false, self.gvn.memory.after(self.f, store));
        let Location { offset, size, .. } = access.location;
        if size
            .exact()
            .is_none_or(|size| size > (GRANULE - offset.rem_euclid(GRANULE)) as u64)
        {
            self.note_long_write(address);
        }
    }

    /// A store may give memory a new type. So `!tbaa` does not show that the stores before it went
    /// elsewhere, and it is needed if the same bits were there under another type.
    fn holds_already(&mut self, access: &Access, state: MemoryState, value: Value) -> bool {
        let (op, location) = (access.op, access.location.untyped());
        let gives_value = |f: &Editor, known: Known| known.as_value(f, op.ty) == Some(value);
        if let Some((known, content)) = self.find_content(access.slot, location.offset, op, state) {
            let is_untyped_store = !content.is_loaded && content.tags == Attachments::NONE;
            return gives_value(self.f, known)
                && (is_untyped_store
                    || have_same_type_tag(self.f.module, content.tags, location.tags))
                && self.clobber(&location, op.align(), (state, content.state), None)
                    == Walk::Clear;
        }
        if !self.f.module.is_zero(value) {
            return false;
        }
        // Memory that was allocated or filled with zeros has no type yet.
        let Some((initial, start)) = self.beginning(location.object, op.ty) else {
            return false;
        };
        match self.clobber(&location, op.align(), (state, start), None) {
            Walk::Clear => initial.is_some_and(|known| gives_value(self.f, known)),
            Walk::Write(fill) if self.f.intrinsic(fill).is_some_and(Intrinsic::is_fill) => {
                let written = self.gvn.written_by(self.f, fill, &location, op);
                self.f.attachment(fill, MdKind::TBAA).is_none()
                    && matches!(written, Written::Known(known) if gives_value(self.f, known))
            }
            _ => false,
        }
    }
}

/// Whether `later` runs whenever `earlier` does, and goes through the same pointer.
fn is_sure_to_follow(f: &Editor, earlier: InstId, later: InstId) -> bool {
    let followers = std::iter::successors(Some(earlier), |&inst| f.next_inst(inst)).take(NEARBY);
    f.operand(earlier, 0) == f.operand(later, 0)
        && followers
            .take_while(|&inst| f.effects(inst).falls_through())
            .any(|inst| inst == later)
}
