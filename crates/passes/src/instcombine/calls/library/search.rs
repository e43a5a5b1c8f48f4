//! Searches in constant strings and bytes.

use planish_ir::{IntPredicate, Value};
use planish_target::LibFunction;

use crate::instcombine::{Combiner, Rewrite};
use planish_analysis::constant_strings::{MAX_BYTES, bytes_up_to, exact_bytes, string};

fn find_byte(bytes: &[u8], wanted: u8, from_end: bool) -> Option<usize> {
    if from_end {
        bytes.iter().rposition(|&byte| byte == wanted)
    } else {
        bytes.iter().position(|&byte| byte == wanted)
    }
}

fn is_empty(text: &Option<Vec<u8>>) -> bool {
    text.as_ref().is_some_and(Vec::is_empty)
}

impl Combiner<'_, '_> {
    /// The address of what a search found, or null.
    fn found(&mut self, start: Value, position: Option<usize>) -> Value {
        match position {
            Some(position) => self.address_at(start, position),
            None => self.module.zero(self.f.op(self.at).ty),
        }
    }

    /// ```text
    /// strchr("abc", 'b')      "abc" + 1
    /// ```
    pub(super) fn search_character(
        &mut self,
        from_end: bool,
        start: Value,
        wanted: Value,
    ) -> Rewrite {
        let wanted = self.module.as_i64(wanted)? as u8;
        let mut bytes = string(self.module, start)?;
        // The terminator can be found too.
        bytes.push(0);
        Some(self.found(start, find_byte(&bytes, wanted, from_end)))
    }

    /// ```text
    /// memchr("abc", 'b', 3)   "abc" + 1
    /// memchr("abc", 'b', n)   n <= 1 ? NULL : "abc" + 1
    /// ```
    pub(super) fn search_bytes(
        &mut self,
        from_end: bool,
        start: Value,
        wanted: Value,
        length: Value,
    ) -> Rewrite {
        let known_length = self.module.as_u64(length);
        if known_length == Some(0) {
            return Some(self.found(start, None));
        }
        let wanted = self.module.as_i64(wanted)? as u8;
        let bytes = match known_length {
            Some(length) if from_end => exact_bytes(self.module, start, length)?,
            // A search from the start stops at the first match, so its length may be more than
            // there is.
            _ => bytes_up_to(self.module, start, known_length.unwrap_or(u64::MAX))
                .filter(|bytes| (bytes.len() as u64) < MAX_BYTES)?,
        };
        let position = find_byte(&bytes, wanted, from_end);
        let (None, Some(position)) = (known_length, position) else {
            return Some(self.found(start, position));
        };
        // Which of several matches is the last depends on the length.
        if find_byte(&bytes, wanted, false) != Some(position) {
            return None;
        }
        let is_short = self.icmp(
            IntPredicate::Ule,
            length,
            self.module.int(self.ty(length), position as i64),
        );
        let (missed, found) = (self.found(start, None), self.address_at(start, position));
        Some(self.build().select(is_short, missed, found))
    }

    /// ```text
    /// strstr(s, "")           s
    /// strstr("abc", "bc")     "abc" + 1
    /// ```
    pub(super) fn search_substring(&mut self, start: Value, pattern: Value) -> Rewrite {
        let wanted = string(self.module, pattern);
        if start == pattern || is_empty(&wanted) {
            return Some(start);
        }
        let (text, wanted) = (string(self.module, start)?, wanted?);
        let position = text
            .windows(wanted.len())
            .position(|window| window == wanted);
        Some(self.found(start, position))
    }

    /// ```text
    /// strspn("aab", "a")      2
    /// strpbrk("abc", "cb")    "abc" + 1
    /// ```
    pub(super) fn search_set(
        &mut self,
        function: LibFunction,
        start: Value,
        set: Value,
    ) -> Rewrite {
        let (text, set) = (string(self.module, start), string(self.module, set));
        if function == LibFunction::Strpbrk {
            if is_empty(&text) || is_empty(&set) {
                return Some(self.found(start, None));
            }
            let (text, set) = (text?, set?);
            return Some(self.found(start, text.iter().position(|byte| set.contains(byte))));
        }
        let counts_members = function == LibFunction::Strspn;
        if is_empty(&text) || counts_members && is_empty(&set) {
            return Some(self.number(0));
        }
        let (text, set) = (text?, set?);
        let length = text
            .iter()
            .take_while(|byte| set.contains(byte) == counts_members)
            .count();
        Some(self.number(length as i64))
    }
}
