//! Chooses what one piece of a slot becomes, from the accesses that touch it. It only reads.

use std::ops::Range;

use num_integer::gcd;
use planish_ir::{Code, Editor, Module, Type, limits};

use super::slices::{Kind, Slice};

/// The most lanes of a vector that stands for a piece which is also accessed in parts.
const LANES: u64 = 256;

/// The most bytes that become an integer although they are only copied.
const COPIED_INTEGER: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Fate {
    /// It is promoted, as a value of this type.
    Register(Type),
    /// It stays in memory, in a slot of this type.
    Memory(Type),
    /// Like `Memory`, until the slots that it is copied to and from have been split.
    Undecided(Type),
    /// It is too large for a register, and never read or never written.
    Unused,
}

/// What the accesses to one piece have in common.
#[derive(Default)]
pub(super) struct Contents {
    is_read: bool,
    is_written: bool,
    pub(super) is_pinned: bool,
    pub(super) has_merges: bool,
    is_widened: bool,
    has_bulk: bool,
    has_fill: bool,
    has_nonzero_fill: bool,
    may_learn: bool,
    /// Whether an access covers only a part of the piece.
    has_parts: bool,
    /// Of the types that are loaded or stored, the one that suits a register best.
    ty: Option<Type>,
    has_other_types: bool,
    /// Of their scalars, the smallest.
    scalar: Option<Type>,
    has_other_scalars: bool,
    has_opaque: bool,
    has_vectors: bool,
    /// The largest number of bytes that divides every offset, size and lane.
    grain: u64,
}

/// Whether values of the type cannot be made from an integer of their size, or turned into one.
pub(super) fn is_opaque(module: &Module, ty: Type) -> bool {
    !module.scalar_type(ty).is_scalar()
        || !module.is_just_bits(ty)
        || ty.is_vector() && !module.bit_size(ty).is_multiple_of(8)
}

/// The size of a vector's lanes, if they are whole bytes.
pub(super) fn lane_size(module: &Module, ty: Type) -> Option<u64> {
    let bits = module.bit_size(module.as_vector(ty)?.element);
    bits.is_multiple_of(8).then_some(bits / 8)
}

pub(super) fn integer_of(bytes: u64) -> Type {
    Type::int(8 * bytes as u32)
}

/// A pointer keeps its provenance only as a pointer. A float is last, as its bits matter least to
/// it.
fn suitability(ty: Type) -> u8 {
    2 * u8::from(ty.is_pointer()) + u8::from(ty.is_int())
}

impl Contents {
    pub(super) fn new(size: u64, is_widened: bool) -> Contents {
        Contents {
            grain: size,
            is_widened,
            ..Contents::default()
        }
    }

    pub(super) fn is_touched(&self) -> bool {
        self.is_read || self.is_written
    }

    /// Takes in a slice that overlaps the piece's `bytes`.
    pub(super) fn add(&mut self, f: &Editor, slice: &Slice, bytes: &Range<u64>, may_learn: bool) {
        let (begin, end) = (slice.begin.max(bytes.start), slice.end.min(bytes.end));
        if (begin..end) != *bytes {
            self.has_parts = true;
            self.grain = gcd(gcd(self.grain, begin - bytes.start), end - begin);
        }
        self.is_read |= !matches!(slice.kind, Kind::Store(_) | Kind::Fill | Kind::CopyIn);
        self.is_written |= !matches!(slice.kind, Kind::Load(_) | Kind::CopyOut);
        self.has_bulk |= slice.is_bulk();
        self.has_fill |= slice.kind == Kind::Fill;
        self.may_learn |= may_learn;
        match slice.kind {
            Kind::Load(ty) | Kind::Store(ty) => {
                let is_cut = f.module.store_size(ty) != end - begin;
                self.add_type(f.module, if is_cut { integer_of(end - begin) } else { ty });
            }
            Kind::Fill => {
                self.has_nonzero_fill |= !f.module.is_zero(f.operand(slice.pointer.user, 2))
            }
            Kind::CopyIn | Kind::CopyOut => {}
            Kind::Pinned => self.is_pinned = true,
            Kind::Merge => self.has_merges = true,
        }
    }

    fn add_type(&mut self, module: &Module, ty: Type) {
        if self.ty == Some(ty) {
            return;
        }
        let lane = lane_size(module, ty);
        let scalar = if lane.is_some() {
            module.scalar_type(ty)
        } else {
            ty
        };
        self.has_opaque |= is_opaque(module, ty);
        self.has_vectors |= lane.is_some();
        self.grain = gcd(self.grain, lane.unwrap_or(0));
        self.has_other_types |= self.ty.is_some();
        self.has_other_scalars |= self.scalar.is_some_and(|known| known != scalar);
        if self
            .ty
            .is_none_or(|known| suitability(ty) > suitability(known))
        {
            self.ty = Some(ty);
        }
        // Between scalars of one size, a vector's own lanes need the fewest casts.
        let is_finer = |known| {
            module.store_size(scalar) < module.store_size(known) + u64::from(lane.is_some())
        };
        if self.scalar.is_none_or(is_finer) {
            self.scalar = Some(scalar);
        }
    }

    /// `allocated` is the type of the whole slot, and `bytes` the piece's place in it.
    pub(super) fn fate(&self, f: &Editor, allocated: Type, bytes: &Range<u64>) -> Fate {
        let module = f.module;
        let size = bytes.end - bytes.start;
        let declared = || declared_type(module, allocated, bytes);
        let stays = self.is_pinned || self.has_merges;
        // From one type to another, a value may pass through an integer.
        let is_too_wide = size > u64::from(limits::INTEGER_BITS / 8)
            && (self.has_bulk || self.has_parts || self.has_other_types);
        let may_copy_as = |ty: &Type| f.may_add_float_code() || !ty.is_float() && !ty.is_vector();
        let register = match self.ty {
            _ if stays || is_too_wide => None,
            Some(ty) => self.register_type(module, ty, size),
            None if self.may_learn && self.is_read && self.is_written => None,
            None => self.copied_type(module, declared().filter(may_copy_as), size),
        };
        let is_only_accessed_whole = !self.has_bulk && !self.has_parts && !self.has_other_types;
        if let Some(ty) = register.filter(|ty| is_only_accessed_whole || may_copy_as(ty)) {
            return Fate::Register(ty);
        }
        if !self.is_read || !self.is_written {
            return Fate::Unused;
        }
        let accessed = self
            .ty
            .filter(|&ty| !self.has_other_types && module.alloc_size(ty) == size);
        let ty = accessed
            .or_else(declared)
            .unwrap_or_else(|| module.array_type(Type::I8, size));
        if self.may_learn && self.ty.is_none() && !stays {
            Fate::Undecided(ty)
        } else {
            Fate::Memory(ty)
        }
    }

    fn register_type(&self, module: &Module, ty: Type, size: u64) -> Option<Type> {
        let is_uniform = !self.has_other_types && !self.has_parts;
        if is_uniform && !self.has_bulk {
            return Some(ty);
        }
        let scalar = self.scalar?;
        let has_own_lanes = module.bit_size(scalar) == 8 * self.grain && !scalar.is_vector();
        // Such a pointer may be copied and cleared, and a target's type copied, but neither looked
        // into.
        let is_movable = scalar.is_pointer() && !self.has_nonzero_fill
            || scalar.is_target() && is_uniform && !self.has_fill;
        if self.has_opaque && (self.has_other_scalars || !has_own_lanes || !is_movable) {
            return None;
        }
        if self.has_vectors && !is_uniform {
            let element = if has_own_lanes {
                scalar
            } else {
                integer_of(self.grain)
            };
            let lanes = Some(size / self.grain).filter(|&lanes| lanes <= LANES)?;
            return Some(module.vector_type(element, lanes as u32));
        }
        match self.has_parts {
            true => self.is_widened.then(|| integer_of(size)),
            // Copies and other types see the bits that an odd integer leaves out.
            false => Some(if module.bit_size(ty) == 8 * size {
                ty
            } else {
                integer_of(size)
            }),
        }
    }

    /// The register for bytes that are only filled and copied.
    fn copied_type(&self, module: &Module, declared: Option<Type>, size: u64) -> Option<Type> {
        let holds_all =
            |&ty: &Type| module.scalar_type(ty).is_scalar() && module.bit_size(ty) == 8 * size;
        match declared.filter(holds_all) {
            _ if self.has_parts => None,
            Some(ty) => Some(ty).filter(|&ty| !self.has_nonzero_fill || module.is_just_bits(ty)),
            None => (size <= COPIED_INTEGER).then(|| integer_of(size)),
        }
    }
}

/// The innermost member of `ty` that is exactly these bytes, or the run of array elements that is.
fn declared_type(module: &Module, mut ty: Type, bytes: &Range<u64>) -> Option<Type> {
    let (mut offset, size, mut found) = (bytes.start, bytes.end - bytes.start, None);
    loop {
        if offset == 0 && module.alloc_size(ty) == size {
            found = Some(ty);
        }
        if ty.is_vector() && found == Some(ty) {
            return found;
        }
        let Some(index) = module.member_at(ty, offset) else {
            return found;
        };
        let member = module.member_type(ty, index)?;
        let stride = module.alloc_size(member);
        offset -= module.member_offset(ty, index);
        if offset + size > stride {
            let is_run = ty.is_array() && offset == 0 && size.is_multiple_of(stride);
            return found.or_else(|| is_run.then(|| module.array_type(member, size / stride)));
        }
        ty = member;
    }
}
