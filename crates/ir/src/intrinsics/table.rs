//! The signature and the attributes of each intrinsic that planish knows.
//!
//! A signature is the result, then the parameters. Beside plain types it has:
//!
//! | Word | Means |
//! |---|---|
//! | `I0`, `F0`, `Q0` | overload 0: an integer, a float or a pointer, or a vector of such |
//! | `P0`, `V0`, `A0` | overload 0: a pointer, a vector, anything |
//! | `b0`, `e0`, `h0` | of overload 0: as many `i1`s, its element, half of it |
//! | `p3` | a pointer in address space 3 |
//! | `{a,b}` | a struct |
//! | `a:imm` | a parameter with attributes: see `parameter_attributes` |

use crate::Attr::{self, *};
use crate::MemoryRegion::{Argument, Inaccessible};
use crate::{MemoryEffects, ModRef};

/// The function attributes of an intrinsic.
#[derive(Clone, Copy)]
pub(super) struct Class {
    /// Has `nocallback nofree nosync nounwind willreturn`.
    pub(super) tame: bool,
    pub(super) attrs: &'static [Attr],
    pub(super) memory: MemoryEffects,
}

const fn tame(attrs: &'static [Attr], memory: MemoryEffects) -> Class {
    Class {
        tame: true,
        attrs,
        memory,
    }
}

pub(super) const fn only(attrs: &'static [Attr], memory: MemoryEffects) -> Class {
    Class {
        tame: false,
        attrs,
        memory,
    }
}

pub(super) const NOTHING: MemoryEffects = MemoryEffects::NONE;
pub(super) const ANYTHING: MemoryEffects = MemoryEffects::UNKNOWN;
pub(super) const HIDDEN_STATE: MemoryEffects = MemoryEffects::only(Inaccessible, ModRef::ReadWrite);
const HIDDEN_WRITE: MemoryEffects = MemoryEffects::only(Inaccessible, ModRef::Write);
const ARGUMENTS: MemoryEffects = MemoryEffects::only(Argument, ModRef::ReadWrite);
const ARGUMENT_READ: MemoryEffects = MemoryEffects::only(Argument, ModRef::Read);
const ARGUMENT_WRITE: MemoryEffects = MemoryEffects::only(Argument, ModRef::Write);

const ATOMIC: &[Attr] = &[NoSync, NoUnwind, WillReturn];

const TOTAL: Class = tame(&[NoCreateUndefOrPoison, Speculatable], NOTHING);
pub(super) const PURE: Class = tame(&[Speculatable], NOTHING);
pub(super) const NO_MEMORY: Class = tame(&[], NOTHING);
const CONVERGENT: Class = tame(&[Convergent], NOTHING);
const HIDDEN: Class = tame(&[], HIDDEN_STATE);
const HIDDEN_PURE: Class = tame(&[Speculatable], HIDDEN_STATE);
const STRICT: Class = tame(&[StrictFp], HIDDEN_STATE);
const TAME: Class = tame(&[], ANYTHING);
const UNIQUE: Class = tame(&[NoDuplicate], ANYTHING);
const TOUCHES: Class = tame(&[], ARGUMENTS);
const LOADS: Class = tame(&[], ARGUMENT_READ);
const STORES: Class = tame(&[], ARGUMENT_WRITE);
const GATHERS: Class = tame(&[], MemoryEffects::everywhere(ModRef::Read));
const SCATTERS: Class = tame(&[], MemoryEffects::everywhere(ModRef::Write));
const COPIES: Class = only(&[NoCallback, NoFree, NoUnwind, WillReturn], ARGUMENTS);
const FILLS: Class = only(&[NoCallback, NoFree, NoUnwind, WillReturn], ARGUMENT_WRITE);
const TRAPS: Class = only(&[Cold, NoReturn, NoUnwind], HIDDEN_WRITE);
pub(super) const NO_UNWIND: Class = only(&[NoUnwind], ANYTHING);
const NO_UNWIND_OR_MEMORY: Class = only(&[NoUnwind], NOTHING);
pub(super) const UNKNOWN: Class = only(&[], ANYTHING);

bitflags::bitflags! {
    /// What passes may assume of an intrinsic, beyond its attributes. A row lists these after `=>`.
    #[derive(Clone, Copy)]
    pub(super) struct Properties: u8 {
        const LANEWISE = 1;
        const PROPAGATES_POISON = 1 << 1;
        const COMMUTATIVE = 1 << 2;
        const LIBRARY_MATHS = 1 << 3;
    }
}

/// What kind of work an intrinsic does.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Family {
    Integer,
    FixedPoint,
    /// A correctly rounded function whose arguments and result have one float type.
    Float,
    /// The same, but the last bits of the result depend on the library.
    Transcendental,
    IntReduction,
    FloatReduction,
    /// It moves or numbers the lanes of vectors.
    Permutation,
    Matrix,
    /// A load or a store of some lanes.
    Masked,
    Other,
}

macro_rules! intrinsics {
    ($($family:ident {
        $($variant:ident $name:literal $signature:literal $class:expr $(=> $($property:ident)|*)?,)*
    })*) => {
        keywords! {
            /// The intrinsics that some part of planish treats by name, without their `llvm.`.
            pub enum Intrinsic { $($($variant = $name,)*)* }
        }

        pub(super) static NAMED: [(&str, Class); Intrinsic::COUNT] = [$($(($signature, $class),)*)*];

        pub(super) static FAMILY: [Family; Intrinsic::COUNT] = [$($({ _ = $name; Family::$family },)*)*];

        pub(super) static PROPERTIES: [Properties; Intrinsic::COUNT] =
            [$($(Properties::empty()$($(.union(Properties::$property))*)?,)*)*];
    };
}

intrinsics! {
    Integer {
        Abs "abs" "I0 I0 i1:imm" PURE => LANEWISE | PROPAGATES_POISON,
        SMax "smax" "I0 I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON | COMMUTATIVE,
        SMin "smin" "I0 I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON | COMMUTATIVE,
        UMax "umax" "I0 I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON | COMMUTATIVE,
        UMin "umin" "I0 I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON | COMMUTATIVE,
        SCmp "scmp" "I0 I1 I1" TOTAL => LANEWISE | PROPAGATES_POISON,
        UCmp "ucmp" "I0 I1 I1" TOTAL => LANEWISE | PROPAGATES_POISON,
        BitReverse "bitreverse" "I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON,
        BSwap "bswap" "I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON,
        CtPop "ctpop" "I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON,
        Ctlz "ctlz" "I0 I0 i1:imm" PURE => LANEWISE | PROPAGATES_POISON,
        Cttz "cttz" "I0 I0 i1:imm" PURE => LANEWISE | PROPAGATES_POISON,
        FShl "fshl" "I0 I0 I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON,
        FShr "fshr" "I0 I0 I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON,
        ClMul "clmul" "I0 I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON | COMMUTATIVE,
        SAddSat "sadd.sat" "I0 I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON | COMMUTATIVE,
        UAddSat "uadd.sat" "I0 I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON | COMMUTATIVE,
        SSubSat "ssub.sat" "I0 I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON,
        USubSat "usub.sat" "I0 I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON,
        SShlSat "sshl.sat" "I0 I0 I0" PURE => LANEWISE | PROPAGATES_POISON,
        UShlSat "ushl.sat" "I0 I0 I0" PURE => LANEWISE | PROPAGATES_POISON,
        SAddOverflow "sadd.with.overflow" "{I0,b0} I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON | COMMUTATIVE,
        UAddOverflow "uadd.with.overflow" "{I0,b0} I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON | COMMUTATIVE,
        SSubOverflow "ssub.with.overflow" "{I0,b0} I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON,
        USubOverflow "usub.with.overflow" "{I0,b0} I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON,
        SMulOverflow "smul.with.overflow" "{I0,b0} I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON | COMMUTATIVE,
        UMulOverflow "umul.with.overflow" "{I0,b0} I0 I0" TOTAL => LANEWISE | PROPAGATES_POISON | COMMUTATIVE,
    }
    FixedPoint {
        SMulFix "smul.fix" "I0 I0 I0 i32:imm" PURE => LANEWISE | COMMUTATIVE,
        UMulFix "umul.fix" "I0 I0 I0 i32:imm" PURE => LANEWISE | COMMUTATIVE,
        SMulFixSat "smul.fix.sat" "I0 I0 I0 i32:imm" PURE => LANEWISE | COMMUTATIVE,
        UMulFixSat "umul.fix.sat" "I0 I0 I0 i32:imm" PURE => LANEWISE | COMMUTATIVE,
        SDivFix "sdiv.fix" "I0 I0 I0 i32:imm" NO_MEMORY => LANEWISE,
        UDivFix "udiv.fix" "I0 I0 I0 i32:imm" NO_MEMORY => LANEWISE,
        SDivFixSat "sdiv.fix.sat" "I0 I0 I0 i32:imm" NO_MEMORY => LANEWISE,
        UDivFixSat "udiv.fix.sat" "I0 I0 I0 i32:imm" NO_MEMORY => LANEWISE,
    }
    Float {
        FAbs "fabs" "F0 F0" TOTAL => LANEWISE,
        CopySign "copysign" "F0 F0 F0" TOTAL => LANEWISE,
        Floor "floor" "F0 F0" TOTAL => LANEWISE,
        Ceil "ceil" "F0 F0" TOTAL => LANEWISE,
        Trunc "trunc" "F0 F0" TOTAL => LANEWISE,
        Rint "rint" "F0 F0" TOTAL => LANEWISE,
        NearbyInt "nearbyint" "F0 F0" TOTAL => LANEWISE,
        Round "round" "F0 F0" TOTAL => LANEWISE,
        RoundEven "roundeven" "F0 F0" TOTAL => LANEWISE,
        Canonicalize "canonicalize" "F0 F0" TOTAL => LANEWISE,
        MinNum "minnum" "F0 F0 F0" TOTAL => LANEWISE | COMMUTATIVE,
        MaxNum "maxnum" "F0 F0 F0" TOTAL => LANEWISE | COMMUTATIVE,
        Minimum "minimum" "F0 F0 F0" TOTAL => LANEWISE | COMMUTATIVE,
        Maximum "maximum" "F0 F0 F0" TOTAL => LANEWISE | COMMUTATIVE,
        MinimumNum "minimumnum" "F0 F0 F0" TOTAL => LANEWISE | COMMUTATIVE,
        MaximumNum "maximumnum" "F0 F0 F0" TOTAL => LANEWISE | COMMUTATIVE,
        Fma "fma" "F0 F0 F0 F0" TOTAL => LANEWISE | COMMUTATIVE,
        FMulAdd "fmuladd" "F0 F0 F0 F0" TOTAL => LANEWISE | COMMUTATIVE,
        Sqrt "sqrt" "F0 F0" TOTAL => LANEWISE,
    }
    Transcendental {
        Sin "sin" "F0 F0" TOTAL => LANEWISE | LIBRARY_MATHS,
        Cos "cos" "F0 F0" TOTAL => LANEWISE | LIBRARY_MATHS,
        Tan "tan" "F0 F0" PURE => LANEWISE | LIBRARY_MATHS,
        ASin "asin" "F0 F0" PURE => LANEWISE | LIBRARY_MATHS,
        ACos "acos" "F0 F0" PURE => LANEWISE | LIBRARY_MATHS,
        ATan "atan" "F0 F0" PURE => LANEWISE | LIBRARY_MATHS,
        ATan2 "atan2" "F0 F0 F0" PURE => LANEWISE | LIBRARY_MATHS,
        SinH "sinh" "F0 F0" PURE => LANEWISE | LIBRARY_MATHS,
        CosH "cosh" "F0 F0" PURE => LANEWISE | LIBRARY_MATHS,
        TanH "tanh" "F0 F0" PURE => LANEWISE | LIBRARY_MATHS,
        Exp "exp" "F0 F0" TOTAL => LANEWISE | LIBRARY_MATHS,
        Exp2 "exp2" "F0 F0" TOTAL => LANEWISE | LIBRARY_MATHS,
        Exp10 "exp10" "F0 F0" TOTAL => LANEWISE | LIBRARY_MATHS,
        Log "log" "F0 F0" TOTAL => LANEWISE | LIBRARY_MATHS,
        Log2 "log2" "F0 F0" TOTAL => LANEWISE | LIBRARY_MATHS,
        Log10 "log10" "F0 F0" TOTAL => LANEWISE | LIBRARY_MATHS,
        Pow "pow" "F0 F0 F0" TOTAL => LANEWISE | LIBRARY_MATHS,
    }
    Other {
        PowI "powi" "F0 F0 I1" TOTAL => LANEWISE | LIBRARY_MATHS,
        Ldexp "ldexp" "F0 F0 I1" TOTAL => LANEWISE | LIBRARY_MATHS,
        Frexp "frexp" "{F0,I1} F0" TOTAL => LANEWISE | LIBRARY_MATHS,
        SinCos "sincos" "{F0,F0} F0" PURE => LANEWISE | LIBRARY_MATHS,
        SinCosPi "sincospi" "{F0,F0} F0" PURE => LANEWISE | LIBRARY_MATHS,
        Modf "modf" "{F0,F0} F0" PURE => LANEWISE | LIBRARY_MATHS,
        LRound "lround" "I0 F1" TOTAL => LANEWISE,
        LLRound "llround" "I0 F1" TOTAL => LANEWISE,
        LRint "lrint" "I0 F1" TOTAL => LANEWISE,
        LLRint "llrint" "I0 F1" TOTAL => LANEWISE,
        FpToSiSat "fptosi.sat" "I0 F1" TOTAL => LANEWISE,
        FpToUiSat "fptoui.sat" "I0 F1" TOTAL => LANEWISE,
        FpTruncRound "fptrunc.round" "F0 F1 md" TOTAL => LANEWISE,
        IsFpClass "is.fpclass" "b0 F0 i32:imm" TOTAL => LANEWISE,
        ConvertFromFp16 "convert.from.fp16" "F0 i16" NO_MEMORY => LANEWISE,
        ConvertToFp16 "convert.to.fp16" "i16 F0" NO_MEMORY => LANEWISE,
        ArithmeticFence "arithmetic.fence" "F0 F0" TOTAL => LANEWISE,
    }
    IntReduction {
        ReduceAdd "vector.reduce.add" "e0 V0" PURE,
        ReduceMul "vector.reduce.mul" "e0 V0" PURE,
        ReduceAnd "vector.reduce.and" "e0 V0" PURE,
        ReduceOr "vector.reduce.or" "e0 V0" PURE,
        ReduceXor "vector.reduce.xor" "e0 V0" PURE,
        ReduceSMax "vector.reduce.smax" "e0 V0" PURE,
        ReduceSMin "vector.reduce.smin" "e0 V0" PURE,
        ReduceUMax "vector.reduce.umax" "e0 V0" PURE,
        ReduceUMin "vector.reduce.umin" "e0 V0" PURE,
    }
    FloatReduction {
        ReduceFMax "vector.reduce.fmax" "e0 V0" PURE,
        ReduceFMin "vector.reduce.fmin" "e0 V0" PURE,
        ReduceFMaximum "vector.reduce.fmaximum" "e0 V0" PURE,
        ReduceFMinimum "vector.reduce.fminimum" "e0 V0" PURE,
        ReduceFAdd "vector.reduce.fadd" "e0 e0 V0" PURE,
        ReduceFMul "vector.reduce.fmul" "e0 e0 V0" PURE,
    }
    Permutation {
        VectorReverse "vector.reverse" "V0 V0" PURE,
        VectorInsert "vector.insert" "V0 V0 V1 i64:imm" PURE,
        VectorExtract "vector.extract" "V0 V1 i64:imm" PURE,
        VectorSpliceLeft "vector.splice.left" "V0 V0 V0 i32:imm" PURE,
        VectorSpliceRight "vector.splice.right" "V0 V0 V0 i32:imm" PURE,
        VectorInterleave2 "vector.interleave2" "V0 h0 h0" PURE,
        VectorDeinterleave2 "vector.deinterleave2" "{h0,h0} V0" PURE,
        StepVector "stepvector" "V0" NO_MEMORY,
    }
    Other {
        VScale "vscale" "I0" PURE,
        ActiveLaneMask "get.active.lane.mask" "V0 I1 I1" PURE,
        GetVectorLength "experimental.get.vector.length" "i32 I0 i32:imm i1:imm" PURE,
    }
    Matrix {
        MatrixMultiply "matrix.multiply" "V0 V1 V2 i32:imm i32:imm i32:imm" PURE,
        MatrixTranspose "matrix.transpose" "V0 V0 i32:imm i32:imm" PURE,
        MatrixLoad "matrix.column.major.load" "V0 ptr:nc I1 i1:imm i32:imm i32:imm" LOADS,
        MatrixStore "matrix.column.major.store" "void V0 ptr:out:nc I1 i1:imm i32:imm i32:imm" STORES,
    }
    Masked {
        MaskedLoad "masked.load" "V0 P1:nc b0 V0" LOADS,
        MaskedStore "masked.store" "void V0 P1:nc b0" STORES,
        MaskedGather "masked.gather" "V0 Q1 b0 V0" GATHERS,
        MaskedScatter "masked.scatter" "void V0 Q1 b0" SCATTERS,
        MaskedExpandLoad "masked.expandload" "V0 ptr:nc b0 V0" GATHERS,
        MaskedCompressStore "masked.compressstore" "void V0 ptr:nc b0" STORES,
    }
    Other {
        Memcpy "memcpy" "void P0:alone:out:nc P1:alone:in:nc I2 i1:imm" COPIES,
        MemcpyInline "memcpy.inline" "void P0:alone:out:nc P1:alone:in:nc I2 i1:imm" COPIES,
        Memmove "memmove" "void P0:out:nc P1:in:nc I2 i1:imm" COPIES,
        Memset "memset" "void P0:out:nc i8 I1 i1:imm" FILLS,
        MemsetInline "memset.inline" "void P0:out:nc i8 I1 i1:imm" FILLS,
        MemsetPattern "experimental.memset.pattern" "void P0:out:nc A1 I2 i1:imm" FILLS,
        AtomicMemcpy "memcpy.element.unordered.atomic" "void P0:out:nc P1:in:nc I2 i32:imm" only(ATOMIC, ARGUMENTS),
        AtomicMemmove "memmove.element.unordered.atomic" "void P0:out:nc P1:in:nc I2 i32:imm" only(ATOMIC, ARGUMENTS),
        AtomicMemset "memset.element.unordered.atomic" "void P0:out:nc i8 I1 i32:imm" only(ATOMIC, ARGUMENT_WRITE),
        LifetimeStart "lifetime.start" "void P0:nc" TOUCHES,
        LifetimeEnd "lifetime.end" "void P0:nc" TOUCHES,
        InvariantStart "invariant.start" "ptr i64:imm P0:nc" TOUCHES,
        InvariantEnd "invariant.end" "void ptr i64:imm P0:nc" TOUCHES,
        LaunderInvariantGroup "launder.invariant.group" "P0 P0" HIDDEN_PURE,
        StripInvariantGroup "strip.invariant.group" "P0 P0" PURE,
        PtrMask "ptrmask" "A0 A0 I1" TOTAL,
        ThreadLocalAddress "threadlocal.address" "P0:nonnull P0:nonnull" PURE,
        ObjectSize "objectsize" "I0 P1 i1:imm i1:imm i1:imm" PURE,
        Prefetch "prefetch" "void P0:in:nc i32:imm i32:imm i32:imm" tame(&[], MemoryEffects(ARGUMENTS.0 | HIDDEN_STATE.0)),
        LoadRelative "load.relative" "ptr ptr I0" LOADS,
        StackSave "stacksave" "P0" TAME,
        StackRestore "stackrestore" "void P0" TAME,
        DynamicAreaOffset "get.dynamic.area.offset" "I0" TAME,
        VaStart "va_start" "void P0" TAME,
        VaEnd "va_end" "void P0" TAME,
        VaCopy "va_copy" "void P0 P0" TAME,

        Assume "assume" "void i1:noundef" tame(&[], HIDDEN_WRITE),
        Expect "expect" "I0 I0 I0" NO_MEMORY,
        ExpectWithProbability "expect.with.probability" "I0 I0 I0 double:imm" NO_MEMORY,
        IsConstant "is.constant" "i1 A0" CONVERGENT,
        SsaCopy "ssa.copy" "A0 A0:returned" NO_MEMORY,
        DoNothing "donothing" "void" NO_MEMORY,
        SideEffect "sideeffect" "void" HIDDEN,
        FakeUse "fake.use" "void ..." HIDDEN,
        PseudoProbe "pseudoprobe" "void i64 i64 i32 i64" HIDDEN,
        NoAliasScopeDecl "experimental.noalias.scope.decl" "void md" HIDDEN,
        AllowRuntimeCheck "allow.runtime.check" "i1:noundef md" HIDDEN,
        AllowUbsanCheck "allow.ubsan.check" "i1:noundef i8:imm" HIDDEN,
        Annotation "annotation" "I0 I0 P1 P1 i32" HIDDEN,
        PtrAnnotation "ptr.annotation" "P0 P0 P1 P1 i32 P1" HIDDEN,
        VarAnnotation "var.annotation" "void P0 P1 P1 i32 P1" HIDDEN,
        Trap "trap" "void" TRAPS,
        UbsanTrap "ubsantrap" "void i8:imm" TRAPS,
        DebugTrap "debugtrap" "void" NO_UNWIND,
        ReturnAddress "returnaddress" "ptr i32:imm" NO_MEMORY,
        FrameAddress "frameaddress" "P0 i32:imm" NO_MEMORY,
        LocalEscape "localescape" "void ..." TAME,
        LocalRecover "localrecover" "ptr ptr ptr i32:imm" NO_MEMORY,
        BranchFunnel "icall.branch.funnel" "void ..." TAME,
        EhTypeIdFor "eh.typeid.for" "i32 P0" NO_UNWIND_OR_MEMORY,
        CallBrLandingPad "callbr.landingpad" "A0 A0" only(&[NoMerge, NoUnwind], ANYTHING),
        PreallocatedSetup "call.preallocated.setup" "token i32:imm" TAME,
        PreallocatedArg "call.preallocated.arg" "ptr token i32:imm" TAME,
        PreallocatedTeardown "call.preallocated.teardown" "void token" TAME,
        ConvergenceAnchor "experimental.convergence.anchor" "token" CONVERGENT,
        ConvergenceEntry "experimental.convergence.entry" "token" CONVERGENT,
        ConvergenceLoop "experimental.convergence.loop" "token" CONVERGENT,
        Guard "experimental.guard" "void i1 ..." UNKNOWN,
        Deoptimize "experimental.deoptimize" "A0 ..." UNKNOWN,
        WidenableCondition "experimental.widenable.condition" "i1:noundef" HIDDEN_PURE,
        Statepoint "experimental.gc.statepoint" "token i64:imm i32:imm P0 i32:imm i32:imm ..." UNKNOWN,
        GcResult "experimental.gc.result" "A0 token" NO_MEMORY,
        GcRelocate "experimental.gc.relocate" "A0 token i32:imm i32:imm" NO_MEMORY,
        GcRoot "gcroot" "void ptr ptr" NO_UNWIND,
        GcRead "gcread" "ptr ptr ptr" only(&[NoUnwind], ARGUMENT_READ),
        GcWrite "gcwrite" "void ptr ptr:nc ptr:nc" only(&[NoUnwind], ARGUMENTS),
    }
}

/// The other intrinsics whose declarations are checked and completed: a prefix, then the names that
/// share a signature. Any intrinsic that is in neither table is taken as it is declared.
#[rustfmt::skip]
pub(super) static FAMILIES: &[(&str, &str, &str, Class)] = &[
    ("experimental.constrained.", "acos asin atan cos cosh exp exp2 log log10 log2 nearbyint rint sin sinh sqrt tan tanh", "F0 F0 md md", STRICT),
    ("experimental.constrained.", "atan2 fadd fdiv fmul frem fsub pow", "F0 F0 F0 md md", STRICT),
    ("experimental.constrained.", "ceil floor round roundeven trunc", "F0 F0 md", STRICT),
    ("experimental.constrained.", "fcmp fcmps", "b0 F0 F0 md md", STRICT),
    ("experimental.constrained.", "fma fmuladd", "F0 F0 F0 F0 md md", STRICT),
    ("experimental.constrained.", "fptosi fptoui llround lround", "I0 F1 md", STRICT),
    ("experimental.constrained.", "fpext", "F0 F1 md", STRICT),
    ("experimental.constrained.", "fptrunc", "F0 F1 md md", STRICT),
    ("experimental.constrained.", "llrint lrint", "I0 F1 md md", STRICT),
    ("experimental.constrained.", "sitofp uitofp", "F0 I1 md md", STRICT),
    ("experimental.constrained.", "ldexp", "F0 F0 I1 md md", STRICT),
    ("experimental.constrained.", "maximum maxnum minimum minnum", "F0 F0 F0 md", STRICT),
    ("experimental.constrained.", "powi", "F0 F0 i32 md md", STRICT),
    ("vp.", "bitreverse bswap ceil ctpop fabs floor fneg nearbyint rint round roundeven roundtozero sqrt", "V0 V0 b0 i32", PURE),
    ("vp.", "add and ashr lshr mul or shl sub xor smax smin umax umin sadd.sat ssub.sat uadd.sat usub.sat", "V0 V0 V0 b0 i32", PURE),
    ("vp.", "copysign fadd fdiv fmul frem fsub maximum maxnum minimum minnum", "V0 V0 V0 b0 i32", PURE),
    ("vp.", "sdiv srem udiv urem", "V0 V0 V0 b0 i32", NO_MEMORY),
    ("vp.", "fma fmuladd fshl fshr", "V0 V0 V0 V0 b0 i32", PURE),
    ("vp.", "fpext fptosi fptoui fptrunc inttoptr llrint lrint ptrtoint sext sitofp trunc uitofp zext", "V0 V1 b0 i32", PURE),
    ("vp.", "fcmp icmp", "b0 V0 V0 md b0 i32", PURE),
    ("vp.", "is.fpclass", "b0 V0 i32:imm b0 i32", PURE),
    ("vp.", "merge select", "V0 b0 V0 V0 i32", PURE),
    ("vp.reduce.", "add and fadd fmax fmaximum fmin fminimum fmul mul or smax smin umax umin xor", "e0 e0 V0 b0 i32", PURE),
    ("vp.", "load.ff", "{V0,i32} P1:nc b0 i32", LOADS),
    ("vp.", "load", "V0 P1:nc b0 i32", LOADS),
    ("vp.", "store", "void V0 P1:nc b0 i32", STORES),
    ("vp.", "gather", "V0 Q1 b0 i32", GATHERS),
    ("vp.", "scatter", "void V0 Q1 b0 i32", TAME),
    ("vector.partial.reduce.", "add", "V0 V0 V1", PURE),
    ("experimental.", "vector.compress", "V0 V0 b0 V0", NO_MEMORY),
    ("experimental.", "cttz.elts", "I0 V1 i1:imm", PURE),
    ("experimental.", "stackmap", "void i64:imm i32:imm ...", only(&[NoCallback, NoFree, NoSync, WillReturn], ANYTHING)),
    ("experimental.", "patchpoint.void", "void i64:imm i32:imm ptr i32:imm ...", UNKNOWN),
    ("experimental.", "patchpoint", "A0 i64:imm i32:imm ptr i32:imm ...", UNKNOWN),
    ("", "addressofreturnaddress sponentry thread.pointer", "P0", NO_MEMORY),
    ("", "localaddress", "ptr", NO_MEMORY),
    ("", "readcyclecounter readsteadycounter", "i64", TAME),
    ("", "stackguard", "ptr", TAME),
    ("", "pcmarker", "void i32", TAME),
    ("", "clear_cache", "void ptr ptr", NO_UNWIND),
    ("", "read_register", "I0 md", GATHERS),
    ("", "read_volatile_register", "I0 md", NO_UNWIND),
    ("", "write_register", "void md I0", only(&[NoCallback, NoUnwind], ANYTHING)),
    ("", "get.rounding", "i32", HIDDEN),
    ("", "set.rounding", "void i32", HIDDEN),
    ("", "get.fpenv get.fpmode", "I0", HIDDEN),
    ("", "set.fpenv set.fpmode", "void I0", HIDDEN),
    ("", "reset.fpenv reset.fpmode", "void", HIDDEN),
    ("", "type.test public.type.test", "i1 ptr md", PURE),
    ("", "type.checked.load.relative type.checked.load", "{ptr,i1} ptr i32 md", NO_MEMORY),
    ("", "init.trampoline", "void ptr:out:nc ptr:none ptr:none", TOUCHES),
    ("", "adjust.trampoline", "ptr ptr", LOADS),
    ("", "codeview.annotation", "void md", tame(&[NoDuplicate], HIDDEN_STATE)),
    ("", "loop.decrement.reg", "I0 I0 I0", UNIQUE),
    ("", "set.loop.iterations", "void I0", UNIQUE),
    ("preserve.", "array.access.index struct.access.index", "P0 P1 i32:imm i32:imm", NO_MEMORY),
    ("preserve.", "union.access.index", "P0 P1 i32:imm", NO_MEMORY),
    ("ptrauth.", "blend sign.generic", "i64 i64 i64", NO_MEMORY),
    ("ptrauth.", "sign", "i64 i64 i32:imm i64", NO_MEMORY),
    ("ptrauth.", "strip", "i64 i64 i32:imm", NO_MEMORY),
    ("ptrauth.", "auth", "i64 i64 i32:imm i64", NO_UNWIND_OR_MEMORY),
    ("coro.", "size align", "I0", NO_UNWIND_OR_MEMORY),
    ("coro.", "frame noop", "ptr", NO_UNWIND_OR_MEMORY),
    ("coro.", "end", "void ptr i1 token", NO_UNWIND),
    ("coro.", "save", "token ptr", only(&[NoMerge, NoUnwind], ANYTHING)),
];

/// How the names start of the intrinsics that are in no table: those of targets, then the rest.
pub(super) const OTHER_FIRST_WORDS: &str = "aarch64 amdgcn arm bpf cuda dx hexagon loongarch mips ppc ptx r600 riscv \
    s390 spv ve wasm x86 xcore alloc asan dbg flt hwasan instrprof protected reloc seh stackaddress stackprotector \
    stackprotectorcheck start swift test xray";
