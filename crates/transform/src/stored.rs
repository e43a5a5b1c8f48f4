//! What a load gives from memory that holds a known value of another type or width.
//!
//! Poison stays within a lane or a member, as it does in memory, so a vector is cut at its lanes
//! before it is taken as bits.

use planish_builder::Builder;
use planish_ir::{Code, Editor, Module, Opcode, Type, Value, limits};

/// The widest value that is taken apart with shifts.
const WIDEST_BITS: u64 = 1024;

/// The next step from a stored value to the loaded one.
enum Cut {
    Done,
    /// The load is inside this member or lane.
    Member(u64),
    /// The load is exactly these lanes.
    Lanes(std::ops::Range<u32>),
    /// The load is all of the value.
    Reinterpret,
    /// The load is the low bits after a shift right by this much.
    Bits(u64),
}

/// Whether the type is made of bits that a cast can give or take.
fn is_plain(module: &Module, ty: Type) -> bool {
    let scalar = module.scalar_type(ty);
    scalar.is_scalar()
        && module.is_just_bits(ty)
        && scalar.float_kind() != Some(planish_ir::FloatKind::PpcFp128)
}

fn next_cut(module: &Module, from: Type, offset: u64, to: Type) -> Option<Cut> {
    if from == to && offset == 0 {
        return Some(Cut::Done);
    }
    let (from_bits, to_bits) = (module.bit_size(from), module.bit_size(to));
    let spaces = [from, to].map(|ty| module.scalar_type(ty).address_space());
    let can_cast = is_plain(module, from)
        && is_plain(module, to)
        && from_bits.is_multiple_of(8)
        && spaces[0].zip(spaces[1]).is_none_or(|(from, to)| from == to);
    if can_cast
        && offset == 0
        && from_bits == to_bits
        && module.is_scalable(from) == module.is_scalable(to)
    {
        return Some(Cut::Reinterpret);
    }
    let (size, whole) = (module.fixed_store_size(to)?, module.fixed_store_size(from)?);
    let end = offset
        .checked_add(size)
        .filter(|&end| end <= whole && size > 0)?;
    if from.is_scalar() {
        let shift = 8 * if module.layout().big_endian {
            whole - end
        } else {
            offset
        };
        let is_whole_bytes = to.is_int() || to_bits.is_multiple_of(8);
        return (can_cast && is_whole_bytes && from_bits <= WIDEST_BITS)
            .then_some(Cut::Bits(shift));
    }
    let index = module
        .member_at(from, offset)
        .filter(|&index| index <= u32::MAX.into())?;
    let (start, each) = (
        module.member_offset(from, index),
        module.store_size(module.member_type(from, index)?),
    );
    if end <= start + each {
        return Some(Cut::Member(index));
    }
    let is_lanes = from.is_vector() && offset == start && size.is_multiple_of(each) && size < whole;
    (is_lanes && size / each <= limits::EXPANDED_ELEMENTS)
        .then(|| Cut::Lanes(index as u32..(index + size / each) as u32))
}

/// Whether [`extract`] can give a load of type `to`, `offset` bytes into a value of type `from`.
pub fn can_extract(module: &Module, mut from: Type, mut offset: u64, to: Type) -> bool {
    loop {
        (from, offset) = match next_cut(module, from, offset, to) {
            None => return false,
            Some(Cut::Member(index)) => (
                module.member_type(from, index).unwrap_or(to),
                offset - module.member_offset(from, index),
            ),
            Some(Cut::Lanes(lanes)) => (
                module.vector_type(module.scalar_type(from), lanes.len() as u32),
                0,
            ),
            Some(_) => return true,
        };
    }
}

/// What a load of type `to` gives, `offset` bytes into memory that holds `value`.
///
/// # Panics
/// Unless [`can_extract`].
pub fn extract(builder: &mut Builder, mut value: Value, mut offset: u64, to: Type) -> Value {
    let module = builder.module;
    loop {
        let from = builder.f.ty(value);
        match next_cut(module, from, offset, to).expect("a load that can be extracted") {
            Cut::Done => return value,
            Cut::Reinterpret => return builder.reinterpret(value, to),
            Cut::Member(index) => {
                offset -= module.member_offset(from, index);
                value = match from.is_vector() {
                    true => builder.extract_element(value, index as u32),
                    false => builder.extract_value(value, &[index as u32]),
                };
            }
            Cut::Lanes(lanes) => {
                (value, offset) = (
                    builder.shuffle(value, None, &lanes.map(Some).collect::<Vec<_>>()),
                    0,
                );
            }
            Cut::Bits(shift) => {
                let as_bits = |ty| Type::int(module.bit_size(ty) as u32);
                let bits = builder.reinterpret(value, as_bits(from));
                let shifted = builder.binary_by(Opcode::LShr, bits, shift as i64);
                let narrow = builder.cast(Opcode::Trunc, shifted, as_bits(to));
                return builder.reinterpret(narrow, to);
            }
        }
    }
}

/// Whether [`repeated_byte`] can give a value of the type, whatever the byte is.
pub fn can_repeat_byte(module: &Module, ty: Type) -> bool {
    let bits = module.bit_size(module.scalar_type(ty));
    is_plain(module, ty) && bits.is_multiple_of(8) && bits <= 128
}

/// What a load of type `ty` gives from memory in which every byte is `byte`.
pub fn repeated_byte(builder: &mut Builder, byte: Value, ty: Type) -> Value {
    let (module, scalar) = (builder.module, builder.module.scalar_type(ty));
    let width = module.bit_size(scalar) as u32;
    let mut bits = builder.cast(Opcode::ZExt, byte, Type::int(width));
    if width > 8 {
        let ones = module.int_value(planish_ir::Int::new(width, u128::MAX / 0xff));
        bits = builder.binary(Opcode::Mul, bits, ones);
    }
    let lane = builder.reinterpret(bits, scalar);
    builder.splat(ty, lane)
}

/// The `i8` that a store of `value` puts in every byte, if there is one.
pub fn repeated_byte_of(f: &Editor, value: Value) -> Option<Value> {
    /// The longest constant that is looked at.
    const LONGEST: usize = 256;
    let (module, ty) = (f.module, f.ty(value));
    if ty == Type::I8 {
        return Some(value);
    }
    let size = module
        .fixed_store_size(ty)
        .filter(|&size| value.is_constant() && size.checked_mul(8) == Some(module.bit_size(ty)))?;
    if module.is_zero(value) {
        return (!ty.is_target() && module.is_just_bits(ty)).then(|| module.zero(Type::I8));
    }
    if let Some(small) = value.as_small_int().filter(|_| size > 3) {
        return (small == -1).then(|| module.int(Type::I8, -1));
    }
    let mut bytes = [0; LONGEST];
    let bytes = bytes
        .get_mut(..usize::try_from(size).ok()?)
        .filter(|_| value.as_global().is_none())?;
    planish_fold::read_bytes(module, value, 0, bytes)?;
    let first = *bytes.first()?;
    bytes
        .iter()
        .all(|&byte| byte == first)
        .then(|| module.int(Type::I8, first.into()))
}

/// Whether each lane of a `to`, at `offset` bytes into a `from`, is made of whole lanes of that.
/// One poison byte in memory spoils the whole lane that it is loaded into.
pub fn keeps_lanes(module: &Module, from: Type, offset: u64, to: Type) -> bool {
    let lane = |ty: Type| module.bit_size(module.scalar_type(ty));
    let are_whole = || {
        lane(from) == 8
            || [8 * offset, lane(to)]
                .iter()
                .all(|bits| bits.is_multiple_of(lane(from)))
    };
    from == to || (!from.is_aggregate() && !to.is_aggregate() && are_whole())
}
