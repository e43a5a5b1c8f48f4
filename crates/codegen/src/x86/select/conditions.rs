//! Comparisons and selects. A comparison that only decides things is made again at each user, right
//! before it, unless the flags still hold it.

use planish_ir::{Code, FloatPredicate, InstId, IntPredicate, Opcode, Type, Value, View};

use super::emitting::{Operand, emit};
use super::uses::Uses;
use super::values::Parts;
use super::{Selector, operation_size};
use crate::machine::{Class, Inst, Reg};
use crate::x86::registers::Condition;
use crate::x86::shapes::{Shape, leaves};
use crate::x86::table::{Form, Mnemonic, Spec};

/// What the flags are known to say.
#[derive(Clone, Copy, Default)]
pub(super) struct FlagsHold {
    /// An `i1` that is true just if the condition holds.
    comparison: Option<(Value, Condition)>,
    /// The same for a register.
    boolean: Option<(Reg, Condition)>,
    /// A register whose zero and sign flags they have, at this size.
    result: Option<(Reg, u8)>,
}

impl FlagsHold {
    #[inline]
    pub(super) fn note_write(&mut self, inst: &Inst) {
        let spec = Spec::of(inst);
        let describes_result = spec.form == Form::Arithmetic || spec.mnemonic == Mnemonic::Neg;
        *self = FlagsHold {
            result: describes_result.then_some((inst.result, inst.size)),
            ..FlagsHold::default()
        };
    }
}

impl Condition {
    /// After a `cmp`.
    pub(super) fn of(predicate: IntPredicate) -> Condition {
        match predicate {
            IntPredicate::Eq => Condition::EQUAL,
            IntPredicate::Ne => Condition::NOT_EQUAL,
            IntPredicate::Ugt => Condition::ABOVE,
            IntPredicate::Uge => Condition::ABOVE_OR_EQUAL,
            IntPredicate::Ult => Condition::BELOW,
            IntPredicate::Ule => Condition::BELOW_OR_EQUAL,
            IntPredicate::Sgt => Condition::GREATER,
            IntPredicate::Sge => Condition::GREATER_OR_EQUAL,
            IntPredicate::Slt => Condition::LESS,
            IntPredicate::Sle => Condition::LESS_OR_EQUAL,
        }
    }
}

impl Selector<'_> {
    pub(super) fn select_comparison(&mut self, inst: InstId) {
        if self.f.op(inst).ty.is_vector() {
            return self.select_by_rules(inst);
        }
        if !Uses::CONDITION.contains(self.uses_of(inst)) {
            let condition = self.condition(inst.into());
            let result = self.boolean(condition);
            self.define(inst, result);
        }
    }

    /// A register that holds 1 if the condition holds, and otherwise 0.
    pub(super) fn boolean(&mut self, condition: Condition) -> Reg {
        if condition.is_compound() {
            let equal = emit!(self, Set, 4, Condition::EQUAL);
            let ordered = emit!(self, Set, 4, Condition::NO_PARITY);
            let both = emit!(self, And, 4, equal, ordered);
            return if condition == Condition::ORDERED_AND_EQUAL {
                both
            } else {
                emit!(self, Xor, 4, both, 1)
            };
        }
        let result = emit!(self, Set, 4, condition);
        self.flags.boolean = Some((result, condition));
        result
    }

    /// Sets the flags by an `i1`, and gives the condition that holds if it is true.
    pub(super) fn condition(&mut self, value: Value) -> Condition {
        if let Some((known, condition)) = self.flags.comparison
            && known == value
        {
            return condition;
        }
        let is_computed = value
            .as_local()
            .is_none_or(|inst| self.local(inst).first.is_some());
        let condition = match self.f.def(value) {
            View::ICmp {
                predicate,
                lhs,
                rhs,
            } if !is_computed => self.compare_integers(predicate, lhs, rhs),
            View::FCmp {
                predicate,
                lhs,
                rhs,
            } if !is_computed => self.compare_floats(predicate, lhs, rhs),
            _ => self.test_boolean(value),
        };
        self.flags.comparison = Some((value, condition));
        condition
    }

    fn test_boolean(&mut self, value: Value) -> Condition {
        let register = self.reg(value);
        match self.flags.boolean {
            Some((known, condition)) if known == register => return condition,
            _ if self.significant_bits(register, 4) <= 1 => self.compare_with_zero(register, 4),
            _ => _ = emit!(self, TestImm, 1, register, 1),
        }
        Condition::NOT_EQUAL
    }

    /// Sets the flags for zero and for the sign.
    pub(super) fn compare_with_zero(&mut self, register: Reg, size: u8) {
        if self.flags.result != Some((register, size)) {
            emit!(self, Cmp, size, register, 0);
        }
    }

    fn compare_integers(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Condition {
        let bits = self.bits_of(lhs);
        if bits > 64 {
            return self.compare_wide(predicate, lhs, rhs);
        }
        if lhs.is_constant() && !rhs.is_constant() {
            return self.compare_integers(predicate.swapped(), rhs, lhs);
        }
        let number = if rhs.is_constant() && self.module.is_zero(rhs) {
            Some(0)
        } else {
            self.number(rhs)
        };
        let condition = match (predicate, number) {
            _ if !matches!(bits, 8 | 16 | 32 | 64) => {
                return self.compare_registers(predicate, lhs, rhs);
            }
            (IntPredicate::Eq | IntPredicate::Ne, Some(0)) => {
                if let Some(any_set) = self.test_bits(lhs, bits) {
                    return if predicate == IntPredicate::Ne {
                        any_set
                    } else {
                        !any_set
                    };
                }
                Condition::of(predicate)
            }
            (IntPredicate::Slt, Some(0)) => Condition::SIGN,
            (IntPredicate::Sgt, Some(-1)) | (IntPredicate::Sge, Some(0)) => Condition::NOT_SIGN,
            (IntPredicate::Slt, Some(1)) => {
                let zero = self.module.zero(self.f.ty(lhs));
                return self.compare_registers(IntPredicate::Sle, lhs, zero);
            }
            _ => return self.compare_registers(predicate, lhs, rhs),
        };
        let register = self.reg(lhs);
        self.compare_with_zero(register, (bits / 8) as u8);
        condition
    }

    /// A plain `cmp`, of integers of at most 64 bits.
    pub(super) fn compare_registers(
        &mut self,
        predicate: IntPredicate,
        lhs: Value,
        rhs: Value,
    ) -> Condition {
        let bits = self.bits_of(lhs);
        if matches!(bits, 8 | 16 | 32 | 64) {
            let operands = [lhs, rhs].map(|side| self.operand(side));
            self.apply(Mnemonic::Cmp, (bits / 8) as u8, &operands);
        } else {
            let size = operation_size(bits);
            let [lhs, rhs] =
                [lhs, rhs].map(|side| self.extended(side, size, predicate.is_signed()));
            emit!(self, Cmp, size, lhs, rhs);
        }
        Condition::of(predicate)
    }

    /// For an `and` that is only compared with zero: the condition that holds if it is not.
    fn test_bits(&mut self, value: Value, bits: u32) -> Option<Condition> {
        let [lhs, rhs] = self.absorb_binary(value, Opcode::And)?;
        let size = (bits / 8) as u8;
        if bits >= 32
            && let Some(pair) = self
                .bit_and_position(lhs, rhs)
                .or_else(|| self.bit_and_position(rhs, lhs))
        {
            let [word, position] = pair.map(|it| self.reg(it));
            emit!(self, Bt, size, position, word);
            return Some(Condition::BELOW);
        }
        let word = self.reg(lhs);
        let mask = self.operand(rhs);
        match (mask, self.as_immediate(mask, size)) {
            (Operand::Number(mask @ 0..256), _) => emit!(self, TestImm, 1, word, mask),
            (Operand::Number(mask @ 0..=0xffff_ffff), _) if size != 1 => {
                emit!(self, TestImm, 4, word, mask)
            }
            (_, Some(mask)) => emit!(self, TestImm, size, word, i64::from(mask)),
            (Operand::Number(mask), _) if mask.count_ones() == 1 => {
                emit!(self, BtImm, 8, word, i64::from(mask.trailing_zeros()));
                return Some(Condition::BELOW);
            }
            _ => emit!(self, Test, size, word, mask),
        };
        Some(Condition::NOT_EQUAL)
    }

    /// For `word & (1 << position)` and for `(word >> position) & 1`.
    fn bit_and_position(&self, lhs: Value, rhs: Value) -> Option<[Value; 2]> {
        if let Some([one, position]) = self.absorb_binary(rhs, Opcode::Shl) {
            return (self.number(one) == Some(1)).then_some([lhs, position]);
        }
        let shift = self.absorb_binary(lhs, Opcode::LShr)?;
        (self.number(rhs) == Some(1) && !shift[1].is_constant()).then_some(shift)
    }

    /// Unordered operands set the flags for "below" and "equal", so only "above" excludes them.
    fn compare_floats(&mut self, predicate: FloatPredicate, lhs: Value, rhs: Value) -> Condition {
        use FloatPredicate::*;
        let condition = match predicate {
            Olt | Ole | Ugt | Uge => return self.compare_floats(predicate.swapped(), rhs, lhs),
            True | False => return self.test_boolean(Value::bool(predicate == True)),
            Oeq => Condition::ORDERED_AND_EQUAL,
            Une => Condition::UNORDERED_OR_NOT_EQUAL,
            Ogt => Condition::ABOVE,
            Oge => Condition::ABOVE_OR_EQUAL,
            Ult => Condition::BELOW,
            Ule => Condition::BELOW_OR_EQUAL,
            One => Condition::NOT_EQUAL,
            Ueq => Condition::EQUAL,
            Ord => Condition::NO_PARITY,
            Uno => Condition::PARITY,
        };
        let mnemonic = match self.f.ty(lhs) {
            Type::FLOAT => Mnemonic::Ucomiss,
            Type::DOUBLE => Mnemonic::Ucomisd,
            _ => {
                self.compare_x87(lhs, rhs);
                return condition;
            }
        };
        let operands = [lhs, rhs].map(|side| self.operand(side));
        self.apply(mnemonic, 8, &operands);
        condition
    }

    pub(super) fn select_select(&mut self, inst: InstId) {
        let View::Select {
            condition,
            if_true,
            if_false,
        } = self.f.view(inst)
        else {
            unreachable!("a select")
        };
        let ty = self.f.op(inst).ty;
        if self.f.ty(condition).is_vector() {
            return self.select_by_rules(inst);
        }
        if ty.is_float() && self.try_rules(inst) {
            return;
        }
        if let Some(result) = self.select_by_arithmetic(condition, if_true, if_false) {
            return self.define(inst, result);
        }
        let [if_true, if_false] = [if_true, if_false].map(|arm| self.parts(arm));
        let condition = self.condition(condition);
        let mut arms = if_true.into_iter().zip(if_false);
        let mut parts = Parts::new();
        for leaf in leaves(self.module, ty, self.features) {
            let size = match leaf.shape {
                Shape::Int(bits) => operation_size(bits),
                shape => shape.kind().bytes(),
            };
            for (if_true, if_false) in arms.by_ref().take(leaf.shape.part_count()) {
                parts.push(self.choose(condition, size, if_true, if_false));
            }
        }
        self.define_parts(inst, &parts);
    }

    /// Logic, and choices between two numbers that are one apart.
    fn select_by_arithmetic(
        &mut self,
        condition: Value,
        if_true: Value,
        if_false: Value,
    ) -> Option<Reg> {
        let bits = self.f.ty(if_true).int_width().filter(|&bits| bits <= 64)?;
        let (mnemonic, other) = match (self.number(if_true), self.number(if_false)) {
            (_, Some(0)) if bits == 1 => (Mnemonic::And, if_true),
            (Some(-1), _) if bits == 1 => (Mnemonic::Or, if_false),
            (Some(high), Some(low)) if high.wrapping_sub(low) == 1 => (Mnemonic::Add, if_false),
            _ => return None,
        };
        let size = operation_size(bits);
        let other = self.operand(other);
        let mut flag = self.reg(condition);
        if mnemonic == Mnemonic::Add {
            flag = self.zero_extend(flag, 1, size);
        }
        Some(self.apply(mnemonic, size, &[flag.into(), other]))
    }

    /// One of two registers, by the flags.
    pub(super) fn choose(
        &mut self,
        condition: Condition,
        size: u8,
        if_true: Reg,
        if_false: Reg,
    ) -> Reg {
        match condition {
            _ if if_true == if_false => if_true,
            Condition::ORDERED_AND_EQUAL => self.choose(!condition, size, if_false, if_true),
            Condition::UNORDERED_OR_NOT_EQUAL => {
                let if_ordered = self.choose(Condition::NOT_EQUAL, size, if_true, if_false);
                self.choose(Condition::PARITY, size, if_true, if_ordered)
            }
            _ if self.function.kind(if_true).class() == Class::General => {
                emit!(self, Cmov, size, if_false, if_true, condition)
            }
            _ => emit!(self, MoveIf, size, if_false, if_true, condition),
        }
    }
}
