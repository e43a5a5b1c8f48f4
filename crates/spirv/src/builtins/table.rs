//! The builtins of OpenCL C, by name.

use spirv::{BuiltIn, MemorySemantics, Op, Scope};

use super::{
    Builtin, Declaration, Entry, Extension, ImageQuery, Modifiers, groups, in_scope, instruction,
};
use crate::grammar::{Library, library_named};

/// The functions that are overloaded, and so have mangled names.
pub(super) fn mangled(name: &str, declaration: &Declaration) -> Entry {
    library(name, declaration)
        .or_else(|| Some((Builtin::Variable(work_item(name)?), 0)))
        .or_else(|| relational(name, declaration))
        .or_else(|| image(name))
        .or_else(|| conversion(name, declaration))
        .or_else(|| vector_access(name))
        .or_else(|| atomic(name, declaration))
        .or_else(|| groups::function(name, declaration))
        .or_else(|| miscellaneous(name, declaration))
        .or_else(|| unmangled(name))
}

/// Maths, integer, common and geometric functions.
fn library(name: &str, declaration: &Declaration) -> Entry {
    let is_float = declaration
        .module
        .scalar_type(declaration.first())
        .is_float();
    let takes_either = matches!(
        name,
        "shuffle" | "shuffle2" | "select" | "bitselect" | "prefetch" | "printf"
    );
    let takes_integers = matches!(name, "clz" | "ctz" | "popcount" | "rotate" | "nan");
    let (op, arity) = match name {
        "max" if is_float => library_named("fmax_common"),
        "min" if is_float => library_named("fmin_common"),
        "clamp" if is_float => library_named("fclamp"),
        _ if name.starts_with("vstore") => None,
        _ if takes_either || is_float != takes_integers => library_named(name),
        _ if is_float => None,
        _ => library_named(
            &[
                declaration.choose(declaration.first(), ["s_", "u_", ""]),
                name,
            ]
            .concat(),
        ),
    }?;
    Some((Builtin::Library(op, None), arity))
}

fn work_item(name: &str) -> Option<BuiltIn> {
    Some(match name.strip_prefix("get_")? {
        "global_id" => BuiltIn::GlobalInvocationId,
        "local_id" => BuiltIn::LocalInvocationId,
        "group_id" => BuiltIn::WorkgroupId,
        "global_size" => BuiltIn::GlobalSize,
        "local_size" => BuiltIn::WorkgroupSize,
        "enqueued_local_size" => BuiltIn::EnqueuedWorkgroupSize,
        "num_groups" => BuiltIn::NumWorkgroups,
        "global_offset" => BuiltIn::GlobalOffset,
        "work_dim" => BuiltIn::WorkDim,
        "global_linear_id" => BuiltIn::GlobalLinearId,
        "local_linear_id" => BuiltIn::LocalInvocationIndex,
        "sub_group_size" => BuiltIn::SubgroupSize,
        "max_sub_group_size" => BuiltIn::SubgroupMaxSize,
        "num_sub_groups" => BuiltIn::NumSubgroups,
        "enqueued_num_sub_groups" => BuiltIn::NumEnqueuedSubgroups,
        "sub_group_id" => BuiltIn::SubgroupId,
        "sub_group_local_id" => BuiltIn::SubgroupLocalInvocationId,
        "sub_group_eq_mask" => BuiltIn::SubgroupEqMask,
        "sub_group_ge_mask" => BuiltIn::SubgroupGeMask,
        "sub_group_gt_mask" => BuiltIn::SubgroupGtMask,
        "sub_group_le_mask" => BuiltIn::SubgroupLeMask,
        "sub_group_lt_mask" => BuiltIn::SubgroupLtMask,
        _ => return None,
    })
}

fn relational(name: &str, declaration: &Declaration) -> Entry {
    match name {
        "any" => Some((Builtin::TopBits(Op::Any), 1)),
        "all" => Some((Builtin::TopBits(Op::All), 1)),
        _ if !declaration
            .module
            .scalar_type(declaration.first())
            .is_float() =>
        {
            None
        }
        "isequal" => instruction(Op::FOrdEqual, 2),
        "isnotequal" => instruction(Op::FUnordNotEqual, 2),
        "isgreater" => instruction(Op::FOrdGreaterThan, 2),
        "isgreaterequal" => instruction(Op::FOrdGreaterThanEqual, 2),
        "isless" => instruction(Op::FOrdLessThan, 2),
        "islessequal" => instruction(Op::FOrdLessThanEqual, 2),
        "islessgreater" => instruction(Op::FOrdNotEqual, 2),
        "isordered" => instruction(Op::Ordered, 2),
        "isunordered" => instruction(Op::Unordered, 2),
        "isfinite" => instruction(Op::IsFinite, 1),
        "isinf" => instruction(Op::IsInf, 1),
        "isnan" => instruction(Op::IsNan, 1),
        "isnormal" => instruction(Op::IsNormal, 1),
        "signbit" => instruction(Op::SignBitSet, 1),
        _ => None,
    }
}

fn image(name: &str) -> Entry {
    /// `CLK_SNORM_INT8` and `CLK_R`.
    const FIRST_DATA_TYPE: u32 = 0x10d0;
    const FIRST_ORDER: u32 = 0x10b0;
    let (verb, rest) = name.split_once("_image")?;
    let query = |query| Some((Builtin::QueryImage(query), 1));
    let extension = match rest {
        "f" | "h" => Some(Extension::None),
        "i" => Some(Extension::Sign),
        "ui" => Some(Extension::Zero),
        _ => None,
    };
    match (verb, rest) {
        ("read", _) => Some((Builtin::ReadImage(extension?), 2)),
        ("write", _) => Some((Builtin::WriteImage(extension?), 3)),
        ("get", "_width") => query(ImageQuery::Extent(0)),
        ("get", "_height") => query(ImageQuery::Extent(1)),
        ("get", "_depth") => query(ImageQuery::Extent(2)),
        ("get", "_dim") => query(ImageQuery::Extents),
        ("get", "_array_size") => query(ImageQuery::Layers),
        ("get", "_channel_data_type") => {
            query(ImageQuery::Enumerant(Op::ImageQueryFormat, FIRST_DATA_TYPE))
        }
        ("get", "_channel_order") => query(ImageQuery::Enumerant(Op::ImageQueryOrder, FIRST_ORDER)),
        ("get", "_num_samples") => query(ImageQuery::Enumerant(Op::ImageQuerySamples, 0)),
        ("get", "_num_mip_levels") => query(ImageQuery::Enumerant(Op::ImageQueryLevels, 0)),
        _ => None,
    }
}

fn without_lanes(name: &str) -> &str {
    name.trim_end_matches(|character: char| character.is_ascii_digit())
}

fn conversion(name: &str, declaration: &Declaration) -> Entry {
    let (to, modifiers) = Modifiers::strip(name.strip_prefix("convert_")?);
    let lanes = |ty| declaration.module.fixed_lanes(ty);
    super::hints::scalar_named(without_lanes(to))
        .filter(|_| lanes(declaration.first()) == lanes(declaration.result))?;
    Some((
        Builtin::Convert {
            to_unsigned: to.starts_with('u'),
            modifiers,
        },
        1,
    ))
}

/// `vload4`, `vstorea_half2_rtz` and the rest of their family.
fn vector_access(name: &str) -> Entry {
    let (name, Modifiers { rounding, .. }) = Modifiers::strip(name);
    let stem = Some(without_lanes(name))
        .filter(|stem| stem.starts_with("vload") || stem.starts_with("vstore"))?;
    let stem = if stem == name {
        stem.replace("a_half", "_half")
    } else {
        format!("{stem}n")
    };
    let (op, arity) = library_named(&if rounding.is_some() {
        stem + "_r"
    } else {
        stem
    })?;
    Some((
        Builtin::Library(op, rounding),
        arity - usize::from(rounding.is_some()),
    ))
}

fn atomic(name: &str, declaration: &Declaration) -> Entry {
    let name = name
        .strip_prefix("atomic_")
        .or(name.strip_prefix("atom_"))?;
    let name = name.strip_suffix("_explicit").unwrap_or(name);
    let operation = name.strip_prefix("fetch_").unwrap_or(name);
    let choose = |ops| declaration.choose(declaration.result, ops);
    let (op, arity) = match operation {
        "work_item_fence" => return Some((Builtin::Fence(None), 3)),
        _ if !declaration.first().is_pointer() => return None,
        "init" => return Some((Builtin::AtomicInit, 2)),
        "load" => (Op::AtomicLoad, 1),
        "store" => (Op::AtomicStore, 2),
        "xchg" | "exchange" => (Op::AtomicExchange, 2),
        "cmpxchg" | "compare_exchange_strong" | "compare_exchange_weak" => {
            (Op::AtomicCompareExchange, 3)
        }
        "inc" => (Op::AtomicIIncrement, 1),
        "dec" => (Op::AtomicIDecrement, 1),
        "add" => (
            choose([Op::AtomicIAdd, Op::AtomicIAdd, Op::AtomicFAddEXT]),
            2,
        ),
        "sub" => (Op::AtomicISub, 2),
        "min" => (
            choose([Op::AtomicSMin, Op::AtomicUMin, Op::AtomicFMinEXT]),
            2,
        ),
        "max" => (
            choose([Op::AtomicSMax, Op::AtomicUMax, Op::AtomicFMaxEXT]),
            2,
        ),
        "and" => (Op::AtomicAnd, 2),
        "or" => (Op::AtomicOr, 2),
        "xor" => (Op::AtomicXor, 2),
        "flag_test_and_set" => (Op::AtomicFlagTestAndSet, 1),
        "flag_clear" => (Op::AtomicFlagClear, 1),
        _ => return None,
    };
    let is_legacy = matches!(
        name,
        "xchg" | "cmpxchg" | "inc" | "dec" | "add" | "sub" | "min" | "max" | "and" | "or" | "xor"
    );
    Some((
        Builtin::Atomic {
            op,
            is_c11: !is_legacy,
        },
        arity,
    ))
}

fn miscellaneous(name: &str, declaration: &Declaration) -> Entry {
    let is_float = declaration
        .module
        .scalar_type(declaration.first())
        .is_float();
    match name {
        "dot" if is_float => instruction(
            if declaration.first().is_vector() {
                Op::Dot
            } else {
                Op::FMul
            },
            2,
        ),
        "dot" | "dot_acc_sat" if declaration.first().is_vector() => Some((Builtin::IntegerDot, 2)),
        "barrier" => Some((Builtin::Barrier(Scope::Workgroup), 1)),
        "mem_fence" => Some((Builtin::Fence(Some(MemorySemantics::ACQUIRE_RELEASE)), 1)),
        "read_mem_fence" => Some((Builtin::Fence(Some(MemorySemantics::ACQUIRE)), 1)),
        "write_mem_fence" => Some((Builtin::Fence(Some(MemorySemantics::RELEASE)), 1)),
        "get_fence" => Some((Builtin::GetFence, 1)),
        "async_work_group_copy" | "async_work_group_strided_copy" => Some((Builtin::AsyncCopy, 4)),
        "wait_group_events" => in_scope(Scope::Workgroup, Op::GroupWaitEvents, 2),
        "bit_reverse" => instruction(Op::BitReverse, 1),
        "bitfield_insert" => instruction(Op::BitFieldInsert, 4),
        "bitfield_extract_signed" => instruction(Op::BitFieldSExtract, 3),
        "bitfield_extract_unsigned" => instruction(Op::BitFieldUExtract, 3),
        "is_valid_reserve_id" => instruction(Op::IsValidReserveId, 1),
        "get_default_queue" => instruction(Op::GetDefaultQueue, 0),
        "enqueue_marker" => instruction(Op::EnqueueMarker, 4),
        "create_user_event" => instruction(Op::CreateUserEvent, 0),
        "retain_event" => instruction(Op::RetainEvent, 1),
        "release_event" => instruction(Op::ReleaseEvent, 1),
        "is_valid_event" => instruction(Op::IsValidEvent, 1),
        "set_user_event_status" => instruction(Op::SetUserEventStatus, 2),
        "capture_event_profiling_info" => instruction(Op::CaptureEventProfilingInfo, 3),
        "ndrange_1D" => Some((Builtin::NdRange(1), 1)),
        "ndrange_2D" => Some((Builtin::NdRange(2), 1)),
        "ndrange_3D" => Some((Builtin::NdRange(3), 1)),
        _ => None,
    }
}

/// The functions that clang calls by a plain name.
pub(super) fn unmangled(name: &str) -> Entry {
    let on_block = |op, block, arity| Some((Builtin::OnBlock(op, block), arity));
    match name.strip_prefix("__").unwrap_or(name) {
        "printf" => Some((Builtin::Library(Library::printf, None), 1)),
        "to_global" | "to_local" | "to_private" => Some((Builtin::Downcast, 1)),
        "translate_sampler_initializer" => Some((Builtin::Sampler, 1)),
        "read_pipe_2" => instruction(Op::ReadPipe, 4),
        "write_pipe_2" => instruction(Op::WritePipe, 4),
        "read_pipe_4" => instruction(Op::ReservedReadPipe, 6),
        "write_pipe_4" => instruction(Op::ReservedWritePipe, 6),
        "reserve_read_pipe" => instruction(Op::ReserveReadPipePackets, 4),
        "reserve_write_pipe" => instruction(Op::ReserveWritePipePackets, 4),
        "commit_read_pipe" => instruction(Op::CommitReadPipe, 4),
        "commit_write_pipe" => instruction(Op::CommitWritePipe, 4),
        "get_pipe_num_packets_ro" | "get_pipe_num_packets_wo" => {
            instruction(Op::GetNumPipePackets, 3)
        }
        "get_pipe_max_packets_ro" | "get_pipe_max_packets_wo" => {
            instruction(Op::GetMaxPipePackets, 3)
        }
        "enqueue_kernel_basic" => on_block(Op::EnqueueKernel, 3, 5),
        "enqueue_kernel_varargs" => on_block(Op::EnqueueKernel, 3, 7),
        "enqueue_kernel_basic_events" => on_block(Op::EnqueueKernel, 6, 8),
        "enqueue_kernel_events_varargs" => on_block(Op::EnqueueKernel, 6, 10),
        "get_kernel_work_group_size_impl" => on_block(Op::GetKernelWorkGroupSize, 0, 2),
        "get_kernel_preferred_work_group_size_multiple_impl" => {
            on_block(Op::GetKernelPreferredWorkGroupSizeMultiple, 0, 2)
        }
        "get_kernel_max_sub_group_size_for_ndrange_impl" => {
            on_block(Op::GetKernelNDrangeMaxSubGroupSize, 1, 3)
        }
        "get_kernel_sub_group_count_for_ndrange_impl" => {
            on_block(Op::GetKernelNDrangeSubGroupCount, 1, 3)
        }
        name => groups::on_pipe(name),
    }
}
