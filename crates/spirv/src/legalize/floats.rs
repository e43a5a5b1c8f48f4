//! Floating-point operations that SPIR-V lacks, in terms of those that it has.

use planish_fold::Builder;
use planish_ir::FloatPredicate::{Oeq, Oge, Ole, Olt, One, Uno};
use planish_ir::Opcode::{Add, And, Bitcast, FAdd, FMul, FNeg, FSub, FpToSi, FpToUi, LShr, Or, Shl, Sub};
use planish_ir::{Code, FloatPredicate, InstId, IntPredicate, Intrinsic, Op, Opcode, Type, Value};

use super::integers::{is_negative, negate_if, pair, width, with_width};
use super::{Rewritten, call_builtin};

/// The layout of one of the three formats that SPIR-V has.
#[derive(Clone, Copy)]
struct Format {
    ty: Type,
    bits: u32,
    fraction_bits: u32,
}

impl Format {
    fn of(b: &Builder, ty: Type) -> Result<Format, String> {
        let (bits, fraction_bits) = match b.module.scalar_type(ty) {
            Type::HALF => (16, 10),
            Type::FLOAT => (32, 23),
            Type::DOUBLE => (64, 52),
            _ => return Err("SPIR-V has no floats but half, float and double".into()),
        };
        Ok(Format { ty, bits, fraction_bits })
    }

    /// The bits of 2 to this power, or of infinity if that is too large.
    fn power_bits(self, exponent: u32) -> i64 {
        let bias = (1 << (self.bits - self.fraction_bits - 2)) - 1;
        (i64::from(exponent) + bias).min(2 * bias + 1) << self.fraction_bits
    }

    fn power(self, b: &Builder, exponent: u32) -> Value {
        b.module.float(self.ty, self.power_bits(exponent) as u128)
    }

    fn as_bits(self, b: &mut Builder, value: Value) -> Value {
        b.cast(Bitcast, value, b.module.with_element(self.ty, Type::int(self.bits)))
    }
}

const INFINITE: u32 = u32::MAX;

fn negate(b: &mut Builder, value: Value) -> Value {
    b.emit(Op::new(FNeg, b.f.ty(value)), &[value])
}

fn scale(b: &mut Builder, value: Value, exponent: Value) -> Value {
    b.intrinsic(Intrinsic::Ldexp, &[b.f.ty(value), b.f.ty(exponent)], &[value, exponent])
}

fn exponent_of(b: &mut Builder, value: Value) -> Value {
    call_builtin(b, "ocl_ilogb", b.module.with_element(b.f.ty(value), Type::I32), &[value])
}

/// Converts the top 64 bits, with a sticky bit for the rest, and scales the result.
pub(super) fn from_wide_integer(b: &mut Builder, inst: InstId) -> Rewritten {
    let (op, value) = (b.f.op(inst), b.f.operand(inst, 0));
    let negative = if op.opcode == Opcode::SiToFp { is_negative(b, value) } else { Value::FALSE };
    let magnitude = negate_if(b, negative, value);
    let zeros = b.apply(Intrinsic::Ctlz, &[magnitude, Value::FALSE]);
    let zeros = with_width(b, zeros, 32, false);
    let excess = b.apply(Intrinsic::USubSat, &[b.int_like(zeros, (width(b, value) - 64).into()), zeros]);
    let shift = b.resize(excess, b.f.ty(value), false);
    let top = b.binary(LShr, magnitude, shift);
    let restored = b.binary(Shl, top, shift);
    let inexact = b.icmp(IntPredicate::Ne, restored, magnitude);
    let [top, sticky] = [top, inexact].map(|part| b.resize(part, Type::I64, false));
    let top = b.binary(Or, top, sticky);
    let rounded = b.cast(Opcode::UiToFp, top, op.ty);
    let result = scale(b, rounded, excess);
    let negated = negate(b, result);
    Ok(b.select(negative, negated, result))
}

/// Scales the number below 2 to the 64, converts it, and shifts it back.
pub(super) fn to_wide_integer(b: &mut Builder, inst: InstId) -> Rewritten {
    let (ty, value) = (b.f.op(inst).ty, b.f.operand(inst, 0));
    let (magnitude, exponent) = (b.apply(Intrinsic::FAbs, &[value]), exponent_of(b, value));
    let exponent = b.apply(Intrinsic::SMax, &[exponent, b.int_like(exponent, 63)]);
    let (excess, down) = (b.binary_by(Sub, exponent, 63), b.binary(Sub, b.int_like(exponent, 63), exponent));
    let scaled = scale(b, magnitude, down);
    let top = b.cast(FpToUi, scaled, Type::I64);
    let [top, excess] = [top, excess].map(|part| b.resize(part, ty, false));
    let (result, negative) = (b.binary(Shl, top, excess), b.fcmp(Olt, value, b.module.zero(b.f.ty(value))));
    Ok(negate_if(b, negative, result))
}

/// The intrinsics from `llvm.fabs` to `llvm.convert.to.fp16` that `OpenCL.std` lacks.
pub(super) fn intrinsic(b: &mut Builder, call: InstId) -> Rewritten {
    use Intrinsic::*;
    let (intrinsic, ty, args) =
        (b.f.intrinsic(call).expect("an intrinsic"), b.f.op(call).ty, b.f.args(call).to_vec());
    if matches!(intrinsic, ConvertFromFp16 | ConvertToFp16) {
        let steps =
            if intrinsic == ConvertToFp16 { [Opcode::FpTrunc, Bitcast] } else { [Bitcast, Opcode::FpExt] };
        let half = b.cast(steps[0], args[0], Type::HALF);
        return Ok(b.cast(steps[1], half, ty));
    }
    let (value, format) = (args[0], Format::of(b, b.f.ty(args[0]))?);
    Ok(match intrinsic {
        Canonicalize => b.binary(FMul, value, format.power(b, 0)),
        Minimum | Maximum | MinimumNum | MaximumNum => extreme(b, intrinsic, format, value, args[1]),
        PowI | Ldexp => {
            let mut exponent = args[1];
            if width(b, exponent) > 32 {
                exponent = b.apply(SMin, &[exponent, b.int_like(exponent, i32::MAX.into())]);
                exponent = b.apply(SMax, &[exponent, b.int_like(exponent, i32::MIN.into())]);
            }
            let exponent = with_width(b, exponent, 32, true);
            b.intrinsic(intrinsic, &[ty, b.f.ty(exponent)], &[value, exponent])
        }
        Frexp | Modf => take_apart(b, intrinsic, format, ty, value),
        SinCos | SinCosPi => {
            let names = if intrinsic == SinCos { ["ocl_sin", "ocl_cos"] } else { ["ocl_sinpi", "ocl_cospi"] };
            let [sine, cosine] = names.map(|name| call_builtin(b, name, format.ty, &[value]));
            pair(b, ty, sine, cosine)
        }
        LRound | LLRound | LRint | LLRint => {
            let whole = b.apply(if matches!(intrinsic, LRound | LLRound) { Round } else { Rint }, &[value]);
            b.cast(FpToSi, whole, ty)
        }
        FpToSiSat | FpToUiSat => saturate(b, format, value, ty, intrinsic == FpToSiSat),
        FpTruncRound => convert_rounding(b, Opcode::FpTrunc, value, ty, rounding_suffix(b, &args)?),
        IsFpClass => is_class(b, format, value, b.module.as_u64(args[1]).unwrap_or(0)),
        _ => return Err(super::intrinsics::UNKNOWN.into()),
    })
}

/// `fmin` and `fmax` may give either zero, and never a NaN that can be avoided.
fn extreme(b: &mut Builder, intrinsic: Intrinsic, format: Format, lhs: Value, rhs: Value) -> Value {
    let is_least = matches!(intrinsic, Intrinsic::Minimum | Intrinsic::MinimumNum);
    let plain = b.apply(if is_least { Intrinsic::MinNum } else { Intrinsic::MaxNum }, &[lhs, rhs]);
    let [lhs_bits, rhs_bits] = [lhs, rhs].map(|side| format.as_bits(b, side));
    let merged = b.binary(if is_least { Or } else { And }, lhs_bits, rhs_bits);
    let (merged, equal) = (b.cast(Bitcast, merged, format.ty), b.fcmp(Oeq, lhs, rhs));
    let number = b.select(equal, merged, plain);
    if matches!(intrinsic, Intrinsic::MinimumNum | Intrinsic::MaximumNum) {
        return number;
    }
    let (unordered, nan) = (b.fcmp(Uno, lhs, rhs), b.binary(FAdd, lhs, rhs));
    b.select(unordered, nan, number)
}

fn take_apart(b: &mut Builder, intrinsic: Intrinsic, format: Format, ty: Type, value: Value) -> Value {
    let (magnitude, zero) = (b.apply(Intrinsic::FAbs, &[value]), b.module.zero(format.ty));
    if intrinsic == Intrinsic::Modf {
        let (whole, infinite) =
            (b.apply(Intrinsic::Trunc, &[value]), b.fcmp(Oeq, magnitude, format.power(b, INFINITE)));
        let fraction = b.binary(FSub, value, whole);
        let fraction = b.select(infinite, zero, fraction);
        let fraction = b.apply(Intrinsic::CopySign, &[fraction, value]);
        return pair(b, ty, fraction, whole);
    }
    let (finite, nonzero) = (b.fcmp(One, magnitude, format.power(b, INFINITE)), b.fcmp(One, value, zero));
    let (ordinary, exponent) = (b.binary(And, finite, nonzero), exponent_of(b, value));
    let exponent = b.binary_by(Add, exponent, 1);
    let exponent = b.select(ordinary, exponent, b.int_like(exponent, 0));
    let down = b.binary(Sub, b.int_like(exponent, 0), exponent);
    let (fraction, exponent) =
        (scale(b, value, down), b.resize(exponent, b.module.member_type(ty, 1).expect("a pair"), true));
    pair(b, ty, fraction, exponent)
}

fn saturate(b: &mut Builder, format: Format, value: Value, ty: Type, signed: bool) -> Value {
    let (module, bits) = (b.module, b.module.scalar_width(ty).expect("an integer"));
    let limit = format.power(b, bits - u32::from(signed));
    let (floor, least) = match signed {
        true => (negate(b, limit), b.binary_by(Shl, module.int(ty, 1), (bits - 1).into())),
        false => (module.zero(format.ty), module.zero(ty)),
    };
    let cases = [(Ole, floor, least), (Oge, limit, b.not(least)), (Uno, value, module.zero(ty))];
    let converted = b.cast(if signed { FpToSi } else { FpToUi }, value, ty);
    cases.into_iter().fold(converted, |other, (predicate, bound, result)| {
        let applies = b.fcmp(predicate, value, bound);
        b.select(applies, result, other)
    })
}

/// Each class is a range of the bits, or of the bits without the sign.
fn is_class(b: &mut Builder, format: Format, value: Value, classes: u64) -> Value {
    let (infinity, sign) = (format.power_bits(INFINITE), i64::MIN >> (64 - format.bits));
    let (normal, quiet) = (1 << format.fraction_bits, 1 << (format.fraction_bits - 1));
    let bits = format.as_bits(b, value);
    let magnitude = b.binary_by(And, bits, !sign);
    let positive = [(0, 1), (1, normal - 1), (normal, infinity - normal), (infinity, 1)];
    let ranges = [(magnitude, infinity + 1, quiet - 1), (magnitude, infinity + quiet, quiet)]
        .into_iter()
        .chain(positive.iter().rev().map(|&(start, length)| (bits, start | sign, length)))
        .chain(positive.map(|(start, length)| (bits, start, length)));
    let none = b.module.zero(b.module.with_element(format.ty, Type::I1));
    ranges.enumerate().filter(|(class, _)| classes >> class & 1 != 0).fold(
        none,
        |found, (_, (tested, start, length))| {
            let distance = b.binary_by(Sub, tested, start);
            let inside = b.icmp(IntPredicate::Ult, distance, b.int_like(distance, length));
            b.binary(Or, found, inside)
        },
    )
}

fn metadata_texts<'m>(module: &'m planish_ir::Module, args: &[Value]) -> impl Iterator<Item = &'m [u8]> {
    args.iter().filter_map(move |&arg| module.as_md_text(module.as_metadata(arg)?))
}

/// The suffix of the conversion that rounds as an argument says; none for the default.
fn rounding_suffix(b: &Builder, args: &[Value]) -> Result<Option<&'static str>, String> {
    match metadata_texts(b.module, args).find_map(|text| text.strip_prefix(b"round.")) {
        None | Some(b"dynamic" | b"tonearest") => Ok(None),
        Some(b"towardzero") => Ok(Some("rtz")),
        Some(b"upward") => Ok(Some("rtp")),
        Some(b"downward") => Ok(Some("rtn")),
        Some(mode) => Err(format!("SPIR-V cannot round '{}'", String::from_utf8_lossy(mode))),
    }
}

fn convert_rounding(b: &mut Builder, opcode: Opcode, value: Value, ty: Type, suffix: Option<&str>) -> Value {
    let name = match opcode {
        Opcode::SiToFp => "ConvertSToF",
        Opcode::UiToFp => "ConvertUToF",
        _ => "FConvert",
    };
    match suffix {
        Some(suffix) => call_builtin(b, &format!("{name}_{suffix}"), ty, &[value]),
        None => b.cast(opcode, value, ty),
    }
}

pub(super) const CONSTRAINED: &[u8] = b"llvm.experimental.constrained.";

/// OpenCL has no floating-point exceptions, and only its conversions have a rounding mode.
pub(super) fn constrained(b: &mut Builder, call: InstId) -> Rewritten {
    let (module, ty, args) = (b.module, b.f.op(call).ty, b.f.args(call).to_vec());
    let name = module.global_name(b.f.callee(call).expect("an intrinsic").0);
    let name = name[CONSTRAINED.len()..].split(|&byte| byte == b'.').next().unwrap_or_default();
    let values: Vec<_> = args.iter().copied().filter(|&arg| module.as_metadata(arg).is_none()).collect();
    let (suffix, opcode) = (rounding_suffix(b, &args)?, Opcode::from_name(name));
    let predicate = metadata_texts(module, &args).find_map(FloatPredicate::from_name);
    match (opcode, &values[..], predicate) {
        (Some(opcode), &[value], _) if opcode.is_cast() && name != b"trunc" => {
            Ok(convert_rounding(b, opcode, value, ty, suffix))
        }
        _ if suffix.is_some() => Err("only conversions can have a rounding mode".into()),
        (_, &[lhs, rhs], Some(predicate)) => Ok(b.fcmp(predicate, lhs, rhs)),
        (Some(opcode), &[lhs, rhs], _) if opcode.is_float_binary() => Ok(b.binary(opcode, lhs, rhs)),
        _ => {
            let params: Vec<_> = values.iter().map(|&value| b.f.ty(value)).collect();
            let plain = Intrinsic::from_name(name)
                .and_then(|it| Some((it, it.overloads(module, module.function_type(ty, &params, false))?)));
            let (intrinsic, overloads) = plain.ok_or(super::intrinsics::UNKNOWN)?;
            Ok(b.intrinsic(intrinsic, &overloads, &values))
        }
    }
}
