//! Floating-point operations that SPIR-V lacks, in terms of those that it has.

use planish_builder::Builder;
use planish_expand::{Format, INFINITE, pair};
use planish_ir::FloatPredicate::One;
use planish_ir::Opcode::{Add, And, Sub};
use planish_ir::{Code, FloatPredicate, InstId, Intrinsic, Opcode, Type, Value};
use planish_legalize::conversions::scale;

use super::{Rewritten, UNKNOWN_INTRINSIC, call_builtin};
use crate::legality::container;

fn exponent_of(b: &mut Builder, value: Value) -> Value {
    call_builtin(
        b,
        "ocl_ilogb",
        b.module.with_element(b.f.ty(value), Type::I32),
        &[value],
    )
}

pub(super) fn frexp(b: &mut Builder, call: InstId) -> Rewritten {
    let (ty, value) = (b.f.op(call).ty, b.f.args(call)[0]);
    let format = Format::of(b, b.f.ty(value)).ok_or(UNKNOWN_INTRINSIC)?;
    let (magnitude, zero) = (b.apply(Intrinsic::FAbs, &[value]), b.module.zero(format.ty));
    let (finite, nonzero) = (
        b.fcmp(One, magnitude, format.power(b, INFINITE)),
        b.fcmp(One, value, zero),
    );
    let (ordinary, exponent) = (b.binary(And, finite, nonzero), exponent_of(b, value));
    let exponent = b.binary_by(Add, exponent, 1);
    let exponent = b.select(ordinary, exponent, b.int_like(exponent, 0));
    let down = b.binary(Sub, b.int_like(exponent, 0), exponent);
    let (fraction, exponent) = (
        scale(b, value, down),
        b.resize(exponent, b.module.member_type(ty, 1).expect("a pair"), true),
    );
    Ok(pair(b, ty, fraction, exponent))
}

pub(super) fn sine_and_cosine(b: &mut Builder, call: InstId) -> Rewritten {
    let (value, in_radians) = (
        b.f.args(call)[0],
        b.f.intrinsic(call) == Some(Intrinsic::SinCos),
    );
    let names = if in_radians {
        ["ocl_sin", "ocl_cos"]
    } else {
        ["ocl_sinpi", "ocl_cospi"]
    };
    let [sine, cosine] = names.map(|name| call_builtin(b, name, b.f.ty(value), &[value]));
    Ok(pair(b, b.f.op(call).ty, sine, cosine))
}

pub(super) fn truncate_rounding(b: &mut Builder, call: InstId) -> Rewritten {
    let (value, suffix) = (b.f.args(call)[0], rounding_suffix(b, b.f.args(call))?);
    Ok(convert_rounding(
        b,
        Opcode::FpTrunc,
        value,
        b.f.op(call).ty,
        suffix,
    ))
}

fn metadata_texts<'m>(
    module: &'m planish_ir::Module,
    args: &[Value],
) -> impl Iterator<Item = &'m [u8]> {
    args.iter()
        .filter_map(move |&arg| module.as_md_text(module.as_metadata(arg)?))
}

/// The suffix of the conversion that rounds as an argument says; none for the default.
fn rounding_suffix(b: &Builder, args: &[Value]) -> Result<Option<&'static str>, String> {
    match metadata_texts(b.module, args).find_map(|text| text.strip_prefix(b"round.")) {
        None | Some(b"dynamic" | b"tonearest") => Ok(None),
        Some(b"towardzero") => Ok(Some("rtz")),
        Some(b"upward") => Ok(Some("rtp")),
        Some(b"downward") => Ok(Some("rtn")),
        Some(mode) => Err(format!(
            "SPIR-V cannot round '{}'",
            String::from_utf8_lossy(mode)
        )),
    }
}

fn convert_rounding(
    b: &mut Builder,
    opcode: Opcode,
    value: Value,
    ty: Type,
    suffix: Option<&str>,
) -> Value {
    let name = match opcode {
        Opcode::SiToFp => "ConvertSToF",
        Opcode::UiToFp => "ConvertUToF",
        _ => "FConvert",
    };
    let Some(suffix) = suffix else {
        return b.cast(opcode, value, ty);
    };
    let value = match b.module.scalar_width(b.f.ty(value)) {
        Some(bits @ ..64) => b.resize(
            value,
            b.module.with_element(b.f.ty(value), container(bits)),
            opcode == Opcode::SiToFp,
        ),
        _ => value,
    };
    call_builtin(b, &format!("{name}_{suffix}"), ty, &[value])
}

pub(super) const CONSTRAINED: &[u8] = b"llvm.experimental.constrained.";

/// OpenCL has no floating-point exceptions, and only its conversions have a rounding mode.
pub(super) fn constrained(b: &mut Builder, call: InstId) -> Rewritten {
    let (module, ty, args) = (b.module, b.f.op(call).ty, b.f.args(call).to_vec());
    let name = module.global_name(b.f.callee(call).expect("an intrinsic").0);
    let name = name[CONSTRAINED.len()..]
        .split(|&byte| byte == b'.')
        .next()
        .unwrap_or_default();
    let values: Vec<_> = args
        .iter()
        .copied()
        .filter(|&arg| module.as_metadata(arg).is_none())
        .collect();
    let (suffix, opcode) = (rounding_suffix(b, &args)?, Opcode::from_name(name));
    let predicate = metadata_texts(module, &args).find_map(FloatPredicate::from_name);
    match (opcode, &values[..], predicate) {
        (Some(opcode), &[value], _) if opcode.is_cast() && name != b"trunc" => {
            Ok(convert_rounding(b, opcode, value, ty, suffix))
        }
        _ if suffix.is_some() => Err("only conversions can have a rounding mode".into()),
        (_, &[lhs, rhs], Some(predicate)) => Ok(b.fcmp(predicate, lhs, rhs)),
        (Some(opcode), &[lhs, rhs], _) if opcode.is_float_binary() => {
            Ok(b.binary(opcode, lhs, rhs))
        }
        _ => {
            let params: Vec<_> = values.iter().map(|&value| b.f.ty(value)).collect();
            let plain = Intrinsic::from_name(name).and_then(|it| {
                Some((
                    it,
                    it.overloads(module, module.function_type(ty, &params, false))?,
                ))
            });
            let (intrinsic, overloads) = plain.ok_or(UNKNOWN_INTRINSIC)?;
            Ok(b.intrinsic(intrinsic, &overloads, &values))
        }
    }
}
