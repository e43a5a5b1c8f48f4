//! `planish.Jit`.

use std::collections::HashMap;

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyTuple};

use crate::error::raise;

/// The code and the data of a module, in this process.
///
/// When the last reference goes, the module's destructors run and its code is freed. A result of
/// `function` is such a reference, and an address is not.
#[pyclass(frozen, module = "planish")]
pub(crate) struct Jit {
    code: planish::Jit,
    /// The objects that were given as symbols. They go after the code, whose destructors may call them.
    _symbols: Vec<Py<PyAny>>,
}

/// The symbols that a user gives: numbers, or `ctypes` functions, pointers and arrays.
#[derive(Default)]
pub(crate) struct Symbols {
    pub(crate) addresses: HashMap<String, usize>,
    pub(crate) owners: Vec<Py<PyAny>>,
}

impl Symbols {
    pub(crate) fn of(mapping: &Bound<PyAny>) -> PyResult<Symbols> {
        let mut symbols = Symbols::default();
        for item in mapping.call_method0("items")?.try_iter()? {
            let (name, value): (String, Bound<PyAny>) = item?.extract()?;
            let address = address_of(&value).map_err(|_| {
                let kinds = "an address, or a ctypes function, pointer or array";
                PyTypeError::new_err(format!("the symbol '{name}' must be {kinds}"))
            })?;
            symbols.addresses.insert(name, address);
            symbols.owners.push(value.unbind());
        }
        Ok(symbols)
    }
}

fn address_of(value: &Bound<PyAny>) -> PyResult<usize> {
    if value.is_instance_of::<PyInt>() {
        return value.extract();
    }
    // `cast` would also take a string, and give the address of a copy that is soon gone.
    value.getattr("_b_base_")?;
    let ctypes = value.py().import("ctypes")?;
    let pointer = ctypes.call_method1("cast", (value, ctypes.getattr("c_void_p")?))?;
    Ok(pointer
        .getattr("value")?
        .extract::<Option<usize>>()?
        .unwrap_or(0))
}

impl Jit {
    pub(crate) fn new(code: planish::Jit, symbols: Vec<Py<PyAny>>) -> Jit {
        Jit {
            code,
            _symbols: symbols,
        }
    }
}

#[pymethods]
impl Jit {
    /// The address of a function or a variable that is neither `internal` nor `private`.
    fn address(&self, py: Python, name: &str) -> PyResult<usize> {
        match self.code.address(name) {
            Ok(address) => Ok(address as usize),
            Err(error) => Err(raise(py, &error)),
        }
    }

    /// A `ctypes` function, which keeps the code alive. The types are those of `ctypes`, and
    /// `None` is `void`. Nothing checks that they are the function's.
    #[pyo3(signature = (name, result, /, *parameters))]
    fn function<'py>(
        this: Bound<'py, Jit>,
        name: &str,
        result: Bound<'py, PyAny>,
        parameters: Vec<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        let address = this.get().address(py, name)?;
        let types = PyTuple::new(py, [vec![result], parameters].concat())?;
        let ctypes = py.import(intern!(py, "ctypes"))?;
        let prototype = ctypes.call_method1(intern!(py, "CFUNCTYPE"), types)?;
        let function = prototype.call1((address,))?;
        function.setattr(intern!(py, "_planish_jit"), this)?;
        Ok(function)
    }
}
