//! Decides what becomes of each intrinsic: an instruction of `OpenCL.std`, an expansion, or
//! nothing.

use planish_builder::Builder;
use planish_ir::Intrinsic::{self, *};
use planish_ir::{Code, InstId, Type, Value};

use planish_legalize::vectors::scalarize;
use planish_legalize::{NOTHING, conversions, markers, memory, transfers};

use super::{Rewrite, Rewritten, floats, integers, is_odd};
use crate::grammar::{Library, library_named};
use crate::legality::Legality;

pub(crate) const UNKNOWN_INTRINSIC: &str = "SPIR-V has no equivalent of this intrinsic";

/// The instruction of `OpenCL.std` that is an intrinsic on legal types, and how many arguments it
/// takes.
pub(crate) fn library_equivalent(intrinsic: Intrinsic, args: &[Value]) -> Option<(Library, usize)> {
    Some(match intrinsic {
        Fma | FMulAdd => (Library::fma, 3),
        Abs => (Library::s_abs, 1),
        SMax => (Library::s_max, 2),
        SMin => (Library::s_min, 2),
        UMax => (Library::u_max, 2),
        UMin => (Library::u_min, 2),
        CtPop => (Library::popcount, 1),
        Ctlz => (Library::clz, 1),
        Cttz => (Library::ctz, 1),
        FShl if args[0] == args[1] => (Library::rotate, 2),
        SAddSat => (Library::s_add_sat, 2),
        UAddSat => (Library::u_add_sat, 2),
        SSubSat => (Library::s_sub_sat, 2),
        USubSat => (Library::u_sub_sat, 2),
        NearbyInt | RoundEven => (Library::rint, 1),
        MinNum => (Library::fmin, 2),
        MaxNum => (Library::fmax, 2),
        PowI => (Library::pown, 2),
        FAbs | CopySign | Floor | Ceil | Trunc | Rint | Round | Ldexp => {
            library_named(intrinsic.name())?
        }
        _ if intrinsic == Sqrt || intrinsic.family() == planish_ir::Family::Transcendental => {
            library_named(intrinsic.name())?
        }
        _ => return None,
    })
}

pub(super) fn plan<'m>(
    f: &impl Code<'m>,
    call: InstId,
    legality: &mut Legality,
) -> Option<Rewrite> {
    let (module, args, ty) = (f.module(), f.args(call), f.op(call).ty);
    let Some(intrinsic) = f.intrinsic(call) else {
        return match module.global_name(f.callee(call)?.0) {
            name if name.starts_with(floats::CONSTRAINED) => Some(floats::constrained),
            name if name.starts_with(b"llvm.instrprof.") && ty == Type::VOID => {
                Some(|_, _| Ok(NOTHING))
            }
            _ => None,
        };
    };
    Some(match intrinsic {
        LifetimeStart | LifetimeEnd => return None,
        Memcpy | MemcpyInline if !is_odd(module, f.ty(args[2])) => return None,
        Memcpy | MemcpyInline | Memmove => transfers::move_bytes,
        Memset | MemsetInline => transfers::fill,
        MemsetPattern => transfers::fill_with_pattern,
        Prefetch | StackRestore => |_, _| Ok(NOTHING),
        StackSave => |b, call| Ok(b.module.zero(b.f.op(call).ty)),
        _ if markers::result(f, call, intrinsic).is_some() => markers::REMOVE,
        _ if intrinsic.family() == planish_ir::Family::Masked => memory::masked,
        _ if !intrinsic.is_lanewise() => expand,
        _ if f.ty(args[0]).is_vector()
            && !(legality.is_legal(module, ty) && legality.is_legal(module, f.ty(args[0]))) =>
        {
            scalarize
        }
        PowI | Ldexp if module.scalar_type(f.ty(args[1])) != Type::I32 => {
            conversions::with_word_exponent
        }
        _ if !is_odd(module, ty) && library_equivalent(intrinsic, args).is_some() => return None,
        SMulOverflow | UMulOverflow
            if matches!(module.scalar_width(f.ty(args[0])), Some(32 | 64)) =>
        {
            integers::checked_product
        }
        Frexp => floats::frexp,
        SinCos | SinCosPi => floats::sine_and_cosine,
        FpTruncRound => floats::truncate_rounding,
        _ => expand,
    })
}

fn expand(b: &mut Builder, call: InstId) -> Rewritten {
    Ok(planish_expand::intrinsic(b, call).ok_or(UNKNOWN_INTRINSIC)?)
}
