//! The numbers for which a comparison with a constant holds: an interval that may wrap around.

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
        let (next, least) = (
            constant + Int::one(width),
            if predicate.is_signed() { Int::signed_min(width) } else { Int::zero(width) },
        );
        let between = |start, end| if start == end { Region::Empty } else { Region::Between { start, end } };
        match predicate {
            Eq => between(constant, next),
            Ult | Slt => between(least, constant),
            Ugt | Sgt => between(next, least),
            _ => Region::of(predicate.inverse(), constant).complement(),
        }
    }

    pub fn complement(self) -> Region {
        match self {
            Region::Empty => Region::Full,
            Region::Full => Region::Empty,
            Region::Between { start, end } => Region::Between { start: end, end: start },
        }
    }

    /// Every number with `offset` added.
    pub fn shifted(self, offset: Int) -> Region {
        match self {
            Region::Between { start, end } => Region::Between { start: start + offset, end: end + offset },
            _ => self,
        }
    }

    pub fn contains(self, number: Int) -> bool {
        match self {
            Region::Between { start, end } => (number - start).unsigned() < (end - start).unsigned(),
            _ => self == Region::Full,
        }
    }

    /// Whether every number of `other` is in this region.
    pub fn includes(self, other: Region) -> bool {
        match (self, other) {
            (Region::Between { end, .. }, Region::Between { start: inner, end: inner_end }) => {
                self.contains(inner) && (inner_end - inner).unsigned() <= (end - inner).unsigned()
            }
            _ => self == Region::Full || other == Region::Empty,
        }
    }

    /// The numbers in either, if they are one region.
    pub fn union(self, other: Region) -> Option<Region> {
        match (self, other) {
            _ if self.includes(other) => Some(self),
            _ if other.includes(self) => Some(other),
            _ if self.includes(other.complement()) => Some(Region::Full),
            (Region::Between { start, end }, Region::Between { start: second, end: second_end }) => {
                if self.contains(second) || end == second {
                    Some(Region::Between { start, end: second_end })
                } else {
                    (other.contains(start) || second_end == start)
                        .then_some(Region::Between { start: second, end })
                }
            }
            _ => None,
        }
    }

    /// The numbers in both, if they are one region.
    pub fn intersection(self, other: Region) -> Option<Region> {
        self.complement().union(other.complement()).map(Region::complement)
    }

    /// A predicate, a constant and an offset such that `x + offset predicate constant` holds in this
    /// region alone. The offset is zero if it can be. `None` for the empty and the full region.
    pub fn as_comparison(self) -> Option<(IntPredicate, Int, Int)> {
        let Region::Between { start, end } = self else { return None };
        let (zero, one) = (start.with(0), start.with(1));
        Some(match () {
            _ if end - start == one => (IntPredicate::Eq, start, zero),
            _ if start - end == one => (IntPredicate::Ne, end, zero),
            _ if start.is_signed_min() => (IntPredicate::Slt, end, zero),
            _ if end.is_signed_min() => (IntPredicate::Sgt, start - one, zero),
            _ if end.is_zero() => (IntPredicate::Ugt, start - one, zero),
            _ => (IntPredicate::Ult, end - start, -start),
        })
    }
}
