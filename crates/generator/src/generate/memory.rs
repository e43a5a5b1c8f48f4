//! Statements that read and write memory.

use super::builder::{Builder, Object, Value};
use super::pointers::{gep_flags, within};
use super::promises::{self, Access, AccessKind, Usage};
use super::signature::Reach;
use super::types::Type;
use super::{arithmetic, library};

fn variable_named(name: &str, room: u32, align: u32) -> Value {
    Value {
        room,
        align,
        object: Object::Global,
        ..Value::new(Type::POINTER, name)
    }
}

fn table() -> Value {
    Value {
        object: Object::Constant,
        ..variable_named("@table", 32, 4)
    }
}

/// The largest variable.
pub(super) fn bytes() -> Value {
    variable_named("@bytes", 128, 16)
}

/// Gives a new function the pointers that it starts with.
pub(super) fn start(f: &mut Builder) {
    if f.signature.reach == Reach::All {
        f.scope.extend([
            variable_named("@flag", 4, 4),
            variable_named("@own", 32, 4),
            bytes(),
        ]);
    } else {
        f.spare_memory = filled_slot(f, bytes().room);
        f.scope.push(f.spare_memory.clone());
    }
    f.sources.push(table());
    for (value, param) in f.signature.params().zip(&f.signature.params) {
        match param.usage {
            Usage::Any => f.scope.push(value),
            Usage::Source => f.sources.push(value),
            Usage::Sink => f.sinks.push(value),
            Usage::Unused => {}
            Usage::Initialized => {
                let first = f.constant(Type::int(64));
                f.line(format_args!("store {first}, {value}, align 1"));
                f.scope.push(value);
            }
        }
    }
    promises::declare_scopes(f);
    declare_variables(f);
}

/// A pointer that reaches as many bytes, and that anything may be done with.
pub(super) fn pointer(f: &mut Builder, room: u32) -> Value {
    f.find(|value| value.ty == Type::POINTER && value.room >= room)
        .unwrap_or_else(|| f.spare_memory.clone())
}

/// A pointer to read through.
fn source(f: &mut Builder, room: u32) -> Value {
    let odds = if f.sources.len() > 1 { 2 } else { 8 };
    if room <= 32 && f.choices.one_in(odds) {
        f.choices.pick(&f.sources)
    } else {
        pointer(f, room)
    }
}

/// A pointer to write through.
fn sink(f: &mut Builder, room: u32) -> Value {
    let sink = f
        .choices
        .recent(&f.sinks)
        .filter(|_| room <= 32 && f.choices.one_in(2));
    sink.unwrap_or_else(|| pointer(f, room))
}

/// What follows the address of an access.
pub(super) fn access_notes(f: &mut Builder, kind: AccessKind, ty: Type, address: &Value) -> String {
    let align = address
        .align
        .min(f.choices.pick(&[ty.bytes().next_power_of_two(), 1, 16]));
    format!(
        ", align {align}{}",
        promises::access_metadata(f, &Access { kind, ty, address })
    )
}

pub(super) fn load(f: &mut Builder) {
    let ty = f.any_type();
    let base = source(f, ty.bytes());
    let address = within(f, base, ty.bytes());
    let (volatile, notes) = (
        f.volatile(24),
        access_notes(f, AccessKind::Load, ty, &address),
    );
    let text = format!("load {volatile}{ty}, {address}{notes}");
    if ty == Type::POINTER {
        // Such a pointer may be any bytes, so nothing is accessed through it.
        let loaded = f.hidden(ty, text);
        return store_value(f, &loaded);
    }
    f.define(ty, text);
}

pub(super) fn store_value(f: &mut Builder, value: &Value) {
    let base = sink(f, value.ty.bytes());
    let address = within(f, base, value.ty.bytes());
    let (volatile, notes) = (
        f.volatile(24),
        access_notes(f, AccessKind::Store, value.ty, &address),
    );
    f.effect(format!("store {volatile}{value}, {address}{notes}"));
}

pub(super) fn store(f: &mut Builder) {
    let ty = f.any_type();
    let value = f.existing(ty, 4);
    store_value(f, &value);
}

/// Writes a few pointers that may be one, each time with any type tag, and reads them with tags
/// that fit.
pub(super) fn reuse_storage(f: &mut Builder) {
    let (ty, places) = (Type::int(32), [pointer(f, 4), pointer(f, 4), pointer(f, 4)]);
    let tags = [
        f.choices.pick(&promises::TYPE_TAGS),
        f.choices.pick(&promises::TYPE_TAGS),
        "!7",
    ];
    let (mut written, mut last_tag, mut value) = (Vec::new(), tags[0], f.existing(ty, 2));
    for _ in 0..2 + f.choices.below(5) {
        let place = f.choices.pick(&places);
        // The tag must fit whether or not the last store was to the same place.
        let own_tag = written
            .iter()
            .rfind(|(other, _)| *other == place.text)
            .map(|(_, tag)| *tag);
        if !written.is_empty() && own_tag.is_none_or(|tag| tag == last_tag) && f.choices.one_in(2) {
            let loaded = f.hidden(
                ty,
                format_args!("load {ty}, {place}, align 1, !tbaa {last_tag}"),
            );
            value = f.offer(loaded);
            continue;
        }
        if f.choices.one_in(2) {
            value = f.existing(ty, 2);
        }
        last_tag = f.choices.pick(&tags);
        f.line(format_args!(
            "store {value}, {place}, align 1, !tbaa {last_tag}"
        ));
        written.push((place.text, last_tag));
    }
}

/// An access of no bytes, which needs no valid pointer.
pub(super) fn empty_access(f: &mut Builder) {
    let address = if f.choices.one_in(2) {
        Value::new(Type::POINTER, "null")
    } else {
        pointer(f, 1)
    };
    let (ty, other) = (
        f.choices.pick(&["[0 x i8]", "{}", "[0 x i64]"]),
        pointer(f, 1),
    );
    match f.choices.below(4) {
        0 => {
            let nothing = f.fresh(Type::BOOL).text;
            f.line(format_args!("{nothing} = load {ty}, {address}, align 1"));
            f.line(format_args!("store {ty} {nothing}, {other}, align 1"));
        }
        1 => f.line(format_args!(
            "store {ty} zeroinitializer, {address}, align 1"
        )),
        2 => fill(f, &address, "0"),
        _ => copy(f, "memcpy", &other, &address, "0"),
    }
}

/// Fills, copies or reads an element of an array, as the body of a counted loop would.
pub(super) fn element(f: &mut Builder) {
    let is_index = |value: &Value| {
        value.ty.is_scalar_int() && value.ty.width() >= 8 && (1..=8).contains(&value.room)
    };
    let Some(index) = f.scope.iter().rfind(|value| is_index(value)).cloned() else {
        return;
    };
    if f.module.has_scopes && f.choices.one_in(2) {
        return shift_element(f, &index);
    }
    let ty = Type::int(f.choices.pick(&[8, 32, 16, 8, 32, 16, 5]));
    let [to, from] = [0, 1].map(|_| {
        let (base, flags) = (pointer(f, index.room * ty.bytes()), gep_flags(f));
        f.hidden(
            Type::POINTER,
            format_args!("getelementptr {flags}{ty}, {base}, {index}"),
        )
    });
    let value = match f.choices.below(4) {
        0 => Value::new(ty, ty.number(f.choices.pick(&[0, -1]))),
        1 => f.existing(ty, 2),
        2 => return drop(f.define(ty, format!("load {ty}, {from}, align 1"))),
        _ => f.hidden(ty, format_args!("load {ty}, {from}, align 1")),
    };
    f.line(format_args!("store {value}, {to}, align 1"));
}

/// Copies an element to its neighbour, as an inlined function with `noalias` parameters would. The
/// scope holds within one trip of a loop, and not from one trip to the next.
fn shift_element(f: &mut Builder, index: &Value) {
    let base = pointer(f, index.room + 1);
    let own = f.hidden(
        Type::POINTER,
        format_args!("getelementptr inbounds i8, {base}, {index}"),
    );
    let next = f.hidden(
        Type::POINTER,
        format_args!("getelementptr inbounds i8, {own}, i32 1"),
    );
    let (from, to) = f
        .choices
        .pick(&[(&own, &next), (&next, &own), (&base, &next)]);
    let domain = f.module.distinct_node(&[]);
    let scope = f.module.distinct_node(&[&domain]);
    promises::declare_scope(f, &scope);
    let (inside, outside) = (
        format!("!alias.scope !{{{scope}}}"),
        format!("!noalias !{{{scope}}}"),
    );
    let value = f.hidden(
        Type::int(8),
        format_args!("load i8, {from}, align 1, {inside}"),
    );
    let changed = f.hidden(value.ty, format_args!("add {value}, 1"));
    f.line(format_args!("store {changed}, {to}, align 1, {outside}"));
    f.offer(value);
}

fn declare_variables(f: &mut Builder) {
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
    let Some((ty, slot)) = f.choices.recent(&f.variables) else {
        return;
    };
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
    let (align, kind, start) = (
        f.choices.pick(&[8, 16, 4, 1]),
        f.choices.below(8),
        f.scope.len(),
    );
    let is_on_heap = kind == 7 && f.signature.reach == Reach::All;
    let slot = if is_on_heap {
        heap_block(f, room)
    } else {
        f.alloca(ty, align)
    };
    let slot = f.offer(Value { room, ..slot });
    if kind >= 5 && !is_on_heap {
        f.line(format_args!("call void @llvm.lifetime.start.p0({slot})"));
    }
    match f.choices.below(8) {
        ..=2 => fill(f, &slot, &room.to_string()),
        3..=6 => {
            let from =
                f.find(|value| value.ty == Type::POINTER && value.room >= room && *value != slot);
            copy(
                f,
                "memcpy",
                &slot,
                &from.unwrap_or_else(table),
                &room.to_string(),
            );
        }
        _ => {}
    }
    if kind >= 5 {
        f.statements(6);
        if is_on_heap {
            library::free(f, &slot);
        } else {
            f.line(format_args!("call void @llvm.lifetime.end.p0({slot})"));
        }
        let inner = f.scope.split_off(start.min(f.scope.len()));
        f.scope
            .extend(inner.into_iter().filter(|value| value.ty != Type::POINTER));
    }
}

pub(super) fn heap_block(f: &mut Builder, room: u32) -> Value {
    Value {
        room,
        object: Object::Local,
        ..library::allocate(f, room)
    }
}

/// A new stack slot that holds zeros.
pub(super) fn filled_slot(f: &mut Builder, room: u32) -> Value {
    let slot = Value {
        room,
        ..f.alloca(format_args!("[{room} x i8]"), 16)
    };
    f.line(format_args!(
        "call void @llvm.memset.p0.i64({slot}, i8 0, i64 {room}, i1 false)"
    ));
    slot
}

fn fill(f: &mut Builder, to: &Value, length: &str) {
    let (byte, metadata) = (
        f.existing(Type::int(8), 2),
        promises::bulk_metadata(f, &[to], length),
    );
    let volatile = !f.volatile(32).is_empty();
    f.effect(format!(
        "call void @llvm.memset.p0.i64({to}, {byte}, i64 {length}, i1 {volatile}){metadata}"
    ));
}

fn copy(f: &mut Builder, name: &str, to: &Value, from: &Value, length: &str) {
    let metadata = promises::bulk_metadata(f, &[to, from], length);
    let [to, from] =
        [to, from].map(|pointer| format!("ptr align {} {}", pointer.align, pointer.text));
    let volatile = !f.volatile(32).is_empty();
    f.effect(format!(
        "call void @llvm.{name}.p0.p0.i64({to}, {from}, i64 {length}, i1 {volatile}){metadata}"
    ));
}

pub(super) fn bulk(f: &mut Builder) {
    let room = f.choices.pick(&[8, 16, 4, 32, 12, 3, 1]);
    let (base, other) = (sink(f, room), source(f, room));
    let overlaps = base == other || f.choices.one_in(4);
    let (to, from) = (within(f, base, room), within(f, other, room));
    let length = match f.choices.one_in(6) {
        true => arithmetic::below(f, Type::int(64), 1 << room.ilog2()).text,
        false => room.to_string(),
    };
    match f.choices.below(3) {
        0 => fill(f, &to, &length),
        _ => copy(
            f,
            if overlaps { "memmove" } else { "memcpy" },
            &to,
            &from,
            &length,
        ),
    }
}
