//! What a plan costs and saves, in simple instructions, weighted by the depth of their loops.

use planish_analysis::{LaneOperation, Operand};
use planish_ir::{BlockId, Code, Editor, HashSet, InstId, Opcode, Type, Use};
use smallvec::SmallVec;

use super::Context;
use super::graph::{Ending, Graph, Node};
use super::likeness::as_extracted;
use super::scalars::{Fate, Scalars, is_extended_load};
use super::steps::{Action, Step};

/// A loop is taken to run this many times.
const TRIPS: i64 = 8;
const MAX_DEPTH: u32 = 8;
/// Of testing all lanes of a mask.
const TEST_MASK: u32 = 2;

pub(super) struct Estimator<'a, 'm> {
    pub(super) f: &'a Editor<'m>,
    pub(super) context: &'a Context<'a, 'm>,
    pub(super) graph: &'a Graph,
    pub(super) scalars: &'a Scalars,
}

impl Estimator<'_, '_> {
    pub(super) fn weight(&self, block: BlockId) -> i64 {
        TRIPS.pow(self.context.forest.depth(block).min(MAX_DEPTH))
    }

    fn weighted(&self, cost: u32, at: InstId) -> i64 {
        i64::from(cost) * self.weight(self.f.block_of(at))
    }

    /// For each node, what its steps cost, less what its scalars did.
    pub(super) fn by_node(&self, steps: &[Step]) -> Vec<i64> {
        let f = self.f;
        let mut costs = vec![0; self.graph.nodes.len()];
        for step in steps {
            costs[step.node.unwrap_or(self.graph.roots[0])] +=
                self.weighted(self.of_step(steps, step), step.before);
        }
        for scalar in self
            .scalars
            .all
            .iter()
            .filter(|scalar| scalar.fate != Fate::Kept)
        {
            costs[scalar.home.node] -= self.weighted(self.of_scalar(scalar.inst), scalar.inst);
            // An extraction sinks to its users.
            if let Some(weight) = scalar
                .uses
                .iter()
                .map(|&site| self.weight_of_use(site))
                .max()
            {
                let cost = self
                    .context
                    .costs
                    .move_lane_at(f.op(scalar.inst).ty, scalar.home.lane);
                costs[scalar.home.node] +=
                    i64::from(cost) * weight.min(self.weight(f.block_of(scalar.inst)));
            }
        }
        for &inst in self.graph.ending.replaced() {
            costs[self.graph.roots[0]] -= self.weighted(self.of_scalar(inst), inst);
        }
        let mut seen = HashSet::default();
        let reusing = steps
            .iter()
            .filter(|step| matches!(step.action, Action::Existing(_)));
        for gather in reusing.filter_map(|step| step.node) {
            let lanes = self.graph.nodes[gather].lanes.iter();
            for extraction in lanes.filter_map(|&lane| f.defined_by(lane, Opcode::ExtractElement)) {
                if seen.insert(extraction)
                    && f.users(extraction).all(|user| self.scalars.goes(user))
                {
                    costs[gather] -= self.weighted(self.of_scalar(extraction), extraction);
                }
            }
        }
        costs
    }

    fn weight_of_use(&self, site: Use) -> i64 {
        self.weight(self.f.block_of_use(site))
            .min(self.weight(self.f.block_of(site.user)))
    }

    /// Of inserting each lane of a node.
    pub(super) fn of_gathering(&self, node: &Node) -> i64 {
        let ty = node.ty(self.f);
        let lanes =
            (0..node.lanes.len() as u32).map(|lane| self.context.costs.move_lane_at(ty, lane));
        self.weighted(lanes.sum(), node.anchor)
    }

    pub(super) fn of_scalar(&self, inst: InstId) -> u32 {
        let (f, costs) = (self.f, &self.context.costs);
        match f.opcode(inst) {
            Opcode::Phi => 0,
            Opcode::InsertElement => {
                let lane = f.module.as_u64(f.operand(inst, 2)).unwrap_or(1);
                costs.move_lane_at(f.ty(f.operand(inst, 1)), lane as u32)
            }
            _ if is_extended_load(f, inst) => 0,
            _ if let Some((_, lane)) = as_extracted(f, inst.into()) => {
                costs.move_lane_at(f.op(inst).ty, lane)
            }
            _ => LaneOperation::of(f, inst).map_or(1, |(operation, operands)| {
                let operands: SmallVec<[Operand; 3]> = operands
                    .iter()
                    .map(|&value| Operand::uniform(f, value))
                    .collect();
                costs.scalar(operation, &operands)
            }),
        }
    }

    pub(super) fn operands_of(&self, steps: &[Step], step: &Step) -> SmallVec<[Operand; 3]> {
        let module = self.f.module;
        let describe = |operand: &Step| match operand.action {
            Action::Splat(value) => Operand::uniform(self.f, value),
            Action::Constant(value) if module.as_splat_int(value).is_some() => {
                Operand::uniform(self.f, module.member(value, 0).expect("a lane"))
            }
            _ => Operand::varying(operand.ty),
        };
        step.operands
            .iter()
            .map(|operand| describe(&steps[operand.0]))
            .collect()
    }

    pub(super) fn of_step(&self, steps: &[Step], step: &Step) -> u32 {
        let costs = &self.context.costs;
        let first = || &steps[step.operands[0].0];
        match &step.action {
            Action::Existing(_)
            | Action::Phi
            | Action::Incoming { .. }
            | Action::Extract { .. } => 0,
            // A scalar instruction holds an integer itself, but a vector is loaded.
            Action::Constant(value) => {
                let is_free = step.ty.is_float()
                    || value.is_undef_or_poison()
                    || self.f.module.is_zero(*value);
                if is_free { 0 } else { 1 }
            }
            Action::Splat(_) => costs.splat(step.ty),
            Action::Insert { lane, .. } => match first().action {
                Action::Constant(start) if start.is_poison() => costs.move_lane_at(step.ty, *lane),
                _ => costs.move_lane(step.ty),
            },
            Action::Shuffle(mask) => costs.shuffle(step.ty, first().lanes, mask),
            Action::Compute(operation) => {
                costs.vector(*operation, &self.operands_of(steps, step), step.lanes)
            }
            Action::Load => costs.registers(step.ty, step.lanes),
            Action::Store => costs.registers(first().ty, step.lanes),
            Action::End => self.of_ending(step.lanes),
        }
    }

    fn of_ending(&self, lanes: u32) -> u32 {
        let Ending::Reduction(reduction) = &self.graph.ending else {
            return 0;
        };
        let (costs, operation) = (&self.context.costs, reduction.operation);
        let is_mask = operation.result() == Type::I1
            && matches!(operation.opcode(), Opcode::And | Opcode::Or);
        let across = if is_mask {
            TEST_MASK
        } else {
            costs.reduce(operation, lanes)
        };
        across + reduction.rest.len() as u32 * self.of_scalar(reduction.links[0])
    }
}
