//! Builds the vector loops that a plan describes, before the old loop.
//!
//! ```text
//!         limit = the trips that are safe;  if limit is small or a check fails, go to the old loop
//!         trips = 0
//! stage:  end = limit rounded down;  while trips != end: the vector body        (once or twice)
//!         if the last of those trips was the loop's last, go to its exit
//!         go to the old loop, at `trips`
//! ```

mod accesses;
mod body;
mod checks;
mod finish;
mod handover;
mod stage;

use planish_analysis::{Loop, Recurrence};
use planish_ir::{Code, Editor, IntPredicate, Intrinsic, LoopId, Type, Value};
use planish_transform::{Expander, LastTripIs, LoopPrefix, Progression, set_loop_properties};

use super::graph::Slot;
use super::plan::{Ending, Plan};
use handover::Handover;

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

/// The vector loops run only if all `conditions` hold, besides those of the plan.
pub(super) fn vectorize(f: &mut Editor, lp: &Loop, plan: &Plan, conditions: &[Value]) {
    let mut expander = Expander::new(f, lp, &plan.assumptions);
    let limit = limit_of_trips(f, &mut expander, plan);
    let formulas = plan
        .graph
        .formulas
        .iter()
        .map(|formula| expander.progression(f, formula))
        .collect();
    let addresses = expand_addresses(f, &mut expander, plan);
    let setup = Setup {
        lp,
        plan,
        formulas,
        addresses,
        limit,
    };
    let handover = Handover::new(f, &mut expander, &setup);
    let is_safe = checks::all_pass(f, &mut expander, plan, limit, conditions);
    let start = |slot: &Slot| match slot.phi {
        Some(phi) => lp.initial_value(f, phi),
        None => Value::poison(f.ty(slot.value)),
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
    if plan.needs_trial_trip {
        prefix.try_first_trip(f);
    }
    for &shape in &plan.stages {
        progress = stage::emit(f, &mut prefix, &setup, shape, &progress);
    }
    handover.finish(f, prefix, &progress);

    // After a wrong guess of a stride, the old loop does all trips.
    let unrolling = if plan.assumptions.guesses.is_empty() {
        Unrolling::Off
    } else {
        Unrolling::On
    };
    set_loop_properties(
        f,
        lp.latch,
        lp.header,
        Some(vectorized_id(f, lp.id(f), unrolling)),
    );
}

#[derive(PartialEq)]
enum Unrolling {
    On,
    Off,
}

/// An id that keeps this pass away from a loop.
fn vectorized_id(f: &Editor, old: Option<LoopId>, unrolling: Unrolling) -> LoopId {
    let module = f.module;
    let one = module.md_constant(module.int(Type::I32, 1));
    let mut added = vec![module.tuple(&[module.md_string("llvm.loop.isvectorized"), one])];
    if unrolling == Unrolling::Off {
        added.push(module.tuple(&[module.md_string("llvm.loop.unroll.runtime.disable")]));
    }
    LoopId::edited(old, module, "llvm.loop.vectorize.", &added)
}

fn limit_of_trips(f: &mut Editor, expander: &mut Expander, plan: &Plan) -> Value {
    let last_trip = match plan.ending {
        Ending::EitherLoop | Ending::OldLoopAfterWholeTrip => LastTripIs::Included,
        Ending::OldLoop => LastTripIs::LeftOut,
    };
    let mut limit = expander.safe_trips(f, &plan.exits, &plan.other_limits, last_trip);
    let builder = &mut expander.builder(f);
    if plan.ending == Ending::OldLoopAfterWholeTrip {
        limit = builder.apply(Intrinsic::USubSat, &[limit, builder.int_like(limit, 1)]);
    }
    let width = builder.f.ty(limit).int_width().expect("an integer");
    if plan.max_trips < u64::MAX >> (64 - width) {
        let max_trips = builder.int_like(limit, plan.max_trips as i64);
        limit = builder.apply(Intrinsic::UMin, &[limit, max_trips]);
    }
    limit
}

fn expand_addresses(
    f: &mut Editor,
    expander: &mut Expander,
    plan: &Plan,
) -> Vec<Option<StreamAddress>> {
    let mut streams = Vec::<(&Recurrence, Progression)>::new();
    let mut expand = |address| {
        let in_stream = |&(first, stream): &(&Recurrence, _)| {
            Some(StreamAddress {
                stream,
                offset: first.distance_to(address)?,
            })
        };
        streams.iter().find_map(in_stream).unwrap_or_else(|| {
            let stream = expander.progression(f, address);
            streams.push((address, stream));
            StreamAddress { stream, offset: 0 }
        })
    };
    plan.memory
        .ops
        .iter()
        .map(|op| op.address.as_ref().map(&mut expand))
        .collect()
}
