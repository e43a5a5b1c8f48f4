//! Machine code: object files, and the JIT.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use crate::buffer::Buffer;
use crate::error::{Error, attempt, produce};
use crate::module::Module;
use crate::options::{items, string};

/// The code and the data of a module, in this process.
pub struct Jit(planish::Jit);

/// How to compile to an object file.
#[repr(C)]
pub struct ObjectOptions {
    /// Compiles quickest, as `llc -O0` does. Either way no passes run on the IR.
    pub unoptimized: bool,
    /// The code is only for an executable that is linked with `-no-pie`.
    pub fixed_addresses: bool,
    /// Gives each function a section of its own, which a linker can drop.
    pub function_sections: bool,
    /// The same for each variable.
    pub data_sections: bool,
    /// Keeps a frame pointer in each function that has no "frame-pointer" attribute.
    pub frame_pointers: bool,
}

/// A function or a variable of the caller's.
#[repr(C)]
pub struct Symbol {
    /// The name that the module declares.
    pub name: *const c_char,
    /// Its address, which must be good for as long as the code may use it.
    pub address: usize,
}

/// How to compile into this process, and where to find what the module does not define.
#[repr(C)]
pub struct JitOptions {
    /// These come before all others.
    pub symbols: *const Symbol,
    /// How many symbols there are.
    pub symbol_count: usize,
    /// The paths of shared libraries to search next.
    pub libraries: *const *const c_char,
    /// How many libraries there are.
    pub library_count: usize,
    /// Does not look for the module's other declarations in the process. The functions that the
    /// compiler itself calls are found there in any case.
    pub no_host_symbols: bool,
    /// Compiles quickest, as `llc -O0` does. Either way no passes run on the IR.
    pub unoptimized: bool,
    /// Keeps a frame pointer in each function that has no "frame-pointer" attribute.
    pub frame_pointers: bool,
    /// Lists the functions in /tmp/perf-PID.map, from which perf takes their names.
    pub perf_map: bool,
}

fn level(is_unoptimized: bool) -> u8 {
    if is_unoptimized { 0 } else { 2 }
}

fn frame_pointer(is_kept: bool) -> planish::FramePointer {
    if is_kept {
        planish::FramePointer::All
    } else {
        planish::FramePointer::None
    }
}

impl ObjectOptions {
    fn convert(&self) -> planish::NativeOptions {
        let mut options = planish::NativeOptions::default();
        options.level = level(self.unoptimized);
        if self.fixed_addresses {
            options.relocation_model = planish::RelocationModel::Static;
        }
        options.function_sections = self.function_sections;
        options.data_sections = self.data_sections;
        options.frame_pointer = frame_pointer(self.frame_pointers);
        options
    }
}

impl JitOptions {
    unsafe fn convert(&self) -> planish::JitOptions {
        let mut options = planish::JitOptions::default();
        // SAFETY: the caller gives strings, and as many symbols and libraries as it says.
        unsafe {
            for symbol in items(self.symbols, self.symbol_count) {
                let name = string(symbol.name).unwrap_or_default();
                options.symbols.insert(name, symbol.address);
            }
            for &path in items(self.libraries, self.library_count) {
                options.libraries.extend(string(path).map(Into::into));
            }
        }
        options.host_symbols = !self.no_host_symbols;
        options.level = level(self.unoptimized);
        options.frame_pointer = frame_pointer(self.frame_pointers);
        options.perf_map = self.perf_map;
        options
    }
}

/// Gives a module that names no target the triple and the data layout of x86-64 Linux. Do this
/// before setting its processor or optimising it.
#[unsafe(no_mangle)]
pub extern "C" fn planish_module_default_to_native(module: &mut Module) -> Option<Box<Error>> {
    attempt(|| {
        module.0.default_to_native();
        module.0.usable()
    })
}

/// Compiles a module for x86-64 to an ELF object file, and frees it. `options` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn planish_module_into_object(
    module: Box<Module>,
    options: Option<&ObjectOptions>,
    object: &mut MaybeUninit<Option<Box<Buffer>>>,
) -> Option<Box<Error>> {
    let options = options.map(ObjectOptions::convert).unwrap_or_default();
    produce(object, || module.0.into_object(&options).map(Buffer::new))
}

/// Compiles a module into this process, runs its constructors, and frees it. That needs x86-64 Linux
/// with glibc. A symbol that is not found is an error. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_module_into_jit(
    module: Box<Module>,
    options: Option<&JitOptions>,
    jit: &mut MaybeUninit<Option<Box<Jit>>>,
) -> Option<Box<Error>> {
    // SAFETY: the caller gives options as the header describes them, and vouches for the module.
    produce(jit, || unsafe {
        let options = options.map(|options| options.convert());
        module.0.into_jit(&options.unwrap_or_default()).map(Jit)
    })
}

/// Finds a function or a variable that is neither `internal` nor `private`. Cast the address to its
/// type. It is good until the JIT is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_jit_address(
    jit: &Jit,
    name: *const c_char,
    address: &mut MaybeUninit<usize>,
) -> Option<Box<Error>> {
    let address = address.write(0);
    // SAFETY: the caller gives a string.
    let name = unsafe { string(name) }.unwrap_or_default();
    attempt(|| {
        *address = jit.0.address(&name)? as usize;
        Ok(())
    })
}

/// Runs the module's destructors, and frees its code and its data. `jit` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn planish_jit_free(jit: Option<Box<Jit>>) {
    drop(jit);
}
