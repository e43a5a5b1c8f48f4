//! The optimisation passes, and the pipelines that run them.
//!
//! A pass is known by its row in [`registry`]. A [`Pipeline`] is parsed from the text of `-passes=`.

mod dce;
mod pipeline;
pub mod registry;
mod runner;

pub use pipeline::{Pipeline, Step};
pub use registry::{FunctionPass, Options};
