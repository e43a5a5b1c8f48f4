//! The vector instructions of a plan, in an order in which they can be inserted.

use planish_analysis::{LaneNode, LaneOperation, LaneRole, NodeId};
use planish_ir::{BlockId, InstId, Type, Value};
use smallvec::SmallVec;

/// `None` is a lane that nothing reads.
pub(super) type Mask = SmallVec<[Option<u32>; 8]>;

#[derive(Clone)]
pub(super) enum Action {
    Constant(Value),
    /// A vector that the function has already.
    Existing(Value),
    Splat(Value),
    Insert {
        scalar: Value,
        lane: u32,
    },
    /// Of one operand, or of two with the same number of lanes.
    Shuffle(Mask),
    Compute(LaneOperation),
    /// The accesses are those of the step's node.
    Load,
    Store,
    Phi,
    /// Gives the first operand, a phi, the second as its value on an edge.
    Incoming {
        from: BlockId,
        is_back_edge: bool,
    },
    /// Replaces a scalar for the users that are left.
    Extract {
        scalar: InstId,
        lane: u32,
    },
    /// Gives the operand to the graph's ending.
    End,
}

#[derive(Clone)]
pub(super) struct Step {
    pub(super) action: Action,
    /// The type of a lane, or `void` if no step uses its result.
    pub(super) ty: Type,
    pub(super) lanes: u32,
    pub(super) operands: SmallVec<[NodeId; 3]>,
    /// The node of the graph that it works for; `None` for the graph's ending.
    pub(super) node: Option<usize>,
    /// The old instruction that it goes before.
    pub(super) before: InstId,
}

impl LaneNode for Step {
    fn role(&self) -> LaneRole {
        match self.action {
            Action::Constant(value) | Action::Splat(value) => LaneRole::Invariant(value),
            Action::Shuffle(_) => LaneRole::Shuffle,
            Action::Compute(operation) => LaneRole::Compute(operation),
            _ => LaneRole::Other,
        }
    }

    fn ty(&self) -> Type {
        self.ty
    }

    fn operands(&self) -> &[NodeId] {
        &self.operands
    }

    fn rebuilt(&self, role: LaneRole, ty: Type, operands: &[NodeId]) -> Step {
        let action = match role {
            LaneRole::Invariant(value) if value.is_constant() => Action::Constant(value),
            LaneRole::Compute(operation) => Action::Compute(operation),
            _ => self.action.clone(),
        };
        Step {
            action,
            ty,
            operands: operands.into(),
            ..*self
        }
    }

    fn followed_by(&self, role: LaneRole, ty: Type, operands: &[NodeId]) -> Step {
        self.rebuilt(role, ty, operands)
    }
}

/// Drops the steps whose results nothing uses.
pub(super) fn without_unused(steps: Vec<Step>) -> Vec<Step> {
    let mut is_used: Vec<bool> = steps.iter().map(|step| step.ty == Type::VOID).collect();
    for (index, step) in steps.iter().enumerate().rev() {
        for operand in &step.operands {
            is_used[operand.0] |= is_used[index];
        }
    }
    let mut kept = Vec::new();
    let mut new_ids = Vec::new();
    for (mut step, is_used) in steps.into_iter().zip(is_used) {
        new_ids.push(NodeId(kept.len()));
        if is_used {
            for operand in &mut step.operands {
                *operand = new_ids[operand.0];
            }
            kept.push(step);
        }
    }
    kept
}
