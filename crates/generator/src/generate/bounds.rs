//! What safe languages write for `a[i] = x; a[i + 1] = y`: a chain of comparisons with one limit.

use super::builder::{Builder, Value};
use super::types::Type;
use super::{calls, control, memory};

/// An index that is often known to be a multiple of something.
fn first_index(f: &mut Builder, ty: Type) -> Value {
    let value = f.operand(ty);
    let flags = f.flags(&["nuw", "nsw"]);
    match f.choices.below(8) {
        0 | 1 => f.hidden(ty, format_args!("shl {flags}{value}, 1")),
        2 => f.hidden(ty, format_args!("shl {flags}{value}, 2")),
        3 => f.hidden(ty, format_args!("mul {flags}{value}, 3")),
        4 => f.hidden(ty, format_args!("and {value}, -2")),
        5 => f.hidden(ty, format_args!("or {value}, 1")),
        _ => value,
    }
}

pub(super) fn checks(f: &mut Builder) {
    let Some(ty) = f.some_type(|ty| ty.is_scalar_int() && (8..=128).contains(&ty.width())) else {
        return;
    };
    let (first, length) = (first_index(f, ty), f.choices.pick(&[8, 4, 16, 6, 7, 12, 1]));
    let is_length_known = !f.choices.one_in(3);
    let limit = if is_length_known {
        length.to_string()
    } else {
        f.operand(ty).text
    };
    let (array, failure) = (memory::pointer(f, length), f.label(&[Type::int(8)], 0));
    let direction = f.choices.pick(&[1, 1, 1, -1]);
    for position in 0..2 + f.choices.below(3) {
        let index = match position {
            0 => first.clone(),
            _ => {
                let flags = f.flags(&["nuw", "nsw"]);
                f.hidden(
                    ty,
                    format_args!("add {flags}{first}, {}", direction * position as i32),
                )
            }
        };
        let (onward, number) = (
            f.label(&[], 0),
            Value::new(Type::int(8), position.to_string()),
        );
        // Each way to write the test, and whether it holds for an index that fits.
        let (test, holds_inside) = match f.choices.below(8) {
            ..=3 => (format!("ult {index}, {limit}"), true),
            4 => (format!("uge {index}, {limit}"), false),
            5 => (format!("ugt {ty} {limit}, {}", index.text), true),
            6 if is_length_known => (format!("ugt {index}, {}", length - 1), false),
            _ => (format!("ule {ty} {limit}, {}", index.text), false),
        };
        let condition = f.hidden(Type::BOOL, format_args!("icmp {test}"));
        let (inside, outside) = (f.edge(onward, &[]), f.edge(failure, &[&number]));
        let (then, otherwise) = if holds_inside {
            (inside, outside)
        } else {
            (outside, inside)
        };
        f.line(format_args!("br {condition}, {then}, {otherwise}"));
        f.enter(onward);
        if is_length_known {
            let element = f.hidden(
                Type::POINTER,
                format_args!("getelementptr inbounds i8, {array}, {index}"),
            );
            f.line(format_args!("store {number}, {element}, align 1"));
        } else {
            calls::observe(f, &index, position);
        }
    }
    let join = f.label(&[], 1);
    f.jump(join, &[]);
    let position = f.enter(failure).remove(0);
    calls::observe(f, &position, 14);
    if f.choices.one_in(3) {
        control::give_up(f);
    } else {
        f.jump(join, &[]);
    }
    f.enter(join);
}
