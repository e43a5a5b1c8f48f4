//! Does on values what a store and a load of another type or size would do in memory.

use planish_builder::Builder;
use planish_ir::{Code, Flags, Module, Opcode, Type, Value};
use planish_transform::{can_repeat_byte, repeated_byte};

use super::pieces::{integer_of, lane_size};

/// `value` as another type of the same store size.
pub(super) fn convert(build: &mut Builder, mut value: Value, ty: Type) -> Value {
    let from = build.f.ty(value);
    if from == ty {
        return value;
    }
    let whole = integer_of(build.module.store_size(ty));
    if from.is_int() {
        value = build.resize(value, whole, false);
    }
    value = build.reinterpret(value, if ty.is_int() { whole } else { ty });
    build.cast(Opcode::Trunc, value, ty)
}

/// How many bits an integer of `whole` bytes is shifted to bring `size` bytes at `offset` to its
/// low end.
fn shift(module: &Module, whole: u64, offset: u64, size: u64) -> i64 {
    8 * (if module.layout().big_endian {
        whole - offset - size
    } else {
        offset
    }) as i64
}

/// The type in which `size` bytes of a value of type `ty` are handled.
pub(super) fn part_type(module: &Module, ty: Type, size: u64) -> Type {
    match lane_size(module, ty) {
        _ if size == module.store_size(ty) => ty,
        Some(lane) if size == lane => module.scalar_type(ty),
        Some(lane) => module.vector_type(module.scalar_type(ty), (size / lane) as u32),
        None => integer_of(size),
    }
}

/// The bytes of an integer, or whole lanes of a vector, from `offset` on, as type `ty`.
pub(super) fn extract(build: &mut Builder, value: Value, offset: u64, ty: Type) -> Value {
    let (module, from) = (build.module, build.f.ty(value));
    let (whole, size) = (module.store_size(from), module.store_size(ty));
    let part = match lane_size(module, from) {
        _ if size == whole => value,
        Some(lane) if size == lane => build.extract_element(value, (offset / lane) as u32),
        Some(lane) => {
            let lanes: Vec<_> = (offset / lane..(offset + size) / lane)
                .map(|lane| Some(lane as u32))
                .collect();
            build.shuffle(value, None, &lanes)
        }
        None => {
            let shifted = build.binary_by(Opcode::LShr, value, shift(module, whole, offset, size));
            build.cast(Opcode::Trunc, shifted, integer_of(size))
        }
    };
    convert(build, part, ty)
}

/// `vector` with the lanes from `offset` on replaced by the bytes of `value`.
pub(super) fn insert(build: &mut Builder, vector: Value, offset: u64, value: Value) -> Value {
    let (module, ty) = (build.module, build.f.ty(vector));
    let (lane, size) = (
        module.store_size(module.scalar_type(ty)),
        module.store_size(build.f.ty(value)),
    );
    let part = convert(build, value, part_type(module, ty, size));
    let covered = (offset / lane) as u32..((offset + size) / lane) as u32;
    if size == lane {
        return build.insert_element(vector, part, covered.start);
    }
    let count = (module.store_size(ty) / lane) as u32;
    let spread: Vec<_> = (0..count)
        .map(|lane| covered.contains(&lane).then(|| lane - covered.start))
        .collect();
    let blend: Vec<_> = (0..count)
        .map(|lane| {
            Some(if covered.contains(&lane) {
                count + lane
            } else {
                lane
            })
        })
        .collect();
    let spread = build.shuffle(part, None, &spread);
    build.shuffle(vector, Some(spread), &blend)
}

/// Adds the integer `part` at `offset` to an integer of `whole` bytes, which has none there yet.
pub(super) fn join(
    build: &mut Builder,
    so_far: Option<Value>,
    whole: u64,
    offset: u64,
    part: Value,
) -> Value {
    let size = build.module.store_size(build.f.ty(part));
    let wide = build.cast(Opcode::ZExt, part, integer_of(whole));
    let placed = build.binary_by(Opcode::Shl, wide, shift(build.module, whole, offset, size));
    so_far.map_or(placed, |so_far| {
        build.binary_with(Opcode::Or, Flags::DISJOINT, so_far, placed)
    })
}

/// The value of type `ty` that has `byte` in each of its bytes.
pub(super) fn repeat(build: &mut Builder, byte: Value, ty: Type) -> Value {
    let module = build.module;
    if module.is_zero(byte) {
        return module.zero(ty);
    }
    if can_repeat_byte(module, ty) {
        return repeated_byte(build, byte, ty);
    }
    if !build.f.may_add_float_code() {
        let size = module.store_size(ty);
        let mut bits = build.cast(Opcode::ZExt, byte, integer_of(size));
        for doublings in 0..size.next_power_of_two().ilog2() {
            let shifted = build.binary_by(Opcode::Shl, bits, 8 << doublings);
            bits = build.binary(Opcode::Or, bits, shifted);
        }
        return convert(build, bits, ty);
    }
    let bytes = build.splat(
        module.vector_type(Type::I8, module.store_size(ty) as u32),
        byte,
    );
    convert(build, bytes, ty)
}
