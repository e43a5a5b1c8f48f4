//! The releases of LLVM that planish writes for.

use std::fmt;

/// A major version of LLVM.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Release(u8);

impl Release {
    pub const OLDEST: Release = Release(7);
    /// The one whose IR is in memory.
    pub const CURRENT: Release = Release(22);

    pub fn new(major: u32) -> Option<Release> {
        u8::try_from(major)
            .ok()
            .map(Release)
            .filter(|release| (Release::OLDEST..=Release::CURRENT).contains(release))
    }

    /// Whether this release came before version `major`.
    #[inline]
    pub fn predates(self, major: u8) -> bool {
        self.0 < major
    }

    /// Whether pointers are written with a pointee: see [`crate::Module::typed_pointer`].
    #[inline]
    pub fn has_typed_pointers(self) -> bool {
        self.predates(15)
    }

    /// Without it, `undef` is written in its place.
    #[inline]
    pub fn has_poison(self) -> bool {
        !self.predates(12)
    }

    /// Without it, `cmpxchg` and `atomicrmw` are aligned to the size of their values.
    #[inline]
    pub fn has_atomic_alignment(self) -> bool {
        !self.predates(13)
    }

    /// Whether debug records are written as calls: see [`crate::DebugIntrinsic`].
    #[inline]
    pub fn has_debug_intrinsics(self) -> bool {
        self.predates(19)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "LLVM {}", self.0)
    }
}
