//! The C library: which of its functions a call may be taken for, and which calls a pass may make.
//!
//! Every pass asks here before it makes a call of the library, or an intrinsic that the code
//! generator may turn into one. Such a call must not appear:
//!
//! - on a system whose library lacks the function;
//! - in a function with `"no-builtins"`, or `"no-builtin-NAME"` for that name;
//! - in a module that defines the name. The call might lead back to where it stands: `floorf`
//!   written as `(float)floor(x)` would call itself for ever, and so would a `memset` whose helper
//!   has the loop.

mod functions;
mod math;
mod system;

use planish_ir::{
    Arch, Attr, Attrs, CallingConv, Code, GlobalId, InstId, Intrinsic, Linkage, Module, Type,
};

use crate::Target;
pub use functions::LibFunction;
pub use math::{MathFunction, Precision};
use system::has_no_library;

/// The C library as one function sees it. It costs nothing to make.
#[derive(Clone, Copy)]
pub struct Library<'m> {
    module: &'m Module,
    attrs: &'m Attrs,
}

/// Recognising calls.
impl<'m> Library<'m> {
    #[inline]
    pub fn of(f: &impl Code<'m>) -> Library<'m> {
        Library {
            module: f.module(),
            attrs: f.attrs(),
        }
    }

    /// C's `int`.
    pub fn int(self) -> Type {
        Type::int(Target::of(self.module).int_width)
    }

    /// The library function that an instruction of `f` calls.
    #[inline]
    pub fn function_called(f: &impl Code<'m>, call: InstId) -> Option<LibFunction> {
        let (callee, _) = f.callee(call)?;
        let function = LibFunction::declared_as(f.module(), callee)?;
        Library::is_builtin_call(f, call, callee).then_some(function)
    }

    /// The function on floats that an instruction of `f` calls.
    pub fn math_function_called(
        f: &impl Code<'m>,
        call: InstId,
    ) -> Option<(MathFunction, Precision)> {
        let module = f.module();
        let (callee, _) = f.callee(call)?;
        let (function, precision) = MathFunction::named(module.global_name(callee))?;
        let signature = module.signature(module.global(callee).value_type);
        let has_prototype = precision.admits(module, signature.result)
            && !signature.variadic
            && signature.params.len() == function.arity()
            && signature.params.iter().enumerate().all(|(index, &ty)| {
                let is_exponent = function == MathFunction::Ldexp && index == 1;
                ty == if is_exponent {
                    Library::of(f).int()
                } else {
                    signature.result
                }
            });
        let is_library_call = has_prototype
            && function.exists(module, precision)
            && Library::is_builtin_call(f, call, callee);
        is_library_call.then_some((function, precision))
    }

    /// Whether the name of the callee may be taken to mean the library's function.
    fn is_builtin_call(f: &impl Code<'m>, call: InstId, callee: GlobalId) -> bool {
        let module = f.module();
        let is_opted_out = f.call_has(call, Attr::NoBuiltin) && !f.call_has(call, Attr::Builtin);
        !is_opted_out
            && !module.global(callee).linkage.is_local()
            && is_c_convention(f.call_site(call).convention)
            && !Library::of(f).is_disabled(module.global_name(callee))
    }

    fn is_disabled(self, name: &[u8]) -> bool {
        self.attrs.strings().iter().any(|&(key, _)| {
            let key = self.module.text(key);
            key == b"no-builtins" || key.strip_prefix(b"no-builtin-") == Some(name)
        })
    }
}

/// Making calls.
impl Library<'_> {
    /// Whether a pass may add a call of the function.
    pub fn may_call(self, function: LibFunction) -> bool {
        let name = function.name().as_bytes();
        function.exists(self.module) && !self.is_disabled(name) && !self.is_taken(name)
    }

    /// Whether a pass may turn plain accesses through these pointers into `memcpy`, `memmove` or
    /// `memset`.
    pub fn may_transfer(self, function: LibFunction, pointers: &[Type]) -> bool {
        // The library takes no pointers into other address spaces.
        pointers.iter().all(|&pointer| pointer == Type::PTR) && self.may_call(function)
    }

    pub fn may_call_math(self, function: MathFunction, precision: Precision) -> bool {
        // A code generator may compute one form by another.
        let is_any_form_taken = || {
            Precision::ALL
                .into_iter()
                .any(|form| self.is_taken(function.name_in(form).as_bytes()))
        };
        function.exists(self.module, precision)
            && !self.is_disabled(function.name_in(precision).as_bytes())
            && !is_any_form_taken()
    }

    /// Whether a pass may put an intrinsic with a result of type `ty` in the place of similar work.
    #[inline]
    pub fn may_use(self, intrinsic: Intrinsic, ty: Type) -> bool {
        if has_no_library(&self.module.triple) {
            return true;
        }
        match intrinsic {
            Intrinsic::Memcpy => self.may_call(LibFunction::Memcpy),
            Intrinsic::Memmove => self.may_call(LibFunction::Memmove),
            Intrinsic::Memset => self.may_call(LibFunction::Memset),
            // These only change a bit.
            Intrinsic::FAbs | Intrinsic::CopySign => true,
            _ => {
                let Some(precision) = Precision::for_type(self.module, ty) else {
                    return true;
                };
                MathFunction::of_intrinsic(intrinsic)
                    .is_none_or(|function| self.may_call_math(function, precision))
            }
        }
    }

    /// The intrinsic that takes the place of a `copy` of undefined bytes.
    pub fn fill_for_undefined_bytes(self, copy: Option<Intrinsic>) -> Intrinsic {
        if copy != Some(Intrinsic::MemcpyInline) && self.may_use(Intrinsic::Memset, Type::VOID) {
            Intrinsic::Memset
        } else {
            Intrinsic::MemsetInline
        }
    }

    /// The intrinsic for a copy that has to be made. Even freestanding code must provide `memcpy`
    /// for those.
    pub fn required_copy(self) -> Intrinsic {
        if self.is_taken(b"memcpy") {
            Intrinsic::MemcpyInline
        } else {
            Intrinsic::Memcpy
        }
    }

    /// Whether a plain call passes arguments as the library expects. It does not after `-mregparm`
    /// on x86.
    pub fn has_plain_convention(self) -> bool {
        let registers = || {
            self.module
                .as_md_u64(self.module.module_flag("NumRegisterParameters")?)
        };
        self.module.triple.arch() != Arch::X86 || registers().unwrap_or(0) == 0
    }

    /// Whether the module has its own meaning for a name.
    fn is_taken(self, name: &[u8]) -> bool {
        let Some(id) = self.module.find_global(name) else {
            return false;
        };
        let global = self.module.global(id);
        let Some(function) = global.as_function() else {
            return true;
        };
        function.defined && global.linkage != Linkage::AvailableExternally
    }
}

/// The Arm conventions are spelled out where they are not the triple's default, also for the
/// library.
fn is_c_convention(convention: CallingConv) -> bool {
    matches!(
        convention,
        CallingConv::C
            | CallingConv::ARM_APCS
            | CallingConv::ARM_AAPCS
            | CallingConv::ARM_AAPCS_VFP
    )
}
