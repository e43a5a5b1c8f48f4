//! Raises the alignment of loads and stores to what their addresses are known to have.
//!
//! ```text
//! %p = alloca [2 x i64], align 16
//! store i64 0, ptr %p, align 1                store i64 0, ptr %p, align 16
//! ```
//!
//! Linear in the size of the function.

use planish_analysis::Analyses;
use planish_ir::{Align, Code, Editor, InstId, View};
use planish_transform::set_alignment;

pub(crate) fn run(f: &mut Editor) {
    // All questions come before the first edit, which would make the known facts be checked again.
    let facts = f.facts();
    let mut raised: Vec<(InstId, Align)> = Vec::new();
    for inst in f.all_insts() {
        if let View::Load { address } | View::Store { address, .. } = f.view(inst) {
            let align = facts.alignment(f, address, inst);
            if align > f.op(inst).align() {
                raised.push((inst, align));
            }
        }
    }
    for (access, align) in raised {
        set_alignment(f, access, align);
    }
}
