//! Loads, stores and GEPs of types that the target's memory cannot have.

use planish_builder::Builder;
use planish_expand::{build, repeat};
use planish_ir::{
    Align, Code, Flags, GepStep, InstId, Intrinsic, Module, Op, Opcode, Type, Value, limits,
};

use crate::{NOTHING, Rewritten};

pub const ODD_ATOMIC: &str = "atomics must have 8, 16, 32 or 64 bits";

/// How many scalars and vectors a type is made of, or more than `limit` if it is more.
pub fn leaf_count(module: &Module, ty: Type, limit: u64) -> u64 {
    if let Some((element, length)) = module.as_array(ty) {
        return length.saturating_mul(leaf_count(module, element, limit).max(1));
    }
    if !ty.is_struct() {
        return 1;
    }
    let mut sum = 0u64;
    for field in module.subtypes(ty) {
        sum = sum.saturating_add(leaf_count(module, field, limit).max(1));
        // Stopping here bounds the work on structs that share their members.
        if sum > limit {
            break;
        }
    }
    sum
}

/// How many members an aggregate or a vector is taken apart into.
fn member_count(module: &Module, ty: Type) -> Result<u32, String> {
    const LIMIT: u64 = limits::EXPANDED_ELEMENTS;
    match module.member_count(ty) {
        Some(count) if leaf_count(module, ty, LIMIT) <= LIMIT => Ok(count as u32),
        _ => Err(format!("it would be split into more than {LIMIT} parts")),
    }
}

/// One load or store, from which smaller ones are made.
struct Place {
    op: Op,
    address: Value,
}

impl Place {
    fn op_at(&self, offset: u64) -> Op {
        self.op.with_align(self.op.align().at_offset(offset))
    }

    fn load(&self, b: &mut Builder, ty: Type, offset: u64) -> Value {
        let address = b.offset(self.address, offset as i64, Flags::NONE);
        b.insert(self.op_at(offset).with_type(ty), &[address])
            .into()
    }

    fn store(&self, b: &mut Builder, value: Value, offset: u64) {
        let address = b.offset(self.address, offset as i64, Flags::NONE);
        b.insert(self.op_at(offset), &[value, address]);
    }
}

/// The offset and the type of each machine integer in so many bytes.
fn machine_pieces(bytes: u64) -> impl Iterator<Item = (u64, Type)> {
    let size = move |offset: u64| 1 << (bytes - offset).min(8).ilog2();
    let next = move |&offset: &u64| {
        let next = offset + size(offset);
        (next < bytes).then_some(next)
    };
    std::iter::successors(Some(0), next)
        .map(move |offset| (offset, Type::int(8 * size(offset) as u32)))
}

/// Whether each lane of a vector starts at a byte of its own.
fn has_whole_lanes(module: &Module, ty: Type) -> bool {
    ty.is_vector() && module.bit_size(module.scalar_type(ty)).is_multiple_of(8)
}

/// Aggregates and vectors go member by member, and integers in pieces of a machine width.
pub fn split_access(b: &mut Builder, inst: InstId) -> Rewritten {
    let op = b.f.op(inst);
    if op.access().is_atomic() {
        return Err(ODD_ATOMIC.into());
    }
    match *b.f.operands(inst) {
        [address] => split_load(b, &Place { op, address }, op.ty),
        [value, address] => split_store(b, &Place { op, address }, value),
        _ => unreachable!("a load or a store"),
    }
}

fn split_load(b: &mut Builder, place: &Place, ty: Type) -> Rewritten {
    let module = b.module;
    let load_member = |b: &mut Builder, index: u32| {
        let member = module.member_type(ty, index.into()).expect("a member");
        place.load(b, member, module.member_offset(ty, index.into()))
    };
    if has_whole_lanes(module, ty) {
        return Ok(build(b, ty, load_member));
    }
    if ty.is_aggregate() {
        let mut whole = Value::poison(ty);
        for index in 0..member_count(module, ty)? {
            let member = load_member(b, index);
            whole = b.insert_value(whole, member, &[index]);
        }
        return Ok(whole);
    }
    let integer = Type::int(module.bit_size(ty) as u32);
    let mut number = None;
    for (offset, piece) in machine_pieces(module.store_size(integer)) {
        let piece = place.load(b, piece, offset);
        let piece = b.resize(piece, integer, false);
        let piece = b.binary_by(Opcode::Shl, piece, 8 * offset as i64);
        number = Some(number.map_or(piece, |low| b.binary(Opcode::Or, low, piece)));
    }
    Ok(b.cast(Opcode::Bitcast, number.expect("an integer has a byte"), ty))
}

fn split_store(b: &mut Builder, place: &Place, value: Value) -> Rewritten {
    let module = b.module;
    let ty = b.f.ty(value);
    if ty.is_aggregate() || has_whole_lanes(module, ty) {
        for index in 0..member_count(module, ty)? {
            let member = if ty.is_vector() {
                b.extract_element(value, index)
            } else {
                b.extract_value(value, &[index])
            };
            place.store(b, member, module.member_offset(ty, index.into()));
        }
        return Ok(NOTHING);
    }
    let integer = Type::int(module.bit_size(ty) as u32);
    // One lane that is poison must not take the others with it.
    let value = if ty.is_vector() {
        b.freeze(value)
    } else {
        value
    };
    let number = b.cast(Opcode::Bitcast, value, integer);
    for (offset, piece) in machine_pieces(module.store_size(integer)) {
        let shifted = b.binary_by(Opcode::LShr, number, 8 * offset as i64);
        let piece = b.resize(shifted, piece, false);
        place.store(b, piece, offset);
    }
    Ok(NOTHING)
}

/// The bytes that the indices of a GEP add, as a `ty`. That is a vector if any index is one.
pub fn gep_offset(b: &mut Builder, source: Type, indices: &[Value], ty: Type) -> Value {
    let module = b.module;
    let mut sum = module.zero(ty);
    for (index, step) in module.gep_steps(source, indices) {
        let added = match step {
            GepStep::Field(offset) => module.int(ty, offset as i64),
            GepStep::Stride(stride) => {
                let widened = module.with_element(b.f.ty(index), module.scalar_type(ty));
                let index = b.resize(index, widened, true);
                let bytes = b.binary_by(Opcode::Mul, index, stride as i64);
                if widened == ty {
                    bytes
                } else {
                    b.splat(ty, bytes)
                }
            }
            GepStep::Scalable => Value::poison(ty),
        };
        sum = if module.is_zero(sum) {
            added
        } else {
            b.binary(Opcode::Add, sum, added)
        };
    }
    sum
}

/// A GEP over bytes, with one index.
pub fn gep_in_bytes(b: &mut Builder, gep: InstId) -> Rewritten {
    let op = b.f.op(gep);
    if b.module.is_scalable(op.source_type()) {
        return Err("vectors must have a fixed length".into());
    }
    let operands = b.f.copy_operands(gep);
    let offset_type = Type::int(b.module.index_width(op.ty));
    let offset = gep_offset(b, op.source_type(), &operands[1..], offset_type);
    Ok(b.gep(Type::I8, op.flags, operands[0], &[offset]))
}

/// A select of aggregates, as one for each member.
pub fn select_members(b: &mut Builder, select: InstId) -> Rewritten {
    let ty = b.f.op(select).ty;
    let operands = b.f.copy_operands(select);
    let mut whole = Value::poison(ty);
    for index in 0..member_count(b.module, ty)? {
        let if_true = b.extract_value(operands[1], &[index]);
        let if_false = b.extract_value(operands[2], &[index]);
        let member = b.select(operands[0], if_true, if_false);
        whole = b.insert_value(whole, member, &[index]);
    }
    Ok(whole)
}

/// The operands of a masked load, store, gather or scatter.
pub struct MaskedAccess {
    pub is_store: bool,
    /// What is stored, or what the lanes have that are not loaded.
    pub values: Value,
    pub pointer: Value,
    pub mask: Value,
    pub align: Align,
}

impl MaskedAccess {
    pub fn of<'m>(f: &impl Code<'m>, call: InstId) -> MaskedAccess {
        let is_store = f.op(call).ty == Type::VOID;
        let [values, pointer, mask] = if is_store { [0, 1, 2] } else { [2, 0, 1] };
        let [at_call, _] = f.arg_attrs(call, pointer);
        let args = f.args(call);
        MaskedAccess {
            is_store,
            values: args[values],
            pointer: args[pointer],
            mask: args[mask],
            align: at_call.align().unwrap_or(Align::ONE),
        }
    }
}

/// Masked loads, stores, gathers and scatters touch each lane under a branch of its own.
pub fn masked(b: &mut Builder, call: InstId) -> Rewritten {
    let module = b.module;
    let access = MaskedAccess::of(b.f, call);
    let skips_disabled_lanes = matches!(
        b.f.intrinsic(call),
        Some(Intrinsic::MaskedExpandLoad | Intrinsic::MaskedCompressStore)
    );
    let ty = b.f.ty(access.values);
    let element = module.scalar_type(ty);
    let has_pointer_for_each_lane = b.f.ty(access.pointer).is_vector();
    let mut align = access.align;
    if !has_pointer_for_each_lane {
        if module.bit_size(element) != 8 * module.alloc_size(element) {
            return Err("its lanes do not fill whole elements of memory".into());
        }
        align = align.at_offset(module.alloc_size(element));
    }
    let mut index = module.zero(Type::I32);
    Ok(build(b, ty, |b, lane| {
        let enabled = b.extract_element(access.mask, lane);
        let value = b.extract_element(access.values, lane);
        let address = if has_pointer_for_each_lane {
            b.extract_element(access.pointer, lane)
        } else {
            b.gep(element, Flags::NONE, access.pointer, &[index])
        };
        let step = if skips_disabled_lanes {
            b.resize(enabled, Type::I32, false)
        } else {
            module.int(Type::I32, 1)
        };
        index = b.binary(Opcode::Add, index, step);
        let [result] = repeat(b, enabled, [value], |b, _| {
            if access.is_store {
                b.store(value, address, align);
                (Value::FALSE, [value])
            } else {
                (Value::FALSE, [b.load(element, address, align).into()])
            }
        });
        result
    }))
}
