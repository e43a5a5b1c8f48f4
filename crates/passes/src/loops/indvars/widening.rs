//! Counts in the width that a counter is extended to, so that no extension stays in the loop.
//!
//! ```text
//! %i = phi i32 [ 0, %entry ], [ %next, %loop ]        %i = phi i64 [ 0, %entry ], [ %next, %loop ]
//! %w = sext i32 %i to i64
//! %next = add nsw i32 %i, 1                           %next = add nsw i64 %i, 1
//! %more = icmp slt i32 %next, %n                      %more = icmp slt i64 %next, %n.wide
//! ```

use planish_analysis::{Affine, Assumptions, Comparison, Loop, Recurrence, Widening};
use planish_builder::{Build, Builder};
use planish_ir::{Code, Editor, Flags, InstId, Int, Name, Notes, Op, Opcode, Type, Value};
use planish_transform::{Expander, supersede};
use smallvec::SmallVec;

/// How many instructions that are computed from one counter are searched for extensions.
const MAX_DERIVED: usize = 48;
const MAX_COUNTERS: usize = 8;

/// A counter that never wraps, and what would be its wide twin.
struct Counter {
    phi: InstId,
    increment: InstId,
    is_signed: bool,
    wide: Recurrence,
}

/// An extension that can be computed from the wide counter.
struct Extension {
    cast: InstId,
    formula: Formula,
}

#[allow(
    clippy::large_enum_variant,
    reason = "a box would cost an allocation for each extension"
)]
enum Formula {
    /// `factor` times the counter, plus `offset`.
    Multiple { factor: Int, offset: Affine },
    /// A recurrence with any stride. The counter has a stride of one, and so counts the trips.
    ByTrips(Recurrence),
}

/// `(counter - origin) * factor + offset`, whose parts have been computed before the loop.
struct Expanded {
    origin: Value,
    factor: Value,
    offset: Value,
}

pub(super) fn widen_counters(f: &mut Editor, lp: &Loop) {
    // A GPU needs two registers for a wide number.
    if f.module.triple.is_gpu() {
        return;
    }
    let phis: SmallVec<[InstId; MAX_COUNTERS]> = f
        .phis(lp.header)
        .filter(|&phi| f.op(phi).ty.is_int())
        .take(MAX_COUNTERS)
        .collect();
    for phi in phis {
        if !f.is_placed(phi) {
            continue;
        }
        let casts = derived_extensions(f, lp, phi);
        let Some(counter) = casts
            .first()
            .and_then(|&first| Counter::of(f, lp, phi, first))
        else {
            continue;
        };
        let extensions: Vec<Extension> = casts
            .iter()
            .filter_map(|&cast| counter.express(f, lp, cast))
            .collect();
        if !extensions.is_empty() {
            counter.widen(f, lp, &extensions);
        }
    }
}

/// The extensions to a native type that are reached from a phi by arithmetic in the loop.
fn derived_extensions(f: &Editor, lp: &Loop, phi: InstId) -> SmallVec<[InstId; 4]> {
    let mut casts = SmallVec::new();
    let mut derived = SmallVec::<[InstId; 16]>::from_slice(&[phi]);
    let mut searched = 0;
    while let Some(&value) = derived.get(searched).filter(|_| searched < MAX_DERIVED) {
        searched += 1;
        for user in f
            .users(value)
            .take(MAX_DERIVED)
            .filter(|&user| lp.contains(f.block_of(user)))
        {
            let op = f.op(user);
            match op.opcode {
                Opcode::SExt | Opcode::ZExt
                    if op
                        .ty
                        .int_width()
                        .is_some_and(|width| f.module.layout().is_native_width(width)) =>
                {
                    casts.push(user)
                }
                Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl | Opcode::Or
                    if !derived.contains(&user) =>
                {
                    derived.push(user)
                }
                _ => {}
            }
        }
    }
    casts
}

impl Formula {
    /// `first` is the counter on the first trip.
    fn expand(&self, f: &mut Editor, expander: &mut Expander, first: Value) -> Expanded {
        match self {
            Formula::Multiple { factor, offset } => Expanded {
                origin: f.module.zero(f.ty(first)),
                factor: f.module.int_value(*factor),
                offset: expander.sum(f, offset),
            },
            Formula::ByTrips(recurrence) => {
                let values = expander.progression(f, recurrence);
                Expanded {
                    origin: first,
                    factor: values.stride,
                    offset: values.first,
                }
            }
        }
    }
}

impl Expanded {
    fn apply(self, builder: &mut Builder, counter: Value) -> Value {
        let steps = [
            (Opcode::Sub, self.origin),
            (Opcode::Mul, self.factor),
            (Opcode::Add, self.offset),
        ];
        steps.into_iter().fold(counter, |value, (opcode, operand)| {
            match builder.module.as_i64(operand) {
                Some(number) => builder.binary_by(opcode, value, number),
                None => builder.binary(opcode, value, operand),
            }
        })
    }
}

impl Counter {
    /// `model` is an extension that says how wide to make it.
    fn of(f: &Editor, lp: &Loop, phi: InstId, model: InstId) -> Option<Counter> {
        let increment = f.defined_by(lp.next_value(f, phi), Opcode::Add)?;
        if f.operand(increment, 0) != phi.into() {
            return None;
        }
        let width = f.op(model).ty.int_width().filter(|&width| width <= 64)?;
        let prefers_signed =
            f.opcode(model) == Opcode::SExt || f.op(model).flags.contains(Flags::NNEG);
        [prefers_signed, !prefers_signed]
            .into_iter()
            .find_map(|is_signed| {
                let widening = Widening::extension(width, is_signed);
                let wide =
                    Recurrence::widened(f, lp, phi.into(), widening, &Assumptions::default())?;
                (wide.constant_stride() != Some(0)).then_some(Counter {
                    phi,
                    increment,
                    is_signed,
                    wide,
                })
            })
    }

    fn express(&self, f: &Editor, lp: &Loop, cast: InstId) -> Option<Extension> {
        let width = self.wide.start.width();
        let own = Recurrence::of(f, lp, cast.into()).filter(|own| own.start.width() == width)?;
        let formula = match self.factor_of(&own) {
            Some(factor) => {
                let mut offset = own.start;
                offset.add_multiple(&self.wide.start, -factor);
                Formula::Multiple { factor, offset }
            }
            None if self.wide.constant_stride() == Some(1) => Formula::ByTrips(own),
            None => return None,
        };
        Some(Extension { cast, formula })
    }

    /// How many times as fast as the counter another recurrence moves.
    fn factor_of(&self, other: &Recurrence) -> Option<Int> {
        if other.keeps_pace_with(&self.wide) {
            return Some(Int::one(other.start.width()));
        }
        let own = self.wide.stride.as_constant()?;
        let theirs = other.stride.as_constant()?;
        theirs.sdiv(own).filter(|&factor| factor * own == theirs)
    }

    fn sense(&self) -> Flags {
        if self.is_signed {
            Flags::NSW
        } else {
            Flags::NUW
        }
    }

    /// The wide counter stays within the narrow type for as long as the narrow one is not poison.
    fn increment_flags(&self) -> Flags {
        let is_natural = |form: &Affine| {
            form.as_constant()
                .is_some_and(|number| !number.is_negative())
        };
        if is_natural(&self.wide.start) && is_natural(&self.wide.stride) {
            Flags::NO_WRAP
        } else {
            self.sense()
        }
    }

    fn widen(&self, f: &mut Editor, lp: &Loop, extensions: &[Extension]) {
        let assumptions = Assumptions::default();
        let mut expander = Expander::new(f, lp, &assumptions);
        let mut first = expander.first_value(f, &self.wide);
        let counts_trips = |extension: &Extension| matches!(extension.formula, Formula::ByTrips(_));
        if f.module.as_int(first).is_none() && extensions.iter().any(counts_trips) {
            // It is subtracted from the counter again, so both must see the same number.
            first = expander.builder(f).freeze(first);
        }
        let stride = expander.sum(f, &self.wide.stride);
        let expanded: Vec<Expanded> = extensions
            .iter()
            .map(|extension| extension.formula.expand(f, &mut expander, first))
            .collect();

        let phi = f.add_phi(lp.header, f.ty(first), Name::NONE);
        let flags = self.increment_flags();
        let next = f
            .before(self.increment)
            .binary_with(Opcode::Add, flags, phi.into(), stride);
        f.add_incoming(phi, first, lp.preheader);
        f.add_incoming(phi, next, lp.latch);
        for (extension, expanded) in extensions.iter().zip(expanded) {
            let value = expanded.apply(&mut f.before(extension.cast), phi.into());
            f.replace(extension.cast, value);
        }
        self.widen_comparisons(f, lp, self.increment, next);
        self.widen_comparisons(f, lp, self.phi, phi.into());

        let narrowing = Op::new(Opcode::Trunc, f.op(self.phi).ty).with_flags(self.sense());
        let narrow_next = f.before(self.increment).emit(narrowing, &[next]);
        f.pass_name(self.increment, next);
        f.replace(self.increment, narrow_next);
        let start = f
            .insertion_point(lp.header)
            .expect("a header that is no catchswitch");
        let narrow = f
            .at(planish_ir::Position::Before(start), Notes::default())
            .emit(narrowing, &[phi.into()]);
        f.pass_name(self.phi, phi.into());
        supersede(f, self.phi, narrow);
        f.erase_if_dead(narrow);
    }

    /// Compares the wide value, where the narrow one is compared with an invariant.
    fn widen_comparisons(&self, f: &mut Editor, lp: &Loop, narrow: InstId, wide: Value) {
        let is_comparison =
            |&user: &InstId| f.opcode(user) == Opcode::ICmp && lp.contains(f.block_of(user));
        let users: SmallVec<[InstId; 4]> = f
            .users(narrow)
            .take(MAX_DERIVED)
            .filter(is_comparison)
            .collect();
        for user in users {
            let Some(mut comparison) = Comparison::of(f, user.into(), true) else {
                continue;
            };
            if comparison.lhs != narrow.into() {
                comparison = comparison.swapped();
            }
            // Sign extension keeps both orders, and zero extension only the unsigned one.
            if !lp.is_invariant(f, comparison.rhs)
                || (comparison.predicate.is_signed() && !self.is_signed)
            {
                continue;
            }
            let ty = f.ty(wide);
            let bound =
                f.before(f.terminator(lp.preheader))
                    .resize(comparison.rhs, ty, self.is_signed);
            let flags = f.op(user).flags.when(self.is_signed);
            let op = Op::icmp(comparison.predicate, Type::I1).with_flags(flags);
            let replacement = f.before(user).emit(op, &[wide, bound]);
            f.pass_name(user, replacement);
            f.replace(user, replacement);
        }
    }
}
