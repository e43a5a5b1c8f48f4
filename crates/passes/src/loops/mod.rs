//! The passes on natural loops.
//!
//! Each gives the loops the form that it needs, plans for all of them with one dominator tree, and
//! then edits. So its cost is the size of the function times the depth of the nests, which is
//! limited.

mod align;
mod carry;
mod deletion;
mod forms;
mod idiom;
mod indvars;
mod licm;
mod rotate;
mod unroll;
mod unswitch;

pub(crate) use align::run as align;
pub(crate) use carry::run as carry_stores;
pub(crate) use deletion::run as delete;
pub(crate) use forms::{Lcssa, simplify};
pub(crate) use idiom::run as recognise_idioms;
pub(crate) use indvars::run as simplify_counters;
pub(crate) use licm::Licm;
pub(crate) use rotate::Rotate;
pub(crate) use unroll::{OPTIONS as UNROLL_OPTIONS, Unroll};
pub(crate) use unswitch::{OPTIONS as UNSWITCH_OPTIONS, Unswitch};
