//! Constant answers to `llvm.objectsize`.
//!
//! ```text
//! %p = select i1 %c, ptr @ten_bytes, ptr @twenty_bytes
//! %q = getelementptr i8, ptr %p, i64 4            at least 6 bytes, at most 16
//! ```

use planish_analysis::RequestedSize;
use planish_ir::{Code, Editor, InstId, Int, Opcode, Value};

use super::SizeQuery;
use super::origin::{MAX_POINTERS, Origin};

/// What to answer if the pointer has several possible objects or offsets.
#[derive(Clone, Copy)]
pub(super) enum Bound {
    /// Nothing, unless as many bytes are left in each.
    Exact,
    Lower,
    Upper,
}

/// The queried pointer may be `offset` bytes after `base`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    base: Value,
    offset: i64,
}

pub(super) fn constant_size(f: &Editor, query: SizeQuery, bound: Bound) -> Option<Value> {
    let sizes = possible_sizes(f, query)?;
    let (&least, &greatest) = (sizes.iter().min()?, sizes.iter().max()?);
    let size = match bound {
        Bound::Exact if least != greatest => return None,
        Bound::Exact | Bound::Lower => least,
        Bound::Upper => greatest,
    };
    let ty = f.op(query.call).ty;
    let fits = size.unbounded_shr(f.module.scalar_width(ty)? - 1) == 0;
    fits.then(|| f.module.int(ty, size as i64))
}

/// The bytes that are left at each place that the pointer may have. A pointer that moves in a loop
/// has more places than the budget allows.
fn possible_sizes(f: &Editor, query: SizeQuery) -> Option<Vec<u64>> {
    let mut places = vec![Place {
        base: query.pointer,
        offset: 0,
    }];
    let mut sizes = Vec::new();
    let mut next = 0;
    while let Some(&Place { base, offset }) = places.get(next) {
        next += 1;
        let mut add = |base: Value, step: i64| {
            let place = Place {
                base,
                offset: offset.checked_add(step)?,
            };
            if !places.contains(&place) {
                places.push(place);
            }
            (places.len() <= MAX_POINTERS).then_some(())
        };
        match Origin::of(f, query, base)? {
            Origin::Object(size) => sizes.push(remaining(size, offset)),
            Origin::Allocation(_, request) => {
                for size in possible_requests(f, request)? {
                    sizes.push(remaining(size, offset));
                }
            }
            Origin::Null => return None,
            Origin::Offset(source, step) => add(source, step)?,
            Origin::Gep(gep) => {
                for step in possible_offsets(f, gep)? {
                    add(f.operand(gep, 0), step)?;
                }
            }
            Origin::Select(choice) | Origin::Phi(choice) => {
                for input in inputs(f, choice)? {
                    add(input, 0)?;
                }
            }
        }
    }
    Some(sizes)
}

/// No byte is left before the start of an object, or past its end.
fn remaining(size: u64, offset: i64) -> u64 {
    u64::try_from(offset).map_or(0, |offset| size.saturating_sub(offset))
}

/// The values that a select or a small phi chooses among.
pub(super) fn inputs(f: &Editor, choice: InstId) -> Option<Vec<Value>> {
    match f.opcode(choice) {
        Opcode::Select => Some(f.operands(choice)[1..].to_vec()),
        Opcode::Phi if f.incoming(choice).len() <= MAX_POINTERS => {
            Some(f.incoming(choice).values().collect())
        }
        _ => None,
    }
}

/// The offsets of a GEP of which one index is a choice among constants.
fn possible_offsets(f: &Editor, gep: InstId) -> Option<Vec<i64>> {
    let mut indices = f.operands(gep)[1..].to_vec();
    let position = indices.iter().position(|index| !index.is_constant())?;
    let mut offsets = Vec::new();
    for index in inputs(f, indices[position].as_local()?)? {
        indices[position] = index;
        let offset = f
            .module
            .constant_offset(f.op(gep).source_type(), &indices)?;
        let width = f.module.index_width(f.op(gep).ty).min(64);
        offsets.push(Int::from_signed(width, offset.into()).signed() as i64);
    }
    Some(offsets)
}

/// The sizes of an allocation of which one factor is a choice among constants.
fn possible_requests(f: &Editor, request: RequestedSize) -> Option<Vec<u64>> {
    let (variable, other) = match request.count {
        Some(count) if request.size.is_constant() => (count, Some(request.size)),
        count => (request.size, count),
    };
    let choices = inputs(f, variable.as_local()?)?;
    choices
        .into_iter()
        .map(|size| RequestedSize { size, count: other }.bytes(f))
        .collect()
}
