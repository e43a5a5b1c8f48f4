//! Arithmetic on integers that are kept in wider ones, or in arrays of 64-bit limbs.

use planish_builder::Builder;
use planish_expand::width;
use planish_ir::IntPredicate::{self, Eq, Ne, Ult};
use planish_ir::Opcode::{self, AShr, Add, And, LShr, Mul, Or, Shl, Sub};
use planish_ir::{InstId, Module, Type, Value};

use super::call_builtin;
use crate::legality::container;

/// The legal type that keeps an integer of so many bits.
pub(super) fn representation(module: &Module, bits: u32) -> Type {
    match bits {
        1 => Type::I1,
        ..=64 => container(bits),
        _ => module.array_type(Type::I64, bits.div_ceil(64).into()),
    }
}

/// The result of an instruction whose operands had `from` bits, and whose result had `to`.
pub(super) fn compute(b: &mut Builder, inst: InstId, from: u32, to: u32) -> Value {
    let (op, operands) = (b.f.op(inst), b.f.copy_operands(inst));
    let signed = matches!(op.opcode, Opcode::SExt | AShr)
        || (op.opcode == Opcode::ICmp && op.int_predicate().is_signed());
    let mut lhs = split(b, operands[0], from, signed);
    let limbs = match operands.get(1).map(|&rhs| split(b, rhs, from, signed)) {
        None => {
            if to > 64 {
                let top = b.resize(lhs.pop().expect("a limb"), Type::I64, signed);
                let fill = if signed {
                    b.binary_by(AShr, top, 63)
                } else {
                    b.int_like(top, 0)
                };
                lhs.push(top);
                lhs.resize(to.div_ceil(64) as usize, fill);
            } else {
                lhs = vec![b.resize(lhs[0], representation(b.module, to), signed)];
            }
            lhs
        }
        Some(rhs) => match op.opcode {
            Opcode::ICmp => return compare(b, op.int_predicate(), &lhs, &rhs),
            Add | Sub => add(b, op.opcode, &lhs, &rhs),
            Mul => multiply(b, &lhs, &rhs),
            Shl | LShr | AShr => shift(b, op.opcode, lhs, rhs[0]),
            bitwise => lhs
                .iter()
                .zip(&rhs)
                .map(|(&lhs, &rhs)| b.binary(bitwise, lhs, rhs))
                .collect(),
        },
    };
    join(b, limbs, to)
}

/// How many bits of the top limb are beyond the integer.
fn spare_bits(b: &Builder, top: Value, bits: u32) -> i64 {
    (width(b, top) - ((bits - 1) % 64 + 1)).into()
}

/// The limbs, of which the top one is sign-extended if `signed`.
fn split(b: &mut Builder, value: Value, bits: u32, signed: bool) -> Vec<Value> {
    let mut limbs = match bits {
        ..=64 => vec![value],
        _ => (0..bits.div_ceil(64))
            .map(|index| b.extract_value(value, &[index]))
            .collect(),
    };
    if let Some(top) = limbs.last_mut().filter(|_| signed) {
        let spare = spare_bits(b, *top, bits);
        let raised = b.binary_by(Shl, *top, spare);
        *top = b.binary_by(AShr, raised, spare);
    }
    limbs
}

fn join(b: &mut Builder, mut limbs: Vec<Value>, bits: u32) -> Value {
    let top = limbs.last_mut().expect("a limb");
    if spare_bits(b, *top, bits) != 0 {
        *top = b.binary_by(And, *top, !(-1 << (bits % 64)));
    }
    if bits <= 64 {
        return limbs[0];
    }
    let empty = Value::poison(representation(b.module, bits));
    (0..).zip(limbs).fold(empty, |whole, (index, limb)| {
        b.insert_value(whole, limb, &[index])
    })
}

/// A select that is left out if the condition is known.
fn pick(b: &mut Builder, condition: Value, if_true: Value, if_false: Value) -> Value {
    match condition {
        Value::TRUE => if_true,
        Value::FALSE => if_false,
        _ => b.select(condition, if_true, if_false),
    }
}

/// The highest limb that differs decides.
fn compare(b: &mut Builder, predicate: IntPredicate, lhs: &[Value], rhs: &[Value]) -> Value {
    let lowest = b.icmp(predicate.with_sign(false), lhs[0], rhs[0]);
    (1..lhs.len()).fold(lowest, |below, index| {
        let predicate = if index + 1 == lhs.len() {
            predicate
        } else {
            predicate.with_sign(false)
        };
        let (same, here) = (
            b.icmp(Eq, lhs[index], rhs[index]),
            b.icmp(predicate, lhs[index], rhs[index]),
        );
        b.select(same, below, here)
    })
}

/// A sum or a difference, with its carry or borrow as 0 or 1.
fn with_carry(b: &mut Builder, opcode: Opcode, lhs: Value, rhs: Value) -> (Value, Value) {
    if b.module.is_zero(rhs) {
        return (lhs, rhs);
    }
    let result = b.binary(opcode, lhs, rhs);
    let carry = if opcode == Add {
        b.icmp(Ult, result, lhs)
    } else {
        b.icmp(Ult, lhs, rhs)
    };
    (result, b.resize(carry, Type::I64, false))
}

fn add(b: &mut Builder, opcode: Opcode, lhs: &[Value], rhs: &[Value]) -> Vec<Value> {
    let mut carry = b.module.zero(Type::I64);
    let limb = |(&lhs, &rhs)| {
        let (partial, first) = with_carry(b, opcode, lhs, rhs);
        let (result, second) = with_carry(b, opcode, partial, carry);
        carry = b.binary(Or, first, second);
        result
    };
    lhs.iter().zip(rhs).map(limb).collect()
}

/// Long multiplication. A product of two limbs plus two more always fits in two.
fn multiply(b: &mut Builder, lhs: &[Value], rhs: &[Value]) -> Vec<Value> {
    let mut sum = vec![b.module.zero(Type::I64); lhs.len()];
    for (row, &factor) in rhs.iter().enumerate() {
        let mut carry = b.module.zero(Type::I64);
        for (limb, &other) in sum[row..].iter_mut().zip(lhs) {
            let (low, high) = (
                b.binary(Mul, other, factor),
                call_builtin(b, "ocl_u_mul_hi", Type::I64, &[other, factor]),
            );
            let (partial, first) = with_carry(b, Add, low, *limb);
            let (total, second) = with_carry(b, Add, partial, carry);
            let carried = b.binary(Add, first, second);
            (*limb, carry) = (total, b.binary(Add, high, carried));
        }
    }
    sum
}

/// Moves whole limbs for each high bit of the amount, and then bits between neighbours.
fn shift(b: &mut Builder, opcode: Opcode, mut limbs: Vec<Value>, amount: Value) -> Vec<Value> {
    let zero = b.int_like(amount, 0);
    let fill = if opcode == AShr {
        b.binary_by(AShr, limbs[limbs.len() - 1], 63)
    } else {
        zero
    };
    // In this order, bits move towards the front.
    let orient = |limbs: &mut Vec<Value>| (opcode == Shl).then(|| limbs.reverse());
    orient(&mut limbs);
    let behind = |limbs: &[Value], index: usize| limbs.get(index).copied().unwrap_or(fill);
    for distance in (0..limbs.len().next_power_of_two().ilog2()).map(|log| 1usize << log) {
        let bit = b.binary_by(And, amount, 64 * distance as i64);
        let moves = b.icmp(Ne, bit, zero);
        limbs = (0..limbs.len())
            .map(|index| pick(b, moves, behind(&limbs, index + distance), limbs[index]))
            .collect();
    }
    let (toward, away) = if opcode == Shl {
        (Shl, LShr)
    } else {
        (LShr, Shl)
    };
    let near = b.binary_by(And, amount, 63);
    let far = b.binary_by(Opcode::Xor, near, 63);
    let funnel = |index| {
        let (kept, entering) = (
            b.binary(toward, limbs[index], near),
            b.binary_by(away, behind(&limbs, index + 1), 1),
        );
        let entering = b.binary(away, entering, far);
        b.binary(Or, kept, entering)
    };
    let mut shifted = (0..limbs.len()).map(funnel).collect();
    orient(&mut shifted);
    shifted
}
