//! The one kind of complaint about input.

use std::fmt;

/// A byte offset in the text that something was read from, if it was read from text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Origin(u32);

impl Origin {
    pub const UNKNOWN: Origin = Origin(u32::MAX);

    #[inline]
    pub fn at(offset: usize) -> Origin {
        Origin(offset as u32)
    }

    pub fn offset(self) -> Option<usize> {
        (self != Origin::UNKNOWN).then_some(self.0 as usize)
    }

    /// This position if it is known, and otherwise `fallback`.
    pub fn or(self, fallback: Origin) -> Origin {
        if self == Origin::UNKNOWN {
            fallback
        } else {
            self
        }
    }
}

impl Default for Origin {
    fn default() -> Origin {
        Origin::UNKNOWN
    }
}

/// What is wrong with the input, and where. It is one pointer wide, so results stay in registers.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Fault(Box<(Origin, String)>);

impl Fault {
    #[cold]
    pub fn new(origin: Origin, cause: impl Into<String>) -> Fault {
        Fault(Box::new((origin, cause.into())))
    }

    pub fn origin(&self) -> Origin {
        self.0.0
    }

    pub fn cause(&self) -> &str {
        &self.0.1
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.cause())
    }
}

impl std::error::Error for Fault {}
