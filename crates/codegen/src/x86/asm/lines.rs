//! Cuts assembly into lines, and lines into labels, words and arguments.

use super::template::PLACEHOLDER;

/// The lines, without comments. A semicolon ends one too.
pub(super) fn split(text: &str) -> Result<Vec<String>, String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        match first {
            '\n' | ';' => lines.push(std::mem::take(&mut line).trim().into()),
            '"' => {
                length = string_length(rest).ok_or("a string is not closed")?;
                line.push_str(&rest[..length]);
            }
            _ if first == '#' || rest.starts_with("//") => {
                length = rest.find('\n').unwrap_or(rest.len());
            }
            _ if rest.starts_with("/*") => {
                length = 4 + rest[2..].find("*/").ok_or("a comment is not closed")?;
                line.push(' ');
            }
            _ => line.push(first),
        }
        rest = &rest[length..];
    }
    lines.push(line.trim().into());
    Ok(lines)
}

/// A refusal that quotes the line.
pub(crate) fn blame(line: &str, cause: &str) -> String {
    let words: Vec<&str> = line.split_whitespace().collect();
    let quote: String = words.join(" ").chars().take(80).collect();
    let quote = quote.replace(PLACEHOLDER, "$");
    format!("in the assembly '{}': {cause}", quote.escape_debug())
}

/// The bytes of the string that a text starts with, with its quotes.
fn string_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((position, byte)) = bytes.next() {
        match byte {
            b'"' => return Some(position + 1),
            b'\\' => _ = bytes.next(),
            _ => {}
        }
    }
    None
}

/// The letters and digits that a text starts with, and the rest.
pub(super) fn split_word(text: &str) -> (&str, &str) {
    let is_part = |it: char| it.is_ascii_alphanumeric() || "_.$".contains(it) || !it.is_ascii();
    let (word, rest) = text.split_at(text.find(|it| !is_part(it)).unwrap_or(text.len()));
    (word, rest.trim_start())
}

/// The same for the name of a symbol, which may be in quotes.
pub(super) fn split_name(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => split_word(text),
    };
    let is_plain = !name.is_empty() && !name.contains(['\\', '\0']);
    is_plain.then_some((name, rest.trim_start()))
}

/// For an argument that must be the name of a symbol.
pub(crate) fn whole_name(text: &str) -> Result<&str, String> {
    match split_name(text) {
        Some((name, "")) if !name.starts_with(|it: char| it.is_ascii_digit()) && name != "." => {
            Ok(name)
        }
        _ => Err("expected the name of a symbol".into()),
    }
}

pub(super) fn split_label(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = split_name(line)?;
    Some((name, rest.strip_prefix(':')?.trim_start()))
}

/// Splits at the commas that are not in strings or parentheses.
pub(crate) fn split_arguments(text: &str) -> Vec<&str> {
    let mut arguments = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    let mut position = 0;
    while let Some(byte) = text.as_bytes().get(position) {
        match byte {
            b'"' => position += string_length(&text[position..]).map_or(0, |length| length - 1),
            b'(' => depth += 1,
            b')' => depth -= 1,
            b',' if depth == 0 => {
                arguments.push(text[start..position].trim());
                start = position + 1;
            }
            _ => {}
        }
        position += 1;
    }
    if !text.trim().is_empty() {
        arguments.push(text[start..].trim());
    }
    arguments
}

/// The bytes of some strings, each followed by `end`.
pub(crate) fn strings(list: &[&str], end: &[u8]) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    for text in list {
        if !text.starts_with('"') || string_length(text) != Some(text.len()) {
            return Err("expected a string".into());
        }
        let mut rest = &text.as_bytes()[1..text.len() - 1];
        while let Some(&byte) = rest.split_off_first() {
            bytes.push(if byte == b'\\' {
                unescape(&mut rest)?
            } else {
                byte
            });
        }
        bytes.extend(end);
    }
    Ok(bytes)
}

/// Takes what follows a backslash.
fn unescape(rest: &mut &[u8]) -> Result<u8, String> {
    let is_octal = |digit: &&u8| matches!(digit, b'0'..=b'7');
    let length = rest.iter().take(3).take_while(is_octal).count();
    if let Some(digits @ [_, ..]) = rest.split_off(..length) {
        let add = |number: u8, digit: &u8| number << 3 | (digit - b'0');
        return Ok(digits.iter().fold(0, add));
    }
    match rest.split_off_first() {
        Some(b'n') => Ok(b'\n'),
        Some(b'r') => Ok(b'\r'),
        Some(b't') => Ok(b'\t'),
        Some(&byte @ (b'\\' | b'"')) => Ok(byte),
        _ => Err("this escape is not supported".into()),
    }
}
