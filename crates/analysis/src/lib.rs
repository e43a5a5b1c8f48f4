//! Facts about values, memory and targets.

mod dereferenceable;
mod frontier;
mod memory;
mod merge;
mod stored;
mod target;
mod values;

pub use dereferenceable::*;
pub use frontier::Frontiers;
pub use memory::*;
pub use merge::*;
pub use stored::*;
pub use target::*;
pub use values::*;
