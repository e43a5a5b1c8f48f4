//! What instructions make of [`IntFacts`]. Results that would be poison are left out.

use planish_ir::{Flags, Opcode};

use super::{Contradiction, Inferred, IntFacts, KnownBits, low_mask};

/// A range of whole numbers, before any wrapping. Both ends are included.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) low: i128,
    pub(super) high: i128,
}

impl Span {
    #[inline]
    pub(super) fn unsigned(facts: &IntFacts) -> Span {
        Span {
            low: facts.umin.into(),
            high: facts.umax.into(),
        }
    }

    #[inline]
    pub(super) fn signed(facts: &IntFacts) -> Span {
        Span {
            low: facts.smin.into(),
            high: facts.smax.into(),
        }
    }

    #[inline]
    fn plus(self, other: Span) -> Span {
        Span {
            low: self.low + other.low,
            high: self.high + other.high,
        }
    }

    #[inline]
    fn minus(self, other: Span) -> Span {
        Span {
            low: self.low - other.high,
            high: self.high - other.low,
        }
    }

    /// Only the product of two large unsigned numbers saturates, far beyond any type.
    #[inline]
    fn times_unsigned(self, other: Span) -> Span {
        Span {
            low: self.low.saturating_mul(other.low),
            high: self.high.saturating_mul(other.high),
        }
    }

    fn times_signed(self, other: Span) -> Span {
        let (a, b) = (self.low * other.low, self.low * other.high);
        let (c, d) = (self.high * other.low, self.high * other.high);
        Span {
            low: a.min(b).min(c).min(d),
            high: a.max(b).max(c).max(d),
        }
    }

    #[inline]
    fn is_within(self, bounds: Span) -> bool {
        self.low >= bounds.low && self.high <= bounds.high
    }

    #[inline]
    fn is_outside(self, bounds: Span) -> bool {
        self.high < bounds.low || self.low > bounds.high
    }

    #[inline]
    pub(super) fn saturated(self, bounds: Span) -> Span {
        Span {
            low: self.low.max(bounds.low).min(bounds.high),
            high: self.high.min(bounds.high).max(bounds.low),
        }
    }

    /// What is left in a type with these bounds. Numbers outside it wrap around, or are poison.
    #[inline]
    fn fitted(self, bounds: Span, wrapping_is_poison: bool) -> Result<Span, Contradiction> {
        if self.is_within(bounds) {
            return Ok(self);
        }
        if wrapping_is_poison {
            return if self.is_outside(bounds) {
                Err(Contradiction)
            } else {
                Ok(self.saturated(bounds))
            };
        }
        // A span stays in one piece if all of it wraps once.
        let size = bounds.high - bounds.low + 1;
        let shift = if self.low < bounds.low { size } else { -size };
        let wrapped = Span {
            low: self.low + shift,
            high: self.high + shift,
        };
        Ok(if wrapped.is_within(bounds) {
            wrapped
        } else {
            bounds
        })
    }
}

/// The results of an operation on whole numbers, with its operands read in both ways.
pub(super) struct ExactResults {
    pub(super) unsigned: Span,
    pub(super) signed: Span,
}

/// The least and the greatest shift amount that is not poison.
struct ShiftAmounts {
    least: u32,
    most: u32,
}

/// Overflow.
impl IntFacts {
    /// The flags that an `add`, `sub`, `mul` or `shl` of these operands could carry without
    /// becoming poison more often.
    #[inline]
    pub fn no_wrap(&self, opcode: Opcode, other: &IntFacts) -> Flags {
        let results = self.exact_results(opcode, other);
        let any = IntFacts::any(self.width());
        Flags::NUW.when(results.unsigned.is_within(Span::unsigned(&any)))
            | Flags::NSW.when(results.signed.is_within(Span::signed(&any)))
    }

    /// The flags that would always make an `add`, `sub`, `mul` or `shl` of these operands poison.
    pub fn always_wraps(&self, opcode: Opcode, other: &IntFacts) -> Flags {
        let results = self.exact_results(opcode, other);
        let any = IntFacts::any(self.width());
        Flags::NUW.when(results.unsigned.is_outside(Span::unsigned(&any)))
            | Flags::NSW.when(results.signed.is_outside(Span::signed(&any)))
    }

    #[inline]
    pub(super) fn exact_results(&self, opcode: Opcode, other: &IntFacts) -> ExactResults {
        let (unsigned, signed) = (Span::unsigned(self), Span::signed(self));
        match opcode {
            Opcode::Add => ExactResults {
                unsigned: unsigned.plus(Span::unsigned(other)),
                signed: signed.plus(Span::signed(other)),
            },
            Opcode::Sub => ExactResults {
                unsigned: unsigned.minus(Span::unsigned(other)),
                signed: signed.minus(Span::signed(other)),
            },
            Opcode::Mul => ExactResults {
                unsigned: unsigned.times_unsigned(Span::unsigned(other)),
                signed: signed.times_signed(Span::signed(other)),
            },
            Opcode::Shl => {
                let ShiftAmounts { least, most } = other.shift_amounts();
                ExactResults {
                    unsigned: Span {
                        low: unsigned.low << least,
                        high: unsigned.high << most,
                    },
                    signed: signed.times_signed(Span {
                        low: 1 << least,
                        high: 1 << most,
                    }),
                }
            }
            _ => unreachable!("{opcode:?} cannot overflow"),
        }
    }

    #[inline]
    fn shift_amounts(&self) -> ShiftAmounts {
        let limit = u64::from(self.width() - 1);
        ShiftAmounts {
            least: self.umin.min(limit) as u32,
            most: self.umax.min(limit) as u32,
        }
    }

    /// The numbers of `width` bits that `results` become, under `nuw` and `nsw`. It is not yet
    /// tightened.
    #[inline]
    fn of_exact_results(
        width: u32,
        results: ExactResults,
        bits: KnownBits,
        flags: Flags,
    ) -> Inferred {
        let any = IntFacts::any(width);
        let unsigned = results
            .unsigned
            .fitted(Span::unsigned(&any), flags.contains(Flags::NUW))?;
        let signed = results
            .signed
            .fitted(Span::signed(&any), flags.contains(Flags::NSW))?;
        Ok(IntFacts {
            bits: bits.masked(any.mask()),
            umin: unsigned.low as u64,
            umax: unsigned.high as u64,
            smin: signed.low as i64,
            smax: signed.high as i64,
            ..any
        })
    }

    /// Raises the unsigned range of a set that is being built above zero, if `is_non_zero`.
    #[inline]
    pub(super) fn note_non_zero(&mut self, is_non_zero: bool) {
        if is_non_zero {
            self.umin = self.umin.max(1);
        }
    }
}

/// Binary operations. The private ones leave tightening to [`IntFacts::binary`].
impl IntFacts {
    /// The result of an integer binary operation.
    pub fn binary(&self, opcode: Opcode, flags: Flags, other: &IntFacts) -> Inferred {
        let result = match opcode {
            Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl => {
                self.overflowing(opcode, flags, other)?
            }
            // `~x` is `-1 - x`, which keeps its ranges.
            Opcode::Xor if other.bits.one == self.mask() => {
                other.overflowing(Opcode::Sub, Flags::NONE, self)?
            }
            Opcode::And | Opcode::Or | Opcode::Xor => self.bitwise(opcode, other),
            Opcode::LShr | Opcode::AShr => self.shifted_right(opcode, flags, other),
            Opcode::UDiv | Opcode::SDiv => self.quotient(opcode, flags, other),
            Opcode::URem | Opcode::SRem => self.remainder(opcode, other),
            _ => unreachable!("{opcode:?} is no operation on two integers"),
        };
        result.tightened()
    }

    #[inline]
    fn overflowing(&self, opcode: Opcode, flags: Flags, other: &IntFacts) -> Inferred {
        let cannot_wrap = flags.intersects(Flags::NO_WRAP);
        let (bits, is_non_zero) = match opcode {
            Opcode::Add => (self.bits.sum(other.bits), false),
            Opcode::Sub => (self.bits.difference(other.bits), false),
            Opcode::Mul => (
                self.bits.product(other.bits),
                cannot_wrap && self.is_non_zero() && other.is_non_zero(),
            ),
            _ => {
                // No valid amount shifts the lowest bit out.
                let is_odd = self.bits.one & 1 != 0;
                (
                    self.bits_shifted_left(other),
                    is_odd || (cannot_wrap && self.is_non_zero()),
                )
            }
        };
        let mut result = IntFacts::of_exact_results(
            self.width(),
            self.exact_results(opcode, other),
            bits,
            flags,
        )?;
        result.note_non_zero(is_non_zero);
        Ok(result)
    }

    #[inline]
    fn bits_shifted_left(&self, amount: &IntFacts) -> KnownBits {
        let ShiftAmounts { least, most } = amount.shift_amounts();
        if least == most {
            self.bits
                .moved(|bits| bits << least)
                .intersection(KnownBits::low_zeros(least))
        } else {
            KnownBits::low_zeros(self.trailing_zeros() + least)
        }
    }

    #[inline]
    fn bitwise(&self, opcode: Opcode, other: &IntFacts) -> IntFacts {
        let mut result = IntFacts::any(self.width());
        // Where both operands repeat their sign bit, so does the result.
        let sign_copies = self.sign_bits().min(other.sign_bits()) - 1;
        result.smin >>= sign_copies;
        result.smax >>= sign_copies;
        match opcode {
            Opcode::And => {
                result.bits = self.bits.and(other.bits);
                result.umax = self.umax.min(other.umax);
            }
            Opcode::Or => {
                result.bits = self.bits.or(other.bits);
                result.umin = self.umin.max(other.umin);
                result.umax = self.umax.saturating_add(other.umax);
            }
            _ => result.bits = self.bits.xor(other.bits),
        }
        result
    }

    #[inline]
    fn shifted_right(&self, opcode: Opcode, flags: Flags, amount: &IntFacts) -> IntFacts {
        let ShiftAmounts { least, most } = amount.shift_amounts();
        let mut result = IntFacts::any(self.width());
        if opcode == Opcode::LShr {
            result.umin = self.umin >> most;
            result.umax = self.umax >> least;
        } else {
            result.smin = (self.smin >> least).min(self.smin >> most);
            result.smax = (self.smax >> least).max(self.smax >> most);
        }
        // The bits that are shifted in follow from the ranges.
        result.bits = if least == most {
            self.bits.moved(|bits| bits >> least)
        } else {
            KnownBits::low_zeros(self.trailing_zeros().saturating_sub(most))
        };
        result.note_non_zero(flags.contains(Flags::EXACT) && self.is_non_zero());
        result
    }

    /// A division by zero is undefined behaviour, so a divisor that may be zero is taken to be one
    /// or more.
    fn quotient(&self, opcode: Opcode, flags: Flags, divisor: &IntFacts) -> IntFacts {
        let mut result = IntFacts::any(self.width());
        if opcode == Opcode::UDiv || (self.is_non_negative() && divisor.is_non_negative()) {
            result.umin = self.umin / divisor.umax.max(1);
            result.umax = self.umax / divisor.umin.max(1);
        } else if divisor.is_non_negative() {
            let (least, most) = (divisor.smin.max(1), divisor.smax.max(1));
            result.smin = (self.smin / least).min(self.smin / most);
            result.smax = (self.smax / least).max(self.smax / most);
        } else {
            let magnitude = self.smin.saturating_abs().max(self.smax);
            result.smin = self.smin.min(-magnitude);
            result.smax = magnitude;
        }
        if flags.contains(Flags::EXACT) {
            let most_divisor_zeros = divisor.bits.one.trailing_zeros();
            result.bits =
                KnownBits::low_zeros(self.trailing_zeros().saturating_sub(most_divisor_zeros));
            result.note_non_zero(self.is_non_zero());
        }
        result
    }

    fn remainder(&self, opcode: Opcode, divisor: &IntFacts) -> IntFacts {
        let mut result = IntFacts::any(self.width());
        if opcode == Opcode::URem || (self.is_non_negative() && divisor.is_non_negative()) {
            result.umax = self.umax.min(divisor.umax.saturating_sub(1));
        } else {
            // It has the sign of the dividend, and is smaller than either operand.
            let largest = divisor.largest_magnitude().saturating_sub(1) as i64;
            result.smin = self.smin.clamp(-largest, 0);
            result.smax = self.smax.clamp(0, largest);
        }
        // Taking away multiples of the divisor changes no bit below its lowest.
        result.bits = self.bits.masked(low_mask(divisor.trailing_zeros()));
        result
    }

    /// The greatest absolute value of the signed numbers.
    pub(super) fn largest_magnitude(&self) -> u64 {
        self.smin.unsigned_abs().max(self.smax.unsigned_abs())
    }
}

/// Casts.
impl IntFacts {
    /// `width` is at least that of the set.
    #[inline]
    pub fn zext(&self, width: u32) -> IntFacts {
        if width == self.width() {
            return *self;
        }
        let any = IntFacts::any(width);
        let bits = KnownBits {
            zero: self.bits.zero | (any.mask() & !self.mask()),
            one: self.bits.one,
        };
        IntFacts {
            bits,
            smin: self.umin as i64,
            smax: self.umax as i64,
            width: any.width,
            ..*self
        }
    }

    /// `width` is at least that of the set.
    #[inline]
    pub fn sext(&self, width: u32) -> IntFacts {
        let any = IntFacts::any(width);
        let extend = |bits: u64| self.sign_extend(bits) as u64 & any.mask();
        let bits = self.bits.moved(extend);
        IntFacts {
            bits,
            umin: extend(self.umin),
            umax: extend(self.umax),
            width: any.width,
            ..*self
        }
    }

    /// `width` is less than that of the set.
    pub fn trunc(&self, width: u32, flags: Flags) -> Inferred {
        let numbers = ExactResults {
            unsigned: Span::unsigned(self),
            signed: Span::signed(self),
        };
        let mut result = IntFacts::of_exact_results(width, numbers, self.bits, flags)?;
        result.note_non_zero(flags.intersects(Flags::NO_WRAP) && self.is_non_zero());
        result.tightened()
    }
}
