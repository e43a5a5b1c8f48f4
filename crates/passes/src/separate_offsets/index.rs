//! Takes an index apart into a constant and the rest. Only reads.
//!
//! An extension moves down to the operands of a sum only if the sum cannot wrap in the same sense,
//! and a truncation under an extension is passed only if it loses nothing.

use planish_analysis::Facts;
use planish_ir::{Code, Editor, Flags, InstId, Int, Opcode, Value, View};

/// How many instructions of one index are looked at. It also bounds the recursion.
const BUDGET: u32 = 24;

/// How a value becomes an index: it is sign-extended to `signed_to` bits if it has fewer, and then
/// zero-extended or truncated to `width`. Every chain of extensions has this form.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Widening {
    pub(super) signed_to: u32,
    pub(super) width: u32,
}

impl Widening {
    pub(super) fn signed(width: u32) -> Widening {
        Widening {
            signed_to: width,
            width,
        }
    }

    pub(super) fn apply(self, int: Int) -> Int {
        int.sext(self.signed_to.max(int.width())).zext(self.width)
    }

    /// The flags that an operation on `own` bits needs, for the widening to move to its operands.
    pub(super) fn needs(self, own: u32) -> Flags {
        Flags::NSW.when(own < self.signed_to)
            | Flags::NUW.when(own.max(self.signed_to) < self.width)
    }
}

/// What is left of an expression without its constant. Numbers are positions in
/// [`Splitter::rests`].
#[derive(Clone, Copy)]
pub(super) enum Rest {
    Zero,
    Whole(Value, Widening),
    /// The value with these bits flipped.
    Flipped(Value, Int, Widening),
    Binary {
        opcode: Opcode,
        lhs: usize,
        rhs: usize,
        is_unsigned: bool,
    },
}

/// An expression as `rest + constant`, at the width of the index.
#[derive(Clone, Copy)]
pub(super) struct Split {
    pub(super) rest: usize,
    pub(super) constant: Int,
    /// Whether that sum, and every step of the rest, is free of unsigned wrapping.
    pub(super) is_unsigned: bool,
}

/// What the instruction that uses a value says about it, on pain of poison.
#[derive(Clone, Copy, Default)]
pub(super) struct Bound {
    /// The value is not below the negation of this.
    pub(super) depth_below_zero: Option<u64>,
}

impl Bound {
    pub(super) const NON_NEGATIVE: Bound = Bound {
        depth_below_zero: Some(0),
    };

    /// Whether the results that adding `addend` has on overflow are all out of bounds.
    fn excludes_overflow(self, addend: Int) -> bool {
        let least_magnitude = (Int::signed_min(addend.width()) - addend).unsigned();
        !addend.is_negative()
            && self
                .depth_below_zero
                .is_some_and(|depth| u128::from(depth) < least_magnitude)
    }
}

pub(super) struct Splitter<'a, 'm> {
    pub(super) f: &'a Editor<'m>,
    pub(super) facts: &'a Facts,
    /// The GEP, where all facts must hold.
    pub(super) at: InstId,
    pub(super) rests: &'a mut Vec<Rest>,
    pub(super) budget: u32,
}

impl Splitter<'_, '_> {
    pub(super) fn index(&mut self, index: Value, width: u32, bound: Bound) -> Split {
        self.budget = BUDGET;
        self.split(index, Widening::signed(width), bound)
    }

    fn leaf(&mut self, rest: Rest, constant: Int) -> Split {
        self.rests.push(rest);
        Split {
            rest: self.rests.len() - 1,
            constant,
            is_unsigned: true,
        }
    }

    fn whole(&mut self, value: Value, widening: Widening) -> Split {
        self.leaf(Rest::Whole(value, widening), Int::zero(widening.width))
    }

    fn split(&mut self, value: Value, widening: Widening, bound: Bound) -> Split {
        let found = match self.f.module.as_int(value) {
            Some(int) => return self.leaf(Rest::Zero, widening.apply(int)),
            None => value
                .as_local()
                .and_then(|inst| self.look_into(inst, widening, bound)),
        };
        found.unwrap_or_else(|| self.whole(value, widening))
    }

    /// `None` unless there is a constant to take out.
    fn look_into(&mut self, inst: InstId, widening: Widening, bound: Bound) -> Option<Split> {
        self.budget = self.budget.checked_sub(1)?;
        let op = self.f.op(inst);
        let own = op.ty.int_width().filter(|&own| own <= Int::MAX_WIDTH)?;
        let signed = Widening {
            signed_to: widening.signed_to.max(own.min(widening.width)),
            ..widening
        };
        let split = match self.f.view(inst) {
            View::Cast {
                opcode: Opcode::SExt,
                value,
            } => self.split(value, signed, bound),
            View::Cast {
                opcode: Opcode::ZExt,
                value,
            } => {
                let unsigned = self.split(
                    value,
                    Widening {
                        signed_to: 0,
                        ..widening
                    },
                    Bound::default(),
                );
                match unsigned.constant.is_zero() && op.flags.contains(Flags::NNEG) {
                    true => {
                        self.split(value, Widening::signed(widening.width), Bound::NON_NEGATIVE)
                    }
                    false => unsigned,
                }
            }
            View::Cast {
                opcode: Opcode::Trunc,
                value,
            } => {
                let needs = widening.needs(own);
                (needs != Flags::NO_WRAP && op.flags.contains(needs)).then_some(())?;
                let signed_to = if needs == Flags::NSW {
                    widening.width
                } else {
                    0
                };
                self.split(
                    value,
                    Widening {
                        signed_to,
                        ..widening
                    },
                    Bound::default(),
                )
            }
            View::Binary {
                opcode: Opcode::Add | Opcode::Sub,
                lhs,
                rhs,
            } => self.sum(inst, [lhs, rhs], widening, bound)?,
            View::Binary {
                opcode: Opcode::Or,
                lhs,
                rhs,
            } => self.union(inst, [lhs, rhs], widening)?,
            View::Binary {
                opcode: Opcode::Xor,
                lhs,
                rhs,
            } => self.flip(lhs, rhs, widening)?,
            View::Binary {
                opcode: Opcode::Mul | Opcode::Shl,
                lhs,
                rhs,
            } if self.f.use_count(inst) == 1 => self.multiple(inst, [lhs, rhs], widening)?,
            _ => return None,
        };
        let is_unsigned = split.is_unsigned && own <= widening.width;
        (!split.constant.is_zero()).then_some(Split {
            is_unsigned,
            ..split
        })
    }

    /// The senses in which an operation does not wrap.
    fn no_wrap(&self, inst: InstId, [lhs, rhs]: [Value; 2]) -> Flags {
        let (f, op) = (self.f, self.f.op(inst));
        if op.flags.contains(Flags::NO_WRAP) {
            return op.flags;
        }
        let flags = op.flags | self.facts.no_wrap(f, op.opcode, lhs, rhs, self.at);
        let is_positive = || {
            [rhs, lhs]
                .iter()
                .all(|&side| self.facts.is_non_negative(f, side, self.at))
        };
        flags | Flags::NUW.when(flags == Flags::NSW && op.opcode != Opcode::Sub && is_positive())
    }

    fn join(
        &mut self,
        opcode: Opcode,
        [lhs, rhs]: [Split; 2],
        constant: Int,
        is_unsigned: bool,
    ) -> Split {
        let is_unsigned = is_unsigned && lhs.is_unsigned && rhs.is_unsigned;
        let rest = Rest::Binary {
            opcode,
            lhs: lhs.rest,
            rhs: rhs.rest,
            is_unsigned,
        };
        Split {
            is_unsigned,
            ..self.leaf(rest, constant)
        }
    }

    fn sum(
        &mut self,
        inst: InstId,
        operands: [Value; 2],
        widening: Widening,
        bound: Bound,
    ) -> Option<Split> {
        let op = self.f.op(inst);
        let adds = op.opcode == Opcode::Add;
        let parts = operands.map(|operand| self.split(operand, widening, Bound::default()));
        let [first, second] = parts.map(|part| part.constant);
        let constant = Some(if adds { first + second } else { first - second })
            .filter(|sum| !sum.is_zero())?;
        let is_bounded = |&operand: &Value| {
            self.f
                .module
                .as_int(operand)
                .is_some_and(|addend| bound.excludes_overflow(addend))
        };
        let flags =
            self.no_wrap(inst, operands) | Flags::NSW.when(adds && operands.iter().any(is_bounded));
        let is_exact = flags.contains(widening.needs(op.ty.int_width()?));
        is_exact.then(|| {
            self.join(
                op.opcode,
                parts,
                constant,
                adds && flags.contains(Flags::NUW),
            )
        })
    }

    /// An `or` of operands with no bit in common is a sum that wraps in neither sense. Without the
    /// flag, only one operand gives up its constant.
    fn union(&mut self, inst: InstId, [lhs, rhs]: [Value; 2], widening: Widening) -> Option<Split> {
        let is_flagged = self.f.op(inst).flags.contains(Flags::DISJOINT);
        let first = self.split(lhs, widening, Bound::default());
        let second = match is_flagged || first.constant.is_zero() {
            true => self.split(rhs, widening, Bound::default()),
            false => self.whole(rhs, widening),
        };
        let constant = Some(first.constant + second.constant).filter(|sum| !sum.is_zero())?;
        (is_flagged || self.facts.are_disjoint(self.f, lhs, rhs, self.at))
            .then(|| self.join(Opcode::Add, [first, second], constant, true))
    }

    /// The bits of an `xor`'s constant that are clear in the other operand are added, and the rest
    /// flipped.
    fn flip(&mut self, lhs: Value, rhs: Value, widening: Widening) -> Option<Split> {
        let mask = self
            .f
            .module
            .as_int(rhs)
            .filter(|mask| !mask.is_negative())?;
        let added = mask & self.facts.known(self.f, lhs, self.at)?.known_zero();
        let rest = if added == mask {
            Rest::Whole(lhs, widening)
        } else {
            Rest::Flipped(lhs, mask ^ added, widening)
        };
        Some(self.leaf(rest, widening.apply(added)))
    }

    fn multiple(
        &mut self,
        inst: InstId,
        [lhs, rhs]: [Value; 2],
        widening: Widening,
    ) -> Option<Split> {
        let (opcode, amount) = (self.f.opcode(inst), self.f.module.as_int(rhs)?);
        let factor = match opcode {
            Opcode::Shl => Int::one(widening.width)
                .shift_left(amount.shift_amount().filter(|&by| by < widening.width)?),
            _ => widening.apply(amount),
        };
        let part = Some(self.split(lhs, widening, Bound::default()))
            .filter(|part| !part.constant.is_zero())?;
        let flags = self.no_wrap(inst, [lhs, rhs]);
        flags
            .contains(widening.needs(amount.width()))
            .then_some(())?;
        let by = self.whole(rhs, widening);
        Some(self.join(
            opcode,
            [part, by],
            part.constant * factor,
            flags.contains(Flags::NUW),
        ))
    }
}
