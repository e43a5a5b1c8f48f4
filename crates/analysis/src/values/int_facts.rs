//! A set of integers of one width: known bits, an unsigned range and a signed range.
//!
//! Each of the three is tightened with the other two, as in the Linux eBPF verifier. What would be
//! the empty set is a [`Contradiction`], which has no bits and no bounds that could be taken for a
//! number.

use std::num::NonZeroU32;

use planish_ir::{Int, IntPredicate};

use super::{KnownBits, low_mask};

/// What is known of an integer or an address of at most 64 bits. Bounds are inclusive.
///
/// The set has every number that the value can be. It does not say that the value can be each of
/// them.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct IntFacts {
    pub(super) bits: KnownBits,
    pub(super) umin: u64,
    pub(super) umax: u64,
    pub(super) smin: i64,
    pub(super) smax: i64,
    pub(super) width: NonZeroU32,
}

/// No number fits all the facts: the value is poison, or the code that asks is never reached.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Contradiction;

/// The facts that follow from others, unless they contradict each other.
pub type Inferred = Result<IntFacts, Contradiction>;

/// The facts of a value that is one or the other. A side that cannot happen adds nothing.
#[inline]
pub(super) fn either(first: Inferred, second: Inferred) -> Inferred {
    match (first, second) {
        (Ok(first), Ok(second)) => Ok(first.union(&second)),
        (Err(Contradiction), only) | (only, Err(Contradiction)) => only,
    }
}

/// Making sets.
impl IntFacts {
    pub const MAX_WIDTH: u32 = 64;

    /// Every number.
    #[inline]
    pub fn any(width: u32) -> IntFacts {
        debug_assert!((1..=IntFacts::MAX_WIDTH).contains(&width));
        let umax = low_mask(width);
        let smax = (umax >> 1) as i64;
        let width = NonZeroU32::new(width).unwrap_or(NonZeroU32::MIN);
        IntFacts {
            bits: KnownBits::UNKNOWN,
            umin: 0,
            umax,
            smin: !smax,
            smax,
            width,
        }
    }

    /// The low `width` bits of `value`, and no other number.
    #[inline]
    pub fn exactly(width: u32, value: u64) -> IntFacts {
        let any = IntFacts::any(width);
        let unsigned = value & any.umax;
        let signed = any.sign_extend(value);
        let bits = KnownBits::exactly(value).masked(any.umax);
        IntFacts {
            bits,
            umin: unsigned,
            umax: unsigned,
            smin: signed,
            smax: signed,
            ..any
        }
    }

    /// The numbers from `first` up to `last`, wrapping around if that is lower.
    pub(super) fn wrapping_range(width: u32, first: u64, last: u64) -> Inferred {
        let mut facts = IntFacts::any(width);
        if first <= last {
            facts.umin = first;
            facts.umax = last;
        }
        if facts.sign_extend(first) <= facts.sign_extend(last) {
            facts.smin = facts.sign_extend(first);
            facts.smax = facts.sign_extend(last);
        }
        facts.tightened()
    }

    /// The numbers of this set that have these bits. Bits above the width are ignored.
    #[inline]
    pub(super) fn with_bits(mut self, bits: KnownBits) -> Inferred {
        self.bits = self.bits.intersection(bits.masked(self.mask()));
        self.tightened()
    }

    #[inline]
    pub(super) fn with_unsigned_range(mut self, umin: u64, umax: u64) -> Inferred {
        self.umin = self.umin.max(umin);
        self.umax = self.umax.min(umax);
        self.tightened()
    }

    #[inline]
    pub(super) fn with_signed_range(mut self, smin: i64, smax: i64) -> Inferred {
        self.smin = self.smin.max(smin);
        self.smax = self.smax.min(smax);
        self.tightened()
    }

    #[inline]
    pub(super) fn without_zero(self) -> Inferred {
        self.with_unsigned_range(1, u64::MAX)
    }

    /// The numbers that are in both sets.
    #[inline]
    pub fn intersection(&self, other: &IntFacts) -> Inferred {
        IntFacts {
            bits: self.bits.intersection(other.bits),
            umin: self.umin.max(other.umin),
            umax: self.umax.min(other.umax),
            smin: self.smin.max(other.smin),
            smax: self.smax.min(other.smax),
            width: self.width,
        }
        .tightened()
    }

    /// A set that has the numbers of both.
    #[inline]
    pub fn union(&self, other: &IntFacts) -> IntFacts {
        IntFacts {
            bits: self.bits.union(other.bits),
            umin: self.umin.min(other.umin),
            umax: self.umax.max(other.umax),
            smin: self.smin.min(other.smin),
            smax: self.smax.max(other.smax),
            width: self.width,
        }
    }

    /// The numbers of this set that compare as `predicate` says with some number of `other`.
    ///
    /// If that leaves one number, and `other` is a constant, then the comparison holds for that
    /// number.
    pub fn satisfying(mut self, predicate: IntPredicate, other: &IntFacts) -> Inferred {
        match predicate {
            IntPredicate::Eq => return self.intersection(other),
            IntPredicate::Ne if other.is_constant() => return self.without(other),
            IntPredicate::Ne => return Ok(self),
            IntPredicate::Ult => {
                self.umax = self
                    .umax
                    .min(other.umax.checked_sub(1).ok_or(Contradiction)?)
            }
            IntPredicate::Ule => self.umax = self.umax.min(other.umax),
            IntPredicate::Ugt => {
                self.umin = self
                    .umin
                    .max(other.umin.checked_add(1).ok_or(Contradiction)?)
            }
            IntPredicate::Uge => self.umin = self.umin.max(other.umin),
            IntPredicate::Slt => {
                self.smax = self
                    .smax
                    .min(other.smax.checked_sub(1).ok_or(Contradiction)?)
            }
            IntPredicate::Sle => self.smax = self.smax.min(other.smax),
            IntPredicate::Sgt => {
                self.smin = self
                    .smin
                    .max(other.smin.checked_add(1).ok_or(Contradiction)?)
            }
            IntPredicate::Sge => self.smin = self.smin.max(other.smin),
        }
        self.tightened()
    }

    /// Leaves out a constant, if it is at an end of a range.
    fn without(mut self, constant: &IntFacts) -> Inferred {
        if self.umin == constant.umin {
            self.umin = self.umin.checked_add(1).ok_or(Contradiction)?;
        } else if self.umax == constant.umin {
            self.umax -= 1;
        }
        if self.smin == constant.smin {
            self.smin = self.smin.checked_add(1).ok_or(Contradiction)?;
        } else if self.smax == constant.smin {
            self.smax -= 1;
        }
        let rest = self.tightened()?;
        if rest.is_constant() && rest.umin == constant.umin {
            return Err(Contradiction);
        }
        Ok(rest)
    }
}

/// Tightening.
impl IntFacts {
    /// Lets the bits and the two ranges improve each other. Each set that is built field by field
    /// ends here.
    #[inline]
    pub(super) fn tightened(mut self) -> Inferred {
        self.bound_ranges_by_bits();
        self.bound_ranges_by_each_other();
        if self.umin > self.umax || self.smin > self.smax {
            return Err(Contradiction);
        }
        // The high bits that both ends of the unsigned range share are those of every number in it.
        let shared = !u64::MAX.unbounded_shr((self.umin ^ self.umax).leading_zeros());
        self.bits = self
            .bits
            .intersection(KnownBits::exactly(self.umin).masked(shared & self.mask()));
        if self.bits.has_conflict() {
            return Err(Contradiction);
        }
        Ok(self)
    }

    #[inline]
    fn bound_ranges_by_bits(&mut self) {
        self.umin = self.umin.max(self.bits.one);
        self.umax = self.umax.min(self.possible_ones());
        // The least signed number has the sign bit unless that is known to be clear, and the
        // greatest has it only if it is known to be set.
        let sign = self.sign_bit();
        self.smin = self
            .smin
            .max(self.sign_extend(self.bits.one | (sign & !self.bits.zero)));
        self.smax = self
            .smax
            .min(self.sign_extend(self.possible_ones() & !(sign & !self.bits.one)));
    }

    #[inline]
    fn bound_ranges_by_each_other(&mut self) {
        let mask = self.mask();
        let negatives_are_too_large = self.smin < 0 && (self.smin as u64 & mask) > self.umax;
        if negatives_are_too_large {
            self.smin = 0;
        }
        let positives_are_too_small = self.smax >= 0 && (self.smax as u64) < self.umin;
        if positives_are_too_small {
            self.smax = -1;
        }
        // Among numbers of one sign, both orders are the same.
        if self.smin >= 0 || self.smax < 0 {
            self.umin = self.umin.max(self.smin as u64 & mask);
            self.umax = self.umax.min(self.smax as u64 & mask);
            self.smin = self.smin.max(self.sign_extend(self.umin));
            self.smax = self.smax.min(self.sign_extend(self.umax));
        }
    }
}

/// Reading sets.
impl IntFacts {
    #[inline]
    pub fn width(&self) -> u32 {
        self.width.get()
    }

    #[inline]
    pub fn bits(&self) -> KnownBits {
        self.bits
    }

    #[inline]
    pub fn umin(&self) -> u64 {
        self.umin
    }

    #[inline]
    pub fn umax(&self) -> u64 {
        self.umax
    }

    #[inline]
    pub fn smin(&self) -> i64 {
        self.smin
    }

    #[inline]
    pub fn smax(&self) -> i64 {
        self.smax
    }

    /// All bits of the width.
    #[inline]
    pub(super) fn mask(&self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    #[inline]
    pub(super) fn sign_bit(&self) -> u64 {
        1 << (self.width() - 1)
    }

    /// The low bits of `bits`, read as a signed number of this width.
    #[inline]
    pub(super) fn sign_extend(&self, bits: u64) -> i64 {
        let unused = 64 - self.width();
        (bits << unused) as i64 >> unused
    }

    /// The bits that may be set.
    #[inline]
    pub fn possible_ones(&self) -> u64 {
        !self.bits.zero & self.mask()
    }

    #[inline]
    pub fn known_zero(&self) -> Int {
        Int::new(self.width(), self.bits.zero.into())
    }

    #[inline]
    pub fn known_one(&self) -> Int {
        Int::new(self.width(), self.bits.one.into())
    }

    #[inline]
    fn is_constant(&self) -> bool {
        self.umin == self.umax
    }

    /// The only number in the set.
    #[inline]
    pub fn constant(&self) -> Option<Int> {
        self.is_constant()
            .then(|| Int::new(self.width(), self.umin.into()))
    }

    #[inline]
    pub fn contains(&self, number: u64) -> bool {
        !self
            .bits
            .intersection(KnownBits::exactly(number))
            .has_conflict()
            && (self.umin..=self.umax).contains(&number)
            && (self.smin..=self.smax).contains(&self.sign_extend(number))
    }

    #[inline]
    pub fn is_non_negative(&self) -> bool {
        self.smin >= 0
    }

    #[inline]
    pub fn is_negative(&self) -> bool {
        self.smax < 0
    }

    #[inline]
    pub fn is_non_zero(&self) -> bool {
        self.umin != 0
    }

    #[inline]
    pub fn trailing_zeros(&self) -> u32 {
        self.bits.trailing_zeros()
    }

    #[inline]
    pub fn leading_zeros(&self) -> u32 {
        self.umax.leading_zeros() - (64 - self.width())
    }

    /// How many of the top bits are sure to equal the sign bit, which counts too.
    #[inline]
    pub fn sign_bits(&self) -> u32 {
        let without_sign = |bound: i64| bound ^ (bound >> 63);
        (without_sign(self.smin) | without_sign(self.smax)).leading_zeros() - (64 - self.width())
    }

    /// The result of comparing any number of this set with any of the other, if it is always the
    /// same.
    pub fn compare(&self, predicate: IntPredicate, other: &IntFacts) -> Option<bool> {
        if self.always_compares(predicate, other) {
            Some(true)
        } else if self.always_compares(predicate.inverse(), other) {
            Some(false)
        } else {
            None
        }
    }

    #[inline]
    fn always_compares(&self, predicate: IntPredicate, other: &IntFacts) -> bool {
        match predicate {
            IntPredicate::Eq => {
                self.is_constant() && other.is_constant() && self.umin == other.umin
            }
            IntPredicate::Ne => {
                self.bits.intersection(other.bits).has_conflict()
                    || self.umax < other.umin
                    || other.umax < self.umin
                    || self.smax < other.smin
                    || other.smax < self.smin
            }
            IntPredicate::Ult => self.umax < other.umin,
            IntPredicate::Ule => self.umax <= other.umin,
            IntPredicate::Ugt => self.umin > other.umax,
            IntPredicate::Uge => self.umin >= other.umax,
            IntPredicate::Slt => self.smax < other.smin,
            IntPredicate::Sle => self.smax <= other.smin,
            IntPredicate::Sgt => self.smin > other.smax,
            IntPredicate::Sge => self.smin >= other.smax,
        }
    }
}
