//! Operations whose result is a constant or a value that exists already.

use planish_analysis::{Facts, strip_constant_offset};
use planish_ir::{Code, Editor, InstId, Op, Opcode, Value, View};

/// How many insertions are searched for the member that is extracted.
const INSERTIONS: usize = 16;

/// A value that refines the operation at `at`. The operands need not be those of an instruction.
pub(super) fn simplify(f: &Editor, facts: &Facts, op: Op, operands: &[Value], at: InstId) -> Option<Value> {
    let first = operands[0];
    let by_structure = match op.opcode {
        Opcode::Gep if f.ty(first) == op.ty => {
            let stays = f.module.constant_offset(op.source_type(), &operands[1..]) == Some(0);
            (stays || first.is_poison()).then_some(first)
        }
        Opcode::Bitcast if f.ty(first) == op.ty => Some(first),
        Opcode::Bitcast => cast_source(f, first, Opcode::Bitcast).filter(|&source| f.ty(source) == op.ty),
        Opcode::PtrToInt => cast_source(f, first, Opcode::IntToPtr).filter(|&source| {
            f.ty(source) == op.ty && f.module.bit_size(op.ty) <= f.module.bit_size(f.ty(first))
        }),
        Opcode::ExtractValue => inserted_member(f, first, &operands[1..]),
        Opcode::ExtractElement => inserted_lane(f, first, operands[1]),
        Opcode::InsertValue => match f.def(operands[1]) {
            View::ExtractValue { aggregate, indices } if indices == &operands[2..] && f.ty(aggregate) == op.ty => {
                (first == aggregate || first.is_poison()).then_some(aggregate)
            }
            _ => None,
        },
        Opcode::ICmp if op.ty.is_int() => compare(f, facts, op, operands, at).map(Value::bool),
        _ => None,
    };
    by_structure.or_else(|| (op.opcode != Opcode::Call && operands.iter().all(|o| o.is_constant())).then(|| planish_fold::fold(f.module, op, operands)).flatten())
}

fn cast_source(f: &Editor, value: Value, opcode: Opcode) -> Option<Value> {
    f.defined_by(value, opcode).map(|cast| f.operand(cast, 0))
}

fn compare(f: &Editor, facts: &Facts, op: Op, operands: &[Value], at: InstId) -> Option<bool> {
    let (predicate, lhs, rhs) = (op.int_predicate(), operands[0], operands[1]);
    if predicate.is_equality() && f.ty(lhs).is_pointer() && !f.module.is_zero(rhs) {
        let (first, second) = (strip_constant_offset(f, lhs), strip_constant_offset(f, rhs));
        if first.0 == second.0 && i8::try_from(first.1.wrapping_sub(second.1)).is_ok() {
            return Some(predicate.accepts(first.1.cmp(&second.1)));
        }
    }
    facts.compare(f, predicate, lhs, rhs, at)
}

fn inserted_member(f: &Editor, mut whole: Value, path: &[Value]) -> Option<Value> {
    for _ in 0..INSERTIONS {
        let View::InsertValue { aggregate, member, indices } = f.def(whole) else { break };
        if indices.iter().zip(path).all(|(inserted, wanted)| inserted == wanted) {
            return (indices.len() == path.len()).then_some(member);
        }
        whole = aggregate;
    }
    path.iter().try_fold(whole, |outer, &index| f.module.member(outer, f.module.as_u64(index)?))
}

fn inserted_lane(f: &Editor, mut whole: Value, lane: Value) -> Option<Value> {
    for _ in 0..INSERTIONS {
        let View::InsertElement { vector, element, index } = f.def(whole) else { break };
        if index == lane || f.module.as_u64(index)? == f.module.as_u64(lane)? {
            return Some(element);
        }
        whole = vector;
    }
    None
}
