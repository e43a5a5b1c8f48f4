//! Arithmetic on floats that were converted from integers is done on those, if nothing rounds or
//! wraps.
//!
//! ```text
//! %a = uitofp i32 %byte to float          %next = add nuw nsw i32 %byte, 1
//! %b = fadd float %a, 1.0                 %b = uitofp nneg i32 %next to float
//! ```

use planish_fold::to_float;
use planish_ir::{Flags, InstId, Op, Opcode, Value};

use super::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    pub(super) fn on_whole_numbers(&mut self, inst: InstId) -> Rewrite {
        let (op, operands) = (
            self.f.op(inst),
            [self.f.operand(inst, 0), self.f.operand(inst, 1)],
        );
        let converted = |value: Value| {
            self.source(value, Opcode::SiToFp)
                .map(|source| (source, true))
                .or(self
                    .source(value, Opcode::UiToFp)
                    .map(|source| (source, false)))
        };
        let (model, _) = converted(operands[0])
            .filter(|_| operands.iter().any(|&operand| self.f.has_one_use(operand)))?;
        let opcode = [
            (Opcode::FAdd, Opcode::Add),
            (Opcode::FSub, Opcode::Sub),
            (Opcode::FMul, Opcode::Mul),
        ]
        .into_iter()
        .find(|pair| pair.0 == op.opcode)?
        .1;
        let digits = [11, 8, 24, 53, 64, 113][self.plain_float_kind(operands[0])? as usize].min(62);
        [true, false]
            .into_iter()
            .find_map(|signed| {
                let whole = |value: Value| {
                    let (source, was_signed) = converted(value).or_else(|| {
                        let float =
                            to_float(self.module, value).filter(|float| !float.is_zero())?;
                        let number = self.module.big_int(self.ty(model), &float.to_integer()?);
                        let back = Op::new(
                            if signed {
                                Opcode::SiToFp
                            } else {
                                Opcode::UiToFp
                            },
                            op.ty,
                        );
                        (planish_fold::fold(self.module, back, &[number]) == Some(value))
                            .then_some((number, signed))
                    })?;
                    let known = self.known(source).filter(|known| {
                        self.ty(source) == self.ty(model)
                            && (was_signed == signed || known.is_non_negative())
                    })?;
                    let is_exact = if signed {
                        known.smin() >= -1 << digits && known.smax() <= 1 << digits
                    } else {
                        known.umax() <= 1 << digits
                    };
                    is_exact.then_some((source, known))
                };
                let ((lhs, left), (rhs, right)) = (whole(operands[0])?, whole(operands[1])?);
                // A float product of zero and a negative number is a negative zero.
                let may_be_minus_zero = opcode == Opcode::Mul
                    && signed
                    && (left.smin() < 0 && !right.is_non_zero()
                        || right.smin() < 0 && !left.is_non_zero());
                let flag = if signed { Flags::NSW } else { Flags::NUW };
                (left.no_wrap(opcode, &right).contains(flag) && !may_be_minus_zero)
                    .then_some((signed, flag, lhs, rhs))
            })
            .map(|(signed, flag, lhs, rhs)| {
                let result = self.binary_with(opcode, flag, lhs, rhs);
                self.build().cast(
                    if signed {
                        Opcode::SiToFp
                    } else {
                        Opcode::UiToFp
                    },
                    result,
                    op.ty,
                )
            })
    }
}
