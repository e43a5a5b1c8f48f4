//! The verbs that passes edit a function with.
//!
//! A pass decides what to do, `planish_analysis` says whether it is allowed, and a verb here does
//! it. Each verb keeps promises, alias scopes, branch weights, the properties of loops and source
//! locations right, so that a pass need not know of them. The editor notes what each edit changes,
//! and the cached analyses are computed again from that.
//!
//! | To | Use |
//! |---|---|
//! | Move an instruction | [`hoist`], [`speculate`], [`sink`] |
//! | Put code on an edge | [`load_for_edge`], [`EdgeQueue`] |
//! | Let one instruction do the work of two | [`reuse`], [`merge`], [`hoist_common`], [`sink_common`] |
//! | Do the accesses of several arms once | [`hoist_loads`], [`sink_stores`] |
//! | Change an instruction in place | [`change_operand`], [`recompute`], [`commute`], [`add_flags`] |
//! | State what has been shown | [`promise_range`], [`promise_non_null`], [`inherit_call_effects`] |
//! | Change a load, a store or a copy | [`retype_load`], [`redirect_access`], [`rewrite_as_transfer`] |
//! | Do adjacent loads or stores as one | [`load_group`], [`store_group`] |
//! | Change where a block goes | [`fold_branch`], [`set_terminator`], [`bypass`], [`thread_edges`] |
//! | Copy code | [`clone_region`], [`Copies`], [`Inliner`] |
//! | Edit a switch | [`Cases`] |
//! | Keep a stack slot in SSA values | [`Promoter`] |
//! | Prepare loops | [`simplified_loops`], [`close_loop`] |
//! | Copy or speed up a loop | [`TripCopies`], [`version_loop`], [`LoopPrefix`], [`Expander`] |

mod accesses;
mod address_spaces;
mod cases;
mod cloning;
mod common_accesses;
mod dead_code;
mod edges;
mod exceptions;
mod existing;
mod globals;
mod in_place;
mod inlining;
mod known_facts;
mod library;
mod loops;
mod meet;
mod merge;
mod motion;
mod object_size;
mod on_edges;
mod pieces;
mod promotion;
mod ranges;
pub mod ssa;
mod stored;
mod tables;
mod threading;
mod vectors;
mod weights;

pub use accesses::*;
pub use address_spaces::*;
pub use cases::*;
pub use cloning::*;
pub use common_accesses::*;
pub use dead_code::*;
pub use edges::*;
pub use exceptions::*;
pub use existing::*;
pub use globals::*;
pub use in_place::*;
pub use inlining::*;
pub use known_facts::*;
pub use library::*;
pub use loops::*;
pub use merge::*;
pub use motion::*;
pub use object_size::*;
pub use on_edges::*;
pub use pieces::*;
pub use promotion::*;
pub use ranges::*;
pub use stored::*;
pub use tables::*;
pub use threading::*;
pub use vectors::*;
pub use weights::*;
