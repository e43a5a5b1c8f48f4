//! Calls of `memcpy`, `memmove` and `memset` that are not volatile.

use planish_ir::{Align, Attr, Code, Editor, InstId, Intrinsic, Value};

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
        let intrinsic = f.intrinsic(inst).filter(|id| id.is_copy() || id.is_fill())?;
        let &[destination, input, length, Value::FALSE] = f.args(inst) else { return None };
        Some(Transfer { intrinsic, destination, input, length })
    }

    pub fn source(self) -> Option<Value> {
        self.intrinsic.is_copy().then_some(self.input)
    }

    pub fn byte(self) -> Option<Value> {
        self.intrinsic.is_fill().then_some(self.input)
    }

    /// How a call says that its destination (0) or its source (1) is aligned.
    pub fn alignment(f: &Editor, call: InstId, argument: usize) -> Align {
        f.arg_attrs(call, argument)[0].align().unwrap_or_default()
    }

    /// Changes the destination (0) or the source (1), and drops what the call promised of the old one.
    pub fn set_pointer(f: &mut Editor, call: InstId, argument: usize, pointer: Value, align: Align) {
        let module = f.module;
        let op = module.change_call_site(f.op(call), |site| {
            site.attributes.params = module.change_param(site.attributes.params, argument, |attrs| {
                *attrs = Default::default();
                attrs.set(Attr::Align, align.bytes());
            });
        });
        f.set_op(call, op);
        f.set_operand(call, argument + 1, pointer);
    }
}
