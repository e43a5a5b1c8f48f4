//! Finds the phis that take new values only on some trips, and otherwise keep theirs.
//!
//! ```text
//! if (x > top) top = x, best = i          the trip with the best key wins
//! if (x == wanted) last = i               there is no key, so the last trip that is chosen wins
//! ```

use std::cmp::Ordering;

use planish_analysis::Loop;
use planish_ir::{Code, Editor, Flags, InstId, IntPredicate, Intrinsic, Opcode, Value, View};
use smallvec::SmallVec;

use super::users_in_loop;

/// Phis that all take new values on the same trips.
pub(in crate::vectorize) struct Search {
    pub(in crate::vectorize) condition: Value,
    pub(in crate::vectorize) chooses_if: bool,
    pub(in crate::vectorize) key: Option<Key>,
    /// Those of the other phis.
    pub(in crate::vectorize) payloads: SmallVec<[Update; 2]>,
}

/// The phi that the condition compares with.
#[derive(Clone, Copy)]
pub(in crate::vectorize) struct Key {
    pub(in crate::vectorize) phi: InstId,
    /// What each trip offers in its place.
    pub(in crate::vectorize) candidate: Value,
    pub(in crate::vectorize) ranking: Ranking,
    /// Whether keys that compare equal cannot be told apart, or need not be.
    pub(in crate::vectorize) ignores_ties: bool,
    comparison: InstId,
    next: InstId,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(in crate::vectorize) struct Ranking {
    /// Gives the better of two keys.
    pub(in crate::vectorize) best: Intrinsic,
    pub(in crate::vectorize) last_wins_tie: bool,
}

/// `select(condition, chosen, phi)` as the next value of a phi, or the same with its arms
/// exchanged.
#[derive(Clone, Copy)]
pub(in crate::vectorize) struct Update {
    pub(in crate::vectorize) phi: InstId,
    pub(in crate::vectorize) chosen: Value,
    select: InstId,
    condition: Value,
    chooses_if: bool,
}

impl Search {
    /// The search that a phi takes part in.
    pub(super) fn of(f: &Editor, lp: &Loop, phi: InstId) -> Option<Search> {
        let first = Update::of(f, lp, phi)?;
        let key = Key::of(f, lp, first);
        let others = f
            .phis(lp.header)
            .filter(|&other| key.is_none_or(|key| key.phi != other));
        let updates = others.filter_map(|other| Update::of(f, lp, other));
        let search = Search {
            condition: first.condition,
            chooses_if: first.chooses_if,
            key,
            payloads: updates.filter(|update| update.goes_with(first)).collect(),
        };
        search.is_closed(f, lp).then_some(search)
    }

    /// The instructions of which a lane sees only its own trips.
    pub(super) fn members(&self) -> impl Iterator<Item = InstId> {
        let of_key = self
            .key
            .into_iter()
            .flat_map(|key| [key.phi, key.comparison, key.next]);
        of_key.chain(
            self.payloads
                .iter()
                .flat_map(|update| [update.phi, update.select]),
        )
    }

    /// Whether each payload is used only to be kept, and the key only to be compared and kept.
    fn is_closed(&self, f: &Editor, lp: &Loop) -> bool {
        let is_used_only_by = |inst: InstId, allowed: &[InstId]| {
            users_in_loop(f, lp, inst).all(|user| allowed.contains(&user))
        };
        let is_only_kept = |update: &Update| {
            is_used_only_by(update.phi, &[update.select])
                && is_used_only_by(update.select, &[update.phi])
        };
        let is_only_compared = |key: Key| {
            let selects = self.payloads.iter().map(|update| update.select);
            let choices: SmallVec<[InstId; 4]> = selects.chain([key.next]).collect();
            is_used_only_by(key.phi, &[key.comparison, key.next])
                && is_used_only_by(key.next, &[key.phi])
                && is_used_only_by(key.comparison, &choices)
        };
        self.payloads.iter().all(is_only_kept) && self.key.is_none_or(is_only_compared)
    }
}

impl Update {
    fn of(f: &Editor, lp: &Loop, phi: InstId) -> Option<Update> {
        let select = f.as_inst(lp.next_value(f, phi))?;
        let View::Select {
            condition,
            if_true,
            if_false,
        } = f.view(select)
        else {
            return None;
        };
        let (chooses_if, chosen) = match (if_true == phi.into(), if_false == phi.into()) {
            (false, true) => (true, if_true),
            (true, false) => (false, if_false),
            _ => return None,
        };
        Some(Update {
            phi,
            chosen,
            select,
            condition,
            chooses_if,
        })
    }

    fn goes_with(self, other: Update) -> bool {
        self.condition == other.condition && self.chooses_if == other.chooses_if
    }
}

impl Key {
    /// The phi of the best key so far, if an update's condition is that a new key beats it.
    fn of(f: &Editor, lp: &Loop, update: Update) -> Option<Key> {
        let comparison = f
            .as_inst(update.condition)
            .filter(|&inst| f.opcode(inst).is_compare())?;
        let mut op = f.op(comparison);
        if !update.chooses_if {
            op = op.inverse_compare();
        }
        let &[lhs, rhs] = f.operands(comparison) else {
            return None;
        };
        let readings = [(lhs, rhs, op), (rhs, lhs, op.swapped_compare())];
        readings.into_iter().find_map(|(candidate, best, op)| {
            let phi = lp
                .header_phi(f, best)
                .filter(|_| candidate != best && !f.ty(best).is_pointer())?;
            let next = f.as_inst(lp.next_value(f, phi))?;
            let key = Key {
                phi,
                candidate,
                ranking: Ranking::of(op)?,
                ignores_ties: f.ty(best).is_int() || f.op(next).flags.contains(Flags::NSZ),
                comparison,
                next,
            };
            key.keeps_best(f, lp, update).then_some(key)
        })
    }

    /// Whether the phi takes the candidate whenever `update` chooses.
    fn keeps_best(&self, f: &Editor, lp: &Loop, update: Update) -> bool {
        if let Some(own) = Update::of(f, lp, self.phi) {
            return own.goes_with(update) && own.chosen == self.candidate;
        }
        let best = Value::from(self.phi);
        let is_best_of_both = |(id, args): (Intrinsic, &[Value])| {
            id == self.ranking.best
                && (args == [self.candidate, best] || args == [best, self.candidate])
        };
        f.ty(best).is_int()
            && f.as_intrinsic(self.next.into())
                .is_some_and(is_best_of_both)
    }
}

impl Ranking {
    /// For a comparison of a new key with the best one, which holds if the new one is chosen.
    fn of(op: planish_ir::Op) -> Option<Ranking> {
        let orders = [Ordering::Greater, Ordering::Less, Ordering::Equal];
        let (accepted, [largest, smallest]) = if op.opcode == Opcode::ICmp {
            let predicate: IntPredicate = op.int_predicate();
            let extremes = if predicate.is_signed() {
                [Intrinsic::SMax, Intrinsic::SMin]
            } else {
                [Intrinsic::UMax, Intrinsic::UMin]
            };
            (orders.map(|order| predicate.accepts(order)), extremes)
        } else {
            let predicate = op.float_predicate();
            // A NaN that is chosen would be replaced by whatever comes next.
            if predicate.accepts(None) && !op.flags.contains(Flags::NNAN) {
                return None;
            }
            (
                orders.map(|order| predicate.accepts(Some(order))),
                [Intrinsic::MaxNum, Intrinsic::MinNum],
            )
        };
        match accepted {
            [true, false, last_wins_tie] => Some(Ranking {
                best: largest,
                last_wins_tie,
            }),
            [false, true, last_wins_tie] => Some(Ranking {
                best: smallest,
                last_wins_tie,
            }),
            _ => None,
        }
    }
}
