//! Finds what memory holds: for a load, to replace it, and for a store, to see that it changes nothing.
//!
//! Each access is entered in a table by its address. A later one looks there first, and only then walks
//! memory SSA back to what it found, so most loads cost no alias query at all.

use planish_analysis::{
    Alias, Contents, Location, MemoryState, Size, Walk, allocation, can_extract, can_repeat_byte, extract,
    repeated_byte, underlying_object,
};
use planish_fold::Build;
use planish_ir::{
    Code, Editor, EntityRef, InstId, Intrinsic, MdKind, Notes, Op, Opcode, Position, Type, Value,
};

use super::Gvn;
use super::sweep::Sweep;

/// Accesses are entered by the run of this many bytes in which they start.
const GRANULE: i64 = 8;
/// How many copies a load is traced back through.
const COPIES: usize = 4;
/// How far apart two loads may be for the first to take the `!invariant.group` of the second.
const NEARBY: usize = 16;

/// A value that memory held at some point.
#[derive(Clone, Copy)]
pub(super) struct Content {
    value: Value,
    offset: i64,
    state: MemoryState,
    /// The value is a load from there, not what a store put there.
    is_loaded: bool,
    is_atomic: bool,
}

/// How to get the result of a load without it.
#[derive(Clone, Copy)]
pub(super) enum Known {
    /// It is this many bytes into a value that was stored.
    Stored(Value, u64),
    /// It is this many bytes into the result of another load.
    Loaded(Value, u64),
    /// Each of its bytes is this one.
    Repeated(Value),
}

impl Known {
    /// What a load of type `ty` gives at an offset into `value`.
    pub(super) fn within(f: &Editor, value: Value, is_loaded: bool, offset: u64, ty: Type) -> Option<Known> {
        let (module, from) = (f.module, f.ty(value));
        if from == ty && offset == 0 {
            return Some(if is_loaded { Known::Loaded(value, 0) } else { Known::Stored(value, 0) });
        }
        if value.is_constant() {
            let is_whole = from.is_aggregate() || module.bit_size(from).is_multiple_of(8);
            let folded =
                is_whole.then(|| planish_fold::load_from(module, value, offset as i64, ty)).flatten();
            let fits = module.is_scalable(from) || !module.is_scalable(ty);
            if let Some(folded) =
                folded.filter(|_| fits && module.store_size(ty) + offset <= module.store_size(from))
            {
                return Some(Known::Stored(folded, 0));
            }
        }
        // Loading a pointer as a number loses its provenance.
        let makes_pointer = module.scalar_type(ty).is_pointer() && !module.scalar_type(from).is_pointer();
        let is_possible = can_extract(module, from, offset, ty) && !(is_loaded && makes_pointer);
        is_possible.then_some(if is_loaded {
            Known::Loaded(value, offset)
        } else {
            Known::Stored(value, offset)
        })
    }

    /// The result itself, if it takes no new instruction.
    pub(super) fn as_value(self, f: &Editor, ty: Type) -> Option<Value> {
        match self {
            Known::Stored(value, 0) | Known::Loaded(value, 0) => (f.ty(value) == ty).then_some(value),
            _ => None,
        }
    }

    fn repeated(f: &Editor, byte: Value, ty: Type) -> Option<Known> {
        match f.module.is_zero(byte) {
            true => zero(f, ty),
            false => can_repeat_byte(f.module, ty).then_some(Known::Repeated(byte)),
        }
    }
}

fn zero(f: &Editor, ty: Type) -> Option<Known> {
    (!ty.is_target() && ty != Type::X86_AMX).then(|| Known::Stored(f.module.zero(ty), 0))
}

/// What a load from an object gives before anything is written to it.
pub(super) fn initial_contents(f: &Editor, object: InstId, ty: Type) -> Option<Known> {
    match allocation(f, object)?.contents {
        Contents::Uninitialized => Some(Known::Stored(Value::undef(ty), 0)),
        Contents::Zeroed => zero(f, ty),
        Contents::Unknown => None,
    }
}

/// What a load gives from a constant global at this address.
fn constant_contents(f: &Editor, location: &Location, base: Value, ty: Type) -> Option<Known> {
    let module = f.module;
    let value = if base.is_constant() {
        let offset = module.int(Type::int(module.index_width(f.ty(base))), location.offset);
        let (global, start, _) = planish_fold::constant_base(module, base);
        let is_cast = module.as_expression(global).is_some();
        match planish_fold::constant_contents(module, global) {
            Some(contents) => {
                planish_fold::load_from(module, contents, start.wrapping_add(location.offset), ty)
            }
            None if is_cast => {
                let pointer =
                    module.expression(Op::gep(Type::I8, f.ty(base), Default::default()), &[base, offset]);
                planish_fold::fold_load(module, pointer, ty)
            }
            None => None,
        }
    } else {
        None
    };
    match value {
        Some(value) => Some(Known::Stored(value, 0)),
        None => planish_fold::constant_contents(module, location.object)
            .filter(|&all| module.is_zero(all))
            .and_then(|_| zero(f, ty)),
    }
}

/// What a write that overlaps a load says about it.
pub(super) enum Written {
    Known(Known),
    /// It copied the bytes from here.
    CopiedFrom(Location),
    Unknown,
}

impl Gvn {
    pub(super) fn written_by(
        &mut self,
        f: &Editor,
        write: InstId,
        location: &Location,
        access: Op,
    ) -> Written {
        let (ty, intrinsic) = (access.ty, f.intrinsic(write));
        let written = match intrinsic {
            Some(Intrinsic::LifetimeStart) if f.operand(write, 1) == location.object => {
                return Written::Known(Known::Stored(Value::undef(ty), 0));
            }
            Some(intrinsic) if intrinsic.is_copy() || intrinsic.is_fill() => {
                if f.operand(write, 4) != Value::FALSE || access.access().is_atomic() {
                    return Written::Unknown;
                }
                Location::of_argument(f, write, 0)
            }
            _ => match Location::of(f, write).filter(|_| f.opcode(write) == Opcode::Store) {
                Some(written) if f.op(write).access().is_atomic() >= access.access().is_atomic() => written,
                _ => return Written::Unknown,
            },
        };
        let Alias::At(start @ 0..) = self.aliases.alias(f, &written, location) else {
            return Written::Unknown;
        };
        let start = start as u64;
        let is_inside = location
            .size
            .exact()
            .zip(written.size.exact())
            .is_some_and(|(size, whole)| start.saturating_add(size) <= whole);
        let known = match intrinsic {
            None => Known::within(f, f.operand(write, 0), false, start, ty),
            Some(_) if !is_inside => None,
            Some(intrinsic) if intrinsic.is_fill() => Known::repeated(f, f.operand(write, 2), ty),
            Some(_) => {
                let mut source = Location::new(f, f.operand(write, 2), location.size);
                source.offset = source.offset.wrapping_add(start as i64);
                match constant_contents(f, &source, source.base, ty) {
                    None => return Written::CopiedFrom(source),
                    known => known,
                }
            }
        };
        known.map_or(Written::Unknown, Written::Known)
    }

    /// Builds the result of `load` at a position.
    pub(super) fn build(&mut self, f: &mut Editor, known: Known, load: InstId, at: Position) -> Value {
        let (ty, notes) = (f.op(load).ty, f.place_of(load));
        match known {
            Known::Repeated(byte) => repeated_byte(&mut f.at(at, notes), byte, ty),
            Known::Stored(value, offset) => extract(&mut f.at(at, notes), value, offset, ty),
            Known::Loaded(value, offset) => {
                if let Some(earlier) = f.defined_by(value, Opcode::Load) {
                    weaken_load(f, earlier, load);
                }
                extract(&mut f.at(at, notes), value, offset, ty)
            }
        }
    }

    /// Whether bytes outside the wanted ones could make the result of the earlier load poison.
    pub(super) fn may_spread_poison(&self, f: &Editor, known: Known, load: InstId) -> bool {
        let Known::Loaded(value, _) = known else { return false };
        let (module, from) = (f.module, f.ty(value));
        let unit = if from.is_aggregate() { u64::MAX } else { module.store_size(module.scalar_type(from)) };
        from != f.op(load).ty
            && unit > module.store_size(f.op(load).ty)
            && !self.facts.never_poison(f, value, load)
    }
}

/// Takes from an earlier load the promises that could make it poison where `load` is not.
fn weaken_load(f: &mut Editor, earlier: InstId, load: InstId) {
    let own = f.notes(earlier).attachments;
    let other =
        if f.op(earlier).ty == f.op(load).ty { f.notes(load).attachments } else { Default::default() };
    f.set_attachments(
        earlier,
        planish_analysis::merged_attachments(f.module, own, other, planish_analysis::Merge::Dominating),
    );
}

pub(super) fn granule_key(location: &Location) -> [u32; 2] {
    [location.base.to_bits(), location.offset.div_euclid(GRANULE) as u32]
}

/// The key of the one value that all tagged accesses through this very pointer have. A global is shared
/// with other functions, which may have been given a new object at its address.
fn group_key(f: &Editor, access: InstId, address: Value) -> Option<[u32; 1]> {
    let is_tagged = !address.is_constant() && f.attachment(access, MdKind::INVARIANT_GROUP).is_some();
    (is_tagged && f.op(access).is_unordered()).then(|| [address.to_bits()])
}

impl Sweep<'_, '_> {
    pub(super) fn note_long_write(&mut self, address: Value) {
        match underlying_object(self.f, address).as_local() {
            Some(object) => self.state(object).has_long_write = true,
            None => self.has_long_global_write = true,
        }
    }

    fn enter_content(&mut self, key: &[u32], content: Content) {
        let slot = self.gvn.contents.slot(key);
        self.gvn.contents.insert((slot, key), &self.tree, self.block, content);
    }

    /// The newest entry of a key that has the result of a load at `offset`, among those made by `state`.
    fn find_content(
        &self,
        key: &[u32],
        offset: i64,
        access: Op,
        state: MemoryState,
    ) -> Option<(Known, MemoryState)> {
        let (contents, memory) = (&self.gvn.contents, &self.gvn.memory);
        contents.visible(contents.slot(key), &self.tree, self.block).find_map(|content| {
            let start = u64::try_from(offset.checked_sub(content.offset)?).ok()?;
            let is_usable = (content.is_atomic || access.is_simple())
                && memory.depth(content.state) <= memory.depth(state);
            let known = is_usable.then(|| {
                Known::within(self.f, self.number(content.value), content.is_loaded, start, access.ty)
            })??;
            Some((known, content.state))
        })
    }

    /// What a load like `access` gives from a location in a state.
    fn contents_of(&mut self, mut location: Location, access: Op, mut state: MemoryState) -> Option<Known> {
        for _ in 0..COPIES {
            let found = self.find_content(&granule_key(&location), location.offset, access, state);
            let is_constant = || self.gvn.aliases.is_constant_memory(self.f, &location);
            if found.is_some_and(|found| found.1 == state || is_constant()) {
                return found.map(|found| found.0);
            }
            let object = location.object.as_local();
            let fresh = || {
                let object = object
                    .filter(|&object| matches!(self.f.opcode(object), Opcode::Alloca | Opcode::Call))?;
                Some((initial_contents(self.f, object, access.ty)?, self.gvn.memory.after(self.f, object)))
            };
            let found = found.or_else(fresh);
            let has_long_write =
                object.map_or(self.has_long_global_write, |object| self.state(object).has_long_write);
            let stop = found.map(|found| found.1).or(has_long_write.then_some(MemoryState::ENTRY))?;
            let expected = found.and_then(|found| found.0.as_value(self.f, access.ty));
            let write = match self.clobber(&location, (state, stop), expected) {
                Walk::Clear => return found.map(|found| found.0),
                Walk::Write(write) => write,
                Walk::Blocked => return None,
            };
            match self.gvn.written_by(self.f, write, &location, access) {
                Written::Known(known) => return Some(known),
                Written::CopiedFrom(source) => (location, state) = (source, self.gvn.memory.before(write)),
                Written::Unknown => return None,
            }
        }
        None
    }

    /// Walks past the writes that cannot run, are needless, or put the `expected` value there again.
    fn clobber(
        &mut self,
        location: &Location,
        range: (MemoryState, MemoryState),
        expected: Option<Value>,
    ) -> Walk {
        let (f, Gvn { memory, aliases, values, blocks, .. }) = (&*self.f, &mut *self.gvn);
        let number = |value: Value| {
            value.as_local().and_then(|inst| values.get(inst.index())?.number).unwrap_or(value)
        };
        memory.clobber(f, aliases, location, range, |write| {
            let is_same = || {
                Some(number(f.operand(write, 0))) == expected
                    && f.op(write).is_simple()
                    && planish_analysis::strip_constant_offset(f, number(f.operand(write, 1))).0
                        == location.base
                    && Location::new(f, number(f.operand(write, 1)), Size::After).offset == location.offset
            };
            blocks[f.block_of(write).index()].exits == super::sweep::Exits::None
                || f.opcode(write) == Opcode::Store && (values[write.index()].number.is_some() || is_same())
        })
    }

    fn location(&self, access: InstId, address: Value, ty: Type) -> Location {
        let mut location = Location::new(self.f, address, Size::of(self.f, ty));
        location.tags = self.f.notes(access).attachments;
        location
    }

    pub(super) fn visit_load(&mut self, load: InstId, address: Value) {
        let op = self.f.op(load);
        let location = self.location(load, address, op.ty);
        let (group, state) = (group_key(self.f, load, address), self.gvn.memory.after(self.f, load));
        let mut content = Content {
            value: load.into(),
            offset: location.offset,
            state,
            is_loaded: true,
            is_atomic: op.access().is_atomic(),
        };
        let in_group = group.and_then(|key| self.find_content(&key, location.offset, op, state));
        let known = op.is_unordered().then(|| {
            constant_contents(self.f, &location, self.address_of(location.base), op.ty)
                .or(in_group.map(|found| found.0))
                .or_else(|| self.contents_of(location, op, state))
        });
        if let Some(known) = known.flatten() {
            match known.as_value(self.f, op.ty) {
                Some(value) => {
                    (content.value, content.is_loaded) = (value, matches!(known, Known::Loaded(..)));
                    self.replace_load(load, content, group.is_some());
                }
                None if !self.is_trial && self.convert_load(load, known) => return,
                None => {}
            }
        }
        self.enter_content(&granule_key(&location), content);
        if let Some(key) = group.filter(|_| in_group.is_none()) {
            self.enter_content(&key, content);
        }
    }

    fn replace_load(&mut self, load: InstId, content: Content, is_tagged: bool) {
        if let Some(earlier) = self.f.defined_by(content.value, Opcode::Load).filter(|_| content.is_loaded) {
            self.weaken(content.value, load);
            if is_tagged && !self.is_trial && is_sure_to_follow(self.f, earlier, load) {
                self.f.set_attachment(
                    earlier,
                    MdKind::INVARIANT_GROUP,
                    self.f.attachment(load, MdKind::INVARIANT_GROUP),
                );
            }
        }
        self.replace(load, content.value);
    }

    /// Replaces a load by instructions that take its result out of another value, if that is sound.
    fn convert_load(&mut self, load: InstId, mut known: Known) -> bool {
        if let Known::Loaded(wide, offset) = known
            && self.gvn.may_spread_poison(self.f, known, load)
        {
            let Some(frozen) = self.freeze_bytes(wide) else { return false };
            known = Known::Stored(frozen, offset);
        }
        let first_new = self.f.inst_count();
        let value = self.gvn.build(self.f, known, load, Position::Before(load));
        self.replace(load, value);
        for inst in (first_new..self.f.inst_count()).map(InstId::new) {
            if self.f.is_placed(inst) {
                self.visit(inst);
            }
        }
        true
    }

    /// Makes a load of an integer one of bytes that are frozen one by one, so that each keeps its value.
    fn freeze_bytes(&mut self, wide: Value) -> Option<Value> {
        let load =
            self.f.defined_by(wide, Opcode::Load).filter(|_| self.gvn.level >= super::Level::Congruence)?;
        let op = Some(self.f.op(load)).filter(|op| op.is_simple() && op.ty.is_int())?;
        let bytes = self.f.module.vector_type(Type::I8, self.f.module.store_size(op.ty) as u32);
        let (address, notes) = (self.f.operand(load, 0), *self.f.notes(load));
        let mut builder =
            self.f.at(Position::Before(load), Notes { attachments: Default::default(), ..notes });
        let lanes = builder.load(bytes, address, op.align());
        let frozen = builder.freeze(lanes.into());
        let whole = builder.reinterpret(frozen, op.ty);
        self.f.pass_name(load, whole);
        self.replace(load, whole);
        Some(whole)
    }

    pub(super) fn visit_store(&mut self, store: InstId, value: Value, address: Value) {
        let (op, ty) = (self.f.op(store), self.f.ty(value));
        let location = self.location(store, address, ty);
        let group = group_key(self.f, store, address);
        let (before, state) = (self.gvn.memory.before(store), self.gvn.memory.after(self.f, store));
        let content = Content {
            value,
            offset: location.offset,
            state,
            is_loaded: false,
            is_atomic: op.access().is_atomic(),
        };
        if op.is_unordered()
            && group.is_none()
            && self.holds_already(location, op.with_type(ty), before, value)
        {
            self.state(store).number = Some(value);
            match self.is_trial {
                true => self.gvn.trial.numbered.push(store),
                false => self.f.erase(store),
            }
            return;
        }
        self.enter_content(&granule_key(&location), content);
        if let Some(key) = group {
            self.enter_content(&key, content);
        }
        let reach = location.size.exact().map(|size| location.offset.rem_euclid(GRANULE) as u64 + size);
        if reach.is_none_or(|reach| reach > GRANULE as u64) {
            self.note_long_write(address);
        }
    }

    fn holds_already(&mut self, location: Location, access: Op, state: MemoryState, value: Value) -> bool {
        let held = |known: Known| known.as_value(self.f, access.ty) == Some(value);
        let is_likely = match self.find_content(&granule_key(&location), location.offset, access, state) {
            Some(found) => held(found.0),
            None => self.f.module.is_zero(value),
        };
        is_likely
            && !self.gvn.aliases.is_constant_memory(self.f, &location)
            && self
                .contents_of(location, access, state)
                .is_some_and(|known| known.as_value(self.f, access.ty) == Some(value))
    }
}

/// Whether `later` runs whenever `earlier` does, and goes through the same pointer.
fn is_sure_to_follow(f: &Editor, earlier: InstId, later: InstId) -> bool {
    let followers = std::iter::successors(Some(earlier), |&inst| f.next_inst(inst)).take(NEARBY);
    f.operand(earlier, 0) == f.operand(later, 0)
        && followers.take_while(|&inst| f.effects(inst).falls_through()).any(|inst| inst == later)
}
