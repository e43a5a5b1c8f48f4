//! What rules cannot say of integers: extensions, products with constants, divisions and overflows.

use planish_ir::{Code, InstId, Intrinsic, Opcode, Value};

use super::emitting::{Operand, emit, pin};
use super::values::{Computation, Parts};
use super::{Selector, operation_size};
use crate::machine::Reg;
use crate::x86::registers::{Condition, RAX, RDX};
use crate::x86::shapes::Shape;
use crate::x86::table::Mnemonic;

/// The address space of 32-bit pointers that are extended with their sign.
const SIGNED_POINTERS: u32 = 270;

impl Selector<'_> {
    /// The bits of an integer or a pointer.
    #[inline]
    pub(super) fn bits_of(&self, value: Value) -> u32 {
        match self.shape_of(value) {
            Shape::Int(bits) | Shape::WideInt(bits) => bits,
            _ => unreachable!("an integer or a pointer"),
        }
    }

    /// A register in which the bits from `bits` up to the size are zero.
    #[inline]
    pub(super) fn zero_extend(&mut self, register: Reg, bits: u32, size: u8) -> Reg {
        if self.significant_bits(register, size) <= bits {
            return register;
        }
        let mask = (1u64 << bits).wrapping_sub(1) as i64;
        if let Some(number) = self.known_number(register) {
            return self.number_in_register(number & mask);
        }
        match bits {
            8 => emit!(self, MovzxByte, 4, register),
            16 => emit!(self, MovzxWord, 4, register),
            32 => emit!(self, Mov, 4, register),
            _ => emit!(self, And, operation_size(bits), register, mask),
        }
    }

    pub(super) fn sign_extend(&mut self, register: Reg, bits: u32, size: u8) -> Reg {
        let all = 8 * u32::from(size);
        if bits >= all || self.significant_bits(register, size) < bits {
            return register;
        }
        if let Some(number) = self.known_number(register) {
            return self.number_in_register(number << (64 - bits) >> (64 - bits));
        }
        match bits {
            1 => {
                let bit = self.zero_extend(register, 1, size);
                emit!(self, Neg, size, bit)
            }
            8 => emit!(self, MovsxByte, size, register),
            16 => emit!(self, MovsxWord, size, register),
            32 => self.one_once(Computation::SignExtension(register, bits), |selector| {
                emit!(selector, Movsxd, 8, register)
            }),
            _ => {
                let unused = i64::from(all - bits);
                let raised = emit!(self, ShlImm, size, register, unused);
                emit!(self, SarImm, size, raised, unused)
            }
        }
    }

    #[inline]
    pub(super) fn extend(&mut self, register: Reg, bits: u32, size: u8, is_signed: bool) -> Reg {
        if is_signed {
            self.sign_extend(register, bits, size)
        } else {
            self.zero_extend(register, bits, size)
        }
    }

    #[inline]
    pub(super) fn extended(&mut self, value: Value, size: u8, is_signed: bool) -> Reg {
        let register = self.reg(value);
        self.extend(register, self.bits_of(value), size, is_signed)
    }

    /// A cast between integers and pointers of any widths.
    pub(super) fn select_resize(&mut self, inst: InstId) {
        let op = self.f.op(inst);
        let value = self.f.operand(inst, 0);
        if op.ty.is_vector() {
            return self.select_vector_resize(inst);
        }
        let is_signed = match op.opcode {
            Opcode::AddrSpaceCast => self.f.ty(value).address_space() == Some(SIGNED_POINTERS),
            opcode => opcode == Opcode::SExt,
        };
        let from = self.bits_of(value);
        let to = self.bits_of(inst.into());
        if from > 64 || to > 64 {
            let parts = self.resize_wide(value, to, is_signed);
            return self.define_parts(inst, &parts);
        }
        let mut register = self.reg(value);
        if to > from {
            register = self.extend(register, from, operation_size(to), is_signed);
        }
        self.define(inst, register);
    }

    /// A product with a constant. A multiplication takes three cycles, and two steps take two.
    pub(super) fn times(&mut self, size: u8, [value, factor]: [Operand; 2]) -> Reg {
        let factor = factor.number();
        let value = self.in_register(value);
        let by_lea = |factor: i64| matches!(factor, 3 | 5 | 9);
        let lea = |selector: &mut Self, base: Reg, index: Reg, scale: i64| {
            let shift = i64::from(scale.ilog2());
            selector.sum(size, [base.into(), index.into(), shift.into(), 0.into()])
        };
        let zeros = i64::from(factor.trailing_zeros());
        match factor {
            0 => self.number_in_register(0),
            1 => value,
            -1 => emit!(self, Neg, size, value),
            2 => emit!(self, Add, size, value, value),
            _ if factor.count_ones() == 1 => emit!(self, ShlImm, size, value, zeros),
            _ if by_lea(factor >> zeros) => {
                let odd = lea(self, value, value, (factor >> zeros) - 1);
                self.times(size, [odd.into(), (1i64 << zeros).into()])
            }
            15 | 25 | 27 | 45 | 81 => {
                let first = if factor % 5 == 0 { 5 } else { 9 };
                let partial = lea(self, value, value, first - 1);
                lea(self, partial, partial, factor / first - 1)
            }
            7 | 11 | 13 | 19 | 21 | 37 | 41 | 73 => {
                let zeros = (factor - 1).trailing_zeros();
                let odd = lea(self, value, value, ((factor - 1) >> zeros) - 1);
                lea(self, value, odd, 1 << zeros)
            }
            17.. if (factor - 1).count_ones() == 1 => {
                let shifted = emit!(self, ShlImm, size, value, i64::from(factor.ilog2()));
                emit!(self, Add, size, shifted, value)
            }
            31..i64::MAX if (factor + 1).count_ones() == 1 => {
                let shifted = emit!(self, ShlImm, size, value, i64::from(factor.ilog2()) + 1);
                emit!(self, Sub, size, shifted, value)
            }
            _ => match self.as_immediate(factor.into(), size) {
                Some(immediate) => emit!(self, ImulImm, size, value, i64::from(immediate)),
                None => emit!(self, Imul, size, value, factor),
            },
        }
    }

    /// One instruction gives both the quotient and the remainder.
    pub(super) fn select_division(&mut self, inst: InstId, bits: u32) {
        let opcode = self.f.opcode(inst);
        let is_signed = matches!(opcode, Opcode::SDiv | Opcode::SRem);
        let operands = [0, 1].map(|index| self.f.operand(inst, index));
        let size = operation_size(bits);
        let results = self.once(
            Computation::Division {
                operands,
                is_signed,
            },
            |selector| {
                let [dividend, divisor] = operands.map(|it| selector.extended(it, size, is_signed));
                let low = pin(dividend, RAX);
                let (mnemonic, high) = if is_signed {
                    let [sign] = selector.compute_pinned(Mnemonic::Cdq.sized(size), &[low], [RDX]);
                    (Mnemonic::Idiv, sign)
                } else {
                    (Mnemonic::Div, selector.number_in_register(0))
                };
                let divide = selector.inst(mnemonic, size).second(divisor);
                Parts::from_slice(&selector.compute_pinned(
                    divide,
                    &[low, pin(high, RDX)],
                    [RAX, RDX],
                ))
            },
        );
        let wants_quotient = matches!(opcode, Opcode::UDiv | Opcode::SDiv);
        self.define(
            inst,
            if wants_quotient {
                results[0]
            } else {
                results[1]
            },
        );
    }

    /// The low and the high half of a product.
    pub(super) fn full_product(
        &mut self,
        mnemonic: Mnemonic,
        size: u8,
        mut factors: [Reg; 2],
    ) -> [Reg; 2] {
        // A constant is made in its place for free.
        if self.function.is_constant(factors[1]) {
            factors.reverse();
        }
        let multiply = self.inst(mnemonic, size).second(factors[1]);
        self.compute_pinned(multiply, &[pin(factors[0], RAX)], [RAX, RDX])
    }

    /// The `with.overflow` intrinsics, on whole registers or on their low bytes.
    pub(super) fn select_overflow(&mut self, call: InstId, intrinsic: Intrinsic) {
        use Intrinsic::*;
        let f = self.f;
        let size = (self.bits_of(f.args(call)[0]) / 8).min(8) as u8;
        let lhs = self.parts(f.args(call)[0]);
        let rhs = self.parts(f.args(call)[1]);
        let mut results = match intrinsic {
            SAddOverflow | UAddOverflow => {
                self.carry_chain([Mnemonic::Add, Mnemonic::Adc], size, &lhs, &rhs)
            }
            SSubOverflow | USubOverflow => {
                self.carry_chain([Mnemonic::Sub, Mnemonic::Sbb], size, &lhs, &rhs)
            }
            SMulOverflow => Parts::from_elem(emit!(self, Imul, size, lhs[0], rhs[0]), 1),
            _ => Parts::from_elem(
                self.full_product(Mnemonic::Mul, size, [lhs[0], rhs[0]])[0],
                1,
            ),
        };
        let condition = match intrinsic {
            UAddOverflow | USubOverflow => Condition::BELOW,
            _ => Condition::OVERFLOW,
        };
        results.push(self.boolean(condition));
        self.define_parts(call, &results);
    }

    /// `llvm.scmp` and `llvm.ucmp`.
    pub(super) fn select_three_way(&mut self, call: InstId, is_signed: bool) {
        let f = self.f;
        let predicate = planish_ir::IntPredicate::Ugt.with_sign(is_signed);
        let [lhs, rhs] = [0, 1].map(|index| f.args(call)[index]);
        let greater = self.compare_registers(predicate, lhs, rhs);
        let less = if is_signed {
            Condition::LESS
        } else {
            Condition::BELOW
        };
        let [greater, less] = [greater, less].map(|condition| self.boolean(condition));
        let result = emit!(
            self,
            Sub,
            operation_size(self.bits_of(call.into())),
            greater,
            less
        );
        self.define(call, result);
    }
}
