//! The bounds that a value has by the instruction that computes it.
//!
//! ```text
//! %m = call i64 @llvm.umin.i64(i64 %a, i64 %b)    %m <= %a and %m <= %b; %m >= %a or %m >= %b
//! %h = lshr i64 %a, 1                             %a - 1 <= 2 * %h <= %a
//! %d = sub i64 %a, %b                             %d >= %a - %b; also <=, unless that is negative
//! ```

use planish_ir::{Code, Editor, Flags, InstId, Intrinsic, Opcode, Value, View};
use smallvec::{SmallVec, smallvec};

use super::forms::{CheckedArithmetic, Sign, WIDTH, add_value, form_of, plus, width_of};
use super::induction;
use crate::{Affine, LinearStep, Term, Widening};

/// Which end of a value's range a bound is at.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Side {
    Lower,
    Upper,
}

impl Side {
    /// The bound of a term's value that gives a lower bound of the term.
    pub(super) fn that_lowers(term: Term) -> Side {
        if term.factor.is_negative() {
            Side::Upper
        } else {
            Side::Lower
        }
    }

    pub(super) fn opposite(self) -> Side {
        match self {
            Side::Lower => Side::Upper,
            Side::Upper => Side::Lower,
        }
    }
}

/// Which of the limits of a [`Definition`] hold.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Strength {
    Each,
    /// At least one, but it is not known which.
    Either,
    /// There is one, which the value equals but for a multiple of `2^width`. It is an upper bound
    /// if it is not below the range of the type, and a lower bound if it is not above it.
    UnlessWrapped,
}

/// Bounds on one side of `multiple` times a value.
pub(super) struct Definition {
    pub(super) side: Side,
    /// How the value is read.
    pub(super) widening: Widening,
    pub(super) width: u32,
    /// Positive.
    pub(super) multiple: i128,
    pub(super) limits: SmallVec<[Affine; 2]>,
    pub(super) strength: Strength,
}

impl Definition {
    /// The bounds may be on another reading of the value than the term's.
    pub(super) fn of(f: &Editor, term: Term, side: Side) -> Option<Definition> {
        let inst = f.as_inst(term.value)?;
        if f.opcode(inst) == Opcode::Load {
            return None;
        }
        let question = Question {
            f,
            inst,
            side,
            sign: Sign::of(term.widening),
            width: width_of(f, term.value)?,
        };
        question.answer()
    }
}

/// Which bounds are wanted.
#[derive(Clone, Copy)]
struct Question<'a, 'm> {
    f: &'a Editor<'m>,
    inst: InstId,
    side: Side,
    sign: Sign,
    width: u32,
}

impl Question<'_, '_> {
    fn with_sign(self, sign: Sign) -> Self {
        Question { sign, ..self }
    }

    fn form(self, value: Value) -> Affine {
        form_of(self.f, value, self.sign)
    }

    fn definition(self, strength: Strength, limits: SmallVec<[Affine; 2]>) -> Definition {
        Definition {
            side: self.side,
            widening: self.sign.widening(),
            width: self.width,
            multiple: 1,
            limits,
            strength,
        }
    }

    fn bounded_by(self, limit: Affine) -> Definition {
        self.definition(Strength::Each, smallvec![limit])
    }

    fn bounded_by_two(self, strength: Strength, first: Value, second: Value) -> Definition {
        self.definition(strength, smallvec![self.form(first), self.form(second)])
    }

    fn answer(self) -> Option<Definition> {
        let f = self.f;
        if let Some((step, flags)) = LinearStep::of(f, self.inst) {
            return Some(self.of_linear_step(step, flags));
        }
        match f.view(self.inst) {
            View::Binary { opcode, lhs, rhs } => self.of_binary(opcode, lhs, rhs),
            View::Cast { opcode, value } => self.of_cast(opcode, value),
            View::Select {
                if_true, if_false, ..
            } => Some(self.bounded_by_two(Strength::Either, if_true, if_false)),
            View::Call { args, .. } => self.of_intrinsic(f.intrinsic(self.inst)?, args),
            View::ExtractValue { .. } => {
                let checked = CheckedArithmetic::of_result(f, self.inst.into())?;
                let question = self.with_sign(checked.sign);
                Some(question.of_linear_step(checked.step, Flags::NONE))
            }
            View::Phi(_) => [self.sign, self.sign.other()].into_iter().find_map(|sign| {
                let start = induction::start_of_monotonic(f, self.inst, sign, self.side)?;
                let question = self.with_sign(sign);
                Some(question.bounded_by(question.form(start)))
            }),
            _ => None,
        }
    }

    fn of_linear_step(self, step: LinearStep, flags: Flags) -> Definition {
        let f = self.f;
        let exact_sign = [self.sign, self.sign.other()]
            .into_iter()
            .find(|sign| flags.contains(sign.no_wrap()));
        // Where it may wrap, all ones more likely stand for -1 than for a large number.
        let constants = exact_sign.unwrap_or(Sign::Signed);
        let variables = exact_sign.unwrap_or(self.sign);
        let mut sum = Affine::zero(WIDTH);
        for (operand, factor) in step.terms(constants.widening()) {
            let sign = if operand.is_constant() {
                constants
            } else {
                variables
            };
            add_value(f, &mut sum, operand, sign, factor.signed());
        }
        let strength = if exact_sign == Some(self.sign) {
            Strength::Each
        } else {
            Strength::UnlessWrapped
        };
        self.definition(strength, smallvec![sum])
    }

    fn of_cast(self, opcode: Opcode, source: Value) -> Option<Definition> {
        width_of(self.f, source)?;
        let limit = match opcode {
            Opcode::Trunc | Opcode::PtrToInt => self.form(source),
            _ => return None,
        };
        // A pointer that is narrower than the integer is zero-extended.
        let loses_bits = width_of(self.f, source)? >= self.width;
        loses_bits.then(|| self.definition(Strength::UnlessWrapped, smallvec![limit]))
    }

    fn of_binary(self, opcode: Opcode, lhs: Value, rhs: Value) -> Option<Definition> {
        let unsigned = self.with_sign(Sign::Unsigned);
        let constant = self.f.module.as_int(rhs);
        let power_of_two = || Some(1i128 << constant?.shift_amount()?);
        match (opcode, self.side) {
            (Opcode::And, Side::Upper) | (Opcode::Or, Side::Lower) => {
                Some(unsigned.bounded_by_two(Strength::Each, lhs, rhs))
            }
            (Opcode::And, Side::Lower) => {
                let cleared = (!constant?).unsigned() as i128;
                Some(unsigned.bounded_by(plus(unsigned.form(lhs), -cleared)))
            }
            (Opcode::Or | Opcode::Xor, Side::Upper) => {
                let mut sum = unsigned.form(lhs);
                add_value(self.f, &mut sum, rhs, Sign::Unsigned, 1);
                Some(unsigned.bounded_by(sum))
            }
            (Opcode::URem, Side::Upper) => {
                let limits = smallvec![plus(unsigned.form(rhs), -1), unsigned.form(lhs)];
                Some(unsigned.definition(Strength::Each, limits))
            }
            (Opcode::LShr | Opcode::UDiv, Side::Upper) if constant.is_none() => {
                Some(unsigned.bounded_by(unsigned.form(lhs)))
            }
            (Opcode::UDiv, _) => unsigned.of_quotient(lhs, constant?.unsigned() as i128),
            (Opcode::LShr, _) => unsigned.of_quotient(lhs, power_of_two()?),
            (Opcode::AShr, _) => self
                .with_sign(Sign::Signed)
                .of_quotient(lhs, power_of_two()?),
            _ => None,
        }
    }

    /// For a quotient that is rounded down.
    fn of_quotient(self, dividend: Value, divisor: i128) -> Option<Definition> {
        let is_exact = self.f.op(self.inst).flags.contains(Flags::EXACT);
        let remainder = if is_exact || self.side == Side::Upper {
            0
        } else {
            divisor - 1
        };
        (divisor > 0).then(|| Definition {
            multiple: divisor,
            ..self.bounded_by(plus(self.form(dividend), -remainder))
        })
    }

    fn of_intrinsic(self, intrinsic: Intrinsic, args: &[Value]) -> Option<Definition> {
        let &[lhs, rhs] = args else {
            return None;
        };
        let (sign, certain_side) = match intrinsic {
            Intrinsic::UMin => (Sign::Unsigned, Side::Upper),
            Intrinsic::UMax => (Sign::Unsigned, Side::Lower),
            Intrinsic::SMin => (Sign::Signed, Side::Upper),
            Intrinsic::SMax => (Sign::Signed, Side::Lower),
            Intrinsic::USubSat => {
                return Some(
                    self.with_sign(Sign::Unsigned)
                        .of_clamped_difference(lhs, rhs),
                );
            }
            _ => return None,
        };
        let strength = if self.side == certain_side {
            Strength::Each
        } else {
            Strength::Either
        };
        Some(self.with_sign(sign).bounded_by_two(strength, lhs, rhs))
    }

    /// The greater of `lhs - rhs` and zero.
    fn of_clamped_difference(self, lhs: Value, rhs: Value) -> Definition {
        let mut difference = self.form(lhs);
        add_value(self.f, &mut difference, rhs, self.sign, -1);
        match self.side {
            Side::Lower => self.bounded_by(difference),
            Side::Upper => {
                self.definition(Strength::Either, smallvec![difference, Affine::zero(WIDTH)])
            }
        }
    }
}
