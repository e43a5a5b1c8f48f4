//! LLVM IR as text: a reader for that of LLVM 3.0 to 22, and a writer for that of LLVM 7 to 22.

mod migrate;
mod numbers;
mod read;
mod spelling;
mod write;

pub use migrate::Draft;
pub use planish_ir::{Read, ReadOptions};
pub use read::read;
pub use write::{Excerpts, Printer, write};
