//! Turns loads from variables such as `@__spirv_BuiltInGlobalInvocationId` into calls.
//!
//! Front ends declare them in global memory, but they are inputs, whose address cannot be cast.

use planish_builder::Builder;
use planish_ir::{Code, GlobalId, InstId, Module, Op, Opcode, Type, Value};

use super::{Rewritten, call_builtin, memory};
use crate::builtins::variable_name;

/// How many casts and GEPs may lie between a variable and a load.
const STEPS: usize = 8;

pub(super) fn any(module: &Module) -> bool {
    module
        .globals()
        .iter()
        .any(|&id| variable_name(module, id).is_some())
}

/// The operation and the operands of a cast or a GEP, constant or not.
fn step<'a, 'm: 'a>(f: &'a impl Code<'m>, pointer: Value) -> Option<(Op, &'a [Value])> {
    let (op, operands) = match pointer.as_local() {
        Some(inst) => (f.op(inst), f.operands(inst)),
        None => f
            .module()
            .as_expression(pointer)
            .map(|expr| (expr.op, &expr.operands[..]))?,
    };
    matches!(
        op.opcode,
        Opcode::Gep | Opcode::AddrSpaceCast | Opcode::Bitcast
    )
    .then_some((op, operands))
}

fn variable<'m>(f: &impl Code<'m>, load: InstId) -> Option<(GlobalId, &'m str)> {
    let chain = std::iter::successors(Some(f.operand(load, 0)), |&pointer| {
        Some(step(f, pointer)?.1[0])
    });
    let id = chain.take(STEPS).last()?.as_global()?;
    Some((id, variable_name(f.module(), id)?))
}

pub(super) fn is_read<'m>(f: &impl Code<'m>, load: InstId) -> bool {
    variable(f, load).is_some()
}

pub(super) fn read(b: &mut Builder, load: InstId) -> Rewritten {
    let (module, ty) = (b.module, b.f.op(load).ty);
    let (id, name) = variable(b.f, load).expect("a builtin variable");
    let whole = module.global(id).value_type;
    let lane = module.member_type(whole, 0).unwrap_or(whole);
    if module.scalar_type(ty) != lane || !lane.is_int() {
        return Err(format!(
            "{name} must be read as the integers that it is declared with"
        ));
    }
    if lane == whole && ty == whole {
        return Ok(call_builtin(b, name, ty, &[]));
    }
    let (mut pointer, mut offset) = (b.f.operand(load, 0), module.zero(Type::I32));
    while let Some((op, operands)) =
        step(b.f, pointer).map(|(op, operands)| (op, operands.to_vec()))
    {
        if op.opcode == Opcode::Gep {
            let added = memory::gep_offset(b, op.source_type(), &operands[1..], Type::I32);
            offset = b.binary(Opcode::Add, offset, added);
        }
        pointer = operands[0];
    }
    let first = b.binary_by(Opcode::UDiv, offset, module.alloc_size(lane) as i64);
    Ok(planish_expand::build(b, ty, |b, index| {
        let index = b.binary_by(Opcode::Add, first, index.into());
        call_builtin(b, name, lane, &[index])
    }))
}
