//! Sorts the phis of a loop's header by how each trip depends on the one before.
//!
//! ```text
//! i += 2                                  an induction: it has a formula
//! if (c) sum += x                         a reduction: each lane sums its own trips
//! if (x > top) top = x, best = i          a search: each lane finds its own best
//! use(last); last = x                     a delay: the vector of x, moved by one lane
//! ```

use std::cmp::Ordering;

use planish_analysis::{Assumptions, LaneOperation, Loop, Recurrence};
use planish_ir::{
    Code, Editor, Flags, HashSet, InstId, IntPredicate, Intrinsic, Opcode, Value, View,
};
use smallvec::SmallVec;

use super::{Refusal, because};

/// How many instructions one reduction may have.
const MAX_CYCLE: usize = 64;

#[derive(Default)]
pub(super) struct Cycles {
    pub(super) inductions: Vec<(InstId, Recurrence)>,
    pub(super) reductions: Vec<Reduction>,
    pub(super) searches: Vec<Search>,
    /// The others. They can be vectorised if their next values do not depend on them.
    pub(super) delays: Vec<InstId>,
    /// The instructions of reductions and searches, of which a lane sees only its own trips.
    pub(super) partial: HashSet<InstId>,
}

pub(super) struct Reduction {
    pub(super) phi: InstId,
    /// What combines the lanes.
    pub(super) operation: LaneOperation,
    /// A store of each result to a fixed address.
    pub(super) store: Option<InstId>,
    /// The minima or maxima whose results depend on the order if they meet a NaN.
    pub(super) wary_of_nan: SmallVec<[InstId; 1]>,
}

/// Phis that all take new values on the same trips.
pub(super) struct Search {
    pub(super) condition: Value,
    pub(super) chooses_if: bool,
    /// The phi that the condition compares with. Without one, the last trip that is chosen wins.
    pub(super) key: Option<(InstId, Ranking)>,
    /// The other phis, with the values that they take.
    pub(super) payloads: SmallVec<[(InstId, Value); 2]>,
    /// Whether keys that compare equal cannot be told apart, or need not be.
    pub(super) ignores_ties: bool,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) struct Ranking {
    /// Gives the better of two keys.
    pub(super) best: Intrinsic,
    pub(super) last_wins_tie: bool,
}

/// `select(condition, chosen, phi)` as the next value of a phi, or the same with its arms
/// exchanged.
struct Update {
    select: InstId,
    condition: Value,
    chooses_if: bool,
    chosen: Value,
}

impl Cycles {
    pub(super) fn find(
        f: &Editor,
        lp: &Loop,
        assumptions: &Assumptions,
    ) -> Result<Cycles, Refusal> {
        let mut cycles = Cycles::default();
        let mut others = SmallVec::<[InstId; 8]>::new();
        for phi in f.phis(lp.header) {
            match Recurrence::assuming(f, lp, phi.into(), assumptions)
                .filter(|formula| formula.counters.is_empty())
            {
                Some(formula) => cycles.inductions.push((phi, formula)),
                None => others.push(phi),
            }
        }
        for &phi in &others {
            if !cycles.partial.contains(&phi) && !cycles.add_reduction(f, lp, phi)? {
                cycles.add_search(f, lp, phi);
            }
        }
        cycles.delays = others
            .into_iter()
            .filter(|phi| !cycles.partial.contains(phi))
            .collect();
        Ok(cycles)
    }

    /// Says whether the phi is a reduction.
    fn add_reduction(&mut self, f: &Editor, lp: &Loop, phi: InstId) -> Result<bool, Refusal> {
        let Some((members, store)) = dependent_instructions(f, lp, phi) else {
            return Ok(false);
        };
        let is_member = |value: Value| {
            f.as_inst(value).is_some_and(|inst| members.contains(&inst)) || value == phi.into()
        };
        let mut combining: Option<LaneOperation> = None;
        let mut wary_of_nan = SmallVec::new();
        for &inst in &members[1..] {
            let passes_on = match f.view(inst) {
                View::Phi(incoming) => {
                    f.block_of(inst) != lp.header && incoming.values().all(is_member)
                }
                View::Select {
                    condition,
                    if_true,
                    if_false,
                } => !is_member(condition) && is_member(if_true) && is_member(if_false),
                _ => false,
            };
            if passes_on {
                continue;
            }
            let Some(step) = accumulation(f, inst, is_member) else {
                return Ok(false);
            };
            let known = combining.unwrap_or(step);
            if known.with_flags(step.flags()) != step {
                return Ok(false);
            }
            combining = Some(step.with_flags(known.flags() & step.flags()));
            if matches!(
                step.intrinsic(),
                Some(Intrinsic::MinNum | Intrinsic::MaxNum)
            ) && !step.flags().contains(Flags::NNAN)
            {
                wary_of_nan.push(inst);
            }
        }
        let Some(operation) = combining.filter(|_| is_member(lp.next_value(f, phi))) else {
            return Ok(false);
        };
        if matches!(operation.opcode(), Opcode::FAdd | Opcode::FMul)
            && !operation.flags().contains(Flags::REASSOC)
        {
            return Err(because!(
                "it combines floats, and their flags do not allow another order"
            ));
        }
        self.partial.extend(members);
        self.reductions.push(Reduction {
            phi,
            operation: keep_valid_flags(operation),
            store,
            wary_of_nan,
        });
        Ok(true)
    }

    /// Adds the search that a phi takes part in, if there is one.
    fn add_search(&mut self, f: &Editor, lp: &Loop, phi: InstId) {
        let Some(first) = Update::of(f, lp, phi) else {
            return;
        };
        let key = find_key(f, lp, &first);
        let key_phi = key.map(|(phi, _)| phi);
        let mut members: SmallVec<[InstId; 8]> = SmallVec::new();
        let mut payloads = SmallVec::new();
        for other in f.phis(lp.header).filter(|&other| Some(other) != key_phi) {
            if let Some(update) = Update::of(f, lp, other)
                && (update.condition, update.chooses_if) == (first.condition, first.chooses_if)
            {
                members.extend([other, update.select]);
                payloads.push((other, update.chosen));
            }
        }
        // Each payload is used only to be kept, and the key only to be compared and kept.
        let is_used_only_by = |inst: InstId, allowed: &[InstId]| {
            users_in_loop(f, lp, inst).all(|user| allowed.contains(&user))
        };
        let mut is_closed = members.chunks(2).all(|pair| {
            is_used_only_by(pair[0], &pair[1..]) && is_used_only_by(pair[1], &pair[..1])
        });
        let mut ignores_ties = false;
        if let Some(key) = key_phi {
            let comparison = f.as_inst(first.condition).expect("a comparison");
            let next = f.as_inst(lp.next_value(f, key)).expect("an update");
            let mut selects: SmallVec<[InstId; 4]> =
                members.iter().copied().skip(1).step_by(2).collect();
            selects.push(next);
            is_closed &= is_used_only_by(key, &[comparison, next])
                && is_used_only_by(next, &[key])
                && is_used_only_by(comparison, &selects);
            members.extend([key, comparison, next]);
            ignores_ties = f.op(key).ty.is_int() || f.op(next).flags.contains(Flags::NSZ);
        }
        if is_closed && members.iter().all(|member| !self.partial.contains(member)) {
            self.partial.extend(members);
            self.searches.push(Search {
                condition: first.condition,
                chooses_if: first.chooses_if,
                key,
                payloads,
                ignores_ties,
            });
        }
    }
}

fn users_in_loop<'f>(
    f: &'f Editor,
    lp: &'f Loop,
    inst: InstId,
) -> impl Iterator<Item = InstId> + 'f {
    f.users(inst).filter(|&user| lp.contains(f.block_of(user)))
}

/// A phi and all that the loop computes from it, apart from one store of its next value to a fixed
/// address, which is given on its own.
fn dependent_instructions(
    f: &Editor,
    lp: &Loop,
    phi: InstId,
) -> Option<(SmallVec<[InstId; 8]>, Option<InstId>)> {
    let next = lp.next_value(f, phi);
    let mut members = SmallVec::<[InstId; 8]>::from_slice(&[phi]);
    let mut store = None;
    let mut searched = 0;
    while let Some(&member) = members.get(searched) {
        searched += 1;
        for user in users_in_loop(f, lp, member) {
            if let View::Store { value, address } = f.view(user) {
                let is_on_every_trip = lp.tree().dominates(f.block_of(user), lp.latch);
                if value != next
                    || !lp.is_invariant(f, address)
                    || !is_on_every_trip
                    || store.replace(user).is_some()
                {
                    return None;
                }
            } else if members.len() == MAX_CYCLE {
                return None;
            } else if !members.contains(&user) {
                members.push(user);
            }
        }
    }
    Some((members, store))
}

/// If an instruction combines one member of a cycle with something else, the operation that would
/// combine two such results.
fn accumulation(
    f: &Editor,
    inst: InstId,
    is_member: impl Fn(Value) -> bool,
) -> Option<LaneOperation> {
    let (operation, operands) = LaneOperation::of(f, inst)?;
    let mut positions = (0..operands.len()).filter(|&position| is_member(operands[position]));
    let position = positions.next().filter(|_| positions.next().is_none())?;
    let as_opcode =
        |opcode| LaneOperation::plain(opcode, operation.result()).with_flags(operation.flags());
    match (operation.opcode(), operation.intrinsic(), position) {
        (Opcode::Sub, _, 0) => Some(as_opcode(Opcode::Add)),
        (Opcode::FSub, _, 0) | (_, Some(Intrinsic::FMulAdd), 2) => Some(as_opcode(Opcode::FAdd)),
        _ => operation.reduction().map(|_| operation),
    }
}

/// In another order, a partial result may overflow. A minimum or a maximum is one of its operands.
pub(super) fn keep_valid_flags(operation: LaneOperation) -> LaneOperation {
    let is_choice = operation.intrinsic().is_some() && operation.reduction().is_some();
    if is_choice {
        operation
    } else {
        operation.without_poison_flags()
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
            select,
            condition,
            chooses_if,
            chosen,
        })
    }
}

/// The phi of the best key so far, if an update's condition is that a new key beats it.
fn find_key(f: &Editor, lp: &Loop, update: &Update) -> Option<(InstId, Ranking)> {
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
    [(lhs, rhs, op), (rhs, lhs, op.swapped_compare())]
        .into_iter()
        .find_map(|(candidate, best, op)| {
            let key = lp
                .header_phi(f, best)
                .filter(|&key| candidate != best && !f.op(key).ty.is_pointer())?;
            let ranking = Ranking::of(op)?;
            let is_same_update = |own: Update| {
                (own.condition, own.chooses_if, own.chosen)
                    == (update.condition, update.chooses_if, candidate)
            };
            let is_best_of_both = |(id, args): (Intrinsic, &[Value])| {
                f.ty(best).is_int()
                    && id == ranking.best
                    && (args == [candidate, best] || args == [best, candidate])
            };
            let keeps_best = Update::of(f, lp, key).is_some_and(is_same_update)
                || f.as_intrinsic(lp.next_value(f, key))
                    .is_some_and(is_best_of_both);
            keeps_best.then_some((key, ranking))
        })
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
