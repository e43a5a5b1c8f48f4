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
    sweep(f, false);
}

/// With `changes_only`, it passes over what `instcombine` has left, unless that has changed or lost
/// a use.
pub(crate) fn sweep(f: &mut Editor, changes_only: bool) {
    for inst in (0..f.inst_count()).rev().map(InstId::new) {
        if !(changes_only && f.is_settled(inst)) && f.is_dead(inst) {
            f.erase_with_operands(inst);
        }
    }
}
