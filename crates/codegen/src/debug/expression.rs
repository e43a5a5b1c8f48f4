//! Writes a `!DIExpression` as a program for the debugger's stack machine.

use gimli::constants as dw;
use planish_ir::metadata::dwarf::{self, op};
use planish_ir::metadata::expression::{Expression, Fragment};
use smallvec::SmallVec;

use crate::image::{write_signed, write_unsigned};

/// The width of the machine's numbers.
const WORD_BITS: u64 = 64;

/// What an expression starts from.
#[derive(Clone, Copy)]
pub(super) enum Operand {
    /// The frame's address, plus so many bytes.
    Address(i64),
    /// What so many bytes at such an address hold.
    Stored {
        offset: i64,
        bytes: u8,
    },
    Number {
        bits: u128,
        bytes: u8,
    },
}

impl Operand {
    pub(super) fn bits(self) -> u64 {
        match self {
            Operand::Address(_) => WORD_BITS,
            Operand::Stored { bytes, .. } | Operand::Number { bytes, .. } => 8 * u64::from(bytes),
        }
    }

    /// It must fit in a word.
    fn push(self, code: &mut Vec<u8>) {
        match self {
            Operand::Address(offset) => push_frame_address(offset, code),
            Operand::Stored { offset, bytes } => {
                push_frame_address(offset, code);
                code.extend([dw::DW_OP_deref_size.0, bytes]);
            }
            Operand::Number { bits, .. } => push_number(bits as u64, code),
        }
    }

    /// As the whole description of a value of any size.
    fn describe(self, code: &mut Vec<u8>) {
        match self {
            Operand::Stored { offset, bytes: 9.. } => push_frame_address(offset, code),
            Operand::Number { bits, bytes } if bytes > 8 => {
                code.extend([dw::DW_OP_implicit_value.0, bytes]);
                code.extend_from_slice(&bits.to_le_bytes()[..bytes.into()]);
            }
            _ => {
                self.push(code);
                code.push(dw::DW_OP_stack_value.0);
            }
        }
    }
}

fn push_frame_address(offset: i64, code: &mut Vec<u8>) {
    code.push(dw::DW_OP_fbreg.0);
    write_signed(code, offset);
}

pub(super) fn push_number(number: u64, code: &mut Vec<u8>) {
    code.push(dw::DW_OP_constu.0);
    write_unsigned(code, number);
}

/// Each operator with its arguments, but for a fragment and for the naming of the only operand.
pub(super) fn steps_of(expression: &Expression) -> SmallVec<[&[u64]; 4]> {
    let mut operations = expression.operations().peekable();
    operations.next_if(|first| **first == [op::ARG, 0]);
    operations.filter(|step| step[0] != op::FRAGMENT).collect()
}

/// For an operand that is, or leads to, a variable's address. `None` if DWARF cannot say it.
pub(super) fn write_address(operand: Operand, steps: &[&[u64]], code: &mut Vec<u8>) -> Option<()> {
    if operand.bits() > WORD_BITS {
        return None;
    }
    operand.push(code);
    write_steps(steps, operand.bits() < WORD_BITS, code)
}

/// For an operand that is, or leads to, a variable's value.
pub(super) fn write_value(operand: Operand, steps: &[&[u64]], code: &mut Vec<u8>) -> Option<()> {
    match steps {
        [] | [[op::STACK_VALUE]] => {
            operand.describe(code);
            Some(())
        }
        // The debugger does the last load itself.
        [address @ .., [op::DEREF]] => write_address(operand, address, code),
        _ => write_address(operand, steps, code),
    }
}

/// `is_narrow` says that the number on the stack stands for one with fewer bits.
pub(super) fn write_steps(steps: &[&[u64]], mut is_narrow: bool, code: &mut Vec<u8>) -> Option<()> {
    for step in steps {
        let operator = step[0];
        let reads_upper_bits = matches!(operator, op::DIV | op::MOD | op::SHR | op::SHRA)
            || (dw::DW_OP_eq.0.into()..=dw::DW_OP_ne.0.into()).contains(&operator);
        let names_register =
            (dw::DW_OP_reg0.0.into()..=dw::DW_OP_bregx.0.into()).contains(&operator);
        if (is_narrow && reads_upper_bits) || names_register {
            return None;
        }
        if let [op::CONVERT, bits, encoding] = **step {
            is_narrow = bits < WORD_BITS;
            extend_low_bits(bits, encoding == dwarf::ENCODING_SIGNED, code)?;
            continue;
        }
        // The larger numbers are LLVM's own.
        code.push(u8::try_from(operator).ok()?);
        match **step {
            [op::CONSTS, number] => write_signed(code, number as i64),
            [op::CONSTU | op::PLUS_UCONST, number] => write_unsigned(code, number),
            [_, size] => code.push(u8::try_from(size).ok()?),
            _ => {}
        }
    }
    Some(())
}

fn extend_low_bits(bits: u64, is_signed: bool, code: &mut Vec<u8>) -> Option<()> {
    let unused = WORD_BITS.checked_sub(bits)?;
    if unused > 0 {
        let back = if is_signed {
            dw::DW_OP_shra
        } else {
            dw::DW_OP_shr
        };
        for shift in [dw::DW_OP_shl, back] {
            push_number(unused, code);
            code.push(shift.0);
        }
    }
    Some(())
}

/// Joins the descriptions of the fragments of a variable, which must come in order and not overlap.
#[derive(Default)]
pub(super) struct Pieces {
    described_bits: u64,
}

impl Pieces {
    /// Before the description of a fragment, or of the whole.
    pub(super) fn start(&mut self, fragment: Option<Fragment>, code: &mut Vec<u8>) {
        if let Some(fragment) = fragment {
            self.describe_up_to(fragment.offset, code);
        }
    }

    /// After it.
    pub(super) fn end(&mut self, fragment: Option<Fragment>, code: &mut Vec<u8>) {
        if let Some(fragment) = fragment {
            self.describe_up_to(fragment.offset.saturating_add(fragment.size), code);
        }
    }

    /// Says that the rest is unknown. Otherwise gdb would show it as zeros.
    pub(super) fn finish(mut self, variable_bits: Option<u64>, code: &mut Vec<u8>) {
        if self.described_bits > 0 {
            self.describe_up_to(variable_bits.unwrap_or(0), code);
        }
    }

    fn describe_up_to(&mut self, end: u64, code: &mut Vec<u8>) {
        let bits = end.saturating_sub(self.described_bits);
        if bits == 0 {
            return;
        }
        self.described_bits = end;
        if bits.is_multiple_of(8) {
            code.push(dw::DW_OP_piece.0);
            write_unsigned(code, bits / 8);
        } else {
            code.push(dw::DW_OP_bit_piece.0);
            write_unsigned(code, bits);
            code.push(0);
        }
    }
}

/// `None` stands for the whole variable.
pub(super) fn overlap(first: Option<Fragment>, second: Option<Fragment>) -> bool {
    let ends_before = |a: Fragment, b: Fragment| a.offset.saturating_add(a.size) <= b.offset;
    match (first, second) {
        (Some(first), Some(second)) => !ends_before(first, second) && !ends_before(second, first),
        _ => true,
    }
}
