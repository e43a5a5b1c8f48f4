//! What the name of a callee says, looked up once for each.

use planish_ir::{GlobalId, HashMap, InstId, Module};
use planish_target::{LibFunction, MathFunction};

use super::x86::X86;
use crate::instcombine::Combiner;

/// No function of the library has a longer name. Most mangled names are longer.
const MAX_LIBRARY_NAME: usize = 64;

#[derive(Clone, Copy)]
pub(in crate::instcombine) enum Callee {
    /// It has the name of a [`LibFunction`].
    Library,
    /// It has the name of a [`MathFunction`].
    Math,
    X86(X86),
    /// An intrinsic of another target.
    Target,
    Other,
}

/// The kind of each function that has been called so far.
#[derive(Default)]
pub(in crate::instcombine) struct Callees {
    kinds: HashMap<GlobalId, Callee>,
}

impl Callee {
    pub(in crate::instcombine) fn named(module: &Module, id: GlobalId) -> Callee {
        let name = module.global_name(id);
        if let Some(rest) = name.strip_prefix(b"llvm.x86.") {
            let operation = str::from_utf8(rest).ok().and_then(X86::named);
            return operation.map_or(Callee::Target, Callee::X86);
        }
        if name.starts_with(b"llvm.") {
            Callee::Target
        } else if LibFunction::from_name(name).is_some() {
            Callee::Library
        } else if MathFunction::named(name).is_some() {
            Callee::Math
        } else {
            Callee::Other
        }
    }
}

impl Combiner<'_, '_> {
    #[inline]
    pub(super) fn callee(&mut self, call: InstId) -> Callee {
        let Some(id) = self.f.operand(call, 0).as_global() else {
            return Callee::Other;
        };
        let name = self.module.global_name(id);
        if name.len() > MAX_LIBRARY_NAME && !name.starts_with(b"llvm.") {
            return Callee::Other;
        }
        let entry = self.callees.kinds.entry(id);
        *entry.or_insert_with(|| Callee::named(self.module, id))
    }
}
