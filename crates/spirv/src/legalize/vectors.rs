//! Computes with vectors lane by lane, where SPIR-V has no such vector or no such operation.

use planish_fold::Builder;
use planish_ir::{Code, InstId, IntPredicate, Intrinsic, Opcode, Type, Value};
use smallvec::SmallVec;

use super::{Rewrite, Rewritten, is_odd};

/// A `ty` with these lanes. A scalar has one lane.
pub(super) fn build(b: &mut Builder, ty: Type, mut lane: impl FnMut(&mut Builder, u32) -> Value) -> Value {
    let Some(count) = b.module.fixed_lanes(ty) else { return lane(b, 0) };
    (0..count).fold(Value::poison(ty), |vector, index| {
        let value = lane(b, index);
        b.insert_element(vector, value, index)
    })
}

/// A lane of a vector; a scalar itself.
fn lane(b: &mut Builder, value: Value, index: u32) -> Value {
    if b.f.ty(value).is_vector() { b.extract_element(value, index) } else { value }
}

fn lane_count(b: &Builder, value: Value) -> u32 {
    b.module.fixed_lanes(b.f.ty(value)).unwrap_or(1)
}

/// For instructions and intrinsics in which each lane of the result depends on that lane of the operands.
pub(super) fn scalarize(b: &mut Builder, inst: InstId) -> Rewritten {
    let (module, op, intrinsic) = (b.module, b.f.op(inst), b.f.intrinsic(inst));
    let operands = if intrinsic.is_some() { b.f.args(inst).into() } else { b.f.copy_operands(inst) };
    let overloads = intrinsic.and_then(|it| it.overloads(module, b.f.call_site(inst).function_type));
    let overloads: Vec<_> = overloads.iter().flatten().map(|&ty| module.scalar_type(ty)).collect();
    Ok(build(b, op.ty, |b, index| {
        let operands: SmallVec<[Value; 4]> =
            operands.iter().map(|&operand| lane(b, operand, index)).collect();
        match intrinsic {
            Some(intrinsic) => b.intrinsic(intrinsic, &overloads, &operands),
            None => b.emit(op.with_type(module.scalar_type(op.ty)), &operands),
        }
    }))
}

pub(super) fn shuffle(b: &mut Builder, inst: InstId) -> Rewritten {
    let (ty, operands) = (b.f.op(inst).ty, b.f.copy_operands(inst));
    let (count, mask) =
        (lane_count(b, operands[0]), b.module.mask_lanes(operands[2]).ok_or("its mask is not known")?);
    Ok(build(b, ty, |b, index| match mask[index as usize] {
        Some(source) => lane(b, operands[(source / count) as usize], source % count),
        None => Value::poison(b.module.scalar_type(ty)),
    }))
}

/// A bitcast: each lane of the result collects its bits from the lanes that have them.
pub(super) fn regroup(b: &mut Builder, inst: InstId) -> Rewritten {
    let (module, ty, value) = (b.module, b.f.op(inst).ty, b.f.operand(inst, 0));
    let [from, to] = [b.f.ty(value), ty].map(|ty| module.bit_size(module.scalar_type(ty)) as u32);
    Ok(build(b, ty, |b, index| {
        let (start, mut bits) = (index * to, None);
        for source in start / from..=(start + to - 1) / from {
            let piece = lane(b, value, source);
            let piece = b.reinterpret(piece, Type::int(from));
            let piece = b.binary_by(Opcode::LShr, piece, start.saturating_sub(source * from).into());
            let piece = b.resize(piece, Type::int(to), false);
            let piece = b.binary_by(Opcode::Shl, piece, (source * from).saturating_sub(start).into());
            bits = Some(bits.map_or(piece, |low| b.binary(Opcode::Or, low, piece)));
        }
        b.reinterpret(bits.expect("a lane has bits"), module.scalar_type(ty))
    }))
}

/// Leaves `extractelement` and `insertelement` an index of a machine width, which is constant and in
/// range if the vector will become an array.
pub(super) fn plan_lane_access<'m>(f: &impl Code<'m>, inst: InstId, reshaped: bool) -> Option<Rewrite> {
    let (module, index) = (f.module(), *f.operands(inst).last()?);
    let lanes = module.fixed_lanes(f.ty(f.operand(inst, 0)))?;
    if module.as_int(index).is_some_and(|index| index.unsigned() >= lanes.into()) {
        Some(|b, inst| Ok(Value::poison(b.f.op(inst).ty)))
    } else if is_odd(module, f.ty(index)) || (reshaped && f.ty(index).int_width() < Some(32)) {
        Some(|b, inst| {
            let mut operands = b.f.copy_operands(inst);
            let last = operands.len() - 1;
            operands[last] = b.resize(operands[last], Type::I32, false);
            Ok(b.emit(b.f.op(inst), &operands))
        })
    } else {
        (reshaped && module.as_int(index).is_none()).then_some(select_lane)
    }
}

fn select_lane(b: &mut Builder, inst: InstId) -> Rewritten {
    let operands = b.f.copy_operands(inst);
    let (vector, index) = (operands[0], operands[operands.len() - 1]);
    let is_chosen = |b: &mut Builder, position: u32| {
        (b.icmp(IntPredicate::Eq, index, b.int_like(index, position.into())), lane(b, vector, position))
    };
    if b.f.opcode(inst) == Opcode::InsertElement {
        return Ok(build(b, b.f.ty(vector), |b, position| {
            let (chosen, old) = is_chosen(b, position);
            b.select(chosen, operands[1], old)
        }));
    }
    let first = lane(b, vector, 0);
    Ok((1..lane_count(b, vector)).fold(first, |other, position| {
        let (chosen, value) = is_chosen(b, position);
        b.select(chosen, value, other)
    }))
}

/// The `llvm.vector.reduce` intrinsics, in the order of the lanes.
pub(super) fn reduce(b: &mut Builder, call: InstId) -> Rewritten {
    use Intrinsic::*;
    let (intrinsic, args) = (b.f.intrinsic(call).expect("a reduction"), b.f.args(call).to_vec());
    let step = |b: &mut Builder, lhs, rhs| match intrinsic {
        ReduceAdd => b.binary(Opcode::Add, lhs, rhs),
        ReduceMul => b.binary(Opcode::Mul, lhs, rhs),
        ReduceAnd => b.binary(Opcode::And, lhs, rhs),
        ReduceOr => b.binary(Opcode::Or, lhs, rhs),
        ReduceXor => b.binary(Opcode::Xor, lhs, rhs),
        ReduceFAdd => b.binary(Opcode::FAdd, lhs, rhs),
        ReduceFMul => b.binary(Opcode::FMul, lhs, rhs),
        ReduceSMax => b.apply(SMax, &[lhs, rhs]),
        ReduceSMin => b.apply(SMin, &[lhs, rhs]),
        ReduceUMax => b.apply(UMax, &[lhs, rhs]),
        ReduceUMin => b.apply(UMin, &[lhs, rhs]),
        ReduceFMax => b.apply(MaxNum, &[lhs, rhs]),
        ReduceFMin => b.apply(MinNum, &[lhs, rhs]),
        ReduceFMaximum => b.apply(Maximum, &[lhs, rhs]),
        _ => b.apply(Minimum, &[lhs, rhs]),
    };
    let mut terms = Vec::new();
    for arg in args {
        terms.extend((0..lane_count(b, arg)).map(|index| lane(b, arg, index)));
    }
    Ok(terms.into_iter().reduce(|lhs, rhs| step(b, lhs, rhs)).expect("a vector has a lane"))
}

/// The intrinsics that only move lanes.
pub(super) fn permute(b: &mut Builder, call: InstId) -> Rewritten {
    let (module, ty, args) = (b.module, b.f.op(call).ty, b.f.args(call).to_vec());
    let intrinsic = b.f.intrinsic(call).expect("a permutation");
    if intrinsic == Intrinsic::StepVector {
        return Ok(build(b, ty, |_, index| module.int(module.scalar_type(ty), index.into())));
    }
    let count = lane_count(b, args[0]);
    if intrinsic == Intrinsic::VectorDeinterleave2 {
        let half = module.member_type(ty, 0).expect("two halves");
        let [even, odd] = [0, 1].map(|first| build(b, half, |b, index| lane(b, args[0], 2 * index + first)));
        return Ok(super::integers::pair(b, ty, even, odd));
    }
    let by = args.last().and_then(|&last| module.as_u64(last)).unwrap_or(0) as u32;
    let inserted = args.get(1).map_or(0, |&second| lane_count(b, second));
    Ok(build(b, ty, |b, index| {
        let (source, position) = match intrinsic {
            Intrinsic::VectorReverse => (0, count - 1 - index),
            Intrinsic::VectorExtract => (0, by + index),
            Intrinsic::VectorInsert if (by..by + inserted).contains(&index) => (1, index - by),
            Intrinsic::VectorInterleave2 => (index % 2, index / 2),
            Intrinsic::VectorSpliceLeft => ((by + index) / count, (by + index) % count),
            Intrinsic::VectorSpliceRight => ((count - by + index) / count, (count - by + index) % count),
            _ => (0, index),
        };
        lane(b, args[source as usize], position)
    }))
}
