//! Cuts a rule into tokens, and knows the infix operators.

use crate::Operator::{self, *};

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Token<'a> {
    Word(&'a str),
    Integer(i64),
    Real(f64),
    /// `.nsw`, or `.F` for whatever flags the instruction has.
    Flag(&'a str),
    /// `<P>`: a comparison whose predicate is a variable.
    Predicate(&'a str),
    Symbol(&'static str),
    End,
}

/// How tightly comparisons bind. The order is Rust's.
pub(crate) const COMPARISON: u8 = 3;

#[rustfmt::skip]
pub(crate) const INFIX: &[(&str, Operator, u8)] = &[
    ("||", LogicalOr, 1), ("&&", LogicalAnd, 2), ("|", Or, 4), ("^", Xor, 5), ("&", And, 6),
    ("<<", Shl, 7), ("u>>", LShr, 7), ("s>>", AShr, 7), ("+", Add, 8), ("-", Sub, 8),
    ("*", Mul, 9), ("u/", UDiv, 9), ("s/", SDiv, 9), ("u%", URem, 9), ("s%", SRem, 9),
];

/// With the numbers of [`crate::predicate`].
#[rustfmt::skip]
pub(crate) const COMPARISONS: &[(&str, i64)] = &[
    ("==", 1), ("!=", 6), ("u>", 2), ("u>=", 3), ("u<", 4), ("u<=", 5),
    ("s>", 10), ("s>=", 11), ("s<", 12), ("s<=", 13),
];

const PUNCTUATION: &[&str] = &[
    "=>", "=>>", "=>+", "=", "(", ")", ",", "?", ":", "~", "!", "@", "'",
];

pub(crate) fn tokenize(mut text: &str) -> Result<Vec<Token<'_>>, String> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start();
        if text.is_empty() {
            return Ok(tokens);
        }
        let (token, length) = first_token(text).ok_or_else(|| format!("cannot read `{text}`"))?;
        tokens.push(token);
        text = &text[length..];
    }
}

fn first_token(text: &str) -> Option<(Token<'_>, usize)> {
    let symbols = INFIX
        .iter()
        .map(|row| row.0)
        .chain(COMPARISONS.iter().map(|row| row.0));
    let symbols = symbols.chain(PUNCTUATION.iter().copied());
    let first = text.as_bytes()[0];
    let fits = |symbol: &&str| symbol.as_bytes()[0] == first && text.starts_with(symbol);
    if let Some(symbol) = symbols.filter(fits).max_by_key(|symbol| symbol.len()) {
        return Some((Token::Symbol(symbol), symbol.len()));
    }
    match first {
        b'.' => word(&text[1..]).map(|name| (Token::Flag(name), name.len() + 1)),
        b'<' => word(&text[1..])
            .filter(|name| text[name.len() + 1..].starts_with('>'))
            .map(|name| (Token::Predicate(name), name.len() + 2)),
        b'0'..=b'9' => {
            let digits = text
                .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.')
                .next()?;
            let token = match digits.strip_prefix("0x") {
                Some(hex) => Token::Integer(i64::from_str_radix(hex, 16).ok()?),
                None if digits.contains('.') => Token::Real(digits.parse().ok()?),
                None => Token::Integer(digits.parse().ok()?),
            };
            Some((token, digits.len()))
        }
        _ => word(text).map(|name| (Token::Word(name), name.len())),
    }
}

fn word(text: &str) -> Option<&str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        .next()
        .filter(|word| !word.is_empty())
}
