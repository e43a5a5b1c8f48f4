//! Just enough of a lexer to tell code from strings and comments.

use std::ops::Range;

use crate::spelling::{NAME, run_length};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Token {
    Code,
    Space,
    Comment,
}

/// A string is one token, and so is a name or a number with its sigil.
pub(super) fn tokens(text: &[u8]) -> impl Iterator<Item = (Token, Range<usize>)> + '_ {
    let token_at = |start: usize| {
        let rest = &text[start..];
        let (token, length) = match rest {
            [] => return None,
            [b' ' | b'\t' | b'\r' | b'\n', ..] => (Token::Space, Some(1)),
            [b';', ..] => (Token::Comment, memchr::memchr2(b'\n', b'\r', rest)),
            [b'/', b'*', inside @ ..] => (
                Token::Comment,
                memchr::memmem::find(inside, b"*/").map(|length| length + 4),
            ),
            [b'"', inside @ ..] => (
                Token::Code,
                memchr::memchr(b'"', inside).map(|length| length + 2),
            ),
            [b'%' | b'@' | b'!' | b'#', name @ ..] => {
                (Token::Code, Some(1 + run_length::<NAME>(name)))
            }
            _ => (Token::Code, Some(run_length::<NAME>(rest).max(1))),
        };
        Some((token, start..start + length.unwrap_or(rest.len())))
    };
    std::iter::successors(token_at(0), move |previous| token_at(previous.1.end))
}

/// Where the tokens are that are neither space nor comments.
pub(super) fn code(text: &[u8]) -> impl Iterator<Item = Range<usize>> + '_ {
    tokens(text)
        .filter(|token| token.0 == Token::Code)
        .map(|token| token.1)
}

pub(super) fn without_trailing_trivia(source: &[u8], span: Range<usize>) -> Range<usize> {
    span.start..span.start + code(&source[span]).last().map_or(0, |last| last.end)
}

/// The sigil and the number of each `!N` and `#N`.
pub(super) fn references(text: &[u8]) -> impl Iterator<Item = (u8, u32)> + '_ {
    code(text).filter_map(|span| match &text[span] {
        [sigil @ (b'!' | b'#'), digits @ ..] => {
            Some((*sigil, str::from_utf8(digits).ok()?.parse().ok()?))
        }
        _ => None,
    })
}
