//! What the constants of a rule mean: literals, and the answers of analyses.
//!
//! An answer is an unknown, with the premise that it is true of the values unless they are poison.

use planish_rules::{Expr, Operator};

use crate::float;
use crate::meaning::{Encoder, ORIGIN, Place, Term};
use crate::smt::{
    Type, all, any, equal, implies, is_true, not, number, signed_max, signed_min, to_bit,
};

impl<'r> Encoder<'r> {
    pub(crate) fn number(&mut self, expr: &'r Expr) -> Result<Term, String> {
        let ty = self.types[expr.ty];
        let (width, operand_type) = (
            ty.width(),
            expr.operands.first().map(|operand| self.types[operand.ty]),
        );
        let count = |count: u32| {
            (
                number(width, count.into()),
                (u128::from(count) >> width == 0).to_string(),
            )
        };
        let (bits, is_defined) = match (expr.operator, operand_type) {
            (Operator::Constant, _) => {
                match self
                    .rule
                    .equations
                    .iter()
                    .find(|equation| equation.0.name == expr.name)
                {
                    Some((_, value)) => return self.term(value, Place::Constant),
                    None => (self.script.input(&expr.name, &ty.sort()), "true".to_owned()),
                }
            }
            (Operator::Integer, _) => {
                let fits = (-(1 << (width - 1))..1 << width).contains(&i128::from(expr.number));
                (number(width, expr.number.into()), fits.to_string())
            }
            (Operator::Real, _) => float::literal(expr.as_real(), ty),
            (Operator::Min, _) => (signed_min(width), "true".to_owned()),
            (Operator::Max, _) => (signed_max(width), "true".to_owned()),
            (Operator::OwnWidth, _) => count(width),
            (Operator::Width, Some(operand)) => count(operand.width()),
            (Operator::Precision, Some(Type::Float(_, precision))) => count(precision),
            (Operator::Identical, _) => {
                let first = self.term(&expr.operands[0], Place::Constant)?;
                let second = self.term(&expr.operands[1], Place::Constant)?;
                (
                    to_bit(&equal(&first.bits, &second.bits)),
                    not(&any([first.poison, second.poison])),
                )
            }
            _ => self.aside(|encoder| encoder.answer(expr))?,
        };
        Ok(Term::new(ty, bits, not(&is_defined)))
    }

    /// The answer to a question about values, and whether there is one.
    fn answer(&mut self, expr: &'r Expr) -> Result<(String, String), String> {
        use Operator::*;
        let question = format!("{expr:?}");
        let answer = self.script.unknown(&question, &self.types[expr.ty].sort());
        let is_answered = self.script.unknown(&question, "Bool");
        // A comparison or an operation in a question is not run, and only its operands can be
        // poison.
        let is_about_operands =
            matches!(expr.operator, Decided | NoWrap) && !expr.operands[0].operands.is_empty();
        let terms = |encoder: &mut Self, exprs: &'r [Expr]| -> Result<Vec<Term>, String> {
            exprs
                .iter()
                .map(|operand| encoder.term(operand, Place::Constant))
                .collect()
        };
        let operands = terms(self, &expr.operands)?;
        let subjects = if is_about_operands {
            terms(self, &expr.operands[0].operands)?
        } else {
            operands.clone()
        };
        let excused = any(subjects.iter().map(|subject| &subject.poison));
        let yes = is_true(&answer);
        let premise = match expr.operator {
            IsConstant | Suits | KeepsSubnormals | NotUndef => "true".to_owned(),
            NotPoison => implies(&yes, &not(&excused)),
            Poisons => implies(&yes, &implies(&operands[0].poison, &operands[1].poison)),
            NoWrap => any([excused, implies(&yes, &not(&operands[0].poison))]),
            Evaluated => {
                let is_it = all([
                    not(&operands[0].poison),
                    equal(&operands[0].bits, &answer),
                    equal(&operands[0].origin, "#b000"),
                ]);
                implies(&are_equal(&operands[1], &operands[2]), &is_it)
            }
            operator => any([excused, says(operator, &answer, &operands)]),
        };
        self.premises.push(implies(&is_answered, &premise));
        Ok((answer, is_answered))
    }

    /// `given(value, old, new)`: something that refines `value` if `old` equals `new`.
    pub(crate) fn given(&mut self, expr: &'r Expr) -> Result<Term, String> {
        let value = self.term(&expr.operands[0], Place::Simplified)?;
        let mut side = |index: usize| {
            self.aside(|encoder| encoder.term(&expr.operands[index], Place::Simplified))
        };
        let (old, new) = (side(1)?, side(2)?);
        let purpose = format!("{expr:?}{}", value.bits);
        let [bits, poison, origin] = [&value.ty.sort(), "Bool", ORIGIN].map(|sort| {
            self.script
                .unknown(&format!("{purpose}{}", sort == ORIGIN), sort)
        });
        let refines = all([
            not(&poison),
            equal(&bits, &value.bits),
            equal(&origin, &value.origin),
        ]);
        self.premises.push(implies(
            &are_equal(&old, &new),
            &any([&value.poison, &refines]),
        ));
        Ok(Term {
            origin,
            ..Term::new(value.ty, bits, poison)
        })
    }
}

fn are_equal(first: &Term, second: &Term) -> String {
    all([
        not(&first.poison),
        not(&second.poison),
        equal(&first.bits, &second.bits),
    ])
}

/// What an answer says about operands that are not poison.
fn says(operator: Operator, answer: &str, operands: &[Term]) -> String {
    use Operator::*;
    let (x, ty) = (&operands[0].bits, operands[0].ty);
    let constant = |value: i128| number(ty.width(), value);
    let is_zero = |bits: &str| equal(bits, &constant(0));
    let if_yes = |formula: String| implies(&is_true(answer), &formula);
    match operator {
        Zeros => is_zero(&s!(bvand x, answer)),
        Ones => equal(&s!(bvand x, answer), answer),
        SignBits => {
            let extra = s!(bvsub answer, constant(1));
            all([
                s!(bvule extra, constant(i128::from(ty.width()) - 1)),
                equal(&s!(bvashr s!(bvshl x, extra), extra), x),
            ])
        }
        ULeast => s!(bvule answer, x),
        UMost => s!(bvuge answer, x),
        SLeast => s!(bvsle answer, x),
        SMost => s!(bvsge answer, x),
        Decided => equal(answer, x),
        NonZero => if_yes(not(&is_zero(x))),
        PowerOfTwo => if_yes(all([
            is_zero(&s!(bvand x, s!(bvsub x, constant(1)))),
            any([is_true(&operands[1].bits), not(&is_zero(x))]),
        ])),
        Disjoint => if_yes(is_zero(&s!(bvand x, operands[1].bits))),
        Implied => implies(
            &equal(x, &operands[1].bits),
            &equal(&operands[2].bits, answer),
        ),
        Classes if ty != Type::Real => float::is_in_classes(x, ty, answer),
        _ => "true".to_owned(),
    }
}
