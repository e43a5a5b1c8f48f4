//! The memory of one module.

use std::io;

pub(super) const PAGE_BYTES: usize = 4096;

const ANONYMOUS: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;

/// They start as zeros that can be read and written.
pub(super) struct Pages {
    mapping: usize,
    mapping_size: usize,
    /// The part of the mapping that has the alignment.
    start: usize,
    size: usize,
    are_addresses_retired: bool,
}

impl Pages {
    /// `align` is that of a page or more.
    pub(super) fn new(size: usize, align: usize) -> Result<Pages, String> {
        let mapping_size = size.max(1) + align - PAGE_BYTES;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the system chooses addresses that are free.
        let mapping =
            unsafe { libc::mmap(std::ptr::null_mut(), mapping_size, access, ANONYMOUS, -1, 0) };
        if mapping == libc::MAP_FAILED {
            return Err(failure("there is no memory for it"));
        }
        Ok(Pages {
            mapping: mapping as usize,
            mapping_size,
            start: (mapping as usize).next_multiple_of(align),
            size,
            are_addresses_retired: false,
        })
    }

    pub(super) fn start(&self) -> usize {
        self.start
    }

    /// Only before [`Pages::make_executable`].
    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: they are within the mapping, which nothing else uses yet.
        unsafe { std::slice::from_raw_parts_mut(self.start as *mut u8, self.size) }
    }

    /// The first `size` bytes can then no longer be written.
    pub(super) fn make_executable(&mut self, size: usize) -> Result<(), String> {
        // SAFETY: they are within the mapping.
        match unsafe { libc::mprotect(self.start as _, size, libc::PROT_READ | libc::PROT_EXEC) } {
            0 => Ok(()),
            _ => Err(failure("the system does not let its code run")),
        }
    }

    /// Keeps other code from getting these addresses later, since a profiler has names for them.
    pub(super) fn retire_addresses(&mut self) {
        self.are_addresses_retired = true;
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let (start, size) = (self.mapping as _, self.mapping_size);
        let in_place = ANONYMOUS | libc::MAP_FIXED;
        // SAFETY: the mapping is this value's own.
        unsafe {
            if self.are_addresses_retired {
                libc::mmap(start, size, libc::PROT_NONE, in_place, -1, 0);
            } else {
                libc::munmap(start, size);
            }
        }
    }
}

fn failure(what: &str) -> String {
    format!("{what}: {}", io::Error::last_os_error())
}
