//! Attributes: where each may stand, which exclude each other, and what their values may be.

use planish_ir::{
    AllocKind, Attr, AttrUse, Attributes, Attrs, MemoryRegion, Module, Signature, Type, typing,
};

use crate::{Check, Context};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holder {
    Function,
    /// What depends on the callee is checked for each call.
    Call,
}

/// Of each group, a value or a function may have one.
const EXCLUSIVE: &[&[Attr]] = {
    use Attr::*;
    &[
        &[ByVal, InAlloca, Preallocated, Nest, ByRef, StructRet],
        &[ByVal, InAlloca, Preallocated, Nest, ByRef, InReg],
        &[InAlloca, ReadOnly],
        &[StructRet, Returned],
        &[ZeroExt, SignExt, NoExt],
        &[ReadNone, ReadOnly, WriteOnly],
        &[ReadNone, Writable],
        &[ReadOnly, Writable],
        &[NoInline, AlwaysInline],
        &[OptNone, OptSize],
        &[OptNone, MinSize],
        &[OptNone, OptDebug],
        &[OptDebug, OptSize],
        &[OptDebug, MinSize],
        &[SanitizeRealtime, SanitizeRealtimeBlocking],
    ]
};

/// Each may be on one parameter.
const SINGLE: [Attr; 6] = [
    Attr::Nest,
    Attr::Returned,
    Attr::StructRet,
    Attr::SwiftSelf,
    Attr::SwiftAsync,
    Attr::SwiftError,
];

fn exclusions(attrs: &Attrs) -> Check {
    use Attr::*;
    // Nearly all values have at most one attribute besides these, which are in no group.
    let is_harmless = |kind| {
        matches!(
            kind,
            NoUndef | NonNull | NoAlias | Align | Dereferenceable | Captures
        )
    };
    if attrs
        .iter()
        .filter(|entry| !is_harmless(entry.0))
        .nth(1)
        .is_none()
    {
        return Ok(());
    }
    for group in EXCLUSIVE {
        let mut present = group.iter().filter(|&&kind| attrs.has(kind));
        if let (Some(first), Some(second)) = (present.next(), present.next()) {
            refuse!(
                "'{}' and '{}' exclude each other",
                first.name(),
                second.name()
            );
        }
    }
    Ok(())
}

/// What the text reader asks of the attribute of a value. Bitcode can hold others.
pub(crate) fn form((kind, value): (Attr, u64), place: AttrUse) -> Check {
    ensure!(
        kind.usage().contains(place),
        "'{}' cannot stand here",
        kind.name()
    );
    ensure!(
        !kind.has_type() || Type::from_bits(value as u32) != Type::VOID,
        "'{}' needs a type",
        kind.name()
    );
    Ok(())
}

/// The attributes of a parameter, an argument or a result.
pub(crate) fn value(module: &Module, attrs: &Attrs, ty: Type, place: AttrUse) -> Check {
    for (kind, value) in attrs.iter() {
        let usage = kind.usage();
        form((kind, value), place)?;
        let fits = match kind {
            Attr::NoUndef => ty != Type::VOID,
            Attr::WriteOnly => true,
            Attr::Align => module.scalar_type(ty).is_pointer(),
            Attr::NoFpClass => typing::takes_fast_math(module, ty),
            Attr::Range => attrs
                .range()
                .is_some_and(|range| module.constant_type(range.0) == module.scalar_type(ty)),
            _ if usage.contains(AttrUse::POINTER_ONLY) => ty.is_pointer(),
            _ => ty.is_int() || !usage.contains(AttrUse::INTEGER_ONLY),
        };
        ensure!(
            fits,
            "'{}' does not apply to a value of this type",
            kind.name()
        );
        if kind.has_type() && !matches!(kind, Attr::ElementType | Attr::StructRet) {
            let pointee = Type::from_bits(value as u32);
            ensure!(
                module.is_sized(pointee) && module.alloc_size(pointee) >> 32 == 0,
                "'{}' needs a type with a size, below 4 GiB",
                kind.name()
            );
        }
    }
    if attrs.has(Attr::ImmArg) {
        ensure!(
            attrs
                .iter()
                .all(|entry| matches!(entry.0, Attr::ImmArg | Attr::Range)),
            "'immarg' goes with no attribute but 'range'"
        );
    }
    exclusions(attrs)
}

/// All attributes but those of variable arguments.
pub(crate) fn check(
    context: &Context,
    attributes: Attributes,
    signature: &Signature,
    holder: Holder,
) -> Check {
    let module = context.module;
    let (own, sets) = (
        module.attrs(attributes.function),
        module.param_sets(attributes.params),
    );
    context
        .known
        .function_attributes
        .once(attributes.function.index(), || {
            function(module, own).map(|()| 1)
        })?;
    value(
        module,
        module.attrs(attributes.result),
        signature.result,
        AttrUse::RESULT,
    )?;
    ensure!(
        sets.len() <= signature.params.len() || holder == Holder::Call && signature.variadic,
        "there are attributes after the last parameter"
    );
    let mut seen = [false; SINGLE.len()];
    for (index, attrs) in sets
        .iter()
        .map(|&set| module.attrs(set))
        .enumerate()
        .filter(|entry| !entry.1.is_empty())
    {
        for (kind, seen) in SINGLE
            .iter()
            .zip(&mut seen)
            .filter(|entry| attrs.has(*entry.0))
        {
            ensure!(
                !std::mem::replace(seen, true),
                "only one parameter can be '{}'",
                kind.name()
            );
        }
        let Some(&ty) = signature.params.get(index) else {
            continue;
        };
        value(module, attrs, ty, AttrUse::PARAM)?;
        ensure!(
            !attrs.has(Attr::Returned) || is_returnable(module, ty, signature.result),
            "a 'returned' parameter needs the type of the result"
        );
        ensure!(
            !attrs.has(Attr::StructRet) || index < 2,
            "'sret' belongs on the first or the second parameter"
        );
        ensure!(
            !attrs.has(Attr::StructRet) || holder == Holder::Call || signature.result == Type::VOID,
            "a function with 'sret' returns 'void'"
        );
        ensure!(
            !attrs.has(Attr::InAlloca) || index + 1 == signature.params.len(),
            "'inalloca' belongs on the last parameter"
        );
        ensure!(
            !attrs.has(Attr::ImmArg) || holder != Holder::Function,
            "'immarg' is only for intrinsics"
        );
        ensure!(
            !attrs.has(Attr::ElementType) || holder == Holder::Call,
            "'elementtype' belongs on a call"
        );
        ensure!(
            !attrs.has(Attr::Writable) || own.memory().on(MemoryRegion::Argument).writes(),
            "'writable' needs a function that may write to its arguments"
        );
    }
    let sizes = own
        .value(Attr::AllocSize)
        .map(|bits| [(bits >> 32) as u32, bits as u32]);
    for index in sizes
        .into_iter()
        .flatten()
        .filter(|&index| index != u32::MAX)
    {
        ensure!(
            signature
                .params
                .get(index as usize)
                .is_some_and(|ty| ty.is_int()),
            "'allocsize' must name integer parameters"
        );
    }
    Ok(())
}

pub(crate) fn is_returnable(module: &Module, ty: Type, result: Type) -> bool {
    ty == result
        || ty.is_vector() && result.is_vector() && module.bit_size(ty) == module.bit_size(result)
}

pub(crate) fn function_placement(attrs: &Attrs) -> Check {
    for (kind, _) in attrs.iter() {
        ensure!(
            kind.usage().contains(AttrUse::FUNCTION) || kind == Attr::Align,
            "'{}' does not apply to a function",
            kind.name()
        );
    }
    Ok(())
}

fn function(module: &Module, attrs: &Attrs) -> Check {
    function_placement(attrs)?;
    exclusions(attrs)?;
    ensure!(
        !attrs.has(Attr::OptNone) || attrs.has(Attr::NoInline),
        "'optnone' needs 'noinline'"
    );
    if let Some(kind) = attrs
        .value(Attr::AllocKind)
        .map(AllocKind::from_bits_retain)
    {
        let action = kind & (AllocKind::ALLOC | AllocKind::REALLOC | AllocKind::FREE);
        ensure!(
            action.bits().is_power_of_two(),
            "'allockind' needs one of 'alloc', 'realloc' and 'free'"
        );
        ensure!(
            action != AllocKind::FREE || kind == action,
            "'allockind(\"free\")' takes no other word"
        );
        ensure!(
            !kind.contains(AllocKind::ZEROED | AllocKind::UNINITIALIZED),
            "memory cannot be both zeroed and uninitialized"
        );
    }
    if let Some((least, greatest)) = attrs
        .value(Attr::VscaleRange)
        .map(|bits| ((bits >> 32) as u32, bits as u32))
    {
        let fits = least.is_power_of_two()
            && (greatest == 0 || greatest.is_power_of_two() && least <= greatest);
        ensure!(fits, "'vscale_range' takes powers of two, in order");
    }
    strings(module, attrs)
}

/// Of each group of AArch64's string attributes, a function may have one.
const EXCLUSIVE_STRINGS: [&str; 3] = [
    "pstate_sm_enabled pstate_sm_compatible",
    "new_za in_za out_za inout_za preserves_za za_state_agnostic",
    "new_zt0 in_zt0 out_zt0 inout_zt0 preserves_zt0 za_state_agnostic",
];

fn strings(module: &Module, attrs: &Attrs) -> Check {
    for &(key, value) in attrs.strings() {
        let [key, value] = [key, value].map(|symbol| String::from_utf8_lossy(module.text(symbol)));
        let one_of = |words: &str| words.split('|').any(|word| word == value);
        let is_mode =
            |mode| ["", "ieee", "preserve-sign", "positive-zero", "dynamic"].contains(&mode);
        let fits = match &*key {
            "frame-pointer" => one_of("all|non-leaf|none|reserved|non-leaf-no-reserve"),
            "sign-return-address" => one_of("none|all|non-leaf"),
            "sign-return-address-key" => {
                one_of("a_key|b_key") && attrs.string(module, "sign-return-address").is_some()
            }
            "branch-target-enforcement"
            | "branch-protection-pauth-lr"
            | "guarded-control-stack"
            | "less-precise-fpmad"
            | "no-infs-fp-math"
            | "no-nans-fp-math"
            | "no-signed-zeros-fp-math"
            | "no-jump-tables"
            | "no-inline-line-tables"
            | "profile-sample-accurate"
            | "use-sample-profile" => one_of("|true|false"),
            "patchable-function-prefix" | "patchable-function-entry" | "warn-stack-size" => {
                value.parse::<u32>().is_ok()
            }
            "denormal-fp-math" | "denormal-fp-math-f32" => value.splitn(2, ',').all(is_mode),
            "alloc-variant-zeroed" | "patchable-function-entry-section" => !value.is_empty(),
            _ => true,
        };
        ensure!(
            fits,
            "the attribute {key:?} cannot have the value {value:?} here"
        );
    }
    for group in EXCLUSIVE_STRINGS {
        let is_member = |key: &[u8]| {
            key.strip_prefix(b"aarch64_")
                .is_some_and(|key| group.split(' ').any(|name| name.as_bytes() == key))
        };
        ensure!(
            attrs
                .strings()
                .iter()
                .filter(|entry| is_member(module.text(entry.0)))
                .count()
                < 2,
            "a function can have only one of the AArch64 attributes '{group}'"
        );
    }
    Ok(())
}
