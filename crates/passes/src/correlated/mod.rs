//! `correlated-propagation`: uses the range that each value has on the path to an instruction.
//!
//! ```text
//! %small = icmp ult i32 %x, 10
//! br i1 %small, label %then, label %else
//! then: %huge = icmp ugt i32 %x, 1000
//!       ret i1 %huge                          then: ret i1 false
//! ```
//!
//! `sccp` does the same after its own work, so the rewrites are in [`fold_by_ranges`].

use planish_ir::Editor;
use planish_transform::fold_by_ranges;

pub(crate) fn run(f: &mut Editor) {
    fold_by_ranges(f);
}
