//! What both runs of a trial do alike for a call that the module does not define.
//!
//! A call of a built-in C function is made. One that writes no memory is a *query*: it may be
//! moved, merged or dropped, so its result is a digest of what it can see. Any other is an *event*,
//! which the second run must make in the same order.

use std::hash::{BuildHasher, Hash};

use planish_ir::{Align, Attr, Code, HashMap, MemoryRegion, Type};

use super::arbitrary::{Arbitrary, OBJECT_BYTES};
use super::convergence::ConvergentCall;
use super::endings::Ending;
use super::inputs::Source;
use crate::lane::{Datum, Lane, Lanes};
use crate::machine::promises::Promises;
use crate::machine::{External, Machine};
use crate::memory::{Cell, Kind, Life, ObjectId};
use crate::stop::{Flow, Stop, unsupported};

/// Functions of the C library that optimisers know, by name or, with `*`, by prefix.
#[rustfmt::skip]
const LIBRARY: &[&str] = &[
    "llvm.*", "__*", "_Zn*", "_Zd*", "mem*", "str*", "stp*", "wcs*", "wmem*", "bcmp", "bcopy", "bzero",
    "ato*", "ffs*", "fls*", "isdigit", "isascii", "toascii", "printf", "fprintf", "sprintf", "snprintf",
    "vprintf", "vfprintf", "vsprintf", "vsnprintf", "iprintf", "fiprintf", "siprintf", "puts", "putc*",
    "fput*", "fwrite*", "free", "realloc*", "malloc", "calloc", "valloc", "aligned_alloc",
    "posix_memalign", "abs", "labs", "llabs", "nan*", "sin*", "cos*", "tan*", "asin*", "acos*", "atan*",
    "exp", "exp2*", "exp10*", "expf", "expl", "expm1*", "log", "logf", "logl", "log2*", "log10*",
    "log1p*", "logb*", "ilogb*", "pow", "powf", "powl", "sqrt*", "cbrt*", "cabs*", "erf*", "tgamma*",
    "fdim*", "fabs*", "fmin*", "fmax*", "fmod*", "remainder*", "remquo*", "ldexp*", "frexp*", "floor*",
    "ceil*", "round*", "rint*", "nearbyint*", "trunc*", "copysign*",
];

pub(crate) fn digest(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// Whether optimisers may know more about the function than its declaration says.
pub(super) fn is_foreign(call: &External) -> bool {
    let matches = |pattern: &&str| match pattern.strip_suffix('*') {
        Some(prefix) => call.name.starts_with(prefix.as_bytes()),
        None => call.name == pattern.as_bytes(),
    };
    let starts_alike = |pattern: &&&str| pattern.as_bytes().first() == call.name.first();
    LIBRARY.iter().filter(starts_alike).any(matches) && !call.name.ends_with(b"trap")
}

pub(super) fn arbitrary(machine: &Machine) -> Arbitrary {
    machine
        .arbitrary
        .clone()
        .expect("a machine that checks has arbitrary memory")
}

/// Whether the second module alone knows what a variable holds.
pub(super) fn is_hidden(machine: &Machine, id: ObjectId) -> bool {
    machine
        .arbitrary
        .as_ref()
        .is_some_and(|arbitrary| arbitrary.steady.hidden.contains(&id))
}

/// What a run has taken for granted about unknown functions.
#[derive(Default)]
pub(super) struct Assumptions {
    /// The queries of foreign functions, as digests of their arguments if those are defined.
    pub(super) foreign: Vec<Option<u64>>,
    /// Digests of each callee, and of what a call knows of it: its declaration, and its effects on
    /// memory.
    effects: Vec<(u64, u64)>,
    /// How each query has ended, by the digest of what it could see.
    pub(super) endings: HashMap<u64, Ending>,
    /// Whether the second run has made a query whose ending it could not look up.
    pub(super) has_new_query: bool,
    pub(super) convergent_calls: Vec<ConvergentCall>,
}

impl Assumptions {
    /// Whether this run, the second, has played the same functions in the same way as the first.
    pub(super) fn agree(&self, other: &Assumptions) -> bool {
        let is_within = |some: &Assumptions, all: &Assumptions| {
            some.foreign
                .iter()
                .all(|query| query.is_some() && all.foreign.contains(query))
                && some.effects.iter().all(|call| {
                    all.effects.contains(call) || all.effects.iter().all(|other| other.0 != call.0)
                })
        };
        let has_special_ending = other
            .endings
            .values()
            .any(|&ending| ending != Ending::Returns);
        is_within(self, other)
            && is_within(other, self)
            && !(self.has_new_query && has_special_ending)
    }
}

/// The attributes of the function and of each parameter, if the call is direct.
fn declared_attributes(call: &External) -> Vec<Vec<Attr>> {
    let (module, declared) = (
        call.caller.module,
        call.caller.call_attributes(call.inst)[1],
    );
    let sets = [declared.function]
        .into_iter()
        .chain(module.param_sets(declared.params).iter().copied());
    sets.map(|set| module.attrs(set).iter().map(|(kind, _)| kind).collect())
        .collect()
}

/// The result of a call, unless it is an event. The second run is given the assumptions of the
/// first.
pub(super) fn answer<'p>(
    machine: &mut Machine<'p>,
    call: &External<'_, 'p>,
    assumptions: &mut Assumptions,
    first_run: Option<&Assumptions>,
) -> Flow<Option<Lanes>> {
    match crate::libc::call(machine, call) {
        Ok(None) => {}
        Err(stop) if matches!(*stop, Stop::Unsupported(_)) => {}
        outcome => return outcome,
    }
    let (f, inst) = (call.caller, call.inst);
    if f.call_has(inst, Attr::Convergent) {
        machine.spend(
            machine
                .active_calls()
                .iter()
                .map(|(f, _)| f.block_count() as u64)
                .sum(),
        )?;
        assumptions
            .convergent_calls
            .push(ConvergentCall::new(machine, call));
    }
    if [Attr::AllocKind, Attr::AllocSize, Attr::ReturnsTwice]
        .iter()
        .any(|&kind| f.call_has(inst, kind))
        || (0..call.args.len()).any(|index| f.arg_has(inst, index, Attr::AllocAlign))
    {
        return unsupported("calls of allocators and of functions that return twice");
    }
    let memory = f.call_memory(inst);
    let effects = (
        digest(call.name),
        digest((memory, declared_attributes(call))),
    );
    assumptions
        .effects
        .extend((!assumptions.effects.contains(&effects)).then_some(effects));
    if memory.overall().writes() || f.call_has(inst, Attr::NoReturn) {
        return Ok(None);
    }
    if !is_foreign(call) {
        machine.hold_external_effects(memory)?;
    }
    let is_hard_to_play = memory.on(MemoryRegion::Other).reads() && machine.is_call_confined();
    if is_hard_to_play && first_run.is_none() {
        return unsupported("a call that only reads, and is promised not to read some memory");
    }
    let arguments = argument_digest(machine, call, memory.on(MemoryRegion::Argument).reads())?;
    let shared = if memory.on(MemoryRegion::Other).reads() {
        shared_digest(machine)?
    } else {
        Some(0)
    };
    if is_foreign(call) {
        assumptions
            .foreign
            .push(arguments.map(|arguments| digest((call.name, arguments))));
    }
    let Some(key) = arguments.zip(shared).map(|seen| digest((call.name, seen))) else {
        assumptions.has_new_query = true;
        return Ok(Some(machine.shapes.get(call.result)?.filled(Lane::POISON)));
    };
    let ending = match first_run.unwrap_or(assumptions).endings.get(&key) {
        Some(&ending) => ending,
        None if first_run.is_some() => {
            assumptions.has_new_query = true;
            Ending::Returns
        }
        None => Ending::choose(
            machine,
            call,
            None,
            &mut arbitrary(machine).random(("ending", key)),
        )?,
    };
    assumptions.endings.insert(key, ending);
    // The attributes of one call may be dropped, so only those of the callee shape the result.
    let promises = Promises::of_attributes(f.module, [f.value_attrs(inst.into())[1]]);
    let lanes = result(machine, call, key, &promises)?;
    ending.happen(machine, call, lanes).map(Some)
}

pub(super) fn returned_argument<'a>(call: &External<'a, '_>) -> Option<&'a Datum> {
    let index = (0..call.args.len())
        .find(|&index| call.caller.arg_has(call.inst, index, Attr::Returned))?;
    Some(&call.args[index])
}

/// A result that depends on `key` alone.
pub(super) fn result(
    machine: &mut Machine,
    call: &External,
    key: u64,
    promises: &Promises,
) -> Flow<Lanes> {
    let (f, arbitrary) = (call.caller, arbitrary(machine));
    match returned_argument(call) {
        Some(arg) if arg.ty == call.result => Ok(arg.lanes.clone()),
        Some(_) => unsupported("a returned argument of another type"),
        None if call.result.is_pointer()
            && f.value_attrs(call.inst.into())
                .iter()
                .any(|attrs| attrs.has(Attr::NoAlias)) =>
        {
            Ok(Lanes::from_elem(new_block(machine, call.result, key)?, 1))
        }
        None => {
            let mut source = Source::new(f.module, &arbitrary, arbitrary.random(key));
            // What is known of a foreign function is mostly that its result is small.
            source.is_tame |= is_foreign(call);
            Ok(source.value(&*machine.shapes.get(call.result)?, promises))
        }
    }
}

/// A heap block that an unknown function has made and filled.
pub(super) fn new_block(machine: &mut Machine, ty: Type, key: u64) -> Flow<Lane> {
    let block = machine.memory.allocate(
        Kind::Heap,
        OBJECT_BYTES,
        Align::from_log2(6),
        machine.address_bits(ty),
    )?;
    overwrite(machine, block, OBJECT_BYTES, key).map(|()| block)
}

/// Fills some memory with bytes that depend on `key` alone, as far as its object reaches.
pub(super) fn overwrite(machine: &mut Machine, start: Lane, size: u64, key: u64) -> Flow<()> {
    let id = start.object;
    machine.touch(id)?;
    let (arbitrary, object) = (arbitrary(machine), &mut machine.memory[id]);
    let Some(offset) = object.span(start.bits, 0).map(|span| span.start) else {
        return unsupported("a local object that has lost its start");
    };
    if arbitrary.may_change(id, object) {
        let end = object.cells.len().min(offset.saturating_add(size as usize));
        arbitrary.scribble(arbitrary.random(key), &mut object.cells[offset..end]);
        object.dirty = true;
        if let Some(types) = object.types.get_mut(offset..end) {
            types.fill(Default::default());
        }
        machine.forget_stored_pointers(id, offset..end);
    }
    Ok(())
}

/// Gives all shared memory that may change new contents.
pub(super) fn overwrite_shared(machine: &mut Machine) -> Flow<()> {
    if let Some(arbitrary) = &mut machine.arbitrary {
        arbitrary.epoch += 1;
        machine
            .memory
            .forget(|id, object| arbitrary.may_change(id, object));
    }
    machine.observe_shared_overwritten()
}

/// `None` if an argument is not defined, so that a refinement of it would give another digest.
fn argument_digest(machine: &mut Machine, call: &External, reads: bool) -> Flow<Option<u64>> {
    let mut sum = digest(if call.name.is_empty() {
        call.pointer.bits
    } else {
        0
    });
    for (index, arg) in call.args.iter().enumerate() {
        let reads = reads
            && !call
                .caller
                .arg_attrs(call.inst, index)
                .iter()
                .any(|attrs| attrs.has_any(&[Attr::ReadNone, Attr::WriteOnly]));
        for lane in &arg.lanes {
            let lane = machine.choose(*lane);
            let id = machine.memory.resolve(&lane);
            let object = &machine.memory[id];
            // A local copy of a constant may be replaced by the constant.
            let is_constant = id.is_known() && !arbitrary(machine).may_change(id, object);
            let address = if object.kind.has_open_address() || is_constant {
                0
            } else {
                lane.bits
            };
            let is_readable = object.life == Life::Alive && object.span(lane.bits, 1).is_some();
            let is_edge = object.kind.is_local() && !is_readable;
            let first = if reads && is_readable {
                machine.read_cells(&lane, 1, Align::ONE)?[0]
            } else {
                Cell::new(0)
            };
            if !lane.is_defined() || reads && is_edge || !is_plain(machine, &first) {
                return Ok(None);
            }
            sum = digest((sum, address, first.bits));
        }
    }
    Ok(Some(sum))
}

/// Whether every refinement of the byte is the same byte.
fn is_plain(machine: &Machine, cell: &Cell) -> bool {
    cell.is_defined() && !machine.memory[cell.object].kind.has_open_address()
}

/// The shared objects that the module has written, by id.
pub(super) fn written_shared(machine: &Machine) -> Vec<ObjectId> {
    let mut written: Vec<_> = machine
        .memory
        .touched
        .iter()
        .copied()
        .filter(|&id| machine.memory[id].dirty)
        .collect();
    written.sort_unstable();
    written
}

/// What an object would hold if the module had not written it.
pub(super) fn unwritten_cells(machine: &mut Machine, id: ObjectId) -> Flow<Vec<Cell>> {
    machine.spend(machine.memory[id].size / 64)?;
    let mut cells = vec![Cell::UNDEF; machine.memory[id].size as usize];
    machine.initial_cells(id, &mut cells).map(|()| cells)
}

/// A digest of how the module has changed shared memory; `None` if refinements of that would
/// differ.
fn shared_digest(machine: &mut Machine) -> Flow<Option<u64>> {
    let mut sum = arbitrary(machine).epoch;
    for id in written_shared(machine) {
        if is_hidden(machine, id) {
            continue;
        }
        for (offset, old) in unwritten_cells(machine, id)?.into_iter().enumerate() {
            let new = machine.memory[id].cells[offset];
            if new != old && !is_plain(machine, &new) {
                return Ok(None);
            }
            sum = if new.bits == old.bits {
                sum
            } else {
                digest((sum, id, offset, new.bits))
            };
        }
    }
    Ok(Some(sum))
}
