//! An LLVM IR optimiser and SPIR-V compiler that links no LLVM.
//!
//! ```
//! let source = "define i32 @f(i32 %a) {\n  %unused = add i32 %a, 1\n  ret i32 %a\n}";
//! let mut module = planish::Module::read(source.as_bytes(), &planish::ReadOptions::default())?;
//! module.optimize(&"dce".parse()?)?;
//! assert!(!module.to_text().contains("add"));
//! # Ok::<(), planish::Error>(())
//! ```

#![warn(missing_docs)]

mod bitcode;
mod check;
mod downgrade;
mod error;
mod link;
mod module;
mod optimize;
mod read;
mod run;
mod spirv;
mod verify;
mod watch;

pub use check::{CheckOptions, CheckReport, Finding};
pub use downgrade::Downgraded;
pub use error::{Error, Position};
pub use link::LinkOptions;
pub use module::Module;
pub use optimize::{Pass, Pipeline, passes};
pub use read::ReadOptions;
pub use run::RunOptions;
pub use spirv::{Spirv, SpirvOptions};
pub use watch::{Excerpt, Graph, Remark, Run, Watch};
