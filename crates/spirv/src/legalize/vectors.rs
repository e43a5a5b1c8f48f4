//! Computes with vectors lane by lane, where SPIR-V has no such vector or no such operation.

use planish_builder::Builder;
use planish_expand::{build, lane, lane_count};
use planish_ir::{Code, InstId, IntPredicate, Opcode, Type, Value};

use super::{Rewrite, Rewritten, is_odd};

pub(super) fn shuffle(b: &mut Builder, inst: InstId) -> Rewritten {
    let (ty, operands) = (b.f.op(inst).ty, b.f.copy_operands(inst));
    let (count, mask) = (
        lane_count(b, operands[0]),
        b.module
            .mask_lanes(operands[2])
            .ok_or("its mask is not known")?,
    );
    Ok(build(b, ty, |b, index| match mask[index as usize] {
        Some(source) => lane(b, operands[(source / count) as usize], source % count),
        None => Value::poison(b.module.scalar_type(ty)),
    }))
}

/// A bitcast: each lane of the result collects its bits from the lanes that have them.
pub(super) fn regroup(b: &mut Builder, inst: InstId) -> Rewritten {
    let (module, ty, value) = (b.module, b.f.op(inst).ty, b.f.operand(inst, 0));
    let [from, to] = [b.f.ty(value), ty].map(|ty| module.bit_size(module.scalar_type(ty)) as u32);
    Ok(build(b, ty, |b, index| {
        let (start, mut bits) = (index * to, None);
        for source in start / from..=(start + to - 1) / from {
            let piece = lane(b, value, source);
            let piece = b.reinterpret(piece, Type::int(from));
            let piece = b.binary_by(
                Opcode::LShr,
                piece,
                start.saturating_sub(source * from).into(),
            );
            let piece = b.resize(piece, Type::int(to), false);
            let piece = b.binary_by(
                Opcode::Shl,
                piece,
                (source * from).saturating_sub(start).into(),
            );
            bits = Some(bits.map_or(piece, |low| b.binary(Opcode::Or, low, piece)));
        }
        b.reinterpret(bits.expect("a lane has bits"), module.scalar_type(ty))
    }))
}

/// Leaves `extractelement` and `insertelement` an index of a machine width, which is constant and
/// in range if the vector will become an array.
pub(super) fn plan_lane_access<'m>(
    f: &impl Code<'m>,
    inst: InstId,
    reshaped: bool,
) -> Option<Rewrite> {
    let (module, index) = (f.module(), *f.operands(inst).last()?);
    let lanes = module.fixed_lanes(f.ty(f.operand(inst, 0)))?;
    if module
        .as_int(index)
        .is_some_and(|index| index.unsigned() >= lanes.into())
    {
        Some(|b, inst| Ok(Value::poison(b.f.op(inst).ty)))
    } else if is_odd(module, f.ty(index)) || (reshaped && f.ty(index).int_width() < Some(32)) {
        Some(|b, inst| {
            let mut operands = b.f.copy_operands(inst);
            let last = operands.len() - 1;
            operands[last] = b.resize(operands[last], Type::I32, false);
            Ok(b.emit(b.f.op(inst), &operands))
        })
    } else {
        (reshaped && module.as_int(index).is_none()).then_some(select_lane)
    }
}

fn select_lane(b: &mut Builder, inst: InstId) -> Rewritten {
    let operands = b.f.copy_operands(inst);
    let (vector, index) = (operands[0], operands[operands.len() - 1]);
    let is_chosen = |b: &mut Builder, position: u32| {
        (
            b.icmp(IntPredicate::Eq, index, b.int_like(index, position.into())),
            lane(b, vector, position),
        )
    };
    if b.f.opcode(inst) == Opcode::InsertElement {
        return Ok(build(b, b.f.ty(vector), |b, position| {
            let (chosen, old) = is_chosen(b, position);
            b.select(chosen, operands[1], old)
        }));
    }
    let first = lane(b, vector, 0);
    Ok((1..lane_count(b, vector)).fold(first, |other, position| {
        let (chosen, value) = is_chosen(b, position);
        b.select(chosen, value, other)
    }))
}
