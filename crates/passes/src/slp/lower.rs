//! Writes a graph out as steps. Gathers become shuffles and insertions, outside all loops in which
//! they do not change.

use planish_analysis::{LaneOperation, NodeId};
use planish_ir::{BlockId, Code, Editor, InstId, Opcode, Type, Value};
use smallvec::SmallVec;

use super::bundle::Work;
use super::graph::{Ending, Graph, Kind, Node, Origin, distinct};
use super::scalars::Scalars;
use super::steps::{Action, Mask, Step};
use super::{Context, Lanes};

/// Whether the edge may be part of a cycle.
fn is_back_edge(f: &Editor, from: BlockId, to: BlockId) -> bool {
    f.dominator_tree().position(from) >= f.dominator_tree().position(to)
}

/// The nodes that the roots need, each after its inputs, but for those on back edges.
pub(super) fn schedule(f: &Editor, graph: &Graph) -> Vec<usize> {
    enum Visit {
        Enter(usize),
        Leave(usize),
    }
    let mut order = Vec::new();
    let mut is_entered = vec![false; graph.nodes.len()];
    let mut starts: Vec<usize> = graph.roots.iter().rev().copied().collect();
    let mut visits = Vec::new();
    while let Some(visit) = visits.pop().or_else(|| starts.pop().map(Visit::Enter)) {
        match visit {
            Visit::Leave(id) => order.push(id),
            Visit::Enter(id) if is_entered[id] => {}
            Visit::Enter(id) => {
                is_entered[id] = true;
                visits.push(Visit::Leave(id));
                let node = &graph.nodes[id];
                for (index, input) in graph.inputs(f, id).into_iter().enumerate().rev() {
                    match &node.kind {
                        Kind::Phi(edges)
                            if is_back_edge(f, edges[index], f.block_of(node.anchor)) =>
                        {
                            starts.push(input)
                        }
                        _ => visits.push(Visit::Enter(input)),
                    }
                }
            }
        }
    }
    order
}

pub(super) fn lower(
    f: &Editor,
    context: &Context,
    graph: &Graph,
    order: &[usize],
    scalars: &Scalars,
) -> Vec<Step> {
    let mut lowering = Lowering {
        f,
        context,
        graph,
        steps: Vec::new(),
        results: vec![None; graph.nodes.len()],
        node: None,
        before: graph.nodes[order[0]].anchor,
    };
    for &id in order {
        lowering.move_to(id);
        lowering.results[id] = Some(lowering.lower_node(&graph.nodes[id]));
    }
    for &id in order {
        lowering.move_to(id);
        lowering.connect_phi(id);
    }
    for (scalar, home) in scalars.extracted() {
        lowering.move_to(home.node);
        let vector = lowering.result(home.node);
        lowering.push(
            Action::Extract {
                scalar,
                lane: home.lane,
            },
            Type::VOID,
            1,
            &[vector],
        );
    }
    lowering.end();
    lowering.steps
}

/// A vector that has some lanes of a gather.
struct Part {
    step: NodeId,
    /// For each lane of the gather, where it is in this vector.
    positions: Mask,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum PartSource {
    Node(usize),
    Vector(Value),
}

struct Lowering<'a, 'm> {
    f: &'a Editor<'m>,
    context: &'a Context<'a, 'm>,
    graph: &'a Graph,
    steps: Vec<Step>,
    /// By node.
    results: Vec<Option<NodeId>>,
    /// What new steps work for, and where they go.
    node: Option<usize>,
    before: InstId,
}

impl Lowering<'_, '_> {
    fn move_to(&mut self, id: usize) {
        let (f, anchor) = (self.f, self.graph.nodes[id].anchor);
        self.node = Some(id);
        self.before = match f.opcode(anchor) {
            Opcode::Phi => f
                .insertion_point(f.block_of(anchor))
                .expect("room after the phis"),
            _ => f.next_inst(anchor).unwrap_or(anchor),
        };
    }

    fn result(&self, id: usize) -> NodeId {
        self.results[id].expect("inputs come first")
    }

    fn push(&mut self, action: Action, ty: Type, lanes: usize, operands: &[NodeId]) -> NodeId {
        self.steps.push(Step {
            action,
            ty,
            lanes: lanes as u32,
            operands: operands.into(),
            node: self.node,
            before: self.before,
        });
        NodeId(self.steps.len() - 1)
    }

    fn lanes_of(&self, step: NodeId) -> usize {
        self.steps[step.0].lanes as usize
    }

    fn compute(&mut self, operation: LaneOperation, operands: &[NodeId]) -> NodeId {
        self.push(
            Action::Compute(operation),
            operation.result(),
            self.lanes_of(operands[0]),
            operands,
        )
    }

    fn shuffle(&mut self, operands: &[NodeId], mask: Mask) -> NodeId {
        let is_in_place = (0..)
            .zip(&mask)
            .all(|(lane, source)| source.is_none_or(|source| source == lane));
        if is_in_place && mask.len() == self.lanes_of(operands[0]) {
            return operands[0];
        }
        let lanes = mask.len();
        self.push(
            Action::Shuffle(mask),
            self.steps[operands[0].0].ty,
            lanes,
            operands,
        )
    }

    fn lower_node(&mut self, node: &Node) -> NodeId {
        let (ty, lanes) = (node.ty(self.f), node.lanes.len());
        let operands = || -> SmallVec<[NodeId; 3]> {
            node.operands.iter().map(|&id| self.result(id)).collect()
        };
        match node.kind {
            Kind::Gather => self.gather(node),
            Kind::Phi(_) => self.push(Action::Phi, ty, lanes, &[]),
            Kind::Load(_) => self.push(Action::Load, ty, lanes, &[]),
            Kind::Store(_) => self.push(Action::Store, ty, lanes, &operands()),
            Kind::Compute(Work::Uniform(operation)) => self.compute(operation, &operands()),
            Kind::Compute(Work::Blend {
                first,
                first_lanes,
                second,
            }) => {
                let operands = operands();
                let first = self.compute(first, &operands);
                let second = second.map_or(operands[0], |second| self.compute(second, &operands));
                let source = |lane| {
                    Some(if first_lanes.contains(lane) {
                        lane
                    } else {
                        lanes + lane
                    } as u32)
                };
                self.shuffle(&[first, second], (0..lanes).map(source).collect())
            }
        }
    }

    fn connect_phi(&mut self, id: usize) {
        let node = &self.graph.nodes[id];
        let Kind::Phi(edges) = &node.kind else { return };
        for (&from, &operand) in edges.iter().zip(&node.operands) {
            let is_back_edge = is_back_edge(self.f, from, self.f.block_of(node.anchor));
            let operands = [self.result(id), self.result(operand)];
            self.push(
                Action::Incoming { from, is_back_edge },
                Type::VOID,
                node.lanes.len(),
                &operands,
            );
        }
    }

    /// Joins the vectors of a reduction in a balanced tree.
    fn end(&mut self) {
        let Some(&last) = self.graph.ending.replaced().first() else {
            return;
        };
        self.node = None;
        self.before = self.f.next_inst(last).expect("a terminator");
        let mut vectors: Vec<NodeId> = self
            .graph
            .roots
            .iter()
            .map(|&root| self.result(root))
            .collect();
        if let Ending::Reduction(reduction) = &self.graph.ending {
            if reduction.hides_poison {
                let freeze = LaneOperation::plain(Opcode::Freeze, Type::I1);
                vectors = vectors
                    .iter()
                    .map(|&vector| self.compute(freeze, &[vector]))
                    .collect();
            }
            while vectors.len() > 1 {
                let join = |pair: &[NodeId]| {
                    if let [single] = *pair {
                        single
                    } else {
                        self.compute(reduction.operation, pair)
                    }
                };
                vectors = vectors.chunks(2).map(join).collect();
            }
        }
        self.push(Action::End, Type::VOID, self.lanes_of(vectors[0]), &vectors);
    }
}

/// Gathers.
impl Lowering<'_, '_> {
    fn gather(&mut self, node: &Node) -> NodeId {
        let f = self.f;
        let (ty, width) = (node.ty(f), node.lanes.len());
        let origins: SmallVec<[Origin; 8]> = node
            .lanes
            .iter()
            .map(|&lane| self.graph.origin(f, node, lane))
            .collect();
        self.hoist(node, &origins);
        let lanes_from = |is_wanted: fn(&Origin) -> bool| -> Lanes {
            let lane = |(&lane, origin)| {
                if is_wanted(origin) {
                    lane
                } else {
                    Value::poison(ty)
                }
            };
            node.lanes.iter().zip(&origins).map(lane).collect()
        };
        let constants = lanes_from(|origin| matches!(origin, Origin::Constant));
        let mut scalars = lanes_from(|origin| matches!(origin, Origin::Scalar));

        let mut parts = self.vector_parts(ty, &origins);
        let inserted: Lanes = scalars
            .iter()
            .copied()
            .filter(|lane| !lane.is_poison())
            .collect();
        let different = distinct(&inserted);
        if different.len() == 1 && inserted.len() == width {
            return self.push(Action::Splat(different[0]), ty, width, &[]);
        }
        // Repeated scalars are inserted once, and spread by a shuffle.
        if different.len() < inserted.len() {
            let position =
                |lane: &Value| Some(different.iter().position(|other| other == lane)? as u32);
            let empty = self.constant(
                ty,
                &vec![Value::poison(ty); different.len().next_power_of_two().max(2)],
            );
            let step = self.insert_all(empty, &different);
            parts.push(Part {
                step,
                positions: scalars.iter().map(position).collect(),
            });
            scalars.clear();
        }
        if parts.is_empty() || constants.iter().any(|lane| !lane.is_poison()) {
            let position = |(index, lane): (u32, &Value)| (!lane.is_poison()).then_some(index);
            let step = self.constant(ty, &constants);
            parts.push(Part {
                step,
                positions: (0..).zip(&constants).map(position).collect(),
            });
        }
        let vector = self.merge_all(parts);
        self.insert_all(vector, &scalars)
    }

    /// Moves the place of a gather out of the loops in which none of its lanes is computed.
    fn hoist(&mut self, node: &Node, origins: &[Origin]) {
        let (f, forest) = (self.f, &self.context.forest);
        let defining_block = |(&lane, origin): (&Value, &Origin)| {
            let source = if let Origin::Vector(vector, _) = *origin {
                vector
            } else {
                lane
            };
            f.as_inst(source).map(|inst| f.block_of(inst))
        };
        let blocks: SmallVec<[BlockId; 8]> = node
            .lanes
            .iter()
            .zip(origins)
            .filter_map(defining_block)
            .collect();
        while let Some(index) = forest.innermost(f.block_of(self.before))
            && !blocks.iter().any(|&block| forest.contains(index, block))
            && let Some(above) = f.dominator_tree().parent(forest.header(index))
            && matches!(f.opcode(f.terminator(above)), Opcode::Br | Opcode::CondBr)
            && forest.depth(above) < forest.depth(forest.header(index))
        {
            self.before = f.terminator(above);
        }
    }

    fn constant(&mut self, ty: Type, lanes: &[Value]) -> NodeId {
        let module = self.f.module;
        let constant = module.aggregate(module.vector_type(ty, lanes.len() as u32), lanes);
        self.push(Action::Constant(constant), ty, lanes.len(), &[])
    }

    /// Inserts the scalars that are not poison.
    fn insert_all(&mut self, mut vector: NodeId, scalars: &[Value]) -> NodeId {
        for (lane, &scalar) in (0..).zip(scalars).filter(|(_, scalar)| !scalar.is_poison()) {
            vector = self.push(
                Action::Insert { scalar, lane },
                self.f.ty(scalar),
                self.lanes_of(vector),
                &[vector],
            );
        }
        vector
    }

    /// A part for each node, and each vector of the function, that has some of the lanes.
    fn vector_parts(&mut self, ty: Type, origins: &[Origin]) -> Vec<Part> {
        let mut sources = SmallVec::<[PartSource; 4]>::new();
        let mut parts: Vec<Part> = Vec::new();
        for (index, &origin) in origins.iter().enumerate() {
            let (source, lane) = match origin {
                Origin::Node(home) => (PartSource::Node(home.node), home.lane),
                Origin::Vector(vector, lane) => (PartSource::Vector(vector), lane),
                Origin::Constant | Origin::Scalar => continue,
            };
            let known = sources.iter().position(|&known| known == source);
            if known.is_none() {
                let step = match source {
                    PartSource::Node(id) => self.result(id),
                    PartSource::Vector(vector) => {
                        let lanes = self
                            .f
                            .module
                            .fixed_lanes(self.f.ty(vector))
                            .expect("a fixed vector");
                        self.push(Action::Existing(vector), ty, lanes as usize, &[])
                    }
                };
                sources.push(source);
                parts.push(Part {
                    step,
                    positions: Mask::from_elem(None, origins.len()),
                });
            }
            parts[known.unwrap_or(sources.len() - 1)].positions[index] = Some(lane);
        }
        parts
    }

    /// Shuffles the parts together, two at a time.
    fn merge_all(&mut self, mut parts: Vec<Part>) -> NodeId {
        while parts.len() > 2 {
            let odd = if parts.len() % 2 == 1 {
                parts.pop()
            } else {
                None
            };
            parts = parts
                .chunks(2)
                .map(|pair| self.merge_compactly(&pair[0], &pair[1]))
                .collect();
            parts.extend(odd);
        }
        if let [first, second] = &parts[..] {
            let (operands, mask) = self.side_by_side(first, second);
            return self.shuffle(&operands, mask);
        }
        let Part { step, positions } = parts.pop().expect("one part");
        self.shuffle(&[step], positions)
    }

    /// One part with the lanes of two, and no gaps between them.
    fn merge_compactly(&mut self, first: &Part, second: &Part) -> Part {
        let (operands, mut positions) = self.side_by_side(first, second);
        let mut mask = Mask::new();
        for position in positions.iter_mut().flatten() {
            mask.push(Some(*position));
            *position = mask.len() as u32 - 1;
        }
        mask.resize(mask.len().next_power_of_two(), None);
        Part {
            step: self.shuffle(&operands, mask),
            positions,
        }
    }

    /// Two parts as the operands of a shuffle, and where the lanes of the gather are in those.
    fn side_by_side(&mut self, first: &Part, second: &Part) -> ([NodeId; 2], Mask) {
        let width = self.lanes_of(first.step).max(self.lanes_of(second.step)) as u32;
        let operands = [first.step, second.step].map(|step| {
            let own = self.lanes_of(step) as u32;
            self.shuffle(
                &[step],
                (0..width)
                    .map(|lane| (lane < own).then_some(lane))
                    .collect(),
            )
        });
        let position =
            |(low, high): (&Option<u32>, &Option<u32>)| low.or(high.map(|lane| width + lane));
        (
            operands,
            first
                .positions
                .iter()
                .zip(&second.positions)
                .map(position)
                .collect(),
        )
    }
}
