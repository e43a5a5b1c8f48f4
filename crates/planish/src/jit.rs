//! Compiling a module into the running process.

#![allow(unsafe_code, reason = "what a module's code does is up to its user")]

use std::collections::HashMap;
use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::path::PathBuf;

use planish_codegen::Addressing;
use planish_ir::EntityRef;
use planish_jit::Loaded;

use crate::{Error, FramePointer, Module, NativeOptions};

/// How to compile a module into this process, and where to find what it does not define.
/// [`Module::set_processor`] chooses the instructions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JitOptions {
    /// As [`NativeOptions::level`], so it runs no passes on the IR. The default is 2.
    pub level: u8,
    /// The addresses of functions and variables, by the names that the module declares. They come
    /// before all others.
    pub symbols: HashMap<String, usize>,
    /// Shared libraries to search next. They stay open as long as the code.
    pub libraries: Vec<PathBuf>,
    /// Whether the module's other declarations are looked for in the process, and in the runtime
    /// libraries of C and C++. The default is `true`. The functions that the compiler itself calls
    /// are found there in any case.
    pub host_symbols: bool,
    /// Whether to list the functions in `/tmp/perf-PID.map`, from which `perf` takes their names.
    pub perf_map: bool,
    /// For functions without a `"frame-pointer"` attribute.
    pub frame_pointer: FramePointer,
    /// Whether to check each register allocation by running it on symbols. This is slow.
    pub verify_allocation: bool,
}

impl Default for JitOptions {
    fn default() -> JitOptions {
        JitOptions {
            level: NativeOptions::default().level,
            symbols: HashMap::new(),
            libraries: Vec::new(),
            host_symbols: true,
            perf_map: false,
            frame_pointer: FramePointer::default(),
            verify_allocation: false,
        }
    }
}

impl JitOptions {
    fn parse(&self) -> Result<planish_codegen::Options, Error> {
        planish_jit::check_host().map_err(Error::new)?;
        let native = NativeOptions {
            level: self.level,
            frame_pointer: self.frame_pointer,
            verify_allocation: self.verify_allocation,
            ..NativeOptions::default()
        };
        Ok(planish_codegen::Options {
            addressing: Addressing::InProcess,
            ..native.parse()?
        })
    }
}

/// The code and the data of a module, in this process. Dropping it runs the module's destructors
/// and frees them. Any number of threads may look up and call its functions.
pub struct Jit {
    name: String,
    loaded: Loaded,
}

impl fmt::Debug for Jit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Jit")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

/// A pointer to a function, which is called like one. It borrows the [`Jit`] that has the code.
#[derive(Clone, Copy, Debug)]
pub struct JitFunction<'j, Pointer> {
    pointer: Pointer,
    code: PhantomData<&'j Jit>,
}

impl<Pointer> std::ops::Deref for JitFunction<'_, Pointer> {
    type Target = Pointer;

    fn deref(&self) -> &Pointer {
        &self.pointer
    }
}

impl Jit {
    /// The address of a function or a variable that the module defines, and that is neither
    /// `internal` nor `private`. For a thread-local variable it is that of the calling thread's.
    pub fn address(&self, name: &str) -> Result<*mut c_void, Error> {
        match self.loaded.address(name.as_bytes()) {
            Some(address) => Ok(address as *mut c_void),
            None => Err(Error::in_file(
                &self.name,
                format!("the module does not export '{}'", name.escape_debug()),
            )),
        }
    }

    /// [`Jit::address`] as a function.
    ///
    /// # Safety
    /// `Pointer` is an `extern "C" fn` with the function's signature, or an `extern "C-unwind" fn`
    /// if a panic or an exception may pass through it. No copy of it is called after the drop.
    pub unsafe fn function<Pointer: Copy>(
        &self,
        name: &str,
    ) -> Result<JitFunction<'_, Pointer>, Error> {
        const { assert!(size_of::<Pointer>() == size_of::<usize>()) };
        Ok(JitFunction {
            // SAFETY: see above.
            pointer: unsafe { std::mem::transmute_copy(&self.address(name)?) },
            code: PhantomData,
        })
    }
}

impl Module {
    /// Compiles a module into this process, and runs its constructors. That needs x86-64 Linux
    /// with glibc.
    ///
    /// ```
    /// # #[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))] {
    /// let module: planish::Module = "
    ///     define i32 @square(i32 %a) {
    ///       %b = mul i32 %a, %a
    ///       ret i32 %b
    ///     }".parse()?;
    /// let jit = unsafe { module.into_jit(&Default::default()) }?;
    /// let square = unsafe { jit.function::<extern "C" fn(i32) -> i32>("square") }?;
    /// assert_eq!(square(7), 49);
    /// # }
    /// # Ok::<(), planish::Error>(())
    /// ```
    ///
    /// # Safety
    /// This is like loading a shared library. The module's constructors, destructors and resolvers
    /// must be sound to run, and each given address must be what the module declares.
    ///
    /// # Errors
    /// Those of [`Module::into_object`]; and a symbol that is not found, which the error names.
    pub unsafe fn into_jit(mut self, options: &JitOptions) -> Result<Jit, Error> {
        let own_count = self.program.module.global_count();
        let image = self.compile_to_image(&options.parse()?)?;
        let is_added_by_compiler = |name: &[u8]| {
            let id = self.program.module.find_global(name);
            id.is_some_and(|id| id.index() >= own_count)
        };
        let settings = planish_jit::Options {
            given: &|name| options.symbols.get(str::from_utf8(name).ok()?).copied(),
            libraries: &options.libraries,
            may_use_host: &|name| options.host_symbols || is_added_by_compiler(name),
            writes_perf_map: options.perf_map,
        };
        let loaded = Error::guard(&self.name, || {
            // SAFETY: see above.
            unsafe { Loaded::new(&image, &settings) }.map_err(|cause| {
                Error::in_file(&self.name, format!("cannot load the module: {cause}"))
            })
        })?;
        Ok(Jit {
            name: self.name,
            loaded,
        })
    }

    /// Fails where [`Module::into_jit`] would because of the options, the target or this system.
    pub fn ready_for_jit(&self, options: &JitOptions) -> Result<(), Error> {
        options.parse()?;
        self.check_native_target()
    }
}
