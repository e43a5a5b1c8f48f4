//! A small assembler, for inline assembly and for `module asm`. It reads AT&T's syntax and Intel's,
//! and knows the instructions of `../instructions.txt`.
//!
//! | File | Job |
//! |---|---|
//! | `constraints` | Reads what an inline statement asks of its operands |
//! | `template` | Puts the operands into its text |
//! | `lines`, `operands`, `expressions`, `names` | Read the text |
//! | `spelling` | Finds Intel's name for a mnemonic |
//! | `matching` | Finds the row of the table that an instruction is |
//! | `inline` | Resolves the labels of an inline statement |

pub(crate) mod constraints;
mod expressions;
pub(crate) mod inline;
pub(crate) mod lines;
mod matching;
pub(crate) mod names;
mod operands;
mod spelling;
pub(crate) mod template;
#[cfg(test)]
mod tests;

use planish_ir::{Align, GlobalId, HashMap, Module};

use self::expressions::{Sum, Symbol};
pub(crate) use self::matching::is_known;
use self::operands::Operand;
use super::encode::{CALL, X86Branches, encode, encode_constant};
use super::features::Features;
use super::registers::{Condition, FS, GS, RSP};
use crate::buffer::Branches;
use crate::code::{CodeRelocation, Referent, RelocationKind};
use crate::linking::library_function;
use crate::machine::{Anchor, Inst};

/// The most bytes that one directive may fill, or align to.
const MAX_FILL: i64 = 1 << 16;
const WAIT: u8 = 0x9b;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Att,
    Intel,
}

/// An instruction whose address is known only when the frame is laid out or the program is linked.
#[derive(Clone, Copy)]
pub(crate) struct Anchored {
    pub(crate) inst: Inst,
    /// These decide whether it has a VEX prefix.
    pub(crate) features: Features,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Transfer {
    Call,
    Jump,
    JumpIf(Condition),
}

pub(crate) enum Destination {
    /// A label or a global.
    Name(String),
    Global(GlobalId),
}

pub(crate) enum Item {
    Label(String),
    Bytes(Vec<u8>),
    Anchored(Anchored),
    Branch(Transfer, Destination),
    Align(Align),
    /// One that is about symbols or sections.
    Directive {
        name: String,
        arguments: String,
    },
}

/// Text that has been assembled.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) items: Vec<Item>,
    /// The names whose addresses its instructions take.
    addressed: Vec<String>,
    /// Whether it pushes, pops, calls, or names the stack pointer.
    pub(crate) uses_stack: bool,
}

struct Assembler<'a> {
    module: &'a Module,
    dialect: Dialect,
    /// What the placeholders of a template stand for.
    anchors: &'a [Anchor],
    /// How often each label that is a number has been defined.
    definitions: HashMap<u32, u32>,
    listing: Listing,
}

pub(crate) fn assemble(
    module: &Module,
    text: &str,
    dialect: Dialect,
    anchors: &[Anchor],
) -> Result<Listing, String> {
    let mut assembler = Assembler {
        module,
        dialect,
        anchors,
        definitions: HashMap::default(),
        listing: Listing::default(),
    };
    for line in lines::split(text)? {
        assembler
            .add_line(&line)
            .map_err(|cause| lines::blame(&line, &cause))?;
    }
    Ok(assembler.listing)
}

/// The global that a symbol of the object file stands for. It is declared if there is none.
pub(crate) fn global_named(module: &Module, name: &str) -> GlobalId {
    module
        .find_global(format!("\x01{name}"))
        .unwrap_or_else(|| library_function(module, name))
}

impl Assembler<'_> {
    fn push(&mut self, item: Item) {
        self.listing.items.push(item);
    }

    fn add_line(&mut self, mut line: &str) -> Result<(), String> {
        while let Some((name, rest)) = lines::split_label(line) {
            let label = self.define_label(name);
            self.push(Item::Label(label));
            line = rest;
        }
        loop {
            let (word, rest) = lines::split_word(line);
            let word = word.to_ascii_lowercase();
            let prefix = match word.as_str() {
                "" if rest.is_empty() => return Ok(()),
                "lock" => 0xf0,
                "rep" | "repe" | "repz" => 0xf3,
                "repne" | "repnz" => 0xf2,
                "fs" => FS,
                "gs" => GS,
                _ if word.starts_with('.') => return self.add_directive(word, rest),
                _ => return self.add_instruction(&word, rest),
            };
            self.push(Item::Bytes(vec![prefix]));
            line = rest;
        }
    }

    /// A label that is a number can be defined many times, so each definition gets a name.
    fn define_label(&mut self, name: &str) -> String {
        let Ok(number) = name.parse() else {
            return name.into();
        };
        let count = self.definitions.entry(number).or_default();
        *count += 1;
        numbered_label(number, *count)
    }

    fn add_directive(&mut self, name: String, arguments: &str) -> Result<(), String> {
        let list = lines::split_arguments(arguments);
        let item = match (name.as_str(), list.as_slice()) {
            (".att_syntax", [] | ["prefix"]) => {
                self.dialect = Dialect::Att;
                return Ok(());
            }
            (".intel_syntax", [] | ["noprefix"]) => {
                self.dialect = Dialect::Intel;
                return Ok(());
            }
            (".byte", _) => self.numbers(&list, 1)?,
            (".short" | ".word" | ".2byte", _) => self.numbers(&list, 2)?,
            (".long" | ".int" | ".4byte", _) => self.numbers(&list, 4)?,
            (".quad" | ".8byte", _) => self.numbers(&list, 8)?,
            (".ascii", _) => Item::Bytes(lines::strings(&list, b"")?),
            (".asciz" | ".string", _) => Item::Bytes(lines::strings(&list, b"\0")?),
            (".zero" | ".skip" | ".space", [count]) => Item::Bytes(vec![0; self.count(count)?]),
            (".p2align", [power] | [power, "0x90"]) => alignment(1 << self.count(power)?.min(31))?,
            (".balign" | ".align", [bytes] | [bytes, "0x90"]) => alignment(self.count(bytes)?)?,
            _ => Item::Directive {
                name,
                arguments: arguments.into(),
            },
        };
        self.push(item);
        Ok(())
    }

    fn count(&self, text: &str) -> Result<usize, String> {
        match self.evaluate(text)?.into_number()? {
            count @ 0..=MAX_FILL => Ok(count as usize),
            _ => Err(format!("the number must be from 0 to {MAX_FILL}")),
        }
    }

    fn numbers(&self, list: &[&str], size: usize) -> Result<Item, String> {
        let mut bytes = Vec::new();
        for text in list {
            let number = self.evaluate(text)?.into_number()?;
            if !fits(number, size) {
                return Err(format!("{number} is too large"));
            }
            bytes.extend(&number.to_le_bytes()[..size]);
        }
        Ok(Item::Bytes(bytes))
    }

    fn add_instruction(&mut self, mnemonic: &str, text: &str) -> Result<(), String> {
        let mut list = lines::split_arguments(text);
        if self.dialect == Dialect::Att {
            list.reverse();
        }
        let stack_stems = ["push", "pop", "call", "leave"];
        self.listing.uses_stack |= stack_stems.iter().any(|stem| mnemonic.starts_with(stem))
            && !mnemonic.starts_with("popcnt");
        if let (Some(transfer), &[target]) = (spelling::transfer(mnemonic), list.as_slice())
            && let Some(destination) = self.destination(target)?
        {
            self.push(Item::Branch(transfer, destination));
            return Ok(());
        }
        let mut operands = Vec::new();
        for text in list {
            operands.push(self.operand(text)?);
        }
        self.listing.uses_stack |= operands.iter().any(|operand| operand.names(RSP));
        let mut mnemonic = mnemonic;
        if let Some(without_wait) = spelling::without_wait(mnemonic) {
            self.push(Item::Bytes(vec![WAIT]));
            mnemonic = without_wait;
        }
        let item = match (mnemonic, operands.as_slice()) {
            // The one instruction whose immediate can have 64 bits.
            (
                "mov" | "movq" | "movabs" | "movabsq",
                &[Operand::Register(to), Operand::Immediate(number)],
            ) if to.size == 8 => {
                let mut bytes = Vec::new();
                encode_constant(to.register, number, &mut bytes);
                Item::Bytes(bytes)
            }
            _ => matching::find(mnemonic, &operands, self.dialect)?,
        };
        self.push(item);
        Ok(())
    }

    /// `None` if the operand of a branch is a register or in memory.
    fn destination(&self, text: &str) -> Result<Option<Destination>, String> {
        let is_indirect = match self.dialect {
            Dialect::Att => text.starts_with('*'),
            Dialect::Intel => text.ends_with(']') || names::register(text).is_some(),
        };
        if is_indirect {
            return Ok(None);
        }
        let Sum {
            number: 0,
            symbol: Some(symbol),
            registers,
            is_relative: false,
        } = self.evaluate(text)?
        else {
            return Err("a branch must lead to a label or a symbol".into());
        };
        Ok(Some(match symbol {
            _ if !registers.is_empty() => return Err("a branch cannot add a register".into()),
            Symbol::Anchor(Anchor::Global(id)) => Destination::Global(id),
            Symbol::Name(name) => Destination::Name(name),
            Symbol::Anchor(_) => return Err("a branch must lead to a label or a symbol".into()),
        }))
    }
}

fn numbered_label(number: u32, definition: u32) -> String {
    format!(".Llabel.{number}.{definition}")
}

fn alignment(bytes: usize) -> Result<Item, String> {
    if !bytes.is_power_of_two() || bytes as i64 > MAX_FILL {
        return Err(format!(
            "an alignment must be a power of two, up to {MAX_FILL}"
        ));
    }
    Ok(Item::Align(Align::from_log2(bytes.ilog2())))
}

/// Whether so many bytes hold a number, as a signed one or as an unsigned one.
fn fits(number: i64, size: usize) -> bool {
    let limit = 1i128 << (8 * size);
    (-limit / 2..limit).contains(&number.into())
}

impl Anchored {
    /// Writes an instruction that is in no function, and so refers to a global.
    pub(crate) fn write(&self, bytes: &mut Vec<u8>) -> CodeRelocation {
        let hole = encode(&self.inst, self.features, bytes).expect("an anchor");
        let (kind, id) = hole
            .reference_to_global(self.inst.anchor())
            .expect("a global");
        CodeRelocation {
            offset: bytes.len() as u32 - hole.distance_to_end(),
            kind,
            referent: Referent::Global(id),
            addend: hole.addend(&self.inst),
        }
    }
}

impl Transfer {
    /// Writes the form that reaches any global.
    pub(crate) fn write(self, id: GlobalId, bytes: &mut Vec<u8>) -> CodeRelocation {
        match self {
            Transfer::Call => bytes.extend([CALL, 0, 0, 0, 0]),
            Transfer::Jump => X86Branches::write(None, true, 0, bytes),
            Transfer::JumpIf(condition) => X86Branches::write(Some(condition.0), true, 0, bytes),
        }
        CodeRelocation {
            offset: bytes.len() as u32 - 4,
            kind: RelocationKind::Call,
            referent: Referent::Global(id),
            addend: -4,
        }
    }
}

/// So many bytes of instructions that do nothing.
pub(crate) fn padding(count: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    X86Branches::pad(count, &mut bytes);
    bytes
}
