//! Whether a callee's code means the same inside its caller, and what the caller takes over with it.

use planish_ir::{Attr, Attrs, Code, Editor, Function, InstId, Module, Opcode, TailKind, Type};

use crate::bottom_up::Callee;

/// Attributes that both functions must have, or neither.
const ALIKE: &[Attr] = &[
    Attr::SanitizeAddress,
    Attr::SanitizeHwAddress,
    Attr::SanitizeMemtag,
    Attr::SanitizeMemory,
    Attr::SanitizeThread,
    Attr::SanitizeType,
    Attr::SanitizeNumericalStability,
    Attr::SanitizeRealtime,
    Attr::SafeStack,
    Attr::ShadowCallStack,
    Attr::NoProfile,
];

/// Keys whose values must be equal.
const ALIKE_KEYS: &[&str] = &[
    "target-cpu",
    "denormal-fp-math",
    "denormal-fp-math-f32",
    "sign-return-address",
    "branch-protection-pauth-lr",
    "aarch64_pstate_sm_enabled",
    "aarch64_pstate_sm_body",
    "aarch64_new_za",
    "amdgpu-ieee",
    "amdgpu-dx10-clamp",
];

/// Permissions that a caller keeps only if its callees have them too.
const PERMISSIONS: &[&str] = &[
    "less-precise-fpmad",
    "no-infs-fp-math",
    "no-nans-fp-math",
    "no-signed-zeros-fp-math",
    "unsafe-fp-math",
    "approx-func-fp-math",
];

/// From the weakest.
const PROTECTORS: [Attr; 3] = [Attr::Ssp, Attr::SspStrong, Attr::SspReq];

fn features<'m>(module: &'m Module, attrs: &Attrs) -> impl Iterator<Item = &'m [u8]> + use<'m> {
    attrs
        .string(module, "target-features")
        .unwrap_or_default()
        .split(|&byte| byte == b',')
        .filter(|name| !name.is_empty())
}

fn attributes_agree(module: &Module, caller: &Attrs, callee: &Attrs) -> bool {
    let has_builtins = |&(key, _): &_| {
        !module.text(key).starts_with(b"no-builtin") || caller.strings().iter().any(|entry| entry.0 == key)
    };
    let strings_agree = || {
        ALIKE_KEYS.iter().all(|key| caller.string(module, key) == callee.string(module, key))
            && features(module, callee).all(|feature| features(module, caller).any(|known| known == feature))
            && callee.strings().iter().all(has_builtins)
    };
    ALIKE.iter().all(|&kind| caller.has(kind) == callee.has(kind))
        && (caller.strings() == callee.strings() || strings_agree())
}

/// Whether the caller's further features may change the registers in which a call of the callee's passes
/// a value, as AVX does for a vector of 32 bytes.
fn changes_convention(f: &Editor, callee: Callee) -> bool {
    const COMMON_VECTOR_BYTES: u64 = 16;
    let module = f.module;
    let is_wide = |ty| module.fixed_alloc_size(ty).is_some_and(|size| size > COMMON_VECTOR_BYTES);
    let passes_wide_value = |inst| {
        let is_intrinsic = |id| module.global_name(id).starts_with(b"llvm.");
        let types = || callee.args(inst).iter().map(|&arg| callee.ty(arg)).chain([callee.op(inst).ty]);
        callee.opcode(inst).is_call()
            && !callee.operand(inst, 0).as_global().is_some_and(is_intrinsic)
            && types().any(|ty| (ty.is_vector() || ty.is_aggregate()) && is_wide(ty))
    };
    f.attrs().strings() != callee.attrs().strings()
        && !features(module, f.attrs()).eq(features(module, callee.attrs()))
        && callee.all_insts().any(passes_wide_value)
}

/// The type of the landing pads and resumes of a function, which must all have the same.
pub(super) fn exception_type<'m>(f: &impl Code<'m>) -> Option<Type> {
    f.all_insts().find_map(|inst| match f.opcode(inst) {
        Opcode::LandingPad => Some(f.op(inst).ty),
        Opcode::Resume => Some(f.ty(f.operand(inst, 0))),
        _ => None,
    })
}

/// What can be told without a plan. The callee's body is read only if the target features differ.
pub(super) fn can_inline(f: &Editor, call: InstId, callee: Callee, mandatory: bool) -> bool {
    let (module, op, header, attrs) = (f.module, f.op(call), callee.header(), callee.attrs());
    let is_tied_to_frame = |index| {
        let tied = [Attr::InAlloca, Attr::Preallocated, Attr::SwiftError];
        let foreign_copy = f.ty(f.args(call)[index]).address_space() != Some(module.layout().alloca_space);
        f.arg_attrs(call, index)
            .iter()
            .any(|attrs| attrs.has_any(&tied) || attrs.has(Attr::ByVal) && foreign_copy)
    };
    let unwinds_to_landing_pad = || {
        let pad = f.successors(f.block_of(call)).last().and_then(|block| f.first_non_phi(block));
        pad.is_some_and(|pad| f.opcode(pad) == Opcode::LandingPad)
    };
    (op.opcode == Opcode::Call || op.opcode == Opcode::Invoke && unwinds_to_landing_pad())
        && !op.has_bundles()
        && op.tail() != TailKind::MustTail
        && f.call_site(call).convention == header.convention
        && (header.gc.is_none() || header.gc == f.header().gc)
        && header.prologue.is_none()
        && !attrs.has_any(&[Attr::Naked, Attr::PresplitCoroutine, Attr::ReturnsTwice])
        && attrs.has(Attr::StrictFp) == f.attrs().has(Attr::StrictFp)
        && !(0..f.args(call).len()).any(is_tied_to_frame)
        && (mandatory
            || !module.is_interposable(callee.id)
                && attrs.has(Attr::NullPointerIsValid) <= f.attrs().has(Attr::NullPointerIsValid)
                && attributes_agree(module, f.attrs(), attrs)
                && !changes_convention(f, callee))
}

/// Changes the header of a function that `callee` was inlined into.
pub(super) fn inherit(module: &Module, caller: &Function, callee: &Function) -> Function {
    let inner = module.attrs(callee.attributes.function);
    let attributes = module.change_attrs(caller.attributes.function, |outer| {
        if !inner.has(Attr::MustProgress) {
            outer.remove(Attr::MustProgress);
        }
        let demands = [Attr::NoImplicitFloat, Attr::NullPointerIsValid, Attr::SpeculativeLoadHardening];
        demands.into_iter().filter(|&kind| inner.has(kind)).for_each(|kind| outer.add(kind));
        let strongest = PROTECTORS.into_iter().rfind(|&kind| inner.has(kind) || outer.has(kind));
        if let Some(strongest) = strongest.filter(|_| outer.has_any(&PROTECTORS)) {
            outer.retain(|kind| !PROTECTORS.contains(&kind));
            outer.add(strongest);
        }
        if outer.strings() != inner.strings() {
            inherit_strings(module, outer, inner);
        }
    });
    let mut function = caller.clone();
    function.attributes.function = attributes;
    function.personality = caller.personality.or(callee.personality);
    function
}

fn inherit_strings(module: &Module, outer: &mut Attrs, inner: &Attrs) {
    const WIDTH: &str = "min-legal-vector-width";
    for key in PERMISSIONS.iter().filter(|key| inner.string(module, key) != Some(b"true")) {
        outer.remove_string(module, key);
    }
    let width = |attrs: &Attrs| str::from_utf8(attrs.string(module, WIDTH)?).ok()?.parse::<u64>().ok();
    match width(outer).zip(width(inner)) {
        Some((own, other)) => {
            outer.set_string(module, module.symbol(WIDTH), module.symbol(own.max(other).to_string()))
        }
        None => outer.remove_string(module, WIDTH),
    }
    for key in ["probe-stack", "stack-probe-size", "no-jump-tables"] {
        if let Some(value) = inner.string(module, key).filter(|_| outer.string(module, key).is_none()) {
            outer.set_string(module, module.symbol(key), module.symbol(value));
        }
    }
}
