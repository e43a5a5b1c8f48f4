//! Calls of `memcpy`, `memmove` and `memset` that are not volatile.

use planish_ir::{Align, Code, Editor, InstId, Intrinsic, Value};

/// One of the pointers of a copy or a fill.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum End {
    Destination,
    Source,
}

impl End {
    /// Its position among the arguments.
    #[inline]
    pub fn argument(self) -> usize {
        match self {
            End::Destination => 0,
            End::Source => 1,
        }
    }

    #[inline]
    pub fn opposite(self) -> End {
        match self {
            End::Destination => End::Source,
            End::Source => End::Destination,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Transfer {
    pub intrinsic: Intrinsic,
    pub destination: Value,
    /// The source of a copy, or the byte of a fill.
    input: Value,
    pub length: Value,
}

impl Transfer {
    #[inline]
    pub fn of(f: &Editor, inst: InstId) -> Option<Transfer> {
        let intrinsic = f
            .intrinsic(inst)
            .filter(|id| id.is_copy() || id.is_fill())?;
        let &[destination, input, length, Value::FALSE] = f.args(inst) else {
            return None;
        };
        Some(Transfer {
            intrinsic,
            destination,
            input,
            length,
        })
    }

    pub fn source(self) -> Option<Value> {
        self.intrinsic.is_copy().then_some(self.input)
    }

    pub fn byte(self) -> Option<Value> {
        self.intrinsic.is_fill().then_some(self.input)
    }

    /// The pointers that it has.
    pub fn ends(self) -> &'static [End] {
        if self.intrinsic.is_copy() {
            &[End::Destination, End::Source]
        } else {
            &[End::Destination]
        }
    }

    /// How a call says that one of its pointers is aligned.
    pub fn alignment(f: &Editor, call: InstId, end: End) -> Align {
        let [at_call, _] = f.arg_attrs(call, end.argument());
        at_call.align().unwrap_or_default()
    }
}
