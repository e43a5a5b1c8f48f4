//! What holds of the phis of a loop's header on every trip, by induction.
//!
//! ```text
//! if (0 < n) for (i = 0; ; ) { ...; if (++i == n) break; }        0 <= i and i < n in the body
//! ```

use planish_ir::{BlockId, Code, Editor, InstId, IntPredicate, Intrinsic, Opcode, Value, View};
use smallvec::SmallVec;

use super::definitions::Side;
use super::forms::{self, Order, Sign, add_value, form_of};
use super::{Place, Relations};
use crate::{Affine, Comparison, Guard, LinearStep, strip_constant_offset};

/// How many instructions may lie between a phi and its next value.
const MAX_CYCLE_STEPS: u32 = 12;
/// How many blocks above the latch are asked what holds on the next trip.
const MAX_TESTS: usize = 6;

/// The value that a phi of a loop's header starts with, if that stays a bound on this side.
pub(super) fn start_of_monotonic(f: &Editor, phi: InstId, sign: Sign, side: Side) -> Option<Value> {
    let tree = f.dominator_tree();
    let header = f.block_of(phi);
    let &[entry, latch, ..] = tree.predecessors(header) else {
        return None;
    };
    if !tree.dominates(header, latch) || f.incoming(phi).len() > MAX_CYCLE_STEPS as usize {
        return None;
    }
    let mut cycle = Cycle {
        f,
        sign,
        side,
        header,
        phis: SmallVec::from_slice(&[phi]),
        steps_left: MAX_CYCLE_STEPS,
    };
    let stays_bounded =
        |(value, from)| from == entry || (tree.dominates(header, from) && cycle.keeps_bound(value));
    if !f.incoming(phi).iter().all(stays_bounded) {
        return None;
    }
    f.incoming(phi).value_for(entry)
}

/// A search from the next value of a phi back to the phi.
struct Cycle<'a, 'm> {
    f: &'a Editor<'m>,
    sign: Sign,
    side: Side,
    header: BlockId,
    /// The phis that are taken to keep the bound. Each does if all their inputs do.
    phis: SmallVec<[InstId; 4]>,
    steps_left: u32,
}

impl Cycle<'_, '_> {
    /// Whether the value is within the bound, or poison, whenever the phi is.
    fn keeps_bound(&mut self, value: Value) -> bool {
        let f = self.f;
        let Some(inst) = f.as_inst(value) else {
            return false;
        };
        if self.phis.contains(&inst) {
            return true;
        }
        if self.steps_left == 0 {
            return false;
        }
        self.steps_left -= 1;
        match f.view(inst) {
            View::Phi(entries) => {
                let block = f.block_of(inst);
                if block == self.header || !f.dominator_tree().dominates(self.header, block) {
                    return false;
                }
                self.phis.push(inst);
                entries.values().all(|entry| self.keeps_bound(entry))
            }
            View::Select {
                if_true, if_false, ..
            } => self.keeps_bound(if_true) && self.keeps_bound(if_false),
            _ => {
                let sources = self.sources_within_bound(inst);
                sources.into_iter().any(|source| self.try_source(source))
            }
        }
    }

    /// What a search that fails has taken for granted does not hold for the next.
    fn try_source(&mut self, source: Value) -> bool {
        let phi_count = self.phis.len();
        let keeps_bound = self.keeps_bound(source);
        if !keeps_bound {
            self.phis.truncate(phi_count);
        }
        keeps_bound
    }

    /// The operands that are a bound of the instruction's result.
    fn sources_within_bound(&self, inst: InstId) -> SmallVec<[Value; 2]> {
        let f = self.f;
        let goes_up = self.side == Side::Lower;
        let mut sources = SmallVec::new();
        if let Some((step, flags)) = LinearStep::of(f, inst) {
            let is_unsigned = self.sign == Sign::Unsigned;
            let moves_away = |amount| match f.module.as_int(amount) {
                Some(constant) if !is_unsigned => constant.is_negative() != goes_up,
                _ => goes_up && (is_unsigned || f.defined_by(amount, Opcode::ZExt).is_some()),
            };
            match step {
                _ if !flags.contains(self.sign.no_wrap()) => {}
                LinearStep::Sum(lhs, rhs) => {
                    sources.extend(moves_away(rhs).then_some(lhs));
                    sources.extend(moves_away(lhs).then_some(rhs));
                }
                LinearStep::Difference(lhs, _) if is_unsigned && !goes_up => sources.push(lhs),
                _ => {}
            }
            return sources;
        }
        match (f.view(inst), self.sign, self.side) {
            (View::Gep { base, .. }, Sign::Unsigned, _) if self.gep_moves_away(inst) => {
                sources.push(base);
            }
            (
                View::Binary {
                    opcode: Opcode::LShr | Opcode::UDiv,
                    lhs,
                    ..
                },
                Sign::Unsigned,
                Side::Upper,
            ) => sources.push(lhs),
            (View::Call { args, .. }, sign, side) => {
                let extremum = match (sign, side) {
                    (Sign::Unsigned, Side::Lower) => Intrinsic::UMax,
                    (Sign::Unsigned, Side::Upper) => Intrinsic::UMin,
                    (Sign::Signed, Side::Lower) => Intrinsic::SMax,
                    (Sign::Signed, Side::Upper) => Intrinsic::SMin,
                };
                if f.intrinsic(inst) == Some(extremum) {
                    sources.extend_from_slice(args);
                }
            }
            _ => {}
        }
        sources
    }

    fn gep_moves_away(&self, gep: InstId) -> bool {
        let f = self.f;
        if self.side == Side::Lower && f.op(gep).flags.contains(planish_ir::Flags::NUW) {
            return true;
        }
        let mut step = form_of(f, gep.into(), Sign::Unsigned);
        add_value(f, &mut step, f.operand(gep, 0), Sign::Unsigned, -1);
        step.as_constant()
            .is_some_and(|bytes| step.is_exact && bytes.is_negative() == (self.side == Side::Upper))
    }
}

/// A loop with one way in and one way back.
#[derive(Clone, Copy)]
struct Trips<'a, 'm> {
    f: &'a Editor<'m>,
    header: BlockId,
    entry: BlockId,
    latch: BlockId,
}

/// An operand of a test, as it is on the next trip and as it is on the first.
#[derive(Clone, Copy)]
struct Operand {
    in_header: Value,
    at_first: Value,
}

impl Trips<'_, '_> {
    /// The comparisons that have held whenever the back edge is taken.
    fn tests(self) -> SmallVec<[Comparison; 4]> {
        let f = self.f;
        let tree = f.dominator_tree();
        let mut guards = SmallVec::<[Guard; MAX_TESTS]>::new();
        guards.extend(Guard::of_edge(f, self.latch, self.header));
        let dominators = std::iter::successors(Some(self.latch), |&block| tree.parent(block));
        for block in dominators
            .take(MAX_TESTS)
            .take_while(|&block| block != self.header)
        {
            if let &[source] = tree.predecessors(block) {
                guards.extend(Guard::of_edge(f, source, block));
            }
        }
        let mut tests = SmallVec::new();
        for guard in guards {
            guard.for_each_part(f, |part| {
                tests.extend(Comparison::of(f, part.condition, part.truth));
            });
        }
        tests
    }

    fn is_invariant(self, value: Value) -> bool {
        let f = self.f;
        f.as_inst(value)
            .is_none_or(|inst| !f.dominator_tree().dominates(self.header, f.block_of(inst)))
    }

    fn input(self, phi: InstId, from: BlockId) -> Value {
        let value = self.f.incoming(phi).value_for(from);
        value.expect("an entry for each edge")
    }

    /// The phi that takes this value for the next trip.
    fn phi_that_gets(self, next: Value) -> Option<InstId> {
        /// A counter has few users, and a header may have many phis.
        const MAX_USERS: usize = 16;

        let f = self.f;
        let inst = f
            .as_inst(next)
            .filter(|&inst| f.use_count(inst) <= MAX_USERS)?;
        let takes_it = |&user: &InstId| {
            f.opcode(user) == Opcode::Phi
                && f.block_of(user) == self.header
                && self.input(user, self.latch) == next
        };
        f.users(inst)
            .filter(takes_it)
            .min_by_key(|&phi| f.rank(phi))
    }

    fn operand(self, value: Value) -> Option<Operand> {
        if self.is_invariant(value) {
            return Some(Operand {
                in_header: value,
                at_first: value,
            });
        }
        let phi = self.phi_that_gets(value)?;
        Some(Operand {
            in_header: phi.into(),
            at_first: self.input(phi, self.entry),
        })
    }

    /// The constant that each trip adds to a phi.
    fn stride(self, phi: InstId) -> Option<i128> {
        let f = self.f;
        let next = self.input(phi, self.latch);
        let (base, stride) = match f.def(next) {
            View::Binary {
                opcode: Opcode::Add,
                lhs,
                rhs,
            } => (lhs, f.module.as_i64(rhs)?),
            View::Gep { .. } => {
                let (base, offset, _) = strip_constant_offset(f, next);
                (base, offset)
            }
            _ => return None,
        };
        (base == phi.into() && stride != 0).then_some(stride.into())
    }
}

impl Relations {
    /// Adds what the tests on the way back to a loop's header say about all of its trips. What is
    /// known so far must hold on the way into the loop.
    pub fn enter_loop(&mut self, place: Place, header: BlockId) {
        let f = place.f;
        let tree = f.dominator_tree();
        let &[entry, latch] = tree.predecessors(header) else {
            return;
        };
        if !tree.dominates(header, latch) {
            return;
        }
        let trips = Trips {
            f,
            header,
            entry,
            latch,
        };
        for test in trips.tests() {
            if forms::width_of(f, test.lhs).is_none() {
                continue;
            }
            match test.predicate {
                IntPredicate::Eq => {}
                IntPredicate::Ne => {
                    self.count_towards_end(place, trips, test.lhs, test.rhs);
                    self.count_towards_end(place, trips, test.rhs, test.lhs);
                }
                _ => {
                    let order = Order::of(test);
                    if self.carry_order(place, trips, order).is_none() && test.same_sign {
                        self.carry_order(place, trips, order.with_other_sign());
                    }
                }
            }
        }
    }

    /// An order between the values for the next trip holds of the phis, if it holds at first.
    fn carry_order(&mut self, place: Place, trips: Trips, order: Order) -> Option<()> {
        let (low, high) = (trips.operand(order.low)?, trips.operand(order.high)?);
        if !is_defined(place, low, order.sign) || !is_defined(place, high, order.sign) {
            return None;
        }
        let at_first = Order {
            low: low.at_first,
            high: high.at_first,
            ..order
        };
        let in_header = Order {
            low: low.in_header,
            high: high.in_header,
            ..order
        };
        // Without the strictness, it may still hold of a loop that is entered untested.
        let is_strict = if self.follows(place, at_first) {
            order.is_strict
        } else if order.is_strict && self.follows(place, at_first.loose()) {
            false
        } else {
            return None;
        };
        let order = Order {
            is_strict,
            ..in_header
        };
        self.record(place, order.inequality(place.f));
        Some(())
    }

    /// A counter that goes on until it equals `end` stays between that and its start, if it starts
    /// a whole number of strides before it. The test may be of the counter or of its next value.
    fn count_towards_end(&mut self, place: Place, trips: Trips, tested: Value, end: Value) {
        let f = place.f;
        let own_phi = f
            .defined_by(tested, Opcode::Phi)
            .filter(|&phi| f.block_of(phi) == trips.header);
        let Some(phi) = own_phi.or_else(|| trips.phi_that_gets(tested)) else {
            return;
        };
        let Some(stride) = trips.stride(phi).filter(|_| trips.is_invariant(end)) else {
            return;
        };
        let start = trips.input(phi, trips.entry);
        let least_distance = if own_phi.is_some() { 0 } else { stride.abs() };
        let operands = [(phi.into(), start), (end, end)].map(|(in_header, at_first)| Operand {
            in_header,
            at_first,
        });
        for sign in [Sign::Unsigned, Sign::Signed] {
            // How far `to` lies ahead of `from`, in the direction of the stride.
            let distance = |from, to| {
                let mut form = Affine::zero(forms::WIDTH);
                add_value(f, &mut form, to, sign, stride.signum());
                add_value(f, &mut form, from, sign, -stride.signum());
                form
            };
            let whole = distance(start, end);
            if is_multiple(&whole, stride)
                && operands.iter().all(|&one| is_defined(place, one, sign))
                && self
                    .prover(place)
                    .proves(&forms::plus(whole, -least_distance))
            {
                self.record(place, distance(start, phi.into()));
                self.record(
                    place,
                    forms::plus(distance(phi.into(), end), -least_distance),
                );
                return;
            }
        }
    }
}

fn is_multiple(form: &Affine, stride: i128) -> bool {
    let mut numbers = form
        .terms
        .iter()
        .map(|term| term.factor)
        .chain([form.constant]);
    numbers.all(|number| number.signed().checked_rem(stride) == Some(0))
}

/// Whether what is proved of an operand's form for the first trip is true. No branch need have
/// tested it by then, so it might be poison.
fn is_defined(Place { f, facts, at }: Place, operand: Operand, sign: Sign) -> bool {
    let is_clean = |value| facts.never_poison(f, value, at);
    if is_clean(operand.at_first) {
        return true;
    }
    // A bound is only known by its form. A phi that starts as poison would be out of its range.
    let is_bound = operand.in_header == operand.at_first;
    let form = form_of(f, operand.at_first, sign);
    is_bound && form.terms.iter().all(|term| is_clean(term.value))
}
