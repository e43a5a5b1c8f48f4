//! Runs the second version against the trace of the first.

use planish_ir::{Attr, Code, GlobalId};

use super::compare::Comparison;
use super::convergence::Meetings;
use super::describe;
use super::endings::{self, Ending};
use super::handed;
use super::inputs::Inputs;
use super::record::{Event, Trace};
use super::unknown::{self, Assumptions};
use crate::lane::{Datum, Lane, Lanes};
use crate::machine::{External, Machine, World};
use crate::memory::{Life, ObjectId};
use crate::stop::{Flow, Stop, stop, undefined, unsupported};

struct Replayer<'a, 'p> {
    trace: &'a Trace<'p>,
    /// How many events have happened.
    position: usize,
    /// Whether the run has gone past the next event without calling its function.
    has_skipped: bool,
    assumptions: Assumptions,
    comparison: Comparison<'a, 'p>,
}

fn differs<T>(cause: String) -> Flow<T> {
    stop(Stop::Differs(cause))
}

fn rewritten<T>() -> Flow<T> {
    unsupported("a rewritten call of a target intrinsic or a library function")
}

/// Fails with [`Stop::Differs`] on a difference, and with another cause if the trial tells nothing.
pub(super) fn replay<'p>(
    machine: &mut Machine<'p>,
    function: GlobalId,
    inputs: &Inputs,
    trace: &Trace<'p>,
    before: &Machine<'p>,
    meetings: &mut Meetings,
) -> Flow<()> {
    let mut replayer = Replayer {
        trace,
        position: 0,
        has_skipped: false,
        assumptions: Assumptions::default(),
        comparison: Comparison::new(before),
    };
    let verdict = match machine
        .run(function, &inputs.lanes(), &mut replayer)
        .map_err(|stop| *stop)
    {
        Ok(lanes) => {
            let ty = machine
                .module
                .signature(machine.module.global(function).value_type)
                .result;
            replayer.finish(machine, Ending::Returns, Datum { ty, lanes })
        }
        Err(Stop::Unwind) => replayer.finish(
            machine,
            Ending::Unwinds(machine.exception),
            Datum {
                ty: planish_ir::Type::VOID,
                lanes: Lanes::new(),
            },
        ),
        Err(Stop::Halt) if replayer.has_made_all_calls() => {
            let when = || "at a call that does not return".into();
            replayer
                .comparison
                .memory(machine, &trace.seen, &when)
                .and_then(|()| replayer.volatile(machine))
        }
        Err(Stop::Halt) => differs("a call that does not return comes too early".into()),
        Err(Stop::OutOfSteps | Stop::Endless)
            if trace.ending == Ending::Never && replayer.has_made_all_calls() =>
        {
            replayer.volatile(machine)
        }
        Err(Stop::OutOfSteps | Stop::Endless) => differs("it does not end".into()),
        Err(cause @ Stop::Undefined(_)) => differs(format!("it has {}", machine.explain(&cause))),
        Err(cause) => stop(cause),
    };
    let convergent_calls =
        [&trace.assumptions, &replayer.assumptions].map(|run| &run.convergent_calls);
    let verdict = verdict.and_then(|()| {
        meetings
            .add(convergent_calls[0], convergent_calls[1])
            .or_else(differs)
    });
    // The next event counts too: the run may have stopped in the code that has taken its place.
    let (past, coming) = trace.events.split_at(replayer.position);
    // If a call has gone, a later one of the same function is taken for it.
    let may_be_mistaken = |(index, event): (usize, &Event)| {
        event.is_optional
            && trace.events[index + 1..]
                .iter()
                .any(|later| later.name == event.name)
    };
    let may_be_rewritten = past.iter().any(|event| event.is_foreign)
        || past.iter().enumerate().any(may_be_mistaken)
        || coming
            .first()
            .is_some_and(|event| event.is_foreign || event.is_optional && replayer.has_skipped);
    match verdict {
        Err(_) if may_be_rewritten || !replayer.assumptions.agree(&trace.assumptions) => {
            rewritten()
        }
        verdict => verdict,
    }
}

impl<'p> Replayer<'_, 'p> {
    fn has_made_all_calls(&self) -> bool {
        self.position == self.trace.events.len()
    }

    fn finish(&mut self, machine: &mut Machine<'p>, ending: Ending, result: Datum) -> Flow<()> {
        let (before, expected) = (self.comparison.before, &self.trace.result);
        self.has_skipped = true;
        match self.trace.events.get(self.position) {
            Some(missing) => {
                return differs(format!(
                    "it ends instead of calling {}",
                    describe::event(before, missing)
                ));
            }
            None if ending == self.trace.ending => {}
            None => {
                return differs(match (self.trace.ending, ending) {
                    _ if self.trace.is_endless => "it ends, and the original loops for ever".into(),
                    (Ending::Never, _) => {
                        "it ends, and the original makes a call that does not return".into()
                    }
                    (Ending::Unwinds(_), Ending::Unwinds(_)) => {
                        "it throws another exception".into()
                    }
                    _ => "one version unwinds and the other does not".into(),
                });
            }
        }
        // Nothing can be done with a pointer to an object that is gone.
        let is_gone = |old: &Lane| before.memory[old.object].life == Life::Freed;
        if !expected
            .lanes
            .iter()
            .zip(&result.lanes)
            .all(|(old, new)| is_gone(old) || self.comparison.refines(machine, *old, *new))
        {
            return differs(format!(
                "it returns {} instead of {}",
                describe::value(machine, &result),
                describe::value(before, expected)
            ));
        }
        self.comparison
            .memory(machine, &self.trace.seen, &|| "at the end".into())?;
        self.volatile(machine)
    }

    /// A volatile copy may have become loads and stores, so the second run may have more of them.
    fn volatile(&self, machine: &Machine) -> Flow<()> {
        let mut made = machine.volatile.iter();
        match self
            .trace
            .volatile
            .iter()
            .find(|&expected| !made.any(|access| access == expected))
        {
            Some(lost) => differs(format!(
                "a volatile {} is lost or out of order",
                if lost.write { "store" } else { "load" }
            )),
            None => Ok(()),
        }
    }

    fn is_same_call(&mut self, machine: &Machine, call: &External, event: &Event) -> bool {
        let mut refines = |old: &Lane, new: &Lane| self.comparison.refines(machine, *old, *new);
        event.name == call.name
            && event
                .pointer
                .is_none_or(|pointer| refines(&pointer, &call.pointer))
            && event.args.len() == call.args.len()
            && event.args.iter().zip(call.args).all(|(old, new)| {
                old.lanes.len() == new.lanes.len()
                    && old
                        .lanes
                        .iter()
                        .zip(&new.lanes)
                        .all(|(old, new)| refines(old, new))
            })
    }

    /// Holds what the callee did in the first run to the promises that this run has around the
    /// call.
    fn hold_to_promises(&self, machine: &mut Machine, call: &External, event: &Event) -> Flow<()> {
        let before = self.comparison.before;
        machine.note_progress();
        machine.hold_external_effects(event.effects & call.caller.call_memory(call.inst))?;
        if let Some(kind) = endings::unfounded_promise(machine, call, &event.liberties) {
            let event = describe::event(before, event);
            return differs(format!(
                "it promises {}, which the call {event} need not keep",
                kind.name()
            ));
        }
        for handed in &event.handed {
            let pointer = call.args[handed.argument].lanes[handed.lane];
            let declared = call.caller.arg_attrs(call.inst, handed.argument)[1]
                .captures()
                .otherwise;
            let is_temporary = before.memory[handed.object].kind.is_local();
            if !is_temporary
                && !machine
                    .capturable(&pointer)
                    .contains(handed.captured & declared)
            {
                return undefined("a pointer is passed on although its parameter is not captured");
            }
            if let Some(start) = self.comparison.counterpart(handed.object) {
                handed.observe(
                    machine,
                    call,
                    start,
                    before.memory[handed.object].size,
                    is_temporary,
                )?;
            }
        }
        Ok(())
    }

    /// The result of an event, in the objects of this run.
    fn result(
        &mut self,
        machine: &mut Machine,
        call: &External,
        event: &Event,
        number: usize,
    ) -> Flow<Lanes> {
        if let Some(argument) =
            unknown::returned_argument(call).filter(|argument| argument.ty == call.result)
        {
            let mut pairs = event.result.lanes.iter().zip(&argument.lanes);
            if !pairs.all(|(old, new)| self.comparison.refines(machine, *old, *new)) {
                return undefined("a call does not return the argument that is marked returned");
            }
            return Ok(argument.lanes.clone());
        }
        let mut lanes = machine.shapes.get(call.result)?.filled(Lane::ZERO);
        for (lane, &old) in lanes.iter_mut().zip(&event.result.lanes) {
            *lane = match self.comparison.translate(old) {
                Some(lane) => Lane {
                    based_on: None,
                    ..lane
                },
                None => {
                    unknown::new_block(machine, call.result, Event::key(number, ObjectId::NONE))?
                }
            };
            self.comparison.refines(machine, old, *lane);
        }
        Ok(lanes)
    }
}

impl<'p> World<'p> for Replayer<'_, 'p> {
    fn call(&mut self, machine: &mut Machine<'p>, call: &External<'_, 'p>) -> Flow<Lanes> {
        if let Some(result) = unknown::answer(
            machine,
            call,
            &mut self.assumptions,
            Some(&self.trace.assumptions),
        )? {
            return Ok(result);
        }
        let (number, before) = (self.position, self.comparison.before);
        let event = match self.trace.events.get(number) {
            Some(event) if self.is_same_call(machine, call, event) => event,
            _ if unknown::is_foreign(call) => return rewritten(),
            _ if before
                .module
                .find_global(call.name)
                .is_some_and(|id| before.program.function(id).is_some()) =>
            {
                return unsupported("a call of a function that only the first module defines");
            }
            expected => {
                self.has_skipped = expected.is_some_and(|event| event.name != call.name);
                let rest = if self.trace.ending == Ending::Never {
                    "never ending"
                } else {
                    "ending"
                };
                let expected = expected.map_or(rest.into(), |event| describe::event(before, event));
                return differs(format!(
                    "it calls {} instead of {expected}",
                    describe::call(machine, call.name, call.args)
                ));
            }
        };
        self.position += 1;
        let is_copied =
            (0..call.args.len()).any(|index| call.caller.arg_has(call.inst, index, Attr::ByVal));
        let accessed = event
            .seen
            .objects
            .iter()
            .map(|object| &object.0)
            .chain(&event.overwritten);
        let mut accessed = accessed.filter_map(|&id| self.comparison.counterpart(id));
        if !is_copied && accessed.any(|start| handed::is_hidden(machine, call, start.object)) {
            return differs(format!(
                "the tail call {} accesses a stack slot",
                describe::event(before, event)
            ));
        }
        self.comparison.memory(machine, &event.seen, &|| {
            format!("at the call {}", describe::event(before, event))
        })?;
        self.hold_to_promises(machine, call, event)?;
        if event.overwrites_shared {
            unknown::overwrite_shared(machine)?;
        }
        for &id in &event.overwritten {
            let Some(start) = self.comparison.counterpart(id) else {
                continue;
            };
            unknown::overwrite(
                machine,
                start,
                before.memory[id].size,
                Event::key(number, id),
            )?;
        }
        let result = self.result(machine, call, event, number)?;
        event.ending.happen(machine, call, result)
    }
}
