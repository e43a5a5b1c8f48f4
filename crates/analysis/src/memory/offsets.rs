//! Compares two addresses in one object by their index arithmetic.
//!
//! An address is a root, a constant and a sum of scaled values, all modulo the index width. Values that
//! both addresses have cancel. What is left of them moves the distance only in steps of their common factor.

use num_integer::gcd;
use planish_ir::{Code, Editor, Flags, GepStep, Opcode, Value, View};
use smallvec::SmallVec;

use super::{Alias, Location, Size};

/// How many GEPs, and how many operations in each index, are looked through.
const DEPTH: usize = 6;

/// How a value narrower than the index gets to its width.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extension {
    None,
    Signed,
    Unsigned,
}

/// The distance from one address to another.
#[derive(Default)]
struct Distance {
    constant: i64,
    terms: SmallVec<[(Value, Extension, i64); 4]>,
    /// Whether the sum is only right modulo the index width.
    may_wrap: bool,
}

impl Distance {
    /// Adds `sign` times the offset of a location from its root, and gives that root.
    fn add_address(&mut self, f: &Editor, location: &Location, sign: i64, width: u32) -> Value {
        self.constant = self.constant.wrapping_add(location.offset.wrapping_mul(sign));
        self.may_wrap |= !location.is_inbounds;
        let mut pointer = location.base;
        for _ in 0..DEPTH {
            let View::Gep { source, base, indices } = f.def(pointer) else { break };
            if f.module.gep_steps(source, indices).any(|(_, step)| step == GepStep::Scalable) {
                break;
            }
            self.may_wrap |= !pointer.as_local().is_some_and(|gep| f.op(gep).flags.contains(Flags::INBOUNDS));
            for (index, step) in f.module.gep_steps(source, indices) {
                match step {
                    GepStep::Field(bytes) => self.add_constant(bytes as i64, sign),
                    GepStep::Stride(bytes) => {
                        self.add_index(f, index, (bytes as i64).wrapping_mul(sign), width)
                    }
                    GepStep::Scalable => {}
                }
            }
            pointer = base;
        }
        let (root, offset, _) = planish_fold::constant_base(f.module, pointer);
        self.add_constant(offset, sign);
        root
    }

    fn add_constant(&mut self, constant: i64, scale: i64) {
        self.constant = self.constant.wrapping_add(constant.wrapping_mul(scale));
    }

    fn add_index(&mut self, f: &Editor, mut value: Value, mut scale: i64, width: u32) {
        if let Some(constant) = f.module.as_i64(value) {
            return self.add_constant(constant, scale);
        }
        let is_narrow = |value| f.ty(value).int_width().is_some_and(|own| own < width);
        let mut extension = if is_narrow(value) { Extension::Signed } else { Extension::None };
        for _ in 0..DEPTH {
            let Some(inst) = value.as_local() else { break };
            let flags = f.op(inst).flags;
            match f.view(inst) {
                View::Cast { opcode: opcode @ (Opcode::SExt | Opcode::ZExt), value: narrow }
                    if is_narrow(narrow) =>
                {
                    let signed = opcode == Opcode::SExt || flags.contains(Flags::NNEG);
                    if signed && extension == Extension::Unsigned {
                        break;
                    }
                    (value, extension) =
                        (narrow, if signed { Extension::Signed } else { Extension::Unsigned });
                }
                View::Binary { opcode, lhs, rhs } => {
                    let Some(int) = f.module.as_int(rhs).filter(|int| int.width() <= 64) else { break };
                    let exact = flags.contains(Flags::DISJOINT)
                        || flags.contains(if extension == Extension::Unsigned {
                            Flags::NUW
                        } else {
                            Flags::NSW
                        });
                    if !exact && extension != Extension::None {
                        break;
                    }
                    let constant = if extension == Extension::Unsigned {
                        int.unsigned() as i64
                    } else {
                        int.signed() as i64
                    };
                    match (opcode, int.shift_amount()) {
                        (Opcode::Add, _) => self.add_constant(constant, scale),
                        (Opcode::Or, _) if exact => self.add_constant(constant, scale),
                        (Opcode::Sub, _) => self.add_constant(constant.wrapping_neg(), scale),
                        (Opcode::Mul, _) => scale = scale.wrapping_mul(constant),
                        (Opcode::Shl, Some(amount)) => scale <<= amount,
                        _ => break,
                    }
                    self.may_wrap |= !exact || matches!(opcode, Opcode::Mul | Opcode::Shl);
                    value = lhs;
                }
                _ => break,
            }
        }
        match self.terms.iter_mut().find(|term| (term.0, term.1) == (value, extension)) {
            Some(term) => term.2 = term.2.wrapping_add(scale),
            None => self.terms.push((value, extension, scale)),
        }
    }
}

/// The answer for two runs of bytes of which the second starts `distance` bytes after the first.
#[inline]
fn at_distance(first: Size, second: Size, distance: i64) -> Alias {
    let earlier = if distance >= 0 { first } else { second };
    let is_apart = first != Size::Anywhere
        && second != Size::Anywhere
        && earlier.limit().is_some_and(|bytes| bytes <= distance.unsigned_abs());
    if is_apart { Alias::No } else { Alias::At(distance) }
}

fn wrap(number: i64, width: u32) -> i64 {
    number << (64 - width) >> (64 - width)
}

/// Compares two locations with the same base.
#[inline]
pub(super) fn compare_offsets(f: &Editor, first: &Location, second: &Location) -> Alias {
    let distance = f.module.wrap_offset(f.ty(first.base), second.offset.wrapping_sub(first.offset));
    at_distance(first.size, second.size, distance)
}

/// Whether `upper` is reached from the base of `lower` by GEPs that only go up, and past its end.
fn lies_above(f: &Editor, upper: &Location, lower: &Location) -> bool {
    let Some(end) = lower.size.limit().and_then(|bytes| lower.offset.checked_add_unsigned(bytes)) else {
        return false;
    };
    if !upper.is_inbounds {
        return false;
    }
    let (mut pointer, mut least) = (upper.base, upper.offset);
    for _ in 0..DEPTH {
        if pointer == lower.base {
            return least >= end;
        }
        let Some(op) = f.defined_by(pointer, Opcode::Gep).map(|gep| f.op(gep)) else { break };
        let View::Gep { source, base, indices } = f.def(pointer) else { break };
        if !op.flags.contains(Flags::NUW | Flags::INBOUNDS) {
            break;
        }
        for (index, step) in f.module.gep_steps(source, indices) {
            least = least.saturating_add_unsigned(match step {
                GepStep::Field(bytes) => bytes,
                GepStep::Stride(bytes) => f.module.as_u64(index).unwrap_or(0).saturating_mul(bytes),
                GepStep::Scalable => 0,
            });
        }
        pointer = base;
    }
    false
}

/// Compares two locations with different bases.
pub(super) fn compare(f: &Editor, first: &Location, second: &Location) -> Alias {
    let width = f.module.index_width(f.ty(first.base));
    if first.size == Size::Anywhere || second.size == Size::Anywhere || width > 64 {
        return Alias::May;
    }
    if lies_above(f, first, second) || lies_above(f, second, first) {
        return Alias::No;
    }
    let mut distance = Distance::default();
    if distance.add_address(f, first, -1, width) != distance.add_address(f, second, 1, width) {
        return Alias::May;
    }
    let constant = wrap(distance.constant, width);
    let factor = distance.terms.iter().map(|term| wrap(term.2, width).unsigned_abs()).fold(0, gcd);
    if factor == 0 {
        return at_distance(first.size, second.size, constant);
    }
    // Only a power of two still divides a sum after it has wrapped.
    let step = if distance.may_wrap { 1 << factor.trailing_zeros() } else { factor };
    let nearest = i128::from(constant).rem_euclid(step.into()) as u64;
    match first.size.limit().zip(second.size.limit()) {
        Some((first, second)) if first <= nearest && second <= step - nearest => Alias::No,
        _ => Alias::May,
    }
}
