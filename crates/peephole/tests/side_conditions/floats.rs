//! The classes of floats, and implications between their comparisons, on the numbers at the ends of
//! each class.

use planish_analysis::{implies, negated_classes};
use planish_fold::float::Float;
use planish_fold::scalar::Scalar;
use planish_fold::{Failure, Outcome};
use planish_ir::{
    Code, Editor, Flags, FloatKind, FloatPredicate, FpClass, InstId, Int, Opcode, Value,
};

use crate::Listing;
use crate::evaluation::compute;

/// The least and the greatest `half` of each class, and some between, with both signs.
fn samples() -> Vec<Float> {
    let magnitudes = [
        0, 1, 0x3ff, 0x400, 0x3800, 0x3c00, 0x4200, 0x7bff, 0x7c00, 0x7c01, 0x7e00,
    ];
    let floats = magnitudes.map(|bits| Float {
        kind: FloatKind::Half,
        bits,
    });
    floats
        .into_iter()
        .flat_map(|float| [float, float.negated()])
        .collect()
}

#[test]
fn negation_mirrors_each_class() {
    for bits in 0..=FpClass::all().bits() {
        let classes = FpClass::from_bits_truncate(bits);
        for float in samples() {
            assert_eq!(
                negated_classes(classes).contains(float.negated().class()),
                classes.contains(float.class())
            );
        }
    }
}

/// Each class alone, all but each class, and all.
fn class_sets() -> Vec<FpClass> {
    let singles = (0..10).map(|bit| FpClass::from_bits_truncate(1 << bit));
    singles
        .flat_map(|class| [class, FpClass::all() - class])
        .chain([FpClass::all()])
        .collect()
}

/// What the hardware may make of a subnormal in the mode of this name.
fn flushed(float: Float, mode: &str) -> Float {
    let zero = Float { bits: 0, ..float };
    match mode {
        "preserve-sign" if float.is_subnormal() => zero.with_sign(float.is_negative()),
        "positive-zero" if float.is_subnormal() => zero,
        _ => float,
    }
}

/// The classes of the results that the instruction may give on these operands.
fn result_classes(f: &Editor, inst: InstId, operands: &[Float], mode: &str) -> FpClass {
    let only_moves_the_sign = f.opcode(inst) == Opcode::FNeg
        || f.intrinsic(inst)
            .is_some_and(|it| matches!(it.name(), "fabs" | "copysign"));
    let mode = if only_moves_the_sign { "ieee" } else { mode };
    let ignores_zero_signs = f.op(inst).flags.contains(Flags::NSZ);
    let mut classes = FpClass::empty();
    for flipped in 0..if ignores_zero_signs {
        1 << operands.len()
    } else {
        1
    } {
        let read = |(index, &float): (usize, &Float)| {
            let float = if float.is_zero() && flipped >> index & 1 != 0 {
                float.negated()
            } else {
                float
            };
            Scalar::Float(flushed(float, mode))
        };
        let operands: Vec<_> = operands.iter().enumerate().map(read).collect();
        classes |= match compute(f, inst, &operands) {
            Ok(Scalar::Float(result)) if result.is_nan() && !only_moves_the_sign => FpClass::NAN,
            Ok(Scalar::Float(result)) if result.is_zero() && ignores_zero_signs => FpClass::ZERO,
            Ok(Scalar::Float(result)) => result.class() | flushed(result, mode).class(),
            // What the folder will not compute, such as a sine of infinity, is a NaN or out of
            // range.
            Err(Failure::Poison | Failure::Unknown) => FpClass::empty(),
            _ => panic!("{:?} gives no float", f.op(inst)),
        };
    }
    classes
}

/// `operation` has `%a` and maybe `%b` for its operands, which are given each of the class sets.
fn check_classes(operation: &str, mode: &str) {
    let sets = class_sets();
    let parameter = |(index, set): (usize, &FpClass)| match (FpClass::all() - *set).bits() {
        0 => format!("half %p{index}"),
        excluded => format!("half nofpclass({excluded}) %p{index}"),
    };
    let parameters: Vec<_> = sets.iter().enumerate().map(parameter).collect();
    let mut listing = Listing::new(
        &parameters.join(", "),
        &format!("\"denormal-fp-math\"=\"{mode},{mode}\""),
    );
    let is_binary = operation.contains("%b");
    let mut operand_sets = Vec::new();
    for (first, &lhs) in sets.iter().enumerate() {
        for (second, &rhs) in sets
            .iter()
            .enumerate()
            .take(if is_binary { sets.len() } else { 1 })
        {
            listing.value(
                operation
                    .replace("%a", &format!("%p{first}"))
                    .replace("%b", &format!("%p{second}")),
            );
            operand_sets.push((lhs, if is_binary { rhs } else { FpClass::all() }));
        }
    }
    listing.open(|f, facts, insts| {
        let samples = samples();
        let mut results = Vec::new();
        for &lhs in &samples {
            for &rhs in &samples[..if is_binary { samples.len() } else { 1 }] {
                let operands = if is_binary { &[lhs, rhs][..] } else { &[lhs] };
                results.push((
                    lhs.class(),
                    rhs.class(),
                    result_classes(f, insts[0].0, operands, mode),
                ));
            }
        }
        assert!(
            results.iter().any(|(.., result)| !result.is_empty()),
            "{operation} is never computed"
        );
        for ((inst, _), (lhs_set, rhs_set)) in insts.iter().zip(operand_sets) {
            let claimed = facts.float_classes(f, (*inst).into());
            for &(lhs, rhs, result) in &results {
                let is_missed =
                    lhs_set.contains(lhs) && rhs_set.contains(rhs) && !claimed.contains(result);
                assert!(
                    !is_missed,
                    "{operation} in {mode} mode can give {result:?} on {lhs:?} and {rhs:?}"
                );
            }
        }
    });
}

const MODES: [&str; 3] = ["ieee", "preserve-sign", "positive-zero"];

#[test]
fn classes_cover_the_results_of_arithmetic() {
    for mode in MODES {
        for flags in ["", "nsz", "nnan ninf"] {
            for opcode in ["fadd", "fsub", "fmul", "fdiv", "frem"] {
                check_classes(&format!("{opcode} {flags} half %a, %b"), mode);
            }
            check_classes(&format!("fneg {flags} half %a"), mode);
        }
        check_classes("fpext half %a to float", mode);
    }
}

#[test]
fn classes_cover_the_results_of_intrinsics() {
    let rounding = [
        "floor",
        "ceil",
        "trunc",
        "rint",
        "nearbyint",
        "round",
        "roundeven",
    ];
    for (mode, flags) in MODES
        .map(|mode| (mode, ""))
        .into_iter()
        .chain([("ieee", "nsz")])
    {
        for name in rounding
            .into_iter()
            .chain(["fabs", "sqrt", "sin", "cos", "exp", "exp2"])
        {
            check_classes(
                &format!("call {flags} half @llvm.{name}.f16(half %a)"),
                mode,
            );
        }
        for name in [
            "copysign",
            "minnum",
            "maxnum",
            "minimum",
            "maximum",
            "minimumnum",
            "maximumnum",
        ] {
            check_classes(
                &format!("call {flags} half @llvm.{name}.f16(half %a, half %b)"),
                mode,
            );
        }
    }
}

fn class_of(outcome: Outcome<Scalar>) -> FpClass {
    match outcome {
        Ok(Scalar::Float(float)) => float.class(),
        _ => panic!("no float"),
    }
}

#[test]
fn classes_cover_converted_integers() {
    for bits in [1, 2, 15, 16, 17, 64, 127, 128] {
        let mut listing = Listing::new(&format!("i{bits} %x"), "");
        for ty in ["half", "bfloat", "float", "double"] {
            listing.value(format!("uitofp i{bits} %x to {ty}"));
            listing.value(format!("sitofp i{bits} %x to {ty}"));
        }
        listing.open(|f, facts, insts| {
            let ends = [
                Int::zero,
                Int::one,
                Int::all_ones,
                Int::signed_min,
                Int::signed_max,
            ]
            .map(|end| end(bits));
            for (inst, line) in &insts[..insts.len() - 1] {
                for number in ends {
                    let class = class_of(compute(f, *inst, &[Scalar::Int(number)]));
                    assert!(
                        facts.float_classes(f, (*inst).into()).contains(class),
                        "{line} on {number:?}"
                    );
                }
            }
        });
    }
}

#[test]
fn implications_between_comparisons_hold() {
    let mut listing = Listing::new("half %x, half %y", "");
    for predicate in FloatPredicate::ALL {
        listing.value(format!("fcmp {} half %x, %y", predicate.name()));
        listing.value(format!("fcmp {} half %y, %x", predicate.name()));
    }
    listing.open(|f, _, insts| {
        let x = Value::from(f.params().next().unwrap());
        let pairs: Vec<_> = samples()
            .into_iter()
            .flat_map(|x| samples().into_iter().map(move |y| (x, y)))
            .collect();
        let outcomes = |inst: InstId| -> Vec<bool> {
            let order = |&(first, second): &(Float, Float)| {
                if f.operand(inst, 0) == x {
                    first.order(second)
                } else {
                    second.order(first)
                }
            };
            pairs
                .iter()
                .map(|pair| f.op(inst).float_predicate().accepts(order(pair)))
                .collect()
        };
        let tests: Vec<_> = insts[..insts.len() - 1]
            .iter()
            .map(|(inst, line)| (*inst, line, outcomes(*inst)))
            .collect();
        for (given, given_line, given_outcomes) in &tests {
            for (asked, asked_line, asked_outcomes) in &tests {
                for truth in [false, true] {
                    let mut rows = given_outcomes
                        .iter()
                        .zip(asked_outcomes)
                        .filter(|(given, _)| **given == truth);
                    let Some((_, &first)) = rows.next() else {
                        continue;
                    };
                    let expected = rows.all(|(_, &asked)| asked == first).then_some(first);
                    let answer = implies(f, (*given).into(), truth, (*asked).into());
                    assert_eq!(answer, expected, "{given_line} is {truth}: {asked_line}");
                }
            }
        }
    });
}
