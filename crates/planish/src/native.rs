//! Compiling a module to machine code.

use planish_codegen::image::Image;
use planish_codegen::{Addressing, Options};
use planish_ir::{Arch, Fault, Intrinsic, Origin, Triple};

use crate::{Error, Module};

/// The target of a module that names none.
const DEFAULT_TRIPLE: &str = "x86_64-unknown-linux-gnu";

/// Where the code may be loaded.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum RelocationModel {
    /// Anywhere: for shared libraries, and for the executables that compilers make by default.
    #[default]
    Pic,
    /// Only in an executable that is linked with `-no-pie`.
    Static,
}

/// Which functions keep the address of their frame in `rbp`, for profilers and debuggers.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum FramePointer {
    /// Only those that need it.
    #[default]
    None,
    /// Those that call other functions.
    NonLeaf,
    /// All of them.
    All,
}

/// How to compile to machine code. [`Module::set_processor`] chooses the instructions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NativeOptions {
    /// 0 compiles quickest. 1, 2 and 3 all give the best code, and run no passes on the IR: that is
    /// for [`Module::optimize`]. The default is 2.
    pub level: u8,
    /// Where the code may be loaded.
    pub relocation_model: RelocationModel,
    /// Whether each function gets a section of its own, which a linker can drop.
    pub function_sections: bool,
    /// The same for each variable.
    pub data_sections: bool,
    /// For functions without a `"frame-pointer"` attribute.
    pub frame_pointer: FramePointer,
    /// Whether to check each register allocation by running it on symbols. This is slow.
    pub verify_allocation: bool,
}

impl Default for NativeOptions {
    fn default() -> NativeOptions {
        NativeOptions {
            level: 2,
            relocation_model: RelocationModel::default(),
            function_sections: false,
            data_sections: false,
            frame_pointer: FramePointer::default(),
            verify_allocation: false,
        }
    }
}

impl NativeOptions {
    pub(crate) fn parse(&self) -> Result<Options, Error> {
        if self.level > 3 {
            return Err(Error::new(format!(
                "{} is no level of optimisation: use 0 to 3",
                self.level
            )));
        }
        Ok(Options {
            is_optimizing: self.level > 0,
            addressing: match self.relocation_model {
                RelocationModel::Pic => Addressing::PositionIndependent,
                RelocationModel::Static => Addressing::Fixed,
            },
            function_sections: self.function_sections,
            data_sections: self.data_sections,
            frame_pointer: match self.frame_pointer {
                FramePointer::None => planish_codegen::FramePointer::None,
                FramePointer::NonLeaf => planish_codegen::FramePointer::NonLeaf,
                FramePointer::All => planish_codegen::FramePointer::All,
            },
            checks_allocation: self.verify_allocation,
        })
    }
}

/// llvmlite writes `unknown-unknown-unknown` for none.
fn names_no_target(triple: &Triple) -> bool {
    matches!(triple.text(), "" | "unknown-unknown-unknown")
}

/// All that the data layout says about the module's arrays and structs.
fn sizes_and_offsets(module: &planish_ir::Module) -> Vec<u64> {
    let mut numbers = Vec::new();
    for ty in module.all_aggregate_types() {
        let Some(size) = module.fixed_alloc_size(ty) else {
            continue;
        };
        numbers.push(size);
        if ty.is_struct() {
            numbers.extend_from_slice(module.field_offsets(ty));
        }
    }
    numbers
}

impl Module {
    /// Whether the module's target is one for [`Module::into_spirv`].
    pub fn is_for_spirv(&self) -> bool {
        self.program.module.triple.arch() == Arch::Spirv
    }

    /// Gives a module without a target that of x86-64 Linux, and its data layout if it has none.
    /// Compiling does this too, but the optimiser does better if it knows the target.
    ///
    /// Passes write the offsets of fields as numbers. If some have run, and the layout moves a field,
    /// the module is no longer [usable](Module::usable).
    pub fn default_to_native(&mut self) {
        let module = &mut self.program.module;
        if names_no_target(&module.triple) {
            module.triple = Triple::new(DEFAULT_TRIPLE);
        }
        if module.triple.arch() != Arch::X86_64 {
            return;
        }
        let assumed = self
            .assumes_default_layout
            .then(|| sizes_and_offsets(module));
        module.infer_layout();
        if assumed.is_some_and(|assumed| assumed != sizes_and_offsets(module)) {
            self.damage = Some(Error::in_file(
                &self.name,
                "the module was optimised without a data layout, and that of x86-64 moves its \
                 fields: give it a triple, or call default_to_native, before optimising",
            ));
        }
    }

    /// Fails where [`Module::into_object`] would because of the options or the target.
    pub fn ready_for_object(&self, options: &NativeOptions) -> Result<(), Error> {
        options.parse()?;
        self.check_native_target()
    }

    pub(crate) fn check_native_target(&self) -> Result<(), Error> {
        self.verify_edits()?;
        if names_no_target(&self.program.module.triple) {
            return Ok(());
        }
        planish_codegen::check_target(&self.program.module)
            .map_err(|fault| Error::unlocated(&self.name, &fault))
    }

    /// Compiles a module for x86-64 to the bytes of an ELF object file.
    ///
    /// An error names the function and the instruction; [`Error::locate`] adds their line.
    ///
    /// ```
    /// let module: planish::Module = "define i32 @answer() { ret i32 42 }".parse()?;
    /// let object = module.into_object(&Default::default())?;
    /// assert!(object.starts_with(b"\x7fELF"));
    /// # Ok::<(), planish::Error>(())
    /// ```
    pub fn into_object(mut self, options: &NativeOptions) -> Result<Vec<u8>, Error> {
        self.compile_to_object(options)
    }

    /// [`Module::into_object`] for a process that is about to end, and need not free the module.
    /// The module must not be used afterwards.
    #[doc(hidden)]
    pub fn compile_to_object(&mut self, options: &NativeOptions) -> Result<Vec<u8>, Error> {
        let image = self.compile_to_image(&options.parse()?)?;
        Error::guard(&self.name, || Ok(image.to_elf()))
    }

    /// Compiles a module for x86-64 to assembly in AT&T's syntax, which GNU's assembler and LLVM's
    /// turn into the program that [`Module::into_object`] gives.
    ///
    /// It fails if the name of an exported symbol or of a section starts with `%`, or has a quote,
    /// a backslash or a control character.
    ///
    /// ```
    /// let module: planish::Module = "define i32 @answer() { ret i32 42 }".parse()?;
    /// let text = module.into_assembly(&Default::default())?;
    /// assert!(text.contains("answer:"));
    /// # Ok::<(), planish::Error>(())
    /// ```
    pub fn into_assembly(mut self, options: &NativeOptions) -> Result<String, Error> {
        self.compile_to_assembly(options)
    }

    /// What [`Module::compile_to_object`] is to [`Module::into_object`].
    #[doc(hidden)]
    pub fn compile_to_assembly(&mut self, options: &NativeOptions) -> Result<String, Error> {
        let image = self.compile_to_image(&options.parse()?)?;
        let refuse = |cause| Error::unlocated(&self.name, &Fault::new(Origin::UNKNOWN, cause));
        Error::guard(&self.name, || image.to_assembly().map_err(refuse))
    }

    fn asks_about_constants(&self) -> bool {
        let module = &self.program.module;
        module.globals().iter().any(|&id| {
            let intrinsic = module
                .global(id)
                .as_function()
                .and_then(|function| function.intrinsic);
            matches!(
                intrinsic,
                Some(Intrinsic::IsConstant | Intrinsic::ObjectSize)
            )
        })
    }

    /// This takes the bodies of the functions.
    pub(crate) fn compile_to_image(&mut self, options: &Options) -> Result<Image, Error> {
        self.verify_edits()?;
        self.default_to_native();
        self.usable()?;
        // Programs rely on it that what a false `llvm.is.constant` guards is not even linked.
        if self.asks_about_constants() {
            self.optimize(&"lower-constant-intrinsics".parse()?)?;
        }
        Error::guard(&self.name, || {
            planish_codegen::compile(&mut self.program, options, self.threads)
                .map_err(|fault| Error::unlocated(&self.name, &fault))
        })
    }
}
