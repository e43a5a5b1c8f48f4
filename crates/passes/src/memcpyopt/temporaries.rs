//! Builds a value where it is wanted, and not in a temporary that is then copied there.
//!
//! ```text
//! store i64 1, ptr %temporary                     store i64 1, ptr %result
//! call void @make(ptr %temporary)                 call void @make(ptr %result)
//! memcpy(%result, %temporary, 32)
//! ```
//!
//! All accesses of the temporary lie on the one way to the copy. The destination is then written
//! early, so nothing on that way may touch it, and nothing that leaves the way may look at it.

use planish_analysis::{
    Analyses, End, Location, Transfer, dereferenceable_bytes, is_dereferenceable, is_local_object,
    only_way_to,
};
use planish_builder::Build;
use planish_ir::{Align, Attr, Code, Editor, Flags, InstId, ModRef, Opcode, Position, Type, Value};
use planish_target::Library;
use planish_transform::{relocate, replace_alloca, set_alignment};
use smallvec::SmallVec;

use super::accesses::{all_observers, ordinary_alloca, starts_life_of};
use super::{AllocaCopy, Optimizer};

/// How many uses of a destination are searched for another start of its life.
const MAX_USES: usize = 100;

/// The way from the first access of a temporary to its copy.
struct Way {
    first_access: InstId,
    /// Where the life of the destination starts, if that is on the way.
    lifetime_start: Option<InstId>,
    /// Whether the copy is sure to run once the first access has.
    is_sure: bool,
}

impl Way {
    /// Whether the first access runs before `inst` on every path.
    fn starts_before(&self, f: &Editor, inst: InstId) -> bool {
        let home = f.block_of(self.first_access);
        if home == f.block_of(inst) {
            f.comes_before(self.first_access, inst)
        } else {
            f.dominator_tree().dominates(home, f.block_of(inst))
        }
    }
}

pub(super) struct Plan {
    way: Way,
    destination: Location,
    /// Whether the destination must be filled with `undef` first. The temporary started out as
    /// that, but the destination may hold poison, which is worse.
    needs_clearing: bool,
}

/// Deciding.
impl Optimizer {
    pub(super) fn plan_writing_in_place(&self, f: &Editor, copy: &AllocaCopy) -> Option<Plan> {
        let temporary = &copy.source;
        let pointer = temporary.alloca.into();
        let destination = copy.location(f, End::Destination);
        if destination.object == pointer || f.ty(destination.base) != f.ty(pointer) {
            return None;
        }
        let way = self.way_to(f, copy, &destination)?;
        if !addresses_can_be_ready(f, copy, &destination, &way)
            || !is_aligned(f, copy, &destination, &way)
        {
            return None;
        }
        // If the copy may not run, the destination is written where the program did not write it.
        if !way.is_sure && (!is_writable(f, &destination) || f.calls_setjmp()) {
            return None;
        }
        if temporary.is_observed && !self.is_unobserved(f, copy, &destination, &way) {
            return None;
        }
        let needs_clearing = self.needs_clearing(f, copy, &destination, &way)?;
        // Clearing adds a write, which is done only for a temporary that no load reads.
        let is_loaded = || {
            temporary
                .accesses
                .iter()
                .any(|&access| f.opcode(access) == Opcode::Load)
        };
        if needs_clearing && (is_loaded() || !self.history.may_add_write()) {
            return None;
        }
        Some(Plan {
            way,
            destination,
            needs_clearing,
        })
    }

    /// Goes up from the copy until all accesses of the temporary are passed.
    fn way_to(&self, f: &Editor, copy: &AllocaCopy, destination: &Location) -> Option<Way> {
        let temporary = &copy.source;
        let mut accesses_left = temporary.accesses.len();
        if accesses_left == 0 {
            return None;
        }
        let mut lifetime_start = None;
        let mut is_sure = true;
        for inst in only_way_to(f, copy.call) {
            let opcode = f.opcode(inst);
            if opcode.has_no_effects() {
                continue;
            }
            if lifetime_start.is_none() && starts_life_of(f, inst) == Some(destination.object) {
                lifetime_start = Some(inst);
                continue;
            }
            if temporary.lifetime_markers.contains(&inst)
                || self.aliases.effect_on(f, inst, destination) != ModRef::None
            {
                return None;
            }
            if !f.effects(inst).falls_through() {
                if self
                    .aliases
                    .is_visible_on_unwind(f, destination.object, inst)
                {
                    return None;
                }
                is_sure = false;
            }
            // The other ways out of a branch must find the destination dead.
            if opcode.is_terminator() && opcode != Opcode::Br {
                if !self.is_dead_before(f, lifetime_start?) {
                    return None;
                }
                is_sure = false;
            }
            if temporary.accesses.contains(&inst) {
                accesses_left -= 1;
            }
            if accesses_left == 0 {
                return Some(Way {
                    first_access: inst,
                    lifetime_start,
                    is_sure,
                });
            }
        }
        None
    }

    /// Whether an alloca is dead on every path that has not come to this start of its life.
    fn is_dead_before(&self, f: &Editor, start: InstId) -> bool {
        let Some(alloca) = starts_life_of(f, start).and_then(Value::as_local) else {
            return false;
        };
        let is_other_start = |user| user != start && starts_life_of(f, user).is_some();
        f.use_count(alloca) <= MAX_USES
            && !f.users(alloca).any(is_other_start)
            && !self.aliases.may_repeat(f, f.block_of(start))
    }

    /// Whether nothing knows the destination's address yet, which would now equal the temporary's.
    fn is_unobserved(
        &self,
        f: &Editor,
        copy: &AllocaCopy,
        destination: &Location,
        way: &Way,
    ) -> bool {
        // The caller may know the address of a parameter.
        let Some(object) = f.as_inst(destination.object) else {
            return false;
        };
        let is_later = |observer: InstId| {
            // Round a loop, what an observer learnt was the address of an earlier life.
            let is_of_this_life =
                way.lifetime_start.is_some() && f.is_available(copy.call.into(), observer);
            is_of_this_life || !self.aliases.may_follow(f, observer, copy.call)
        };
        is_local_object(f, destination.object) && all_observers(f, object, copy.call, is_later)
    }

    /// See [`Plan::needs_clearing`]. `None` if the temporary may hold something at its first
    /// access, from an earlier trip round a loop.
    fn needs_clearing(
        &self,
        f: &Editor,
        copy: &AllocaCopy,
        destination: &Location,
        way: &Way,
    ) -> Option<bool> {
        let first = way.first_access;
        let temporary = copy.location(f, End::Source);
        let fills_temporary = Transfer::of(f, first).is_some_and(|transfer| {
            transfer.destination == copy.source.alloca.into() && transfer.length == copy.length
        });
        if fills_temporary && !self.aliases.effect_on(f, first, &temporary).reads() {
            return Some(false);
        }
        let is_uninitialized = |location| {
            self.history
                .is_uninitialized(f, &self.aliases, location, first)
        };
        if !is_uninitialized(&temporary) {
            return None;
        }
        let is_clean = copy.source.is_only_written_in_full(f, copy.size)
            || way.lifetime_start.is_some()
            || is_uninitialized(destination);
        Some(!is_clean)
    }
}

/// Whether the destination and all pointers into the temporary can be computed by the first access.
fn addresses_can_be_ready(
    f: &Editor,
    copy: &AllocaCopy,
    destination: &Location,
    way: &Way,
) -> bool {
    let has_constant_indices = |gep| f.operands(gep)[1..].iter().all(|index| index.is_constant());
    let can_be_ready = |&gep: &InstId| way.starts_before(f, gep) || has_constant_indices(gep);
    f.is_available(destination.base, way.first_access) && copy.source.geps.iter().all(can_be_ready)
}

/// Whether the destination is aligned like the temporary, or is in an alloca that can be.
fn is_aligned(f: &Editor, copy: &AllocaCopy, destination: &Location, way: &Way) -> bool {
    let wanted = f.op(copy.source.alloca).align();
    let (_, mut base_align) = dereferenceable_bytes(f, destination.base);
    if ordinary_alloca(f, destination.base).is_some() {
        base_align = wanted;
    }
    // What the copy says of its destination counts only if the copy runs.
    base_align.at_offset(destination.offset as u64) >= wanted
        || (way.is_sure && Transfer::alignment(f, copy.call, End::Destination) >= wanted)
}

/// Whether a write can be added to a location, without a trap and without a race.
fn is_writable(f: &Editor, location: &Location) -> bool {
    let is_writable_param = f.param_attrs(location.base).is_some_and(|attrs| {
        attrs.has(Attr::NoAlias) && attrs.has_any(&[Attr::Writable, Attr::StructRet])
    });
    if !is_writable_param && ordinary_alloca(f, location.base).is_none() {
        return false;
    }
    let (size, _) = dereferenceable_bytes(f, location.base);
    location.offset >= 0 && location.end().is_some_and(|end| end as u64 <= size)
}

/// Editing.
impl Optimizer {
    /// Gives the accesses of the temporary to the destination of its copy, and erases the copy.
    pub(super) fn write_in_place(&mut self, f: &mut Editor, copy: &AllocaCopy, plan: &Plan) {
        let temporary = &copy.source;
        let Plan {
            way, destination, ..
        } = plan;
        let at_first = Position::Before(way.first_access);
        if let Some(start) = way.lifetime_start {
            // Memory SSA would still have a moved marker in its old place, so this is a new one.
            let new = f.insert(
                at_first,
                f.op(start),
                &f.copy_operands(start),
                f.place_of(start),
            );
            f.erase(start);
            self.history.note_new_start(destination.object, new);
        }
        let wanted = f.op(temporary.alloca).align();
        if let Some(alloca) = ordinary_alloca(f, destination.base)
            && wanted.at_offset(destination.offset as u64) == wanted
        {
            set_alignment(f, alloca, f.op(alloca).align().max(wanted));
        }
        let address = early_address(f, copy, plan);

        // The GEPs are about to be based on the address, so none may come before it.
        let is_early = |&gep: &InstId| !way.starts_before(f, gep);
        let early_geps: SmallVec<[InstId; 8]> =
            temporary.geps.iter().copied().filter(is_early).collect();
        for gep in early_geps {
            relocate(f, gep, at_first);
        }
        for &marker in &temporary.lifetime_markers {
            f.erase(marker);
        }
        replace_alloca(
            f,
            temporary.alloca,
            address,
            temporary.accesses.iter().copied(),
        );
        f.erase_with_operands(copy.call);

        if plan.needs_clearing {
            let fill = Library::of(f).fill_for_undefined_bytes(None);
            let overloads = [f.ty(address), f.ty(copy.length)];
            let args = [address, Value::undef(Type::I8), copy.length, Value::FALSE];
            f.before(way.first_access)
                .intrinsic(fill, &overloads, &args);
            self.history.note_new_write();
        }
    }
}

/// A pointer to the destination that the first access can use.
fn early_address(f: &mut Editor, copy: &AllocaCopy, plan: &Plan) -> Value {
    let Plan {
        way, destination, ..
    } = plan;
    // The copy's own pointer may be poison, unless the copy runs or no step to it leaves the
    // object.
    let is_valid = way.is_sure || is_dereferenceable(f, copy.destination, copy.size, Align::ONE);
    if is_valid && f.is_available(copy.destination, way.first_access) {
        return copy.destination;
    }
    // Only if the copy may not run has the destination been shown to be within its object.
    let flags = if way.is_sure {
        Flags::NONE
    } else {
        Flags::WITHIN_OBJECT
    };
    f.before(way.first_access)
        .offset(destination.base, destination.offset, flags)
}
