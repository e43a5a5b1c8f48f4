//! Why execution does not go on to the next instruction.

use std::fmt;

#[derive(Clone, PartialEq, Debug)]
pub(crate) enum Stop {
    /// Undefined behaviour, and its cause.
    Undefined(String),
    /// Something that the interpreter does not model.
    Unsupported(String),
    OutOfSteps,
    OutOfMemory,
    /// The program ends with this status.
    Exit(i32),
    /// The program ends abnormally, for this reason.
    Abort(String),
    /// An exception is on its way to the nearest `invoke`.
    Unwind,
    /// A `longjmp` is on its way to the jump target with this index.
    LongJump {
        target: usize,
        value: u128,
    },
    /// An unknown function does not return.
    Halt,
    /// The run has come back to a state that it was in before.
    Endless,
    /// The run has left the path of the one that it is compared with.
    Differs(String),
}

pub(crate) type Flow<T> = Result<T, Box<Stop>>;

#[cold]
pub(crate) fn stop<T>(stop: Stop) -> Flow<T> {
    Err(Box::new(stop))
}

#[cold]
pub(crate) fn undefined<T>(cause: impl Into<String>) -> Flow<T> {
    stop(Stop::Undefined(cause.into()))
}

#[cold]
pub(crate) fn unsupported<T>(what: impl Into<String>) -> Flow<T> {
    stop(Stop::Unsupported(what.into()))
}

impl fmt::Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Stop::Undefined(cause) => write!(out, "undefined behaviour: {cause}"),
            Stop::Unsupported(what) => write!(out, "the interpreter does not support {what}"),
            Stop::OutOfSteps => out.write_str("the step limit is reached"),
            Stop::OutOfMemory => out.write_str("the memory limit is reached"),
            Stop::Exit(status) => write!(out, "the program exits with status {status}"),
            Stop::Abort(cause) | Stop::Differs(cause) => out.write_str(cause),
            Stop::Unwind => out.write_str("an exception is not caught"),
            Stop::LongJump { .. } => out.write_str("a longjmp does not arrive"),
            Stop::Endless => out.write_str("a loop never ends"),
            Stop::Halt => out.write_str("a call does not return"),
        }
    }
}
