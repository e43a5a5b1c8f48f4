//! Computes the fields of records where they lie, if all are computed alike. That saves taking the
//! records apart and putting them together again.
//!
//! ```text
//! p[i].x += v[i].x * t;                   p[i:4] += v[i:4] * t        (twelve lanes)
//! p[i].y += v[i].y * t;
//! p[i].z += v[i].z * t;
//! ```
//!
//! The walk goes from each store of whole records towards its operands, as an SLP vectoriser's
//! does, and interleaves the fields where they stop being alike.

use planish_analysis::LaneOperation;
use planish_ir::{HashMap, Value};
use smallvec::SmallVec;

use super::graph::{Graph, Kind, MAX_FIELDS, Node, NodeId, Operands};

/// One node for each field of a record.
type Fields = SmallVec<[NodeId; MAX_FIELDS]>;

/// How many nodes of whole records may be made for one loop.
const MAX_JOINED: usize = 200;

/// `None` if the graph stores no whole records.
pub(super) fn computed_whole(graph: &Graph) -> Option<Graph> {
    let stores_records = |node: &Node| matches!(node.kind, Kind::Store(_)) && node.fields > 1;
    if !graph.nodes.iter().any(stores_records) {
        return None;
    }
    let mut joined = HashMap::default();
    let whole = graph.rewritten(|new, _, mut node| {
        if stores_records(&node) {
            let fields = Fields::from_slice(&new.node(node.operands[0]).operands);
            node.operands[0] = Joiner {
                graph: new,
                joined: &mut joined,
            }
            .join(&fields);
        }
        new.push(node)
    });
    Some(whole.pruned())
}

struct Joiner<'a> {
    graph: &'a mut Graph,
    joined: &'a mut HashMap<Fields, NodeId>,
}

impl Joiner<'_> {
    /// The node of the records with these fields. The depth is limited by the size of the loop.
    fn join(&mut self, fields: &[NodeId]) -> NodeId {
        if let Some(&known) = self.joined.get(fields) {
            return known;
        }
        let node = self
            .repeated(fields)
            .or_else(|| self.picked(fields))
            .or_else(|| self.computed(fields));
        let records = match node {
            Some(node) if self.is_identity(&node, fields.len()) => node.operands[0],
            Some(node) => self.graph.push(Node {
                fields: fields.len() as u32,
                is_origin: false,
                ..node
            }),
            None => self.graph.interleave(fields),
        };
        self.joined.insert(fields.into(), records);
        records
    }

    fn is_identity(&self, node: &Node, fields: usize) -> bool {
        let Kind::Shuffle(picks) = node.kind else {
            return false;
        };
        self.graph.node(node.operands[0]).fields as usize == fields
            && (0..fields).all(|field| usize::from(picks[field]) == field)
    }

    fn invariant(&self, id: NodeId) -> Option<Value> {
        match self.graph.node(id).kind {
            Kind::Invariant(value) => Some(value),
            _ => None,
        }
    }

    /// If all fields have one value.
    fn repeated(&self, fields: &[NodeId]) -> Option<Node> {
        let first = self.graph.node(fields[0]);
        if let Some(value) = self.invariant(fields[0]) {
            let is_shared = fields
                .iter()
                .all(|&field| self.invariant(field) == Some(value));
            return is_shared.then(|| first.clone());
        }
        let is_shared = fields.iter().all(|&field| field == fields[0]);
        let is_field = matches!(first.kind, Kind::Shuffle(_));
        (is_shared && !is_field).then(|| Node::new(Kind::shuffle([]), first.ty, &fields[..1]))
    }

    /// If all fields come from the same records.
    fn picked(&self, fields: &[NodeId]) -> Option<Node> {
        let first = self.graph.node(fields[0]);
        let pick = |&field: &NodeId| match self.graph.node(field) {
            Node {
                kind: Kind::Shuffle(picks),
                operands,
                ..
            } if *operands == first.operands => Some(usize::from(picks[0])),
            _ => None,
        };
        let picks: SmallVec<[usize; MAX_FIELDS]> =
            fields.iter().map(pick).collect::<Option<_>>()?;
        Some(Node {
            kind: Kind::shuffle(picks),
            ..first.clone()
        })
    }

    /// If one operation computes all fields.
    fn computed(&mut self, fields: &[NodeId]) -> Option<Node> {
        let operation = self
            .common_operation(fields)
            .filter(|_| self.joined.len() < MAX_JOINED)?;
        let model = self.graph.node(fields[0]).clone();
        let operands_like_model = |&field: &NodeId| self.aligned_operands(&model, operation, field);
        let rows: SmallVec<[Operands; MAX_FIELDS]> =
            fields.iter().map(operands_like_model).collect();
        let mut operands = Operands::new();
        for position in 0..model.operands.len() {
            let column: Fields = rows.iter().map(|row| row[position]).collect();
            operands.push(self.join(&column));
        }
        Some(Node {
            kind: Kind::Compute(operation),
            operands,
            ..model
        })
    }

    /// It has the flags that all have.
    fn common_operation(&self, fields: &[NodeId]) -> Option<LaneOperation> {
        let model = self.graph.node(fields[0]);
        let mut common = model.operation()?;
        for &field in &fields[1..] {
            let node = self.graph.node(field);
            let own = node.operation()?;
            let mut operands = node.operands.iter().zip(&model.operands);
            let has_same_types =
                operands.all(|(&own, &other)| self.graph.node(own).ty == self.graph.node(other).ty);
            if own.with_flags(common.flags()) != common || !has_same_types {
                return None;
            }
            common = common.with_flags(common.flags() & own.flags());
        }
        Some(common)
    }

    /// The operands of a field, exchanged if that makes them more like those of the model.
    fn aligned_operands(&self, model: &Node, operation: LaneOperation, field: NodeId) -> Operands {
        let mut operands = self.graph.node(field).operands.clone();
        if operation.opcode().is_commutative()
            && !self.are_alike(model.operands[0], operands[0])
            && self.are_alike(model.operands[0], operands[1])
        {
            operands.swap(0, 1);
        }
        operands
    }

    fn are_alike(&self, first: NodeId, second: NodeId) -> bool {
        let (own, other) = (self.graph.node(first), self.graph.node(second));
        match (own.kind, other.kind) {
            (Kind::Compute(own), Kind::Compute(other)) => own.opcode() == other.opcode(),
            (Kind::Shuffle(_), Kind::Shuffle(_)) => own.operands == other.operands,
            (Kind::Invariant(_), Kind::Invariant(_)) => true,
            _ => first == second,
        }
    }
}
