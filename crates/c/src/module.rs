//! Reading, optimising, writing and running a module.

use std::ffi::{c_char, c_int, c_void};
use std::mem::MaybeUninit;

use crate::buffer::Buffer;
use crate::error::{Error, attempt, produce};
use crate::options::{LinkOptions, ReadOptions, RunOptions, SpirvOptions, items, string};

/// A module of LLVM IR.
pub struct Module(pub(crate) planish::Module);

/// Reads `size` bytes of text or bitcode from any LLVM since 3.0. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_module_read(
    source: *const c_void,
    size: usize,
    options: Option<&ReadOptions>,
    module: &mut MaybeUninit<Option<Box<Module>>>,
) -> Option<Box<Error>> {
    // SAFETY: the caller gives `size` bytes, and options as the header describes them.
    let (source, options) = unsafe {
        (
            items(source.cast(), size),
            options.map(|options| options.convert()),
        )
    };
    produce(module, || {
        planish::Module::read(source, &options.unwrap_or_default()).map(Module)
    })
}

/// What was dropped or doubtful while the module was read and linked: a line for each.
#[unsafe(no_mangle)]
pub extern "C" fn planish_module_warnings(module: &Module) -> Box<Buffer> {
    Box::new(Buffer::new(
        module
            .0
            .warnings()
            .iter()
            .map(|warning| format!("{warning}\n"))
            .collect::<String>(),
    ))
}

/// Checks that the module is well formed. Unless `skip_verify` was set, reading and optimising do
/// that.
#[unsafe(no_mangle)]
pub extern "C" fn planish_module_verify(module: &Module) -> Option<Box<Error>> {
    attempt(|| module.0.verify())
}

/// Links `other` into `module`, and frees `other` even if that fails. `options` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn planish_module_link(
    module: &mut Module,
    other: Box<Module>,
    options: Option<&LinkOptions>,
) -> Option<Box<Error>> {
    attempt(|| {
        module.0.link(
            other.0,
            &options.map(LinkOptions::convert).unwrap_or_default(),
        )
    })
}

/// Says what the code will run on, as `opt -mcpu` and `-mattr` do: "x86-64-v3" and "+avx2,-fma".
/// Either may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_module_set_processor(
    module: &mut Module,
    processor: *const c_char,
    features: *const c_char,
) -> Option<Box<Error>> {
    // SAFETY: the caller gives strings or null.
    let [processor, features] =
        [processor, features].map(|text| unsafe { string(text) }.unwrap_or_default());
    attempt(|| module.0.set_processor(&processor, &features))
}

/// Runs passes, written as for `opt -passes=`: "default<O2>" or "sroa,instcombine".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_module_optimize(
    module: &mut Module,
    passes: *const c_char,
) -> Option<Box<Error>> {
    // SAFETY: the caller gives a string.
    let passes = unsafe { string(passes) }.unwrap_or_default();
    attempt(|| module.0.optimize(&passes.parse()?))
}

/// Writes the module as LLVM 22 text.
#[unsafe(no_mangle)]
pub extern "C" fn planish_module_to_text(
    module: &Module,
    text: &mut MaybeUninit<Option<Box<Buffer>>>,
) -> Option<Box<Error>> {
    produce(text, || Ok(Buffer::new(module.0.try_to_text()?)))
}

/// Writes the module as LLVM 22 bitcode.
#[unsafe(no_mangle)]
pub extern "C" fn planish_module_to_bitcode(
    module: &Module,
    bitcode: &mut MaybeUninit<Option<Box<Buffer>>>,
) -> Option<Box<Error>> {
    produce(bitcode, || module.0.to_bitcode().map(Buffer::new))
}

/// Writes the module as text for a major version of LLVM from 7 to 22, and frees it.
#[unsafe(no_mangle)]
pub extern "C" fn planish_module_into_text(
    module: Box<Module>,
    llvm_version: u32,
    text: &mut MaybeUninit<Option<Box<Buffer>>>,
) -> Option<Box<Error>> {
    produce(text, || {
        Ok(Buffer::new(
            module.0.downgrade(llvm_version)?.try_to_text()?,
        ))
    })
}

/// Writes the module as bitcode for a major version of LLVM from 7 to 22, and frees it.
#[unsafe(no_mangle)]
pub extern "C" fn planish_module_into_bitcode(
    module: Box<Module>,
    llvm_version: u32,
    bitcode: &mut MaybeUninit<Option<Box<Buffer>>>,
) -> Option<Box<Error>> {
    produce(bitcode, || {
        module
            .0
            .downgrade(llvm_version)?
            .to_bitcode()
            .map(Buffer::new)
    })
}

/// Compiles a module for a `spir` or `spirv` triple to what `clCreateProgramWithIL` takes, and
/// frees it. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_module_into_spirv(
    module: Box<Module>,
    options: Option<&SpirvOptions>,
    spirv: &mut MaybeUninit<Option<Box<Buffer>>>,
) -> Option<Box<Error>> {
    // SAFETY: the caller gives options as the header describes them.
    let settings = options
        .map(|options| unsafe { options.convert() })
        .unwrap_or_default();
    produce(spirv, || {
        let compiled = module.0.into_spirv(&settings)?;
        let is_text = options.is_some_and(|options| options.assembly);
        Ok(if is_text {
            Buffer::new(compiled.try_to_assembly()?)
        } else {
            Buffer::new(compiled.to_bytes())
        })
    })
}

/// Interprets the module, and gives its exit status and what it printed. Its standard error is the
/// process's. Undefined behaviour is an error. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_module_run(
    module: &Module,
    options: Option<&RunOptions>,
    status: &mut MaybeUninit<c_int>,
    output: &mut MaybeUninit<Option<Box<Buffer>>>,
) -> Option<Box<Error>> {
    // SAFETY: the caller gives options as the header describes them.
    let options = options
        .map(|options| unsafe { options.convert() })
        .unwrap_or_default();
    produce(output, || {
        let mut printed = Vec::new();
        status.write(module.0.run(&options, &mut printed, std::io::stderr())?);
        Ok(Buffer::new(printed))
    })
}

/// Frees a module, which may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn planish_module_free(module: Option<Box<Module>>) {
    drop(module);
}
