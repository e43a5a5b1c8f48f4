//! Computes the constants of a rule, one lane at a time.
//!
//! Every constant is an [`Int`]; a float is its bits. `None` stands for poison, undefined
//! behaviour, a literal that does not fit and a cast in the wrong direction, and means that the
//! rule does not apply.

use planish_fold::float::Float;
use planish_fold::int;
use planish_fold::scalar::{self, Scalar};
use planish_ir::{Flags, FloatKind, Int, Opcode, Type};
use planish_rules::table::Term;
use planish_rules::{Operator, Role};

use crate::node::{Node, Spelling, int_predicate, spelling};
use crate::registers::{number_width, scalar_number};
use crate::search::{Match, Search};
use crate::tables;

#[inline]
pub(crate) fn truth(holds: bool) -> Int {
    Int::new(1, holds.into())
}

/// The instruction that converts between lanes of these types as `operator` asks: none if they are
/// equal.
pub(crate) fn conversion(operator: Operator, from: Type, to: Type) -> Option<Option<Operator>> {
    use Operator::*;
    let bits = |ty: Type| ty.int_width().or(ty.float_kind().map(FloatKind::bits));
    let order = bits(to).cmp(&bits(from));
    match operator {
        SCmp | UCmp => (to != Type::I1).then_some(Some(operator)),
        _ if from == to => Some(None),
        Trunc | FpTrunc => order.is_lt().then_some(Some(operator)),
        ZExt | SExt | FpExt => order.is_gt().then_some(Some(operator)),
        ZeroResize | SignResize if order.is_lt() => Some(Some(Trunc)),
        ZeroResize | SignResize => Some(Some(if operator == ZeroResize { ZExt } else { SExt })),
        AsInt | AsFloat => order.is_eq().then_some(Some(operator)),
        _ => Some(Some(operator)),
    }
}

impl Search<'_, '_> {
    /// Whether a constant of one bit is defined and true.
    pub(crate) fn holds(&mut self, found: &Match, index: u16, lane: u8) -> bool {
        self.number(found, index, lane).is_some_and(Int::is_one)
    }

    /// A constant that must be the same in all lanes.
    pub(crate) fn uniform(&mut self, found: &Match, index: u16) -> Option<Int> {
        let first = self.number(found, index, 0)?;
        (1..found.lanes)
            .all(|lane| self.number(found, index, lane) == Some(first))
            .then_some(first)
    }

    #[inline]
    pub(crate) fn flags(&mut self, found: &Match, term: Term) -> Flags {
        let number = (term.flags != Term::NONE)
            .then(|| self.number(found, term.flags, 0))
            .flatten();
        number.map_or(Flags::NONE, |number| {
            Flags::from_bits_retain(number.unsigned() as u16)
        })
    }

    /// Half of all terms are plain variables, which need no call.
    #[inline]
    pub(crate) fn number(&mut self, found: &Match, index: u16, lane: u8) -> Option<Int> {
        let term = tables::term(index);
        match term.operator {
            Operator::Constant if found.lanes == 1 => {
                Some(found.variable(term.operands[0]).number())
            }
            _ => self.computed(found, index, lane),
        }
    }

    fn computed(&mut self, found: &Match, index: u16, lane: u8) -> Option<Int> {
        let term = tables::term(index);
        let [first, second, third, _] = term.operands;
        match term.operator {
            Operator::Constant => {
                let register = found.variable(first);
                let own = (register.lanes != 0)
                    .then(|| self.module.member(register.value(), lane.into()))
                    .flatten();
                Some(
                    own.and_then(|own| scalar_number(self.module, own))
                        .unwrap_or(register.number()),
                )
            }
            Operator::And | Operator::Or | Operator::Xor | Operator::Add | Operator::Sub
                if term.flags == Term::NONE =>
            {
                let (lhs, rhs) = (
                    self.number(found, first, lane)?,
                    self.number(found, second, lane)?,
                );
                Some(match term.operator {
                    Operator::And => lhs & rhs,
                    Operator::Or => lhs | rhs,
                    Operator::Xor => lhs ^ rhs,
                    Operator::Add => lhs + rhs,
                    _ => lhs - rhs,
                })
            }
            Operator::Integer => {
                let number = Int::from_signed(self.width(found, term)?, term.number().into());
                (number.signed() == term.number().into()
                    || number.to_u64() == Some(term.number() as u64) && term.number() >= 0)
                    .then_some(number)
            }
            Operator::LogicalAnd => match self.number(found, first, lane)?.is_one() {
                true => self.number(found, second, lane),
                false => Some(truth(false)),
            },
            Operator::LogicalOr if self.holds(found, first, lane) => Some(truth(true)),
            Operator::LogicalOr => self.number(found, second, lane),
            Operator::Select => {
                let chosen = if self.number(found, first, lane)?.is_one() {
                    second
                } else {
                    third
                };
                self.number(found, chosen, lane)
            }
            Operator::Identical => Some(truth(
                self.number(found, first, lane)? == self.number(found, second, lane)?,
            )),
            Operator::ICmp => {
                let predicate = int_predicate(self.number(found, first, lane)?.unsigned() as u8);
                let (lhs, rhs) = (
                    self.number(found, second, lane)?,
                    self.number(found, third, lane)?,
                );
                Some(truth(predicate.map_or_else(
                    |always| always,
                    |predicate| predicate.holds(lhs, rhs),
                )))
            }
            operator if operator.role() == Role::Number => self.property(found, term, lane),
            _ => self.operation(found, term, lane),
        }
    }

    /// What the types and the flags of the pattern say; the rest are facts.
    #[inline(never)]
    fn property(&mut self, found: &Match, term: Term, lane: u8) -> Option<Int> {
        let operand_type = || self.lane_type(found, tables::term(term.operands[0]));
        let count = match term.operator {
            Operator::FlagsOf => found.variable(term.operands[0]).flags.bits().into(),
            Operator::OwnWidth => self.width(found, term)?,
            Operator::Width => operand_type()
                .int_width()
                .or_else(|| number_width(self.module, operand_type()))?,
            Operator::Precision => [11, 8, 24, 53, 64, 113]
                .get(operand_type().float_kind()? as usize)
                .copied()?,
            Operator::Min => return self.width(found, term).map(Int::signed_min),
            Operator::Max => return self.width(found, term).map(Int::signed_max),
            Operator::Real => {
                let real = Float::from_f64(f64::from_bits(term.number() as u64));
                let float = real.convert(self.lane_type(found, term).float_kind()?).0;
                return (float.convert(real.kind).0 == real)
                    .then(|| Int::new(float.kind.bits(), float.bits));
            }
            _ => return self.fact(found, term, lane),
        };
        Int::zero(self.width(found, term)?).fit_unsigned(Some(count.into()))
    }

    #[inline(never)]
    fn operation(&mut self, found: &Match, term: Term, lane: u8) -> Option<Int> {
        let mut numbers = [truth(false); 3];
        for (number, &operand) in numbers
            .iter_mut()
            .zip(&term.operands[..term.operator.arity()])
        {
            *number = self.number(found, operand, lane)?;
        }
        let flags = self.flags(found, term);
        if term.operator.is_instruction()
            && let Spelling::Instruction(opcode) = spelling(term.operator)
            && opcode.is_int_binary()
        {
            return int::binary(opcode, flags, &numbers[0], &numbers[1]).ok();
        }
        let operand_type = |index: usize| self.lane_type(found, tables::term(term.operands[index]));
        let ty = self.lane_type(found, term);
        let operator = match term.operator.is_conversion() {
            true => conversion(term.operator, operand_type(0), ty)?,
            false => Some(term.operator),
        };
        let Some(operator) = operator else {
            return Some(numbers[0]);
        };
        match operator {
            Operator::Trunc | Operator::ZExt if flags.is_empty() => {
                return Some(numbers[0].zext(self.width(found, term)?));
            }
            Operator::SExt => return Some(numbers[0].sext(self.width(found, term)?)),
            _ => {}
        }
        let is_compare = operator.is_compare();
        let operands: smallvec::SmallVec<[Scalar; 3]> = (usize::from(is_compare)..operator.arity())
            .map(|index| match operand_type(index).float_kind() {
                Some(kind) => Scalar::Float(Float {
                    kind,
                    bits: numbers[index].unsigned(),
                }),
                None => Scalar::Int(numbers[index]),
            })
            .collect();
        let predicate = if is_compare {
            numbers[0].unsigned() as u8
        } else {
            0
        };
        compute(
            &Node {
                predicate,
                flags,
                ..Node::new(operator, ty, &[])
            },
            &operands,
        )
    }
}

/// No instruction but `fneg` is computed on a subnormal, which the function may read as zero.
fn compute(node: &Node, operands: &[Scalar]) -> Option<Int> {
    let is_subnormal =
        |operand: &Scalar| matches!(operand, Scalar::Float(float) if float.is_subnormal());
    let result = match spelling(node.operator) {
        Spelling::Instruction(opcode)
            if opcode != Opcode::FNeg && operands.iter().any(is_subnormal) =>
        {
            return None;
        }
        Spelling::Instruction(opcode) => {
            scalar::instruction(node.op(opcode), node.ty, operands).ok()?
        }
        Spelling::Call(intrinsic) => {
            scalar::intrinsic(intrinsic, node.flags, node.ty, operands).ok()?
        }
        Spelling::Field(intrinsic, field) => {
            scalar::paired_intrinsic(intrinsic, [node.ty, Type::I1], operands).ok()?[field as usize]
                .clone()
        }
    };
    match result {
        Scalar::Int(number) => Some(number),
        Scalar::Float(float) => Some(Int::new(float.kind.bits(), float.bits)),
        Scalar::Wide(_) => None,
    }
}
