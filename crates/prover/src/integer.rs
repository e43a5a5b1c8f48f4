//! What the operations on integers mean, after the Language Reference.

use planish_rules::{Operator, flag};

use crate::meaning::{Flags, Outcome};
use crate::smt::{
    Script, Type, all, any, bit, equal, extract, is_true, not, number, resize, signed_max,
    signed_min, to_bit,
};

/// `width` is that of the last operand that is no flag, and `result_width` that of the result.
pub(crate) fn operation(
    script: &mut Script,
    operator: Operator,
    flags: &Flags,
    operands: &[&str],
    (width, result_width): (u32, u32),
) -> Outcome {
    use Operator::*;
    let (a, b) = (operands[0], operands.get(1).copied().unwrap_or_default());
    let zero = number(width, 0);
    let choose = |comparison: &str| s!(ite s!((comparison) a, b), a, b);
    match operator {
        Add | Sum | Sub | Mul | Shl | LShr | AShr | And | Or | Xor => {
            arithmetic(script, operator, flags, [a, b], width)
        }
        UDiv | SDiv | URem | SRem => division(script, operator, flags, [a, b], width),
        SAddSat | UAddSat | SSubSat | USubSat | SShlSat | UShlSat => {
            saturating(script, operator, [a, b], width)
        }
        SAddResult | UAddResult => s!(bvadd a, b).into(),
        SSubResult | USubResult => s!(bvsub a, b).into(),
        SMulResult | UMulResult => apply(script, Mul, [a, b], width).into(),
        SAddOverflow | UAddOverflow => {
            to_bit(&wraps(script, Add, operator == SAddOverflow, [a, b], width)).into()
        }
        SSubOverflow | USubOverflow => {
            to_bit(&wraps(script, Sub, operator == SSubOverflow, [a, b], width)).into()
        }
        SMulOverflow | UMulOverflow => {
            to_bit(&wraps(script, Mul, operator == SMulOverflow, [a, b], width)).into()
        }
        SMax => choose("bvsgt").into(),
        SMin => choose("bvslt").into(),
        UMax => choose("bvugt").into(),
        UMin => choose("bvult").into(),
        SCmp | UCmp => {
            let less = s!((if operator == SCmp { "bvslt" } else { "bvult" }) a, b);
            let [below, same, above] = [-1, 0, 1].map(|sign| number(result_width, sign));
            s!(ite less, below, s!(ite equal(a, b), same, above)).into()
        }
        Abs => Outcome::new(
            s!(ite bit(a, width - 1), s!(bvneg a), a),
            all([is_true(b), equal(a, &signed_min(width))]),
        ),
        Ctlz | Cttz => {
            let position = |count: u32| {
                if operator == Ctlz {
                    width - 1 - count
                } else {
                    count
                }
            };
            let count = (0..width).rev().fold(
                number(width, width.into()),
                |rest, count| s!(ite bit(a, position(count)), number(width, count.into()), rest),
            );
            Outcome::new(count, all([is_true(b), equal(a, &zero)]))
        }
        CtPop => {
            let enough = width.ilog2() + 1;
            let ones = (0..width).map(|index| resize(&extract(a, index, index), 1, enough, false));
            resize(
                &ones.fold(number(enough, 0), |sum, one| s!(bvadd sum, one)),
                enough,
                width,
                false,
            )
            .into()
        }
        BitReverse | BSwap => {
            let size = if operator == BSwap { 8 } else { 1 };
            let pieces =
                (0..width / size).map(|index| extract(a, index * size + size - 1, index * size));
            pieces
                .reduce(|high, low| s!(concat high, low))
                .unwrap_or(zero)
                .into()
        }
        FShl | FShr => {
            let amount = match width.is_power_of_two() {
                true => s!(bvand operands[2], number(width, i128::from(width) - 1)),
                false => s!(bvurem operands[2], number(width, width.into())),
            };
            let shifted = s!((if operator == FShl { "bvshl" } else { "bvlshr" }) s!(concat a, b), resize(&amount, width, 2 * width, false));
            if operator == FShl {
                extract(&shifted, 2 * width - 1, width)
            } else {
                extract(&shifted, width - 1, 0)
            }
            .into()
        }
        Trunc | ZExt | SExt | ZeroResize | SignResize => {
            let result = resize(
                a,
                width,
                result_width,
                matches!(operator, SExt | SignResize),
            );
            let loses = |signed| not(&equal(&resize(&result, result_width, width, signed), a));
            let poison = match () {
                _ if result_width < width => any([
                    flags.and(flag::NUW, &loses(false)),
                    flags.and(flag::NSW, &loses(true)),
                ]),
                _ if operator == SExt || operator == SignResize => "false".to_owned(),
                _ => flags.and(flag::NNEG, &bit(a, width - 1)),
            };
            Outcome::new(result, poison)
        }
        _ => test(operator, flags, operands, width),
    }
}

/// Comparisons, and the views of them.
fn test(operator: Operator, flags: &Flags, operands: &[&str], width: u32) -> Outcome {
    use Operator::*;
    let (a, b, c) = (operands[0], operands[1], operands[2]);
    let holds = match operator {
        ICmp => {
            let less = s!(ite bit(a, 3), s!(bvslt b, c), s!(bvult b, c));
            let holds = s!(ite equal(b, c), bit(a, 0), s!(ite less, bit(a, 2), bit(a, 1)));
            return Outcome::new(
                to_bit(&holds),
                flags.and(flag::SAMESIGN, &bit(&s!(bvxor b, c), width - 1)),
            );
        }
        Inside => s!(bvule s!(bvsub a, b), s!(bvsub c, b)),
        Outside => s!(bvugt s!(bvsub a, b), s!(bvsub c, b)),
        UnsignedRange => s!(xor all([s!(bvule b, a), s!(bvule a, c)]), is_true(operands[3])),
        SignedRange => s!(xor all([s!(bvsle b, a), s!(bvsle a, c)]), is_true(operands[3])),
        BitsAre => equal(&s!(bvand a, b), c),
        BitsDiffer => not(&equal(&s!(bvand a, b), c)),
        _ => unreachable!("{operator:?} is no operation on integers"),
    };
    to_bit(&holds).into()
}

/// What the matcher guarantees about the constants that it derives for a view.
pub(crate) fn view_guarantee(operator: Operator, operands: &[&str], width: u32) -> String {
    use Operator::*;
    let is_proper = || {
        not(&equal(
            &s!(bvadd operands[2], number(width, 1)),
            operands[1],
        ))
    };
    match operator {
        Inside | Outside => is_proper(),
        UnsignedRange => all([is_proper(), s!(bvule operands[1], operands[2])]),
        SignedRange => all([is_proper(), s!(bvsle operands[1], operands[2])]),
        BitsAre | BitsDiffer => all([
            not(&equal(operands[1], &number(width, 0))),
            equal(&s!(bvand operands[1], operands[2]), operands[2]),
        ]),
        Class => s!(bvult operands[1], number(32, 1024)),
        _ => "true".to_owned(),
    }
}

fn function(operator: Operator) -> String {
    format!(
        "bv{}",
        if operator == Operator::Sum {
            "add"
        } else {
            operator.name()
        }
    )
}

fn apply(script: &mut Script, operator: Operator, [a, b]: [&str; 2], width: u32) -> String {
    use Operator::*;
    let term = s!((function(operator)) a, b);
    match operator {
        Add | Sum | Sub | And | Or | Xor => term,
        _ => script.costly(
            &format!("{operator:?}{width}"),
            &[a, b],
            &Type::Int(width).sort(),
            term,
        ),
    }
}

/// Whether the exact result does not fit.
fn wraps(
    script: &mut Script,
    operator: Operator,
    signed: bool,
    [a, b]: [&str; 2],
    width: u32,
) -> String {
    let enough = if operator == Operator::Mul {
        2 * width
    } else {
        width + 1
    };
    let wraps = if operator == Operator::Shl {
        not(&equal(
            &s!((if signed { "bvashr" } else { "bvlshr" }) s!(bvshl a, b), b),
            a,
        ))
    } else {
        let exact = s!((function(operator)) resize(a, width, enough, signed), resize(b, width, enough, signed));
        not(&equal(
            &exact,
            &resize(&extract(&exact, width - 1, 0), width, enough, signed),
        ))
    };
    match operator {
        Operator::Mul | Operator::Shl => script.costly(
            &format!("{operator:?}{width} wraps {signed}"),
            &[a, b],
            "Bool",
            wraps,
        ),
        _ => wraps,
    }
}

fn is_too_far(amount: &str, width: u32) -> String {
    s!(bvugt amount, number(width, i128::from(width) - 1))
}

fn arithmetic(
    script: &mut Script,
    operator: Operator,
    flags: &Flags,
    [a, b]: [&str; 2],
    width: u32,
) -> Outcome {
    use Operator::*;
    let result = apply(script, operator, [a, b], width);
    let broken = match operator {
        Add | Sum | Sub | Mul | Shl => any([(flag::NUW, false), (flag::NSW, true)].map(
            |(flag, signed)| flags.and(flag, &wraps(script, operator, signed, [a, b], width)),
        )),
        LShr | AShr => {
            let lost = s!(bvand a, s!(bvnot s!(bvshl number(width, -1), b)));
            flags.and(flag::EXACT, &not(&equal(&lost, &number(width, 0))))
        }
        Or => flags.and(
            flag::DISJOINT,
            &not(&equal(&s!(bvand a, b), &number(width, 0))),
        ),
        _ => "false".to_owned(),
    };
    let poison = if matches!(operator, Shl | LShr | AShr) {
        any([broken, is_too_far(b, width)])
    } else {
        broken
    };
    Outcome::new(result, poison)
}

/// The caller adds that a divisor which is poison is undefined behaviour.
fn division(
    script: &mut Script,
    operator: Operator,
    flags: &Flags,
    [a, b]: [&str; 2],
    width: u32,
) -> Outcome {
    let (zero, signed) = (
        number(width, 0),
        matches!(operator, Operator::SDiv | Operator::SRem),
    );
    let inexact = match operator {
        Operator::UDiv => not(&equal(&apply(script, Operator::URem, [a, b], width), &zero)),
        Operator::SDiv => not(&equal(&apply(script, Operator::SRem, [a, b], width), &zero)),
        _ => "false".to_owned(),
    };
    let overflows = all([
        signed.to_string(),
        equal(a, &signed_min(width)),
        equal(b, &number(width, -1)),
    ]);
    Outcome {
        undefined: any([equal(b, &zero), overflows]),
        ..Outcome::new(
            apply(script, operator, [a, b], width),
            flags.and(flag::EXACT, &inexact),
        )
    }
}

fn saturating(script: &mut Script, operator: Operator, [a, b]: [&str; 2], width: u32) -> Outcome {
    use Operator::*;
    let plain = match operator {
        SAddSat | UAddSat => Add,
        SSubSat | USubSat => Sub,
        _ => Shl,
    };
    let signed = matches!(operator, SAddSat | SSubSat | SShlSat);
    let limit = match operator {
        _ if signed => s!(ite bit(a, width - 1), signed_min(width), signed_max(width)),
        USubSat => number(width, 0),
        _ => number(width, -1),
    };
    let result = s!(ite wraps(script, plain, signed, [a, b], width), limit, apply(script, plain, [a, b], width));
    Outcome::new(
        result,
        if plain == Shl {
            is_too_far(b, width)
        } else {
            "false".to_owned()
        },
    )
}
