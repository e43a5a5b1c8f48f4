//! The names of registers and of conditions.

use std::fmt;

use crate::machine::Reg;
use crate::x86::registers::{Condition, VECTOR, xmm};

/// The part of a register that a name stands for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct RegisterPart {
    pub(crate) register: Reg,
    /// 1 to 8 for a general register, and 16 or 32 for a vector register.
    pub(crate) size: u8,
    /// It is the second byte of one of the first four.
    pub(crate) is_high: bool,
}

const SIZES: [u8; 4] = [1, 2, 4, 8];
/// For each of the first eight registers, a name for each of the sizes.
const OLD_NAMES: [[&str; 4]; 8] = [
    ["al", "ax", "eax", "rax"],
    ["cl", "cx", "ecx", "rcx"],
    ["dl", "dx", "edx", "rdx"],
    ["bl", "bx", "ebx", "rbx"],
    ["spl", "sp", "esp", "rsp"],
    ["bpl", "bp", "ebp", "rbp"],
    ["sil", "si", "esi", "rsi"],
    ["dil", "di", "edi", "rdi"],
];
const SUFFIXES: [&str; 4] = ["b", "w", "d", ""];
const HIGH_NAMES: [&str; 4] = ["ah", "ch", "dh", "bh"];

/// In the order of their codes. The first name of each is the decoder's.
const CONDITIONS: [&[&str]; 16] = [
    &["o"],
    &["no"],
    &["b", "c", "nae"],
    &["ae", "nb", "nc"],
    &["e", "z"],
    &["ne", "nz"],
    &["be", "na"],
    &["a", "nbe"],
    &["s"],
    &["ns"],
    &["p", "pe"],
    &["np", "po"],
    &["l", "nge"],
    &["ge", "nl"],
    &["le", "ng"],
    &["g", "nle"],
];

impl RegisterPart {
    pub(crate) const fn low(register: Reg, size: u8) -> RegisterPart {
        RegisterPart {
            register,
            size,
            is_high: false,
        }
    }
}

impl fmt::Display for RegisterPart {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let number = self.register.number();
        let size = self.size.ilog2() as usize;
        match number {
            _ if VECTOR.contains(self.register) => {
                let letter = if self.size == 32 { 'y' } else { 'x' };
                write!(out, "{letter}mm{}", number - 16)
            }
            _ if self.is_high => out.write_str(HIGH_NAMES[number]),
            ..8 => out.write_str(OLD_NAMES[number][size]),
            _ => write!(out, "r{number}{}", SUFFIXES[size]),
        }
    }
}

/// For a name without `%`.
pub(crate) fn register(name: &str) -> Option<RegisterPart> {
    let name = name.to_ascii_lowercase();
    if let Some(number) = HIGH_NAMES.iter().position(|&it| it == name) {
        return Some(RegisterPart {
            is_high: true,
            ..RegisterPart::low(Reg::physical(number as u32), 1)
        });
    }
    for (number, names) in (0..).zip(OLD_NAMES) {
        if let Some(size) = names.iter().position(|&it| it == name) {
            return Some(RegisterPart::low(Reg::physical(number), SIZES[size]));
        }
    }
    let (stem, rest) = name.split_at(name.find(|it: char| it.is_ascii_digit())?);
    let digits = rest.trim_end_matches(|it: char| it.is_ascii_alphabetic());
    match (stem, digits.parse().ok()?, &rest[digits.len()..]) {
        ("xmm", number @ ..16, "") => Some(RegisterPart::low(xmm(number), 16)),
        ("ymm", number @ ..16, "") => Some(RegisterPart::low(xmm(number), 32)),
        ("r", number @ 8..16, suffix) => {
            let size = SUFFIXES.iter().position(|&it| it == suffix)?;
            Some(RegisterPart::low(Reg::physical(number), SIZES[size]))
        }
        _ => None,
    }
}

/// How far below the top of the x87's stack a register is.
pub(super) fn stack_position(name: &str) -> Option<u8> {
    match name.to_ascii_lowercase().as_bytes() {
        b"st" => Some(0),
        [b's', b't', b'(', digit @ b'0'..=b'7', b')'] => Some(digit - b'0'),
        _ => None,
    }
}

pub(super) fn condition(name: &str) -> Option<Condition> {
    let code = CONDITIONS.iter().position(|names| names.contains(&name))?;
    Some(Condition(code as u8))
}

pub(super) fn name_of_condition(condition: Condition) -> &'static str {
    CONDITIONS[usize::from(condition.0)][0]
}
