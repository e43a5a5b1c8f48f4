//! Spells the names of symbols, labels and sections so that an assembler reads them as names.

use std::fmt::Write;

use planish_ir::HashSet;

use crate::image::{Binding, Definition, Image, Place, SymbolId};

/// GNU's assembler has these even if nothing is in them.
const STANDARD_SECTIONS: [&[u8]; 3] = [b".text", b".data", b".bss"];
/// GNU's assembler takes these for operators.
const OPERATORS: [&[u8]; 2] = [b".sizeof.", b".startof."];

pub(super) struct Names {
    /// By symbol.
    pub(super) symbols: Vec<String>,
    /// What the labels start with, and no symbol does.
    prefix: String,
}

impl Names {
    /// A local symbol whose name cannot be spelled gets another.
    pub(super) fn of(image: &Image) -> Result<Names, String> {
        let names = || image.symbols.iter().map(|symbol| image.name(symbol.name));
        let underscores = |name: &[u8]| {
            let rest = name.strip_prefix(b".Lat")?;
            Some(1 + rest.iter().take_while(|&&byte| byte == b'_').count())
        };
        let count = names().filter_map(underscores).max().unwrap_or(0);
        let prefix = format!(".Lat{}", "_".repeat(count));
        // An assembler has a symbol for each section.
        let sections = image.sections.iter().map(|it| image.name(it.name));
        let sections: HashSet<&[u8]> = sections.chain(STANDARD_SECTIONS).collect();
        let mut taken = sections.clone();
        let is_local = |binding| matches!(binding, Binding::Private | Binding::Local);
        let exported = image.symbols.iter().filter(|it| !is_local(it.binding));
        taken.extend(exported.map(|it| image.name(it.name)));

        let mut symbols = Vec::with_capacity(image.symbols.len());
        for (symbol, name) in image.symbols.iter().zip(names()) {
            let is_group = matches!(symbol.definition, Definition::OfGroup(_));
            let may_change = is_local(symbol.binding) && !is_group;
            let is_reserved = OPERATORS.contains(&name) || (sections.contains(name) && !is_group);
            symbols.push(match spell(name).filter(|_| !is_reserved) {
                Some(text) if !may_change || taken.insert(name) => text,
                _ if may_change => format!("{prefix}symbol{}", symbols.len()),
                _ => return Err(refusal(name)),
            });
        }
        Ok(Names { symbols, prefix })
    }

    /// Within an operand or a field of data, assemblers misread some names that need quotes.
    pub(super) fn is_plain(&self, id: SymbolId) -> bool {
        !self.symbols[id.0 as usize].starts_with('"')
    }

    pub(super) fn label(&self, place: Place) -> String {
        format!("{}{}_{:x}", self.prefix, place.section.0, place.offset)
    }
}

/// A section that is named after a symbol is merged by its start alone, so the rest may change.
pub(super) fn spell_section(name: &[u8]) -> Result<String, String> {
    const STARTS: [&str; 7] = [
        ".text.",
        ".rodata.",
        ".data.",
        ".bss.",
        ".tdata.",
        ".tbss.",
        ".gcc_except_table.",
    ];
    let simplify = |byte: &u8| match byte {
        b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(*byte),
        _ => '_',
    };
    let is_merged = STARTS
        .iter()
        .any(|start| name.starts_with(start.as_bytes()));
    match spell(name) {
        Some(text) => Ok(text),
        None if is_merged => Ok(name.iter().map(simplify).collect()),
        None => Err(refusal(name)),
    }
}

fn refusal(name: &[u8]) -> String {
    format!(
        "assembly cannot spell the name '{}': write an object file",
        String::from_utf8_lossy(name).escape_debug()
    )
}

/// Assemblers do not agree on escapes in names, so a name that needs one has no spelling.
fn spell(name: &[u8]) -> Option<String> {
    let name = str::from_utf8(name).ok()?;
    if matches!(name, "" | ".") || name.contains(|it: char| it.is_control() || "\"\\".contains(it))
    {
        return None;
    }
    // GNU's assembler takes this for a register, even in quotes.
    if name.starts_with('%') {
        return None;
    }
    let is_letter = |it: char| it.is_ascii_alphabetic() || "_.".contains(it);
    let starts_number = |rest: &str| rest.starts_with(|it: char| it.is_ascii_digit());
    let is_plain = name.starts_with(is_letter)
        && !name.strip_prefix('.').is_some_and(starts_number)
        && name
            .chars()
            .all(|it| is_letter(it) || it.is_ascii_digit() || it == '$');
    Some(if is_plain {
        name.into()
    } else {
        format!("\"{name}\"")
    })
}

/// Any bytes, as a string in quotes.
pub(super) fn quote(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            b' '..=b'~' => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:03o}"),
        }
    }
    text + "\""
}
