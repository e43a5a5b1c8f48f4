//! The values of the `memory` and `captures` attributes.

use std::ops::{BitAnd, BitOr};

keywords! {
    /// Whether memory is read (bit 0) and written (bit 1).
    pub enum ModRef { None = "none", Read = "read", Write = "write", ReadWrite = "readwrite" }
}

impl ModRef {
    #[inline]
    pub fn reads(self) -> bool {
        self as u8 & 1 != 0
    }

    #[inline]
    pub fn writes(self) -> bool {
        self as u8 & 2 != 0
    }
}

impl BitOr for ModRef {
    type Output = ModRef;

    #[inline]
    fn bitor(self, other: ModRef) -> ModRef {
        ModRef::ALL[self as usize | other as usize]
    }
}

impl BitAnd for ModRef {
    type Output = ModRef;

    #[inline]
    fn bitand(self, other: ModRef) -> ModRef {
        ModRef::ALL[self as usize & other as usize]
    }
}

keywords! {
    /// The parts of memory that `memory(...)` tells apart.
    pub enum MemoryRegion {
        Argument = "argmem", Inaccessible = "inaccessiblemem", Errno = "errnomem", Other = "",
        Target0 = "target_mem0", Target1 = "target_mem1",
    }
}

/// A [`ModRef`] for each [`MemoryRegion`], two bits each.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct MemoryEffects(pub u16);

impl MemoryEffects {
    pub const NONE: MemoryEffects = MemoryEffects(0);
    pub const UNKNOWN: MemoryEffects = MemoryEffects::everywhere(ModRef::ReadWrite);

    pub const fn everywhere(access: ModRef) -> MemoryEffects {
        MemoryEffects(0x555 * access as u16)
    }

    pub const fn only(region: MemoryRegion, access: ModRef) -> MemoryEffects {
        MemoryEffects::NONE.with(region, access)
    }

    pub const fn with(self, region: MemoryRegion, access: ModRef) -> MemoryEffects {
        let shift = 2 * region as u16;
        MemoryEffects(self.0 & !(3 << shift) | (access as u16) << shift)
    }

    #[inline]
    pub fn on(self, region: MemoryRegion) -> ModRef {
        ModRef::ALL[(self.0 >> (2 * region as u16) & 3) as usize]
    }

    /// The effect on all regions together.
    #[inline]
    pub fn overall(self) -> ModRef {
        ModRef::ALL[usize::from(self.0 & 0x555 != 0) | usize::from(self.0 & 0xaaa != 0) << 1]
    }
}

impl BitOr for MemoryEffects {
    type Output = MemoryEffects;

    fn bitor(self, other: MemoryEffects) -> MemoryEffects {
        MemoryEffects(self.0 | other.0)
    }
}

impl BitAnd for MemoryEffects {
    type Output = MemoryEffects;

    #[inline]
    fn bitand(self, other: MemoryEffects) -> MemoryEffects {
        MemoryEffects(self.0 & other.0)
    }
}

bitflags::bitflags! {
    /// What can be learnt or kept of a pointer.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct Captured: u8 {
        const ADDRESS_IS_NULL = 1;
        const ADDRESS = 3;
        const READ_PROVENANCE = 4;
        const PROVENANCE = 12;
    }
}

impl Captured {
    /// Larger sets come before their parts, as they are printed.
    pub const NAMES: crate::keyword::Names = crate::keyword::Names(&[
        (3, "address"),
        (1, "address_is_null"),
        (12, "provenance"),
        (4, "read_provenance"),
    ]);
}

/// How a callee may capture a pointer argument.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Captures {
    pub by_return: Captured,
    pub otherwise: Captured,
}

impl Captures {
    pub const NONE: Captures = Captures::from_bits(0);
    pub const ALL: Captures = Captures::from_bits(0xff);

    pub const fn from_bits(bits: u64) -> Captures {
        Captures {
            by_return: Captured::from_bits_retain(bits as u8 & 15),
            otherwise: Captured::from_bits_retain(bits as u8 >> 4),
        }
    }

    pub fn to_bits(self) -> u64 {
        (self.otherwise.bits() << 4 | self.by_return.bits()).into()
    }
}
