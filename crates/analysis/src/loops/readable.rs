//! How far a load may run ahead of its loop: for how many trips its bytes exist, whether or not the
//! loop gets to them.
//!
//! ```text
//! @table = global [100 x i32] ...                                 the size of the object is known
//! call void @llvm.assume(i1 true) ["dereferenceable"(ptr %a, i64 %n)]           it is assumed
//! %end = getelementptr inbounds i32, ptr %a, i64 %n               its end is in bounds
//! ```
//!
//! The last rests on the rule that an allocated object has no holes. If `%end` is not poison, it is
//! in the object of `%a`. If a load through `%a` has run, that object is alive. One whole trip shows
//! both, if the loop compares with `%end` and nothing in it frees memory.

use planish_ir::{Attr, Code, Editor, Flags, InstId, IntPredicate, Intrinsic, Opcode, Value};

use super::{Exits, Loop, Precondition, Recurrence, TripCount};
use crate::{Affine, Term, Widening, dereferenceable_bytes, only_way_to};

/// How many GEPs may lie between the two ends of a slice.
const MAX_STEPS: usize = 4;

/// A sanitizer would report the added loads, though they do no harm.
const SANITIZERS: [Attr; 4] = [
    Attr::SanitizeAddress,
    Attr::SanitizeHwAddress,
    Attr::SanitizeThread,
    Attr::SanitizeMemtag,
];

#[derive(Clone, Debug)]
pub enum Readable {
    /// For this many trips.
    Fixed(u64),
    Assumed(TripCount),
    /// Only once the loop has done one whole trip, in which the load has run.
    AfterFirstTrip(TripCount),
}

/// A load with a constant stride.
struct Walk<'a> {
    address: &'a Recurrence,
    root: Value,
    /// The offset from the root on the first trip.
    start: i64,
    stride: i64,
    size: i64,
}

impl Readable {
    /// For a load of `size` bytes, in a loop that calls nothing.
    pub fn of(
        f: &Editor,
        lp: &Loop,
        exits: &Exits,
        address: &Recurrence,
        size: u64,
    ) -> Option<Readable> {
        if f.attrs().has_any(&SANITIZERS) {
            return None;
        }
        let walk = Walk {
            address,
            root: address.root?,
            start: address.start.as_constant()?.to_i64()?,
            stride: address.constant_stride()?,
            size: i64::try_from(size).ok()?,
        };
        let (known_bytes, _) = dereferenceable_bytes(f, walk.root);
        let known = walk.trips_within(known_bytes);
        // A reference to the first element says nothing of the others.
        if let Some(trips) = known.filter(|&trips| trips > 1) {
            return Some(Readable::Fixed(trips));
        }
        if walk.stride.unsigned_abs() < size || !f.module.is_just_address(f.ty(walk.root)) {
            return None;
        }
        if let Some(count) = walk.assumed_trips(f, lp) {
            return Some(Readable::Assumed(count));
        }
        walk.trips_within_slice(f, lp, exits)
            .map(Readable::AfterFirstTrip)
    }
}

impl Walk<'_> {
    /// How many trips stay within this many bytes from the root.
    fn trips_within(&self, bytes: u64) -> Option<u64> {
        let room_below = u64::try_from(self.start).ok()?;
        let room_above = bytes.checked_sub(room_below.checked_add(self.size as u64)?)?;
        let room = if self.stride > 0 {
            room_above
        } else {
            room_below
        };
        let steps = room.checked_div(self.stride.unsigned_abs());
        Some(steps.map_or(u64::MAX, |steps| steps + 1))
    }

    fn assumed_trips(&self, f: &Editor, lp: &Loop) -> Option<TripCount> {
        if self.stride < 0 || self.start < 0 {
            return None;
        }
        let is_assumption = |inst| f.intrinsic(inst) == Some(Intrinsic::Assume);
        // The assumption holds only until something may free the memory.
        let before_loop = only_way_to(f, f.terminator(lp.preheader));
        let bytes = before_loop
            .take_while(|&inst| is_assumption(inst) || !f.effects(inst).writes())
            .filter(|&inst| is_assumption(inst))
            .find_map(|assumption| self.assumed_bytes(f, assumption))?;
        let mut end = Affine::zero(self.address.start.width());
        let unsigned = Widening::unsigned(end.width());
        end.add_widened(f, Term::once(bytes, unsigned), &mut |_, _| false);
        Some(self.trips_between(self.address.start.clone(), end))
    }

    fn assumed_bytes(&self, f: &Editor, assumption: InstId) -> Option<Value> {
        f.bundles(assumption)
            .find_map(|(tag, operands)| match *operands {
                [pointer, bytes] if f.module.text(tag) == b"dereferenceable" => {
                    (pointer == self.root && f.ty(bytes).is_int()).then_some(bytes)
                }
                _ => None,
            })
    }

    /// The other end of the slice is a pointer that a counted test compares with.
    fn trips_within_slice(&self, f: &Editor, lp: &Loop, exits: &Exits) -> Option<TripCount> {
        let comparisons = exits
            .counted
            .iter()
            .filter_map(|exit| exit.test.comparison(f, lp));
        let mut bounds = comparisons
            .map(|test| test.rhs)
            .filter(|&end| lp.is_invariant(f, end));
        let first = self.address.first_number();
        let number_of = |pointer| {
            let mut number = Affine::zero(first.width());
            number.add_term(Term::once(pointer, Widening::signed(first.width())));
            number
        };
        // A GEP that adds nothing need not be in bounds. No trip then lies between the two ends.
        if self.stride > 0 && self.start >= 0 {
            let end = bounds.find(|&end| is_in_bounds_of(f, end, self.root))?;
            let end = number_of(end);
            return Some(self.trips_between(first, end));
        }
        if self.stride < 0 && self.start <= self.stride {
            let lowest = bounds.find(|&lowest| is_in_bounds_of(f, self.root, lowest))?;
            let lowest = number_of(lowest);
            // The first trip itself is left out of the count, which is one too low.
            return Some(self.trips_between(lowest, first));
        }
        None
    }

    /// How many whole strides lie between two unsigned numbers.
    fn trips_between(&self, low: Affine, high: Affine) -> TripCount {
        let count = TripCount::at_least(high.minus(&low), self.stride.unsigned_abs());
        TripCount {
            precondition: Some(Precondition {
                predicate: IntPredicate::Ule,
                lhs: low,
                rhs: high,
            }),
            ..count
        }
    }
}

/// Whether only `inbounds` GEPs, and at least one, lead from `base` to `pointer`.
fn is_in_bounds_of(f: &Editor, mut pointer: Value, base: Value) -> bool {
    for _ in 0..MAX_STEPS {
        let gep = f.defined_by(pointer, Opcode::Gep);
        let Some(gep) = gep.filter(|&gep| f.op(gep).flags.contains(Flags::INBOUNDS)) else {
            return false;
        };
        pointer = f.operand(gep, 0);
        if pointer == base {
            return true;
        }
    }
    false
}
