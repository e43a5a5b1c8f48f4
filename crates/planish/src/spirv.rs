//! Compiling a module to SPIR-V.

use planish_spirv::Version;

use crate::{Error, Module};

/// How to compile to SPIR-V. The module's triple chooses the width of pointers and the version.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SpirvOptions {
    /// From 1 to 3, the pipeline that runs first, as for `default<O1>`. 0 compiles the module as it
    /// is.
    pub level: u8,
    /// Whether the driver may fuse any product and sum. `None` leaves that to the module.
    pub contraction: Option<bool>,
    /// The newest version to write, from `1.0` to `1.6`, if the triple's is too new.
    pub max_version: Option<String>,
    /// The extensions that may be used, each as `+SPV_KHR_name`, `-SPV_KHR_name`, `all` or `-all`.
    /// Later entries win.
    pub extensions: Vec<String>,
}

impl SpirvOptions {
    fn parse(&self) -> Result<planish_spirv::Options, Error> {
        if self.level > 3 {
            return Err(Error::new(format!(
                "{} is no level of optimisation: use 0 to 3",
                self.level
            )));
        }
        let version = |text: &str| {
            Version::parse(text).ok_or_else(|| {
                Error::new(format!("'{text}' is no version of SPIR-V: use 1.0 to 1.6"))
            })
        };
        let extension = |entry: &String| match entry.trim_start_matches(['+', '-']) {
            name if name == "all"
                || name.starts_with("SPV_")
                || name == planish_spirv::MIPMAP_WRITES =>
            {
                Ok((name.into(), !entry.starts_with('-')))
            }
            _ => Err(Error::new(format!(
                "'{entry}' is no SPIR-V extension: use +SPV_name, -SPV_name or all"
            ))),
        };
        Ok(planish_spirv::Options {
            contraction: self.contraction,
            max_version: self.max_version.as_deref().map(version).transpose()?,
            extensions: self
                .extensions
                .iter()
                .map(extension)
                .collect::<Result<_, _>>()?,
        })
    }
}

/// A SPIR-V module.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Spirv(Vec<u32>);

impl Spirv {
    /// The words of the module.
    pub fn words(&self) -> &[u32] {
        &self.0
    }

    /// The module as a `.spv` file, or for `clCreateProgramWithIL`.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0
            .iter()
            .map(|word| word.to_le_bytes())
            .collect::<Vec<_>>()
            .into_flattened()
    }

    /// The module as text that `spirv-as` reads.
    pub fn try_to_assembly(&self) -> Result<String, Error> {
        Error::guard("", || Ok(planish_spirv::disassemble(&self.0)))
    }

    /// [`Spirv::try_to_assembly`], for tests and messages. At an internal error, this is its
    /// message.
    pub fn to_assembly(&self) -> String {
        self.try_to_assembly()
            .unwrap_or_else(|error| error.to_string())
    }
}

impl Module {
    /// Finds the errors of [`Module::into_spirv`] that can be found without using the module up:
    /// those about the options, the target and the module's being well formed.
    pub fn ready_for_spirv(&self, options: &SpirvOptions) -> Result<(), Error> {
        options.parse()?;
        self.verify_edits()?;
        planish_spirv::check_target(&self.program.module)
            .map_err(|fault| Error::unlocated(&self.name, &fault))
    }

    /// Compiles a module for a `spir` or `spirv` triple to SPIR-V for OpenCL.
    ///
    /// An error names the function and the instruction; [`Error::locate`] adds their line.
    ///
    /// ```
    /// let source = r#"target triple = "spirv64"
    /// define spir_kernel void @clear(ptr addrspace(1) %p) {
    ///   store float 0.0, ptr addrspace(1) %p
    ///   ret void
    /// }"#;
    /// let module = planish::Module::read(source.as_bytes(), &Default::default())?;
    /// let spirv = module.into_spirv(&Default::default())?;
    /// assert!(spirv.to_assembly().contains("OpEntryPoint Kernel"));
    /// # Ok::<(), planish::Error>(())
    /// ```
    pub fn into_spirv(mut self, options: &SpirvOptions) -> Result<Spirv, Error> {
        let settings = options.parse()?;
        self.verify_edits()?;
        Error::guard(&self.name, || {
            planish_spirv::prepare(&mut self.program.module)
                .map_err(|fault| Error::unlocated(&self.name, &fault))
        })?;
        if options.level > 0 {
            self.optimize(&format!("default<O{}>", options.level).parse()?)?;
        }
        Error::guard(&self.name, || {
            let words = planish_spirv::compile(&mut self.program, &settings, self.threads);
            words
                .map(Spirv)
                .map_err(|fault| Error::unlocated(&self.name, &fault))
        })
    }
}
