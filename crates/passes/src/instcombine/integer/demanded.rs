//! Simplifies what an instruction is computed from, given that it reads only some of the bits.
//!
//! ```text
//! %set = or i32 %x, 256
//! %low = and i32 %set, 255          %low = and i32 %x, 255
//! ```
//!
//! An instruction with several uses is only ever bypassed. One with a single use may be changed in
//! the bits that are not read; then it and all on the way up to the visited instruction lose their
//! flags.

use planish_analysis::{IntFacts, low_mask, tracked_width};
use planish_ir::{Code, Flags, InstId, Int, IntPredicate, Intrinsic, Op, Opcode, Value, View};

use crate::instcombine::{Combiner, Rewrite};

const DEPTH: u32 = 6;

/// The bits up to the highest of `bits`: those that a carry can come from.
fn up_to_highest(bits: u64) -> u64 {
    u64::MAX.unbounded_shr(bits.leading_zeros())
}

impl Combiner<'_, '_> {
    /// Starts at the visited instruction, all of whose bits are read.
    #[inline]
    pub(in crate::instcombine) fn drop_unused_bits(&mut self, inst: InstId) -> Rewrite {
        let all = low_mask(tracked_width(self.f, inst.into())?);
        self.bypass(inst, all)
            .or_else(|| self.narrow_operands(inst, all, 0).then_some(inst.into()))
    }

    /// Simplifies an operand of which only `demanded` matters, and says whether anything changed.
    pub(in crate::instcombine) fn demand(
        &mut self,
        user: InstId,
        index: usize,
        demanded: u64,
        depth: u32,
    ) -> bool {
        let value = self.f.operand(user, index);
        let Some((inst, width)) = self
            .f
            .as_inst(value)
            .zip(self.module.scalar_width(self.ty(value)))
        else {
            return false;
        };
        // With all of its bits read, it has had its own visit.
        if width > IntFacts::MAX_WIDTH
            || demanded & low_mask(width) == low_mask(width)
            || depth == DEPTH
        {
            return false;
        }
        let demanded = demanded & low_mask(width);
        let constant = self
            .known(value)
            .filter(|known| demanded & !known.bits().known() == 0);
        let simpler = constant
            .map(|known| self.constant(value, known.known_one()))
            .or_else(|| self.bypass(inst, demanded));
        if let Some(simpler) = simpler {
            self.f.replace_operand(user, index, simpler);
            return true;
        }
        let changed = self.f.use_count(inst) == 1
            && (self.weaken(inst, demanded) || self.narrow_operands(inst, demanded, depth + 1));
        if changed {
            self.drop_value_promises(inst);
        }
        changed
    }

    /// A value further up that agrees with `inst` in the demanded bits.
    fn bypass(&self, inst: InstId, demanded: u64) -> Option<Value> {
        let View::Binary { opcode, lhs, rhs } = self.f.view(inst) else {
            return None;
        };
        let is_within = |bits: u64| demanded & !bits == 0;
        if opcode.is_shift() {
            return self.bypass_shift(opcode, lhs, self.int(rhs)?.shift_amount()?, demanded);
        } else if !opcode.is_bitwise() && demanded >> (self.width(lhs) - 1) != 0 {
            return None;
        }
        let (left, right) = self.known(lhs).zip(self.known(rhs))?;
        let leaves = |kept: &IntFacts, other: &IntFacts| match opcode {
            Opcode::And => is_within(kept.bits().zero | other.bits().one),
            Opcode::Or => is_within(kept.bits().one | other.bits().zero),
            Opcode::Xor => is_within(other.bits().zero),
            Opcode::Add | Opcode::Sub => up_to_highest(demanded) & !other.bits().zero == 0,
            Opcode::Mul => {
                up_to_highest(demanded) & !(other.bits().zero ^ 1) == 0 && other.bits().one & 1 != 0
            }
            _ => false,
        };
        match opcode {
            Opcode::SRem => {
                let divisor = right.constant()?.abs();
                (divisor.is_power_of_two() && u128::from(demanded) < divisor.unsigned())
                    .then_some(lhs)
            }
            _ if leaves(&left, &right) => Some(lhs),
            _ => (opcode != Opcode::Sub && leaves(&right, &left)).then_some(rhs),
        }
    }

    fn bypass_shift(
        &self,
        opcode: Opcode,
        source: Value,
        amount: u32,
        demanded: u64,
    ) -> Option<Value> {
        let width = self.width(source);
        if let View::Binary {
            opcode: inner,
            lhs,
            rhs,
        } = self.f.def(source)
            && self.int(rhs).and_then(Int::shift_amount) == Some(amount)
        {
            match (inner, opcode) {
                (Opcode::LShr | Opcode::AShr, Opcode::Shl) if demanded & low_mask(amount) == 0 => {
                    return Some(lhs);
                }
                (Opcode::Shl, Opcode::LShr | Opcode::AShr)
                    if demanded & !low_mask(width - amount) == 0 =>
                {
                    return Some(lhs);
                }
                _ => {}
            }
        }
        // Copies of the sign bit move among themselves.
        let reach = match opcode {
            Opcode::AShr => width - demanded.trailing_zeros(),
            Opcode::LShr if demanded & !low_mask(width - amount) == 0 => {
                width - demanded.trailing_zeros()
            }
            Opcode::Shl if demanded & 1 == 0 => width - demanded.trailing_zeros() + amount,
            _ => return None,
        };
        (self.known(source)?.sign_bits() >= reach).then_some(source)
    }

    /// Turns the instruction into a plainer one that differs in no demanded bit.
    fn weaken(&mut self, inst: InstId, demanded: u64) -> bool {
        let (op, width) = (self.f.op(inst), self.width(inst.into()));
        let (opcode, operands) = match self.f.view(inst) {
            View::Cast {
                opcode: Opcode::SExt,
                value,
            } if demanded & !low_mask(self.width(value)) == 0 => (Opcode::ZExt, vec![value]),
            View::Binary { opcode, lhs, rhs } if let Some(constant) = self.int(rhs) => {
                let shifts_in = constant
                    .shift_amount()
                    .map(|amount| demanded & !low_mask(width - amount) != 0);
                let number = |bits: u64| self.constant(lhs, constant.with(bits.into()));
                match opcode {
                    Opcode::AShr if shifts_in == Some(false) => (Opcode::LShr, vec![lhs, rhs]),
                    Opcode::Xor
                        if !constant.is_all_ones()
                            && demanded & !(constant.unsigned() as u64) == 0 =>
                    {
                        (Opcode::Xor, vec![lhs, number(u64::MAX)])
                    }
                    // A lone demanded bit with no carry into it is flipped.
                    Opcode::Add
                        if demanded.is_power_of_two()
                            && constant.trailing_zeros() == demanded.trailing_zeros() =>
                    {
                        (Opcode::Xor, vec![lhs, number(demanded)])
                    }
                    Opcode::Shl | Opcode::LShr
                        if let Some((opcode, source, amount)) = self.one_shift(inst, demanded) =>
                    {
                        (opcode, vec![source, number(amount.into())])
                    }
                    _ => return false,
                }
            }
            View::Call {
                args: &[high, low, amount],
                ..
            } if self.f.intrinsic(inst) == Some(Intrinsic::FShl) => {
                let Some(left) = self
                    .int(amount)
                    .and_then(Int::shift_amount)
                    .filter(|&left| left != 0)
                else {
                    return false;
                };
                match () {
                    _ if demanded & low_mask(left) == 0 => (Opcode::Shl, vec![high, amount]),
                    _ if demanded & !low_mask(left) == 0 => (
                        Opcode::LShr,
                        vec![low, self.module.int(op.ty, (width - left).into())],
                    ),
                    _ => return false,
                }
            }
            View::Call {
                args: &[source], ..
            } if self.f.intrinsic(inst) == Some(Intrinsic::BSwap) => {
                let to = demanded.trailing_zeros() & !7;
                let from = width - 8 - to;
                if demanded >> to > 0xff {
                    return false;
                }
                (
                    if from > to { Opcode::LShr } else { Opcode::Shl },
                    vec![source, self.module.int(op.ty, from.abs_diff(to).into())],
                )
            }
            _ => return false,
        };
        self.f.replace_with(inst, Op::new(opcode, op.ty), &operands);
        self.f.set_attachments(inst, Default::default());
        true
    }

    /// A shift that undoes part of another is one shift, if the bits that it clears are not
    /// demanded.
    fn one_shift(&self, outer: InstId, demanded: u64) -> Option<(Opcode, Value, u32)> {
        let View::Binary { opcode, lhs, rhs } = self.f.view(outer) else {
            return None;
        };
        let View::Binary {
            opcode: inner,
            lhs: source,
            rhs: first,
        } = self.f.view(self.single(lhs)?)
        else {
            return None;
        };
        let (first, second) = (
            self.int(first)?.shift_amount()?,
            self.int(rhs)?.shift_amount()?,
        );
        let cleared = match (inner, opcode) {
            (Opcode::LShr | Opcode::AShr, Opcode::Shl) => low_mask(second),
            (Opcode::Shl, Opcode::LShr) => !low_mask(self.width(lhs) - second),
            _ => return None,
        };
        (demanded & cleared == 0).then(|| {
            (
                if first > second { inner } else { opcode },
                source,
                first.abs_diff(second),
            )
        })
    }

    /// Clears the bits of a constant operand that do not matter.
    fn shrink_constant(&mut self, inst: InstId, index: usize, demanded: u64) -> bool {
        let value = self.f.operand(inst, index);
        let Some(int) = self
            .module
            .as_splat_int(value)
            .filter(|int| int.unsigned() as u64 & !demanded != 0)
        else {
            return false;
        };
        self.f.replace_operand(
            inst,
            index,
            self.constant(value, int & int.with(demanded.into())),
        );
        true
    }

    /// Passes the demand on to the operands. At depth zero the flags stay, so the bits that they
    /// speak of count as demanded.
    fn narrow_operands(&mut self, inst: InstId, demanded: u64, depth: u32) -> bool {
        let (op, width) = (self.f.op(inst), self.width(inst.into()));
        let flags: Flags = op.flags.when(depth == 0);
        match self.f.view(inst) {
            View::Binary { opcode, lhs, rhs } if opcode.is_bitwise() => {
                let masked = |this: &Self, other: Value| {
                    let known = this.known(other).unwrap_or(IntFacts::any(width));
                    demanded
                        & !match opcode {
                            Opcode::And => known.bits().zero,
                            Opcode::Or => known.bits().one,
                            _ => 0,
                        }
                };
                let (left, right) = (masked(self, rhs), masked(self, lhs));
                // A `not` stays one.
                let is_handy = self.int(rhs).is_some_and(|mask| mask.is_all_ones());
                let changed = self.demand(inst, 0, left, depth)
                    || self.demand(inst, 1, right, depth)
                    || !is_handy && self.shrink_constant(inst, 1, right);
                if changed {
                    self.drop_value_promises(inst);
                }
                changed
            }
            View::Binary {
                opcode: opcode @ (Opcode::Add | Opcode::Sub | Opcode::Mul),
                ..
            } if depth > 0 => {
                let low = up_to_highest(demanded);
                self.demand(inst, 0, low, depth)
                    || self.demand(inst, 1, low, depth)
                    || self.shrink_constant(inst, usize::from(opcode != Opcode::Sub), low)
            }
            View::Binary { opcode, rhs, .. } if opcode.is_shift() && flags.is_empty() => {
                let sign = 1 << (width - 1);
                let source = match (opcode, self.int(rhs).and_then(Int::shift_amount)) {
                    (Opcode::Shl, Some(amount)) => demanded >> amount,
                    (Opcode::Shl, None) => up_to_highest(demanded),
                    (Opcode::AShr, Some(amount)) if demanded & !low_mask(width - amount) != 0 => {
                        demanded << amount | sign
                    }
                    (_, Some(amount)) => demanded << amount,
                    (_, None) => !low_mask(demanded.trailing_zeros()),
                };
                self.demand(inst, 0, source, depth)
            }
            View::Binary {
                opcode: Opcode::UDiv,
                rhs,
                ..
            } if flags.is_empty() => self.int(rhs).is_some_and(|divisor| {
                !divisor.is_zero()
                    && self.demand(inst, 0, !low_mask(divisor.trailing_zeros()), depth)
            }),
            View::Cast {
                opcode: Opcode::Trunc | Opcode::ZExt,
                ..
            } if flags.is_empty() => self.demand(inst, 0, demanded, depth),
            View::Cast {
                opcode: Opcode::SExt,
                value,
            } => self.demand(inst, 0, demanded | 1 << (self.width(value) - 1), depth),
            View::Select { condition, .. } if depth > 0 => {
                // The constant that a condition compares with is worth keeping.
                let compared = self
                    .parts::<2>(condition, Opcode::ICmp)
                    .map(|parts| parts[1]);
                [1, 2].into_iter().any(|arm| {
                    self.demand(inst, arm, demanded, depth)
                        || Some(self.f.operand(inst, arm)) != compared
                            && self.shrink_constant(inst, arm, demanded)
                })
            }
            View::Call { .. } if depth > 0 => match self.f.intrinsic(inst) {
                Some(Intrinsic::BSwap) => {
                    self.demand(inst, 1, demanded.swap_bytes() >> (64 - width), depth)
                }
                Some(Intrinsic::BitReverse) => {
                    self.demand(inst, 1, demanded.reverse_bits() >> (64 - width), depth)
                }
                _ => false,
            },
            _ => false,
        }
    }

    /// The bits of its left operand that a comparison with a constant reads.
    pub(in crate::instcombine) fn compared_bits(predicate: IntPredicate, constant: Int) -> u64 {
        match predicate {
            IntPredicate::Ult | IntPredicate::Slt => {
                !low_mask(constant.trailing_zeros().min(constant.width() - 1))
            }
            IntPredicate::Ugt | IntPredicate::Sgt => {
                !low_mask((!constant).trailing_zeros().min(constant.width() - 1))
            }
            _ => u64::MAX,
        }
    }
}
