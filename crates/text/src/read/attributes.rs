//! Attributes and calling conventions, with their older spellings.

use planish_ir::keyword::{Keyword, Names, Word};
use planish_ir::{
    Align, AllocKind, Attr, AttrSet, AttrUse, Attrs, CallingConv, Captured, Captures, FpClass,
    MemoryEffects, RetiredAttr, Type,
};
use smallvec::SmallVec;

use super::cursor::Parsed;
use super::marks::Spelling;
use super::parser::{Parser, fail};

/// The `#N`s after a function or a call.
pub(super) type Groups = SmallVec<[u32; 2]>;

impl Parser<'_, '_> {
    #[inline]
    pub(super) fn calling_convention(&mut self) -> Parsed<CallingConv> {
        // Most calls have none, and go straight on to one of these.
        if self.at_word("void")
            || self.at_word("noundef")
            || self.at_word("ptr")
            || self.peek_at(1).is_ascii_digit() && self.peek() == b'i'
        {
            return Ok(CallingConv::C);
        }
        let number = self.take_word(|word| match word.text {
            [b'c', b'c', digits @ ..] if digits.first().is_some_and(u8::is_ascii_digit) => {
                str::from_utf8(digits).ok()?.parse().ok()
            }
            name => CallingConv::NAMES.number(name),
        });
        let number = match number {
            Some(number) => number.into(),
            None if self.eat_old_word("x86_64_win64cc", "win64cc") => 79,
            None if self.eat_old_word("webkit_jscc", "cc 12") => 12,
            None if self.eat_word("cc") => self.unsigned()?,
            None if self.eat_word("riscv_vls_cc") => {
                let bits = if self.peek() == b'(' {
                    self.parenthesized(|this| this.u32())?
                } else {
                    128
                };
                if !bits.is_power_of_two() || !(32..=65536).contains(&bits) {
                    return self.fail("the vector length is a power of two from 32 to 65536");
                }
                u64::from(CallingConv::RISCV_VLS.0) + u64::from(bits.ilog2() - 5)
            }
            None => 0,
        };
        if number > CallingConv::MAX.into() {
            self.fail("there is no calling convention with this number")
        } else {
            Ok(CallingConv(number as u16))
        }
    }

    /// The number after `align`.
    #[inline]
    pub(super) fn alignment(&mut self) -> Parsed<Align> {
        let origin = self.origin();
        Align::new(self.unsigned()?).map_or_else(
            || fail(origin, "an alignment is a power of two, up to 2^32"),
            Ok,
        )
    }

    /// The number after `align`, where old text may say zero for none.
    #[inline]
    pub(super) fn optional_alignment(&mut self) -> Parsed<Option<Align>> {
        if !self.eat_word("0") {
            return self.alignment().map(Some);
        }
        self.mark_outdated();
        Ok(None)
    }

    /// The attributes of a parameter, an argument or a result. `pointee` is that of a typed
    /// pointer.
    #[inline]
    pub(super) fn value_attributes(
        &mut self,
        place: AttrUse,
        pointee: Option<Type>,
    ) -> Parsed<AttrSet> {
        if !self.peek().is_ascii_lowercase() && self.peek() != b'"' {
            return Ok(AttrSet::EMPTY);
        }
        if self.rest().starts_with(b"noundef %") {
            self.position += "noundef ".len();
            let intern = || {
                self.module
                    .change_attrs(AttrSet::EMPTY, |attrs| attrs.add(Attr::NoUndef))
            };
            return Ok(*self.only_noundef.get_or_insert_with(intern));
        }
        self.attribute_run(place, pointee)
    }

    /// The same few runs of attributes stand before most arguments, so each is parsed once.
    fn attribute_run(&mut self, place: AttrUse, pointee: Option<Type>) -> Parsed<AttrSet> {
        let rest = self.rest();
        let window = &rest[..rest.len().min(160)];
        let is_enclosed = |end: usize| {
            memchr::memrchr2(b'(', b')', &window[..end]).is_some_and(|last| window[last] == b'(')
        };
        let length = memchr::memchr3_iter(b'%', b'@', b',', window)
            .find(|&end| window[end] != b',' || !is_enclosed(end));
        let key = length
            .filter(|_| pointee.is_none())
            .map(|length| (&rest[..=length], place == AttrUse::PARAM));
        if let Some(&(set, length)) = key.and_then(|key| self.attribute_runs.get(&key)) {
            self.position += length;
            return Ok(set);
        }
        let (start, mut attrs) = (self.position, Attrs::default());
        while self.attribute(&mut attrs, place, pointee)? {}
        let (set, length) = (self.module.attr_set(&attrs), self.position - start);
        if let Some(key) = key.filter(|key| length < key.0.len()) {
            self.attribute_runs.insert(key, (set, length));
        }
        Ok(set)
    }

    /// The attributes after a function's parameters or a call's arguments, or in a group.
    #[inline]
    pub(super) fn function_attributes(&mut self) -> Parsed<(AttrSet, Groups)> {
        let (mut attrs, mut groups) = (Attrs::default(), Groups::new());
        loop {
            match self.peek() {
                b'#' if self.peek_at(1).is_ascii_digit() => {
                    self.position += 1;
                    groups.push(self.u32()?);
                }
                b'a'..=b'z' | b'"' if self.attribute(&mut attrs, AttrUse::FUNCTION, None)? => {}
                _ => return Ok((self.module.attr_set(&attrs), groups)),
            }
        }
    }

    /// Adds the attribute at the cursor, if there is one.
    #[inline]
    fn attribute(
        &mut self,
        attrs: &mut Attrs,
        place: AttrUse,
        pointee: Option<Type>,
    ) -> Parsed<bool> {
        if self.peek() == b'"' {
            return self.string_attribute(attrs);
        }
        let (origin, word) = (self.origin(), self.peek_word());
        let on_function = place == AttrUse::FUNCTION;
        let Some(kind) = Attr::from_word(word).filter(|_| !word.text.is_empty()) else {
            return Ok(self.retired_attribute(attrs, word, on_function));
        };
        if on_function && self.at_label() {
            return Ok(false);
        }
        self.advance(word.text.len());
        match kind {
            Attr::ReadNone if on_function => RetiredAttr::ReadNone.apply(attrs),
            Attr::ReadOnly if on_function => RetiredAttr::ReadOnly.apply(attrs),
            Attr::WriteOnly if on_function => RetiredAttr::WriteOnly.apply(attrs),
            // A function's own alignment may be written among its attributes.
            _ if !(kind.usage().contains(place) || on_function && kind == Attr::Align) => {
                let place = [
                    (AttrUse::FUNCTION, "a function"),
                    (AttrUse::PARAM, "a parameter"),
                ]
                .iter()
                .find(|entry| entry.0 == place)
                .map_or("a result", |entry| entry.1);
                return fail(
                    origin,
                    format!("'{}' does not apply to {place}", kind.name()),
                );
            }
            _ if kind.has_value() => attrs.set(kind, self.attribute_value(kind, pointee)?),
            _ => attrs.add(kind),
        }
        Ok(true)
    }

    fn string_attribute(&mut self, attrs: &mut Attrs) -> Parsed<bool> {
        let start = self.cursor;
        let key = self.string()?;
        if self.peek() == b':' {
            self.cursor = start;
            return Ok(false);
        }
        let value = if self.eat(b'=') {
            self.string()?
        } else {
            Default::default()
        };
        attrs.set_string(
            self.module,
            self.module.symbol(key),
            self.module.symbol(value),
        );
        Ok(true)
    }

    /// Adds an attribute that has been respelled or merged into others, if `word` is one.
    fn retired_attribute(&mut self, attrs: &mut Attrs, word: Word, on_function: bool) -> bool {
        let retired = RetiredAttr::from_word(word);
        if on_function == (retired == Some(RetiredAttr::NoCapture)) || self.at_label() {
            return false;
        }
        match retired {
            Some(retired) => retired.apply(attrs),
            _ => {
                let renamed = [
                    ("address_safety", Attr::SanitizeAddress),
                    ("thread_safety", Attr::SanitizeThread),
                    ("uninitialized_checks", Attr::SanitizeMemory),
                ];
                let found = renamed
                    .into_iter()
                    .find(|&(old, kind)| self.eat_old_word(old, kind.name()));
                return found.map(|(_, kind)| attrs.add(kind)).is_some()
                    || self.eat_old_word("ia_nsdialect", "");
            }
        }
        self.advance(word.text.len());
        true
    }

    fn attribute_value(&mut self, kind: Attr, pointee: Option<Type>) -> Parsed<u64> {
        if self.peek() == b'(' {
            return self.parenthesized(|this| this.attribute_arguments(kind));
        }
        match (kind, pointee) {
            (Attr::Align, _) => {
                self.eat(b'=');
                Ok(self.alignment()?.bytes())
            }
            (Attr::AlignStack, _) if self.eat(b'=') => Ok(self.alignment()?.bytes()),
            (Attr::UwTable, _) => Ok(2),
            (Attr::ByVal | Attr::StructRet | Attr::InAlloca, Some(pointee)) => {
                self.insert(self.position, Spelling::Argument(pointee));
                Ok(pointee.to_bits().into())
            }
            _ => self.expected("'('"),
        }
    }

    fn attribute_arguments(&mut self, kind: Attr) -> Parsed<u64> {
        let (origin, mut attrs) = (self.origin(), Attrs::default());
        let invalid = |cause: &str| fail(origin, cause);
        match kind {
            Attr::Align | Attr::AlignStack => Ok(self.alignment()?.bytes()),
            Attr::Dereferenceable | Attr::DereferenceableOrNull => match self.unsigned()? {
                0 => invalid("the number of bytes cannot be zero"),
                bytes => Ok(bytes),
            },
            Attr::Captures => self.captures(),
            Attr::Memory => self.memory_effects(),
            Attr::UwTable if self.eat_word("sync") => Ok(1),
            Attr::UwTable => self.expect_word("async").map(|()| 2),
            Attr::AllocSize | Attr::VscaleRange => {
                let first = self.u32()?;
                match if self.eat(b',') {
                    Some(self.u32()?)
                } else {
                    None
                } {
                    Some(second) if kind == Attr::AllocSize && second == first => {
                        invalid("the size and the count are different arguments")
                    }
                    second => Ok(u64::from(first) << 32
                        | u64::from(second.unwrap_or(if kind == Attr::AllocSize {
                            u32::MAX
                        } else {
                            first
                        }))),
                }
            }
            Attr::AllocKind => {
                let bit = |name: &[u8]| {
                    AllocKind::NAMES
                        .iter()
                        .position(|known| known.as_bytes() == name)
                        .map(|bit| 1 << bit)
                };
                let bits = self
                    .string()?
                    .split(|&byte| byte == b',')
                    .try_fold(0, |bits, name| Some(bits | bit(name)?));
                bits.map_or_else(|| invalid("unknown kind of allocation"), Ok)
            }
            Attr::NoFpClass => match if self.peek().is_ascii_digit() {
                self.unsigned()?
            } else {
                self.bit_names(&FpClass::NAMES).into()
            } {
                mask @ 1..1024 => Ok(mask),
                _ => invalid("expected classes of floats, such as 'nan inf'"),
            },
            Attr::Range => {
                let ty = self.ty()?;
                let Some(width) = ty.int_width() else {
                    return invalid("a range has an integer type");
                };
                let lower = self.big_integer()?;
                self.expect(b',')?;
                let bounds = [lower, self.big_integer()?];
                let [lower, upper] =
                    [&bounds[0], &bounds[1]].map(|bound| self.module.big_int(ty, bound));
                if bounds.iter().any(|bound| bound.bits() > width.into())
                    || (lower == upper && !self.module.is_zero(lower))
                {
                    return invalid(
                        "the bounds must fit the type, and differ unless both are zero",
                    );
                }
                attrs.set_range(lower, upper);
                Ok(attrs.value(kind).unwrap_or_default())
            }
            Attr::Initializes => {
                let mut ranges = vec![self.pair()?];
                while self.eat(b',') {
                    ranges.push(self.pair()?);
                }
                if !ranges
                    .iter()
                    .flat_map(|range| [range.0, range.1])
                    .is_sorted_by(|a, b| a < b)
                {
                    return invalid("the ranges must be in order, apart and not empty");
                }
                attrs.set_initializes(self.module, &ranges);
                Ok(attrs.value(kind).unwrap_or_default())
            }
            _ => Ok(self.ty()?.to_bits().into()),
        }
    }

    fn bit_names(&mut self, names: &Names) -> u32 {
        std::iter::from_fn(|| self.take_word(|word| names.number(word.text)))
            .fold(0, |bits, more| bits | more)
    }

    fn captures(&mut self) -> Parsed<u64> {
        let (mut otherwise, mut by_return) = (Captured::empty(), None);
        loop {
            if by_return.is_none() && self.eat_word("ret") {
                self.expect(b':')?;
                by_return = Some(Captured::empty());
            }
            match self.take_word(|word| {
                if word.text == b"none" {
                    Some(0)
                } else {
                    Captured::NAMES.number(word.text)
                }
            }) {
                Some(bits) => {
                    *by_return.as_mut().unwrap_or(&mut otherwise) |=
                        Captured::from_bits_retain(bits as u8)
                }
                None => {
                    return self.expected(
                        "'none', 'address', 'address_is_null', 'provenance' or 'read_provenance'",
                    );
                }
            }
            if !self.eat(b',') {
                return Ok(Captures {
                    by_return: by_return.unwrap_or(otherwise),
                    otherwise,
                }
                .to_bits());
            }
        }
    }

    fn memory_effects(&mut self) -> Parsed<u64> {
        let mut effects = self.keyword().map(MemoryEffects::everywhere);
        while effects.is_none() || self.eat(b',') {
            let region = self.expect_keyword("a kind of memory, such as 'argmem'")?;
            self.expect(b':')?;
            let access = self.expect_keyword("'none', 'read', 'write' or 'readwrite'")?;
            effects = Some(effects.unwrap_or(MemoryEffects::NONE).with(region, access));
        }
        Ok(effects.map_or(0, |effects| effects.0.into()))
    }
}

/// The attributes that were written out, together with those of the groups. A group that is never
/// defined is empty, as in LLVM.
#[inline]
pub(super) fn with_groups(
    module: &planish_ir::Module,
    known: &planish_ir::HashMap<u32, AttrSet>,
    own: AttrSet,
    groups: &Groups,
) -> AttrSet {
    groups
        .iter()
        .filter_map(|group| known.get(group).copied())
        .fold(own, |all, group| match all {
            AttrSet::EMPTY => group,
            _ => module.change_attrs(all, |attrs| attrs.merge(module, module.attrs(group))),
        })
}
