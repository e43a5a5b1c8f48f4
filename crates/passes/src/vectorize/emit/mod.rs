//! Builds the vector loops that a plan describes, before the old loop.
//!
//! ```text
//!         limit = the trips that are safe;  if limit is small or a check fails, go to the old loop
//!         trips = 0
//! stage:  end = limit rounded down;  while trips != end: the vector body        (once or twice)
//!         if the last of those trips was the loop's last, go to its exit
//!         go to the old loop, at `trips`
//! ```

mod body;
mod checks;
mod finish;
mod stage;

use planish_analysis::{ExitTest, Loop, Recurrence};
use planish_builder::Builder;
use planish_ir::{Code, Editor, HashMap, IntPredicate, Intrinsic, LoopId, Opcode, Type, Value};
use planish_transform::{
    Expander, LastTrip, LoopPrefix, PhiValues, Progression, latch_results, set_loop_properties,
};

use super::plan::{Plan, formula};

/// What has been computed before the vector loops.
struct Setup<'a> {
    lp: &'a Loop,
    plan: &'a Plan,
    /// By the formulas of the graph.
    formulas: Vec<Progression>,
    /// By access.
    addresses: Vec<Option<StreamAddress>>,
    limit: Value,
}

/// The address of an access, as an offset from one that several may share.
#[derive(Clone, Copy)]
struct StreamAddress {
    stream: Progression,
    offset: i64,
}

/// How far the loop has got, between two stages.
#[derive(Clone)]
struct Progress {
    trips: Value,
    /// By the slots of the graph.
    slots: Vec<Value>,
}

/// The values of the old loop that are needed after the vector loops, and have formulas.
type Progressions = HashMap<Value, Progression>;

pub(super) fn vectorize(f: &mut Editor, lp: &Loop, plan: &Plan) {
    let mut expander = Expander::new(f, lp, &plan.assumptions);
    let limit = limit_of_trips(f, &mut expander, plan);
    let setup = Setup {
        lp,
        plan,
        formulas: plan
            .graph
            .formulas
            .iter()
            .map(|formula| expander.progression(f, formula))
            .collect(),
        addresses: expand_addresses(f, &mut expander, plan),
        limit,
    };
    let progressions = expand_results(f, &mut expander, lp, plan);
    let is_safe = checks::all_pass(f, &mut expander, plan, limit);
    let start = |slot: &super::graph::Slot| {
        slot.phi.map_or(Value::poison(f.ty(slot.value)), |phi| {
            lp.initial_value(f, phi)
        })
    };
    let mut progress = Progress {
        trips: f.module.zero(f.ty(limit)),
        slots: plan.graph.slots.iter().map(start).collect(),
    };

    let mut prefix = LoopPrefix::open(f, lp);
    let builder = &mut prefix.builder(f);
    let is_long = builder.icmp(
        IntPredicate::Uge,
        limit,
        builder.int_like(limit, plan.min_trips as i64),
    );
    prefix.skip_unless(f, is_long);
    prefix.skip_unless(f, is_safe);
    for &shape in &plan.stages {
        progress = stage::emit(f, &mut prefix, &setup, shape, &progress);
    }

    let phis = f.copy_phis(lp.header);
    let builder = &mut prefix.builder(f);
    let resumed = |phi| match plan
        .graph
        .slots
        .iter()
        .position(|slot| slot.phi == Some(phi))
    {
        Some(slot) => progress.slots[slot],
        None => progressions[&phi.into()].on_trip(builder, progress.trips),
    };
    let next_values: PhiValues = phis.into_iter().map(resumed).collect();
    let last_trip = plan
        .ends_at_latch
        .then(|| last_trip(&mut prefix.builder(f), &setup, &progressions, &progress));
    prefix.finish(f, &next_values, last_trip);
    set_loop_properties(f, lp.latch, lp.header, Some(vectorized_id(f, lp.id(f))));
}

/// An id that keeps this pass and the unroller away from a loop.
fn vectorized_id(f: &Editor, old: Option<LoopId>) -> LoopId {
    let module = f.module;
    let done = module.tuple(&[
        module.md_string("llvm.loop.isvectorized"),
        module.md_constant(module.int(Type::I32, 1)),
    ]);
    let no_unrolling = module.tuple(&[module.md_string("llvm.loop.unroll.runtime.disable")]);
    LoopId::edited(old, module, "llvm.loop.vectorize.", &[done, no_unrolling])
}

fn limit_of_trips(f: &mut Editor, expander: &mut Expander, plan: &Plan) -> Value {
    let mut limit = expander.safe_trips(
        f,
        &plan.exits,
        &plan.counters,
        plan.ends_at_latch || plan.spares_a_trip,
    );
    let builder = &mut expander.builder(f);
    if plan.spares_a_trip {
        limit = builder.apply(Intrinsic::USubSat, &[limit, builder.int_like(limit, 1)]);
    }
    let width = builder.f.ty(limit).int_width().expect("an integer");
    if plan.max_trips < u64::MAX >> (64 - width) {
        limit = builder.apply(
            Intrinsic::UMin,
            &[limit, builder.int_like(limit, plan.max_trips as i64)],
        );
    }
    limit
}

fn expand_addresses(
    f: &mut Editor,
    expander: &mut Expander,
    plan: &Plan,
) -> Vec<Option<StreamAddress>> {
    let mut streams = Vec::<(&Recurrence, Progression)>::new();
    let mut addresses = Vec::new();
    for op in &plan.memory.ops {
        addresses.push(op.address.as_ref().map(|address| {
            let known = streams.iter().find_map(|&(first, stream)| {
                Some(StreamAddress {
                    stream,
                    offset: first.distance_to(address)?,
                })
            });
            known.unwrap_or_else(|| {
                let stream = expander.progression(f, address);
                streams.push((address, stream));
                StreamAddress { stream, offset: 0 }
            })
        }));
    }
    addresses
}

/// The counted parts of the latch's test.
fn latch_tests<'a>(lp: &'a Loop, plan: &'a Plan) -> impl Iterator<Item = ExitTest> + 'a {
    plan.exits
        .counted
        .iter()
        .map(|&(test, _)| test)
        .filter(|test| test.block == lp.latch)
}

fn expand_results(f: &mut Editor, expander: &mut Expander, lp: &Loop, plan: &Plan) -> Progressions {
    let mut progressions = Progressions::default();
    for (phi, recurrence) in &plan.inductions {
        progressions.insert((*phi).into(), expander.progression(f, recurrence));
    }
    if !plan.ends_at_latch {
        return progressions;
    }
    for test in latch_tests(lp, plan) {
        let comparison = test.comparison(f, lp).expect("a counted test");
        for side in [comparison.lhs, comparison.rhs] {
            if !lp.is_invariant(f, side) {
                let recurrence =
                    Recurrence::assuming(f, lp, side, &plan.assumptions).expect("a counted test");
                progressions.insert(side, expander.progression(f, &recurrence));
            }
        }
    }
    for result in latch_results(f, lp) {
        if !lp.is_invariant(f, result)
            && let Some(recurrence) = formula(f, lp, &plan.assumptions, result)
        {
            progressions.insert(result, expander.progression(f, &recurrence));
        }
    }
    progressions
}

/// What the latch would have seen on the last trip that the vector loops have done.
fn last_trip(
    builder: &mut Builder,
    setup: &Setup,
    progressions: &Progressions,
    progress: &Progress,
) -> LastTrip {
    let Setup { lp, plan, .. } = *setup;
    let number = builder.binary_by(Opcode::Add, progress.trips, -1);
    let value_of = |builder: &mut Builder, value: Value| {
        if let Some(values) = progressions.get(&value) {
            return values.on_trip(builder, number);
        }
        let is_varying = !lp.is_invariant(builder.f, value);
        let slot = plan
            .graph
            .slots
            .iter()
            .position(|slot| slot.value == value && is_varying);
        slot.map_or(value, |slot| progress.slots[slot])
    };
    let mut stays = Value::TRUE;
    for test in latch_tests(lp, plan) {
        let comparison = test.comparison(builder.f, lp).expect("a counted test");
        let lhs = value_of(builder, comparison.lhs);
        let rhs = value_of(builder, comparison.rhs);
        let holds = builder.icmp(comparison.predicate, lhs, rhs);
        stays = if stays == Value::TRUE {
            holds
        } else {
            builder.select(stays, holds, Value::FALSE)
        };
    }
    let stays_if = lp
        .exit_test(builder.f, lp.latch)
        .is_none_or(|test| test.stays_if);
    let condition = if stays_if { stays } else { builder.not(stays) };
    let results = latch_results(builder.f, lp)
        .into_iter()
        .map(|result| value_of(builder, result))
        .collect();
    LastTrip { condition, results }
}
