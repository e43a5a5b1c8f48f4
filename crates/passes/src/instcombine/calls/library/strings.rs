//! Lengths and comparisons of strings and bytes.

use planish_ir::{Align, Flags, InstId, IntPredicate, Intrinsic, Opcode, Type, Value};
use planish_target::LibFunction;

use crate::instcombine::{Combiner, Rewrite};
use planish_analysis::constant_strings::{bytes_up_to, exact_bytes, string_up_to};

/// The most uses of a result that are looked at.
const MAX_TESTS: usize = 8;

impl Combiner<'_, '_> {
    /// The first byte at an address, as a number of the visited call's type.
    fn first_byte(&mut self, pointer: Value) -> Value {
        let ty = self.f.op(self.at).ty;
        let byte = self.build().load(Type::I8, pointer, Align::ONE);
        self.build().cast(Opcode::ZExt, byte.into(), ty)
    }

    /// Whether the visited call's result is only compared with zero for equality.
    fn is_only_tested(&self) -> bool {
        let is_test = |user: InstId| {
            self.f.opcode(user) == Opcode::ICmp
                && self.f.op(user).int_predicate().is_equality()
                && self.module.is_zero(self.f.operand(user, 1))
        };
        self.f.use_count(self.at) <= MAX_TESTS && self.f.users(self.at).all(is_test)
    }

    /// ```text
    /// strlen("abc")           3
    /// strnlen("abc", n)       umin(3, n)
    /// strlen(s) == 0          *s == 0
    /// ```
    pub(super) fn length(
        &mut self,
        function: LibFunction,
        string: Value,
        limit: Option<Value>,
    ) -> Rewrite {
        let character_size = if function == LibFunction::Wcslen {
            self.wide_character_size()?
        } else {
            1
        };
        let reads_something = limit.is_none_or(|limit| self.is_non_zero(limit));
        if let Some(length) = self.whole_length(string, character_size, reads_something) {
            return Some(match limit {
                Some(limit) => self.build().apply(Intrinsic::UMin, &[length, limit]),
                None => length,
            });
        }
        match limit.and_then(|limit| self.module.as_u64(limit)) {
            Some(0) => Some(self.number(0)),
            Some(limit) if let Some(text) = string_up_to(self.module, string, limit) => {
                Some(self.number(text.len() as i64))
            }
            _ if character_size == 1 && reads_something && self.is_only_tested() => {
                Some(self.first_byte(string))
            }
            _ => None,
        }
    }

    fn wide_character_size(&self) -> Option<usize> {
        let size = self
            .module
            .as_md_u64(self.module.module_flag("wchar_size")?)?;
        matches!(size, 2 | 4).then_some(size as usize)
    }

    /// The length of a constant string, or of a choice between two.
    fn whole_length(
        &mut self,
        string: Value,
        character_size: usize,
        is_read: bool,
    ) -> Option<Value> {
        let length_of = |pointer: Value| {
            let bytes = bytes_up_to(self.module, pointer, u64::MAX)?;
            let is_terminator = |character: &[u8]| character.iter().all(|&byte| byte == 0);
            let length = bytes.chunks_exact(character_size).position(is_terminator)?;
            Some(self.number(length as i64))
        };
        let Some([condition, first, second]) = self.parts(string, Opcode::Select) else {
            return length_of(string);
        };
        // A pointer that is not read may be poison.
        if !is_read && !self.never_poison(condition) {
            return None;
        }
        let (first, second) = (length_of(first)?, length_of(second)?);
        Some(self.select_like(string.as_local()?, first, second))
    }

    /// ```text
    /// strcmp("a", "b")        -1
    /// strcmp(s, "")           *s - 0
    /// memcmp(p, q, 1)         *p - *q
    /// ```
    pub(super) fn comparison(&mut self, function: LibFunction, args: &[Value]) -> Rewrite {
        let (left, right) = (args[0], args[1]);
        if left == right {
            return Some(self.number(0));
        }
        let limit = match args.get(2) {
            Some(&limit) => self.module.as_u64(limit)?,
            None => u64::MAX,
        };
        if limit == 0 {
            return Some(self.number(0));
        }
        let stops_at_zero = matches!(function, LibFunction::Strcmp | LibFunction::Strncmp);
        let read = if stops_at_zero {
            string_up_to
        } else {
            exact_bytes
        };
        let known = [left, right].map(|pointer| read(self.module, pointer, limit));
        if let [Some(left), Some(right)] = &known {
            return Some(self.number(left.cmp(right) as i64));
        }
        if limit == 1 || known.iter().flatten().any(Vec::is_empty) {
            let (left, right) = (self.first_byte(left), self.first_byte(right));
            return Some(self.binary_with(Opcode::Sub, Flags::NSW, left, right));
        }
        if stops_at_zero {
            return None;
        }
        self.compare_words([left, right], known.map(|bytes| bytes.is_some()), limit)
    }

    /// ```text
    /// memcmp(p, "abcd", 4) == 0       *(int *)p == 0x64636261
    /// ```
    ///
    /// Unaligned loads may be slow, so those stay calls.
    fn compare_words(
        &mut self,
        pointers: [Value; 2],
        is_constant: [bool; 2],
        size: u64,
    ) -> Rewrite {
        if size > 8
            || !self.module.layout().is_native_width(8 * size as u32)
            || !self.is_only_tested()
        {
            return None;
        }
        let word = Type::int(8 * size as u32);
        let wanted = self.module.preferred_align(word);
        let alignments =
            pointers.map(|pointer| self.facts.alignment(self.f, pointer, self.at).min(wanted));
        if !(0..2).all(|side| is_constant[side] || alignments[side] == wanted) {
            return None;
        }
        let [left, right] = [0, 1].map(|side| {
            self.build()
                .load(word, pointers[side], alignments[side])
                .into()
        });
        let differ = self.icmp(IntPredicate::Ne, left, right);
        let ty = self.f.op(self.at).ty;
        Some(self.build().cast(Opcode::ZExt, differ, ty))
    }
}
