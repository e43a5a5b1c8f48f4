//! Errors, and the boundary that no panic crosses.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::buffer::{Buffer, planish_buffer_data};

/// Why something could not be done.
pub struct Error {
    error: planish::Error,
    message: Buffer,
    is_internal: bool,
}

impl Error {
    fn new(error: planish::Error, is_internal: bool) -> Box<Error> {
        Box::new(Error {
            message: Buffer::new(error.to_string().replace('\0', " ")),
            error,
            is_internal,
        })
    }
}

/// Does `work`, and gives its error.
pub(crate) fn attempt(work: impl FnOnce() -> Result<(), planish::Error>) -> Option<Box<Error>> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(outcome) => outcome
            .err()
            .map(|error| Error::new(error.clone(), error.is_internal())),
        Err(_) => Some(Error::new(planish::Error::new("internal error"), true)),
    }
}

/// Like [`attempt`], and stores a handle to the result, or null.
pub(crate) fn produce<Handle>(
    result: &mut MaybeUninit<Option<Box<Handle>>>,
    work: impl FnOnce() -> Result<Handle, planish::Error>,
) -> Option<Box<Error>> {
    let result = result.write(None);
    attempt(|| work().map(|handle| *result = Some(Box::new(handle))))
}

/// "file:line:column: error: cause", as far as those are known, and then the line with a caret
/// under the place. It lasts until the error is freed or located.
#[unsafe(no_mangle)]
pub extern "C" fn planish_error_message(error: &Error) -> *const c_char {
    planish_buffer_data(&error.message)
}

/// The line of the text that the error is on, counted from 1; 0 if it is on none.
#[unsafe(no_mangle)]
pub extern "C" fn planish_error_line(error: &Error) -> usize {
    error.error.position().map_or(0, |position| position.line)
}

/// The column on that line, counted from 1 in characters; 0 if there is no line.
#[unsafe(no_mangle)]
pub extern "C" fn planish_error_column(error: &Error) -> usize {
    error.error.position().map_or(0, |position| position.column)
}

/// Whether the fault is planish's and not the input's.
#[unsafe(no_mangle)]
pub extern "C" fn planish_error_is_internal(error: &Error) -> bool {
    error.is_internal
}

/// Finds the line of an error from compiling a module, in the text that it was read from.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_error_locate(
    error: &mut Error,
    source: *const c_void,
    size: usize,
) {
    // SAFETY: the caller gives `size` bytes.
    let source = unsafe { crate::options::items(source.cast(), size) };
    *error = *Error::new(error.error.clone().locate(source), error.is_internal);
}

/// Frees an error, which may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn planish_error_free(error: Option<Box<Error>>) {
    drop(error);
}
