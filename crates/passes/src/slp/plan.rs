//! Turns a graph into steps, prunes what does not pay, and decides whether the rest does.

use planish_analysis::{AccessGroup, Analyses, Fit, can_group_both, may_narrow, narrow_lanes};
use planish_ir::{Code, Editor, Opcode, Value};

use super::cost::Estimator;
use super::graph::{Ending, Graph, Kind, Node};
use super::lower::{lower, schedule};
use super::scalars::Scalars;
use super::steps::{Action, Step, without_unused};
use super::{Context, Refusal, because};

/// How many instructions a plan must save.
const MIN_GAIN: i64 = 1;
/// Pairs of integers are mostly the fields of records, which other code writes one by one.
const MIN_GAIN_OF_INTEGER_PAIRS: i64 = 3;
const MIN_GAIN_OF_FLOAT_PAIRS: i64 = 2;

pub(super) struct Plan {
    pub(super) graph: Graph,
    /// The nodes that are used.
    order: Vec<usize>,
    pub(super) scalars: Scalars,
    pub(super) steps: Vec<Step>,
    /// By node.
    costs: Vec<i64>,
    pub(super) gain: i64,
}

impl Plan {
    pub(super) fn new(f: &Editor, context: &Context, mut graph: Graph) -> Result<Plan, Refusal> {
        graph.add_gathered_loads(f, context);
        let mut plan = Plan::lowered(f, context, graph);
        let wasteful = plan.wasteful_nodes(f, context);
        if !wasteful.is_empty() {
            let pruned = plan.without(f, context, &wasteful);
            if pruned.gain > plan.gain {
                plan = pruned;
            }
        }
        plan.check_gain(f, context)?;

        let estimator = plan.estimator(f, context);
        let stalls = |&id: &usize| matches!(&plan.graph.nodes[id].kind, Kind::Load(loads) if estimator.waits_for_stores(loads));
        let stalled: Vec<usize> = plan.order.iter().copied().filter(stalls).collect();
        if !stalled.is_empty() {
            plan = plan.without(f, context, &stalled);
            plan.check_gain(f, context).or(Err(because!(
                "a vector load would wait for narrower stores"
            )))?;
        }
        if plan.estimator(f, context).has_slow_chain(&plan.steps) {
            return Err(because!(
                "the vectors would wait for each other longer than the scalars do"
            ));
        }
        if !plan.keeps_dependences(f, context) {
            return Err(because!("a load would pass a store to the same memory"));
        }
        Ok(plan)
    }

    fn lowered(f: &Editor, context: &Context, graph: Graph) -> Plan {
        let order = schedule(f, &graph);
        let scalars = Scalars::of(f, &graph, &order);
        let estimator = Estimator {
            f,
            context,
            graph: &graph,
            scalars: &scalars,
        };
        let mut steps = lower(f, context, &graph, &order, &scalars);
        let mut costs = estimator.by_node(&steps);
        if may_narrow(&steps) {
            let narrow = narrowed(f, &graph, &steps);
            let narrow_costs = estimator.by_node(&narrow);
            if narrow_costs.iter().sum::<i64>() < costs.iter().sum() {
                steps = narrow;
                costs = narrow_costs;
            }
        }
        let gain = -costs.iter().sum::<i64>();
        Plan {
            graph,
            order,
            scalars,
            steps,
            costs,
            gain,
        }
    }

    fn without(&self, f: &Editor, context: &Context, nodes: &[usize]) -> Plan {
        let mut graph = self.graph.clone();
        for &id in nodes {
            graph.prune(f, id);
        }
        Plan::lowered(f, context, graph)
    }

    fn estimator<'a, 'm>(
        &'a self,
        f: &'a Editor<'m>,
        context: &'a Context<'a, 'm>,
    ) -> Estimator<'a, 'm> {
        Estimator {
            f,
            context,
            graph: &self.graph,
            scalars: &self.scalars,
        }
    }

    fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.order.iter().map(|&id| &self.graph.nodes[id])
    }

    /// The nodes that, with their share of their inputs, cost more than gathering their scalars.
    fn wasteful_nodes(&self, f: &Editor, context: &Context) -> Vec<usize> {
        let estimator = self.estimator(f, context);
        let mut user_counts = vec![0; self.graph.nodes.len()];
        for input in self.order.iter().flat_map(|&id| self.graph.inputs(f, id)) {
            user_counts[input] += 1;
        }
        let mut totals = self.costs.clone();
        let mut wasteful = Vec::new();
        for &id in &self.order {
            let node = &self.graph.nodes[id];
            let shares: i64 = self
                .graph
                .inputs(f, id)
                .iter()
                .map(|&input| totals[input] / user_counts[input])
                .sum();
            totals[id] += shares;
            let is_optional =
                !node.is_gather() && user_counts[id] == 1 && !self.graph.roots.contains(&id);
            if is_optional && totals[id] > estimator.of_gathering(node) {
                totals[id] = estimator.of_gathering(node);
                wasteful.push(id);
            }
        }
        wasteful
    }

    /// The gain must be there in the innermost loop that changes.
    fn check_gain(&self, f: &Editor, context: &Context) -> Result<(), Refusal> {
        let estimator = self.estimator(f, context);
        let vectors = self.nodes().filter(|node| !node.is_gather());
        let weight = vectors
            .map(|node| estimator.weight(f.block_of(node.anchor)))
            .max();
        let computes_floats =
            |step: &Step| step.ty.is_float() && matches!(step.action, Action::Compute(_));
        let least = match self.graph.nodes[self.graph.roots[0]].lanes.len() {
            2 if self.steps.iter().any(computes_floats) => MIN_GAIN_OF_FLOAT_PAIRS,
            2 => MIN_GAIN_OF_INTEGER_PAIRS,
            _ => MIN_GAIN,
        };
        if self.gain < least * weight.unwrap_or(1) {
            return Err(because!("it would not be faster"));
        }
        Ok(())
    }

    fn keeps_dependences(&self, f: &Editor, context: &Context) -> bool {
        let can_join_stores = |loads: &AccessGroup| {
            self.graph
                .roots
                .iter()
                .all(|&root| match &self.graph.nodes[root].kind {
                    Kind::Store(stores) => can_group_both(f, context.places, loads, stores),
                    _ => true,
                })
        };
        self.nodes().all(|node| {
            if let Kind::Load(loads) = &node.kind {
                can_join_stores(loads)
            } else {
                true
            }
        })
    }
}

/// A step has lanes of its node, and others that nothing reads.
fn narrowed(f: &Editor, graph: &Graph, steps: &[Step]) -> Vec<Step> {
    let facts = f.facts();
    let mut by_node: Vec<Option<Fit>> = vec![None; graph.nodes.len()];
    let fit_of_node = |node: &Node| {
        let of_lane = |&lane: &Value| {
            Fit::new(
                f.ty(lane),
                facts.known(f, lane, f.as_inst(lane).unwrap_or(node.anchor)),
            )
        };
        node.lanes
            .iter()
            .map(of_lane)
            .reduce(Fit::union)
            .expect("a lane")
    };
    // Back ends multiply and add pairs of lanes at once, if the products are as wide as their sum.
    let is_summed_product = |step: &Step, id| {
        matches!(step.action, Action::Compute(operation) if operation.opcode() == Opcode::Mul)
            && matches!(&graph.ending, Ending::Reduction(sum) if sum.operation.opcode() == Opcode::Add)
            && graph.roots.contains(&id)
    };
    let fit_of_step = |step: &Step| match step.node {
        Some(id) if step.ty.is_int() && !is_summed_product(step, id) => {
            *by_node[id].get_or_insert_with(|| fit_of_node(&graph.nodes[id]))
        }
        _ => Fit::new(step.ty, None),
    };
    let fits: Vec<Fit> = steps.iter().map(fit_of_step).collect();
    without_unused(narrow_lanes(f, steps, &fits, &mut []))
}
