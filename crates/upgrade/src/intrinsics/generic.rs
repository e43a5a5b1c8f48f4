//! Retired forms of the intrinsics that belong to no target.

use planish_ir::{Intrinsic, Type, Value};

use super::rule::Action::{Expand, LifetimeMarker, Rearrange, Rename};
use super::rule::Argument::{Aligned, Int, NullLike, Old};
use super::rule::{Argument, OldCall, Rule, rule};

const FALSE: Argument = Int(Type::I1, 0);

/// For any intrinsic that returns a named or a packed struct.
pub(super) static NAMED_RESULT: Rule = rule("", "", "", super::rule::Action::Repack);

#[rustfmt::skip]
pub(super) static RULES: &[Rule] = &[
    rule("lifetime.", "start end", "void i64 P0", LifetimeMarker),
    // The readers have turned the calls into records.
    rule("dbg.", "declare value addr assign label", "*", Expand(|_| None)),
    rule("", "memcpy memmove", "void P0 P1 I2 i32 i1", Rearrange { name: "*", arguments: &[Aligned(0, 3), Aligned(1, 3), Old(2), Old(4)] }),
    rule("", "memset", "void P0 i8 I1 i32 i1", Rearrange { name: "*", arguments: &[Aligned(0, 3), Old(1), Old(2), Old(4)] }),
    rule("", "masked.load masked.gather", "V0 Q1 i32 b0 V0", Rearrange { name: "*", arguments: &[Aligned(0, 1), Old(2), Old(3)] }),
    rule("", "masked.store masked.scatter", "void V0 Q1 i32 b0", Rearrange { name: "*", arguments: &[Old(0), Aligned(1, 2), Old(3)] }),
    rule("", "ctlz cttz", "I0 I0", Rearrange { name: "*", arguments: &[Old(0), FALSE] }),
    rule("", "objectsize", "I0 P1 i1", Rearrange { name: "*", arguments: &[Old(0), Old(1), FALSE, FALSE] }),
    rule("", "objectsize", "I0 P1 i1 i1", Rearrange { name: "*", arguments: &[Old(0), Old(1), Old(2), FALSE] }),
    rule("", "prefetch", "void P0 i32 i32", Rearrange { name: "*", arguments: &[Old(0), Old(1), Old(2), Int(Type::I32, 1)] }),
    rule("", "ptr.annotation", "P0 P0 P1 P1 i32", Rearrange { name: "*", arguments: &[Old(0), Old(1), Old(2), Old(3), NullLike(1)] }),
    rule("", "var.annotation", "void P0 P1 P1 i32", Rearrange { name: "*", arguments: &[Old(0), Old(1), Old(2), Old(3), NullLike(1)] }),
    rule("", "coro.end$", "i1 ptr i1 *", Expand(coroutine_end)),
    rule("", "invariant.group.barrier", "P0 P0", Rename("launder.invariant.group")),
    rule("", "flt.rounds", "i32", Rename("get.rounding")),
    rule("", "stackprotectorcheck", "void ptr", Expand(|call| call.done())),
    rule("vector.splice.", "left right", "*", Rename("vector.splice.*")),
    rule("", "vector.splice experimental.vector.splice", "V0 V0 V0 i32", Expand(splice)),
    rule("experimental.vector.reduce.v2.", "fadd fmul", "e0 e0 V0", Rename("vector.reduce.*")),
    rule("experimental.vector.reduce.", "add mul and or xor smax smin umax umin fmax fmin", "e0 V0", Rename("vector.reduce.*")),
    rule("experimental.", "stepvector vector.insert vector.extract vector.reverse vector.interleave2 vector.deinterleave2 vector.partial.reduce.add", "*", Rename("*")),
    rule("experimental.gc.result.", "int float ptr", "A0 token", Rename("experimental.gc.result")),
];

/// The sign of the offset gave the direction.
fn splice(call: &mut OldCall) -> Option<Value> {
    let offset = call.b.module.as_i64(call.args[2])?;
    let intrinsic = if offset < 0 {
        Intrinsic::VectorSpliceRight
    } else {
        Intrinsic::VectorSpliceLeft
    };
    Some(call.intrinsic(
        intrinsic,
        &[call.ty],
        &[
            call.args[0],
            call.args[1],
            call.b.module.int(Type::I32, offset.abs()),
        ],
    ))
}

/// It took no token, and said whether the coroutine had been resumed.
fn coroutine_end(call: &mut OldCall) -> Option<Value> {
    let results = call
        .args
        .get(2)
        .copied()
        .unwrap_or(call.b.module.zero(Type::TOKEN));
    let end = call.target_intrinsic(
        "coro.end",
        Type::VOID,
        &[call.args[0], call.args[1], results],
    )?;
    if call.b.f.use_count(call.inst) == 0 {
        return Some(end);
    }
    let in_ramp = call.target_intrinsic("coro.is_in_ramp", Type::I1, &[])?;
    Some(call.b.not(in_ramp))
}
