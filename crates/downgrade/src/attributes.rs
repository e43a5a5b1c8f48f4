//! Attributes and calling conventions that a release does not have.

use planish_ir::Attr::{self, *};
use planish_ir::{AttrSet, Attrs, CallingConv, MemoryEffects, MemoryRegion, Module, Release};

use crate::{Expressed, needs};

/// The version that brought an attribute, and whether a program means the same without it.
fn introduction(kind: Attr) -> (u8, bool) {
    match kind {
        ImmArg | NoSync | WillReturn => (9, true),
        NoFree => (10, true),
        NoMerge | NullPointerIsValid => (11, true),
        Hot | MustProgress | NoUndef => (12, true),
        NoCallback | NoProfile | NoSanitizeCoverage | VscaleRange => (13, true),
        DisableSanitizerInstrumentation | ElementType => (14, true),
        AllocAlign | AllocKind | AllocPtr | NoSanitizeBounds | PresplitCoroutine => (15, true),
        SkipProfile => (16, true),
        NoFpClass => (17, true),
        CoroOnlyDestroyWhenComplete | DeadOnUnwind | OptDebug | Writable => (18, true),
        Initializes | Range => (19, true),
        CoroElideSafe | NoDivergenceSource | NoExt => (20, true),
        DeadOnReturn => (21, true),
        NoCreateUndefOrPoison => (22, true),
        SpeculativeLoadHardening => (8, false),
        SanitizeMemtag => (9, false),
        Preallocated => (11, false),
        ByRef => (12, false),
        SwiftAsync => (13, false),
        FnRetThunkExtern => (15, false),
        HybridPatchable | SanitizeNumericalStability => (19, false),
        SanitizeRealtime | SanitizeRealtimeBlocking | SanitizeType => (20, false),
        SanitizeAllocToken => (22, false),
        _ => (0, true),
    }
}

/// Each attribute that was once a string, with that string's key and value.
const ONCE_STRINGS: [(Attr, &str, &str); 2] = [
    (NullPointerIsValid, "null-pointer-is-valid", "true"),
    (PresplitCoroutine, "coroutine.presplit", "0"),
];

/// Each row: a key and its value, the version that brought them, and what stood in their place.
/// A later row applies to what an earlier one leaves.
#[rustfmt::skip]
const STRINGS: [(&str, &str, u8, Option<KeyAndValue>); 5] = [
    ("frame-pointer", "non-leaf-no-reserve", 22, Some(("frame-pointer", "non-leaf"))),
    ("frame-pointer", "reserved", 19, Some(("frame-pointer", "non-leaf"))),
    ("frame-pointer", "all", 8, Some(("no-frame-pointer-elim", "true"))),
    ("frame-pointer", "non-leaf", 8, Some(("no-frame-pointer-elim-non-leaf", ""))),
    // An older code generator would call a function of that name. `stack_probes` does its work.
    ("probe-stack", "inline-asm", 11, None),
];

type KeyAndValue = (&'static str, &'static str);

/// The attributes as `release` can say them. The writers respell `memory` and `captures`.
pub(crate) fn downgrade(
    module: &Module,
    release: Release,
    set: AttrSet,
    on_function: bool,
) -> Expressed<Attrs> {
    let original = module.attrs(set);
    let mut attrs = original.clone();
    for (kind, _) in original.iter() {
        let (since, is_optional) = if kind == AlignStack && !on_function {
            (13, false)
        } else {
            introduction(kind)
        };
        if !is_optional {
            needs(
                release,
                since,
                format_args!("the attribute '{}'", kind.name()),
            )?;
        } else if release.predates(since) {
            attrs.remove(kind);
        }
    }
    // Before LLVM 12, breaking this promise was undefined behaviour, and did not just give poison.
    if release.predates(12) && !original.has(NoUndef) {
        attrs.remove(NonNull);
    }
    if release.predates(21) && original.captures() != planish_ir::Captures::NONE {
        attrs.remove(Captures);
    }
    if original.has(Memory) {
        attrs.set_memory(merge_regions(release, original.memory()));
        if planish_ir::RetiredAttr::respell(release, Memory, attrs.memory().0.into())
            .is_some_and(|old| old.is_empty())
        {
            attrs.remove(Memory);
        }
    }
    // It names a function by that function's `allockind`.
    if release.predates(introduction(AllocKind).0) {
        attrs.remove_string(module, "alloc-variant-zeroed");
    }
    for (kind, key, value) in ONCE_STRINGS {
        if original.has(kind) && release.predates(introduction(kind).0) {
            attrs.set_string(module, module.symbol(key), module.symbol(value));
        }
    }
    for (key, value, since, older) in STRINGS {
        if release.predates(since) && attrs.string(module, key) == Some(value.as_bytes()) {
            attrs.remove_string(module, key);
            if let Some((key, value)) = older {
                attrs.set_string(module, module.symbol(key), module.symbol(value));
            }
        }
    }
    Ok(attrs)
}

/// Counts each region that `release` does not tell apart in the one that it was part of. Where
/// `memory` is written, such a region is then made like other memory, so that it is not named.
fn merge_regions(release: Release, mut effects: MemoryEffects) -> MemoryEffects {
    use MemoryRegion::*;
    let newer: &[_] = if release.predates(21) {
        &[
            (Errno, Other),
            (Target0, Inaccessible),
            (Target1, Inaccessible),
        ]
    } else {
        &[(Target0, Inaccessible), (Target1, Inaccessible)]
    };
    for &(region, whole) in newer {
        effects = effects.with(whole, effects.on(whole) | effects.on(region));
    }
    newer.iter().fold(effects, |effects, &(region, _)| {
        effects.with(region, effects.on(Other))
    })
}

pub(crate) fn check_convention(release: Release, convention: CallingConv) -> Expressed<()> {
    let since = match convention.0 {
        97 => 8,
        18 | 19 | 98 => 10,
        100 => 12,
        20 => 13,
        102 | 103 => 16,
        104..=107 => 18,
        21 | 110 | 111 => 19,
        112..=123 => 21,
        124..=127 => 22,
        _ => 0,
    };
    let name = CallingConv::NAMES
        .name(convention.0.into())
        .unwrap_or("riscv_vls_cc");
    needs(
        release,
        since,
        format_args!("the calling convention '{name}'"),
    )
}
