//! Operations whose result is a constant or a value that exists already.
//!
//! The peephole rules know arithmetic. This file adds pointers, vectors and aggregates.

use planish_analysis::{Facts, strip_constant_offset};
use planish_ir::{Code, Editor, Flags, InstId, IntPredicate, Op, Opcode, Type, Value, View};

/// How many insertions are searched for the member or the lane that is extracted.
const MAX_INSERTIONS: usize = 16;

/// A value that refines the operation at `at`. The operands need not be those of an instruction.
#[inline]
pub(super) fn simplify(
    f: &Editor,
    facts: &Facts,
    op: Op,
    operands: &[Value],
    at: InstId,
) -> Option<Value> {
    let (&first, rest) = operands.split_first()?;
    let by_structure = match op.opcode {
        Opcode::Gep => {
            // Nearly all GEPs are like this, and no rule helps them.
            let is_zero = |index: &Value| index.as_small_int() == Some(0);
            if !first.is_constant() && !rest.iter().all(is_zero) {
                return None;
            }
            unmoved_base(f, op, first, rest)
        }
        Opcode::Bitcast if f.ty(first) == op.ty => Some(first),
        Opcode::Bitcast => round_trip(f, Opcode::Bitcast, first, op.ty),
        Opcode::AddrSpaceCast => round_trip(f, Opcode::AddrSpaceCast, first, op.ty),
        // The other way round stays: `inttoptr (ptrtoint p)` may point into another object than
        // `p`.
        Opcode::PtrToInt => round_trip(f, Opcode::IntToPtr, first, op.ty),
        Opcode::ExtractValue => inserted_member(f, first, rest),
        Opcode::ExtractElement => inserted_lane(f, first, rest[0]),
        Opcode::InsertValue => rebuilt_aggregate(f, first, rest[0], &rest[1..]),
        Opcode::ICmp if f.ty(first).is_pointer() => {
            compare_addresses(f, op.int_predicate(), first, rest[0]).map(Value::bool)
        }
        _ => None,
    };
    by_structure.or_else(|| planish_peephole::simplify(f, facts, op, operands, at))
}

/// `getelementptr %T, ptr %p, i64 0, i32 0` is `%p`.
fn unmoved_base(f: &Editor, gep: Op, base: Value, indices: &[Value]) -> Option<Value> {
    if f.ty(base) != gep.ty {
        return None;
    }
    let adds_nothing = f.module.constant_offset(gep.source_type(), indices) == Some(0);
    (adds_nothing || base.is_poison()).then_some(base)
}

/// The value of type `ty` that `middle` was cast from by `cast`, if casting it back loses nothing.
///
/// ```text
/// %p = inttoptr i64 %n to ptr
/// %m = ptrtoint ptr %p to i64             %n
/// ```
fn round_trip(f: &Editor, cast: Opcode, middle: Value, ty: Type) -> Option<Value> {
    let original = f.operand(f.defined_by(middle, cast)?, 0);
    if f.ty(original) != ty {
        return None;
    }
    let module = f.module;
    let middle_type = f.ty(middle);
    let has_room = module.bit_size(middle_type) >= module.bit_size(ty);
    // The bits of an unstable pointer may have changed in between. One with external state is more
    // than its bits, so a target need not make it from them.
    let keeps_bits = cast != Opcode::IntToPtr || module.is_just_bits(middle_type);
    (has_room && keeps_bits).then_some(original)
}

/// Compares two constant offsets from one base.
///
/// ```text
/// %q = getelementptr inbounds i8, ptr %p, i64 4
/// %c = icmp ult ptr %p, %q                true
/// ```
fn compare_addresses(f: &Editor, predicate: IntPredicate, lhs: Value, rhs: Value) -> Option<bool> {
    if predicate.is_signed() || f.module.is_zero(rhs) {
        return None;
    }
    let (lhs_base, lhs_offset, lhs_flags) = strip_constant_offset(f, lhs);
    let (rhs_base, rhs_offset, rhs_flags) = strip_constant_offset(f, rhs);
    if lhs_base != rhs_base {
        return None;
    }
    let cannot_wrap = (lhs_flags & rhs_flags).contains(Flags::INBOUNDS);
    // So small a distance is not zero at any width of addresses.
    let is_near = i8::try_from(lhs_offset.wrapping_sub(rhs_offset)).is_ok();
    let is_decided = cannot_wrap || (predicate.is_equality() && is_near);
    is_decided.then(|| predicate.accepts(lhs_offset.cmp(&rhs_offset)))
}

/// The member at `path`, if it was inserted or is part of a constant.
///
/// ```text
/// %a = insertvalue { i32, i32 } %s, i32 %x, 0
/// %b = insertvalue { i32, i32 } %a, i32 %y, 1
/// %m = extractvalue { i32, i32 } %b, 0    %x
/// ```
fn inserted_member(f: &Editor, mut whole: Value, path: &[Value]) -> Option<Value> {
    for _ in 0..MAX_INSERTIONS {
        let View::InsertValue {
            aggregate,
            member,
            indices,
        } = f.def(whole)
        else {
            break;
        };
        if indices == path {
            return Some(member);
        }
        if indices.starts_with(path) || path.starts_with(indices) {
            return None;
        }
        whole = aggregate;
    }
    for &index in path {
        whole = f.module.member(whole, f.module.as_u64(index)?)?;
    }
    Some(whole)
}

/// Like [`inserted_member`], for a lane of a vector.
fn inserted_lane(f: &Editor, mut whole: Value, lane: Value) -> Option<Value> {
    for _ in 0..MAX_INSERTIONS {
        let View::InsertElement {
            vector,
            element,
            index,
        } = f.def(whole)
        else {
            break;
        };
        // An index that is not constant may be that of the lane, so the search ends there.
        if index == lane || f.module.as_u64(index)? == f.module.as_u64(lane)? {
            return Some(element);
        }
        whole = vector;
    }
    None
}

/// The aggregate that a member is put back into.
///
/// ```text
/// %m = extractvalue { i32, i32 } %s, 1
/// %t = insertvalue { i32, i32 } %s, i32 %m, 1     %s
/// ```
fn rebuilt_aggregate(f: &Editor, whole: Value, member: Value, path: &[Value]) -> Option<Value> {
    let View::ExtractValue { aggregate, indices } = f.def(member) else {
        return None;
    };
    let is_same_place = indices == path && f.ty(aggregate) == f.ty(whole);
    let refines_the_rest = whole == aggregate || whole.is_poison();
    (is_same_place && refines_the_rest).then_some(aggregate)
}
