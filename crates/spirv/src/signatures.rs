//! The types that the operands of each instruction must have, for those that a builtin can become.
//!
//! The first kind in a row is that of the result, at position 0. What a row cannot say is in
//! `function/checks.rs` and `function/image_checks.rs`.

use spirv::{AccessQualifier, Op};

use crate::grammar::Library;
use Kind::*;

/// What one operand must be. A plural is a scalar or a vector; a number names another position.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Kind {
    /// The instruction has no result, or one of type void.
    Nothing,
    Value,
    Literal,
    Function,
    Bool,
    Bools,
    BoolVector,
    Int,
    Ints,
    I8,
    I32,
    I32s,
    Size,
    Ballot,
    Half,
    Float,
    Floats,
    FloatVector,
    Number,
    Numbers,
    NumberVector,
    /// Numbers or booleans.
    Primitives,
    Vector,
    Struct,
    Same(usize),
    ElementOf(usize),
    /// A struct of two of them.
    PairOf(usize),
    /// With as many lanes.
    BoolsLike(usize),
    IntsLike(usize),
    I32sLike(usize),
    FloatsLike(usize),
    /// With as many lanes, which are as wide.
    IntsAsWide(usize),
    Scope,
    SubgroupScope,
    Semantics,
    Image,
    SampledImage,
    Pipe,
    /// A pipe with this access.
    PipeFor(AccessQualifier),
    /// The opaque type that this instruction declares.
    Opaque(Op),
    Pointer(Memory, &'static Kind),
}

/// Where a pointer may point.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Memory {
    Any,
    /// Anywhere but into an input.
    Data,
    Writable,
    Generic,
    /// Global, local or private.
    Named,
    GlobalOrLocal,
}

pub(crate) struct Signature {
    pub(crate) kinds: &'static [Kind],
    /// The kind of any further operands.
    pub(crate) rest: Option<Kind>,
}

fn exactly(kinds: &'static [Kind]) -> Option<Signature> {
    Some(Signature { kinds, rest: None })
}

fn followed_by(rest: Kind, kinds: &'static [Kind]) -> Option<Signature> {
    Some(Signature {
        kinds,
        rest: Some(rest),
    })
}

const ADDRESS: Kind = Pointer(Memory::Any, &Value);
const GENERIC: Kind = Pointer(Memory::Generic, &Value);
const NAMED: Kind = Pointer(Memory::Named, &Value);
/// A place for a value of the result's type.
const OBJECT: Kind = Pointer(Memory::Writable, &Same(0));

/// `None` for an instruction that no builtin may become.
pub(crate) fn of_instruction(op: Op) -> Option<Signature> {
    arithmetic(op)
        .or_else(|| conversion(op))
        .or_else(|| memory(op))
        .or_else(|| group(op))
        .or_else(|| image(op))
        .or_else(|| pipe(op))
        .or_else(|| enqueue(op))
}

fn arithmetic(op: Op) -> Option<Signature> {
    use Op::*;
    match op {
        SNegate | Not | BitReverse => exactly(&[Ints, Same(0)]),
        BitCount => exactly(&[Ints, IntsLike(0)]),
        IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SMod | BitwiseOr | BitwiseXor
        | BitwiseAnd => exactly(&[Ints, Same(0), Same(0)]),
        ShiftRightLogical | ShiftRightArithmetic | ShiftLeftLogical => {
            exactly(&[Ints, Same(0), IntsLike(0)])
        }
        IAddCarry | ISubBorrow => exactly(&[PairOf(1), Ints, Same(1)]),
        BitFieldInsert => exactly(&[Ints, Same(0), Same(0), Int, Int]),
        BitFieldSExtract | BitFieldUExtract => exactly(&[Ints, Same(0), Int, Int]),
        FNegate => exactly(&[Floats, Same(0)]),
        FAdd | FSub | FMul | FDiv | FRem | FMod => exactly(&[Floats, Same(0), Same(0)]),
        VectorTimesScalar => exactly(&[FloatVector, Same(0), ElementOf(0)]),
        Dot => exactly(&[ElementOf(1), FloatVector, Same(1)]),
        Any | All => exactly(&[Bool, BoolVector]),
        LogicalNot => exactly(&[Bools, Same(0)]),
        LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd => {
            exactly(&[Bools, Same(0), Same(0)])
        }
        IsNan | IsInf | IsFinite | IsNormal | SignBitSet => exactly(&[Bools, FloatsLike(0)]),
        Ordered | Unordered => exactly(&[Bools, FloatsLike(0), Same(1)]),
        _ if (FOrdEqual..=FUnordGreaterThanEqual).contains(&op) => {
            exactly(&[Bools, FloatsLike(0), Same(1)])
        }
        _ if (IEqual..=SLessThanEqual).contains(&op) => exactly(&[Bools, IntsLike(0), Same(1)]),
        Select => exactly(&[Value, BoolsLike(0), Same(0), Same(0)]),
        CompositeConstruct => followed_by(Value, &[Value]),
        CompositeExtract => followed_by(Literal, &[Value, Value, Literal]),
        CompositeInsert => followed_by(Literal, &[Value, Value, Same(0), Literal]),
        VectorShuffle => followed_by(Literal, &[Vector, Vector, Vector]),
        VectorExtractDynamic => exactly(&[ElementOf(1), Vector, Int]),
        VectorInsertDynamic => exactly(&[Vector, Same(0), ElementOf(0), Int]),
        _ => None,
    }
}

fn conversion(op: Op) -> Option<Signature> {
    use Op::*;
    match op {
        ConvertFToU | ConvertFToS => exactly(&[Ints, FloatsLike(0)]),
        ConvertSToF | ConvertUToF => exactly(&[Floats, IntsLike(0)]),
        UConvert | SConvert | SatConvertSToU | SatConvertUToS => exactly(&[Ints, IntsLike(0)]),
        FConvert => exactly(&[Floats, FloatsLike(0)]),
        ConvertPtrToU => exactly(&[Int, ADDRESS]),
        ConvertUToPtr => exactly(&[ADDRESS, Int]),
        PtrCastToGeneric => exactly(&[GENERIC, NAMED]),
        GenericCastToPtr => exactly(&[NAMED, GENERIC]),
        GenericCastToPtrExplicit => exactly(&[NAMED, GENERIC, Literal]),
        Bitcast => exactly(&[Value, Value]),
        _ => None,
    }
}

fn memory(op: Op) -> Option<Signature> {
    use Op::*;
    const TARGET: Kind = Pointer(Memory::Writable, &Value);
    const FLAG: Kind = Pointer(Memory::Writable, &I32);
    match op {
        Load => followed_by(Literal, &[Value, Pointer(Memory::Any, &Same(0))]),
        Store => followed_by(
            Literal,
            &[Nothing, Pointer(Memory::Writable, &Same(2)), Value],
        ),
        CopyMemorySized => followed_by(Literal, &[Nothing, TARGET, ADDRESS, Int]),
        PtrAccessChain | InBoundsPtrAccessChain => exactly(&[ADDRESS, Same(0), Int]),
        GenericPtrMemSemantics => exactly(&[I32, GENERIC]),
        ControlBarrier => exactly(&[Nothing, Scope, Scope, Semantics]),
        MemoryBarrier => exactly(&[Nothing, Scope, Semantics]),
        AtomicLoad => exactly(&[Number, OBJECT, Scope, Semantics]),
        AtomicStore => exactly(&[
            Nothing,
            Pointer(Memory::Writable, &Same(4)),
            Scope,
            Semantics,
            Number,
        ]),
        AtomicExchange => exactly(&[Number, OBJECT, Scope, Semantics, Same(0)]),
        AtomicCompareExchange => {
            exactly(&[Int, OBJECT, Scope, Semantics, Semantics, Same(0), Same(0)])
        }
        AtomicIIncrement | AtomicIDecrement => exactly(&[Int, OBJECT, Scope, Semantics]),
        _ if (AtomicIAdd..=AtomicXor).contains(&op) => {
            exactly(&[Int, OBJECT, Scope, Semantics, Same(0)])
        }
        AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => {
            exactly(&[Float, OBJECT, Scope, Semantics, Same(0)])
        }
        AtomicFlagTestAndSet => exactly(&[Bool, FLAG, Scope, Semantics]),
        AtomicFlagClear => exactly(&[Nothing, FLAG, Scope, Semantics]),
        _ => None,
    }
}

fn group(op: Op) -> Option<Signature> {
    use Op::*;
    const EVENT: Kind = Opaque(TypeEvent);
    const SHARED: Kind = Pointer(Memory::GlobalOrLocal, &Numbers);
    match op {
        GroupAsyncCopy => exactly(&[EVENT, Scope, SHARED, SHARED, Size, Size, EVENT]),
        GroupWaitEvents => exactly(&[Nothing, Scope, I32, Pointer(Memory::Data, &EVENT)]),
        GroupAll | GroupAny => exactly(&[Bool, Scope, Bool]),
        GroupBroadcast => exactly(&[Primitives, Scope, Same(0), Ints]),
        GroupIAdd | GroupUMin | GroupSMin | GroupUMax | GroupSMax | GroupIMulKHR
        | GroupBitwiseAndKHR | GroupBitwiseOrKHR | GroupBitwiseXorKHR => {
            exactly(&[Ints, Scope, Literal, Same(0)])
        }
        GroupFAdd | GroupFMin | GroupFMax | GroupFMulKHR => {
            exactly(&[Floats, Scope, Literal, Same(0)])
        }
        GroupLogicalAndKHR | GroupLogicalOrKHR | GroupLogicalXorKHR => {
            exactly(&[Bools, Scope, Literal, Same(0)])
        }
        GroupNonUniformAll | GroupNonUniformAny => exactly(&[Bool, SubgroupScope, Bool]),
        GroupNonUniformElect => exactly(&[Bool, SubgroupScope]),
        GroupNonUniformAllEqual => exactly(&[Bool, SubgroupScope, Primitives]),
        GroupNonUniformBroadcastFirst => exactly(&[Primitives, SubgroupScope, Same(0)]),
        GroupNonUniformBroadcast
        | GroupNonUniformShuffle
        | GroupNonUniformShuffleXor
        | GroupNonUniformShuffleUp
        | GroupNonUniformShuffleDown => exactly(&[Primitives, SubgroupScope, Same(0), Int]),
        GroupNonUniformRotateKHR => followed_by(Int, &[Primitives, SubgroupScope, Same(0), Int]),
        GroupNonUniformBallot => exactly(&[Ballot, SubgroupScope, Bool]),
        GroupNonUniformInverseBallot => exactly(&[Bool, SubgroupScope, Ballot]),
        GroupNonUniformBallotBitExtract => exactly(&[Bool, SubgroupScope, Ballot, Int]),
        GroupNonUniformBallotBitCount => exactly(&[Int, SubgroupScope, Literal, Ballot]),
        GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => {
            exactly(&[Int, SubgroupScope, Ballot])
        }
        GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformFMin | GroupNonUniformFMax => {
            followed_by(Int, &[Floats, SubgroupScope, Literal, Same(0)])
        }
        GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor => {
            followed_by(Int, &[Bools, SubgroupScope, Literal, Same(0)])
        }
        _ if (GroupNonUniformIAdd..=GroupNonUniformBitwiseXor).contains(&op) => {
            followed_by(Int, &[Ints, SubgroupScope, Literal, Same(0)])
        }
        SubgroupShuffleINTEL | SubgroupShuffleXorINTEL => exactly(&[Numbers, Same(0), I32]),
        SubgroupShuffleDownINTEL | SubgroupShuffleUpINTEL => {
            exactly(&[Numbers, Same(0), Same(0), I32])
        }
        _ => None,
    }
}

/// The mask of image operands and what it announces are left to `function/image_checks.rs`.
fn image(op: Op) -> Option<Signature> {
    match op {
        Op::SampledImage => exactly(&[SampledImage, Image, Opaque(Op::TypeSampler)]),
        Op::Image => exactly(&[Image, SampledImage]),
        Op::ImageSampleExplicitLod => {
            followed_by(Value, &[NumberVector, SampledImage, Numbers, Literal])
        }
        Op::ImageRead => followed_by(Value, &[Numbers, Image, Ints]),
        Op::ImageWrite => followed_by(Value, &[Nothing, Image, Ints, Numbers]),
        Op::ImageQueryFormat
        | Op::ImageQueryOrder
        | Op::ImageQueryLevels
        | Op::ImageQuerySamples => exactly(&[Int, Image]),
        Op::ImageQuerySize => exactly(&[Ints, Image]),
        Op::ImageQuerySizeLod => exactly(&[Ints, Image, I32]),
        _ => None,
    }
}

/// The last two operands are the size and the alignment of a packet.
fn pipe(op: Op) -> Option<Signature> {
    use Op::*;
    const RESERVATION: Kind = Opaque(TypeReserveId);
    const SOURCE: Kind = PipeFor(AccessQualifier::ReadOnly);
    const SINK: Kind = PipeFor(AccessQualifier::WriteOnly);
    match op {
        ReadPipe => exactly(&[I32, SOURCE, GENERIC, I32, I32]),
        WritePipe => exactly(&[I32, SINK, GENERIC, I32, I32]),
        ReservedReadPipe => exactly(&[I32, SOURCE, RESERVATION, I32, GENERIC, I32, I32]),
        ReservedWritePipe => exactly(&[I32, SINK, RESERVATION, I32, GENERIC, I32, I32]),
        ReserveReadPipePackets => exactly(&[RESERVATION, SOURCE, I32, I32, I32]),
        ReserveWritePipePackets => exactly(&[RESERVATION, SINK, I32, I32, I32]),
        CommitReadPipe => exactly(&[Nothing, SOURCE, RESERVATION, I32, I32]),
        CommitWritePipe => exactly(&[Nothing, SINK, RESERVATION, I32, I32]),
        GroupReserveReadPipePackets => exactly(&[RESERVATION, Scope, SOURCE, I32, I32, I32]),
        GroupReserveWritePipePackets => exactly(&[RESERVATION, Scope, SINK, I32, I32, I32]),
        GroupCommitReadPipe => exactly(&[Nothing, Scope, SOURCE, RESERVATION, I32, I32]),
        GroupCommitWritePipe => exactly(&[Nothing, Scope, SINK, RESERVATION, I32, I32]),
        GetNumPipePackets | GetMaxPipePackets => exactly(&[I32, Pipe, I32, I32]),
        IsValidReserveId => exactly(&[Bool, RESERVATION]),
        _ => None,
    }
}

/// A block is a function, the address of what it captures, and the size and alignment of that.
fn enqueue(op: Op) -> Option<Signature> {
    use Op::{
        BuildNDRange, CaptureEventProfilingInfo, CreateUserEvent, EnqueueKernel, EnqueueMarker,
        GetDefaultQueue, GetKernelNDrangeMaxSubGroupSize, GetKernelNDrangeSubGroupCount,
        GetKernelPreferredWorkGroupSizeMultiple, GetKernelWorkGroupSize, IsValidEvent,
        ReleaseEvent, RetainEvent, SetUserEventStatus,
    };
    const EVENT: Kind = Opaque(Op::TypeDeviceEvent);
    const EVENTS: Kind = Pointer(Memory::Data, &EVENT);
    const QUEUE: Kind = Opaque(Op::TypeQueue);
    match op {
        EnqueueMarker => exactly(&[I32, QUEUE, I32, EVENTS, EVENTS]),
        EnqueueKernel => followed_by(
            Value,
            &[
                I32, QUEUE, I32, Struct, I32, EVENTS, EVENTS, Function, ADDRESS, I32, I32,
            ],
        ),
        GetKernelNDrangeSubGroupCount | GetKernelNDrangeMaxSubGroupSize => {
            exactly(&[I32, Struct, Function, ADDRESS, I32, I32])
        }
        GetKernelWorkGroupSize | GetKernelPreferredWorkGroupSizeMultiple => {
            exactly(&[I32, Function, ADDRESS, I32, I32])
        }
        BuildNDRange => exactly(&[Struct, Value, Same(1), Same(1)]),
        CreateUserEvent => exactly(&[EVENT]),
        GetDefaultQueue => exactly(&[QUEUE]),
        RetainEvent | ReleaseEvent => exactly(&[Nothing, EVENT]),
        IsValidEvent => exactly(&[Bool, EVENT]),
        SetUserEventStatus => exactly(&[Nothing, EVENT, I32]),
        CaptureEventProfilingInfo => exactly(&[Nothing, EVENT, I32, ADDRESS]),
        _ => None,
    }
}

/// An instruction of `OpenCL.std`.
pub(crate) fn of_library(op: Library) -> Option<Signature> {
    use Library::*;
    const EXPONENTS: Kind = Pointer(Memory::Writable, &I32sLike(0));
    const HALVES_IN: Kind = Pointer(Memory::Data, &Half);
    const HALVES_OUT: Kind = Pointer(Memory::Writable, &Half);
    match op {
        fract | modf | sincos => exactly(&[Floats, Same(0), OBJECT]),
        frexp | lgamma_r => exactly(&[Floats, Same(0), EXPONENTS]),
        remquo => exactly(&[Floats, Same(0), Same(0), EXPONENTS]),
        ilogb => exactly(&[I32s, FloatsLike(0)]),
        ldexp | pown | rootn => exactly(&[Floats, Same(0), I32sLike(0)]),
        nan => exactly(&[Floats, IntsAsWide(0)]),
        length | fast_length => exactly(&[ElementOf(1), Floats]),
        distance | fast_distance => exactly(&[ElementOf(1), Floats, Same(1)]),
        s_mul24 | u_mul24 => exactly(&[I32s, Same(0), Same(0)]),
        s_mad24 | u_mad24 => exactly(&[I32s, Same(0), Same(0), Same(0)]),
        s_upsample | u_upsample => exactly(&[Ints, IntsLike(0), Same(1)]),
        bitselect => exactly(&[Numbers, Same(0), Same(0), Same(0)]),
        select => exactly(&[Numbers, Same(0), Same(0), IntsAsWide(0)]),
        shuffle => exactly(&[NumberVector, NumberVector, IntsAsWide(0)]),
        shuffle2 => exactly(&[NumberVector, NumberVector, Same(1), IntsAsWide(0)]),
        vloadn => exactly(&[
            NumberVector,
            Size,
            Pointer(Memory::Data, &ElementOf(0)),
            Literal,
        ]),
        vstoren => exactly(&[
            Nothing,
            NumberVector,
            Size,
            Pointer(Memory::Writable, &ElementOf(1)),
        ]),
        vload_half => exactly(&[Float, Size, HALVES_IN]),
        vload_halfn | vloada_halfn => exactly(&[FloatVector, Size, HALVES_IN, Literal]),
        vstore_half => exactly(&[Nothing, Float, Size, HALVES_OUT]),
        vstore_half_r => exactly(&[Nothing, Float, Size, HALVES_OUT, Literal]),
        vstore_halfn | vstorea_halfn => exactly(&[Nothing, FloatVector, Size, HALVES_OUT]),
        vstore_halfn_r | vstorea_halfn_r => {
            exactly(&[Nothing, FloatVector, Size, HALVES_OUT, Literal])
        }
        printf => followed_by(Value, &[I32, Pointer(Memory::Data, &I8)]),
        prefetch => None,
        // The rest have one type throughout.
        _ => {
            let is_integer = (s_abs..=popcount).contains(&op) || (u_abs..=u_mad_hi).contains(&op);
            let kinds: &[Kind] = match is_integer {
                true => &[Ints, Same(0), Same(0), Same(0)],
                false => &[Floats, Same(0), Same(0), Same(0)],
            };
            exactly(&kinds[..=crate::grammar::library_arity(op)?])
        }
    }
}
