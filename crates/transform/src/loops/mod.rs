//! Changes to whole loops.

mod copies;
mod expand;
mod form;
mod prefix;

pub use copies::*;
pub use expand::*;
pub use form::*;
pub use prefix::*;
