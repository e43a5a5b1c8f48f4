//! Throwing, and finding the landing pad that an exception enters.
//!
//! An exception has a type and nothing else. A type is the address of the global that clauses name,
//! and that is also the pointer which a landing pad gives, so `resume` throws the same type again.

use planish_ir::{Attr, Code, FunctionRef, InstId, Intrinsic, Opcode, Type, Value};

use super::calls::call_parts;
use super::execute::Scope;
use super::monitor::Exit;
use super::{Machine, Role};
use crate::lane::{Datum, Lane, Lanes};
use crate::stop::{Flow, Stop, stop, undefined, unsupported};

/// The selector of a landing pad that is entered for its `cleanup`, and for a `filter`.
const CLEANUP: i128 = 0;
const FILTERED: i128 = -1;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(crate) struct Exception(pub(crate) u128);

impl Exception {
    /// One that no clause names.
    pub(crate) const FOREIGN: Exception = Exception(8);

    /// What `llvm.eh.typeid.for` gives for the type.
    pub(crate) fn selector(self) -> i128 {
        (self.0 % (1 << 30)) as i128 + 1
    }
}

/// The `landingpad` that an `invoke` unwinds to; `None` for other instructions and for funclets.
fn landing_pad(f: FunctionRef, call: InstId) -> Option<InstId> {
    if f.opcode(call) != Opcode::Invoke {
        return None;
    }
    let pad = f.first_non_phi(f.successors(f.block_of(call)).last()?)?;
    (f.opcode(pad) == Opcode::LandingPad).then_some(pad)
}

impl<'p> Machine<'p> {
    /// The types that a clause names. Null stands for all.
    fn clause_types(&mut self, clause: Value) -> Flow<Vec<Exception>> {
        Ok(self
            .constant(clause)?
            .iter()
            .map(|lane| Exception(lane.bits))
            .collect())
    }

    /// The selector with which the exception enters the pad, unless it passes by.
    fn selector(
        &mut self,
        f: FunctionRef,
        pad: InstId,
        exception: Exception,
    ) -> Flow<Option<i128>> {
        for &clause in f.operands(pad) {
            let types = self.clause_types(clause)?;
            let named = types
                .into_iter()
                .find(|&ty| ty == exception || ty == Exception(0));
            match (f.ty(clause).is_aggregate(), named) {
                (false, Some(ty)) => return Ok(Some(ty.selector())),
                (true, None) => return Ok(Some(FILTERED)),
                _ => {}
            }
        }
        Ok(f.op(pad).is_cleanup().then_some(CLEANUP))
    }

    /// Whether an exception from this instruction goes on in the same function.
    fn is_caught_at(&mut self, f: FunctionRef, inst: InstId, exception: Exception) -> Flow<bool> {
        match landing_pad(f, inst) {
            Some(pad) => Ok(self.selector(f, pad, exception)?.is_some()),
            None => Ok(f.opcode(inst) == Opcode::Invoke),
        }
    }

    /// The result of a `landingpad` that has just been entered.
    pub(crate) fn land(&mut self, f: FunctionRef, pad: InstId) -> Flow<Lanes> {
        let selector = self.selector(f, pad, self.exception)?.unwrap_or(CLEANUP);
        let shape = self.shapes.get(f.op(pad).ty)?;
        let lane = |ty: Type| {
            if ty.is_pointer() {
                Lane::new(self.exception.0)
            } else {
                Lane::int(ty, selector)
            }
        };
        Ok(shape.parts.iter().map(|part| lane(part.ty)).collect())
    }

    /// Throws the exception that a landing pad gave. If its type has no pointer, that is the latest
    /// one.
    pub(crate) fn resume<Never>(&mut self, value: &Datum) -> Flow<Never> {
        let shape = self.shapes.get(value.ty)?;
        let pointer = shape.parts.iter().position(|part| part.ty.is_pointer());
        self.throw(pointer.map_or(self.exception, |index| Exception(value.lanes[index].bits)))
    }

    /// Starts to unwind.
    pub(crate) fn throw<Never>(&mut self, exception: Exception) -> Flow<Never> {
        self.exception = exception;
        stop(Stop::Unwind)
    }

    /// The types that tell the landing pads around the current call apart.
    pub(crate) fn interesting_exceptions(&mut self) -> Flow<Vec<Exception>> {
        let mut types = vec![Exception::FOREIGN];
        for (f, call) in self.active_calls() {
            for &clause in landing_pad(f, call).map_or(&[][..], |pad| f.body.operands(pad)) {
                types.extend(
                    self.clause_types(clause)?
                        .into_iter()
                        .filter(|&ty| ty != Exception(0)),
                );
            }
        }
        Ok(types)
    }

    /// Whether the current call can throw this without breaking a `nounwind` at once.
    pub(crate) fn may_throw(&mut self, exception: Exception) -> Flow<bool> {
        for (f, call) in self.active_calls() {
            let assembly = self.module.as_inline_asm(f.operand(call, 0));
            if f.call_has(call, Attr::NoUnwind)
                || assembly.is_some_and(|assembly| !assembly.can_unwind)
            {
                return Ok(false);
            }
            if self.is_caught_at(f, call, exception)? {
                return Ok(true);
            }
            if f.attrs().has(Attr::NoUnwind) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Inlining joins landing pads, so that one may be entered for an exception that only another
    /// takes. Compilers test the selector for that reason. Says whether the exception passes by a
    /// pad that does not.
    fn depends_on_inlining(&mut self) -> Flow<bool> {
        let (mut is_taken, mut passes_careless_pad) = (false, false);
        for (f, inst) in self.active_calls() {
            if f.opcode(inst) == Opcode::Resume || self.is_caught_at(f, inst, self.exception)? {
                is_taken = true;
            } else if f.opcode(inst) == Opcode::Invoke {
                passes_careless_pad |= !f
                    .all_insts()
                    .any(|inst| f.intrinsic(inst) == Some(Intrinsic::EhTypeIdFor));
            }
        }
        Ok(is_taken && passes_careless_pad)
    }

    /// Pops frames up to the first landing pad that the exception enters, and goes there.
    pub(super) fn unwind(&mut self) -> Flow<()> {
        if self.role == Role::Before && self.depends_on_inlining()? {
            return unsupported("a landing pad that does not test the type of its exception");
        }
        while let Some(frame) = self.frames.last() {
            let (code, base) = (frame.code.clone(), frame.registers);
            let (f, step) = (code.function, &code.steps[frame.position]);
            if step.op.opcode.is_call() && f.call_has(step.inst, Attr::NoUnwind) {
                return undefined("a nounwind call unwinds");
            }
            if self.is_caught_at(f, step.inst, self.exception)? {
                let pad = self.follow(Scope { code: &code, base }, &call_parts(step).1[1]);
                self.set_position(pad);
                return Ok(());
            }
            if f.attrs().has(Attr::NoUnwind) {
                return undefined("a nounwind function unwinds");
            }
            self.pop_frame(Exit::Unwind, &mut [])?;
        }
        stop(Stop::Unwind)
    }
}
