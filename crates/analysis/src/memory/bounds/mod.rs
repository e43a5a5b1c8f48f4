//! How many bytes lie between a pointer and the end of its object, which is what `llvm.objectsize`
//! asks.
//!
//! Each query follows at most [`SizeQuery::MAX_POINTERS`] pointers.

mod constant;
mod origin;

use planish_ir::{Code, Editor, InstId, Value};

pub use origin::PointerOrigin;

/// A call of `llvm.objectsize`.
#[derive(Clone, Copy)]
pub struct SizeQuery {
    pub call: InstId,
    pub pointer: Value,
    /// Whether the answer may be computed at run time.
    pub is_dynamic: bool,
    wants_lower_bound: bool,
    /// Otherwise null has no bytes.
    null_is_unknown: bool,
}

impl SizeQuery {
    /// The most pointers that one query looks at.
    pub const MAX_POINTERS: usize = 128;

    pub fn of(f: &Editor, call: InstId) -> SizeQuery {
        let &[pointer, minimum, null_is_unknown, dynamic] = f.args(call) else {
            unreachable!("`llvm.objectsize` has four arguments");
        };
        let is_in_other_space = f.ty(pointer).address_space() != Some(0);
        SizeQuery {
            call,
            pointer,
            is_dynamic: dynamic == Value::TRUE,
            wants_lower_bound: minimum == Value::TRUE,
            null_is_unknown: null_is_unknown == Value::TRUE || is_in_other_space,
        }
    }

    /// The answer that says nothing.
    pub fn unknown_size(self) -> i64 {
        if self.wants_lower_bound { 0 } else { -1 }
    }
}
