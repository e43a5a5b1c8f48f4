//! LLVM 22's IR in memory.
//!
//! A [`Program`] is a shared, append-only [`Module`] and one [`Body`] for each defined function.
//! Types, constants, attributes and metadata are interned in the module, from any thread. Their ids
//! depend on thread timing, so they have no order and must never decide what is written.
//!
//! A body is read through [`Code`] and changed through an [`Editor`].

#[macro_use]
pub mod keyword;

mod attributes;
mod body;
mod code;
mod constant;
mod crash;
mod debug_intrinsic;
mod dominators;
mod editor;
mod effects;
mod error;
mod global;
mod int;
mod intern;
mod intrinsics;
mod layout;
pub mod limits;
pub mod metadata;
mod module;
mod nesting;
mod op;
mod promises;
mod reading;
mod release;
mod seen;
mod sizes;
mod store;
mod threads;
mod triple;
mod types;
pub mod typing;
mod value;
mod view;

pub use attributes::*;
pub use body::*;
pub use code::*;
pub use constant::*;
pub use crash::Crash;
pub use debug_intrinsic::*;
pub use dominators::*;
pub use editor::*;
pub use effects::{CallSummary, Effects};
pub use error::*;
pub use global::*;
pub use int::*;
pub use intrinsics::*;
pub use layout::*;
pub use metadata::{Attachments, Field, LoopId, Md, MdKind, MdView, Node, NodeKind};
pub use module::*;
pub use nesting::is_near_limits;
pub use op::*;
pub use promises::*;
pub use reading::*;
pub use release::*;
pub use seen::*;
pub use sizes::GepStep;
pub use threads::*;
pub use triple::*;
pub use types::*;
pub use value::*;
pub use view::*;

pub use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
pub use foldhash::{HashMap, HashSet};
