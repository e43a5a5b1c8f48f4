//! Runs the first version, plays the unknown functions, and notes all that can be seen from outside.
//!
//! An unknown function reads and overwrites what its attributes let it, and what it can reach.

use planish_ir::{Attr, Captured, Code, GlobalId, MemoryRegion, ModRef, Opcode, TailKind};

use super::Separations;
use super::inputs::Inputs;
use super::unknown::{self, Assumptions};
use crate::lane::{Datum, Lane, Lanes};
use crate::machine::promises::Promises;
use crate::machine::{External, Machine, VolatileAccess, World};
use crate::memory::{Cell, Kind, Life, ObjectId};
use crate::stop::{Flow, Stop, stop};

/// A run is cut off after this many events.
const MOST_EVENTS: usize = 48;

/// The memory that can be seen at some point.
#[derive(Default)]
pub(super) struct Snapshot {
    /// A local object comes after one that points to it.
    pub(super) objects: Vec<(ObjectId, Vec<Cell>)>,
    /// Whether the shared objects that are not listed can be seen too, unwritten.
    pub(super) has_shared: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Returns,
    Unwinds,
    Never,
}

pub(super) struct Event<'p> {
    pub(super) name: &'p [u8],
    /// The callee, if it has no name.
    pub(super) pointer: Option<Lane>,
    pub(super) args: Vec<Datum>,
    pub(super) seen: Snapshot,
    pub(super) overwritten: Vec<ObjectId>,
    pub(super) overwrites_shared: bool,
    pub(super) result: Datum,
    pub(super) ending: Ending,
    pub(super) is_foreign: bool,
    /// Whether the call only writes through its arguments, so that it may go if nothing reads that.
    pub(super) is_optional: bool,
    may_not_return: bool,
    volatile_count: usize,
}

pub(super) struct Trace<'p> {
    pub(super) events: Vec<Event<'p>>,
    pub(super) assumptions: Assumptions,
    pub(super) volatile: Vec<VolatileAccess>,
    pub(super) ending: Ending,
    pub(super) result: Datum,
    pub(super) seen: Snapshot,
    /// Whether no difference could be reported: the result may be anything, or a foreign call hides it.
    pub(super) is_vacuous: bool,
}

#[derive(Default)]
pub(super) struct Recorder<'p> {
    events: Vec<Event<'p>>,
    assumptions: Assumptions,
    /// The objects that are not shared, but that unknown functions have been given.
    escaped: Vec<ObjectId>,
    /// [`Inputs::lost`].
    lost: Vec<ObjectId>,
}

impl<'p> Recorder<'p> {
    /// Fails if the run tells nothing about what the second version must do.
    pub(super) fn record(machine: &mut Machine<'p>, function: GlobalId, inputs: &Inputs) -> Flow<Trace<'p>> {
        let mut recorder = Recorder { lost: inputs.lost.clone(), ..Recorder::default() };
        let outcome = machine.run(function, &inputs.lanes(), &mut recorder);
        let mut volatile = std::mem::take(&mut machine.volatile);
        let (ending, lanes) = match outcome {
            Ok(lanes) => (Ending::Returns, lanes),
            Err(stop) if *stop == Stop::Unwind => (Ending::Unwinds, Lanes::new()),
            // Whatever stopped the run does not happen if a call before it does not return.
            Err(stop) => {
                let last = recorder.events.iter().rposition(|event| event.may_not_return).ok_or(stop)?;
                recorder.events.truncate(last + 1);
                recorder.events[last].ending = Ending::Never;
                volatile.truncate(recorder.events[last].volatile_count);
                (Ending::Never, Lanes::new())
            }
        };
        let mut seen = Snapshot::default();
        if ending != Ending::Never {
            let private = inputs.private.iter().copied().filter(|_| ending == Ending::Returns);
            lanes.iter().map(|lane| lane.object).chain(private).for_each(|id| recorder.escape(machine, id));
            inputs.lost.iter().for_each(|&id| machine.memory.free(id));
            seen = recorder.snapshot(machine, Vec::new(), true)?;
        }
        let ty = machine.module.signature(machine.module.global(function).value_type).result;
        let is_open = |(lane, open): (&Lane, Lane)| lane.poison || lane.undef == open.undef;
        let is_vacuous = !lanes.is_empty()
            && lanes.iter().zip(machine.shapes.get(ty)?.undef()).all(is_open)
            && recorder.events.is_empty()
            && seen.objects.is_empty()
            || recorder.events.first().is_some_and(|event| event.is_foreign)
            || recorder.assumptions.foreign.contains(&None);
        let Recorder { events, assumptions, .. } = recorder;
        Ok(Trace { events, assumptions, volatile, ending, result: Datum { ty, lanes }, seen, is_vacuous })
    }

    fn escape(&mut self, machine: &Machine, id: ObjectId) {
        let kind = machine.memory[id].kind;
        if (kind.is_local() || kind == Kind::Private) && !self.escaped.contains(&id) {
            self.escaped.push(id);
        }
    }

    /// The contents of `objects` and, if `has_shared`, of everything that can be reached from outside.
    fn snapshot(
        &mut self,
        machine: &mut Machine,
        mut objects: Vec<ObjectId>,
        has_shared: bool,
    ) -> Flow<Snapshot> {
        if has_shared {
            objects.extend(unknown::written_shared(machine));
        }
        let (mut snapshot, mut queue, mut followed) =
            (Snapshot { objects: Vec::new(), has_shared }, objects.into_iter(), 0);
        loop {
            let next_escaped =
                || self.escaped.get(followed).filter(|_| has_shared).copied().inspect(|_| followed += 1);
            let Some(id) = queue.next().or_else(next_escaped) else { return Ok(snapshot) };
            if machine.memory[id].life != Life::Alive || snapshot.objects.iter().any(|seen| seen.0 == id) {
                continue;
            }
            machine.touch(id)?;
            machine.spend(1 + machine.memory[id].size / 64)?;
            let cells = machine.memory[id].cells.clone();
            for cell in cells.iter().filter(|cell| has_shared && cell.pointer_bytes > 0) {
                self.escape(machine, cell.object);
            }
            snapshot.objects.push((id, cells));
        }
    }

    /// The objects that the arguments point to, with what the callee may do to each.
    fn handed_over(
        &mut self,
        machine: &Machine,
        call: &External,
        may_capture: bool,
    ) -> Vec<(ObjectId, ModRef)> {
        let (f, mut objects) = (call.caller, Vec::new());
        let allowed = f.call_memory(call.inst).on(MemoryRegion::Argument);
        for (index, arg) in call.args.iter().enumerate() {
            let sets = f.arg_attrs(call.inst, index);
            let has = |kinds: &[Attr]| sets.iter().any(|attrs| attrs.has_any(kinds));
            let reads = has(&[Attr::ByVal])
                || allowed.reads() && !has(&[Attr::ReadNone, Attr::WriteOnly, Attr::Initializes]);
            let writes = allowed.writes() && !has(&[Attr::ReadNone, Attr::ReadOnly, Attr::ByVal]);
            let captures = may_capture
                && writes
                && sets.iter().all(|attrs| attrs.captures().otherwise.contains(Captured::PROVENANCE));
            for lane in arg.lanes.iter().filter(|lane| lane.is_defined() && lane.object.is_known()) {
                if has(&[Attr::ByVal]) || !is_hidden(machine, call, lane.object) {
                    objects.push((lane.object, ModRef::ALL[usize::from(reads) | usize::from(writes) << 1]));
                    captures.then(|| self.escape(machine, lane.object));
                }
            }
        }
        objects
    }

    fn event(&mut self, machine: &mut Machine<'p>, call: &External<'_, 'p>) -> Flow<Event<'p>> {
        let (f, inst, is_foreign) = (call.caller, call.inst, unknown::is_foreign(call));
        let other = if is_foreign { ModRef::None } else { f.call_memory(inst).on(MemoryRegion::Other) };
        let handed =
            if is_foreign { Vec::new() } else { self.handed_over(machine, call, other == ModRef::ReadWrite) };
        let picked = |wanted: fn(ModRef) -> bool| {
            handed.iter().filter(move |object| wanted(object.1)).map(|object| object.0)
        };
        let mut seen = self.snapshot(machine, picked(ModRef::reads).collect(), other.reads())?;
        seen.objects.retain(|object| {
            !is_hidden(machine, call, object.0) || picked(ModRef::reads).any(|id| id == object.0)
        });
        let mut random = unknown::arbitrary(machine).random(("event", self.events.len()));
        let any_has = |kind| (0..call.args.len()).any(|index| f.arg_has(inst, index, kind));
        let writes = any_has(Attr::Initializes) || random.u8(..4) != 0 && !Separations::has_invariants(f);
        let is_local = |id| machine.memory[id].kind.is_local() || self.lost.contains(&id);
        let is_optional = f.effects(inst).falls_through()
            && !f.call_memory(inst).with(MemoryRegion::Argument, ModRef::None).overall().writes()
            && (any_has(Attr::WriteOnly) || picked(ModRef::writes).all(is_local));
        let escaped =
            self.escaped.iter().copied().filter(|&id| other.writes() && !is_hidden(machine, call, id));
        let overwrites_shared = writes && other.writes();
        let is_written = |id: &ObjectId| {
            writes
                && machine.memory[*id].life == Life::Alive
                && !(overwrites_shared && machine.memory[*id].kind.is_shared())
        };
        let overwritten = picked(ModRef::writes).chain(escaped).filter(is_written).collect();
        let ending = match () {
            _ if f.opcode(inst) == Opcode::Invoke
                && !is_foreign
                && !f.call_has(inst, Attr::NoUnwind)
                && random.u8(..3) == 0 =>
            {
                Ending::Unwinds
            }
            _ if f.call_has(inst, Attr::NoReturn) => Ending::Never,
            _ => Ending::Returns,
        };
        Ok(Event {
            name: call.name,
            pointer: call.name.is_empty().then_some(call.pointer),
            args: call.args.to_vec(),
            seen,
            overwritten,
            overwrites_shared,
            result: Datum { ty: call.result, lanes: Lanes::new() },
            ending,
            is_foreign,
            is_optional,
            may_not_return: ending == Ending::Never || !is_foreign && !f.call_has(inst, Attr::WillReturn),
            volatile_count: machine.volatile.len(),
        })
    }
}

/// A `tail` call accesses no stack slot of its caller.
pub(super) fn is_hidden(machine: &Machine, call: &External, id: ObjectId) -> bool {
    matches!(call.caller.op(call.inst).tail(), TailKind::Tail | TailKind::MustTail) && machine.is_own_slot(id)
}

impl Event<'_> {
    /// The key of the bytes that event `number` writes to an object of the first run.
    pub(super) fn key(number: usize, id: ObjectId) -> u64 {
        unknown::digest((number, id))
    }

    pub(super) fn end(&self, result: Lanes) -> Flow<Lanes> {
        match self.ending {
            Ending::Returns => Ok(result),
            Ending::Unwinds => stop(Stop::Unwind),
            Ending::Never => stop(Stop::Halt),
        }
    }
}

impl<'p> World<'p> for Recorder<'p> {
    fn call(&mut self, machine: &mut Machine<'p>, call: &External<'_, 'p>) -> Flow<Lanes> {
        if let Some(result) = unknown::answer(machine, call, &mut self.assumptions)? {
            return Ok(result);
        }
        let number = self.events.len();
        if number == MOST_EVENTS {
            return stop(Stop::OutOfSteps);
        }
        let mut event = self.event(machine, call)?;
        if event.overwrites_shared {
            unknown::overwrite_shared(machine);
        }
        for &id in &event.overwritten {
            unknown::overwrite(
                machine,
                Lane::pointer(id, machine.memory[id].address),
                machine.memory[id].size,
                Event::key(number, id),
            )?;
        }
        let promises = Promises::of_result(call.caller, call.inst);
        event.result.lanes = unknown::result(machine, call, Event::key(number, ObjectId::NONE), &promises)?;
        let outcome = event.end(event.result.lanes.clone());
        self.events.push(event);
        outcome
    }
}
