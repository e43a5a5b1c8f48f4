//! The attributes that are keywords, and where each may stand.

bitflags::bitflags! {
    /// Where an attribute may stand, and on values of which types.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct AttrUse: u8 {
        const FUNCTION = 1;
        const PARAM = 2;
        const RESULT = 4;
        const POINTER_ONLY = 8;
        const INTEGER_ONLY = 16;
    }
}

const F: AttrUse = AttrUse::FUNCTION;
const P: AttrUse = AttrUse::PARAM;
const R: AttrUse = AttrUse::RESULT;
const PTR: AttrUse = AttrUse::POINTER_ONLY;
const INT: AttrUse = AttrUse::INTEGER_ONLY;

/// What an attribute holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Payload {
    Nothing,
    Type,
    Number,
    /// The bits of one or two constants.
    Constants,
}

macro_rules! attributes {
    ($($(#[$doc:meta])* $variant:ident $text:literal $($usage:ident)+ $(=> $payload:ident)?,)*) => {
        keywords! {
            /// They sort in the order in which they are printed.
            #[derive(PartialOrd, Ord)]
            pub enum Attr { $($(#[$doc])* $variant = $text),* }
        }

        impl Attr {
            pub const fn usage(self) -> AttrUse {
                const USAGE: [AttrUse; Attr::COUNT] = [$(AttrUse::empty()$(.union($usage))+),*];
                USAGE[self as usize]
            }

            #[inline]
            pub const fn payload(self) -> Payload {
                match self {
                    $($(Attr::$variant => Payload::$payload,)?)*
                    _ => Payload::Nothing,
                }
            }
        }
    };
}

attributes! {
    AllocAlign "allocalign" P INT,
    AllocPtr "allocptr" P PTR,
    AlwaysInline "alwaysinline" F,
    Builtin "builtin" F,
    Cold "cold" F,
    Convergent "convergent" F,
    CoroOnlyDestroyWhenComplete "coro_only_destroy_when_complete" F,
    CoroElideSafe "coro_elide_safe" F,
    DeadOnReturn "dead_on_return" P PTR,
    DeadOnUnwind "dead_on_unwind" P PTR,
    DisableSanitizerInstrumentation "disable_sanitizer_instrumentation" F,
    FnRetThunkExtern "fn_ret_thunk_extern" F,
    Hot "hot" F,
    HybridPatchable "hybrid_patchable" F,
    ImmArg "immarg" P,
    InReg "inreg" P R,
    InlineHint "inlinehint" F,
    JumpTable "jumptable" F,
    MinSize "minsize" F,
    MustProgress "mustprogress" F,
    Naked "naked" F,
    Nest "nest" P PTR,
    NoAlias "noalias" P R PTR,
    NoBuiltin "nobuiltin" F,
    NoCallback "nocallback" F,
    NoCfCheck "nocf_check" F,
    NoCreateUndefOrPoison "nocreateundeforpoison" F,
    NoDivergenceSource "nodivergencesource" F,
    NoDuplicate "noduplicate" F,
    NoExt "noext" P R,
    NoFree "nofree" F P,
    NoImplicitFloat "noimplicitfloat" F,
    NoInline "noinline" F,
    NoMerge "nomerge" F,
    NoProfile "noprofile" F,
    NoRecurse "norecurse" F,
    NoRedZone "noredzone" F,
    NoReturn "noreturn" F,
    NoSanitizeBounds "nosanitize_bounds" F,
    NoSanitizeCoverage "nosanitize_coverage" F,
    NoSync "nosync" F,
    NoUndef "noundef" P R,
    NoUnwind "nounwind" F,
    NonLazyBind "nonlazybind" F,
    NonNull "nonnull" P R PTR,
    NullPointerIsValid "null_pointer_is_valid" F,
    OptForFuzzing "optforfuzzing" F,
    OptDebug "optdebug" F,
    OptSize "optsize" F,
    OptNone "optnone" F,
    PresplitCoroutine "presplitcoroutine" F,
    ReadNone "readnone" P PTR,
    ReadOnly "readonly" P PTR,
    Returned "returned" P,
    ReturnsTwice "returns_twice" F,
    SignExt "signext" P R INT,
    SafeStack "safestack" F,
    SanitizeAddress "sanitize_address" F,
    SanitizeAllocToken "sanitize_alloc_token" F,
    SanitizeHwAddress "sanitize_hwaddress" F,
    SanitizeMemtag "sanitize_memtag" F,
    SanitizeMemory "sanitize_memory" F,
    SanitizeNumericalStability "sanitize_numerical_stability" F,
    SanitizeRealtime "sanitize_realtime" F,
    SanitizeRealtimeBlocking "sanitize_realtime_blocking" F,
    SanitizeThread "sanitize_thread" F,
    SanitizeType "sanitize_type" F,
    ShadowCallStack "shadowcallstack" F,
    SkipProfile "skipprofile" F,
    Speculatable "speculatable" F,
    SpeculativeLoadHardening "speculative_load_hardening" F,
    Ssp "ssp" F,
    SspReq "sspreq" F,
    SspStrong "sspstrong" F,
    StrictFp "strictfp" F,
    SwiftAsync "swiftasync" P,
    SwiftError "swifterror" P PTR,
    SwiftSelf "swiftself" P,
    WillReturn "willreturn" F,
    Writable "writable" P PTR,
    WriteOnly "writeonly" P PTR,
    ZeroExt "zeroext" P R INT,
    ByRef "byref" P PTR => Type,
    ByVal "byval" P PTR => Type,
    ElementType "elementtype" P PTR => Type,
    InAlloca "inalloca" P PTR => Type,
    Preallocated "preallocated" F P PTR => Type,
    StructRet "sret" P PTR => Type,
    /// In bytes.
    Align "align" P R => Number,
    /// The bits of [`AllocKind`].
    AllocKind "allockind" F => Number,
    /// The index of the size argument above that of the count, or above `u32::MAX`.
    AllocSize "allocsize" F => Number,
    /// The bits of [`crate::Captures`].
    Captures "captures" P PTR => Number,
    Dereferenceable "dereferenceable" P R PTR => Number,
    DereferenceableOrNull "dereferenceable_or_null" P R PTR => Number,
    /// The bits of [`crate::MemoryEffects`].
    Memory "memory" F => Number,
    /// The bits of [`FpClass`].
    NoFpClass "nofpclass" P R => Number,
    AlignStack "alignstack" F P R => Number,
    /// 1 for `sync`, 2 for `async`.
    UwTable "uwtable" F => Number,
    /// The least above the greatest, or above zero.
    VscaleRange "vscale_range" F => Number,
    /// The bits of two constants: the lower bound above the upper one.
    Range "range" P R => Constants,
    /// The bits of a constant array of `i64` that holds the bounds in pairs.
    Initializes "initializes" P PTR => Constants,
}

impl Attr {
    /// Whether the attribute's value is the bits of a type.
    pub fn has_type(self) -> bool {
        self.payload() == Payload::Type
    }

    #[inline]
    pub fn has_value(self) -> bool {
        self.payload() != Payload::Nothing
    }

    /// The bits of those that have no value.
    pub(super) const PLAIN_BITS: u128 = {
        let mut bits = 0;
        let mut index = 0;
        while index < Attr::COUNT {
            if matches!(Attr::ALL[index].payload(), Payload::Nothing) {
                bits |= Attr::ALL[index].bit();
            }
            index += 1;
        }
        bits
    };

    #[inline]
    pub(super) const fn bit(self) -> u128 {
        1 << self as u32
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct AllocKind: u64 {
        const ALLOC = 1;
        const REALLOC = 2;
        const FREE = 4;
        const UNINITIALIZED = 8;
        const ZEROED = 16;
        const ALIGNED = 32;
    }
}

impl AllocKind {
    /// By bit.
    pub const NAMES: [&str; 6] = [
        "alloc",
        "realloc",
        "free",
        "uninitialized",
        "zeroed",
        "aligned",
    ];
}

bitflags::bitflags! {
    /// A set of classes of floating-point values, as in `nofpclass` and `llvm.is.fpclass`.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct FpClass: u32 {
        const SNAN = 1;
        const QNAN = 2;
        const NEG_INF = 4;
        const NEG_NORMAL = 8;
        const NEG_SUBNORMAL = 16;
        const NEG_ZERO = 32;
        const POS_ZERO = 64;
        const POS_SUBNORMAL = 128;
        const POS_NORMAL = 256;
        const POS_INF = 512;
        const NAN = 3;
        const INF = 516;
        const ZERO = 96;
        const NEGATIVE = 60;
        const POSITIVE = 960;
    }
}

impl FpClass {
    /// Larger sets come before their parts, as they are printed.
    #[rustfmt::skip]
    pub const NAMES: crate::keyword::Names = crate::keyword::Names(&[
        (1023, "all"), (3, "nan"), (1, "snan"), (2, "qnan"), (516, "inf"), (4, "ninf"), (512, "pinf"),
        (96, "zero"), (32, "nzero"), (64, "pzero"), (144, "sub"), (16, "nsub"), (128, "psub"),
        (264, "norm"), (8, "nnorm"), (256, "pnorm"),
    ]);
}
