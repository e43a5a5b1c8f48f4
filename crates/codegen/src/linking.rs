//! What code may assume about where a global will be, once the program is linked and loaded.

use planish_ir::{Attr, Global, GlobalId, GlobalKind, Linkage, Module, TlsModel, Type, Visibility};

use crate::Addressing;

#[derive(Clone, Copy)]
pub(crate) struct Linking {
    pub(crate) addressing: Addressing,
    /// The code may end up in a shared library.
    may_be_library: bool,
    /// Calls that the compiler adds go through the table of addresses, and not through a stub.
    binds_library_eagerly: bool,
}

/// The value of a module's flag, if that is a number.
pub(crate) fn number_flag(module: &Module, name: &str) -> Option<u64> {
    module.as_md_u64(module.module_flag(name)?)
}

/// Whether this module has no code or data for a global.
pub(crate) fn is_defined_elsewhere(global: &Global) -> bool {
    global.is_declaration() || global.linkage == Linkage::AvailableExternally
}

/// A function of the C library or of the compiler's. Each call says what its type is.
pub(crate) fn library_function(module: &Module, name: &str) -> GlobalId {
    module.request_declaration(name.as_bytes(), || {
        let ty = module.function_type(Type::VOID, &[], true);
        Global::new(GlobalKind::Function(Default::default()), ty, 0)
    })
}

impl Linking {
    pub(crate) fn of(module: &Module, addressing: Addressing) -> Linking {
        let is_set = |name| number_flag(module, name).is_some_and(|number| number != 0);
        Linking {
            addressing,
            may_be_library: addressing != Addressing::Fixed && !is_set("PIE Level"),
            binds_library_eagerly: is_set("RtLibUseGOT"),
        }
    }

    /// Whether the global is sure to be within 2 GB of the code, and is not replaced at load time.
    #[inline]
    pub(crate) fn is_near(self, global: &Global) -> bool {
        match self.addressing {
            Addressing::InProcess => !is_defined_elsewhere(global),
            // If it is missing, its address is zero, which is not near code that can be anywhere.
            Addressing::PositionIndependent if global.linkage == Linkage::ExternWeak => false,
            _ => global.dso_local || global.is_implicitly_dso_local(),
        }
    }

    /// Whether references must name the place of the definition. A linker would refuse to take the
    /// symbol as near, since it believes that another library can replace it.
    pub(crate) fn is_bound_to_place(self, global: &Global) -> bool {
        self.may_be_library
            && global.dso_local
            && global.linkage == Linkage::External
            && global.visibility == Visibility::Default
            && global.comdat.is_none()
            && !global.is_declaration()
            && !matches!(global.kind, GlobalKind::IFunc(_))
    }

    /// The quickest model that is sure to work, or a quicker one that the global asks for.
    #[inline]
    pub(crate) fn thread_model(self, global: &Global) -> Option<TlsModel> {
        let stated = global.thread_local?;
        Some(match stated {
            _ if self.addressing == Addressing::InProcess => TlsModel::General,
            TlsModel::LocalExec => stated,
            _ if self.may_be_library => stated,
            _ if self.is_near(global) => TlsModel::LocalExec,
            _ => TlsModel::InitialExec,
        })
    }

    /// Whether a call reads the callee's address from the table, in place of going through a stub.
    #[inline]
    pub(crate) fn binds_eagerly(self, module: &Module, global: &Global) -> bool {
        let asks = |function: &planish_ir::Function| {
            module
                .attrs(function.attributes.function)
                .has(Attr::NonLazyBind)
        };
        !self.is_near(global)
            && (self.binds_library_eagerly || global.as_function().is_some_and(asks))
    }
}
