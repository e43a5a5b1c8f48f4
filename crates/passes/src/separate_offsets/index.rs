//! Takes an index apart into a constant and a remainder. Only reads.
//!
//! ```text
//! sext (mul nsw (add nsw %i, 3), 5)       remainder: sext(%i) * 5     constant: 15
//! ```
//!
//! [`LinearStep`] says which instructions are linear, and [`Widening`] when an extension may move
//! to their operands. Known bits and ranges count as flags here. The remainder keeps the shape of
//! the expression, so that the instructions which compute its parts can be found again.

use std::ops::Index;

use planish_analysis::{Facts, LinearStep, Widening};
use planish_ir::{Code, Editor, Flags, InstId, Int, Opcode, Value, View};

/// How many instructions of one index are looked at. It also bounds the recursion.
const MAX_INSTRUCTIONS: u32 = 24;

/// What is left of an expression without its constant.
#[derive(Clone, Copy)]
pub(super) enum Remainder {
    Zero,
    Whole(Value, Widening),
    /// The value with these bits flipped.
    Flipped(Value, Int, Widening),
    Binary {
        opcode: Opcode,
        lhs: RemainderId,
        rhs: RemainderId,
        is_unsigned: bool,
    },
}

#[derive(Clone, Copy)]
pub(super) struct RemainderId(usize);

/// The remainders of one GEP's indices, and their parts.
#[derive(Default)]
pub(super) struct Remainders {
    nodes: Vec<Remainder>,
}

impl Index<RemainderId> for Remainders {
    type Output = Remainder;

    fn index(&self, RemainderId(position): RemainderId) -> &Remainder {
        &self.nodes[position]
    }
}

/// An expression as `remainder + constant`, at the index width.
#[derive(Clone, Copy)]
pub(super) struct Split {
    pub(super) remainder: RemainderId,
    pub(super) constant: Int,
    /// Whether that sum, and every step of the remainder, is free of unsigned wrapping.
    pub(super) is_unsigned: bool,
}

/// The least that a value can be, as a signed number, without making its user poison.
#[derive(Clone, Copy)]
pub(super) enum LowerBound {
    Unknown,
    /// The negation of this number.
    Minus(u64),
}

impl LowerBound {
    pub(super) const NON_NEGATIVE: LowerBound = LowerBound::Minus(0);

    /// A sum with a positive constant that overflows is close to the least signed number. This says
    /// whether all such results are below the bound.
    fn excludes_overflow(self, addend: Int) -> bool {
        let LowerBound::Minus(magnitude) = self else {
            return false;
        };
        let least_magnitude = (Int::signed_min(addend.width()) - addend).unsigned();
        !addend.is_negative() && u128::from(magnitude) < least_magnitude
    }
}

pub(super) struct Splitter<'a, 'm> {
    f: &'a Editor<'m>,
    facts: &'a Facts,
    /// Where all facts must hold.
    gep: InstId,
    remainders: &'a mut Remainders,
    budget: u32,
}

impl<'a, 'm> Splitter<'a, 'm> {
    pub(super) fn new(
        f: &'a Editor<'m>,
        facts: &'a Facts,
        gep: InstId,
        remainders: &'a mut Remainders,
    ) -> Self {
        remainders.nodes.clear();
        Splitter {
            f,
            facts,
            gep,
            remainders,
            budget: 0,
        }
    }

    /// Splits an index, which the GEP sign-extends or truncates to `width`.
    pub(super) fn split_index(&mut self, index: Value, width: u32, bound: LowerBound) -> Split {
        self.budget = MAX_INSTRUCTIONS;
        self.split_bounded(index, Widening::signed(width), bound)
    }

    fn add(&mut self, remainder: Remainder, constant: Int) -> Split {
        let id = RemainderId(self.remainders.nodes.len());
        self.remainders.nodes.push(remainder);
        Split {
            remainder: id,
            constant,
            is_unsigned: true,
        }
    }

    fn whole(&mut self, value: Value, widening: Widening) -> Split {
        self.add(Remainder::Whole(value, widening), Int::zero(widening.width))
    }

    /// The split of an operation on two others. `flags` are the senses in which it does not wrap.
    fn binary(
        &mut self,
        opcode: Opcode,
        [lhs, rhs]: [Split; 2],
        constant: Int,
        flags: Flags,
    ) -> Split {
        // Without its constant, a difference may go below zero.
        let is_unsigned = flags.contains(Flags::NUW)
            && opcode != Opcode::Sub
            && lhs.is_unsigned
            && rhs.is_unsigned;
        let remainder = Remainder::Binary {
            opcode,
            lhs: lhs.remainder,
            rhs: rhs.remainder,
            is_unsigned,
        };
        Split {
            is_unsigned,
            ..self.add(remainder, constant)
        }
    }

    fn split(&mut self, value: Value, widening: Widening) -> Split {
        self.split_bounded(value, widening, LowerBound::Unknown)
    }

    fn split_bounded(&mut self, value: Value, widening: Widening, bound: LowerBound) -> Split {
        if let Some(constant) = self.f.module.as_int(value) {
            return self.add(Remainder::Zero, widening.apply(constant));
        }
        let split = value
            .as_local()
            .and_then(|inst| self.split_instruction(inst, widening, bound));
        split.unwrap_or_else(|| self.whole(value, widening))
    }

    /// `None` unless there is a constant to take out.
    fn split_instruction(
        &mut self,
        inst: InstId,
        widening: Widening,
        bound: LowerBound,
    ) -> Option<Split> {
        self.budget = self.budget.checked_sub(1)?;
        let own_width = self.f.op(inst).ty.int_width()?;
        if own_width > Int::MAX_WIDTH {
            return None;
        }
        let mut split = match self.f.view(inst) {
            View::Cast { value, .. } => self.split_cast(inst, value, widening, bound)?,
            // Known bits can make these two sums, which their flags alone do not show.
            View::Binary {
                opcode: Opcode::Or,
                lhs,
                rhs,
            } => self.split_or(inst, lhs, rhs, widening)?,
            View::Binary {
                opcode: Opcode::Xor,
                lhs,
                rhs,
            } => self.split_xor(lhs, rhs, widening)?,
            _ => self.split_linear(inst, widening, bound)?,
        };
        if split.constant.is_zero() {
            return None;
        }
        // What does not wrap at its own width may do so once it is truncated.
        split.is_unsigned &= own_width <= widening.width;
        Some(split)
    }

    fn split_cast(
        &mut self,
        cast: InstId,
        value: Value,
        widening: Widening,
        bound: LowerBound,
    ) -> Option<Split> {
        let op = self.f.op(cast);
        let inner = widening.before_cast(self.f, cast)?;
        if op.opcode == Opcode::SExt {
            return Some(self.split_bounded(value, inner, bound));
        }
        let split = self.split(value, inner);
        if split.constant.is_zero() && op.flags.contains(Flags::NNEG) {
            // A `zext nneg` is a `sext` as well.
            let signed = Widening::signed(widening.width);
            return Some(self.split_bounded(value, signed, LowerBound::NON_NEGATIVE));
        }
        Some(split)
    }

    fn split_linear(
        &mut self,
        inst: InstId,
        widening: Widening,
        bound: LowerBound,
    ) -> Option<Split> {
        let f = self.f;
        let (step, _) = LinearStep::of(f, inst)?;
        let operands = [f.operand(inst, 0), f.operand(inst, 1)];
        let [lhs, rhs] = operands;
        let is_multiple = matches!(step, LinearStep::Product(..) | LinearStep::Shifted(..));
        // A product that has other uses would be computed twice.
        if is_multiple && f.use_count(inst) != 1 {
            return None;
        }

        let parts = if is_multiple {
            [self.split(lhs, widening), self.whole(rhs, widening)]
        } else {
            [self.split(lhs, widening), self.split(rhs, widening)]
        };
        let mut constant = Int::zero(widening.width);
        for (part, (_, factor)) in parts.iter().zip(step.terms(widening)) {
            constant = constant + part.constant * factor;
        }
        if constant.is_zero() {
            return None;
        }

        let op = f.op(inst);
        let is_safe_addend = |operand| {
            f.module
                .as_int(operand)
                .is_some_and(|addend| bound.excludes_overflow(addend))
        };
        let mut flags = self.no_wrap(inst, lhs, rhs);
        if op.opcode == Opcode::Add && operands.into_iter().any(is_safe_addend) {
            flags |= Flags::NSW;
        }
        if !flags.contains(widening.needs(op.ty.int_width()?)) {
            return None;
        }
        Some(self.binary(op.opcode, parts, constant, flags))
    }

    /// The senses in which an operation does not wrap.
    fn no_wrap(&self, inst: InstId, lhs: Value, rhs: Value) -> Flags {
        let op = self.f.op(inst);
        if op.flags.contains(Flags::NO_WRAP) {
            return op.flags;
        }
        let flags = op.flags | self.facts.no_wrap(self.f, op.opcode, lhs, rhs, self.gep);
        let is_non_negative = |value| self.facts.is_non_negative(self.f, value, self.gep);
        let stays_positive = flags == Flags::NSW
            && op.opcode != Opcode::Sub
            && is_non_negative(rhs)
            && is_non_negative(lhs);
        flags | Flags::NUW.when(stays_positive)
    }

    /// An `or` of operands with no bit in common is a sum that wraps in neither sense. Without the
    /// flag, only one operand gives up its constant.
    fn split_or(
        &mut self,
        inst: InstId,
        lhs: Value,
        rhs: Value,
        widening: Widening,
    ) -> Option<Split> {
        let is_flagged = self.f.op(inst).flags.contains(Flags::DISJOINT);
        let first = self.split(lhs, widening);
        let second = if is_flagged || first.constant.is_zero() {
            self.split(rhs, widening)
        } else {
            self.whole(rhs, widening)
        };
        let constant = first.constant + second.constant;
        if constant.is_zero()
            || !(is_flagged || self.facts.are_disjoint(self.f, lhs, rhs, self.gep))
        {
            return None;
        }
        Some(self.binary(Opcode::Add, [first, second], constant, Flags::NO_WRAP))
    }

    /// The bits of an `xor`'s constant that are clear in the other operand are added.
    ///
    /// ```text
    /// xor (shl %i, 2), 5                      remainder: xor (shl %i, 2), 4      constant: 1
    /// ```
    fn split_xor(&mut self, lhs: Value, rhs: Value, widening: Widening) -> Option<Split> {
        let mask = self.f.module.as_int(rhs)?;
        if mask.is_negative() {
            return None;
        }
        let added = mask & self.facts.known(self.f, lhs, self.gep)?.known_zero();
        let flipped = mask ^ added;
        let remainder = if flipped.is_zero() {
            Remainder::Whole(lhs, widening)
        } else {
            Remainder::Flipped(lhs, flipped, widening)
        };
        Some(self.add(remainder, widening.apply(added)))
    }
}
