//! Runs the first version, plays the unknown functions, and notes all that can be seen from outside.
//!
//! An unknown function reads and overwrites what its attributes let it, and what it can reach.

use planish_ir::{Attr, Captured, Code, GlobalId, MemoryEffects, MemoryRegion, ModRef, TailKind};
use smallvec::SmallVec;

use super::arbitrary::Temper;
use super::endings::{self, Ending};
use super::inputs::Inputs;
use super::unknown::{self, Assumptions};
use crate::lane::{Datum, Lane, Lanes};
use crate::machine::promises::Promises;
use crate::machine::{Access, External, Machine, VolatileAccess, World};
use crate::memory::{Cell, Kind, Life, ObjectId};
use crate::stop::{Flow, Stop, stop, unsupported};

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

/// A pointer that is passed to an unknown function, and what that does with it.
pub(super) struct HandedPointer {
    pub(super) argument: usize,
    pub(super) lane: usize,
    pub(super) object: ObjectId,
    /// To all of the object.
    pub(super) access: ModRef,
    pub(super) captured: Captured,
}

impl HandedPointer {
    /// Tells the monitor of the accesses. `start` is where the object of the first run begins in this one.
    pub(super) fn observe(
        &self,
        machine: &mut Machine,
        call: &External,
        start: Lane,
        size: u64,
        was_temporary: bool,
    ) -> Flow<()> {
        let (pointer, object) = (
            call.args[self.argument].lanes[self.lane],
            &machine.memory[start.object],
        );
        let offset = (start.bits as u64).wrapping_sub(object.address) as i64;
        let clamp = |offset: i64| offset.clamp(0, object.size as i64) as usize;
        let span = clamp(offset)..clamp(offset.saturating_add(size as i64));
        if object.life != Life::Alive {
            return Ok(());
        }
        let writes =
            self.access.writes() && unknown::arbitrary(machine).may_change(start.object, object);
        machine.touch(start.object)?;
        machine.spend(span.len() as u64 / 64)?;
        let mut access = Access {
            pointer,
            object: start.object,
            span,
            writes: false,
        };
        // The second version may pass a parameter in place of a temporary, whose bytes were undefined.
        if self.access.reads() && !(was_temporary && writes) {
            machine.observe_unknown_read(&access)?;
        }
        access.writes = true;
        if writes {
            machine.observe_write(&access)
        } else {
            Ok(())
        }
    }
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

    /// The pointers among the arguments, with all that the callee may do with each.
    fn handed_over(machine: &Machine, call: &External) -> Vec<HandedPointer> {
        let (f, mut handed) = (call.caller, Vec::new());
        let allowed = f.call_memory(call.inst).on(MemoryRegion::Argument);
        let is_quiet = unknown::arbitrary(machine).temper() == Temper::Quiet;
        for (argument, arg) in call.args.iter().enumerate() {
            let sets = f.arg_attrs(call.inst, argument);
            let has = |kinds: &[Attr]| sets.iter().any(|attrs| attrs.has_any(kinds));
            let mut access = allowed;
            if has(&[Attr::ReadNone, Attr::WriteOnly, Attr::Initializes]) {
                access = access & ModRef::Write;
            }
            if has(&[Attr::ReadNone, Attr::ReadOnly]) {
                access = access & ModRef::Read;
            }
            let mut captured = sets[0].captures().otherwise & sets[1].captures().otherwise;
            if has(&[Attr::ByVal]) {
                (access, captured) = (ModRef::Read, Captured::empty());
            } else if is_quiet && !has(&[Attr::Initializes, Attr::StructRet]) {
                access = ModRef::None;
            }
            for (lane, pointer) in arg.lanes.iter().enumerate() {
                let is_usable = pointer.is_defined() && pointer.object.is_known();
                if is_usable && (has(&[Attr::ByVal]) || !is_hidden(machine, call, pointer.object)) {
                    handed.push(HandedPointer {
                        argument,
                        lane,
                        object: pointer.object,
                        access: access & machine.allowed_to_unknown(pointer),
                        captured: captured & machine.capturable(pointer),
                    });
                }
            }
        }
        handed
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

    fn event(&mut self, machine: &mut Machine<'p>, call: &External<'_, 'p>) -> Flow<Event<'p>> {
        let (f, inst, is_foreign) = (call.caller, call.inst, unknown::is_foreign(call));
        let arbitrary = unknown::arbitrary(machine);
        let mut random = arbitrary.random(("event", self.events.len(), call.name));
        let effects = if is_foreign {
            MemoryEffects::NONE
        } else {
            f.call_memory(inst)
        };
        machine.hold_external_effects(effects)?;
        let keeps_to_arguments = arbitrary.temper() == Temper::Quiet || machine.is_call_confined();
        let other = if keeps_to_arguments {
            ModRef::None
        } else {
            effects.on(MemoryRegion::Other)
        };
        let mut handed = if is_foreign {
            Vec::new()
        } else {
            Recorder::handed_over(machine, call)
        };

        let any_has = |kind| (0..call.args.len()).any(|index| f.arg_has(inst, index, kind));
        // A pass can see that all of such an object is overwritten or dead.
        let has_known_size = |id| {
            let kind = machine.memory[id].kind;
            kind.is_local() || matches!(kind, Kind::Variable(_)) || self.lost.contains(&id)
        };
        let may_be_dead = handed
            .iter()
            .filter(|pointer| pointer.access.writes())
            .all(|pointer| has_known_size(pointer.object));
        let is_optional = f.effects(inst).falls_through()
            && !f
                .call_memory(inst)
                .with(MemoryRegion::Argument, ModRef::None)
                .overall()
                .writes()
            && (any_has(Attr::WriteOnly) || may_be_dead);

        let writes =
            any_has(Attr::Initializes) || random.u8(..4) != 0 && !machine.expects_invariants();
        for pointer in &mut handed {
            let is_steady = !arbitrary.may_change(pointer.object, &machine.memory[pointer.object]);
            if is_steady && f.arg_has(inst, pointer.argument, Attr::Initializes) {
                return unsupported(
                    "a call that initialises a variable which is taken as unwritten",
                );
            }
            let can_keep_it =
                effects.on(MemoryRegion::Other) == ModRef::ReadWrite && pointer.access.writes();
            if can_keep_it && pointer.captured.contains(Captured::PROVENANCE) {
                self.escape(machine, pointer.object);
            }
            if !writes {
                pointer.access = pointer.access & ModRef::Read;
            }
        }
        let picked = |wanted: fn(ModRef) -> bool| {
            handed
                .iter()
                .filter(move |pointer| wanted(pointer.access))
                .map(|pointer| pointer.object)
        };
        let mut seen = self.snapshot(machine, picked(ModRef::reads).collect(), other.reads())?;
        seen.objects.retain(|object| {
            !is_hidden(machine, call, object.0) || picked(ModRef::reads).any(|id| id == object.0)
        });
        let overwrites_shared = writes && other.writes();
        // The second run finds a local object only through a pointer that is compared.
        let is_seen = |id: &ObjectId| seen.objects.iter().any(|object| object.0 == *id);
        let escaped = self
            .escaped
            .iter()
            .copied()
            .filter(|id| overwrites_shared && is_seen(id));
        let is_written = |id: &ObjectId| {
            machine.memory[*id].life == Life::Alive
                && !(overwrites_shared && machine.memory[*id].kind.is_shared())
        };
        let overwritten = picked(ModRef::writes)
            .chain(escaped)
            .filter(is_written)
            .collect();
        let target = self.jump_target_in_reach(machine, &handed, effects.on(MemoryRegion::Other));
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

/// Whether the current call can read a `jmp_buf`. Then code outside the module may go on to read any
/// shared memory, whatever the attributes of the call say.
fn may_leave_by_long_jump(machine: &Machine) -> bool {
    machine
        .active_calls()
        .first()
        .is_some_and(|&(f, call)| f.call_memory(call).overall().reads())
}

/// A `tail` call accesses no stack slot of its caller.
pub(super) fn is_hidden(machine: &Machine, call: &External, id: ObjectId) -> bool {
    let is_tail = matches!(
        call.caller.op(call.inst).tail(),
        TailKind::Tail | TailKind::MustTail
    );
    is_tail && machine.is_own_slot(id) || machine.is_behind_tail_call(id)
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
