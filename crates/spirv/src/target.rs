//! What the output may use: the version of SPIR-V, its extensions and its storage classes.

use std::fmt;

use planish_ir::{Arch, DataLayout, Fault, Module, Origin, Type};
use spirv::{Capability, StorageClass};

/// SPIR-V 1.0 to 1.6, by its minor number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Version(pub(crate) u8);

impl Version {
    /// What a triple without a version gets, as from `llc`.
    const DEFAULT: Version = Version(4);
    const NEWEST: Version = Version(6);

    /// Reads `1.0` to `1.6`.
    pub fn parse(text: &str) -> Option<Version> {
        Some(Version(text.strip_prefix("1.")?.parse().ok()?))
            .filter(|&version| version <= Version::NEWEST)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "1.{}", self.0)
    }
}

#[derive(Clone, Default, Debug)]
pub struct Options {
    /// Lowers the version that the triple chooses.
    pub max_version: Option<Version>,
    /// Each name, or `all`, with whether it is allowed. The last one that fits decides.
    pub extensions: Vec<(String, bool)>,
    /// Whether the driver may fuse any product and sum. `None` leaves that to the module.
    pub contraction: Option<bool>,
}

/// The address spaces of OpenCL.
pub(crate) const PRIVATE: u32 = 0;
pub(crate) const GLOBAL: u32 = 1;
pub(crate) const CONSTANT: u32 = 2;
pub(crate) const LOCAL: u32 = 3;
pub(crate) const GENERIC: u32 = 4;
pub(crate) const INPUT: u32 = 7;

/// The extension of OpenCL that lets `OpImageWrite` have a level of detail. Such a module is not
/// valid by SPIR-V's own rules, so `all` does not allow it.
pub const MIPMAP_WRITES: &str = "cl_khr_mipmap_image_writes";

/// The name of the architecture and the minor version in a triple.
fn split_version(module: &Module) -> (&str, &str) {
    let arch = module.triple.arch_name();
    arch.split_once("v1.").unwrap_or((arch, "0"))
}

/// Checks that the module is for one of OpenCL's targets.
pub fn check_target(module: &Module) -> Result<(), Fault> {
    let (triple, refuse) = (&module.triple, |cause: String| {
        Err(Fault::new(Origin::UNKNOWN, cause))
    });
    if triple.arch() != Arch::Spirv {
        let found = if triple.text().is_empty() {
            "no target".into()
        } else {
            format!("the target '{}'", triple.text())
        };
        return refuse(format!(
            "the module has {found}; only SPIR-V is compiled, as with -mtriple=spirv64"
        ));
    }
    let (name, version) = split_version(module);
    let is_known = matches!(name, "spir" | "spir64" | "spirv32" | "spirv64")
        && Version::parse(&format!("1.{version}")).is_some();
    if !is_known || triple.has(&["vulkan"]) || triple.arch_name().starts_with("spirv1") {
        return refuse(format!(
            "'{}' is no OpenCL target: use spirv32 or spirv64, up to v1.6",
            triple.text()
        ));
    }
    if module.layout().big_endian {
        return refuse(
            "the data layout is big-endian, and SPIR-V is compiled as little-endian".into(),
        );
    }
    Ok(())
}

/// Gives the module the data layout of its triple, unless its own has the same pointers.
pub(crate) fn prepare_layout(module: &mut Module) -> Result<(), Fault> {
    check_target(module)?;
    let bits = if split_version(module).0.ends_with("64") {
        64
    } else {
        32
    };
    let own = module.layout();
    let fits = |space| (own.pointer(space).bits, own.pointer(space).index_bits) == (bits, bits);
    if own.text().is_empty() || !(PRIVATE..=GENERIC).all(fits) {
        let text = module.triple.data_layout().expect("SPIR-V has a layout");
        module.set_layout(DataLayout::parse(&text).expect("a target's own layout"));
    }
    Ok(())
}

pub(crate) struct Target<'o> {
    pub(crate) version: Version,
    /// `size_t`.
    pub(crate) size: Type,
    /// Whether address space 0 is generic, because it holds module-level variables too.
    pub(crate) flat: bool,
    pub(crate) options: &'o Options,
}

impl<'o> Target<'o> {
    pub(crate) fn new(module: &Module, options: &'o Options) -> Target<'o> {
        let named = module
            .triple
            .arch_name()
            .rsplit_once('v')
            .and_then(|name| Version::parse(name.1));
        let version = named.unwrap_or(if module.triple.has(&["amd"]) {
            Version::NEWEST
        } else {
            Version::DEFAULT
        });
        let is_flat = |&id: &_| {
            module.global(id).address_space == PRIVATE && crate::module::is_data(module, id)
        };
        Target {
            version: version.min(options.max_version.unwrap_or(Version::NEWEST)),
            size: Type::int(module.layout().pointer(PRIVATE).bits),
            flat: module.globals().iter().any(is_flat),
            options,
        }
    }

    pub(crate) fn allows(&self, extension: &str) -> bool {
        let mut choices = self.options.extensions.iter().rev();
        let is_meant =
            |name: &str| name == extension || (name == "all" && extension != MIPMAP_WRITES);
        choices
            .find(|choice| is_meant(&choice.0))
            .is_some_and(|choice| choice.1)
    }

    pub(crate) fn grant(&self, extension: &'static str) -> Result<&'static str, String> {
        if self.allows(extension) {
            Ok(extension)
        } else {
            Err(format!("it needs --spirv-ext=+{extension}"))
        }
    }

    /// The extension that must be declared with a capability, if any; or why it cannot be had.
    pub(crate) fn provide(&self, capability: Capability) -> Result<Option<&'static str>, String> {
        match crate::grammar::source_of(capability) {
            (Some(version), _) if version <= self.version => Ok(None),
            (_, Some(extension)) => self.grant(extension).map(Some),
            (version, None) => Err(format!(
                "it needs SPIR-V {}, for {capability:?}",
                version.unwrap_or(Version::NEWEST)
            )),
        }
    }

    pub(crate) fn has(&self, capability: Capability) -> bool {
        self.provide(capability).is_ok()
    }

    pub(crate) fn storage_class(&self, space: u32) -> Option<StorageClass> {
        Some(match space {
            PRIVATE if !self.flat => StorageClass::Function,
            PRIVATE | GENERIC => StorageClass::Generic,
            // SYCL's device and host allocations are both global memory.
            GLOBAL | 5 | 6 => StorageClass::CrossWorkgroup,
            CONSTANT => StorageClass::UniformConstant,
            LOCAL => StorageClass::Workgroup,
            INPUT => StorageClass::Input,
            _ => return None,
        })
    }

    /// The instruction that is an `addrspacecast`; none if the pointer must pass through an
    /// integer.
    pub(crate) fn space_cast(&self, from: u32, to: u32) -> Option<spirv::Op> {
        use StorageClass::{CrossWorkgroup, Function, Generic, Workgroup};
        match (self.storage_class(from), self.storage_class(to)) {
            (from, to) if from == to => Some(spirv::Op::Bitcast),
            (Some(Function | CrossWorkgroup | Workgroup), Some(Generic)) => {
                Some(spirv::Op::PtrCastToGeneric)
            }
            (Some(Generic), Some(Function | CrossWorkgroup | Workgroup)) => {
                Some(spirv::Op::GenericCastToPtr)
            }
            _ => None,
        }
    }
}
