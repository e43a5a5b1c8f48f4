//! Puts values, memory and counterexamples into words.

use planish_fold::float::Float;
use planish_ir::{FunctionRef, Int};

use super::endings::Ending;
use super::inputs::Inputs;
use super::record::{Event, Trace};
use crate::lane::{Datum, Lane};
use crate::machine::Machine;
use crate::memory::{Cell, Kind, ObjectId};
use crate::shape::{Part, Shapes};

/// How many lanes of a value, bytes of memory and calls of a run are shown.
const LANES: usize = 32;
const BYTES: usize = 8;
const CALLS: usize = 6;

pub(super) fn object(machine: &Machine, id: ObjectId) -> String {
    let kind = match machine.memory[id].kind {
        Kind::Variable(Some(global)) | Kind::Function(Some(global)) => {
            return format!("@{}", machine.module.display_name(global));
        }
        Kind::Blocks => return "blocks".into(),
        Kind::Stack => "stack",
        Kind::Heap => "heap",
        _ => "object",
    };
    format!("{kind}{}", id.number())
}

fn lane(machine: &Machine, part: &Part, lane: &Lane) -> String {
    match part.ty.float_kind() {
        _ if lane.poison => "poison".into(),
        _ if lane.undef == Lane::undef(part.width).undef => "undef".into(),
        _ if lane.undef != 0 => format!("{:#x} with the bits {:#x} undef", lane.bits, lane.undef),
        Some(kind) => format!(
            "{:?} ({:#x})",
            Float {
                kind,
                bits: lane.bits
            }
            .to_f64(),
            lane.bits
        ),
        None if lane.object.is_known() => {
            let offset =
                (lane.bits as u64).wrapping_sub(machine.memory[lane.object].address) as i64;
            format!(
                "{}{offset:+} ({:#x})",
                object(machine, lane.object),
                lane.bits
            )
        }
        None if part.ty.is_pointer() && lane.bits == 0 => "null".into(),
        None if part.ty.is_pointer() || part.ty.int_width() != Some(part.width) => {
            format!("{:#x}", lane.bits)
        }
        None if part.width == 1 => (lane.bits == 1).to_string(),
        None => Int::new(part.width, lane.bits).signed().to_string(),
    }
}

fn list(items: impl ExactSizeIterator<Item = String>, most: usize, separator: &str) -> String {
    let more = (items.len() > most).then(|| "...".to_string());
    items
        .take(most)
        .chain(more)
        .collect::<Vec<_>>()
        .join(separator)
}

pub(super) fn value(machine: &Machine, value: &Datum) -> String {
    let Ok(shape) = Shapes::new(machine.module, machine.shapes.vscale).get(value.ty) else {
        return "?".into();
    };
    let lanes = list(
        shape
            .parts
            .iter()
            .zip(&value.lanes)
            .map(|(part, value)| lane(machine, part, value)),
        LANES,
        ", ",
    );
    if value.lanes.len() == 1 {
        lanes
    } else {
        format!("<{lanes}>")
    }
}

pub(super) fn bytes(cells: &[Cell]) -> String {
    let byte = |cell: &Cell| match cell {
        Cell { poison: 1.., .. } => "poison".into(),
        Cell { undef: 1.., .. } => "undef".into(),
        _ => format!("{:02x}", cell.bits),
    };
    format!("[{}]", list(cells.iter().take(BYTES).map(byte), BYTES, " "))
}

pub(super) fn call(machine: &Machine, name: &[u8], args: &[Datum]) -> String {
    let name = if name.is_empty() {
        "a pointer".into()
    } else {
        format!("@{}", name.escape_ascii())
    };
    format!(
        "{name}({})",
        list(args.iter().map(|arg| value(machine, arg)), LANES, ", ")
    )
}

pub(super) fn event(machine: &Machine, event: &Event) -> String {
    call(machine, event.name, &event.args)
}

pub(super) fn counterexample(
    before: &Machine,
    f: FunctionRef,
    inputs: &Inputs,
    trace: &Trace,
    cause: &str,
) -> String {
    let mut unnamed = 0..;
    let argument = |(param, arg): (_, &Datum)| match f.inst_name(param) {
        [] => format!("%{} = {}", unnamed.next().unwrap_or(0), value(before, arg)),
        name => format!("%{} = {}", name.escape_ascii(), value(before, arg)),
    };
    let arguments = list(f.params().zip(&inputs.args).map(argument), LANES, ", ");
    let outcome = |call: &Event| match call.ending {
        Ending::Returns if call.result.lanes.is_empty() => event(before, call),
        Ending::Returns => format!("{} = {}", event(before, call), value(before, &call.result)),
        Ending::Jumps(_) => format!("{} calls longjmp", event(before, call)),
        Ending::Unwinds(_) => format!("{} unwinds", event(before, call)),
        Ending::Never => format!("{} does not return", event(before, call)),
    };
    let mut text = format!(
        "{cause}\n  input: {}",
        if arguments.is_empty() {
            "no arguments"
        } else {
            &arguments
        }
    );
    if !trace.events.is_empty() {
        text += &format!(
            "\n  calls: {}",
            list(trace.events.iter().map(outcome), CALLS, "; ")
        );
    }
    text
}
