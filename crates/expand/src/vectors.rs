//! Vectors of a fixed length, lane by lane.

use planish_builder::Builder;
use planish_ir::{Code, InstId, Intrinsic, Opcode, Type, Value};
use smallvec::SmallVec;

/// A `ty` with these lanes. A scalar has one lane.
pub fn build(b: &mut Builder, ty: Type, mut lane: impl FnMut(&mut Builder, u32) -> Value) -> Value {
    let Some(count) = b.module.fixed_lanes(ty) else {
        return lane(b, 0);
    };
    (0..count).fold(Value::poison(ty), |vector, index| {
        let value = lane(b, index);
        b.insert_element(vector, value, index)
    })
}

/// A lane of a vector; a scalar itself.
pub fn lane(b: &mut Builder, value: Value, index: u32) -> Value {
    if b.f.ty(value).is_vector() {
        b.extract_element(value, index)
    } else {
        value
    }
}

pub fn lane_count(b: &Builder, value: Value) -> u32 {
    b.module.fixed_lanes(b.f.ty(value)).unwrap_or(1)
}

/// For instructions and intrinsics in which each lane of the result depends on that lane of the
/// operands.
pub fn scalarize(b: &mut Builder, inst: InstId) -> Value {
    let (module, op, intrinsic) = (b.module, b.f.op(inst), b.f.intrinsic(inst));
    let operands = if intrinsic.is_some() {
        b.f.args(inst).into()
    } else {
        b.f.copy_operands(inst)
    };
    let overloads =
        intrinsic.and_then(|it| it.overloads(module, b.f.call_site(inst).function_type));
    let overloads: Vec<_> = overloads
        .iter()
        .flatten()
        .map(|&ty| module.scalar_type(ty))
        .collect();
    let compute = |b: &mut Builder, index| {
        let operands: SmallVec<[Value; 4]> = operands
            .iter()
            .map(|&operand| lane(b, operand, index))
            .collect();
        match intrinsic {
            Some(intrinsic) => b.intrinsic(intrinsic, &overloads, &operands),
            None => b.emit(op.with_type(module.scalar_type(op.ty)), &operands),
        }
    };
    if !op.ty.is_struct() {
        return build(b, op.ty, compute);
    }
    let pairs: Vec<_> = (0..lane_count(b, operands[0]))
        .map(|index| compute(b, index))
        .collect();
    let [first, second] = [0, 1].map(|member| {
        let ty = module.member_type(op.ty, member.into()).expect("a pair");
        build(b, ty, |b, index| {
            b.extract_value(pairs[index as usize], &[member])
        })
    });
    crate::pair(b, op.ty, first, second)
}

/// The operation by which an `llvm.vector.reduce` intrinsic combines two lanes.
pub fn reduction_step(b: &mut Builder, intrinsic: Intrinsic, lhs: Value, rhs: Value) -> Value {
    use Intrinsic::*;
    match intrinsic {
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
    }
}

/// The `llvm.vector.reduce` intrinsics, in the order of the lanes.
pub(crate) fn reduce(b: &mut Builder, call: InstId, intrinsic: Intrinsic) -> Value {
    let args = b.f.args(call).to_vec();
    let mut terms = Vec::new();
    for arg in args {
        terms.extend((0..lane_count(b, arg)).map(|index| lane(b, arg, index)));
    }
    terms
        .into_iter()
        .reduce(|lhs, rhs| reduction_step(b, intrinsic, lhs, rhs))
        .expect("a vector has a lane")
}

/// The intrinsics that only move lanes.
pub(crate) fn permute(b: &mut Builder, call: InstId, intrinsic: Intrinsic) -> Value {
    let (module, ty, args) = (b.module, b.f.op(call).ty, b.f.args(call).to_vec());
    if intrinsic == Intrinsic::StepVector {
        let step = |index: u32| module.int(module.scalar_type(ty), index.into());
        return module.aggregate(
            ty,
            &(0..module.fixed_lanes(ty).unwrap_or(0))
                .map(step)
                .collect::<Vec<_>>(),
        );
    }
    let count = lane_count(b, args[0]);
    if intrinsic == Intrinsic::VectorDeinterleave2 {
        let half = module.member_type(ty, 0).expect("two halves");
        let [even, odd] =
            [0, 1].map(|first| build(b, half, |b, index| lane(b, args[0], 2 * index + first)));
        return crate::pair(b, ty, even, odd);
    }
    let by = args
        .last()
        .and_then(|&last| module.as_u64(last))
        .unwrap_or(0) as u32;
    let inserted = args.get(1).map_or(0, |&second| lane_count(b, second));
    build(b, ty, |b, index| {
        let (source, position) = match intrinsic {
            Intrinsic::VectorReverse => (0, count - 1 - index),
            Intrinsic::VectorExtract => (0, by + index),
            Intrinsic::VectorInsert if (by..by + inserted).contains(&index) => (1, index - by),
            Intrinsic::VectorInterleave2 => (index % 2, index / 2),
            Intrinsic::VectorSpliceLeft => ((by + index) / count, (by + index) % count),
            Intrinsic::VectorSpliceRight => {
                ((count - by + index) / count, (count - by + index) % count)
            }
            _ => (0, index),
        };
        lane(b, args[source as usize], position)
    })
}
