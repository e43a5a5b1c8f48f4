//! Integers of any width. Only those past 128 bits are worth its allocations.

use std::cmp::Ordering;
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Sub};

use num_bigint::{BigInt, BigUint, Sign};

use crate::int::Bits;

/// A signed value in the range of its width.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Wide {
    value: BigInt,
    width: u32,
}

impl Wide {
    /// `value`, wrapped to `width` bits.
    pub fn new(width: u32, value: BigInt) -> Wide {
        if value.bits() < width.into() {
            return Wide { value, width };
        }
        let half = BigInt::from(1) << (width - 1);
        Wide {
            value: ((value + &half) & ((&half << 1) - 1)) - half,
            width,
        }
    }

    pub fn signed(&self) -> &BigInt {
        &self.value
    }

    pub fn unsigned(&self) -> BigUint {
        let magnitude = self.value.magnitude();
        if self.is_negative() {
            (BigUint::from(1u8) << self.width) - magnitude
        } else {
            magnitude.clone()
        }
    }

    /// The value, read as signed or as unsigned.
    pub fn exact(&self, signed: bool) -> BigInt {
        if signed {
            self.value.clone()
        } else {
            self.unsigned().into()
        }
    }
}

macro_rules! operators {
    ($($name:ident $method:ident($($other:ident)?)),*) => {$(
        impl $name for Wide {
            type Output = Wide;

            fn $method(self $(, $other: Wide)?) -> Wide {
                Wide::new(self.width, self.value.$method($($other.value)?))
            }
        }
    )*};
}
operators!(
    Add add(other), Sub sub(other), Mul mul(other), BitAnd bitand(other), BitOr bitor(other), BitXor bitxor(other),
    Not not(), Neg neg()
);

impl Bits for Wide {
    fn width(&self) -> u32 {
        self.width
    }

    fn like(&self, value: i64) -> Wide {
        Wide::new(self.width, value.into())
    }

    fn to_u64(&self) -> Option<u64> {
        self.unsigned().try_into().ok()
    }

    fn is_negative(&self) -> bool {
        self.value.sign() == Sign::Minus
    }

    fn compare_unsigned(&self, other: &Wide) -> Ordering {
        self.is_negative()
            .cmp(&other.is_negative())
            .then_with(|| self.value.cmp(&other.value))
    }

    fn divide(&self, divisor: &Wide) -> (Wide, Wide) {
        let quotient = Wide::new(self.width, (self.unsigned() / divisor.unsigned()).into());
        (quotient.clone(), self.clone() - quotient * divisor.clone())
    }

    fn product_fits(&self, other: &Wide, signed: bool) -> bool {
        let product = self.exact(signed) * other.exact(signed);
        Wide::new(self.width, product.clone()).exact(signed) == product
    }

    fn shift_left(&self, amount: u32) -> Wide {
        Wide::new(self.width, &self.value << amount)
    }

    fn lshr(&self, amount: u32) -> Wide {
        Wide::new(self.width, (self.unsigned() >> amount).into())
    }

    fn count_ones(&self) -> u32 {
        self.unsigned().count_ones() as u32
    }

    fn leading_zeros(&self) -> u32 {
        self.width - self.unsigned().bits() as u32
    }

    fn trailing_zeros(&self) -> u32 {
        self.value
            .trailing_zeros()
            .map_or(self.width, |count| count as u32)
    }
}
