//! The headers of functions: their types, calling conventions and attributes.

use planish_ir::{Attr, AttrUse, CallingConv, Function, GlobalId, Module, Signature, Type, typing};

use crate::attributes::{self, Holder};
use crate::{Check, Context};

/// Those of AMD's conventions that hardware or a driver enters: shaders, and chains of them.
fn is_shader(convention: CallingConv) -> bool {
    matches!(convention.0, 87..=90 | 93 | 95 | 96 | 104 | 105)
}

pub(crate) fn is_callable(convention: CallingConv) -> bool {
    const WHOLE_WAVE: CallingConv = CallingConv(124);
    !is_shader(convention)
        && !matches!(
            convention,
            CallingConv::AMDGPU_KERNEL | CallingConv::SPIR_KERNEL | WHOLE_WAVE
        )
}

/// Whether only intrinsics may take or return the type.
pub(crate) fn is_for_intrinsics(ty: Type) -> bool {
    matches!(ty, Type::METADATA | Type::TOKEN | Type::X86_AMX)
}

pub(crate) fn check(context: &Context, id: GlobalId, function: &Function) -> Check {
    let (module, global) = (context.module, context.module.global(id));
    ensure!(
        global.value_type.is_function(),
        "a function needs a function type"
    );
    let signature = module.signature(global.value_type);
    let is_intrinsic = module.global_name(id).starts_with(b"llvm.");
    ensure!(
        !is_intrinsic || !function.defined,
        "an intrinsic cannot be defined"
    );
    let results = Some(&signature.result).filter(|&&ty| ty != Type::VOID);
    for &ty in signature.params.iter().chain(results) {
        ensure!(
            is_intrinsic || !is_for_intrinsics(ty),
            "only an intrinsic can take or return 'metadata', 'token' or 'x86_amx'"
        );
        ensure!(
            typing::is_member_type(ty) || is_for_intrinsics(ty),
            "a function cannot take or return this type"
        );
    }
    // The language gives an intrinsic its attributes, whatever its declaration says.
    if !is_intrinsic {
        attributes::check(context, function.attributes, signature, Holder::Function)?;
    } else {
        attributes::function_placement(module.attrs(function.attributes.function))?;
        let form = |set, place| {
            module
                .attrs(set)
                .iter()
                .try_for_each(|entry| attributes::form(entry, place))
        };
        form(function.attributes.result, AttrUse::RESULT)?;
        for (&set, &ty) in module
            .param_sets(function.attributes.params)
            .iter()
            .zip(&signature.params)
        {
            form(set, AttrUse::PARAM)?;
            if module.attrs(set).has(Attr::ImmArg) {
                attributes::value(module, module.attrs(set), ty, AttrUse::PARAM)?;
            }
        }
    }
    ensure!(
        module
            .attrs(function.attributes.function)
            .string(module, "aarch64_zt0_undef")
            .is_none(),
        "\"aarch64_zt0_undef\" belongs on a call, not on a function"
    );
    let attrs = module.attrs(function.attributes.function);
    ensure!(
        !attrs.has(Attr::Builtin),
        "'builtin' belongs on a call, not on a function"
    );
    ensure!(
        !attrs.has(Attr::JumpTable) || global.unnamed_addr == Some(planish_ir::UnnamedAddr::Global),
        "'jumptable' needs 'unnamed_addr'"
    );
    ensure!(
        function.defined || function.personality.is_none(),
        "a declaration cannot have a personality"
    );
    convention(module, function, signature)
}

fn convention(module: &Module, function: &Function, signature: &Signature) -> Check {
    const INTEL_OPENCL: CallingConv = CallingConv(77);
    const PTX_DEVICE: CallingConv = CallingConv(72);
    let convention = function.convention;
    let params = || {
        module
            .param_sets(function.attributes.params)
            .iter()
            .map(|&set| module.attrs(set))
    };
    let is_kernel = matches!(
        convention,
        CallingConv::AMDGPU_KERNEL | CallingConv::SPIR_KERNEL
    );
    let is_launched = is_kernel || is_shader(convention);
    let is_fixed = matches!(
        convention,
        CallingConv::FAST | CallingConv::COLD | CallingConv::PTX_KERNEL | INTEL_OPENCL | PTX_DEVICE
    );
    ensure!(
        !(signature.variadic && (is_launched || is_fixed)),
        "this calling convention allows no variable arguments"
    );
    ensure!(
        !(is_kernel || matches!(convention.0, 104 | 105)) || signature.result == Type::VOID,
        "a function with this calling convention returns 'void'"
    );
    ensure!(
        !is_launched || !params().any(|attrs| attrs.has(Attr::StructRet)),
        "this calling convention allows no 'sret'"
    );
    if is_launched && convention != CallingConv::SPIR_KERNEL {
        let stack = Type::pointer(module.layout().alloca_space);
        for (attrs, &ty) in params().zip(&signature.params) {
            let on_stack = attrs.has_any(&[Attr::ByVal, Attr::Preallocated, Attr::InAlloca])
                || attrs.has(Attr::ByRef) && ty == stack;
            ensure!(
                !on_stack,
                "this calling convention passes nothing on the stack"
            );
        }
    }
    if convention == CallingConv::X86_INTERRUPT && !signature.params.is_empty() {
        ensure!(
            module.param(function.attributes.params, 0).has(Attr::ByVal),
            "the first parameter of an interrupt handler must be 'byval'"
        );
    }
    Ok(())
}
