//! Merges the forms of all rules into one decision tree, and writes it with their guards and
//! results.
//!
//! The tree is a trie of tests, so its size is linear in that of the forms. Rules are numbered by
//! priority: first those that make no instruction, then the others, each in the order of the files.

use std::collections::HashMap;

use crate::forms::{Check, forms};
use crate::table::{Action, Step, Term, Test};
use crate::{Expr, Operator, Rule, Sort};

/// The compiled rules, in the records of [`crate::table`].
#[derive(Default)]
pub struct Tables {
    /// For each instruction, where its steps start; and then where the last ones end.
    pub roots: Vec<u32>,
    pub steps: Vec<u8>,
    pub terms: Vec<u8>,
    pub actions: Vec<u8>,
    pub bindings: Vec<u8>,
    /// The number of rules that make no instruction.
    pub simplifying: usize,
}

#[derive(Default)]
struct Trie {
    first_rule: u16,
    /// In the order of their first rules.
    children: Vec<(Check, Trie)>,
}

#[derive(Default)]
struct Compiler {
    tables: Tables,
    terms: HashMap<Term, u16>,
    bindings: HashMap<Vec<u8>, usize>,
    /// Those of the current rule.
    variables: Vec<String>,
}

pub fn compile(rules: &[Rule]) -> Result<Tables, String> {
    let (simplifying, others): (Vec<_>, Vec<_>) =
        rules.iter().partition(|rule| rule.result.makes_nothing());
    let mut compiler = Compiler::default();
    let mut tries: Vec<Trie> = (0..Operator::INSTRUCTIONS)
        .map(|_| Trie::default())
        .collect();
    for (number, rule) in simplifying.iter().chain(&others).enumerate() {
        compiler
            .add(rule, narrow(number)?, &mut tries)
            .map_err(|fault| format!("{}: {fault}", rule.place))?;
    }
    let (mut steps, mut roots) = (Vec::new(), vec![0]);
    for trie in &tries {
        trie.lay_out(&mut steps)?;
        roots.push(steps.len() as u32);
    }
    let steps = steps.into_iter().flat_map(Step::encode).collect();
    Ok(Tables {
        roots,
        steps,
        simplifying: simplifying.len(),
        ..compiler.tables
    })
}

fn narrow(index: usize) -> Result<u16, String> {
    u16::try_from(index)
        .ok()
        .filter(|&index| index != Term::NONE)
        .ok_or_else(|| "a table is too large".to_owned())
}

impl Compiler {
    fn add(&mut self, rule: &Rule, number: u16, tries: &mut [Trie]) -> Result<(), String> {
        self.variables.clear();
        let mut conditions = Vec::new();
        for (variable, value) in &rule.equations {
            let sides = [self.term(rule, variable)?, self.term(rule, value)?];
            conditions.push(self.fixed(Operator::Identical, 1, &sides)?);
        }
        conditions.extend(
            rule.guard
                .as_ref()
                .map(|guard| self.term(rule, guard))
                .transpose()?,
        );
        let guard = self.join(Operator::LogicalAnd, 1, &conditions)?;
        let result = self.term(rule, &rule.result)?;
        let action = Action {
            guard,
            result,
            variables: self.variables.len() as u8,
            growth: rule.growth,
        };
        self.tables.actions.extend(action.encode());

        let root = rule.pattern.operator;
        for mut form in forms(rule)? {
            let register = |name| {
                form.registers
                    .get(name)
                    .copied()
                    .ok_or_else(|| format!("the pattern has no `{name}`"))
            };
            let registers = self
                .variables
                .iter()
                .map(register)
                .collect::<Result<Vec<u8>, _>>()?;
            let start = *self
                .bindings
                .entry(registers)
                .or_insert_with_key(|registers| {
                    self.tables.bindings.extend(registers);
                    self.tables.bindings.len() - registers.len()
                });
            form.checks
                .push((Test::Apply, (start >> 16) as u8, start as u16));
            for &instruction in if root.is_instruction() {
                std::slice::from_ref(&root)
            } else {
                root.spellings()
            } {
                tries[instruction as usize].insert(&form.checks, number);
            }
        }
        Ok(())
    }

    fn variable(&mut self, name: &String) -> u16 {
        if !self.variables.contains(name) {
            self.variables.push(name.clone());
        }
        self.variables
            .iter()
            .take_while(|known| *known != name)
            .count() as u16
    }

    fn intern(&mut self, term: Term) -> Result<u16, String> {
        let next = narrow(self.terms.len())?;
        Ok(*self.terms.entry(term).or_insert_with(|| {
            self.tables.terms.extend(term.encode());
            next
        }))
    }

    /// A constant term of a fixed width.
    fn fixed(&mut self, operator: Operator, width: u8, operands: &[u16]) -> Result<u16, String> {
        let operands = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(0));
        self.intern(Term {
            operator,
            ty: Term::FIXED + width,
            is_constant: true,
            flags: Term::NONE,
            operands,
        })
    }

    fn join(&mut self, operator: Operator, width: u8, terms: &[u16]) -> Result<u16, String> {
        let Some((&first, rest)) = terms.split_first() else {
            return Ok(Term::NONE);
        };
        rest.iter().try_fold(first, |joined, &term| {
            self.fixed(operator, width, &[joined, term])
        })
    }

    fn term(&mut self, rule: &Rule, expr: &Expr) -> Result<u16, String> {
        let mut operands = std::array::from_fn(|index| (expr.number >> (16 * index)) as u16);
        if expr.is_variable() {
            operands[0] = self.variable(&expr.name);
        }
        for (slot, operand) in operands.iter_mut().zip(&expr.operands) {
            *slot = self.term(rule, operand)?;
        }
        let mut flags = Vec::new();
        for name in &expr.flag_variables {
            let variable = self.variable(name);
            flags.push(self.fixed(Operator::FlagsOf, 16, &[variable])?);
        }
        if expr.flags != 0 {
            flags.push(self.fixed(Operator::Integer, 16, &[expr.flags])?);
        }
        let ty = match rule.sorts[expr.ty] {
            Sort::Bits(width) => Term::FIXED + width,
            _ => self.variable(&rule.examples[expr.ty]) as u8,
        };
        let flags = self.join(Operator::And, 16, &flags)?;
        self.intern(Term {
            operator: expr.operator,
            ty,
            is_constant: expr.is_constant(),
            flags,
            operands,
        })
    }
}

impl Trie {
    fn insert(&mut self, checks: &[Check], rule: u16) {
        let Some((&check, rest)) = checks.split_first() else {
            return;
        };
        let shared = self
            .children
            .iter()
            .position(|child| child.0 == check && check.0 != Test::Apply);
        let index = shared.unwrap_or_else(|| {
            self.children.push((
                check,
                Trie {
                    first_rule: rule,
                    children: Vec::new(),
                },
            ));
            self.children.len() - 1
        });
        self.children[index].1.insert(rest, rule);
    }

    /// Writes the children. Those that open the same register become the cases of one switch.
    fn lay_out(&self, steps: &mut Vec<Step>) -> Result<(), String> {
        let mut switched = Vec::new();
        for &((test, register, argument), ref child) in &self.children {
            let start = steps.len();
            let step = Step {
                test,
                register,
                argument,
                first_rule: child.first_rule,
                skip: 0,
            };
            if test != Test::Switch {
                steps.push(step);
                child.lay_out(steps)?;
            } else if !switched.contains(&register) {
                switched.push(register);
                self.lay_out_switch(step, steps)?;
            } else {
                continue;
            }
            steps[start].skip = narrow(steps.len() - start)?;
        }
        Ok(())
    }

    fn lay_out_switch(&self, switch: Step, steps: &mut Vec<Step>) -> Result<(), String> {
        let mut cases: Vec<_> = self
            .children
            .iter()
            .filter(|((test, register, _), _)| {
                (*test, *register) == (Test::Switch, switch.register)
            })
            .collect();
        cases.sort_by_key(|case| case.0);
        steps.push(Step {
            argument: u16::from_le_bytes([switch.argument as u8, cases.len() as u8]),
            ..switch
        });
        let first_case = steps.len();
        steps.extend(cases.iter().map(|(check, trie)| Step {
            test: Test::Case,
            register: (check.2 >> 8) as u8,
            first_rule: trie.first_rule,
            ..switch
        }));
        let mut exits = Vec::new();
        for (case, (_, trie)) in (first_case..).zip(cases) {
            steps[case].skip = narrow(steps.len() - case)?;
            trie.lay_out(steps)?;
            exits.push(steps.len());
            steps.push(Step {
                test: Test::Skip,
                ..switch
            });
        }
        exits
            .into_iter()
            .try_for_each(|exit| narrow(steps.len() - exit).map(|skip| steps[exit].skip = skip))
    }
}
