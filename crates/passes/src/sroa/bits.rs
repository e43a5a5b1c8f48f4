//! Does on values what a store and a load of another type or size would do in memory.

use planish_builder::Builder;
use planish_ir::{Code, Flags, Module, Opcode, Type, Value};
use planish_transform::{can_repeat_byte, repeated_byte};

use super::pieces::{integer_of, lane_size};

/// `value` as another type of the same store size. An integer such as `i1` is first extended to
/// whole bytes, or last truncated from them.
pub(super) fn convert(builder: &mut Builder, mut value: Value, ty: Type) -> Value {
    let from = builder.f.ty(value);
    if from == ty {
        return value;
    }
    let whole_bytes = integer_of(builder.module.store_size(ty));
    if from.is_int() {
        value = builder.cast(Opcode::ZExt, value, whole_bytes);
    }
    if !ty.is_int() {
        return builder.reinterpret(value, ty);
    }
    value = builder.reinterpret(value, whole_bytes);
    builder.cast(Opcode::Trunc, value, ty)
}

/// How many bits lie below the `size` bytes at `offset`, in an integer of `whole_size` bytes.
fn bits_below(module: &Module, whole_size: u64, offset: u64, size: u64) -> i64 {
    let bytes = if module.layout().big_endian {
        whole_size - offset - size
    } else {
        offset
    };
    8 * bytes as i64
}

/// The type in which `size` bytes of a value of type `ty` are handled.
pub(super) fn part_type(module: &Module, ty: Type, size: u64) -> Type {
    if size == module.store_size(ty) {
        return ty;
    }
    match lane_size(module, ty) {
        Some(lane) if size == lane => module.scalar_type(ty),
        Some(lane) => module.vector_type(module.scalar_type(ty), (size / lane) as u32),
        None => integer_of(size),
    }
}

/// The bytes of an integer, or whole lanes of a vector, from `offset` on, as type `ty`.
///
/// ```text
/// 2 bytes at 4 of i64 %x          %high = lshr i64 %x, 32
///                                 %part = trunc i64 %high to i16
/// ```
pub(super) fn extract(builder: &mut Builder, value: Value, offset: u64, ty: Type) -> Value {
    let module = builder.module;
    let from = builder.f.ty(value);
    let whole_size = module.store_size(from);
    let size = module.store_size(ty);
    if size == whole_size {
        return convert(builder, value, ty);
    }
    let part = match lane_size(module, from) {
        Some(lane) if size == lane => builder.extract_element(value, (offset / lane) as u32),
        Some(lane) => {
            let lanes = (offset / lane) as u32..((offset + size) / lane) as u32;
            let mask: Vec<Option<u32>> = lanes.map(Some).collect();
            builder.shuffle(value, None, &mask)
        }
        None => {
            let shift = bits_below(module, whole_size, offset, size);
            let shifted = builder.binary_by(Opcode::LShr, value, shift);
            builder.cast(Opcode::Trunc, shifted, integer_of(size))
        }
    };
    convert(builder, part, ty)
}

/// `vector` with the lanes from `offset` on replaced by the bytes of `value`.
///
/// ```text
/// i32 %x at 4 of <4 x float> %v   %lane = bitcast i32 %x to float
///                                 %new = insertelement <4 x float> %v, float %lane, i64 1
/// ```
pub(super) fn insert(builder: &mut Builder, vector: Value, offset: u64, value: Value) -> Value {
    let module = builder.module;
    let ty = builder.f.ty(vector);
    let lane_size = module.store_size(module.scalar_type(ty));
    let size = module.store_size(builder.f.ty(value));
    let part = convert(builder, value, part_type(module, ty, size));
    let replaced = (offset / lane_size) as u32..((offset + size) / lane_size) as u32;
    if size == lane_size {
        return builder.insert_element(vector, part, replaced.start);
    }

    // One shuffle moves the new lanes to their places, and a second one takes them from there.
    let count = (module.store_size(ty) / lane_size) as u32;
    let mut spread_mask = vec![None; count as usize];
    let mut blend_mask: Vec<Option<u32>> = (0..count).map(Some).collect();
    for lane in replaced.clone() {
        spread_mask[lane as usize] = Some(lane - replaced.start);
        blend_mask[lane as usize] = Some(count + lane);
    }
    let spread = builder.shuffle(part, None, &spread_mask);
    builder.shuffle(vector, Some(spread), &blend_mask)
}

/// An integer of `whole_size` bytes that has `part` at `offset`, and otherwise the bytes of
/// `others`, or zeros.
///
/// ```text
/// i16 %x at 2 of 4 bytes          %wide = zext i16 %x to i32
///                                 %placed = shl i32 %wide, 16
///                                 %all = or disjoint i32 %others, %placed
/// ```
pub(super) fn assemble(
    builder: &mut Builder,
    others: Option<Value>,
    whole_size: u64,
    offset: u64,
    part: Value,
) -> Value {
    let size = builder.module.store_size(builder.f.ty(part));
    let shift = bits_below(builder.module, whole_size, offset, size);
    let wide = builder.cast(Opcode::ZExt, part, integer_of(whole_size));
    let placed = builder.binary_by(Opcode::Shl, wide, shift);
    match others {
        Some(others) => builder.binary_with(Opcode::Or, Flags::DISJOINT, others, placed),
        None => placed,
    }
}

/// The value of type `ty` that has `byte` in each of its bytes.
pub(super) fn repeat(builder: &mut Builder, byte: Value, ty: Type) -> Value {
    let module = builder.module;
    if module.is_zero(byte) {
        return module.zero(ty);
    }
    if can_repeat_byte(module, ty) {
        return repeated_byte(builder, byte, ty);
    }
    let size = module.store_size(ty);
    if builder.f.may_add_float_code() {
        let bytes = builder.splat(module.vector_type(Type::I8, size as u32), byte);
        return convert(builder, bytes, ty);
    }
    // Without vectors, each step doubles the number of bytes that are filled.
    let mut bits = builder.cast(Opcode::ZExt, byte, integer_of(size));
    for step in 0..size.next_power_of_two().ilog2() {
        let shifted = builder.binary_by(Opcode::Shl, bits, 8 << step);
        bits = builder.binary(Opcode::Or, bits, shifted);
    }
    convert(builder, bits, ty)
}
