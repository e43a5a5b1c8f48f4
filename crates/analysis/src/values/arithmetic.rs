//! What operations make of [`Known`] sets. Results that would be poison are left out.

use planish_ir::{Flags, IntPredicate, Intrinsic, Opcode};

use super::{Known, low_mask};

/// The least and the greatest result of an operation on whole numbers. It saturates.
type Span = (i128, i128);

/// The part of `span` that a type which starts at `least` can show: cut off, or wrapped around.
#[inline]
fn fit((low, high): Span, least: i128, width: u32, cannot_wrap: bool) -> Span {
    let greatest = least + i128::from(low_mask(width));
    if cannot_wrap || (low >= least && high <= greatest) {
        return (low.clamp(least, greatest), high.clamp(least, greatest));
    }
    let laps = |bound: i128| bound.saturating_sub(least) >> width;
    if laps(low) == laps(high) && laps(low).abs() == 1 {
        (low - (laps(low) << width), high - (laps(low) << width))
    } else {
        (least, greatest)
    }
}

fn product((a, b): (i64, i64), (c, d): Span) -> Span {
    let corners = [i128::from(a) * c, i128::from(a) * d, i128::from(b) * c, i128::from(b) * d];
    corners.iter().fold((i128::MAX, i128::MIN), |(low, high), &corner| (low.min(corner), high.max(corner)))
}

impl Known {
    /// The least and the greatest of these numbers that is a valid shift amount.
    #[inline]
    fn shift_amounts(&self) -> (u32, u32) {
        let limit = u64::from(self.width - 1);
        (self.umin.min(limit) as u32, self.umax.min(limit) as u32)
    }

    /// The unsigned and the signed span of a sum, a difference, a product or a left shift.
    #[inline]
    fn spans(&self, opcode: Opcode, other: &Known) -> [Span; 2] {
        let [a, b, c, d] = [self.umin, self.umax, other.umin, other.umax].map(i128::from);
        let [e, f, g, h] = [self.smin, self.smax, other.smin, other.smax].map(i128::from);
        match opcode {
            Opcode::Add => [(a + c, b + d), (e + g, f + h)],
            Opcode::Sub => [(a - d, b - c), (e - h, f - g)],
            Opcode::Mul => {
                [(a.saturating_mul(c), b.saturating_mul(d)), product((self.smin, self.smax), (g, h))]
            }
            _ => {
                let (least, most) = other.shift_amounts();
                [(a << least, b << most), product((self.smin, self.smax), (1 << least, 1 << most))]
            }
        }
    }

    /// The flags that an `add`, `sub`, `mul` or `shl` of these operands could carry.
    #[inline]
    pub fn no_wrap(&self, opcode: Opcode, other: &Known) -> Flags {
        let ([unsigned, signed], any) = (self.spans(opcode, other), Known::any(self.width));
        Flags::NUW.when(unsigned.0 >= 0 && unsigned.1 <= any.umax.into())
            | Flags::NSW.when(signed.0 >= any.smin.into() && signed.1 <= any.smax.into())
    }

    /// The flags that would always make an `add`, `sub`, `mul` or `shl` of these operands poison.
    pub fn always_wraps(&self, opcode: Opcode, other: &Known) -> Flags {
        let ([unsigned, signed], any) = (self.spans(opcode, other), Known::any(self.width));
        Flags::NUW.when(unsigned.1 < 0 || unsigned.0 > any.umax.into())
            | Flags::NSW.when(signed.1 < any.smin.into() || signed.0 > any.smax.into())
    }

    /// The result of an integer binary operation.
    pub fn binary(&self, opcode: Opcode, flags: Flags, other: &Known) -> Known {
        match opcode {
            Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl => self.wrapping(opcode, flags, other),
            Opcode::And | Opcode::Or | Opcode::Xor => self.bitwise(opcode, other),
            Opcode::LShr | Opcode::AShr => self.shifted_right(opcode, flags, other),
            _ => self.divided(opcode, flags, other),
        }
        .tightened()
    }

    #[inline]
    fn wrapping(&self, opcode: Opcode, flags: Flags, other: &Known) -> Known {
        let (width, mask) = (self.width, self.mask());
        let (zero, one) = match opcode {
            Opcode::Add => self.sum_bits(other.zero, other.one, 0),
            Opcode::Sub => self.sum_bits(other.one, other.zero, 1),
            Opcode::Mul => self.product_bits(other),
            _ => match other.shift_amounts() {
                (least, most) if least == most => (self.zero << least | low_mask(least), self.one << least),
                (least, _) => (low_mask(self.trailing_zeros() + least), 0),
            },
        };
        let [unsigned, signed] = self.spans(opcode, other);
        let (umin, umax) = fit(unsigned, 0, width, flags.contains(Flags::NUW));
        let (smin, smax) = fit(signed, Known::any(width).smin.into(), width, flags.contains(Flags::NSW));
        let keeps_a_bit = match opcode {
            Opcode::Shl => self.one & 1 != 0 || flags.intersects(Flags::NO_WRAP) && self.is_non_zero(),
            Opcode::Mul => flags.intersects(Flags::NO_WRAP) && self.is_non_zero() && other.is_non_zero(),
            _ => false,
        };
        Known {
            zero: zero & mask,
            one: one & mask,
            umin: (umin as u64).max(keeps_a_bit.into()),
            umax: umax as u64,
            smin: smin as i64,
            smax: smax as i64,
            width,
        }
    }

    /// A bit of a sum is known where both operands and the carry are. The least and the greatest sum
    /// show the carries.
    #[inline]
    fn sum_bits(&self, zero: u64, one: u64, carry: u64) -> (u64, u64) {
        let least = self.one.wrapping_add(one).wrapping_add(carry);
        let greatest = (!self.zero).wrapping_add(!zero).wrapping_add(carry);
        let known = (self.zero | self.one) & (zero | one) & !(least ^ greatest);
        (!least & known, least & known)
    }

    fn product_bits(&self, other: &Known) -> (u64, u64) {
        let known_low = |side: &Known| (side.zero | side.one).trailing_ones();
        let count = (known_low(self) + other.trailing_zeros()).min(known_low(other) + self.trailing_zeros());
        let low = self.one.wrapping_mul(other.one);
        (!low & low_mask(count), low & low_mask(count))
    }

    #[inline]
    fn bitwise(&self, opcode: Opcode, other: &Known) -> Known {
        let mut result = Known::any(self.width);
        let copies = self.sign_bits().min(other.sign_bits()) - 1;
        (result.smin, result.smax) = (result.smin >> copies, result.smax >> copies);
        match opcode {
            Opcode::And => {
                (result.zero, result.one) = (self.zero | other.zero, self.one & other.one);
                result.umax = self.umax.min(other.umax);
            }
            Opcode::Or => {
                (result.zero, result.one) = (self.zero & other.zero, self.one | other.one);
                (result.umin, result.umax) =
                    (self.umin.max(other.umin), self.umax.saturating_add(other.umax));
            }
            _ if other.one == self.mask() => return other.wrapping(Opcode::Sub, Flags::NONE, self),
            _ => {
                result.zero = self.zero & other.zero | self.one & other.one;
                result.one = self.zero & other.one | self.one & other.zero;
            }
        }
        result
    }

    #[inline]
    fn shifted_right(&self, opcode: Opcode, flags: Flags, amount: &Known) -> Known {
        let ((least, most), mask) = (amount.shift_amounts(), self.mask());
        let mut result = Known::any(self.width);
        if opcode == Opcode::LShr {
            (result.umin, result.umax) = (self.umin >> most, self.umax >> least);
        } else {
            result.smin = (self.smin >> least).min(self.smin >> most);
            result.smax = (self.smax >> least).max(self.smax >> most);
        }
        if least == most {
            (result.zero, result.one) = ((self.zero >> least) & mask, (self.one >> least) & mask);
        } else {
            result.zero = low_mask(self.trailing_zeros().saturating_sub(most));
        }
        result.umin = result.umin.max((flags.contains(Flags::EXACT) && self.is_non_zero()).into());
        result
    }

    fn divided(&self, opcode: Opcode, flags: Flags, divisor: &Known) -> Known {
        let mut result = Known::any(self.width);
        let is_unsigned = matches!(opcode, Opcode::UDiv | Opcode::URem)
            || self.is_non_negative() && divisor.is_non_negative();
        match (matches!(opcode, Opcode::UDiv | Opcode::SDiv), is_unsigned) {
            (true, true) => {
                result.umin = self.umin / divisor.umax.max(1);
                result.umax = self.umax / divisor.umin.max(1);
            }
            (true, false) if divisor.is_non_negative() => {
                let (least, most) = (divisor.smin.max(1), divisor.smax.max(1));
                result.smin = (self.smin / least).min(self.smin / most);
                result.smax = (self.smax / least).max(self.smax / most);
            }
            (true, false) => {
                let magnitude = self.smin.saturating_abs().max(self.smax);
                (result.smin, result.smax) = (self.smin.min(-magnitude), magnitude);
            }
            (false, true) => result.umax = self.umax.min(divisor.umax.saturating_sub(1)),
            (false, false) => {
                let magnitude = divisor.smin.unsigned_abs().max(divisor.smax.unsigned_abs());
                let greatest = magnitude.saturating_sub(1) as i64;
                (result.smin, result.smax) = (self.smin.clamp(-greatest, 0), self.smax.clamp(0, greatest));
            }
        }
        if matches!(opcode, Opcode::URem | Opcode::SRem) {
            let kept = low_mask(divisor.trailing_zeros());
            (result.zero, result.one) = (self.zero & kept, self.one & kept);
        } else if flags.contains(Flags::EXACT) {
            result.umin = result.umin.max(self.is_non_zero().into());
            let twos = divisor.one.trailing_zeros();
            result.zero = low_mask(self.trailing_zeros().saturating_sub(twos));
        }
        result
    }

    /// Zero-extended or truncated.
    #[inline]
    pub fn zext(&self, width: u32) -> Known {
        if width < self.width {
            return self.truncated(width, Flags::NONE);
        } else if width == self.width {
            return *self;
        }
        let zero = self.zero | low_mask(width) & !self.mask();
        Known { zero, smin: self.umin as i64, smax: self.umax as i64, width, ..*self }
    }

    /// Sign-extended or truncated.
    #[inline]
    pub fn sext(&self, width: u32) -> Known {
        if width < self.width {
            return self.truncated(width, Flags::NONE);
        }
        let [zero, one, umin, umax] = [self.zero, self.one, self.umin, self.umax]
            .map(|bits| self.signed(bits) as u64 & low_mask(width));
        Known { zero, one, umin, umax, width, ..*self }
    }

    pub fn truncated(&self, width: u32, flags: Flags) -> Known {
        let any = Known::any(width);
        let (umin, umax) = fit((self.umin.into(), self.umax.into()), 0, width, flags.contains(Flags::NUW));
        let (smin, smax) =
            fit((self.smin.into(), self.smax.into()), any.smin.into(), width, flags.contains(Flags::NSW));
        Known {
            zero: self.zero & any.umax,
            one: self.one & any.umax,
            umin: (umin as u64).max((flags.intersects(Flags::NO_WRAP) && self.is_non_zero()).into()),
            umax: umax as u64,
            smin: smin as i64,
            smax: smax as i64,
            width,
        }
        .tightened()
    }

    /// The result of an intrinsic whose first argument is this, and whose second is `other`. For those
    /// with a flag as their second argument, `other` is that flag.
    pub(super) fn intrinsic(&self, intrinsic: Intrinsic, other: &Known) -> Option<Known> {
        let (width, unused) = (self.width, 64 - self.width);
        let count = |least: u32, most: u32| Known::unsigned_between(width, least.into(), most.into());
        let extreme = |predicate| match self.compare(predicate, other) {
            Some(first) => *if first { self } else { other },
            None => self.union(other).satisfying(predicate, self).satisfying(predicate, other),
        };
        // The flag of a count says that zero gives poison.
        let most_zeros = || width - u32::from(other.one == 1 || self.is_non_zero());
        Some(match intrinsic {
            Intrinsic::UMin => extreme(IntPredicate::Ule),
            Intrinsic::UMax => extreme(IntPredicate::Uge),
            Intrinsic::SMin => extreme(IntPredicate::Sle),
            Intrinsic::SMax => extreme(IntPredicate::Sge),
            Intrinsic::Abs => {
                let most = self.smin.unsigned_abs().max(self.smax.unsigned_abs());
                let limit = self.sign_bit() - u64::from(other.one == 1);
                let size = Known::unsigned_between(width, self.is_non_zero().into(), most.min(limit));
                let lowest = low_mask(self.trailing_zeros() + 1);
                size.intersection(&Known::with_bits(width, self.zero & lowest, self.one & lowest))
            }
            Intrinsic::CtPop => {
                count(self.one.count_ones().max(self.is_non_zero().into()), self.possible().count_ones())
            }
            Intrinsic::Ctlz => {
                count(self.leading_zeros(), (self.umin.leading_zeros() - unused).min(most_zeros()))
            }
            Intrinsic::Cttz => count(self.trailing_zeros(), self.one.trailing_zeros().min(most_zeros())),
            Intrinsic::BSwap => self.permuted(|bits| bits.swap_bytes() >> unused),
            Intrinsic::BitReverse => self.permuted(|bits| bits.reverse_bits() >> unused),
            Intrinsic::UAddSat => self.saturating(Opcode::Add, false, other),
            Intrinsic::USubSat => self.saturating(Opcode::Sub, false, other),
            Intrinsic::SAddSat => self.saturating(Opcode::Add, true, other),
            Intrinsic::SSubSat => self.saturating(Opcode::Sub, true, other),
            _ => return None,
        })
    }

    fn permuted(&self, permute: impl Fn(u64) -> u64) -> Known {
        let umin = self.is_non_zero().into();
        Known { zero: permute(self.zero), one: permute(self.one), umin, ..Known::any(self.width) }.tightened()
    }

    fn saturating(&self, opcode: Opcode, is_signed: bool, other: &Known) -> Known {
        let ([unsigned, signed], width) = (self.spans(opcode, other), self.width);
        if is_signed {
            let (smin, smax) = fit(signed, Known::any(width).smin.into(), width, true);
            Known::signed_between(width, smin as i64, smax as i64)
        } else {
            let (umin, umax) = fit(unsigned, 0, width, true);
            Known::unsigned_between(width, umin as u64, umax as u64)
        }
    }

    /// Every value that a variable takes which starts in this set, and to which an operation with
    /// the constant `step` on the right is applied any number of times.
    ///
    /// Each bound that is kept is kept by that operation alone, so steps of several kinds may be chained.
    /// The result is not tightened, for that reason.
    pub(super) fn iterated(&self, opcode: Opcode, flags: Flags, step: &Known) -> Known {
        let mut result = Known::any(self.width);
        let (nuw, nsw) = (flags.contains(Flags::NUW), flags.contains(Flags::NSW));
        match opcode {
            Opcode::Add => {
                let kept = low_mask(step.trailing_zeros().min((self.zero | self.one).trailing_ones()));
                (result.zero, result.one) = (self.zero & kept, self.one & kept);
                result.umin = if nuw { self.umin } else { 0 };
                if nsw && step.is_non_negative() {
                    result.smin = self.smin;
                } else if nsw {
                    result.smax = self.smax;
                }
            }
            Opcode::Mul | Opcode::Shl => {
                let grows = opcode == Opcode::Shl || step.smin > 0;
                result.zero = low_mask(self.trailing_zeros());
                if grows && (nuw || nsw) {
                    result.umin = if nuw { self.umin } else { self.umin.min(1) };
                }
                if grows && nsw && self.is_non_negative() {
                    result.smin = self.smin;
                }
            }
            Opcode::LShr | Opcode::UDiv | Opcode::URem | Opcode::And => result.umax = self.umax,
            Opcode::AShr => (result.smin, result.smax) = (self.smin.min(0), self.smax.max(-1)),
            _ => {}
        }
        result
    }
}
