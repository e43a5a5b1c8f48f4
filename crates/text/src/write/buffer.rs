//! Appending text to a byte vector, quickly.

use crate::spelling::{NAME, is, run_length};

/// Up to 15 bytes of text, which are copied with one move whatever their length.
#[derive(Clone, Copy, Default)]
pub(super) struct Short([u8; 16]);

impl Short {
    /// Empty if `text` is too long.
    #[inline]
    pub(super) const fn new(text: &[u8]) -> Short {
        let mut bytes = [0; 16];
        if text.len() < 16 {
            bytes.split_at_mut(text.len()).0.copy_from_slice(text);
            bytes[15] = text.len() as u8;
        }
        Short(bytes)
    }

    /// `%name`, or empty if that is too long; `None` if the name may need quotes.
    #[inline]
    pub(super) fn plain_name(name: &[u8]) -> Option<Short> {
        if name.len() > 14 {
            return Some(Short::default());
        }
        let add = |(text, is_plain): (u128, bool), &byte: &u8| {
            (
                text << 8 | u128::from(byte),
                is_plain & is(byte, NAME) & (byte != b'$'),
            )
        };
        let (text, is_plain) = name
            .iter()
            .rev()
            .fold((0, !name.first()?.is_ascii_digit()), add);
        is_plain.then(|| {
            Short((text << 8 | u128::from(b'%') | (name.len() as u128 + 1) << 120).to_le_bytes())
        })
    }

    /// `sigil`, unless it is zero, and then the digits.
    #[inline]
    pub(super) fn number(sigil: u8, number: u32) -> Short {
        let (mut text, mut length) = match number {
            0..100_000_000 => digits(number),
            _ => {
                let long = Short::new(itoa::Buffer::new().format(number).as_bytes()).0;
                (u128::from_le_bytes(long) << 8 >> 8, long[15].into())
            }
        };
        if sigil != 0 {
            (text, length) = (text << 8 | u128::from(sigil), length + 1);
        }
        Short((text | u128::from(length) << 120).to_le_bytes())
    }

    #[inline]
    pub(super) fn is_empty(self) -> bool {
        self.0[15] == 0
    }
}

/// Up to eight digits, first one lowest, and their number. Each step halves all groups of digits at
/// once.
#[inline]
fn digits(number: u32) -> (u128, u32) {
    let fours = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
    let high = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let pairs = (fours - 100 * high) << 16 | high;
    let high = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
    let ones = (pairs - 10 * high) << 8 | high;
    let zeros = (ones | 1 << 56).trailing_zeros() / 8;
    (
        ((ones | 0x3030_3030_3030_3030) >> (8 * zeros)).into(),
        8 - zeros,
    )
}

pub(super) trait Buffer {
    fn put(&mut self, text: impl AsRef<[u8]>);
    fn put_short(&mut self, text: Short);
    fn put_unsigned(&mut self, number: u64);
    fn put_signed(&mut self, number: i64);
    /// With `\XX` for whatever is not printable ASCII, or is a quote.
    fn put_escaped(&mut self, text: &[u8]);
    fn put_quoted(&mut self, text: &[u8]);
    /// A name after its sigil: in quotes if it needs them.
    fn put_name(&mut self, name: &[u8]);
    /// The name of named metadata or of an attachment, which is escaped and never quoted.
    fn put_metadata_name(&mut self, name: &[u8]);
    /// A word and a space, unless the word is empty.
    fn put_word(&mut self, word: &str);
}

fn escape(byte: u8) -> [u8; 3] {
    let digit = |nibble: u8| b"0123456789ABCDEF"[nibble as usize];
    [b'\\', digit(byte >> 4), digit(byte & 15)]
}

impl Buffer for Vec<u8> {
    #[inline(always)]
    fn put(&mut self, text: impl AsRef<[u8]>) {
        self.extend_from_slice(text.as_ref());
    }

    #[inline(always)]
    fn put_short(&mut self, text: Short) {
        let end = self.len() + usize::from(text.0[15]);
        self.extend_from_slice(&text.0);
        self.truncate(end);
    }

    #[inline]
    fn put_unsigned(&mut self, number: u64) {
        match u32::try_from(number) {
            Ok(small) => self.put_short(Short::number(0, small)),
            Err(_) => self.put(itoa::Buffer::new().format(number)),
        }
    }

    #[inline]
    fn put_signed(&mut self, number: i64) {
        if number < 0 {
            self.push(b'-');
        }
        self.put_unsigned(number.unsigned_abs());
    }

    fn put_escaped(&mut self, text: &[u8]) {
        let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) & (byte != b'"') & (byte != b'\\');
        for chunk in text.chunks(32) {
            if chunk
                .iter()
                .fold(true, |plain, &byte| plain & is_plain(byte))
            {
                self.put(chunk);
                continue;
            }
            for &byte in chunk {
                match byte {
                    b'\\' => self.put("\\\\"),
                    _ if is_plain(byte) => self.push(byte),
                    _ => self.put(escape(byte)),
                }
            }
        }
    }

    fn put_quoted(&mut self, text: &[u8]) {
        self.push(b'"');
        self.put_escaped(text);
        self.push(b'"');
    }

    fn put_name(&mut self, name: &[u8]) {
        let starts_well = name.first().is_some_and(|first| !first.is_ascii_digit());
        if starts_well && run_length::<NAME>(name) == name.len() && !name.contains(&b'$') {
            self.put(name)
        } else {
            self.put_quoted(name)
        }
    }

    fn put_metadata_name(&mut self, name: &[u8]) {
        for (index, &byte) in name.iter().enumerate() {
            if is(byte, NAME) && (index > 0 || !byte.is_ascii_digit()) {
                self.push(byte)
            } else {
                self.put(escape(byte))
            }
        }
    }

    fn put_word(&mut self, word: &str) {
        if !word.is_empty() {
            self.put(word);
            self.push(b' ');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_spelled_in_decimal() {
        for number in (0..20_000).chain((0..u32::MAX).step_by(99_991)).chain([
            99_999_999,
            100_000_000,
            u32::MAX,
        ]) {
            let mut out = Vec::new();
            out.put_short(Short::number(b'%', number));
            assert_eq!(out, format!("%{number}").as_bytes());
        }
    }
}
