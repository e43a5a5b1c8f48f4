//! Turns the vectors that a loop has carried back into scalars.

use planish_analysis::LaneOperation;
use planish_builder::Builder;
use planish_ir::{Code, FloatPredicate, IntPredicate, Intrinsic, Opcode, Type, Value};
use planish_transform::{Address, apply_to_lanes, neutral_element, reduce_lanes};

use super::Setup;
use super::body::Parts;
use crate::vectorize::graph::{Finish, Payload, Pick, PickKey, Reduce};
use crate::vectorize::stages::Stage;

/// The slots after a vector loop that has begun with `before`, and has left these carried vectors.
pub(super) fn finish(
    builder: &mut Builder,
    setup: &Setup,
    stage: Stage,
    before: &[Value],
    vectors: &[Parts],
) -> Vec<Value> {
    let mut slots = before.to_vec();
    for finish in &setup.plan.graph.finishes {
        match *finish {
            Finish::LastLane { slot, carried } => {
                slots[slot] = builder.extract_element(vectors[carried][0], stage.lanes - 1);
            }
            Finish::Reduce(reduction) => {
                let Reduce { slot, carried, .. } = reduction;
                slots[slot] = finish_reduction(builder, reduction, &vectors[carried], before[slot]);
            }
            Finish::Store { slot, access } => {
                let store = setup.plan.memory.ops[access].inst;
                let address = Address::of_access(builder.f, store);
                builder.store(slots[slot], address.pointer, address.align);
            }
            Finish::Any {
                carried,
                ref outcomes,
            } => {
                let flags = &vectors[carried];
                let any = reduce(
                    builder,
                    LaneOperation::plain(Opcode::Or, lane_type(builder, flags)),
                    flags,
                );
                let is_found = builder.icmp(IntPredicate::Ne, any, builder.int_like(any, 0));
                for &(slot, outcome) in outcomes {
                    slots[slot] = builder.select(is_found, outcome, before[slot]);
                }
            }
            Finish::Pick(ref pick) => pick_trip(builder, setup, pick, vectors, &mut slots),
        }
    }
    slots
}

fn finish_reduction(
    builder: &mut Builder,
    reduction: Reduce,
    parts: &[Value],
    start: Value,
) -> Value {
    let operation = reduction.operation;
    let mut result = match reduction.extension {
        Some(extension) => extended_sum(builder, parts, extension, operation.result()),
        None => reduce(builder, operation, parts),
    };
    if neutral_element(builder, operation).is_some() {
        result = apply_to_lanes(builder, operation, &[result, start]);
    }
    if reduction.may_be_idle {
        unless_nan(builder, result, start)
    } else {
        result
    }
}

/// The sum of narrow lanes, as a number of type `ty`.
fn extended_sum(builder: &mut Builder, parts: &[Value], extension: Opcode, ty: Type) -> Value {
    let narrow = lane_type(builder, parts);
    let lanes = combine_parts(builder, LaneOperation::plain(Opcode::Add, narrow), parts);
    // Twice the bits hold the sum of any number of lanes that a vector has.
    let wide = Type::int(2 * narrow.int_width().expect("an integer"));
    let lanes = builder.cast(
        extension,
        lanes,
        builder.module.with_element(builder.f.ty(lanes), wide),
    );
    let sum = reduce_lanes(builder, LaneOperation::plain(Opcode::Add, wide), lanes);
    builder.cast(extension, sum, ty)
}

fn combine_parts(builder: &mut Builder, operation: LaneOperation, parts: &[Value]) -> Value {
    parts[1..].iter().fold(parts[0], |all, &part| {
        apply_to_lanes(builder, operation, &[all, part])
    })
}

fn reduce(builder: &mut Builder, operation: LaneOperation, parts: &[Value]) -> Value {
    let combined = combine_parts(builder, operation, parts);
    reduce_lanes(builder, operation, combined)
}

fn lane_type(builder: &Builder, parts: &[Value]) -> Type {
    builder.module.scalar_type(builder.f.ty(parts[0]))
}

/// For each part, which lanes compare equal to a scalar.
fn lanes_equal_to(builder: &mut Builder, parts: &[Value], scalar: Value) -> Parts {
    let all = builder.splat(builder.f.ty(parts[0]), scalar);
    let is_float = builder.f.ty(scalar).is_float();
    let compare = |&part: &Value| {
        if is_float {
            builder.fcmp(FloatPredicate::Oeq, part, all)
        } else {
            builder.icmp(IntPredicate::Eq, part, all)
        }
    };
    parts.iter().map(compare).collect()
}

/// Combines the lanes that a mask picks. The others count as `otherwise`.
fn reduce_where(
    builder: &mut Builder,
    operation: LaneOperation,
    masks: &[Value],
    parts: &[Value],
    otherwise: i64,
) -> Value {
    let otherwise = builder.int_like(parts[0], otherwise);
    let picked: Parts = masks
        .iter()
        .zip(parts)
        .map(|(&mask, &part)| builder.select(mask, part, otherwise))
        .collect();
    reduce(builder, operation, &picked)
}

/// Of the lanes that have the best key, the one that has found it first or last gives all values.
fn pick_trip(
    builder: &mut Builder,
    setup: &Setup,
    pick: &Pick,
    vectors: &[Parts],
    slots: &mut [Value],
) {
    let best = pick.key.map(|key| {
        let keys = &vectors[key.carried];
        (
            key,
            reduce(
                builder,
                LaneOperation::call(key.ranking.best, lane_type(builder, keys)),
                keys,
            ),
        )
    });
    let Some(trips) = pick.trips.map(|carried| &vectors[carried]) else {
        let (key, best) = best.expect("a key");
        slots[key.slot] = unless_nan(builder, best, slots[key.slot]);
        return;
    };
    let winner = winning_trip(builder, best, vectors, trips);
    // Zero means that no trip was chosen, and a negative number that every key was a NaN.
    let is_found = builder.icmp(IntPredicate::Sgt, winner, builder.int_like(winner, 0));
    let masks = lanes_equal_to(builder, trips, winner);
    let mut settle = |builder: &mut Builder, slot: usize, found: Value| {
        slots[slot] = builder.select(is_found, found, slots[slot])
    };
    if let Some((key, best)) = best {
        let is_int = builder.f.ty(best).is_int();
        let found = if is_int {
            best
        } else {
            only_lane(builder, &masks, &vectors[key.carried])
        };
        settle(builder, key.slot, found);
    }
    for &payload in &pick.payloads {
        match payload {
            Payload::Carried { slot, carried } => {
                let found = only_lane(builder, &masks, &vectors[carried]);
                settle(builder, slot, found);
            }
            Payload::Formula { slot, formula } => {
                let trip = builder.binary_by(Opcode::Add, winner, -1);
                let found = setup.formulas[formula].on_trip(builder, trip);
                settle(builder, slot, found);
            }
        }
    }
}

/// One more than the number of the trip that the old loop would have ended with.
fn winning_trip(
    builder: &mut Builder,
    best: Option<(PickKey, Value)>,
    vectors: &[Parts],
    trips: &[Value],
) -> Value {
    let ty = lane_type(builder, trips);
    let Some((key, best)) = best else {
        return reduce(builder, LaneOperation::call(Intrinsic::SMax, ty), trips);
    };
    let has_best = lanes_equal_to(builder, &vectors[key.carried], best);
    let extreme = if key.ranking.last_wins_tie {
        Intrinsic::SMax
    } else {
        Intrinsic::UMin
    };
    reduce_where(
        builder,
        LaneOperation::call(extreme, ty),
        &has_best,
        trips,
        -1,
    )
}

/// What starts as a NaN may stay so, with all its bits.
fn unless_nan(builder: &mut Builder, best: Value, start: Value) -> Value {
    if builder.f.ty(best).is_int() {
        return best;
    }
    let is_nan = builder.fcmp(FloatPredicate::Uno, start, start);
    builder.select(is_nan, start, best)
}

/// The value of the one lane that the masks pick.
fn only_lane(builder: &mut Builder, masks: &[Value], parts: &[Value]) -> Value {
    let ty = lane_type(builder, parts);
    let bits = Type::int(builder.module.bit_size(ty) as u32);
    let as_bits = builder.module.with_element(builder.f.ty(parts[0]), bits);
    let parts: Parts = parts
        .iter()
        .map(|&part| builder.cast(Opcode::Bitcast, part, as_bits))
        .collect();
    let picked = reduce_where(
        builder,
        LaneOperation::plain(Opcode::Or, bits),
        masks,
        &parts,
        0,
    );
    builder.cast(Opcode::Bitcast, picked, ty)
}
