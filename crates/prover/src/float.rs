//! What the operations on floats mean: in IEEE 754 arithmetic, or on real numbers.
//!
//! A float is its bits. The NaN that arithmetic gives is *loose*: any NaN may stand for it.

use planish_rules::{Operator, flag};

use crate::meaning::{Flags, Outcome, Term};
use crate::smt::{
    Script, Type, all, any, bit, equal, extract, not, number, resize, signed_max, signed_min, to_bit,
};

fn converter(ty: Type, suffix: &str) -> String {
    let Type::Float(exponent, precision) = ty else { unreachable!("{ty:?} is no float") };
    format!("(_ to_fp{suffix} {exponent} {precision})")
}

pub(crate) fn as_float(bits: &str, ty: Type) -> String {
    s!((converter(ty, "")) bits)
}

pub(crate) fn is(class: &str, bits: &str, ty: Type) -> String {
    s!((format!("fp.is{class}")) as_float(bits, ty))
}

/// The literal in a type, and whether it is exact there.
pub(crate) fn literal(real: f64, ty: Type) -> (String, String) {
    if ty == Type::Real {
        let magnitude = format!("{:.20}", if real.is_finite() { real.abs() } else { 0.0 });
        return (if real < 0.0 { s!(("-") magnitude) } else { magnitude }, real.is_finite().to_string());
    }
    let double = Type::Float(11, 53);
    let exact = as_float(&number(64, real.to_bits().into()), double);
    let rounded = s!((converter(ty, "")) "RNE", exact);
    (s!(("fp.to_ieee_bv") rounded), equal(&s!((converter(double, "")) "RNE", rounded), &exact))
}

/// Whether the float is in one of the classes of `mask`, which are numbered as for `is.fpclass`.
pub(crate) fn is_in_classes(bits: &str, ty: Type, mask: &str) -> String {
    let Type::Float(_, precision) = ty else { unreachable!("{ty:?} is no float") };
    let by_sign =
        |negative: u32| s!(ite bit(bits, ty.width() - 1), bit(mask, negative), bit(mask, 11 - negative));
    let number = [("Infinite", 2), ("Normal", 3), ("Subnormal", 4)]
        .into_iter()
        .fold(by_sign(5), |rest, (class, index)| s!(ite is(class, bits, ty), by_sign(index), rest));
    s!(ite is("NaN", bits, ty), s!(ite bit(bits, precision - 2), bit(mask, 1), bit(mask, 0)), number)
}

/// Whether a value breaks the promise of `nnan` or `ninf`.
pub(crate) fn breaks(flags: &Flags, bits: &str, ty: Type) -> String {
    match ty {
        Type::Float(..) => any([
            flags.and(flag::NNAN, &is("NaN", bits, ty)),
            flags.and(flag::NINF, &is("Infinite", bits, ty)),
        ]),
        _ => "false".to_owned(),
    }
}

fn compare(predicate: &str, [less, same, greater]: [String; 3]) -> Outcome {
    to_bit(&s!(ite less, bit(predicate, 2), s!(ite same, bit(predicate, 0), s!(ite greater, bit(predicate, 1), bit(predicate, 3))))).into()
}

/// An operation with a float among its operands or as its result, apart from what its flags promise.
pub(crate) fn operation(
    script: &mut Script,
    operator: Operator,
    flags: &Flags,
    operands: &[Term],
    ty: Type,
) -> Outcome {
    use Operator::*;
    let (first, source) = (&operands[0].bits, operands[0].ty);
    let x = |index: usize| as_float(&operands[index].bits, operands[index].ty);
    let with_sign = |bits: String| Outcome { loose: operands[0].loose.clone(), ..bits.into() };
    let rounded = |mode: &str| s!(("fp.roundToIntegral") mode, x(0));
    let mut poison = "false".to_owned();
    let result = match operator {
        FNeg => return with_sign(s!(bvxor first, signed_min(ty.width()))),
        FAbs => return with_sign(s!(bvand first, signed_max(ty.width()))),
        CopySign => {
            let top = ty.width() - 1;
            return with_sign(s!(concat extract(&operands[1].bits, top, top), extract(first, top - 1, 0)));
        }
        AsInt | AsFloat => return first.clone().into(),
        FCmp => return compare(first, ["fp.lt", "fp.eq", "fp.gt"].map(|order| s!((order) x(1), x(2)))),
        IsFpClass | Class => return to_bit(&is_in_classes(first, source, &operands[1].bits)).into(),
        FpToUi | FpToSi => return to_integer(operator == FpToSi, first, source, ty.width()),
        FAdd | FSub | FMul | FDiv => s!((format!("fp.{}", &operator.name()[1..])) "RNE", x(0), x(1)),
        Fma | FMulAdd => {
            let is_fused = if operator == Fma { "true".to_owned() } else { script.unknown("fused", "Bool") };
            s!(ite is_fused, s!(("fp.fma") "RNE", x(0), x(1), x(2)), s!(("fp.add") "RNE", s!(("fp.mul") "RNE", x(0), x(1)), x(2)))
        }
        Sqrt => s!(("fp.sqrt") "RNE", x(0)),
        Floor => rounded("RTN"),
        Ceil => rounded("RTP"),
        FTrunc => rounded("RTZ"),
        Round => rounded("RNA"),
        Rint | NearbyInt | RoundEven => rounded("RNE"),
        MinNum | MaxNum | Minimum | Maximum => extreme(operator, &x(0), &x(1)),
        FpExt | FpTrunc => s!((converter(ty, "")) "RNE", x(0)),
        SiToFp | UiToFp => {
            poison = all([
                (operator == UiToFp).to_string(),
                flags.and(flag::NNEG, &bit(first, source.width() - 1)),
            ]);
            s!((converter(ty, "")) "RNE", resize(first, source.width(), source.width() + 2, operator == SiToFp))
        }
        _ => unreachable!("{operator:?} is no operation on floats"),
    };
    let Type::Float(exponent, precision) = ty else { unreachable!("{ty:?} is no float") };
    let result = script.define(result, &format!("(_ FloatingPoint {exponent} {precision})"));
    let nan = s!(concat script.unknown(&result, "(_ BitVec 1)"), number(ty.width() - 1, -1));
    let loose = s!(("fp.isNaN") result);
    Outcome { loose: loose.clone(), ..Outcome::new(s!(ite loose, nan, s!(("fp.to_ieee_bv") result)), poison) }
}

/// Of two zeros the negative one is less.
fn extreme(operator: Operator, x: &str, y: &str) -> String {
    use Operator::*;
    let is_less = any([s!(("fp.lt") x, y), all([s!(("fp.eq") x, y), s!(("fp.isNegative") x)])]);
    let ordered =
        if matches!(operator, MinNum | Minimum) { s!(ite is_less, x, y) } else { s!(ite is_less, y, x) };
    let [if_x, if_y] = if matches!(operator, MinNum | MaxNum) { [y, x] } else { [x, y] };
    s!(ite s!(("fp.isNaN") x), if_x, s!(ite s!(("fp.isNaN") y), if_y, ordered))
}

/// Takes the bits apart, because solvers leave conversions that do not fit unspecified.
fn to_integer(signed: bool, bits: &str, ty: Type, width: u32) -> Outcome {
    let Type::Float(exponent_bits, precision) = ty else { unreachable!("{ty:?} is no float") };
    let wide = (width + precision + 2).max(exponent_bits + 2).max(8);
    let constant = |value: i64| resize(&number(64, value.into()), 64, wide, true);
    let biased = resize(&extract(bits, ty.width() - 2, precision - 1), exponent_bits, wide, false);
    let exponent = s!(bvsub biased, constant((1 << (exponent_bits - 1)) - 1));
    let digits = resize(&s!(concat "#b1", extract(bits, precision - 2, 0)), precision, wide, false);
    let whole = s!(bvlshr s!(bvshl digits, exponent), constant(i64::from(precision) - 1));
    let magnitude = s!(ite s!(bvslt exponent, constant(0)), constant(0), whole);
    let exact = s!(ite bit(bits, ty.width() - 1), s!(bvneg magnitude), magnitude);
    let result = extract(&exact, width - 1, 0);
    let is_too_large = any([
        s!(bvsgt exponent, constant(width.into())),
        not(&equal(&resize(&result, width, wide, signed), &exact)),
    ]);
    Outcome::new(result, any([is("NaN", bits, ty), is("Infinite", bits, ty), is_too_large]))
}

/// An operation on real numbers. It is poison where it has no value.
pub(crate) fn real_operation(
    script: &mut Script,
    operator: Operator,
    operands: &[&str],
    axioms: &mut Vec<String>,
) -> Result<Outcome, String> {
    use Operator::*;
    let (a, b) = (operands[0], operands.get(1).copied().unwrap_or_default());
    let is_negative = s!(("<") a, "0.0");
    Ok(match operator {
        FAdd => s!(("+") a, b).into(),
        FSub => s!(("-") a, b).into(),
        FMul => s!(("*") a, b).into(),
        FDiv => Outcome::new(s!(("/") a, b), equal(b, "0.0")),
        FNeg => s!(("-") a).into(),
        FAbs => s!(ite is_negative, s!(("-") a), a).into(),
        Fma | FMulAdd => s!(("+") s!(("*") a, b), operands[2]).into(),
        Sqrt => {
            let root = script.unknown(a, "Real");
            axioms.push(any([
                is_negative.clone(),
                all([s!((">=") root, "0.0"), equal(&s!(("*") root, root), a)]),
            ]));
            Outcome::new(root, is_negative)
        }
        FCmp => compare(a, ["<", "=", ">"].map(|order| s!((order) b, operands[2]))),
        IsFpClass => {
            s!(ite equal(a, "0.0"), extract(b, 6, 6), s!(ite is_negative, extract(b, 3, 3), extract(b, 8, 8)))
                .into()
        }
        _ => return Err(format!("`{}` has no meaning on real numbers", operator.name())),
    })
}
