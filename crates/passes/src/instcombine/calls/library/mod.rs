//! Calls of the C library on bytes, strings and integers, where constants decide or shorten them.

mod copies;
mod numbers;
mod search;
mod strings;

use planish_ir::{
    Attr, CallingConv, Code, Flags, Function, Global, GlobalKind, InstId, Opcode, Type, Value,
};
use planish_target::{LibFunction, Library};

use crate::instcombine::{Combiner, Rewrite};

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
        let args = &self.f.args(call).to_vec()[..];
        match function {
            Strlen | Strnlen | Wcslen => self.length(function, args[0], args.get(1).copied()),
            Memcmp | Bcmp | Strcmp | Strncmp => self.comparison(function, args),
            Memchr | Memrchr => self.search_bytes(function == Memrchr, args[0], args[1], args[2]),
            Strchr | Strrchr => self.search_character(function == Strrchr, args[0], args[1]),
            Strstr => self.search_substring(args[0], args[1]),
            Strpbrk | Strspn | Strcspn => self.search_set(function, args[0], args[1]),
            Atoi | Atol | Atoll | Strtol | Strtoll | Strtoul | Strtoull => {
                self.conversion(function, args)
            }
            Abs | Labs | Llabs => self.absolute_value(args[0]),
            Ffs | Ffsl | Ffsll => self.first_set_bit(args[0]),
            IsDigit => Some(self.is_in_range(args[0], b'0', 10)),
            IsAscii => Some(self.is_in_range(args[0], 0, 128)),
            ToAscii => Some(self.build().binary_by(Opcode::And, args[0], 127)),
            Printf => self.printf(args[0], &args[1..]),
            Sprintf => self.sprintf(args[0], args[1], &args[2..]),
            Fwrite if self.module.is_zero(args[1]) || self.module.is_zero(args[2]) => {
                Some(self.number(0))
            }
            Memcpy | Mempcpy | Memmove | Memset | MemcpyChecked | MemmoveChecked
            | MemsetChecked => self.memory_copy(function, args),
            Strcpy | Stpcpy | Strncpy | Strcat | Strncat => self.string_copy(function, args),
            _ => None,
        }
    }

    fn mixes_address_spaces(&self, call: InstId) -> bool {
        let types = self
            .f
            .args(call)
            .iter()
            .map(|&arg| self.ty(arg))
            .chain([self.f.op(call).ty]);
        let mut pointers = types.filter(|ty| ty.is_pointer());
        let first = pointers.next();
        pointers.any(|ty| Some(ty) != first)
    }

    /// A number of the visited call's type.
    fn number(&self, number: i64) -> Value {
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
        let (module, model) = (self.module, self.f.op(self.at));
        let is_plain =
            self.f.call_site(self.at).convention == CallingConv::C && !model.has_bundles();
        if !is_plain || !self.library().has_plain_convention() {
            return None;
        }
        let types: Vec<Type> = args.iter().map(|&arg| self.ty(arg)).collect();
        let ty = module.function_type(result, &types, false);
        let declaration = || {
            Global::new(
                GlobalKind::Function(Function::default()),
                ty,
                module.layout().program_space,
            )
        };
        let callee = module.request_declaration(name.as_bytes(), declaration);
        let global = module.global(callee);
        if global.value_type != ty
            || module
                .attrs(global.as_function()?.attributes.function)
                .has(Attr::NoBuiltin)
        {
            return None;
        }
        let call = self.build().call(callee, args);
        // The new call does no more than the old one.
        let op = module.change_call_site(self.f.op(call), |site| {
            site.attributes.function = module.change_attrs(site.attributes.function, |attrs| {
                for kind in [Attr::NoUnwind, Attr::WillReturn] {
                    if self.f.call_has(self.at, kind) {
                        attrs.add(kind);
                    }
                }
            });
        });
        self.f.replace_op(call, op.with_tail(model.tail()));
        Some(call)
    }
}
