//! What pointers point to, and what instructions do to it.
//!
//! A [`Location`] is a run of bytes. [`Aliases`] says whether two can overlap and whether an instruction
//! touches one. [`MemorySsa`] links the instructions that write, so that a pass can skip all others.

mod alias;
mod calls;
mod escape;
mod library;
mod location;
mod objects;
mod offsets;
mod reach;
mod ssa;
pub(crate) mod tags;
mod transfer;

pub use alias::{Alias, Aliases};
pub use calls::{argument_access, argument_captures};
pub use library::*;
pub use location::{Location, Size};
pub use objects::{is_identified_object, is_local_object, object_size, underlying_object};
pub use ssa::{MemorySsa, MemoryState, Walk, changes_memory};
pub use tags::have_same_type_tag;
pub use transfer::Transfer;
