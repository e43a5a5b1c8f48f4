//! Statements that compute addresses. Each pointer knows its room and its alignment, so accesses
//! stay in bounds.

use super::arithmetic::{self, ORDERS};
use super::builder::{Builder, MERGED_ROOM, Object, Value};
use super::memory::pointer;
use super::types::Type;

pub(super) fn gep_flags(f: &mut Builder) -> &'static str {
    f.choices.pick(&[
        "inbounds ",
        "inbounds ",
        "",
        "inbounds nuw ",
        "nusw ",
        "nuw ",
    ])
}

pub(super) fn aligned_after(align: u32, offset: u32) -> u32 {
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
        object: base.object,
        ..f.hidden(Type::POINTER, text)
    }
}

/// An address after `base` by a number that is known only at run time, or `base` if there is no
/// room.
fn indexed(f: &mut Builder, base: Value, room: u32) -> Value {
    let (stride, extra) = (f.choices.pick(&[4, 1, 2, 8]), f.choices.pick(&[0, 0, 1, 2]));
    let fits = |limit: u32| limit > 0 && (limit - 1 + extra) * stride + room <= base.room;
    let is_wide = |ty: Type| ty.is_scalar_int() && ty.width() >= 8;
    let known = f.find(|value| is_wide(value.ty) && fits(value.room));
    let Some(mut index) = known.or_else(|| {
        let (ty, limit) = (
            f.some_type(is_wide)?,
            [4, 2].into_iter().find(|&limit| fits(limit))?,
        );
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
    Value {
        room,
        align: aligned_after(base.align, stride),
        object: base.object,
        ..f.hidden(Type::POINTER, text)
    }
}

/// An address at or after `base` that reaches `room` bytes. Later statements may use it.
pub(super) fn within(f: &mut Builder, base: Value, room: u32) -> Value {
    let address = match f.choices.below(6) {
        ..=2 => return base,
        3 | 4 => moved(f, base.clone(), room),
        _ => indexed(f, base.clone(), room),
    };
    if address == base || !f.scope.contains(&base) {
        address
    } else {
        f.offer(address)
    }
}

pub(super) fn address(f: &mut Builder) {
    let base = pointer(f, MERGED_ROOM);
    if f.choices.one_in(2) {
        within(f, base, MERGED_ROOM);
    } else {
        let (condition, other) = (f.condition(0), pointer(f, MERGED_ROOM));
        let chosen = f.hidden(
            Type::POINTER,
            format_args!("select {condition}, {base}, {other}"),
        );
        let object = if base.object == other.object {
            base.object
        } else {
            Object::Unknown
        };
        f.offer(Value {
            room: base.room.min(other.room),
            align: base.align.min(other.align),
            object,
            ..chosen
        });
    }
}

/// A pointer that has been in another address space.
pub(super) fn cast_and_back(f: &mut Builder) {
    let (base, there) = (pointer(f, MERGED_ROOM), f.fresh(Type::POINTER).text);
    f.line(format_args!(
        "{there} = addrspacecast {base} to ptr addrspace(1)"
    ));
    let back = f.hidden(
        Type::POINTER,
        format_args!("addrspacecast ptr addrspace(1) {there} to ptr"),
    );
    f.offer(Value {
        text: back.text,
        ..base
    });
}

pub(super) fn as_number(f: &mut Builder) {
    let (first, size) = (pointer(f, MERGED_ROOM), f.size_type());
    let second = within(f, first.clone(), 1);
    let kind = f.choices.below(4);
    let is_cast_back = kind == 3;
    let (opcode, ty) = if !is_cast_back && f.choices.one_in(4) {
        ("ptrtoaddr", size)
    } else {
        ("ptrtoint", Type::int(f.choices.pick(&[64, 64, 32])))
    };
    let [a, b] =
        [&first, &second].map(|pointer| f.hidden(ty, format_args!("{opcode} {pointer} to {ty}")));
    let order = f.choices.pick(&ORDERS);
    match kind {
        0 => f.define(ty, format!("sub {b}, {}", a.text)),
        1 => f.define(Type::BOOL, format!("icmp {order} {first}, {}", second.text)),
        2 => f.offer(b),
        _ => {
            // No variable is ever freed.
            let metadata = if first.text.starts_with('@') {
                f.choices.maybe(2, ", !nofree !0")
            } else {
                ""
            };
            let again = f.hidden(Type::POINTER, format_args!("inttoptr {a} to ptr{metadata}"));
            f.offer(Value {
                text: again.text,
                ..first
            })
        }
    };
}

/// Moves a pointer on by less than its alignment, and masks that off again.
pub(super) fn masked(f: &mut Builder) {
    let (base, size) = (pointer(f, 4), f.size_type());
    let align = f
        .choices
        .pick(&[1, 2, 4, 16])
        .min(base.align)
        .min(1 << base.room.ilog2());
    let offset = if f.choices.one_in(2) {
        arithmetic::below(f, size, align).text
    } else {
        (align - 1).to_string()
    };
    let flags = gep_flags(f);
    let tagged = f.hidden(
        Type::POINTER,
        format_args!("getelementptr {flags}i8, {base}, {size} {offset}"),
    );
    let mask = Value::new(size, size.number(-i128::from(align)));
    let plain = f.hidden(
        Type::POINTER,
        arithmetic::call("ptr", "ptrmask", &[tagged, mask]),
    );
    f.offer(Value {
        text: plain.text,
        ..base
    });
}

/// Goes far out of an object, and comes back as the offset wraps at the index width.
pub(super) fn wrapping(f: &mut Builder) {
    let (base, size) = (pointer(f, 4), f.size_type());
    let half = 1i128 << (size.width() - 1);
    // Each step is the type that it counts in, and an index.
    let steps = match f.choices.below(5) {
        0 => vec![("i8", size.number(half)), ("i8", size.number(half))],
        1 => vec![
            ("i8", size.number(half - 1)),
            ("i8", size.number(half - 1)),
            ("i16", "1".into()),
        ],
        2 => vec![("i32", size.number(half / 2))],
        3 => {
            let index = f.operand(size);
            let back = f.hidden(size, format_args!("sub {size} 0, {}", index.text));
            vec![("i16", index.text), ("i16", back.text)]
        }
        _ => {
            let wide = Type::int(2 * size.width());
            let moved = f.hidden(
                Type::POINTER,
                format_args!("getelementptr i8, {base}, {wide} {}", 2 * half),
            );
            f.offer(Value {
                text: moved.text,
                ..base
            });
            return;
        }
    };
    let mut moved = base.clone();
    for (element, index) in steps {
        moved = f.hidden(
            Type::POINTER,
            format_args!("getelementptr {element}, {moved}, {size} {index}"),
        );
    }
    f.offer(Value {
        text: moved.text,
        ..base
    });
}
