//! The flags for machine code, which `planish llc` and `planish compile` share.

use planish::{Error, Module, NativeOptions};

use crate::processor::Processor;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum RelocationModel {
    /// For an executable that is linked with -no-pie
    Static,
    /// For any executable or shared library
    Pic,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FramePointer {
    /// Only in functions that need one
    None,
    /// In functions that call others
    NonLeaf,
    /// In all functions
    All,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum CodeModel {
    /// Code and data fit in 2 GB
    Small,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Machine code")]
pub(crate) struct NativeFlags {
    #[command(flatten)]
    processor: Processor,
    /// Where the code may be loaded [default: static for llc, and pic for compile]
    #[arg(long, value_name = "MODEL")]
    relocation_model: Option<RelocationModel>,
    /// How far apart code and data may be
    #[arg(long, value_name = "MODEL")]
    code_model: Option<CodeModel>,
    /// Give each function a section of its own
    #[arg(long)]
    function_sections: bool,
    /// Give each variable a section of its own
    #[arg(long)]
    data_sections: bool,
    /// Where to keep a frame pointer, unless a function says
    #[arg(long, value_name = "WHERE", default_value = "none")]
    frame_pointer: FramePointer,
    /// Check each register allocation, which is slow
    #[arg(long)]
    verify_machineinstrs: bool,
}

impl NativeFlags {
    /// Gives the module its target and its processor.
    pub(crate) fn prepare(&self, module: &mut Module) -> Result<(), Error> {
        module.default_to_native();
        self.processor.apply_to(module)
    }

    pub(crate) fn options(&self, level: u8, default_model: RelocationModel) -> NativeOptions {
        let mut options = NativeOptions::default();
        options.level = level;
        options.relocation_model = match self.relocation_model.unwrap_or(default_model) {
            RelocationModel::Static => planish::RelocationModel::Static,
            RelocationModel::Pic => planish::RelocationModel::Pic,
        };
        options.function_sections = self.function_sections;
        options.data_sections = self.data_sections;
        options.frame_pointer = match self.frame_pointer {
            FramePointer::None => planish::FramePointer::None,
            FramePointer::NonLeaf => planish::FramePointer::NonLeaf,
            FramePointer::All => planish::FramePointer::All,
        };
        options.verify_allocation = self.verify_machineinstrs;
        options
    }
}

/// The process ends next, so the module is not freed.
pub(crate) fn compile(
    mut module: Module,
    options: &NativeOptions,
    as_text: bool,
) -> Result<Vec<u8>, Error> {
    let output = if as_text {
        module.compile_to_assembly(options).map(String::into_bytes)
    } else {
        module.compile_to_object(options)
    };
    std::mem::forget(module);
    output
}
