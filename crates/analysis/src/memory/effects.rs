//! What an instruction may do to a location, and which memory nothing changes.

use planish_ir::{AtomicOrdering, Attr, Code, Editor, InstId, ModRef, Opcode, Value};
use planish_target::Target;

use super::objects::{Source, possible_objects};
use super::{Alias, Aliases, Location, tags};

impl Aliases {
    /// What an instruction may do to a location. Ordering against other threads counts as doing
    /// what they may do. Whether the location [`Aliases::is_constant_memory`] is for the caller to
    /// ask, once.
    pub fn effect_on(&self, f: &Editor, inst: InstId, location: &Location) -> ModRef {
        let opcode = f.opcode(inst);
        let own = match opcode {
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => {
                return self.call_effect_on(f, inst, location);
            }
            Opcode::CatchPad | Opcode::CatchRet => return ModRef::ReadWrite,
            Opcode::Load => ModRef::Read,
            Opcode::Store => ModRef::Write,
            Opcode::CmpXchg | Opcode::AtomicRmw | Opcode::VaArg | Opcode::Fence => {
                ModRef::ReadWrite
            }
            _ => return ModRef::None,
        };
        let by_others = self.effect_of_other_threads(f, inst, location);
        if Location::of(f, inst)
            .is_some_and(|touched| self.alias(f, &touched, location) != Alias::No)
        {
            return own | by_others;
        }
        // The arguments that `va_arg` reads are behind the list that it is given.
        if opcode == Opcode::VaArg && location.source != Source::Local {
            return ModRef::Read;
        }
        by_others
    }

    /// What other threads may do to a location because an access or a fence synchronises with them.
    #[inline]
    fn effect_of_other_threads(&self, f: &Editor, inst: InstId, location: &Location) -> ModRef {
        let op = f.op(inst);
        if op.is_simple() {
            return ModRef::None;
        }
        let access = op.access();
        let synchronises = access.ordering.synchronises() || access.failure_ordering.synchronises();
        if !synchronises || self.is_private(f, location, inst) {
            return ModRef::None;
        }
        if op.opcode == Opcode::Fence && access.ordering == AtomicOrdering::Release {
            return ModRef::Read;
        }
        ModRef::ReadWrite
    }

    /// Whether nothing changes the location while the function runs.
    pub fn is_constant_memory(&self, f: &Editor, location: &Location) -> bool {
        if tags::is_constant(f.module, location.tags) {
            return true;
        }
        let space = f.ty(location.base).address_space().unwrap_or(0);
        if space != 0 && Target::of(f.module).is_constant(space) {
            return true;
        }
        match location.source {
            Source::Global | Source::Local => is_constant_object(f, location.object),
            Source::Choice => possible_objects(f, location.object)
                .into_iter()
                .all(|object| is_constant_object(f, object)),
            _ => false,
        }
    }
}

fn is_constant_object(f: &Editor, object: Value) -> bool {
    if let Some(id) = object.as_global() {
        return f
            .module
            .global(id)
            .as_variable()
            .is_some_and(|variable| variable.constant);
    }
    let Some(attrs) = f.param_attrs(object) else {
        return false;
    };
    // While a coroutine is suspended, its caller may write there.
    attrs.has(Attr::NoAlias)
        && attrs.has_any(&[Attr::ReadOnly, Attr::ReadNone])
        && !f.attrs().has(Attr::PresplitCoroutine)
}
