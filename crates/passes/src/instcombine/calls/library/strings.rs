//! Lengths and comparisons of strings and bytes.

use planish_analysis::constant_strings::{bytes_up_to, exact_bytes, string_up_to};
use planish_ir::{Align, Flags, InstId, IntPredicate, Intrinsic, Opcode, Type, Value};
use planish_target::LibFunction;

use crate::instcombine::{Combiner, Rewrite};

/// The most uses of a result that are looked at.
const MAX_TESTS: usize = 8;
/// The longest `memcmp` that becomes a comparison of integers.
const MAX_WORD_BYTES: u64 = 8;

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
    pub(super) fn string_length(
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
        // A pointer that is not read may be poison, and its length would be too.
        let is_defined = || match self.source(string, Opcode::Select) {
            Some(condition) => self.never_poison(condition),
            None => true,
        };
        if (reads_something || is_defined())
            && let Some(length) = self.whole_length(string, character_size)
        {
            return Some(match limit {
                Some(limit) => self.build().apply(Intrinsic::UMin, &[length, limit]),
                None => length,
            });
        }
        match limit.and_then(|limit| self.module.as_u64(limit)) {
            Some(0) => Some(self.int_result(0)),
            Some(limit) if let Some(text) = string_up_to(self.module, string, limit) => {
                Some(self.int_result(text.len() as i64))
            }
            _ if character_size == 1 && reads_something && self.is_only_tested() => {
                Some(self.first_byte(string))
            }
            _ => None,
        }
    }

    fn wide_character_size(&self) -> Option<usize> {
        let flag = self.module.module_flag("wchar_size")?;
        let size = self.module.as_md_u64(flag)?;
        matches!(size, 2 | 4).then_some(size as usize)
    }

    /// The length of a constant string, or of a choice between two.
    fn whole_length(&mut self, string: Value, character_size: usize) -> Option<Value> {
        let length_of = |pointer: Value| {
            let bytes = bytes_up_to(self.module, pointer, u64::MAX)?;
            let is_terminator = |character: &[u8]| character.iter().all(|&byte| byte == 0);
            let length = bytes.chunks_exact(character_size).position(is_terminator)?;
            Some(self.int_result(length as i64))
        };
        let Some([_, first, second]) = self.parts(string, Opcode::Select) else {
            return length_of(string);
        };
        let first = length_of(first)?;
        let second = length_of(second)?;
        Some(self.select_like(string.as_local()?, first, second))
    }

    /// ```text
    /// strcmp("a", "b")        -1
    /// strcmp(s, "")           *s - 0
    /// memcmp(p, q, 1)         *p - *q
    /// ```
    pub(super) fn compare_bytes(&mut self, function: LibFunction, args: &[Value]) -> Rewrite {
        let &[left, right] = args.first_chunk()?;
        if left == right {
            return Some(self.int_result(0));
        }
        let limit = match args.get(2) {
            Some(&limit) => self.module.as_u64(limit)?,
            None => u64::MAX,
        };
        if limit == 0 {
            return Some(self.int_result(0));
        }
        let stops_at_zero = matches!(function, LibFunction::Strcmp | LibFunction::Strncmp);
        let known = [left, right].map(|pointer| {
            if stops_at_zero {
                string_up_to(self.module, pointer, limit)
            } else {
                exact_bytes(self.module, pointer, limit)
            }
        });
        if let [Some(left), Some(right)] = &known {
            return Some(self.int_result(left.cmp(right) as i64));
        }
        if limit == 1 || known.iter().flatten().any(Vec::is_empty) {
            let left = self.first_byte(left);
            let right = self.first_byte(right);
            return Some(self.binary_with(Opcode::Sub, Flags::NSW, left, right));
        }
        if stops_at_zero {
            return None;
        }
        self.compare_words(left, right, limit)
    }

    /// ```text
    /// memcmp(p, "abcd", 4) == 0       *(int *)p == 0x64636261
    /// ```
    ///
    /// Unaligned loads may be slow, so those stay calls.
    fn compare_words(&mut self, left: Value, right: Value, size: u64) -> Rewrite {
        let is_word =
            size <= MAX_WORD_BYTES && self.module.layout().is_native_width(8 * size as u32);
        if !is_word || !self.is_only_tested() {
            return None;
        }
        let word = Type::int(8 * size as u32);
        let wanted = self.module.preferred_align(word);
        let usable_alignment = |pointer: Value| {
            let align = self.facts.alignment(self.f, pointer, self.at).min(wanted);
            let folds = exact_bytes(self.module, pointer, size).is_some();
            (folds || align == wanted).then_some(align)
        };
        let left_align = usable_alignment(left)?;
        let right_align = usable_alignment(right)?;

        let left = self.build().load(word, left, left_align);
        let right = self.build().load(word, right, right_align);
        let differ = self.icmp(IntPredicate::Ne, left.into(), right.into());
        let ty = self.f.op(self.at).ty;
        Some(self.build().cast(Opcode::ZExt, differ, ty))
    }
}
