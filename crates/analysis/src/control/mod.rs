//! Facts about the order in which blocks and instructions run.

mod execution;
mod frontier;
mod guards;
mod post_dominators;
mod scoped_table;

pub use execution::*;
pub use frontier::Frontiers;
pub use guards::*;
pub use post_dominators::PostDominators;
pub use scoped_table::{Scope, ScopedTable, TableSlot};
