//! Integers of more than 64 bits, word by word. Words that are known to be zero cost nothing.

use planish_ir::{Align, Code, InstId, IntPredicate, Opcode, Value, View};

use super::Selector;
use super::emitting::{Operand, emit};
use super::values::Parts;
use crate::machine::{Address, Anchor, Reg};
use crate::x86::registers::Condition;
use crate::x86::table::Mnemonic;

impl Selector<'_> {
    /// The words of an integer, with the last one extended.
    fn clean_words(&mut self, value: Value, is_signed: bool) -> Parts {
        let bits = self.bits_of(value);
        let mut words = self.parts(value);
        let last = words.len() - 1;
        words[last] = self.extend(words[last], bits - 64 * last as u32, 8, is_signed);
        words
    }

    /// What all words above these would be.
    fn filling(&mut self, words: &[Reg], is_signed: bool) -> Reg {
        let top = words[words.len() - 1];
        if is_signed && self.significant_bits(top, 8) == 64 {
            emit!(self, SarImm, 8, top, 63)
        } else {
            self.number_in_register(0)
        }
    }

    pub(super) fn resize_wide(&mut self, value: Value, bits: u32, is_signed: bool) -> Parts {
        let count = bits.div_ceil(64) as usize;
        if bits <= self.bits_of(value) {
            return Parts::from_slice(&self.parts(value)[..count]);
        }
        let mut words = self.clean_words(value, is_signed);
        let filling = self.filling(&words, is_signed);
        words.resize(count, filling);
        words
    }

    fn is_zero(&self, word: Reg) -> bool {
        self.known_number(word) == Some(0)
    }

    pub(super) fn select_wide_binary(&mut self, inst: InstId, bits: u32) {
        let opcode = self.f.opcode(inst);
        let [lhs, rhs] = [0, 1].map(|index| self.f.operand(inst, index));
        let words = match opcode {
            Opcode::Shl | Opcode::LShr | Opcode::AShr => self.shift_wide(opcode, lhs, rhs, bits),
            Opcode::Mul => self.multiply_wide(lhs, rhs),
            _ => {
                let (lhs, rhs) = (self.parts(lhs), self.parts(rhs));
                match opcode {
                    Opcode::Add => self.carry_chain([Mnemonic::Add, Mnemonic::Adc], 8, &lhs, &rhs),
                    Opcode::Sub => self.carry_chain([Mnemonic::Sub, Mnemonic::Sbb], 8, &lhs, &rhs),
                    _ => lhs
                        .iter()
                        .zip(rhs)
                        .map(|(&lhs, rhs)| self.bitwise(opcode, lhs, rhs))
                        .collect(),
                }
            }
        };
        self.define_parts(inst, &words);
    }

    fn bitwise(&mut self, opcode: Opcode, lhs: Reg, rhs: Reg) -> Reg {
        for (constant, other) in [(rhs, lhs), (lhs, rhs)] {
            match (opcode, self.known_number(constant)) {
                (Opcode::And, Some(0)) | (Opcode::Or, Some(-1)) => return constant,
                (Opcode::And, Some(-1)) | (Opcode::Or | Opcode::Xor, Some(0)) => return other,
                _ => {}
            }
        }
        match opcode {
            Opcode::And => emit!(self, And, 8, lhs, rhs),
            Opcode::Or => emit!(self, Or, 8, lhs, rhs),
            _ => emit!(self, Xor, 8, lhs, rhs),
        }
    }

    /// Applies the first instruction to the lowest words, and the second to the others.
    pub(super) fn carry_chain(
        &mut self,
        [first, later]: [Mnemonic; 2],
        size: u8,
        lhs: &[Reg],
        rhs: &[Reg],
    ) -> Parts {
        let mnemonics = std::iter::once(first).chain(std::iter::repeat(later));
        let steps = mnemonics.zip(lhs.iter().zip(rhs));
        steps
            .map(|(mnemonic, (&lhs, &rhs))| self.apply(mnemonic, size, &[lhs.into(), rhs.into()]))
            .collect()
    }

    fn multiply_wide(&mut self, lhs: Value, rhs: Value) -> Parts {
        let [lhs_words, rhs_words] = [lhs, rhs].map(|factor| self.parts(factor));
        let count = lhs_words.len();
        if count == 2 && self.is_signed_word(lhs) && self.is_signed_word(rhs) {
            let factors = [lhs_words[0], rhs_words[0]];
            return Parts::from_slice(&self.full_product(Mnemonic::ImulWide, 8, factors));
        }
        let zero = self.number_in_register(0);
        let mut sum = Parts::from_elem(zero, count);
        for (row, &factor) in lhs_words.iter().enumerate() {
            let mut carry = zero;
            for (word, &other) in sum[row..].iter_mut().zip(&rhs_words).take(count - row - 1) {
                [*word, carry] = self.multiply_add([factor, other], [*word, carry]);
            }
            // Nothing is carried out of the last word.
            let other = rhs_words[count - row - 1];
            let mut terms = [carry, zero];
            if !self.is_zero(factor) && !self.is_zero(other) {
                terms[1] = emit!(self, Imul, 8, factor, other);
            }
            for term in terms {
                sum[count - 1] = match (self.is_zero(sum[count - 1]), self.is_zero(term)) {
                    (_, true) => sum[count - 1],
                    (true, _) => term,
                    _ => emit!(self, Add, 8, sum[count - 1], term),
                };
            }
        }
        sum
    }

    /// A product of two words plus two more always fits in two.
    fn multiply_add(&mut self, factors: [Reg; 2], terms: [Reg; 2]) -> [Reg; 2] {
        let mut sum = if factors.iter().any(|&factor| self.is_zero(factor)) {
            [self.number_in_register(0); 2]
        } else {
            self.full_product(Mnemonic::Mul, 8, factors)
        };
        for term in terms {
            if self.is_zero(sum[0]) {
                sum[0] = term;
            } else if !self.is_zero(term) {
                sum = [
                    emit!(self, Add, 8, sum[0], term),
                    emit!(self, Adc, 8, sum[1], 0),
                ];
            }
        }
        sum
    }

    fn is_signed_word(&self, value: Value) -> bool {
        match self.f.def(value) {
            View::Cast {
                opcode: Opcode::SExt,
                value,
            } => self.bits_of(value) <= 64,
            _ => self
                .module
                .as_int(value)
                .is_some_and(|int| int.to_i64().is_some()),
        }
    }

    fn shift_wide(&mut self, opcode: Opcode, value: Value, count: Value, bits: u32) -> Parts {
        let is_left = opcode == Opcode::Shl;
        let is_signed = opcode == Opcode::AShr;
        let words = if is_left {
            self.parts(value)
        } else {
            self.clean_words(value, is_signed)
        };
        let filling = self.filling(&words, is_signed);
        let count = self.parts(count)[0];
        match self.known_number(count) {
            Some(count) => self.shift_by_constant(
                &words,
                filling,
                is_left,
                (count as u64 % u64::from(bits)) as i64,
            ),
            None if words.len() == 2 => {
                self.shift_pair(opcode, [words[0], words[1]], filling, count)
            }
            None => self.shift_through_memory(&words, filling, is_left, count),
        }
    }

    fn shift_by_constant(
        &mut self,
        words: &[Reg],
        filling: Reg,
        is_left: bool,
        count: i64,
    ) -> Parts {
        let word = |index: i64| {
            usize::try_from(index)
                .ok()
                .and_then(|it| words.get(it))
                .copied()
                .unwrap_or(filling)
        };
        let mut results = Parts::new();
        for position in 0..words.len() as i64 {
            let first_bit = 64 * position + if is_left { -count } else { count };
            let offset = first_bit.rem_euclid(64);
            let [low, high] = [0, 1].map(|step| word(first_bit.div_euclid(64) + step));
            results.push(if offset == 0 || (low == filling && high == filling) {
                low
            } else if self.is_zero(high) {
                emit!(self, ShrImm, 8, low, offset)
            } else if self.is_zero(low) {
                emit!(self, ShlImm, 8, high, 64 - offset)
            } else if high == filling {
                emit!(self, SarImm, 8, low, offset)
            } else {
                emit!(self, ShrdImm, 8, low, high, offset)
            });
        }
        results
    }

    /// The instructions take the count modulo 64, so its next bit chooses the words.
    fn shift_pair(
        &mut self,
        opcode: Opcode,
        [low, high]: [Reg; 2],
        filling: Reg,
        count: Reg,
    ) -> Parts {
        let (mixed, alone) = match opcode {
            Opcode::Shl => (
                emit!(self, ShldCl, 8, high, low, count),
                emit!(self, ShlCl, 8, low, count),
            ),
            Opcode::LShr => (
                emit!(self, ShrdCl, 8, low, high, count),
                emit!(self, ShrCl, 8, high, count),
            ),
            _ => (
                emit!(self, ShrdCl, 8, low, high, count),
                emit!(self, SarCl, 8, high, count),
            ),
        };
        emit!(self, TestImm, 1, count, 64);
        let mut words = Parts::from_slice(&[
            emit!(self, Cmov, 8, mixed, alone, Condition::NOT_EQUAL),
            emit!(self, Cmov, 8, alone, filling, Condition::NOT_EQUAL),
        ]);
        if opcode == Opcode::Shl {
            words.reverse();
        }
        words
    }

    /// Whole words are skipped by reading from further along a copy that has the filling beside it.
    fn shift_through_memory(
        &mut self,
        words: &[Reg],
        filling: Reg,
        is_left: bool,
        count: Reg,
    ) -> Parts {
        let length = words.len() as i32;
        // A count that is too large gives poison, but must not lead out of the slot.
        let margin = words.len().next_power_of_two() as i32;
        let slot = self
            .function
            .add_slot(8 * (length + margin) as u32, Align::from_log2(3));
        let first = Address::at(Anchor::Slot(slot)).plus(if is_left { 8 * margin } else { 0 });
        let filled = if is_left {
            -margin..length
        } else {
            0..length + margin
        };
        for position in filled {
            let word = usize::try_from(position).ok().and_then(|it| words.get(it));
            self.store_general(
                first.plus(8 * position),
                (*word.unwrap_or(&filling)).into(),
                8,
            );
        }
        let skipped = emit!(self, ShrImm, 4, count, 6);
        let mut index = emit!(self, And, 4, skipped, i64::from(margin - 1));
        if is_left {
            index = emit!(self, Neg, 8, index);
        }
        let start = Address {
            index,
            shift: 3,
            ..first
        }
        .plus(if is_left { -8 } else { 0 });
        let window: Parts = (0..=length)
            .map(|it| self.load_general(start.plus(8 * it), 8))
            .collect();
        let shift = |pair: &[Reg]| {
            if is_left {
                emit!(self, ShldCl, 8, pair[1], pair[0], count)
            } else {
                emit!(self, ShrdCl, 8, pair[0], pair[1], count)
            }
        };
        window.windows(2).map(shift).collect()
    }

    pub(super) fn compare_wide(
        &mut self,
        predicate: IntPredicate,
        lhs: Value,
        rhs: Value,
    ) -> Condition {
        use IntPredicate::*;
        if matches!(predicate, Ugt | Ule | Sgt | Sle) {
            return self.compare_wide(predicate.swapped(), rhs, lhs);
        }
        let [lhs, rhs] = [lhs, rhs].map(|side| self.clean_words(side, predicate.is_signed()));
        if predicate.is_equality() {
            let mut differences = self.number_in_register(0);
            for (&lhs, &rhs) in lhs.iter().zip(&rhs) {
                let difference = self.bitwise(Opcode::Xor, lhs, rhs);
                differences = self.bitwise(Opcode::Or, differences, difference);
            }
            self.compare_with_zero(differences, 8);
        } else {
            self.apply(Mnemonic::Cmp, 8, &[Operand::from(lhs[0]), rhs[0].into()]);
            self.carry_chain([Mnemonic::Sbb; 2], 8, &lhs[1..], &rhs[1..]);
        }
        Condition::of(predicate)
    }
}
