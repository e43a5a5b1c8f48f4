//! The numbers for which a comparison with a constant holds: a range that may wrap around.
//!
//! Unlike [`super::IntFacts`], a region is exact: it has those numbers and no others.

use planish_ir::{Int, IntPredicate};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Region {
    Empty,
    Full,
    /// From `start` up to `end`, which is excluded and is not `start`.
    Between {
        start: Int,
        end: Int,
    },
}

impl Region {
    /// Every `x` for which `x predicate constant` holds.
    pub fn of(predicate: IntPredicate, constant: Int) -> Region {
        use IntPredicate::*;
        let width = constant.width();
        let next = constant + Int::one(width);
        let least = if predicate.is_signed() {
            Int::signed_min(width)
        } else {
            Int::zero(width)
        };
        let between = |start, end| {
            if start == end {
                Region::Empty
            } else {
                Region::Between { start, end }
            }
        };
        match predicate {
            Eq => between(constant, next),
            Ult | Slt => between(least, constant),
            Ugt | Sgt => between(next, least),
            Ne | Ule | Sle | Uge | Sge => Region::of(predicate.inverse(), constant).complement(),
        }
    }

    pub fn complement(self) -> Region {
        match self {
            Region::Empty => Region::Full,
            Region::Full => Region::Empty,
            Region::Between { start, end } => Region::Between {
                start: end,
                end: start,
            },
        }
    }

    /// Every number with `offset` added.
    pub fn shifted(self, offset: Int) -> Region {
        match self {
            Region::Between { start, end } => Region::Between {
                start: start + offset,
                end: end + offset,
            },
            _ => self,
        }
    }

    pub fn contains(self, number: Int) -> bool {
        match self {
            Region::Between { start, end } => {
                (number - start).unsigned() < (end - start).unsigned()
            }
            _ => self == Region::Full,
        }
    }

    /// Whether every number of `other` is in this region.
    pub fn includes(self, other: Region) -> bool {
        match (self, other) {
            (
                Region::Between { end, .. },
                Region::Between {
                    start: inner,
                    end: inner_end,
                },
            ) => self.contains(inner) && (inner_end - inner).unsigned() <= (end - inner).unsigned(),
            _ => self == Region::Full || other == Region::Empty,
        }
    }

    /// The numbers in either, if they are one region.
    pub fn union(self, other: Region) -> Option<Region> {
        if self.includes(other) {
            return Some(self);
        }
        if other.includes(self) {
            return Some(other);
        }
        if self.includes(other.complement()) {
            return Some(Region::Full);
        }
        self.continued_by(other)
            .or_else(|| other.continued_by(self))
    }

    /// The two as one region, if `other` starts within this one or right after it.
    fn continued_by(self, other: Region) -> Option<Region> {
        let Region::Between { start, end } = self else {
            return None;
        };
        let Region::Between {
            start: other_start,
            end: other_end,
        } = other
        else {
            return None;
        };
        let touches = self.contains(other_start) || end == other_start;
        touches.then_some(Region::Between {
            start,
            end: other_end,
        })
    }

    /// The numbers in both, if they are one region.
    pub fn intersection(self, other: Region) -> Option<Region> {
        self.complement()
            .union(other.complement())
            .map(Region::complement)
    }

    /// A predicate, a constant and an offset such that `x + offset predicate constant` holds in
    /// this region alone. The offset is zero if it can be. `None` for the empty and the full
    /// region.
    pub fn as_comparison(self) -> Option<(IntPredicate, Int, Int)> {
        let Region::Between { start, end } = self else {
            return None;
        };
        let (zero, one) = (start.with(0), start.with(1));
        let comparison = if end - start == one {
            (IntPredicate::Eq, start, zero)
        } else if start - end == one {
            (IntPredicate::Ne, end, zero)
        } else if start.is_signed_min() {
            (IntPredicate::Slt, end, zero)
        } else if end.is_signed_min() {
            (IntPredicate::Sgt, start - one, zero)
        } else if end.is_zero() {
            (IntPredicate::Ugt, start - one, zero)
        } else {
            (IntPredicate::Ult, end - start, -start)
        };
        Some(comparison)
    }
}
