//! Compares two addresses in one object by their index arithmetic.
//!
//! The distance between them is an [`Affine`] form, in which the values that both have cancel.
//! Those that are left move it only in steps of their common factor.

use num_integer::gcd;
use planish_ir::{Code, Editor, Flags, GepStep, Int, Opcode, Value};

use super::{Alias, Location, Size};
use crate::Affine;

/// How many GEPs, and how many operations in each index, are looked through.
const MAX_DEPTH: u32 = 6;
/// How many operations of one address are looked through in all.
const MAX_STEPS: u32 = 24;

/// The answer for two runs of bytes of which the second starts `distance` bytes after the first.
#[inline]
fn at_distance(first: Size, second: Size, distance: i64) -> Alias {
    let earlier = if distance >= 0 { first } else { second };
    let is_apart = first != Size::Anywhere
        && second != Size::Anywhere
        && earlier
            .limit()
            .is_some_and(|bytes| bytes <= distance.unsigned_abs());
    if is_apart {
        Alias::No
    } else {
        Alias::At(distance)
    }
}

#[inline]
pub(super) fn compare_with_same_base(f: &Editor, first: &Location, second: &Location) -> Alias {
    let distance = f
        .module
        .wrap_offset(f.ty(first.base), second.offset.wrapping_sub(first.offset));
    at_distance(first.size, second.size, distance)
}

pub(super) fn compare_in_same_object(f: &Editor, first: &Location, second: &Location) -> Alias {
    let width = f.module.index_width(f.ty(first.base));
    if first.size == Size::Anywhere || second.size == Size::Anywhere || width > 64 {
        return Alias::May;
    }
    if f.ty(first.base) != f.ty(second.base) {
        return Alias::May;
    }
    if lies_above(f, first, second) || lies_above(f, second, first) {
        return Alias::No;
    }
    let mut distance = Affine::zero(width);
    let first_root = add_address(f, &mut distance, first, Int::all_ones(width));
    let second_root = add_address(f, &mut distance, second, Int::one(width));
    if first_root != second_root {
        return Alias::May;
    }
    if let Some(constant) = distance.as_constant() {
        return at_distance(first.size, second.size, constant.signed() as i64);
    }

    let factor = distance
        .terms
        .iter()
        .map(|term| term.factor.signed().unsigned_abs() as u64)
        .fold(0, gcd);
    // Only a power of two still divides a sum after it has wrapped.
    let step = if distance.is_exact {
        factor
    } else {
        1 << factor.trailing_zeros()
    };
    let nearest = distance.constant.signed().rem_euclid(step.into()) as u64;
    match (first.size.limit(), second.size.limit()) {
        (Some(first), Some(second)) if first <= nearest && second <= step - nearest => Alias::No,
        _ => Alias::May,
    }
}

/// Adds `sign` times the offset of a location from the pointer that its GEPs start at, and gives
/// that pointer.
fn add_address(f: &Editor, sum: &mut Affine, location: &Location, sign: Int) -> Value {
    let as_offset = |bytes: i64| Int::from_signed(sign.width(), bytes.into());
    sum.add_constant(as_offset(location.offset), sign);
    sum.is_exact &= location.is_inbounds;
    let mut steps_left = MAX_STEPS;
    let mut descend = |_, depth| {
        steps_left = steps_left.saturating_sub(1);
        depth < MAX_DEPTH && steps_left > 0
    };
    let mut pointer = location.base;
    for _ in 0..MAX_DEPTH {
        let Some(gep) = f.defined_by(pointer, Opcode::Gep) else {
            break;
        };
        if !sum.add_gep(f, gep, sign, &mut descend) {
            break;
        }
        sum.is_exact &= f.op(gep).flags.contains(Flags::INBOUNDS);
        pointer = f.operand(gep, 0);
    }
    let (root, offset, flags) = planish_fold::constant_base(f.module, pointer);
    sum.add_constant(as_offset(offset), sign);
    sum.is_exact &= root == pointer || flags.contains(Flags::INBOUNDS);
    root
}

/// Whether `upper` is reached from the base of `lower` by GEPs that only go up, and past its end.
fn lies_above(f: &Editor, upper: &Location, lower: &Location) -> bool {
    let Some(end) = lower.end().filter(|_| upper.is_inbounds) else {
        return false;
    };
    let mut pointer = upper.base;
    let mut least_offset = upper.offset;
    for _ in 0..MAX_DEPTH {
        if pointer == lower.base {
            return least_offset >= end;
        }
        let Some(gep) = f.defined_by(pointer, Opcode::Gep) else {
            break;
        };
        let op = f.op(gep);
        if !op.flags.contains(Flags::NUW | Flags::INBOUNDS) {
            break;
        }
        for (index, step) in f.module.gep_steps(op.source_type(), &f.operands(gep)[1..]) {
            let least_step = match step {
                GepStep::Field(bytes) => bytes,
                GepStep::Stride(bytes) => least_index(f, index, op.ty).saturating_mul(bytes),
                GepStep::Scalable => 0,
            };
            least_offset = least_offset.saturating_add_unsigned(least_step);
        }
        pointer = f.operand(gep, 0);
    }
    false
}

/// A lower bound for an index of a GEP with `nuw` and `inbounds`, which is never negative.
fn least_index(f: &Editor, index: Value, pointer: planish_ir::Type) -> u64 {
    let Some(constant) = f.module.as_int(index) else {
        return 0;
    };
    constant
        .sext(f.module.index_width(pointer))
        .to_u64()
        .unwrap_or(0)
}
