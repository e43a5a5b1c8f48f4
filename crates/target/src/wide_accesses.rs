//! How many bytes a GPU loads or stores with one instruction.

use crate::{Space, Target};

/// The sizes of access that some kinds of memory have.
pub(crate) struct WideAccesses {
    pub(crate) spaces: &'static [Space],
    pub(crate) sizes: &'static [WideAccess],
}

/// Both numbers are bytes.
pub(crate) struct WideAccess {
    size: u64,
    align: u64,
}

pub(crate) const fn aligned(size: u64, align: u64) -> WideAccess {
    WideAccess { size, align }
}

impl Target {
    /// The most bytes that any target moves at once, as far as [`Target::can_access_at_once`] goes.
    pub const MAX_ACCESS_SIZE: u64 = 16;

    /// Whether the target has accesses that are wider than its arithmetic.
    pub fn has_wide_accesses(&self) -> bool {
        !self.wide_accesses.is_empty()
    }

    /// Whether one instruction loads or stores this many bytes, at an address with this alignment.
    pub fn can_access_at_once(&self, address_space: u32, size: u64, align: u64) -> bool {
        let space = self.space(address_space);
        self.wide_accesses
            .iter()
            .filter(|row| row.spaces.contains(&space))
            .flat_map(|row| row.sizes)
            .any(|access| access.size == size && access.align <= align)
    }
}
