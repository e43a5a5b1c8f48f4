//! Searches in constant strings and bytes.

use planish_analysis::constant_strings::{MAX_BYTES, bytes_up_to, exact_bytes, string};
use planish_ir::{IntPredicate, Value};
use planish_target::LibFunction;

use crate::instcombine::{Combiner, Rewrite};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

fn find_byte(bytes: &[u8], wanted: u8, direction: Direction) -> Option<usize> {
    match direction {
        Direction::Forward => bytes.iter().position(|&byte| byte == wanted),
        Direction::Backward => bytes.iter().rposition(|&byte| byte == wanted),
    }
}

/// Whether a string is known, and empty.
fn is_empty(text: &Option<Vec<u8>>) -> bool {
    text.as_ref().is_some_and(Vec::is_empty)
}

impl Combiner<'_, '_> {
    /// The address of what a search found, or null.
    fn search_result(&mut self, start: Value, position: Option<usize>) -> Value {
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
        direction: Direction,
        start: Value,
        wanted: Value,
    ) -> Rewrite {
        let wanted = self.module.as_i64(wanted)? as u8;
        let mut bytes = string(self.module, start)?;
        // The terminator can be found too.
        bytes.push(0);
        Some(self.search_result(start, find_byte(&bytes, wanted, direction)))
    }

    /// ```text
    /// memchr("abc", 'b', 3)   "abc" + 1
    /// memchr("abc", 'b', n)   n <= 1 ? NULL : "abc" + 1
    /// ```
    pub(super) fn search_bytes(
        &mut self,
        direction: Direction,
        start: Value,
        wanted: Value,
        length: Value,
    ) -> Rewrite {
        let known_length = self.module.as_u64(length);
        if known_length == Some(0) {
            return Some(self.search_result(start, None));
        }
        let wanted = self.module.as_i64(wanted)? as u8;
        let bytes = match (known_length, direction) {
            (Some(length), Direction::Backward) => exact_bytes(self.module, start, length)?,
            // A search from the start stops at the first match, so its length may be more than
            // there is.
            _ => bytes_up_to(self.module, start, known_length.unwrap_or(u64::MAX))?,
        };
        let may_be_cut_off = bytes.len() as u64 == MAX_BYTES;
        if may_be_cut_off {
            return None;
        }
        let position = find_byte(&bytes, wanted, direction);
        let (None, Some(position)) = (known_length, position) else {
            return Some(self.search_result(start, position));
        };
        // Which of several matches is the last depends on the length.
        if find_byte(&bytes, wanted, Direction::Forward) != Some(position) {
            return None;
        }
        let distance = self.module.int(self.ty(length), position as i64);
        let is_short = self.icmp(IntPredicate::Ule, length, distance);
        let missed = self.search_result(start, None);
        let found = self.address_at(start, position);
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
        let wanted = wanted?;
        let text = string(self.module, start)?;
        let position = text
            .windows(wanted.len())
            .position(|window| window == wanted);
        Some(self.search_result(start, position))
    }

    /// ```text
    /// strpbrk("abc", "cb")    "abc" + 1
    /// ```
    pub(super) fn search_any_of(&mut self, start: Value, set: Value) -> Rewrite {
        let text = string(self.module, start);
        let set = string(self.module, set);
        if is_empty(&text) || is_empty(&set) {
            return Some(self.search_result(start, None));
        }
        let set = set?;
        let position = text?.iter().position(|byte| set.contains(byte));
        Some(self.search_result(start, position))
    }

    /// ```text
    /// strspn("aab", "a")      2
    /// strcspn("aab", "b")     2
    /// ```
    pub(super) fn span_length(&self, function: LibFunction, start: Value, set: Value) -> Rewrite {
        let text = string(self.module, start);
        let set = string(self.module, set);
        let counts_members = function == LibFunction::Strspn;
        if is_empty(&text) || (counts_members && is_empty(&set)) {
            return Some(self.int_result(0));
        }
        let set = set?;
        let is_counted = |byte: &u8| set.contains(byte) == counts_members;
        let length = text?.into_iter().take_while(is_counted).count();
        Some(self.int_result(length as i64))
    }
}
