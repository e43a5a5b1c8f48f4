//! Runs a program: its constructors, its entry function, and its exit handlers.

use std::io::Write;

use planish_ir::{Align, Fault, GlobalId, Module, Origin, Program, Type};

use crate::arguments::{self, Argument, Arguments};
use crate::globals;
use crate::lane::Lane;
use crate::libc::Console;
use crate::machine::{Machine, Role};
use crate::memory::{Cell, Kind, Memory};
use crate::stop::{Flow, Stop, unsupported};
use crate::version::Version;

pub struct RunOptions<'a> {
    pub entry: &'a str,
    /// All of `argv`, with the program's name.
    pub arguments: &'a [Vec<u8>],
    pub steps: u64,
    /// How many bytes the program may have in use.
    pub memory: u64,
}

/// The program's exit status. A fault is undefined behaviour, a limit, or something not modelled.
pub fn run(
    program: &Program,
    options: &RunOptions,
    output: &mut dyn Write,
    errors: &mut dyn Write,
) -> Result<i32, Fault> {
    let module = &program.module;
    let Some(entry) = module
        .find_global(options.entry)
        .and_then(|id| program.function(id))
    else {
        return Err(Fault::new(
            Origin::UNKNOWN,
            format!("the module does not define @{}", options.entry),
        ));
    };
    let words = options.arguments.get(1..).unwrap_or_default();
    let arguments =
        arguments::of(entry, words).map_err(|cause| Fault::new(Origin::UNKNOWN, cause))?;
    let [image] = globals::place([module], Memory::new(options.memory, true));
    let mut machine = Machine::new(Version::of(program), image, Role::Program);
    machine.steps_left = options.steps;
    machine.set_vscale(crate::check::vscales(entry)[0]);
    let destructors = listed_functions(module, "llvm.global_dtors");
    let mut console = Console {
        output,
        errors,
        at_exit: destructors.map(|function| (function, Lane::ZERO)).collect(),
    };
    let mut outcome = start(
        &mut machine,
        &mut console,
        entry.id,
        arguments,
        options.arguments,
    );
    loop {
        let status = match outcome {
            Ok(status) => status,
            Err(stop) => match *stop {
                Stop::Exit(status) => status,
                stop => return Err(Fault::new(Origin::UNKNOWN, machine.explain(&stop))),
            },
        };
        let Some((handler, argument)) = console.at_exit.pop() else {
            return Ok(status);
        };
        outcome = call(&mut machine, &mut console, handler, &[argument]).map(|_| status);
    }
}

/// The functions of `llvm.global_ctors` or `llvm.global_dtors`, by rising priority.
fn listed_functions(module: &Module, list: &str) -> impl Iterator<Item = GlobalId> + use<> {
    let array = module
        .find_global(list)
        .and_then(|list| module.global(list).as_variable()?.initializer);
    let entries = array
        .and_then(|array| module.as_constant(array))
        .map_or(&[][..], |array| array.operands());
    let entry = |&entry| {
        Some((
            module.as_u64(module.member(entry, 0)?)?,
            module.member(entry, 1)?.as_global()?,
        ))
    };
    let mut functions: Vec<_> = entries.iter().filter_map(entry).collect();
    functions.sort_by_key(|function| function.0);
    functions.into_iter().map(|function| function.1)
}

fn start(
    machine: &mut Machine,
    console: &mut Console,
    entry: GlobalId,
    arguments: Arguments,
    argv: &[Vec<u8>],
) -> Flow<i32> {
    for constructor in listed_functions(machine.module, "llvm.global_ctors") {
        call(machine, console, constructor, &[])?;
    }
    let result = match arguments {
        Arguments::OfMain => {
            let args = [
                Lane::new(argv.len() as u128),
                string_list(machine, argv)?,
                string_list(machine, &[])?,
            ];
            call(machine, console, entry, &args)?
        }
        Arguments::Each(arguments) => {
            let lane = |argument| match argument {
                Argument::Bits(bits) => Ok(Lane::new(bits)),
                Argument::Text(text) => c_string(machine, text),
            };
            let args = arguments
                .into_iter()
                .map(lane)
                .collect::<Flow<Vec<Lane>>>()?;
            machine.run(entry, &args, console)?.first().copied()
        }
    };
    let returns_integer = machine
        .module
        .signature(machine.module.global(entry).value_type)
        .result
        .is_int();
    match result {
        Some(status) if returns_integer => Ok(status.defined("the exit status")? as i32),
        _ => Ok(0),
    }
}

/// Calls a function with as many of `args` as it has parameters.
fn call(
    machine: &mut Machine,
    console: &mut Console,
    function: GlobalId,
    args: &[Lane],
) -> Flow<Option<Lane>> {
    let params = &machine
        .module
        .signature(machine.module.global(function).value_type)
        .params;
    let is_word = |ty: &Type| ty.is_pointer() || matches!(ty.int_width(), Some(16..=64));
    if params.len() > args.len() || !params.iter().all(is_word) {
        return unsupported(format!(
            "starting @{} with its parameters",
            machine.module.display_name(function)
        ));
    }
    Ok(machine
        .run(function, &args[..params.len()], console)?
        .first()
        .copied())
}

fn c_string(machine: &mut Machine, text: &[u8]) -> Flow<Lane> {
    let (size, bits) = (text.len() as u64 + 1, machine.pointer_bits(Type::PTR));
    let copy = machine
        .memory
        .allocate(Kind::Stack, size, Align::ONE, bits)?;
    let cells = machine.cells_mut(&copy, size, Align::ONE)?;
    cells
        .iter_mut()
        .zip(text.iter().chain(&[0]))
        .for_each(|(cell, &byte)| *cell = Cell::new(byte));
    Ok(copy)
}

/// An array of C strings that ends in null.
fn string_list(machine: &mut Machine, strings: &[Vec<u8>]) -> Flow<Lane> {
    let (word, bits) = (
        machine.module.alloc_size(Type::PTR),
        machine.address_bits(Type::PTR),
    );
    let list = machine.memory.allocate(
        Kind::Stack,
        word * (strings.len() as u64 + 1),
        Align::from_log2(4),
        bits,
    )?;
    for (index, string) in strings.iter().enumerate() {
        let copy = c_string(machine, string)?;
        machine.store(
            &list.advanced(word * index as u64),
            Type::PTR,
            &[copy],
            Align::ONE,
        )?;
    }
    machine.store(
        &list.advanced(word * strings.len() as u64),
        Type::PTR,
        &[Lane::ZERO],
        Align::ONE,
    )?;
    Ok(list)
}
