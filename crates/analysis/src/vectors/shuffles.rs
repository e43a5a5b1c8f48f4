//! What it costs to put values into the lanes of a vector.

use planish_ir::Type;
use planish_target::VectorOp;
use smallvec::SmallVec;

use super::VectorCosts;

/// A wider register is made of parts of this width, between which lanes move more slowly.
const PART_BITS: u32 = 128;

impl VectorCosts<'_> {
    /// Of moving this lane to or from a scalar. A float is in the first lane of its register anyway.
    pub fn move_lane_at(&self, ty: Type, lane: u32) -> u32 {
        match ty {
            Type::I1 => self.move_lane(ty) + 1,
            _ if ty.is_float() && lane == 0 => 0,
            _ => self.move_lane(ty),
        }
    }

    /// Of putting one scalar in all lanes.
    pub fn splat(&self, ty: Type) -> u32 {
        if ty.is_float() { 1 } else { 2 }
    }

    /// Of a shuffle of one or two vectors, which have `source_lanes` each.
    pub fn shuffle(&self, ty: Type, source_lanes: u32, mask: &[Option<u32>]) -> u32 {
        let lane = self.stored_lane(ty);
        let per_register = self.unit.lanes_per_register(lane);
        // The second vector starts in a register of its own.
        let second_start = source_lanes.next_multiple_of(per_register);
        let in_registers = |index: u32| match index.checked_sub(source_lanes) {
            Some(in_second) => second_start + in_second,
            None => index,
        };
        let register_cost = |part: &[Option<u32>]| {
            let mask = part.iter().map(|index| index.map(in_registers)).collect();
            self.shuffle_register(RegisterShuffle {
                mask,
                bits: lane.bits(),
                per_register,
            })
        };
        mask.chunks(per_register as usize).map(register_cost).sum()
    }

    fn shuffle_register(&self, mut shuffle: RegisterShuffle) -> u32 {
        // Neighbouring lanes that stay together count as one.
        while shuffle.bits < PART_BITS
            && let Some(wider) = shuffle.with_joined_lanes()
        {
            shuffle = wider;
        }
        let mut sources = SmallVec::<[u32; 4]>::new();
        let mut is_in_place = true;
        let mut crosses_parts = false;
        let part_of = |lane: u32| lane * shuffle.bits / PART_BITS;
        for (position, index) in (0..).zip(&shuffle.mask) {
            let Some(index) = index else { continue };
            is_in_place &= index % shuffle.per_register == position;
            crosses_parts |= part_of(index % shuffle.per_register) != part_of(position);
            if !sources.contains(&(index / shuffle.per_register)) {
                sources.push(index / shuffle.per_register);
            }
        }
        let ty = Type::int(shuffle.bits.min(64));
        let count = sources.len() as u32;
        let are_first_lanes = shuffle
            .mask
            .iter()
            .flatten()
            .all(|index| index % shuffle.per_register == 0);
        let merges = count.saturating_sub(1);
        match (is_in_place, shuffle.bits >= 32) {
            (true, true) => merges,
            (true, false) => merges * self.of_class(VectorOp::Select, ty, 1).unwrap_or(1),
            _ if count == 2
                && shuffle.mask.len() == 2
                && (shuffle.bits >= 32 || are_first_lanes) =>
            {
                1
            }
            _ if crosses_parts => merges + count * (self.permute(ty, 1) + 1),
            (false, true) => merges + self.permute(ty, 1),
            (false, false) => merges + count * self.permute(ty, 1),
        }
    }
}

/// The part of a shuffle that fills one register.
struct RegisterShuffle {
    mask: SmallVec<[Option<u32>; 16]>,
    /// Of a lane.
    bits: u32,
    per_register: u32,
}

impl RegisterShuffle {
    /// The same with lanes of twice the width, if all pairs stay together.
    fn with_joined_lanes(&self) -> Option<RegisterShuffle> {
        let joined = |pair: &[Option<u32>]| match *pair {
            [None, None] => Some(None),
            [Some(low), Some(high)] if low % 2 == 0 && high == low + 1 => Some(Some(low / 2)),
            _ => None,
        };
        Some(RegisterShuffle {
            mask: self.mask.chunks(2).map(joined).collect::<Option<_>>()?,
            bits: 2 * self.bits,
            per_register: self.per_register / 2,
        })
    }
}
