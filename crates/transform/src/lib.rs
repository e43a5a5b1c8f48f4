//! The edits that passes make, with promises, alias scopes and source locations kept right.

mod globals;

pub use globals::remove_unreachable_globals;
