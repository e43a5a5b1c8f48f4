//! Replaces a load by what the code above it shows memory to hold.
//!
//! ```text
//! store i32 %x, ptr %a                    store i32 %x, ptr %a
//! memcpy(%b, %a, 16)                      memcpy(%b, %a, 16)
//! %v = load i32, ptr %b                   ; its uses go to %x
//! ```

use planish_analysis::{MemoryState, Walk, tags};
use planish_builder::Build;
use planish_ir::{Align, Code, EntityRef, InstId, Opcode, Type, Value};
use planish_transform::{inherit_invariant_group, retype_load};

use super::Level;
use super::available::{Available, Written};
use super::contents::{Access, Evidence, Hit, WalkEnd};
use super::sweep::Sweep;

/// How many copies of memory a load is traced back through.
const MAX_COPIES: usize = 4;

/// For remarks: a load that had a value to reuse, and what was in the way.
pub(super) struct BlockedLoad {
    pub(super) load: InstId,
    pub(super) obstacle: Walk,
}

/// The outcome of the search for a load's value.
enum Lookup {
    Found(Available),
    /// There was a value to reuse, but this was in the way.
    Blocked(Walk),
    Unknown,
}

impl Sweep<'_, '_> {
    pub(super) fn visit_load(&mut self, load: InstId, address: Value) {
        let access = self.access(load, address, self.f.op(load).ty);
        let state = self.memory.after(self.f, load);
        if access.op.is_unordered() {
            match self.look_up(&access, state) {
                Lookup::Found(available) => {
                    if self.replace_load(load, &access, available, state) {
                        return;
                    }
                }
                Lookup::Blocked(obstacle) if self.f.wants_remarks() && !self.is_trial => {
                    self.tables
                        .blocked_loads
                        .push(BlockedLoad { load, obstacle });
                }
                Lookup::Blocked(_) | Lookup::Unknown => {}
            }
            if !self.is_trial && self.wants_search_of_paths(&access) {
                self.tables.remaining_loads.push(load);
            }
        }
        self.enter_content(&access, load.into(), Evidence::Loaded, state);
    }

    fn wants_search_of_paths(&self, access: &Access) -> bool {
        match self.level {
            Level::Dominators => false,
            Level::Congruence => self
                .f
                .defined_by(access.location.base, Opcode::Phi)
                .is_some(),
            Level::Paths => true,
        }
    }

    fn look_up(&self, access: &Access, state: MemoryState) -> Lookup {
        let location = &access.location;
        let base = self.simplest_equal(location.base);
        if let Some(constant) = Available::in_constant_global(self.f, location, base, access.op.ty)
        {
            return Lookup::Found(constant);
        }
        // Within an invariant group, it does not matter what was written in between.
        if let Some(group) = access.invariant_group {
            let in_group = Access {
                slot: self.tables.contents.entries.slot(group),
                ..*access
            };
            if let Some(hit) = self.hits(&in_group, state).next() {
                return Lookup::Found(hit.available);
            }
        }
        self.trace_back(*access, state)
    }

    /// Looks for what last wrote or read the bytes of a load. If that is a copy, it goes on with
    /// the copy's source.
    fn trace_back(&self, mut access: Access, mut state: MemoryState) -> Lookup {
        for _ in 0..MAX_COPIES {
            let Access { op, location, .. } = &access;
            let hit = self.hits(&access, state).next();
            state = self.unchanged_since(location, state);
            let end = match hit {
                Some(hit) if self.needs_no_walk(&hit, &access, state) => {
                    return Lookup::Found(hit.available);
                }
                Some(hit) => WalkEnd {
                    state: hit.content.state,
                    available: Some(hit.available),
                },
                None => match self.beginning_of(location.object, op.ty) {
                    Some(beginning) => beginning,
                    None => return Lookup::Unknown,
                },
            };

            let expected = end
                .available
                .and_then(|available| available.as_value(self.f, op.ty));
            let walk = self.clobber(&access, state, end.state, expected);
            let failure = if hit.is_some() {
                Lookup::Blocked(walk)
            } else {
                Lookup::Unknown
            };
            let write = match walk {
                Walk::Clear => return end.available.map_or(Lookup::Unknown, Lookup::Found),
                Walk::Write(write) => write,
                Walk::Blocked => return failure,
            };
            match Written::by(self.f, &self.aliases, write, location, *op) {
                None => return failure,
                Some(Written::Available(available)) => return Lookup::Found(available),
                Some(Written::CopiedFrom(source)) => {
                    state = self.memory.before(write);
                    access = Access {
                        op: op.with_align(Align::ONE),
                        location: source,
                        slot: self.tables.contents.slot(&source),
                        invariant_group: None,
                        inst: access.inst,
                    };
                }
            }
        }
        Lookup::Unknown
    }

    /// Whether nothing at all was written since an entry was made, or its memory never changes.
    #[inline]
    fn needs_no_walk(&self, hit: &Hit, access: &Access, state: MemoryState) -> bool {
        !self.is_later(state, hit.content.state)
            || tags::is_invariant_load(self.f.module, hit.content.tags)
            || self.aliases.is_constant_memory(self.f, &access.location)
    }

    /// Says whether the load could be replaced.
    fn replace_load(
        &mut self,
        load: InstId,
        access: &Access,
        available: Available,
        state: MemoryState,
    ) -> bool {
        let Some(value) = available.as_value(self.f, access.op.ty) else {
            return !self.is_trial && self.extract_from(load, available);
        };
        // The new entry shortens the walks of later loads.
        if let Available::Loaded { .. } = available {
            self.enter_content(access, value, Evidence::Loaded, state);
            if let Some(earlier) = self.f.defined_by(value, Opcode::Load) {
                self.prepare_leader(earlier, load);
                if access.invariant_group.is_some() && !self.is_trial {
                    inherit_invariant_group(self.f, earlier, load);
                }
            }
        } else {
            self.enter_content(access, value, Evidence::Forwarded, state);
        }
        self.replace(load, value);
        true
    }

    /// Replaces a load by instructions that take its result out of another value, and says whether
    /// that could be done.
    fn extract_from(&mut self, load: InstId, mut available: Available) -> bool {
        if let Available::Loaded { value, offset } = available
            && available.may_spread_poison(self.f, &self.facts, self.f.op(load).ty, load)
        {
            let Some(value) = self.freeze_bytes(value) else {
                return false;
            };
            available = Available::Stored { value, offset };
        }
        let first_new = self.f.inst_count();
        let value = available.build(self.f, load, load);
        self.replace(load, value);
        for inst in (first_new..self.f.inst_count()).map(InstId::new) {
            if self.f.is_placed(inst) {
                self.visit(inst);
            }
        }
        true
    }

    /// Keeps one poison byte from spoiling all that a load of an integer gives. Gives the value
    /// that replaces the load.
    ///
    /// ```text
    /// %wide = load i32, ptr %p                %bytes = load <4 x i8>, ptr %p
    ///                                         %frozen = freeze <4 x i8> %bytes
    ///                                         %wide = bitcast <4 x i8> %frozen to i32
    /// ```
    fn freeze_bytes(&mut self, wide: Value) -> Option<Value> {
        let load = self.f.defined_by(wide, Opcode::Load)?;
        let op = self.f.op(load);
        let may_add_vectors = self.level.looks_past_dominators() && self.f.may_add_float_code();
        if !may_add_vectors || !op.is_simple() || !op.ty.is_int() {
            return None;
        }
        let module = self.f.module;
        let byte_vector = module.vector_type(Type::I8, module.store_size(op.ty) as u32);
        let bytes = retype_load(self.f, load, byte_vector);
        let mut builder = self.f.before(load);
        let frozen = builder.freeze(bytes.into());
        let whole = builder.reinterpret(frozen, op.ty);
        self.f.pass_name(load, whole);
        self.replace(load, whole);
        Some(whole)
    }
}
