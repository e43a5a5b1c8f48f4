//! What the operations on floats mean: in IEEE 754 arithmetic, or on real numbers.
//!
//! A float is its bits. The NaN that arithmetic gives is *loose*: any NaN may stand for it.

use planish_rules::{Operator, flag};

use crate::meaning::{Flags, Outcome, Term};
use crate::smt::{
    Script, Type, all, any, bit, equal, extract, not, number, resize, signed_max, signed_min,
    to_bit,
};

fn converter(ty: Type) -> String {
    let (exponent, precision) = fields(ty);
    format!("(_ to_fp {exponent} {precision})")
}

fn as_float(bits: &str, ty: Type) -> String {
    s!((converter(ty)) bits)
}

fn fields(ty: Type) -> (u32, u32) {
    let Type::Float(exponent, precision) = ty else {
        unreachable!("{ty:?} is no float")
    };
    (exponent, precision)
}

fn magnitude(bits: &str, ty: Type) -> String {
    s!(bvand bits, signed_max(ty.width()))
}

/// The bits of a positive float with this biased exponent and no fraction.
fn with_exponent(biased: i128, ty: Type) -> String {
    number(ty.width(), biased << (fields(ty).1 - 1))
}

fn bias(ty: Type) -> i128 {
    (1 << (fields(ty).0 - 1)) - 1
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Zero,
    Subnormal,
    Infinite,
    Nan,
}

pub(crate) fn is(class: Kind, bits: &str, ty: Type) -> String {
    let (exponent_bits, precision) = fields(ty);
    let has_exponent = |value| {
        equal(
            &extract(bits, ty.width() - 2, precision - 1),
            &number(exponent_bits, value),
        )
    };
    let is_round = equal(&extract(bits, precision - 2, 0), &number(precision - 1, 0));
    match class {
        Kind::Zero => all([has_exponent(0), is_round]),
        Kind::Subnormal => all([has_exponent(0), not(&is_round)]),
        Kind::Infinite => all([has_exponent(-1), is_round]),
        Kind::Nan => all([has_exponent(-1), not(&is_round)]),
    }
}

/// The literal in a type, and whether it is exact there. Those that would be subnormal count as
/// inexact.
pub(crate) fn literal(real: f64, ty: Type) -> (String, String) {
    if ty == Type::Real {
        let magnitude = format!("{:.20}", if real.is_finite() { real.abs() } else { 0.0 });
        return (
            if real < 0.0 {
                s!(("-") magnitude)
            } else {
                magnitude
            },
            real.is_finite().to_string(),
        );
    }
    let (bits, dropped) = (i128::from(real.abs().to_bits()), 53 - fields(ty).1);
    let (biased, fraction) = ((bits >> 52) - 1023 + bias(ty), bits & ((1 << 52) - 1));
    let (biased, fits) = match real.abs() {
        0.0 => (0, true),
        f64::INFINITY => (2 * bias(ty) + 1, true),
        _ => (
            biased,
            (1..=2 * bias(ty)).contains(&biased) && fraction.trailing_zeros() >= dropped,
        ),
    };
    let sign = i128::from(real.is_sign_negative()) << (ty.width() - 1);
    (
        number(
            ty.width(),
            sign | biased << (fields(ty).1 - 1) | fraction >> dropped,
        ),
        fits.to_string(),
    )
}

/// Whether the float is in one of the classes of `mask`, which are numbered as for `is.fpclass`.
pub(crate) fn is_in_classes(bits: &str, ty: Type, mask: &str) -> String {
    let (_, precision) = fields(ty);
    let by_sign = |negative: u32| s!(ite bit(bits, ty.width() - 1), bit(mask, negative), bit(mask, 11 - negative));
    let number = [(Kind::Infinite, 2), (Kind::Subnormal, 4), (Kind::Zero, 5)]
        .into_iter()
        .fold(
            by_sign(3),
            |rest, (class, index)| s!(ite is(class, bits, ty), by_sign(index), rest),
        );
    s!(ite is(Kind::Nan, bits, ty), s!(ite bit(bits, precision - 2), bit(mask, 1), bit(mask, 0)), number)
}

/// Whether a value breaks the promise of `nnan` or `ninf`.
pub(crate) fn breaks(flags: &Flags, bits: &str, ty: Type) -> String {
    match ty {
        Type::Float(..) => any([
            flags.and(flag::NNAN, &is(Kind::Nan, bits, ty)),
            flags.and(flag::NINF, &is(Kind::Infinite, bits, ty)),
        ]),
        _ => "false".to_owned(),
    }
}

fn compare(predicate: &str, [less, same, greater]: [String; 3]) -> Outcome {
    to_bit(&s!(ite less, bit(predicate, 2), s!(ite same, bit(predicate, 0), s!(ite greater, bit(predicate, 1), bit(predicate, 3))))).into()
}

/// A number that is less for the lesser float. Of two zeros, the negative one is less.
fn rank(bits: &str, ty: Type) -> String {
    s!(ite bit(bits, ty.width() - 1), s!(bvnot bits), s!(bvor bits, signed_min(ty.width())))
}

/// Whether the first is less than, equal to and greater than the second.
fn orders(x: &str, y: &str, ty: Type) -> [String; 3] {
    let are_ordered = not(&any([is(Kind::Nan, x, ty), is(Kind::Nan, y, ty)]));
    let are_same = any([
        equal(x, y),
        all([is(Kind::Zero, x, ty), is(Kind::Zero, y, ty)]),
    ]);
    let is_less = s!(bvult rank(x, ty), rank(y, ty));
    [
        all([not(&are_same), is_less.clone()]),
        are_same.clone(),
        not(&any([are_same, is_less])),
    ]
    .map(|order| all([&are_ordered, &order]))
}

/// An operation with a float among its operands or as its result, apart from what its flags
/// promise.
pub(crate) fn operation(
    script: &mut Script,
    operator: Operator,
    flags: &Flags,
    operands: &[Term],
    ty: Type,
) -> Outcome {
    use Operator::*;
    let (first, source) = (&operands[0].bits, operands[0].ty);
    let x = |index: usize| &*operands[index].bits;
    let with_sign = |bits: String| Outcome {
        loose: operands[0].loose.clone(),
        ..bits.into()
    };
    let mut poison = "false".to_owned();
    let result = match operator {
        FNeg => return with_sign(s!(bvxor first, signed_min(ty.width()))),
        FAbs => return with_sign(magnitude(first, ty)),
        CopySign => {
            return with_sign(
                s!(bvor magnitude(first, ty), s!(bvand x(1), signed_min(ty.width()))),
            );
        }
        AsInt | AsFloat => return first.clone().into(),
        FCmp => return compare(first, orders(x(1), x(2), operands[1].ty)),
        IsFpClass | Class => return to_bit(&is_in_classes(first, source, x(1))).into(),
        FpToUi | FpToSi => return to_integer(operator == FpToSi, first, source, ty.width()),
        FAdd => rounded(script, "fp.add", &[x(0), x(1)], ty, ty),
        FSub => rounded(
            script,
            "fp.add",
            &[x(0), &s!(bvxor x(1), signed_min(ty.width()))],
            ty,
            ty,
        ),
        FMul | FDiv => product(
            script,
            if operator == FMul { "fp.mul" } else { "fp.div" },
            [x(0), x(1)],
            ty,
        ),
        Fma | FMulAdd => {
            let signed = s!(bvxor x(0), s!(bvand x(1), signed_min(ty.width())));
            let fused = rounded(
                script,
                "fp.fma",
                &[&signed, &magnitude(x(1), ty), x(2)],
                ty,
                ty,
            );
            let product = product(script, "fp.mul", [x(0), x(1)], ty);
            let is_fused = if operator == Fma {
                "true".to_owned()
            } else {
                script.unknown("fused", "Bool")
            };
            s!(ite is_fused, fused, rounded(script, "fp.add", &[&product, x(2)], ty, ty))
        }
        Sqrt => rounded(script, "fp.sqrt", &[x(0)], ty, ty),
        Floor | Ceil | FTrunc | Round | Rint | NearbyInt | RoundEven => whole(operator, first, ty),
        MinNum | MaxNum | Minimum | Maximum => extreme(operator, x(0), x(1), ty),
        FpExt | FpTrunc => {
            let size = rounded(
                script,
                &converter(ty),
                &[&magnitude(first, source)],
                source,
                ty,
            );
            s!(concat extract(first, source.width() - 1, source.width() - 1), extract(&size, ty.width() - 2, 0))
        }
        SiToFp | UiToFp => {
            poison = all([
                (operator == UiToFp).to_string(),
                flags.and(flag::NNEG, &bit(first, source.width() - 1)),
            ]);
            let number = resize(
                first,
                source.width(),
                source.width() + 2,
                operator == SiToFp,
            );
            s!(("fp.to_ieee_bv") s!((converter(ty)) "RNE", number))
        }
        _ => unreachable!("{operator:?} is no operation on floats"),
    };
    let result = script.define(result, &ty.sort());
    let nan = s!(concat script.unknown(&result, "(_ BitVec 1)"), number(ty.width() - 1, -1));
    let loose = script.define(is(Kind::Nan, &result, ty), "Bool");
    Outcome {
        loose: loose.clone(),
        ..Outcome::new(s!(ite loose, nan, result), poison)
    }
}

/// One of the solver's own operations, rounded to the nearest.
fn rounded(script: &mut Script, function: &str, operands: &[&str], from: Type, to: Type) -> String {
    let floats: Vec<_> = operands
        .iter()
        .map(|operand| as_float(operand, from))
        .collect();
    let result = s!((function) "RNE", floats.join(" "));
    let bits =
        s!(ite s!(("fp.isNaN") result), signed_max(to.width()), s!(("fp.to_ieee_bv") result));
    let bits = script.costly(&format!("{function}{from:?}"), operands, &to.sort(), bits);
    script.define(bits, &to.sort())
}

/// The signs of a product or a quotient are kept apart, so that an opaque script knows about them.
fn product(script: &mut Script, function: &str, [x, y]: [&str; 2], ty: Type) -> String {
    let size = rounded(
        script,
        function,
        &[&magnitude(x, ty), &magnitude(y, ty)],
        ty,
        ty,
    );
    s!(bvor magnitude(&size, ty), s!(bvand s!(bvxor x, y), signed_min(ty.width())))
}

/// Rounds to a whole number, by clearing the bits of the fraction and maybe adding one.
fn whole(operator: Operator, bits: &str, ty: Type) -> String {
    let (width, last) = (ty.width(), i128::from(fields(ty).1) - 1);
    let (size, is_negative, zero) = (magnitude(bits, ty), bit(bits, width - 1), number(width, 0));
    let [one, half] = [0, 1].map(|less| with_exponent(bias(ty) - less, ty));
    let is_small = s!(bvult size, one);
    // This is 1 where no bit is part of the fraction.
    let places = s!(bvsub number(width, bias(ty) + last), s!(bvlshr size, number(width, last)));
    let unit = s!(ite s!(bvslt places, zero), number(width, 1), s!(bvshl number(width, 1), places));
    let (unit, half) = (
        s!(ite is_small, one, unit),
        s!(ite is_small, half, s!(bvlshr unit, number(width, 1))),
    );
    let down = s!(ite is_small, zero, s!(bvand size, s!(bvneg unit)));
    let fraction = s!(bvxor size, down);
    let is_odd = not(&equal(&s!(bvand down, unit), &zero));
    let goes_up = match operator {
        Operator::FTrunc => "false".to_owned(),
        Operator::Floor => is_negative,
        Operator::Ceil => not(&is_negative),
        Operator::Round => s!(bvuge fraction, half),
        _ => any([
            s!(bvugt fraction, half),
            all([equal(&fraction, &half), is_odd]),
        ]),
    };
    let size = s!(ite all([goes_up, not(&equal(&fraction, &zero))]), s!(bvadd down, unit), down);
    s!(bvor size, s!(bvand bits, signed_min(width)))
}

fn extreme(operator: Operator, x: &str, y: &str, ty: Type) -> String {
    use Operator::*;
    let is_less = s!(bvult rank(x, ty), rank(y, ty));
    let ordered = if matches!(operator, MinNum | Minimum) {
        s!(ite is_less, x, y)
    } else {
        s!(ite is_less, y, x)
    };
    let [if_x, if_y] = if matches!(operator, MinNum | MaxNum) {
        [y, x]
    } else {
        [x, y]
    };
    s!(ite is(Kind::Nan, x, ty), if_x, s!(ite is(Kind::Nan, y, ty), if_y, ordered))
}

/// Takes the bits apart, because solvers leave conversions that do not fit unspecified.
fn to_integer(signed: bool, bits: &str, ty: Type, width: u32) -> Outcome {
    let (exponent_bits, precision) = fields(ty);
    let wide = (width + precision + 2).max(exponent_bits + 2).max(8);
    let constant = |value: i64| resize(&number(64, value.into()), 64, wide, true);
    let biased = resize(
        &extract(bits, ty.width() - 2, precision - 1),
        exponent_bits,
        wide,
        false,
    );
    let exponent = s!(bvsub biased, constant((1 << (exponent_bits - 1)) - 1));
    let digits = resize(
        &s!(concat "#b1", extract(bits, precision - 2, 0)),
        precision,
        wide,
        false,
    );
    let whole = s!(bvlshr s!(bvshl digits, exponent), constant(i64::from(precision) - 1));
    let magnitude = s!(ite s!(bvslt exponent, constant(0)), constant(0), whole);
    let exact = s!(ite bit(bits, ty.width() - 1), s!(bvneg magnitude), magnitude);
    let result = extract(&exact, width - 1, 0);
    let is_too_large = any([
        s!(bvsgt exponent, constant(width.into())),
        not(&equal(&resize(&result, width, wide, signed), &exact)),
    ]);
    Outcome::new(
        result,
        any([
            is(Kind::Nan, bits, ty),
            is(Kind::Infinite, bits, ty),
            is_too_large,
        ]),
    )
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
