//! `dce`: deletes instructions that have no effect and whose result is not used.
//!
//! ```text
//! %sum = add i32 %a, 1
//! %unused = mul i32 %sum, 2
//! ret i32 %a                      ret i32 %a
//! ```
//!
//! Cycles of phis stay. Linear in the size of the function.

use planish_ir::Editor;
use planish_transform::erase_dead_code;

pub(crate) fn run(f: &mut Editor) {
    erase_dead_code(f);
}
