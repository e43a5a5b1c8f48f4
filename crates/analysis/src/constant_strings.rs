//! Reads the bytes and C strings that constant pointers lead to.

use planish_fold::{constant_base, constant_contents, read_bytes};
use planish_ir::{Module, Value};

/// The most bytes that are read at a time.
pub const MAX_BYTES: u64 = 4096;

/// The bytes of a constant global from `pointer` to its end, but no more than `limit` or
/// [`MAX_BYTES`].
pub fn bytes_up_to(module: &Module, pointer: Value, limit: u64) -> Option<Vec<u8>> {
    if !pointer.is_constant() {
        return None;
    }
    let (base, offset, _) = constant_base(module, pointer);
    let offset = u64::try_from(offset).ok()?;
    let contents = constant_contents(module, base)?;
    let remaining = module
        .fixed_alloc_size(module.constant_type(contents))?
        .checked_sub(offset)?;
    let mut bytes = vec![0; remaining.min(limit).min(MAX_BYTES) as usize];
    read_bytes(module, contents, offset, &mut bytes)?;
    Some(bytes)
}

pub fn exact_bytes(module: &Module, pointer: Value, length: u64) -> Option<Vec<u8>> {
    bytes_up_to(module, pointer, length).filter(|bytes| bytes.len() as u64 == length)
}

/// A string without its terminator, cut off after `limit` bytes.
pub fn string_up_to(module: &Module, pointer: Value, limit: u64) -> Option<Vec<u8>> {
    let mut bytes = bytes_up_to(module, pointer, limit)?;
    match bytes.iter().position(|&byte| byte == 0) {
        Some(length) => bytes.truncate(length),
        None if bytes.len() as u64 == limit => {}
        None => return None,
    }
    Some(bytes)
}

/// A string without its terminator.
pub fn string(module: &Module, pointer: Value) -> Option<Vec<u8>> {
    string_up_to(module, pointer, u64::MAX)
}
