//! The command's allocator on Linux: mimalloc, which uses huge pages.
//!
//! When there is no more memory, the command ends with one message. Rust would abort it.

#![allow(unsafe_code, reason = "an allocator hands out raw memory")]

use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

#[global_allocator]
static ALLOCATOR: OrExit<mimalloc::MiMalloc> = OrExit(mimalloc::MiMalloc);

/// Stops mimalloc from returning free pages to the system. The job would soon fault them in again.
/// Call this before any thread starts.
pub(crate) fn keep_freed_memory() {
    const NEVER: std::ffi::c_long = -1;
    // SAFETY: no other thread reads the options yet.
    unsafe { libmimalloc_sys::mi_option_set_default(libmimalloc_sys::mi_option_purge_delay, NEVER) }
}

/// An allocator that never fails, since it ends the process first.
struct OrExit<Inner>(Inner);

// SAFETY: each block is the inner allocator's, and each promise is passed on.
unsafe impl<Inner: GlobalAlloc> GlobalAlloc for OrExit<Inner> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        checked(unsafe { self.0.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        checked(unsafe { self.0.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: see above.
        unsafe { self.0.dealloc(block, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: see above.
        checked(unsafe { self.0.realloc(block, layout, size) })
    }
}

#[inline]
fn checked(block: *mut u8) -> *mut u8 {
    if block.is_null() { exit() } else { block }
}

/// The path of a file that is being written, with a zero byte after it.
static INCOMPLETE: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// Names the file to remove if memory runs out.
pub(crate) fn remove_if_exhausted(path: Option<&Path>) {
    let bytes = path.map_or(Vec::new(), |path| {
        [path.as_os_str().as_encoded_bytes(), &[0]].concat()
    });
    *INCOMPLETE.lock().unwrap_or_else(PoisonError::into_inner) = bytes;
}

/// Nothing here may allocate. The lock is never given back, so only one thread speaks.
#[cold]
fn exit() -> ! {
    let incomplete = INCOMPLETE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Ok(path) = std::ffi::CStr::from_bytes_with_nul(&incomplete) {
        _ = rustix::fs::unlink(path);
    }
    _ = std::io::stderr().write_all(b"planish: error: out of memory\n");
    signal_hook::low_level::exit(1)
}
