//! Evaluates sums of numbers, of one symbol, and in Intel's syntax of scaled registers.

use super::template::PLACEHOLDER;
use super::{Assembler, Dialect, global_named, lines, names, numbered_label};
use crate::machine::{Anchor, Reg};

/// How deep parentheses and signs may nest.
const MAX_DEPTH: u32 = 64;

pub(super) enum Symbol {
    /// A label or a global.
    Name(String),
    Anchor(Anchor),
}

#[derive(Clone, Copy)]
pub(super) struct Scaled {
    pub(super) register: Reg,
    pub(super) factor: i64,
}

#[derive(Default)]
pub(super) struct Sum {
    pub(super) number: i64,
    pub(super) symbol: Option<Symbol>,
    pub(super) registers: Vec<Scaled>,
    /// Whether it names the instruction pointer.
    pub(super) is_relative: bool,
}

impl Sum {
    fn of_number(number: i64) -> Sum {
        Sum {
            number,
            ..Sum::default()
        }
    }

    fn of_symbol(symbol: Symbol) -> Sum {
        Sum {
            symbol: Some(symbol),
            ..Sum::default()
        }
    }

    /// For a register that is part of an address.
    pub(super) fn of_register(name: &str) -> Option<Sum> {
        let mut sum = Sum::default();
        if name.eq_ignore_ascii_case("rip") {
            sum.is_relative = true;
        } else {
            let register = names::register(name).filter(|it| it.size == 8)?.register;
            sum.registers.push(Scaled {
                register,
                factor: 1,
            });
        }
        Some(sum)
    }

    fn is_number(&self) -> bool {
        self.symbol.is_none() && self.registers.is_empty() && !self.is_relative
    }

    pub(super) fn into_number(self) -> Result<i64, String> {
        if !self.is_number() {
            return Err("only a number is supported here".into());
        }
        Ok(self.number)
    }

    pub(super) fn plus(mut self, other: Sum) -> Result<Sum, String> {
        if self.symbol.is_some() && other.symbol.is_some() {
            return Err("an operand may have only one symbol".into());
        }
        self.number = self.number.wrapping_add(other.number);
        self.symbol = self.symbol.or(other.symbol);
        self.registers.extend(other.registers);
        self.is_relative |= other.is_relative;
        Ok(self)
    }

    pub(super) fn times(mut self, factor: i64) -> Result<Sum, String> {
        if self.symbol.is_some() || self.is_relative {
            return Err("a symbol can only be added".into());
        }
        self.number = self.number.wrapping_mul(factor);
        for scaled in &mut self.registers {
            scaled.factor = scaled.factor.wrapping_mul(factor);
        }
        Ok(self)
    }
}

struct Parser<'a> {
    assembler: &'a Assembler<'a>,
    rest: &'a str,
}

impl Assembler<'_> {
    pub(super) fn evaluate(&self, text: &str) -> Result<Sum, String> {
        let mut parser = Parser {
            assembler: self,
            rest: text.trim(),
        };
        let sum = parser.sum(0)?;
        if !parser.rest.is_empty() {
            return Err(parser.unexpected());
        }
        Ok(sum)
    }
}

impl Parser<'_> {
    fn unexpected(&self) -> String {
        match self.rest.chars().next() {
            Some(next) => format!("'{}' is not supported here", next.escape_debug()),
            None => "an operand is incomplete".into(),
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(token) else {
            return false;
        };
        self.rest = rest.trim_start();
        true
    }

    fn is_intel(&self) -> bool {
        self.assembler.dialect == Dialect::Intel
    }

    fn sum(&mut self, depth: u32) -> Result<Sum, String> {
        let mut sum = self.product(depth)?;
        loop {
            // In Intel's syntax, `8[rax]` is a sum too.
            if self.eat("+") || (self.is_intel() && self.rest.starts_with('[')) {
                sum = sum.plus(self.product(depth)?)?;
            } else if self.eat("-") {
                sum = sum.plus(self.product(depth)?.times(-1)?)?;
            } else {
                return Ok(sum);
            }
        }
    }

    fn product(&mut self, depth: u32) -> Result<Sum, String> {
        let mut product = self.term(depth)?;
        loop {
            if self.eat("*") {
                let other = self.term(depth)?;
                product = if product.is_number() {
                    other.times(product.number)?
                } else {
                    product.times(other.into_number()?)?
                };
            } else if !self.is_intel() && self.eat("<<") {
                // Only in AT&T's syntax does this bind as tightly as a product.
                let count @ 0..64 = self.term(depth)?.into_number()? else {
                    return Err("a shift must be by 0 to 63 bits".into());
                };
                product = product.times(1 << count)?;
            } else {
                return Ok(product);
            }
        }
    }

    fn term(&mut self, depth: u32) -> Result<Sum, String> {
        if depth > MAX_DEPTH {
            return Err(format!("an expression may be at most {MAX_DEPTH} deep"));
        }
        if self.eat("+") {
            self.term(depth + 1)
        } else if self.eat("-") {
            self.term(depth + 1)?.times(-1)
        } else if self.eat("~") {
            Ok(Sum::of_number(!self.term(depth + 1)?.into_number()?))
        } else if self.eat("(") {
            self.sum_before(")", depth + 1)
        } else if self.is_intel() && self.eat("[") {
            self.sum_before("]", depth + 1)
        } else {
            self.atom()
        }
    }

    fn sum_before(&mut self, closing: &str, depth: u32) -> Result<Sum, String> {
        let sum = self.sum(depth)?;
        if !self.eat(closing) {
            return Err(self.unexpected());
        }
        Ok(sum)
    }

    fn atom(&mut self) -> Result<Sum, String> {
        let is_placeholder = self.eat(PLACEHOLDER);
        let (word, rest) = lines::split_name(self.rest).ok_or_else(|| self.unexpected())?;
        self.rest = rest;
        let symbol = if is_placeholder {
            let position = word.parse().unwrap_or(usize::MAX);
            let anchor = self.assembler.anchors.get(position);
            Symbol::Anchor(*anchor.ok_or("an operand runs into the text after it")?)
        } else if word.starts_with(|it: char| it.is_ascii_digit()) {
            return self.number_or_label(word);
        } else if word == "." {
            return Err("the address '.' is not supported".into());
        } else if self.is_intel()
            && (names::register(word).is_some() || word.eq_ignore_ascii_case("rip"))
        {
            let sum = Sum::of_register(word);
            return sum.ok_or_else(|| "an address must have 64-bit registers".into());
        } else {
            Symbol::Name(word.into())
        };
        Ok(Sum::of_symbol(self.with_suffix(symbol)?))
    }

    /// `1f` and `1b` are the next and the last definition of the label `1`.
    fn number_or_label(&self, word: &str) -> Result<Sum, String> {
        let word = word.to_ascii_lowercase();
        if let Some(Ok(label)) = word.strip_suffix(['b', 'f']).map(str::parse) {
            let so_far = self.assembler.definitions.get(&label).unwrap_or(&0);
            let name = numbered_label(label, so_far + u32::from(word.ends_with('f')));
            return Ok(Sum::of_symbol(Symbol::Name(name)));
        }
        let (digits, radix) = match word.as_bytes() {
            [.., b'h'] if self.is_intel() => (&word[..word.len() - 1], 16),
            [b'0', b'x', ..] => (&word[2..], 16),
            [b'0', b'b', ..] => (&word[2..], 2),
            [b'0', ..] => (&word[..], 8),
            _ => (&word[..], 10),
        };
        match u64::from_str_radix(digits, radix) {
            Ok(number) => Ok(Sum::of_number(number as i64)),
            Err(_) => Err(format!("'{word}' is no number")),
        }
    }

    /// Applies a suffix like `@GOTPCREL`, if one follows.
    fn with_suffix(&mut self, symbol: Symbol) -> Result<Symbol, String> {
        if !self.eat("@") {
            return Ok(symbol);
        }
        let (suffix, rest) = lines::split_word(self.rest);
        self.rest = rest;
        let anchor = match suffix.to_ascii_lowercase().as_str() {
            "plt" => return Ok(symbol),
            "gotpcrel" => Anchor::TableEntry,
            "tpoff" => Anchor::ThreadOffset,
            "gottpoff" => Anchor::ThreadOffsetEntry,
            _ => return Err(format!("'@{suffix}' is not supported")),
        };
        let id = match symbol {
            Symbol::Name(name) => global_named(self.assembler.module, &name),
            Symbol::Anchor(Anchor::Global(id)) => id,
            Symbol::Anchor(_) => return Err(format!("'@{suffix}' must follow a symbol")),
        };
        Ok(Symbol::Anchor(anchor(id)))
    }
}
