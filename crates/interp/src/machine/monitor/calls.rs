//! What the attributes of a call in progress, and those of its callee, promise of the whole call.

use planish_ir::{Attr, Attributes, Code, MemoryEffects, MemoryRegion, ModRef, TailKind};
use smallvec::SmallVec;

use super::Exit;
use super::params::Basis;
use crate::lane::{Lane, Lanes};
use crate::machine::Machine;
use crate::memory::{Kind, ObjectId};
use crate::stop::{Flow, Stop, stop, undefined};

/// Each access is compared with all calls that promise something, so their number is limited.
const MOST_CALLS: usize = 256;

/// The attributes that speak of everything that happens until the call ends.
const LASTING: [Attr; 4] = [
    Attr::WillReturn,
    Attr::NoRecurse,
    Attr::NoFree,
    Attr::NoSync,
];

pub(super) struct PromisingCall {
    depth: usize,
    memory: MemoryEffects,
    /// Those of [`LASTING`] that it has.
    attributes: SmallVec<[Attr; 4]>,
    /// Whether it is marked `tail`, and so accesses no stack slot of its caller.
    is_tail: bool,
    /// The argument that is marked `returned`.
    returned: Option<Lanes>,
    /// Whether the result is `noalias`.
    allocates: bool,
}

impl Machine<'_> {
    /// The attributes of the call that has made the newest frame, and those of its function.
    pub(super) fn entry_attributes(&self) -> [Attributes; 2] {
        let mut frames = self.frames.iter().rev();
        let own = frames
            .next()
            .map(|frame| frame.code.function.header().attributes);
        let site = frames
            .next()
            .map(|caller| caller.code.function.call_site(caller.inst()).attributes);
        [site.unwrap_or_default(), own.unwrap_or_default()]
    }

    pub(super) fn start_call(&mut self, attributes: [Attributes; 2], args: &[Lane]) -> Flow<()> {
        let (module, depth) = (self.module, self.frames.len() - 1);
        let [site, own] = attributes.map(|attributes| module.attrs(attributes.function));
        let is_returned = |index: usize| {
            attributes
                .iter()
                .any(|attributes| module.param(attributes.params, index).has(Attr::Returned))
        };
        let code = &self.frames[depth].code;
        let result_type = module
            .signature(module.global(code.function.id).value_type)
            .result;
        let returned = code
            .params
            .iter()
            .enumerate()
            .find(|(index, _)| is_returned(*index));
        let call = PromisingCall {
            depth,
            memory: site.memory() & own.memory(),
            attributes: LASTING
                .into_iter()
                .filter(|&kind| site.has(kind) || own.has(kind))
                .collect(),
            is_tail: self.frames[..depth].last().is_some_and(|caller| {
                matches!(
                    caller.code.function.op(caller.inst()).tail(),
                    TailKind::Tail | TailKind::MustTail
                )
            }),
            returned: returned
                .filter(|(_, param)| param.ty == result_type)
                .map(|(_, param)| args[param.registers.clone()].into()),
            allocates: attributes
                .iter()
                .any(|attributes| module.attrs(attributes.result).has(Attr::NoAlias)),
        };
        let promises_something = call.memory != MemoryEffects::UNKNOWN
            || !call.attributes.is_empty()
            || call.is_tail
            || call.returned.is_some()
            || call.allocates;
        if promises_something {
            if self.monitor.calls.len() == MOST_CALLS {
                return stop(Stop::OutOfMemory);
            }
            self.monitor.calls.push(call);
        }
        self.hold_to_norecurse()
    }

    /// If the newest frame closes a cycle of calls, no call in that cycle may be `norecurse`.
    fn hold_to_norecurse(&self) -> Flow<()> {
        let innermost = self
            .monitor
            .calls
            .iter()
            .rfind(|call| call.attributes.contains(&Attr::NoRecurse));
        let (Some(innermost), Some((newest, older))) = (innermost, self.frames.split_last()) else {
            return Ok(());
        };
        let cycle_start = older
            .iter()
            .rposition(|frame| frame.code.function.id == newest.code.function.id);
        if cycle_start.is_some_and(|start| start <= innermost.depth) {
            return undefined("a norecurse function recurses");
        }
        Ok(())
    }

    pub(super) fn end_call(&mut self, exit: Exit, result: &mut [Lane]) -> Flow<()> {
        let depth = self.frames.len() - 1;
        let Some(call) = self.monitor.calls.pop_if(|call| call.depth == depth) else {
            return Ok(());
        };
        if exit == Exit::LongJump && call.attributes.contains(&Attr::WillReturn) {
            return undefined("a willreturn function is left by longjmp");
        }
        for (lane, argument) in result.iter_mut().zip(call.returned.iter().flatten()) {
            let may_be_one_object = !lane.object.is_known() || !argument.object.is_known();
            let have_one_object =
                lane.object == argument.object || may_be_one_object && !self.is_strict();
            if !lane.is_defined() || !argument.is_defined() {
                // A caller may use either of the two.
                if self.is_strict() {
                    *lane = lane.merged(*argument);
                }
            } else if lane.bits != argument.bits || !have_one_object {
                return undefined(
                    "a function does not return the argument that is marked returned",
                );
            }
        }
        let is_old = |pointer: &Lane| {
            let object = self.memory.resolve(pointer);
            pointer.is_defined() && object.is_known() && object < self.frames[depth].first_object
        };
        if call.allocates && result.iter().any(is_old) {
            return undefined(
                "a noalias result points to memory that the caller could reach before",
            );
        }
        Ok(())
    }

    /// Whether some call in progress has this attribute, which is one of [`LASTING`].
    pub(crate) fn is_promised(&self, kind: Attr) -> bool {
        self.monitor
            .calls
            .iter()
            .any(|call| call.attributes.contains(&kind))
    }

    /// The calls in progress that started after the object was made. The others own it.
    fn calls_younger_than(&self, object: ObjectId) -> impl Iterator<Item = &PromisingCall> {
        let newest_first = self.monitor.calls.iter().rev();
        newest_first.take_while(move |call| object < self.frames[call.depth].first_object)
    }

    pub(super) fn allowed_by_calls(&self, pointer: &Lane, object: ObjectId) -> ModRef {
        let mut allowed = ModRef::ReadWrite;
        for call in self.calls_younger_than(object) {
            let argument = call.memory.on(MemoryRegion::Argument);
            let other = call.memory.on(MemoryRegion::Other);
            if argument == other {
                allowed = allowed & other;
                continue;
            }
            let allowed_here = match self.basis_in_frame(pointer, object, call.depth) {
                Basis::Based => argument,
                Basis::NotBased => other,
                Basis::Unknown if self.is_strict() => argument & other,
                Basis::Unknown => argument | other,
            };
            allowed = allowed & allowed_here;
        }
        if self.is_constant_variable(object) {
            allowed | ModRef::Read
        } else {
            allowed
        }
    }

    /// Holds what an external function does, apart from accesses through its arguments, to the
    /// calls in progress.
    pub(crate) fn hold_external_effects(&self, effects: MemoryEffects) -> Flow<()> {
        let effects = effects
            .with(MemoryRegion::Argument, ModRef::None)
            .with(MemoryRegion::Errno, ModRef::None);
        if self
            .monitor
            .calls
            .iter()
            .any(|call| effects & call.memory != effects)
        {
            return undefined(
                "a call may access memory that the memory attribute of its caller rules out",
            );
        }
        Ok(())
    }

    pub(super) fn calls_may_free(&self, object: ObjectId) -> bool {
        self.calls_younger_than(object)
            .all(|call| !call.attributes.contains(&Attr::NoFree))
    }

    /// Whether the object is a stack slot of a function that waits for a `tail` call.
    pub(crate) fn is_behind_tail_call(&self, object: ObjectId) -> bool {
        let is_slot_of_caller = |call: &PromisingCall| {
            self.slots[self.frames[call.depth - 1].slots..self.frames[call.depth].slots]
                .contains(&object)
        };
        self.memory[object].kind == Kind::Stack
            && self
                .calls_younger_than(object)
                .any(|call| call.is_tail && is_slot_of_caller(call))
    }

    pub(super) fn hold_to_tail_calls(&self, object: ObjectId) -> Flow<()> {
        if self.is_behind_tail_call(object) {
            return undefined("a tail call accesses a stack slot of its caller");
        }
        Ok(())
    }
}
