//! Deletes the globals that nothing outside the module can reach.
//!
//! ```text
//! @table = internal constant ptr @unused
//! define internal void @unused() { ... }      (both go)
//! ```
//!
//! A comdat stays or goes whole. Metadata keeps nothing alive. Linear in the size of the module.

use planish_ir::{Program, Threads};

use crate::Options;

pub(crate) fn run(program: &mut Program, _: &Options, threads: Threads) {
    planish_transform::remove_unreachable_globals(program, threads, |_| true);
}
