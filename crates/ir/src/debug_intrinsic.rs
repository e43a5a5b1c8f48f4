//! The calls of `llvm.dbg.*` that stood for debug records before LLVM 19.

use crate::metadata::dwarf;
use crate::metadata::expression::Expression;
use crate::{DebugRecord, Module, RecordKind};

keywords! {
    /// Its arguments are the operands of the record, and its `!dbg` is the record's location.
    pub enum DebugIntrinsic {
        Declare = "llvm.dbg.declare", Value = "llvm.dbg.value", Address = "llvm.dbg.addr",
        Assign = "llvm.dbg.assign", Label = "llvm.dbg.label",
    }
}

impl DebugIntrinsic {
    pub fn record_kind(self) -> RecordKind {
        match self {
            DebugIntrinsic::Declare => RecordKind::Declare,
            DebugIntrinsic::Value | DebugIntrinsic::Address => RecordKind::Value,
            DebugIntrinsic::Assign => RecordKind::Assign,
            DebugIntrinsic::Label => RecordKind::Label,
        }
    }

    /// The intrinsic that says the same as a record of this kind, or comes closest.
    pub fn for_record(kind: RecordKind) -> DebugIntrinsic {
        match kind {
            RecordKind::Declare => DebugIntrinsic::Declare,
            RecordKind::Value | RecordKind::DeclareValue => DebugIntrinsic::Value,
            RecordKind::Assign => DebugIntrinsic::Assign,
            RecordKind::Label => DebugIntrinsic::Label,
        }
    }

    /// The record that a call is, given one that holds its arguments. Before LLVM 6 an offset
    /// followed the value; a call with one other than zero says nothing that a record can.
    pub fn to_record(
        self,
        module: &Module,
        mut arguments: DebugRecord,
        has_offset: bool,
    ) -> Option<DebugRecord> {
        if self == DebugIntrinsic::Address {
            let old = Expression::read(module, arguments.expression);
            let steps = old.computation();
            let steps = steps
                .strip_prefix(&[dwarf::op::PLUS_UCONST, 0])
                .unwrap_or(steps);
            let computation = [steps, &[dwarf::op::DEREF]].concat();
            arguments.expression =
                Expression::with_fragment(&computation, old.fragment()).intern(module);
        }
        (!has_offset).then_some(arguments)
    }
}
