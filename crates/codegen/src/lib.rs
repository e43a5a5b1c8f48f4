//! Compiles a module to machine code.
//!
//! Each function goes through these steps on its own, so functions compile in parallel:
//!
//! | Step | Where | Without optimisation |
//! |---|---|---|
//! | Rewrite the IR for the machine | `prepare`, and the target's `legality` | Only what is illegal |
//! | Order and weigh the blocks | `flow` | No weights |
//! | Select instructions | The target's `select` and `combine` | Nothing is combined |
//! | Allocate registers | `regalloc` | Within each block |
//! | Lay out the frame and the blocks, and encode | The target's `frame` and `emit`, `layout`, `buffer` | In the order of the blocks |
//!
//! Then `image` puts the code and the variables into sections, and `debug` describes them. All that
//! is particular to x86-64 is in `x86`.

mod buffer;
mod code;
mod debug;
mod flow;
pub mod image;
mod layout;
mod lifetimes;
mod linking;
mod machine;
mod prepare;
mod regalloc;
mod switches;
mod symbolic;
mod x86;

use planish_ir::{Fault, Linkage, Module, Origin, Program, Threads};

use crate::image::Image;
use crate::linking::Linking;

/// What is known of the addresses of code and data.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Addressing {
    /// The linker fixes them, below 2 GB.
    Fixed,
    /// The program or the library can be loaded anywhere.
    #[default]
    PositionIndependent,
    /// The code is loaded into a running process, far from all that it does not define.
    InProcess,
}

/// Which functions keep the address of their frame in a register.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum FramePointer {
    /// Only those that need it.
    #[default]
    None,
    /// Those that call others.
    NonLeaf,
    All,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub is_optimizing: bool,
    pub addressing: Addressing,
    /// Whether each function gets a section of its own.
    pub function_sections: bool,
    pub data_sections: bool,
    /// For functions that have no `"frame-pointer"` attribute.
    pub frame_pointer: FramePointer,
    /// Whether to check each register allocation, which is slow.
    pub checks_allocation: bool,
}

impl Options {
    /// No debugger reads the debug info of code that is loaded into a process.
    fn describes_source(&self) -> bool {
        self.addressing != Addressing::InProcess
    }
}

/// Refuses a module whose target has no back end here.
pub fn check_target(module: &Module) -> Result<(), Fault> {
    x86::check_target(module).map_err(|cause| Fault::new(Origin::UNKNOWN, cause))
}

/// The program is of no use afterwards. Of several faults, the first in the module is given.
pub fn compile(program: &mut Program, options: &Options, threads: Threads) -> Result<Image, Fault> {
    check_target(&program.module)?;
    let linking = Linking::of(&program.module, options.addressing);
    let is_emitted =
        |f: planish_ir::FunctionRef| f.module.global(f.id).linkage != Linkage::AvailableExternally;
    let functions = program.map_bodies(
        threads,
        is_emitted,
        x86::Compiler::default,
        |compiler, module, id, body| compiler.compile(module, id, body, options, linking),
    );
    let functions = functions.into_iter().collect::<Result<_, _>>()?;
    image::assemble(&program.module, functions, options, linking)
}
