//! Random valid modules, the properties that planish must have on them, and a shrinker.
//!
//! A module follows from a string of [`Choices`], which a seed or a fuzzer's bytes supply. Most of
//! its functions are defined on most inputs, since a run with undefined behaviour tests nothing.
//!
//! ```
//! use planish_generator::{Choices, Property, generate};
//!
//! let module = generate(&mut Choices::from_seed(7));
//! assert_eq!(Property::Passes("sroa,dce".into()).test(&module, 8), Ok(()));
//! ```

mod choices;
mod compiled;
mod generate;
mod properties;
mod shrink;

pub use choices::Choices;
pub use compiled::{Setting, telling_trials};
pub use generate::{ProgramKind, generate, generate_kernel, generate_program};
pub use properties::{Failure, Property, fuzz, is_exercised};
pub use shrink::shrink;
