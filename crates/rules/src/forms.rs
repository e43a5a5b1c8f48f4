//! Turns a pattern into lists of tests: one *form* for each order of commutative operands that
//! matters.
//!
//! The matcher sees constants on the right, so an operation with a constant has one order. A form
//! that tests the same as another, and would then do the same, is left out.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::table::{REGISTERS, ROOT_OPERANDS, SWAPPED_PREDICATE, Test};
use crate::typing::TypeTest;
use crate::{Expr, Operator, Role, Rule, Sort, predicate};

/// A test, its register and its argument. That of a switch has the operator in its high byte.
pub(crate) type Check = (Test, u8, u16);

pub(crate) struct Form {
    pub(crate) checks: Vec<Check>,
    /// The register of each name.
    pub(crate) registers: HashMap<String, u8>,
    /// The registers that hold swapped predicates.
    swapped: Vec<u8>,
}

/// Marks a comparison whose operands were exchanged, in [`Expr::number`].
const EXCHANGED: i64 = 1;

pub(crate) fn forms(rule: &Rule) -> Result<Vec<Form>, String> {
    let (mut forms, mut seen) = (Vec::new(), HashSet::new());
    for pattern in rule.pattern.variants(&exchange) {
        if pattern
            .parts()
            .iter()
            .any(|part| commuting_pair(part).is_some_and(is_misplaced_constant))
        {
            continue;
        }
        let form = Form::new(rule, &pattern)?;
        let equations = rule
            .equations
            .iter()
            .flat_map(|(variable, value)| [variable, value]);
        let effect: Vec<_> = equations
            .chain(&rule.guard)
            .chain([&rule.result])
            .map(|expr| form.spell(expr))
            .collect();
        if seen.insert((form.checks.clone(), effect)) {
            forms.push(form);
        }
    }
    Ok(forms)
}

fn commuting_pair(expr: &Expr) -> Option<&[Expr]> {
    use Operator::*;
    match expr.operator {
        ICmp | FCmp => Some(&expr.operands[1..]),
        LogicalAnd | LogicalOr | Sum => Some(&expr.operands),
        operator => (operator.role() == Role::Commutative).then(|| &expr.operands[..2]),
    }
}

fn is_misplaced_constant(pair: &[Expr]) -> bool {
    let is_constant = |expr: &Expr| {
        expr.is_constant() || matches!(expr.operator, Operator::Undef | Operator::Poison)
    };
    is_constant(&pair[0]) && !is_constant(&pair[1])
}

fn exchange(expr: &mut Expr) -> bool {
    let (first, commutes) = (
        usize::from(expr.operator.is_compare()),
        commuting_pair(expr).is_some(),
    );
    if commutes {
        expr.operands.swap(first, first + 1);
        expr.number = EXCHANGED;
    }
    commutes
}

impl Form {
    /// Opens everything, breadth first, and then tests the leaves: so forms share most of the tree.
    fn new(rule: &Rule, pattern: &Expr) -> Result<Form, String> {
        let mut form = Form {
            checks: Vec::new(),
            registers: HashMap::new(),
            swapped: Vec::new(),
        };
        let (mut leaf_checks, mut pending) = (Vec::new(), VecDeque::from([(pattern, 0)]));
        let mut free = ROOT_OPERANDS + SWAPPED_PREDICATE + 1;
        while let Some((expr, register)) = pending.pop_front() {
            leaf_checks.extend(form.bind(&expr.name, register));
            leaf_checks.extend(expr.single_use.then_some((Test::SingleUse, register, 0)));
            leaf_checks.extend(match expr.operator {
                Operator::Constant => Some((Test::Constant, register, 0)),
                Operator::Integer => Some((Test::Literal, register, expr.number as u16)),
                Operator::Min | Operator::Max => Some((
                    Test::Extreme,
                    register,
                    (expr.operator == Operator::Max).into(),
                )),
                Operator::Undef => Some((Test::Undef, register, 0)),
                Operator::Poison => Some((Test::Poison, register, 0)),
                _ => None,
            });
            if expr.operands.is_empty() {
                continue;
            }
            let is_view = expr.operator.role() == Role::View;
            let base = if register == 0 && !is_view {
                ROOT_OPERANDS
            } else {
                free
            };
            if base == free {
                let test = if is_view { Test::View } else { Test::Switch };
                form.checks.push((
                    test,
                    register,
                    u16::from_le_bytes([base, expr.operator as u8]),
                ));
                free += expr.operands.len() as u8 + u8::from(expr.operator.is_compare());
            }
            leaf_checks.extend((expr.flags != 0).then_some((Test::Flags, base, expr.flags)));
            form.registers
                .extend(expr.flag_variables.iter().map(|name| (name.clone(), base)));
            for (operand, register) in expr.operands.iter().zip(base..) {
                if expr.operator.is_compare() && register == base {
                    leaf_checks.extend(form.bind_predicate(expr, base));
                } else if expr.operator.derives_operands() && register != base {
                    form.bind(&operand.name, register);
                } else {
                    pending.push_back((operand, register));
                }
            }
        }
        leaf_checks.extend(rule.type_tests.iter().map(|test| form.type_check(test)));
        leaf_checks.sort_unstable();
        form.checks.extend(leaf_checks);
        if usize::from(free) <= REGISTERS {
            Ok(form)
        } else {
            Err("the pattern is too large".to_owned())
        }
    }

    fn bind(&mut self, name: &str, register: u8) -> Option<Check> {
        let first = *self.registers.entry(name.to_owned()).or_insert(register);
        (first != register && !name.is_empty()).then_some((Test::Same, register, first.into()))
    }

    fn bind_predicate(&mut self, comparison: &Expr, base: u8) -> Option<Check> {
        let (exchanged, written) = (comparison.number == EXCHANGED, &comparison.operands[0]);
        if written.operator == Operator::Integer {
            self.bind(&written.name, base);
            let number = written.number as u8;
            return Some((
                Test::Predicate,
                base,
                1 << if exchanged {
                    predicate::swapped(number)
                } else {
                    number
                },
            ));
        }
        let accepted = Some(predicate::accepted_by(&written.name)).filter(|&accepted| {
            comparison.operator == Operator::ICmp && accepted != predicate::accepted_by("P")
        });
        let swapped = exchanged && accepted != Some(predicate::accepted_by("E"));
        self.swapped
            .extend(swapped.then_some(base + SWAPPED_PREDICATE));
        self.bind(
            &written.name,
            if swapped {
                base + SWAPPED_PREDICATE
            } else {
                base
            },
        );
        accepted.map(|accepted| (Test::Predicate, base, accepted))
    }

    fn type_check(&self, test: &TypeTest) -> Check {
        match test {
            TypeTest::Same(first, second) => {
                let (first, second) = (self.registers[first], self.registers[second]);
                (Test::SameType, first.max(second), first.min(second).into())
            }
            TypeTest::Is(name, Sort::Bits(width)) => {
                (Test::Int, self.registers[name], (*width).into())
            }
            TypeTest::Is(name, Sort::Int) => (Test::Int, self.registers[name], 0),
            TypeTest::Is(name, Sort::Float) => (Test::Float, self.registers[name], 0),
            TypeTest::Is(name, _) => (Test::Comparable, self.registers[name], 0),
        }
    }

    /// A text that is the same for two expressions if they differ only in the order of commutative
    /// operands.
    fn spell(&self, expr: &Expr) -> String {
        let register = |name: &String| self.registers.get(name).copied().unwrap_or_default();
        if expr.is_variable() {
            return register(&expr.name).to_string();
        }
        let mut operands: Vec<_> = expr
            .operands
            .iter()
            .map(|operand| self.spell(operand))
            .collect();
        let mut flags: Vec<_> = expr.flag_variables.iter().map(register).collect();
        flags.sort_unstable();
        if expr.operator.is_compare() {
            let written = &expr.operands[0];
            if self.swapped.contains(&register(&written.name)) && written.is_variable() {
                operands[0] = (register(&written.name) - SWAPPED_PREDICATE).to_string();
                operands.swap(1, 2);
            } else if written.name.starts_with('E') {
                operands[1..].sort_unstable();
            }
        } else if expr.operator.role() == Role::Commutative
            || expr.operator == Operator::Disjoint
            || (expr.operator == Operator::LogicalAnd && expr.is_constant())
        {
            operands[..2].sort_unstable();
        }
        format!(
            "{}.{}.{}{flags:?}({})",
            expr.operator as u8,
            expr.number,
            expr.flags,
            operands.join(",")
        )
    }
}
