//! Makes inlined code fit for a `strictfp` function, in which every float operation must be
//! constrained.
//!
//! ```text
//! %sum = fadd double %a, %b       %sum = call double @llvm.experimental.constrained.fadd.f64(
//!                                     double %a, double %b,
//!                                     metadata !"round.dynamic", metadata !"fpexcept.ignore")
//! ```
//!
//! The code came from a function that does not look at exceptions, and says nothing about the
//! rounding mode.

use planish_ir::{
    Attr, CallSite, CallingConv, Code, Constant, Editor, Flags, FloatPredicate, InstId,
    IntrinsicSpec, Module, Opcode, Type, Value, typing,
};

use crate::add_call_attribute;

pub(super) fn make_strict(f: &mut Editor, inst: InstId) {
    if f.is_placed(inst) {
        constrain(f, inst);
    }
    if f.is_placed(inst) && f.opcode(inst).is_call() {
        add_call_attribute(f, inst, Attr::StrictFp);
    }
}

fn text_argument(module: &Module, text: &str) -> Value {
    module.constant(Type::METADATA, Constant::Metadata(module.md_string(text)))
}

/// Turns an operation into its constrained intrinsic, if it has one.
fn constrain(f: &mut Editor, inst: InstId) {
    let module = f.module;
    let op = f.op(inst);
    let (name, operands) = match f.intrinsic(inst) {
        Some(intrinsic) => (intrinsic.name(), f.args(inst)),
        None => (op.opcode.name(), f.operands(inst)),
    };
    // The instruction `trunc` and the intrinsic of that name have nothing in common.
    let is_float = |ty: Type| module.scalar_type(ty).is_float();
    let takes_float = operands
        .first()
        .is_some_and(|&first| first.as_block().is_none() && is_float(f.ty(first)));
    if !is_float(op.ty) && !takes_float {
        return;
    }
    let constrained_name = format!("llvm.experimental.constrained.{name}");
    let Some(spec) = IntrinsicSpec::lookup(constrained_name.as_bytes()) else {
        return;
    };

    let mut args = operands.to_vec();
    if op.opcode == Opcode::FCmp {
        let predicate = op.float_predicate();
        if matches!(predicate, FloatPredicate::False | FloatPredicate::True) {
            // The intrinsic does not take these two.
            let result = module.splat(op.ty, Value::bool(predicate == FloatPredicate::True));
            return f.replace(inst, result);
        }
        args.push(text_argument(module, predicate.name()));
    }
    let rounding = text_argument(module, "round.dynamic");
    let exceptions = text_argument(module, "fpexcept.ignore");
    // Only the operations that round take a rounding mode.
    for modes in [&[rounding, exceptions][..], &[exceptions]] {
        if rewrite_as_call(f, inst, spec, &[&args[..], modes].concat()) {
            return;
        }
    }
}

/// Says whether the intrinsic takes these arguments.
fn rewrite_as_call(f: &mut Editor, inst: InstId, spec: IntrinsicSpec, args: &[Value]) -> bool {
    let module = f.module;
    let op = f.op(inst);
    let types: Vec<Type> = args.iter().map(|&arg| f.ty(arg)).collect();
    let function_type = module.function_type(op.ty, &types, false);
    let Some(overloads) = spec.overloads(module, function_type) else {
        return false;
    };
    let flags = (op.flags & Flags::FAST).when(typing::takes_fast_math(module, op.ty));
    let call = module.call_op(Opcode::Call, &CallSite::new(function_type, CallingConv::C));
    let operands = [&[spec.declare(module, &overloads).into()], args].concat();
    f.replace_with(inst, call.with_flags(flags), &operands);
    true
}
