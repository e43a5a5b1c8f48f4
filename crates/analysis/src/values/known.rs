//! A set of integers of one width: known bits, an unsigned interval and a signed interval.
//!
//! Each of the three is tightened with the other two, as in the Linux eBPF verifier. An empty set
//! means that the value is poison or never computed, so any set may stand for it: zero does.

use planish_ir::{Int, IntPredicate};

/// What is known of an integer or an address of at most 64 bits. Bounds are inclusive.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Known {
    /// The bits that are clear.
    pub zero: u64,
    /// The bits that are set.
    pub one: u64,
    pub umin: u64,
    pub umax: u64,
    pub smin: i64,
    pub smax: i64,
    pub width: u32,
}

/// The lowest `count` bits set; all of them for 64 or more.
#[inline]
pub fn low_mask(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

impl Known {
    pub const MAX_WIDTH: u32 = 64;

    /// Every number.
    #[inline]
    pub fn any(width: u32) -> Known {
        let umax = low_mask(width);
        let smax = (umax >> 1) as i64;
        Known { zero: 0, one: 0, umin: 0, umax, smin: !smax, smax, width }
    }

    /// The low `width` bits of `value`, and no other number.
    #[inline]
    pub fn exactly(width: u32, value: u64) -> Known {
        let any = Known::any(width);
        let (bits, signed) = (value & any.umax, any.signed(value));
        Known { zero: !bits & any.umax, one: bits, umin: bits, umax: bits, smin: signed, smax: signed, width }
    }

    #[inline]
    pub fn with_bits(width: u32, zero: u64, one: u64) -> Known {
        let any = Known::any(width);
        Known { zero: zero & any.umax, one: one & any.umax, ..any }.tightened()
    }

    #[inline]
    pub fn unsigned_between(width: u32, umin: u64, umax: u64) -> Known {
        Known { umin, umax: umax.min(low_mask(width)), ..Known::any(width) }.tightened()
    }

    #[inline]
    pub fn signed_between(width: u32, smin: i64, smax: i64) -> Known {
        Known { smin, smax, ..Known::any(width) }.tightened()
    }

    /// The numbers from `first` up to `last`, wrapping around if that is lower.
    pub fn wrapping_between(width: u32, first: u64, last: u64) -> Known {
        let mut known = Known::any(width);
        if first <= last {
            (known.umin, known.umax) = (first, last);
        }
        if known.signed(first) <= known.signed(last) {
            (known.smin, known.smax) = (known.signed(first), known.signed(last));
        }
        known.tightened()
    }

    /// All bits of the width.
    #[inline]
    pub fn mask(&self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    #[inline]
    pub fn sign_bit(&self) -> u64 {
        1 << (self.width - 1)
    }

    #[inline]
    pub(super) fn signed(&self, bits: u64) -> i64 {
        (bits << (64 - self.width)) as i64 >> (64 - self.width)
    }

    /// The bits that may be set.
    #[inline]
    pub fn possible(&self) -> u64 {
        !self.zero & self.mask()
    }

    #[inline]
    pub(super) fn tightened(mut self) -> Known {
        let (mask, sign) = (self.mask(), self.sign_bit());
        self.umin = self.umin.max(self.one);
        self.umax = self.umax.min(self.possible());
        self.smin = self.smin.max(self.signed(self.one | sign & !self.zero));
        self.smax = self.smax.min(self.signed(self.possible() & !(sign & !self.one)));
        if self.smin < 0 && self.smin as u64 & mask > self.umax {
            self.smin = 0;
        }
        if self.smax >= 0 && (self.smax as u64) < self.umin {
            self.smax = -1;
        }
        if self.smin >= 0 || self.smax < 0 {
            self.umin = self.umin.max(self.smin as u64 & mask);
            self.umax = self.umax.min(self.smax as u64 & mask);
            self.smin = self.smin.max(self.signed(self.umin));
            self.smax = self.smax.min(self.signed(self.umax));
        }
        let shared = mask & !u64::MAX.unbounded_shr((self.umin ^ self.umax).leading_zeros());
        self.one |= self.umin & shared;
        self.zero |= !self.umin & shared;
        let is_empty = self.zero & self.one != 0 || self.umin > self.umax || self.smin > self.smax;
        if is_empty { Known::exactly(self.width, 0) } else { self }
    }

    /// The numbers that are in both sets.
    #[inline]
    pub fn intersection(&self, other: &Known) -> Known {
        Known {
            zero: self.zero | other.zero,
            one: self.one | other.one,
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
    pub fn union(&self, other: &Known) -> Known {
        Known {
            zero: self.zero & other.zero,
            one: self.one & other.one,
            umin: self.umin.min(other.umin),
            umax: self.umax.max(other.umax),
            smin: self.smin.min(other.smin),
            smax: self.smax.max(other.smax),
            width: self.width,
        }
    }

    /// The only number in the set.
    #[inline]
    pub fn constant(&self) -> Option<Int> {
        (self.umin == self.umax).then(|| Int::new(self.width, self.umin.into()))
    }

    #[inline]
    pub fn contains(&self, bits: u64) -> bool {
        bits & self.zero == 0
            && !bits & self.one == 0
            && (self.umin..=self.umax).contains(&bits)
            && (self.smin..=self.smax).contains(&self.signed(bits))
    }

    #[inline]
    pub fn known_zero(&self) -> Int {
        Int::new(self.width, self.zero.into())
    }

    #[inline]
    pub fn known_one(&self) -> Int {
        Int::new(self.width, self.one.into())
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
        self.zero.trailing_ones()
    }

    #[inline]
    pub fn leading_zeros(&self) -> u32 {
        self.umax.leading_zeros() - (64 - self.width)
    }

    /// How many of the top bits are sure to equal the sign bit, which counts too.
    #[inline]
    pub fn sign_bits(&self) -> u32 {
        let magnitude = |bound: i64| bound ^ (bound >> 63);
        (magnitude(self.smin) | magnitude(self.smax)).leading_zeros() - (64 - self.width)
    }

    /// The result of comparing any number of this set with any of the other, if it is always the same.
    pub fn compare(&self, predicate: IntPredicate, other: &Known) -> Option<bool> {
        let decide = |always: bool, never: bool| (always || never).then_some(always);
        match predicate {
            IntPredicate::Eq => decide(
                self.umin == other.umax && self.umax == other.umin,
                self.zero & other.one | self.one & other.zero != 0
                    || self.umax < other.umin
                    || other.umax < self.umin
                    || self.smax < other.smin
                    || other.smax < self.smin,
            ),
            IntPredicate::Ult => decide(self.umax < other.umin, self.umin >= other.umax),
            IntPredicate::Slt => decide(self.smax < other.smin, self.smin >= other.smax),
            IntPredicate::Ugt | IntPredicate::Sgt => other.compare(predicate.swapped(), self),
            _ => self.compare(predicate.inverse(), other).map(|truth| !truth),
        }
    }

    /// The numbers of this set that compare as `predicate` says with some number of `other`.
    pub fn satisfying(mut self, predicate: IntPredicate, other: &Known) -> Known {
        match predicate {
            IntPredicate::Eq => return self.intersection(other),
            IntPredicate::Ne if other.umin != other.umax => return self,
            IntPredicate::Ne => {
                self.umin = self.umin.saturating_add((self.umin == other.umin).into());
                self.umax = self.umax.saturating_sub((self.umax == other.umin).into());
                self.smin = self.smin.saturating_add((self.smin == other.smin).into());
                self.smax = self.smax.saturating_sub((self.smax == other.smin).into());
            }
            IntPredicate::Ult => self.umax = self.umax.min(other.umax.saturating_sub(1)),
            IntPredicate::Ule => self.umax = self.umax.min(other.umax),
            IntPredicate::Ugt => self.umin = self.umin.max(other.umin.saturating_add(1)),
            IntPredicate::Uge => self.umin = self.umin.max(other.umin),
            IntPredicate::Slt => self.smax = self.smax.min(other.smax.saturating_sub(1)),
            IntPredicate::Sle => self.smax = self.smax.min(other.smax),
            IntPredicate::Sgt => self.smin = self.smin.max(other.smin.saturating_add(1)),
            IntPredicate::Sge => self.smin = self.smin.max(other.smin),
        }
        self.tightened()
    }
}
