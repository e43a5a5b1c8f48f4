//! Linear relations between integers and pointers, and the comparisons that follow from them.
//!
//! ```text
//! known:  %i + 4 <=u %n,  %n <=u %length
//! asked:  %i + 3 <u %length                   ; true, if the sums cannot wrap
//! ```
//!
//! Each relation is an inequality `form >= 0` over all integers. The form is an [`Affine`] that is
//! wide enough never to wrap, and each of its terms reads a value as signed or as unsigned.
//!
//! A relation is only kept about values that are not poison. An answer holds unless one of the
//! operands that were asked about is poison.
//!
//! | File | Job |
//! |---|---|
//! | `forms` | Values and comparisons as forms |
//! | `definitions` | What the instruction that computes a value says about it |
//! | `induction` | What holds of the counters of a loop on every trip |
//! | `table` | The inequalities that are known, by the values that they name |
//! | `proof` | The search for a proof |

mod definitions;
mod forms;
mod induction;
mod proof;
mod table;

use planish_ir::{Code, Editor, InstId, IntPredicate, Opcode, Value, View};

use crate::{Affine, Comparison, Facts, Guard};
use definitions::{Definition, Side, Strength};
use forms::{Order, Sign};
use proof::Prover;
use table::Table;

pub use forms::{CheckedArithmetic, is_isolated};
pub use table::Mark;

/// How many more inequalities may be derived from one that is assumed.
const MAX_DERIVED: usize = 4;

/// A stack of what is known on the way down the dominator tree.
#[derive(Default)]
pub struct Relations {
    table: Table,
}

/// Where in a function something is assumed or asked.
#[derive(Clone, Copy)]
pub struct Place<'a, 'm> {
    pub f: &'a Editor<'m>,
    pub facts: &'a Facts,
    pub at: InstId,
}

impl Relations {
    pub fn mark(&self) -> Mark {
        self.table.mark()
    }

    /// Forgets all that has been assumed since the mark was taken.
    pub fn forget_since(&mut self, mark: Mark) {
        self.table.forget_since(mark);
    }

    /// Takes it that a condition, which is neither poison nor `undef`, has had this value.
    pub fn assume(&mut self, place: Place, guard: Guard) {
        let f = place.f;
        guard.for_each_part(f, |part| {
            if let Some(comparison) = Comparison::of(f, part.condition, part.truth) {
                self.assume_comparison(place, comparison);
            } else if !part.truth
                && let Some(checked) = CheckedArithmetic::of_flag(f, part.condition)
            {
                for inequality in checked.stays_in_range(f) {
                    self.record(place, inequality);
                }
            }
        });
    }

    fn assume_comparison(&mut self, place: Place, comparison: Comparison) {
        let f = place.f;
        if !forms::is_relation(f, comparison) {
            return;
        }
        self.note_non_negative_sources(f, comparison);
        match comparison.predicate {
            IntPredicate::Eq => self.assume_equal(place, comparison),
            IntPredicate::Ne => self.assume_different(place, comparison),
            _ => {
                let order = Order::of(comparison);
                self.assume_order(place, order);
                if comparison.same_sign && order.depends_on_sign(f) {
                    self.assume_order(place, order.with_other_sign());
                }
            }
        }
    }

    fn assume_order(&mut self, place: Place, order: Order) {
        if let Some(no_carry) = order.as_carry_test(place.f) {
            self.record(place, no_carry);
        }
        self.record(place, order.inequality(place.f));
    }

    fn assume_equal(&mut self, place: Place, comparison: Comparison) {
        let sign = forms::natural_sign(place.f, comparison);
        for order in Order::between(comparison, sign) {
            self.record(place, order.inequality(place.f));
        }
    }

    /// Two numbers that differ, and of which one is at most the other, are in strict order.
    fn assume_different(&mut self, place: Place, comparison: Comparison) {
        let sign = forms::natural_sign(place.f, comparison);
        for order in Order::between(comparison, sign) {
            let is_trivial = sign == Sign::Unsigned && place.f.module.is_zero(order.low);
            if is_trivial || self.follows(place, order) {
                return self.record(place, order.strict().inequality(place.f));
            }
        }
    }

    /// The operand of a `zext nneg` that is not poison is not negative. Its form does not show
    /// that.
    fn note_non_negative_sources(&mut self, f: &Editor, comparison: Comparison) {
        for operand in [comparison.lhs, comparison.rhs] {
            if let Some(source) = forms::non_negative_source(f, operand) {
                self.table.add(forms::form_of(f, source, Sign::Signed));
            }
        }
    }

    /// Adds an inequality, and what it says about the operands of the values that it names. So
    /// `i < min(a, b)` is also found when `a` is asked about.
    fn record(&mut self, place: Place, inequality: Affine) {
        let mut next = self.table.len();
        let end = next + 1 + MAX_DERIVED;
        self.table.add(inequality);
        while next < self.table.len() && self.table.len() < end {
            for position in 0..self.table.get(next).terms.len() {
                self.derive_through_term(place, next, position);
            }
            next += 1;
        }
    }

    fn derive_through_term(&mut self, place: Place, index: usize, position: usize) {
        let known = self.table.get(index);
        let term = known.terms[position];
        let is_about_one_value = known.terms.len() == 1;
        // The phi of a loop is always looked at before the value that it starts with.
        if place.f.defined_by(term.value, Opcode::Phi).is_some() {
            return;
        }
        let side = Side::that_lowers(term).opposite();
        let Some(definition) = Definition::of(place.f, term, side) else {
            return;
        };
        let is_usable = match definition.strength {
            Strength::Each => !is_about_one_value,
            Strength::Either => false,
            Strength::UnlessWrapped => self.prover(place).does_not_wrap(&definition),
        };
        if !is_usable || !forms::bound_carries_over(definition.widening, term.widening, side) {
            return;
        }
        for limit in &definition.limits {
            let known = self.table.get(index);
            self.table
                .add(forms::substitute(known, term, definition.multiple, limit));
        }
    }

    fn prover<'a, 'm>(&'a self, place: Place<'a, 'm>) -> Prover<'a, 'm> {
        Prover::new(place, &self.table)
    }

    fn follows(&self, place: Place, order: Order) -> bool {
        self.prover(place).proves(&order.inequality(place.f))
    }

    /// The value of a comparison, or of the flag of an overflow intrinsic, if it follows from what
    /// is known.
    pub fn truth(&mut self, place: Place, condition: Value) -> Option<bool> {
        if let Some(comparison) = Comparison::of(place.f, condition, true) {
            return self.decide(place, comparison);
        }
        let checked = CheckedArithmetic::of_flag(place.f, condition)?;
        let mut prover = self.prover(place);
        let [lower, upper] = checked.stays_in_range(place.f);
        (prover.proves(&lower) && prover.proves(&upper)).then_some(false)
    }

    /// Whether an order is sure to hold.
    pub fn holds(&self, place: Place, comparison: Comparison) -> bool {
        if comparison.predicate.is_equality() || !forms::is_relation(place.f, comparison) {
            return false;
        }
        let inequality = Order::of(comparison).inequality(place.f);
        self.may_know(place.f, &inequality) && self.prover(place).proves(&inequality)
    }

    fn decide(&mut self, place: Place, comparison: Comparison) -> Option<bool> {
        let f = place.f;
        if !forms::is_relation(f, comparison) {
            return None;
        }
        let mark = self.mark();
        self.note_non_negative_sources(f, comparison);
        let truth = if comparison.predicate.is_equality() {
            let are_equal = self.decide_equality(place, comparison);
            are_equal.map(|are_equal| are_equal == (comparison.predicate == IntPredicate::Eq))
        } else {
            let order = Order::of(comparison);
            let mut truth = self.decide_order(place, order);
            if truth.is_none() && comparison.same_sign && order.depends_on_sign(f) {
                truth = self.decide_order(place, order.with_other_sign());
            }
            truth
        };
        self.forget_since(mark);
        truth
    }

    fn decide_order(&self, place: Place, order: Order) -> Option<bool> {
        let inequality = order.inequality(place.f);
        if !self.may_know(place.f, &inequality) {
            return None;
        }
        let mut prover = self.prover(place);
        if prover.proves(&inequality) {
            return Some(true);
        }
        prover
            .proves(&forms::negation(&inequality))
            .then_some(false)
    }

    fn decide_equality(&self, place: Place, comparison: Comparison) -> Option<bool> {
        let [order, _] = Order::between(comparison, forms::natural_sign(place.f, comparison));
        let at_most = order.inequality(place.f);
        if !self.may_know(place.f, &at_most) {
            return None;
        }
        let at_least = forms::negative(&at_most);
        let mut prover = self.prover(place);
        if prover.proves(&forms::negation(&at_most)) || prover.proves(&forms::negation(&at_least)) {
            return Some(false);
        }
        (prover.proves(&at_most) && prover.proves(&at_least)).then_some(true)
    }

    /// Whether there is more to go by than the ranges of the terms, which other analyses have.
    fn may_know(&self, f: &Editor, inequality: &Affine) -> bool {
        let is_relational = inequality.terms.len() > 1;
        let is_known_of = |value: Value| {
            self.table.names(value)
                || match f.def(value) {
                    View::Other | View::Load { .. } => false,
                    View::Binary {
                        opcode: Opcode::Add | Opcode::Sub,
                        ..
                    } => true,
                    _ => is_relational,
                }
        };
        inequality.terms.is_empty() || inequality.terms.iter().any(|term| is_known_of(term.value))
    }
}
