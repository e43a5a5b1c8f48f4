//! An interpreter of LLVM IR that knows poison, undef and provenance, and a checker built on it.
//!
//! [`run`] executes a program against a small C library. [`check`] runs two versions of each
//! function on the same inputs, and looks for one on which the second does not refine the first.
//! [`predict`] says what machine code must compute. Nothing here calls into the host.
//!
//! | Module | Job |
//! |---|---|
//! | `lane`, `shape` | Values, and their images in memory |
//! | `memory`, `globals` | Objects, their addresses and their bytes |
//! | `machine` | Frames, control flow, calls, exceptions, and the promises of attributes and metadata |
//! | `operations` | What instructions and intrinsics do, on top of [`planish_fold`] |
//! | `libc` | The C functions that are built in |

mod arguments;
mod check;
mod globals;
mod lane;
mod libc;
mod machine;
mod memory;
mod operations;
mod predict;
mod run;
mod shape;
mod stop;
mod version;

pub use check::{CheckOptions, Verdict, check};
pub use predict::{Prediction, Variable, predict};
pub use run::{RunOptions, run};
pub use version::Version;
