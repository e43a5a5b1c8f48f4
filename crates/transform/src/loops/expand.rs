//! Computes, before a loop, what its analyses have found as formulas.
//!
//! The new instructions have no flags. They wrap where the loop's own would be poison.

use planish_analysis::{
    Affine, Assumptions, CountedExit, Exits, Loop, NarrowCounter, Recurrence, Term, TripCount,
    Widening,
};
use planish_builder::{Build, Builder};
use planish_ir::{Code, Editor, Flags, InstId, Int, IntPredicate, Intrinsic, Opcode, Type, Value};

/// Inserts at the end of a loop's preheader. Forms that differ only in their constants share the
/// rest.
pub struct Expander<'a> {
    lp: &'a Loop,
    /// Those under which the formulas were found.
    assumptions: &'a Assumptions,
    before: InstId,
    sums: Vec<(Affine, Value)>,
}

/// A recurrence whose start and stride have been computed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Progression {
    pub first: Value,
    pub stride: Value,
}

/// Whether a number of trips counts the one on which the latch's test fails.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum LastTripIs {
    Included,
    LeftOut,
}

impl Progression {
    /// The value on a trip, whose number is unsigned.
    pub fn on_trip(self, builder: &mut Builder, trip: Value) -> Value {
        let trip = builder.resize(trip, builder.f.ty(self.stride), false);
        let distance = match builder.module.as_int(self.stride) {
            Some(stride) => multiply(builder, trip, stride),
            None => builder.binary(Opcode::Mul, trip, self.stride),
        };
        if builder.module.is_zero(distance) {
            self.first
        } else if builder.f.ty(self.first).is_pointer() {
            builder.gep(Type::I8, Flags::NONE, self.first, &[distance])
        } else {
            add(builder, distance, self.first)
        }
    }
}

fn multiply(builder: &mut Builder, value: Value, factor: Int) -> Value {
    if factor.is_zero() {
        builder.int_like(value, 0)
    } else if factor.is_power_of_two() {
        builder.binary_by(Opcode::Shl, value, factor.trailing_zeros().into())
    } else {
        builder.binary(Opcode::Mul, value, builder.module.int_value(factor))
    }
}

fn add(builder: &mut Builder, first: Value, second: Value) -> Value {
    if builder.module.is_zero(first) {
        second
    } else if builder.module.is_zero(second) {
        first
    } else {
        builder.binary(Opcode::Add, first, second)
    }
}

impl<'a> Expander<'a> {
    pub fn new(f: &Editor, lp: &'a Loop, assumptions: &'a Assumptions) -> Expander<'a> {
        Expander {
            lp,
            assumptions,
            before: f.terminator(lp.preheader),
            sums: Vec::new(),
        }
    }

    pub fn builder<'e, 'm>(&self, f: &'e mut Editor<'m>) -> Builder<'e, 'm> {
        f.before(self.before)
    }

    pub fn sum(&mut self, f: &mut Editor, form: &Affine) -> Value {
        let terms = self.sum_of_terms(f, form);
        let constant = f.module.int_value(form.constant);
        add(&mut self.builder(f), terms, constant)
    }

    fn sum_of_terms(&mut self, f: &mut Editor, form: &Affine) -> Value {
        if let Some(&(_, sum)) = self
            .sums
            .iter()
            .find(|(known, _)| known.distance_to(form).is_some())
        {
            return sum;
        }
        let mut sum = f.module.zero(Type::int(form.width()));
        let (negative, positive): (Vec<Term>, Vec<Term>) = form
            .terms
            .iter()
            .partition(|term| term.factor.is_negative());
        for term in positive.into_iter().chain(negative) {
            let symbol = self.symbol(f, term.value, term.widening);
            let builder = &mut self.builder(f);
            let product = multiply(builder, symbol, term.factor.abs());
            sum = if term.factor.is_negative() {
                builder.binary(Opcode::Sub, sum, product)
            } else {
                add(builder, sum, product)
            };
        }
        self.sums.push((form.clone(), sum));
        sum
    }

    /// What a term stands for, without its factor. The depth is that of the recurrence.
    fn symbol(&mut self, f: &mut Editor, value: Value, widening: Widening) -> Value {
        if f.ty(value).is_pointer() {
            return self
                .builder(f)
                .cast(Opcode::PtrToInt, value, Type::int(widening.width));
        }
        let Some(inst) = f.as_inst(value).filter(|_| !self.lp.is_invariant(f, value)) else {
            return self.widen(f, value, widening);
        };
        let op = f.op(inst);
        let own = op.ty.int_width().expect("an integer");
        if op.opcode == Opcode::Mul && op.flags.contains(widening.needs(own)) {
            let [moving, symbol] = self
                .lp
                .moving_and_invariant(f, inst)
                .expect("a product with a symbol");
            let moving = self.first_widened(f, moving, widening);
            let symbol = self.widen(f, symbol, widening);
            return self.builder(f).binary(Opcode::Mul, moving, symbol);
        }
        let whole = NarrowCounter {
            value,
            width: own,
            is_signed: false,
        };
        let counter = NarrowCounter::within(f, inst).unwrap_or(whole);
        let narrow = self.first_widened(f, counter.value, Widening::signed(counter.width));
        let first = self.builder(f).resize(narrow, op.ty, counter.is_signed);
        self.widen(f, first, widening)
    }

    fn first_widened(&mut self, f: &mut Editor, value: Value, widening: Widening) -> Value {
        let recurrence = Recurrence::widened(f, self.lp, value, widening, self.assumptions);
        self.sum(f, &recurrence.expect("a part of a recurrence").start)
    }

    fn widen(&self, f: &mut Editor, mut value: Value, widening: Widening) -> Value {
        let builder = &mut self.builder(f);
        if builder.f.ty(value).int_width() < Some(widening.signed_to) {
            value = builder.cast(Opcode::SExt, value, Type::int(widening.signed_to));
        }
        builder.resize(value, Type::int(widening.width), false)
    }

    pub fn first_value(&mut self, f: &mut Editor, recurrence: &Recurrence) -> Value {
        let offset = self.sum(f, &recurrence.start);
        match recurrence.root {
            Some(root) if f.module.is_zero(offset) => root,
            Some(root) => self.builder(f).gep(Type::I8, Flags::NONE, root, &[offset]),
            None => offset,
        }
    }

    pub fn progression(&mut self, f: &mut Editor, recurrence: &Recurrence) -> Progression {
        let first = self.first_value(f, recurrence);
        let mut stride = self.sum(f, &recurrence.stride);
        // The first value does not depend on the stride, but zero times poison is poison.
        let is_in_start = |term: &Term| {
            recurrence
                .start
                .terms
                .iter()
                .any(|own| own.value == term.value)
        };
        if !recurrence.stride.terms.iter().all(is_in_start) {
            stride = self.builder(f).freeze(stride);
        }
        Progression { first, stride }
    }

    /// How many times in a row the test holds.
    pub fn count(&mut self, f: &mut Editor, count: &TripCount) -> Value {
        let distance = self.sum(f, &count.distance);
        let builder = &mut self.builder(f);
        let steps = if count.step.is_power_of_two() {
            builder.binary_by(Opcode::LShr, distance, count.step.trailing_zeros().into())
        } else {
            builder.binary_by(Opcode::UDiv, distance, count.step as i64)
        };
        let steps = builder.binary_by(Opcode::Add, steps, count.extra as i64);
        let Some(precondition) = &count.precondition else {
            return steps;
        };
        let lhs = self.sum(f, &precondition.lhs);
        let rhs = self.sum(f, &precondition.rhs);
        let builder = &mut self.builder(f);
        let holds = builder.icmp(precondition.predicate, lhs, rhs);
        builder.select(holds, steps, builder.int_like(steps, 0))
    }

    /// How many whole trips can run without the loop's counted and invariant tests, and within the
    /// `other_limits`.
    ///
    /// A test that the loop never gets to may be poison, so each limit is frozen. The result is zero
    /// then, by the test that comes first.
    pub fn safe_trips(
        &mut self,
        f: &mut Editor,
        exits: &Exits,
        other_limits: &[TripCount],
        last_trip: LastTripIs,
    ) -> Value {
        let counts = exits
            .counted
            .iter()
            .map(|exit| &exit.count)
            .chain(other_limits);
        let index_width = f.module.index_width(Type::PTR).min(64);
        let ty = Type::int(counts.map(TripCount::width).fold(index_width, u32::max));
        let mut limits = Vec::new();
        for CountedExit { test, count } in &exits.counted {
            let holds = self.count(f, count);
            let builder = &mut self.builder(f);
            let mut trips = builder.resize(holds, ty, false);
            if last_trip == LastTripIs::Included && test.block == self.lp.latch {
                trips = builder.binary_by(Opcode::Add, trips, 1);
            }
            limits.push(trips);
        }
        for count in other_limits {
            let trips = self.count(f, count);
            limits.push(self.builder(f).resize(trips, ty, false));
        }
        let builder = &mut self.builder(f);
        for test in &exits.invariant {
            let stays = builder.icmp(IntPredicate::Eq, test.condition, Value::bool(test.stays_if));
            limits.push(builder.cast(Opcode::SExt, stays, ty));
        }
        for limit in &mut limits {
            if builder.module.as_int(*limit).is_none() {
                *limit = builder.freeze(*limit);
            }
        }
        let least = limits
            .into_iter()
            .reduce(|least, limit| builder.apply(Intrinsic::UMin, &[least, limit]));
        least.expect("a counted test")
    }
}
