//! Converts between the parts of a value and those in which it is passed.
//!
//! They differ for the vectors that [`is_passed_by_lanes`] picks. Those go through a slot, since
//! they are rare.

use planish_ir::{Align, Type};

use super::Selector;
use super::emitting::emit;
use super::rules::{Site, generated};
use super::values::Parts;
use crate::machine::{Address, Anchor, Reg};
use crate::x86::abi::is_passed_by_lanes;
use crate::x86::shapes::{Shape, VectorShape, leaves};

impl Selector<'_> {
    pub(super) fn parts_to_pass(&mut self, ty: Type, mut parts: &[Reg]) -> Parts {
        let mut passed = Parts::new();
        for leaf in leaves(self.module, ty, self.features) {
            let own = parts
                .split_off(..leaf.shape.part_count())
                .expect("the parts of a leaf");
            match leaf.shape {
                Shape::Vector(shape) if is_passed_by_lanes(shape) => {
                    let slot = self.slot_for_lanes(shape);
                    self.store_vector(slot, shape, own);
                    let bytes = u32::from(shape.lane_bytes);
                    for lane in (0..shape.lanes).map(|index| slot.plus((index * bytes) as i32)) {
                        passed.push(if shape.element.is_float() {
                            self.load_bytes(lane, bytes, Align::ONE)
                        } else {
                            self.load_general(lane, bytes)
                        });
                    }
                }
                _ => passed.extend_from_slice(own),
            }
        }
        passed
    }

    pub(super) fn parts_from_passed(&mut self, ty: Type, passed: &[Reg]) -> Parts {
        let mut passed = passed.iter().copied();
        let mut parts = Parts::new();
        for leaf in leaves(self.module, ty, self.features) {
            let start = parts.len();
            match leaf.shape {
                Shape::Vector(shape) if is_passed_by_lanes(shape) => {
                    let slot = self.slot_for_lanes(shape);
                    let bytes = u32::from(shape.lane_bytes);
                    for (index, register) in (0..shape.lanes).zip(&mut passed) {
                        let lane = slot.plus((index * bytes) as i32);
                        if shape.element.is_float() {
                            self.store_bytes(lane, register, bytes);
                        } else {
                            self.store_general(lane, register.into(), bytes);
                        }
                    }
                    parts.extend(self.load_vector(slot, shape, Align::ONE));
                }
                shape => parts.extend(passed.by_ref().take(shape.part_count())),
            }
            if let Shape::Vector(shape) = leaf.shape
                && shape.is_mask()
            {
                for part in &mut parts[start..] {
                    *part = self.spread_lowest_bits(shape, *part);
                }
            }
        }
        parts
    }

    /// Refuses lanes that are held one by one, but that share bytes in memory.
    pub(super) fn check_result_in_memory(&self, ty: Type) -> Result<(), String> {
        let is_odd = |bits: u32| bits > 64 && !bits.is_multiple_of(8);
        if self.module.fixed_lanes(ty) > Some(1) && self.module.scalar_width(ty).is_some_and(is_odd)
        {
            return Err(
                "lanes of more than 64 bits can be returned only if they are whole bytes".into(),
            );
        }
        let mut members = self.module.subtypes(ty);
        members.try_for_each(|member| self.check_result_in_memory(member))
    }

    /// For a result that is returned in memory, where no bits are between its lanes. Other accesses
    /// to such vectors have been rewritten.
    pub(super) fn store_packed(&mut self, address: Address, shape: VectorShape, parts: &[Reg]) {
        let slot = self.slot_for_lanes(shape);
        self.store_vector(slot, shape, parts);
        let bits = self.module.bit_size(shape.element) as u32;
        let mut words = Parts::from_elem(
            self.number_in_register(0),
            (bits * shape.lanes).div_ceil(64) as usize,
        );
        for index in 0..shape.lanes {
            let lane = self.load_general(
                slot.plus((index * u32::from(shape.lane_bytes)) as i32),
                shape.lane_bytes.into(),
            );
            let lane = self.zero_extend(lane, bits, 8);
            let (word, shift) = ((index * bits / 64) as usize, i64::from(index * bits % 64));
            let low = emit!(self, ShlImm, 8, lane, shift);
            words[word] = emit!(self, Or, 8, words[word], low);
            if shift + i64::from(bits) > 64 {
                words[word + 1] = emit!(self, ShrImm, 8, lane, 64 - shift);
            }
        }
        self.store_integer(address, bits * shape.lanes, &words);
    }

    pub(super) fn load_packed(&mut self, address: Address, shape: VectorShape) -> Parts {
        let slot = self.slot_for_lanes(shape);
        let bits = self.module.bit_size(shape.element) as u32;
        let words = self.load_value(address, Type::int(bits * shape.lanes), Align::ONE);
        for index in 0..shape.lanes {
            let word = (index * bits / 64) as usize;
            let next = words[(word + 1).min(words.len() - 1)];
            let lane = emit!(
                self,
                ShrdImm,
                8,
                words[word],
                next,
                i64::from(index * bits % 64)
            );
            let lane = self.sign_extend(lane, bits, 8);
            self.store_general(
                slot.plus((index * u32::from(shape.lane_bytes)) as i32),
                lane.into(),
                shape.lane_bytes.into(),
            );
        }
        self.load_vector(slot, shape, Align::ONE)
    }

    fn slot_for_lanes(&mut self, shape: VectorShape) -> Address {
        Address::at(Anchor::Slot(
            self.function.add_slot(shape.bytes(), Align::from_log2(4)),
        ))
    }

    /// Another function's mask is right only in the lowest bit of each lane.
    fn spread_lowest_bits(&mut self, shape: VectorShape, register: Reg) -> Reg {
        let size = shape.part_bytes();
        let ones = self.repeated_bytes(size, &1u64.to_le_bytes()[..shape.lane_bytes.into()]);
        let bits = emit!(self, Pand, size, register, ones);
        let mask = generated::equal_lanes(
            self,
            &Site::for_lanes(shape.lane_bytes, size),
            bits.into(),
            ones.into(),
        );
        self.in_register(mask)
    }
}
