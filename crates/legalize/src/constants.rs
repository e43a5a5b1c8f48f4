//! Turns constant expressions, and aggregates that hold addresses, into instructions.

use planish_builder::{Build, Builder};
use planish_ir::{Code, Editor, GlobalKind, HashMap, InstId, Module, Op, Opcode, Type, Value};

type IsComputed = fn(&Module, Value) -> bool;

pub(crate) fn expand_operands(f: &mut Editor, inst: InstId, is_computed: IsComputed) {
    // A phi must have one value for all edges from a block.
    let mut expanded = HashMap::default();
    for index in 0..f.operands(inst).len() {
        let value = f.operand(inst, index);
        if !value.is_constant() || !is_computed(f.module, value) {
            continue;
        }
        let place = if f.opcode(inst) == Opcode::Phi {
            f.terminator(f.operand(inst, index + 1).block())
        } else {
            inst
        };
        let computed = *expanded
            .entry((value, place))
            .or_insert_with(|| expand(&mut f.before(place), value, is_computed));
        f.replace_operand(inst, index, computed);
    }
}

/// No operand stays an address or an expression, or a later rewrite would fold the result back into
/// one.
fn expand(b: &mut Builder, value: Value, is_computed: IsComputed) -> Value {
    let module = b.module;
    if let Some(id) = value.as_global()
        && let GlobalKind::Alias(aliasee) = module.global(id).kind
    {
        return aliasee;
    }
    let Some(expression) = module.as_expression(value) else {
        return insert_members(b, value);
    };
    let mut operands = expression.operands.to_vec();
    let takes_address = matches!(expression.op.opcode, Opcode::PtrToInt | Opcode::PtrToAddr);
    if takes_address && !is_computed(module, operands[0]) {
        let copy = Op::new(Opcode::Bitcast, b.f.ty(operands[0]));
        operands[0] = b.insert(copy, &operands).into();
    }
    for operand in &mut operands {
        if is_computed(module, *operand) {
            *operand = expand(b, *operand, is_computed);
        }
    }
    b.insert(expression.op, &operands).into()
}

/// Builds a vector or an aggregate from its members.
fn insert_members(b: &mut Builder, constant: Value) -> Value {
    let module = b.module;
    let ty = b.f.ty(constant);
    let opcode = if ty.is_vector() {
        Opcode::InsertElement
    } else {
        Opcode::InsertValue
    };
    let mut whole = Value::poison(ty);
    for index in 0..module.member_count(ty).unwrap_or(0) {
        let member = module
            .member(constant, index)
            .expect("a member of a constant");
        let position = module.int(Type::I32, index as i64);
        whole = b
            .insert(Op::new(opcode, ty), &[whole, member, position])
            .into();
    }
    whole
}
