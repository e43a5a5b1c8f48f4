//! AMD's retired intrinsics, most of which were atomic operations that `atomicrmw` now has.

use planish_ir::{Access, AtomicOrdering, Code, FloatKind, MdKind, Op, Opcode, RmwOp, Type, Value};

use super::rule::Action::{Expand, Rename};
use super::rule::{OldCall, Rule, rule};

#[rustfmt::skip]
pub(super) static RULES: &[Rule] = &[
    rule("amdgcn.", "alignbit", "i32 i32 i32 i32", Rename("fshr")),
    rule("amdgcn.", "ldexp", "F0 F0 i32", Rename("ldexp")),
    rule("amdgcn.", "atomic.inc", "I0 P1 I0 *", Expand(|call| atomic(call, RmwOp::UIncWrap))),
    rule("amdgcn.", "atomic.dec", "I0 P1 I0 *", Expand(|call| atomic(call, RmwOp::UDecWrap))),
    rule("amdgcn.", "atomic.cond.sub", "I0 P1 I0 *", Expand(|call| atomic(call, RmwOp::USubCond))),
    rule("amdgcn.", "global.atomic.csub", "I0 P1 I0 *", Expand(|call| atomic(call, RmwOp::USubSat))),
    rule("amdgcn.", "ds.fadd global.atomic.fadd flat.atomic.fadd", "A0 P1 A0 *", Expand(|call| atomic(call, RmwOp::FAdd))),
    rule("amdgcn.", "ds.fmin global.atomic.fmin flat.atomic.fmin", "A0 P1 A0 *", Expand(|call| atomic(call, RmwOp::FMin))),
    rule("amdgcn.", "ds.fmax global.atomic.fmax flat.atomic.fmax", "A0 P1 A0 *", Expand(|call| atomic(call, RmwOp::FMax))),
];

const FLAT: u32 = 0;
const SHARED: u32 = 3;
const PRIVATE: i64 = 5;

/// After the address and the value, some took an ordering, a scope that had no effect, and
/// `volatile`.
fn atomic(call: &mut OldCall, rmw: RmwOp) -> Option<Value> {
    use AtomicOrdering::*;
    // `fmin.num` and `fmax.num` are still intrinsics.
    if call.says(".num") {
        return None;
    }
    let (module, space) = (call.b.module, call.b.f.ty(call.args[0]).address_space()?);
    let ordering = match call
        .args
        .get(2)
        .and_then(|&ordering| module.as_u64(ordering))
    {
        Some(2) => Monotonic,
        Some(4) => Acquire,
        Some(5) => Release,
        Some(6) => AcqRel,
        _ => SeqCst,
    };
    let volatile = call
        .args
        .get(4)
        .is_some_and(|&volatile| !module.is_zero(volatile));
    let access = Access {
        ordering,
        volatile,
        rmw,
        scope: module.sync_scope(b"agent")?,
        ..Access::SIMPLE
    };
    let is_bfloat = call.ty.is_vector() && module.scalar_type(call.ty) == Type::I16;
    let ty = if is_bfloat {
        module.with_element(call.ty, Type::float(FloatKind::BFloat))
    } else {
        call.ty
    };
    let value = call.b.cast(Opcode::Bitcast, call.args[1], ty);
    let inst = call.b.insert(
        Op::memory(Opcode::AtomicRmw, ty, call.natural_align(), access),
        &[call.args[0], value],
    );
    let private =
        [PRIVATE, PRIVATE + 1].map(|bound| module.md_constant(module.int(Type::I32, bound)));
    let assumptions = [
        (
            space != SHARED,
            module.md_kind_named("amdgpu.no.fine.grained.memory"),
            &[][..],
        ),
        (
            space != SHARED && rmw == RmwOp::FAdd && ty == Type::FLOAT,
            module.md_kind_named("amdgpu.ignore.denormal.mode"),
            &[],
        ),
        (space == FLAT, MdKind::NOALIAS_ADDRSPACE, &private),
    ];
    for (_, kind, operands) in assumptions.into_iter().filter(|assumption| assumption.0) {
        call.b
            .f
            .set_attachment(inst, kind, Some(module.tuple(operands)));
    }
    Some(call.b.cast(Opcode::Bitcast, inst.into(), call.ty))
}
