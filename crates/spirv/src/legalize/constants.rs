//! Turns constant expressions, and aggregates that hold addresses, into instructions.

use planish_builder::{Build, Builder};
use planish_ir::{
    Code, Constant, Editor, GlobalKind, HashMap, InstId, Module, Op, Opcode, Type, Value,
};

use crate::builtins::function_behind;

/// Whether an operand must be computed where it is used.
#[inline]
pub(super) fn is_computed(module: &Module, value: Value) -> bool {
    if let Some(id) = value.as_global() {
        return matches!(module.global(id).kind, GlobalKind::Alias(_));
    }
    match module.as_constant(value) {
        // The builtins that take a kernel look for it in the expression.
        Some(Constant::Expr(_)) => function_behind(module, value).is_none(),
        Some(constant @ (Constant::Aggregate(_) | Constant::Splat(_))) => constant
            .operands()
            .iter()
            .any(|&member| member.as_global().is_some() || is_computed(module, member)),
        _ => false,
    }
}

pub(super) fn expand_operands(f: &mut Editor, inst: InstId) {
    // A phi must have one value for all edges from a block.
    let mut expanded = HashMap::default();
    for index in 0..f.operands(inst).len() {
        let value = f.operand(inst, index);
        if is_computed(f.module, value) {
            let is_phi = f.opcode(inst) == Opcode::Phi;
            let user = if is_phi {
                f.terminator(f.operand(inst, index + 1).block())
            } else {
                inst
            };
            let computed = *expanded
                .entry((value, user))
                .or_insert_with(|| expand(&mut f.before(user), value));
            f.replace_operand(inst, index, computed);
        }
    }
}

/// No operand stays an address or an expression, or a later rewrite would fold the result back into
/// one.
fn expand(b: &mut Builder, value: Value) -> Value {
    let (module, ty) = (b.module, b.f.ty(value));
    if let Some(&GlobalKind::Alias(aliasee)) = value.as_global().map(|id| &module.global(id).kind) {
        return aliasee;
    }
    if let Some(expr) = module.as_expression(value) {
        let mut operands = expr.operands.to_vec();
        if matches!(expr.op.opcode, Opcode::PtrToInt | Opcode::PtrToAddr)
            && !is_computed(module, operands[0])
        {
            operands[0] = b
                .insert(Op::new(Opcode::Bitcast, b.f.ty(operands[0])), &operands)
                .into();
        }
        for operand in operands
            .iter_mut()
            .filter(|operand| is_computed(module, **operand))
        {
            *operand = expand(b, *operand);
        }
        return b.insert(expr.op, &operands).into();
    }
    let op = Op::new(
        if ty.is_vector() {
            Opcode::InsertElement
        } else {
            Opcode::InsertValue
        },
        ty,
    );
    (0..module.member_count(ty).unwrap_or(0)).fold(Value::poison(ty), |whole, index| {
        let member = module.member(value, index).expect("a member of a constant");
        b.insert(op, &[whole, member, module.int(Type::I32, index as i64)])
            .into()
    })
}
