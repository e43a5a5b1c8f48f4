//! Makes inlined code fit for a `strictfp` function, in which every float operation must be
//! constrained.
//!
//! ```text
//! %sum = fadd double %a, %b       %sum = call double @llvm.experimental.constrained.fadd.f64(
//!                                     double %a, double %b, metadata !"round.dynamic", metadata !"fpexcept.ignore")
//! ```
//!
//! The code came from a function that does not look at exceptions, and says nothing about the
//! rounding mode.

use planish_ir::{
    Attr, CallSite, CallingConv, Code, Constant, Editor, EntityRef, Flags, FloatPredicate, InstId,
    IntrinsicSpec, Module, Opcode, Type, Value, typing,
};

/// Constrains the instructions whose ids are `first` or higher.
pub(super) fn constrain_from(f: &mut Editor, first: usize) {
    for inst in (first..f.inst_count()).map(InstId::new) {
        if f.is_placed(inst) {
            constrain(f, inst);
        }
        if f.is_placed(inst) && f.opcode(inst).is_call() {
            mark_call(f, inst);
        }
    }
}

fn text_argument(module: &Module, text: &str) -> Value {
    module.constant(Type::METADATA, Constant::Metadata(module.md_string(text)))
}

/// Turns an operation into its constrained intrinsic, if it has one.
fn constrain(f: &mut Editor, inst: InstId) {
    let (module, op) = (f.module, f.op(inst));
    let (name, operands) = match f.intrinsic(inst) {
        Some(intrinsic) => (intrinsic.name(), f.args(inst)),
        None => (op.opcode.name(), f.operands(inst)),
    };
    // The instruction `trunc` and the intrinsic of that name have nothing in common.
    let is_float = |ty: Type| module.scalar_type(ty).is_float();
    if !is_float(op.ty)
        && !operands
            .first()
            .is_some_and(|&first| first.as_block().is_none() && is_float(f.ty(first)))
    {
        return;
    }
    let Some(spec) =
        IntrinsicSpec::lookup(format!("llvm.experimental.constrained.{name}").as_bytes())
    else {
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
        let args = [&args[..], modes].concat();
        let types: Vec<Type> = args.iter().map(|&arg| f.ty(arg)).collect();
        let function_type = module.function_type(op.ty, &types, false);
        if let Some(overloads) = spec.overloads(module, function_type) {
            let callee = spec.declare(module, &overloads);
            let flags = (op.flags & Flags::FAST).when(typing::takes_fast_math(module, op.ty));
            let call = module.call_op(Opcode::Call, &CallSite::new(function_type, CallingConv::C));
            return f.replace_with(
                inst,
                call.with_flags(flags),
                &[&[callee.into()], &args[..]].concat(),
            );
        }
    }
}

fn mark_call(f: &mut Editor, call: InstId) {
    let module = f.module;
    let op = module.change_call_site(f.op(call), |site| {
        site.attributes.function =
            module.change_attrs(site.attributes.function, |attrs| attrs.add(Attr::StrictFp));
    });
    f.replace_op(call, op);
}
