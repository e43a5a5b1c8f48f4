//! Puts the operands of an inline statement into its text.
//!
//! ```text
//! add ${1:q}, $0              add %rcx, 8(%rax)
//! ```

use planish_ir::GlobalId;

use super::Dialect;
use super::names::RegisterPart;
use crate::machine::{Address, Anchor, Reg};
use crate::x86::registers::{FS, GENERAL, GS};

/// With a number after it, this stands for an anchor, which has no name in the text.
pub(super) const PLACEHOLDER: &str = "\x01";

/// What the text says for an operand. Its registers are physical.
#[derive(Clone, Copy)]
pub(crate) enum Argument {
    Register(RegisterPart),
    Stacked(u8),
    Memory(Address),
    Number(i64),
    /// With an offset.
    Symbol(GlobalId, i64),
    /// One that the text cannot name.
    Hidden,
}

pub(crate) struct Expansion {
    pub(crate) text: String,
    /// What its placeholders stand for.
    pub(crate) anchors: Vec<Anchor>,
    dialect: Dialect,
}

pub(crate) fn expand(
    template: &str,
    arguments: &[Argument],
    dialect: Dialect,
) -> Result<Expansion, String> {
    let mut expansion = Expansion {
        text: String::new(),
        anchors: Vec::new(),
        dialect,
    };
    // `$(a$|b$)` is `a` in AT&T's syntax, and `b` in Intel's.
    let mut alternative = None;
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('$') {
        let is_wanted = alternative.is_none_or(|it| it == dialect as u32);
        let length = match after.bytes().next() {
            Some(b'$' | b'(' | b'|' | b')') => 1,
            Some(b'{') => after.find('}').map_or(0, |end| end + 1),
            _ => after.bytes().take_while(u8::is_ascii_digit).count(),
        };
        let reference;
        (reference, rest) = after.split_at(length);
        if is_wanted {
            expansion.text += before;
        }
        match (reference, alternative) {
            ("(", _) => alternative = Some(0),
            ("|", Some(position)) => alternative = Some(position + 1),
            (")", _) => alternative = None,
            _ if is_wanted => expansion.add_reference(reference, arguments)?,
            _ => {}
        }
    }
    expansion.text += rest;
    Ok(expansion)
}

impl Expansion {
    /// For what follows a dollar sign.
    fn add_reference(&mut self, reference: &str, arguments: &[Argument]) -> Result<(), String> {
        let inside = reference.trim_start_matches('{').trim_end_matches('}');
        let (position, modifier) = inside.split_once(':').unwrap_or((inside, ""));
        let text = match (position, modifier) {
            // In Intel's syntax, LLVM drops this.
            ("$", "") => Some(self.att("$").into()),
            ("|", "") => Some("|".into()),
            // Each statement has its own labels, so any number is unique.
            ("", "uid") => Some("0".into()),
            ("", "comment") => Some("#".into()),
            ("", "private") => Some(".L".into()),
            _ => {
                let argument = position
                    .parse()
                    .ok()
                    .and_then(|it: usize| arguments.get(it));
                argument.and_then(|&it| self.argument(it, modifier))
            }
        };
        let refusal = || format!("the assembly cannot use '${}'", reference.escape_debug());
        self.text += &text.ok_or_else(refusal)?;
        Ok(())
    }

    /// A mark that only AT&T's syntax has.
    fn att(&self, mark: &'static str) -> &'static str {
        match self.dialect {
            Dialect::Att => mark,
            Dialect::Intel => "",
        }
    }

    fn argument(&mut self, argument: Argument, modifier: &str) -> Option<String> {
        let is_size = matches!(modifier, "" | "b" | "h" | "w" | "k" | "q");
        Some(match (argument, modifier) {
            (Argument::Register(part), "a") => self.memory(Address::based_on(part.register)),
            (Argument::Register(part), "A") => format!("{}{part}", self.att("*%")),
            (Argument::Register(part), "V") => part.to_string(),
            (Argument::Register(part), _) => {
                format!("{}{}", self.att("%"), resized(part, modifier)?)
            }
            (Argument::Stacked(position), "") => format!("{}st({position})", self.att("%")),
            (Argument::Memory(address), "H") => self.memory(address.plus(8)),
            (Argument::Memory(address), _) if is_size || matches!(modifier, "a" | "P") => {
                self.memory(address)
            }
            (Argument::Number(number), _) if is_size => format!("{}{number}", self.att("$")),
            (Argument::Number(number), "a" | "c" | "p" | "P") => number.to_string(),
            (Argument::Number(number), "n") => number.wrapping_neg().to_string(),
            (Argument::Symbol(id, offset), "a") => {
                self.memory(Address::at(Anchor::Global(id)).plus(offset.try_into().ok()?))
            }
            (Argument::Symbol(id, offset), "" | "c" | "p" | "P") => {
                let mark = if modifier.is_empty() {
                    self.att("$")
                } else {
                    ""
                };
                format!("{mark}{}", self.symbol(Anchor::Global(id), offset))
            }
            _ => return None,
        })
    }

    fn symbol(&mut self, anchor: Anchor, offset: i64) -> String {
        self.anchors.push(anchor);
        let placeholder = format!("{PLACEHOLDER}{}", self.anchors.len() - 1);
        match offset {
            0 => placeholder,
            _ => format!("{placeholder}{offset:+}"),
        }
    }

    fn memory(&mut self, address: Address) -> String {
        let offset = match address.anchor {
            Anchor::None if address.offset == 0 && address.has_registers() => String::new(),
            Anchor::None => address.offset.to_string(),
            anchor => self.symbol(anchor, address.offset.into()),
        };
        let mark = self.att("%");
        let segment = match address.segment {
            FS => format!("{mark}fs:"),
            GS => format!("{mark}gs:"),
            _ => String::new(),
        };
        let name = |register: Reg| {
            let whole = RegisterPart::low(register, 8);
            register.is_some().then(|| format!("{mark}{whole}"))
        };
        let scale = 1 << address.shift;
        let registers = match (self.dialect, name(address.base), name(address.index)) {
            (Dialect::Att, None, None) => return format!("{segment}{offset}"),
            (Dialect::Att, Some(base), None) => format!("({base})"),
            (Dialect::Att, base, Some(index)) => {
                format!("({},{index},{scale})", base.unwrap_or_default())
            }
            (Dialect::Intel, base, index) => {
                let index = index.map(|index| format!("{index}*{scale}"));
                let terms: Vec<String> = [base, index, Some("0".into())]
                    .into_iter()
                    .flatten()
                    .collect();
                format!("[{}]", terms.join("+"))
            }
        };
        format!("{segment}{offset}{registers}")
    }
}

/// The part of a register that a modifier asks for.
fn resized(part: RegisterPart, modifier: &str) -> Option<RegisterPart> {
    let size = match (modifier, GENERAL.contains(part.register)) {
        ("", _) => return Some(part),
        ("h", true) if part.register.number() < 4 => {
            return Some(RegisterPart {
                is_high: true,
                ..RegisterPart::low(part.register, 1)
            });
        }
        ("b", true) => 1,
        ("w", true) => 2,
        ("k", true) => 4,
        ("q", true) => 8,
        ("x", false) => 16,
        ("t", false) => 32,
        _ => return None,
    };
    Some(RegisterPart::low(part.register, size))
}
