//! The body of a vector loop before the number of lanes is chosen: a list of operations, each of
//! which stands for one vector.

pub(super) use planish_analysis::NodeId;
use planish_analysis::{
    Analyses, Fit, IntFacts, LaneNode, LaneOperation, LaneRole, Loop, Recurrence, may_narrow,
    narrow_lanes,
};
use planish_ir::{Editor, InstId, Opcode, Type, Value};
use smallvec::SmallVec;

use super::cycles::Ranking;

/// The most fields that a record may have, if its fields are to be loaded or stored together.
pub(super) const MAX_FIELDS: usize = 8;

pub(super) type Operands = SmallVec<[NodeId; 3]>;

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) kind: Kind,
    /// The type of a lane.
    pub(super) ty: Type,
    /// How many neighbouring lanes each trip has. Only a vector of whole records has several.
    pub(super) fields: u32,
    /// They come before it in the list.
    pub(super) operands: Operands,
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
    /// Starts as this slot, and gains the invariant operand on each trip.
    FloatInduction(usize),
    /// One of the [`Graph::carried`] vectors.
    Carried(usize),
    /// The operand as it was one trip earlier. The first lane comes from this carried vector.
    Previous(usize),
    Compute(LaneOperation),
    /// Each field is this one among the trip's fields of all operands, which have equally many.
    Shuffle([u8; MAX_FIELDS]),
    /// This access of the plan's memory, or the whole group that it leads. The operand is the index
    /// if it has one, or else the mask.
    Load(Accessed),
    /// Likewise, but the first operand is the value.
    Store(Accessed),
    /// A load from a fixed address, which is done before the vector loop.
    InvariantLoad(Accessed),
    /// If any lane of the operand is true, these trips and all later ones are left to the old loop.
    /// No store comes before it.
    Bail,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Accessed {
    /// The position among the accesses of the plan's memory.
    pub(super) access: usize,
    /// Whether the old loop does just this access on every trip. Only then is it known to be
    /// aligned.
    pub(super) is_sure: bool,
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
    /// For lanes that must compare equal, even if the slot is `undef`.
    FrozenSlot(usize),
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
    Reduce(Reduce),
    /// Does a store to a fixed address that every trip of the old loop does.
    Store {
        slot: usize,
        access: usize,
    },
    /// If any lane of the carried vector is not zero, each slot gets its invariant.
    Any {
        carried: usize,
        outcomes: Vec<(usize, Value)>,
    },
    Pick(Pick),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Reduce {
    pub(super) slot: usize,
    pub(super) carried: usize,
    pub(super) operation: LaneOperation,
    /// How the lanes get the width of the slot, if they are narrower.
    pub(super) extension: Option<Opcode>,
    /// Whether the old loop may have done no step of it, so that a NaN keeps all its bits.
    pub(super) may_be_idle: bool,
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
    /// For how many trips a lane may add to a narrow sum, if the graph has any.
    pub(super) max_additions: Option<u64>,
}

impl Node {
    /// One that no instruction of the old loop corresponds to.
    pub(super) fn new(kind: Kind, ty: Type, operands: &[NodeId]) -> Node {
        Node {
            kind,
            ty,
            fields: 1,
            operands: operands.into(),
            origin: None,
            is_origin: false,
        }
    }

    /// One that is `inst` on each trip.
    pub(super) fn twin_of(inst: InstId, kind: Kind, ty: Type, operands: &[NodeId]) -> Node {
        Node {
            origin: Some(inst),
            is_origin: true,
            ..Node::new(kind, ty, operands)
        }
    }

    pub(super) fn operation(&self) -> Option<LaneOperation> {
        match self.kind {
            Kind::Compute(operation) => Some(operation),
            _ => None,
        }
    }

    /// What is known of each lane of an integer.
    pub(super) fn known(&self, f: &Editor, lp: &Loop) -> Option<IntFacts> {
        match (self.kind, self.origin) {
            _ if !self.ty.is_int() => None,
            (Kind::Invariant(value), _) => f.facts().known(f, value, f.terminator(lp.preheader)),
            (_, Some(inst)) if self.is_origin => f.facts().known(f, inst.into(), inst),
            _ => None,
        }
    }
}

impl Kind {
    pub(super) fn shuffle(sources: impl IntoIterator<Item = usize>) -> Kind {
        let mut picks = [0; MAX_FIELDS];
        for (pick, source) in picks.iter_mut().zip(sources) {
            *pick = source as u8;
        }
        Kind::Shuffle(picks)
    }
}

impl Graph {
    pub(super) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }

    pub(super) fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() - 1)
    }

    pub(super) fn add(&mut self, kind: Kind, ty: Type, operands: &[NodeId]) -> NodeId {
        self.push(Node::new(kind, ty, operands))
    }

    pub(super) fn compute(&mut self, operation: LaneOperation, operands: &[NodeId]) -> NodeId {
        self.add(Kind::Compute(operation), operation.result(), operands)
    }

    /// Records with these fields, each of which is a node with one lane for each trip.
    pub(super) fn interleave(&mut self, fields: &[NodeId]) -> NodeId {
        let node = Node::new(
            Kind::shuffle(0..fields.len()),
            self.node(fields[0]).ty,
            fields,
        );
        self.push(Node {
            fields: fields.len() as u32,
            ..node
        })
    }

    pub(super) fn add_formula(&mut self, recurrence: Recurrence) -> usize {
        self.formulas.push(recurrence);
        self.formulas.len() - 1
    }

    pub(super) fn has_bail(&self) -> bool {
        self.nodes
            .iter()
            .any(|node| matches!(node.kind, Kind::Bail))
    }

    /// For each node, whether it is computed once, before the loop.
    pub(super) fn invariants(&self) -> Vec<bool> {
        let mut invariants: Vec<bool> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let has_invariant_operands = node.operands.iter().all(|operand| invariants[operand.0]);
            invariants.push(match node.kind {
                Kind::Invariant(_) | Kind::InvariantLoad(_) => true,
                // The loop may end before it divides.
                Kind::Compute(operation) => {
                    has_invariant_operands && !operation.opcode().is_division()
                }
                Kind::Shuffle(_) => has_invariant_operands,
                _ => false,
            });
        }
        invariants
    }

    /// Writes the nodes anew. `rewrite` is given the new graph and each old node, whose operands
    /// have been renumbered, and gives the node that takes its place.
    pub(super) fn rewritten(
        &self,
        mut rewrite: impl FnMut(&mut Graph, NodeId, Node) -> NodeId,
    ) -> Graph {
        let mut new = self.clone();
        let old_nodes = std::mem::take(&mut new.nodes);
        let mut renumbered: Vec<NodeId> = Vec::with_capacity(old_nodes.len());
        for (index, mut node) in old_nodes.into_iter().enumerate() {
            for operand in &mut node.operands {
                *operand = renumbered[operand.0];
            }
            renumbered.push(rewrite(&mut new, NodeId(index), node));
        }
        for carried in &mut new.carried {
            carried.next = renumbered[carried.next.0];
        }
        new
    }

    /// Without the nodes that nothing needs.
    pub(super) fn pruned(&self) -> Graph {
        let mut is_needed = vec![false; self.nodes.len()];
        for carried in &self.carried {
            is_needed[carried.next.0] = true;
        }
        for (index, node) in self.nodes.iter().enumerate().rev() {
            is_needed[index] |= matches!(node.kind, Kind::Store(_) | Kind::Bail);
            for operand in &node.operands {
                is_needed[operand.0] |= is_needed[index];
            }
        }
        self.rewritten(|new, id, node| if is_needed[id.0] { new.push(node) } else { id })
    }

    /// The same computation in the narrowest lanes; `None` if it has no casts that could go.
    pub(super) fn narrowed(&self, f: &Editor, lp: &Loop) -> Option<Graph> {
        if !may_narrow(&self.nodes) {
            return None;
        }
        let fits: Vec<Fit> = self
            .nodes
            .iter()
            .map(|node| Fit::new(node.ty, node.known(f, lp)))
            .collect();
        let mut results: Vec<NodeId> = self.carried.iter().map(|carried| carried.next).collect();
        let mut narrow = self.clone();
        narrow.nodes = narrow_lanes(f, &self.nodes, &fits, &mut results);
        for (carried, next) in narrow.carried.iter_mut().zip(results) {
            carried.next = next;
        }
        Some(narrow.pruned())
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
