//! The world of a program that is run: two output streams, and ways to end.

use std::io::Write;

use planish_ir::GlobalId;

use super::Call;
use super::format::Arguments;
use crate::lane::{Lane, Lanes};
use crate::machine::{External, Machine, World};
use crate::memory::Kind;
use crate::stop::{Flow, Stop, stop, undefined, unsupported};

const STDOUT: u128 = 1;
const STDERR: u128 = 2;

/// What stands for the `FILE` that an external variable points to.
pub(crate) fn stream_number(variable: &str) -> Option<u128> {
    match variable {
        "stdout" | "__stdoutp" => Some(STDOUT),
        "stderr" | "__stderrp" => Some(STDERR),
        _ => None,
    }
}

pub(crate) struct Console<'a> {
    pub(crate) output: &'a mut dyn Write,
    pub(crate) errors: &'a mut dyn Write,
    /// The functions to call at the end, last first, with their arguments.
    pub(crate) at_exit: Vec<(GlobalId, Lane)>,
}

type Builtin = (
    &'static str,
    &'static str,
    fn(&mut Console, &mut Call) -> Flow<Lane>,
);

static FUNCTIONS: &[Builtin] = &[
    ("printf", "ip.", |console, call| {
        listed(call, 0).and_then(|text| console.print(call, STDOUT, &text))
    }),
    ("vprintf", "ipp", |console, call| {
        in_list(call, 0).and_then(|text| console.print(call, STDOUT, &text))
    }),
    ("fprintf", "ipp.", |console, call| {
        listed(call, 1).and_then(|text| console.print(call, call.pointer(0).bits, &text))
    }),
    ("vfprintf", "ippp", |console, call| {
        in_list(call, 1).and_then(|text| console.print(call, call.pointer(0).bits, &text))
    }),
    ("sprintf", "ipp.", |_, call| {
        listed(call, 1).and_then(|text| to_buffer(call, u64::MAX, &text))
    }),
    ("vsprintf", "ippp", |_, call| {
        in_list(call, 1).and_then(|text| to_buffer(call, u64::MAX, &text))
    }),
    ("snprintf", "ipip.", |_, call| {
        listed(call, 2).and_then(|text| to_buffer(call, call.count(1)?, &text))
    }),
    ("vsnprintf", "ipipp", |_, call| {
        in_list(call, 2).and_then(|text| to_buffer(call, call.count(1)?, &text))
    }),
    ("puts", "ip", |console, call| {
        call.text(0)
            .and_then(|text| console.print(call, STDOUT, &[&text, &b"\n"[..]].concat()))
    }),
    ("fputs", "ipp", |console, call| {
        call.text(0)
            .and_then(|text| console.print(call, call.pointer(1).bits, &text))
    }),
    ("putchar", "ii", |console, call| console.put(call, STDOUT)),
    ("putc", "iip", |console, call| {
        console.put(call, call.pointer(1).bits)
    }),
    ("fputc", "iip", |console, call| {
        console.put(call, call.pointer(1).bits)
    }),
    ("fwrite", "ipiip", |console, call| console.write_items(call)),
    ("fflush", "ip", |console, call| {
        call.number(-i32::from(console.output.flush().is_err()))
    }),
    ("atexit", "ip", |console, call| {
        console.register(call, Lane::ZERO)
    }),
    ("__cxa_atexit", "ippp", |console, call| {
        console.register(call, call.pointer(1))
    }),
    ("exit", "vi", |_, call| {
        stop(Stop::Exit(call.signed(0)? as i32))
    }),
    ("_Exit", "vi", |console, call| console.exit_now(call)),
    ("_exit", "vi", |console, call| console.exit_now(call)),
    ("abort", "v", |_, _| {
        stop(Stop::Abort("the program aborts".into()))
    }),
    ("llvm.trap", "v", |_, _| {
        stop(Stop::Abort("the program traps".into()))
    }),
    ("__assert_fail", "vp.", |_, call| {
        stop(Stop::Abort(format!(
            "an assertion fails: {}",
            call.text(0)?.escape_ascii()
        )))
    }),
];

/// Formats the arguments that follow the format string.
fn listed(call: &mut Call, format: usize) -> Flow<Vec<u8>> {
    call.format(format, Arguments::Listed(&call.args[format + 1..]))
}

/// Formats the `va_list` that follows the format string.
fn in_list(call: &mut Call, format: usize) -> Flow<Vec<u8>> {
    let cursor = call.machine.list_cursor(&call.pointer(format + 1))?;
    call.format(format, Arguments::Cursor(cursor))
}

fn to_buffer(call: &mut Call, size: u64, text: &[u8]) -> Flow<Lane> {
    if let Some(room) = size.checked_sub(1) {
        call.write_text(
            &call.pointer(0),
            &text[..room.min(text.len() as u64) as usize],
        )?;
    }
    call.number(text.len())
}

impl Console<'_> {
    /// Gives the length of the text.
    fn print(&mut self, call: &Call, stream: u128, text: &[u8]) -> Flow<Lane> {
        let written = match stream {
            STDOUT => self.output.write_all(text),
            STDERR => self
                .output
                .flush()
                .and_then(|()| self.errors.write_all(text)),
            _ => return undefined("a stream is neither stdout nor stderr"),
        };
        match written {
            Ok(()) => call.number(text.len()),
            Err(cause) => stop(Stop::Abort(format!(
                "the program's output cannot be written: {cause}"
            ))),
        }
    }

    fn put(&mut self, call: &Call, stream: u128) -> Flow<Lane> {
        let byte = call.count(0)? as u8;
        self.print(call, stream, &[byte])
            .and_then(|_| call.number(byte))
    }

    fn write_items(&mut self, call: &mut Call) -> Flow<Lane> {
        let bytes = call.scan(
            &call.pointer(0),
            call.count(1)?.saturating_mul(call.count(2)?),
            |_| false,
        )?;
        self.print(call, call.pointer(3).bits, &bytes)?;
        call.number(if bytes.is_empty() { 0 } else { call.count(2)? })
    }

    fn register(&mut self, call: &mut Call, argument: Lane) -> Flow<Lane> {
        let memory = &mut call.machine.memory;
        let Kind::Function(Some(function)) = memory[memory.resolve(&call.args[0].first())].kind
        else {
            return undefined("an exit handler is not a function");
        };
        memory.charge(size_of::<Lane>() as u64)?;
        self.at_exit.push((function, argument));
        call.number(0)
    }

    fn exit_now(&mut self, call: &Call) -> Flow<Lane> {
        self.at_exit.clear();
        stop(Stop::Exit(call.signed(0)? as i32))
    }
}

impl<'p> World<'p> for Console<'_> {
    fn call(&mut self, machine: &mut Machine<'p>, external: &External<'_, 'p>) -> Flow<Lanes> {
        if external.is_assembly() {
            return unsupported("inline assembly");
        }
        if external.name.is_empty() {
            return undefined("a call through a pointer that is not to a function");
        }
        if let Some(result) = super::call(machine, external)? {
            return Ok(result);
        }
        let (mut call, name) = (Call::new(machine, external), external.name.escape_ascii());
        match FUNCTIONS
            .iter()
            .find(|entry| entry.0.as_bytes() == external.name)
        {
            Some(&(_, prototype, run)) if call.fits(prototype) => {
                run(self, &mut call).map(|lane| call.returned(lane))
            }
            _ => unsupported(format!("the external function @{name}")),
        }
    }
}
