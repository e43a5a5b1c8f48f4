//! What the vectorisers share: which operations work lane by lane, and what they cost on a target.

mod costs;
mod operation;

pub use costs::{Operand, Variation, VectorCosts, VectorUnits};
pub use operation::LaneOperation;
