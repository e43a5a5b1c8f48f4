//! The allocator: the first few megabytes are handed out in order, and the rest is mimalloc's.
//!
//! On a small input, page faults would take more time than the work. Memory that is used in order fits
//! in a huge page or two, each of which costs as much as forty small ones. It is never used twice.

#![allow(unsafe_code, reason = "an allocator hands out raw memory")]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::UnsafeCell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use mimalloc::MiMalloc;

const HUGE_PAGE: usize = 2 << 20;
const CAPACITY: usize = 2 * HUGE_PAGE;

pub(crate) struct Allocator {
    /// Has room for [`CAPACITY`] bytes from its first multiple of [`HUGE_PAGE`].
    region: UnsafeCell<[u8; CAPACITY + HUGE_PAGE]>,
    /// How many of those are taken. The others are still zero.
    used: AtomicUsize,
}

// SAFETY: each byte of the region is handed out once, by an atomic change of `used`.
unsafe impl Sync for Allocator {}

impl Allocator {
    pub(crate) const fn new() -> Allocator {
        Allocator { region: UnsafeCell::new([0; _]), used: AtomicUsize::new(0) }
    }

    #[inline]
    fn start(&self) -> *mut u8 {
        self.region.get().cast::<u8>().map_addr(|address| address.next_multiple_of(HUGE_PAGE))
    }

    /// Where in the region a block is, if it is there.
    #[inline]
    fn offset_of(&self, block: *mut u8) -> Option<usize> {
        Some(block.addr().wrapping_sub(self.start().addr())).filter(|&offset| offset < CAPACITY)
    }

    #[inline]
    fn take(&self, layout: Layout) -> Option<*mut u8> {
        let aligned = |used: usize| (used + layout.align() - 1) & !(layout.align() - 1);
        let advance = |used| Some(aligned(used).saturating_add(layout.size())).filter(|&end| end <= CAPACITY);
        if layout.align() > HUGE_PAGE {
            return None;
        }
        let used = self.used.fetch_update(Relaxed, Relaxed, advance).ok()?;
        #[cfg(target_os = "linux")]
        if used == 0 {
            // SAFETY: the range is within the region, and the advice does not change what it holds.
            _ = unsafe {
                rustix::mm::madvise(self.start().cast(), CAPACITY, rustix::mm::Advice::LinuxHugepage)
            };
        }
        Some(self.start().wrapping_add(aligned(used)))
    }
}

// SAFETY: a block is either a part of the region that nothing else gets, or one of mimalloc's, and its
// address says which. No block is empty, so none starts at the end of the region.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        self.take(layout).unwrap_or_else(|| unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        self.take(layout).unwrap_or_else(|| unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if self.offset_of(block).is_none() {
            // SAFETY: the block is mimalloc's.
            unsafe { MiMalloc.dealloc(block, layout) }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let Some(offset) = self.offset_of(block) else {
            // SAFETY: the block is mimalloc's.
            return unsafe { MiMalloc.realloc(block, layout, size) };
        };
        let grows_in_place =
            || self.used.compare_exchange(offset + layout.size(), offset + size, Relaxed, Relaxed).is_ok();
        if size <= layout.size() || (size <= CAPACITY - offset && grows_in_place()) {
            return block;
        }
        // SAFETY: the caller promises that the size makes a layout, and the new block is the larger one.
        unsafe {
            let new = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !new.is_null() {
                new.copy_from_nonoverlapping(block, layout.size());
            }
            new
        }
    }
}
