//! How the result of a load can be had without running it: from a write, from another load, or from
//! how its object began.
//!
//! ```text
//! store i64 %x, ptr %p                    store i64 %x, ptr %p
//! %v = load i32, ptr %p                   %v = trunc i64 %x to i32
//! ```

use planish_analysis::{Alias, Aliases, Contents, Facts, Location, Transfer, allocation};
use planish_builder::Build;
use planish_ir::{
    Code, Editor, InstId, Intrinsic, Module, Op, Opcode, Position, Type, Value, View,
};
use planish_transform::{
    can_extract, can_repeat_byte, extract, keeps_lanes, prepare_load_reuse, repeated_byte,
};

/// The largest constant aggregate that is searched for padding and undefined members.
const MAX_CONSTANT_BYTES: u64 = 256;

/// Where the result of a load is to be had.
#[derive(Clone, Copy)]
pub(super) enum Available {
    /// It is `offset` bytes into a value that was stored.
    Stored { value: Value, offset: u64 },
    /// It is `offset` bytes into the result of another load.
    Loaded { value: Value, offset: u64 },
    /// Each of its bytes is this one.
    Repeated(Value),
}

impl Available {
    pub(super) fn exactly(value: Value) -> Available {
        Available::Stored { value, offset: 0 }
    }

    /// What a load of type `ty` gives at an offset into a value that was stored.
    pub(super) fn in_stored(f: &Editor, value: Value, offset: u64, ty: Type) -> Option<Available> {
        let whole = f.ty(value);
        if whole == ty && offset == 0 {
            return Some(Available::exactly(value));
        }
        if let Some(part) = part_of_constant(f.module, value, offset, ty) {
            return Some(Available::exactly(part));
        }
        can_extract(f.module, whole, offset, ty).then_some(Available::Stored { value, offset })
    }

    /// What a load of type `ty` gives at an offset into what another load gave.
    pub(super) fn in_loaded(f: &Editor, value: Value, offset: u64, ty: Type) -> Option<Available> {
        let module = f.module;
        let whole = f.ty(value);
        if whole == ty && offset == 0 {
            return Some(Available::Loaded { value, offset });
        }
        if let Some(part) = part_of_constant(module, value, offset, ty) {
            return Some(Available::exactly(part));
        }
        // Memory may hold a pointer whose provenance the other load has lost.
        if module.scalar_type(ty).is_pointer() && !module.scalar_type(whole).is_pointer() {
            return None;
        }
        can_extract(module, whole, offset, ty).then_some(Available::Loaded { value, offset })
    }

    /// What a load gives from memory in which every byte is `byte`.
    fn in_filled(f: &Editor, byte: Value, ty: Type) -> Option<Available> {
        if f.module.is_zero(byte) {
            return Available::in_zeros(f, ty);
        }
        can_repeat_byte(f.module, ty).then_some(Available::Repeated(byte))
    }

    fn in_zeros(f: &Editor, ty: Type) -> Option<Available> {
        let has_zero = !ty.is_target() && ty != Type::X86_AMX;
        has_zero.then(|| Available::exactly(f.module.zero(ty)))
    }

    /// What a load gives from an object before anything is written to it.
    pub(super) fn in_new_object(f: &Editor, object: InstId, ty: Type) -> Option<Available> {
        match allocation(f, object)?.contents {
            Contents::Uninitialized => Some(Available::exactly(Value::undef(ty))),
            Contents::Zeroed => Available::in_zeros(f, ty),
            Contents::Unknown => None,
        }
    }

    /// What a load gives from a constant global. `base` has the address of the location's base.
    #[inline]
    pub(super) fn in_constant_global(
        f: &Editor,
        location: &Location,
        base: Value,
        ty: Type,
    ) -> Option<Available> {
        let module = f.module;
        if base.is_constant()
            && let Some(value) = planish_fold::fold_load_at(module, base, location.offset, ty)
        {
            return Some(Available::exactly(value));
        }
        // If it is all zeros, the offset does not matter.
        if module.is_zero(planish_fold::constant_contents(module, location.object)?) {
            Available::in_zeros(f, ty)
        } else {
            None
        }
    }

    /// The result itself, if it takes no new instruction.
    pub(super) fn as_value(self, f: &Editor, ty: Type) -> Option<Value> {
        match self {
            Available::Stored { value, offset: 0 } | Available::Loaded { value, offset: 0 } => {
                (f.ty(value) == ty).then_some(value)
            }
            _ => None,
        }
    }

    /// Whether bytes that a load of type `ty` does not want could have made the other load poison,
    /// as far as is known at `at`.
    pub(super) fn may_spread_poison(self, f: &Editor, facts: &Facts, ty: Type, at: InstId) -> bool {
        let Available::Loaded { value, offset } = self else {
            return false;
        };
        !keeps_lanes(f.module, f.ty(value), offset, ty) && !facts.never_poison(f, value, at)
    }

    /// Builds the result of `load` right before an instruction.
    pub(super) fn build(self, f: &mut Editor, load: InstId, before: InstId) -> Value {
        if let Available::Loaded { value, .. } = self
            && let Some(earlier) = f.defined_by(value, Opcode::Load)
        {
            prepare_load_reuse(f, earlier, load);
        }
        let ty = f.op(load).ty;
        let notes = f.place_of(load);
        let mut builder = f.at(Position::Before(before), notes);
        match self {
            Available::Stored { value, offset } | Available::Loaded { value, offset } => {
                extract(&mut builder, value, offset, ty)
            }
            Available::Repeated(byte) => repeated_byte(&mut builder, byte, ty),
        }
    }
}

/// What a load gives from a part of a constant. It is exactly what memory holds, and no refinement
/// of that, because a store of the same value is then deleted.
fn part_of_constant(module: &Module, value: Value, offset: u64, ty: Type) -> Option<Value> {
    if !value.is_constant() {
        return None;
    }
    // The folder would read an undefined byte as zero, and overlook the spare bits of a byte.
    let is_exact = value.is_undef_or_poison() || sets_every_bit(module, value);
    let may_miss_bits = !module.bit_size(ty).is_multiple_of(8) && !module.is_zero(value);
    let whole = module.constant_type(value);
    let is_inside = (module.is_scalable(whole) || !module.is_scalable(ty))
        && offset.saturating_add(module.store_size(ty)) <= module.store_size(whole);
    if !is_exact || may_miss_bits || !is_inside {
        return None;
    }
    planish_fold::load_from(module, value, offset as i64, ty)
}

/// Whether a constant has neither padding nor undefined parts. A long one is taken to have them.
fn sets_every_bit(module: &Module, value: Value) -> bool {
    let ty = module.constant_type(value);
    if !ty.is_aggregate() {
        let lanes = module
            .as_constant(value)
            .map_or(&[][..], |constant| constant.operands());
        return !value.is_undef_or_poison()
            && !lanes.iter().any(|lane| lane.is_undef_or_poison())
            && module.bit_size(ty).is_multiple_of(8);
    }
    if module.store_size(ty) > MAX_CONSTANT_BYTES {
        return false;
    }
    let Some(members) = module.members(value) else {
        return false;
    };
    let size_of = |&member: &Value| module.store_size(module.constant_type(member));
    let has_padding = members.iter().map(size_of).sum::<u64>() != module.store_size(ty);
    !has_padding
        && members
            .iter()
            .all(|member| size_of(member) == 0 || sets_every_bit(module, *member))
}

/// What a write that overlaps a load says about it.
pub(super) enum Written {
    Available(Available),
    /// It copied the bytes from here.
    CopiedFrom(Location),
}

impl Written {
    /// What a `load` of a location gives right after `write`.
    pub(super) fn by(
        f: &Editor,
        aliases: &Aliases,
        write: InstId,
        location: &Location,
        load: Op,
    ) -> Option<Written> {
        if let View::Store { value, .. } = f.view(write) {
            if load.access().is_atomic() && !f.op(write).access().is_atomic() {
                return None;
            }
            let offset = offset_into(f, aliases, &Location::of(f, write)?, location)?;
            return Available::in_stored(f, value, offset, load.ty).map(Written::Available);
        }
        if f.intrinsic(write) == Some(Intrinsic::LifetimeStart) {
            let undefined = Available::exactly(Value::undef(load.ty));
            return (f.args(write)[0] == location.object).then_some(Written::Available(undefined));
        }
        if !load.is_simple() {
            return None;
        }
        Written::by_transfer(f, aliases, write, location, load.ty)
    }

    fn by_transfer(
        f: &Editor,
        aliases: &Aliases,
        call: InstId,
        location: &Location,
        ty: Type,
    ) -> Option<Written> {
        let transfer = Transfer::of(f, call)?;
        let destination = Location::of_argument(f, call, 0);
        let offset = offset_into(f, aliases, &destination, location)?;
        if offset.checked_add(location.size.exact()?)? > destination.size.exact()? {
            return None;
        }
        if let Some(byte) = transfer.byte() {
            return Available::in_filled(f, byte, ty).map(Written::Available);
        }
        let mut source = Location::new(f, transfer.source()?, location.size);
        let moved = source.offset.wrapping_add_unsigned(offset);
        source.offset = f.module.wrap_offset(f.ty(source.base), moved);
        Some(
            match Available::in_constant_global(f, &source, source.base, ty) {
                Some(constant) => Written::Available(constant),
                None => Written::CopiedFrom(source),
            },
        )
    }
}

/// How many bytes after the start of `written` a location starts, if that is known.
fn offset_into(
    f: &Editor,
    aliases: &Aliases,
    written: &Location,
    location: &Location,
) -> Option<u64> {
    match aliases.alias(f, written, location) {
        Alias::At(offset) => u64::try_from(offset).ok(),
        Alias::No | Alias::May => None,
    }
}
