//! The language of peephole rules, and its compiler.
//!
//! ```text
//! (x + C) + D => x + (C + D)
//! x u% y => x & y + -1 if pow2(y)
//! ```
//!
//! [`read`] turns the text of rule files into typed [`Rule`]s. [`compile`] makes one decision tree
//! of them, in the records of [`table`]. The prover reads the same `Rule`s. `docs/rules.md`
//! describes the language.
//!
//! This crate runs in a build script, so it depends on nothing.

mod alternatives;
mod forms;
mod operator;
mod parse;
mod rule;
mod statements;
pub mod table;
mod tokens;
mod tree;
mod typing;

pub use operator::{Operator, Role, flag, predicate};
pub use rule::{Expr, Rule, Source, read};
pub use tree::{Tables, compile};
pub use typing::Sort;
