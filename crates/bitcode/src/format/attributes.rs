//! The numbers of attributes, and how their values are stored.

use planish_ir::Attr::{self, *};
use planish_ir::{MemoryEffects, MemoryRegion, Release, RetiredAttr};

use super::words::Codes;

/// What precedes each attribute in a group.
pub(crate) mod form {
    pub(crate) const PLAIN: u64 = 0;
    pub(crate) const NUMBER: u64 = 1;
    pub(crate) const KEY: u64 = 3;
    pub(crate) const KEY_AND_VALUE: u64 = 4;
    pub(crate) const MISSING_TYPE: u64 = 5;
    pub(crate) const TYPE: u64 = 6;
    pub(crate) const RANGE: u64 = 7;
    pub(crate) const RANGES: u64 = 8;
}

/// The position of a group that is on the function. The result's is 0, and parameters follow it.
pub(crate) const ON_FUNCTION: u32 = u32::MAX;

#[rustfmt::skip]
pub(crate) const KINDS: Codes<Attr> = Codes(&[
    (1, Align), (2, AlwaysInline), (3, ByVal), (4, InlineHint), (5, InReg), (6, MinSize), (7, Naked),
    (8, Nest), (9, NoAlias), (10, NoBuiltin), (12, NoDuplicate), (13, NoImplicitFloat), (14, NoInline),
    (15, NonLazyBind), (16, NoRedZone), (17, NoReturn), (18, NoUnwind), (19, OptSize), (20, ReadNone),
    (21, ReadOnly), (22, Returned), (23, ReturnsTwice), (24, SignExt), (25, AlignStack), (26, Ssp),
    (27, SspReq), (28, SspStrong), (29, StructRet), (30, SanitizeAddress), (31, SanitizeThread),
    (32, SanitizeMemory), (33, UwTable), (34, ZeroExt), (35, Builtin), (36, Cold), (37, OptNone),
    (38, InAlloca), (39, NonNull), (40, JumpTable), (41, Dereferenceable), (42, DereferenceableOrNull),
    (43, Convergent), (44, SafeStack), (46, SwiftSelf), (47, SwiftError), (48, NoRecurse), (51, AllocSize),
    (52, WriteOnly), (53, Speculatable), (54, StrictFp), (55, SanitizeHwAddress), (56, NoCfCheck),
    (57, OptForFuzzing), (58, ShadowCallStack), (59, SpeculativeLoadHardening), (60, ImmArg),
    (61, WillReturn), (62, NoFree), (63, NoSync), (64, SanitizeMemtag), (65, Preallocated), (66, NoMerge),
    (67, NullPointerIsValid), (68, NoUndef), (69, ByRef), (70, MustProgress), (71, NoCallback), (72, Hot),
    (73, NoProfile), (74, VscaleRange), (75, SwiftAsync), (76, NoSanitizeCoverage), (77, ElementType),
    (78, DisableSanitizerInstrumentation), (79, NoSanitizeBounds), (80, AllocAlign), (81, AllocPtr),
    (82, AllocKind), (83, PresplitCoroutine), (84, FnRetThunkExtern), (85, SkipProfile), (86, Memory),
    (87, NoFpClass), (88, OptDebug), (89, Writable), (90, CoroOnlyDestroyWhenComplete), (91, DeadOnUnwind),
    (92, Range), (93, SanitizeNumericalStability), (94, Initializes), (95, HybridPatchable),
    (96, SanitizeRealtime), (97, SanitizeRealtimeBlocking), (98, CoroElideSafe), (99, NoExt),
    (100, NoDivergenceSource), (101, SanitizeType), (102, Captures), (103, DeadOnReturn),
    (104, SanitizeAllocToken), (105, NoCreateUndefOrPoison),
]);

#[rustfmt::skip]
pub(crate) const RETIRED_KINDS: Codes<RetiredAttr> = Codes(&[
    (11, RetiredAttr::NoCapture), (20, RetiredAttr::ReadNone), (21, RetiredAttr::ReadOnly),
    (45, RetiredAttr::ArgMemOnly), (49, RetiredAttr::InaccessibleMemOnly),
    (50, RetiredAttr::InaccessibleOrArgMemOnly), (52, RetiredAttr::WriteOnly),
]);

/// Before LLVM 3.3 the attributes at one position were one number: these are its bits, each with
/// today's number for it. Bits 16 to 31 held the alignment, and 37 to 39 that of the stack.
#[rustfmt::skip]
pub(crate) const OLD_BITS: [(u32, u64); 33] = [
    (0, 34), (1, 24), (2, 17), (3, 5), (4, 29), (5, 18), (6, 9), (7, 3), (8, 8), (9, 20), (10, 21), (11, 14),
    (12, 2), (13, 19), (14, 26), (15, 27), (32, 11), (33, 16), (34, 13), (35, 7), (36, 4), (40, 23), (41, 33),
    (42, 15), (43, 30), (44, 6), (45, 12), (46, 28), (47, 31), (48, 32), (49, 10), (50, 22), (51, 36),
];

/// Set since LLVM 21, which put `errnomem` where other memory had been.
const HAS_ERRNO: u64 = 1 << 56;

pub(crate) fn decode_memory(bits: u64) -> MemoryEffects {
    let effects = MemoryEffects(bits as u16 & MemoryEffects::UNKNOWN.0);
    if bits >= HAS_ERRNO {
        return effects;
    }
    MemoryEffects(effects.0 & 0x3f).with(MemoryRegion::Other, effects.on(MemoryRegion::Errno))
}

/// The regions that `release` does not tell apart must have been merged.
pub(crate) fn encode_memory(effects: MemoryEffects, release: Release) -> u64 {
    match u64::from(effects.0) {
        bits if release.predates(21) => bits & 0x3f,
        bits if release.predates(22) => bits & 0xff | HAS_ERRNO,
        bits => bits | HAS_ERRNO,
    }
}
