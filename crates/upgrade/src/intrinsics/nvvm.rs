//! NVIDIA's retired intrinsics. Most have become instructions, or intrinsics that belong to no
//! target.

use planish_ir::{
    Access, Align, AtomicOrdering, Code, IntPredicate, Intrinsic, MdKind, Op, Opcode, RmwOp, Type,
    Value,
};

use super::rule::Action::{Expand, Rearrange, Rename};
use super::rule::Argument::{Int, Old};
use super::rule::{OldCall, Rule, rule};

const GLOBAL: Type = Type::pointer(1);
const SHARED: Type = Type::pointer(3);
const CLUSTER: Type = Type::pointer(7);

#[rustfmt::skip]
pub(super) static RULES: &[Rule] = &[
    rule("nvvm.", "brev32 brev64", "I0 I0", Rename("bitreverse")),
    rule("nvvm.", "popc.i", "i32 i32", Rename("ctpop")),
    rule("nvvm.", "clz.i", "i32 i32", Rearrange { name: "ctlz", arguments: &[Old(0), Int(Type::I1, 0)] }),
    rule("nvvm.", "clz.ll popc.ll", "i32 i64", Expand(count_bits)),
    rule("nvvm.", "h2f", "float i16", Expand(|call| { let result = call.intrinsic(Intrinsic::ConvertFromFp16, &[Type::FLOAT], &[call.args[0]]); call.named(result, "h2f") })),
    rule("nvvm.abs.", "i ll", "I0 I0", Expand(absolute)),
    rule("nvvm.fabs.", "f d", "F0 F0", Expand(|call| call.target_intrinsic("nvvm.fabs", call.ty, &[call.args[0]]))),
    rule("nvvm.fabs.", "ftz.f", "F0 F0", Expand(|call| call.target_intrinsic("nvvm.fabs.ftz", call.ty, &[call.args[0]]))),
    rule("nvvm.ex2.approx.", "f d f16x2", "F0 F0", Expand(|call| call.target_intrinsic("nvvm.ex2.approx", call.ty, &[call.args[0]]))),
    rule("nvvm.ex2.approx.", "ftz.f", "F0 F0", Expand(|call| call.target_intrinsic("nvvm.ex2.approx.ftz", call.ty, &[call.args[0]]))),
    rule("nvvm.max.", "s i ll", "I0 I0 I0", Rename("smax")),
    rule("nvvm.min.", "s i ll", "I0 I0 I0", Rename("smin")),
    rule("nvvm.max.", "us ui ull", "I0 I0 I0", Rename("umax")),
    rule("nvvm.min.", "us ui ull", "I0 I0 I0", Rename("umin")),
    rule("nvvm.bitcast.", "f2i i2f d2ll ll2d", "A0 A1", Expand(|call| call.cast(Opcode::Bitcast, call.args[0], call.ty))),
    rule("nvvm.", "rotate.b32 rotate.b64 rotate.right.b64", "I0 I0 i32", Expand(|call| rotate(call, call.args[1]))),
    rule("nvvm.", "swap.lo.hi.b64", "i64 i64", Expand(|call| rotate(call, call.b.module.int(Type::I64, 32)))),
    rule("nvvm.ptr.gen.to.", "global shared constant local param", "P0 P1", Expand(change_space)),
    rule("nvvm.ptr.", "global.to.gen shared.to.gen constant.to.gen local.to.gen param.to.gen", "P0 P1", Expand(change_space)),
    rule("nvvm.ldg.global.", "i f p", "A0 P1 i32", Expand(invariant_load)),
    rule("nvvm.atomic.load.add.", "f32 f64", "A0 P1 F2", Expand(|call| atomic(call, RmwOp::FAdd))),
    rule("nvvm.atomic.load.", "inc.32", "i32 P0 i32", Expand(|call| atomic(call, RmwOp::UIncWrap))),
    rule("nvvm.atomic.load.", "dec.32", "i32 P0 i32", Expand(|call| atomic(call, RmwOp::UDecWrap))),
    rule("", "nvvm.barrier0 cuda.syncthreads", "void", Expand(|call| barrier(call, "sync.aligned.all", &[call.b.module.zero(Type::I32)]))),
    rule("nvvm.", "barrier.n bar.sync", "void i32", Expand(|call| barrier(call, "sync.aligned.all", &[call.args[0]]))),
    rule("nvvm.", "barrier.sync.cnt", "void i32 i32", Expand(|call| barrier(call, "sync.count", &[call.args[0], call.args[1]]))),
    rule("nvvm.", "barrier.sync", "void i32", Expand(|call| barrier(call, "sync.all", &[call.args[0]]))),
    rule("nvvm.", "barrier$", "void i32 i32", Expand(|call| barrier(call, "sync.aligned.count", &[call.args[0], call.args[1]]))),
    rule("nvvm.barrier0.", "popc and or", "i32 i32", Expand(reducing_barrier)),
    rule("ptx.read.", "tid ntid ctaid nctaid laneid warpid smid clock clock64", "I0", Rename("nvvm.read.ptx.sreg.*")),
    rule("nvvm.", "mapa.shared.cluster", "p3 p3 i32", Expand(cluster_address)),
    rule("nvvm.cp.async.bulk.", "global.to.shared.cluster shared.cta.to.cluster", "void p3 *", Expand(bulk_copy)),
    rule("nvvm.cp.async.bulk.tensor.g2s.", "tile im2col", "void p3 *", Expand(bulk_copy)),
];

fn count_bits(call: &mut OldCall) -> Option<Value> {
    let (name, narrow_name, count) = match call.says("clz") {
        true => (
            "ctlz",
            "ctlz.trunc",
            call.intrinsic(Intrinsic::Ctlz, &[Type::I64], &[call.args[0], Value::FALSE]),
        ),
        false => (
            "ctpop",
            "ctpop.trunc",
            call.intrinsic(Intrinsic::CtPop, &[Type::I64], &[call.args[0]]),
        ),
    };
    call.named(count, name);
    let narrow = call.b.cast(Opcode::Trunc, count, Type::I32);
    call.named(narrow, narrow_name)
}

fn absolute(call: &mut OldCall) -> Option<Value> {
    let (value, zero) = (call.args[0], call.b.module.zero(call.ty));
    let negated = call.b.binary(Opcode::Sub, zero, value);
    let is_positive = call.b.icmp(IntPredicate::Sge, value, zero);
    let result = call.b.select(is_positive, value, negated);
    call.named(negated, "neg");
    call.named(is_positive, "abs.cond");
    call.named(result, "abs")
}

fn rotate(call: &mut OldCall, amount: Value) -> Option<Value> {
    call.ty.int_width()?;
    let intrinsic = if call.says("right") {
        Intrinsic::FShr
    } else {
        Intrinsic::FShl
    };
    let amount = call.b.resize(amount, call.ty, false);
    Some(call.intrinsic(intrinsic, &[call.ty], &[call.args[0], call.args[0], amount]))
}

fn change_space(call: &mut OldCall) -> Option<Value> {
    Some(call.b.cast(Opcode::AddrSpaceCast, call.args[0], call.ty))
}

fn invariant_load(call: &mut OldCall) -> Option<Value> {
    let align = Align::new(call.immediate(1)?)?;
    let address = call.b.cast(Opcode::AddrSpaceCast, call.args[0], GLOBAL);
    let load = call.b.load(call.ty, address, align);
    call.b
        .f
        .set_attachment(load, MdKind::INVARIANT_LOAD, Some(call.b.module.tuple(&[])));
    Some(load.into())
}

fn atomic(call: &mut OldCall, rmw: RmwOp) -> Option<Value> {
    let access = Access {
        ordering: AtomicOrdering::SeqCst,
        rmw,
        ..Access::SIMPLE
    };
    let op = Op::memory(
        Opcode::AtomicRmw,
        call.b.f.ty(call.args[1]),
        call.natural_align(),
        access,
    );
    Some(call.b.insert(op, &call.args).into())
}

fn barrier(call: &mut OldCall, kind: &str, args: &[Value]) -> Option<Value> {
    call.target_intrinsic(&format!("nvvm.barrier.cta.{kind}"), Type::VOID, args)
}

fn reducing_barrier(call: &mut OldCall) -> Option<Value> {
    let zero = call.b.module.zero(Type::I32);
    let operation = call.name.strip_prefix(b"nvvm.barrier0.")?.escape_ascii();
    let name = format!("nvvm.barrier.cta.red.{operation}.aligned.all");
    let holds = call.b.icmp(IntPredicate::Ne, call.args[0], zero);
    let result = call.target_intrinsic(
        &name,
        if call.says("popc") {
            Type::I32
        } else {
            Type::I1
        },
        &[zero, holds],
    )?;
    Some(call.b.cast(Opcode::ZExt, result, Type::I32))
}

/// Shared memory of another block in the cluster has had an address space of its own since LLVM 21.
fn cluster_address(call: &mut OldCall) -> Option<Value> {
    let address = call.target_intrinsic("nvvm.mapa.shared.cluster", CLUSTER, &call.args.clone())?;
    call.b.f.pass_name(call.inst, address);
    Some(call.b.cast(Opcode::AddrSpaceCast, address, SHARED))
}

fn bulk_copy(call: &mut OldCall) -> Option<Value> {
    let mut args = call.args.clone();
    args[0] = call.b.cast(Opcode::AddrSpaceCast, args[0], CLUSTER);
    // A tensor copy now ends with the group of blocks that it signals.
    if call.says("tensor") && call.b.f.ty(args[args.len() - 1]) == Type::I1 {
        args.push(call.b.module.zero(Type::I32));
    }
    call.target_intrinsic(str::from_utf8(call.name).ok()?, Type::VOID, &args)
}
