//! LLVM IR as text: a reader for that of LLVM 3.0 to 22, and a writer for that of LLVM 7 to 22.

mod numbers;
mod read;
mod spelling;
mod write;

pub use numbers::Numbers;
pub use planish_ir::{Read, ReadOptions};
pub use read::{read, read_numbered};
pub use write::{Excerpts, Printer, write};
