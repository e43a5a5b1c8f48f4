//! Addressing modes: what a load or a store can add to its address for free.

use planish_ir::Code;

use crate::Target;
use crate::arch::amdgpu;

/// A number in an instruction, of so many bits.
#[derive(Clone, Copy)]
pub(crate) enum Field {
    Signed(u32),
    Unsigned(u32),
}

impl Field {
    fn holds(self, number: i64) -> bool {
        match self {
            Field::Signed(bits) => (-1 << (bits - 1)..1 << (bits - 1)).contains(&number),
            Field::Unsigned(bits) => (0..1 << bits).contains(&number),
        }
    }
}

/// The constants that an instruction can add to a register for free.
#[derive(Clone, Copy)]
pub(crate) enum Offsets {
    Field(Field),
    /// Nine signed bits, or twelve unsigned bits that count in units of the access.
    AArch64,
    /// By the space and the generation of the processor.
    Amdgpu,
}

impl Target {
    /// Whether an access can add a second register, times `scale`, to its address for free.
    pub fn folds_index(&self, scale: u64) -> bool {
        self.scales.contains(&scale)
    }

    /// Whether an access of `size` bytes in function `f` can add `offset` to its address for free.
    pub fn folds_offset<'m>(
        &self,
        f: &impl Code<'m>,
        address_space: u32,
        size: u64,
        offset: i64,
    ) -> bool {
        match self.offsets {
            Offsets::Field(field) => field.holds(offset),
            Offsets::Amdgpu => amdgpu::offset_field(f, self.space(address_space)).holds(offset),
            Offsets::AArch64 => {
                let unit = size.min(16) as i64;
                let is_in_units = size.is_power_of_two()
                    && offset % unit == 0
                    && Field::Unsigned(12).holds(offset / unit);
                is_in_units || Field::Signed(9).holds(offset)
            }
        }
    }
}
