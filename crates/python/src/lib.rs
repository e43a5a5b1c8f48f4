//! The Python module. `planish.pyi` declares the same things, and a test compares the two.
//!
//! Whatever takes time, or waits for a module's lock, is done without the GIL.

#![cfg(feature = "extension")]

mod error;
mod jit;
mod module;

use pyo3::prelude::*;

/// An LLVM IR optimiser and SPIR-V compiler that links no LLVM.
#[pymodule(name = "planish")]
mod exports {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{jit::Jit, module::Module};

    /// The name of each pass, with what it does.
    #[pyfunction]
    fn passes() -> std::collections::BTreeMap<&'static str, &'static str> {
        planish::passes()
            .map(|pass| (pass.name, pass.summary))
            .collect()
    }

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        module.add("Error", crate::error::class(module.py())?)?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
