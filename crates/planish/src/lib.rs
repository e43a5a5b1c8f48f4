//! An LLVM IR optimiser and SPIR-V compiler that links no LLVM.
//!
//! ```
//! use planish::Module;
//!
//! let mut module: Module = "define i32 @f(i32 %a) {\n  %unused = add i32 %a, 1\n  ret i32 %a\n}".parse()?;
//! module.optimize(&"instcombine,dce".parse()?)?;
//! assert!(!module.to_text().contains("add"));
//! # Ok::<(), planish::Error>(())
//! ```
//!
//! Everything starts at a [`Module`]: it is read or built, optimised by a [`Pipeline`], and written
//! as text, bitcode or SPIR-V. The module [`ir`] has what it takes to inspect and build functions
//! and to write a pass.
//!
//! There is no context and no global state. A module is `Send` and `Sync`, and each call starts and
//! ends the threads that it needs: see [`Module::set_threads`].
//!
//! The default feature `cli` builds the `planish` command. Without it, none of the command's
//! dependencies are built.

#![warn(missing_docs)]

mod bitcode;
mod check;
mod downgrade;
mod error;
pub mod ir;
mod jit;
mod link;
mod module;
mod native;
mod optimize;
mod processor;
mod read;
mod run;
mod spirv;
mod upgrade;
mod verify;
mod watch;

pub use check::{CheckOptions, CheckReport, Finding};
pub use downgrade::Downgraded;
pub use error::{Error, Position};
pub use jit::{Jit, JitFunction, JitOptions};
pub use link::LinkOptions;
pub use module::Module;
pub use native::{FramePointer, NativeOptions, RelocationModel};
pub use optimize::{Pass, Pipeline, passes};
pub use read::{ReadOptions, decode};
pub use run::RunOptions;
pub use spirv::{Spirv, SpirvOptions};
pub use upgrade::{UpgradedText, upgrade_text};
pub use watch::{Excerpt, Graph, Remark, Run, Watch};
