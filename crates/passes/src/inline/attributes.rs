//! Which attributes of a caller and a callee must agree, and which the caller takes over.
//!
//! A string attribute that has no row in [`RULES`] must be the same on both functions.

use planish_ir::{Attr, Attrs, Function, Module, Symbol};

/// What a difference in a string attribute means for inlining.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rule {
    /// Nothing. It is a hint, or is about the function's symbol, entry or exit.
    Harmless,
    /// Other code compares it: the features, the streaming state and the denormal modes.
    ComparedElsewhere,
    /// The values must be equal. A function without the attribute has this value.
    Equal(&'static str),
    /// If the callee has it, the caller must have the same.
    Required,
    /// The caller keeps `"true"` only if the callee has it too.
    Permission,
    /// The caller gets `"true"` if the callee has it.
    Prohibition,
    /// A caller without it takes the callee's value.
    Inherited,
    /// The same, and of two numbers the lower one counts.
    Lowest,
    /// Of two numbers the lower one counts. A caller without it gets none.
    LowestOfBoth,
    /// Of two numbers the higher one counts. A function without it has no limit.
    Highest,
    /// It hides functions of the C library, which must stay hidden.
    NoBuiltin,
}

/// Each rule with its keys. One that ends in `*` stands for all that start so.
const RULES: &[(Rule, &str)] = &[
    (
        Rule::ComparedElsewhere,
        "target-cpu target-features denormal-fp-math denormal-fp-math-f32
        aarch64_pstate_sm_enabled aarch64_pstate_sm_compatible aarch64_pstate_sm_body
        aarch64_za_state_agnostic aarch64_in_za aarch64_out_za aarch64_inout_za
        aarch64_preserves_za aarch64_in_zt0 aarch64_out_zt0 aarch64_inout_zt0
        aarch64_preserves_zt0 aarch64_new_za aarch64_new_zt0 loader-replaceable",
    ),
    (Rule::Highest, "min-legal-vector-width"),
    (Rule::Lowest, "stack-probe-size"),
    (Rule::LowestOfBoth, "stack-protector-buffer-size"),
    (Rule::Inherited, "probe-stack"),
    (Rule::Prohibition, "no-jump-tables"),
    (Rule::NoBuiltin, "no-builtins no-builtin-*"),
    (
        Rule::Permission,
        "less-precise-fpmad no-infs-fp-math no-nans-fp-math no-signed-zeros-fp-math
        unsafe-fp-math approx-func-fp-math amdgpu-unsafe-fp-atomics",
    ),
    (
        Rule::Equal("false"),
        "use-soft-float nvptx-f32ftz denorms-are-zero",
    ),
    (Rule::Equal("true"), "amdgpu-ieee amdgpu-dx10-clamp"),
    (Rule::Equal("none"), "sign-return-address"),
    (
        Rule::Required,
        "split-stack zero-call-used-regs interrupt signal cmse_nonsecure_entry thunk
        instrument-function-entry instrument-function-exit",
    ),
    // The frame, the entry and the exit.
    (
        Rule::Harmless,
        "frame-pointer no-frame-pointer-elim* stackrealign no-realign-stack warn-stack-size
        backchain packed-stack no_caller_saved_registers no_callee_saved_registers
        branch-target-enforcement patchable-function* fentry-call mnop-mcount mrecord-mcount
        function-instrument xray-* instrument-function-entry-inlined
        instrument-function-exit-inlined kcfi-target",
    ),
    // Hints, and facts about the symbol.
    (
        Rule::Harmless,
        "tune-cpu prefer-vector-width no-trapping-math reciprocal-estimates
        correctly-rounded-divide-sqrt-fp-math disable-tail-calls nooutline no-inline-line-tables
        function-inline-* instcombine-no-verify-fixpoint profile-sample-accurate alloc-family
        alloc-variant-zeroed dontcall-error dontcall-warn modular-format no-prototype
        implicit-section-name fmv-features wasm-export-name wasm-import-* _ZGV* llvm.assume
        julia.*",
    ),
    // How a kernel or a shader is launched.
    (
        Rule::Harmless,
        "kernel uniform-work-group-size device-init device-fini enqueued-block
        referenced-indirectly nvvm.* hlsl.* sycl-* omp_target_* openmp-target-declare
        may-have-openmp-directive InitialPSInputAddr amdgpu-no-* amdgpu-flat-work-group-size
        amdgpu-waves-per-eu amdgpu-max-* amdgpu-num-* amdgpu-agpr-alloc amdgpu-lds-size
        amdgpu-gds-size amdgpu-cluster-dims amdgpu-implicitarg-num-bytes amdgpu-memory-bound
        amdgpu-wave-limiter amdgpu-sched-strategy",
    ),
];

fn rule(key: &[u8]) -> Option<Rule> {
    let fits = |pattern: &str| match pattern.strip_suffix('*') {
        Some(prefix) => key.starts_with(prefix.as_bytes()),
        None => key == pattern.as_bytes(),
    };
    let has_key = |(_, patterns): &&(Rule, &str)| patterns.split_ascii_whitespace().any(fits);
    let &(rule, _) = RULES.iter().find(has_key)?;
    Some(rule)
}

/// Keywords that both functions must have, or neither.
const EQUAL_KEYWORDS: &[Attr] = &[
    Attr::SanitizeAddress,
    Attr::SanitizeAllocToken,
    Attr::SanitizeHwAddress,
    Attr::SanitizeMemtag,
    Attr::SanitizeMemory,
    Attr::SanitizeThread,
    Attr::SanitizeType,
    Attr::SanitizeNumericalStability,
    Attr::SanitizeRealtime,
    Attr::SanitizeRealtimeBlocking,
    Attr::SafeStack,
    Attr::ShadowCallStack,
    Attr::NoProfile,
];

/// Keywords that a caller gets from its callees.
const INHERITED_KEYWORDS: &[Attr] = &[
    Attr::NoImplicitFloat,
    Attr::NoRedZone,
    Attr::NullPointerIsValid,
    Attr::SpeculativeLoadHardening,
];

/// From the strongest.
const STACK_PROTECTORS: [Attr; 3] = [Attr::SspReq, Attr::SspStrong, Attr::Ssp];

pub(super) fn keywords_agree(caller: &Attrs, callee: &Attrs) -> bool {
    // The caller could take this over, but all of its own code would be optimised less.
    let makes_null_valid =
        callee.has(Attr::NullPointerIsValid) && !caller.has(Attr::NullPointerIsValid);
    !makes_null_valid
        && EQUAL_KEYWORDS
            .iter()
            .all(|&kind| caller.has(kind) == callee.has(kind))
}

/// Whether an attribute of the callee keeps it out of every caller.
pub(super) fn forbid_inlining(module: &Module, callee: &Attrs) -> bool {
    let mut keys = callee.strings().iter().map(|&(key, _)| module.text(key));
    keys.any(|key| {
        matches!(
            key,
            b"aarch64_new_za" | b"aarch64_new_zt0" | b"loader-replaceable"
        )
    })
}

pub(super) fn uses_soft_float(module: &Module, attrs: &Attrs) -> bool {
    attrs.string(module, "use-soft-float") == Some(b"true")
}

/// A string attribute that is not the same on the two functions.
struct Difference<'m> {
    key: &'m [u8],
    in_caller: Option<&'m [u8]>,
    in_callee: Option<&'m [u8]>,
}

fn differences<'m>(module: &'m Module, caller: &Attrs, callee: &Attrs) -> Vec<Difference<'m>> {
    let text = |&(key, _): &(Symbol, Symbol)| module.text(key);
    let only_in_caller = caller
        .strings()
        .iter()
        .map(text)
        .filter(|key| callee.string(module, key).is_none());
    let keys = callee.strings().iter().map(text).chain(only_in_caller);
    let compare = |key| Difference {
        key,
        in_caller: caller.string(module, key),
        in_callee: callee.string(module, key),
    };
    keys.map(compare)
        .filter(|difference| difference.in_caller != difference.in_callee)
        .collect()
}

impl Difference<'_> {
    fn allows_inlining(&self, module: &Module, caller: &Attrs) -> bool {
        let Difference {
            key,
            in_caller,
            in_callee,
        } = *self;
        match rule(key) {
            None => false,
            Some(Rule::Equal(default)) => {
                let default = default.as_bytes();
                in_caller.unwrap_or(default) == in_callee.unwrap_or(default)
            }
            Some(Rule::Required) => in_callee.is_none(),
            Some(Rule::NoBuiltin) => {
                let hides_all = caller.string(module, "no-builtins").is_some();
                in_callee.is_none() || in_caller.is_some() || hides_all
            }
            Some(_) => true,
        }
    }
}

pub(super) fn strings_agree(module: &Module, caller: &Attrs, callee: &Attrs) -> bool {
    let is_allowed = |difference: &Difference| difference.allows_inlining(module, caller);
    denormal_modes_agree(module, caller, callee)
        && differences(module, caller, callee).iter().all(is_allowed)
}

/// How subnormals are treated: as results and as operands, in general and then for `float`.
fn denormal_modes<'m>(
    module: &'m Module,
    attrs: &Attrs,
) -> impl Iterator<Item = &'m [u8]> + use<'m> {
    let general = attrs.string(module, "denormal-fp-math").unwrap_or(b"ieee");
    let of_float = attrs
        .string(module, "denormal-fp-math-f32")
        .unwrap_or(general);
    [general, of_float].into_iter().flat_map(|modes| {
        // One word stands for both.
        let mut words = modes.split(|&byte| byte == b',');
        let of_results = words.next().unwrap_or(modes);
        [of_results, words.next().unwrap_or(of_results)]
    })
}

/// Code for the `dynamic` mode is right in every mode.
fn denormal_modes_agree(module: &Module, caller: &Attrs, callee: &Attrs) -> bool {
    let mut pairs = denormal_modes(module, caller).zip(denormal_modes(module, callee));
    pairs.all(|(outer, inner)| inner == outer || inner == b"dynamic")
}

/// The header of `caller` once `callee` has been inlined into it.
pub(super) fn inherit(module: &Module, caller: &Function, callee: &Function) -> Function {
    let inner = module.attrs(callee.attributes.function);
    let attributes = module.change_attrs(caller.attributes.function, |outer| {
        inherit_keywords(outer, inner);
        if outer.strings() != inner.strings() {
            for difference in differences(module, outer, inner) {
                inherit_string(module, outer, difference);
            }
        }
    });
    let mut function = caller.clone();
    function.attributes.function = attributes;
    function.personality = caller.personality.or(callee.personality);
    function
}

fn inherit_keywords(caller: &mut Attrs, callee: &Attrs) {
    if !callee.has(Attr::MustProgress) {
        caller.remove(Attr::MustProgress);
    }
    for &kind in INHERITED_KEYWORDS {
        if callee.has(kind) {
            caller.add(kind);
        }
    }
    // A caller without a protector may be the code that sets up the canary, so it gets none.
    if caller.has_any(&STACK_PROTECTORS)
        && let Some(strongest) = STACK_PROTECTORS
            .into_iter()
            .find(|&kind| callee.has(kind) || caller.has(kind))
    {
        caller.retain(|kind| !STACK_PROTECTORS.contains(&kind));
        caller.add(strongest);
    }
}

fn inherit_string(module: &Module, caller: &mut Attrs, difference: Difference) {
    let Difference {
        key,
        in_caller,
        in_callee,
    } = difference;
    let number = |value: Option<&[u8]>| str::from_utf8(value?).ok()?.parse::<u64>().ok();
    let merged = match rule(key) {
        Some(Rule::Permission) if in_caller == Some(b"true") => None,
        Some(Rule::Prohibition) if in_callee == Some(b"true") => in_callee,
        Some(Rule::Inherited | Rule::NoBuiltin) => in_caller.or(in_callee),
        Some(Rule::LowestOfBoth) if in_caller.is_none() => return,
        Some(Rule::Lowest | Rule::LowestOfBoth) => match (number(in_caller), number(in_callee)) {
            (Some(outer), Some(inner)) if inner < outer => in_callee,
            _ => in_caller.or(in_callee),
        },
        Some(Rule::Highest) => match (number(in_caller), number(in_callee)) {
            (Some(outer), Some(inner)) if inner > outer => in_callee,
            (Some(_), Some(_)) => in_caller,
            _ => None,
        },
        _ => return,
    };
    match merged {
        Some(value) => caller.set_string(module, module.symbol(key), module.symbol(value)),
        None => caller.remove_string(module, key),
    }
}
