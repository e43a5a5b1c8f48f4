//! Finds what a mnemonic can mean. An instruction can have several names, and AT&T's syntax adds
//! the sizes of the operands to them.

use super::names::{self, RegisterPart};
use super::operands::Operand;
use super::{Dialect, Transfer};
use crate::x86::registers::{RCX, XMM0};

/// Names in either syntax, with the decoder's.
const SYNONYMS: [(&str, &str); 19] = [
    ("sal", "shl"),
    ("cbtw", "cbw"),
    ("cwtl", "cwde"),
    ("cltq", "cdqe"),
    ("cwtd", "cwd"),
    ("cltd", "cdq"),
    ("cqto", "cqo"),
    ("pushf", "pushfq"),
    ("popf", "popfq"),
    ("movsl", "movsd"),
    ("stosl", "stosd"),
    ("lodsl", "lodsd"),
    ("scasl", "scasd"),
    ("cmpsl", "cmpsd"),
    ("fwait", "wait"),
    ("ud2a", "ud2"),
    ("fcompi", "fcomip"),
    ("fucompi", "fucomip"),
    ("xlat", "xlatb"),
];

/// One way to read an instruction.
#[derive(Clone)]
pub(super) struct Reading {
    /// As the decoder has it.
    pub(super) name: String,
    /// In Intel's order, with those that the text leaves out.
    pub(super) operands: Vec<Operand>,
    /// The size that a suffix gives the operation.
    pub(super) size: Option<u8>,
}

/// For a mnemonic that can take a label.
pub(super) fn transfer(mnemonic: &str) -> Option<Transfer> {
    match mnemonic {
        "call" | "callq" => Some(Transfer::Call),
        "jmp" | "jmpq" => Some(Transfer::Jump),
        _ => names::condition(mnemonic.strip_prefix('j')?).map(Transfer::JumpIf),
    }
}

/// For a mnemonic that stands for `wait` and another instruction: the other.
pub(super) fn without_wait(mnemonic: &str) -> Option<&'static str> {
    let others = ["fnstsw", "fnstcw", "fnstenv", "fnclex", "fninit"];
    let stem = mnemonic.strip_prefix('f')?;
    others.into_iter().find(|other| &other[2..] == stem)
}

/// The likeliest comes first.
pub(super) fn readings(mnemonic: &str, operands: &[Operand], dialect: Dialect) -> Vec<Reading> {
    let plain = Reading::new(mnemonic, operands, None);
    if dialect == Dialect::Intel {
        return vec![plain];
    }
    let mut readings = vec![plain.with_operators_of_att()];
    if mnemonic.starts_with('f') {
        readings.extend(x87_with_suffix(mnemonic, operands));
    } else if let Some((stem, size)) = split_suffix(mnemonic) {
        readings.push(Reading::new(stem, operands, Some(size)));
        readings.extend(extension(stem, operands, size));
    }
    readings
}

fn split_suffix(mnemonic: &str) -> Option<(&str, u8)> {
    let suffixes = [('b', 1), ('w', 2), ('l', 4), ('q', 8)];
    suffixes
        .into_iter()
        .find_map(|(suffix, size)| Some((mnemonic.strip_suffix(suffix)?, size)))
}

/// For `movzbl` and its like, which have the size of the source before that of the result.
fn extension(stem: &str, operands: &[Operand], size: u8) -> Option<Reading> {
    let (name, source_size) = match split_suffix(stem)? {
        ("movs", 4) => ("movsxd", 4),
        ("movs", source_size) => ("movsx", source_size),
        ("movz", source_size) => ("movzx", source_size),
        _ => return None,
    };
    if matches!(operands.last()?, Operand::Register(source) if source.size != source_size) {
        return None;
    }
    Some(Reading::new(name, operands, Some(size)).with_memory_size(source_size))
}

/// The x87's instructions on integers have other suffixes than those on floats.
fn x87_with_suffix(mnemonic: &str, operands: &[Operand]) -> Option<Reading> {
    let suffixes: &[(&str, u8)] = if mnemonic.starts_with("fi") {
        &[("s", 2), ("ll", 8), ("l", 4), ("q", 8)]
    } else {
        &[("s", 4), ("l", 8), ("t", 10)]
    };
    let (stem, size) = suffixes
        .iter()
        .find_map(|&(suffix, size)| Some((mnemonic.strip_suffix(suffix)?, size)))?;
    let is_in_memory = matches!(operands, [Operand::Memory(..)]);
    is_in_memory.then(|| Reading::new(stem, operands, None).with_memory_size(size))
}

fn decoder_name(mnemonic: &str) -> String {
    for stem in ["set", "cmov"] {
        if let Some(condition) = mnemonic.strip_prefix(stem).and_then(names::condition) {
            return format!("{stem}{}", names::name_of_condition(condition));
        }
    }
    let synonym = SYNONYMS.iter().find(|&&(other, _)| other == mnemonic);
    synonym.map_or(mnemonic, |&(_, name)| name).into()
}

impl Reading {
    fn new(mnemonic: &str, operands: &[Operand], size: Option<u8>) -> Reading {
        let mut name = decoder_name(mnemonic);
        let mut all = operands.to_vec();
        match (name.as_str(), operands) {
            ("shl" | "shr" | "sar" | "rol" | "ror" | "rcl" | "rcr", [_]) => {
                all.push(Operand::Immediate(1));
            }
            ("shld" | "shrd", [_, _]) => all.push(Operand::Register(RegisterPart::low(RCX, 1))),
            ("imul", &[result, Operand::Immediate(_)]) => all.insert(0, result),
            ("xchg" | "test", [_, Operand::Memory(..)]) => all.reverse(),
            ("fadd" | "fsub" | "fsubr" | "fmul" | "fdiv" | "fdivr", []) => name.push('p'),
            // The decoder leaves this operand out.
            (
                "pblendvb" | "blendvps" | "blendvpd" | "sha256rnds2",
                [_, _, Operand::Register(last)],
            ) if last.register == XMM0 => {
                all.pop();
            }
            ("int", [Operand::Immediate(3)]) => {
                name.push('3');
                all.clear();
            }
            _ => {}
        }
        Reading {
            name,
            operands: all,
            size,
        }
    }

    fn with_memory_size(mut self, bytes: u8) -> Reading {
        for operand in &mut self.operands {
            if let Operand::Memory(_, size) = operand {
                *size = Some(bytes);
            }
        }
        self
    }

    /// Where the result is not on top of the x87's stack, AT&T's `fsub` is Intel's `fsubr`, and the
    /// other way round. So it is with `fdiv`.
    fn with_operators_of_att(mut self) -> Reading {
        let Some((stem @ ("fsub" | "fdiv"), ending)) = self.name.split_at_checked(4) else {
            return self;
        };
        let is_below_top = matches!(self.operands[..], [Operand::Stacked(1..), _]);
        let ending = match ending {
            "p" => "rp",
            "rp" => "p",
            "" if is_below_top => "r",
            "r" if is_below_top => "",
            other => other,
        };
        self.name = format!("{stem}{ending}");
        self
    }
}
