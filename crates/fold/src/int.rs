//! Integer instructions and intrinsics, written once for narrow and for wide numbers.

use std::cmp::Ordering;
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Sub};

use planish_ir::{Flags, Int, IntPredicate, Intrinsic, Opcode};

use crate::{Failure, Outcome, poison_unless};

/// A two's complement number with a width. The methods mean what those of [`Int`] do.
pub trait Bits:
    Clone
    + Eq
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
    + Neg<Output = Self>
{
    fn width(&self) -> u32;
    /// A small number at the same width.
    fn like(&self, value: i64) -> Self;
    fn to_u64(&self) -> Option<u64>;
    fn is_negative(&self) -> bool;
    fn compare_unsigned(&self, other: &Self) -> Ordering;
    /// The unsigned quotient and remainder. The divisor is not zero.
    fn divide(&self, divisor: &Self) -> (Self, Self);
    /// Whether the exact product fits.
    fn product_fits(&self, other: &Self, signed: bool) -> bool;
    fn shift_left(&self, amount: u32) -> Self;
    fn lshr(&self, amount: u32) -> Self;
    fn count_ones(&self) -> u32;
    fn leading_zeros(&self) -> u32;
    fn trailing_zeros(&self) -> u32;

    #[inline]
    fn is_zero(&self) -> bool {
        *self == self.like(0)
    }

    #[inline]
    fn ashr(&self, amount: u32) -> Self {
        if self.is_negative() {
            !(!self.clone()).lshr(amount)
        } else {
            self.lshr(amount)
        }
    }

    #[inline]
    fn signed_min(&self) -> Self {
        self.like(1).shift_left(self.width() - 1)
    }

    #[inline]
    fn compare(&self, other: &Self, signed: bool) -> Ordering {
        let by_sign = if signed {
            other.is_negative().cmp(&self.is_negative())
        } else {
            Ordering::Equal
        };
        by_sign.then_with(|| self.compare_unsigned(other))
    }
}

impl Bits for Int {
    #[inline]
    fn width(&self) -> u32 {
        Int::width(*self)
    }

    #[inline]
    fn like(&self, value: i64) -> Int {
        self.with(value as u128)
    }

    #[inline]
    fn to_u64(&self) -> Option<u64> {
        Int::to_u64(*self)
    }

    #[inline]
    fn is_negative(&self) -> bool {
        Int::is_negative(*self)
    }

    #[inline]
    fn compare_unsigned(&self, other: &Int) -> Ordering {
        self.unsigned().cmp(&other.unsigned())
    }

    #[inline]
    fn divide(&self, divisor: &Int) -> (Int, Int) {
        let quotient = self.with(self.unsigned() / divisor.unsigned());
        (quotient, *self - quotient * *divisor)
    }

    #[inline]
    fn product_fits(&self, other: &Int, signed: bool) -> bool {
        if signed {
            self.mul_nsw(*other)
        } else {
            self.mul_nuw(*other)
        }
        .is_some()
    }

    #[inline]
    fn shift_left(&self, amount: u32) -> Int {
        Int::shift_left(*self, amount)
    }

    #[inline]
    fn lshr(&self, amount: u32) -> Int {
        Int::lshr(*self, amount)
    }

    fn count_ones(&self) -> u32 {
        Int::count_ones(*self)
    }

    fn leading_zeros(&self) -> u32 {
        Int::leading_zeros(*self)
    }

    fn trailing_zeros(&self) -> u32 {
        Int::trailing_zeros(*self)
    }
}

fn negate_if<T: Bits>(condition: bool, value: T) -> T {
    if condition { -value } else { value }
}

/// An instruction from `add` to `xor`.
#[inline(always)]
pub fn binary<T: Bits>(opcode: Opcode, flags: Flags, lhs: &T, rhs: &T) -> Outcome<T> {
    let (a, b) = (lhs.clone(), rhs.clone());
    let promises = |unsigned: &dyn Fn() -> bool, signed: &dyn Fn() -> bool| {
        (!flags.contains(Flags::NUW) || unsigned()) && (!flags.contains(Flags::NSW) || signed())
    };
    let amount = || {
        rhs.to_u64()
            .filter(|&amount| amount < lhs.width().into())
            .map(|amount| amount as u32)
            .ok_or(Failure::Poison)
    };
    match opcode {
        Opcode::Add => {
            let sum = a + b;
            let signed =
                || lhs.is_negative() != rhs.is_negative() || sum.is_negative() == lhs.is_negative();
            poison_unless(
                promises(&|| sum.compare_unsigned(lhs).is_ge(), &signed),
                sum,
            )
        }
        Opcode::Sub => {
            let difference = a - b;
            let signed = || {
                lhs.is_negative() == rhs.is_negative()
                    || difference.is_negative() == lhs.is_negative()
            };
            poison_unless(
                promises(&|| lhs.compare_unsigned(rhs).is_ge(), &signed),
                difference,
            )
        }
        Opcode::Mul => poison_unless(
            promises(&|| lhs.product_fits(rhs, false), &|| {
                lhs.product_fits(rhs, true)
            }),
            a * b,
        ),
        Opcode::Shl => {
            let amount = amount()?;
            let shifted = lhs.shift_left(amount);
            poison_unless(
                promises(&|| shifted.lshr(amount) == *lhs, &|| {
                    shifted.ashr(amount) == *lhs
                }),
                shifted,
            )
        }
        Opcode::LShr | Opcode::AShr => {
            let amount = amount()?;
            let shifted = if opcode == Opcode::LShr {
                lhs.lshr(amount)
            } else {
                lhs.ashr(amount)
            };
            poison_unless(
                !flags.contains(Flags::EXACT) || lhs.trailing_zeros() >= amount,
                shifted,
            )
        }
        Opcode::And => Ok(a & b),
        Opcode::Or => poison_unless(
            !flags.contains(Flags::DISJOINT) || (a.clone() & b.clone()).is_zero(),
            a | b,
        ),
        Opcode::Xor => Ok(a ^ b),
        _ => divide(opcode, flags, lhs, rhs),
    }
}

fn divide<T: Bits>(opcode: Opcode, flags: Flags, lhs: &T, rhs: &T) -> Outcome<T> {
    let signed = matches!(opcode, Opcode::SDiv | Opcode::SRem);
    if rhs.is_zero() {
        return Err(Failure::Undefined("division by zero"));
    }
    if signed && *lhs == lhs.signed_min() && *rhs == rhs.like(-1) {
        return Err(Failure::Undefined("signed division overflows"));
    }
    let (lhs_negative, rhs_negative) = (signed && lhs.is_negative(), signed && rhs.is_negative());
    let (quotient, remainder) =
        negate_if(lhs_negative, lhs.clone()).divide(&negate_if(rhs_negative, rhs.clone()));
    match opcode {
        Opcode::URem | Opcode::SRem => Ok(negate_if(lhs_negative, remainder)),
        _ => poison_unless(
            !flags.contains(Flags::EXACT) || remainder.is_zero(),
            negate_if(lhs_negative != rhs_negative, quotient),
        ),
    }
}

#[inline(always)]
pub fn compare<T: Bits>(predicate: IntPredicate, flags: Flags, lhs: &T, rhs: &T) -> Outcome<bool> {
    let signs_agree = !flags.contains(Flags::SAMESIGN) || lhs.is_negative() == rhs.is_negative();
    poison_unless(
        signs_agree,
        predicate.accepts(lhs.compare(rhs, predicate.is_signed())),
    )
}

/// Whether a `trunc` to `width`, an extension or a conversion to a float keeps the promises in
/// `flags`.
#[inline]
pub fn cast_is_exact<T: Bits>(flags: Flags, value: &T, width: u32) -> bool {
    let signed_fits = || value.ashr(width - 1) == value.like(-i64::from(value.is_negative()));
    (!flags.contains(Flags::NNEG) || !value.is_negative())
        && (!flags.contains(Flags::NUW) || value.lshr(width).is_zero())
        && (!flags.contains(Flags::NSW) || signed_fits())
}

/// The instruction, and the flag, whose overflow an intrinsic reports or saturates on.
pub fn checked_operation(intrinsic: Intrinsic) -> Option<(Opcode, Flags)> {
    use Intrinsic::*;
    Some(match intrinsic {
        SAddSat | SAddOverflow => (Opcode::Add, Flags::NSW),
        UAddSat | UAddOverflow => (Opcode::Add, Flags::NUW),
        SSubSat | SSubOverflow => (Opcode::Sub, Flags::NSW),
        USubSat | USubOverflow => (Opcode::Sub, Flags::NUW),
        SMulOverflow => (Opcode::Mul, Flags::NSW),
        UMulOverflow => (Opcode::Mul, Flags::NUW),
        SShlSat => (Opcode::Shl, Flags::NSW),
        UShlSat => (Opcode::Shl, Flags::NUW),
        _ => return None,
    })
}

/// An intrinsic whose result has the type of `args`. `flag` is the `i1` of `abs`, `ctlz` and
/// `cttz`.
pub fn intrinsic<T: Bits>(intrinsic: Intrinsic, args: &[T], flag: bool) -> Outcome<T> {
    use Intrinsic::*;
    let (a, width) = (args.first().ok_or(Failure::Unknown)?, args[0].width());
    let pieces = |bits: u32| {
        let piece = |position: u32| a.lshr(position) & a.like((1 << bits) - 1);
        (0..width)
            .step_by(bits as usize)
            .fold(a.like(0), |reversed, position| {
                reversed.shift_left(bits) | piece(position)
            })
    };
    match (intrinsic, &args[1..]) {
        (Abs, []) => poison_unless(
            !flag || *a != a.signed_min(),
            negate_if(a.is_negative(), a.clone()),
        ),
        (CtPop, []) => Ok(a.like(a.count_ones().into())),
        (Ctlz, []) => poison_unless(!flag || !a.is_zero(), a.like(a.leading_zeros().into())),
        (Cttz, []) => poison_unless(!flag || !a.is_zero(), a.like(a.trailing_zeros().into())),
        (BitReverse, []) => Ok(pieces(1)),
        (BSwap, []) => Ok(pieces(8)),
        (SMax | SMin | UMax | UMin, [b]) => {
            let greater = a.compare(b, matches!(intrinsic, SMax | SMin)).is_gt();
            Ok(if greater == matches!(intrinsic, SMax | UMax) {
                a
            } else {
                b
            }
            .clone())
        }
        (ClMul, [b]) => {
            let set = (0..width).filter(|&bit| !(b.lshr(bit) & b.like(1)).is_zero());
            Ok(set.fold(a.like(0), |product, bit| product ^ a.shift_left(bit)))
        }
        (FShl | FShr, [b, amount]) => {
            // One bit cannot hold its own width, but then every amount is a whole turn.
            let amount = if width == 1 {
                0
            } else {
                amount.divide(&a.like(width.into())).1.to_u64().unwrap_or(0) as u32
            };
            let left = if intrinsic == FShl {
                amount
            } else {
                width - amount
            };
            Ok(a.shift_left(left) | b.lshr(width - left))
        }
        (SAddSat | UAddSat | SSubSat | USubSat | SShlSat | UShlSat, [b]) => {
            let (opcode, flag) = checked_operation(intrinsic).ok_or(Failure::Unknown)?;
            binary(opcode, Flags::NONE, a, b)?;
            Ok(binary(opcode, flag, a, b).unwrap_or_else(|_| match flag {
                Flags::NSW if a.is_negative() => a.signed_min(),
                Flags::NSW => !a.signed_min(),
                _ => a.like(if opcode == Opcode::Sub { 0 } else { -1 }),
            }))
        }
        (Expect | ExpectWithProbability, _) => Ok(a.clone()),
        _ => Err(Failure::Unknown),
    }
}
