//! The intrinsics of x86 that gather and scatter bits.

use planish_analysis::low_mask;
use planish_ir::{Int, IntPredicate, Opcode, Type, Value};

use super::X86;
use crate::instcombine::{Combiner, Rewrite};

/// What `pdep` or `pext` gives.
fn move_masked_bits(source: u64, mask: u64, deposits: bool) -> u64 {
    let mask_bits = (0..u64::BITS).filter(|position| mask >> position & 1 != 0);
    let mut result = 0;
    for (packed, spread) in (0..).zip(mask_bits) {
        let (from, to) = if deposits {
            (packed, spread)
        } else {
            (spread, packed)
        };
        result |= (source >> from & 1) << to;
    }
    result
}

impl Combiner<'_, '_> {
    /// Whether the top bit of each lane is set, in a vector of integers or floats.
    pub(super) fn sign_bits(&mut self, vector: Value) -> Option<Value> {
        let module = self.module;
        let ty = self.ty(vector);
        let lane = module.scalar_type(ty);
        if lane.is_pointer() {
            return None;
        }
        let integers = module.with_element(ty, Type::int(module.bit_size(lane) as u32));
        let bits = self.build().cast(Opcode::Bitcast, vector, integers);
        Some(self.icmp(IntPredicate::Slt, bits, module.zero(integers)))
    }

    /// ```text
    /// pmovmskb(v)         zext (bitcast (v < 0) to i16)
    /// ```
    pub(super) fn sign_mask(&mut self, vector: Value) -> Rewrite {
        let lanes = self.lanes(vector)?;
        if lanes > 32 {
            return None;
        }
        let signs = self.sign_bits(vector)?;
        let mask = self.build().cast(Opcode::Bitcast, signs, Type::int(lanes));
        Some(self.build().resize(mask, Type::I32, false))
    }

    /// ```text
    /// bzhi(x, 8)          x & 255
    /// pext(x, 15)         x & 15
    /// ```
    pub(super) fn bit_manipulation(
        &mut self,
        operation: X86,
        value: Value,
        control: Value,
    ) -> Rewrite {
        if self.module.is_zero(value) {
            return Some(value);
        }
        let control = self.module.as_int(control)?;
        let [first_byte, second_byte, ..] = control.unsigned().to_le_bytes().map(u32::from);
        match operation {
            X86::LowBits => Some(self.bit_field(value, 0, first_byte)),
            X86::BitField => {
                // In general the one instruction is better than a shift and a mask.
                let start = first_byte;
                let length = second_byte;
                let gets_simpler =
                    value.is_constant() || start == 0 || start >= control.width() || length == 0;
                gets_simpler.then(|| self.bit_field(value, start, length))
            }
            X86::MaskedBits { deposits } if let Some(source) = self.module.as_u64(value) => {
                let result = move_masked_bits(source, control.unsigned() as u64, deposits);
                Some(self.module.int_value(control.with(result.into())))
            }
            _ if control.is_zero() || control.is_low_mask() => {
                Some(self.binary_by(Opcode::And, value, control))
            }
            _ => None,
        }
    }

    /// `length` bits of a value, from bit `start` on.
    fn bit_field(&mut self, value: Value, start: u32, length: u32) -> Value {
        let width = self.width(value);
        if start >= width {
            return self.module.zero(self.ty(value));
        }
        let moved = self.build().binary_by(Opcode::LShr, value, start.into());
        self.binary_by(Opcode::And, moved, Int::new(width, low_mask(length).into()))
    }
}
