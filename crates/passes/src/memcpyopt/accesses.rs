//! Lists what is done with an object, apart from one copy.

use std::ops::{ControlFlow, Range};

use planish_analysis::{
    Location, PassedOn, PointerUse, Role, Transfer, is_static_alloca, underlying_object,
    walk_pointer_uses,
};
use planish_ir::{Captured, Code, Editor, InstId, Intrinsic, Opcode, Value};
use smallvec::SmallVec;

/// How many uses an object may have, with those of the pointers into it.
const MAX_USES: usize = 100;

/// An alloca whose pointer nothing keeps, so that all its accesses are known.
pub(super) struct PrivateAlloca {
    pub(super) alloca: InstId,
    /// The loads, stores and calls that use it, each once.
    pub(super) accesses: SmallVec<[InstId; 16]>,
    pub(super) lifetime_markers: SmallVec<[InstId; 4]>,
    /// Each comes after the one that it is based on.
    pub(super) geps: SmallVec<[InstId; 8]>,
    /// Whether a call may learn its address.
    pub(super) is_observed: bool,
}

impl PrivateAlloca {
    /// The alloca that `pointer` is, if it has `size` bytes. Its uses in `copy` are left out.
    pub(super) fn of(f: &Editor, pointer: Value, size: u64, copy: InstId) -> Option<PrivateAlloca> {
        let alloca = ordinary_alloca(f, pointer)?;
        if f.alloca_size(alloca) != Some(size) {
            return None;
        }
        let mut private = PrivateAlloca {
            alloca,
            accesses: SmallVec::new(),
            lifetime_markers: SmallVec::new(),
            geps: SmallVec::new(),
            is_observed: false,
        };
        let is_complete = all_uses(f, alloca, copy, |one| private.add(f, one));
        is_complete.then_some(private)
    }

    /// Says whether the use is one that another object could take over.
    fn add(&mut self, f: &Editor, one: PointerUse) -> bool {
        let user = one.site.user;
        let is_access = match one.role {
            Role::Derived if f.opcode(user) == Opcode::Gep => {
                self.geps.push(user);
                return true;
            }
            Role::LifetimeMarker => {
                self.lifetime_markers.push(user);
                return true;
            }
            Role::Loaded | Role::StoredTo => f.op(user).is_simple(),
            Role::Argument(_) => {
                // That would be a promise about all later contents of the other object too.
                let makes_invariant = f.intrinsic(user) == Some(Intrinsic::InvariantStart);
                !one.lends_provenance() && one.passed_on == PassedOn::No && !makes_invariant
            }
            _ => false,
        };
        self.is_observed |= observes_address(&one);
        if is_access && !self.accesses.contains(&user) {
            self.accesses.push(user);
        }
        is_access
    }

    /// Whether the accesses only write, and together cover all `size` bytes.
    pub(super) fn is_only_written_in_full(&self, f: &Editor, size: u64) -> bool {
        let mut ranges = SmallVec::<[Range<i64>; 16]>::new();
        for &access in &self.accesses {
            let Some(written) = self.only_written(f, access) else {
                return false;
            };
            if written.base == self.alloca.into()
                && let Some(bytes) = written.size.exact()
            {
                ranges.push(written.offset..written.offset.saturating_add_unsigned(bytes));
            }
        }
        ranges.sort_unstable_by_key(|range| range.start);
        let mut covered = 0;
        for range in ranges {
            if range.start <= covered {
                covered = covered.max(range.end);
            }
        }
        covered as u64 >= size
    }

    /// What an access writes, if it does not read the alloca.
    fn only_written(&self, f: &Editor, access: InstId) -> Option<Location> {
        if f.opcode(access) == Opcode::Store {
            return Location::of(f, access);
        }
        let source = Transfer::of(f, access)?.source();
        if source.is_some_and(|source| underlying_object(f, source) == self.alloca.into()) {
            return None;
        }
        Some(Location::of_argument(f, access, 0))
    }
}

/// Whether all instructions but `copy` that may learn the address of an object pass a test. Not so
/// if the object has too many uses.
pub(super) fn all_observers(
    f: &Editor,
    object: InstId,
    copy: InstId,
    test: impl Fn(InstId) -> bool,
) -> bool {
    all_uses(f, object, copy, |one| {
        !observes_address(&one) || test(one.site.user)
    })
}

/// That a pointer to an object is not null tells nobody anything.
fn observes_address(one: &PointerUse) -> bool {
    !Captured::ADDRESS_IS_NULL.contains(one.captured)
}

fn all_uses(
    f: &Editor,
    object: InstId,
    copy: InstId,
    mut test: impl FnMut(PointerUse) -> bool,
) -> bool {
    let mut budget = MAX_USES;
    walk_pointer_uses(f, f.uses(object), &mut budget, |one| {
        if one.site.user == copy || test(one) {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    })
}

/// The alloca that `pointer` is, if it is a fixed part of the frame that any instruction may use.
pub(super) fn ordinary_alloca(f: &Editor, pointer: Value) -> Option<InstId> {
    let alloca = f.defined_by(pointer, Opcode::Alloca)?;
    (is_static_alloca(f, alloca) && !f.op(alloca).is_swifterror()).then_some(alloca)
}

/// The alloca whose life an instruction starts.
pub(super) fn starts_life_of(f: &Editor, inst: InstId) -> Option<Value> {
    let is_start = f.intrinsic(inst) == Some(Intrinsic::LifetimeStart);
    is_start.then(|| f.args(inst)[0])
}
