//! Reads the constraints of an inline statement: where each operand may be, and what is clobbered.

use std::ops::RangeInclusive;

use super::names::{self, RegisterPart};
use crate::machine::{Class, RegSet};
use crate::x86::registers::{
    Condition, GENERAL, RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP, VECTOR, XMM0,
};

/// One place where an operand may be.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) enum Choice {
    /// Any of these, which are of one class.
    AnyOf(RegSet),
    Named(RegisterPart),
    /// This register of the x87, or any.
    Stacked(Option<u8>),
    Memory,
    /// The value is an address, which the text names as an operand in memory.
    Address,
    Number(RangeInclusive<i64>),
    /// The address of a global.
    Symbol,
    /// Where this output is.
    Tied(usize),
    /// An output that says whether the flags meet a condition.
    Flags(Condition),
}

pub(crate) struct Constraint {
    pub(crate) is_output: bool,
    /// It is written before all inputs have been read.
    pub(crate) is_early: bool,
    /// The call has the operand's address.
    pub(crate) is_indirect: bool,
    /// All operands must take the same alternative.
    alternatives: Vec<Vec<Choice>>,
}

#[derive(Default)]
pub(crate) struct Constraints {
    pub(crate) operands: Vec<Constraint>,
    pub(crate) clobbers: RegSet,
    /// The positions on the x87's stack that are clobbered.
    pub(crate) stacked_clobbers: Vec<u8>,
}

impl Constraint {
    pub(crate) fn choices(&self, alternative: usize) -> &[Choice] {
        &self.alternatives[alternative.min(self.alternatives.len() - 1)]
    }
}

impl Constraints {
    /// The verifier has checked the form of the text.
    pub(crate) fn parse(text: &str) -> Result<Constraints, String> {
        let mut constraints = Constraints::default();
        for entry in text.split(',').filter(|entry| !entry.is_empty()) {
            if let Some(clobber) = entry.strip_prefix("~{") {
                constraints.add_clobber(clobber.trim_end_matches('}'));
                continue;
            }
            let codes = entry.trim_start_matches(['=', '*', '&', '%']);
            let marks = &entry[..entry.len() - codes.len()];
            let alternatives: Option<_> = codes.split('|').map(parse_choices).collect();
            let refusal = || format!("the constraint '{}' is not supported", entry.escape_debug());
            constraints.operands.push(Constraint {
                is_output: marks.contains('='),
                is_early: entry.contains('&'),
                is_indirect: marks.contains('*'),
                alternatives: alternatives.ok_or_else(refusal)?,
            });
        }
        Ok(constraints)
    }

    /// Memory and the flags are always taken to be clobbered, and compiled code keeps nothing in
    /// the registers that have no name here.
    fn add_clobber(&mut self, name: &str) {
        if let Some(part) = names::register(&name.replace("zmm", "xmm")) {
            self.clobbers.insert(part.register);
        }
        self.stacked_clobbers.extend(names::stack_position(name));
    }

    pub(crate) fn alternative_count(&self) -> usize {
        let counts = self.operands.iter().map(|it| it.alternatives.len());
        counts.max().unwrap_or(1)
    }
}

/// The registers that an operand gets if any of a class will do. The frame may need `rbp`.
pub(crate) fn registers_of(class: Class) -> RegSet {
    match class {
        Class::General => GENERAL - RegSet::only(RBP),
        Class::Vector => VECTOR,
    }
}

fn parse_choices(mut codes: &str) -> Option<Vec<Choice>> {
    let mut choices = Vec::new();
    while let Some(first) = codes.bytes().next() {
        let length = match first {
            b'{' => codes.find('}')? + 1,
            b'^' => 3,
            b'0'..=b'9' => codes.bytes().take_while(u8::is_ascii_digit).count(),
            _ => 1,
        };
        let code;
        (code, codes) = codes.split_at_checked(length)?;
        choices.extend(meaning_of(code)?);
    }
    Some(choices)
}

fn meaning_of(code: &str) -> Option<Vec<Choice>> {
    let any_number = Choice::Number(i64::MIN..=i64::MAX);
    let general = Choice::AnyOf(registers_of(Class::General));
    let vector = Choice::AnyOf(VECTOR);
    let any_of = |registers| Choice::AnyOf(RegSet::of(registers));
    let named = |register| Choice::Named(RegisterPart::low(register, 8));
    let only = match code {
        "r" | "q" | "l" => general,
        "x" | "v" | "^Yi" | "^Yt" | "^Y2" => vector,
        "Q" => any_of(&[RAX, RCX, RDX, RBX]),
        "R" => any_of(&[RAX, RCX, RDX, RBX, RSI, RDI]),
        "A" => return Some(vec![named(RAX), any_of(&[RAX, RDX])]),
        "a" => named(RAX),
        "b" => named(RBX),
        "c" => named(RCX),
        "d" => named(RDX),
        "S" => named(RSI),
        "D" => named(RDI),
        "^Yz" => Choice::Named(RegisterPart::low(XMM0, 16)),
        "t" => Choice::Stacked(Some(0)),
        "u" => Choice::Stacked(Some(1)),
        "f" => Choice::Stacked(None),
        "m" | "o" | "V" => Choice::Memory,
        "p" => Choice::Address,
        "n" => any_number,
        "s" | "^Ws" => Choice::Symbol,
        "I" => Choice::Number(0..=31),
        "J" => Choice::Number(0..=63),
        "K" => Choice::Number(-128..=127),
        "M" => Choice::Number(0..=3),
        "N" => Choice::Number(0..=255),
        "O" => Choice::Number(0..=127),
        "e" => Choice::Number(i32::MIN.into()..=i32::MAX.into()),
        "Z" => Choice::Number(0..=u32::MAX.into()),
        "L" => {
            return Some(
                [0xff, 0xffff, 0xffff_ffff]
                    .map(|it| Choice::Number(it..=it))
                    .into(),
            );
        }
        "i" => return Some(vec![any_number, Choice::Symbol]),
        "g" => return Some(vec![any_number, Choice::Symbol, general, Choice::Memory]),
        "X" => {
            return Some(vec![
                any_number,
                Choice::Symbol,
                general,
                vector,
                Choice::Memory,
            ]);
        }
        // These allow more addresses, or only guide the choice.
        "<" | ">" | "?" | "!" | "&" => return Some(Vec::new()),
        _ => match code.strip_prefix('{') {
            Some(name) => named_choice(name.trim_end_matches('}'))?,
            None => Choice::Tied(code.parse().ok()?),
        },
    };
    Some(vec![only])
}

fn named_choice(name: &str) -> Option<Choice> {
    if let Some(condition) = name.strip_prefix("@cc") {
        return names::condition(condition).map(Choice::Flags);
    }
    match names::register(name) {
        Some(part) => (!part.is_high && part.register != RSP).then_some(Choice::Named(part)),
        None => Some(Choice::Stacked(Some(names::stack_position(name)?))),
    }
}
