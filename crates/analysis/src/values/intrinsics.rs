//! What intrinsics on integers make of [`IntFacts`]. Results that would be poison are left out.

use planish_ir::{IntPredicate, Intrinsic, Opcode};

use super::arithmetic::Span;
use super::{Inferred, IntFacts, low_mask};

impl IntFacts {
    /// The result of `umin`, `umax`, `smin` or `smax`.
    pub(super) fn min_or_max(&self, intrinsic: Intrinsic, other: &IntFacts) -> Inferred {
        let picks_first = match intrinsic {
            Intrinsic::UMin => IntPredicate::Ule,
            Intrinsic::UMax => IntPredicate::Uge,
            Intrinsic::SMin => IntPredicate::Sle,
            Intrinsic::SMax => IntPredicate::Sge,
            _ => unreachable!("{intrinsic:?} is no minimum or maximum"),
        };
        match self.compare(picks_first, other) {
            Some(true) => Ok(*self),
            Some(false) => Ok(*other),
            None => self
                .union(other)
                .satisfying(picks_first, self)?
                .satisfying(picks_first, other),
        }
    }

    pub(super) fn abs(&self, min_is_poison: bool) -> Inferred {
        let limit = if min_is_poison {
            self.sign_bit() - 1
        } else {
            self.sign_bit()
        };
        let mut result = IntFacts::any(self.width());
        result.umax = self.largest_magnitude().min(limit);
        result.note_non_zero(self.is_non_zero());
        // Negation keeps the lowest set bit, and the zeros below it.
        result.with_bits(self.bits.masked(low_mask(self.trailing_zeros() + 1)))
    }

    pub(super) fn ctpop(&self) -> Inferred {
        let least = self
            .bits
            .one
            .count_ones()
            .max(u32::from(self.is_non_zero()));
        self.count_between(least, self.possible_ones().count_ones())
    }

    pub(super) fn ctlz(&self, zero_is_poison: bool) -> Inferred {
        let zeros_of_least = self.umin.leading_zeros() - (64 - self.width());
        self.count_between(
            self.leading_zeros(),
            zeros_of_least.min(self.most_zeros(zero_is_poison)),
        )
    }

    pub(super) fn cttz(&self, zero_is_poison: bool) -> Inferred {
        let lowest_known_one = self.bits.one.trailing_zeros();
        self.count_between(
            self.trailing_zeros(),
            lowest_known_one.min(self.most_zeros(zero_is_poison)),
        )
    }

    /// The most bits that can be clear in a number whose zeros are counted.
    fn most_zeros(&self, zero_is_poison: bool) -> u32 {
        if zero_is_poison || self.is_non_zero() {
            self.width() - 1
        } else {
            self.width()
        }
    }

    fn count_between(&self, least: u32, most: u32) -> Inferred {
        IntFacts::any(self.width()).with_unsigned_range(least.into(), most.into())
    }

    pub(super) fn bswap(&self) -> Inferred {
        self.mirrored(u64::swap_bytes)
    }

    pub(super) fn bitreverse(&self) -> Inferred {
        self.mirrored(u64::reverse_bits)
    }

    /// `mirror` works on 64 bits, and so leaves a narrower number at the top.
    fn mirrored(&self, mirror: fn(u64) -> u64) -> Inferred {
        let mut result = IntFacts::any(self.width());
        result.note_non_zero(self.is_non_zero());
        result.with_bits(self.bits.moved(|bits| mirror(bits) >> (64 - self.width())))
    }

    /// The high half of `self` and `low` side by side, after a shift to the left by at most the
    /// width.
    pub(super) fn funnel_shift_left(&self, low: &IntFacts, amount: u32) -> Inferred {
        let from_high = self.bits.moved(|bits| bits.unbounded_shl(amount));
        let from_low = low
            .bits
            .moved(|bits| bits.unbounded_shr(self.width() - amount));
        IntFacts::any(self.width()).with_bits(from_high.intersection(from_low))
    }

    /// The result of `uadd.sat` or `usub.sat`.
    pub(super) fn unsigned_saturating(&self, opcode: Opcode, other: &IntFacts) -> Inferred {
        let any = IntFacts::any(self.width());
        let span = self
            .exact_results(opcode, other)
            .unsigned
            .saturated(Span::unsigned(&any));
        any.with_unsigned_range(span.low as u64, span.high as u64)
    }

    /// The result of `sadd.sat` or `ssub.sat`.
    pub(super) fn signed_saturating(&self, opcode: Opcode, other: &IntFacts) -> Inferred {
        let any = IntFacts::any(self.width());
        let span = self
            .exact_results(opcode, other)
            .signed
            .saturated(Span::signed(&any));
        any.with_signed_range(span.low as i64, span.high as i64)
    }
}
