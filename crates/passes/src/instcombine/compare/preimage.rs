//! Turns a comparison of `f(x)` with a constant into one of `x`, where `f` rises or falls
//! throughout.
//!
//! ```text
//! %q = udiv i32 %x, 10
//! %c = icmp ult i32 %q, 7          %c = icmp ult i32 %x, 70
//! ```
//!
//! `f` is taken on whole numbers, without wrapping: where that differs, the instruction is poison.
//! The values of `x` that pass are then an interval, whose ends are found by bisection.

use std::ops::{Range, RangeInclusive};

use planish_analysis::{IntFacts, Region};
use planish_ir::{Code, Flags, InstId, Int, IntPredicate, Intrinsic, Op, Opcode, Value, View};

use crate::instcombine::{Combiner, Rewrite};

/// How the bits of an integer are read as a whole number.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Unsigned,
    Signed,
}

impl Reading {
    fn number(self, int: Int) -> i128 {
        match self {
            Reading::Unsigned => int.unsigned() as i128,
            Reading::Signed => int.signed(),
        }
    }

    fn bounds(self, known: &IntFacts) -> RangeInclusive<i128> {
        match self {
            Reading::Unsigned => known.umin().into()..=known.umax().into(),
            Reading::Signed => known.smin().into()..=known.smax().into(),
        }
    }

    /// Whether an instruction with these flags is poison if its result does not fit.
    fn cannot_wrap(self, flags: Flags) -> bool {
        match self {
            Reading::Unsigned => flags.contains(Flags::NUW),
            Reading::Signed => flags.contains(Flags::NSW),
        }
    }
}

/// A function of one operand, given the constant that is the other.
struct Monotone {
    source: Value,
    /// How the operand is read, if not as the result is.
    source_reading: Option<Reading>,
    /// The greatest operand that does not give poison.
    max_source: i128,
    /// Whether it divides by the constant, and is poison if that leaves a remainder.
    is_exact: bool,
    constant: i128,
    /// Takes the operand and the constant.
    apply: fn(i128, i128) -> i128,
}

impl Monotone {
    fn new(source: Value, constant: i128, apply: fn(i128, i128) -> i128) -> Monotone {
        Monotone {
            source,
            source_reading: None,
            max_source: i128::MAX,
            is_exact: false,
            constant,
            apply,
        }
    }

    fn identity(source: Value) -> Monotone {
        Monotone::new(source, 0, |x, _| x)
    }

    /// A division that rounds down.
    fn quotient(source: Value, divisor: i128, flags: Flags) -> Monotone {
        Monotone {
            is_exact: flags.contains(Flags::EXACT),
            ..Monotone::new(source, divisor, i128::div_euclid)
        }
    }

    /// A constant of `width` bits that is shifted by the operand.
    fn shift(amount: Value, width: u32, constant: i128, apply: fn(i128, i128) -> i128) -> Monotone {
        Monotone {
            max_source: i128::from(width) - 1,
            ..Monotone::new(amount, constant, apply).of_unsigned()
        }
    }

    fn of_unsigned(self) -> Monotone {
        Monotone {
            source_reading: Some(Reading::Unsigned),
            ..self
        }
    }

    /// The operands in `domain` whose result is in `wanted`. Beyond `results`, which are those of
    /// its type, a result saturates or is poison.
    fn operands_giving(
        &self,
        wanted: &RangeInclusive<i128>,
        domain: &RangeInclusive<i128>,
        results: &RangeInclusive<i128>,
    ) -> Range<i128> {
        let result =
            |x: i128| (self.apply)(x, self.constant).clamp(*results.start(), *results.end());
        if result(*domain.start()) <= result(*domain.end()) {
            let start = bisect(domain, |x| result(x) >= *wanted.start());
            start..bisect(domain, |x| result(x) > *wanted.end())
        } else {
            let start = bisect(domain, |x| result(x) <= *wanted.end());
            start..bisect(domain, |x| result(x) < *wanted.start())
        }
    }
}

/// That a value is in a region.
struct Test {
    value: Value,
    region: Region,
}

/// The first number in `domain` for which `test` holds, or the one after its end. The test must
/// hold of all later numbers too.
fn bisect(domain: &RangeInclusive<i128>, test: impl Fn(i128) -> bool) -> i128 {
    let mut start = *domain.start();
    let mut end = domain.end() + 1;
    while start < end {
        let middle = start + (end - start) / 2;
        if test(middle) {
            end = middle;
        } else {
            start = middle + 1;
        }
    }
    start
}

/// The simplest region that has `passing`, and no other number of `domain`.
fn region_within(
    passing: Range<i128>,
    domain: RangeInclusive<i128>,
    reading: Reading,
    width: u32,
) -> Region {
    let int = |number: i128| Int::from_signed(width, number);
    let region = |predicate: IntPredicate, number: i128| Region::of(predicate, int(number));
    let is_signed = reading == Reading::Signed;
    let (least, greatest) = domain.into_inner();
    let has_least = passing.start == least;
    let has_greatest = passing.end > greatest;
    if passing.is_empty() {
        Region::Empty
    } else if has_least && has_greatest {
        Region::Full
    } else if passing.start + 1 == passing.end {
        region(IntPredicate::Eq, passing.start)
    } else if has_least && passing.end == greatest {
        region(IntPredicate::Ne, greatest)
    } else if has_greatest && passing.start == least + 1 {
        region(IntPredicate::Ne, least)
    } else if has_least {
        region(IntPredicate::Ult.with_sign(is_signed), passing.end)
    } else if has_greatest {
        region(IntPredicate::Uge.with_sign(is_signed), passing.start)
    } else {
        Region::Between {
            start: int(passing.start),
            end: int(passing.end),
        }
    }
}

/// Which instructions are monotone, if their result is read in a given way.
impl Combiner<'_, '_> {
    fn as_monotone(&self, inst: InstId, reading: Reading) -> Option<Monotone> {
        let op = self.f.op(inst);
        match self.f.view(inst) {
            View::Cast { opcode, value } => match opcode {
                Opcode::ZExt => Some(Monotone::identity(value).of_unsigned()),
                Opcode::SExt if reading == Reading::Signed => Some(Monotone::identity(value)),
                Opcode::Trunc if reading.cannot_wrap(op.flags) => Some(Monotone::identity(value)),
                _ => None,
            },
            View::Binary { lhs, rhs, .. } => match self.int(rhs) {
                Some(constant) => monotone_in_left(op, lhs, constant, reading),
                None => monotone_in_right(op, self.int(lhs)?, rhs, reading),
            },
            View::Call {
                args: &[source, second],
                ..
            } => self.as_monotone_intrinsic(inst, source, self.int(second)?, reading),
            _ => None,
        }
    }

    fn as_monotone_intrinsic(
        &self,
        call: InstId,
        source: Value,
        second: Int,
        reading: Reading,
    ) -> Option<Monotone> {
        use Intrinsic::*;
        use Reading::{Signed, Unsigned};
        let apply: fn(i128, i128) -> i128 = match (self.f.intrinsic(call)?, reading) {
            (UMin, Unsigned) | (SMin, Signed) => i128::min,
            (UMax, Unsigned) | (SMax, Signed) => i128::max,
            (UAddSat, Unsigned) | (SAddSat, Signed) => |x, c| x + c,
            (USubSat, Unsigned) | (SSubSat, Signed) => |x, c| x - c,
            (Ctlz, Unsigned) => {
                let zeros =
                    |x: i128, width: i128| width - i128::from(i128::BITS - x.leading_zeros());
                return Some(Monotone::new(source, self.width(source).into(), zeros));
            }
            _ => return None,
        };
        Some(Monotone::new(source, reading.number(second), apply))
    }
}

/// `x op constant`.
fn monotone_in_left(op: Op, x: Value, constant: Int, reading: Reading) -> Option<Monotone> {
    let is_signed = reading == Reading::Signed;
    let cannot_wrap = reading.cannot_wrap(op.flags);
    let number = reading.number(constant);
    let power_of_two = || Some(1 << constant.shift_amount()?);
    Some(match op.opcode {
        Opcode::Add if cannot_wrap => Monotone::new(x, number, |x, c| x + c),
        Opcode::Mul if cannot_wrap => Monotone::new(x, number, i128::saturating_mul),
        Opcode::Shl if cannot_wrap => Monotone::new(x, power_of_two()?, i128::saturating_mul),
        // A real shift clears the sign bit, so the result reads the same either way.
        Opcode::LShr if !is_signed || number != 0 => {
            Monotone::quotient(x, power_of_two()?, op.flags).of_unsigned()
        }
        Opcode::AShr if is_signed => Monotone::quotient(x, power_of_two()?, op.flags),
        Opcode::UDiv if !is_signed && number > 0 => Monotone::quotient(x, number, op.flags),
        Opcode::SDiv if is_signed && number > 0 && op.flags.contains(Flags::EXACT) => {
            Monotone::quotient(x, number, op.flags)
        }
        Opcode::SDiv if is_signed && number != 0 => Monotone::new(x, number, |x, c| x / c),
        // These round down and up to a multiple of a power of two, or to one less.
        Opcode::And if (!constant).is_low_mask() && !constant.is_zero() => {
            Monotone::new(x, constant.signed(), |x, c| x & c)
        }
        Opcode::Or if constant.is_low_mask() && !constant.is_all_ones() => {
            Monotone::new(x, number, |x, c| x | c)
        }
        _ => return None,
    })
}

/// `constant op x`.
fn monotone_in_right(op: Op, constant: Int, x: Value, reading: Reading) -> Option<Monotone> {
    let is_signed = reading == Reading::Signed;
    let cannot_wrap = reading.cannot_wrap(op.flags);
    let number = reading.number(constant);
    let width = constant.width();
    Some(match op.opcode {
        Opcode::Sub if cannot_wrap => Monotone::new(x, number, |x, c| c - x),
        Opcode::Shl if cannot_wrap || (!is_signed && number == 1) => {
            Monotone::shift(x, width, number, |x, c| c << x)
        }
        Opcode::LShr if number >= 0 => Monotone::shift(x, width, number, |x, c| c >> x),
        Opcode::AShr if is_signed => Monotone::shift(x, width, number, |x, c| c >> x),
        Opcode::UDiv if !is_signed => Monotone::new(x, number, |x, c| c / x.max(1)),
        _ => return None,
    })
}

/// Finding the operands that pass.
impl Combiner<'_, '_> {
    /// Rewrites the test of whether `value` is in `region` as one comparison of an operand.
    pub(super) fn compare_operand(&mut self, value: Value, region: Region) -> Rewrite {
        let inst = self.f.as_inst(value)?;
        let opcode = self.f.opcode(inst);
        if !opcode.is_int_binary() && !opcode.is_cast() && opcode != Opcode::Call {
            return None;
        }
        let (own_reading, other_reading) = if self.f.op(self.at).int_predicate().is_signed() {
            (Reading::Signed, Reading::Unsigned)
        } else {
            (Reading::Unsigned, Reading::Signed)
        };
        let needs_no_addition = |test: &Test| match test.region.as_comparison() {
            Some((_, _, offset)) => offset.is_zero(),
            None => true,
        };
        let by_reading = |reading| self.undo_monotone(inst, region, reading);
        let test = by_reading(own_reading)
            .filter(needs_no_addition)
            .or_else(|| self.undo_wrapping(inst, region).filter(needs_no_addition))
            .or_else(|| by_reading(other_reading).filter(needs_no_addition))?;
        Some(self.test_region(test.value, test.region))
    }

    /// Whether a shifted number is also chosen or bounded. A comparison of the number itself may then become
    /// part of a minimum or a maximum, as in `r = x >> 8; r < 0 ? 0 : r > 255 ? 255 : r`.
    pub(super) fn may_be_clamped(&self, value: Value) -> bool {
        use Intrinsic::{SMax, SMin, UMax, UMin};
        const MAX_USES: usize = 4;
        let f = &*self.f;
        let Some(inst) = f.defined_by(value, Opcode::AShr) else {
            return false;
        };
        let chooses = |user: InstId| match f.opcode(user) {
            Opcode::Select => true,
            // A phi that is shifted on each trip chooses nothing.
            Opcode::Phi => f.operand(inst, 0) != user.into(),
            _ => matches!(f.intrinsic(user), Some(SMin | SMax | UMin | UMax)),
        };
        (2..=MAX_USES).contains(&f.use_count(inst)) && f.users(inst).any(chooses)
    }

    /// An addition or a subtraction that may wrap turns a region into another all the same.
    fn undo_wrapping(&self, inst: InstId, region: Region) -> Option<Test> {
        let View::Binary { opcode, lhs, rhs } = self.f.view(inst) else {
            return None;
        };
        let (value, region) = match (opcode, region) {
            (Opcode::Add, _) => (lhs, region.shifted(-self.int(rhs)?)),
            // To flip the sign bit is to add it.
            (Opcode::Xor, _) if self.int(rhs)?.is_signed_min() => {
                (lhs, region.shifted(self.int(rhs)?))
            }
            (Opcode::Sub, Region::Between { start, end }) => {
                let minuend = self.int(lhs)?;
                let next = minuend + Int::one(minuend.width());
                let mirrored = Region::Between {
                    start: next - end,
                    end: next - start,
                };
                (rhs, mirrored)
            }
            _ => return None,
        };
        Some(Test { value, region })
    }

    fn undo_monotone(&self, inst: InstId, region: Region, reading: Reading) -> Option<Test> {
        let function = self.as_monotone(inst, reading)?;
        Some(Test {
            value: function.source,
            region: self.preimage(&function, region, reading)?,
        })
    }

    /// The operands for which a function lands in `region`.
    fn preimage(&self, function: &Monotone, region: Region, reading: Reading) -> Option<Region> {
        let Region::Between { start, end } = region else {
            return None;
        };
        let width = start.width();
        let wanted = reading.number(start)..=reading.number(end - Int::one(width));
        if wanted.is_empty() {
            // In this reading the region wraps around, so its complement does not.
            let failing = self.preimage(function, region.complement(), reading)?;
            return Some(failing.complement());
        }
        let known = self.known(function.source)?;
        let source_reading = function.source_reading.unwrap_or(reading);
        let (least, greatest) = source_reading.bounds(&known).into_inner();
        let domain = least..=greatest.min(function.max_source);
        // Where it is compared, a shift's amount may be known to be past the limit.
        if domain.is_empty() {
            return None;
        }
        let results = reading.bounds(&IntFacts::any(width));
        let mut passing = function.operands_giving(&wanted, &domain, &results);
        // Of the dividends with one exact quotient, only the multiple is not poison.
        let is_whole_domain = passing.start == least && passing.end > *domain.end();
        if function.is_exact
            && wanted.start() == wanted.end()
            && !is_whole_domain
            && passing.start % function.constant == 0
        {
            passing.end = passing.end.min(passing.start + 1);
        }
        Some(region_within(
            passing,
            domain,
            source_reading,
            known.width(),
        ))
    }
}
