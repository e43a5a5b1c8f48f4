//! Integer arithmetic: what the facts about operands allow, and trees that have a shorter form.

mod demanded;
mod formula;
mod invert;
mod permute;
mod resize;
mod sum;

use planish_ir::{Flags, InstId, Op, Opcode, Value};

use super::{Combiner, Rewrite};
pub(super) use sum::{MAX_SUM_DEPTH, Sum};

impl Combiner<'_, '_> {
    pub(super) fn integer_operation(&mut self, inst: InstId) -> Rewrite {
        let (opcode, lhs, rhs) = (
            self.f.opcode(inst),
            self.f.operand(inst, 0),
            self.f.operand(inst, 1),
        );
        let by_shape = |this: &mut Self| match opcode {
            Opcode::Add | Opcode::Sub => this
                .address_difference(inst)
                .or_else(|| this.shortest_sum(inst))
                .or_else(|| this.absorb_negation(inst)),
            Opcode::Mul | Opcode::Shl => this.shortest_sum(inst),
            Opcode::And | Opcode::Or | Opcode::Xor => {
                let is_boolean = this.width(lhs) == 1 && opcode != Opcode::Xor;
                this.absorb_not(inst)
                    .or_else(|| {
                        is_boolean.then(|| this.join_conditions(opcode, lhs, rhs, false))?
                    })
                    .or_else(|| this.shortest_formula(inst))
                    .or_else(|| (opcode == Opcode::Or).then(|| this.permutation(inst))?)
            }
            _ => None,
        };
        self.drop_unused_bits(inst)
            .or_else(|| by_shape(self))
            .or_else(|| self.strengthen(inst, lhs, rhs))
    }

    /// Adds the flags that are known to hold, and prefers unsigned and bitwise operations where
    /// they agree.
    fn strengthen(&mut self, inst: InstId, lhs: Value, rhs: Value) -> Rewrite {
        let op = self.f.op(inst);
        let (left, right) = self.known(lhs).zip(self.known(rhs))?;
        let as_opcode = |opcode: Opcode, flags: Flags| Op::new(opcode, op.ty).with_flags(flags);
        let is_disjoint = left.possible_ones() & right.possible_ones() == 0;
        let better = match op.opcode {
            Opcode::Add | Opcode::Or | Opcode::Xor if is_disjoint => {
                as_opcode(Opcode::Or, Flags::DISJOINT)
            }
            Opcode::Sub
                if lhs.is_constant()
                    && right.possible_ones() & !left.bits().one == 0
                    && left.known_one().is_low_mask() =>
            {
                return self.recompute(as_opcode(Opcode::Xor, Flags::NONE), &[rhs, lhs]);
            }
            Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl if op.flags != Flags::NO_WRAP => {
                let mut flags = op.flags | left.no_wrap(op.opcode, &right);
                if op.opcode == Opcode::Sub {
                    flags |= self.facts.no_wrap(self.f, op.opcode, lhs, rhs, inst);
                } else if flags.contains(Flags::NSW)
                    && left.is_non_negative()
                    && (right.is_non_negative() || op.opcode == Opcode::Shl)
                {
                    flags |= Flags::NUW;
                }
                op.with_flags(flags)
            }
            Opcode::AShr if left.is_non_negative() => as_opcode(Opcode::LShr, op.flags),
            Opcode::LShr | Opcode::AShr if right.umax() <= left.trailing_zeros().into() => {
                op.with_flags(Flags::EXACT)
            }
            Opcode::SDiv if left.is_non_negative() && right.is_non_negative() => {
                as_opcode(Opcode::UDiv, op.flags)
            }
            Opcode::SRem if left.is_non_negative() && right.is_non_negative() => {
                as_opcode(Opcode::URem, op.flags)
            }
            Opcode::URem if left.umax() < right.umin() => return Some(lhs),
            Opcode::SDiv | Opcode::UDiv
                if right.constant().is_some_and(|divisor| {
                    divisor.is_power_of_two() && divisor.trailing_zeros() <= left.trailing_zeros()
                }) =>
            {
                op.with_flags(Flags::EXACT)
            }
            _ => op,
        };
        self.recompute_as(better)
    }
}
