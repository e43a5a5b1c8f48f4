//! The intrinsics of x86 that move lanes.

use planish_ir::{Code, IntPredicate, Op, Opcode, Type, Value};

use super::{PART_BITS, X86};
use crate::instcombine::{Combiner, Rewrite};

/// The bit of a selector of `pshufb` that clears the byte.
const CLEAR: u32 = 0x80;

impl Combiner<'_, '_> {
    /// ```text
    /// vpermilvar.ps(v, <3, 2, 1, 0>)      shufflevector v, <3, 2, 1, 0>
    /// ```
    pub(super) fn permute(
        &mut self,
        operation: X86,
        sources: [Value; 2],
        selectors: Value,
    ) -> Rewrite {
        let count = self.lanes(sources[0])?;
        if self.lanes(selectors) != Some(count) || self.width(selectors) == 0 {
            return None;
        }
        let lane_bits = self
            .module
            .bit_size(self.module.scalar_type(self.ty(sources[0]))) as u32;
        let lanes_per_part = (PART_BITS / lane_bits).clamp(1, count);
        // Which bits of a selector count, and among how many neighbouring lanes it chooses.
        let (selector_bits, group) = match operation {
            X86::Permute => (count - 1, count),
            X86::PermuteTwo => (2 * count - 1, count),
            X86::PermuteWithin if lanes_per_part == 2 => (2, lanes_per_part),
            X86::PermuteWithin => (lanes_per_part - 1, lanes_per_part),
            _ => (CLEAR | (lanes_per_part - 1), lanes_per_part),
        };
        if !self.is_literal(selectors) {
            // A promise such as `range` is about all the bits.
            let has_promises = self
                .f
                .arg_attrs(self.at, 1)
                .iter()
                .any(|attrs| !attrs.is_empty());
            return (!has_promises && self.demand(self.at, 2, selector_bits.into(), 0))
                .then_some(self.at.into());
        }
        let mut mask = Vec::new();
        for (position, selector) in (0..).zip(self.module.members(selectors)?) {
            let selector = self
                .module
                .as_int(selector)
                .map(|selector| selector.unsigned() as u32 & selector_bits);
            mask.push(Some(match selector {
                None => position,
                // The second source is zero.
                Some(CLEAR..) if operation == X86::ShuffleBytes => count + position,
                Some(selector) => {
                    position / group * group + (selector >> selector_bits.trailing_zeros())
                }
            }));
        }
        Some(self.build().shuffle(sources[0], Some(sources[1]), &mask))
    }

    /// Takes the lanes of `second` where the mask has its sign bit set.
    ///
    /// ```text
    /// blendvps(a, b, sext c)      c ? b : a
    /// ```
    pub(super) fn blend(&mut self, first: Value, second: Value, mask: Value) -> Rewrite {
        if first == second {
            return Some(first);
        }
        let condition = self.signs_of(mask)?;
        Some(self.build().select(condition, second, first))
    }

    /// The sign bit of each lane, if that takes no instruction.
    fn signs_of(&mut self, mask: Value) -> Option<Value> {
        let uncast = self.source(mask, Opcode::Bitcast).unwrap_or(mask);
        if let Some(condition) = self.source(uncast, Opcode::SExt) {
            return (self.width(condition) == 1 && self.lanes(condition) == self.lanes(mask))
                .then_some(condition);
        }
        if !self.is_literal(mask) {
            return None;
        }
        let (module, ty) = (self.module, self.ty(mask));
        let numbers = module.with_element(
            ty,
            Type::int(module.bit_size(module.scalar_type(ty)) as u32),
        );
        let bits = if ty == numbers {
            mask
        } else {
            planish_fold::fold(module, Op::new(Opcode::Bitcast, numbers), &[mask])?
        };
        Some(self.icmp(IntPredicate::Slt, bits, module.zero(numbers)))
    }

    /// Saturates the lanes of two constants to half their width. Each part of the result has a part
    /// of each.
    pub(super) fn pack(&mut self, signed: bool, first: Value, second: Value) -> Rewrite {
        let (module, count, width) = (self.module, self.lanes(first)?, self.width(self.at.into()));
        let halves_lanes = matches!(width, 8 | 16)
            && self.width(first) == 2 * width
            && self.lanes(self.at.into()) == Some(2 * count);
        if !halves_lanes || !self.is_literal(first) || !self.is_literal(second) {
            return None;
        }
        let lanes_per_part = (PART_BITS / (2 * width)) as usize;
        if !(count as usize).is_multiple_of(lanes_per_part) {
            return None;
        }
        let narrow = Type::int(width);
        let (least, greatest) = if signed {
            (-1 << (width - 1), (1 << (width - 1)) - 1)
        } else {
            (0, (1 << width) - 1)
        };
        let saturate = |&wide: &Value| match module.as_i64(wide) {
            Some(number) => module.int(narrow, number.clamp(least, greatest)),
            None if wide.is_poison() => Value::poison(narrow),
            None => Value::undef(narrow),
        };
        let (first, second) = (module.members(first)?, module.members(second)?);
        let mut lanes = Vec::new();
        for (low, high) in first
            .chunks(lanes_per_part)
            .zip(second.chunks(lanes_per_part))
        {
            lanes.extend(low.iter().chain(high).map(saturate));
        }
        Some(module.aggregate(self.f.op(self.at).ty, &lanes))
    }
}
