//! What the name of a callee says, looked up once for each.

use planish_analysis::{LibFunction, is_library_available};
use planish_ir::{Attr, Code, Function, Global, GlobalId, GlobalKind, HashMap, InstId, Module, Type, Value};

use super::math::MathFunction;
use super::x86::X86;
use crate::instcombine::Combiner;

#[derive(Clone, Copy)]
pub(in crate::instcombine) enum Callee {
    /// It has the name of a [`LibFunction`].
    Library,
    Math(&'static MathFunction),
    X86(X86),
    /// An intrinsic of another target.
    Target,
    Other,
}

/// Sparse, as it is made anew for each wave of the call graph.
#[derive(Default)]
pub(in crate::instcombine) struct Callees(HashMap<GlobalId, Callee>);

impl Callee {
    pub(in crate::instcombine) fn named(module: &Module, id: GlobalId) -> Callee {
        let name = module.global_name(id);
        let Ok(text) = str::from_utf8(name) else { return Callee::Other };
        match text.strip_prefix("llvm.") {
            Some(rest) => rest.strip_prefix("x86.").and_then(X86::named).map_or(Callee::Target, Callee::X86),
            None if LibFunction::from_name(name).is_some() => Callee::Library,
            None => MathFunction::named(text).map_or(Callee::Other, Callee::Math),
        }
    }
}

impl Combiner<'_, '_> {
    #[inline]
    pub(super) fn callee(&mut self, call: InstId) -> Callee {
        let Some(id) = self.f.operand(call, 0).as_global() else { return Callee::Other };
        let name = self.module.global_name(id);
        // Most mangled names are longer than any in the library.
        if name.len() > 64 && !name.starts_with(b"llvm.") {
            return Callee::Other;
        }
        *self.callees.0.entry(id).or_insert_with(|| Callee::named(self.module, id))
    }

    /// Calls a function of the library in the way that the visited call does, unless the module has
    /// another use for the name.
    pub(super) fn call_library(&mut self, name: &str, result: Type, args: &[Value]) -> Option<Value> {
        let (module, model) = (self.module, self.f.op(self.at));
        let types: Vec<_> = args.iter().map(|&arg| self.ty(arg)).collect();
        let (ty, convention) =
            (module.function_type(result, &types, false), self.f.call_site(self.at).convention);
        // Inside the function itself, the call would never end.
        let is_possible = is_library_available(self.f, name.as_bytes())
            && module.global_name(self.f.id) != name.as_bytes()
            && !model.has_bundles();
        let declare = || {
            Global::new(
                GlobalKind::Function(Function { convention, ..Function::default() }),
                ty,
                module.layout().program_space,
            )
        };
        let id = (is_possible && convention == Default::default())
            .then(|| module.request_declaration(name.as_bytes(), declare))?;
        let global = module.global(id);
        let function =
            global.as_function().filter(|_| global.value_type == ty && !global.linkage.is_local())?;
        (!module.attrs(function.attributes.function).has(Attr::NoBuiltin)).then_some(())?;
        let call = self.build().call(id, args);
        // The new call does no more than the old one.
        let effects = self.f.call_attributes(self.at).map(|attributes| module.attrs(attributes.function));
        let op = module.change_call_site(self.f.op(call), |site| {
            site.attributes.function = module.change_attrs(site.attributes.function, |attrs| {
                [Attr::NoUnwind, Attr::WillReturn]
                    .into_iter()
                    .filter(|&kind| effects.iter().any(|old| old.has(kind)))
                    .for_each(|kind| attrs.add(kind));
            });
        });
        self.f.set_op(call, op.with_flags(model.flags.when(result.is_float())).with_tail(model.tail()));
        Some(call.into())
    }
}
