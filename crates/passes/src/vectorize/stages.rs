//! Chooses the vector loops that go before the old one: a main loop, and perhaps a narrower one for
//! what that leaves.

use planish_analysis::Dependences;
use smallvec::SmallVec;

use super::cost::{Estimator, Price};
use super::graph::Graph;
use super::lower::Analysed;
use super::memory::Memory;
use super::screen::Hints;
use super::{Refusal, because, records, small_sums};

/// What one run-time check costs, in simple instructions.
const CHECK_COST: u64 = 4;
/// A load of what was stored this many vector trips earlier no longer waits for that store.
const FORWARDING_WINDOW: u64 = 8;
/// The loop for the rest has at least this many lanes, and does at most that many trips.
const MIN_LANES_FOR_REST: u32 = 4;
const MAX_TRIPS_FOR_REST: u32 = 8;

/// One vector loop.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stage {
    pub(super) lanes: u32,
    /// How many vectors of each kind one trip has.
    pub(super) interleave: u32,
    /// After how many trips of the old loop it has to add up its narrow sums and start again.
    pub(super) batch: Option<u64>,
}

impl Stage {
    /// How many trips of the old loop one trip does.
    pub(super) fn trips(self) -> u64 {
        u64::from(self.lanes * self.interleave)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Limits<'a> {
    pub(super) most_trips: u64,
    /// The number of trips that the vector loops are offered, if that is a constant.
    pub(super) exact_trips: Option<u64>,
    pub(super) dependences: &'a Dependences,
}

pub(super) struct Stages {
    pub(super) graph: Graph,
    pub(super) stages: SmallVec<[Stage; 2]>,
    pub(super) min_trips: u64,
}

struct Chooser<'a, 'm> {
    analysed: Analysed<'a, 'm>,
    memory: &'a Memory,
    hints: Hints,
    limits: Limits<'a>,
}

struct PricedGraph {
    graph: Graph,
    price: Price,
}

pub(super) fn choose_stages(
    analysed: Analysed,
    memory: &Memory,
    graph: Graph,
    hints: Hints,
    limits: Limits,
) -> Result<Stages, Refusal> {
    let chooser = Chooser {
        analysed,
        memory,
        hints,
        limits,
    };
    let scalar_cost = chooser.estimator(&graph).scalar_cost();
    let PricedGraph { graph, price } = chooser
        .cheapest_form(graph)
        .ok_or(because!("the target has no suitable vector instructions"))?;
    let gain = price.gain_over(scalar_cost);
    if gain == 0 && !hints.is_forced {
        return Err(because!("it would not be faster"));
    }
    let main = chooser.main_stage(&graph, price);
    let mut stages = SmallVec::<[Stage; 2]>::from_slice(&[main]);
    stages.extend(chooser.stage_for_rest(&graph, main, scalar_cost));

    let mut min_trips = stages[stages.len() - 1].trips();
    if !hints.is_forced {
        let set_up = CHECK_COST * limits.dependences.checks.len() as u64;
        min_trips = min_trips.max(set_up * u64::from(price.lanes) / u64::from(gain));
    }
    if min_trips > limits.most_trips {
        return Err(because!("it makes few trips"));
    }
    Ok(Stages {
        graph,
        stages,
        min_trips,
    })
}

impl<'a, 'm> Chooser<'a, 'm> {
    fn estimator<'g>(&'g self, graph: &'g Graph) -> Estimator<'g, 'm> {
        Estimator::new(self.analysed.f, self.analysed.costs, graph, self.memory)
    }

    /// How many trips may run together.
    fn most_at_once(&self) -> u64 {
        self.limits
            .dependences
            .max_trips
            .unwrap_or(u64::MAX)
            .min(self.limits.most_trips)
    }

    /// Tries the other graphs that give the same results.
    fn cheapest_form(&self, graph: Graph) -> Option<PricedGraph> {
        let Analysed { f, lp, .. } = self.analysed;
        let price = self.best_price(&graph)?;
        let with_small_sums = small_sums::in_narrow_lanes(f, lp, &graph);
        let narrowed = with_small_sums
            .iter()
            .chain([&graph])
            .filter_map(|graph| graph.narrowed(f, lp));
        let narrowed: Vec<Graph> = narrowed.collect();
        let mut best = PricedGraph { graph, price };
        for graph in narrowed {
            self.keep_cheaper(&mut best, graph);
        }
        if let Some(graph) = records::computed_whole(&best.graph) {
            self.keep_cheaper(&mut best, graph);
        }
        Some(best)
    }

    fn keep_cheaper(&self, best: &mut PricedGraph, graph: Graph) {
        if let Some(price) = self.best_price(&graph)
            && price.rank <= best.price.rank
        {
            *best = PricedGraph { graph, price };
        }
    }

    fn best_price(&self, graph: &Graph) -> Option<Price> {
        let estimator = self.estimator(graph);
        let most_at_once = self.most_at_once();
        if let Some(lanes) = self
            .hints
            .lanes
            .filter(|&lanes| u64::from(lanes) <= most_at_once)
        {
            return Some(estimator.price(lanes).unwrap_or(Price::lane_by_lane(lanes)));
        }
        let most = u64::from(estimator.most_lanes()).min(most_at_once);
        let mut most = 1 << most.max(1).ilog2();
        let fewest = if self.hints.is_forced { 2 } else { 1 };
        while most > fewest && self.stalls(most) {
            most /= 2;
        }
        estimator.best_price(most)
    }

    /// A load that straddles two recent stores has to wait until they reach the cache.
    fn stalls(&self, lanes: u32) -> bool {
        let lanes = u64::from(lanes);
        let mut distances = self.limits.dependences.forwarded.iter();
        distances.any(|&trips| trips % lanes != 0 && trips < FORWARDING_WINDOW * lanes)
    }

    fn main_stage(&self, graph: &Graph, price: Price) -> Stage {
        let lanes = price.lanes;
        let wanted = self
            .hints
            .interleave
            .unwrap_or_else(|| self.estimator(graph).best_interleave(price));
        let allowed = u64::from(wanted).min(self.most_at_once() / u64::from(lanes));
        let interleave = 1 << allowed.max(1).ilog2();
        let stage = Stage {
            lanes,
            interleave,
            batch: None,
        };
        // The interleaved sums are added to each other before they are extended.
        let batch = graph
            .max_additions
            .map(|additions| additions / u64::from(interleave) * stage.trips());
        Stage {
            batch: batch.filter(|&batch| batch < self.limits.most_trips),
            ..stage
        }
    }

    fn stage_for_rest(&self, graph: &Graph, main: Stage, scalar_cost: u32) -> Option<Stage> {
        let lanes = (main.trips() as u32 / MAX_TRIPS_FOR_REST)
            .max(MIN_LANES_FOR_REST)
            .min(main.lanes);
        let most_left = self
            .limits
            .exact_trips
            .map_or(main.trips(), |trips| trips % main.trips());
        let has_work = main.trips() >= 4 * u64::from(lanes) && most_left >= lanes.into();
        if self.hints.lanes.is_some() || !has_work {
            return None;
        }
        let price = self.estimator(graph).price(lanes)?;
        (price.gain_over(scalar_cost) > 0).then_some(Stage {
            lanes,
            interleave: 1,
            batch: None,
        })
    }
}
