//! Floating-point instructions and intrinsics, in the default environment.
//!
//! `float` and `double` use the processor, except where the result is a NaN: those, and the other
//! formats, are computed in software, so that every host gives the same bits.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};
use planish_ir::{Flags, FloatKind, FpClass, Intrinsic, Opcode, low_bits};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::ppc::DoubleDouble;
use rustc_apfloat::{Float as Soft, FloatConvert, Round as Rounding, Status};

use crate::{Failure, Outcome, poison_unless};

/// A floating-point value, by its bits. Equality is that of the bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Float {
    pub kind: FloatKind,
    pub bits: u128,
}

/// Evaluates `$body` with `$name` as the software type of a format.
macro_rules! soft {
    ($kind:expr, $name:ident => $body:expr) => {
        soft!($kind, $name => $body, { type $name = DoubleDouble; $body })
    };
    ($kind:expr, $name:ident => $body:expr, $double_double:expr) => {
        match $kind {
            FloatKind::Half => { type $name = Half; $body }
            FloatKind::BFloat => { type $name = BFloat; $body }
            FloatKind::Float => { type $name = Single; $body }
            FloatKind::Double => { type $name = Double; $body }
            FloatKind::X86Fp80 => { type $name = X87DoubleExtended; $body }
            FloatKind::Fp128 => { type $name = Quad; $body }
            FloatKind::PpcFp128 => $double_double,
        }
    };
}

impl Float {
    #[inline]
    pub fn from_f32(value: f32) -> Float {
        Float {
            kind: FloatKind::Float,
            bits: value.to_bits().into(),
        }
    }

    #[inline]
    pub fn from_f64(value: f64) -> Float {
        Float {
            kind: FloatKind::Double,
            bits: value.to_bits().into(),
        }
    }

    /// The nearest value of a format.
    pub fn nearest(kind: FloatKind, value: f64) -> Float {
        Float::from_f64(value).convert(kind).0
    }

    /// The nearest `double`.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self.kind {
            FloatKind::Float => f32::from_bits(self.bits as u32).into(),
            FloatKind::Double => f64::from_bits(self.bits as u64),
            _ => f64::from_bits(self.convert(FloatKind::Double).0.bits as u64),
        }
    }

    pub fn nan(kind: FloatKind) -> Float {
        Float {
            kind,
            bits: soft!(kind, F => F::NAN.to_bits()),
        }
    }

    #[inline]
    fn with(self, bits: u128) -> Float {
        Float { bits, ..self }
    }

    /// A pair of doubles has the sign of its first, and is negated by negating both.
    #[inline]
    fn sign_bit(self) -> u128 {
        1 << if self.kind == FloatKind::PpcFp128 {
            63
        } else {
            self.kind.bits() - 1
        }
    }

    #[inline]
    pub fn is_negative(self) -> bool {
        self.bits & self.sign_bit() != 0
    }

    #[inline]
    pub fn negated(self) -> Float {
        self.with(self.bits ^ (self.sign_bit() | 1 << (self.kind.bits() - 1)))
    }

    #[inline]
    pub fn with_sign(self, negative: bool) -> Float {
        if self.is_negative() == negative {
            self
        } else {
            self.negated()
        }
    }

    /// The one class that the value is in.
    pub fn class(self) -> FpClass {
        let signed = |negative, positive| {
            if self.is_negative() {
                negative
            } else {
                positive
            }
        };
        soft!(self.kind, F => match F::from_bits(self.bits) {
            value if value.is_nan() => if value.is_signaling() { FpClass::SNAN } else { FpClass::QNAN },
            value if value.is_infinite() => signed(FpClass::NEG_INF, FpClass::POS_INF),
            value if value.is_zero() => signed(FpClass::NEG_ZERO, FpClass::POS_ZERO),
            value if value.is_denormal() => signed(FpClass::NEG_SUBNORMAL, FpClass::POS_SUBNORMAL),
            _ => signed(FpClass::NEG_NORMAL, FpClass::POS_NORMAL),
        })
    }

    pub fn is_nan(self) -> bool {
        FpClass::NAN.contains(self.class())
    }

    pub fn is_zero(self) -> bool {
        FpClass::ZERO.contains(self.class())
    }

    pub fn is_finite(self) -> bool {
        !(FpClass::NAN | FpClass::INF).contains(self.class())
    }

    pub fn is_subnormal(self) -> bool {
        (FpClass::NEG_SUBNORMAL | FpClass::POS_SUBNORMAL).contains(self.class())
    }

    /// `None` if either is a NaN.
    #[inline]
    pub fn order(self, other: Float) -> Option<Ordering> {
        match self.kind {
            FloatKind::Float | FloatKind::Double => self.to_f64().partial_cmp(&other.to_f64()),
            kind => {
                soft!(kind, F => F::from_bits(self.bits).partial_cmp(&F::from_bits(other.bits)))
            }
        }
    }

    /// The nearest value of another format, and whether it is the same number.
    pub fn convert(self, kind: FloatKind) -> (Float, bool) {
        let double = |bits: u128| Float {
            kind: FloatKind::Double,
            bits: bits & low_bits(64),
        };
        if kind == self.kind {
            return (self, true);
        }
        if self.kind == FloatKind::PpcFp128 {
            let [high, low] =
                [self.bits, self.bits >> 64].map(|bits| double(bits).convert(FloatKind::Fp128).0);
            let (result, exact) = if low.is_zero() {
                high
            } else {
                high.arithmetic(Opcode::FAdd, low)
            }
            .convert(kind);
            return (result, exact && low.is_zero());
        }
        if kind == FloatKind::PpcFp128 {
            let (high, exact) = self.convert(FloatKind::Double);
            let rest = || {
                self.arithmetic(Opcode::FSub, high.convert(self.kind).0)
                    .convert(FloatKind::Double)
            };
            let (low, exact) = if exact || !high.is_finite() {
                (double(0), exact)
            } else {
                rest()
            };
            return (
                Float {
                    kind,
                    bits: high.bits | low.bits << 64,
                },
                exact,
            );
        }
        let mut loses_info = false;
        let bits = soft!(self.kind, From => soft!(kind, To => {
            FloatConvert::<To>::convert(From::from_bits(self.bits), &mut loses_info).value.to_bits()
        }, 0), 0);
        (Float { kind, bits }, !loses_info)
    }

    /// An instruction from `fadd` to `frem`, without flags.
    #[inline]
    pub fn arithmetic(self, opcode: Opcode, other: Float) -> Float {
        // A double has over twice the digits of a float, so rounding twice gives the same.
        if matches!(self.kind, FloatKind::Float | FloatKind::Double) {
            let (a, b) = (self.to_f64(), other.to_f64());
            let result = match opcode {
                Opcode::FAdd => a + b,
                Opcode::FSub => a - b,
                Opcode::FMul => a * b,
                Opcode::FDiv => a / b,
                _ => a % b,
            };
            if !result.is_nan() {
                return if self.kind == FloatKind::Float {
                    Float::from_f32(result as f32)
                } else {
                    Float::from_f64(result)
                };
            }
        }
        self.soft_arithmetic(opcode, other).0
    }

    /// The result, and whether it needed no rounding.
    pub fn soft_arithmetic(self, opcode: Opcode, other: Float) -> (Float, bool) {
        soft!(self.kind, F => {
            let (a, b) = (F::from_bits(self.bits), F::from_bits(other.bits));
            let result = match opcode {
                Opcode::FAdd => a + b,
                Opcode::FSub => a - b,
                Opcode::FMul => a * b,
                Opcode::FDiv => a / b,
                _ => a.c_fmod(b),
            };
            (self.with(result.value.to_bits()), result.status == Status::OK)
        })
    }

    /// The value times two to the `exponent`.
    pub fn scaled(self, exponent: i32) -> Float {
        self.with(soft!(self.kind, F => F::from_bits(self.bits).scalbn(exponent).to_bits()))
    }

    /// The fraction in [0.5, 1) and the exponent; the value itself and zero if it is zero or not
    /// finite.
    pub fn frexp(self) -> (Float, i32) {
        let mut exponent = 0;
        let fraction = self
            .with(soft!(self.kind, F => F::from_bits(self.bits).frexp(&mut exponent).to_bits()));
        (fraction, if self.is_finite() { exponent } else { 0 })
    }

    fn rounded(self, mode: Rounding) -> Float {
        self.with(
            soft!(self.kind, F => F::from_bits(self.bits).round_to_integral(mode).value.to_bits()),
        )
    }

    /// The high and the low half of a `ppc_fp128`.
    fn halves(self) -> [Float; 2] {
        [self.bits, self.bits >> 64].map(|bits| Float::from_f64(f64::from_bits(bits as u64)))
    }

    /// Whether this is a `ppc_fp128` that needs both halves. They may lie further apart than the
    /// 106 bits with which the software rounds, divides and takes exponents.
    #[inline]
    pub(crate) fn has_low_half(self) -> bool {
        self.kind == FloatKind::PpcFp128 && !self.halves()[1].is_zero()
    }

    /// The value with its fraction cut off, if it is finite.
    pub fn to_integer(self) -> Option<BigInt> {
        if !self.is_finite() {
            return None;
        }
        if self.kind == FloatKind::PpcFp128 {
            /// Every double is a whole multiple of two to the minus this.
            const SCALE: i32 = 1074;
            let [high, low] = self
                .halves()
                .map(|half| half.convert(FloatKind::Fp128).0.scaled(SCALE).to_integer());
            return Some((high? + low?) / (BigInt::from(1) << SCALE));
        }
        let excess = (self.frexp().1 - 120).max(0);
        let leading =
            soft!(self.kind, F => F::from_bits(self.scaled(-excess).bits).to_i128(128).value);
        Some(BigInt::from(leading) << excess)
    }

    /// The nearest value to an integer.
    pub fn from_integer(kind: FloatKind, value: &BigInt) -> Float {
        if kind == FloatKind::PpcFp128 {
            return Float::pair_from_integer(value);
        }
        let excess = value.bits().saturating_sub(127);
        // The lowest bit stands for all that are cut off, which is all that rounding needs of them.
        let sticky = value.trailing_zeros().is_some_and(|zeros| zeros < excess);
        let leading =
            u128::try_from(value.magnitude() >> excess).unwrap_or_default() | u128::from(sticky);
        let unscaled = Float {
            kind,
            bits: soft!(kind, F => F::from_u128(leading).value.to_bits()),
        };
        unscaled
            .scaled(excess as i32)
            .with_sign(value.sign() == Sign::Minus)
    }

    fn pair_from_integer(value: &BigInt) -> Float {
        let split = |value: &BigInt| {
            let high = Float::from_integer(FloatKind::Double, value);
            let rest = high
                .to_integer()
                .map_or(BigInt::ZERO, |taken| value - taken);
            [high, Float::from_integer(FloatKind::Double, &rest)]
        };
        let [high, low] = split(value);
        // Rounding the low half may make a tie, which the high half has to break towards even.
        let sum = high
            .to_integer()
            .zip(low.to_integer())
            .map(|(high, low)| high + low);
        let [high, low] = sum.map_or([high, low], |sum| split(&sum));
        Float {
            kind: FloatKind::PpcFp128,
            bits: high.bits | low.bits << 64,
        }
    }

    /// Poison if `nnan` or `ninf` rules the value out.
    #[inline]
    pub fn checked(self, flags: Flags) -> Outcome<Float> {
        let allowed = |flag, class: FpClass| !flags.contains(flag) || !class.contains(self.class());
        poison_unless(
            allowed(Flags::NNAN, FpClass::NAN) && allowed(Flags::NINF, FpClass::INF),
            self,
        )
    }
}

/// An intrinsic whose arguments and result have one type.
pub fn intrinsic(intrinsic: Intrinsic, args: &[Float]) -> Outcome<Float> {
    use Intrinsic::*;
    let a = *args.first().ok_or(Failure::Unknown)?;
    let quiet = |value: Float| value.arithmetic(Opcode::FAdd, value);
    Ok(match (intrinsic, &args[1..]) {
        (FAbs, []) => a.with_sign(false),
        (CopySign, [sign]) => a.with_sign(sign.is_negative()),
        (ArithmeticFence, []) => a,
        (Canonicalize, []) if a.is_nan() => quiet(a),
        (Canonicalize, []) => a,
        (Floor | Ceil | Trunc | Round | Rint | NearbyInt | RoundEven, []) if a.has_low_half() => {
            return Err(Failure::Unknown);
        }
        (Floor, []) => a.rounded(Rounding::TowardNegative),
        (Ceil, []) => a.rounded(Rounding::TowardPositive),
        (Trunc, []) => a.rounded(Rounding::TowardZero),
        (Round, []) => a.rounded(Rounding::NearestTiesToAway),
        (Rint | NearbyInt | RoundEven, []) => a.rounded(Rounding::NearestTiesToEven),
        (MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum, &[b]) => match a.order(b) {
            Some(order) => {
                let less = order.then(b.is_negative().cmp(&a.is_negative())).is_lt();
                if less == matches!(intrinsic, MinNum | Minimum | MinimumNum) { a } else { b }
            }
            None => {
                let (nan, other) = if a.is_nan() { (a, b) } else { (b, a) };
                if other.is_nan() || matches!(intrinsic, Minimum | Maximum) { quiet(nan) } else { other }
            }
        },
        (Fma | FMulAdd, [b, c]) => {
            a.with(soft!(a.kind, F => F::from_bits(a.bits).mul_add(F::from_bits(b.bits), F::from_bits(c.bits)).value.to_bits()))
        }
        (_, rest) => through_double(a, host_function(intrinsic, a.to_f64(), rest.first().map(|b| b.to_f64()))?)?,
    })
}

/// A result that was computed as a `double`, in the format of `like`, if that has no more digits.
pub fn through_double(like: Float, result: f64) -> Outcome<Float> {
    match () {
        _ if like.kind.is_wide() => Err(Failure::Unknown),
        _ if result.is_nan() => Ok(Float::nan(like.kind)),
        _ => Ok(Float::nearest(like.kind, result)),
    }
}

fn host_function(intrinsic: Intrinsic, a: f64, b: Option<f64>) -> Outcome<f64> {
    use Intrinsic::*;
    Ok(match (intrinsic, b) {
        (Sqrt, None) => a.sqrt(),
        (Sin, None) => a.sin(),
        (Cos, None) => a.cos(),
        (Tan, None) => a.tan(),
        (ASin, None) => a.asin(),
        (ACos, None) => a.acos(),
        (ATan, None) => a.atan(),
        (SinH, None) => a.sinh(),
        (CosH, None) => a.cosh(),
        (TanH, None) => a.tanh(),
        (Exp, None) => a.exp(),
        (Exp2, None) => a.exp2(),
        (Exp10, None) => 10f64.powf(a),
        (Log, None) => a.ln(),
        (Log2, None) => a.log2(),
        (Log10, None) => a.log10(),
        (ATan2, Some(b)) => a.atan2(b),
        (Pow, Some(b)) => a.powf(b),
        _ => return Err(Failure::Unknown),
    })
}
