//! Answers about a function: its values, its memory, its control flow and its loops, what may move,
//! and what it costs. Nothing here changes a function.
//!
//! [`Analyses`] gives the answers that are worth keeping, from a cache that all passes share.

mod affine;
mod cache;
mod census;
mod common_accesses;
pub mod constant_strings;
mod control;
mod cost;
mod dereferenceable;
mod folding;
mod globals;
mod inlining;
mod loops;
mod memory;
mod mobility;
mod relations;
mod values;
mod vectors;

pub use affine::*;
pub use cache::Analyses;
pub use census::{UsedScopes, declared_scopes};
pub use common_accesses::*;
pub use control::*;
pub use cost::Cost;
pub use dereferenceable::*;
pub use folding::fold_assuming;
pub use globals::*;
pub use inlining::*;
pub use loops::*;
pub use memory::*;
pub use mobility::*;
pub use relations::*;
pub use values::*;
pub use vectors::*;
