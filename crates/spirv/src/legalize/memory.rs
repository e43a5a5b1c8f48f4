//! Loads, stores and GEPs of types that memory cannot have, and the intrinsics that touch memory.

use planish_builder::Builder;
use planish_expand::{build, count_up, repeat};
use planish_ir::{
    Access, Align, Code, Flags, GepStep, InstId, IntPredicate, Intrinsic, Module, Op, Opcode, Type,
    Value, limits,
};

use super::{NOTHING, Rewritten};
use crate::legality::ODD_ATOMIC;
use crate::target::GENERIC;

/// The most stores that a `memset` becomes, before it becomes a loop.
const UNROLLED_STORES: u64 = 16;

/// How many members an aggregate is taken apart into.
fn member_count(module: &Module, ty: Type) -> Result<u32, String> {
    fn leaves(module: &Module, ty: Type) -> u64 {
        match module.as_array(ty) {
            Some((element, length)) => length.saturating_mul(leaves(module, element).max(1)),
            // Stopping at the limit bounds the work on structs that share their members.
            None if ty.is_struct() => module
                .subtypes(ty)
                .try_fold(0, |sum, field| {
                    Some(leaves(module, field).max(1).saturating_add(sum))
                        .filter(|&sum| sum <= limits::EXPANDED_ELEMENTS)
                })
                .unwrap_or(u64::MAX),
            None => 1,
        }
    }
    let count = module
        .member_count(ty)
        .filter(|_| leaves(module, ty) <= limits::EXPANDED_ELEMENTS);
    count.map(|count| count as u32).ok_or_else(|| {
        format!(
            "it would be split into more than {} parts",
            limits::EXPANDED_ELEMENTS
        )
    })
}

/// One load or store, from which smaller ones are made.
struct Place {
    op: Op,
    address: Value,
}

impl Place {
    fn part(&self, b: &mut Builder, offset: u64) -> (Op, Value) {
        (
            self.op.with_align(self.op.align().at_offset(offset)),
            b.offset(self.address, offset as i64, Flags::NONE),
        )
    }

    fn load(&self, b: &mut Builder, ty: Type, offset: u64) -> Value {
        let (op, address) = self.part(b, offset);
        b.insert(op.with_type(ty), &[address]).into()
    }

    fn store(&self, b: &mut Builder, value: Value, offset: u64) {
        let (op, address) = self.part(b, offset);
        b.insert(op, &[value, address]);
    }
}

/// The offset and the type of each machine integer in so many bytes.
fn machine_pieces(bytes: u64) -> impl Iterator<Item = (u64, Type)> {
    let size = move |offset: u64| 1 << (bytes - offset).min(8).ilog2();
    std::iter::successors(Some(0), move |&offset| {
        Some(offset + size(offset)).filter(|&next| next < bytes)
    })
    .map(move |offset| (offset, Type::int(8 * size(offset) as u32)))
}

/// Aggregates and vectors go member by member, and integers in pieces of a machine width.
pub(super) fn split_access(b: &mut Builder, inst: InstId) -> Rewritten {
    let (module, op) = (b.module, b.f.op(inst));
    let stored = (op.opcode == Opcode::Store).then(|| b.f.operand(inst, 0));
    let place = Place {
        op,
        address: b.f.operand(inst, stored.is_some().into()),
    };
    let ty = stored.map_or(op.ty, |value| b.f.ty(value));
    if op.access().is_atomic() {
        return Err(ODD_ATOMIC.into());
    }
    if let Some(kind) = ty.float_kind() {
        return Err(format!("SPIR-V has no {}", kind.name()));
    }
    let offset = |index: u32| module.member_offset(ty, index.into());
    let packs_bits = !module.bit_size(module.scalar_type(ty)).is_multiple_of(8);
    let bits = Type::int(if ty.is_aggregate() {
        1
    } else {
        module.bit_size(ty) as u32
    });
    let Some(value) = stored else {
        return Ok(if ty.is_aggregate() {
            (0..member_count(module, ty)?).fold(Value::poison(ty), |whole, index| {
                let member = place.load(
                    b,
                    module.member_type(ty, index.into()).expect("a member"),
                    offset(index),
                );
                b.insert_value(whole, member, &[index])
            })
        } else if ty.is_vector() && !packs_bits {
            build(b, ty, |b, lane| {
                place.load(b, module.scalar_type(ty), offset(lane))
            })
        } else {
            let number = load_integer(b, &place, bits);
            b.cast(Opcode::Bitcast, number, ty)
        });
    };
    if ty.is_aggregate() || (ty.is_vector() && !packs_bits) {
        for index in 0..member_count(module, ty)? {
            let member = if ty.is_vector() {
                b.extract_element(value, index)
            } else {
                b.extract_value(value, &[index])
            };
            place.store(b, member, offset(index));
        }
    } else {
        let number = b.cast(Opcode::Bitcast, value, bits);
        for (offset, piece) in machine_pieces(module.store_size(bits)) {
            let shifted = b.binary_by(Opcode::LShr, number, 8 * offset as i64);
            let piece = b.resize(shifted, piece, false);
            place.store(b, piece, offset);
        }
    }
    Ok(NOTHING)
}

fn load_integer(b: &mut Builder, place: &Place, ty: Type) -> Value {
    let mut number = None;
    for (offset, piece) in machine_pieces(b.module.store_size(ty)) {
        let piece = place.load(b, piece, offset);
        let piece = b.resize(piece, ty, false);
        let piece = b.binary_by(Opcode::Shl, piece, 8 * offset as i64);
        number = Some(number.map_or(piece, |low| b.binary(Opcode::Or, low, piece)));
    }
    number.expect("an integer has a byte")
}

/// The bytes that the indices of a GEP add, as a `ty`.
pub(super) fn gep_offset(b: &mut Builder, source: Type, indices: &[Value], ty: Type) -> Value {
    let module = b.module;
    module
        .gep_steps(source, indices)
        .fold(module.zero(ty), |sum, (index, step)| {
            let added = match step {
                GepStep::Field(offset) => module.int(ty, offset as i64),
                GepStep::Stride(stride) => {
                    let index = b.resize(index, ty, true);
                    b.binary_by(Opcode::Mul, index, stride as i64)
                }
                GepStep::Scalable => Value::poison(ty),
            };
            if module.is_zero(sum) {
                added
            } else {
                b.binary(Opcode::Add, sum, added)
            }
        })
}

pub(super) fn gep_in_bytes(b: &mut Builder, gep: InstId) -> Rewritten {
    let (op, operands) = (b.f.op(gep), b.f.copy_operands(gep));
    super::check_type(b.module, op.source_type())?;
    let offset = gep_offset(
        b,
        op.source_type(),
        &operands[1..],
        Type::int(b.module.index_width(op.ty)),
    );
    Ok(b.gep(Type::I8, op.flags, operands[0], &[offset]))
}

/// Before SPIR-V 1.4, a select takes no aggregates.
pub(super) fn select_members(b: &mut Builder, select: InstId) -> Rewritten {
    let (ty, operands) = (b.f.op(select).ty, b.f.copy_operands(select));
    Ok(
        (0..member_count(b.module, ty)?).fold(Value::poison(ty), |whole, index| {
            let [if_true, if_false] =
                [operands[1], operands[2]].map(|side| b.extract_value(side, &[index]));
            let member = b.select(operands[0], if_true, if_false);
            b.insert_value(whole, member, &[index])
        }),
    )
}

/// The operands of `memset` or `memmove`, with the widest unit that length and alignments allow.
struct Run {
    to: Value,
    from: Value,
    unit: Type,
    count: Value,
    store: Op,
}

impl Run {
    fn new(b: &mut Builder, call: InstId) -> Run {
        let (module, args) = (b.module, b.f.args(call).to_vec());
        let pointers = (0..2).filter(|&index| b.f.ty(args[index]).is_pointer());
        let aligns =
            pointers.map(|index| b.f.arg_attrs(call, index)[0].align().unwrap_or(Align::ONE));
        let align = aligns
            .fold(Align::from_log2(2), Align::min)
            .at_offset(module.as_u64(args[2]).unwrap_or(1));
        let length = b.resize(
            args[2],
            Type::int(module.index_width(b.f.ty(args[0]))),
            false,
        );
        Run {
            to: args[0],
            from: args[1],
            unit: Type::int(8 << align.log2()),
            count: b.binary_by(Opcode::LShr, length, align.log2().into()),
            store: Op::store(align).with_access(Access::volatile(args[3] == Value::TRUE)),
        }
    }

    fn put(&self, b: &mut Builder, index: Value, value: Value) {
        let address = b.gep(self.unit, Flags::WITHIN_OBJECT, self.to, &[index]);
        b.insert(self.store, &[value, address]);
    }
}

pub(super) fn fill(b: &mut Builder, call: InstId) -> Rewritten {
    let run = Run::new(b, call);
    let byte = b.resize(run.from, run.unit, false);
    let value = if run.unit == Type::I8 {
        byte
    } else {
        b.binary_by(Opcode::Mul, byte, 0x0101_0101)
    };
    match b
        .module
        .as_u64(run.count)
        .filter(|&count| count <= UNROLLED_STORES)
    {
        Some(count) => {
            (0..count).for_each(|index| run.put(b, b.int_like(run.count, index as i64), value))
        }
        None => count_up(b, run.count, |b, index| run.put(b, index, value)),
    }
    Ok(NOTHING)
}

pub(super) fn fill_with_pattern(b: &mut Builder, call: InstId) -> Rewritten {
    let (module, args) = (b.module, b.f.args(call).to_vec());
    let (unit, align) = (
        b.f.ty(args[1]),
        b.f.arg_attrs(call, 0)[0].align().unwrap_or(Align::ONE),
    );
    let count = b.resize(
        args[2],
        Type::int(module.index_width(b.f.ty(args[0]))),
        false,
    );
    let store = Op::store(align.at_offset(module.alloc_size(unit)))
        .with_access(Access::volatile(args[3] == Value::TRUE));
    let run = Run {
        to: args[0],
        from: args[1],
        unit,
        count,
        store,
    };
    count_up(b, count, |b, index| run.put(b, index, run.from));
    Ok(NOTHING)
}

/// Copies upwards if the source lies above the destination, and otherwise downwards.
pub(super) fn move_bytes(b: &mut Builder, call: InstId) -> Rewritten {
    let run = Run::new(b, call);
    let types = [run.to, run.from].map(|pointer| b.f.ty(pointer));
    let common = if types.contains(&Type::pointer(GENERIC)) {
        Some(Type::pointer(GENERIC))
    } else {
        None
    };
    let [to, from] = [run.to, run.from].map(|pointer| {
        let pointer = common.map_or(pointer, |common| {
            b.cast(Opcode::AddrSpaceCast, pointer, common)
        });
        b.cast(Opcode::PtrToInt, pointer, b.f.ty(run.count))
    });
    let upwards = b.icmp(IntPredicate::Ult, to, from);
    let last = b.binary_by(Opcode::Sub, run.count, 1);
    count_up(b, run.count, |b, step| {
        let from_end = b.binary(Opcode::Sub, last, step);
        let index = b.select(upwards, step, from_end);
        let source = b.gep(run.unit, Flags::WITHIN_OBJECT, run.from, &[index]);
        let value = b.insert(
            Op::load(run.unit, run.store.align()).with_access(run.store.access()),
            &[source],
        );
        run.put(b, index, value.into());
    });
    Ok(NOTHING)
}

/// Masked loads, stores, gathers and scatters touch each lane under a branch of its own.
pub(super) fn masked(b: &mut Builder, call: InstId) -> Rewritten {
    let (module, args, result) = (b.module, b.f.args(call).to_vec(), b.f.op(call).ty);
    let packs = matches!(
        b.f.intrinsic(call),
        Some(Intrinsic::MaskedExpandLoad | Intrinsic::MaskedCompressStore)
    );
    let stores = result == Type::VOID;
    let (values, pointer, mask) = if stores {
        (args[0], args[1], args[2])
    } else {
        (args[2], args[0], args[1])
    };
    let (ty, align) = (
        b.f.ty(values),
        b.f.arg_attrs(call, stores.into())[0]
            .align()
            .unwrap_or(Align::ONE),
    );
    let (element, gathers) = (module.scalar_type(ty), b.f.ty(pointer).is_vector());
    if module.bit_size(element) != 8 * module.alloc_size(element) && !gathers {
        return Err("its lanes do not fill whole elements of memory".into());
    }
    let align = if gathers {
        align
    } else {
        align.at_offset(module.alloc_size(element))
    };
    let mut index = module.zero(Type::I32);
    Ok(build(b, ty, |b, lane| {
        let (enabled, value) = (
            b.extract_element(mask, lane),
            b.extract_element(values, lane),
        );
        let address = if gathers {
            b.extract_element(pointer, lane)
        } else {
            b.gep(element, Flags::NONE, pointer, &[index])
        };
        let step = if packs {
            b.resize(enabled, Type::I32, false)
        } else {
            module.int(Type::I32, 1)
        };
        index = b.binary(Opcode::Add, index, step);
        repeat(b, enabled, [value], |b, _| {
            let access = if stores {
                b.store(value, address, align)
            } else {
                b.load(element, address, align)
            };
            (Value::FALSE, [if stores { value } else { access.into() }])
        })[0]
    }))
}
