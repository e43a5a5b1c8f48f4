//! What only older releases spell: debug records as calls, and the flags of a subprogram as fields.

use planish_ir::metadata::dwarf;
use planish_ir::{DebugIntrinsic, DebugRecord};

use super::body::BodyPrinter;
use super::buffer::Buffer;

impl BodyPrinter<'_> {
    pub(super) fn debug_call(&self, out: &mut Vec<u8>, record: &DebugRecord) {
        [
            "  call void @",
            DebugIntrinsic::for_record(record.kind).name(),
            "(metadata ",
        ]
        .into_iter()
        .for_each(|text| out.put(text));
        self.record_operands(out, record, ", metadata ");
        out.put("), !dbg ");
        self.printer.metadata(out, record.location);
        out.push(b'\n');
    }
}

/// `spFlags`, as before LLVM 8.
pub(super) fn put_subprogram_fields(out: &mut Vec<u8>, flags: u64) {
    let virtuality = dwarf::VIRTUALITIES.names.name(flags & 3).unwrap_or("none");
    ["virtuality: ", dwarf::VIRTUALITIES.prefix, virtuality]
        .into_iter()
        .for_each(|text| out.put(text));
    for (name, bit) in [
        (", isLocal: ", dwarf::SUBPROGRAM_LOCAL),
        (", isDefinition: ", dwarf::SUBPROGRAM_DEFINITION),
        (", isOptimized: ", dwarf::SUBPROGRAM_OPTIMIZED),
    ] {
        out.put(name);
        out.put(if flags & bit == 0 { "false" } else { "true" });
    }
}
