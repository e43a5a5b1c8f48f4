//! Decides whether a loop can be vectorised, and how. Nothing here changes the function.

use planish_analysis::{
    Access, Analyses, Assumptions, Dependences, Exits, Loop, LoopAccesses, NarrowCounter,
    Recurrence, TripCount, VectorCosts,
};
use planish_ir::{Editor, InstId, Opcode, Value};
use planish_transform::latch_results;
use smallvec::SmallVec;

use super::cycles::{Cycles, Induction};
use super::graph::Graph;
use super::lower::{Analysed, Lowered, lower};
use super::memory::{Memory, guess_strides};
use super::screen::Hints;
use super::stages::{Limits, Stage, choose_stages};
use super::{Refusal, because};

const MAX_ACCESSES: usize = 96;
const MAX_CHECKS: usize = 24;
/// A loop that is known to make fewer trips is not worth the set-up.
const MIN_TRIPS: u64 = 8;

pub(super) struct Plan {
    pub(super) assumptions: Assumptions,
    pub(super) exits: Exits,
    pub(super) inductions: Vec<Induction>,
    pub(super) memory: Memory,
    pub(super) dependences: Dependences,
    pub(super) graph: Graph,
    /// The vector loops, widest first.
    pub(super) stages: SmallVec<[Stage; 2]>,
    /// They are entered only for at least this many trips.
    pub(super) min_trips: u64,
    /// They do no more trips than this, or than any of the `other_limits` or the exits allow.
    pub(super) max_trips: u64,
    pub(super) other_limits: Vec<TripCount>,
    pub(super) ending: Ending,
    /// Whether they may start only once a trial of the first trip has come to the back edge.
    pub(super) needs_trial_trip: bool,
}

/// Which loop does the last trip.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    /// A vector loop, if the trips fill it.
    EitherLoop,
    OldLoop,
    /// The old loop, which must also be sure to do the whole trip after the last vector. A wide
    /// load reads into that trip's record.
    OldLoopAfterWholeTrip,
}

impl Plan {
    pub(super) fn new(
        f: &Editor,
        lp: &Loop,
        hints: Hints,
        costs: &VectorCosts,
    ) -> Result<Plan, Refusal> {
        let mut assumptions = Assumptions {
            counters_do_not_wrap: true,
            ..Assumptions::default()
        };
        let mut exits = Exits::of(f, lp, &assumptions);
        if !tests_variable_stride(f, lp, &exits) {
            require_count(&exits)?;
        }
        let accesses = accesses_of(f, lp)?;
        assumptions.guesses = guess_strides(f, lp, &accesses, &assumptions);
        if !assumptions.guesses.is_empty() {
            exits = Exits::of(f, lp, &assumptions);
        }
        require_count(&exits)?;
        let cycles = Cycles::find(f, lp, &assumptions)?;
        let mut memory = Memory::new(f, lp, &accesses, &assumptions, costs)?;
        let facts = f.facts();
        let start = f.terminator(lp.preheader);
        let most_trips = exits.most_trips(lp, |count| count.upper_bound(f, &facts, start));
        let results = lane_results(f, lp, &assumptions, &exits, &cycles);
        let analysed = Analysed {
            f,
            lp,
            assumptions: &assumptions,
            exits: &exits,
            cycles: &cycles,
            costs,
            most_trips,
        };
        let (lowered, dependences) = lower_in_order(
            analysed,
            &mut memory,
            results.as_deref().unwrap_or_default(),
        )?;

        let ending = if memory.groups.iter().any(|group| group.reads_past_end) {
            Ending::OldLoopAfterWholeTrip
        } else if results.is_some() && !lowered.graph.has_bail() {
            Ending::EitherLoop
        } else {
            Ending::OldLoop
        };
        let max_trips = lowered
            .max_trips
            .min(longest_checked_span(&dependences, most_trips));
        let limits = Limits {
            most_trips: most_trips.min(max_trips),
            exact_trips: exact_trips(lp, &exits).filter(|_| ending == Ending::EitherLoop),
            dependences: &dependences,
        };
        // Four trips may be one vector, with none left over.
        let is_short = limits.most_trips < MIN_TRIPS && limits.most_trips != MIN_TRIPS / 2;
        if is_short && !hints.is_forced {
            return Err(because!("it makes few trips"));
        }
        let chosen = choose_stages(analysed, &memory, lowered.graph, hints, limits)?;

        let mut other_limits = lowered.limits;
        for counter in narrow_counters(&exits, &memory) {
            other_limits.push(TripCount::of_counter(f, lp, counter, &assumptions));
        }
        Ok(Plan {
            assumptions,
            exits,
            inductions: cycles.inductions,
            memory,
            dependences,
            graph: chosen.graph,
            stages: chosen.stages,
            min_trips: chosen.min_trips,
            max_trips,
            other_limits,
            ending,
            needs_trial_trip: lowered.needs_trial_trip,
        })
    }

    /// Whether the main vector loop loads just what its trip before has stored.
    pub(super) fn reloads_last_vector(&self) -> bool {
        self.dependences.forwarded.contains(&self.stages[0].trips())
    }
}

fn require_count(exits: &Exits) -> Result<(), Refusal> {
    if exits.has_others || exits.counted.is_empty() {
        return Err(because!("its trips cannot be counted"));
    }
    Ok(())
}

/// Whether an exit could be counted once a stride has been guessed, as in `i < n; i += step`.
fn tests_variable_stride(f: &Editor, lp: &Loop, exits: &Exits) -> bool {
    let comparisons = exits
        .unknown
        .iter()
        .filter_map(|test| test.comparison(f, lp));
    comparisons
        .filter_map(|comparison| Recurrence::of(f, lp, comparison.lhs))
        .any(|counter| counter.constant_stride().is_none())
}

fn accesses_of(f: &Editor, lp: &Loop) -> Result<Vec<InstId>, Refusal> {
    let is_access = |&inst: &InstId| matches!(f.opcode(inst), Opcode::Load | Opcode::Store);
    let accesses: Vec<InstId> = lp.insts(f).filter(is_access).collect();
    if accesses.len() > MAX_ACCESSES {
        return Err(because!("it has too many loads and stores"));
    }
    Ok(accesses)
}

fn exact_trips(lp: &Loop, exits: &Exits) -> Option<u64> {
    let trips = exits.most_trips(lp, |count| count.constant().unwrap_or(u64::MAX));
    (exits.counted.len() == 1 && trips != u64::MAX).then_some(trips)
}

/// Lists the operations in an order that the dependences allow. Accesses that are done as one have
/// to move, so they stay apart if that fails.
fn lower_in_order(
    analysed: Analysed,
    memory: &mut Memory,
    results: &[Value],
) -> Result<(Lowered, Dependences), Refusal> {
    let attempt = |memory: &Memory| {
        let lowered = lower(analysed, memory, results)?;
        let dependences = find_dependences(analysed.f, analysed.lp, memory, &lowered)?;
        Ok((lowered, dependences))
    };
    let has_joint_accesses = memory.join_accesses(analysed.f, analysed.lp, analysed.exits);
    let outcome = attempt(memory);
    if outcome.is_err() && has_joint_accesses {
        memory.separate_accesses();
        return attempt(memory);
    }
    outcome
}

/// A limit on the trips, so that the bytes which a check compares are a number that does not wrap.
fn longest_checked_span(dependences: &Dependences, most_trips: u64) -> u64 {
    let by_extent = dependences
        .checks
        .iter()
        .filter(|check| check.unsafe_distances(2).is_none());
    let limits = by_extent.map(|check| {
        let stride = check
            .first
            .stride
            .unsigned_abs()
            .max(check.second.stride.unsigned_abs());
        (1 << (check.first.start.width() - 2)) / stride.max(1)
    });
    limits
        .filter(|&limit| limit < most_trips)
        .min()
        .unwrap_or(u64::MAX)
}

/// The values after the loop that have to be taken from a last lane; `None` if the vector loops
/// cannot do the last trip.
fn lane_results(
    f: &Editor,
    lp: &Loop,
    assumptions: &Assumptions,
    exits: &Exits,
    cycles: &Cycles,
) -> Option<Vec<Value>> {
    if !exits.is_predictable(lp.latch) || !exits.unknown.is_empty() {
        return None;
    }
    let is_next_value = |value: Value| f.phis(lp.header).any(|phi| lp.next_value(f, phi) == value);
    // Before the loop is closed, its results may also be used directly.
    let direct = lp
        .insts(f)
        .filter(|&inst| lp.later_uses(f, inst).next().is_some())
        .map(Value::from);
    let mut results = Vec::new();
    for value in latch_results(f, lp).into_iter().chain(direct) {
        if lp.is_invariant(f, value) || formula(f, lp, assumptions, value).is_some() {
            continue;
        }
        let is_partial = value
            .as_local()
            .is_some_and(|inst| cycles.partial.contains(&inst));
        if is_partial && !is_next_value(value) {
            return None;
        }
        results.push(value);
    }
    Some(results)
}

/// The recurrence of a value, if it holds however often a counter wraps.
pub(super) fn formula(
    f: &Editor,
    lp: &Loop,
    assumptions: &Assumptions,
    value: Value,
) -> Option<Recurrence> {
    let assumptions = Assumptions {
        counters_do_not_wrap: false,
        ..assumptions.clone()
    };
    Recurrence::assuming(f, lp, value, &assumptions)
}

fn narrow_counters(exits: &Exits, memory: &Memory) -> SmallVec<[NarrowCounter; 2]> {
    let in_tests = exits.counted.iter().flat_map(|exit| &exit.count.counters);
    let addresses = memory.ops.iter().flat_map(|op| &op.address);
    let mut counters = SmallVec::new();
    for &counter in in_tests.chain(addresses.flat_map(|address| &address.counters)) {
        if !counters.contains(&counter) {
            counters.push(counter);
        }
    }
    counters
}

fn find_dependences(
    f: &Editor,
    lp: &Loop,
    memory: &Memory,
    lowered: &Lowered,
) -> Result<Dependences, Refusal> {
    if !memory.has_stores() {
        return Ok(Dependences::default());
    }
    let describe = |index: usize| {
        let op = &memory.ops[index];
        Access {
            inst: op.inst,
            size: op.size as u64,
            address: op.address.clone(),
            old_position: index as u32,
            new_position: lowered.positions[index],
        }
    };
    let accesses: Vec<Access> = (0..memory.ops.len()).map(describe).collect();
    let summary = LoopAccesses::new(f, lp, f.aliases());
    let dependences = Dependences::of(f, lp, &summary, &accesses).map_err(|_| {
        because!("a trip may touch what an earlier one has, and one of them stores")
    })?;
    if dependences.checks.len() > MAX_CHECKS {
        return Err(because!("too many of its arrays may overlap"));
    }
    Ok(dependences)
}
