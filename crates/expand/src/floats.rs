//! Floating-point intrinsics.

use planish_builder::Builder;
use planish_ir::FloatPredicate::{Oeq, Oge, Ole, Uno};
use planish_ir::Opcode::{And, Bitcast, FAdd, FMul, FNeg, FSub, FpToSi, FpToUi, Or, Shl, Sub};
use planish_ir::{Code, FloatKind, InstId, Int, IntPredicate, Intrinsic, Op, Opcode, Type, Value};

use crate::pair;

/// The layout of a float, or of each in a vector.
#[derive(Clone, Copy)]
pub struct Format {
    pub ty: Type,
    pub bits: u32,
    /// The bits below the exponent.
    pub fraction_bits: u32,
}

/// An exponent that no format reaches.
pub const INFINITE: u32 = u32::MAX;

impl Format {
    /// `None` for `ppc_fp128`, which is a pair of floats.
    pub fn of(b: &Builder, ty: Type) -> Option<Format> {
        let kind = b.module.scalar_type(ty).float_kind()?;
        Some(Format {
            ty,
            bits: kind.bits(),
            fraction_bits: *[10, 7, 23, 52, 64, 112].get(kind as usize)?,
        })
    }

    /// The leading one of a normal number, which only `x86_fp80` stores.
    fn stored_one(self) -> u128 {
        u128::from(self.bits == FloatKind::X86Fp80.bits()) << 63
    }

    /// The stored exponent of one.
    pub fn bias(self) -> u32 {
        (1 << (self.bits - self.fraction_bits - 2)) - 1
    }

    /// The bits of 2 to this power, or of infinity if that is too large.
    fn power_bits(self, exponent: u32) -> u128 {
        let bias = u128::from(self.bias());
        (u128::from(exponent) + bias).min(2 * bias + 1) << self.fraction_bits | self.stored_one()
    }

    pub fn power(self, b: &Builder, exponent: u32) -> Value {
        b.module.float(self.ty, self.power_bits(exponent))
    }

    fn to_bits(self, b: &mut Builder, value: Value) -> Value {
        b.cast(
            Bitcast,
            value,
            b.module.with_element(self.ty, Type::int(self.bits)),
        )
    }
}

pub fn negate(b: &mut Builder, value: Value) -> Value {
    b.emit(Op::new(FNeg, b.f.ty(value)), &[value])
}

pub(crate) fn intrinsic(b: &mut Builder, call: InstId, intrinsic: Intrinsic) -> Option<Value> {
    use Intrinsic::*;
    let (ty, args) = (b.f.op(call).ty, b.f.args(call).to_vec());
    if matches!(intrinsic, ConvertFromFp16 | ConvertToFp16) {
        let steps = if intrinsic == ConvertToFp16 {
            [Opcode::FpTrunc, Bitcast]
        } else {
            [Bitcast, Opcode::FpExt]
        };
        let half = b.cast(steps[0], args[0], Type::HALF);
        return Some(b.cast(steps[1], half, ty));
    }
    let (value, format) = (args[0], Format::of(b, b.f.ty(args[0]))?);
    Some(match intrinsic {
        Canonicalize => b.binary(FMul, value, format.power(b, 0)),
        Minimum | Maximum | MinimumNum | MaximumNum => {
            extreme(b, intrinsic, format, value, args[1])
        }
        Modf => {
            let (magnitude, whole) = (b.apply(FAbs, &[value]), b.apply(Trunc, &[value]));
            let (infinite, fraction) = (
                b.fcmp(Oeq, magnitude, format.power(b, INFINITE)),
                b.binary(FSub, value, whole),
            );
            let fraction = b.select(infinite, b.module.zero(format.ty), fraction);
            let fraction = b.apply(CopySign, &[fraction, value]);
            pair(b, ty, fraction, whole)
        }
        LRound | LLRound | LRint | LLRint => {
            let whole = b.apply(
                if matches!(intrinsic, LRound | LLRound) {
                    Round
                } else {
                    Rint
                },
                &[value],
            );
            b.cast(FpToSi, whole, ty)
        }
        FpToSiSat | FpToUiSat => saturate(b, format, value, ty, intrinsic == FpToSiSat),
        IsFpClass => is_class(b, format, value, b.module.as_u64(args[1])?),
        _ => return None,
    })
}

/// `minnum` and `maxnum` may give either zero, and never a NaN that can be avoided.
fn extreme(b: &mut Builder, intrinsic: Intrinsic, format: Format, lhs: Value, rhs: Value) -> Value {
    let is_least = matches!(intrinsic, Intrinsic::Minimum | Intrinsic::MinimumNum);
    let plain = b.apply(
        if is_least {
            Intrinsic::MinNum
        } else {
            Intrinsic::MaxNum
        },
        &[lhs, rhs],
    );
    let [lhs_bits, rhs_bits] = [lhs, rhs].map(|side| format.to_bits(b, side));
    let merged = b.binary(if is_least { Or } else { And }, lhs_bits, rhs_bits);
    let (merged, equal) = (b.cast(Bitcast, merged, format.ty), b.fcmp(Oeq, lhs, rhs));
    let number = b.select(equal, merged, plain);
    if matches!(intrinsic, Intrinsic::MinimumNum | Intrinsic::MaximumNum) {
        return number;
    }
    let (unordered, nan) = (b.fcmp(Uno, lhs, rhs), b.binary(FAdd, lhs, rhs));
    b.select(unordered, nan, number)
}

fn saturate(b: &mut Builder, format: Format, value: Value, ty: Type, signed: bool) -> Value {
    let (module, bits) = (b.module, b.module.scalar_width(ty).expect("an integer"));
    let limit = format.power(b, bits - u32::from(signed));
    let (floor, least) = match signed {
        true => (
            negate(b, limit),
            b.binary_by(Shl, module.int(ty, 1), (bits - 1).into()),
        ),
        false => (module.zero(format.ty), module.zero(ty)),
    };
    let cases = [
        (Ole, floor, least),
        (Oge, limit, b.not(least)),
        (Uno, value, module.zero(ty)),
    ];
    let converted = b.cast(if signed { FpToSi } else { FpToUi }, value, ty);
    cases
        .into_iter()
        .fold(converted, |other, (predicate, bound, result)| {
            let applies = b.fcmp(predicate, value, bound);
            b.select(applies, result, other)
        })
}

/// Each class is a range of the bits, or of the bits without the sign.
fn is_class(b: &mut Builder, format: Format, value: Value, classes: u64) -> Value {
    let (module, infinity, sign) = (
        b.module,
        format.power_bits(INFINITE),
        1 << (format.bits - 1),
    );
    let normal = 1 << format.fraction_bits;
    let quiet = (normal - format.stored_one()) / 2;
    let bits = format.to_bits(b, value);
    let ty = b.f.ty(bits);
    let number = |number| module.int_like(ty, Int::new(format.bits, number));
    let magnitude = b.binary(And, bits, number(!sign));
    let positive = [
        (0, 1),
        (1, normal - 1),
        (normal, infinity - normal),
        (infinity, 1),
    ];
    let ranges = [
        (magnitude, infinity + 1, quiet - 1),
        (magnitude, infinity + quiet, quiet),
    ]
    .into_iter()
    .chain(
        positive
            .iter()
            .rev()
            .map(|&(start, length)| (bits, start | sign, length)),
    )
    .chain(positive.map(|(start, length)| (bits, start, length)));
    let none = module.zero(module.with_element(ty, Type::I1));
    ranges
        .enumerate()
        .filter(|(class, _)| classes >> class & 1 != 0)
        .fold(none, |found, (_, (tested, start, length))| {
            let distance = b.binary(Sub, tested, number(start));
            let inside = b.icmp(IntPredicate::Ult, distance, number(length));
            b.binary(Or, found, inside)
        })
}
