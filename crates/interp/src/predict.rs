//! Says what every allowed execution of a function leaves in the module's variables, so that machine
//! code can be held to it.

use planish_ir::{GlobalId, Program};

use crate::globals;
use crate::lane::{Lane, Lanes};
use crate::machine::{Exception, External, Machine, Role, World};
use crate::memory::{Memory, ObjectId};
use crate::stop::{Flow, unsupported};
use crate::version::Version;

/// How many bytes one run may have in use.
const RUN_BYTES: u64 = 4 << 20;

/// The state after a run that is defined.
pub struct Prediction {
    /// Those that are exported and not constant.
    pub variables: Vec<Variable>,
}

pub struct Variable {
    pub name: String,
    pub is_written: bool,
    pub bits: Vec<u8>,
    /// The bits that are the same in every execution, wherever the objects are.
    pub known: Vec<u8>,
}

/// The C functions that stay in memory, and a way to throw.
struct Library;

impl<'p> World<'p> for Library {
    fn call(&mut self, machine: &mut Machine<'p>, call: &External<'_, 'p>) -> Flow<Lanes> {
        if call.name == b"_Unwind_ForcedUnwind" {
            return machine.throw(Exception::FOREIGN);
        }
        match crate::libc::call(machine, call)? {
            Some(result) => Ok(result),
            None => unsupported(format!("@{}", call.name.escape_ascii())),
        }
    }
}

/// Calls `entry`, whose one parameter is an integer, with each number below `runs`. Each run starts
/// from the initial state, and gives a prediction or why there is none. A module without the
/// function has no runs.
pub fn predict(
    program: &Program,
    entry: &str,
    runs: u32,
    steps: u64,
) -> Vec<Result<Prediction, String>> {
    let module = &program.module;
    let Some(entry) = module
        .find_global(entry)
        .and_then(|id| program.function(id))
    else {
        return Vec::new();
    };
    if !matches!(module.signature(module.global(entry.id).value_type).params[..], [ty] if ty.is_int())
    {
        return Vec::new();
    }
    let [image] = globals::place([module], Memory::new(RUN_BYTES, false));
    let is_compared = |&id: &GlobalId| {
        let global = module.global(id);
        let is_variable = global.as_variable().is_some_and(|it| !it.constant);
        is_variable && !global.is_declaration() && !global.linkage.is_local()
    };
    let compared = module.globals().iter().copied().filter(is_compared);
    let compared: Vec<_> = compared.map(|id| (id, image.objects[id])).collect();
    let mut machine = Machine::new(Version::of(program), image, Role::Before);
    machine.has_open_globals = true;
    let run = |number: u32| {
        machine.reset(steps);
        let outcome = machine.run(entry.id, &[Lane::new(number.into())], &mut Library);
        let variables = outcome.and_then(|_| {
            let read = |&(id, object)| variable(&mut machine, id, object);
            compared.iter().map(read).collect()
        });
        match variables {
            Ok(variables) => Ok(Prediction { variables }),
            Err(stop) => Err(stop.to_string()),
        }
    };
    (0..runs).map(run).collect()
}

fn variable(machine: &mut Machine, id: GlobalId, object: ObjectId) -> Flow<Variable> {
    machine.touch(object)?;
    let object = &machine.memory[object];
    let known = object.cells.iter().map(|cell| match cell.object {
        ObjectId::NONE => !(cell.undef | cell.poison),
        _ => 0,
    });
    Ok(Variable {
        name: String::from_utf8_lossy(machine.module.global_name(id)).into(),
        is_written: object.dirty,
        bits: object.cells.iter().map(|cell| cell.bits).collect(),
        known: known.collect(),
    })
}
