//! Facts about values, memory and targets.

mod dereferenceable;
mod frontier;
mod target;

pub use dereferenceable::*;
pub use frontier::Frontiers;
pub use target::*;
mod values;

pub use values::*;
