//! Deletes instructions that have no effect and whose result is not used.
//!
//! ```text
//! %sum = add i32 %a, 1
//! %unused = mul i32 %sum, 2
//! ret i32 %a                      ret i32 %a
//! ```
//!
//! Cycles of phis stay. Linear in the size of the function.

use planish_ir::{Editor, EntityRef, InstId};

pub(crate) fn run(f: &mut Editor) {
    for inst in (0..f.inst_count()).rev().map(InstId::new) {
        if f.is_dead(inst) {
            f.erase_with_operands(inst);
        }
    }
}
