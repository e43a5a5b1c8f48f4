//! How a call of an unknown function ends, and what else it may do that promises rule out.

use fastrand::Rng;
use planish_ir::{Attr, Code, MemoryRegion, Opcode};
use smallvec::SmallVec;

use super::arbitrary::Temper;
use super::unknown;
use crate::lane::Lanes;
use crate::machine::{Exception, External, Machine};
use crate::stop::{Flow, Stop, stop, undefined};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Returns,
    Unwinds(Exception),
    /// It calls `longjmp` for the jump target with this index.
    Jumps(usize),
    Never,
}

impl Ending {
    /// One that the attributes of the call, and of the calls around it, allow. `buffer_in_reach` is
    /// the newest jump target that the callee could have been told of.
    pub(super) fn choose(
        machine: &mut Machine,
        call: &External,
        buffer_in_reach: Option<usize>,
        random: &mut Rng,
    ) -> Flow<Ending> {
        let (f, inst) = (call.caller, call.inst);
        let never_returns = f.call_has(inst, Attr::NoReturn);
        let is_unruly = unknown::arbitrary(machine).temper() == Temper::Unruly;
        if !unknown::is_foreign(call) {
            let is_expected = f.opcode(inst) == Opcode::Invoke || never_returns;
            if is_expected && random.u8(..3) == 0 || is_unruly && random.u8(..5) == 0 {
                let exception = random
                    .choice(machine.interesting_exceptions()?)
                    .unwrap_or(Exception::FOREIGN);
                if machine.may_throw(exception)? {
                    return Ok(Ending::Unwinds(exception));
                }
            }
            if may_not_return(machine, call) {
                if let Some(target) = buffer_in_reach.filter(|_| random.u8(..3) == 0) {
                    return Ok(Ending::Jumps(target));
                }
                if is_unruly && random.u8(..5) == 0 {
                    return Ok(Ending::Never);
                }
            }
        }
        Ok(if never_returns {
            Ending::Never
        } else {
            Ending::Returns
        })
    }

    /// Ends the call in this way.
    pub(super) fn happen(
        self,
        machine: &mut Machine,
        call: &External,
        result: Lanes,
    ) -> Flow<Lanes> {
        let promises_return = call.caller.call_has(call.inst, Attr::WillReturn);
        match self {
            Ending::Returns => Ok(result),
            Ending::Unwinds(exception) => machine.throw(exception),
            Ending::Jumps(target) if !promises_return => stop(Stop::LongJump { target, value: 1 }),
            Ending::Never if !promises_return && !machine.is_promised(Attr::WillReturn) => {
                stop(Stop::Halt)
            }
            Ending::Jumps(_) | Ending::Never => {
                undefined("a call does not return, in spite of willreturn")
            }
        }
    }
}

pub(super) fn may_not_return(machine: &Machine, call: &External) -> bool {
    !call.caller.call_has(call.inst, Attr::WillReturn) && !machine.is_promised(Attr::WillReturn)
}

/// The attributes that an unknown function may break, as far as its own declaration goes.
fn not_declared(machine: &Machine, call: &External) -> SmallVec<[Attr; 4]> {
    let (f, module) = (call.caller, machine.module);
    let declared = module.attrs(f.call_attributes(call.inst)[1].function);
    let memory = f.call_memory(call.inst);
    // A call back into the module starts at a function that the callee can name.
    let can_be_named = machine
        .outermost_function()
        .is_some_and(|id| !module.global(id).linkage.is_local());
    let can_call_back =
        can_be_named && !f.call_has(call.inst, Attr::NoCallback) && !call.is_assembly();
    let can_free = memory.on(MemoryRegion::Other).writes();
    let is_open = |kind: &Attr| match kind {
        _ if declared.has(*kind) => false,
        Attr::NoRecurse => can_call_back,
        Attr::NoFree => can_free,
        _ => true,
    };
    [
        Attr::WillReturn,
        Attr::NoRecurse,
        Attr::NoFree,
        Attr::NoSync,
    ]
    .into_iter()
    .filter(is_open)
    .collect()
}

fn is_promised(machine: &Machine, call: &External, kind: Attr) -> bool {
    call.caller.call_has(call.inst, kind) || machine.is_promised(kind)
}

/// The attributes that a call in the first run is free to break: nothing around it has them.
pub(super) fn liberties(machine: &Machine, call: &External) -> SmallVec<[Attr; 4]> {
    let mut open = not_declared(machine, call);
    open.retain(|kind| !is_promised(machine, call, *kind) && !unknown::is_foreign(call));
    open
}

/// One of those that the same call in the second run is promised to keep, with nothing to show for
/// it.
pub(super) fn unfounded_promise(
    machine: &Machine,
    call: &External,
    liberties: &[Attr],
) -> Option<Attr> {
    let mut open = not_declared(machine, call).into_iter();
    open.find(|kind| liberties.contains(kind) && is_promised(machine, call, *kind))
}
