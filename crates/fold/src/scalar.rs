//! Operations on one lane, for numbers of any kind. The operands are not poison.

use num_bigint::BigInt;
use planish_ir::{Flags, FloatKind, FpClass, Int, Intrinsic, Op, Opcode, Type};
use smallvec::SmallVec;

use crate::float::{self, Float};
use crate::int;
use crate::{Failure, Outcome, Wide, poison_unless};

/// An integer or a float. An integer is `Wide` exactly if it has more than 128 bits.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Scalar {
    Int(Int),
    Wide(Wide),
    Float(Float),
}

impl Scalar {
    #[inline]
    pub fn bool(truth: bool) -> Scalar {
        Scalar::Int(Int::new(1, truth.into()))
    }

    /// `value` wrapped to an integer type, or the float with those bits.
    pub fn from_bits(ty: Type, value: BigInt) -> Scalar {
        let width = ty
            .int_width()
            .or(ty.float_kind().map(FloatKind::bits))
            .expect("a number type");
        let wide = Wide::new(width, value);
        match (ty.float_kind(), i128::try_from(wide.signed())) {
            (None, Ok(value)) if width <= Int::MAX_WIDTH => {
                Scalar::Int(Int::from_signed(width, value))
            }
            (Some(kind), Ok(value)) => Scalar::Float(Float {
                kind,
                bits: Int::from_signed(width, value).unsigned(),
            }),
            _ => Scalar::Wide(wide),
        }
    }

    /// The integer, or the bits of the float.
    pub fn to_bits(&self, signed: bool) -> BigInt {
        match self {
            Scalar::Int(int) if signed => int.signed().into(),
            Scalar::Int(int) => int.unsigned().into(),
            Scalar::Wide(wide) => wide.exact(signed),
            Scalar::Float(float) => float.bits.into(),
        }
    }

    #[inline]
    fn as_float(&self) -> Option<Float> {
        match *self {
            Scalar::Float(float) => Some(float),
            _ => None,
        }
    }
}

/// An arithmetic instruction, a comparison or a cast between numbers. `ty` is the result's lane
/// type.
#[inline]
pub fn instruction(op: Op, ty: Type, operands: &[Scalar]) -> Outcome<Scalar> {
    let (opcode, flags) = (op.opcode, op.flags);
    match operands {
        [Scalar::Int(a), Scalar::Int(b)] if opcode == Opcode::ICmp => {
            int::compare(op.int_predicate(), flags, a, b).map(Scalar::bool)
        }
        [Scalar::Wide(a), Scalar::Wide(b)] if opcode == Opcode::ICmp => {
            int::compare(op.int_predicate(), flags, a, b).map(Scalar::bool)
        }
        [Scalar::Int(a), Scalar::Int(b)] if opcode.is_int_binary() => {
            int::binary(opcode, flags, a, b).map(Scalar::Int)
        }
        [Scalar::Wide(a), Scalar::Wide(b)] if opcode.is_int_binary() => {
            int::binary(opcode, flags, a, b).map(Scalar::Wide)
        }
        [Scalar::Float(a), Scalar::Float(b)] if opcode == Opcode::FCmp => Ok(Scalar::bool(
            op.float_predicate()
                .accepts(a.checked(flags)?.order(b.checked(flags)?)),
        )),
        [Scalar::Float(a), Scalar::Float(b)] if opcode.is_float_binary() => {
            if opcode == Opcode::FRem && (a.has_low_half() || b.has_low_half()) {
                return Err(Failure::Unknown);
            }
            a.checked(flags)?
                .arithmetic(opcode, b.checked(flags)?)
                .checked(flags)
                .map(Scalar::Float)
        }
        [Scalar::Float(a)] if opcode == Opcode::FNeg => {
            Ok(Scalar::Float(a.checked(flags)?.negated()))
        }
        [value] if opcode.is_cast() => cast(opcode, flags, value, ty),
        _ => Err(Failure::Unknown),
    }
}

/// `trunc`, `zext` or `sext` between integers of at most 128 bits.
#[inline]
pub fn resize(opcode: Opcode, flags: Flags, value: Int, width: u32) -> Outcome<Int> {
    poison_unless(
        int::cast_is_exact(flags, &value, width),
        if opcode == Opcode::SExt {
            value.sext(width)
        } else {
            value.zext(width)
        },
    )
}

fn cast(opcode: Opcode, flags: Flags, value: &Scalar, ty: Type) -> Outcome<Scalar> {
    let width = ty.int_width().unwrap_or(1);
    let exact = match value {
        Scalar::Int(int)
            if matches!(opcode, Opcode::Trunc | Opcode::ZExt | Opcode::SExt)
                && width <= Int::MAX_WIDTH =>
        {
            return resize(opcode, flags, *int, width).map(Scalar::Int);
        }
        Scalar::Int(int) => int::cast_is_exact(flags, int, width),
        Scalar::Wide(wide) => int::cast_is_exact(flags, wide, width),
        Scalar::Float(float) => float.checked(flags).is_ok(),
    };
    let signed = matches!(opcode, Opcode::SExt | Opcode::SiToFp | Opcode::FpToSi);
    let result = match (opcode, value.as_float(), ty.float_kind()) {
        (Opcode::Trunc | Opcode::ZExt | Opcode::SExt | Opcode::Bitcast, ..) => {
            Scalar::from_bits(ty, value.to_bits(signed))
        }
        (Opcode::UiToFp | Opcode::SiToFp, None, Some(kind)) => {
            Scalar::Float(Float::from_integer(kind, &value.to_bits(signed)))
        }
        (Opcode::FpTrunc | Opcode::FpExt, Some(float), Some(kind)) => {
            Scalar::Float(float.convert(kind).0.checked(flags)?)
        }
        (Opcode::FpToUi | Opcode::FpToSi, Some(float), None) => {
            fit(ty, float.to_integer().ok_or(Failure::Poison)?, signed)?
        }
        _ => return Err(Failure::Unknown),
    };
    poison_unless(exact, result)
}

/// The number as an integer of type `ty`; poison if it does not fit.
fn fit(ty: Type, exact: BigInt, signed: bool) -> Outcome<Scalar> {
    let result = Scalar::from_bits(ty, exact.clone());
    poison_unless(result.to_bits(signed) == exact, result)
}

/// The nearest integer of type `ty`; `None` stands for an infinity of the given sign.
fn saturate(ty: Type, exact: Option<BigInt>, negative: bool, signed: bool) -> Scalar {
    exact
        .and_then(|exact| fit(ty, exact, signed).ok())
        .unwrap_or_else(|| {
            let least = if signed {
                BigInt::from(1) << (ty.int_width().unwrap_or(1) - 1)
            } else {
                BigInt::ZERO
            };
            Scalar::from_bits(ty, if negative { least } else { least - 1 })
        })
}

/// An intrinsic that works lane by lane and has one result, of lane type `ty`.
pub fn intrinsic(intrinsic: Intrinsic, flags: Flags, ty: Type, args: &[Scalar]) -> Outcome<Scalar> {
    use Intrinsic::*;
    let floats: SmallVec<[Float; 3]> = args
        .iter()
        .filter_map(Scalar::as_float)
        .map(|arg| arg.checked(flags))
        .collect::<Outcome<_>>()?;
    let small = |arg: &Scalar| {
        i32::try_from(arg.to_bits(true).clamp(i32::MIN.into(), i32::MAX.into())).unwrap_or_default()
    };
    let result = match (intrinsic, args, floats.first()) {
        (SCmp | UCmp, [a, b], _) => {
            let signed = intrinsic == SCmp;
            Scalar::from_bits(ty, (a.to_bits(signed).cmp(&b.to_bits(signed)) as i8).into())
        }
        (
            SMulFix | UMulFix | SMulFixSat | UMulFixSat | SDivFix | UDivFix | SDivFixSat
            | UDivFixSat,
            [a, b, scale],
            _,
        ) => fixed_point(intrinsic, ty, a, b, small(scale) as u32)?,
        (ConvertFromFp16, [Scalar::Int(bits)], _) => cast(
            Opcode::FpExt,
            flags,
            &Scalar::Float(Float {
                kind: FloatKind::Half,
                bits: bits.unsigned(),
            }),
            ty,
        )?,
        (ConvertToFp16, _, Some(a)) => Scalar::Int(Int::new(16, a.convert(FloatKind::Half).0.bits)),
        (IsFpClass, [_, mask], Some(a)) => {
            Scalar::bool(FpClass::from_bits_truncate(small(mask) as u32).contains(a.class()))
        }
        (FpToSiSat | FpToUiSat, _, Some(a)) => saturate(
            ty,
            if a.is_nan() {
                Some(BigInt::ZERO)
            } else {
                a.to_integer()
            },
            a.is_negative(),
            intrinsic == FpToSiSat,
        ),
        (LRound | LLRound | LRint | LLRint, _, Some(&a)) => {
            let rounded = float::intrinsic(
                if matches!(intrinsic, LRound | LLRound) {
                    Round
                } else {
                    Rint
                },
                &[a],
            )?;
            // Out of range, the result is some number and not poison.
            rounded
                .to_integer()
                .and_then(|exact| fit(ty, exact, true).ok())
                .ok_or(Failure::Unknown)?
        }
        (Ldexp, [_, exponent], Some(a)) => Scalar::Float(a.scaled(small(exponent))),
        (PowI, [_, power], Some(&a)) => {
            let power = i32::try_from(power.to_bits(true)).map_err(|_| Failure::Unknown)?;
            Scalar::Float(float::through_double(a, a.to_f64().powf(power.into()))?)
        }
        (_, [Scalar::Float(_), ..], _) if floats.len() == args.len() => {
            Scalar::Float(float::intrinsic(intrinsic, &floats)?)
        }
        (Abs | Ctlz | Cttz, [value, flag], _) => integer_intrinsic(
            intrinsic,
            std::slice::from_ref(value),
            *flag == Scalar::bool(true),
        )?,
        _ => integer_intrinsic(intrinsic, args, false)?,
    };
    result
        .as_float()
        .map_or(Ok(result), |float| float.checked(flags).map(Scalar::Float))
}

fn integer_intrinsic(intrinsic: Intrinsic, args: &[Scalar], flag: bool) -> Outcome<Scalar> {
    let (mut narrow, mut wide) = (SmallVec::<[Int; 3]>::new(), Vec::new());
    for arg in args {
        match arg {
            Scalar::Int(int) => narrow.push(*int),
            Scalar::Wide(int) => wide.push(int.clone()),
            Scalar::Float(_) => {}
        }
    }
    if wide.is_empty() {
        int::intrinsic(intrinsic, &narrow, flag).map(Scalar::Int)
    } else {
        int::intrinsic(intrinsic, &wide, flag).map(Scalar::Wide)
    }
}

/// Rounds towards negative infinity, as LLVM's back ends do.
fn fixed_point(
    intrinsic: Intrinsic,
    ty: Type,
    a: &Scalar,
    b: &Scalar,
    scale: u32,
) -> Outcome<Scalar> {
    use Intrinsic::*;
    let signed = matches!(intrinsic, SMulFix | SMulFixSat | SDivFix | SDivFixSat);
    let (a, b) = (a.to_bits(signed), b.to_bits(signed));
    let exact = if intrinsic.is_fixed_product() {
        (a * b) >> scale
    } else if b == BigInt::ZERO {
        return Err(Failure::Undefined("division by zero"));
    } else {
        let scaled = a << scale;
        let remainder = &scaled % &b;
        scaled / &b - i32::from(remainder != BigInt::ZERO && remainder.sign() != b.sign())
    };
    if matches!(intrinsic, SMulFixSat | UMulFixSat | SDivFixSat | UDivFixSat) {
        let negative = exact < BigInt::ZERO;
        return Ok(saturate(ty, Some(exact), negative, signed));
    }
    fit(ty, exact, signed).map_err(|_| Failure::Undefined("a fixed-point result does not fit"))
}

/// An intrinsic that works lane by lane and returns a struct of two, whose lane types are `types`.
pub fn paired_intrinsic(
    intrinsic: Intrinsic,
    types: [Type; 2],
    args: &[Scalar],
) -> Outcome<[Scalar; 2]> {
    if let Some((opcode, flag)) = int::checked_operation(intrinsic) {
        let compute =
            |flags| instruction(Op::new(opcode, types[0]).with_flags(flags), types[0], args);
        return Ok([compute(Flags::NONE)?, Scalar::bool(compute(flag).is_err())]);
    }
    let value = args
        .first()
        .and_then(Scalar::as_float)
        .ok_or(Failure::Unknown)?;
    let apply = |intrinsic| float::intrinsic(intrinsic, &[value]);
    Ok(match intrinsic {
        Intrinsic::Frexp if !value.has_low_half() => [
            Scalar::Float(value.frexp().0),
            Scalar::from_bits(types[1], value.frexp().1.into()),
        ],
        Intrinsic::SinCos => [apply(Intrinsic::Sin)?, apply(Intrinsic::Cos)?].map(Scalar::Float),
        Intrinsic::Modf => {
            let whole = apply(Intrinsic::Trunc)?;
            let fraction = if FpClass::INF.contains(value.class()) {
                Float { bits: 0, ..value }
            } else {
                value.arithmetic(Opcode::FSub, whole)
            };
            [fraction.with_sign(value.is_negative()), whole].map(Scalar::Float)
        }
        _ => return Err(Failure::Unknown),
    })
}

/// What a `vector.reduce` intrinsic combines lanes with, from the first to the last.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Reduction {
    Instruction(Opcode),
    Intrinsic(Intrinsic),
}

impl Reduction {
    pub fn of(intrinsic: Intrinsic) -> Option<Reduction> {
        use Intrinsic::*;
        Some(match intrinsic {
            ReduceAdd => Reduction::Instruction(Opcode::Add),
            ReduceMul => Reduction::Instruction(Opcode::Mul),
            ReduceAnd => Reduction::Instruction(Opcode::And),
            ReduceOr => Reduction::Instruction(Opcode::Or),
            ReduceXor => Reduction::Instruction(Opcode::Xor),
            ReduceFAdd => Reduction::Instruction(Opcode::FAdd),
            ReduceFMul => Reduction::Instruction(Opcode::FMul),
            ReduceSMax => Reduction::Intrinsic(SMax),
            ReduceSMin => Reduction::Intrinsic(SMin),
            ReduceUMax => Reduction::Intrinsic(UMax),
            ReduceUMin => Reduction::Intrinsic(UMin),
            ReduceFMax => Reduction::Intrinsic(MaxNum),
            ReduceFMin => Reduction::Intrinsic(MinNum),
            ReduceFMaximum => Reduction::Intrinsic(Maximum),
            ReduceFMinimum => Reduction::Intrinsic(Minimum),
            _ => return None,
        })
    }

    /// `lanes` has the start value first, for those reductions that take one.
    pub fn apply(
        self,
        flags: Flags,
        ty: Type,
        lanes: impl IntoIterator<Item = Scalar>,
    ) -> Outcome<Scalar> {
        let mut lanes = lanes.into_iter();
        let first = lanes.next().ok_or(Failure::Unknown)?;
        lanes.try_fold(first, |sum, lane| match self {
            Reduction::Instruction(opcode) => {
                instruction(Op::new(opcode, ty).with_flags(flags), ty, &[sum, lane])
            }
            Reduction::Intrinsic(step) => intrinsic(step, flags, ty, &[sum, lane]),
        })
    }
}
