//! The optimisation passes, and the pipelines that run them.
//!
//! A pass is known by its row in [`registry`]. A [`Pipeline`] is parsed from the text of `-passes=`.

mod call_graph;
mod cfg;
mod adce;
mod cloning;
mod correlated;
mod jump_threading;
mod reassociate;
mod sccp;
mod simplifycfg;
mod tail_calls;
mod dce;
mod dse;
mod function_attrs;
mod globaldce;
mod globalopt;
mod gvn;
mod infer_alignment;
mod inline;
mod instcombine;
mod linkage;
mod lower_expect;
mod mem2reg;
mod memcpyopt;
mod pipeline;
pub mod registry;
mod runner;
mod simplify;
mod sroa;
pub mod ssa;
mod watch;

pub use pipeline::{Pipeline, Step};
pub use registry::{FunctionPass, Options};
pub use watch::{Record, Scope, Watcher, Wishes};
