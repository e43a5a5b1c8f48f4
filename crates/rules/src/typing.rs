//! Infers the types in a rule, by unification.
//!
//! The pattern is typed first. Whatever the rest of the rule demands beyond that, such as that two
//! extended values have one type, becomes a test for the matcher.

use std::collections::HashMap;

use crate::{Expr, Operator, Role, Rule};

/// What a type of a rule may be, in each lane.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Sort {
    Any,
    /// An integer or a pointer.
    Comparable,
    Int,
    /// An integer of this width.
    Bits(u8),
    Float,
}

impl Sort {
    fn includes(self, other: Sort) -> bool {
        match self {
            Sort::Any => true,
            Sort::Comparable => matches!(other, Sort::Comparable | Sort::Int | Sort::Bits(_)),
            Sort::Int => matches!(other, Sort::Int | Sort::Bits(_)),
            Sort::Bits(_) | Sort::Float => self == other,
        }
    }
}

/// A condition on the types of named parts of a pattern.
#[derive(Clone, Debug)]
pub(crate) enum TypeTest {
    Is(String, Sort),
    Same(String, String),
}

/// The type of constants that nothing else decides, as in `width(x) u> 8`.
const DEFAULT: Sort = Sort::Bits(32);

#[derive(Default)]
struct Unifier {
    parents: Vec<usize>,
    sorts: Vec<Sort>,
    names: HashMap<String, usize>,
}

pub(crate) fn infer(rule: &mut Rule) -> Result<(), String> {
    let mut unifier = Unifier::default();
    unifier.visit(&mut rule.pattern, true)?;
    let mut matched = Vec::new();
    unifier.name_examples(&mut rule.pattern, &mut matched);

    unifier.visit_likes(&mut rule.pattern)?;
    for (variable, value) in &mut rule.equations {
        unifier.visit_same(variable, value)?;
    }
    if let Some(guard) = &mut rule.guard {
        let (ty, truth) = (unifier.visit(guard, false)?, unifier.fresh(Sort::Bits(1)));
        unifier.unify(ty, truth)?;
    }
    let result = unifier.visit(&mut rule.result, false)?;
    unifier.unify(rule.pattern.ty, result)?;

    let mut roots = Vec::new();
    for (ty, sort, name) in matched {
        let root = unifier.find(ty);
        let wanted = unifier.sorts[root];
        match roots.iter().position(|&known| known == root) {
            _ if matches!(wanted, Sort::Bits(_)) => {}
            Some(index) => rule
                .type_tests
                .push(TypeTest::Same(rule.examples[index].clone(), name.clone())),
            None => {
                roots.push(root);
                rule.sorts.push(wanted);
                rule.examples.push(name.clone());
            }
        }
        rule.type_tests
            .extend((wanted != sort).then_some(TypeTest::Is(name, wanted)));
    }
    let equations = rule
        .equations
        .iter_mut()
        .flat_map(|(variable, value)| [variable, value]);
    for expr in [&mut rule.pattern, &mut rule.result]
        .into_iter()
        .chain(&mut rule.guard)
        .chain(equations)
    {
        unifier.resolve(expr, &roots, &mut rule.sorts)?;
    }
    rule.examples.resize(rule.sorts.len(), String::new());
    Ok(())
}

impl Unifier {
    fn fresh(&mut self, sort: Sort) -> usize {
        self.parents.push(self.sorts.len());
        self.sorts.push(sort);
        self.sorts.len() - 1
    }

    fn find(&self, mut ty: usize) -> usize {
        while self.parents[ty] != ty {
            ty = self.parents[ty];
        }
        ty
    }

    fn unify(&mut self, first: usize, second: usize) -> Result<(), String> {
        let (first, second) = (self.find(first), self.find(second));
        let (own, other) = (self.sorts[first], self.sorts[second]);
        let agree = own.includes(other) || other.includes(own);
        let narrower = if own.includes(other) { other } else { own };
        self.parents[second] = first;
        self.sorts[first] = narrower;
        if agree {
            Ok(())
        } else {
            Err(format!("a type must be both {own:?} and {other:?}"))
        }
    }

    fn of_letter(&mut self, letter: u8, letters: &mut Vec<(u8, usize)>) -> usize {
        letters
            .iter()
            .find(|known| known.0 == letter)
            .map(|known| known.1)
            .unwrap_or_else(|| {
                let ty = self.fresh(match letter {
                    b'i' | b'j' => Sort::Int,
                    b'f' | b'g' => Sort::Float,
                    b'c' => Sort::Comparable,
                    b'1' => Sort::Bits(1),
                    b'p' => Sort::Bits(4),
                    b'x' => Sort::Bits(16),
                    b'm' => Sort::Bits(32),
                    _ => Sort::Any,
                });
                letters.push((letter, ty));
                ty
            })
    }

    /// Types an expression. Only a pattern can bring in names, and its `like`s wait.
    fn visit(&mut self, expr: &mut Expr, in_pattern: bool) -> Result<usize, String> {
        let (signature, mut letters) = (expr.operator.signature(), Vec::new());
        let is_number = expr.operator == Operator::Integer && expr.number != 0;
        expr.ty = self.of_letter(if is_number { b'i' } else { signature[0] }, &mut letters);
        for (operand, &letter) in expr.operands.iter_mut().zip(&signature[1..]) {
            let (wanted, found) = (
                self.of_letter(letter, &mut letters),
                self.visit(operand, in_pattern)?,
            );
            self.unify(wanted, found)?;
        }
        match self.names.get(&expr.name) {
            Some(&ty) if expr.is_variable() => self.unify(ty, expr.ty)?,
            Some(_) => {
                return Err(format!(
                    "`{}` must be named where it first occurs",
                    expr.name
                ));
            }
            None if expr.name.is_empty() => {}
            None if in_pattern => _ = self.names.insert(expr.name.clone(), expr.ty),
            None => return Err(format!("the pattern has no `{}`", expr.name)),
        }
        if !in_pattern {
            self.visit_own_likes(expr)?;
        }
        Ok(expr.ty)
    }

    fn visit_same(&mut self, first: &mut Expr, second: &mut Expr) -> Result<(), String> {
        let (first, second) = (self.visit(first, false)?, self.visit(second, false)?);
        self.unify(first, second)
    }

    fn visit_own_likes(&mut self, expr: &mut Expr) -> Result<(), String> {
        expr.like.iter_mut().try_for_each(|like| {
            self.visit(like, false)
                .and_then(|ty| self.unify(expr.ty, ty))
        })
    }

    fn visit_likes(&mut self, pattern: &mut Expr) -> Result<(), String> {
        self.visit_own_likes(pattern)?;
        pattern
            .operands
            .iter_mut()
            .try_for_each(|operand| self.visit_likes(operand))
    }

    /// Lists the first part of the pattern that has each type, and gives it a name if it has none.
    fn name_examples(&self, pattern: &mut Expr, examples: &mut Vec<(usize, Sort, String)>) {
        let root = self.find(pattern.ty);
        if examples.iter().all(|example| example.0 != root) {
            if pattern.name.is_empty() {
                pattern.name = format!("type.{}", examples.len());
            }
            examples.push((root, self.sorts[root], pattern.name.clone()));
        }
        pattern
            .operands
            .iter_mut()
            .for_each(|operand| self.name_examples(operand, examples));
    }

    /// Turns each type into an index into `sorts`, which starts with those of `roots`.
    fn resolve(
        &self,
        expr: &mut Expr,
        roots: &[usize],
        sorts: &mut Vec<Sort>,
    ) -> Result<(), String> {
        let root = self.find(expr.ty);
        expr.ty = match (
            roots.iter().position(|&known| known == root),
            self.sorts[root],
        ) {
            (Some(index), _) => index,
            (None, sort) => {
                let may_default = sort != Sort::Float
                    && (!expr.operator.is_conversion() || !expr.like.is_empty())
                    && (expr.is_constant() || expr.operator.role() == Role::Leaf);
                let sort = match sort {
                    Sort::Bits(_) => sort,
                    _ if may_default => DEFAULT,
                    _ => return Err(format!("nothing says which type {:?} has", expr.operator)),
                };
                sorts
                    .iter()
                    .position(|&known| known == sort)
                    .unwrap_or_else(|| {
                        sorts.push(sort);
                        sorts.len() - 1
                    })
            }
        };
        expr.operands
            .iter_mut()
            .chain(&mut expr.like)
            .try_for_each(|part| self.resolve(part, roots, sorts))
    }
}
