//! What each operation computes, with poison and undefined behaviour.
//!
//! [`int`] and [`float`] work on plain numbers, and [`scalar`] chooses between them: the
//! interpreter and the constant folder both go through it. The rest applies that to the constants
//! of a module.

mod constant;
pub mod float;
pub mod int;
mod memory;
mod pointer;
pub mod scalar;
mod subnormal;
mod wide;

pub use constant::*;
pub use memory::*;
pub use pointer::{constant_base, is_non_null};
pub use subnormal::*;
pub use wide::Wide;

/// Why an operation gives no number.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Failure {
    /// The result is poison.
    Poison,
    /// The operation is undefined behaviour, for this reason.
    Undefined(&'static str),
    /// planish cannot compute it.
    Unknown,
}

pub type Outcome<T> = Result<T, Failure>;

#[inline]
fn poison_unless<T>(condition: bool, result: T) -> Outcome<T> {
    if condition {
        Ok(result)
    } else {
        Err(Failure::Poison)
    }
}
