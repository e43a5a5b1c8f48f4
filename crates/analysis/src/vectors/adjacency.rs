//! Which loads and stores lie side by side in memory.
//!
//! ```text
//! load p[i + 1]    load q[0]    load p[i]    load p[i + 3]      one run: p[i], p[i + 1]
//! ```
//!
//! Each address is taken apart once, in bounded time. Runs are then found by sorting.

use std::cell::RefCell;

use planish_ir::{Code, Editor, EntityRef, HashMap, InstId, Int, Opcode, Type, Value};
use smallvec::SmallVec;

use crate::{Affine, strip_constant_offset};

/// How many GEPs, and how many operations in each index, are looked through.
const MAX_DEPTH: u32 = 6;
/// How many operations of one address are looked through in all.
const MAX_STEPS: u32 = 24;

/// Addresses that differ by constants. Families are numbered in the order in which they are met.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Family(u32);

/// The address of an access. Offsets are so small that sums and differences of two do not wrap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct AccessPlace {
    pub family: Family,
    pub offset: i64,
}

/// A [`crate::Term`] in a form that can be sorted and hashed.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct TermKey {
    value: u32,
    signed_to: u32,
    factor: u64,
}

/// What the addresses of a family have in common.
#[derive(PartialEq, Eq, Hash)]
struct FamilyKey {
    root: Value,
    terms: SmallVec<[TermKey; 2]>,
}

/// The places of the accesses of one function. They stay right while values are replaced by equal
/// ones.
#[derive(Default)]
pub struct Places {
    by_access: RefCell<Vec<Option<AccessPlace>>>,
    families: RefCell<HashMap<FamilyKey, Family>>,
}

/// The type that a load or a store moves.
pub fn accessed_type(f: &Editor, access: InstId) -> Type {
    match f.opcode(access) {
        Opcode::Store => f.ty(f.operand(access, 0)),
        _ => f.op(access).ty,
    }
}

/// The address of a load or a store.
pub fn accessed_pointer(f: &Editor, access: InstId) -> Value {
    *f.operands(access).last().expect("an address")
}

/// Whether an instruction is a load or a store that may become part of a wider one: it is neither
/// volatile nor atomic, and its lanes have 1, 2, 4 or 8 whole bytes.
pub fn is_groupable_access(f: &Editor, inst: InstId) -> bool {
    let op = f.op(inst);
    if !matches!(op.opcode, Opcode::Load | Opcode::Store) || !op.is_simple() {
        return false;
    }
    let ty = accessed_type(f, inst);
    let lane = f.module.scalar_type(ty);
    let is_plain_pointer =
        || f.module.is_just_bits(lane) && !f.is_swifterror(accessed_pointer(f, inst));
    lane.is_scalar()
        && (ty == lane || f.module.fixed_lanes(ty).is_some())
        && matches!(f.module.bit_size(lane), 8 | 16 | 32 | 64)
        && (!lane.is_pointer() || is_plain_pointer())
}

impl Places {
    /// Forgets everything, to start on another function.
    pub fn clear(&mut self) {
        /// Clearing a larger table would cost every small function that follows.
        const MAX_KEPT_CAPACITY: usize = 256;
        self.by_access.get_mut().clear();
        self.families.get_mut().clear();
        self.families.get_mut().shrink_to(MAX_KEPT_CAPACITY);
    }

    /// The place of a load or a store.
    pub fn of(&self, f: &Editor, access: InstId) -> AccessPlace {
        let mut by_access = self.by_access.borrow_mut();
        if by_access.len() <= access.index() {
            by_access.resize(f.inst_count(), None);
        }
        *by_access[access.index()].get_or_insert_with(|| {
            let pointer = accessed_pointer(f, access);
            let (key, offset) = take_apart(f, pointer).unwrap_or_else(|| {
                let terms = SmallVec::new();
                (
                    FamilyKey {
                        root: pointer,
                        terms,
                    },
                    0,
                )
            });
            let mut families = self.families.borrow_mut();
            let next = Family(families.len() as u32);
            AccessPlace {
                family: *families.entry(key).or_insert(next),
                offset,
            }
        })
    }

    /// The runs of two or more among accesses of one block, each from its lowest address up. A run
    /// has one `class` of accessed type. Of several accesses to one place, the first joins the
    /// first of its neighbours, the second the second, and so on.
    pub fn runs(
        &self,
        f: &Editor,
        accesses: &[InstId],
        class: impl Fn(Type) -> u32,
    ) -> Vec<Vec<InstId>> {
        struct Entry {
            access: InstId,
            place: AccessPlace,
            class: u32,
            /// How many earlier accesses have the same place.
            turn: u32,
        }
        let entry = |&access: &InstId| Entry {
            access,
            place: self.of(f, access),
            class: class(accessed_type(f, access)),
            turn: 0,
        };
        let mut entries: SmallVec<[Entry; 8]> = accesses.iter().map(entry).collect();
        entries.sort_unstable_by_key(|entry| (entry.class, entry.place, f.rank(entry.access)));
        for index in 1..entries.len() {
            let (previous, own) = (&entries[index - 1], &entries[index]);
            if previous.class == own.class && previous.place == own.place {
                entries[index].turn = previous.turn + 1;
            }
        }
        entries.sort_unstable_by_key(|entry| (entry.class, entry.turn, entry.place));

        let are_adjacent = |low: &Entry, high: &Entry| {
            let size = f.module.store_size(accessed_type(f, low.access));
            (low.class, low.turn, low.place.family) == (high.class, high.turn, high.place.family)
                && low.place.offset + size as i64 == high.place.offset
        };
        entries
            .chunk_by(are_adjacent)
            .filter(|run| run.len() > 1)
            .map(|run| run.iter().map(|entry| entry.access).collect())
            .collect()
    }
}

/// `None` if the offset is too large.
fn take_apart(f: &Editor, pointer: Value) -> Option<(FamilyKey, i64)> {
    let width = f.module.index_width(f.ty(pointer));
    if !(8..=64).contains(&width) {
        return None;
    }
    let mut sum = Affine::zero(width);
    let mut steps_left = MAX_STEPS;
    let mut descend = |_, depth| {
        steps_left = steps_left.saturating_sub(1);
        depth < MAX_DEPTH && steps_left > 0
    };
    let (mut root, mut offset, _) = strip_constant_offset(f, pointer);
    for _ in 0..MAX_DEPTH {
        let Some(gep) = f.defined_by(root, Opcode::Gep) else {
            break;
        };
        if !sum.add_gep(f, gep, Int::one(width), &mut descend) {
            break;
        }
        let (base, more, _) = strip_constant_offset(f, f.operand(gep, 0));
        root = base;
        offset = offset.wrapping_add(more);
    }
    let offset = offset.wrapping_add(sum.constant.signed() as i64);
    if offset.unsigned_abs() >= 1 << (width - 3) {
        return None;
    }
    let keys = sum.terms.iter().map(|term| TermKey {
        value: term.value.to_bits(),
        signed_to: term.widening.signed_to,
        factor: term.factor.unsigned() as u64,
    });
    let mut terms: SmallVec<[TermKey; 2]> = keys.collect();
    terms.sort_unstable();
    Some((FamilyKey { root, terms }, offset))
}
