//! Tries the seeds of some groups, one width at a time, alone and together.

use planish_ir::{BlockId, Editor, HashMap, HashSet};

use super::graph::Graph;
use super::plan::Plan;
use super::seeds::{Group, Seed};
use super::{Context, Refusal, emit, widths};

/// How many seeds one graph may have.
const MAX_SEEDS: usize = 32;
/// How many seeds that share nothing with a graph are tried before the search for more ends.
const MAX_UNRELATED: usize = 3;

/// Tries wide vectors first, and narrower ones on what is left. The groups of a block are together.
pub(super) fn vectorize_groups(f: &mut Editor, context: &Context, groups: &[Group]) {
    let mut refusals = Vec::new();
    for width in widths() {
        let seeds: Vec<Seed> = groups
            .iter()
            .flat_map(|group| group.seeds(f, context, width))
            .collect();
        let mut round = Round::new(f, &seeds);
        for (index, seed) in seeds.iter().enumerate() {
            if !seed.is_intact(f) {
                continue;
            }
            match round.plan(f, context, index) {
                Ok(plan) => {
                    f.announce(seed.site(), seed.announcement());
                    emit::apply(f, &plan);
                }
                Err(refusal) if f.wants_remarks() => refusals.push((seed.site(), refusal)),
                Err(_) => {}
            }
        }
    }
    let mut remarked = HashSet::default();
    for (inst, refusal) in refusals {
        if f.is_placed(inst) && remarked.insert(inst) {
            f.remark(inst, refusal);
        }
    }
}

/// The seeds of one width.
struct Round<'a> {
    seeds: &'a [Seed],
    /// Where the seeds of each block start.
    starts: HashMap<BlockId, usize>,
    /// Whether each has been in a graph with others.
    was_joined: Vec<bool>,
}

impl<'a> Round<'a> {
    fn new(f: &Editor, seeds: &'a [Seed]) -> Round<'a> {
        let by_block = seeds
            .iter()
            .enumerate()
            .rev()
            .map(|(index, seed)| (f.block_of(seed.site()), index));
        Round {
            seeds,
            starts: by_block.collect(),
            was_joined: vec![false; seeds.len()],
        }
    }

    /// The better of two plans: for a seed alone, and with those that share its work.
    fn plan(&mut self, f: &Editor, context: &Context, index: usize) -> Result<Plan, Refusal> {
        let graph = Graph::of(f, context, &self.seeds[index])?;
        let joint = if self.was_joined[index] {
            None
        } else {
            self.joint_graph(f, context, &graph, index)
        };
        let alone = Plan::new(f, context, graph);
        match (alone, joint.map(|graph| Plan::new(f, context, graph))) {
            (Ok(alone), Some(Ok(joint))) if alone.gain > joint.gain => Ok(alone),
            (_, Some(Ok(joint))) => Ok(joint),
            (alone, _) => alone,
        }
    }

    /// Adds the later seeds, in the blocks that a graph reaches, that share values with it. The rows
    /// of a matrix may pay for their loads and shuffles only together.
    fn joint_graph(
        &mut self,
        f: &Editor,
        context: &Context,
        graph: &Graph,
        own: usize,
    ) -> Option<Graph> {
        if !graph.has_loose_ends(f) {
            return None;
        }
        let mut joint: Option<Graph> = None;
        let mut count = 1;
        for block in graph.blocks(f) {
            let Some(&start) = self.starts.get(&block) else {
                continue;
            };
            let mut unrelated = 0;
            let first = if block == f.block_of(self.seeds[own].site()) {
                own + 1
            } else {
                start
            };
            for (index, seed) in self
                .seeds
                .iter()
                .enumerate()
                .skip(first)
                .take(2 * MAX_SEEDS)
            {
                if !seed.is_intact(f) {
                    continue;
                }
                if f.block_of(seed.site()) != block
                    || count == MAX_SEEDS
                    || unrelated == MAX_UNRELATED
                {
                    break;
                }
                let so_far = joint.as_ref().unwrap_or(graph);
                if !Graph::of(f, context, seed)
                    .is_ok_and(|other| so_far.shares_with(f, context, &other))
                {
                    unrelated += 1;
                } else if joint
                    .get_or_insert_with(|| graph.clone())
                    .add(f, context, seed)
                    .is_ok()
                {
                    self.was_joined[index] = true;
                    count += 1;
                }
            }
        }
        joint
    }
}
