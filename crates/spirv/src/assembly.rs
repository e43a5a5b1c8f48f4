//! Prints the modules that planish writes as text that `spirv-as` turns back into the same words.

use std::fmt::{Debug, Write};

use planish_ir::HashMap;
use spirv::{Decoration, Op};

use crate::grammar::{self, Library};

/// A type of number.
#[derive(Clone, Copy, Default)]
struct Number {
    bits: u32,
    is_float: bool,
}

#[derive(Default)]
struct Printer<'w> {
    text: String,
    /// The rest of the current instruction.
    words: &'w [u32],
    /// For each scalar type, and each value of one.
    numbers: HashMap<u32, Number>,
}

/// The assembly of a module from [`crate::compile`].
pub fn disassemble(module: &[u32]) -> String {
    let (header, mut rest) = module.split_at(5);
    let text = format!(
        "; SPIR-V\n; Version: 1.{}\n; Bound: {}\n",
        header[1] >> 8 & 0xff,
        header[3]
    );
    let mut printer = Printer {
        text,
        ..Printer::default()
    };
    while let Some(&first) = rest.first() {
        let instruction;
        (instruction, rest) = rest.split_at(first as usize >> 16);
        printer.instruction(
            Op::from_u32(first & 0xffff).expect("an opcode"),
            &instruction[1..],
        );
    }
    printer.text
}

fn enumerant<T: Debug>(value: Option<T>) -> String {
    format!("{:?}", value.expect("an enumerant"))
}

fn mask(bits: u32, names: &[(u32, &str)]) -> String {
    let set: Vec<_> = names
        .iter()
        .filter(|name| bits & name.0 != 0)
        .map(|name| name.1)
        .collect();
    if set.is_empty() {
        "None".into()
    } else {
        set.join("|")
    }
}

/// Infinities, NaNs and halves have no decimal form that is sure to come back as the same bits.
fn float(bits: u64, width: u32) -> String {
    match width {
        32 if f32::from_bits(bits as u32).is_normal() => {
            return format!("{:?}", f32::from_bits(bits as u32));
        }
        64 if f64::from_bits(bits).is_normal() => return format!("{:?}", f64::from_bits(bits)),
        _ => {}
    }
    let fraction_bits = [10, 23, 52][width as usize / 32];
    let bias = (1 << (width - fraction_bits - 2)) - 1;
    let (sign, biased) = (
        if bits >> (width - 1) == 0 { "" } else { "-" },
        (bits >> fraction_bits) as i32 & (2 * bias + 1),
    );
    let fraction = bits << (64 - fraction_bits);
    let (shift, exponent) = match (biased, fraction) {
        (0, 0) => return format!("{sign}0x0p+0"),
        (0, _) => (
            fraction.leading_zeros() + 1,
            -bias - fraction.leading_zeros() as i32,
        ),
        _ => (0, biased - bias),
    };
    let digits = format!("{:016x}", fraction << shift);
    format!(
        "{sign}0x1.{:0<1}p{exponent:+}",
        digits.trim_end_matches('0')
    )
}

impl<'w> Printer<'w> {
    fn word(&mut self) -> u32 {
        *self.words.split_off_first().expect("an operand")
    }

    fn instruction(&mut self, op: Op, operands: &'w [u32]) {
        let mut letters = grammar::describe(op)
            .expect("an instruction that planish writes")
            .0;
        let first_number = operands
            .first()
            .and_then(|id| self.numbers.get(id))
            .copied();
        let mut result_type = String::new();
        self.words = operands;
        if let [b'T' | b'B', rest @ ..] = letters {
            (result_type, letters) = (format!(" %{}", self.word()), rest);
        }
        if let [b'R', rest @ ..] = letters {
            let id = self.word();
            let declared = matches!(op, Op::TypeInt | Op::TypeFloat).then(|| Number {
                bits: operands[1],
                is_float: op == Op::TypeFloat,
            });
            self.numbers
                .extend(declared.or(first_number).map(|number| (id, number)));
            _ = write!(self.text, "%{id} = ");
            letters = rest;
        }
        _ = write!(self.text, "Op{op:?}{result_type}");
        let mut letters = letters.iter().chain(letters.last().into_iter().cycle());
        while !self.words.is_empty() {
            let operand = self.operand(
                *letters.next().expect("an operand's kind"),
                first_number.unwrap_or_default(),
            );
            _ = write!(self.text, " {operand}");
        }
        self.text.push('\n');
    }

    fn operand(&mut self, letter: u8, number: Number) -> String {
        match letter {
            b's' => return self.string(),
            b'c' => return self.number(number),
            b'w' => return format!("{} %{}", self.number(number), self.word()),
            _ => {}
        }
        let word = self.word();
        match letter {
            b'i' | b'b' => format!("%{word}"),
            b'x' => {
                self.library_call(Library::from_u32(word).expect("an instruction of OpenCL.std"))
            }
            b'D' => self.decoration(Decoration::from_u32(word).expect("a decoration")),
            b'o' => enumerant(Op::from_u32(word)),
            b'A' => enumerant(spirv::AddressingModel::from_u32(word)),
            b'C' => enumerant(spirv::Capability::from_u32(word)),
            b'E' => enumerant(spirv::ExecutionModel::from_u32(word)),
            b'F' => enumerant(spirv::ImageFormat::from_u32(word)),
            b'G' => enumerant(spirv::GroupOperation::from_u32(word)),
            b'L' => enumerant(spirv::SourceLanguage::from_u32(word)),
            b'M' => enumerant(spirv::MemoryModel::from_u32(word)),
            b'Q' => enumerant(spirv::AccessQualifier::from_u32(word)),
            b'S' => enumerant(spirv::StorageClass::from_u32(word)),
            b'X' => enumerant(spirv::ExecutionMode::from_u32(word)),
            b'a' => enumerant(spirv::SamplerAddressingMode::from_u32(word)),
            b'd' => enumerant(spirv::Dim::from_u32(word)).replace("Dim", ""),
            b'l' => enumerant(spirv::SamplerFilterMode::from_u32(word)),
            b'f' => mask(word, &[(1, "Inline"), (2, "DontInline")]),
            b'I' => mask(
                word,
                &[
                    (2, "Lod"),
                    (4, "Grad"),
                    (0x40, "Sample"),
                    (0x1000, "SignExtend"),
                    (0x2000, "ZeroExtend"),
                ],
            ),
            b'm' => {
                let align = if word & 2 == 0 {
                    String::new()
                } else {
                    format!(" {}", self.word())
                };
                mask(word, &[(1, "Volatile"), (2, "Aligned"), (4, "Nontemporal")]) + &align
            }
            _ => word.to_string(),
        }
    }

    fn string(&mut self) -> String {
        let bytes: Vec<u8> = self
            .words
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .take_while(|&byte| byte != 0)
            .collect();
        self.words = &self.words[bytes.len() / 4 + 1..];
        format!(
            "\"{}\"",
            String::from_utf8_lossy(&bytes)
                .replace('\\', "\\\\")
                .replace('"', "\\\"")
        )
    }

    fn number(&mut self, number: Number) -> String {
        let bits = u64::from(self.word())
            | if number.bits == 64 {
                u64::from(self.word()) << 32
            } else {
                0
            };
        if number.is_float {
            float(bits, number.bits)
        } else {
            bits.to_string()
        }
    }

    fn library_call(&mut self, op: Library) -> String {
        let mut text = format!("{op:?}");
        while let Some(&word) = self.words.split_off_first() {
            _ = match self.words {
                [] if grammar::takes_lanes(op) => write!(text, " {word}"),
                [] if grammar::takes_rounding(op) => {
                    write!(
                        text,
                        " {}",
                        enumerant(spirv::FPRoundingMode::from_u32(word))
                    )
                }
                _ => write!(text, " %{word}"),
            };
        }
        text
    }

    fn decoration(&mut self, decoration: Decoration) -> String {
        let operands = match decoration {
            Decoration::BuiltIn => enumerant(spirv::BuiltIn::from_u32(self.word())),
            Decoration::FuncParamAttr => {
                enumerant(spirv::FunctionParameterAttribute::from_u32(self.word()))
            }
            Decoration::FPRoundingMode => enumerant(spirv::FPRoundingMode::from_u32(self.word())),
            Decoration::FPFastMathMode => mask(
                self.word(),
                &[
                    (1, "NotNaN"),
                    (2, "NotInf"),
                    (4, "NSZ"),
                    (8, "AllowRecip"),
                    (16, "Fast"),
                ],
            ),
            Decoration::LinkageAttributes => {
                format!(
                    "{} {}",
                    self.string(),
                    enumerant(spirv::LinkageType::from_u32(self.word()))
                )
            }
            _ => return format!("{decoration:?}"),
        };
        format!("{decoration:?} {operands}")
    }
}
