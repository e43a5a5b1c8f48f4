//! The body of a vector loop before the number of lanes is chosen: a list of operations, each of
//! which stands for one vector.

pub(super) use planish_analysis::NodeId;
use planish_analysis::{
    Analyses, Fit, LaneNode, LaneOperation, LaneRole, Loop, Recurrence, may_narrow, narrow_lanes,
};
use planish_ir::{Editor, InstId, Type, Value};
use smallvec::SmallVec;

use super::cycles::Ranking;

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) kind: Kind,
    /// The type of a lane.
    pub(super) ty: Type,
    /// They come before it in the list.
    pub(super) operands: SmallVec<[NodeId; 3]>,
    /// The instruction whose place in the source it has.
    pub(super) origin: Option<InstId>,
    /// Whether each lane is what `origin` is on that trip. A lane of a reduction has only a part.
    pub(super) is_origin: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Invariant(Value),
    /// The values of one of the [`Graph::formulas`], truncated to the node's type.
    Induction(usize),
    /// One of the [`Graph::carried`] vectors.
    Carried(usize),
    /// The operand as it was one trip earlier. The first lane comes from this carried vector.
    Previous(usize),
    Compute(LaneOperation),
    /// This access of the plan's memory. The operands are the index if it has one, and then the
    /// mask.
    Load(usize),
    /// Likewise, but the first operand is the value.
    Store(usize),
    /// If any lane of the operand is true, these trips and all later ones are left to the old loop.
    /// No store comes before it.
    Bail,
}

/// A scalar that passes from one vector loop to the next, and on to the old loop or its exit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    /// The phi of the header that it starts as, and that gets it in the end.
    pub(super) phi: Option<InstId>,
    /// What it is after a trip.
    pub(super) value: Value,
}

/// A vector that one trip of the vector loop leaves for the next.
#[derive(Clone, Copy, Debug)]
pub(super) struct Carried {
    pub(super) start: Start,
    pub(super) next: NodeId,
    /// Whether only the last of the interleaved vectors is carried.
    pub(super) is_last_only: bool,
}

/// What every lane of a carried vector starts as.
#[derive(Clone, Copy, Debug)]
pub(super) enum Start {
    Slot(usize),
    Zero,
    /// The operation's neutral element, or else this slot.
    Neutral(LaneOperation, usize),
}

/// How slots get their values when a vector loop ends.
#[derive(Clone, Debug)]
pub(super) enum Finish {
    LastLane {
        slot: usize,
        carried: usize,
    },
    Reduce {
        slot: usize,
        carried: usize,
        operation: LaneOperation,
    },
    /// Does a store to a fixed address that every trip of the old loop does.
    Store {
        slot: usize,
        access: usize,
    },
    Pick(Pick),
}

/// Finds the trip whose values a search ends with. Each lane has done its own search.
#[derive(Clone, Debug)]
pub(super) struct Pick {
    pub(super) key: Option<PickKey>,
    /// The carried vector of one more than the last trip that each lane has chosen, or of zero.
    pub(super) trips: Option<usize>,
    pub(super) payloads: Vec<Payload>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PickKey {
    pub(super) slot: usize,
    pub(super) carried: usize,
    pub(super) ranking: Ranking,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Payload {
    Carried {
        slot: usize,
        carried: usize,
    },
    /// It is computed from the number of the trip.
    Formula {
        slot: usize,
        formula: usize,
    },
}

#[derive(Clone, Default)]
pub(super) struct Graph {
    /// In the order in which they run.
    pub(super) nodes: Vec<Node>,
    /// The recurrences that are computed before the loop.
    pub(super) formulas: Vec<Recurrence>,
    pub(super) slots: Vec<Slot>,
    pub(super) carried: Vec<Carried>,
    pub(super) finishes: Vec<Finish>,
}

impl Graph {
    pub(super) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }

    pub(super) fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() - 1)
    }

    /// A node that no instruction of the old loop corresponds to.
    pub(super) fn add(&mut self, kind: Kind, ty: Type, operands: &[NodeId]) -> NodeId {
        self.push(Node {
            kind,
            ty,
            operands: operands.into(),
            origin: None,
            is_origin: false,
        })
    }

    pub(super) fn compute(&mut self, operation: LaneOperation, operands: &[NodeId]) -> NodeId {
        self.add(Kind::Compute(operation), operation.result(), operands)
    }

    pub(super) fn add_formula(&mut self, recurrence: Recurrence) -> usize {
        self.formulas.push(recurrence);
        self.formulas.len() - 1
    }

    /// Whether a node is an invariant, or a cast of one.
    pub(super) fn is_invariant(&self, id: NodeId) -> bool {
        let node = self.node(id);
        match node.kind {
            Kind::Compute(operation) if operation.opcode().is_cast() => {
                matches!(self.node(node.operands[0]).kind, Kind::Invariant(_))
            }
            kind => matches!(kind, Kind::Invariant(_)),
        }
    }

    /// The same computation in the narrowest lanes; `None` if it has no casts that could go.
    pub(super) fn narrowed(&self, f: &Editor, lp: &Loop) -> Option<Graph> {
        if !may_narrow(&self.nodes) {
            return None;
        }
        let facts = f.facts();
        let known = |node: &Node| match (node.kind, node.origin) {
            _ if !node.ty.is_int() => None,
            (Kind::Invariant(value), _) => facts.known(f, value, f.terminator(lp.preheader)),
            (_, Some(inst)) if node.is_origin => facts.known(f, inst.into(), inst),
            _ => None,
        };
        let fits: Vec<Fit> = self
            .nodes
            .iter()
            .map(|node| Fit::new(node.ty, known(node)))
            .collect();
        let mut results: Vec<NodeId> = self.carried.iter().map(|carried| carried.next).collect();
        let mut narrow = self.clone();
        narrow.nodes = narrow_lanes(f, &self.nodes, &fits, &mut results);
        for (carried, next) in narrow.carried.iter_mut().zip(results) {
            carried.next = next;
        }
        Some(narrow)
    }

    pub(super) fn has_bail(&self) -> bool {
        self.nodes
            .iter()
            .any(|node| matches!(node.kind, Kind::Bail))
    }
}

impl LaneNode for Node {
    fn role(&self) -> LaneRole {
        match self.kind {
            Kind::Invariant(value) => LaneRole::Invariant(value),
            Kind::Induction(_) => LaneRole::Counter,
            Kind::Compute(operation) => LaneRole::Compute(operation),
            _ => LaneRole::Other,
        }
    }

    fn ty(&self) -> Type {
        self.ty
    }

    fn operands(&self) -> &[NodeId] {
        &self.operands
    }

    fn rebuilt(&self, role: LaneRole, ty: Type, operands: &[NodeId]) -> Node {
        let kind = match role {
            LaneRole::Invariant(value) => Kind::Invariant(value),
            LaneRole::Compute(operation) => Kind::Compute(operation),
            _ => self.kind,
        };
        Node {
            kind,
            ty,
            operands: operands.into(),
            ..*self
        }
    }

    fn followed_by(&self, role: LaneRole, ty: Type, operands: &[NodeId]) -> Node {
        Node {
            origin: None,
            is_origin: false,
            ..self.rebuilt(role, ty, operands)
        }
    }
}
