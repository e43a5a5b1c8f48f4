//! What pointers point to, and what instructions do to it.
//!
//! A [`Location`] is a run of bytes. [`Aliases`] says whether two can overlap and whether an
//! instruction touches one. [`MemorySsa`] links the instructions that write, so that a pass can
//! skip all others.
//!
//! | Files | Job |
//! |---|---|
//! | `location`, `objects`, `transfer`, `library` | What an instruction touches, and which object that is in |
//! | `alias`, `offsets`, `tags` | Whether two locations overlap: by their objects, their indices or their metadata |
//! | `effects`, `calls` | What an instruction may do to a location |
//! | `pointer_uses`, `escape`, `reach` | What happens to a pointer, and from where on other code may hold it |
//! | `bounds` | How many bytes of its object are left after a pointer |
//! | `ssa` | Memory SSA |

mod alias;
mod bounds;
mod calls;
mod effects;
mod escape;
mod library;
mod location;
mod objects;
mod offsets;
mod pointer_uses;
mod reach;
mod ssa;
pub mod tags;
mod transfer;

pub use alias::{Alias, Aliases};
pub use bounds::{PointerOrigin, SizeQuery};
pub use calls::{argument_access, argument_captures};
pub use library::*;
pub use location::{Location, Size};
pub use objects::{
    has_lifetime_marker, is_identified_object, is_local_object, is_static_alloca, object_size,
    possible_objects, underlying_object,
};
pub use pointer_uses::*;
pub use ssa::{MemorySsa, MemoryState, Walk, changes_memory};
pub use tags::have_same_type_tag;
pub use transfer::{End, Transfer};
