//! Two's complement integers of 1 to 128 bits. Wider constants are `BigInt`s.

use std::fmt;
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Sub};

/// An integer with a width. The operators wrap, and both sides must have the same width.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Int {
    bits: u128,
    width: u32,
}

/// The lowest `count` bits set, for a count of 0 to 128.
#[inline]
pub fn low_bits(count: u32) -> u128 {
    u128::MAX.checked_shr(128 - count).unwrap_or(0)
}

impl Int {
    pub const MAX_WIDTH: u32 = 128;

    /// The low `width` bits of `bits`.
    #[inline]
    pub fn new(width: u32, bits: u128) -> Int {
        debug_assert!((1..=Int::MAX_WIDTH).contains(&width));
        Int {
            bits: bits & (u128::MAX >> (128 - width)),
            width,
        }
    }

    #[inline]
    pub fn from_signed(width: u32, value: i128) -> Int {
        Int::new(width, value as u128)
    }

    #[inline]
    pub fn zero(width: u32) -> Int {
        Int { bits: 0, width }
    }

    #[inline]
    pub fn one(width: u32) -> Int {
        Int { bits: 1, width }
    }

    #[inline]
    pub fn all_ones(width: u32) -> Int {
        Int::new(width, u128::MAX)
    }

    #[inline]
    pub fn signed_min(width: u32) -> Int {
        Int {
            bits: 1 << (width - 1),
            width,
        }
    }

    #[inline]
    pub fn signed_max(width: u32) -> Int {
        !Int::signed_min(width)
    }

    /// Another number of the same width.
    #[inline]
    pub fn with(self, bits: u128) -> Int {
        Int::new(self.width, bits)
    }

    #[inline]
    pub fn width(self) -> u32 {
        self.width
    }

    #[inline]
    pub fn unsigned(self) -> u128 {
        self.bits
    }

    #[inline]
    pub fn signed(self) -> i128 {
        let unused = 128 - self.width;
        (self.bits << unused) as i128 >> unused
    }

    #[inline]
    pub fn to_u64(self) -> Option<u64> {
        self.bits.try_into().ok()
    }

    #[inline]
    pub fn to_i64(self) -> Option<i64> {
        self.signed().try_into().ok()
    }

    /// The number as a shift amount, if it is below the width.
    #[inline]
    pub fn shift_amount(self) -> Option<u32> {
        (self.bits < self.width.into()).then_some(self.bits as u32)
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        self.bits == 0
    }

    #[inline]
    pub fn is_one(self) -> bool {
        self.bits == 1
    }

    #[inline]
    pub fn is_all_ones(self) -> bool {
        self == Int::all_ones(self.width)
    }

    #[inline]
    pub fn is_negative(self) -> bool {
        self.bits >> (self.width - 1) != 0
    }

    #[inline]
    pub fn is_signed_min(self) -> bool {
        self == Int::signed_min(self.width)
    }

    #[inline]
    pub fn is_signed_max(self) -> bool {
        self == Int::signed_max(self.width)
    }

    #[inline]
    pub fn is_power_of_two(self) -> bool {
        self.bits.is_power_of_two()
    }

    /// Whether the number is one or more ones, and zeros above them.
    #[inline]
    pub fn is_low_mask(self) -> bool {
        self.bits != 0 && self.bits & self.bits.wrapping_add(1) == 0
    }

    #[inline]
    pub fn count_ones(self) -> u32 {
        self.bits.count_ones()
    }

    #[inline]
    pub fn leading_zeros(self) -> u32 {
        self.bits.leading_zeros() - (128 - self.width)
    }

    #[inline]
    pub fn trailing_zeros(self) -> u32 {
        self.bits.trailing_zeros().min(self.width)
    }

    /// How many of the top bits equal the sign bit, which counts too.
    #[inline]
    pub fn sign_bits(self) -> u32 {
        if self.is_negative() { !self } else { self }.leading_zeros()
    }

    /// Zero-extends or truncates.
    #[inline]
    pub fn zext(self, width: u32) -> Int {
        Int::new(width, self.bits)
    }

    /// Sign-extends or truncates.
    #[inline]
    pub fn sext(self, width: u32) -> Int {
        Int::from_signed(width, self.signed())
    }

    /// Shifting by the width or more gives zero.
    #[inline]
    pub fn shift_left(self, amount: u32) -> Int {
        self.with(self.bits.unbounded_shl(amount))
    }

    #[inline]
    pub fn lshr(self, amount: u32) -> Int {
        Int {
            bits: self.bits.unbounded_shr(amount),
            width: self.width,
        }
    }

    #[inline]
    pub fn ashr(self, amount: u32) -> Int {
        self.with(self.signed().unbounded_shr(amount) as u128)
    }

    #[inline]
    pub fn abs(self) -> Int {
        if self.is_negative() { -self } else { self }
    }

    pub fn reverse_bits(self) -> Int {
        self.with(self.bits.reverse_bits() >> (128 - self.width))
    }

    pub fn swap_bytes(self) -> Int {
        self.with(self.bits.swap_bytes() >> (128 - self.width))
    }

    /// `exact` at this width, if it fits as an unsigned number.
    #[inline]
    pub fn fit_unsigned(self, exact: Option<u128>) -> Option<Int> {
        exact
            .map(|exact| self.with(exact))
            .filter(|result| Some(result.bits) == exact)
    }

    /// `exact` at this width, if it fits as a signed number.
    #[inline]
    pub fn fit_signed(self, exact: Option<i128>) -> Option<Int> {
        exact
            .map(|exact| self.with(exact as u128))
            .filter(|result| Some(result.signed()) == exact)
    }
}

macro_rules! checked {
    ($($unsigned:ident $signed:ident $operation:ident),*) => {
        /// Arithmetic that gives `None` where the result does not fit, as unsigned or as signed.
        impl Int {$(
            #[inline]
            pub fn $unsigned(self, other: Int) -> Option<Int> {
                self.fit_unsigned(self.bits.$operation(other.bits))
            }

            #[inline]
            pub fn $signed(self, other: Int) -> Option<Int> {
                self.fit_signed(self.signed().$operation(other.signed()))
            }
        )*}
    };
}
checked!(add_nuw add_nsw checked_add, sub_nuw sub_nsw checked_sub, mul_nuw mul_nsw checked_mul, udiv sdiv checked_div);

macro_rules! operators {
    ($($name:ident $method:ident $primitive:ident),*) => {$(
        impl $name for Int {
            type Output = Int;

            #[inline]
            fn $method(self, other: Int) -> Int {
                debug_assert_eq!(self.width, other.width);
                self.with(self.bits.$primitive(other.bits))
            }
        }
    )*};
}
operators!(
    Add add wrapping_add, Sub sub wrapping_sub, Mul mul wrapping_mul,
    BitAnd bitand bitand, BitOr bitor bitor, BitXor bitxor bitxor
);

impl Not for Int {
    type Output = Int;

    #[inline]
    fn not(self) -> Int {
        self.with(!self.bits)
    }
}

impl Neg for Int {
    type Output = Int;

    #[inline]
    fn neg(self) -> Int {
        self.with(self.bits.wrapping_neg())
    }
}

impl fmt::Debug for Int {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "i{} {}", self.width, self.signed())
    }
}
