//! The C interface. cbindgen turns these files into `include/planish.h`, comments and all; the
//! rules that hold for every function are in `cbindgen.toml`.
//!
//! A `Box` is a pointer whose ownership passes, and a reference one that is borrowed for the call.

#![allow(unsafe_code, reason = "C passes raw pointers")]
#![allow(
    clippy::missing_safety_doc,
    reason = "the header states the rules once for all functions"
)]

pub mod buffer;
pub mod error;
pub mod module;
pub mod native;
pub mod options;

use std::ffi::c_char;

/// The version of the library, such as "0.1.0". It is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn planish_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
