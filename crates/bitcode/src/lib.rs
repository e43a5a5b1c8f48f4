//! LLVM IR as bitcode: a reader for that of LLVM 3.0 to 22, and a writer for that of LLVM 7 to 22.
//!
//! Bitcode is a stream of bits that holds nested blocks of records, and a record is a code and a
//! list of numbers. `format` has what the numbers mean; both directions consult it.

mod format;
mod read;
mod write;

pub use read::{is_bitcode, read};
pub use write::write;
