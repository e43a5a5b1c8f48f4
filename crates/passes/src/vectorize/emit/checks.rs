//! The tests, before the vector loops, of what their plan has assumed.

use planish_analysis::{Affine, OverlapCheck, Stream};
use planish_ir::{Editor, Int, IntPredicate, Opcode, Type, Value};
use planish_transform::Expander;

use crate::vectorize::plan::Plan;

/// `limit` is the most trips that the vector loops will do.
pub(super) fn all_pass(
    f: &mut Editor,
    expander: &mut Expander,
    plan: &Plan,
    limit: Value,
    other_conditions: &[Value],
) -> Value {
    let mut conditions = other_conditions.to_vec();
    for guess in &plan.assumptions.guesses {
        let number = f.module.int_value(guess.number);
        conditions.push(
            expander
                .builder(f)
                .icmp(IntPredicate::Eq, guess.symbol, number),
        );
    }
    for check in &plan.dependences.checks {
        match check.unsafe_distances(plan.stages[0].trips()) {
            Some(distances) => conditions.push(keeps_distance(f, expander, check, distances)),
            None => conditions.extend(are_disjoint(f, expander, check, limit)),
        }
    }
    // The address of an access that no trip does may be poison.
    let builder = &mut expander.builder(f);
    let conditions: Vec<Value> = conditions
        .into_iter()
        .map(|condition| builder.freeze(condition))
        .collect();
    conditions
        .into_iter()
        .reduce(|all, next| builder.binary(Opcode::And, all, next))
        .unwrap_or(Value::TRUE)
}

fn plus(form: &Affine, bytes: i64) -> Affine {
    let mut sum = form.clone();
    sum.constant = sum.constant + Int::from_signed(form.width(), bytes.into());
    sum
}

/// For two arrays that are walked at the same pace.
fn keeps_distance(
    f: &mut Editor,
    expander: &mut Expander,
    check: &OverlapCheck,
    unsafe_distances: std::ops::RangeInclusive<i64>,
) -> Value {
    let (least, most) = unsafe_distances.into_inner();
    let distance = check.second.start.minus(&check.first.start);
    let past_least = expander.sum(f, &plus(&distance, -least));
    let builder = &mut expander.builder(f);
    builder.icmp(
        IntPredicate::Ugt,
        past_least,
        builder.int_like(past_least, most - least),
    )
}

/// The bytes that a stream spans.
#[derive(Clone, Copy)]
struct Extent {
    lowest: Value,
    length: Value,
}

fn extent(f: &mut Editor, expander: &mut Expander, stream: &Stream, limit: Value) -> Extent {
    let start = expander.sum(f, &plus(&stream.start, *stream.bytes.start()));
    let builder = &mut expander.builder(f);
    let last_trip = builder.binary_by(Opcode::Add, limit, -1);
    let last_trip = builder.resize(last_trip, Type::int(stream.start.width()), false);
    let of_one_trip = stream.bytes.end() - stream.bytes.start() + 1;
    if stream.stride == 0 {
        return Extent {
            lowest: start,
            length: builder.int_like(start, of_one_trip),
        };
    }
    let travelled = builder.binary_by(Opcode::Mul, last_trip, stream.stride.abs());
    let lowest = if stream.stride < 0 {
        builder.binary(Opcode::Sub, start, travelled)
    } else {
        start
    };
    Extent {
        lowest,
        length: builder.binary_by(Opcode::Add, travelled, of_one_trip),
    }
}

/// Neither starts within the other. That holds even if one wraps round the end of memory.
fn are_disjoint(
    f: &mut Editor,
    expander: &mut Expander,
    check: &OverlapCheck,
    limit: Value,
) -> [Value; 2] {
    let first = extent(f, expander, &check.first, limit);
    let second = extent(f, expander, &check.second, limit);
    let builder = &mut expander.builder(f);
    [(first, second), (second, first)].map(|(own, other)| {
        let distance = builder.binary(Opcode::Sub, other.lowest, own.lowest);
        builder.icmp(IntPredicate::Uge, distance, own.length)
    })
}
