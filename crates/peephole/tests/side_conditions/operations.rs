//! The facts of instructions, and where they make, pass on or stop poison and `undef`.

use planish_analysis::{
    Facts, can_create_poison, implies_poison, is_speculatable, propagates_poison,
};
use planish_ir::{Editor, InstId, Opcode, Use, Value};

use crate::evaluation::{Input, Possible, evaluate, inputs, width};
use crate::{BINARY_OPERATIONS, Listing, binary};

/// Every operation that has facts, on operands of three bits.
fn add_operations(listing: &mut Listing, lhs: &str, rhs: &str) -> Vec<String> {
    let mut values: Vec<_> = BINARY_OPERATIONS
        .iter()
        .map(|name| listing.value(binary(name, "i3", lhs, rhs)))
        .collect();
    for intrinsic in ["ushl.sat", "sshl.sat", "clmul"] {
        values.push(listing.value(binary(&format!("@{intrinsic}"), "i3", lhs, rhs)));
    }
    for intrinsic in ["scmp", "ucmp"] {
        values.push(listing.value(format!(
            "call i3 @llvm.{intrinsic}.i3.i3(i3 {lhs}, i3 {rhs})"
        )));
    }
    for intrinsic in ["fshl", "fshr"] {
        for amount in ["0", "1", "3", rhs] {
            values.push(listing.value(format!(
                "call i3 @llvm.{intrinsic}.i3(i3 {lhs}, i3 {rhs}, i3 {amount})"
            )));
        }
    }
    for intrinsic in ["uadd", "ssub", "umul"] {
        let pair = listing.value(format!(
            "call {{ i3, i1 }} @llvm.{intrinsic}.with.overflow.i3(i3 {lhs}, i3 {rhs})"
        ));
        values.push(listing.value(format!("extractvalue {{ i3, i1 }} {pair}, 0")));
    }
    for intrinsic in ["abs", "ctlz", "cttz"] {
        for flag in [false, true] {
            values
                .push(listing.value(format!("call i3 @llvm.{intrinsic}.i3(i3 {lhs}, i1 {flag})")));
        }
    }
    for intrinsic in ["ctpop", "bitreverse"] {
        values.push(listing.value(format!("call i3 @llvm.{intrinsic}.i3(i3 {lhs})")));
    }
    for (trunc, extension) in [
        ("trunc", "zext"),
        ("trunc nuw", "sext"),
        ("trunc nsw", "zext nneg"),
    ] {
        let narrow = listing.value(format!("{trunc} i3 {lhs} to i2"));
        values.push(listing.value(format!("{extension} i2 {narrow} to i3")));
    }
    let condition = listing.value(format!("icmp samesign ult i3 {lhs}, {rhs}"));
    values.push(listing.value(format!("select i1 {condition}, i3 {lhs}, i3 4")));
    let unrelated = listing.value(format!("icmp slt i3 {rhs}, 1"));
    values.push(listing.value(format!("select i1 {unrelated}, i3 {lhs}, i3 2")));
    values.push(listing.value(format!("select i1 {unrelated}, i3 1, i3 {lhs}")));
    let negation = listing.value(binary("sub", "i3", 0, lhs));
    values.push(listing.value(binary("and", "i3", lhs, negation)));
    values.push(listing.value(format!("freeze i3 {lhs}")));
    values
}

/// What the instruction may be on each input on which it can run.
fn results(f: &Editor, inst: InstId, inputs: &[Input]) -> Vec<Possible> {
    inputs
        .iter()
        .map(|input| evaluate(f, inst.into(), input))
        .filter(|result| !result.traps)
        .collect()
}

pub(crate) fn check_known(f: &Editor, facts: &Facts, inst: InstId, inputs: &[Input], line: &str) {
    let value = Value::from(inst);
    let known = facts.known(f, value, inst);
    let is_non_zero = facts.is_non_zero(f, value, inst);
    let is_non_negative = facts.is_non_negative(f, value, inst);
    let one_bit = facts.is_power_of_two(f, value, false, inst);
    let one_bit_at_most = facts.is_power_of_two(f, value, true, inst);
    for number in results(f, inst, inputs)
        .into_iter()
        .flat_map(|result| result.numbers(width(f, value)))
    {
        let agrees = known.is_some_and(|known| known.contains(number.unsigned() as u64))
            && !(is_non_zero && number.is_zero())
            && !(is_non_negative && number.is_negative())
            && (!one_bit || number.count_ones() == 1)
            && (!one_bit_at_most || number.count_ones() <= 1);
        assert!(agrees, "{line} can be {number:?}: {known:?}");
    }
}

fn integers<'a>(f: &Editor, insts: &'a [(InstId, String)]) -> Vec<&'a (InstId, String)> {
    insts
        .iter()
        .filter(|(inst, _)| f.op(*inst).ty.is_int())
        .collect()
}

#[test]
fn facts_cover_every_result() {
    for attributes in ["", "noundef", "range(i3 1, -4)", "noundef range(i3 -2, 1)"] {
        let mut listing = Listing::new(&format!("i3 {attributes} %x, i3 noundef %y"), "");
        let bit = listing.value("shl i3 1, %y");
        let top_bit = listing.value("lshr i3 -4, %x");
        let even = listing.value("and i3 %x, 6");
        let operands = [
            ("%x", "%y"),
            ("%x", "%x"),
            ("%x", "2"),
            ("1", "%x"),
            (&bit, &top_bit),
            (&even, &bit),
        ];
        for (lhs, rhs) in operands {
            add_operations(&mut listing, lhs, rhs);
        }
        listing.open(|f, facts, insts| {
            let inputs = inputs(f, true);
            for (inst, line) in integers(f, insts) {
                check_known(f, facts, *inst, &inputs, line);
            }
        });
    }
}

#[test]
fn flags_and_disjoint_bits_hold_for_every_pair() {
    let mut listing = Listing::new("i3 noundef %x, i3 range(i3 -1, 2) %y", "");
    let masked = listing.value("and i3 %x, 5");
    for lhs in add_operations(&mut listing, &masked, "%y") {
        for operation in ["add", "sub", "mul", "shl"] {
            listing.value(binary(operation, "i3", &masked, &lhs));
            listing.value(binary(operation, "i3", &lhs, "%y"));
        }
    }
    listing.open(|f, facts, insts| {
        let inputs = inputs(f, true);
        let mut flagged = 0;
        for (inst, line) in insts {
            let (opcode, at) = (f.opcode(*inst), *inst);
            let (Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl, &[lhs, rhs]) =
                (opcode, f.operands(at))
            else {
                continue;
            };
            if facts.are_disjoint(f, lhs, rhs, at) {
                for input in &inputs {
                    for left in evaluate(f, lhs, input).numbers(3) {
                        assert!(
                            evaluate(f, rhs, input)
                                .numbers(3)
                                .all(|right| (left & right).is_zero()),
                            "{line}"
                        );
                    }
                }
            }
            let (before, old_flags) = (results(f, at, &inputs), f.op(at).flags);
            let flags = old_flags | facts.no_wrap(f, opcode, lhs, rhs, at);
            f.set_flags(at, flags);
            assert_eq!(results(f, at, &inputs), before, "{line}: {flags:?}");
            f.set_flags(at, old_flags);
            flagged += usize::from(flags != old_flags);
        }
        assert!(flagged > 50);
    });
}

#[test]
fn poison_and_undef_are_where_they_are_said_to_be() {
    let mut listing = Listing::new("i3 %x, i3 noundef %y", "");
    let frozen = listing.value("freeze i3 %x");
    let may_wrap = listing.value("add nuw i3 %y, 1");
    let operands = [
        ("%x", "%y"),
        ("%y", "%x"),
        ("%y", "2"),
        ("%y", "-1"),
        ("%y", "0"),
        ("%y", "undef"),
    ];
    for (lhs, rhs) in
        operands
            .into_iter()
            .chain([(&*frozen, "%y"), (&may_wrap, "1"), ("1", "poison")])
    {
        add_operations(&mut listing, lhs, rhs);
    }
    // Only what a value is computed from is evaluated, so no later use may count as evidence.
    listing.open(|f, facts, insts| {
        let (inputs, entry) = (inputs(f, true), insts[0].0);
        let mut clean = 0;
        for (inst, line) in integers(f, insts) {
            let value = Value::from(*inst);
            let never_poison = facts.never_poison(f, value, entry);
            let never_undef = facts.never_undef(f, value, entry);
            assert_eq!(
                facts.is_well_defined(f, value, entry),
                never_poison && never_undef,
                "{line}"
            );
            clean += usize::from(never_poison && never_undef);
            for input in &inputs {
                let result = evaluate(f, value, input);
                check_one_instruction(f, *inst, input, result, line);
                assert!(
                    result.traps || !(never_poison && result.poison),
                    "{line} can be poison"
                );
                assert!(
                    result.traps || !(never_undef && result.varies()),
                    "{line} can be undef"
                );
            }
        }
        assert!(clean > 50);
    });
}

fn check_one_instruction(f: &Editor, inst: InstId, input: &Input, result: Possible, line: &str) {
    if f.opcode(inst) == Opcode::ExtractValue {
        return;
    }
    let first = usize::from(f.opcode(inst) == Opcode::Call);
    let operands: Vec<_> = f.operands(inst)[first..]
        .iter()
        .map(|&operand| evaluate(f, operand, input))
        .collect();
    if operands.iter().any(|operand| operand.traps) {
        return;
    }
    assert!(
        !(result.traps && is_speculatable(f, inst)),
        "{line} can trap"
    );
    if result.poison && operands.iter().all(|operand| !operand.poison) {
        assert!(can_create_poison(f, inst), "{line} can make poison");
    }
    for (index, operand) in (first..).zip(operands) {
        let is_lost = operand.poison && !result.poison;
        assert!(
            !(is_lost && propagates_poison(f, Use { user: inst, index })),
            "{line} stops poison"
        );
    }
}

#[test]
fn poison_in_one_value_implies_poison_in_another() {
    let mut listing = Listing::new("i3 %x, i3 %y", "");
    let sum = listing.value("add nsw i3 %x, 1");
    for (lhs, rhs) in [("%x", "%y"), ("%x", "1"), (&sum, "%y")] {
        add_operations(&mut listing, lhs, rhs);
    }
    listing.open(|f, _, insts| {
        let inputs = inputs(f, false);
        let rows = |inst: InstId, test: fn(Possible) -> bool| -> u128 {
            (0..)
                .zip(&inputs)
                .map(|(row, input)| u128::from(test(evaluate(f, inst.into(), input))) << row)
                .sum()
        };
        let values = integers(f, insts);
        let poisoned: Vec<_> = values
            .iter()
            .map(|(inst, _)| rows(*inst, |it| it.poison && !it.traps))
            .collect();
        let defined: Vec<_> = values
            .iter()
            .map(|(inst, _)| rows(*inst, |it| !it.poison && !it.traps))
            .collect();
        let mut implied = 0;
        for ((source, source_line), poisoned) in values.iter().zip(&poisoned) {
            for ((result, result_line), defined) in values.iter().zip(&defined) {
                if implies_poison(f, (*source).into(), (*result).into()) {
                    assert_eq!(
                        poisoned & defined,
                        0,
                        "{source_line} does not poison {result_line}"
                    );
                    implied += 1;
                }
            }
        }
        assert!(implied > 1000);
    });
}
