//! Compiles LLVM IR to SPIR-V for OpenCL.
//!
//! 1. `legalize` rewrites the IR until SPIR-V has an instruction or a type for all of it.
//! 2. `planish_pointee` gives every pointer a type, helped by what `builtins` knows.
//! 3. `function` turns each body into words, in parallel, with placeholders for shared ids.
//! 4. `module` defines the shared ids in order of first use, so threads never change the result.
//!
//! What cannot be compiled is a fault that names the function and the instruction.

mod assembly;
mod builtins;
mod function;
mod grammar;
mod legality;
mod legalize;
mod module;
mod signatures;
mod target;

use planish_ir::{Fault, GlobalId, Linkage, Module, Program, Threads};
use planish_legalize::{refuse, refuse_global};

pub use assembly::disassemble;
pub use target::{MIPMAP_WRITES, Options, Version, check_target};

/// What every stage after legalisation reads.
struct Context<'p> {
    program: &'p Program,
    target: &'p target::Target<'p>,
    builtins: builtins::Builtins<'p>,
    pointees: planish_pointee::Pointees,
}

/// Fits a module to its target, before any optimisation. [`compile`] does this by itself.
pub fn prepare(module: &mut Module) -> Result<(), Fault> {
    // A driver has no other copy of such a body to link with. A variable that changes must be the
    // one copy.
    for id in module.globals().to_vec() {
        let global = module.global_mut(id);
        if global.linkage == Linkage::AvailableExternally {
            match global
                .as_variable_mut()
                .filter(|variable| !variable.constant)
            {
                Some(variable) => {
                    (variable.initializer, global.linkage) = (None, Linkage::External)
                }
                None => {
                    (global.linkage, global.visibility, global.dll_storage) =
                        (Linkage::Internal, Default::default(), None)
                }
            }
        }
    }
    target::prepare_layout(module)
}

/// The words of a SPIR-V module. The program is left legalised, with the same behaviour.
pub fn compile(
    program: &mut Program,
    options: &Options,
    threads: Threads,
) -> Result<Vec<u32>, Fault> {
    prepare(&mut program.module)?;
    let target = target::Target::new(&program.module, options);
    legalize::run(program, &target, threads)?;
    let builtins = builtins::Builtins::new(&program.module);
    let pointees = planish_pointee::deduce(program, &builtins);
    let context = Context {
        program,
        target: &target,
        builtins,
        pointees,
    };
    let fragments = program.map_functions(threads, Default::default, |scratch, f| {
        function::write(&context, scratch, f)
    });
    module::assemble(
        &context,
        &fragments.into_iter().collect::<Result<Vec<_>, _>>()?,
    )
}

/// Whether a global is a kernel with a body, which becomes an entry point.
fn is_kernel(module: &Module, id: GlobalId) -> bool {
    module
        .global(id)
        .as_function()
        .is_some_and(|function| function.defined && function.convention.is_kernel())
}
