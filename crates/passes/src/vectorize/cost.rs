//! What a graph costs with some number of lanes, and what the old loop does.

use planish_analysis::{Operand, Variation, VectorCosts};
use planish_ir::{Editor, Opcode, Type};
use planish_target::VectorOp;
use smallvec::SmallVec;

use super::graph::{Accessed, Finish, Graph, Kind, Node, NodeId};
use super::memory::{Memory, Pattern};

pub(super) const MAX_LANES: u32 = 64;
const MAX_INTERLEAVE: u32 = 4;
/// Vectors are interleaved until a trip costs about this much.
const INTERLEAVED_COST: u32 = 40;
/// The counter and the branch.
const LOOP_OVERHEAD: u32 = 2;
/// A branch in the body, which is sometimes mispredicted.
const BRANCH: u32 = 2;
/// As many simple instructions as could run while a trip waits for the sum of floats before it.
const FLOAT_CHAIN: u32 = 9;

/// What one vector of trips costs.
#[derive(Clone, Copy)]
pub(super) struct Price {
    pub(super) lanes: u32,
    cost: u32,
    /// Of two prices, the one with the lower rank is better.
    pub(super) rank: u64,
}

impl Price {
    /// For a width that a loop asks for, and that the back end has to take apart.
    pub(super) fn lane_by_lane(lanes: u32) -> Price {
        Price {
            lanes,
            cost: u16::MAX.into(),
            rank: u64::MAX,
        }
    }

    /// What one vector of trips saves.
    pub(super) fn gain_over(self, scalar_cost: u32) -> u32 {
        (scalar_cost * self.lanes).saturating_sub(self.cost + 1)
    }
}

pub(super) struct Estimator<'a, 'm> {
    f: &'a Editor<'m>,
    costs: &'a VectorCosts<'m>,
    graph: &'a Graph,
    memory: &'a Memory,
    /// For each node, the type of the lanes that it takes up. A mask has those that were compared.
    stored_as: Vec<Type>,
    is_invariant: Vec<bool>,
}

impl<'a, 'm> Estimator<'a, 'm> {
    pub(super) fn new(
        f: &'a Editor<'m>,
        costs: &'a VectorCosts<'m>,
        graph: &'a Graph,
        memory: &'a Memory,
    ) -> Self {
        let is_invariant = graph.invariants();
        let mut stored_as: Vec<Type> = Vec::with_capacity(graph.nodes.len());
        for node in &graph.nodes {
            let is_mask = node.ty == Type::I1 || node.ty == Type::VOID;
            let varying = node
                .operands
                .iter()
                .find(|operand| !is_invariant[operand.0]);
            let inherited = varying.map_or(Type::I32, |operand| stored_as[operand.0]);
            stored_as.push(if is_mask { inherited } else { node.ty });
        }
        Estimator {
            f,
            costs,
            graph,
            memory,
            stored_as,
            is_invariant,
        }
    }

    fn varying_nodes(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        let nodes = self.graph.nodes.iter().enumerate();
        nodes
            .filter(|&(index, _)| !self.is_invariant[index])
            .map(|(index, node)| (NodeId(index), node))
    }

    fn operands(&self, node: &Node) -> SmallVec<[Operand; 3]> {
        let describe = |&id: &NodeId| {
            let operand = self.graph.node(id);
            match operand.kind {
                Kind::Invariant(value) => Operand::uniform(self.f, value),
                _ if self.is_invariant[id.0] && operand.fields == 1 => Operand {
                    ty: operand.ty,
                    variation: Variation::Uniform,
                },
                _ => Operand::varying(operand.ty),
            }
        };
        node.operands.iter().map(describe).collect()
    }

    fn registers(&self, id: NodeId, lanes: u32) -> u32 {
        self.costs
            .registers(self.stored_as[id.0], lanes * self.graph.node(id).fields)
    }

    /// Whether the old loop loads a node, as a whole or as a field.
    fn is_loaded(&self, id: NodeId) -> bool {
        matches!(self.graph.node(id).kind, Kind::Load(_) | Kind::Shuffle(_))
    }
}

/// The old loop.
impl Estimator<'_, '_> {
    /// Of one trip. The graph must be as it was first listed.
    pub(super) fn scalar_cost(&self) -> u32 {
        let of_node = |node: &Node| match node.kind {
            // A load extends at no cost.
            Kind::Compute(operation)
                if matches!(operation.opcode(), Opcode::ZExt | Opcode::SExt)
                    && self.is_loaded(node.operands[0]) =>
            {
                0
            }
            Kind::Compute(operation) => self.costs.scalar(operation, &self.operands(node)),
            Kind::Bail => 1,
            _ => 0,
        };
        let computing: u32 = self.graph.nodes.iter().map(of_node).sum();
        let of_access = |is_conditional| if is_conditional { 1 + BRANCH } else { 1 };
        let accessing: u32 = self
            .memory
            .ops
            .iter()
            .map(|op| of_access(op.is_conditional))
            .sum();
        let mut work = computing + accessing;
        if self.memory.stores_part_of_record() {
            // The SLP vectoriser will do neighbouring fields together.
            work = work.div_ceil(2);
        }
        // The old loop may be unrolled.
        let cost = LOOP_OVERHEAD / 2 + work;
        let sums_floats = |finish: &Finish| matches!(finish, Finish::Reduce(reduce) if reduce.operation.result().is_float());
        if self.graph.finishes.iter().any(sums_floats) {
            cost.max(FLOAT_CHAIN)
        } else {
            cost
        }
    }
}

/// The vector loop.
impl Estimator<'_, '_> {
    /// `None` if the target has no way to do the trips.
    pub(super) fn price(&self, lanes: u32) -> Option<Price> {
        let mut cost = 0;
        for (id, node) in self.varying_nodes() {
            cost += self.node_cost(id, node, lanes)? + self.mask_conversions(id, lanes);
        }
        cost += 2 * self
            .live_registers(lanes)
            .saturating_sub(self.costs.unit.registers);
        // Back ends find their best instructions, such as averages and high products, where the
        // widest values in memory fill one register. Other widths have to be clearly better.
        let penalty = 3 + lanes.ilog2().abs_diff(self.natural_lanes().ilog2());
        let per_trip =
            u64::from(cost * MAX_INTERLEAVE + LOOP_OVERHEAD) * u64::from(MAX_LANES / lanes);
        Some(Price {
            lanes,
            cost,
            rank: per_trip * u64::from(penalty),
        })
    }

    /// The best price of all with up to `most` lanes.
    pub(super) fn best_price(&self, most: u32) -> Option<Price> {
        let widths = (1..=most.ilog2()).map(|power| 1 << power);
        widths
            .filter_map(|lanes| self.price(lanes))
            .min_by_key(|price| price.rank)
    }

    fn node_cost(&self, id: NodeId, node: &Node, lanes: u32) -> Option<u32> {
        let registers = self.registers(id, lanes);
        Some(match node.kind {
            Kind::Invariant(_) | Kind::InvariantLoad(_) | Kind::Carried(_) => 0,
            Kind::Induction(_) | Kind::FloatInduction(_) => registers,
            Kind::Previous(_) => 2 * registers,
            Kind::Compute(operation) if operation.opcode() == Opcode::Freeze => 0,
            Kind::Compute(_)
                if node.ty == Type::I1 && self.graph.node(node.operands[0]).ty == Type::I1 =>
            {
                registers
            }
            Kind::Compute(_) if let Some(cost) = self.paired_product_cost(id, lanes) => cost,
            Kind::Compute(operation) => {
                self.costs
                    .vector(operation, &self.operands(node), lanes * node.fields)
            }
            Kind::Shuffle(_) => self.shuffle_cost(node, lanes),
            Kind::Load(accessed) | Kind::Store(accessed) => {
                self.access_cost(accessed, node, lanes)?
            }
            Kind::Bail => registers + 1,
        })
    }

    /// For a product of two short integers that goes straight into a sum, if the target multiplies
    /// and adds those in pairs.
    fn paired_product_cost(&self, id: NodeId, lanes: u32) -> Option<u32> {
        let is = |node: &Node, opcode| node.operation().is_some_and(|own| own.opcode() == opcode);
        let is_short = |&operand: &NodeId| {
            let cast = self.graph.node(operand);
            let source = || self.graph.node(cast.operands[0]).ty;
            (is(cast, Opcode::SExt) && source().int_width() <= Some(16))
                || (is(cast, Opcode::ZExt) && source() == Type::I8)
        };
        let is_summed = || {
            let mut steps = self
                .graph
                .carried
                .iter()
                .map(|carried| self.graph.node(carried.next));
            steps.any(|step| is(step, Opcode::Add) && step.operands.contains(&id))
        };
        let product = self.graph.node(id);
        if !is(product, Opcode::Mul) || !product.operands.iter().all(is_short) || !is_summed() {
            return None;
        }
        self.costs
            .of_class(VectorOp::MultiplyPairs, product.ty, lanes)
    }

    fn shuffle_cost(&self, node: &Node, lanes: u32) -> u32 {
        let source_fields = self.graph.node(node.operands[0]).fields;
        let factor = source_fields.max(node.fields);
        if source_fields != node.fields {
            return node.fields * self.costs.interleave(node.ty, lanes, factor);
        }
        // Records of an odd size straddle registers.
        let sources = if factor.is_power_of_two() { 1 } else { 3 };
        sources * self.costs.permute(node.ty, lanes * factor)
    }

    /// Of making the masks among a node's operands as wide as its own lanes.
    fn mask_conversions(&self, id: NodeId, lanes: u32) -> u32 {
        let node = self.graph.node(id);
        let bits = |id: NodeId| self.f.module.bit_size(self.stored_as[id.0]) as u32;
        let is_mask = |&&operand: &&NodeId| {
            self.graph.node(operand).ty == Type::I1 && !self.is_invariant[operand.0]
        };
        let conversion =
            |&mask: &NodeId| self.costs.resize(bits(mask), bits(id), lanes * node.fields);
        node.operands
            .iter()
            .filter(is_mask)
            .filter_map(conversion)
            .sum()
    }

    fn access_cost(&self, accessed: Accessed, node: &Node, lanes: u32) -> Option<u32> {
        let costs = self.costs;
        let op = &self.memory.ops[accessed.access];
        let is_masked = node
            .operands
            .last()
            .is_some_and(|&last| self.graph.node(last).ty == Type::I1);
        let class = if op.is_store {
            VectorOp::MaskedStore
        } else {
            VectorOp::MaskedLoad
        };
        let whole = || {
            if is_masked {
                costs.of_class(class, op.ty, lanes)
            } else {
                Some(costs.registers(op.ty, lanes * node.fields))
            }
        };
        let one_by_one = lanes * (1 + costs.move_lane(op.ty));
        Some(match op.pattern {
            Pattern::Uniform => 2,
            Pattern::Consecutive | Pattern::Field { .. } => whole()?,
            Pattern::Reversed if is_masked => whole()? + 2 * costs.permute(op.ty, lanes),
            Pattern::Reversed => whole()? + costs.permute(op.ty, lanes),
            Pattern::Indices => lanes,
            Pattern::Strided => one_by_one,
            Pattern::Indexed(_) if self.has_scalar_indices(node) => one_by_one,
            Pattern::Indexed(_) => one_by_one + lanes * (1 + costs.move_lane(Type::I64)),
        })
    }

    fn has_scalar_indices(&self, access: &Node) -> bool {
        let index = self.graph.node(access.operands[access.operands.len() - 1]);
        matches!(index.kind, Kind::Load(load) if self.memory.ops[load.access].pattern == Pattern::Indices)
    }

    /// The most registers that the values of one vector of trips take up at a time.
    fn live_registers(&self, lanes: u32) -> u32 {
        let nodes = &self.graph.nodes;
        let mut last_use: Vec<usize> = (0..nodes.len()).collect();
        for (index, node) in nodes.iter().enumerate() {
            for operand in &node.operands {
                last_use[operand.0] = index;
            }
        }
        for carried in &self.graph.carried {
            last_use[carried.next.0] = nodes.len();
        }
        let mut changes = vec![0i32; nodes.len() + 1];
        for (id, node) in self.varying_nodes() {
            let registers = self.registers(id, lanes) as i32;
            let first = if matches!(node.kind, Kind::Carried(_)) {
                0
            } else {
                id.0
            };
            changes[first] += registers;
            changes[last_use[id.0]] -= registers;
        }
        let mut live = 0;
        let mut most = 0;
        for change in changes {
            live += change;
            most = most.max(live);
        }
        most as u32
    }

    /// The vectors that are loaded, stored or carried.
    fn lasting_nodes(&self) -> impl Iterator<Item = NodeId> {
        let is_whole_access = |node: &Node| match node.kind {
            Kind::Load(accessed) | Kind::Store(accessed) => {
                self.memory.ops[accessed.access].pattern != Pattern::Indices
            }
            _ => false,
        };
        let accesses = self
            .varying_nodes()
            .filter(move |(_, node)| is_whole_access(node));
        let carried = self
            .graph
            .carried
            .iter()
            .filter(|carried| !carried.is_last_only);
        accesses
            .map(|(id, _)| id)
            .chain(carried.map(|carried| carried.next))
    }

    /// How many of each of those a register holds.
    fn lanes_of_lasting_nodes(&self) -> impl Iterator<Item = u32> {
        let lanes = self
            .lasting_nodes()
            .filter_map(|id| self.costs.lane(self.stored_as[id.0]));
        lanes.map(|lane| self.costs.unit.lanes_per_register(lane).min(MAX_LANES))
    }

    pub(super) fn most_lanes(&self) -> u32 {
        self.lanes_of_lasting_nodes().max().unwrap_or(2)
    }

    fn natural_lanes(&self) -> u32 {
        self.lanes_of_lasting_nodes().min().unwrap_or(2)
    }

    /// Interleaving spreads the cost of the branch, and lets the steps of a reduction overlap.
    pub(super) fn best_interleave(&self, price: Price) -> u32 {
        let stays_in_register = |node: &&Node| {
            matches!(
                node.kind,
                Kind::Invariant(_) | Kind::InvariantLoad(_) | Kind::Induction(_)
            ) && node.ty != Type::I1
        };
        let reserved = self.graph.nodes.iter().filter(stays_in_register).count() as u32;
        let free = self.costs.unit.registers.saturating_sub(reserved);
        // The parts are not all at their widest at once.
        let by_registers = (free + free / 2) / self.live_registers(price.lanes).max(1);

        let has_chain = self
            .graph
            .carried
            .iter()
            .any(|carried| !carried.is_last_only);
        let wanted_cost = if has_chain {
            2 * INTERLEAVED_COST
        } else {
            INTERLEAVED_COST
        };
        let by_cost = wanted_cost / price.cost.max(1);

        let widest = self
            .lasting_nodes()
            .map(|id| self.registers(id, price.lanes))
            .max();
        let by_width = MAX_INTERLEAVE / widest.unwrap_or(1);
        1 << by_cost.min(by_registers).min(by_width).max(1).ilog2()
    }
}
