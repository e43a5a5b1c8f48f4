//! Variables, functions, aliases and ifuncs.

use crate::keyword::Names;
use crate::{
    Align, AttrSet, Attributes, Intrinsic, Md, MdKind, Origin, Reserved, Symbol, Type, Value,
};

keywords! {
    /// Who can see a global, and how it merges with others of its name.
    #[derive(Default)]
    pub enum Linkage {
        #[default]
        External = "external",
        Private = "private", Internal = "internal", AvailableExternally = "available_externally",
        LinkOnce = "linkonce", LinkOnceOdr = "linkonce_odr", Weak = "weak", WeakOdr = "weak_odr",
        Common = "common", Appending = "appending", ExternWeak = "extern_weak",
    }
}

impl Linkage {
    /// Whether no other module can name the global.
    pub fn is_local(self) -> bool {
        matches!(self, Linkage::Private | Linkage::Internal)
    }

    /// Whether the linker may choose a definition that does something else. An optimiser must ask
    /// [`crate::Module::is_interposable`], which also knows of the dynamic linker.
    pub fn is_overridable(self) -> bool {
        matches!(
            self,
            Linkage::LinkOnce | Linkage::Weak | Linkage::Common | Linkage::ExternWeak
        )
    }

    /// Whether the linker may choose another definition, if only one optimised differently.
    pub fn may_be_replaced(self) -> bool {
        self.is_overridable()
            || matches!(
                self,
                Linkage::LinkOnceOdr | Linkage::WeakOdr | Linkage::AvailableExternally
            )
    }

    /// Whether the definition may go when this module does not use it.
    pub fn is_discardable(self) -> bool {
        self.is_local()
            || matches!(
                self,
                Linkage::LinkOnce | Linkage::LinkOnceOdr | Linkage::AvailableExternally
            )
    }
}

keywords! {
    #[derive(Default)]
    pub enum Visibility { #[default] Default = "default", Hidden = "hidden", Protected = "protected" }
}

keywords! {
    pub enum DllStorage { Import = "dllimport", Export = "dllexport" }
}

keywords! {
    pub enum TlsModel { General = "", LocalDynamic = "localdynamic", InitialExec = "initialexec", LocalExec = "localexec" }
}

keywords! {
    pub enum UnnamedAddr { Local = "local_unnamed_addr", Global = "unnamed_addr" }
}

keywords! {
    pub enum ComdatKind {
        Any = "any", ExactMatch = "exactmatch", Largest = "largest", NoDeduplicate = "nodeduplicate", SameSize = "samesize",
    }
}

keywords! {
    pub enum CodeModel { Tiny = "tiny", Small = "small", Kernel = "kernel", Medium = "medium", Large = "large" }
}

keywords! {
    pub enum Sanitizer {
        NoAddress = "no_sanitize_address", NoHwAddress = "no_sanitize_hwaddress",
        Memtag = "sanitize_memtag", DynamicInit = "sanitize_address_dyninit",
    }
}

/// A group of globals that the linker keeps or drops together. All members agree on its kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Comdat {
    pub name: Symbol,
    pub kind: ComdatKind,
}

/// A calling convention, by its number in the language.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct CallingConv(pub u16);

impl CallingConv {
    pub const C: CallingConv = CallingConv(0);
    pub const FAST: CallingConv = CallingConv(8);
    pub const COLD: CallingConv = CallingConv(9);
    pub const TAIL: CallingConv = CallingConv(18);
    pub const SWIFT_TAIL: CallingConv = CallingConv(20);
    pub const ARM_APCS: CallingConv = CallingConv(66);
    pub const ARM_AAPCS: CallingConv = CallingConv(67);
    pub const ARM_AAPCS_VFP: CallingConv = CallingConv(68);
    pub const PTX_KERNEL: CallingConv = CallingConv(71);
    pub const SPIR_FUNC: CallingConv = CallingConv(75);
    pub const SPIR_KERNEL: CallingConv = CallingConv(76);
    pub const X86_INTERRUPT: CallingConv = CallingConv(83);
    pub const AMDGPU_KERNEL: CallingConv = CallingConv(91);
    /// `riscv_vls_cc(32)`. Each of the next eleven numbers doubles the length.
    pub const RISCV_VLS: CallingConv = CallingConv(112);
    pub const MAX: u16 = 1023;

    #[rustfmt::skip]
    pub const NAMES: Names = Names(&[
        (75, "spir_func"), (76, "spir_kernel"), (8, "fastcc"), (0, "ccc"), (9, "coldcc"), (10, "ghccc"),
        (13, "anyregcc"), (14, "preserve_mostcc"), (15, "preserve_allcc"), (16, "swiftcc"), (17, "cxx_fast_tlscc"),
        (18, "tailcc"), (19, "cfguard_checkcc"), (20, "swifttailcc"), (21, "preserve_nonecc"),
        (64, "x86_stdcallcc"), (65, "x86_fastcallcc"), (66, "arm_apcscc"), (67, "arm_aapcscc"),
        (68, "arm_aapcs_vfpcc"), (69, "msp430_intrcc"), (70, "x86_thiscallcc"), (71, "ptx_kernel"),
        (72, "ptx_device"), (77, "intel_ocl_bicc"), (78, "x86_64_sysvcc"), (79, "win64cc"),
        (80, "x86_vectorcallcc"), (81, "hhvmcc"), (82, "hhvm_ccc"), (83, "x86_intrcc"), (84, "avr_intrcc"),
        (85, "avr_signalcc"), (87, "amdgpu_vs"), (88, "amdgpu_gs"), (89, "amdgpu_ps"), (90, "amdgpu_cs"),
        (91, "amdgpu_kernel"), (92, "x86_regcallcc"), (93, "amdgpu_hs"), (95, "amdgpu_ls"), (96, "amdgpu_es"),
        (97, "aarch64_vector_pcs"), (98, "aarch64_sve_vector_pcs"), (100, "amdgpu_gfx"),
        (102, "aarch64_sme_preservemost_from_x0"), (103, "aarch64_sme_preservemost_from_x2"),
        (104, "amdgpu_cs_chain"), (105, "amdgpu_cs_chain_preserve"), (106, "m68k_rtdcc"), (107, "graalcc"),
        (110, "riscv_vector_cc"), (111, "aarch64_sme_preservemost_from_x1"), (124, "amdgpu_gfx_whole_wave"),
        (125, "cheriot_compartmentcallcc"), (126, "cheriot_compartmentcalleecc"), (127, "cheriot_librarycallcc"),
    ]);

    /// Whether a host launches the function on a GPU.
    pub fn is_kernel(self) -> bool {
        matches!(
            self,
            CallingConv::PTX_KERNEL | CallingConv::SPIR_KERNEL | CallingConv::AMDGPU_KERNEL
        )
    }
}

#[derive(Clone, PartialEq, Debug, Default)]
pub struct Variable {
    pub initializer: Option<Value>,
    pub constant: bool,
    pub externally_initialized: bool,
    pub code_model: Option<CodeModel>,
    /// Indexed by [`Sanitizer`].
    pub sanitizers: [bool; Sanitizer::COUNT],
    pub attributes: AttrSet,
}

/// A function's header. Its body is in [`crate::Program::bodies`].
#[derive(Clone, PartialEq, Debug, Default)]
pub struct Function {
    /// Whether there is a body. [`crate::Program::set_body`] keeps this true.
    pub defined: bool,
    /// Set by [`crate::Module::define`] from the name, if the type fits.
    pub intrinsic: Option<Intrinsic>,
    /// Also set from the name.
    pub reserved: Reserved,
    pub convention: CallingConv,
    pub attributes: Attributes,
    pub gc: Option<Symbol>,
    pub prefix: Option<Value>,
    pub prologue: Option<Value>,
    pub personality: Option<Value>,
}

#[derive(Clone, PartialEq, Debug)]
pub enum GlobalKind {
    Variable(Variable),
    Function(Function),
    Alias(Value),
    IFunc(Value),
    /// Named before its definition, or removed.
    Absent,
}

#[derive(Clone, PartialEq, Debug)]
pub struct Global {
    pub(crate) name: Option<Symbol>,
    pub kind: GlobalKind,
    /// What the global holds; for a function, its function type.
    pub value_type: Type,
    pub address_space: u32,
    /// Its type as an operand, once the module has been given [`crate::Module::typed_pointer`]s.
    pub typed_pointer: Option<Type>,
    pub linkage: Linkage,
    pub visibility: Visibility,
    /// As written. Local linkage and other than default visibility imply it.
    pub dso_local: bool,
    pub dll_storage: Option<DllStorage>,
    pub thread_local: Option<TlsModel>,
    pub unnamed_addr: Option<UnnamedAddr>,
    pub section: Option<Symbol>,
    pub partition: Option<Symbol>,
    pub comdat: Option<Comdat>,
    pub align: Option<Align>,
    /// A kind may occur more than once.
    pub metadata: Vec<(MdKind, Md)>,
    pub origin: Origin,
}

impl Global {
    /// An external global. It gets its name from the method of [`crate::Module`] that adds it.
    pub fn new(kind: GlobalKind, value_type: Type, address_space: u32) -> Global {
        Global {
            name: None,
            kind,
            value_type,
            address_space,
            typed_pointer: None,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dso_local: false,
            dll_storage: None,
            thread_local: None,
            unnamed_addr: None,
            section: None,
            partition: None,
            comdat: None,
            align: None,
            metadata: Vec::new(),
            origin: Origin::UNKNOWN,
        }
    }

    #[inline]
    pub fn name(&self) -> Option<Symbol> {
        self.name
    }

    /// The type of the global as an operand.
    #[inline]
    pub fn pointer_type(&self) -> Type {
        self.typed_pointer
            .unwrap_or(Type::pointer(self.address_space))
    }

    #[inline]
    pub fn as_function(&self) -> Option<&Function> {
        match &self.kind {
            GlobalKind::Function(function) => Some(function),
            _ => None,
        }
    }

    pub fn as_function_mut(&mut self) -> Option<&mut Function> {
        match &mut self.kind {
            GlobalKind::Function(function) => Some(function),
            _ => None,
        }
    }

    #[inline]
    pub fn as_variable(&self) -> Option<&Variable> {
        match &self.kind {
            GlobalKind::Variable(variable) => Some(variable),
            _ => None,
        }
    }

    pub fn as_variable_mut(&mut self) -> Option<&mut Variable> {
        match &mut self.kind {
            GlobalKind::Variable(variable) => Some(variable),
            _ => None,
        }
    }

    pub fn is_declaration(&self) -> bool {
        match &self.kind {
            GlobalKind::Variable(variable) => variable.initializer.is_none(),
            GlobalKind::Function(function) => !function.defined,
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => false,
            GlobalKind::Absent => true,
        }
    }

    /// Whether `dso_local` follows from the linkage or the visibility, and so is not written.
    pub fn is_implicitly_dso_local(&self) -> bool {
        self.linkage.is_local()
            || (self.visibility != Visibility::Default && self.linkage != Linkage::ExternWeak)
    }

    /// The first attachment of a kind.
    pub fn attachment(&self, kind: MdKind) -> Option<Md> {
        self.metadata
            .iter()
            .find(|entry| entry.0 == kind)
            .map(|entry| entry.1)
    }

    /// The constants that the global refers to directly.
    pub fn operands(&self) -> impl Iterator<Item = Value> + use<> {
        let operands = match self.kind {
            GlobalKind::Variable(ref variable) => [variable.initializer, None, None],
            GlobalKind::Function(ref function) => {
                [function.personality, function.prefix, function.prologue]
            }
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(target), None, None],
            GlobalKind::Absent => [None; 3],
        };
        operands.into_iter().flatten()
    }

    /// Replaces each of [`Global::operands`].
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        match &mut self.kind {
            GlobalKind::Variable(variable) => variable.initializer = variable.initializer.map(map),
            GlobalKind::Function(function) => {
                for operand in [
                    &mut function.personality,
                    &mut function.prefix,
                    &mut function.prologue,
                ] {
                    *operand = operand.map(&mut map);
                }
            }
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => *target = map(*target),
            GlobalKind::Absent => {}
        }
    }
}
