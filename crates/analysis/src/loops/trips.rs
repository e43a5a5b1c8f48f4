//! For how many trips the tests of a loop let it go on.
//!
//! ```text
//! %next = add nuw i64 %i, 1                  ; %i starts at 0
//! %more = icmp ult i64 %next, %n             ; holds  1 < %n ? %n - 1 : 0  times
//! ```

use std::cmp::Ordering;

use planish_ir::{BlockId, Code, Editor, InstId, Int, IntPredicate, Value, View};
use smallvec::SmallVec;

use super::{Assumptions, Loop, NarrowCounter, Recurrence};
use crate::{Affine, Comparison, Facts, Logic, Widening};

/// How many conditions one branch is taken apart into.
const MAX_PARTS: usize = 6;

/// A condition that every trip tests, and that must have one value for the loop to go on.
#[derive(Clone, Copy, Debug)]
pub struct ExitTest {
    pub block: BlockId,
    pub condition: Value,
    pub stays_if: bool,
}

impl ExitTest {
    /// What holds while the loop goes on. If one side is invariant, that is the right one.
    pub fn comparison(self, f: &Editor, lp: &Loop) -> Option<Comparison> {
        let comparison = Comparison::of(f, self.condition, self.stays_if)?;
        Some(if lp.is_invariant(f, comparison.lhs) {
            comparison.swapped()
        } else {
            comparison
        })
    }

    /// The conditions of an `and` that must all hold, or those of an `or` that must all fail.
    pub fn parts(self, f: &Editor) -> SmallVec<[ExitTest; 2]> {
        let mut parts = SmallVec::new();
        let mut pending = SmallVec::<[ExitTest; 4]>::from_slice(&[self]);
        for _ in 0..2 * MAX_PARTS {
            let Some(test) = pending.pop() else { break };
            match (Logic::of(f, test.condition), test.stays_if) {
                (Logic::And(first, second), true) | (Logic::Or(first, second), false) => {
                    pending.extend([second, first].map(|condition| ExitTest { condition, ..test }));
                }
                (Logic::Not(condition), _) => pending.push(ExitTest {
                    condition,
                    stays_if: !test.stays_if,
                    ..test
                }),
                _ => parts.push(test),
            }
        }
        parts.extend(pending);
        parts
    }
}

impl Loop {
    /// The test at the end of a block, if every trip passes the block and one of its two edges
    /// leaves the loop.
    pub fn exit_test(&self, f: &Editor, block: BlockId) -> Option<ExitTest> {
        let View::CondBr {
            condition,
            if_true,
            if_false,
        } = f.view(f.terminator(block))
        else {
            return None;
        };
        let stays_if = self.contains(if_true);
        let is_test = stays_if != self.contains(if_false) && self.always_passes(block);
        is_test.then_some(ExitTest {
            block,
            condition,
            stays_if,
        })
    }

    /// The count of the test at the end of a block, if that test is sure to end the loop.
    pub fn count_at(&self, f: &Editor, block: BlockId) -> Option<TripCount> {
        let count = TripCount::of(f, self, self.exit_test(f, block)?, &Assumptions::default())?;
        (count.exactness != Exactness::LowerBound).then_some(count)
    }

    /// How often the back edge is taken, for a loop with one exit whose calls all return.
    pub fn back_edge_count(&self, f: &Editor) -> Option<TripCount> {
        let [exit] = self.exits[..] else { return None };
        self.count_at(f, exit.from)
    }
}

/// A comparison of two invariant forms.
#[derive(Clone, Debug)]
pub struct Precondition {
    pub predicate: IntPredicate,
    pub lhs: Affine,
    pub rhs: Affine,
}

/// How many times in a row a test is sure to hold, from the first trip on:
///
/// ```text
/// precondition ? distance / step + extra : 0
/// ```
///
/// The numbers are unsigned, and have the width of the values that are compared.
#[derive(Clone, Debug)]
pub struct TripCount {
    pub precondition: Option<Precondition>,
    pub distance: Affine,
    pub step: u64,
    /// Zero or one.
    pub extra: u64,
    pub exactness: Exactness,
    /// The count holds only until one of these wraps.
    pub counters: SmallVec<[NarrowCounter; 1]>,
}

/// What a test does after it has held as often as its count says.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Exactness {
    /// It fails, or is poison.
    Exact,
    /// It fails, or else holds until it is poison. So it is exact if nothing else ends the loop.
    IfOnlyExit,
    /// It may go on holding, because a counter steps over its bound or wraps.
    LowerBound,
}

/// One side of a test.
struct Side {
    value: Value,
    first: Affine,
    stride: i64,
}

impl TripCount {
    pub fn of(
        f: &Editor,
        lp: &Loop,
        test: ExitTest,
        assumptions: &Assumptions,
    ) -> Option<TripCount> {
        let mut comparison = test.comparison(f, lp)?;
        let ty = f.ty(comparison.lhs);
        if comparison.predicate == IntPredicate::Eq
            || !(ty.is_int() || (ty.is_pointer() && f.module.is_just_address(ty)))
        {
            return None;
        }
        if comparison.predicate != IntPredicate::Ne
            && comparison.predicate.accepts(Ordering::Greater)
        {
            comparison = comparison.swapped();
        }
        let mut counters = SmallVec::new();
        let mut side = |value| {
            let recurrence = Recurrence::assuming(f, lp, value, assumptions)?;
            counters.extend_from_slice(&recurrence.counters);
            Some(Side {
                value,
                first: recurrence.first_number(),
                stride: recurrence.constant_stride()?,
            })
        };
        let low = side(comparison.lhs)?;
        let high = side(comparison.rhs)?;
        let closing = low
            .stride
            .checked_sub(high.stride)
            .filter(|&closing| closing != 0)?;
        // A step of half the type or more has no direction.
        if closing.unsigned_abs() >> (low.first.width() - 1) > 0 && closing != -1 {
            return None;
        }
        let count = if comparison.predicate == IntPredicate::Ne {
            until_equal(f, lp, &low, &high)
        } else if low.stride >= 0 && high.stride <= 0 {
            until_crossing(f, lp, comparison.predicate, &low, &high)
        } else {
            until_wrapping(comparison.predicate, &low, &high)?
        };
        Some(TripCount { counters, ..count })
    }

    /// For how many trips a counter stays within its type.
    pub fn of_counter(
        f: &Editor,
        lp: &Loop,
        counter: NarrowCounter,
        assumptions: &Assumptions,
    ) -> TripCount {
        let low_bits = Widening::signed(counter.width);
        let recurrence =
            Recurrence::widened(f, lp, counter.value, low_bits, assumptions).expect("a counter");
        let stride = recurrence.constant_stride().expect("a constant stride");
        within_type(&recurrence.start, stride, counter.is_signed)
    }

    /// At least `distance / step` trips.
    pub fn at_least(distance: Affine, step: u64) -> TripCount {
        TripCount {
            precondition: None,
            distance,
            step,
            extra: 0,
            exactness: Exactness::LowerBound,
            counters: SmallVec::new(),
        }
    }

    pub fn width(&self) -> u32 {
        self.distance.width()
    }

    /// The count if the precondition holds, where that is a constant.
    pub fn constant_or_zero(&self) -> Option<u64> {
        let distance = self.distance.as_constant()?.to_u64()?;
        (distance / self.step).checked_add(self.extra)
    }

    pub fn constant(&self) -> Option<u64> {
        let Some(Precondition {
            predicate,
            lhs,
            rhs,
        }) = &self.precondition
        else {
            return self.constant_or_zero();
        };
        if predicate.holds(lhs.as_constant()?, rhs.as_constant()?) {
            self.constant_or_zero()
        } else {
            Some(0)
        }
    }

    /// A number that the count does not exceed, by what is known at `at`.
    pub fn upper_bound(&self, f: &Editor, facts: &Facts, at: InstId) -> u64 {
        let any = Int::all_ones(self.width()).unsigned() as i128;
        let own = self
            .distance
            .bounds(f, facts, at)
            .filter(|bounds| *bounds.start() >= 0);
        let distance = own
            .map(|bounds| *bounds.end())
            .or_else(|| self.widest_gap(f, facts, at));
        (distance.unwrap_or(any).clamp(0, any) as u64 / self.step).saturating_add(self.extra)
    }

    /// How far apart the two sides can start, if the count is about their distance.
    fn widest_gap(&self, f: &Editor, facts: &Facts, at: InstId) -> Option<i128> {
        let test = self
            .precondition
            .as_ref()
            .filter(|_| self.exactness == Exactness::Exact)?;
        let half = 1i128 << (self.width() - 1);
        let numbers = if test.predicate.is_signed() {
            -half..half
        } else {
            0..2 * half
        };
        let bounds = |side: &Affine| {
            let (least, most) = side.bounds(f, facts, at)?.into_inner();
            (numbers.contains(&least) && numbers.contains(&most)).then_some(least..=most)
        };
        Some(bounds(&test.rhs)?.end() - bounds(&test.lhs)?.start())
    }
}

/// `low != high`.
fn until_equal(f: &Editor, lp: &Loop, low: &Side, high: &Side) -> TripCount {
    let closing = low.stride - high.stride;
    let distance = if closing > 0 {
        high.first.minus(&low.first)
    } else {
        low.first.minus(&high.first)
    };
    let step = closing.unsigned_abs();
    // A counter that stepped over its bound would have to wrap to come back to it.
    let never_wraps =
        |is_signed| high.stride == 0 && lp.never_wraps(f, low.value, low.stride, is_signed);
    let exactness = if distance.is_multiple_of(step) {
        Exactness::Exact
    } else if never_wraps(false) || never_wraps(true) {
        Exactness::IfOnlyExit
    } else {
        Exactness::LowerBound
    };
    TripCount {
        exactness,
        ..TripCount::at_least(distance, step)
    }
}

/// `low < high` or `low <= high`, where the two move towards each other.
fn until_crossing(
    f: &Editor,
    lp: &Loop,
    predicate: IntPredicate,
    low: &Side,
    high: &Side,
) -> TripCount {
    let is_signed = predicate.is_signed();
    let is_strict = !predicate.accepts(Ordering::Equal);
    let step = (low.stride - high.stride).unsigned_abs();
    let mut count = TripCount::at_least(high.first.minus(&low.first), step);
    if !is_strict || step > 1 {
        count.extra = 1;
    }
    if is_strict && step > 1 {
        count.distance.constant = count.distance.constant - Int::one(count.width());
    }
    let never_wraps =
        |side: &Side| side.stride == 0 || lp.never_wraps(f, side.value, side.stride, is_signed);
    if (is_strict && step == 1) || (never_wraps(low) && never_wraps(high)) {
        count.exactness = Exactness::Exact;
    }
    // With a step of one, the distance is right even if the test fails at once because of equality.
    let is_needless = |gap: i128| gap > 0 || (gap == 0 && (!is_strict || step == 1));
    if !exact_gap(f, lp, low.value, high.value, is_signed).is_some_and(is_needless) {
        count.precondition = Some(Precondition {
            predicate,
            lhs: low.first.clone(),
            rhs: high.first.clone(),
        });
    }
    count
}

/// `high - low` on the first trip, without wrapping, if that is a constant.
fn exact_gap(f: &Editor, lp: &Loop, low: Value, high: Value, is_signed: bool) -> Option<i128> {
    let width = 2 * f.ty(low).int_width()?;
    let widening = Widening::extension(width, is_signed);
    let first = |value| Recurrence::widened(f, lp, value, widening, &Assumptions::default());
    Some(first(low)?.start.distance_to(&first(high)?.start)?.signed())
}

/// `low < high` or `low <= high`, where one moves away from the other, which is invariant.
fn until_wrapping(predicate: IntPredicate, low: &Side, high: &Side) -> Option<TripCount> {
    let moving = match (low.stride, high.stride) {
        (_, 0) => low,
        (0, _) => high,
        _ => return None,
    };
    let precondition = Precondition {
        predicate,
        lhs: low.first.clone(),
        rhs: high.first.clone(),
    };
    let count = within_type(&moving.first, moving.stride, predicate.is_signed());
    Some(TripCount {
        precondition: Some(precondition),
        ..count
    })
}

/// The trips until a value is about to wrap. One that spans its whole type misses the last trip.
fn within_type(first: &Affine, stride: i64, is_signed: bool) -> TripCount {
    let width = first.width();
    let distance = match (stride > 0, is_signed) {
        (true, true) => Affine::constant(Int::signed_max(width)).minus(first),
        (true, false) => Affine::constant(Int::all_ones(width)).minus(first),
        (false, true) => first.minus(&Affine::constant(Int::signed_min(width))),
        (false, false) => first.clone(),
    };
    let step = stride.unsigned_abs();
    TripCount {
        extra: if step == 1 { 0 } else { 1 },
        ..TripCount::at_least(distance, step)
    }
}
