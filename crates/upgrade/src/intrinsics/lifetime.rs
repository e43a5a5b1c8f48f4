//! Before LLVM 22, a lifetime marker had a size and took any pointer. Now it takes an alloca.
//!
//! A marker on another pointer is dropped. If that is a start, and the pointer is a choice between
//! allocas, those lose all their markers: with only the ends left they would stay dead.

use planish_builder::Build;
use planish_ir::{Code, Editor, HashMap, HashSet, InstId, Intrinsic, Opcode, Value, View};

/// The pointer that `value` only respells.
fn respelled(f: &Editor, value: Value) -> Option<Value> {
    match f.def(value) {
        View::Cast {
            opcode: Opcode::Bitcast | Opcode::AddrSpaceCast,
            value,
        } => Some(value),
        View::Gep { base, indices, .. } if indices.iter().all(|&index| f.module.is_zero(index)) => {
            Some(base)
        }
        _ => None,
    }
}

/// The first pointer in a chain of casts. `known` makes that linear, and ends a chain that is a
/// cycle.
fn source(f: &Editor, mut pointer: Value, known: &mut HashMap<Value, Value>) -> Value {
    let mut chain = Vec::new();
    while let Some(next) = respelled(f, pointer) {
        if let Some(&end) = known.get(&pointer) {
            pointer = end;
            break;
        }
        known.insert(pointer, pointer);
        chain.push(std::mem::replace(&mut pointer, next));
    }
    known.extend(chain.into_iter().map(|link| (link, pointer)));
    pointer
}

/// All values that `pending` may be, through casts, phis and selects.
fn choices(f: &Editor, mut pending: Vec<Value>) -> HashSet<Value> {
    let mut seen = HashSet::default();
    while let Some(value) = pending.pop() {
        match f.def(value) {
            _ if !seen.insert(value) => {}
            View::Phi(incoming) => pending.extend(incoming.values()),
            View::Select {
                if_true, if_false, ..
            } => pending.extend([if_true, if_false]),
            _ => pending.extend(respelled(f, value)),
        }
    }
    seen
}

/// Each marker comes with whether it is a start. `made` gets each new call, after the old callee.
pub(super) fn upgrade(f: &mut Editor, markers: &[(InstId, bool)], made: &mut Vec<(Value, InstId)>) {
    let mut known = HashMap::default();
    let pointers: Vec<_> = markers
        .iter()
        .map(|marker| source(f, f.args(marker.0)[1], &mut known))
        .collect();
    let is_alloca = |f: &Editor, pointer| f.defined_by(pointer, Opcode::Alloca).is_some();
    let lost_starts = markers
        .iter()
        .zip(&pointers)
        .filter(|(marker, pointer)| marker.1 && !is_alloca(f, **pointer));
    let unmarked = choices(f, lost_starts.map(|entry| *entry.1).collect());
    let mut declared = HashMap::default();
    for (&(marker, is_start), pointer) in markers.iter().zip(pointers) {
        if is_alloca(f, pointer) && !unmarked.contains(&pointer) {
            let intrinsic = if is_start {
                Intrinsic::LifetimeStart
            } else {
                Intrinsic::LifetimeEnd
            };
            let ty = f.ty(pointer);
            let callee = *declared
                .entry((is_start, ty))
                .or_insert_with(|| intrinsic.spec().declare(f.module, &[ty]));
            let call = f
                .at(f.after(marker), f.place_of(marker))
                .call(callee, &[pointer]);
            made.push((f.operand(marker, 0), call));
        }
        f.erase(marker);
    }
}
