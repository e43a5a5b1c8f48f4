//! Turns the vectors that a loop has carried back into scalars.

use planish_analysis::LaneOperation;
use planish_builder::Builder;
use planish_ir::{Code, FloatPredicate, IntPredicate, Intrinsic, Opcode, Type, Value};
use planish_transform::{apply_to_lanes, neutral_element, reduce_lanes};

use super::Setup;
use super::body::Parts;
use crate::vectorize::cost::Stage;
use crate::vectorize::graph::{Finish, Payload, Pick, PickKey};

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
                slots[slot] = builder.extract_element(vectors[carried][0], stage.lanes - 1)
            }
            Finish::Reduce {
                slot,
                carried,
                operation,
            } => {
                slots[slot] = reduce(builder, operation, &vectors[carried]);
                if neutral_element(builder, operation).is_some() {
                    slots[slot] = apply_to_lanes(builder, operation, &[slots[slot], before[slot]]);
                }
            }
            Finish::Store { slot, access } => {
                let store = setup.plan.memory.ops[access].inst;
                builder.store(
                    slots[slot],
                    builder.f.operand(store, 1),
                    builder.f.op(store).align(),
                );
            }
            Finish::Pick(ref pick) => pick_trip(builder, setup, pick, vectors, &mut slots),
        }
    }
    slots
}

fn reduce(builder: &mut Builder, operation: LaneOperation, parts: &[Value]) -> Value {
    let combined = parts
        .iter()
        .copied()
        .reduce(|all, part| apply_to_lanes(builder, operation, &[all, part]));
    reduce_lanes(builder, operation, combined.expect("a part"))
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

/// A search that starts from a NaN keeps it, with all its bits.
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
