//! Calls of the C library on bytes, strings and integers, where constants decide or shorten them.

mod copies;
mod numbers;
mod search;
mod strings;

use planish_ir::{CallingConv, Code, Flags, InstId, Opcode, Type, Value};
use planish_target::{LibFunction, Library};
use planish_transform::{inherit_call_effects, library_callee};
use smallvec::SmallVec;

use crate::instcombine::{Combiner, Rewrite};
use search::Direction;

impl<'m> Combiner<'_, 'm> {
    pub(super) fn library(&self) -> Library<'m> {
        Library::of(&*self.f)
    }

    pub(super) fn library_call(&mut self, call: InstId) -> Rewrite {
        use LibFunction::*;
        let function = Library::function_called(&*self.f, call)?;
        if self.mixes_address_spaces(call) {
            return None;
        }
        let args = &SmallVec::<[Value; 4]>::from_slice(self.f.args(call))[..];
        match function {
            Strlen | Strnlen | Wcslen => {
                self.string_length(function, args[0], args.get(1).copied())
            }
            Memcmp | Bcmp | Strcmp | Strncmp => self.compare_bytes(function, args),
            Memchr => self.search_bytes(Direction::Forward, args[0], args[1], args[2]),
            Memrchr => self.search_bytes(Direction::Backward, args[0], args[1], args[2]),
            Strchr => self.search_character(Direction::Forward, args[0], args[1]),
            Strrchr => self.search_character(Direction::Backward, args[0], args[1]),
            Strstr => self.search_substring(args[0], args[1]),
            Strpbrk => self.search_any_of(args[0], args[1]),
            Strspn | Strcspn => self.span_length(function, args[0], args[1]),
            Atoi | Atol | Atoll | Strtol | Strtoll | Strtoul | Strtoull => {
                self.parsed_number(function, args)
            }
            Abs | Labs | Llabs => self.absolute_value(args[0]),
            Ffs | Ffsl | Ffsll => self.first_set_bit(args[0]),
            IsDigit => Some(self.is_character_in(args[0], b'0'..=b'9')),
            IsAscii => Some(self.is_character_in(args[0], 0..=127)),
            ToAscii => Some(self.build().binary_by(Opcode::And, args[0], 127)),
            Printf => self.printf(args[0], &args[1..]),
            Sprintf => self.sprintf(args[0], args[1], &args[2..]),
            Fwrite if self.module.is_zero(args[1]) || self.module.is_zero(args[2]) => {
                Some(self.int_result(0))
            }
            Memcpy | Mempcpy | Memmove | Memset | MemcpyChecked | MemmoveChecked
            | MemsetChecked => self.memory_copy(function, args),
            Strcpy | Stpcpy | Strncpy | Strcat | Strncat => self.string_copy(function, args),
            _ => None,
        }
    }

    /// The rewrites take for granted that all pointers of a call have one type.
    fn mixes_address_spaces(&self, call: InstId) -> bool {
        let argument_types = self.f.args(call).iter().map(|&arg| self.ty(arg));
        let types = argument_types.chain([self.f.op(call).ty]);
        let mut pointers = types.filter(|ty| ty.is_pointer());
        let first = pointers.next();
        pointers.any(|ty| Some(ty) != first)
    }

    /// A number of the visited call's type.
    fn int_result(&self, number: i64) -> Value {
        self.module.int(self.f.op(self.at).ty, number)
    }

    /// The address that is `position` bytes into an object.
    fn address_at(&mut self, start: Value, position: usize) -> Value {
        self.build()
            .offset(start, position as i64, Flags::WITHIN_OBJECT)
    }

    /// Calls a function of the library in place of the visited call. [`Library`] must have allowed
    /// it.
    pub(super) fn call_instead(
        &mut self,
        name: &str,
        result: Type,
        args: &[Value],
    ) -> Option<InstId> {
        let is_plain = self.f.call_site(self.at).convention == CallingConv::C
            && !self.f.op(self.at).has_bundles();
        if !is_plain {
            return None;
        }
        let types: Vec<Type> = args.iter().map(|&arg| self.ty(arg)).collect();
        let callee = library_callee(self.f, name, result, &types)?;
        let call = self.build().call(callee, args);
        inherit_call_effects(self.f, call, self.at);
        Some(call)
    }
}
