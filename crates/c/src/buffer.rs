//! Bytes that the caller owns.

use std::ffi::c_char;

/// Text, bitcode, SPIR-V or an object file.
pub struct Buffer(Vec<u8>);

impl Buffer {
    pub(crate) fn new(bytes: impl Into<Vec<u8>>) -> Buffer {
        let mut bytes = bytes.into();
        bytes.push(0);
        Buffer(bytes)
    }
}

/// The bytes, which last as long as the buffer. A NUL follows them, so text is a C string.
#[unsafe(no_mangle)]
pub extern "C" fn planish_buffer_data(buffer: &Buffer) -> *const c_char {
    buffer.0.as_ptr().cast()
}

/// The number of bytes, without the NUL.
#[unsafe(no_mangle)]
pub extern "C" fn planish_buffer_size(buffer: &Buffer) -> usize {
    buffer.0.len() - 1
}

/// Frees a buffer, which may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn planish_buffer_free(buffer: Option<Box<Buffer>>) {
    drop(buffer);
}
