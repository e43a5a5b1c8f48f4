//! Computes what a load gives, when memory is known to hold a value of another type or width.
//!
//! ```text
//! store i32 %x, ptr %p
//! %q = getelementptr i8, ptr %p, i64 1        %high = lshr i32 %x, 8
//! %b = load i8, ptr %q                        %b = trunc i32 %high to i8
//! ```
//!
//! In memory, poison stays within one lane of a vector or one member of an aggregate. So such a
//! value is first cut at its lanes or members, and only then taken as bits.

use std::ops::Range;

use planish_builder::Builder;
use planish_ir::{Code, Editor, FloatKind, Int, Module, Opcode, Type, Value, limits};

/// The widest value that is taken apart with shifts.
const MAX_SHIFTED_BITS: u64 = 1024;
/// The longest constant whose bytes are compared with each other.
const MAX_COMPARED_BYTES: usize = 256;

/// The next step from a stored value towards the loaded one.
enum Step {
    /// The load gives the value itself.
    Done,
    /// The load gives all bits of the value, as another type.
    Reinterpret,
    /// The load gives the low bits that are left after a shift to the right.
    Bits { shift: u64 },
    /// The load lies within one member or lane.
    Member { index: u32, ty: Type, start: u64 },
    /// The load covers exactly these lanes.
    Lanes(Range<u32>),
}

/// Whether a cast can turn values of the type into bits and back.
fn is_castable(module: &Module, ty: Type) -> bool {
    let scalar = module.scalar_type(ty);
    // The halves of a `ppc_fp128` lie in memory in another order than a bitcast gives them.
    scalar.is_scalar()
        && module.is_just_bits(ty)
        && scalar.float_kind() != Some(FloatKind::PpcFp128)
}

/// Whether casts can take the bits of a `loaded` from those of a `stored`.
fn can_cast_bits(module: &Module, stored: Type, loaded: Type) -> bool {
    let space = |ty| module.scalar_type(ty).address_space();
    let changes_space =
        matches!((space(stored), space(loaded)), (Some(from), Some(to)) if from != to);
    is_castable(module, stored)
        && is_castable(module, loaded)
        && module.bit_size(stored).is_multiple_of(8)
        && !changes_space
}

fn next_step(module: &Module, stored: Type, offset: u64, loaded: Type) -> Option<Step> {
    if stored == loaded && offset == 0 {
        return Some(Step::Done);
    }
    let has_same_size = module.bit_size(stored) == module.bit_size(loaded)
        && module.is_scalable(stored) == module.is_scalable(loaded);
    if offset == 0 && has_same_size && can_cast_bits(module, stored, loaded) {
        return Some(Step::Reinterpret);
    }

    let bytes = offset..offset.checked_add(module.fixed_store_size(loaded)?)?;
    if bytes.is_empty() || bytes.end > module.fixed_store_size(stored)? {
        return None;
    }
    if stored.is_scalar() {
        step_into_scalar(module, stored, bytes, loaded)
    } else {
        step_into_members(module, stored, bytes)
    }
}

fn step_into_scalar(
    module: &Module,
    stored: Type,
    bytes: Range<u64>,
    loaded: Type,
) -> Option<Step> {
    let can_truncate = loaded.is_int() || module.bit_size(loaded).is_multiple_of(8);
    if !can_truncate
        || !can_cast_bits(module, stored, loaded)
        || module.bit_size(stored) > MAX_SHIFTED_BITS
    {
        return None;
    }
    let less_significant_bytes = if module.layout().big_endian {
        module.store_size(stored) - bytes.end
    } else {
        bytes.start
    };
    Some(Step::Bits {
        shift: 8 * less_significant_bytes,
    })
}

fn step_into_members(module: &Module, stored: Type, bytes: Range<u64>) -> Option<Step> {
    let index = u32::try_from(module.member_at(stored, bytes.start)?).ok()?;
    let ty = module.member_type(stored, index.into())?;
    let start = module.member_offset(stored, index.into());
    let member_size = module.store_size(ty);
    if bytes.end <= start + member_size {
        return Some(Step::Member { index, ty, start });
    }

    let size = bytes.end - bytes.start;
    let is_whole_lanes =
        stored.is_vector() && bytes.start == start && size.is_multiple_of(member_size);
    // Taking all the lanes would lead nowhere.
    if !is_whole_lanes || size == module.store_size(stored) {
        return None;
    }
    let count = size / member_size;
    (count <= limits::EXPANDED_ELEMENTS).then(|| Step::Lanes(index..index + count as u32))
}

/// Whether [`extract`] can give a load of type `loaded`, `offset` bytes into a value of type
/// `stored`.
pub fn can_extract(module: &Module, mut stored: Type, mut offset: u64, loaded: Type) -> bool {
    loop {
        match next_step(module, stored, offset, loaded) {
            None => return false,
            Some(Step::Done | Step::Reinterpret | Step::Bits { .. }) => return true,
            Some(Step::Member { ty, start, .. }) => {
                stored = ty;
                offset -= start;
            }
            Some(Step::Lanes(lanes)) => {
                stored = module.vector_type(module.scalar_type(stored), lanes.len() as u32);
                offset = 0;
            }
        }
    }
}

/// What a load of type `loaded` gives, `offset` bytes into memory that holds `value`.
///
/// # Panics
/// Unless [`can_extract`].
pub fn extract(builder: &mut Builder, mut value: Value, mut offset: u64, loaded: Type) -> Value {
    let module = builder.module;
    loop {
        let stored = builder.f.ty(value);
        match next_step(module, stored, offset, loaded).expect("a load that can be extracted") {
            Step::Done => return value,
            Step::Reinterpret => return builder.reinterpret(value, loaded),
            Step::Bits { shift } => {
                let as_integer = |ty| Type::int(module.bit_size(ty) as u32);
                let bits = builder.reinterpret(value, as_integer(stored));
                let shifted = builder.binary_by(Opcode::LShr, bits, shift as i64);
                let narrow = builder.cast(Opcode::Trunc, shifted, as_integer(loaded));
                return builder.reinterpret(narrow, loaded);
            }
            Step::Member { index, start, .. } => {
                value = if stored.is_vector() {
                    builder.extract_element(value, index)
                } else {
                    builder.extract_value(value, &[index])
                };
                offset -= start;
            }
            Step::Lanes(lanes) => {
                let mask: Vec<Option<u32>> = lanes.map(Some).collect();
                value = builder.shuffle(value, None, &mask);
                offset = 0;
            }
        }
    }
}

/// Whether a load of type `later`, `offset` bytes into what a load of type `earlier` has read, is
/// poison wherever the lanes of that are. One poison byte in memory spoils the whole lane that it
/// is loaded into, so each later lane must be made of whole earlier ones.
///
/// ```text
/// <4 x i16>, then <2 x i32>       yes
/// i32, then <4 x i8>              no: one poison byte would spoil all four
/// ```
pub fn keeps_lanes(module: &Module, earlier: Type, offset: u64, later: Type) -> bool {
    if earlier == later {
        return true;
    }
    if earlier.is_aggregate() || later.is_aggregate() {
        return false;
    }
    let earlier_lane = module.bit_size(module.scalar_type(earlier));
    let later_lane = module.bit_size(module.scalar_type(later));
    earlier_lane == 8
        || ((8 * offset).is_multiple_of(earlier_lane) && later_lane.is_multiple_of(earlier_lane))
}

/// Whether [`repeated_byte`] can give a value of the type, whatever the byte is.
pub fn can_repeat_byte(module: &Module, ty: Type) -> bool {
    let lane_bits = module.bit_size(module.scalar_type(ty));
    is_castable(module, ty) && lane_bits.is_multiple_of(8) && lane_bits <= Int::MAX_WIDTH.into()
}

/// What a load of type `ty` gives from memory in which every byte is `byte`.
///
/// ```text
/// memset(%p, %byte, 64)           %wide = zext i8 %byte to i32
/// %x = load i32, ptr %p           %x = mul i32 %wide, u0x01010101
/// ```
pub fn repeated_byte(builder: &mut Builder, byte: Value, ty: Type) -> Value {
    let module = builder.module;
    let scalar = module.scalar_type(ty);
    let width = module.bit_size(scalar) as u32;
    let mut bits = builder.cast(Opcode::ZExt, byte, Type::int(width));
    if width > 8 {
        let one_in_each_byte = module.int_value(Int::new(width, u128::MAX / 0xff));
        bits = builder.binary(Opcode::Mul, bits, one_in_each_byte);
    }
    let lane = builder.reinterpret(bits, scalar);
    builder.splat(ty, lane)
}

/// The `i8` that a store of `value` puts in every byte, if there is one.
///
/// ```text
/// i32 u0x7f7f7f7f         i8 u0x7f
/// ```
pub fn repeated_byte_of(f: &Editor, value: Value) -> Option<Value> {
    let module = f.module;
    let ty = f.ty(value);
    if ty == Type::I8 {
        return Some(value);
    }
    if !value.is_constant() || value.as_global().is_some() {
        return None;
    }
    let size = module.fixed_store_size(ty)?;
    let fills_its_bytes = size.checked_mul(8) == Some(module.bit_size(ty));
    if !fills_its_bytes {
        return None;
    }
    if module.is_zero(value) {
        let has_zero_bytes = !ty.is_target() && module.is_just_bits(ty);
        return has_zero_bytes.then(|| module.zero(Type::I8));
    }
    // In four bytes or more, the top byte of a small integer holds only its sign.
    if size >= 4
        && let Some(small) = value.as_small_int()
    {
        return (small == -1).then(|| module.int(Type::I8, -1));
    }

    let mut buffer = [0; MAX_COMPARED_BYTES];
    let bytes = buffer.get_mut(..usize::try_from(size).ok()?)?;
    planish_fold::read_bytes(module, value, 0, bytes)?;
    let first = *bytes.first()?;
    let is_repeated = bytes.iter().all(|&byte| byte == first);
    is_repeated.then(|| module.int(Type::I8, first.into()))
}
