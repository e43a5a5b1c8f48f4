//! The ways out of a loop, sorted by what is known of them before it starts.

use smallvec::SmallVec;

use planish_ir::{BlockId, Editor};

use super::{Assumptions, ExitTest, Loop, TripCount};

/// Loops with more exits are not looked at.
const MAX_EXITS: usize = 12;

pub struct CountedExit {
    pub test: ExitTest,
    pub count: TripCount,
}

#[derive(Default)]
pub struct Exits {
    pub counted: Vec<CountedExit>,
    /// These fail on the first trip or never.
    pub invariant: SmallVec<[ExitTest; 2]>,
    /// These depend on what the loop computes.
    pub unknown: SmallVec<[ExitTest; 2]>,
    /// Whether some exit is no test that every trip makes once.
    pub has_others: bool,
}

impl Exits {
    pub fn of(f: &Editor, lp: &Loop, assumptions: &Assumptions) -> Exits {
        let mut exits = Exits {
            has_others: lp.exits.len() > MAX_EXITS,
            ..Exits::default()
        };
        if exits.has_others {
            return exits;
        }
        for edge in &lp.exits {
            let Some(whole) = lp.exit_test(f, edge.from).filter(|_| lp.owns(edge.from)) else {
                exits.has_others = true;
                continue;
            };
            for test in whole.parts(f) {
                if lp.is_invariant(f, test.condition) {
                    exits.invariant.push(test);
                } else if let Some(count) = TripCount::of(f, lp, test, assumptions) {
                    exits.counted.push(CountedExit { test, count });
                } else {
                    exits.unknown.push(test);
                }
            }
        }
        exits
    }

    /// Whether it is known in advance for how long the branch of this block stays in the loop.
    pub fn is_predictable(&self, block: BlockId) -> bool {
        let mut known = self
            .counted
            .iter()
            .map(|exit| &exit.test)
            .chain(&self.invariant);
        known.any(|test| test.block == block) && self.unknown.iter().all(|test| test.block != block)
    }

    /// The most trips that can be completed, if every count is what `bound` says at most.
    pub fn most_trips(&self, lp: &Loop, bound: impl Fn(&TripCount) -> u64) -> u64 {
        let trips = |CountedExit { test, count }: &CountedExit| {
            let last_trip = if test.block == lp.latch { 1 } else { 0 };
            bound(count).saturating_add(last_trip)
        };
        self.counted.iter().map(trips).min().unwrap_or(u64::MAX)
    }
}
