//! Values that change by a constant on each trip, and the number of trips that a test of one
//! allows.
//!
//! There is no algebra of recurrences: what a value is on some trip is computed by a copy of its
//! own instructions. Each question follows a bounded number of them.

use planish_analysis::{Comparison, strip_constant_offset};
use planish_builder::Builder;
use planish_ir::{
    BlockId, Code, Editor, Flags, GepStep, InstId, IntPredicate, Intrinsic, Opcode, Type, Value,
    View,
};
use smallvec::SmallVec;

use super::Loop;

const DEPTH: u32 = 5;

/// On trip `k` a value is its first one plus `k * stride`, in its own width, or is poison.
#[derive(Clone, Copy)]
pub(super) struct Motion {
    pub(super) stride: i64,
    /// `NUW` if that holds without wrapping for the value taken as unsigned, and `NSW` as signed.
    pub(super) exact: Flags,
}

impl Motion {
    const FIXED: Motion = Motion {
        stride: 0,
        exact: Flags::NO_WRAP,
    };

    pub(super) fn is_exact(self, signed: bool) -> bool {
        self.exact
            .contains(if signed { Flags::NSW } else { Flags::NUW })
    }

    fn plus(self, other: Motion, factor: i64, flags: Flags) -> Option<Motion> {
        let stride = self.stride.checked_add(other.stride.checked_mul(factor)?)?;
        Some(Motion {
            stride,
            exact: self.exact & other.exact & flags,
        })
    }
}

/// An exit test that each trip makes, and that is sure to fail in the end.
pub(super) struct Count {
    /// What holds while the loop goes on. The right side is invariant.
    pub(super) test: Comparison,
    stride: i64,
}

impl Loop {
    pub(super) fn motion(&self, f: &Editor, value: Value) -> Option<Motion> {
        self.motion_within(f, value, DEPTH)
    }

    fn motion_within(&self, f: &Editor, value: Value, depth: u32) -> Option<Motion> {
        let Some(inst) = f.as_inst(value).filter(|_| !self.is_invariant(f, value)) else {
            return Some(Motion::FIXED);
        };
        let (op, depth) = (f.op(inst), depth.checked_sub(1)?);
        let width = if op.ty.is_pointer() {
            f.module.index_width(op.ty)
        } else {
            f.module.scalar_width(op.ty)?
        };
        let of = |operand| self.motion_within(f, operand, depth);
        let motion = match f.view(inst) {
            _ if !op.ty.is_scalar() || width > 64 => return None,
            View::Phi(_) if f.block_of(inst) == self.header => self.step(f, inst)?,
            View::Binary { opcode, lhs, rhs } => match (opcode, f.module.as_i64(rhs)) {
                (Opcode::Add, _) => of(lhs)?.plus(of(rhs)?, 1, op.flags)?,
                (Opcode::Sub, _) => of(lhs)?.plus(of(rhs)?, -1, op.flags)?,
                (Opcode::Or, _) if op.flags.contains(Flags::DISJOINT) => {
                    of(lhs)?.plus(of(rhs)?, 1, Flags::NO_WRAP)?
                }
                (Opcode::Mul, Some(factor @ 1..)) => {
                    Motion::FIXED.plus(of(lhs)?, factor, op.flags)?
                }
                (Opcode::Shl, Some(amount @ 0..62)) => {
                    Motion::FIXED.plus(of(lhs)?, 1 << amount, op.flags)?
                }
                _ => return None,
            },
            View::Cast {
                opcode: Opcode::Trunc,
                value,
            } => Motion::FIXED.plus(of(value)?, 1, op.flags)?,
            View::Cast {
                opcode: Opcode::SExt,
                value,
            } => Motion {
                exact: Flags::NSW,
                ..of(value).filter(|inner| inner.is_exact(true))?
            },
            View::Cast {
                opcode: Opcode::ZExt,
                value,
            } => {
                let is_exact = |inner: &Motion| {
                    inner.is_exact(false) || op.flags.contains(Flags::NNEG) && inner.is_exact(true)
                };
                Motion {
                    exact: Flags::NO_WRAP,
                    ..of(value).filter(is_exact)?
                }
            }
            View::Gep {
                source,
                base,
                indices,
            } if indices.len() <= 4 => {
                let kept = Flags::NUW.when(op.flags.contains(Flags::NUSW));
                f.module
                    .gep_steps(source, indices)
                    .try_fold(of(base)?, |sum, (index, step)| match step {
                        GepStep::Stride(bytes) if !self.is_invariant(f, index) => {
                            let index = of(index).filter(|_| f.ty(index) == Type::int(width))?;
                            let index = Motion {
                                exact: Flags::NUW.when(index.is_exact(true)),
                                ..index
                            };
                            sum.plus(index, bytes.try_into().ok()?, kept)
                        }
                        _ => self.is_invariant(f, index).then_some(Motion {
                            exact: sum.exact & kept,
                            ..sum
                        }),
                    })?
            }
            _ => return None,
        };
        (motion.stride.unsigned_abs() >> (width - 1) == 0).then_some(motion)
    }

    fn step(&self, f: &Editor, phi: InstId) -> Option<Motion> {
        let [_, next] = self.entries(f, phi);
        match f.def(next) {
            View::Binary {
                opcode: Opcode::Add,
                lhs,
                rhs,
            } if lhs == phi.into() => {
                let (stride, flags) = (f.module.as_i64(rhs)?, f.op(next.as_local()?).flags);
                Some(Motion {
                    stride,
                    exact: flags & (Flags::NSW | Flags::NUW.when(stride > 0)),
                })
            }
            View::Gep { .. } => {
                let (base, stride, flags) = strip_constant_offset(f, next);
                let is_exact =
                    flags.contains(Flags::NUSW) || flags.contains(Flags::NUW) && stride > 0;
                (base == phi.into()).then_some(Motion {
                    stride,
                    exact: Flags::NUW.when(is_exact),
                })
            }
            _ => None,
        }
    }

    /// Computes what a value with a [`Motion`] is after `trips` whole trips, or else on the first.
    ///
    /// Only the phis are stepped: another value may be poison on the first trip, and not on a later
    /// one.
    pub(super) fn value_after(
        &self,
        builder: &mut Builder,
        value: Value,
        trips: Option<Value>,
    ) -> Value {
        let Some(inst) = builder
            .f
            .as_inst(value)
            .filter(|_| !self.is_invariant(builder.f, value))
        else {
            return value;
        };
        if builder.f.opcode(inst) != Opcode::Phi {
            let operands = builder.f.copy_operands(inst).into_iter();
            let operands: SmallVec<[Value; 4]> = operands
                .map(|used| self.value_after(builder, used, trips))
                .collect();
            return builder.emit(builder.f.op(inst).with_flags(Flags::NONE), &operands);
        }
        let first = self.entries(builder.f, inst)[0];
        let Some(trips) = trips else { return first };
        let stride = self.step(builder.f, inst).expect("a phi that moves").stride;
        let trips = builder.resize(trips, integer_type(builder.f, value), false);
        let distance = builder.binary_by(Opcode::Mul, trips, stride);
        match builder.f.ty(value).is_pointer() {
            true => builder.gep(Type::I8, Flags::NONE, first, &[distance]),
            false => builder.binary(Opcode::Add, first, distance),
        }
    }

    /// What holds whenever a block that every trip passes stays in the loop.
    pub(super) fn test_at(&self, f: &Editor, block: BlockId) -> Option<Comparison> {
        let View::CondBr {
            condition,
            if_true,
            if_false,
        } = f.view(f.terminator(block))
        else {
            return None;
        };
        let is_test = self.contains(if_true) != self.contains(if_false)
            && self.tree().dominates(block, self.latch);
        let test = Comparison::of(f, condition, self.contains(if_true)).filter(|_| is_test)?;
        Some(if self.is_invariant(f, test.lhs) {
            test.swapped()
        } else {
            test
        })
    }

    pub(super) fn count_at(&self, f: &Editor, block: BlockId) -> Option<Count> {
        use IntPredicate::*;
        let test = self
            .test_at(f, block)
            .filter(|test| self.is_invariant(f, test.rhs))?;
        let (motion, ty) = (self.motion(f, test.lhs)?, f.ty(test.lhs));
        let (stride, is_exact) = (motion.stride, motion.is_exact(test.predicate.is_signed()));
        let ends = match test.predicate {
            Eq => false,
            Ne => stride.abs() == 1 || stride != 0 && !motion.exact.is_empty(),
            Ult | Slt => stride == 1 || stride > 0 && is_exact,
            Ugt | Sgt => stride == -1 || stride < 0 && is_exact,
            Ule | Sle => stride > 0 && is_exact,
            Uge | Sge => stride < 0 && is_exact,
        };
        let is_number = f.module.is_just_address(ty);
        (ends && is_number).then_some(Count { test, stride })
    }

    /// The count of a loop with one way out.
    pub(super) fn count(&self, f: &Editor) -> Option<Count> {
        let [(block, _)] = self.exits[..] else {
            return None;
        };
        self.count_at(f, block)
    }

    /// Computes how often the test holds before it fails, as an unsigned number.
    pub(super) fn repeats(&self, builder: &mut Builder, Count { test, stride }: &Count) -> Value {
        let (ty, first) = (
            integer_type(builder.f, test.lhs),
            self.value_after(builder, test.lhs, None),
        );
        let [first, bound] =
            [first, test.rhs].map(|value| builder.cast(Opcode::PtrToInt, value, ty));
        let (low, high) = if *stride > 0 {
            (first, bound)
        } else {
            (bound, first)
        };
        let (step, is_strict) = (
            stride.abs(),
            !test.predicate.accepts(std::cmp::Ordering::Equal),
        );
        if test.predicate == IntPredicate::Ne {
            let distance = builder.binary(Opcode::Sub, high, low);
            return builder.binary_by(Opcode::UDiv, distance, step);
        } else if is_strict && step == 1 {
            let greater = if test.predicate.is_signed() {
                Intrinsic::SMax
            } else {
                Intrinsic::UMax
            };
            let high = builder.apply(greater, &[high, low]);
            return builder.binary(Opcode::Sub, high, low);
        }
        let distance = builder.binary(Opcode::Sub, high, low);
        let distance = builder.binary_by(Opcode::Sub, distance, is_strict.into());
        let further = builder.binary_by(Opcode::UDiv, distance, step);
        let (count, holds) = (
            builder.binary_by(Opcode::Add, further, 1),
            builder.icmp(test.predicate, first, bound),
        );
        builder.select(holds, count, builder.int_like(count, 0))
    }
}

/// The type of an integer, or of a pointer's offsets.
pub(super) fn integer_type(f: &Editor, value: Value) -> Type {
    if f.ty(value).is_pointer() {
        Type::int(f.module.index_width(f.ty(value)))
    } else {
        f.ty(value)
    }
}
