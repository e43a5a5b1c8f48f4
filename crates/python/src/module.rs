//! `planish.Module`.

use std::ffi::CString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use planish::{
    Downgraded, Error, FramePointer, JitOptions, LinkOptions, NativeOptions, ReadOptions,
    RelocationModel, RunOptions, SpirvOptions,
};
use pyo3::exceptions::{PyTypeError, PyUserWarning, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::PyString;

use crate::error::detached;
use crate::jit::{Jit, Symbols};

/// A `str`, `bytes` or `bytearray`. The first two are not copied.
type Source = Box<dyn AsRef<[u8]> + Send + Sync>;

fn source_of(object: &Bound<PyAny>) -> PyResult<Source> {
    if object.is_instance_of::<PyString>() {
        return Ok(Box::new(object.extract::<PyBackedStr>()?));
    }
    let refusal = |_| {
        PyTypeError::new_err("the source must be str or bytes; give str(module) for llvmlite's")
    };
    Ok(Box::new(
        object.extract::<PyBackedBytes>().map_err(refusal)?,
    ))
}

/// The module, or why it is gone.
type State = Result<planish::Module, Error>;

fn spent(cause: std::fmt::Arguments) -> State {
    Err(Error::new(format!(
        "the module was used up by {cause}; read it again"
    )))
}

/// A module of LLVM IR, read from text or bitcode of any LLVM since 3.0.
///
/// `name` is for errors. `triple` and `data_layout` take the place of the module's own. `threads`
/// is how many work on the module; 0 is one for each core. A method whose name starts with `into`
/// uses the module up.
#[pyclass(frozen, module = "planish")]
pub(crate) struct Module {
    module: Mutex<State>,
    /// Kept to find the line of what cannot be compiled.
    source: Source,
    /// An instruction may then come from another source.
    is_linked: AtomicBool,
}

impl Module {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.module.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives the module to `work`, which is what the method `name` does. If `check` fails, the
    /// module stays.
    fn use_up<Out>(
        &self,
        name: &str,
        check: impl FnOnce(&planish::Module) -> Result<(), Error>,
        work: impl FnOnce(planish::Module) -> Result<Out, Error>,
    ) -> Result<Out, Error> {
        let module = {
            let mut state = self.lock();
            check(state.as_ref().map_err(Error::clone)?)?;
            std::mem::replace(&mut *state, spent(format_args!("{name}")))?
        };
        work(module).inspect_err(|error| {
            *self.lock() = spent(format_args!("{name}, which failed ({})", error.cause()))
        })
    }

    /// Like [`Module::use_up`], for a back end, whose errors are given their lines.
    fn compile<Out>(
        &self,
        name: &str,
        check: impl FnOnce(&planish::Module) -> Result<(), Error>,
        work: impl FnOnce(planish::Module) -> Result<Out, Error>,
    ) -> Result<Out, Error> {
        self.use_up(name, check, work).map_err(|error| {
            if self.is_linked.load(Ordering::Relaxed) {
                error
            } else {
                error.locate((*self.source).as_ref())
            }
        })
    }

    fn downgraded<Out>(
        &self,
        name: &str,
        version: u32,
        write: fn(&Downgraded) -> Result<Out, Error>,
    ) -> Result<Out, Error> {
        self.use_up(
            name,
            |module| module.ready_to_downgrade(version),
            |module| write(&module.downgrade(version)?),
        )
    }

    fn with<Out: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut planish::Module) -> Result<Out, Error> + Send,
    ) -> PyResult<Out> {
        detached(py, || {
            let mut state = self.lock();
            let module = state.as_mut().map_err(|error| error.clone())?;
            module.usable()?;
            work(module)
        })
    }
}

/// `bytes` or `str`.
#[derive(IntoPyObject)]
enum Spirv {
    Binary(Vec<u8>),
    Assembly(String),
}

fn frame_pointer_named(name: &str) -> PyResult<FramePointer> {
    match name {
        "none" => Ok(FramePointer::None),
        "non-leaf" => Ok(FramePointer::NonLeaf),
        "all" => Ok(FramePointer::All),
        _ => Err(PyValueError::new_err(
            "frame_pointer must be 'none', 'non-leaf' or 'all'",
        )),
    }
}

fn warn(py: Python, warnings: &[String]) -> PyResult<()> {
    let category = py.get_type::<PyUserWarning>();
    warnings
        .iter()
        .try_for_each(|text| PyErr::warn(py, &category, &CString::new(text.replace('\0', " "))?, 1))
}

#[pymethods]
#[allow(clippy::wrong_self_convention, reason = "Python lends every receiver")]
impl Module {
    #[new]
    #[pyo3(signature = (source, *, name = "", triple = None, data_layout = None, threads = 0, verify = true))]
    fn new(
        source: &Bound<PyAny>,
        name: &str,
        triple: Option<String>,
        data_layout: Option<String>,
        threads: usize,
        verify: bool,
    ) -> PyResult<Module> {
        let (py, source, mut options) = (source.py(), source_of(source)?, ReadOptions::default());
        (options.name, options.triple, options.data_layout) = (name.into(), triple, data_layout);
        (options.threads, options.verify) = (threads, verify);
        let module = detached(py, || planish::Module::read((*source).as_ref(), &options))?;
        warn(py, module.warnings())?;
        Ok(Module {
            module: Mutex::new(Ok(module)),
            source,
            is_linked: false.into(),
        })
    }

    /// The target triple; empty if there is none.
    #[getter]
    fn triple(&self, py: Python) -> PyResult<String> {
        self.with(py, |module| Ok(module.triple().into()))
    }

    /// The data layout, as LLVM spells it.
    #[getter]
    fn data_layout(&self, py: Python) -> PyResult<String> {
        self.with(py, |module| Ok(module.data_layout().into()))
    }

    /// The names of the functions that are defined.
    #[getter]
    fn functions(&self, py: Python) -> PyResult<Vec<String>> {
        self.with(py, |module| {
            Ok(module
                .functions()
                .filter(|f| !f.is_declaration())
                .map(|f| f.name())
                .collect())
        })
    }

    /// Checks that the module is well formed. Unless `verify` was off, reading and optimising do
    /// that.
    fn verify(&self, py: Python) -> PyResult<()> {
        self.with(py, |module| module.verify())
    }

    /// Links `other` into this module, uses `other` up, and returns this module.
    ///
    /// `only_needed` takes only the definitions that this module declares, and what those need.
    /// `internalize` makes those that are taken internal. `overriding` lets them replace this
    /// module's.
    #[pyo3(signature = (other, *, only_needed = false, internalize = false, overriding = false))]
    fn link<'py>(
        this: Bound<'py, Module>,
        other: &Module,
        only_needed: bool,
        internalize: bool,
        overriding: bool,
    ) -> PyResult<Bound<'py, Module>> {
        let (py, receiver, mut options) = (this.py(), this.get(), LinkOptions::default());
        (options.only_needed, options.internalize, options.overriding) =
            (only_needed, internalize, overriding);
        if std::ptr::eq(receiver, other) {
            return Err(PyValueError::new_err(
                "a module cannot be linked into itself",
            ));
        }
        receiver.with(py, |_| Ok(()))?;
        let link = |other| {
            let mut state = receiver.lock();
            let module = state.as_mut().map_err(|error| error.clone())?;
            let known = module.warnings().len();
            module
                .link(other, &options)
                .map(|()| module.warnings()[known..].to_vec())
        };
        let warnings = detached(py, || other.use_up("link", planish::Module::usable, link))?;
        receiver.is_linked.store(true, Ordering::Relaxed);
        warn(py, &warnings).map(|()| this)
    }

    /// Gives a module that names no target the triple and the data layout of x86-64 Linux, and
    /// returns it. Do this before `set_processor` and `optimize`.
    fn default_to_native(this: Bound<'_, Module>) -> PyResult<Bound<'_, Module>> {
        let work = |module: &mut planish::Module| {
            module.default_to_native();
            module.usable()
        };
        this.get().with(this.py(), work).map(|()| this)
    }

    /// Says what the code will run on, as `opt -mcpu` and `-mattr` do, and returns this module.
    #[pyo3(signature = (processor = "", features = ""))]
    fn set_processor<'py>(
        this: Bound<'py, Module>,
        processor: &str,
        features: &str,
    ) -> PyResult<Bound<'py, Module>> {
        this.get()
            .with(this.py(), |module| {
                module.set_processor(processor, features)
            })
            .map(|()| this)
    }

    /// Runs passes, written as for `opt -passes=`, and returns this module.
    #[pyo3(signature = (passes = "default<O2>"))]
    fn optimize<'py>(this: Bound<'py, Module>, passes: &str) -> PyResult<Bound<'py, Module>> {
        this.get()
            .with(this.py(), |module| module.optimize(&passes.parse()?))
            .map(|()| this)
    }

    /// The module as LLVM 22 text. `str(module)` gives the same.
    fn to_text(&self, py: Python) -> PyResult<String> {
        self.with(py, |module| module.try_to_text())
    }

    fn __str__(&self, py: Python) -> PyResult<String> {
        self.to_text(py)
    }

    /// The module as LLVM 22 bitcode.
    fn to_bitcode(&self, py: Python) -> PyResult<Vec<u8>> {
        self.with(py, |module| module.to_bitcode())
    }

    /// The module as text for a major version of LLVM from 7 to 22.
    fn into_text(&self, py: Python, llvm_version: u32) -> PyResult<String> {
        detached(py, || {
            self.downgraded("into_text", llvm_version, Downgraded::try_to_text)
        })
    }

    /// The module as bitcode for a major version of LLVM from 7 to 22.
    fn into_bitcode(&self, py: Python, llvm_version: u32) -> PyResult<Vec<u8>> {
        detached(py, || {
            self.downgraded("into_bitcode", llvm_version, Downgraded::to_bitcode)
        })
    }

    /// Compiles a module for a `spir` or `spirv` triple to what `pyopencl.Program` takes.
    ///
    /// A `level` from 1 to 3 optimises first. `contraction` says whether the driver may fuse any
    /// product and sum. `max_version` is from "1.0" to "1.6". Each of `extensions` is "+SPV_name",
    /// "-SPV_name" or "all". With `assembly`, the result is text that `spirv-as` reads.
    #[pyo3(signature = (*, level = 0, contraction = None, max_version = None, extensions = None, assembly = false))]
    fn into_spirv(
        &self,
        py: Python,
        level: u8,
        contraction: Option<bool>,
        max_version: Option<String>,
        extensions: Option<Vec<String>>,
        assembly: bool,
    ) -> PyResult<Spirv> {
        let mut options = SpirvOptions::default();
        (options.level, options.contraction) = (level, contraction);
        (options.max_version, options.extensions) = (max_version, extensions.unwrap_or_default());
        detached(py, || {
            let compile = |module: planish::Module| module.into_spirv(&options);
            let spirv = self.compile(
                "into_spirv",
                |module| module.ready_for_spirv(&options),
                compile,
            )?;
            Ok(if assembly {
                Spirv::Assembly(spirv.try_to_assembly()?)
            } else {
                Spirv::Binary(spirv.to_bytes())
            })
        })
    }

    /// Compiles a module for x86-64 to the bytes of an ELF object file.
    ///
    /// A `level` of 0 compiles quickest, and none runs passes: `optimize` does. Without `pic`, the code
    /// is only for an executable that is linked with `-no-pie`. `frame_pointer` is "none", "non-leaf"
    /// or "all".
    #[pyo3(signature = (*, level = 2, pic = true, function_sections = false, data_sections = false, frame_pointer = "none"))]
    fn into_object(
        &self,
        py: Python,
        level: u8,
        pic: bool,
        function_sections: bool,
        data_sections: bool,
        frame_pointer: &str,
    ) -> PyResult<Vec<u8>> {
        let mut options = NativeOptions::default();
        options.level = level;
        if !pic {
            options.relocation_model = RelocationModel::Static;
        }
        options.function_sections = function_sections;
        options.data_sections = data_sections;
        options.frame_pointer = frame_pointer_named(frame_pointer)?;
        detached(py, || {
            self.compile(
                "into_object",
                |module| module.ready_for_object(&options),
                |module| module.into_object(&options),
            )
        })
    }

    /// Compiles the module into this process, and runs its constructors. That needs x86-64 Linux.
    ///
    /// What the module declares is looked for in `symbols`, then in `libraries`, then with
    /// `host_symbols` in the process. A symbol is an address, or a `ctypes` function, pointer or array,
    /// which the result keeps alive. `perf_map` lets `perf` name the functions. The rest is as for
    /// `into_object`.
    #[pyo3(signature = (*, level = 2, symbols = None, libraries = None, host_symbols = true, frame_pointer = "none", perf_map = false))]
    #[allow(clippy::too_many_arguments, reason = "Python names each")]
    fn into_jit(
        &self,
        py: Python,
        level: u8,
        symbols: Option<&Bound<PyAny>>,
        libraries: Option<Vec<PathBuf>>,
        host_symbols: bool,
        frame_pointer: &str,
        perf_map: bool,
    ) -> PyResult<Jit> {
        let symbols = symbols.map(Symbols::of).transpose()?.unwrap_or_default();
        let mut options = JitOptions::default();
        options.level = level;
        options.symbols = symbols.addresses;
        options.libraries = libraries.unwrap_or_default();
        options.host_symbols = host_symbols;
        options.frame_pointer = frame_pointer_named(frame_pointer)?;
        options.perf_map = perf_map;
        #[allow(
            unsafe_code,
            reason = "as with ctypes, the caller vouches for the code"
        )]
        // SAFETY: see above.
        let load = |module: planish::Module| unsafe { module.into_jit(&options) };
        let code = detached(py, || {
            self.compile("into_jit", |module| module.ready_for_jit(&options), load)
        })?;
        Ok(Jit::new(code, symbols.owners))
    }

    /// Interprets the module, and returns its exit status, its output and its standard error.
    ///
    /// `main` gets the arguments in `argv`; another `entry` gets one for each parameter. Undefined
    /// behaviour is an error, and so is passing `max_steps` instructions or `max_memory` bytes.
    #[pyo3(signature = (*arguments, entry = "main", max_steps = None, max_memory = None))]
    fn run(
        &self,
        py: Python,
        arguments: Vec<String>,
        entry: &str,
        max_steps: Option<u64>,
        max_memory: Option<u64>,
    ) -> PyResult<(i32, Vec<u8>, Vec<u8>)> {
        let mut options = RunOptions::default();
        (options.entry, options.arguments) =
            (entry.into(), arguments.into_iter().map(Vec::from).collect());
        (options.steps, options.memory) = (
            max_steps.unwrap_or(options.steps),
            max_memory.unwrap_or(options.memory),
        );
        self.with(py, |module| {
            let (mut output, mut errors) = (Vec::new(), Vec::new());
            Ok((
                module.run(&options, &mut output, &mut errors)?,
                output,
                errors,
            ))
        })
    }
}
