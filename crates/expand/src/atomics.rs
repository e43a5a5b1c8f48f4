//! Atomic operations as others: on integers, or as a loop around a `cmpxchg`.

use planish_builder::Builder;
use planish_ir::{
    Access, AtomicOrdering, Code, InstId, IntPredicate, Intrinsic, Op, Opcode, RmwOp, Type, Value,
};

use crate::loops;

/// An access to a pointer or a float, as one to an integer. For a store, the result is the new one.
pub fn on_integers(b: &mut Builder, inst: InstId) -> Value {
    let (module, op, mut operands) = (b.module, b.f.op(inst), b.f.copy_operands(inst));
    let address = usize::from(op.opcode == Opcode::Store);
    let ty = if operands.len() == 1 {
        op.ty
    } else {
        b.f.ty(operands[1 - address])
    };
    let int = Type::int(module.bit_size(ty) as u32);
    for index in (0..operands.len()).filter(|&index| index != address) {
        operands[index] = b.reinterpret(operands[index], int);
    }
    match op.opcode {
        Opcode::Store => b.insert(op, &operands).into(),
        Opcode::CmpXchg => {
            let pair = b
                .insert(
                    op.with_type(module.struct_type(&[int, Type::I1], false)),
                    &operands,
                )
                .into();
            let (old, swapped) = (b.extract_value(pair, &[0]), b.extract_value(pair, &[1]));
            let old = b.reinterpret(old, ty);
            crate::pair(b, op.ty, old, swapped)
        }
        _ => {
            let old = b.insert(op.with_type(int), &operands);
            b.reinterpret(old.into(), ty)
        }
    }
}

/// An `atomicrmw` on anything but a pointer.
pub fn exchange_loop(b: &mut Builder, inst: InstId) -> Value {
    let (module, op, address, operand) = (
        b.module,
        b.f.op(inst),
        b.f.operand(inst, 0),
        b.f.operand(inst, 1),
    );
    let int = Type::int(module.bit_size(op.ty) as u32);
    let access = Access {
        rmw: RmwOp::Xchg,
        ..op.access()
    };
    let relaxed = Access {
        ordering: AtomicOrdering::Monotonic,
        ..access
    };
    let first = b.insert(
        Op::memory(Opcode::Load, int, op.align(), relaxed),
        &[address],
    );
    let [old] = loops::repeat(b, Value::TRUE, [first.into()], |b, [expected]| {
        let old = b.cast(Opcode::Bitcast, expected, op.ty);
        let new = update(b, op.access().rmw, old, operand);
        let new = b.cast(Opcode::Bitcast, new, int);
        let access = Access {
            failure_ordering: AtomicOrdering::Monotonic,
            ..access
        };
        let exchange = Op::memory(
            Opcode::CmpXchg,
            module.struct_type(&[int, Type::I1], false),
            op.align(),
            access,
        );
        let pair = b.insert(exchange, &[address, expected, new]).into();
        let swapped = b.extract_value(pair, &[1]);
        (b.not(swapped), [b.extract_value(pair, &[0])])
    });
    b.cast(Opcode::Bitcast, old, op.ty)
}

fn update(b: &mut Builder, rmw: RmwOp, old: Value, operand: Value) -> Value {
    match rmw {
        RmwOp::USubCond => {
            let (too_small, difference) = (
                b.icmp(IntPredicate::Ult, old, operand),
                b.binary(Opcode::Sub, old, operand),
            );
            b.select(too_small, old, difference)
        }
        RmwOp::UIncWrap | RmwOp::UDecWrap => {
            let increments = rmw == RmwOp::UIncWrap;
            let stepped = b.binary_by(Opcode::Add, old, if increments { 1 } else { -1 });
            // Counting down wraps from zero, which steps to the greatest number, and from above the
            // operand.
            let wraps = b.icmp(
                IntPredicate::Uge,
                if increments { old } else { stepped },
                operand,
            );
            b.select(
                wraps,
                if increments {
                    b.int_like(old, 0)
                } else {
                    operand
                },
                stepped,
            )
        }
        RmwOp::Nand => {
            let both = b.binary(Opcode::And, old, operand);
            b.not(both)
        }
        RmwOp::FAdd => b.binary(Opcode::FAdd, old, operand),
        RmwOp::FSub => b.binary(Opcode::FSub, old, operand),
        RmwOp::FMax => b.apply(Intrinsic::MaxNum, &[old, operand]),
        RmwOp::FMin => b.apply(Intrinsic::MinNum, &[old, operand]),
        RmwOp::FMaximum => b.apply(Intrinsic::Maximum, &[old, operand]),
        RmwOp::FMinimum => b.apply(Intrinsic::Minimum, &[old, operand]),
        RmwOp::USubSat => b.apply(Intrinsic::USubSat, &[old, operand]),
        RmwOp::Xchg => operand,
        RmwOp::Add => b.binary(Opcode::Add, old, operand),
        RmwOp::Sub => b.binary(Opcode::Sub, old, operand),
        RmwOp::And => b.binary(Opcode::And, old, operand),
        RmwOp::Or => b.binary(Opcode::Or, old, operand),
        RmwOp::Xor => b.binary(Opcode::Xor, old, operand),
        RmwOp::Max => b.apply(Intrinsic::SMax, &[old, operand]),
        RmwOp::Min => b.apply(Intrinsic::SMin, &[old, operand]),
        RmwOp::UMax => b.apply(Intrinsic::UMax, &[old, operand]),
        RmwOp::UMin => b.apply(Intrinsic::UMin, &[old, operand]),
    }
}
