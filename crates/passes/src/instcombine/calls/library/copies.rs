//! Functions of the C library that copy, fill or print a known number of bytes.

use planish_analysis::constant_strings::string;
use planish_ir::{Flags, Int, IntPredicate, Intrinsic, Opcode, Type, Value};
use planish_target::LibFunction;

use crate::instcombine::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    /// Adds a `memcpy`, a `memmove` or a `memset`, unless the function must not have that one.
    fn add_transfer(
        &mut self,
        intrinsic: Intrinsic,
        destination: Value,
        source: Value,
        length: Value,
    ) -> Option<()> {
        if !self.library().may_use(intrinsic, Type::VOID) {
            return None;
        }
        let destination_type = self.ty(destination);
        let source_type = self.ty(source);
        let length_type = self.ty(length);
        let mut builder = self.build();
        if intrinsic.is_fill() {
            let byte = builder.cast(Opcode::Trunc, source, Type::I8);
            let args = [destination, byte, length, Value::FALSE];
            builder.intrinsic(intrinsic, &[destination_type, length_type], &args);
        } else {
            let args = [destination, source, length, Value::FALSE];
            builder.intrinsic(
                intrinsic,
                &[destination_type, source_type, length_type],
                &args,
            );
        }
        Some(())
    }

    /// Copies a constant string with its terminator, and gives its length.
    fn copy_constant_string(&mut self, destination: Value, source: Value) -> Option<usize> {
        let length = string(self.module, source)?.len();
        let size_type = Type::int(self.module.index_width(Type::PTR));
        let size = self.module.int(size_type, length as i64 + 1);
        self.add_transfer(Intrinsic::Memcpy, destination, source, size)?;
        Some(length)
    }

    /// ```text
    /// memcpy(p, q, n)                 llvm.memcpy(p, q, n); p
    /// __memcpy_chk(p, q, 8, 16)       llvm.memcpy(p, q, 8); p
    /// ```
    pub(super) fn memory_copy(&mut self, function: LibFunction, args: &[Value]) -> Rewrite {
        let &[destination, source, length] = args.first_chunk()?;
        if let Some(&room) = args.get(3)
            && !self.passes_check(length, room)
        {
            return None;
        }
        let intrinsic = match function {
            LibFunction::Memmove | LibFunction::MemmoveChecked => Intrinsic::Memmove,
            LibFunction::Memset | LibFunction::MemsetChecked => Intrinsic::Memset,
            _ => Intrinsic::Memcpy,
        };
        self.add_transfer(intrinsic, destination, source, length)?;
        if function == LibFunction::Mempcpy {
            let mut builder = self.build();
            return Some(builder.gep(Type::I8, Flags::WITHIN_OBJECT, destination, &[length]));
        }
        Some(destination)
    }

    /// Whether a fortified function is sure to find room for `length` bytes. All ones stand for
    /// "unknown".
    fn passes_check(&self, length: Value, room: Value) -> bool {
        let is_unknown = self.int(room).is_some_and(Int::is_all_ones);
        let fits = || {
            self.facts
                .compare(self.f, IntPredicate::Ule, length, room, self.at)
        };
        is_unknown || room == length || fits() == Some(true)
    }

    /// ```text
    /// strcpy(p, "abc")        llvm.memcpy(p, "abc", 4); p
    /// strcat(p, "")           p
    /// ```
    pub(super) fn string_copy(&mut self, function: LibFunction, args: &[Value]) -> Rewrite {
        let &[destination, source] = args.first_chunk()?;
        if args.get(2).is_some_and(|&limit| self.module.is_zero(limit)) {
            return Some(destination);
        }
        match function {
            LibFunction::Strcpy => {
                self.copy_constant_string(destination, source)?;
                Some(destination)
            }
            LibFunction::Stpcpy => {
                let length = self.copy_constant_string(destination, source)?;
                Some(self.address_at(destination, length))
            }
            LibFunction::Strncpy => {
                let size = string(self.module, source)?.len() as u64 + 1;
                let needs_padding = self.module.as_u64(args[2])? > size;
                if needs_padding {
                    return None;
                }
                self.add_transfer(Intrinsic::Memcpy, destination, source, args[2])?;
                Some(destination)
            }
            _ => {
                let appended = string(self.module, source)?;
                appended.is_empty().then_some(destination)
            }
        }
    }

    /// The string that a format prints as it is: itself, or the one argument of `%s`.
    fn printed_string(&self, format: Value, args: &[Value]) -> Option<Value> {
        match (&string(self.module, format)?[..], args) {
            (b"%s", &[text]) => Some(text),
            (text, _) if !text.contains(&b'%') => Some(format),
            _ => None,
        }
    }

    /// ```text
    /// printf("%s\n", s);      puts(s);
    /// printf("")              0
    /// ```
    pub(super) fn printf(&mut self, format: Value, args: &[Value]) -> Rewrite {
        if let &[line] = args
            && string(self.module, format)? == b"%s\n"
        {
            // The two functions return different numbers.
            let is_possible = self.f.use_count(self.at) == 0
                && self.ty(line) == Type::PTR
                && self.library().may_call(LibFunction::Puts);
            if !is_possible {
                return None;
            }
            let result = self.library().int();
            let call = self.call_instead(LibFunction::Puts.name(), result, &[line])?;
            return Some(call.into());
        }
        let text = string(self.module, self.printed_string(format, args)?)?;
        text.is_empty().then(|| self.int_result(0))
    }

    /// ```text
    /// sprintf(p, "abc")       llvm.memcpy(p, "abc", 4); 3
    /// ```
    pub(super) fn sprintf(&mut self, destination: Value, format: Value, args: &[Value]) -> Rewrite {
        let text = self.printed_string(format, args)?;
        let length = self.copy_constant_string(destination, text)?;
        Some(self.int_result(length as i64))
    }
}
