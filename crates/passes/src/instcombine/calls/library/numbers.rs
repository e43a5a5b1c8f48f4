//! Functions of the C library that take or parse an integer.

use std::ops::RangeInclusive;

use planish_analysis::constant_strings::string;
use planish_ir::{IntPredicate, Intrinsic, Opcode, Value};
use planish_target::LibFunction;

use crate::instcombine::{Combiner, Rewrite};

/// The number that all of `text` is, as `strtol` reads it in the "C" locale.
fn parse_number(text: &[u8], base: u64) -> Option<i128> {
    const C_SPACES: [char; 6] = [' ', '\t', '\n', '\r', '\x0b', '\x0c'];
    let text = str::from_utf8(text).ok()?.trim_start_matches(C_SPACES);
    let is_negative = text.starts_with('-');
    let text = text.strip_prefix(['-', '+']).unwrap_or(text);
    let hexadecimal = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    let (base, digits) = match (base, hexadecimal) {
        (0 | 16, Some(digits)) => (16, digits),
        (0, None) if text.starts_with('0') => (8, text),
        (0, None) => (10, text),
        (2..=36, _) => (base as u32, text),
        _ => return None,
    };
    // Rust would take another sign here.
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, base).ok()?);
    Some(if is_negative { -magnitude } else { magnitude })
}

impl Combiner<'_, '_> {
    /// ```text
    /// strtol("12", &end, 10)      end = "12" + 2; 12
    /// ```
    pub(super) fn parsed_number(&mut self, function: LibFunction, args: &[Value]) -> Rewrite {
        let text = string(self.module, args[0])?;
        let base = match args.get(2) {
            Some(&base) => self.module.as_u64(base)?,
            None => 10,
        };
        let number = parse_number(&text, base)?;
        let width = self.width(self.at.into());
        // A number that does not fit sets `errno`. The unsigned forms negate after that test.
        let fits = match function {
            LibFunction::Strtoul | LibFunction::Strtoull => number.abs() >> width == 0,
            _ => matches!(number >> (width - 1), 0 | -1),
        };
        if !fits {
            return None;
        }
        if let Some(&end) = args.get(1)
            && !self.module.is_zero(end)
        {
            if !self.is_non_zero(end) {
                return None;
            }
            let rest = self.address_at(args[0], text.len());
            let align = self.module.abi_align(self.ty(end));
            self.build().store(rest, end, align);
        }
        Some(self.int_result(number as i64))
    }

    /// The most negative number has no absolute value in C either.
    ///
    /// ```text
    /// abs(x)          llvm.abs(x, true)
    /// ```
    pub(super) fn absolute_value(&mut self, value: Value) -> Rewrite {
        if self.ty(value) != self.f.op(self.at).ty {
            return None;
        }
        Some(self.build().apply(Intrinsic::Abs, &[value, Value::TRUE]))
    }

    /// ```text
    /// ffs(8)          4
    /// ```
    pub(super) fn first_set_bit(&self, value: Value) -> Rewrite {
        let bits = self.module.as_int(value)?;
        let position = if bits.is_zero() {
            0
        } else {
            bits.trailing_zeros() + 1
        };
        Some(self.int_result(position.into()))
    }

    /// ```text
    /// isdigit(c)      (unsigned)(c - '0') < 10
    /// ```
    pub(super) fn is_character_in(&mut self, character: Value, range: RangeInclusive<u8>) -> Value {
        let ty = self.ty(character);
        let first = self.module.int(ty, (*range.start()).into());
        let count = self.module.int(ty, range.len() as i64);
        let index = self.binary(Opcode::Sub, character, first);
        let is_within = self.icmp(IntPredicate::Ult, index, count);
        self.build().cast(Opcode::ZExt, is_within, ty)
    }
}
