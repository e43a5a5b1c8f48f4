//! Facts about values and memory.

mod cache;
mod census;
mod dereferenceable;
mod frontier;
mod globals;
mod memory;
mod merge;
mod stored;
mod values;

pub use cache::Analyses;
pub use census::declared_scopes;
pub use dereferenceable::*;
pub use frontier::Frontiers;
pub use globals::*;
pub use memory::*;
pub use merge::*;
pub use stored::*;
pub use values::*;
