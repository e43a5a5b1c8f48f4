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

use planish_analysis::{IntFacts, Region};
use planish_ir::{Code, Flags, Int, IntPredicate, Intrinsic, Opcode, Value, View};

use crate::instcombine::{Combiner, Rewrite};

/// A function of one operand, given the constant that is the other.
struct Monotone {
    source: Value,
    /// Whether the operand, and whether the result, is read as signed.
    signs: (bool, bool),
    /// The greatest operand that does not give poison, if that is less than all.
    limit: Option<i128>,
    /// Whether only the least operand with each result does not give poison.
    is_exact: bool,
    constant: i128,
    apply: fn(i128, i128) -> i128,
}

/// The first number in `low..=high` for which `test` holds, or `high + 1`. It holds of all after
/// that.
fn bisect(mut low: i128, high: i128, test: impl Fn(i128) -> bool) -> i128 {
    let mut end = high + 1;
    while low < end {
        let middle = low + (end - low) / 2;
        if test(middle) {
            end = middle
        } else {
            low = middle + 1
        }
    }
    low
}

fn bounds(known: &IntFacts, signed: bool) -> (i128, i128) {
    if signed {
        (known.smin().into(), known.smax().into())
    } else {
        (known.umin().into(), known.umax().into())
    }
}

fn read(int: Int, signed: bool) -> i128 {
    if signed {
        int.signed()
    } else {
        int.unsigned() as i128
    }
}

impl Combiner<'_, '_> {
    /// `value` as a monotone function whose result is read as `signed`.
    fn as_monotone(&self, value: Value, signed: bool) -> Option<Monotone> {
        let (flags, width) = (self.flags(value), self.width(value));
        let cannot_wrap = flags.contains(if signed { Flags::NSW } else { Flags::NUW });
        let plain = |source: Value, constant: i128, apply: fn(i128, i128) -> i128| Monotone {
            source,
            signs: (signed, signed),
            limit: None,
            is_exact: false,
            constant,
            apply,
        };
        match self.f.def(value) {
            View::Cast {
                opcode: Opcode::ZExt,
                value,
            } => Some(Monotone {
                signs: (false, signed),
                ..plain(value, 0, |x, _| x)
            }),
            View::Cast {
                opcode: Opcode::SExt,
                value,
            } if signed => Some(plain(value, 0, |x, _| x)),
            View::Cast {
                opcode: Opcode::Trunc,
                value,
            } if cannot_wrap => Some(plain(value, 0, |x, _| x)),
            View::Binary { opcode, lhs, rhs } if let Some(constant) = self.int(rhs) => {
                let (number, power) = (read(constant, signed), || {
                    Some(1 << constant.shift_amount()?)
                });
                let quotient = |divisor: i128| Monotone {
                    is_exact: flags.contains(Flags::EXACT),
                    ..plain(lhs, divisor, i128::div_euclid)
                };
                match opcode {
                    Opcode::Add if cannot_wrap => Some(plain(lhs, number, |x, c| x + c)),
                    Opcode::Mul if cannot_wrap => Some(plain(lhs, number, i128::saturating_mul)),
                    Opcode::Shl if cannot_wrap => Some(plain(lhs, power()?, i128::saturating_mul)),
                    Opcode::LShr if !signed || !constant.is_zero() => Some(Monotone {
                        signs: (false, signed),
                        ..quotient(power()?)
                    }),
                    Opcode::AShr if signed => Some(quotient(power()?)),
                    Opcode::UDiv if !signed && number > 0 => Some(quotient(number)),
                    Opcode::SDiv if signed && number > 0 && flags.contains(Flags::EXACT) => {
                        Some(quotient(number))
                    }
                    Opcode::SDiv if signed && number != 0 => Some(plain(lhs, number, |x, c| x / c)),
                    Opcode::And if (!constant).is_low_mask() && !constant.is_zero() => {
                        Some(plain(lhs, constant.signed(), |x, c| x & c))
                    }
                    Opcode::Or if constant.is_low_mask() && !constant.is_all_ones() => {
                        Some(plain(lhs, number, |x, c| x | c))
                    }
                    _ => None,
                }
            }
            View::Binary { opcode, lhs, rhs } => {
                let number = read(self.int(lhs)?, signed);
                let by_amount = |apply| Monotone {
                    signs: (false, signed),
                    limit: Some(i128::from(width) - 1),
                    ..plain(rhs, number, apply)
                };
                match opcode {
                    Opcode::Sub if cannot_wrap => Some(plain(rhs, number, |x, c| c - x)),
                    Opcode::Shl if cannot_wrap || !signed && number == 1 => {
                        Some(by_amount(|x, c| c << x))
                    }
                    Opcode::LShr if number >= 0 => Some(by_amount(|x, c| c >> x)),
                    Opcode::AShr if signed => Some(by_amount(|x, c| c >> x)),
                    Opcode::UDiv if !signed => Some(plain(rhs, number, |x, c| c / x.max(1))),
                    _ => None,
                }
            }
            View::Call {
                args: &[source, second],
                ..
            } => {
                let constant = read(self.int(second)?, signed);
                match (self.f.as_intrinsic(value)?.0, signed) {
                    (Intrinsic::UMin, false) | (Intrinsic::SMin, true) => {
                        Some(plain(source, constant, i128::min))
                    }
                    (Intrinsic::UMax, false) | (Intrinsic::SMax, true) => {
                        Some(plain(source, constant, i128::max))
                    }
                    (Intrinsic::UAddSat, false) | (Intrinsic::SAddSat, true) => {
                        Some(plain(source, constant, |x, c| x + c))
                    }
                    (Intrinsic::USubSat, false) | (Intrinsic::SSubSat, true) => {
                        Some(plain(source, constant, |x, c| x - c))
                    }
                    (Intrinsic::Ctlz, false) => Some(plain(source, width.into(), |x, width| {
                        width - i128::from(128 - x.leading_zeros())
                    })),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The operands for which `function`, which gives `width` bits, lands in `region`.
    fn preimage(&self, function: &Monotone, region: Region, width: u32) -> Option<Region> {
        let Region::Between { start, end } = region else {
            return None;
        };
        let (source_signed, signed) = function.signs;
        let (first, last) = (read(start, signed), read(end - end.with(1), signed));
        if first > last {
            return Some(
                self.preimage(function, region.complement(), width)?
                    .complement(),
            );
        }
        let known = self.known(function.source)?;
        let ((low, high), (least, greatest)) = (
            bounds(&known, source_signed),
            bounds(&IntFacts::any(width), signed),
        );
        // Where it is compared, a shift's amount may be known to be past the limit.
        let high = Some(high.min(function.limit.unwrap_or(high))).filter(|&high| low <= high)?;
        // Beyond its type, a result saturates or is poison.
        let apply = |x: i128| (function.apply)(x, function.constant).clamp(least, greatest);
        let (from, to) = match apply(low) <= apply(high) {
            true => (
                bisect(low, high, |x| apply(x) >= first),
                bisect(low, high, |x| apply(x) > last),
            ),
            false => (
                bisect(low, high, |x| apply(x) <= last),
                bisect(low, high, |x| apply(x) < first),
            ),
        };
        let number = |x: i128| Int::from_signed(known.width(), x);
        let order = |predicate: IntPredicate, x: i128| {
            Region::of(predicate.with_sign(source_signed), number(x))
        };
        Some(match (from == low, to > high) {
            _ if from >= to => Region::Empty,
            (true, true) => Region::Full,
            _ if from + 1 == to || function.is_exact && first == last && from > low => {
                Region::of(IntPredicate::Eq, number(from))
            }
            _ if function.is_exact && first == last && from % function.constant == 0 => {
                Region::of(IntPredicate::Eq, number(from))
            }
            (true, false) if to == high => Region::of(IntPredicate::Ne, number(high)),
            (false, true) if from == low + 1 => Region::of(IntPredicate::Ne, number(low)),
            (true, false) => order(IntPredicate::Ult, to),
            (false, true) => order(IntPredicate::Uge, from),
            (false, false) => Region::Between {
                start: number(from),
                end: number(to),
            },
        })
    }

    pub(super) fn through_operation(&mut self, value: Value, region: Region) -> Rewrite {
        let inst = self.f.as_inst(value)?;
        let opcode = self.f.opcode(inst);
        if !opcode.is_int_binary() && !opcode.is_cast() && opcode != Opcode::Call {
            return None;
        }
        let is_one_comparison =
            |region: &Region| region.as_comparison().is_none_or(|parts| parts.2.is_zero());
        let wrapped = match self.f.view(inst) {
            View::Binary { opcode, lhs, rhs } => {
                match (opcode, self.int(lhs), self.int(rhs), region) {
                    (Opcode::Add, _, Some(offset), _) => Some((lhs, region.shifted(-offset))),
                    (Opcode::Xor, _, Some(bit), _) if bit.is_signed_min() => {
                        Some((lhs, region.shifted(bit)))
                    }
                    (Opcode::Sub, Some(minuend), _, Region::Between { start, end }) => {
                        let next = minuend + minuend.with(1);
                        Some((
                            rhs,
                            Region::Between {
                                start: next - end,
                                end: next - start,
                            },
                        ))
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        let prefers_signed = self.f.op(self.at).int_predicate().is_signed();
        let monotone = |signed: bool| {
            let function = self.as_monotone(value, signed)?;
            Some((
                function.source,
                self.preimage(&function, region, self.width(value))?,
            ))
        };
        let options = [Some(prefers_signed), None, Some(!prefers_signed)].into_iter();
        let (source, region) = options
            .filter_map(|signed| signed.map_or(wrapped, monotone))
            .find(|option| is_one_comparison(&option.1))?;
        Some(self.in_region(source, region))
    }
}
