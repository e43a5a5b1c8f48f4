//! Integer arithmetic: what the facts about operands allow, and trees that have a shorter form.

mod demanded;
mod formula;
mod invert;
mod permute;
mod resize;
mod sum;
mod truth_table;

use planish_analysis::IntFacts;
use planish_ir::{Flags, InstId, Op, Opcode, Value};

use super::{Combiner, Rewrite};
pub(super) use demanded::compared_bits;
pub(super) use formula::{Junction, LogicForm};
pub(super) use sum::{MAX_SUM_DEPTH, Sum};

impl Combiner<'_, '_> {
    pub(super) fn integer_operation(&mut self, inst: InstId) -> Rewrite {
        self.drop_unused_bits(inst)
            .or_else(|| self.shorter_tree(inst))
            .or_else(|| self.use_known_operands(inst))
    }

    #[inline]
    fn shorter_tree(&mut self, inst: InstId) -> Rewrite {
        match self.f.opcode(inst) {
            Opcode::Add | Opcode::Sub => self
                .address_difference(inst)
                .or_else(|| self.shortest_sum(inst))
                .or_else(|| self.absorb_negation(inst)),
            Opcode::Mul | Opcode::Shl => self.shortest_sum(inst),
            Opcode::And => self
                .join_operands(inst)
                .or_else(|| self.shortest_formula(inst)),
            Opcode::Or => self
                .join_operands(inst)
                .or_else(|| self.shortest_formula(inst))
                .or_else(|| self.permutation(inst)),
            Opcode::Xor => self
                .absorb_not(inst)
                .or_else(|| self.shortest_formula(inst)),
            _ => None,
        }
    }

    /// An `and` or an `or` of two conditions.
    fn join_operands(&mut self, inst: InstId) -> Rewrite {
        if self.width(inst.into()) != 1 {
            return None;
        }
        let junction = Junction {
            opcode: self.f.opcode(inst),
            form: LogicForm::Bitwise,
        };
        self.join_conditions(junction, self.f.operand(inst, 0), self.f.operand(inst, 1))
    }

    /// Prefers unsigned and bitwise operations where they agree, and adds the flags that are known
    /// to hold.
    ///
    /// ```text
    /// %even = shl i32 %x, 1
    /// %odd = add i32 %even, 1          %odd = or disjoint i32 %even, 1
    /// %q = sdiv i32 %byte, 3           %q = udiv i32 %byte, 3
    /// %s = add i32 %byte, 7            %s = add nuw nsw i32 %byte, 7
    /// ```
    fn use_known_operands(&mut self, inst: InstId) -> Rewrite {
        let op = self.f.op(inst);
        let lhs = self.f.operand(inst, 0);
        let rhs = self.f.operand(inst, 1);
        let left = self.known(lhs)?;
        let right = self.known(rhs)?;
        let as_opcode = |opcode: Opcode| Op::new(opcode, op.ty).with_flags(op.flags);
        let are_disjoint = left.possible_ones() & right.possible_ones() == 0;
        let are_non_negative = left.is_non_negative() && right.is_non_negative();
        match op.opcode {
            Opcode::Or if are_disjoint => self.add_flags(Flags::DISJOINT),
            Opcode::Add | Opcode::Xor if are_disjoint => {
                self.recompute_as(as_opcode(Opcode::Or).with_flags(Flags::DISJOINT))
            }
            Opcode::Sub if lhs.is_constant() && never_borrows(&left, &right) => {
                self.recompute(Op::new(Opcode::Xor, op.ty), &[rhs, lhs])
            }
            Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl if op.flags != Flags::NO_WRAP => {
                self.add_flags(self.known_no_wrap(op, [lhs, rhs], &left, &right))
            }
            Opcode::AShr if left.is_non_negative() => self.recompute_as(as_opcode(Opcode::LShr)),
            Opcode::LShr | Opcode::AShr if right.umax() <= left.trailing_zeros().into() => {
                self.add_flags(Flags::EXACT)
            }
            Opcode::SDiv if are_non_negative => self.recompute_as(as_opcode(Opcode::UDiv)),
            Opcode::SRem if are_non_negative => self.recompute_as(as_opcode(Opcode::URem)),
            Opcode::URem if left.umax() < right.umin() => Some(lhs),
            Opcode::SDiv | Opcode::UDiv if divides_exactly(&left, &right) => {
                self.add_flags(Flags::EXACT)
            }
            _ => None,
        }
    }

    /// The flags that the visited `add`, `sub`, `mul` or `shl` may have.
    #[inline]
    fn known_no_wrap(
        &self,
        op: Op,
        [lhs, rhs]: [Value; 2],
        left: &IntFacts,
        right: &IntFacts,
    ) -> Flags {
        let flags = op.flags | left.no_wrap(op.opcode, right);
        if op.opcode == Opcode::Sub {
            // A branch may have compared the two.
            return flags | self.facts.no_wrap(self.f, op.opcode, lhs, rhs, self.at);
        }
        // A result that stays below the sign bit does not wrap as an unsigned number either.
        let are_non_negative =
            left.is_non_negative() && (op.opcode == Opcode::Shl || right.is_non_negative());
        if flags.contains(Flags::NSW) && are_non_negative {
            return flags | Flags::NUW;
        }
        flags
    }
}

/// Whether the minuend is a run of low ones that has every bit which the subtrahend may have.
fn never_borrows(minuend: &IntFacts, subtrahend: &IntFacts) -> bool {
    subtrahend.possible_ones() & !minuend.bits().one == 0 && minuend.known_one().is_low_mask()
}

/// Whether the divisor is a power of two that the dividend is a multiple of.
fn divides_exactly(dividend: &IntFacts, divisor: &IntFacts) -> bool {
    divisor.constant().is_some_and(|divisor| {
        divisor.is_power_of_two() && divisor.trailing_zeros() <= dividend.trailing_zeros()
    })
}
