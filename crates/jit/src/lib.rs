//! Loads an [`Image`](planish_codegen::image::Image) into the running process, as a linker and a
//! dynamic loader would. The image must be compiled with `Addressing::InProcess`.
//!
//! One mapping holds a module. It is written while it is not executable; then its first part, with
//! the code and the constants, becomes executable and stops being writable.

#![allow(unsafe_code, reason = "it maps memory, and runs the code there")]

use std::path::PathBuf;

cfg_select! {
    all(target_arch = "x86_64", target_os = "linux", target_env = "gnu") => {
        mod linux;
        pub use linux::{Loaded, check_host};
    }
    _ => {
        mod unsupported;
        pub use unsupported::{Loaded, check_host};
    }
}

/// A name that the image does not define is looked for in the order of these fields.
pub struct Options<'a> {
    /// The addresses that the user gives.
    pub given: &'a dyn Fn(&[u8]) -> Option<usize>,
    /// Shared libraries, which stay open as long as the code.
    pub libraries: &'a [PathBuf],
    /// Whether a name may be taken from the process, or from the libraries that compilers link.
    pub may_use_host: &'a dyn Fn(&[u8]) -> bool,
    /// Whether to list the functions in the file where `perf` looks for them.
    pub writes_perf_map: bool,
}
