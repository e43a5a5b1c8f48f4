//! What the vectorisers share: which operations work lane by lane, and what they cost on a target.

mod adjacency;
mod costs;
mod narrowing;
mod node;
mod operation;
mod shuffles;

pub use adjacency::*;
pub use costs::{Operand, Variation, VectorCosts, VectorUnits};
pub use narrowing::{Fit, may_narrow, narrow_lanes};
pub use node::{LaneNode, LaneRole, NodeId};
pub use operation::LaneOperation;
