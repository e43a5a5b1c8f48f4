//! Reads the operand of an instruction.

use super::expressions::{Scaled, Sum, Symbol};
use super::names::{self, RegisterPart};
use super::{Assembler, Dialect, global_named, lines};
use crate::machine::{Address, Anchor, Reg};
use crate::x86::registers::{FS, GS, RSP};

/// An offset from an anchor stays below this, so that the anchor's own can be added.
const MAX_ANCHORED_OFFSET: u32 = 1 << 29;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Operand {
    Register(RegisterPart),
    /// A register of the x87, so far below the top of its stack.
    Stacked(u8),
    Immediate(i64),
    /// With its size in bytes, if that is stated.
    Memory(Address, Option<u8>),
}

impl Operand {
    pub(super) fn names(&self, register: Reg) -> bool {
        match self {
            Operand::Register(part) => part.register == register,
            Operand::Memory(address, _) => [address.base, address.index].contains(&register),
            Operand::Stacked(_) | Operand::Immediate(_) => false,
        }
    }
}

fn register_operand(name: &str) -> Option<Operand> {
    let stacked = || names::stack_position(name).map(Operand::Stacked);
    names::register(name)
        .map(Operand::Register)
        .or_else(stacked)
}

/// The prefix of the segment that a text starts with, or zero, and the rest.
fn split_segment(text: &str) -> Result<(u8, &str), String> {
    let Some((name, rest)) = lines::split_label(text.trim_start_matches('%')) else {
        return Ok((0, text));
    };
    match name.to_ascii_lowercase().as_str() {
        "fs" => Ok((FS, rest)),
        "gs" => Ok((GS, rest)),
        _ => Err("only the segments fs and gs are supported".into()),
    }
}

/// The same for a size like `dword ptr`.
fn split_size(text: &str) -> (Option<u8>, &str) {
    let (keyword, rest) = lines::split_word(text);
    let (pointer, rest) = lines::split_word(rest);
    let size = match keyword.to_ascii_lowercase().as_str() {
        _ if !pointer.eq_ignore_ascii_case("ptr") => return (None, text),
        "byte" => 1,
        "word" => 2,
        "dword" => 4,
        "qword" => 8,
        "tbyte" | "xword" => 10,
        "xmmword" => 16,
        "ymmword" => 32,
        _ => return (None, text),
    };
    (Some(size), rest)
}

impl Assembler<'_> {
    pub(super) fn operand(&mut self, text: &str) -> Result<Operand, String> {
        match self.dialect {
            Dialect::Att => self.att_operand(text.trim_start_matches('*')),
            Dialect::Intel => self.intel_operand(text),
        }
    }

    /// An address is `segment:offset(base, index, scale)`.
    fn att_operand(&mut self, text: &str) -> Result<Operand, String> {
        if let Some(expression) = text.strip_prefix('$') {
            return Ok(Operand::Immediate(
                self.evaluate(expression)?.into_number()?,
            ));
        }
        let (segment, text) = split_segment(text)?;
        if let Some(name) = text.strip_prefix('%').filter(|_| segment == 0) {
            let unknown = || format!("the register '{}' is not supported", name.escape_debug());
            return register_operand(name).ok_or_else(unknown);
        }
        let parts = text.strip_suffix(')').and_then(|it| it.rsplit_once('('));
        let (offset, registers) = parts
            .filter(|(_, inside)| inside.trim_start().starts_with(['%', ',']))
            .unwrap_or((text, ""));
        let mut sum = match offset.trim() {
            "" if !registers.is_empty() => Sum::default(),
            offset => self.evaluate(offset)?,
        };
        let (base, index, scale) = match lines::split_arguments(registers)[..] {
            [] => ("", "", "1"),
            [base] => (base, "", "1"),
            [base, index] => (base, index, "1"),
            [base, index, scale] => (base, index, scale),
            _ => return Err("an address has at most a base, an index and a scale".into()),
        };
        let register = |name: &str| {
            let sum = name.strip_prefix('%').and_then(Sum::of_register);
            sum.ok_or("an address must have 64-bit registers")
        };
        if !base.is_empty() {
            sum = sum.plus(register(base)?)?;
        }
        if !index.is_empty() {
            sum = sum.plus(register(index)?.times(self.evaluate(scale)?.into_number()?)?)?;
        }
        Ok(Operand::Memory(self.address(sum, segment)?, None))
    }

    /// An address is `size ptr segment:[base + index * scale + offset]`.
    fn intel_operand(&mut self, text: &str) -> Result<Operand, String> {
        if let Some(register) = register_operand(text) {
            return Ok(register);
        }
        let (size, text) = split_size(text);
        let (segment, text) = split_segment(text)?;
        let sum = self.evaluate(text)?;
        // Without brackets or a size, a name is more likely to be a register that is not known.
        if size.is_none() && segment == 0 && !text.contains('[') {
            return Ok(Operand::Immediate(sum.into_number()?));
        }
        Ok(Operand::Memory(self.address(sum, segment)?, size))
    }

    fn address(&mut self, sum: Sum, segment: u8) -> Result<Address, String> {
        let anchor = match sum.symbol {
            None => Anchor::None,
            Some(Symbol::Anchor(anchor)) => anchor,
            Some(Symbol::Name(name)) => {
                let id = global_named(self.module, &name);
                self.listing.addressed.push(name);
                Anchor::Global(id)
            }
        };
        let mut address = Address::at(anchor);
        address.segment = segment;
        address.offset = i32::try_from(sum.number)
            .ok()
            .filter(|it| anchor == Anchor::None || it.unsigned_abs() < MAX_ANCHORED_OFFSET)
            .ok_or("the offset is too large")?;
        for scaled in sum.registers {
            add_register(&mut address, scaled)?;
        }
        let is_valid = match anchor {
            Anchor::TableEntry(_) | Anchor::ThreadOffsetEntry(_) => {
                sum.is_relative && address == Address::at(anchor)
            }
            Anchor::None | Anchor::ThreadOffset(_) => !sum.is_relative,
            _ if anchor.is_on_stack() => !sum.is_relative,
            _ => !(sum.is_relative && address.has_registers()),
        };
        if !is_valid || address.index == RSP {
            return Err("this form of address is not supported".into());
        }
        Ok(address)
    }
}

fn add_register(address: &mut Address, scaled: Scaled) -> Result<(), String> {
    let has_base = address.base.is_some() || address.anchor.is_on_stack();
    match scaled.factor {
        1 if !has_base => address.base = scaled.register,
        1 | 2 | 4 | 8 if address.index.is_none() => {
            address.index = scaled.register;
            address.shift = scaled.factor.ilog2() as u8;
        }
        _ => return Err("this form of address is not supported".into()),
    }
    Ok(())
}
