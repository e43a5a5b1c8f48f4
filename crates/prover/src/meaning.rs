//! Turns the expressions of one rule, at one choice of types, into terms for the solver.
//!
//! A value is its bits and whether it is poison. Undefined behaviour is gathered beside it, and so
//! is what must hold for the rule to apply at all.

use std::collections::HashMap;

use planish_rules::{Expr, Operator, Role, Rule, flag, predicate};

use crate::smt::{Script, Type, all, any, equal, implies, is_true, not, number, signed_min};
use crate::{float, integer};

pub(crate) const ORIGIN: &str = "(_ BitVec 3)";

#[derive(Clone)]
pub(crate) struct Term {
    pub(crate) ty: Type,
    pub(crate) bits: String,
    pub(crate) poison: String,
    /// Whether it is a NaN for which any other may stand.
    pub(crate) loose: String,
    /// What it may reach if it is a pointer: equal addresses are not interchangeable.
    pub(crate) origin: String,
}

/// What an operation gives on operands that are not poison.
pub(crate) struct Outcome {
    pub(crate) bits: String,
    pub(crate) poison: String,
    pub(crate) undefined: String,
    pub(crate) loose: String,
}

/// For each flag, whether an instruction has it.
pub(crate) struct Flags([String; flag::NAMES.len()]);

/// Each use of `undef` may be another value: a *pick*. This says which pick each use of a variable
/// gets.
pub(crate) enum Picks {
    /// The one of this number, or the last there is.
    Same(usize),
    /// Each a new one, unless the variable is in the list.
    Fresh(Vec<String>),
    /// As listed for each variable, and else the first.
    Listed(HashMap<String, Vec<usize>>),
}

/// How the expression that is being encoded is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Pattern,
    Result,
    /// In a result, but never run: undefined behaviour only makes it poison.
    Simplified,
    /// Computed by the matcher: undefined behaviour makes it poison, and that keeps the rule from
    /// applying.
    Constant,
}

pub(crate) struct Encoder<'r> {
    pub(crate) rule: &'r Rule,
    pub(crate) types: &'r [Type],
    pub(crate) script: Script,
    /// What holds whenever the rule applies.
    pub(crate) premises: Vec<String>,
    pub(crate) undefined: Vec<String>,
    /// For each new instruction on floats, its flags.
    pub(crate) made: Vec<Flags>,
    pub(crate) picks: Picks,
    /// How often each variable was used.
    pub(crate) uses: HashMap<String, usize>,
    /// The choices of constants that lead to the current part of the result.
    path: String,
    frozen: Vec<(&'r Expr, Term)>,
}

impl Outcome {
    pub(crate) fn new(bits: String, poison: String) -> Outcome {
        Outcome {
            bits,
            poison,
            undefined: "false".to_owned(),
            loose: "false".to_owned(),
        }
    }
}

impl From<String> for Outcome {
    fn from(bits: String) -> Outcome {
        Outcome::new(bits, "false".to_owned())
    }
}

impl Term {
    pub(crate) fn new(ty: Type, bits: String, poison: String) -> Term {
        Term {
            ty,
            bits,
            poison,
            loose: "false".to_owned(),
            origin: "#b000".to_owned(),
        }
    }
}

impl Flags {
    pub(crate) fn has(&self, flag: u16) -> &str {
        &self.0[(flag / flag::NUW).ilog2() as usize]
    }

    pub(crate) fn and(&self, flag: u16, formula: &str) -> String {
        all([self.has(flag), formula])
    }
}

impl<'r> Encoder<'r> {
    pub(crate) fn new(rule: &'r Rule, types: &'r [Type], script: Script) -> Self {
        let (premises, undefined, made, uses, frozen) = Default::default();
        Encoder {
            rule,
            types,
            script,
            premises,
            undefined,
            made,
            picks: Picks::Same(0),
            uses,
            path: "true".to_owned(),
            frozen,
        }
    }

    pub(crate) fn term(&mut self, expr: &'r Expr, place: Place) -> Result<Term, String> {
        let ty = self.types[expr.ty];
        if place != Place::Constant && expr.is_constant() {
            let term = self.term(expr, Place::Constant)?;
            self.require(&not(&term.poison));
            return Ok(Term::new(ty, term.bits, "false".to_owned()));
        }
        let mut term = match (expr.operator, expr.operator.role()) {
            (Operator::Variable, _) => return self.variable(expr),
            (Operator::Undef, _) if place == Place::Pattern => {
                let choice = expr
                    .like
                    .first()
                    .ok_or("say what to take `undef` for, as in `undef(0)`")?;
                let term = self.aside(|encoder| encoder.term(choice, Place::Constant))?;
                Term {
                    poison: "false".to_owned(),
                    ..term
                }
            }
            (Operator::Undef, _) => Term::new(
                ty,
                self.script.input("undef", &ty.sort()),
                "false".to_owned(),
            ),
            (Operator::Poison, _) => Term::new(
                ty,
                self.script.unknown("poison", &ty.sort()),
                "true".to_owned(),
            ),
            (Operator::Given, _) => self.given(expr)?,
            (Operator::Simple, _) => self.term(&expr.operands[0], Place::Simplified)?,
            (_, Role::Search) => self.term(&expr.operands[0], place)?,
            (_, Role::Number) => self.number(expr)?,
            (Operator::Freeze, _) => self.freeze(expr, place)?,
            (Operator::Select | Operator::LogicalAnd | Operator::LogicalOr, _) => {
                self.select(expr, place)?
            }
            _ => self.operation(expr, place)?,
        };
        if !expr.name.is_empty() && !expr.is_constant() {
            // The instruction may have more flags than the pattern asks for, and poison in its
            // constants.
            term.poison = any([term.poison, self.script.unknown(&expr.name, "Bool")]);
        }
        term.bits = self.script.define(term.bits, &ty.sort());
        term.poison = self.script.define(term.poison, "Bool");
        Ok(term)
    }

    /// Makes it a condition of the rule, on the current path.
    pub(crate) fn require(&mut self, formula: &str) {
        self.premises.push(implies(&self.path, formula));
    }

    /// Encodes something that is no use of a value, and that does not run.
    pub(crate) fn aside<Out>(&mut self, work: impl FnOnce(&mut Self) -> Out) -> Out {
        let pick = if let Picks::Same(pick) = self.picks {
            pick
        } else {
            0
        };
        let saved = (
            std::mem::replace(&mut self.picks, Picks::Same(pick)),
            self.undefined.len(),
            self.made.len(),
        );
        let out = work(self);
        self.picks = saved.0;
        self.undefined.truncate(saved.1);
        self.made.truncate(saved.2);
        out
    }

    fn variable(&mut self, expr: &'r Expr) -> Result<Term, String> {
        let (name, ty) = (&expr.name, self.types[expr.ty]);
        let is_steady = matches!(&self.picks, Picks::Fresh(steady) if steady.contains(name));
        if let Some(named) = self
            .rule
            .pattern
            .parts()
            .into_iter()
            .find(|part| part.name == *name && part.operator != Operator::Variable)
        {
            let before = self.undefined.len();
            let term = if is_steady {
                self.aside(|encoder| encoder.term(named, Place::Pattern))
            } else {
                self.term(named, Place::Pattern)
            };
            self.undefined.truncate(before);
            return term;
        }
        let uses = self.uses.entry(name.clone()).or_default();
        let pick = match &self.picks {
            Picks::Same(pick) => *pick.min(&uses.saturating_sub(1)),
            Picks::Fresh(_) if is_steady => 0,
            Picks::Fresh(_) => std::mem::replace(uses, *uses + 1),
            Picks::Listed(lists) => {
                let position = std::mem::replace(uses, *uses + 1);
                lists
                    .get(name)
                    .and_then(|list| list.get(position))
                    .copied()
                    .unwrap_or(0)
            }
        };
        let bits = self
            .script
            .input(&format!("{name}{}", "'".repeat(pick)), &ty.sort());
        let poison = self.script.input(&format!("{name} is poison"), "Bool");
        Ok(Term {
            origin: self.script.unknown(name, ORIGIN),
            ..Term::new(ty, bits, poison)
        })
    }

    /// In a pattern, flag variables stand for any flags beside the written ones. Elsewhere they are
    /// intersected, with each other and with the written ones.
    pub(crate) fn flags(&mut self, expr: &Expr, place: Place) -> Flags {
        Flags(std::array::from_fn(|index| {
            let is_written = expr.flags & flag::NUW << index != 0;
            let bound = self.rule.pattern.parts().into_iter().flat_map(|part| {
                part.flag_variables
                    .iter()
                    .map(move |name| (name, part.flags))
            });
            let each: Vec<_> = bound
                .filter(|(name, _)| expr.flag_variables.contains(name))
                .map(|(name, written)| match written & flag::NUW << index {
                    0 => self.script.unknown(&format!("{name}.{index}"), "Bool"),
                    _ => "true".to_owned(),
                })
                .collect();
            match () {
                _ if each.is_empty() => is_written.to_string(),
                _ if place == Place::Pattern || is_written || expr.flags == 0 => all(each),
                _ => "false".to_owned(),
            }
        }))
    }

    fn freeze(&mut self, expr: &'r Expr, place: Place) -> Result<Term, String> {
        if let Some(earlier) = self.frozen.iter().find(|earlier| earlier.0 == expr) {
            return Ok(earlier.1.clone());
        }
        let operand = self.term(&expr.operands[0], place)?;
        let bits = s!(ite operand.poison, self.script.unknown(&operand.bits, &operand.ty.sort()), operand.bits);
        self.frozen.push((
            expr,
            Term {
                bits,
                poison: "false".to_owned(),
                ..operand
            },
        ));
        self.freeze(expr, place)
    }

    fn select(&mut self, expr: &'r Expr, place: Place) -> Result<Term, String> {
        let condition = self.term(&expr.operands[0], place)?;
        let mut holds = is_true(&condition.bits);
        let fixed =
            |truth: bool| Term::new(Type::Int(1), number(1, truth.into()), "false".to_owned());
        let arms = match expr.operator {
            Operator::LogicalAnd => [self.term(&expr.operands[1], place)?, fixed(false)],
            Operator::LogicalOr => [fixed(true), self.term(&expr.operands[1], place)?],
            _ if expr.is_choice() && matches!(place, Place::Result | Place::Simplified) => {
                self.chosen(expr, &holds, place)?
            }
            _ => [
                self.term(&expr.operands[1], place)?,
                self.term(&expr.operands[2], place)?,
            ],
        };
        let mut poison = condition.poison;
        if expr.operator == Operator::LogicalOr && place == Place::Constant {
            holds = all([
                holds,
                not(&std::mem::replace(&mut poison, "false".to_owned())),
            ]);
        }
        let either = |field: fn(&Term) -> &String| match arms.each_ref().map(field) {
            [first, second] if first == second => first.clone(),
            [first, second] => s!(ite holds, first, second),
        };
        let poison = any([poison, either(|arm| &arm.poison)]);
        let term = Term {
            loose: either(|arm| &arm.loose),
            origin: either(|arm| &arm.origin),
            ..Term::new(arms[0].ty, either(|arm| &arm.bits), poison)
        };
        let flags = self.flags(expr, place);
        Ok(self.with_fast_math(term, flags, place))
    }

    /// The arms of a `select` of which the matcher builds only one.
    fn chosen(&mut self, expr: &'r Expr, holds: &str, place: Place) -> Result<[Term; 2], String> {
        let (path, uses) = (self.path.clone(), self.uses.clone());
        let mut arm = |operand: &'r Expr, condition: &str| {
            let other_uses = std::mem::replace(&mut self.uses, uses.clone());
            self.path = all([&path, condition]);
            let term = self.term(operand, place);
            for (name, count) in other_uses {
                self.uses
                    .entry(name)
                    .and_modify(|own| *own = count.max(*own))
                    .or_insert(count);
            }
            term
        };
        let arms = [
            arm(&expr.operands[1], holds)?,
            arm(&expr.operands[2], &not(holds))?,
        ];
        self.path = path;
        Ok(arms)
    }

    /// Applies `nnan` and `ninf` to a result. With `nsz`, a new instruction may give either zero.
    fn with_fast_math(&mut self, mut term: Term, flags: Flags, place: Place) -> Term {
        term.poison = any([float::breaks(&flags, &term.bits, term.ty), term.poison]);
        if place == Place::Result
            && matches!(term.ty, Type::Float(..))
            && flags.has(flag::NSZ) != "false"
        {
            let flips = all([
                flags.and(
                    flag::NSZ,
                    &float::is(float::Kind::Zero, &term.bits, term.ty),
                ),
                self.script.unknown(&term.bits, "Bool"),
            ]);
            term.bits = s!(ite flips, s!(bvxor term.bits, signed_min(term.ty.width())), term.bits);
        }
        self.made
            .extend((place == Place::Result && !matches!(term.ty, Type::Int(_))).then_some(flags));
        term
    }

    fn operation(&mut self, expr: &'r Expr, place: Place) -> Result<Term, String> {
        let (operator, ty) = (expr.operator, self.types[expr.ty]);
        let operands = expr
            .operands
            .iter()
            .map(|operand| self.term(operand, place))
            .collect::<Result<Vec<_>, _>>()?;
        let subject = operands[usize::from(operator.is_compare())].ty;
        if !is_valid(operator, subject, ty, place) {
            let bits = self.script.unknown("invalid", &ty.sort());
            self.premises
                .extend((place != Place::Constant).then(|| not(&self.path)));
            return Ok(Term::new(ty, bits, "true".to_owned()));
        }
        if operator.is_conversion()
            && subject == ty
            && !matches!(operator, Operator::SCmp | Operator::UCmp)
        {
            return Ok(operands[0].clone());
        }
        let (flags, bits): (_, Vec<_>) = (
            self.flags(expr, place),
            operands.iter().map(|operand| &*operand.bits).collect(),
        );
        if place == Place::Pattern {
            self.premises
                .push(integer::view_guarantee(operator, &bits, subject.width()));
            self.premises.extend(
                (operator == Operator::ICmp)
                    .then(|| is_matched_predicate(&expr.operands[0], bits[0])),
            );
        }
        let outcome = match (subject, ty) {
            (Type::Int(from), Type::Int(to)) => {
                integer::operation(&mut self.script, operator, &flags, &bits, (from, to))
            }
            (Type::Real, _) | (_, Type::Real) => {
                float::real_operation(&mut self.script, operator, &bits, &mut self.premises)?
            }
            _ => float::operation(&mut self.script, operator, &flags, &operands, ty),
        };
        let mut poison: Vec<_> = operands
            .iter()
            .map(|operand| operand.poison.clone())
            .collect();
        if !matches!(
            operator,
            Operator::AsInt
                | Operator::FpToSi
                | Operator::FpToUi
                | Operator::IsFpClass
                | Operator::Class
        ) {
            poison.extend(
                operands
                    .iter()
                    .map(|operand| float::breaks(&flags, &operand.bits, operand.ty)),
            );
        }
        match place {
            _ if outcome.undefined == "false" => {}
            Place::Pattern | Place::Result => {
                let undefined = division_by_poison(operator, &operands, outcome.undefined);
                self.undefined.push(all([&self.path, &undefined]));
            }
            _ => poison.push(outcome.undefined),
        }
        poison.push(outcome.poison);
        let term = Term {
            loose: outcome.loose,
            ..Term::new(
                ty,
                self.script.define(outcome.bits, &ty.sort()),
                any(poison),
            )
        };
        Ok(if operator == Operator::AsFloat {
            term
        } else {
            self.with_fast_math(term, flags, place)
        })
    }
}

/// Dividing by poison is undefined, and so is dividing poison by -1, since it may be the least
/// number.
fn division_by_poison(operator: Operator, operands: &[Term], otherwise: String) -> String {
    let is_signed = matches!(operator, Operator::SDiv | Operator::SRem).to_string();
    let by_minus_one = equal(&operands[1].bits, &number(operands[1].ty.width(), -1));
    any([
        otherwise,
        operands[1].poison.clone(),
        all([&is_signed, &operands[0].poison, &by_minus_one]),
    ])
}

fn is_matched_predicate(written: &Expr, bits: &str) -> String {
    let accepted = predicate::accepted_by(if written.operator == Operator::Constant {
        &written.name
    } else {
        "P"
    });
    any((0..16)
        .filter(|index| accepted >> index & 1 != 0)
        .map(|index| equal(bits, &number(4, index))))
}

/// Whether there is such an instruction. Outside patterns, a cast to the same type is left out.
fn is_valid(operator: Operator, from: Type, to: Type, place: Place) -> bool {
    use Operator::*;
    let is_left_out = from == to && place != Place::Pattern;
    match operator {
        Trunc | FpTrunc => to.width() < from.width() || is_left_out,
        ZExt | SExt | FpExt => to.width() > from.width() || is_left_out,
        AsInt | AsFloat => to.width() == from.width(),
        SCmp | UCmp => to.width() > 1,
        BSwap => to.width().is_multiple_of(16),
        _ => true,
    }
}
