//! Chooses where one piece of a slot is kept, and as which type, from the accesses that touch it.
//! It only reads.
//!
//! | Accesses to 8 bytes | Storage |
//! |---|---|
//! | `store ptr`, `load i64` | A register of type `ptr` |
//! | `store <2 x float>`, `load float` | A register of type `<2 x float>` |
//! | Only `memcpy` in and out | A register of the declared type if that is a scalar, or else of a few bytes as a vector |
//! | `load volatile i64` | Memory |

use std::ops::Range;

use num_integer::gcd;
use planish_ir::{Code, Editor, Module, Type, limits};

use super::slices::{Kind, Slice};

/// The size of the widest integer.
pub(super) const MAX_INTEGER_BYTES: u64 = limits::INTEGER_BITS as u64 / 8;
/// The most lanes of a vector that stands for a piece which is also accessed in parts.
const MAX_LANES: u64 = 256;
/// The most bytes that become an integer although they are only filled and copied out.
const MAX_FILLED_INTEGER_BYTES: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Storage {
    /// It is promoted, as a value of this type.
    Register(Type),
    /// It stays in memory, in a slot of this type.
    Memory(Type),
    /// Like `Memory`, until the slots that it is copied to and from have been split.
    Undecided(Type),
    /// It does not fit a register, and is never read or never written.
    Unused,
}

/// What to do with bytes that are only copied to and from other slots. When those are split, the
/// copies become loads and stores, which show a better type than can be guessed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CopiedBytes {
    MayWait,
    DecideNow,
}

/// Whether values of the type cannot be made from an integer of their size, or turned into one.
pub(super) fn is_opaque(module: &Module, ty: Type) -> bool {
    let has_odd_bits = ty.is_vector() && !module.bit_size(ty).is_multiple_of(8);
    !module.scalar_type(ty).is_scalar() || !module.is_just_bits(ty) || has_odd_bits
}

/// The size of a vector's lanes, if they are whole bytes.
pub(super) fn lane_size(module: &Module, ty: Type) -> Option<u64> {
    let bits = module.bit_size(module.as_vector(ty)?.element);
    bits.is_multiple_of(8).then_some(bits / 8)
}

pub(super) fn integer_of(bytes: u64) -> Type {
    Type::int(8 * bytes as u32)
}

/// How well a type holds the values of other types. A pointer keeps its provenance only as a
/// pointer, and an integer keeps all bits where a float may not.
fn preference(ty: Type) -> u8 {
    if ty.is_pointer() {
        2
    } else if ty.is_int() {
        1
    } else {
        0
    }
}

/// The types that a piece is loaded and stored as.
#[derive(Clone, Copy)]
struct AccessTypes {
    /// The one with the highest [`preference`].
    preferred: Type,
    are_mixed: bool,
    /// The smallest of their lanes, where a type that is no vector counts as one lane.
    smallest_lane: Type,
    are_lanes_mixed: bool,
    has_opaque: bool,
    has_vector: bool,
}

impl AccessTypes {
    fn of(module: &Module, ty: Type) -> AccessTypes {
        let has_vector = lane_size(module, ty).is_some();
        AccessTypes {
            preferred: ty,
            are_mixed: false,
            smallest_lane: if has_vector {
                module.scalar_type(ty)
            } else {
                ty
            },
            are_lanes_mixed: false,
            has_opaque: is_opaque(module, ty),
            has_vector,
        }
    }

    /// Adds a type that is not the preferred one.
    fn add(&mut self, module: &Module, ty: Type) {
        let new = AccessTypes::of(module, ty);
        self.are_mixed = true;
        self.are_lanes_mixed |= new.smallest_lane != self.smallest_lane;
        self.has_opaque |= new.has_opaque;
        self.has_vector |= new.has_vector;
        if preference(ty) > preference(self.preferred) {
            self.preferred = ty;
        }
        // Between lanes of one size, those of a real vector need the fewest casts.
        let new_size = module.store_size(new.smallest_lane);
        let old_size = module.store_size(self.smallest_lane);
        if new_size < old_size || (new_size == old_size && new.has_vector) {
            self.smallest_lane = new.smallest_lane;
        }
    }
}

/// What the accesses to one piece have in common.
#[derive(Default)]
pub(super) struct Contents {
    size: u64,
    is_read: bool,
    is_written: bool,
    pub(super) is_pinned: bool,
    has_merge: bool,
    has_transfer: bool,
    has_copy_in: bool,
    has_fill: bool,
    has_nonzero_fill: bool,
    /// Whether an access covers only a part of the piece.
    has_partial_access: bool,
    /// Whether such accesses are loads that take their bits from one integer.
    pub(super) is_wide_integer: bool,
    /// Whether it is copied to or from another slot, and [may wait](CopiedBytes) for that.
    pub(super) may_learn_type: bool,
    /// `None` if it is never loaded or stored.
    types: Option<AccessTypes>,
    /// The largest number of bytes that divides every offset, size and lane.
    grain: u64,
}

impl Contents {
    pub(super) fn new(size: u64) -> Contents {
        Contents {
            size,
            grain: size,
            ..Contents::default()
        }
    }

    pub(super) fn is_touched(&self) -> bool {
        self.is_read || self.is_written
    }

    /// Takes in a slice that overlaps the piece's `bytes`.
    pub(super) fn add(&mut self, f: &Editor, slice: &Slice, bytes: &Range<u64>) {
        let begin = slice.begin.max(bytes.start);
        let size = slice.end.min(bytes.end) - begin;
        if size != self.size {
            self.has_partial_access = true;
            self.grain = gcd(gcd(self.grain, begin - bytes.start), size);
        }
        self.is_read |= !matches!(slice.kind, Kind::Store(_) | Kind::Fill | Kind::CopyIn);
        self.is_written |= !matches!(slice.kind, Kind::Load(_) | Kind::CopyOut);
        self.has_transfer |= slice.is_transfer();
        match slice.kind {
            Kind::Load(ty) | Kind::Store(ty) => {
                let is_cut = f.module.store_size(ty) != size;
                self.add_type(f.module, if is_cut { integer_of(size) } else { ty });
            }
            Kind::Fill => {
                let byte = f.args(slice.site.user)[1];
                self.has_fill = true;
                self.has_nonzero_fill |= !f.module.is_zero(byte);
            }
            Kind::CopyIn => self.has_copy_in = true,
            Kind::CopyOut => {}
            Kind::Pinned => self.is_pinned = true,
            Kind::Merge => self.has_merge = true,
        }
    }

    fn add_type(&mut self, module: &Module, ty: Type) {
        match &mut self.types {
            Some(types) if types.preferred == ty => return,
            Some(types) => types.add(module, ty),
            None => self.types = Some(AccessTypes::of(module, ty)),
        }
        if let Some(lane) = lane_size(module, ty) {
            self.grain = gcd(self.grain, lane);
        }
    }

    /// `allocated` is the type of the whole slot, and `bytes` the piece's place in it.
    pub(super) fn storage(&self, f: &Editor, allocated: Type, bytes: &Range<u64>) -> Storage {
        let module = f.module;
        let declared = || declared_type(module, allocated, bytes);
        let needs_memory = self.is_pinned || self.has_merge;
        let should_wait = self.may_learn_type && self.types.is_none() && !needs_memory;
        let is_in_use = self.is_read && self.is_written;
        if should_wait && is_in_use {
            return Storage::Undecided(self.memory_type(module, declared));
        }
        if !needs_memory && let Some(ty) = self.register_type(f, declared) {
            return Storage::Register(ty);
        }
        if is_in_use {
            Storage::Memory(self.memory_type(module, declared))
        } else {
            Storage::Unused
        }
    }

    fn memory_type(&self, module: &Module, declared: impl Fn() -> Option<Type>) -> Type {
        match self.types {
            Some(types) if !types.are_mixed && module.alloc_size(types.preferred) == self.size => {
                types.preferred
            }
            _ => declared().unwrap_or_else(|| module.array_type(Type::I8, self.size)),
        }
    }

    fn register_type(&self, f: &Editor, declared: impl Fn() -> Option<Type>) -> Option<Type> {
        if let Some(types) = self.types
            && !types.are_mixed
            && !self.has_partial_access
            && !self.has_transfer
        {
            return Some(types.preferred);
        }
        // All else needs new instructions, and a value may pass through an integer.
        if self.size > MAX_INTEGER_BYTES {
            return None;
        }
        let is_allowed = |ty: &Type| f.may_add_float_code() || !(ty.is_float() || ty.is_vector());
        let ty = match self.types {
            Some(types) => self.type_for_conversions(f.module, types),
            None => self.type_for_copies(f.module, declared().filter(is_allowed)),
        };
        ty.filter(is_allowed)
    }

    /// The register for a piece that is loaded or stored, but not always whole or as one type.
    fn type_for_conversions(&self, module: &Module, types: AccessTypes) -> Option<Type> {
        let is_uniform = !types.are_mixed && !self.has_partial_access;
        let lane = types.smallest_lane;
        // Whether every access covers whole lanes of that type.
        let keeps_lanes = module.bit_size(lane) == 8 * self.grain && !lane.is_vector();
        if types.has_opaque {
            // Such a pointer may be copied and cleared, and a target's type copied, but neither may
            // be looked into.
            let is_only_moved = (lane.is_pointer() && !self.has_nonzero_fill)
                || (lane.is_target() && is_uniform && !self.has_fill);
            if types.are_lanes_mixed || !keeps_lanes || !is_only_moved {
                return None;
            }
        }
        if types.has_vector && !is_uniform {
            let lane = if keeps_lanes {
                lane
            } else {
                integer_of(self.grain)
            };
            let count = self.size / self.grain;
            return (count <= MAX_LANES).then(|| module.vector_type(lane, count as u32));
        }
        if self.has_partial_access {
            return self.is_wide_integer.then(|| integer_of(self.size));
        }
        // Copies and other types see the bits that an odd integer leaves out.
        if module.bit_size(types.preferred) == 8 * self.size {
            Some(types.preferred)
        } else {
            Some(integer_of(self.size))
        }
    }

    /// The register for a piece that is only filled and copied.
    fn type_for_copies(&self, module: &Module, declared: Option<Type>) -> Option<Type> {
        if self.has_partial_access {
            return None;
        }
        let holds_all_bits =
            |ty: Type| module.scalar_type(ty).is_scalar() && module.bit_size(ty) == 8 * self.size;
        match declared {
            Some(ty) if holds_all_bits(ty) => {
                let can_be_filled = !self.has_nonzero_fill || module.is_just_bits(ty);
                can_be_filled.then_some(ty)
            }
            // The bytes may belong to several values. In an integer, one that is poison would spoil
            // the others, but each lane of a vector is on its own.
            _ if self.has_copy_in && self.size > 1 => {
                matches!(self.size, 4 | 8).then(|| module.vector_type(Type::I8, self.size as u32))
            }
            _ => (self.size <= MAX_FILLED_INTEGER_BYTES).then(|| integer_of(self.size)),
        }
    }
}

/// The innermost member of `ty` that is exactly these bytes, or the run of array elements that is.
fn declared_type(module: &Module, mut ty: Type, bytes: &Range<u64>) -> Option<Type> {
    let size = bytes.end - bytes.start;
    let mut offset = bytes.start;
    let mut found = None;
    loop {
        if offset == 0 && module.alloc_size(ty) == size {
            found = Some(ty);
            if ty.is_vector() {
                return found;
            }
        }
        let Some(index) = module.member_at(ty, offset) else {
            return found;
        };
        let member = module.member_type(ty, index)?;
        let stride = module.alloc_size(member);
        offset -= module.member_offset(ty, index);
        if offset + size > stride {
            let is_run_of_elements = ty.is_array() && offset == 0 && size.is_multiple_of(stride);
            if found.is_none() && is_run_of_elements {
                found = Some(module.array_type(member, size / stride));
            }
            return found;
        }
        ty = member;
    }
}
