//! The C functions that are built in. They work on the machine's memory and never call the host.
//!
//! A function is recognised by its name and its prototype. [`call`] has those whose effects stay in
//! memory, which the checker runs too; [`Console`] adds output and the end of the program.

mod console;
mod format;
mod heap;
mod maths;
mod strings;

pub(crate) use console::{Console, stream_number};

use planish_ir::{Align, Code, MemoryEffects, Type};

use crate::lane::{Datum, Lane, Lanes};
use crate::machine::{External, Machine};
use crate::memory::Cell;
use crate::stop::Flow;

/// A call of a C function.
pub(crate) struct Call<'a, 'p> {
    machine: &'a mut Machine<'p>,
    args: &'a [Datum],
    result: Type,
    /// What the attributes let the function do.
    memory: MemoryEffects,
}

/// A name, a prototype and what the function does. The prototype has a letter for the result and
/// each parameter: `v`oid, `p`ointer, `i`nteger, or `.` for any more.
type Builtin = (&'static str, &'static str, fn(&mut Call) -> Flow<Lane>);

/// The result of a function, or `None` if it is not built in.
pub(crate) fn call(machine: &mut Machine, external: &External) -> Flow<Option<Lanes>> {
    let &External {
        name,
        args,
        caller,
        inst,
        ..
    } = external;
    let mut call = Call::new(machine, external);
    let is_named =
        |entry: &&Builtin| entry.0.as_bytes().first() == name.first() && entry.0.as_bytes() == name;
    match heap::FUNCTIONS
        .iter()
        .chain(strings::FUNCTIONS)
        .find(is_named)
    {
        Some(&(_, prototype, run)) if call.fits(prototype) => {
            if let Some(poison) = args.iter().map(Datum::first).find(|arg| arg.poison) {
                poison.defined("an argument of a C function")?;
            }
            run(&mut call).map(|lane| Some(call.returned(lane)))
        }
        _ => maths::call(&mut call, name, caller.op(inst).flags),
    }
}

impl<'a, 'p> Call<'a, 'p> {
    fn new(machine: &'a mut Machine<'p>, external: &External<'a, '_>) -> Call<'a, 'p> {
        let memory = external.caller.call_memory(external.inst);
        Call {
            machine,
            args: external.args,
            result: external.result,
            memory,
        }
    }

    fn fits(&self, prototype: &str) -> bool {
        let letter = |ty: Type| match ty {
            Type::VOID => b'v',
            _ if ty.is_pointer() => b'p',
            _ if matches!(ty.int_width(), Some(16..=64)) => b'i',
            _ => b'?',
        };
        let fixed = prototype.trim_end_matches('.');
        let given = std::iter::once(self.result)
            .chain(self.args.iter().map(|arg| arg.ty))
            .map(letter);
        given
            .take(if fixed == prototype {
                usize::MAX
            } else {
                fixed.len()
            })
            .eq(fixed.bytes())
    }

    fn returned(&self, lane: Lane) -> Lanes {
        Lanes::from_elem(lane, usize::from(self.result != Type::VOID))
    }

    fn pointer(&self, index: usize) -> Lane {
        self.args[index].first()
    }

    fn count(&self, index: usize) -> Flow<u64> {
        self.args[index].count("an argument of a C function")
    }

    fn signed(&self, index: usize) -> Flow<i128> {
        Ok(planish_ir::Int::new(
            self.args[index].ty.int_width().unwrap_or(64),
            self.count(index)?.into(),
        )
        .signed())
    }

    /// A number as the result.
    fn number(&self, value: impl TryInto<i128>) -> Flow<Lane> {
        Ok(Lane::int(self.result, value.try_into().unwrap_or(0)))
    }

    fn byte(&mut self, pointer: &Lane, offset: u64) -> Flow<u8> {
        self.machine.spend(1)?;
        let lanes = self
            .machine
            .load(&pointer.advanced(offset), Type::I8, Align::ONE)?;
        Ok(lanes[0].defined("a byte that a C function reads")? as u8)
    }

    /// The bytes before the first that `ends` picks, or `limit` of them.
    fn scan(&mut self, pointer: &Lane, limit: u64, ends: impl Fn(u8) -> bool) -> Flow<Vec<u8>> {
        let mut bytes = Vec::new();
        for offset in 0..limit {
            match self.byte(pointer, offset)? {
                byte if ends(byte) => break,
                byte => bytes.push(byte),
            }
        }
        Ok(bytes)
    }

    /// The string that an argument points to, without its zero.
    fn text(&mut self, index: usize) -> Flow<Vec<u8>> {
        self.scan(&self.pointer(index), u64::MAX, |byte| byte == 0)
    }

    /// Writes a string and its zero.
    fn write_text(&mut self, pointer: &Lane, text: &[u8]) -> Flow<()> {
        let cells = self
            .machine
            .cells_mut(pointer, text.len() as u64 + 1, Align::ONE)?;
        cells
            .iter_mut()
            .zip(text.iter().chain(&[0]))
            .for_each(|(cell, &byte)| *cell = Cell::new(byte));
        Ok(())
    }
}
