//! `planish.Error`.

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyType;

pyo3::create_exception!(
    planish,
    Error,
    PyException,
    "Why something could not be done, and where."
);

fn describe(target: &Bound<PyAny>, error: &planish::Error) -> PyResult<()> {
    target.setattr("cause", error.cause())?;
    target.setattr("file", error.file())?;
    target.setattr("line", error.position().map(|position| position.line))?;
    target.setattr("column", error.position().map(|position| position.column))?;
    target.setattr("is_internal", error.is_internal())
}

/// The class, with the attributes of an error that says nothing.
pub(crate) fn class(py: Python<'_>) -> PyResult<Bound<'_, PyType>> {
    let class = py.get_type::<Error>();
    describe(&class, &planish::Error::new("")).map(|()| class)
}

/// Does `work` without the GIL, and raises its error.
pub(crate) fn detached<Out: Send>(
    py: Python,
    work: impl FnOnce() -> Result<Out, planish::Error> + Send,
) -> PyResult<Out> {
    py.detach(work).map_err(|error| raise(py, &error))
}

pub(crate) fn raise(py: Python, error: &planish::Error) -> PyErr {
    let raised = Error::new_err(error.to_string());
    describe(raised.value(py), error).err().unwrap_or(raised)
}
