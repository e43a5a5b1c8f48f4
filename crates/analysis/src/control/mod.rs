//! Facts about the order in which blocks and instructions run.

mod execution;
mod frontier;
mod guards;
mod post_dominators;

pub use execution::*;
pub use frontier::Frontiers;
pub use guards::*;
pub use post_dominators::PostDominators;
