//! Adds to a panic what was being worked on, so that it can be reported as an internal error.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// A panic's message, and what was going on from the inside out.
#[derive(Debug)]
pub struct Crash {
    pub message: String,
    pub context: Vec<String>,
}

impl Crash {
    /// Runs `work`, whose data must not be used again if it fails.
    #[inline]
    pub fn catch<Out>(work: impl FnOnce() -> Out) -> Result<Out, Crash> {
        catch_unwind(AssertUnwindSafe(work)).map_err(Crash::from_payload)
    }

    /// Runs `work`. If it panics, the panic goes on with `context` added.
    #[inline]
    pub fn during<Out>(context: impl FnOnce() -> String, work: impl FnOnce() -> Out) -> Out {
        Crash::catch(work).unwrap_or_else(|mut crash| {
            crash.context.push(context());
            resume_unwind(Box::new(crash))
        })
    }

    #[cold]
    fn from_payload(payload: Box<dyn Any + Send>) -> Crash {
        payload
            .downcast()
            .map(|crash| *crash)
            .unwrap_or_else(|payload| {
                let text = payload
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(payload.downcast_ref().copied());
                Crash {
                    message: text.unwrap_or("a panic").into(),
                    context: Vec::new(),
                }
            })
    }
}
