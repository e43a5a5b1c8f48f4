//! Sums of bytes, and of the distances between bytes, by the instruction that adds eight of those.

use planish_builder::Builder;
use planish_expand::lane_count;
use planish_ir::{Code, InstId, Intrinsic, Opcode, Type, Value};
use planish_legalize::Rewritten;

use super::call_library;

/// The operand of a `zext` from bytes.
fn bytes_of<'m>(f: &impl Code<'m>, value: Value) -> Option<Value> {
    let source = f.operand(f.defined_by(value, Opcode::ZExt)?, 0);
    (f.module().scalar_type(f.ty(source)) == Type::I8).then_some(source)
}

/// The two vectors of bytes whose distances an `llvm.vector.reduce.add` adds.
pub(super) fn distances<'m>(f: &impl Code<'m>, call: InstId) -> Option<[Value; 2]> {
    let mut terms = f.args(call)[0];
    if !matches!(f.module().fixed_lanes(f.ty(terms)), Some(8 | 16 | 32 | 64)) {
        return None;
    }
    if let Some(bytes) = bytes_of(f, terms) {
        return Some([bytes, f.module().zero(f.ty(bytes))]);
    }
    if let Some(extension) = f.defined_by(terms, Opcode::ZExt) {
        terms = f.operand(extension, 0);
    }
    let (Intrinsic::Abs, &[difference, _]) = f.as_intrinsic(terms)? else {
        return None;
    };
    let difference = f.defined_by(difference, Opcode::Sub)?;
    Some([
        bytes_of(f, f.operand(difference, 0))?,
        bytes_of(f, f.operand(difference, 1))?,
    ])
}

pub(super) fn add_distances(b: &mut Builder, call: InstId) -> Rewritten {
    let sides = distances(b.f, call).expect("it has been planned");
    let count = lane_count(b, sides[0]);
    let sums_type = b.module.vector_type(Type::I64, 2);
    let mut total = None;
    for start in (0..count).step_by(16) {
        let lanes: Vec<Option<u32>> = (start..start + 16)
            .map(|lane| (lane < count).then_some(lane))
            .collect();
        let pieces = sides.map(|side| b.shuffle(side, None, &lanes));
        let sums = call_library(b, "llvm.x86.sse2.psad.bw", sums_type, &pieces);
        total = Some(total.map_or(sums, |earlier| b.binary(Opcode::Add, earlier, sums)));
    }
    let mut total = total.expect("a vector has lanes");
    if count > 8 {
        let upper = b.shuffle(total, None, &[Some(1), None]);
        total = b.binary(Opcode::Add, total, upper);
    }
    let total = b.extract_element(total, 0);
    Ok(b.resize(total, b.f.op(call).ty, false))
}
