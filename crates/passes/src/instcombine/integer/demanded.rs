//! Simplifies what an instruction is computed from, given that it reads only some of the bits.
//!
//! ```text
//! %set = or i32 %x, 256
//! %low = and i32 %set, 255          %low = and i32 %x, 255
//! ```
//!
//! An instruction with several uses is only ever bypassed. One with a single use may be changed in
//! the bits that are not read; then it and all on the way up to the visited instruction lose their
//! promises. A set of bits is a `u64`, so wider integers are left alone.

use planish_analysis::{IntFacts, low_mask, tracked_width};
use planish_ir::{Code, InstId, Int, IntPredicate, Intrinsic, Op, Opcode, Value, View};
use planish_transform::{change_operand, recompute};

use crate::instcombine::{Combiner, Rewrite};

/// How many instructions deep a demand is passed on.
const MAX_DEPTH: u32 = 6;

/// A binary operation that differs from an instruction in no demanded bit.
struct Plainer {
    opcode: Opcode,
    lhs: Value,
    rhs: Value,
}

/// A shift by a constant that is less than the width.
struct Shift {
    opcode: Opcode,
    source: Value,
    amount: u32,
}

impl Shift {
    fn is_left(&self) -> bool {
        self.opcode == Opcode::Shl
    }

    /// The bits of the result that are filled with zeros or with the sign.
    fn filled_bits(&self, width: u32) -> u64 {
        if self.is_left() {
            low_mask(self.amount)
        } else {
            !low_mask(width - self.amount)
        }
    }
}

/// The bits up to the highest of `bits`: those that a carry can come from.
fn up_to_highest(bits: u64) -> u64 {
    u64::MAX.unbounded_shr(bits.leading_zeros())
}

/// Whether `bits` has none outside of `allowed`.
#[inline]
fn is_subset(bits: u64, allowed: u64) -> bool {
    bits & !allowed == 0
}

/// The bits of its left operand that a comparison with a constant reads.
///
/// ```text
/// icmp ult i8 %x, 16               ; the low four bits make no difference
/// ```
pub(in crate::instcombine) fn compared_bits(predicate: IntPredicate, constant: Int) -> u64 {
    let ignored = match predicate {
        IntPredicate::Ult | IntPredicate::Slt => constant.trailing_zeros(),
        IntPredicate::Ugt | IntPredicate::Sgt => (!constant).trailing_zeros(),
        _ => 0,
    };
    !low_mask(ignored.min(constant.width() - 1))
}

/// Whether `kept opcode other` agrees with `kept` in the demanded bits.
#[inline]
fn leaves_operand(opcode: Opcode, kept: &IntFacts, other: &IntFacts, demanded: u64) -> bool {
    let kept = kept.bits();
    let other = other.bits();
    match opcode {
        Opcode::And => is_subset(demanded, kept.zero | other.one),
        Opcode::Or => is_subset(demanded, kept.one | other.zero),
        Opcode::Xor => is_subset(demanded, other.zero),
        Opcode::Add | Opcode::Sub => is_subset(up_to_highest(demanded), other.zero),
        // As far up as matters, the other factor is one.
        Opcode::Mul => other.one & 1 != 0 && is_subset(up_to_highest(demanded), other.zero | 1),
        _ => false,
    }
}

/// Passing the demand on.
impl Combiner<'_, '_> {
    /// Starts at the visited instruction, all of whose bits are read.
    #[inline]
    pub(in crate::instcombine) fn drop_unused_bits(&mut self, inst: InstId) -> Rewrite {
        let all = low_mask(tracked_width(self.f, inst.into())?);
        if let Some(source) = self.bypass(inst, all) {
            return Some(source);
        }
        self.demand_of_operands(inst, all, 0).then_some(inst.into())
    }

    /// Simplifies an operand of which only `demanded` matters, and says whether anything changed.
    /// If so, the user has lost its promises about values.
    pub(in crate::instcombine) fn demand(
        &mut self,
        user: InstId,
        index: usize,
        demanded: u64,
        depth: u32,
    ) -> bool {
        let value = self.f.operand(user, index);
        let Some(inst) = self.f.as_inst(value) else {
            return false;
        };
        let width = self.width(value);
        let demanded = demanded & low_mask(width);
        // With all of its bits read, it has had its own visit.
        if width > IntFacts::MAX_WIDTH || demanded == low_mask(width) || depth == MAX_DEPTH {
            return false;
        }
        let Some(known) = self.known(value) else {
            return false;
        };
        let simpler = if is_subset(demanded, known.bits().known()) {
            Some(self.constant(value, known.known_one()))
        } else {
            self.bypass(inst, demanded)
        };
        if let Some(simpler) = simpler {
            change_operand(self.f, user, index, simpler);
            return true;
        }
        if self.f.use_count(inst) != 1 {
            return false;
        }
        let changed =
            self.make_plainer(inst, demanded) || self.demand_of_operands(inst, demanded, depth + 1);
        if changed {
            self.drop_value_promises(user);
        }
        changed
    }

    /// Works out which bits of its operands an instruction reads, and simplifies the first operand
    /// that it can.
    fn demand_of_operands(&mut self, inst: InstId, demanded: u64, depth: u32) -> bool {
        // The flags of the visited instruction are worth more than a simpler operand.
        let keeps_flags = depth == 0 && !self.f.op(inst).flags.is_empty();
        match self.f.view(inst) {
            View::Binary { opcode, .. } if opcode.is_bitwise() => {
                self.demand_of_bitwise(inst, demanded, depth)
            }
            _ if keeps_flags => false,
            View::Binary { opcode, rhs, .. } => match opcode {
                Opcode::Add | Opcode::Sub | Opcode::Mul if depth > 0 => {
                    let low = up_to_highest(demanded);
                    let constant_side = if opcode == Opcode::Sub { 0 } else { 1 };
                    self.demand(inst, 0, low, depth)
                        || self.demand(inst, 1, low, depth)
                        || self.shrink_constant(inst, constant_side, low)
                }
                Opcode::Shl | Opcode::LShr | Opcode::AShr => self.demand(
                    inst,
                    0,
                    self.bits_before_shift(opcode, rhs, demanded),
                    depth,
                ),
                // The bits below the divisor's lowest only affect the remainder.
                Opcode::UDiv => self.int(rhs).is_some_and(|divisor| {
                    let read = !low_mask(divisor.trailing_zeros());
                    !divisor.is_zero() && self.demand(inst, 0, read, depth)
                }),
                _ => false,
            },
            View::Cast { opcode, value } => match opcode {
                Opcode::Trunc | Opcode::ZExt => self.demand(inst, 0, demanded, depth),
                Opcode::SExt => {
                    let sign = 1 << (self.width(value) - 1);
                    self.demand(inst, 0, demanded | sign, depth)
                }
                _ => false,
            },
            View::Select { condition, .. } => self.demand_of_arms(inst, condition, demanded, depth),
            View::Call { .. } => {
                let reversed = match self.f.intrinsic(inst) {
                    Some(Intrinsic::BSwap) => demanded.swap_bytes(),
                    Some(Intrinsic::BitReverse) => demanded.reverse_bits(),
                    _ => return false,
                };
                let unused = u64::BITS - self.width(inst.into());
                self.demand(inst, 1, reversed >> unused, depth)
            }
            _ => false,
        }
    }

    fn demand_of_bitwise(&mut self, inst: InstId, demanded: u64, depth: u32) -> bool {
        let lhs = self.f.operand(inst, 0);
        let rhs = self.f.operand(inst, 1);
        // The bits in which one operand alone decides the result.
        let decided_by = |operand: Value| match self.f.opcode(inst) {
            Opcode::And => self.known(operand).map_or(0, |known| known.bits().zero),
            Opcode::Or => self.known(operand).map_or(0, |known| known.bits().one),
            _ => 0,
        };
        let of_lhs = demanded & !decided_by(rhs);
        let of_rhs = demanded & !decided_by(lhs);
        if self.demand(inst, 0, of_lhs, depth) || self.demand(inst, 1, of_rhs, depth) {
            return true;
        }
        // A `not` stays one.
        let is_all_ones = self.int(rhs).is_some_and(|mask| mask.is_all_ones());
        !is_all_ones && self.shrink_constant(inst, 1, of_rhs)
    }

    fn demand_of_arms(
        &mut self,
        select: InstId,
        condition: Value,
        demanded: u64,
        depth: u32,
    ) -> bool {
        // The constant that the condition compares with is worth keeping: it may make a `min`.
        let compared = self.parts(condition, Opcode::ICmp).map(|[_, rhs]| rhs);
        for arm in [1, 2] {
            if self.demand(select, arm, demanded, depth) {
                return true;
            }
            let is_compared = Some(self.f.operand(select, arm)) == compared;
            if !is_compared && self.shrink_constant(select, arm, demanded) {
                return true;
            }
        }
        false
    }

    /// The bits of a shifted value that can end up in the demanded ones.
    fn bits_before_shift(&self, opcode: Opcode, amount: Value, demanded: u64) -> u64 {
        let width = self.width(amount);
        match (opcode, self.shift_amount(amount)) {
            (Opcode::Shl, Some(amount)) => demanded >> amount,
            (Opcode::Shl, None) => up_to_highest(demanded),
            (Opcode::AShr, Some(amount)) if !is_subset(demanded, low_mask(width - amount)) => {
                let sign = 1 << (width - 1);
                (demanded << amount) | sign
            }
            (_, Some(amount)) => demanded << amount,
            (_, None) => !low_mask(demanded.trailing_zeros()),
        }
    }

    /// Clears the bits of a constant operand that do not matter, and says whether it had any.
    fn shrink_constant(&mut self, inst: InstId, index: usize, demanded: u64) -> bool {
        let operand = self.f.operand(inst, index);
        let Some(constant) = self.module.as_splat_int(operand) else {
            return false;
        };
        let shrunk = constant & constant.with(demanded.into());
        if shrunk == constant {
            return false;
        }
        let shrunk = self.constant(operand, shrunk);
        change_operand(self.f, inst, index, shrunk);
        true
    }

    /// A constant that is less than its width.
    #[inline]
    pub(super) fn shift_amount(&self, amount: Value) -> Option<u32> {
        self.int(amount)?.shift_amount()
    }

    #[inline]
    fn as_shift(&self, value: Value) -> Option<Shift> {
        match self.f.def(value) {
            View::Binary { opcode, lhs, rhs } if opcode.is_shift() => Some(Shift {
                opcode,
                source: lhs,
                amount: self.shift_amount(rhs)?,
            }),
            _ => None,
        }
    }
}

/// Bypassing an instruction.
impl Combiner<'_, '_> {
    /// A value further up that agrees with `inst` in the demanded bits.
    fn bypass(&self, inst: InstId, demanded: u64) -> Option<Value> {
        let View::Binary { opcode, lhs, rhs } = self.f.view(inst) else {
            return None;
        };
        if opcode.is_shift() {
            return self.bypass_shift(self.as_shift(inst.into())?, demanded);
        }
        // Arithmetic leaves the top bit alone only with a neutral operand, which the rules cover.
        let is_top_demanded = demanded >> (self.width(lhs) - 1) != 0;
        if is_top_demanded && !opcode.is_bitwise() {
            return None;
        }
        let left = self.known(lhs)?;
        let right = self.known(rhs)?;
        if opcode == Opcode::SRem {
            let divisor = right.constant()?.abs();
            let is_below_divisor = u128::from(demanded) < divisor.unsigned();
            return (divisor.is_power_of_two() && is_below_divisor).then_some(lhs);
        }
        if leaves_operand(opcode, &left, &right, demanded) {
            return Some(lhs);
        }
        (opcode.is_commutative() && leaves_operand(opcode, &right, &left, demanded)).then_some(rhs)
    }

    fn bypass_shift(&self, shift: Shift, demanded: u64) -> Option<Value> {
        let width = self.width(shift.source);
        let reads_filled_bits = demanded & shift.filled_bits(width) != 0;
        // A shift back by the same amount restores all but the bits that it fills.
        if let Some(inner) = self.as_shift(shift.source)
            && inner.amount == shift.amount
            && inner.is_left() != shift.is_left()
            && !reads_filled_bits
        {
            return Some(inner.source);
        }
        // Copies of the sign bit move among themselves.
        let from_lowest_demanded = width - demanded.trailing_zeros();
        let needed_sign_bits = match shift.opcode {
            Opcode::AShr => from_lowest_demanded,
            _ if reads_filled_bits => return None,
            Opcode::LShr => from_lowest_demanded,
            _ => from_lowest_demanded + shift.amount,
        };
        (self.known(shift.source)?.sign_bits() >= needed_sign_bits).then_some(shift.source)
    }
}

/// Changing an instruction that has one use.
impl Combiner<'_, '_> {
    /// Turns the instruction into a plainer one that differs in no demanded bit, and says whether
    /// there was one.
    fn make_plainer(&mut self, inst: InstId, demanded: u64) -> bool {
        let ty = self.f.op(inst).ty;
        let plainer = match self.f.view(inst) {
            View::Cast {
                opcode: Opcode::SExt,
                value,
            } if is_subset(demanded, low_mask(self.width(value))) => {
                recompute(self.f, inst, Op::new(Opcode::ZExt, ty), &[value]);
                return true;
            }
            View::Binary { opcode, .. } if opcode.is_shift() => self.plainer_shift(inst, demanded),
            View::Binary { opcode, lhs, rhs } => self.plainer_xor(opcode, lhs, rhs, demanded),
            View::Call { .. } => self
                .funnel_as_shift(inst, demanded)
                .or_else(|| self.byte_swap_as_shift(inst, demanded)),
            _ => None,
        };
        let Some(Plainer { opcode, lhs, rhs }) = plainer else {
            return false;
        };
        recompute(self.f, inst, Op::new(opcode, ty), &[lhs, rhs]);
        true
    }

    fn shift_by(&self, opcode: Opcode, source: Value, amount: u32) -> Plainer {
        Plainer {
            opcode,
            lhs: source,
            rhs: self.module.int(self.ty(source), amount.into()),
        }
    }

    /// An `xor` that flips all demanded bits is a `not`. An `add` whose one demanded bit gets no
    /// carry is an `xor`.
    fn plainer_xor(
        &self,
        opcode: Opcode,
        lhs: Value,
        rhs: Value,
        demanded: u64,
    ) -> Option<Plainer> {
        let constant = self.int(rhs)?;
        let flips_all_demanded = is_subset(demanded, constant.to_u64()?);
        let flips_only_demanded =
            demanded.is_power_of_two() && constant.trailing_zeros() == demanded.trailing_zeros();
        let mask = match opcode {
            Opcode::Xor if flips_all_demanded && !constant.is_all_ones() => u64::MAX,
            Opcode::Add if flips_only_demanded => demanded,
            _ => return None,
        };
        Some(Plainer {
            opcode: Opcode::Xor,
            lhs,
            rhs: self.constant(lhs, constant.with(mask.into())),
        })
    }

    /// If the bits that a shift fills are not demanded, an `ashr` is an `lshr`, and a shift that
    /// undoes part of another is one shift.
    ///
    /// ```text
    /// %a = lshr i32 %x, 5
    /// %b = shl i32 %a, 2               %b = lshr i32 %x, 3
    /// %c = and i32 %b, 252             %c = and i32 %b, 252
    /// ```
    fn plainer_shift(&self, inst: InstId, demanded: u64) -> Option<Plainer> {
        let outer = self.as_shift(inst.into())?;
        if demanded & outer.filled_bits(self.width(outer.source)) != 0 {
            return None;
        }
        if outer.opcode == Opcode::AShr {
            return Some(self.shift_by(Opcode::LShr, outer.source, outer.amount));
        }
        let inner = self.as_shift(outer.source)?;
        if inner.is_left() == outer.is_left() || !self.f.has_one_use(outer.source) {
            return None;
        }
        let opcode = if inner.amount > outer.amount {
            inner.opcode
        } else {
            outer.opcode
        };
        Some(self.shift_by(opcode, inner.source, inner.amount.abs_diff(outer.amount)))
    }

    /// A funnel shift whose demanded bits all come from one operand.
    fn funnel_as_shift(&self, call: InstId, demanded: u64) -> Option<Plainer> {
        let [high, low, amount] = self.arguments(call.into(), Intrinsic::FShl)?;
        let amount = self.shift_amount(amount)?;
        if amount == 0 {
            return None;
        }
        let from_low = low_mask(amount);
        if demanded & from_low == 0 {
            return Some(self.shift_by(Opcode::Shl, high, amount));
        }
        is_subset(demanded, from_low)
            .then(|| self.shift_by(Opcode::LShr, low, self.width(low) - amount))
    }

    /// A byte swap of which one byte is demanded.
    fn byte_swap_as_shift(&self, call: InstId, demanded: u64) -> Option<Plainer> {
        let [source] = self.arguments(call.into(), Intrinsic::BSwap)?;
        let to = demanded.trailing_zeros() / 8 * 8;
        if demanded >> to > 0xff {
            return None;
        }
        let from = self.width(source) - 8 - to;
        let opcode = if from > to { Opcode::LShr } else { Opcode::Shl };
        Some(self.shift_by(opcode, source, from.abs_diff(to)))
    }
}
