//! `planish llc` and `planish llvm-spirv`: two sets of flags for one compiler.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use planish::{Error, SpirvOptions};

use crate::files::{self, Reading};

/// The flags that both tools have.
#[derive(clap::Args)]
struct Compilation {
    /// The module to read
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where to write the result [default: the input, with another extension]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The extensions that may be used, such as +SPV_KHR_linkonce_odr, or all
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    spirv_ext: Vec<String>,
    /// The newest version of SPIR-V to write, from 1.0 to 1.6
    #[arg(long, value_name = "VERSION")]
    spirv_max_version: Option<String>,
    #[command(flatten)]
    reading: Reading,
}

impl Compilation {
    /// `passes` run before those of the options.
    fn run(
        self,
        mut options: SpirvOptions,
        passes: Option<&str>,
        as_text: bool,
        extension: &str,
    ) -> Result<ExitCode, Error> {
        (options.extensions, options.max_version) = (self.spirv_ext, self.spirv_max_version);
        let mut module = self.reading.module(&self.input)?;
        passes.map_or(Ok(()), |passes| module.optimize(&passes.parse()?))?;
        let spirv = module
            .into_spirv(&options)
            .map_err(|error| locate(error, &self.input))?;
        let default = || match self.input.extension() {
            _ if files::is_standard(&self.input) => self.input.clone(),
            // `clang -flto` leaves bitcode in `a.o`, which must not be overwritten.
            Some(own) if own == extension => self.input.with_added_extension(extension),
            _ => self.input.with_extension(extension),
        };
        let bytes = if as_text {
            spirv.try_to_assembly()?.into_bytes()
        } else {
            spirv.to_bytes()
        };
        files::write(&self.output.clone().unwrap_or_else(default), |sink| {
            sink.write_all(&bytes)
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Only a regular file can be read a second time.
fn locate(error: Error, input: &Path) -> Error {
    match (!files::is_standard(input) && input.is_file()).then(|| files::contents(input)) {
        Some(Ok(source)) => error.locate((*source).as_ref()),
        _ => error,
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FileType {
    /// Text that spirv-as reads
    Asm,
    /// A SPIR-V binary
    Obj,
}

/// Compile a module to SPIR-V for OpenCL
#[derive(clap::Args)]
pub(crate) struct Llc {
    /// 0 compiles the module as it is; 1, 2 and 3 optimise it first
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(..=3))]
    level: u8,
    /// What to write
    #[arg(long, default_value = "asm")]
    filetype: FileType,
    /// Changes nothing: there are no machine instructions to check
    #[arg(long, hide = true)]
    verify_machineinstrs: bool,
    #[command(flatten)]
    compilation: Compilation,
}

impl Llc {
    pub(crate) fn run(self) -> Result<ExitCode, Error> {
        let as_text = self.filetype == FileType::Asm;
        let mut options = SpirvOptions::default();
        options.level = self.level;
        self.compilation
            .run(options, None, as_text, if as_text { "s" } else { "o" })
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Contraction {
    /// Where the module allows it
    On,
    /// Only in llvm.fmuladd
    Off,
    /// Anywhere
    Fast,
}

/// Compile a module to SPIR-V, with the flags of the Khronos translator
#[derive(clap::Args)]
pub(crate) struct Translator {
    /// Write text that spirv-as reads
    #[arg(long)]
    spirv_tools_dis: bool,
    /// Keep variables in registers where that is possible
    #[arg(long)]
    spirv_mem2reg: bool,
    /// Where the driver may fuse a product and a sum
    #[arg(long, value_name = "MODE", default_value = "on")]
    spirv_fp_contract: Contraction,
    /// Changes nothing: constant expressions become instructions in any case
    #[arg(long, hide = true)]
    spirv_lower_const_expr: bool,
    /// Changes nothing: debug info becomes OpLine in any case
    #[arg(long, hide = true)]
    spirv_debug_info_version: Option<String>,
    /// Changes nothing: debug info becomes OpLine in any case
    #[arg(long, hide = true)]
    spirv_allow_extra_diexpressions: bool,
    #[command(flatten)]
    compilation: Compilation,
}

impl Translator {
    pub(crate) fn run(self) -> Result<ExitCode, Error> {
        let mut options = SpirvOptions::default();
        options.contraction = (self.spirv_fp_contract != Contraction::On)
            .then_some(self.spirv_fp_contract == Contraction::Fast);
        self.compilation.run(
            options,
            self.spirv_mem2reg.then_some("mem2reg"),
            self.spirv_tools_dis,
            if self.spirv_tools_dis {
                "spvasm"
            } else {
                "spv"
            },
        )
    }
}
