//! A planned computation on vectors, as far as the vectorisers have it in common: a list of nodes,
//! each of which stands for one vector and comes after its operands.

use planish_ir::{Type, Value};

use super::LaneOperation;

/// A position in the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct NodeId(pub usize);

/// What a node does to its lanes.
#[derive(Clone, Copy, Debug)]
pub enum LaneRole {
    /// A constant, or one value in all lanes.
    Invariant(Value),
    Compute(LaneOperation),
    /// It takes each lane from one of its operands.
    Shuffle,
    /// Numbers that it can give in any width, without operands.
    Counter,
    /// Something that only its vectoriser knows.
    Other,
}

pub trait LaneNode {
    fn role(&self) -> LaneRole;

    /// The type of a lane.
    fn ty(&self) -> Type;

    fn operands(&self) -> &[NodeId];

    /// A node to take the place of this one. The role is the old one, or another operation.
    fn rebuilt(&self, role: LaneRole, ty: Type, operands: &[NodeId]) -> Self;

    /// A new invariant or operation with the same number of lanes, to be computed right after this.
    fn followed_by(&self, role: LaneRole, ty: Type, operands: &[NodeId]) -> Self;
}
