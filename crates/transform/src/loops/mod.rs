//! Changes to whole loops.

mod copies;
mod expand;
mod form;
mod prefix;
mod results;
mod steady;

pub use copies::*;
pub use expand::*;
pub use form::*;
pub use prefix::*;
pub use results::*;
pub use steady::*;
