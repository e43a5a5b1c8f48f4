//! The intrinsics of x86 that move lanes.

use std::iter::zip;

use planish_ir::{Code, Opcode, Type, Value};

use super::{PART_BITS, X86};
use crate::instcombine::{Combiner, Rewrite};

/// The bit of a selector of `pshufb` that clears the byte.
const CLEAR: u32 = 0x80;

/// How a permuting instruction reads the selector of each lane.
#[derive(Clone, Copy)]
struct Selection {
    /// The bits of a selector that count.
    bits: u32,
    /// Among how many neighbouring lanes of a source it chooses.
    group: u32,
}

impl Selection {
    fn of(operation: X86, count: u32, lane_bits: u32) -> Selection {
        let lanes_per_part = (PART_BITS / lane_bits).clamp(1, count);
        let bits = match operation {
            X86::Permute => count - 1,
            X86::PermuteTwo => 2 * count - 1,
            // For doubles, it is the second bit that counts.
            X86::PermuteWithin if lanes_per_part == 2 => 0b10,
            X86::PermuteWithin => lanes_per_part - 1,
            _ => CLEAR | (lanes_per_part - 1),
        };
        let crosses_parts = matches!(operation, X86::Permute | X86::PermuteTwo);
        let group = if crosses_parts { count } else { lanes_per_part };
        Selection { bits, group }
    }

    /// The lane that a selector picks for the lane at `position`.
    fn lane(self, position: u32, selector: u32) -> u32 {
        let group_start = position / self.group * self.group;
        group_start + (selector & self.bits).unbounded_shr(self.bits.trailing_zeros())
    }
}

impl Combiner<'_, '_> {
    /// Constant selectors make a shuffle. Of others, the bits that do not count are simplified.
    ///
    /// ```text
    /// vpermilvar.ps(v, <3, 2, 1, 0>)      shufflevector v, <3, 2, 1, 0>
    /// ```
    pub(super) fn permute_lanes(
        &mut self,
        operation: X86,
        [first, second]: [Value; 2],
        selectors: Value,
    ) -> Rewrite {
        let module = self.module;
        let count = self.lanes(first)?;
        if self.lanes(selectors) != Some(count) || self.width(selectors) == 0 {
            return None;
        }
        let lane_bits = module.bit_size(module.scalar_type(self.ty(first))) as u32;
        let selection = Selection::of(operation, count, lane_bits);
        if !self.is_literal(selectors) {
            // A promise such as `range` is about all the bits.
            let attrs = self.f.arg_attrs(self.at, 1);
            if attrs.iter().any(|attrs| !attrs.is_empty()) {
                return None;
            }
            let has_changed = self.demand(self.at, 2, selection.bits.into(), 0);
            return has_changed.then_some(self.at.into());
        }
        let mut mask = Vec::new();
        for (position, selector) in (0..).zip(module.members(selectors)?) {
            let lane = match module.as_int(selector).map(|int| int.unsigned() as u32) {
                // An undefined selector may pick any lane.
                None => position,
                // The second source is zero.
                Some(selector) if operation == X86::ShuffleBytes && selector & CLEAR != 0 => {
                    count + position
                }
                Some(selector) => selection.lane(position, selector),
            };
            mask.push(Some(lane));
        }
        Some(self.build().shuffle(first, Some(second), &mask))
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
        let condition = self.free_sign_bits(mask)?;
        Some(self.build().select(condition, second, first))
    }

    /// The sign bit of each lane, if that takes no instruction.
    fn free_sign_bits(&mut self, mask: Value) -> Option<Value> {
        let uncast = self.source(mask, Opcode::Bitcast).unwrap_or(mask);
        if let Some(condition) = self.source(uncast, Opcode::SExt) {
            let is_same_lanes = self.lanes(condition) == self.lanes(mask);
            return (is_same_lanes && self.width(condition) == 1).then_some(condition);
        }
        if !self.is_literal(mask) {
            return None;
        }
        self.sign_bits(mask)
    }

    /// Saturates the lanes of two constants to half their width. Each part of the result has a part
    /// of each.
    ///
    /// ```text
    /// packuswb(<300, -1, ...>, <7, 8, ...>)       <255, 0, ..., 7, 8, ...>
    /// ```
    pub(super) fn pack(&mut self, signed: bool, first: Value, second: Value) -> Rewrite {
        let module = self.module;
        let count = self.lanes(first)?;
        let width = self.width(self.at.into());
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
        let first = module.members(first)?;
        let second = module.members(second)?;
        let mut lanes = Vec::new();
        for (low, high) in zip(first.chunks(lanes_per_part), second.chunks(lanes_per_part)) {
            lanes.extend(low.iter().chain(high).map(saturate));
        }
        Some(module.aggregate(self.f.op(self.at).ty, &lanes))
    }
}
