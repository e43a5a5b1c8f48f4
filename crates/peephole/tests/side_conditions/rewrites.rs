//! Applies the rules to every expression of some families. That tries the matcher, the views, the
//! constants that rules compute and the words of their guards together.

use planish_ir::{Code, Opcode};

use crate::evaluation::{evaluate, inputs};
use crate::{BINARY_OPERATIONS, Listing, PREDICATES, binary};

/// Ends an expression, so that its root can be found when it has been replaced.
fn keep(listing: &mut Listing, ty: &str, root: String) {
    let root = listing.value(root);
    listing.statement(format!("call void (...) @keep({ty} {root})"));
}

/// Checks that each rewrite of a root refines it, and that at least one root in `rarest` is
/// rewritten.
fn check_rewrites(listing: Listing, rarest: usize) {
    listing.open(|f, facts, insts| {
        let inputs = inputs(f, true);
        let _following = facts.follow(f);
        let (mut start, mut roots, mut rewritten) = (0, 0, 0);
        for (end, &(call, _)) in insts.iter().enumerate() {
            if f.opcode(call) != Opcode::Call || f.intrinsic(call).is_some() {
                continue;
            }
            let lines = &insts[std::mem::replace(&mut start, end + 1)..end];
            // An unused copy of the root stands for the original.
            let root = f.args(call)[0].as_local().unwrap();
            let (op, operands) = (f.op(root), f.copy_operands(root));
            roots += 1;
            if !planish_peephole::rewrite(f, facts, root) {
                continue;
            }
            rewritten += 1;
            let original = f.insert(
                planish_ir::Position::Before(call),
                op,
                &operands,
                Default::default(),
            );
            for input in &inputs {
                let (before, after) = (
                    evaluate(f, original.into(), input),
                    evaluate(f, f.args(call)[0], input),
                );
                assert!(
                    after.refines(before),
                    "{lines:?} on {input:?} was {before:?} and is {after:?}"
                );
            }
        }
        assert!(rewritten * rarest >= roots, "{rewritten} of {roots}");
    });
}

/// Every number of three bits, as the text format reads it.
const CONSTANTS: std::ops::Range<i32> = -4..4;

fn check_chains(outer_operations: &[&str]) {
    let mut listing = Listing::new("i3 %x", "");
    for inner in BINARY_OPERATIONS {
        for outer in outer_operations {
            for (first, second) in
                CONSTANTS.flat_map(|first| CONSTANTS.map(move |second| (first, second)))
            {
                let value = listing.value(binary(inner, "i3", "%x", first));
                keep(
                    &mut listing,
                    if outer.starts_with("icmp") {
                        "i1"
                    } else {
                        "i3"
                    },
                    binary(outer, "i3", value, second),
                );
            }
        }
    }
    check_rewrites(listing, 10);
}

#[test]
fn two_operations_with_constants() {
    check_chains(&[
        "add nsw", "mul nuw", "shl", "lshr", "ashr", "sdiv", "urem", "and", "xor",
    ]);
}

#[test]
fn comparisons_of_an_operation_with_constants() {
    check_chains(&[
        "icmp eq", "icmp ne", "icmp ult", "icmp ugt", "icmp slt", "icmp sge",
    ]);
}

#[test]
fn operations_on_values_with_known_ranges() {
    for (first, second) in [
        ("0, 2", "1, 3"),
        ("-4, -1", "0, 3"),
        ("-1, 2", "-2, 1"),
        ("2, -3", "1, 0"),
    ] {
        let mut listing = Listing::new(
            &format!("i3 range(i3 {first}) %x, i3 range(i3 {second}) %y"),
            "",
        );
        let constants: Vec<_> = CONSTANTS.map(|constant| constant.to_string()).collect();
        for rhs in constants
            .iter()
            .map(|constant| &**constant)
            .chain(["%x", "%y"])
        {
            for operation in BINARY_OPERATIONS
                .into_iter()
                .chain(["@ushl.sat", "@sshl.sat"])
            {
                keep(&mut listing, "i3", binary(operation, "i3", "%x", rhs));
                let inner = listing.value(binary(operation, "i3", "%x", "%y"));
                keep(&mut listing, "i1", format!("icmp ult i3 {inner}, {rhs}"));
            }
            for predicate in PREDICATES {
                keep(&mut listing, "i1", format!("icmp {predicate} i3 %x, {rhs}"));
            }
            for name in ["uadd", "sadd", "usub", "ssub", "umul", "smul"] {
                let pair = listing.value(format!(
                    "call {{ i3, i1 }} @llvm.{name}.with.overflow.i3(i3 %x, i3 {rhs})"
                ));
                keep(
                    &mut listing,
                    "i1",
                    format!("extractvalue {{ i3, i1 }} {pair}, 1"),
                );
            }
        }
        check_rewrites(listing, 10);
    }
}

#[test]
fn selects_on_an_equality() {
    let mut listing = Listing::new("i3 %x", "");
    for operation in BINARY_OPERATIONS {
        for tested in CONSTANTS {
            for (operand, other_arm) in [1, 2, -1]
                .into_iter()
                .flat_map(|operand| CONSTANTS.map(move |arm| (operand, arm)))
            {
                let condition = listing.value(format!("icmp eq i3 %x, {tested}"));
                let arm = listing.value(binary(operation, "i3", "%x", operand));
                keep(
                    &mut listing,
                    "i3",
                    format!("select i1 {condition}, i3 {other_arm}, i3 {arm}"),
                );
            }
            let condition = listing.value(format!("icmp eq i3 %x, {tested}"));
            let arm = listing.value(binary(operation, "i3", 3, "%x"));
            keep(
                &mut listing,
                "i3",
                format!("select i1 {condition}, i3 {arm}, i3 %x"),
            );
        }
    }
    check_rewrites(listing, 50);
}

/// The spellings that the views of ranges and of bits know, as an operation on `%x` and a test of
/// that.
fn tests_of_one_value() -> Vec<(Option<String>, String)> {
    let mut tests = vec![(None, "trunc i3 $ to i1".to_owned())];
    for constant in [-3, 0, 2] {
        for predicate in ["eq", "ne", "ult", "sgt"] {
            let test = format!("icmp {predicate} i3 $, {constant}");
            tests.push((None, test.clone()));
            for operation in ["add i3 %x, 3", "and i3 %x, 2", "and i3 %x, -3"] {
                tests.push((Some(operation.to_owned()), test.clone()));
            }
        }
        tests.push((
            Some("trunc i3 %x to i2".to_owned()),
            format!("icmp ult i2 $, {}", constant & 3),
        ));
    }
    tests
}

#[test]
fn pairs_of_tests_of_one_value() {
    let mut listing = Listing::new("i3 %x", "");
    let tests = tests_of_one_value();
    for pair in tests
        .iter()
        .flat_map(|first| tests.iter().map(move |second| [first, second]))
    {
        for join in [
            "and i1 $1, $2",
            "select i1 $1, i1 true, i1 $2",
            "xor i1 $1, $2",
        ] {
            let [first, second] = pair.map(|(operation, test)| {
                let tested = operation
                    .as_ref()
                    .map_or("%x".to_owned(), |operation| listing.value(operation));
                listing.value(test.replace('$', &tested))
            });
            keep(
                &mut listing,
                "i1",
                join.replace("$1", &first).replace("$2", &second),
            );
        }
    }
    check_rewrites(listing, 10);
}
