//! The optimisation passes, and the pipelines that run them.
//!
//! A pass is known by its row in [`registry`]. A [`Pipeline`] is parsed from the text of
//! `-passes=`.

mod adce;
mod bottom_up;
mod constraints;
mod correlated;
mod dce;
mod dse;
mod function_attrs;
mod globaldce;
mod globalopt;
mod gvn;
mod infer_alignment;
mod infer_spaces;
mod inline;
mod instcombine;
mod jump_threading;
mod levels;
mod linkage;
mod load_combine;
mod load_store_vectorize;
mod loops;
mod lower_constants;
mod lower_expect;
mod mem2reg;
mod memcpyopt;
mod mldst_motion;
mod nary_reassociate;
mod pass;
mod pipeline;
mod reassociate;
pub mod registry;
mod runner;
mod sccp;
mod separate_offsets;
mod simplify;
mod simplifycfg;
mod slp;
mod slsr;
mod sroa;
mod tail_calls;
mod vector_combine;
mod vectorize;

pub use linkage::internalize_where;
pub use pass::{BottomUpPass, FunctionPass, Options};
pub use pipeline::{Pipeline, Step};
pub use runner::{Record, RunOptions, Scope, Watcher};
