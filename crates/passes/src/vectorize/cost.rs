//! Chooses the number of lanes, and how many vectors go through one trip.

use planish_analysis::{Operand, Variation, VectorCosts};
use planish_ir::{Editor, Opcode, Type};
use planish_target::VectorOp;
use smallvec::SmallVec;

use super::graph::{Graph, Kind, Node, NodeId};
use super::memory::{Memory, MemoryOp, Pattern};

const MAX_LANES: u32 = 64;
const MAX_INTERLEAVE: u32 = 4;
/// Vectors are interleaved until a trip costs about this much.
const INTERLEAVED_COST: u32 = 40;
/// The counter and the branch.
const LOOP_OVERHEAD: u32 = 2;
/// A branch in the body, which is sometimes mispredicted.
const BRANCH: u32 = 2;

/// One vector loop.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stage {
    pub(super) lanes: u32,
    /// How many vectors of each kind one trip has.
    pub(super) interleave: u32,
}

impl Stage {
    /// How many trips of the old loop one trip does.
    pub(super) fn trips(self) -> u64 {
        u64::from(self.lanes * self.interleave)
    }
}

pub(super) struct Estimator<'a, 'm> {
    f: &'a Editor<'m>,
    costs: &'a VectorCosts<'m>,
    graph: &'a Graph,
    memory: &'a Memory,
    /// For each node, the type of the lanes that it takes up. A mask has those that were compared.
    stored_as: Vec<Type>,
}

impl<'a, 'm> Estimator<'a, 'm> {
    pub(super) fn new(
        f: &'a Editor<'m>,
        costs: &'a VectorCosts<'m>,
        graph: &'a Graph,
        memory: &'a Memory,
    ) -> Self {
        let mut stored_as: Vec<Type> = Vec::with_capacity(graph.nodes.len());
        for node in &graph.nodes {
            let is_mask = node.ty == Type::I1 || node.ty == Type::VOID;
            let inherited = node
                .operands
                .first()
                .map_or(Type::I32, |first| stored_as[first.0]);
            stored_as.push(if is_mask { inherited } else { node.ty });
        }
        Estimator {
            f,
            costs,
            graph,
            memory,
            stored_as,
        }
    }

    fn operands(&self, node: &Node) -> SmallVec<[Operand; 3]> {
        let describe = |&id: &NodeId| match self.graph.node(id).kind {
            Kind::Invariant(value) => Operand::uniform(self.f, value),
            _ if self.graph.is_invariant(id) => Operand {
                ty: self.graph.node(id).ty,
                variation: Variation::Uniform,
            },
            _ => Operand::varying(self.graph.node(id).ty),
        };
        node.operands.iter().map(describe).collect()
    }

    /// Of one trip of the old loop.
    pub(super) fn scalar_cost(&self) -> u32 {
        let of_node = |node: &Node| match node.kind {
            // A load extends at no cost.
            Kind::Compute(operation)
                if matches!(operation.opcode(), Opcode::ZExt | Opcode::SExt)
                    && matches!(self.graph.node(node.operands[0]).kind, Kind::Load(_)) =>
            {
                0
            }
            Kind::Compute(operation) => self.costs.scalar(operation, &self.operands(node)),
            Kind::Load(access) | Kind::Store(access) if self.memory.ops[access].is_conditional => {
                1 + BRANCH
            }
            Kind::Load(_) | Kind::Store(_) | Kind::Bail => 1,
            Kind::Invariant(_) | Kind::Induction(_) | Kind::Carried(_) | Kind::Previous(_) => 0,
        };
        // The old loop may be unrolled.
        LOOP_OVERHEAD / 2 + self.graph.nodes.iter().map(of_node).sum::<u32>()
    }

    /// Of one vector of trips; `None` if the target has no way to do them.
    pub(super) fn vector_cost(&self, lanes: u32) -> Option<u32> {
        let mut total = 0;
        for (index, node) in self.graph.nodes.iter().enumerate() {
            let registers = self.costs.registers(self.stored_as[index], lanes);
            total += match node.kind {
                _ if self.graph.is_invariant(NodeId(index)) => 0,
                Kind::Invariant(_) | Kind::Carried(_) => 0,
                Kind::Induction(_) => registers,
                Kind::Previous(_) => 2 * registers,
                Kind::Compute(operation)
                    if node.ty == Type::I1 && self.graph.node(node.operands[0]).ty == Type::I1 =>
                {
                    if operation.opcode() == Opcode::Freeze {
                        0
                    } else {
                        registers + self.mask_conversions(index, lanes)
                    }
                }
                Kind::Compute(operation) => {
                    self.costs.vector(operation, &self.operands(node), lanes)
                        + self.mask_conversions(index, lanes)
                }
                Kind::Load(access) | Kind::Store(access) => {
                    self.access_cost(&self.memory.ops[access], node, lanes)?
                        + self.mask_conversions(index, lanes)
                }
                Kind::Bail => registers + 1,
            };
        }
        let spilled = self
            .live_registers(lanes)
            .saturating_sub(self.costs.unit.registers);
        Some(total + 2 * spilled)
    }

    /// Of making the masks among a node's operands as wide as its own lanes.
    fn mask_conversions(&self, index: usize, lanes: u32) -> u32 {
        let bits = |index: usize| self.f.module.bit_size(self.stored_as[index]) as u32;
        let masks = self.graph.nodes[index]
            .operands
            .iter()
            .filter(|&&id| self.graph.node(id).ty == Type::I1 && !self.graph.is_invariant(id));
        masks
            .map(|mask| {
                self.costs
                    .resize(bits(mask.0), bits(index), lanes)
                    .unwrap_or(0)
            })
            .sum()
    }

    fn access_cost(&self, op: &MemoryOp, node: &Node, lanes: u32) -> Option<u32> {
        let costs = self.costs;
        let registers = costs.registers(op.ty, lanes);
        let is_masked = node
            .operands
            .last()
            .is_some_and(|&last| self.graph.node(last).ty == Type::I1)
            && op.is_conditional;
        let whole = match (is_masked, op.is_store) {
            (false, _) => registers,
            (true, false) => costs.of_class(VectorOp::MaskedLoad, op.ty, lanes)?,
            (true, true) => costs.of_class(VectorOp::MaskedStore, op.ty, lanes)?,
        };
        let one_by_one = lanes * (1 + costs.move_lane(op.ty));
        Some(match op.pattern {
            Pattern::Uniform => 2,
            Pattern::Consecutive => whole,
            Pattern::Reversed if is_masked => whole + 2 * costs.permute(op.ty, lanes),
            Pattern::Reversed => whole + costs.permute(op.ty, lanes),
            Pattern::Field { group, .. } => {
                let group = &self.memory.groups[group];
                let share = (registers * group.factor as u32).div_ceil(group.members.len() as u32);
                share + costs.interleave(op.ty, lanes, group.factor as u32)
            }
            Pattern::Strided => one_by_one,
            Pattern::Indexed { .. } => one_by_one + lanes * costs.move_lane(Type::I64),
        })
    }

    fn invariant_registers(&self) -> u32 {
        let nodes = self.graph.nodes.iter();
        nodes
            .filter(|node| {
                matches!(node.kind, Kind::Invariant(_) | Kind::Induction(_)) && node.ty != Type::I1
            })
            .count() as u32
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
        for (index, node) in nodes
            .iter()
            .enumerate()
            .filter(|&(index, _)| !self.graph.is_invariant(NodeId(index)))
        {
            let registers = self.costs.registers(self.stored_as[index], lanes) as i32;
            changes[if matches!(node.kind, Kind::Carried(_)) {
                0
            } else {
                index
            }] += registers;
            changes[last_use[index]] -= registers;
        }
        let mut live = 0;
        let mut most = 0;
        for change in changes {
            live += change;
            most = most.max(live);
        }
        most as u32
    }

    /// As many lanes as a register has of the narrowest type in memory.
    pub(super) fn most_lanes(&self) -> u32 {
        let in_memory = self.memory.ops.iter().map(|op| op.ty);
        let carried = self
            .graph
            .carried
            .iter()
            .map(|carried| self.graph.node(carried.next).ty);
        let lanes = in_memory
            .chain(carried)
            .filter_map(|ty| self.costs.lane(ty));
        lanes
            .map(|lane| self.costs.unit.lanes_per_register(lane))
            .max()
            .unwrap_or(2)
            .min(MAX_LANES)
    }

    /// The number of lanes up to `most` at which a trip costs least, and what a vector of them
    /// costs.
    pub(super) fn best_lanes(&self, most: u32) -> Option<(u32, u32)> {
        let widths = (1..=most.max(1).ilog2()).map(|power| 1 << power);
        let priced = widths.filter_map(|lanes| Some((lanes, self.vector_cost(lanes)?)));
        // Vectors of several registers leave more trips to the old loop, and back ends split them
        // less well.
        let per_trip = |lanes: u32, cost: u32| {
            let penalty = 3 + self.widest_registers(lanes).ilog2();
            (cost * MAX_INTERLEAVE + LOOP_OVERHEAD) * (MAX_LANES / lanes) * penalty
        };
        priced.min_by_key(|&(lanes, cost)| per_trip(lanes, cost))
    }

    /// How many registers the widest vector takes up.
    fn widest_registers(&self, lanes: u32) -> u32 {
        self.stored_as
            .iter()
            .map(|&ty| self.costs.registers(ty, lanes))
            .max()
            .unwrap_or(1)
    }

    /// Interleaving spreads the cost of the branch, and lets the steps of a reduction overlap.
    pub(super) fn best_interleave(&self, lanes: u32, cost: u32) -> u32 {
        let free = self
            .costs
            .unit
            .registers
            .saturating_sub(self.invariant_registers());
        let by_registers = free / self.live_registers(lanes).max(1);
        let has_chain = self
            .graph
            .carried
            .iter()
            .any(|carried| !carried.is_last_only);
        let wanted = if has_chain {
            2 * INTERLEAVED_COST
        } else {
            INTERLEAVED_COST
        } / cost.max(1);
        1 << wanted
            .min(by_registers)
            .min(MAX_INTERLEAVE / self.widest_registers(lanes))
            .max(1)
            .ilog2()
    }
}
