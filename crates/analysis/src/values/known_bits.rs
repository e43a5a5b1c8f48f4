//! Which bits of an integer are sure to be clear or set, and what operations make of them.
//!
//! Everything here works on 64 bits. [`super::IntFacts`] masks the results to its width.

/// The lowest `count` bits set; all of them for 64 or more.
#[inline]
pub fn low_mask(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct KnownBits {
    /// The bits that are clear.
    pub zero: u64,
    /// The bits that are set.
    pub one: u64,
}

impl KnownBits {
    pub const UNKNOWN: KnownBits = KnownBits { zero: 0, one: 0 };

    #[inline]
    pub fn exactly(value: u64) -> KnownBits {
        KnownBits {
            zero: !value,
            one: value,
        }
    }

    /// A multiple of two to the power of `count`.
    #[inline]
    pub fn low_zeros(count: u32) -> KnownBits {
        KnownBits {
            zero: low_mask(count),
            one: 0,
        }
    }

    /// The bits whose value is known.
    #[inline]
    pub fn known(self) -> u64 {
        self.zero | self.one
    }

    /// Forgets the bits outside `mask`.
    #[inline]
    pub fn masked(self, mask: u64) -> KnownBits {
        KnownBits {
            zero: self.zero & mask,
            one: self.one & mask,
        }
    }

    /// Whether some bit would have to be both clear and set.
    #[inline]
    pub(super) fn has_conflict(self) -> bool {
        self.zero & self.one != 0
    }

    #[inline]
    pub(super) fn trailing_zeros(self) -> u32 {
        self.zero.trailing_ones()
    }

    /// How many of the lowest bits are known.
    #[inline]
    pub(super) fn trailing_known(self) -> u32 {
        self.known().trailing_ones()
    }

    /// What is known of a number that both describe.
    #[inline]
    pub(super) fn intersection(self, other: KnownBits) -> KnownBits {
        KnownBits {
            zero: self.zero | other.zero,
            one: self.one | other.one,
        }
    }

    /// What is known of a number that one of the two describes.
    #[inline]
    pub(super) fn union(self, other: KnownBits) -> KnownBits {
        KnownBits {
            zero: self.zero & other.zero,
            one: self.one & other.one,
        }
    }

    /// Moves what is known as `rearrange` moves bits. Places that it fills with zeros become
    /// unknown.
    #[inline]
    pub(super) fn moved(self, rearrange: impl Fn(u64) -> u64) -> KnownBits {
        KnownBits {
            zero: rearrange(self.zero),
            one: rearrange(self.one),
        }
    }

    #[inline]
    pub(super) fn inverted(self) -> KnownBits {
        KnownBits {
            zero: self.one,
            one: self.zero,
        }
    }

    #[inline]
    pub(super) fn and(self, other: KnownBits) -> KnownBits {
        KnownBits {
            zero: self.zero | other.zero,
            one: self.one & other.one,
        }
    }

    #[inline]
    pub(super) fn or(self, other: KnownBits) -> KnownBits {
        KnownBits {
            zero: self.zero & other.zero,
            one: self.one | other.one,
        }
    }

    #[inline]
    pub(super) fn xor(self, other: KnownBits) -> KnownBits {
        KnownBits::exactly(self.one ^ other.one).masked(self.known() & other.known())
    }

    #[inline]
    pub(super) fn sum(self, other: KnownBits) -> KnownBits {
        self.sum_with_carry(other, 0)
    }

    #[inline]
    pub(super) fn difference(self, other: KnownBits) -> KnownBits {
        self.sum_with_carry(other.inverted(), 1)
    }

    /// A bit of a sum is known where both operands and the carry are. The carry is known where the
    /// least and the greatest sum agree.
    #[inline]
    fn sum_with_carry(self, other: KnownBits, carry: u64) -> KnownBits {
        let least = self.one.wrapping_add(other.one).wrapping_add(carry);
        let greatest = (!self.zero).wrapping_add(!other.zero).wrapping_add(carry);
        KnownBits::exactly(least).masked(self.known() & other.known() & !(least ^ greatest))
    }

    /// The low bits of a product depend only on the low bits of the factors. The trailing zeros of
    /// one factor move the unknown bits of the other up.
    pub(super) fn product(self, other: KnownBits) -> KnownBits {
        let below_ours = self.trailing_known() + other.trailing_zeros();
        let below_theirs = other.trailing_known() + self.trailing_zeros();
        KnownBits::exactly(self.one.wrapping_mul(other.one))
            .masked(low_mask(below_ours.min(below_theirs)))
    }
}
