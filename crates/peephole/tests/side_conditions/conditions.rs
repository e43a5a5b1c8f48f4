//! What one condition implies about another, and what a branch, an assumption or a select learns
//! from it.

use planish_analysis::{Facts, implies};
use planish_ir::{Code, Editor, InstId, Int, IntPredicate, Type, Value, View};

use crate::evaluation::{Input, evaluate, inputs, width};
use crate::{Listing, PREDICATES, binary};

/// Comparisons of values that are computed from `%x` and `other` with `%x`, `%y` and constants, and
/// some conditions that are made of those.
fn add_conditions(listing: &mut Listing, bits: u32, other: &str) -> Vec<String> {
    let ty = &format!("i{bits}");
    let mut conditions = Vec::new();
    let shifted = listing.value(binary("add", ty, "%x", 1));
    for predicate in PREDICATES {
        for flag in ["", "samesign"] {
            conditions.push(listing.value(format!("icmp {flag} {predicate} {ty} %x, %y")));
            for constant in 0..1 << bits {
                conditions
                    .push(listing.value(format!("icmp {flag} {predicate} {ty} %x, {constant}")));
            }
        }
        conditions.push(listing.value(format!("icmp {predicate} {ty} {shifted}, 2")));
    }
    let by_other = [
        "and", "or", "add nuw", "sub nuw", "lshr", "udiv", "urem", "@umin", "@umax", "@smin",
        "@smax",
    ];
    let mut derived: Vec<_> = by_other
        .iter()
        .map(|operation| binary(operation, ty, "%x", other))
        .collect();
    derived.extend(["sub nuw", "lshr", "urem"].map(|operation| binary(operation, ty, other, "%x")));
    derived.extend([
        binary("add nsw", ty, "%x", 1),
        binary("add nsw", ty, "%x", -1),
        binary("add", ty, "%x", other),
    ]);
    for operation in derived {
        let value = listing.value(operation);
        for predicate in ["ult", "ule", "slt", "sle"] {
            conditions.push(listing.value(format!("icmp {predicate} {ty} {value}, %y")));
            conditions.push(listing.value(format!("icmp {predicate} {ty} %y, {value}")));
        }
    }
    conditions.push(listing.value(format!("trunc {ty} %x to i1")));
    for index in (0..conditions.len() - 30).step_by(17) {
        let (first, second) = (conditions[index].clone(), conditions[index + 30].clone());
        let both = listing.value(format!("and i1 {first}, {second}"));
        conditions.push(listing.value(format!("xor i1 {both}, true")));
        conditions.push(listing.value(format!("or i1 {first}, {second}")));
        conditions.push(listing.value(format!("select i1 {first}, i1 {second}, i1 false")));
        conditions.push(listing.value(format!("select i1 {first}, i1 true, i1 {both}")));
    }
    conditions
}

/// A condition, and the inputs on which it is false and true, as one bit each.
struct TruthTable<'a> {
    condition: Value,
    line: &'a str,
    rows: [u128; 2],
}

fn truth_tables<'a>(
    f: &Editor,
    insts: &'a [(InstId, String)],
    inputs: &[Input],
) -> Vec<TruthTable<'a>> {
    let mut tables = Vec::new();
    for (inst, line) in insts.iter().filter(|(inst, _)| f.op(*inst).ty == Type::I1) {
        let mut table = TruthTable {
            condition: (*inst).into(),
            line,
            rows: [0; 2],
        };
        for (row, input) in inputs.iter().enumerate() {
            let outcome = evaluate(f, table.condition, input);
            table.rows[0] |= u128::from(outcome.is(false)) << row;
            table.rows[1] |= u128::from(outcome.is(true)) << row;
        }
        tables.push(table);
    }
    tables
}

impl TruthTable<'_> {
    fn rows_where(&self, truth: bool) -> u128 {
        self.rows[usize::from(truth)]
    }
}

fn check_implications(parameters: &str, bits: u32, other: &str) {
    let mut listing = Listing::new(parameters, "");
    add_conditions(&mut listing, bits, other);
    listing.open(|f, _, insts| {
        let tables = truth_tables(f, insts, &inputs(f, false));
        let mut answers = 0;
        for given in &tables {
            for asked in &tables {
                for truth in [false, true] {
                    let Some(answer) = implies(f, given.condition, truth, asked.condition) else {
                        continue;
                    };
                    let wrong = given.rows_where(truth) & asked.rows_where(!answer);
                    assert_eq!(
                        wrong, 0,
                        "{} is {truth}, so {} is {answer}",
                        given.line, asked.line
                    );
                    answers += 1;
                }
            }
        }
        assert!(answers > 10 * tables.len());
    });
}

#[test]
fn implications_hold_with_two_variables() {
    check_implications("i3 %x, i3 %y", 3, "%y");
}

#[test]
fn implications_hold_with_three_variables() {
    check_implications("i2 %x, i2 %y, i2 %z", 2, "%z");
}

/// Checks the facts of the first parameter at `at`, and says whether they exclude any number.
fn check_facts(f: &Editor, facts: &Facts, at: InstId, reaching: &[&Input], line: &str) -> bool {
    let x = f.params().next().unwrap().into();
    let known = facts.known(f, x, at);
    for number in reaching
        .iter()
        .flat_map(|input| input[0].numbers(width(f, x)))
    {
        assert!(
            known.is_some_and(|known| known.contains(number.unsigned() as u64)),
            "{number:?} {known:?} {line}"
        );
    }
    known.is_none_or(|known| (0..1 << known.width()).any(|number| !known.contains(number)))
}

/// Branches on each condition in turn, with a block of its own for each outcome.
fn add_branches(listing: &mut Listing, conditions: &[String]) {
    for (index, condition) in conditions.iter().enumerate() {
        listing.statement(format!(
            "br i1 {condition}, label %true{index}, label %false{index}"
        ));
        for side in ["true", "false"] {
            listing.label(format!("{side}{index}"));
            listing.statement(format!("br label %join{index}"));
        }
        listing.label(format!("join{index}"));
    }
}

/// The instruction after each outcome of each branch, with the condition and that outcome.
fn outcomes(f: &Editor, insts: &[(InstId, String)]) -> Vec<(InstId, Value, bool)> {
    let mut outcomes = Vec::new();
    for &(inst, _) in insts {
        if let View::CondBr {
            condition,
            if_true,
            if_false,
        } = f.view(inst)
        {
            outcomes.extend([
                (f.terminator(if_true), condition, true),
                (f.terminator(if_false), condition, false),
            ]);
        }
    }
    outcomes
}

fn line_of(insts: &[(InstId, String)], value: Value) -> &str {
    &insts
        .iter()
        .find(|(inst, _)| value == (*inst).into())
        .unwrap()
        .1
}

#[test]
fn branches_narrow_values_and_decide_conditions() {
    let mut listing = Listing::new("i2 %x, i2 range(i2 1, -1) %y, i2 %z", "");
    let conditions = add_conditions(&mut listing, 2, "%z");
    add_branches(&mut listing, &conditions);
    listing.open(|f, facts, insts| {
        let inputs = inputs(f, false);
        let tables = truth_tables(f, insts, &inputs);
        let (mut narrowed, mut decided) = (0, 0);
        for (at, condition, truth) in outcomes(f, insts) {
            let given = tables
                .iter()
                .find(|table| table.condition == condition)
                .unwrap();
            let rows = given.rows_where(truth);
            let reaching: Vec<_> = (0..inputs.len())
                .filter(|row| rows >> row & 1 != 0)
                .map(|row| &inputs[row])
                .collect();
            narrowed += usize::from(check_facts(f, facts, at, &reaching, given.line));
            for asked in &tables {
                let Some(answer) = facts.truth(f, asked.condition, at) else {
                    continue;
                };
                assert_eq!(
                    rows & asked.rows_where(!answer),
                    0,
                    "{} is {truth}: {}",
                    given.line,
                    asked.line
                );
                decided += 1;
            }
        }
        assert!(narrowed > 100 && decided > 1000);
    });
}

#[test]
fn branches_narrow_values_through_an_operation() {
    let mut listing = Listing::new("i3 %x", "");
    let mut conditions = Vec::new();
    for operation in ["add", "and", "or", "xor", "shl", "lshr", "ashr"] {
        for operand in 0..8 {
            let value = listing.value(binary(operation, "i3", "%x", operand));
            for (predicate, result) in ["eq", "ult", "sgt"]
                .into_iter()
                .flat_map(|p| (0..8).map(move |c| (p, c)))
            {
                conditions.push(listing.value(format!("icmp {predicate} i3 {value}, {result}")));
            }
        }
    }
    add_branches(&mut listing, &conditions);
    listing.open(|f, facts, insts| {
        let inputs = inputs(f, true);
        let mut narrowed = 0;
        for (at, condition, truth) in outcomes(f, insts) {
            let reaching: Vec<_> = inputs
                .iter()
                .filter(|input| evaluate(f, condition, input).is(truth))
                .collect();
            narrowed += usize::from(check_facts(
                f,
                facts,
                at,
                &reaching,
                line_of(insts, condition),
            ));
        }
        assert!(narrowed > 200, "{narrowed}");
    });
}

#[test]
fn assumptions_narrow_only_what_follows_them() {
    for predicate in IntPredicate::ALL {
        for bound in 0..8 {
            let mut listing = Listing::new("i3 %x", "");
            let condition = listing.value(format!("icmp {} i3 %x, {bound}", predicate.name()));
            listing.statement(format!("call void @llvm.assume(i1 {condition})"));
            listing.statement("call void (...) @keep(i3 %x)");
            listing.open(|f, facts, insts| {
                let (test, after) = (insts[0].0, insts[2].0);
                let inputs = inputs(f, true);
                let reaching: Vec<_> = inputs
                    .iter()
                    .filter(|input| evaluate(f, test.into(), input).is(true))
                    .collect();
                check_facts(f, facts, after, &reaching, &insts[0].1);
                assert!(!check_facts(
                    f,
                    facts,
                    test,
                    &inputs.iter().collect::<Vec<_>>(),
                    &insts[0].1
                ));
                let bound = f.module.int_value(Int::new(3, bound));
                let decided = facts.compare(f, predicate, f.operand(test, 0), bound, after);
                assert!(reaching.is_empty() || decided == Some(true));
            });
        }
    }
}

#[test]
fn an_arm_is_narrowed_only_if_it_is_not_undef() {
    for attribute in ["", "noundef"] {
        let mut listing = Listing::new(&format!("i3 {attribute} %x, i3 range(i3 1, -3) %y"), "");
        for condition in add_conditions(&mut listing, 3, "%y") {
            listing.value(format!("select i1 {condition}, i3 %x, i3 poison"));
            listing.value(format!("select i1 {condition}, i3 2, i3 %x"));
        }
        listing.open(|f, facts, insts| {
            let inputs = inputs(f, true);
            for (inst, line) in insts
                .iter()
                .filter(|(inst, _)| f.op(*inst).ty == Type::int(3))
            {
                crate::operations::check_known(f, facts, *inst, &inputs, line);
            }
        });
    }
}
