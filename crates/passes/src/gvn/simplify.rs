//! Operations whose result is a constant or a value that exists already.

use planish_analysis::{Facts, strip_constant_offset};
use planish_ir::{Code, Editor, Flags, InstId, Op, Opcode, Value, View};

/// How many insertions are searched for the member that is extracted.
const INSERTIONS: usize = 16;

/// A value that refines the operation at `at`. The operands need not be those of an instruction.
#[inline]
pub(super) fn simplify(
    f: &Editor,
    facts: &Facts,
    op: Op,
    operands: &[Value],
    at: InstId,
) -> Option<Value> {
    let first = operands[0];
    let by_structure = match op.opcode {
        Opcode::Gep
            if !first.is_constant()
                && operands[1..]
                    .iter()
                    .any(|index| index.as_small_int() != Some(0)) =>
        {
            return None;
        }
        Opcode::Gep if f.ty(first) == op.ty => {
            let stays = f.module.constant_offset(op.source_type(), &operands[1..]) == Some(0);
            (stays || first.is_poison()).then_some(first)
        }
        Opcode::Bitcast if f.ty(first) == op.ty => Some(first),
        Opcode::Bitcast | Opcode::AddrSpaceCast => {
            cast_source(f, first, op.opcode).filter(|&source| f.ty(source) == op.ty)
        }
        Opcode::PtrToInt => cast_source(f, first, Opcode::IntToPtr).filter(|&source| {
            f.ty(source) == op.ty && f.module.bit_size(op.ty) <= f.module.bit_size(f.ty(first))
        }),
        Opcode::ExtractValue => inserted_member(f, first, &operands[1..]),
        Opcode::ExtractElement => inserted_lane(f, first, operands[1]),
        Opcode::InsertValue => match f.def(operands[1]) {
            View::ExtractValue { aggregate, indices }
                if indices == &operands[2..] && f.ty(aggregate) == op.ty =>
            {
                (first == aggregate || first.is_poison()).then_some(aggregate)
            }
            _ => None,
        },
        Opcode::ICmp if f.ty(first).is_pointer() => {
            compare_addresses(f, op, operands).map(Value::bool)
        }
        _ => None,
    };
    by_structure.or_else(|| planish_peephole::simplify(f, facts, op, operands, at))
}

fn cast_source(f: &Editor, value: Value, opcode: Opcode) -> Option<Value> {
    f.defined_by(value, opcode).map(|cast| f.operand(cast, 0))
}

/// Compares two constant offsets from one base.
fn compare_addresses(f: &Editor, op: Op, operands: &[Value]) -> Option<bool> {
    let predicate = Some(op.int_predicate())
        .filter(|predicate| !predicate.is_signed() && !f.module.is_zero(operands[1]))?;
    let (first, second) = (
        strip_constant_offset(f, operands[0]),
        strip_constant_offset(f, operands[1]),
    );
    let cannot_wrap = (first.2 & second.2).contains(Flags::INBOUNDS)
        || (predicate.is_equality() && i8::try_from(first.1.wrapping_sub(second.1)).is_ok());
    (first.0 == second.0 && cannot_wrap).then(|| predicate.accepts(first.1.cmp(&second.1)))
}

fn inserted_member(f: &Editor, mut whole: Value, path: &[Value]) -> Option<Value> {
    for _ in 0..INSERTIONS {
        let View::InsertValue {
            aggregate,
            member,
            indices,
        } = f.def(whole)
        else {
            break;
        };
        if indices
            .iter()
            .zip(path)
            .all(|(inserted, wanted)| inserted == wanted)
        {
            return (indices.len() == path.len()).then_some(member);
        }
        whole = aggregate;
    }
    path.iter().try_fold(whole, |outer, &index| {
        f.module.member(outer, f.module.as_u64(index)?)
    })
}

fn inserted_lane(f: &Editor, mut whole: Value, lane: Value) -> Option<Value> {
    for _ in 0..INSERTIONS {
        let View::InsertElement {
            vector,
            element,
            index,
        } = f.def(whole)
        else {
            break;
        };
        if index == lane || f.module.as_u64(index)? == f.module.as_u64(lane)? {
            return Some(element);
        }
        whole = vector;
    }
    None
}
