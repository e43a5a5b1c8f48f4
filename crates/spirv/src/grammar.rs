//! The part of SPIR-V's grammar that kernels use: operands, capabilities and extensions.
//!
//! Operands are a string with a letter for each. The last letter stands for any further ones.
//!
//! | Letter | Operand |
//! |---|---|
//! | `T`, `B`, `R` | the result's type; the same where that is boolean; the result |
//! | `i`, `b` | an id; the id of a boolean |
//! | `n`, `s` | a number; a string |
//! | `c`, `w` | a number of the result's type; the cases of a switch |
//! | `x`, `o` | an instruction of `OpenCL.std`; an opcode |
//! | any other | an enumerant or a mask, which `assembly` names |

pub(crate) use spirv::OpenclStd100Op as Library;
use spirv::{Capability, Op};

use crate::Version;

macro_rules! instructions {
    ($($operands:literal $(in $capability:ident)?: $($op:ident)*;)*) => {
        /// The operands of an instruction that planish writes, and the capability that it needs
        /// beyond `Kernel` and `Addresses`.
        #[inline]
        pub(crate) fn describe(op: Op) -> Option<(&'static [u8], Option<Capability>)> {
            match op {
                $($(Op::$op)|* => Some(($operands.as_bytes(), None$(.or(Some(Capability::$capability)))?)),)*
                _ => None,
            }
        }

        /// The instruction of this name, without its `Op`.
        pub(crate) fn instruction_named(name: &str) -> Option<Op> {
            match name {
                $($(stringify!($op) => Some(Op::$op),)*)*
                _ => None,
            }
        }
    };
}

instructions! {
    "C": Capability;
    "s": Extension;
    "Rs": ExtInstImport String TypeOpaque;
    "AM": MemoryModel;
    "Eisi": EntryPoint;
    "iXn": ExecutionMode;
    "Ln": Source;
    "is": Name;
    "in": Line;
    "iDn": Decorate;
    "R": TypeVoid TypeBool TypeEvent TypeSampler Label;
    "R" in DeviceEnqueue: TypeDeviceEvent TypeQueue;
    "R" in Pipes: TypeReserveId;
    "RQ" in Pipes: TypePipe;
    "R" in PipeStorage: TypePipeStorage;
    "Rn": TypeInt TypeFloat;
    "Rin": TypeVector;
    "Ri": TypeArray TypeStruct TypeFunction TypeSampledImage;
    "RidnnnnFQ" in ImageBasic: TypeImage;
    "RSi": TypePointer;
    "iS": TypeForwardPointer;
    "TRc": Constant SpecConstant;
    "TRanl" in LiteralSampler: ConstantSampler;
    "TRoi": SpecConstantOp;
    "TRSi": Variable;
    "TRfi": Function;
    "TRixi": ExtInst;
    "TR": Undef ConstantTrue ConstantFalse ConstantNull SpecConstantTrue SpecConstantFalse FunctionParameter;
    "": FunctionEnd Return Unreachable NoLine;
    "i": Branch BranchConditional ReturnValue MemoryBarrier ControlBarrier AtomicStore AtomicFlagClear GroupWaitEvents;
    "iiw": Switch;
    "TRim": Load;
    "iim": Store;
    "iiim": CopyMemorySized;
    "TRin": CompositeExtract;
    "TRiin": CompositeInsert VectorShuffle;
    "TRbi": Select;
    "TRi": ConstantComposite SpecConstantComposite FunctionCall Phi PtrAccessChain InBoundsPtrAccessChain
        CompositeConstruct VectorExtractDynamic VectorInsertDynamic VectorTimesScalar Dot
        ConvertFToU ConvertFToS ConvertSToF ConvertUToF UConvert SConvert FConvert SatConvertSToU SatConvertUToS
        ConvertPtrToU ConvertUToPtr PtrCastToGeneric GenericCastToPtr GenericPtrMemSemantics Bitcast
        SNegate FNegate IAdd FAdd ISub FSub IMul FMul UDiv SDiv FDiv UMod SRem SMod FRem FMod
        IAddCarry ISubBorrow UMulExtended SMulExtended
        ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd Not BitCount
        AtomicLoad AtomicExchange AtomicCompareExchange AtomicIIncrement AtomicIDecrement AtomicIAdd AtomicISub
        AtomicSMin AtomicUMin AtomicSMax AtomicUMax AtomicAnd AtomicOr AtomicXor
        AtomicFAddEXT AtomicFMinEXT AtomicFMaxEXT GroupAsyncCopy
        SampledImage Image ImageQueryFormat ImageQueryOrder ImageQuerySizeLod ImageQuerySize ImageQuerySamples;
    "TRi" in ImageMipmap: ImageQueryLevels;
    "TRiS": GenericCastToPtrExplicit;
    "TRiiIi": ImageRead ImageSampleExplicitLod;
    "iiiIi": ImageWrite;
    "BRb": Any All LogicalEqual LogicalNotEqual LogicalOr LogicalAnd LogicalNot;
    "BRi": IsNan IsInf IsFinite IsNormal SignBitSet Ordered Unordered AtomicFlagTestAndSet
        IEqual INotEqual UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual
        ULessThan SLessThan ULessThanEqual SLessThanEqual
        FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan FOrdGreaterThan
        FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual FOrdGreaterThanEqual FUnordGreaterThanEqual;
    "TRi" in BitInstructions: BitFieldInsert BitFieldSExtract BitFieldUExtract BitReverse;

    "BRib" in Groups: GroupAll GroupAny;
    "TRi" in Groups: GroupBroadcast;
    "TRiGi" in Groups: GroupIAdd GroupFAdd GroupFMin GroupUMin GroupSMin GroupFMax GroupUMax GroupSMax;
    "TRiGi" in GroupUniformArithmeticKHR: GroupIMulKHR GroupFMulKHR GroupBitwiseAndKHR GroupBitwiseOrKHR GroupBitwiseXorKHR;
    "BRiGb" in GroupUniformArithmeticKHR: GroupLogicalAndKHR GroupLogicalOrKHR GroupLogicalXorKHR;
    "BRi" in GroupNonUniform: GroupNonUniformElect;
    "BRib" in GroupNonUniformVote: GroupNonUniformAll GroupNonUniformAny;
    "BRi" in GroupNonUniformVote: GroupNonUniformAllEqual;
    "TRi" in GroupNonUniformBallot: GroupNonUniformBroadcast GroupNonUniformBroadcastFirst
        GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB;
    "TRib" in GroupNonUniformBallot: GroupNonUniformBallot;
    "BRi" in GroupNonUniformBallot: GroupNonUniformInverseBallot GroupNonUniformBallotBitExtract;
    "TRiGi" in GroupNonUniformBallot: GroupNonUniformBallotBitCount;
    "TRi" in GroupNonUniformShuffle: GroupNonUniformShuffle GroupNonUniformShuffleXor;
    "TRi" in GroupNonUniformShuffleRelative: GroupNonUniformShuffleUp GroupNonUniformShuffleDown;
    "TRi" in GroupNonUniformRotateKHR: GroupNonUniformRotateKHR;
    "TRiGi": GroupNonUniformIAdd GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul
        GroupNonUniformSMin GroupNonUniformUMin GroupNonUniformFMin GroupNonUniformSMax GroupNonUniformUMax
        GroupNonUniformFMax GroupNonUniformBitwiseAnd GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor;
    "BRiGbi": GroupNonUniformLogicalAnd GroupNonUniformLogicalOr GroupNonUniformLogicalXor;
    "TRi" in SubgroupShuffleINTEL: SubgroupShuffleINTEL SubgroupShuffleDownINTEL SubgroupShuffleUpINTEL SubgroupShuffleXorINTEL;

    "TRi" in Pipes: ReadPipe WritePipe ReservedReadPipe ReservedWritePipe ReserveReadPipePackets
        ReserveWritePipePackets GetNumPipePackets GetMaxPipePackets GroupReserveReadPipePackets GroupReserveWritePipePackets;
    "i" in Pipes: CommitReadPipe CommitWritePipe GroupCommitReadPipe GroupCommitWritePipe;
    "BRi" in Pipes: IsValidReserveId;
    "TRi" in DeviceEnqueue: EnqueueMarker EnqueueKernel GetKernelNDrangeSubGroupCount GetKernelNDrangeMaxSubGroupSize
        GetKernelWorkGroupSize GetKernelPreferredWorkGroupSizeMultiple BuildNDRange;
    "TR" in DeviceEnqueue: CreateUserEvent GetDefaultQueue;
    "i" in DeviceEnqueue: RetainEvent ReleaseEvent SetUserEventStatus CaptureEventProfilingInfo;
    "BRi" in DeviceEnqueue: IsValidEvent;
}

/// Whether the operand after the scope says which reduction or scan it is.
pub(crate) fn takes_group_operation(op: Op) -> bool {
    describe(op).is_some_and(|(letters, _)| letters.contains(&b'G'))
}

macro_rules! library {
    ($($arity:literal: $($op:ident)*;)*) => {
        /// The instruction of `OpenCL.std` with this name, and the fewest arguments that a call
        /// gives it.
        pub(crate) fn library_named(name: &str) -> Option<(Library, usize)> {
            match name {
                $($(stringify!($op) => Some((Library::$op, $arity)),)*)*
                _ => None,
            }
        }

        pub(crate) fn library_arity(op: Library) -> Option<usize> {
            match op {
                $($(Library::$op)|* => Some($arity),)*
                #[allow(unreachable_patterns, reason = "the set may grow")]
                _ => None,
            }
        }
    };
}

library! {
    1: acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erfc erf exp exp2 exp10 expm1
        fabs floor ilogb lgamma log log2 log10 log1p logb nan rint round rsqrt sin sinh sinpi sqrt tan tanh tanpi
        tgamma trunc half_cos half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_recip half_rsqrt
        half_sin half_sqrt half_tan native_cos native_exp native_exp2 native_exp10 native_log native_log2
        native_log10 native_recip native_rsqrt native_sin native_sqrt native_tan degrees radians sign length
        normalize fast_length fast_normalize s_abs u_abs clz ctz popcount printf;
    2: atan2 atan2pi copysign fdim fmax fmin fmod fract frexp hypot ldexp lgamma_r maxmag minmag modf nextafter pow
        pown powr remainder rootn sincos half_divide half_powr native_divide native_powr fmax_common fmin_common
        step cross distance fast_distance s_abs_diff u_abs_diff s_add_sat u_add_sat s_hadd u_hadd s_rhadd u_rhadd
        s_max u_max s_min u_min s_mul_hi u_mul_hi rotate s_sub_sat u_sub_sat s_upsample u_upsample s_mul24 u_mul24
        vloadn vload_half vload_halfn vloada_halfn shuffle prefetch;
    3: fma mad remquo fclamp mix smoothstep s_clamp u_clamp s_mad_hi u_mad_hi s_mad_sat u_mad_sat s_mad24 u_mad24
        vstoren vstore_half vstore_halfn vstorea_halfn shuffle2 bitselect select;
    4: vstore_half_r vstore_halfn_r vstorea_halfn_r;
}

/// Whether the last operand of an instruction of `OpenCL.std` is a rounding mode.
pub(crate) fn takes_rounding(op: Library) -> bool {
    matches!(
        op,
        Library::vstore_half_r | Library::vstore_halfn_r | Library::vstorea_halfn_r
    )
}

/// Whether the last operand of an instruction of `OpenCL.std` is a number of lanes.
pub(crate) fn takes_lanes(op: Library) -> bool {
    matches!(
        op,
        Library::vloadn | Library::vload_halfn | Library::vloada_halfn
    )
}

/// The version from which a capability is in the core, and the extension that has it before.
pub(crate) fn source_of(capability: Capability) -> (Option<Version>, Option<&'static str>) {
    use Capability::*;
    let extension = |name| (None, Some(name));
    match capability {
        SubgroupDispatch | PipeStorage => (Some(Version(1)), None),
        _ if (GroupNonUniform..=GroupNonUniformClustered).contains(&capability) => {
            (Some(Version(3)), None)
        }
        DenormPreserve
        | DenormFlushToZero
        | SignedZeroInfNanPreserve
        | RoundingModeRTE
        | RoundingModeRTZ => (Some(Version(4)), Some("SPV_KHR_float_controls")),
        BitInstructions => extension("SPV_KHR_bit_instructions"),
        GroupUniformArithmeticKHR => extension("SPV_KHR_uniform_group_instructions"),
        GroupNonUniformRotateKHR => extension("SPV_KHR_subgroup_rotate"),
        SubgroupShuffleINTEL => extension("SPV_INTEL_subgroups"),
        AtomicFloat32AddEXT | AtomicFloat64AddEXT => extension("SPV_EXT_shader_atomic_float_add"),
        AtomicFloat32MinMaxEXT | AtomicFloat64MinMaxEXT => {
            extension("SPV_EXT_shader_atomic_float_min_max")
        }
        _ => (Some(Version(0)), None),
    }
}

/// The capability of an atomic addition, or else of a minimum or maximum, of floats.
pub(crate) fn float_atomic(adds: bool, ty: planish_ir::Type) -> Option<Capability> {
    match ty {
        planish_ir::Type::FLOAT if adds => Some(Capability::AtomicFloat32AddEXT),
        planish_ir::Type::DOUBLE if adds => Some(Capability::AtomicFloat64AddEXT),
        planish_ir::Type::FLOAT => Some(Capability::AtomicFloat32MinMaxEXT),
        planish_ir::Type::DOUBLE => Some(Capability::AtomicFloat64MinMaxEXT),
        _ => None,
    }
}

/// The most words in an instruction.
pub(crate) const INSTRUCTION_WORDS: usize = 0xffff;

/// The first word of an instruction of so many operands.
#[inline]
pub(crate) fn header(op: Op, operands: usize) -> u32 {
    (operands as u32 + 1) << 16 | op as u32
}

/// A string as words: UTF-8, with a zero after it and none inside.
pub(crate) fn string_words(text: &[u8]) -> Vec<u32> {
    let text = String::from_utf8_lossy(text).replace('\0', "\u{fffd}");
    let word = |bytes: &[u8]| {
        bytes
            .iter()
            .rev()
            .fold(0, |word, &byte| word << 8 | u32::from(byte))
    };
    let (whole, rest) = text.as_bytes().as_chunks::<4>();
    whole
        .iter()
        .map(|bytes| word(bytes))
        .chain([word(rest)])
        .collect()
}

/// A name that only helps readers, cut to a length that fits in any instruction.
pub(crate) fn name_words(text: &[u8]) -> Vec<u32> {
    string_words(&text[..text.len().min(1 << 14)])
}

/// An alignment as an operand, which has no room for the greatest one.
#[inline]
pub(crate) fn alignment(align: planish_ir::Align) -> u32 {
    align.bytes().min(1 << 31) as u32
}

/// The instruction for a binary operation or a cast, on anything but booleans and within an address
/// space.
#[inline]
pub(crate) fn equivalent(opcode: planish_ir::Opcode) -> Op {
    #[rustfmt::skip]
    const BY_OPCODE: [Op; planish_ir::Opcode::Bitcast as usize + 1] = [
        Op::IAdd, Op::ISub, Op::IMul, Op::UDiv, Op::SDiv, Op::UMod, Op::SRem,
        Op::ShiftLeftLogical, Op::ShiftRightLogical, Op::ShiftRightArithmetic,
        Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor, Op::FAdd, Op::FSub, Op::FMul, Op::FDiv, Op::FRem,
        Op::UConvert, Op::UConvert, Op::SConvert, Op::FConvert, Op::FConvert,
        Op::ConvertFToU, Op::ConvertFToS, Op::ConvertUToF, Op::ConvertSToF,
        Op::ConvertPtrToU, Op::ConvertPtrToU, Op::ConvertUToPtr, Op::Bitcast,
    ];
    BY_OPCODE[opcode as usize]
}
