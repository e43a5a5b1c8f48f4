//! Values that change by the same amount on each trip of a loop.
//!
//! ```text
//! %i = phi i32 [ %first, %entry ], [ %next, %loop ]
//! %w = sext i32 %i to i64
//! %p = getelementptr [4 x i8], ptr %a, i64 %w       %a + 4 * sext(%first) + 4 * trip
//! %next = add nsw i32 %i, 1
//! ```
//!
//! A recurrence is about one loop. The counters of the loops around it are invariant, and so appear
//! as symbols. The formula holds on every trip on which the value is computed and is not poison.
//! Each question follows a bounded number of instructions.

use planish_ir::{Code, Editor, Flags, GepStep, InstId, Int, Opcode, Type, Value, View};
use smallvec::SmallVec;

use super::Loop;
use crate::{Affine, LinearStep, Term, Widening, strip_constant_offset};

/// How many instructions of the loop one recurrence may be made of.
const MAX_STEPS: u32 = 40;
/// How many instructions before the loop are looked through, to find constant offsets.
const MAX_OUTER_DEPTH: u32 = 4;
/// How many instructions may lie between a phi and its next value.
const MAX_INCREMENT_DEPTH: u32 = 8;

/// On trip `k`, counting from zero, the value is `root + start + k * stride`.
#[derive(Clone, Debug)]
pub struct Recurrence {
    /// For a pointer, the invariant one that it is computed from.
    pub root: Option<Value>,
    /// A term that names an instruction of the loop means what that is on the first trip.
    pub start: Affine,
    pub stride: Affine,
    /// The formula holds only until one of these wraps.
    pub counters: SmallVec<[NarrowCounter; 1]>,
}

/// A value with a constant stride that is extended, although it may wrap.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct NarrowCounter {
    pub value: Value,
    /// How many of its low bits are extended.
    pub width: u32,
    pub is_signed: bool,
}

impl NarrowCounter {
    /// The counter that an instruction truncates and extends again.
    ///
    /// ```text
    /// and i64 %i, 0xffffffff                  ashr (shl i64 %i, 32), 32
    /// ```
    ///
    /// A mask of few bits is no such thing: it is meant to wrap.
    pub fn within(f: &Editor, inst: InstId) -> Option<NarrowCounter> {
        let View::Binary { opcode, lhs, rhs } = f.view(inst) else {
            return None;
        };
        let constant = f.module.as_int(rhs)?;
        let counter = match (opcode, f.def(lhs)) {
            (Opcode::And, _) if constant.is_low_mask() => NarrowCounter {
                value: lhs,
                width: constant.count_ones(),
                is_signed: false,
            },
            (
                Opcode::AShr,
                View::Binary {
                    opcode: Opcode::Shl,
                    lhs: value,
                    rhs: amount,
                },
            ) if amount == rhs => {
                let width = constant.width() - constant.shift_amount()?;
                NarrowCounter {
                    value,
                    width,
                    is_signed: true,
                }
            }
            _ => return None,
        };
        (2 * counter.width == constant.width()).then_some(counter)
    }
}

/// An invariant integer, and the number that a run-time check will compare it with.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Guess {
    pub symbol: Value,
    pub number: Int,
}

/// What a caller that adds run-time checks lets the analysis take for granted.
#[derive(Clone, Default, Debug)]
pub struct Assumptions {
    /// Whether it may list [`Recurrence::counters`].
    pub counters_do_not_wrap: bool,
    pub guesses: SmallVec<[Guess; 2]>,
}

impl Assumptions {
    fn guess_for(&self, symbol: Value) -> Option<Int> {
        let guess = self.guesses.iter().find(|guess| guess.symbol == symbol)?;
        Some(guess.number)
    }
}

/// The type of an integer, or of a pointer's offsets.
pub fn offset_type(f: &Editor, value: Value) -> Type {
    let ty = f.ty(value);
    if ty.is_pointer() {
        Type::int(f.module.index_width(ty))
    } else {
        ty
    }
}

impl Recurrence {
    /// An invariant value has one too, whose stride is zero.
    pub fn of(f: &Editor, lp: &Loop, value: Value) -> Option<Recurrence> {
        Recurrence::assuming(f, lp, value, &Assumptions::default())
    }

    pub fn assuming(
        f: &Editor,
        lp: &Loop,
        value: Value,
        assumptions: &Assumptions,
    ) -> Option<Recurrence> {
        let width = offset_type(f, value)
            .int_width()
            .filter(|&width| width <= 64)?;
        if f.ty(value).is_int() {
            return Recurrence::widened(f, lp, value, Widening::signed(width), assumptions);
        }
        let mut search = Search::new(f, lp, width, assumptions);
        search.sum.root = Some(search.add_pointer(value)?);
        Some(search.sum)
    }

    /// The recurrence of an integer once it has been extended or truncated.
    pub fn widened(
        f: &Editor,
        lp: &Loop,
        value: Value,
        widening: Widening,
        assumptions: &Assumptions,
    ) -> Option<Recurrence> {
        let mut search = Search::new(f, lp, widening.width, assumptions);
        search.add(Term::once(value, widening))?;
        Some(search.sum)
    }

    pub fn constant_stride(&self) -> Option<i64> {
        self.stride.as_constant()?.to_i64()
    }

    /// The start as a number. The root of a pointer becomes a term, which stands for its address.
    pub fn first_number(&self) -> Affine {
        let mut number = self.start.clone();
        if let Some(root) = self.root {
            let width = number.width();
            number.add_term(Term::once(root, Widening::signed(width)));
        }
        number
    }

    /// How far `other` is ahead of this one, if that is the same constant on every trip.
    pub fn distance_to(&self, other: &Recurrence) -> Option<i64> {
        if self.root != other.root || !self.keeps_pace_with(other) {
            return None;
        }
        self.start.distance_to(&other.start)?.to_i64()
    }

    /// Whether both have the same stride.
    pub fn keeps_pace_with(&self, other: &Recurrence) -> bool {
        self.stride
            .distance_to(&other.stride)
            .is_some_and(Int::is_zero)
    }
}

impl Loop {
    /// Whether a value with this constant stride never wraps, as a signed or an unsigned number,
    /// without becoming poison.
    pub fn never_wraps(&self, f: &Editor, value: Value, stride: i64, is_signed: bool) -> bool {
        let Some(own) = f.ty(value).int_width() else {
            return !is_signed && self.pointer_never_wraps(f, value, stride);
        };
        let width = 2 * own;
        let widening = Widening::extension(width, is_signed);
        let wide = Recurrence::widened(f, self, value, widening, &Assumptions::default());
        wide.is_some_and(|wide| wide.constant_stride() == Some(stride))
    }

    fn pointer_never_wraps(&self, f: &Editor, pointer: Value, stride: i64) -> bool {
        let keeps_order = |offset: i64, flags: Flags| {
            flags.contains(Flags::NUSW) || (flags.contains(Flags::NUW) && offset >= 0)
        };
        let (base, offset, flags) = strip_constant_offset(f, pointer);
        let Some(phi) = self.header_phi(f, base) else {
            return stride == 0;
        };
        let (previous, step, step_flags) = strip_constant_offset(f, self.next_value(f, phi));
        previous == base && keeps_order(offset, flags) && keeps_order(step, step_flags)
    }
}

/// Adds up one recurrence.
struct Search<'a, 'm> {
    f: &'a Editor<'m>,
    lp: &'a Loop,
    assumptions: &'a Assumptions,
    sum: Recurrence,
    steps_left: u32,
}

/// Before the loop, only what adds or multiplies by a constant is taken apart. That shows constant
/// distances, and leaves little to compute again.
fn is_worth_opening(f: &Editor, inst: InstId, depth: u32) -> bool {
    depth < MAX_OUTER_DEPTH
        && f.operands(inst)[1..]
            .iter()
            .all(|operand| operand.is_constant())
}

impl<'a, 'm> Search<'a, 'm> {
    fn new(f: &'a Editor<'m>, lp: &'a Loop, width: u32, assumptions: &'a Assumptions) -> Self {
        let sum = Recurrence {
            root: None,
            start: Affine::zero(width),
            stride: Affine::zero(width),
            counters: SmallVec::new(),
        };
        Search {
            f,
            lp,
            assumptions,
            sum,
            steps_left: MAX_STEPS,
        }
    }

    fn take_step(&mut self) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        Some(())
    }

    /// The recurrence of a part, paid from the same budget.
    fn part(&mut self, value: Value, widening: Widening) -> Option<Recurrence> {
        let mut search = Search::new(self.f, self.lp, widening.width, self.assumptions);
        search.steps_left = self.steps_left;
        search.add(Term::once(value, widening))?;
        self.steps_left = search.steps_left;
        for &counter in &search.sum.counters {
            self.note_counter(counter);
        }
        Some(search.sum)
    }

    fn note_counter(&mut self, counter: NarrowCounter) {
        if !self.sum.counters.contains(&counter) {
            self.sum.counters.push(counter);
        }
    }

    fn add(&mut self, term: Term) -> Option<()> {
        let f = self.f;
        let Some(inst) = f
            .as_inst(term.value)
            .filter(|_| !self.lp.is_invariant(f, term.value))
        else {
            self.sum
                .start
                .add_widened(f, term, &mut |inst, depth| is_worth_opening(f, inst, depth));
            return Some(());
        };
        self.take_step()?;
        let op = f.op(inst);
        let own = op.ty.int_width().filter(|&own| own <= 64)?;
        let needs = term.widening.needs(own);
        if let Some((step, no_wrap)) = LinearStep::of(f, inst)
            && no_wrap.contains(needs)
        {
            for (value, times) in step.terms(term.widening) {
                self.add(Term {
                    value,
                    factor: times * term.factor,
                    ..term
                })?;
            }
            return Some(());
        }
        if let Some(widening) = term.widening.before_cast(f, inst) {
            return self.add_cast(
                inst,
                Term {
                    value: f.operand(inst, 0),
                    widening,
                    ..term
                },
            );
        }
        if op.opcode == Opcode::Mul && op.flags.contains(needs) {
            return self.add_product(inst, term);
        }
        if self.lp.header_phi(f, term.value).is_some()
            && let Some(increment) = self.increment(inst, term.widening)
        {
            self.sum.stride.add_multiple(&increment, term.factor);
            return self.add(Term {
                value: self.lp.initial_value(f, inst),
                ..term
            });
        }
        let counter = match NarrowCounter::within(f, inst) {
            Some(inner) if term.widening.width <= inner.width => {
                return self.add(Term {
                    value: inner.value,
                    ..term
                });
            }
            Some(inner) if !inner.is_signed || !needs.contains(Flags::NUW) => inner,
            _ if needs == Flags::NSW || needs == Flags::NUW => NarrowCounter {
                value: term.value,
                width: own,
                is_signed: needs == Flags::NSW,
            },
            _ => return None,
        };
        self.add_narrow_counter(term, counter)
    }

    /// `zext nneg` is either extension, so one that needs no assumption is taken.
    fn add_cast(&mut self, cast: InstId, operand: Term) -> Option<()> {
        if !self.f.op(cast).flags.contains(Flags::NNEG) {
            return self.add(operand);
        }
        let before = self.sum.clone();
        let widening = Widening::signed(operand.widening.width);
        let is_found = self
            .add(Term {
                widening,
                ..operand
            })
            .is_some();
        if is_found && self.sum.counters.len() == before.counters.len() {
            return Some(());
        }
        let as_signed = std::mem::replace(&mut self.sum, before);
        if self.add(operand).is_none() {
            self.sum = as_signed;
            return is_found.then_some(());
        }
        Some(())
    }

    /// A value with a constant stride times an invariant one.
    fn add_product(&mut self, product: InstId, term: Term) -> Option<()> {
        let f = self.f;
        let [moving, symbol] = self.lp.moving_and_invariant(f, product)?;
        if let Some(number) = self.assumptions.guess_for(symbol) {
            let factor = term.widening.apply(number) * term.factor;
            return self.add(Term {
                value: moving,
                factor,
                ..term
            });
        }
        let moving = self.part(moving, term.widening)?;
        let times_symbol = |factor: Int| Term {
            value: symbol,
            factor: factor * term.factor,
            ..term
        };
        let closed = &mut |_, _| false;
        self.sum
            .stride
            .add_widened(f, times_symbol(moving.stride.as_constant()?), closed);
        match moving.start.as_constant() {
            Some(start) => self.sum.start.add_widened(f, times_symbol(start), closed),
            None => self.sum.start.add_term(term),
        }
        Some(())
    }

    /// What a phi of the header gains on each trip, once it is widened so.
    fn increment(&self, phi: InstId, widening: Widening) -> Option<Affine> {
        let (f, lp) = (self.f, self.lp);
        let one = Int::one(widening.width);
        let mut steps_left = MAX_STEPS;
        let mut is_in_loop = |inst: InstId, depth| {
            steps_left = steps_left.saturating_sub(1);
            steps_left > 0 && depth < MAX_INCREMENT_DEPTH && lp.contains(f.block_of(inst))
        };
        let mut increment = Affine::zero(widening.width);
        let next = Term::once(lp.next_value(f, phi), widening);
        increment.add_widened(f, next, &mut is_in_loop);
        increment.add_widened(
            f,
            Term {
                value: phi.into(),
                widening,
                factor: -one,
            },
            &mut |_, _| false,
        );
        self.with_guesses(increment)
    }

    /// `None` if the form is not invariant.
    fn with_guesses(&self, form: Affine) -> Option<Affine> {
        let mut guessed = Affine {
            terms: SmallVec::new(),
            ..form
        };
        for term in form.terms {
            match self.assumptions.guess_for(term.value) {
                Some(number) => guessed.add_constant(term.widening.apply(number), term.factor),
                None if self.lp.is_invariant(self.f, term.value) => guessed.add_term(term),
                None => return None,
            }
        }
        Some(guessed)
    }

    /// A term that is the extension of a counter, which lacks the flags that would let the
    /// extension move to its operands.
    fn add_narrow_counter(&mut self, term: Term, counter: NarrowCounter) -> Option<()> {
        if !self.assumptions.counters_do_not_wrap {
            return None;
        }
        let width = term.widening.width;
        let narrow = self.part(counter.value, Widening::signed(counter.width))?;
        let stride = narrow.stride.as_constant()?;
        self.sum
            .stride
            .add_constant(stride.sext(width), term.factor);
        match narrow.start.as_constant() {
            Some(start) => {
                let start = Widening::extension(width, counter.is_signed).apply(start);
                self.sum.start.add_constant(start, term.factor);
            }
            None => self.sum.start.add_term(term),
        }
        if !stride.is_zero() {
            self.note_counter(counter);
        }
        Some(())
    }

    /// Adds the offset of a pointer, and gives its root.
    fn add_pointer(&mut self, mut pointer: Value) -> Option<Value> {
        let (f, lp) = (self.f, self.lp);
        let width = self.sum.start.width();
        while !lp.is_invariant(f, pointer) {
            self.take_step()?;
            if let Some(phi) = lp.header_phi(f, pointer) {
                let increment = self.pointer_increment(phi)?;
                self.sum.stride.add_multiple(&increment, Int::one(width));
                pointer = lp.initial_value(f, phi);
                continue;
            }
            let gep = f.defined_by(pointer, Opcode::Gep)?;
            self.add_indices(gep)?;
            pointer = f.operand(gep, 0);
        }
        let (root, offset, _) = strip_constant_offset(f, pointer);
        self.sum
            .start
            .add_constant(Int::from_signed(width, offset.into()), Int::one(width));
        Some(root)
    }

    fn add_indices(&mut self, gep: InstId) -> Option<()> {
        let View::Gep {
            source, indices, ..
        } = self.f.view(gep)
        else {
            return None;
        };
        let one = Int::one(self.sum.start.width());
        for (index, step) in self.f.module.gep_steps(source, indices) {
            match step {
                GepStep::Field(bytes) => self.sum.start.add_constant(one.with(bytes.into()), one),
                GepStep::Stride(bytes) => {
                    let widening = Widening::signed(one.width());
                    self.add(Term {
                        value: index,
                        widening,
                        factor: one.with(bytes.into()),
                    })?;
                }
                GepStep::Scalable => return None,
            }
        }
        Some(())
    }

    fn pointer_increment(&self, phi: InstId) -> Option<Affine> {
        let f = self.f;
        let width = self.sum.start.width();
        let mut increment = Affine::zero(width);
        let mut pointer = self.lp.next_value(f, phi);
        for _ in 0..MAX_INCREMENT_DEPTH {
            if pointer == phi.into() {
                return self.with_guesses(increment);
            }
            let gep = f.defined_by(pointer, Opcode::Gep)?;
            if !increment.add_gep(f, gep, Int::one(width), &mut |inst, depth| {
                is_worth_opening(f, inst, depth)
            }) {
                return None;
            }
            pointer = f.operand(gep, 0);
        }
        None
    }
}
