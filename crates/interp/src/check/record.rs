//! Runs the first version, plays the unknown functions, and notes all that can be seen from
//! outside.
//!
//! An unknown function reads and overwrites what its attributes let it, and what it can reach.

use planish_ir::{Attr, Captured, Code, GlobalId, MemoryEffects, MemoryRegion, ModRef};
use smallvec::SmallVec;

use super::arbitrary::Temper;
use super::endings::{self, Ending};
use super::handed::{self, HandedPointer, is_hidden};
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

pub(super) struct Event<'p> {
    pub(super) name: &'p [u8],
    /// The callee, if it has no name.
    pub(super) pointer: Option<Lane>,
    pub(super) args: Vec<Datum>,
    pub(super) handed: Vec<HandedPointer>,
    /// What its attributes let it do. Nothing is assumed of a foreign function.
    pub(super) effects: MemoryEffects,
    /// See [`endings::liberties`].
    pub(super) liberties: SmallVec<[Attr; 4]>,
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
    /// Whether the run ends in a loop that is never left.
    pub(super) is_endless: bool,
    pub(super) result: Datum,
    pub(super) seen: Snapshot,
    /// Whether no difference could be reported: the result may be anything, or a foreign call hides
    /// it.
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
    pub(super) fn record(
        machine: &mut Machine<'p>,
        function: GlobalId,
        inputs: &Inputs,
    ) -> Flow<Trace<'p>> {
        let mut recorder = Recorder {
            lost: inputs.lost.clone(),
            ..Recorder::default()
        };
        let outcome = machine.run(function, &inputs.lanes(), &mut recorder);
        let mut volatile = std::mem::take(&mut machine.volatile);
        let is_endless = outcome.as_ref().is_err_and(|stop| **stop == Stop::Endless);
        let is_halted = outcome.as_ref().is_err_and(|stop| **stop == Stop::Halt);
        let (ending, lanes) = match outcome {
            Ok(lanes) => (Ending::Returns, lanes),
            Err(stop) if *stop == Stop::Unwind => {
                (Ending::Unwinds(machine.exception), Lanes::new())
            }
            Err(stop) if matches!(*stop, Stop::Halt | Stop::Endless) => {
                (Ending::Never, Lanes::new())
            }
            // Whatever stopped the run does not happen if a call before it does not return.
            Err(stop) => {
                let last = recorder
                    .events
                    .iter()
                    .rposition(|event| event.may_not_return)
                    .ok_or(stop)?;
                recorder.events.truncate(last + 1);
                recorder.events[last].ending = Ending::Never;
                volatile.truncate(recorder.events[last].volatile_count);
                (Ending::Never, Lanes::new())
            }
        };
        let mut seen = Snapshot::default();
        if ending != Ending::Never {
            let is_kept =
                |id: &ObjectId| ending == Ending::Returns || !inputs.lost_on_unwind.contains(id);
            let private = inputs.private.iter().copied().filter(is_kept);
            lanes
                .iter()
                .map(|lane| lane.object)
                .chain(private)
                .for_each(|id| recorder.escape(machine, id));
            inputs.lost.iter().for_each(|&id| machine.memory.free(id));
            seen = recorder.snapshot(machine, Vec::new(), true)?;
        } else if is_halted && may_leave_by_long_jump(machine) {
            seen = recorder.snapshot(machine, Vec::new(), true)?;
            seen.objects
                .retain(|object| machine.memory[object.0].kind.is_shared());
        }
        let ty = machine
            .module
            .signature(machine.module.global(function).value_type)
            .result;
        let is_open = |(lane, open): (&Lane, Lane)| lane.poison || lane.undef == open.undef;
        let is_vacuous = !lanes.is_empty()
            && lanes
                .iter()
                .zip(machine.shapes.get(ty)?.undef())
                .all(is_open)
            && recorder.events.is_empty()
            && seen.objects.is_empty()
            || recorder
                .events
                .first()
                .is_some_and(|event| event.is_foreign)
            || recorder.assumptions.foreign.contains(&None);
        let Recorder {
            events,
            assumptions,
            ..
        } = recorder;
        Ok(Trace {
            events,
            assumptions,
            volatile,
            ending,
            is_endless,
            result: Datum { ty, lanes },
            seen,
            is_vacuous,
        })
    }

    fn escape(&mut self, machine: &Machine, id: ObjectId) {
        let kind = machine.memory[id].kind;
        if (kind.is_local() || kind == Kind::Private) && !self.escaped.contains(&id) {
            self.escaped.push(id);
        }
    }

    /// The contents of `objects` and, if `has_shared`, of everything that can be reached from
    /// outside.
    fn snapshot(
        &mut self,
        machine: &mut Machine,
        mut objects: Vec<ObjectId>,
        has_shared: bool,
    ) -> Flow<Snapshot> {
        if has_shared {
            objects.extend(unknown::written_shared(machine));
        }
        let (mut snapshot, mut queue, mut followed) = (
            Snapshot {
                objects: Vec::new(),
                has_shared,
            },
            objects.into_iter(),
            0,
        );
        loop {
            let next_escaped = || {
                self.escaped
                    .get(followed)
                    .filter(|_| has_shared)
                    .copied()
                    .inspect(|_| followed += 1)
            };
            let Some(id) = queue.next().or_else(next_escaped) else {
                return Ok(snapshot);
            };
            let is_listed = snapshot.objects.iter().any(|seen| seen.0 == id);
            if machine.memory[id].life != Life::Alive
                || is_listed
                || unknown::is_hidden(machine, id)
            {
                continue;
            }
            machine.touch(id)?;
            machine.spend(1 + machine.memory[id].size / 64)?;
            let cells = machine.memory[id].cells.clone();
            for cell in cells
                .iter()
                .filter(|cell| has_shared && cell.pointer_bytes > 0)
            {
                self.escape(machine, cell.object);
            }
            snapshot.objects.push((id, cells));
        }
    }

    /// The newest jump target whose buffer an unknown function can get at.
    fn jump_target_in_reach(
        &self,
        machine: &Machine,
        handed: &[HandedPointer],
        other: ModRef,
    ) -> Option<usize> {
        machine.jump_buffers().rposition(|buffer| {
            let is_public = machine.memory[buffer.object].kind.is_shared()
                && !unknown::is_hidden(machine, buffer.object)
                || self.escaped.contains(&buffer.object);
            is_public && other.reads()
                || handed
                    .iter()
                    .any(|pointer| pointer.object == buffer.object && pointer.access.reads())
        })
    }

    /// Whether the call does nothing but write memory that a pass can show to be dead.
    fn is_optional(&self, machine: &Machine, call: &External, handed: &[HandedPointer]) -> bool {
        let (f, inst) = (call.caller, call.inst);
        let has_known_size = |id: &ObjectId| {
            let kind = machine.memory[*id].kind;
            kind.is_local() || matches!(kind, Kind::Variable(_)) || self.lost.contains(id)
        };
        let may_be_dead = any_argument_has(call, Attr::WriteOnly)
            || handed::objects(handed, ModRef::writes)
                .iter()
                .all(has_known_size);
        let other_effects = f
            .call_memory(inst)
            .with(MemoryRegion::Argument, ModRef::None);
        may_be_dead && f.effects(inst).falls_through() && !other_effects.overall().writes()
    }

    /// Notes the objects that later calls can reach, since this one keeps pointers to them.
    fn capture(&mut self, machine: &Machine, handed: &[HandedPointer]) {
        for pointer in handed {
            if pointer.access.writes() && pointer.captured.contains(Captured::PROVENANCE) {
                self.escape(machine, pointer.object);
            }
        }
    }

    /// The memory that the callee reads.
    fn seen_by(
        &mut self,
        machine: &mut Machine,
        call: &External,
        handed: &[HandedPointer],
        other: ModRef,
    ) -> Flow<Snapshot> {
        let passed = handed::objects(handed, ModRef::reads);
        let mut seen = self.snapshot(machine, passed.clone(), other.reads())?;
        seen.objects
            .retain(|(id, _)| passed.contains(id) || !is_hidden(machine, call, *id));
        Ok(seen)
    }

    /// The objects that the callee overwrites one by one. Shared memory goes all at once.
    fn overwritten_by(
        &self,
        machine: &Machine,
        handed: &[HandedPointer],
        seen: &Snapshot,
        overwrites_shared: bool,
    ) -> Vec<ObjectId> {
        let mut objects = handed::objects(handed, ModRef::writes);
        if overwrites_shared {
            // The second run finds a local object only through a pointer that is compared.
            let is_seen = |id: &&ObjectId| seen.objects.iter().any(|object| object.0 == **id);
            objects.extend(self.escaped.iter().filter(is_seen));
            objects.retain(|&id| !machine.memory[id].kind.is_shared());
        }
        objects.retain(|&id| machine.memory[id].life == Life::Alive);
        objects
    }

    fn event(&mut self, machine: &mut Machine<'p>, call: &External<'_, 'p>) -> Flow<Event<'p>> {
        let (arbitrary, is_foreign) = (unknown::arbitrary(machine), unknown::is_foreign(call));
        let mut random = arbitrary.random(("event", self.events.len(), call.name));
        let (effects, mut handed) = if is_foreign {
            (MemoryEffects::NONE, Vec::new())
        } else {
            (
                call.caller.call_memory(call.inst),
                handed::pointers(machine, call)?,
            )
        };
        machine.hold_external_effects(effects)?;
        let is_optional = self.is_optional(machine, call, &handed);
        let declared_other = effects.on(MemoryRegion::Other);
        if declared_other == ModRef::ReadWrite {
            self.capture(machine, &handed);
        }

        let writes = any_argument_has(call, Attr::Initializes)
            || random.u8(..4) != 0 && !machine.expects_invariants();
        if !writes {
            for pointer in &mut handed {
                pointer.access = pointer.access & ModRef::Read;
            }
        }
        let keeps_to_arguments = arbitrary.temper() == Temper::Quiet || machine.is_call_confined();
        let other = if keeps_to_arguments {
            ModRef::None
        } else {
            declared_other
        };
        let seen = self.seen_by(machine, call, &handed, other)?;
        let overwrites_shared = writes && other.writes();
        let overwritten = self.overwritten_by(machine, &handed, &seen, overwrites_shared);

        let target = self.jump_target_in_reach(machine, &handed, declared_other);
        let ending = Ending::choose(machine, call, target, &mut random)?;
        Ok(Event {
            name: call.name,
            pointer: call.name.is_empty().then_some(call.pointer),
            args: call.args.to_vec(),
            handed,
            effects,
            liberties: endings::liberties(machine, call),
            seen,
            overwritten,
            overwrites_shared,
            result: Datum {
                ty: call.result,
                lanes: Lanes::new(),
            },
            ending,
            is_foreign,
            is_optional,
            may_not_return: !is_foreign && endings::may_not_return(machine, call),
            volatile_count: machine.volatile.len(),
        })
    }
}

fn any_argument_has(call: &External, kind: Attr) -> bool {
    (0..call.args.len()).any(|index| call.caller.arg_has(call.inst, index, kind))
}

/// Whether the current call can read a `jmp_buf`. Then code outside the module may go on to read
/// any shared memory, whatever the attributes of the call say.
fn may_leave_by_long_jump(machine: &Machine) -> bool {
    machine
        .active_calls()
        .first()
        .is_some_and(|&(f, call)| f.call_memory(call).overall().reads())
}

impl Event<'_> {
    /// The key of the bytes that event `number` writes to an object of the first run.
    pub(super) fn key(number: usize, id: ObjectId) -> u64 {
        unknown::digest((number, id))
    }
}

impl<'p> World<'p> for Recorder<'p> {
    fn call(&mut self, machine: &mut Machine<'p>, call: &External<'_, 'p>) -> Flow<Lanes> {
        if let Some(result) = unknown::answer(machine, call, &mut self.assumptions, None)? {
            return Ok(result);
        }
        let number = self.events.len();
        if number == MOST_EVENTS {
            return stop(Stop::OutOfSteps);
        }
        let mut event = self.event(machine, call)?;
        machine.note_progress();
        for pointer in &event.handed {
            let object = &machine.memory[pointer.object];
            pointer.observe(
                machine,
                call,
                Lane::pointer(pointer.object, object.address),
                object.size,
                false,
            )?;
        }
        if event.overwrites_shared {
            unknown::overwrite_shared(machine)?;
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
        event.result.lanes =
            unknown::result(machine, call, Event::key(number, ObjectId::NONE), &promises)?;
        let outcome = event
            .ending
            .happen(machine, call, event.result.lanes.clone());
        self.events.push(event);
        outcome
    }
}
