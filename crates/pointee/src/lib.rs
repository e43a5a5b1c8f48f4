//! Deduces what each opaque pointer points to, for output formats that have typed pointers.
//!
//! ```text
//! define void @f(ptr %p) {           ; %p is a float**
//!   %q = load ptr, ptr %p            ; %q is a float*
//!   store float 1.0, ptr %q
//! ```
//!
//! The IR does not change. A writer gives each value the type [`Pointees::of`], and casts an
//! operand wherever that is not [`Pointees::expected`]. Any deduction is then correct, and a better
//! one only saves casts.
//!
//! The method is unification after Steensgaard (1996), in which a clash is left to a cast and the
//! stronger evidence goes first. It is near linear, and follows the module's order alone.

mod evidence;
mod query;
mod solver;
mod typed;

use planish_ir::{FunctionRef, GlobalId, InstId, Program};

pub use query::{Pointees, takes_any_type};
pub use typed::{Shape, Typed};

/// What the caller knows beyond the IR. `()` knows nothing.
pub trait Hints {
    /// What a pointer parameter must point to. `byval`, `sret` and their like come before this.
    fn parameter(&self, _function: GlobalId, _index: usize) -> Option<Typed> {
        None
    }

    /// What the pointer that a function returns must point to.
    fn result(&self, _function: GlobalId) -> Option<Typed> {
        None
    }

    /// Whether the function has no one signature, because the writer expands each call in place.
    fn is_builtin(&self, _function: GlobalId) -> bool {
        false
    }

    /// What a pointer argument of a call to a builtin had best point to.
    fn builtin_argument(
        &self,
        _caller: FunctionRef,
        _call: InstId,
        _index: usize,
    ) -> Option<Typed> {
        None
    }
}

impl Hints for () {}

/// Deduces the type of every pointer in a program whose bodies are compact.
pub fn deduce(program: &Program, hints: &impl Hints) -> Pointees {
    let (mut solver, places) = evidence::gather(program, hints);
    solver.solve();
    Pointees::new(&program.module, &mut solver, places)
}
