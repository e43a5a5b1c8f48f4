//! The search for a proof of one inequality.
//!
//! Each step takes the term whose value is defined last, and puts a bound of that value in its
//! place: one that a known inequality gives, or the value's definition, or its range. The goal is
//! proved when a constant is left that is not negative.
//!
//! ```text
//! goal: length - i - 4 >= 0       with i <= n - 4:        length - n >= 0
//!                                 with n <= length:       0 >= 0
//! ```
//!
//! This is Fourier-Motzkin elimination, done on demand and depth first, as in ABCD (Bodik, Gupta
//! and Sarkar, 2000). The depth and the number of steps are limited, so it takes constant time.

use planish_ir::{Code, Value};
use smallvec::SmallVec;

use super::Place;
use super::definitions::{Definition, Side, Strength};
use super::forms::{self, Sign, WIDTH, number};
use super::table::{MAX_TERMS, Table};
use crate::{Affine, Term, Widening};

/// How many inequalities and definitions one chain of reasoning may use.
const MAX_DEPTH: u32 = 6;
/// How many of them may be tried for one goal.
const MAX_STEPS: u32 = 40;
/// How many of the newest inequalities about a value are looked at.
const MAX_INEQUALITIES_OF_VALUE: usize = 12;

/// The least and the greatest that a number can be.
#[derive(Clone, Copy)]
struct Range {
    least: i128,
    greatest: i128,
}

/// What a value can be under each sign.
#[derive(Clone, Copy)]
struct Ranges {
    value: Value,
    signed: Range,
    unsigned: Range,
}

pub(super) struct Prover<'a, 'm> {
    place: Place<'a, 'm>,
    table: &'a Table,
    steps_left: u32,
    /// The inequalities that the chain has used so far. A second use would mostly go in a circle.
    used: SmallVec<[usize; MAX_DEPTH as usize]>,
    /// The values whose sign is being looked into.
    open_signs: SmallVec<[Value; 2]>,
    ranges: SmallVec<[Ranges; 4]>,
}

impl<'a, 'm> Prover<'a, 'm> {
    pub(super) fn new(place: Place<'a, 'm>, table: &'a Table) -> Self {
        Prover {
            place,
            table,
            steps_left: 0,
            used: SmallVec::new(),
            open_signs: SmallVec::new(),
            ranges: SmallVec::new(),
        }
    }

    /// Whether `goal >= 0` is sure.
    pub(super) fn proves(&mut self, goal: &Affine) -> bool {
        self.steps_left = MAX_STEPS;
        self.prove(goal, MAX_DEPTH)
    }

    /// Whether the limit of a definition by arithmetic that may wrap is a bound all the same.
    pub(super) fn does_not_wrap(&mut self, definition: &Definition) -> bool {
        self.proves(&no_wrap_condition(definition))
    }

    fn prove(&mut self, goal: &Affine, depth: u32) -> bool {
        if !goal.is_exact || goal.terms.len() > MAX_TERMS {
            return false;
        }
        let Some(range) = self.range_of_form(goal) else {
            return false;
        };
        if range.least >= 0 {
            return true;
        }
        // It could hold only if every value were at the end of its range.
        if range.greatest < 0 || (range.greatest == 0 && goal.terms.len() == 1 && depth < MAX_DEPTH)
        {
            return false;
        }
        let term = self.last_term(goal);
        if depth > 0
            && (self.by_other_reading(goal, term, depth - 1)
                || self.by_inequalities(goal, term, depth - 1)
                || self.by_definition(goal, term, depth - 1))
        {
            return true;
        }
        goal.terms.len() > 1 && depth > 0 && self.by_range(goal, term, depth)
    }

    fn take_step(&mut self) -> bool {
        let has_step = self.steps_left > 0;
        self.steps_left = self.steps_left.saturating_sub(1);
        has_step
    }

    /// Proves the goal with `limit` in the place of `multiple` times the term's value.
    fn prove_with(
        &mut self,
        goal: &Affine,
        term: Term,
        multiple: i128,
        limit: &Affine,
        depth: u32,
    ) -> bool {
        if !self.take_step() {
            return false;
        }
        // A multiple of an integer is not negative as soon as it is above `-multiple`.
        let mut next = forms::plus(forms::substitute(goal, term, multiple, limit), multiple - 1);
        forms::reduce(&mut next);
        self.prove(&next, depth)
    }

    /// Where the goal has the value under both signs, makes them one.
    fn by_other_reading(&mut self, goal: &Affine, term: Term, depth: u32) -> bool {
        let is_other = |other: &&Term| other.value == term.value && other.widening != term.widening;
        let Some(&other) = goal.terms.iter().find(is_other) else {
            return false;
        };
        let mut limit = Affine::zero(WIDTH);
        limit.add_term(Term {
            factor: number(1),
            ..other
        });
        self.prove_with(goal, term, 1, &limit, depth) && self.carries_over(other.widening, term)
    }

    fn by_inequalities(&mut self, goal: &Affine, term: Term, depth: u32) -> bool {
        let table = self.table;
        let side = Side::that_lowers(term);
        for index in table.naming(term.value).take(MAX_INEQUALITIES_OF_VALUE) {
            let known = table.get(index);
            let gives_bound =
                |own: &&Term| own.value == term.value && Side::that_lowers(**own) == side;
            let Some(&own) = known.terms.iter().find(gives_bound) else {
                continue;
            };
            let Some(multiple) = own.factor.signed().checked_abs() else {
                continue;
            };
            if self.used.contains(&index) || self.steps_left == 0 {
                continue;
            }
            let mut limit = forms::without(known, own);
            if side == Side::Lower {
                limit = forms::negative(&limit);
            }
            self.used.push(index);
            let is_proved = self.prove_with(goal, term, multiple, &limit, depth);
            self.used.pop();
            if is_proved && self.carries_over(own.widening, term) {
                return true;
            }
        }
        false
    }

    fn by_definition(&mut self, goal: &Affine, term: Term, depth: u32) -> bool {
        if self.steps_left == 0 {
            return false;
        }
        let Some(definition) = Definition::of(self.place.f, term, Side::that_lowers(term)) else {
            return false;
        };
        let mut limits = definition.limits.iter();
        let suffices = |limit| self.prove_with(goal, term, definition.multiple, limit, depth);
        let is_proved = match definition.strength {
            Strength::Each => limits.any(suffices),
            Strength::Either => limits.all(suffices),
            Strength::UnlessWrapped => {
                limits.all(suffices) && self.prove_aside(&no_wrap_condition(&definition))
            }
        };
        is_proved && self.carries_over(definition.widening, term)
    }

    fn by_range(&mut self, goal: &Affine, term: Term, depth: u32) -> bool {
        let range = self.range_of_value(term.value, term.widening);
        let end = match Side::that_lowers(term) {
            Side::Lower => range.least,
            Side::Upper => range.greatest,
        };
        let mut next = forms::substitute(goal, term, 1, &Affine::constant(number(end)));
        forms::reduce(&mut next);
        self.prove(&next, depth)
    }

    /// Proves what a step of the main chain depends on. That is a chain of its own.
    fn prove_aside(&mut self, condition: &Affine) -> bool {
        let used = std::mem::take(&mut self.used);
        let depth = if self.take_step() { MAX_DEPTH } else { 0 };
        let is_proved = self.prove(condition, depth);
        self.used = used;
        is_proved
    }

    /// Whether a bound on this reading of the term's value may stand for the term's own.
    fn carries_over(&mut self, reading: Widening, term: Term) -> bool {
        forms::bound_carries_over(reading, term.widening, Side::that_lowers(term))
            || self.is_non_negative(term.value)
    }

    fn is_non_negative(&mut self, value: Value) -> bool {
        if self.ranges_of(value).signed.least >= 0 {
            return true;
        }
        if self.open_signs.contains(&value) {
            return false;
        }
        let alone = |sign: Sign, factor| {
            let mut form = Affine::zero(WIDTH);
            form.add_term(Term {
                value,
                widening: sign.widening(),
                factor: number(factor),
            });
            form
        };
        let signed_max = Sign::Signed.greatest(self.width_of(value));
        self.open_signs.push(value);
        let is_proved = self.prove_aside(&alone(Sign::Signed, 1))
            || self.prove_aside(&forms::plus(alone(Sign::Unsigned, -1), signed_max));
        self.open_signs.pop();
        is_proved
    }

    /// The term whose value is defined last. Its bounds may name the others, and so cancel them.
    fn last_term(&self, goal: &Affine) -> Term {
        let f = self.place.f;
        let tree = f.dominator_tree();
        let comes_before = |first: Value, second: Value| match (f.as_inst(first), f.as_inst(second))
        {
            (Some(first), Some(second)) if f.block_of(first) == f.block_of(second) => {
                f.comes_before(first, second)
            }
            (Some(first), Some(second)) => {
                tree.position(f.block_of(first)) < tree.position(f.block_of(second))
            }
            (None, Some(_)) => true,
            (Some(_), None) => false,
            (None, None) => first.is_constant() && !second.is_constant(),
        };
        let mut last = goal.terms[0];
        for &term in &goal.terms[1..] {
            if term.value != last.value && comes_before(last.value, term.value) {
                last = term;
            }
        }
        last
    }

    fn range_of_form(&mut self, form: &Affine) -> Option<Range> {
        let mut least = form.constant.signed();
        let mut greatest = least;
        for term in &form.terms {
            let range = self.range_of_value(term.value, term.widening);
            let factor = term.factor.signed();
            let first = range.least.checked_mul(factor)?;
            let second = range.greatest.checked_mul(factor)?;
            least = least.checked_add(first.min(second))?;
            greatest = greatest.checked_add(first.max(second))?;
        }
        Some(Range { least, greatest })
    }

    fn range_of_value(&mut self, value: Value, widening: Widening) -> Range {
        let ranges = self.ranges_of(value);
        match widening.signed_to {
            0 => ranges.unsigned,
            WIDTH => ranges.signed,
            _ if ranges.signed.least >= 0 => ranges.signed,
            width => whole_range(Sign::Unsigned, width),
        }
    }

    fn width_of(&self, value: Value) -> u32 {
        forms::width_of(self.place.f, value).expect("the value of a term")
    }

    fn ranges_of(&mut self, value: Value) -> Ranges {
        if let Some(&ranges) = self.ranges.iter().find(|ranges| ranges.value == value) {
            return ranges;
        }
        let Place { f, facts, at } = self.place;
        let known = if f.ty(value).is_int() {
            facts.known(f, value, at)
        } else {
            None
        };
        let ranges = match known {
            Some(known) => Ranges {
                value,
                signed: Range {
                    least: known.smin().into(),
                    greatest: known.smax().into(),
                },
                unsigned: Range {
                    least: known.umin().into(),
                    greatest: known.umax().into(),
                },
            },
            None => Ranges {
                value,
                signed: whole_range(Sign::Signed, self.width_of(value)),
                unsigned: whole_range(Sign::Unsigned, self.width_of(value)),
            },
        };
        self.ranges.push(ranges);
        ranges
    }
}

fn whole_range(sign: Sign, width: u32) -> Range {
    Range {
        least: sign.least(width),
        greatest: sign.greatest(width),
    }
}

/// The inequality that makes the limit of a definition by wrapping arithmetic a bound.
fn no_wrap_condition(definition: &Definition) -> Affine {
    let range = whole_range(Sign::of(definition.widening), definition.width);
    let sum = &definition.limits[0];
    match definition.side {
        Side::Upper => forms::plus(sum.clone(), -range.least),
        Side::Lower => forms::plus(forms::negative(sum), range.greatest),
    }
}
