//! Decides whether a loop can be vectorised, and how. Nothing here changes the function.

use planish_analysis::{
    Access, Analyses, Assumptions, Dependences, Exits, LaneOperation, Loop, LoopAccesses,
    NarrowCounter, Recurrence, VectorCosts,
};
use planish_ir::{Attr, Code, Editor, InstId, Intrinsic, Opcode, Value};
use planish_transform::latch_results;
use smallvec::SmallVec;

use super::cost::{Estimator, Stage};
use super::cycles::Cycles;
use super::graph::Graph;
use super::lower::{Lowered, Parts, lower};
use super::memory::{Memory, guess_strides};
use super::{Policy, Refusal, because};

const MAX_INSTRUCTIONS: usize = 600;
const MAX_ACCESSES: usize = 96;
const MAX_CHECKS: usize = 24;
/// A loop that is known to make fewer trips is not worth the set-up.
const MIN_TRIPS: u64 = 8;
/// What one run-time check costs, in simple instructions.
const CHECK_COST: u64 = 4;
/// A load of what was stored this many vector trips earlier no longer waits for that store.
const FORWARDING_WINDOW: u64 = 8;

/// What a loop's properties ask for.
#[derive(Clone, Copy)]
pub(super) struct Hints {
    is_forced: bool,
    lanes: Option<u32>,
    interleave: Option<u32>,
}

pub(super) struct Plan {
    pub(super) assumptions: Assumptions,
    pub(super) exits: Exits,
    pub(super) counters: SmallVec<[NarrowCounter; 2]>,
    pub(super) inductions: Vec<(InstId, Recurrence)>,
    pub(super) memory: Memory,
    pub(super) dependences: Dependences,
    pub(super) graph: Graph,
    /// By access: whether it is done on trips that would not have done it.
    pub(super) speculated: Vec<bool>,
    /// The vector loops, widest first.
    pub(super) stages: SmallVec<[Stage; 2]>,
    /// They are entered only for at least this many trips, and do no more than that.
    pub(super) min_trips: u64,
    pub(super) max_trips: u64,
    /// Whether they may do the loop's last trip.
    pub(super) ends_at_latch: bool,
    /// Whether the old loop must be sure to do one whole trip after them.
    pub(super) spares_a_trip: bool,
}

impl Hints {
    fn of(f: &Editor, lp: &Loop, policy: Policy) -> Result<Hints, Refusal> {
        let number = |name| lp.number_property(f, name);
        let power_of_two =
            |number: u64| (number.is_power_of_two() && number <= 64).then_some(number as u32);
        let enable = number("llvm.loop.vectorize.enable");
        let lanes = number("llvm.loop.vectorize.width").and_then(power_of_two);
        let is_forced = enable.is_some_and(|enable| enable != 0) || lanes > Some(1);
        if number("llvm.loop.isvectorized") == Some(1) {
            return Err(because!(
                "it is the result of vectorising, or what is left after it"
            ));
        }
        let is_off = !policy.vectorizes || lp.property(f, "llvm.loop.disable_nonforced").is_some();
        if enable == Some(0) || lanes == Some(1) || (is_off && !is_forced) {
            return Err(because!("vectorising is turned off for it"));
        }
        let interleave = number("llvm.loop.interleave.count")
            .and_then(power_of_two)
            .map(|count| count.min(16));
        Ok(Hints {
            is_forced,
            lanes,
            interleave: if policy.interleaves {
                interleave
            } else {
                interleave.or(Some(1))
            },
        })
    }
}

/// The cheap tests, which turn down most loops.
pub(super) fn screen(f: &Editor, lp: &Loop, policy: Policy) -> Result<Hints, Refusal> {
    for (count, inst) in lp.insts(f).enumerate() {
        let op = f.op(inst);
        match op.opcode {
            _ if count == MAX_INSTRUCTIONS => return Err(because!("it is too large")),
            _ if op.ty.is_vector() => return Err(because!("it works on vectors already")),
            Opcode::Br | Opcode::CondBr | Opcode::Switch | Opcode::Phi => {}
            Opcode::Load | Opcode::Store if op.is_simple() => {}
            Opcode::Call
                if matches!(
                    f.intrinsic(inst),
                    Some(Intrinsic::Assume | Intrinsic::NoAliasScopeDecl)
                ) => {}
            Opcode::Call if LaneOperation::of(f, inst).is_some() => {}
            opcode if opcode.is_call() => return Err(because!("it has a call")),
            opcode if opcode.is_pure() => {}
            _ => {
                return Err(because!(
                    "it has an instruction that is volatile, atomic or otherwise tied to its trip"
                ));
            }
        }
    }
    if lp.has_inner_cycle() {
        return Err(because!("it has a cycle in it"));
    }
    let hints = Hints::of(f, lp, policy)?;
    if !hints.is_forced && f.attrs().has_any(&[Attr::OptSize, Attr::MinSize]) {
        return Err(because!("the function is to be small"));
    }
    Ok(hints)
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
        let exits = Exits::of(f, lp, &assumptions);
        if exits.has_others || exits.counted.is_empty() {
            return Err(because!("its trips cannot be counted"));
        }
        let accesses: Vec<InstId> = lp
            .insts(f)
            .filter(|&inst| matches!(f.opcode(inst), Opcode::Load | Opcode::Store))
            .collect();
        if accesses.len() > MAX_ACCESSES {
            return Err(because!("it has too many loads and stores"));
        }
        assumptions.guesses = guess_strides(f, lp, &accesses, &assumptions);
        let exits = if assumptions.guesses.is_empty() {
            exits
        } else {
            Exits::of(f, lp, &assumptions)
        };
        let cycles = Cycles::find(f, lp, &assumptions)?;
        let mut memory = Memory::new(f, lp, &accesses, &assumptions, costs)?;
        let results = lane_results(f, lp, &assumptions, &exits, &cycles);

        let has_groups = memory.form_groups();
        let attempt = |memory: &Memory| {
            let parts = Parts {
                f,
                lp,
                assumptions: &assumptions,
                exits: &exits,
                cycles: &cycles,
                memory,
                costs,
            };
            let lowered = lower(parts, results.as_deref().unwrap_or_default())?;
            let dependences = find_dependences(f, lp, memory, &lowered)?;
            Ok::<_, Refusal>((lowered, dependences))
        };
        let (lowered, dependences) = match attempt(&memory) {
            Err(_) if has_groups => {
                memory.dissolve_groups();
                attempt(&memory)?
            }
            outcome => outcome?,
        };

        let spares_a_trip = memory.groups.iter().any(|group| group.reads_past_end);
        if spares_a_trip && !exits.unknown.is_empty() {
            return Err(because!("it may end early, and skips fields"));
        }
        let mut plan = Plan {
            counters: narrow_counters(&exits, &memory),
            ends_at_latch: results.is_some() && !spares_a_trip && !lowered.graph.has_bail(),
            spares_a_trip,
            assumptions,
            exits,
            inductions: cycles.inductions,
            memory,
            dependences,
            graph: lowered.graph,
            speculated: lowered.speculated,
            stages: SmallVec::new(),
            min_trips: 0,
            max_trips: lowered.max_trips,
        };
        plan.choose_stages(f, lp, hints, costs)?;
        Ok(plan)
    }

    fn choose_stages(
        &mut self,
        f: &Editor,
        lp: &Loop,
        hints: Hints,
        costs: &VectorCosts,
    ) -> Result<(), Refusal> {
        let facts = f.facts();
        let most_trips = self.exits.most_trips(lp, |count| {
            count.upper_bound(f, &facts, f.terminator(lp.preheader))
        });
        self.limit_spans(most_trips);
        let most_trips = most_trips.min(self.max_trips);
        if most_trips < MIN_TRIPS && !hints.is_forced {
            return Err(because!("it makes few trips"));
        }
        let most_at_once = self
            .dependences
            .max_trips
            .unwrap_or(u64::MAX)
            .min(most_trips);
        let scalar_cost = Estimator::new(f, costs, &self.graph, &self.memory).scalar_cost();
        let price = |graph: &Graph| {
            self.choose_lanes(
                &Estimator::new(f, costs, graph, &self.memory),
                hints,
                most_at_once,
            )
        };
        let (mut lanes, mut cost) =
            price(&self.graph).ok_or(because!("the target has no suitable vector instructions"))?;
        if let Some(narrow) = self.graph.narrowed(f, lp)
            && let Some((narrow_lanes, narrow_cost)) = price(&narrow)
            && narrow_cost * lanes <= cost * narrow_lanes
        {
            self.graph = narrow;
            (lanes, cost) = (narrow_lanes, narrow_cost);
        }
        let gain = |lanes: u32, cost: u32| (scalar_cost * lanes).saturating_sub(cost + 1);
        if gain(lanes, cost) == 0 && !hints.is_forced {
            return Err(because!("it would not be faster"));
        }

        let estimator = Estimator::new(f, costs, &self.graph, &self.memory);
        let wanted = hints
            .interleave
            .unwrap_or_else(|| estimator.best_interleave(lanes, cost));
        let interleave = 1
            << u64::from(wanted)
                .min(most_at_once / u64::from(lanes))
                .max(1)
                .ilog2();
        let main = Stage { lanes, interleave };
        self.stages.push(main);
        let lanes_for_rest = (main.trips() as u32 / 8).max(4).min(lanes);
        let is_worthwhile =
            |cost| gain(lanes_for_rest, cost) > 0 && main.trips() >= 4 * u64::from(lanes_for_rest);
        if hints.lanes.is_none()
            && estimator
                .vector_cost(lanes_for_rest)
                .is_some_and(is_worthwhile)
            && self.may_leave(lp, lanes_for_rest)
        {
            self.stages.push(Stage {
                lanes: lanes_for_rest,
                interleave: 1,
            });
        }

        let set_up = CHECK_COST * self.dependences.checks.len() as u64 * u64::from(lanes);
        let to_break_even = if hints.is_forced {
            0
        } else {
            set_up / u64::from(gain(lanes, cost))
        };
        self.min_trips = to_break_even.max(self.stages[self.stages.len() - 1].trips());
        if self.min_trips > most_trips {
            return Err(because!("it makes few trips"));
        }
        Ok(())
    }

    /// The bytes that an array spans must be a number that does not wrap, for a check to compare
    /// them.
    fn limit_spans(&mut self, most_trips: u64) {
        for check in &self.dependences.checks {
            let stride = check
                .first
                .stride
                .unsigned_abs()
                .max(check.second.stride.unsigned_abs());
            let limit = (1 << (check.first.start.width() - 2)) / stride.max(1);
            if check.unsafe_distances(2).is_none() && most_trips > limit {
                self.max_trips = self.max_trips.min(limit);
            }
        }
    }

    fn choose_lanes(
        &self,
        estimator: &Estimator,
        hints: Hints,
        most_at_once: u64,
    ) -> Option<(u32, u32)> {
        if let Some(lanes) = hints
            .lanes
            .filter(|&lanes| u64::from(lanes) <= most_at_once)
        {
            // The back end does what the target lacks lane by lane.
            return Some((
                lanes,
                estimator.vector_cost(lanes).unwrap_or(u32::from(u16::MAX)),
            ));
        }
        let mut most = u64::from(estimator.most_lanes()).min(most_at_once);
        // A load that straddles two recent stores has to wait until they reach the cache.
        let stalls = |lanes: u64| {
            self.dependences
                .forwarded
                .iter()
                .any(|&trips| trips % lanes != 0 && trips < FORWARDING_WINDOW * lanes)
        };
        most = 1 << most.max(1).ilog2();
        while most > 1 && stalls(most) && !(hints.is_forced && most == 2) {
            most /= 2;
        }
        estimator.best_lanes(most as u32)
    }

    /// Whether the widest vector loop may leave this many trips.
    fn may_leave(&self, lp: &Loop, trips: u32) -> bool {
        let total = self
            .exits
            .most_trips(lp, |count| count.constant().unwrap_or(u64::MAX));
        let is_constant = self.exits.counted.len() == 1 && total != u64::MAX && self.ends_at_latch;
        !is_constant || total % self.stages[0].trips() >= trips.into()
    }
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
        let Some(inst) = f.as_inst(value).filter(|_| !lp.is_invariant(f, value)) else {
            continue;
        };
        if has_formula(f, lp, assumptions, value) {
            continue;
        }
        if cycles.partial.contains(&inst) && !is_next_value(value) {
            return None;
        }
        results.push(value);
    }
    Some(results)
}

pub(super) fn formula(
    f: &Editor,
    lp: &Loop,
    assumptions: &Assumptions,
    value: Value,
) -> Option<Recurrence> {
    Recurrence::assuming(f, lp, value, assumptions).filter(|formula| formula.counters.is_empty())
}

fn has_formula(f: &Editor, lp: &Loop, assumptions: &Assumptions, value: Value) -> bool {
    formula(f, lp, assumptions, value).is_some()
}

fn narrow_counters(exits: &Exits, memory: &Memory) -> SmallVec<[NarrowCounter; 2]> {
    let in_tests = exits.counted.iter().flat_map(|(_, count)| &count.counters);
    let in_addresses = memory
        .ops
        .iter()
        .flat_map(|op| &op.address)
        .flat_map(|address| &address.counters);
    let mut counters = SmallVec::new();
    for &counter in in_tests.chain(in_addresses) {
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
    if memory.ops.iter().all(|op| !op.is_store) {
        return Ok(Dependences::default());
    }
    let accesses: Vec<Access> = (0..)
        .zip(&memory.ops)
        .zip(&lowered.positions)
        .map(|((old_position, op), &new_position)| Access {
            inst: op.inst,
            size: op.size as u64,
            address: op.address.clone(),
            old_position,
            new_position,
        })
        .collect();
    let summary = LoopAccesses::new(f, lp, f.aliases());
    let dependences = Dependences::of(f, lp, &summary, &accesses).map_err(|_| {
        because!("a trip may touch what an earlier one has, and one of them stores")
    })?;
    if dependences.checks.len() > MAX_CHECKS {
        return Err(because!("too many of its arrays may overlap"));
    }
    Ok(dependences)
}
