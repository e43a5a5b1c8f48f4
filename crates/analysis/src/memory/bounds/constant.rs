//! Constant answers to `llvm.objectsize`.
//!
//! ```text
//! %p = select i1 %c, ptr @ten_bytes, ptr @twenty_bytes
//! %q = getelementptr i8, ptr %p, i64 4            at least 6 bytes, at most 16
//! ```

use planish_ir::{Code, Editor, InstId, Opcode, Value};

use super::{PointerOrigin, SizeQuery};
use crate::RequestedSize;

/// The queried pointer may be `offset` bytes after `base`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    base: Value,
    offset: i64,
}

impl SizeQuery {
    /// The answer, if as many bytes are left whichever object and offset the pointer has.
    pub fn exact_constant(self, f: &Editor) -> Option<Value> {
        let sizes = self.possible_sizes(f)?;
        let &first = sizes.first()?;
        if sizes.iter().any(|&size| size != first) {
            return None;
        }
        self.as_answer(f, first)
    }

    /// The lower or the upper bound that the query asks for. There always is one.
    pub fn constant_bound(self, f: &Editor) -> Value {
        let sizes = self.possible_sizes(f).unwrap_or_default().into_iter();
        let bound = if self.wants_lower_bound {
            sizes.min()
        } else {
            sizes.max()
        };
        bound
            .and_then(|size| self.as_answer(f, size))
            .unwrap_or_else(|| f.module.int(f.op(self.call).ty, self.unknown_size()))
    }

    /// A size as a constant of the call's type, if it is not negative in that.
    fn as_answer(self, f: &Editor, size: u64) -> Option<Value> {
        let ty = f.op(self.call).ty;
        let fits = size.unbounded_shr(ty.int_width()?.min(64) - 1) == 0;
        fits.then(|| f.module.int(ty, size as i64))
    }

    /// The bytes that are left at each place that the pointer may have. A pointer that moves in a
    /// loop has more places than the budget allows.
    fn possible_sizes(self, f: &Editor) -> Option<Vec<u64>> {
        let mut places = vec![Place {
            base: self.pointer,
            offset: 0,
        }];
        let mut sizes = Vec::new();
        let mut next = 0;
        while let Some(&Place { base, offset }) = places.get(next) {
            next += 1;
            let mut add_place = |source: Value, step: i64| {
                let place = Place {
                    base: source,
                    offset: f.module.wrap_offset(f.ty(base), offset.checked_add(step)?),
                };
                if !places.contains(&place) {
                    places.push(place);
                }
                if places.len() > SizeQuery::MAX_POINTERS {
                    return None;
                }
                Some(())
            };
            match PointerOrigin::of(f, self, base)? {
                PointerOrigin::Null => return None,
                PointerOrigin::Object { size } => sizes.push(remaining(size, offset)),
                PointerOrigin::Allocation { request, .. } => {
                    for size in possible_requests(f, request)? {
                        sizes.push(remaining(size, offset));
                    }
                }
                PointerOrigin::Offset { source, bytes } => add_place(source, bytes)?,
                PointerOrigin::Gep(gep) => {
                    for step in possible_offsets(f, gep)? {
                        add_place(f.operand(gep, 0), step)?;
                    }
                }
                PointerOrigin::Select(choice) | PointerOrigin::Phi(choice) => {
                    for input in SizeQuery::inputs(f, choice)? {
                        add_place(input, 0)?;
                    }
                }
            }
        }
        Some(sizes)
    }

    /// The values that a select or a phi chooses among, unless they are too many.
    pub fn inputs(f: &Editor, choice: InstId) -> Option<Vec<Value>> {
        match f.opcode(choice) {
            Opcode::Select => Some(f.operands(choice)[1..].to_vec()),
            Opcode::Phi if f.incoming(choice).len() <= SizeQuery::MAX_POINTERS => {
                Some(f.incoming(choice).values().collect())
            }
            _ => None,
        }
    }
}

/// No byte is left before the start of an object, or past its end.
fn remaining(size: u64, offset: i64) -> u64 {
    u64::try_from(offset).map_or(0, |offset| size.saturating_sub(offset))
}

/// The offsets of a GEP of which one index is a choice among constants.
fn possible_offsets(f: &Editor, gep: InstId) -> Option<Vec<i64>> {
    let op = f.op(gep);
    let mut indices = f.operands(gep)[1..].to_vec();
    let position = indices.iter().position(|index| !index.is_constant())?;
    let mut offsets = Vec::new();
    for index in SizeQuery::inputs(f, indices[position].as_local()?)? {
        indices[position] = index;
        offsets.push(f.module.constant_offset(op.source_type(), &indices)?);
    }
    Some(offsets)
}

/// The sizes of an allocation of which one factor is a choice among constants.
fn possible_requests(f: &Editor, request: RequestedSize) -> Option<Vec<u64>> {
    let (variable, count) = match request.count {
        Some(count) if request.size.is_constant() => (count, Some(request.size)),
        count => (request.size, count),
    };
    SizeQuery::inputs(f, variable.as_local()?)?
        .into_iter()
        .map(|size| RequestedSize { size, count }.bytes(f))
        .collect()
}
