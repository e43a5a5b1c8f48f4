//! Accesses to memory that are not one instruction, or a few of the same.

use planish_builder::Builder;
use planish_ir::{
    Access, Align, AtomicOrdering, Code, Flags, InstId, IntPredicate, Intrinsic, Module, Op,
    Opcode, RmwOp, Type, Value,
};
use planish_legalize::memory::{leaf_count, split_access};
use planish_legalize::{NOTHING, Rewrite, Rewritten};

use super::Legality;
use crate::x86::abi::{SAVED_BYTES, SAVED_GENERAL_BYTES};
use crate::x86::features::Features;
use crate::x86::shapes::{Shape, leaves};

/// An aggregate of more scalars and vectors is copied or cleared as bytes, where that is possible.
const MAX_LEAVES_IN_COPY: u64 = 8;

/// Whether one instruction does a `cmpxchg` of this type.
pub(crate) fn has_compare_exchange(module: &Module, op: Op, ty: Type, features: Features) -> bool {
    let widest = if features.contains(Features::CX16) {
        16
    } else {
        8
    };
    module.store_size(ty) <= op.align().bytes().min(widest)
}

/// For a store of a large aggregate that is zero, is undefined, or has just been loaded.
pub(super) fn plan_aggregate_copy<'m>(f: &impl Code<'m>, inst: InstId) -> Option<Rewrite> {
    if f.opcode(inst) != Opcode::Store || !f.op(inst).is_simple() {
        return None;
    }
    let module = f.module();
    let value = f.operand(inst, 0);
    let ty = f.ty(value);
    if !ty.is_aggregate()
        || module.is_scalable(ty)
        || leaf_count(module, ty, MAX_LEAVES_IN_COPY) <= MAX_LEAVES_IN_COPY
    {
        return None;
    }
    if value.is_undef_or_poison() {
        return Some(|_, _| Ok(NOTHING));
    }
    if module.is_zero(value) {
        return Some(clear_bytes);
    }
    let load = f
        .defined_by(value, Opcode::Load)
        .filter(|&load| f.op(load).is_simple())?;
    let earlier = std::iter::successors(f.previous_inst(inst), |&it| f.previous_inst(it));
    let mut harmless = earlier.take(16).take_while(|&it| {
        f.opcode(it).has_no_effects() || f.opcode(it) == Opcode::Load && f.op(it).is_simple()
    });
    harmless.any(|it| it == load).then_some(copy_bytes)
}

fn size_of_stored(b: &Builder, store: InstId) -> Value {
    b.module.int(
        Type::I64,
        b.module.store_size(b.f.ty(b.f.operand(store, 0))) as i64,
    )
}

fn clear_bytes(b: &mut Builder, store: InstId) -> Rewritten {
    let to = b.f.operand(store, 1);
    let args = [
        to,
        b.module.zero(Type::I8),
        size_of_stored(b, store),
        Value::FALSE,
    ];
    b.intrinsic(Intrinsic::Memset, &[b.f.ty(to), Type::I64], &args);
    Ok(NOTHING)
}

fn copy_bytes(b: &mut Builder, store: InstId) -> Rewritten {
    let [value, to] = [0, 1].map(|index| b.f.operand(store, index));
    let from = b.f.operand(value.as_local().expect("a load"), 0);
    let args = [to, from, size_of_stored(b, store), Value::FALSE];
    b.intrinsic(
        Intrinsic::Memmove,
        &[b.f.ty(to), b.f.ty(from), Type::I64],
        &args,
    );
    b.f.replace_operand(store, 0, Value::poison(b.f.ty(value)));
    b.f.erase_if_dead(value);
    Ok(NOTHING)
}

impl Legality {
    pub(super) fn plan_access<'m>(&mut self, f: &impl Code<'m>, inst: InstId) -> Option<Rewrite> {
        let module = f.module();
        let op = f.op(inst);
        let ty = match op.opcode {
            Opcode::Load => op.ty,
            Opcode::Store => f.ty(f.operand(inst, 0)),
            _ => f.ty(f.operand(inst, 1)),
        };
        if !op.access().is_atomic() {
            return self.has_packed_lanes(module, ty).then_some(split_access);
        }
        let size = module.store_size(ty);
        let is_native = size <= op.align().bytes().min(8);
        let computes_floats = op.opcode == Opcode::AtomicRmw && op.access().rmw.is_float();
        let is_word = ty.is_int() || (ty.is_pointer() && is_native);
        if !is_word && !computes_floats {
            return Some(|b, inst| Ok(planish_expand::on_integers(b, inst)));
        }
        let has_only_exchange = !is_native && has_compare_exchange(module, op, ty, self.features);
        match op.opcode {
            Opcode::Load => has_only_exchange.then_some(load_by_exchange),
            Opcode::Store => has_only_exchange.then_some(store_by_exchange),
            Opcode::CmpXchg => None,
            _ if is_native && self.has_update(f, inst) => None,
            _ => Some(|b, inst| Ok(planish_expand::exchange_loop(b, inst))),
        }
    }

    /// Whether a type has a vector whose lanes are not where its registers would put them.
    fn has_packed_lanes(&self, module: &Module, ty: Type) -> bool {
        match Shape::of(module, ty, self.features) {
            Shape::Vector(vector) => !vector.is_plain(),
            Shape::Members if ty.is_vector() => true,
            Shape::Members => module
                .subtypes(ty)
                .any(|member| self.has_packed_lanes(module, member)),
            _ => false,
        }
    }

    /// The bitwise instructions do not give the old value.
    fn has_update<'m>(&mut self, f: &impl Code<'m>, inst: InstId) -> bool {
        match f.op(inst).access().rmw {
            RmwOp::Xchg | RmwOp::Add | RmwOp::Sub => true,
            RmwOp::And | RmwOp::Or | RmwOp::Xor => {
                let used = self.used_updates.get_or_insert_with(|| {
                    let operands = f.all_insts().flat_map(|user| f.operands(user));
                    operands
                        .filter_map(|&it| f.defined_by(it, Opcode::AtomicRmw))
                        .collect()
                });
                !used.contains(&inst)
            }
            _ => false,
        }
    }
}

fn sequential(op: Op) -> Access {
    Access {
        ordering: AtomicOrdering::SeqCst,
        failure_ordering: AtomicOrdering::SeqCst,
        rmw: RmwOp::Xchg,
        ..op.access()
    }
}

/// Exchanging zero for zero changes nothing.
fn load_by_exchange(b: &mut Builder, load: InstId) -> Rewritten {
    let op = b.f.op(load);
    let zero = b.module.zero(op.ty);
    let ty = b.module.struct_type(&[op.ty, Type::I1], false);
    let pair = b.insert(
        Op::memory(Opcode::CmpXchg, ty, op.align(), sequential(op)),
        &[b.f.operand(load, 0), zero, zero],
    );
    Ok(b.extract_value(pair.into(), &[0]))
}

fn store_by_exchange(b: &mut Builder, store: InstId) -> Rewritten {
    let op = b.f.op(store);
    let [value, address] = [0, 1].map(|index| b.f.operand(store, index));
    b.insert(
        Op::memory(Opcode::AtomicRmw, b.f.ty(value), op.align(), sequential(op)),
        &[address, value],
    );
    Ok(NOTHING)
}

pub(super) fn load_relative(b: &mut Builder, call: InstId) -> Rewritten {
    let [table, offset] = [0, 1].map(|index| b.f.args(call)[index]);
    let entry = b.gep(Type::I8, Flags::NONE, table, &[offset]);
    let distance = b.load(Type::I32, entry, Align::from_log2(2));
    Ok(b.gep(Type::I8, Flags::NONE, table, &[distance.into()]))
}

/// `va_arg`. A list has the offsets of the next general and the next vector register in the area
/// where they are saved, then a pointer to the next argument on the stack, and one to that area.
pub(super) fn next_argument(b: &mut Builder, inst: InstId) -> Rewritten {
    let module = b.module;
    let ty = b.f.op(inst).ty;
    let list = b.f.operand(inst, 0);
    let size = module.store_size(ty).next_multiple_of(8) as i64;
    let [word, pointer] = [2, 3].map(Align::from_log2);
    let shape = match leaves(module, ty, Features::SSE2)[..] {
        [only] if size <= 16 && !ty.is_aggregate() => only.shape,
        _ => return Err("only scalars and vectors of up to 16 bytes are supported".into()),
    };
    let (field, step, end) = match shape {
        Shape::Int(_) | Shape::WideInt(_) => (0, size, SAVED_GENERAL_BYTES),
        Shape::X87 => (0, size, 0),
        _ => (4, 16, SAVED_BYTES),
    };
    let [offset_field, stack_field, area_field] =
        [field, 8, 16].map(|it| b.offset(list, it, Flags::NONE));
    let offset: Value = b.load(Type::I32, offset_field, word).into();
    let stack: Value = b.load(Type::PTR, stack_field, pointer).into();
    let area: Value = b.load(Type::PTR, area_field, pointer).into();

    let next_offset = b.binary_by(Opcode::Add, offset, step);
    let is_in_register = b.icmp(
        IntPredicate::Ule,
        next_offset,
        b.int_like(offset, end.into()),
    );
    let last_byte = b.offset(stack, size - 1, Flags::NONE);
    let on_stack = b.intrinsic(
        Intrinsic::PtrMask,
        &[Type::PTR, Type::I64],
        &[last_byte, module.int(Type::I64, -size)],
    );
    let next_stack = b.offset(on_stack, size, Flags::NONE);

    let offset_after = b.select(is_in_register, next_offset, offset);
    b.store(offset_after, offset_field, word);
    let stack_after = b.select(is_in_register, stack, next_stack);
    b.store(stack_after, stack_field, pointer);
    let in_area = b.gep(Type::I8, Flags::NONE, area, &[offset]);
    let address = b.select(is_in_register, in_area, on_stack);
    Ok(b.load(ty, address, pointer).into())
}
