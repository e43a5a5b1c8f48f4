//! Inspecting, building and changing functions.
//!
//! | To | Call | With |
//! |---|---|---|
//! | Look at a function | [`Module::function`], [`Module::functions`] | [`Function`] |
//! | Build one | [`Module::define`] | [`Editor`] |
//! | Change one | [`Module::edit`] | [`Editor`] |
//! | Change all, between other passes | [`crate::Pipeline::then_custom`] | [`Editor`] |
//!
//! ```
//! use planish::Module;
//! use planish::ir::{Opcode, Signature, Type};
//!
//! let mut module = Module::new("square", "x86_64-unknown-linux-gnu");
//! module.define("square", &Signature::new(Type::I32, [Type::I32]), |f| {
//!     let side = f.params()[0];
//!     let area = f.binary(Opcode::Mul, side, side)?;
//!     f.ret(Some(area))
//! })?;
//! module.verify()?;
//!
//! let square = module.function("square").unwrap();
//! let opcodes: Vec<_> = square.all_instructions().into_iter().map(|inst| square.opcode(inst)).collect();
//! assert_eq!(opcodes, [Some(Opcode::Mul), Some(Opcode::Ret)]);
//! # Ok::<(), planish::Error>(())
//! ```
//!
//! [`Type`]s and [`Constant`]s are plain data that belong to no module. A [`Value`] or a [`Block`]
//! belongs to the [`Function`] or the [`Editor`] that gave it: to use it with another one, or after
//! it was erased, panics. In a build, an edit or a pass, that becomes an error.
//!
//! An instruction whose operands do not suit it is refused at once. What takes the whole function
//! to see, such as a use that its definition does not dominate, is found by [`Module::verify`], and
//! before the module is optimised, compiled or run.

mod build;
mod constant;
mod editor;
mod function;
mod globals;
mod types;

pub use constant::Constant;
pub use editor::Editor;
pub use function::{Block, Function, Value};
pub use globals::Variable;
pub use planish_ir::{Flags, FloatKind, FloatPredicate, IntPredicate, Linkage, Opcode};
pub use types::{Signature, Type};

#[cfg(doc)]
use crate::Module;

/// A result whose error is a cause that does not name its place yet.
type Checked<T> = Result<T, String>;

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}
