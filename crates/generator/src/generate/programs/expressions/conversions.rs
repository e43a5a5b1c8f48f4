//! Operations that give a value of another type.

use super::Writer;
use super::numbers::{Element, Type};

fn cast(w: &mut Writer, opcode: &str, from: Type, to: Type, depth: u32) -> Option<String> {
    let value = w.operand(from, depth);
    Some(w.define(format_args!("{opcode} {from} {value} to {to}")))
}

pub(super) fn resizing(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    let from = ty.of(if ty.is_float() {
        Element::random_float(w.choices)
    } else if w.choices.one_in(6) {
        Element::Int(1)
    } else {
        Element::random_int(w.choices)
    });
    let opcode = match (ty.is_float(), from.width() < ty.width()) {
        _ if from.width() == ty.width() => return None,
        (true, true) => "fpext",
        (true, false) => "fptrunc",
        (false, true) => w.choices.pick(&["zext", "sext"]),
        (false, false) => "trunc",
    };
    cast(w, opcode, from, ty, depth)
}

pub(super) fn between_integer_and_float(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    if ty.is_float() {
        let from = ty.of(Element::random_int(w.choices));
        let opcode = w.choices.pick(&["sitofp", "uitofp"]);
        return cast(w, opcode, from, ty, depth);
    }
    let from = ty.of(Element::random_float(w.choices));
    let name = match w.choices.below(5) {
        0 if matches!(ty.width(), 32 | 64) => w.choices.pick(&["lrint", "llrint", "lround"]),
        1 | 2 => w.choices.pick(&["fptosi.sat", "fptoui.sat"]),
        _ => {
            let opcode = w.choices.pick(&["fptosi", "fptoui"]);
            return cast(w, opcode, from, ty, depth);
        }
    };
    let value = w.operand(from, depth);
    Some(w.define(format_args!("call {ty} @llvm.{name}({from} {value})")))
}

pub(super) fn bitcast(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    let element = match w.choices.below(4) {
        0 if ty.bits() <= 320 => Element::Int(ty.bits()),
        1 if ty.bits() <= 64 => Element::Int(1),
        _ => Element::random(w.choices),
    };
    let count = ty.bits() / element.width();
    let is_scalar = count == 1 && !w.choices.one_in(4);
    let from = ty.of(element).with_lanes(if is_scalar { 0 } else { count });
    if count == 0 || count > 128 || from.bits() != ty.bits() || from == ty {
        return None;
    }
    cast(w, "bitcast", from, ty, depth)
}
