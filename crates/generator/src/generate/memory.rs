//! Statements on memory. Each pointer knows its room and its alignment, so accesses stay in bounds.

use super::arithmetic::{self, ORDERS};
use super::builder::{Builder, MERGED_ROOM, Value};
use super::types::Type;

fn pointer_to(name: &str, room: u32, align: u32) -> Value {
    Value { room, align, ..Value::new(Type::POINTER, name) }
}

/// The variables that may be written.
pub(super) fn globals() -> [Value; 3] {
    [pointer_to("@flag", 4, 4), pointer_to("@own", 32, 4), pointer_to("@bytes", 128, 16)]
}

/// A pointer that reaches as many bytes.
pub(super) fn pointer(f: &mut Builder, room: u32) -> Value {
    f.find(|value| value.ty == Type::POINTER && value.room >= room)
        .unwrap_or_else(|| pointer_to("@bytes", 128, 16))
}

fn source(f: &mut Builder, room: u32) -> Value {
    if room <= 32 && f.choices.one_in(10) { pointer_to("@table", 32, 4) } else { pointer(f, room) }
}

fn gep_flags(f: &mut Builder) -> &'static str {
    f.choices.pick(&["inbounds ", "inbounds ", "", "inbounds nuw ", "nusw ", "nuw "])
}

fn aligned_after(align: u32, offset: u32) -> u32 {
    1 << (align | offset).trailing_zeros()
}

/// `base`, or an address a constant way after it that still reaches `room` bytes.
fn moved(f: &mut Builder, base: Value, room: u32) -> Value {
    let stride = f.choices.pick(&[room.next_power_of_two().min(8), 4, 1]);
    let count = f.choices.below(((base.room - room) / stride).min(4) + 1);
    if count == 0 {
        return base;
    }
    let (flags, offset) = (gep_flags(f), count * stride);
    let text = format!("getelementptr {flags}i{}, {base}, i64 {count}", stride * 8);
    Value {
        room: base.room - offset,
        align: aligned_after(base.align, offset),
        ..f.hidden(Type::POINTER, text)
    }
}

/// An address after `base` by a number that is known only at run time, or `base` if there is no room.
fn indexed(f: &mut Builder, base: Value, room: u32) -> Value {
    let (stride, extra) = (f.choices.pick(&[4, 1, 2, 8]), f.choices.pick(&[0, 0, 1, 2]));
    let fits = |limit: u32| limit > 0 && (limit - 1 + extra) * stride + room <= base.room;
    let is_wide = |ty: Type| ty.is_scalar_int() && ty.width() >= 8;
    let known = f.find(|value| is_wide(value.ty) && fits(value.room));
    let Some(mut index) = known.or_else(|| {
        let (ty, limit) = (f.some_type(is_wide)?, [4, 2].into_iter().find(|&limit| fits(limit))?);
        Some(arithmetic::below(f, ty, limit))
    }) else {
        return base;
    };
    let room = base.room - (index.room - 1 + extra) * stride;
    if extra > 0 {
        let flags = f.choices.pick(&["nsw ", "", "nuw ", "nuw nsw "]);
        index = f.hidden(index.ty, format_args!("add {flags}{index}, {extra}"));
    }
    if index.ty.width() < 64 && f.choices.one_in(2) {
        let opcode = f.choices.pick(&["sext", "zext"]);
        index = f.hidden(Type::int(64), format_args!("{opcode} {index} to i64"));
    }
    let text = match (gep_flags(f), stride * 8) {
        (flags, width) if f.choices.one_in(3) => {
            format!("getelementptr {flags}[4 x i{width}], {base}, i64 0, {index}")
        }
        (flags, width) => format!("getelementptr {flags}i{width}, {base}, {index}"),
    };
    Value { room, align: aligned_after(base.align, stride), ..f.hidden(Type::POINTER, text) }
}

/// An address at or after `base` that reaches `room` bytes. Later statements may use it.
fn within(f: &mut Builder, base: Value, room: u32) -> Value {
    let address = match f.choices.below(6) {
        ..=2 => return base,
        3 | 4 => moved(f, base.clone(), room),
        _ => indexed(f, base.clone(), room),
    };
    if address == base || base.text == "@table" { address } else { f.offer(address) }
}

pub(super) fn address(f: &mut Builder) {
    let base = pointer(f, MERGED_ROOM);
    if f.choices.one_in(2) {
        within(f, base, MERGED_ROOM);
    } else {
        let (condition, other) = (f.condition(0), pointer(f, MERGED_ROOM));
        let chosen = f.hidden(Type::POINTER, format_args!("select {condition}, {base}, {other}"));
        f.offer(Value { room: base.room.min(other.room), align: base.align.min(other.align), ..chosen });
    }
}

/// What follows the address of an access.
fn access_notes(f: &mut Builder, ty: Type, address: &Value) -> String {
    let align = address.align.min(f.choices.pick(&[ty.bytes().next_power_of_two(), 1, 16]));
    let tag = match ty.bytes() {
        _ if !f.module.has_type_tags || f.choices.one_in(4) => "",
        1 => ", !tbaa !5",
        2 | 4 => ", !tbaa !6",
        _ => ", !tbaa !7",
    };
    format!(", align {align}{tag}")
}

pub(super) fn load(f: &mut Builder) {
    let ty = f.any_type();
    let base = source(f, ty.bytes());
    let address = within(f, base, ty.bytes());
    let (volatile, mut notes) = (f.choices.maybe(24, "volatile "), access_notes(f, ty, &address));
    notes += f.choices.maybe(4 * f.module.flag_odds, ", !noundef !0");
    if ty.is_scalar_int() && ty.width() >= 8 && f.choices.one_in(4 * f.module.flag_odds) {
        notes += &format!(", !range !{{{ty} {}, {ty} 100}}", f.choices.pick(&[0, 1, -8]));
    }
    let text = format!("load {volatile}{ty}, {address}{notes}");
    if ty == Type::POINTER {
        // Such a pointer may be any bytes, so nothing is accessed through it.
        let loaded = f.hidden(ty, text);
        return store_value(f, &loaded);
    }
    f.define(ty, text);
}

fn store_value(f: &mut Builder, value: &Value) {
    let base = pointer(f, value.ty.bytes());
    let address = within(f, base, value.ty.bytes());
    let (volatile, notes) = (f.choices.maybe(24, "volatile "), access_notes(f, value.ty, &address));
    f.effect(format!("store {volatile}{value}, {address}{notes}"));
}

pub(super) fn store(f: &mut Builder) {
    let ty = f.any_type();
    let value = f.existing(ty, 4);
    store_value(f, &value);
}

/// Fills, copies or reads an element of an array, as the body of a counted loop would.
pub(super) fn element(f: &mut Builder) {
    let is_index =
        |value: &Value| value.ty.is_scalar_int() && value.ty.width() >= 8 && (1..=8).contains(&value.room);
    let Some(index) = f.scope.iter().rfind(|value| is_index(value)).cloned() else { return };
    let ty = Type::int(f.choices.pick(&[8, 32, 16]));
    let [to, from] = [0, 1].map(|_| {
        let (base, flags) = (pointer(f, index.room * ty.bytes()), gep_flags(f));
        f.hidden(Type::POINTER, format_args!("getelementptr {flags}{ty}, {base}, {index}"))
    });
    let value = match f.choices.below(4) {
        0 => Value::new(ty, ty.number(f.choices.pick(&[0, -1]))),
        1 => f.existing(ty, 2),
        2 => return drop(f.define(ty, format!("load {ty}, {from}, align 1"))),
        _ => f.hidden(ty, format_args!("load {ty}, {from}, align 1")),
    };
    f.line(format_args!("store {value}, {to}, align 1"));
}

/// A pointer that has been in another address space.
pub(super) fn cast_and_back(f: &mut Builder) {
    let (base, there) = (pointer(f, MERGED_ROOM), f.fresh(Type::POINTER).text);
    f.line(format_args!("{there} = addrspacecast {base} to ptr addrspace(1)"));
    let back = f.hidden(Type::POINTER, format_args!("addrspacecast ptr addrspace(1) {there} to ptr"));
    f.offer(Value { text: back.text, ..base });
}

pub(super) fn declare_variables(f: &mut Builder) {
    for _ in 0..f.choices.below(4) {
        let ty = f.choices.pick(&f.module.types);
        let (slot, value) = (f.alloca(ty, 16), f.existing(ty, 2));
        f.record("declare", &slot);
        if !f.choices.one_in(8) {
            f.line(format_args!("store {value}, {slot}, align 1"));
        }
        f.variables.push((ty, slot.text));
    }
}

/// Reads or writes a slot that can be promoted.
pub(super) fn variable(f: &mut Builder) {
    let Some((ty, slot)) = f.choices.recent(&f.variables) else { return };
    if f.choices.one_in(2) {
        let value = f.existing(ty, 4);
        f.effect(format!("store {value}, ptr {slot}, align 1"));
    } else {
        f.define(ty, format!("load {ty}, ptr {slot}, align 1"));
    }
}

/// A new stack slot or heap block, which lasts for a few statements or to the end.
pub(super) fn object(f: &mut Builder) {
    let (ty, room) = f.choices.pick(&[
        ("[32 x i8]", 32),
        ("[4 x i32]", 16),
        ("{ i32, i16, i16, i64 }", 16),
        ("<4 x i32>", 16),
        ("[2 x { i64, <2 x float> }]", 32),
        ("i64", 8),
        ("i32", 4),
    ]);
    let (align, kind, start) = (f.choices.pick(&[8, 16, 4, 1]), f.choices.below(8), f.scope.len());
    let slot = if kind == 7 { heap_block(f, room) } else { f.alloca(ty, align) };
    let slot = f.offer(Value { room, ..slot });
    if (5..7).contains(&kind) {
        f.line(format_args!("call void @llvm.lifetime.start.p0({slot})"));
    }
    match f.choices.below(8) {
        ..=2 => fill(f, &slot, &room.to_string()),
        3..=6 => {
            let from = f.find(|value| value.ty == Type::POINTER && value.room >= room && *value != slot);
            copy(f, "memcpy", &slot, &from.unwrap_or_else(|| pointer_to("@table", 32, 4)), &room.to_string());
        }
        _ => {}
    }
    if kind >= 5 {
        f.statements(6);
        f.line(format_args!(
            "call void @{}({slot})",
            if kind == 7 { "free" } else { "llvm.lifetime.end.p0" }
        ));
        let inner = f.scope.split_off(start.min(f.scope.len()));
        f.scope.extend(inner.into_iter().filter(|value| value.ty != Type::POINTER));
    }
}

fn heap_block(f: &mut Builder, size: u32) -> Value {
    f.module.declarations.extend([
        r#"noalias ptr @malloc(i64) nounwind willreturn allockind("alloc,uninitialized") allocsize(0) memory(inaccessiblemem: readwrite) "alloc-family"="malloc""#.into(),
        r#"void @free(ptr allocptr captures(none)) nounwind willreturn allockind("free") memory(argmem: readwrite, inaccessiblemem: readwrite) "alloc-family"="malloc""#.into(),
    ]);
    f.hidden(Type::POINTER, format_args!("call ptr @malloc(i64 {size})"))
}

fn fill(f: &mut Builder, to: &Value, length: &str) {
    let byte = f.existing(Type::int(8), 2);
    f.effect(format!("call void @llvm.memset.p0.i64({to}, {byte}, i64 {length}, i1 false)"));
}

fn copy(f: &mut Builder, name: &str, to: &Value, from: &Value, length: &str) {
    let [to, from] = [to, from].map(|pointer| format!("ptr align {} {}", pointer.align, pointer.text));
    let volatile = f.choices.one_in(32);
    f.effect(format!("call void @llvm.{name}.p0.p0.i64({to}, {from}, i64 {length}, i1 {volatile})"));
}

pub(super) fn bulk(f: &mut Builder) {
    let room = f.choices.pick(&[8, 16, 4, 32, 12, 3, 1]);
    let (base, other) = (pointer(f, room), source(f, room));
    let overlaps = base == other || f.choices.one_in(4);
    let (to, from) = (within(f, base, room), within(f, other, room));
    let length = match f.choices.one_in(6) {
        true => arithmetic::below(f, Type::int(64), 1 << room.ilog2()).text,
        false => room.to_string(),
    };
    match f.choices.below(3) {
        0 => fill(f, &to, &length),
        _ => copy(f, if overlaps { "memmove" } else { "memcpy" }, &to, &from, &length),
    }
}

pub(super) fn atomic(f: &mut Builder) {
    let ty = Type::int(f.choices.pick(&[32, 8]));
    let Some(address) = f.find(|value| value.ty == Type::POINTER && value.room.min(value.align) >= 4) else {
        return;
    };
    let (value, order) = (f.existing(ty, 2), f.choices.pick(&["monotonic", "seq_cst"]));
    match f.choices.below(5) {
        0 => drop(f.define(ty, format!("load atomic {ty}, {address} unordered, align 4"))),
        1 => f.effect(format!("store atomic {value}, {address} {order}, align 4")),
        2 => f.effect("fence seq_cst".into()),
        3 => {
            let (expected, pair) = (f.existing(ty, 2), f.fresh(ty).text);
            f.line(format_args!(
                "{pair} = cmpxchg {address}, {expected}, {value} {order} monotonic, align 4"
            ));
            f.define(ty, format!("extractvalue {{ {ty}, i1 }} {pair}, 0"));
            f.define(Type::BOOL, format!("extractvalue {{ {ty}, i1 }} {pair}, 1"));
        }
        _ => {
            let operation = f.choices.pick(&["add", "sub", "xchg", "and", "or", "xor", "umax", "min"]);
            f.define(ty, format!("atomicrmw {operation} {address}, {value} {order}, align 4"));
        }
    }
}

pub(super) fn pointer_as_number(f: &mut Builder) {
    let (ty, first) = (Type::int(f.choices.pick(&[64, 64, 32])), pointer(f, MERGED_ROOM));
    let second = within(f, first.clone(), 1);
    let [a, b] = [&first, &second].map(|pointer| f.hidden(ty, format_args!("ptrtoint {pointer} to {ty}")));
    let order = f.choices.pick(&ORDERS);
    match f.choices.below(4) {
        0 => f.define(ty, format!("sub {b}, {}", a.text)),
        1 => f.define(Type::BOOL, format!("icmp {order} {first}, {}", second.text)),
        2 => f.offer(b),
        _ => {
            let again = f.hidden(Type::POINTER, format_args!("inttoptr {a} to ptr"));
            f.offer(Value { text: again.text, ..first })
        }
    };
}
