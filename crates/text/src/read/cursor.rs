//! Tokens. There is no token stream: the parser asks for what it expects, straight from the bytes.
//!
//! Between calls the cursor is at the first byte of a token, or at the end.

use std::borrow::Cow;

use planish_ir::keyword::{Keyword, Word};
use planish_ir::{Fault, Origin};
use wide::u8x16;

use crate::spelling::{DIGIT, NAME, TRIVIA, WORD, is, run_length};

pub(super) type Parsed<T> = Result<T, Fault>;

/// What follows a `%` or an `@`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Id<'a> {
    Number(u32),
    Name(Cow<'a, [u8]>),
}

impl std::fmt::Display for Id<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Id::Number(number) => number.fmt(out),
            Id::Name(name) => String::from_utf8_lossy(name).escape_debug().fmt(out),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub(super) source: &'a [u8],
    pub(super) position: usize,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub(super) fn rest(&self) -> &'a [u8] {
        &self.source[self.position..]
    }

    /// Zero past the end.
    #[inline(always)]
    pub(super) fn peek_at(&self, distance: usize) -> u8 {
        self.source
            .get(self.position + distance)
            .copied()
            .unwrap_or(0)
    }

    #[inline(always)]
    pub(super) fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline(always)]
    pub(super) fn origin(&self) -> Origin {
        Origin::at(self.position)
    }

    pub(super) fn seek(&mut self, position: usize) {
        self.position = position;
        self.skip_trivia();
    }

    /// Steps over a token of `length` bytes, and the space after it.
    #[inline(always)]
    pub(super) fn advance(&mut self, length: usize) {
        self.position += length;
        self.position += usize::from(self.peek() == b' ');
        if is(self.peek(), TRIVIA) {
            self.skip_trivia();
        }
    }

    fn skip_trivia(&mut self) {
        loop {
            let rest = self.rest();
            self.position += match rest {
                [b'\n', b' ', b' ', next, ..] if !is(*next, TRIVIA) => return self.position += 3,
                [b' ', b' ', ..] if let Some(&chunk) = rest.first_chunk() => {
                    u8x16::from_array(chunk)
                        .simd_eq(u8x16::splat(b' '))
                        .to_bitmask()
                        .trailing_ones() as usize
                }
                [b' ' | b'\t' | b'\r' | b'\n', ..] => 1,
                [b';', ..] => memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
                [b'/', b'*', comment @ ..] => match memchr::memmem::find(comment, b"*/") {
                    Some(length) => length + 4,
                    None => return,
                },
                _ => return,
            };
        }
    }

    #[cold]
    pub(super) fn fail<T>(&self, cause: impl Into<String>) -> Parsed<T> {
        Err(Fault::new(self.origin(), cause))
    }

    #[cold]
    pub(super) fn expected<T>(&self, what: &str) -> Parsed<T> {
        match self.rest() {
            [] => self.fail(format!("expected {what}, but the file ends")),
            [b'/', b'*', ..] => self.fail("this comment is never closed"),
            _ => self.fail(format!("expected {what}")),
        }
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.peek() == punctuation;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub(super) fn expect(&mut self, punctuation: u8) -> Parsed<()> {
        if self.eat(punctuation) {
            Ok(())
        } else {
            self.missing(punctuation)
        }
    }

    #[cold]
    fn missing(&self, punctuation: u8) -> Parsed<()> {
        self.expected(&format!("'{}'", punctuation as char))
    }

    #[inline(always)]
    pub(super) fn at_word(&self, word: &'static str) -> bool {
        self.rest().starts_with(word.as_bytes()) && !is(self.peek_at(word.len()), WORD)
    }

    #[inline(always)]
    pub(super) fn eat_word(&mut self, word: &'static str) -> bool {
        let found = self.at_word(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    /// Like `eat_word`, where the next statement could start with a label of that name.
    #[inline(always)]
    pub(super) fn eat_trailing_word(&mut self, word: &'static str) -> bool {
        self.at_word(word) && !self.at_label() && self.eat_word(word)
    }

    #[inline]
    pub(super) fn at_label(&self) -> bool {
        self.peek_at(run_length::<NAME>(self.rest())) == b':'
    }

    #[inline(always)]
    pub(super) fn expect_word(&mut self, word: &'static str) -> Parsed<()> {
        if self.eat_word(word) {
            Ok(())
        } else {
            self.missing_word(word)
        }
    }

    #[cold]
    fn missing_word(&self, word: &str) -> Parsed<()> {
        self.expected(&format!("'{word}'"))
    }

    /// The keyword at the cursor; empty if there is none.
    #[inline(always)]
    pub(super) fn peek_word(&self) -> Word<'a> {
        Word::prefix(self.rest(), run_length::<WORD>(self.rest()))
    }

    /// Takes the word at the cursor if `recognize` makes something of it.
    #[inline(always)]
    pub(super) fn take_word<T>(
        &mut self,
        recognize: impl FnOnce(Word<'a>) -> Option<T>,
    ) -> Option<T> {
        let word = self.peek_word();
        let found = if word.text.is_empty() {
            None
        } else {
            recognize(word)
        };
        if found.is_some() {
            self.advance(word.text.len());
        }
        found
    }

    #[inline(always)]
    pub(super) fn keyword<K: Keyword>(&mut self) -> Option<K> {
        self.take_word(K::from_word)
    }

    #[inline(always)]
    pub(super) fn expect_keyword<K: Keyword>(&mut self, what: &str) -> Parsed<K> {
        self.keyword().map_or_else(|| self.expected(what), Ok)
    }

    /// The digits `skip` bytes on, if there are any and they fit: their value, and where they end.
    #[inline(always)]
    pub(super) fn peek_digits(&self, skip: usize) -> Option<(u64, usize)> {
        // Up to seven digits are converted at once, without a branch on how many there are.
        if let Some(&chunk) = self.rest().get(skip..)?.first_chunk::<8>() {
            let digits = u64::from_le_bytes(chunk) ^ 0x3030_3030_3030_3030;
            let others =
                (digits | digits.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080;
            let count = others.trailing_zeros() as usize / 8;
            if count < 8 {
                let digits = digits.checked_shl(64 - 8 * count as u32)?;
                let pairs = (digits.wrapping_mul(2561) >> 8) & 0x00ff_00ff_00ff_00ff;
                let quads = (pairs.wrapping_mul(6_553_601) >> 16) & 0x0000_ffff_0000_ffff;
                return Some((quads.wrapping_mul(42_949_672_960_001) >> 32, skip + count));
            }
        }
        self.peek_many_digits(skip)
    }

    fn peek_many_digits(&self, skip: usize) -> Option<(u64, usize)> {
        let digits = self.rest()[skip..]
            .iter()
            .take_while(|&&byte| is(byte, DIGIT));
        let add = |(value, end): (u64, usize), digit: &u8| {
            Some((
                value.checked_mul(10)?.checked_add((digit - b'0').into())?,
                end + 1,
            ))
        };
        { digits }
            .try_fold((0, skip), add)
            .filter(|found| found.1 > skip)
    }

    #[inline]
    pub(super) fn unsigned(&mut self) -> Parsed<u64> {
        match self.peek_digits(0) {
            Some((value, end)) => {
                self.advance(end);
                Ok(value)
            }
            None if is(self.peek(), DIGIT) => self.fail("the number does not fit in 64 bits"),
            None => {
                let hex = |word: Word| {
                    u64::from_str_radix(str::from_utf8(word.text.strip_prefix(b"u0x")?).ok()?, 16)
                        .ok()
                };
                self.take_word(hex)
                    .map_or_else(|| self.expected("an unsigned number"), Ok)
            }
        }
    }

    #[inline]
    pub(super) fn unsigned_to(&mut self, max: u64) -> Parsed<u64> {
        let start = *self;
        let value = self.unsigned()?;
        if value <= max {
            Ok(value)
        } else {
            start.fail(format!("the number is too large: the limit here is {max}"))
        }
    }

    #[inline]
    pub(super) fn u32(&mut self) -> Parsed<u32> {
        Ok(self.unsigned_to(u32::MAX.into())? as u32)
    }

    pub(super) fn signed(&mut self) -> Parsed<i64> {
        let start = *self;
        let negative = self.peek() == b'-';
        self.position += usize::from(negative);
        let magnitude = i128::from(self.unsigned()?);
        i64::try_from(if negative { -magnitude } else { magnitude })
            .or_else(|_| start.fail("the number does not fit in 64 bits"))
    }

    /// A string in quotes, with its escapes decoded.
    #[inline]
    pub(super) fn string(&mut self) -> Parsed<Cow<'a, [u8]>> {
        let Some(rest) = self.rest().strip_prefix(b"\"") else {
            return self.expected("a string");
        };
        let first = memchr::memchr2(b'"', b'\\', rest);
        let escaped = first.is_some_and(|first| rest[first] == b'\\');
        let Some(length) = (if escaped {
            memchr::memchr(b'"', rest)
        } else {
            first
        }) else {
            return self.fail("this string is never closed");
        };
        self.advance(length + 2);
        Ok(if escaped {
            unescape(&rest[..length]).into()
        } else {
            rest[..length].into()
        })
    }

    /// A sigil, then a number or a name.
    #[inline(always)]
    pub(super) fn id(&mut self) -> Parsed<Id<'a>> {
        match self.peek_digits(1) {
            Some((number @ ..0xffff_ffff, end)) => {
                self.advance(end);
                Ok(Id::Number(number as u32))
            }
            _ => self.name().map(Id::Name),
        }
    }

    /// A sigil, then a name.
    #[inline]
    pub(super) fn name(&mut self) -> Parsed<Cow<'a, [u8]>> {
        if self.peek_at(1) == b'"' {
            self.position += 1;
            return self.quoted_name();
        }
        let rest = self.rest().get(1..).unwrap_or_default();
        let name = &rest[..run_length::<NAME>(rest)];
        if name.first().is_none_or(u8::is_ascii_digit) {
            return self.expected("a name, or a number below 2^32");
        }
        self.advance(1 + name.len());
        Ok(name.into())
    }

    pub(super) fn quoted_name(&mut self) -> Parsed<Cow<'a, [u8]>> {
        let (start, name) = (*self, self.string()?);
        if memchr::memchr(0, &name).is_some() {
            start.fail("a name cannot contain a zero byte")
        } else {
            Ok(name)
        }
    }

    /// A `!`, then a name in which escapes may occur.
    pub(super) fn metadata_name(&mut self) -> Parsed<Cow<'a, [u8]>> {
        let rest = self.rest().strip_prefix(b"!").unwrap_or_default();
        let name = &rest[..rest
            .iter()
            .take_while(|&&byte| is(byte, NAME) || byte == b'\\')
            .count()];
        if name.first().is_none_or(u8::is_ascii_digit) {
            return self.expected("the name of metadata");
        }
        self.advance(1 + name.len());
        Ok(unescape(name).into())
    }

    /// Steps from an opening bracket to just after the one that matches it; to the end if none
    /// does.
    pub(super) fn skip_brackets(&mut self, open: u8, close: u8) -> bool {
        let mut depth = 0usize;
        loop {
            let is_special =
                |&byte: &u8| byte == open || byte == close || matches!(byte, b'"' | b';' | b'/');
            self.position += self
                .rest()
                .iter()
                .position(is_special)
                .unwrap_or(self.rest().len());
            match *self.rest() {
                [] => return false,
                [b'"', ref rest @ ..] => {
                    self.position +=
                        1 + memchr::memchr(b'"', rest).map_or(rest.len(), |length| length + 1)
                }
                [b';' | b'/', ..] => {
                    let start = self.position;
                    self.skip_trivia();
                    self.position = self.position.max(start + 1);
                }
                [bracket, ..] => {
                    depth = if bracket == open {
                        depth + 1
                    } else {
                        depth.saturating_sub(1)
                    };
                    self.position += 1;
                    if depth == 0 {
                        return true;
                    }
                }
            }
        }
    }
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    const HEX: [u8; 256] = {
        let (mut digits, mut byte) = ([0xff; 256], 0);
        while byte < 128 {
            if let Some(digit) = (byte as u8 as char).to_digit(16) {
                digits[byte] = digit as u8;
            }
            byte += 1;
        }
        digits
    };
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let byte;
        (byte, text) = match *text {
            [b'\\', high, low, ref rest @ ..] if HEX[high as usize] | HEX[low as usize] < 16 => {
                (HEX[high as usize] << 4 | HEX[low as usize], rest)
            }
            [byte @ b'\\', b'\\', ref rest @ ..] | [byte, ref rest @ ..] => (byte, rest),
            [] => return bytes,
        };
        bytes.push(byte);
    }
}
