//! Counts in the width that a counter is extended to, so that no extension stays in the loop.
//!
//! ```text
//! %i = phi i32 [ 0, %entry ], [ %next, %loop ]        %i = phi i64 [ 0, %entry ], [ %next, %loop ]
//! %w = sext i32 %i to i64
//! %next = add nsw i32 %i, 1                           %next = add nsw i64 %i, 1
//! %more = icmp slt i32 %next, %n                      %more = icmp slt i64 %next, %n.wide
//! ```

use planish_analysis::{Affine, Assumptions, Comparison, Loop, Recurrence, Widening};
use planish_builder::Build;
use planish_ir::{Code, Editor, Flags, InstId, Int, Notes, Op, Opcode, Type, Value};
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
    stride: Int,
}

/// An extension that is `factor` times the wide counter, plus `offset`.
struct Extension {
    cast: InstId,
    factor: Int,
    offset: Affine,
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
                let widening = Widening {
                    signed_to: if is_signed { width } else { 0 },
                    width,
                };
                let wide =
                    Recurrence::widened(f, lp, phi.into(), widening, &Assumptions::default())?;
                let stride = wide
                    .stride
                    .as_constant()
                    .filter(|stride| !stride.is_zero())?;
                Some(Counter {
                    phi,
                    increment,
                    is_signed,
                    wide,
                    stride,
                })
            })
    }

    fn express(&self, f: &Editor, lp: &Loop, cast: InstId) -> Option<Extension> {
        let own = Recurrence::of(f, lp, cast.into())
            .filter(|own| own.start.width() == self.stride.width())?;
        let stride = own.stride.as_constant()?;
        let factor = stride
            .sdiv(self.stride)
            .filter(|&factor| factor * self.stride == stride)?;
        let mut offset = own.start;
        offset.add_multiple(&self.wide.start, -factor);
        Some(Extension {
            cast,
            factor,
            offset,
        })
    }

    fn widen(&self, f: &mut Editor, lp: &Loop, extensions: &[Extension]) {
        let ty = Type::int(self.stride.width());
        let assumptions = Assumptions::default();
        let mut expander = Expander::new(f, lp, &assumptions);
        let first = expander.first_value(f, &self.wide);
        let offsets: Vec<Value> = extensions
            .iter()
            .map(|extension| expander.sum(f, &extension.offset))
            .collect();

        // The wide counter stays within the narrow type for as long as the narrow one is not
        // poison.
        let sense = if self.is_signed {
            Flags::NSW
        } else {
            Flags::NUW
        };
        let counts_up_from_zero = !self.stride.is_negative()
            && f.module
                .as_int(first)
                .is_some_and(|first| !first.is_negative());
        let flags = if counts_up_from_zero {
            Flags::NO_WRAP
        } else {
            sense
        };
        let phi = f.add_phi(lp.header, ty, Default::default());
        let stride = f.module.int_value(self.stride);
        let next = f
            .before(self.increment)
            .binary_with(Opcode::Add, flags, phi.into(), stride);
        f.add_incoming(phi, first, lp.preheader);
        f.add_incoming(phi, next, lp.latch);

        for (extension, offset) in extensions.iter().zip(offsets) {
            let builder = &mut f.before(extension.cast);
            let mut value = Value::from(phi);
            if !extension.factor.is_one() {
                value = builder.binary(
                    Opcode::Mul,
                    value,
                    builder.module.int_value(extension.factor),
                );
            }
            if !builder.module.is_zero(offset) {
                value = builder.binary(Opcode::Add, value, offset);
            }
            f.replace(extension.cast, value);
        }
        self.widen_comparisons(f, lp, self.increment, next);
        self.widen_comparisons(f, lp, self.phi, phi.into());

        let narrowing = Op::new(Opcode::Trunc, f.op(self.phi).ty).with_flags(sense);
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
