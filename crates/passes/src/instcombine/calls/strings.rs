//! Functions of the C library on bytes and strings, where constants decide or shorten them.

use planish_analysis::{LibFunction, library_function};
use planish_fold::{constant_base, constant_contents, read_bytes};
use planish_ir::{Align, Code, Flags, InstId, IntPredicate, Intrinsic, Opcode, Type, Value};

use crate::instcombine::{Combiner, Rewrite};

/// The most bytes of a constant that are read for one call.
const BYTES: u64 = 4096;

/// `-1`, `0` or `1`.
fn sign(left: &[u8], right: &[u8]) -> i64 {
    left.cmp(right) as i64
}

/// The number that all of `text` is, as `strtol` reads it in the "C" locale.
fn parse_number(text: &[u8], base: u64) -> Option<i128> {
    let text = str::from_utf8(text).ok()?.trim_start_matches([' ', '\t', '\n', '\r', '\x0b', '\x0c']);
    let (is_negative, text) =
        text.strip_prefix('-').map_or((false, text.strip_prefix('+').unwrap_or(text)), |rest| (true, rest));
    let (base, digits) = match (base, text.strip_prefix("0x").or(text.strip_prefix("0X"))) {
        (0 | 16, Some(digits)) => (16, digits),
        (0, None) => (if text.starts_with('0') { 8 } else { 10 }, text),
        (2..=36, _) => (base as u32, text),
        _ => return None,
    };
    let magnitude = i128::from(u64::from_str_radix(digits, base).ok().filter(|_| !digits.starts_with('+'))?);
    Some(if is_negative { -magnitude } else { magnitude })
}

impl Combiner<'_, '_> {
    /// The bytes of a constant global from `pointer` on, or the first `limit` of them.
    fn constant_bytes(&self, pointer: Value, limit: u64) -> Option<Vec<u8>> {
        let (base, offset, _) = pointer.is_constant().then(|| constant_base(self.module, pointer))?;
        let contents = constant_contents(self.module, base)?;
        let left = self.module.fixed_alloc_size(self.ty(contents))?.checked_sub(offset.try_into().ok()?)?;
        let mut bytes = vec![0; left.min(limit).min(BYTES) as usize];
        read_bytes(self.module, contents, offset as u64, &mut bytes).map(|()| bytes)
    }

    fn exact_bytes(&self, pointer: Value, length: Value) -> Option<Vec<u8>> {
        let length = self.module.as_u64(length)?;
        self.constant_bytes(pointer, length).filter(|bytes| bytes.len() as u64 == length)
    }

    /// A constant string without its terminator, cut off after `limit` bytes.
    fn bounded_string(&self, pointer: Value, limit: u64) -> Option<Vec<u8>> {
        let mut bytes = self.constant_bytes(pointer, limit)?;
        let terminated = std::ffi::CStr::from_bytes_until_nul(&bytes).ok().map(std::ffi::CStr::count_bytes);
        let length = terminated.or((bytes.len() as u64 == limit).then_some(bytes.len()))?;
        bytes.truncate(length);
        Some(bytes)
    }

    fn string(&self, pointer: Value) -> Option<Vec<u8>> {
        self.bounded_string(pointer, u64::MAX)
    }

    fn number(&self, number: i64) -> Value {
        self.module.int(self.f.op(self.at).ty, number)
    }

    /// The address of what a search found, or null.
    fn found(&mut self, start: Value, position: Option<usize>) -> Value {
        match position {
            Some(position) => self.build().offset(start, position as i64, Flags::WITHIN_OBJECT),
            None => self.module.zero(self.f.op(self.at).ty),
        }
    }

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
        self.f.use_count(self.at) <= 8 && self.f.users(self.at).all(is_test)
    }

    pub(super) fn library_call(&mut self, call: InstId) -> Rewrite {
        use LibFunction::*;
        let function = library_function(self.f, call)?;
        let args = &self.f.args(call).to_vec()[..];
        let pointers = args
            .iter()
            .chain([&call.into()])
            .map(|&value| self.ty(value))
            .filter(|ty| ty.is_pointer())
            .collect::<Vec<_>>();
        if pointers.iter().any(|&ty| ty != pointers[0]) {
            return None;
        }
        match function {
            Strlen | Strnlen | Wcslen => self.length(function, args),
            Memcmp | Bcmp | Strcmp | Strncmp => self.comparison(function, args),
            Memchr | Memrchr | Strchr | Strrchr => self.search_byte(function, args),
            Strstr | Strpbrk | Strspn | Strcspn => self.search_string(function, args[0], args[1]),
            Atoi | Atol | Atoll | Strtol | Strtoll | Strtoul | Strtoull => self.conversion(function, args),
            Abs | Labs | Llabs | Ffs | Ffsl | Ffsll | IsDigit | IsAscii | ToAscii => {
                self.on_integer(function, args[0])
            }
            Printf | Sprintf | Fwrite => self.output(function, args),
            _ => self.copy(function, args),
        }
    }

    fn length(&mut self, function: LibFunction, args: &[Value]) -> Rewrite {
        let unit = match function {
            LibFunction::Wcslen => self
                .module
                .as_md_u64(self.module.module_flag("wchar_size")?)
                .filter(|size| matches!(size, 2 | 4))?,
            _ => 1,
        };
        let known = |pointer: Value| {
            let units = self.constant_bytes(pointer, u64::MAX)?;
            Some(self.number(
                units.chunks_exact(unit as usize).position(|unit| unit.iter().all(|&byte| byte == 0))? as i64,
            ))
        };
        let whole = match self.parts(args[0], Opcode::Select) {
            // With a limit of zero, the pointer may be poison.
            Some([condition, _, _])
                if args.len() > 1 && !self.is_non_zero(args[1]) && !self.never_poison(condition) =>
            {
                None
            }
            Some([_, first, second]) => known(first).zip(known(second)).map(|(first, second)| {
                self.select_like(args[0].as_local().unwrap_or(self.at), first, second)
            }),
            None => known(args[0]),
        };
        let limit = args.get(1).map(|&limit| self.module.as_u64(limit));
        match (whole, limit) {
            (Some(whole), None) => Some(whole),
            (Some(whole), Some(_)) => Some(self.build().apply(Intrinsic::UMin, &[whole, args[1]])),
            (None, Some(Some(0))) => Some(args[1]),
            (None, Some(Some(limit))) if let Some(text) = self.bounded_string(args[0], limit) => {
                Some(self.number(text.len() as i64))
            }
            _ => (unit == 1
                && self.is_only_tested()
                && args.get(1).is_none_or(|&limit| self.is_non_zero(limit)))
            .then(|| self.first_byte(args[0])),
        }
    }

    fn comparison(&mut self, function: LibFunction, args: &[Value]) -> Rewrite {
        let is_string = matches!(function, LibFunction::Strcmp | LibFunction::Strncmp);
        let limit = args.get(2).map_or(Some(u64::MAX), |&limit| self.module.as_u64(limit));
        if args[0] == args[1] || limit == Some(0) {
            return Some(self.number(0));
        }
        let read = |pointer: Value| {
            if is_string { self.bounded_string(pointer, limit?) } else { self.exact_bytes(pointer, args[2]) }
        };
        let (left, right) = (read(args[0]), read(args[1]));
        if let Some((left, right)) = left.as_ref().zip(right.as_ref()) {
            return Some(self.number(sign(left, right)));
        }
        if limit == Some(1) || [&left, &right].iter().any(|side| side.as_ref().is_some_and(Vec::is_empty)) {
            let [left, right] = [args[0], args[1]].map(|pointer| self.first_byte(pointer));
            return Some(self.binary_with(Opcode::Sub, Flags::NSW, left, right));
        }
        // One word is compared with a constant. Unaligned loads may be slow, so others stay calls.
        let bytes = limit.filter(|&bytes| {
            bytes <= 8 && self.module.layout().is_native_width(8 * bytes as u32) && !is_string
        })?;
        let ty = Type::int(8 * bytes as u32);
        let is_loadable = |(pointer, known): (Value, &Option<Vec<u8>>)| {
            known.is_some()
                || self.facts.alignment(self.f, pointer, self.at) >= self.module.preferred_align(ty)
        };
        (self.is_only_tested() && is_loadable((args[0], &left)) && is_loadable((args[1], &right))).then(
            || {
                let [left, right] = [args[0], args[1]].map(|pointer| {
                    let align =
                        self.facts.alignment(self.f, pointer, self.at).min(self.module.preferred_align(ty));
                    self.build().load(ty, pointer, align).into()
                });
                let (differ, result) = (self.icmp(IntPredicate::Ne, left, right), self.f.op(self.at).ty);
                self.build().cast(Opcode::ZExt, differ, result)
            },
        )
    }

    fn search_byte(&mut self, function: LibFunction, args: &[Value]) -> Rewrite {
        let (start, is_reverse) = (args[0], matches!(function, LibFunction::Memrchr | LibFunction::Strrchr));
        let limit = args.get(2).map(|&limit| self.module.as_u64(limit));
        if limit == Some(Some(0)) {
            return Some(self.found(start, None));
        }
        let wanted = self.module.as_i64(args[1])? as u8;
        let bytes = match limit {
            None => [self.string(start)?, vec![0]].concat(),
            Some(Some(_)) if is_reverse => self.exact_bytes(start, args[2])?,
            Some(limit) => self
                .constant_bytes(start, limit.unwrap_or(u64::MAX))
                .filter(|bytes| (bytes.len() as u64) < BYTES)?,
        };
        let (first, last) =
            (bytes.iter().position(|&byte| byte == wanted), bytes.iter().rposition(|&byte| byte == wanted));
        match (limit, first) {
            (Some(None), Some(position)) if !is_reverse || first == last => {
                let is_short =
                    self.icmp(IntPredicate::Ule, args[2], self.module.int(self.ty(args[2]), position as i64));
                let (missed, found) = (self.found(start, None), self.found(start, first));
                Some(self.build().select(is_short, missed, found))
            }
            (Some(None), Some(_)) => None,
            _ => Some(self.found(start, if is_reverse { last } else { first })),
        }
    }

    fn search_string(&mut self, function: LibFunction, start: Value, pattern: Value) -> Rewrite {
        let (text, wanted) = (self.string(start), self.string(pattern));
        let is_empty = |string: &Option<Vec<u8>>| string.as_ref().is_some_and(Vec::is_empty);
        let position = |is_in: bool| {
            text.as_ref()
                .zip(wanted.as_ref())
                .map(|(text, set)| text.iter().take_while(|byte| set.contains(byte) != is_in).count())
        };
        match function {
            LibFunction::Strstr if start == pattern || is_empty(&wanted) => Some(start),
            LibFunction::Strstr => {
                let (text, wanted) = text.zip(wanted)?;
                Some(self.found(start, text.windows(wanted.len()).position(|window| window == wanted)))
            }
            LibFunction::Strpbrk if is_empty(&text) || is_empty(&wanted) => Some(self.found(start, None)),
            LibFunction::Strpbrk => {
                let position =
                    Some(position(true)?).filter(|&position| Some(position) < text.as_ref().map(Vec::len));
                Some(self.found(start, position))
            }
            _ if is_empty(&text) || function == LibFunction::Strspn && is_empty(&wanted) => {
                Some(self.number(0))
            }
            _ => Some(self.number(position(function == LibFunction::Strcspn)? as i64)),
        }
    }

    fn conversion(&mut self, function: LibFunction, args: &[Value]) -> Rewrite {
        let (text, width) = (self.string(args[0])?, self.width(self.at.into()));
        let number = parse_number(&text, args.get(2).map_or(Some(10), |&base| self.module.as_u64(base))?)?;
        let fits = match function {
            LibFunction::Strtoul | LibFunction::Strtoull => number.abs() >> width == 0,
            _ => matches!(number >> (width - 1), 0 | -1),
        };
        let end = args.get(1).copied().filter(|&end| !self.module.is_zero(end));
        (fits && end.is_none_or(|end| self.is_non_zero(end))).then_some(())?;
        if let Some(end) = end {
            let (rest, align) = (self.found(args[0], Some(text.len())), self.module.abi_align(self.ty(end)));
            self.build().store(rest, end, align);
        }
        Some(self.number(number as i64))
    }

    fn on_integer(&mut self, function: LibFunction, value: Value) -> Rewrite {
        let (ty, int) = (self.f.op(self.at).ty, |number: i64| self.module.int(self.ty(value), number));
        let (first, count) = match function {
            LibFunction::IsDigit => (int(b'0'.into()), int(10)),
            LibFunction::IsAscii => (int(0), int(128)),
            LibFunction::ToAscii => return Some(self.build().binary_by(Opcode::And, value, 127)),
            LibFunction::Ffs | LibFunction::Ffsl | LibFunction::Ffsll => {
                let bits = self.module.as_int(value)?;
                return Some(self.number(if bits.is_zero() {
                    0
                } else {
                    i64::from(bits.trailing_zeros()) + 1
                }));
            }
            _ => {
                return (ty == self.ty(value))
                    .then(|| self.build().apply(Intrinsic::Abs, &[value, Value::TRUE]));
            }
        };
        let index = self.binary(Opcode::Sub, value, first);
        let is_in = self.icmp(IntPredicate::Ult, index, count);
        Some(self.build().cast(Opcode::ZExt, is_in, ty))
    }

    fn emit_transfer(&mut self, intrinsic: Intrinsic, destination: Value, source: Value, length: Value) {
        let mut types = vec![self.ty(destination), self.ty(source), self.ty(length)];
        types.retain(|&ty| ty != Type::I8);
        self.build().intrinsic(intrinsic, &types, &[destination, source, length, Value::FALSE]);
    }

    fn size(&self, bytes: usize) -> Value {
        self.module.int(Type::int(self.module.index_width(Type::PTR)), bytes as i64)
    }

    /// What copies or fills a known number of bytes becomes an intrinsic.
    fn copy(&mut self, function: LibFunction, args: &[Value]) -> Rewrite {
        use LibFunction::*;
        let (&destination, &source) = args.first().zip(args.get(1))?;
        let is_within = || {
            args.get(3).is_none_or(|&room| {
                self.int(room).is_some_and(|room| room.is_all_ones())
                    || room == args[2]
                    || self.facts.compare(self.f, IntPredicate::Ule, args[2], room, self.at) == Some(true)
            })
        };
        let (intrinsic, length) = match function {
            Memcpy | Mempcpy | MemcpyChecked if is_within() => (Intrinsic::Memcpy, args[2]),
            Memmove | MemmoveChecked if is_within() => (Intrinsic::Memmove, args[2]),
            Memset | MemsetChecked if is_within() => (Intrinsic::Memset, args[2]),
            Strcpy | Stpcpy => (Intrinsic::Memcpy, self.size(self.string(source)?.len() + 1)),
            Strncpy | Strncat if self.module.is_zero(args[2]) => return Some(destination),
            Strncpy => (
                Intrinsic::Memcpy,
                Some(args[2]).filter(|&limit| {
                    self.module
                        .as_u64(limit)
                        .zip(self.string(source))
                        .is_some_and(|(limit, text)| limit <= text.len() as u64 + 1)
                })?,
            ),
            Strcat | Strncat => return self.string(source)?.is_empty().then_some(destination),
            _ => return None,
        };
        // The intrinsic may be lowered to a call of the very function that is being compiled.
        if self.module.global_name(self.f.id) == intrinsic.name().as_bytes() {
            return None;
        }
        let source =
            if intrinsic.is_fill() { self.build().cast(Opcode::Trunc, source, Type::I8) } else { source };
        self.emit_transfer(intrinsic, destination, source, length);
        Some(match function {
            Mempcpy => self.build().gep(Type::I8, Flags::WITHIN_OBJECT, destination, &[length]),
            Stpcpy => self.found(destination, self.module.as_u64(length).map(|length| length as usize - 1)),
            _ => destination,
        })
    }

    fn output(&mut self, function: LibFunction, args: &[Value]) -> Rewrite {
        if function == LibFunction::Fwrite {
            return args[1..3].iter().any(|&factor| self.module.is_zero(factor)).then(|| self.number(0));
        }
        let start = usize::from(function == LibFunction::Sprintf);
        let format = self.string(args[start])?;
        let text = match (&format[..], &args[start + 1..]) {
            (b"%s\n", &[line])
                if start == 0 && self.f.use_count(self.at) == 0 && self.ty(line).is_pointer() =>
            {
                return self.call_library(LibFunction::Puts.name(), Type::I32, &[line]);
            }
            (b"%s", &[text]) => text,
            _ => (!format.contains(&b'%')).then_some(args[start])?,
        };
        let length = self.string(text)?.len();
        match function {
            LibFunction::Sprintf => {
                self.emit_transfer(Intrinsic::Memcpy, args[0], text, self.size(length + 1))
            }
            _ => (length == 0).then_some(())?,
        }
        Some(self.number(length as i64))
    }
}
