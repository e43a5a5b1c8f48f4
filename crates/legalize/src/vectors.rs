//! Computes with vectors lane by lane, where the target has no such vector or no such operation.

use planish_builder::Builder;
use planish_expand::{build, lane, lane_count};
use planish_ir::{Code, InstId, IntPredicate, Opcode, Type, Value};

use crate::Rewritten;

/// For an instruction or an intrinsic in which each lane of the result depends on that lane alone.
pub fn scalarize(b: &mut Builder, inst: InstId) -> Rewritten {
    Ok(planish_expand::scalarize(b, inst))
}

pub fn shuffle(b: &mut Builder, inst: InstId) -> Rewritten {
    let ty = b.f.op(inst).ty;
    let operands = b.f.copy_operands(inst);
    let count = lane_count(b, operands[0]);
    let mask = b
        .module
        .mask_lanes(operands[2])
        .ok_or("its mask is not known")?;
    Ok(build(b, ty, |b, index| match mask[index as usize] {
        Some(source) => lane(b, operands[(source / count) as usize], source % count),
        None => Value::poison(b.module.scalar_type(ty)),
    }))
}

/// A bitcast: each lane of the result collects its bits from the lanes that have them.
pub fn regroup(b: &mut Builder, inst: InstId) -> Rewritten {
    let module = b.module;
    let ty = b.f.op(inst).ty;
    let value = b.f.operand(inst, 0);
    let [from, to] = [b.f.ty(value), ty].map(|ty| module.bit_size(module.scalar_type(ty)) as u32);
    Ok(build(b, ty, |b, index| {
        let start = index * to;
        let mut collected = None;
        for source in start / from..=(start + to - 1) / from {
            let skipped = start.saturating_sub(source * from);
            let position = (source * from).saturating_sub(start);
            let piece = lane(b, value, source);
            let piece = b.reinterpret(piece, Type::int(from));
            let piece = b.binary_by(Opcode::LShr, piece, skipped.into());
            let piece = b.resize(piece, Type::int(to), false);
            let piece = b.binary_by(Opcode::Shl, piece, position.into());
            collected = Some(collected.map_or(piece, |low| b.binary(Opcode::Or, low, piece)));
        }
        b.reinterpret(collected.expect("a lane has bits"), module.scalar_type(ty))
    }))
}

/// An `extractelement` or an `insertelement` with a 32-bit index.
pub fn with_word_index(b: &mut Builder, inst: InstId) -> Rewritten {
    let mut operands = b.f.copy_operands(inst);
    let index = operands.last_mut().expect("an index");
    *index = b.resize(*index, Type::I32, false);
    Ok(b.emit(b.f.op(inst), &operands))
}

/// An `extractelement` or an `insertelement` whose index is not constant, as a select for each
/// lane. The index must have enough bits to number the lanes.
pub fn select_lane(b: &mut Builder, inst: InstId) -> Rewritten {
    let operands = b.f.copy_operands(inst);
    let vector = operands[0];
    let index = operands[operands.len() - 1];
    let choose = |b: &mut Builder, position: u32, if_chosen: Value, otherwise: Value| {
        let is_chosen = b.icmp(IntPredicate::Eq, index, b.int_like(index, position.into()));
        b.select(is_chosen, if_chosen, otherwise)
    };
    if b.f.opcode(inst) == Opcode::InsertElement {
        return Ok(build(b, b.f.ty(vector), |b, position| {
            let old = lane(b, vector, position);
            choose(b, position, operands[1], old)
        }));
    }
    let mut result = lane(b, vector, 0);
    for position in 1..lane_count(b, vector) {
        let candidate = lane(b, vector, position);
        result = choose(b, position, candidate, result);
    }
    Ok(result)
}
