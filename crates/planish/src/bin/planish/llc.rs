//! `planish compile`, `planish llc` and `planish llvm-spirv`: three sets of flags for the back ends.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use planish::{Error, Module, SpirvOptions};

use crate::files::{self, Reading};
use crate::native::{self, NativeFlags, RelocationModel};

/// The flags that all three have.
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
    fn read(&self) -> Result<Module, Error> {
        self.reading.module(&self.input)
    }

    fn to_spirv(
        &self,
        module: Module,
        mut options: SpirvOptions,
        as_text: bool,
    ) -> Result<Vec<u8>, Error> {
        options.extensions = self.spirv_ext.clone();
        options.max_version = self.spirv_max_version.clone();
        let spirv = module.into_spirv(&options)?;
        if as_text {
            Ok(spirv.try_to_assembly()?.into_bytes())
        } else {
            Ok(spirv.to_bytes())
        }
    }

    /// `extension` is that of the output, if no name is given for it.
    fn finish(&self, result: Result<Vec<u8>, Error>, extension: &str) -> Result<ExitCode, Error> {
        let bytes = result.map_err(|error| locate(error, &self.input))?;
        let default = || match self.input.extension() {
            _ if files::is_standard(&self.input) => self.input.clone(),
            // `clang -flto` leaves bitcode in `a.o`, which must not be overwritten.
            Some(own) if own == extension => self.input.with_added_extension(extension),
            _ => self.input.with_extension(extension),
        };
        files::write(&self.output.clone().unwrap_or_else(default), |sink| {
            sink.write_all(&bytes)
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Only a regular file can be read a second time.
pub(crate) fn locate(error: Error, input: &Path) -> Error {
    match (!files::is_standard(input) && input.is_file()).then(|| files::contents(input)) {
        Some(Ok(source)) => error.locate((*source).as_ref()),
        _ => error,
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FileType {
    /// Text that an assembler reads
    Asm,
    /// An ELF object, or a SPIR-V binary
    Obj,
}

/// Compile a module to x86-64 or to SPIR-V, with the flags of LLVM's llc
#[derive(clap::Args)]
pub(crate) struct Llc {
    /// 0 compiles quickest; 1, 2 and 3 give better code, and for SPIR-V optimise the module first
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(..=3))]
    level: u8,
    /// What to write
    #[arg(long, default_value = "asm")]
    filetype: FileType,
    #[command(flatten)]
    compilation: Compilation,
    #[command(flatten)]
    native: NativeFlags,
}

impl Llc {
    pub(crate) fn run(self) -> Result<ExitCode, Error> {
        let as_text = self.filetype == FileType::Asm;
        let mut module = self.compilation.read()?;
        self.native.prepare(&mut module)?;
        let result = if module.is_for_spirv() {
            let mut options = SpirvOptions::default();
            options.level = self.level;
            self.compilation.to_spirv(module, options, as_text)
        } else {
            native::compile(
                module,
                &self.native.options(self.level, RelocationModel::Static),
                as_text,
            )
        };
        self.compilation
            .finish(result, if as_text { "s" } else { "o" })
    }
}

/// Optimise a module and compile it, to an object file for x86-64 or to SPIR-V
#[derive(clap::Args)]
pub(crate) struct Compile {
    /// How hard to optimise
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", value_parser = ["0", "1", "2", "3", "s", "z"])]
    level: String,
    /// Write text that an assembler reads
    #[arg(short = 'S')]
    as_text: bool,
    #[command(flatten)]
    compilation: Compilation,
    #[command(flatten)]
    native: NativeFlags,
}

impl Compile {
    pub(crate) fn run(self) -> Result<ExitCode, Error> {
        let mut module = self.compilation.read()?;
        self.native.prepare(&mut module)?;
        let level = self.level.parse().unwrap_or(2);
        if module.is_for_spirv() {
            let mut options = SpirvOptions::default();
            options.level = level;
            let result = self.compilation.to_spirv(module, options, self.as_text);
            return self
                .compilation
                .finish(result, if self.as_text { "spvasm" } else { "spv" });
        }
        let options = self.native.options(level, RelocationModel::Pic);
        let result = module
            .optimize(&format!("default<O{}>", self.level).parse()?)
            .and_then(|()| native::compile(module, &options, self.as_text));
        self.compilation
            .finish(result, if self.as_text { "s" } else { "o" })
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
        let mut module = self.compilation.read()?;
        if self.spirv_mem2reg {
            module.optimize(&"mem2reg".parse()?)?;
        }
        let as_text = self.spirv_tools_dis;
        let result = self.compilation.to_spirv(module, options, as_text);
        self.compilation
            .finish(result, if as_text { "spvasm" } else { "spv" })
    }
}
