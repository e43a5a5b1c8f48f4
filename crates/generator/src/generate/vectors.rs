//! Statements that take vectors and structs apart, and put them together.

use super::arithmetic;
use super::builder::Builder;
use super::types::{FIELDS, Type};

pub(super) fn statement(f: &mut Builder) {
    let Some(ty) = f.some_type(|ty| ty.lanes > 0) else {
        return;
    };
    let (vector, element) = (f.operand(ty), ty.with_lanes(0));
    let index = match f.choices.one_in(6) {
        true => arithmetic::below(f, Type::int(8), ty.lanes.next_power_of_two()).to_string(),
        false => format!("i32 {}", f.choices.below(ty.lanes)),
    };
    match f.choices.below(7) {
        0 | 1 => f.define(element, format!("extractelement {vector}, {index}")),
        2 | 3 => {
            let value = f.operand(element);
            f.define(ty, format!("insertelement {vector}, {value}, {index}"))
        }
        4 if ty.is_int() => {
            let operation = f
                .choices
                .pick(&["add", "and", "or", "xor", "mul", "umin", "smax"]);
            f.define(
                element,
                arithmetic::call(element, &format!("vector.reduce.{operation}"), &[vector]),
            )
        }
        _ => {
            let (other, lanes) = (
                f.existing(ty, 3),
                f.choices.pick(&[ty.lanes, ty.lanes, ty.lanes, 2, 4]),
            );
            let (sources, keeps_places) = (f.choices.pick(&[1, 2]), f.choices.one_in(3));
            let lane = |place: u32| match f.choices.below(sources * ty.lanes) {
                _ if f.choices.one_in(12) => "i32 poison".into(),
                lane if keeps_places => {
                    format!("i32 {}", lane - lane % ty.lanes + place % ty.lanes)
                }
                lane => format!("i32 {lane}"),
            };
            let mask = (0..lanes).map(lane).collect::<Vec<_>>().join(", ");
            f.define(
                ty.with_lanes(lanes),
                format!("shufflevector {vector}, {other}, <{lanes} x i32> <{mask}>"),
            )
        }
    };
}

pub(super) fn record(f: &mut Builder) {
    let (record, index) = (
        f.operand(Type::RECORD),
        f.choices.below(FIELDS.len() as u32) as usize,
    );
    if f.choices.one_in(2) {
        f.define(FIELDS[index], format!("extractvalue {record}, {index}"));
    } else {
        let field = f.operand(FIELDS[index]);
        f.define(
            Type::RECORD,
            format!("insertvalue {record}, {field}, {index}"),
        );
    }
}

/// Sorts the lanes of a vector into two, works on both, and mixes them again.
pub(super) fn sorted_fields(f: &mut Builder) {
    let Some(ty) = f.some_type(|ty| ty.is_int() && ty.lanes >= 4 && ty.lanes % 2 == 0) else {
        return;
    };
    let (whole, half) = (f.operand(ty), ty.with_lanes(ty.lanes / 2));
    let mask = |lanes: Vec<u32>| {
        let lanes: Vec<String> = lanes.iter().map(|lane| format!("i32 {lane}")).collect();
        format!("<{} x i32> <{}>", lanes.len(), lanes.join(", "))
    };
    let opcode = f.choices.pick(&["add", "mul", "sub", "shl"]);
    let [even, odd] = [0, 1].map(|first| {
        let lanes = mask((first..ty.lanes).step_by(2).collect());
        let field = f.hidden(
            half,
            format_args!("shufflevector {whole}, {ty} poison, {lanes}"),
        );
        let (flags, other) = (f.flags(&["nuw", "nsw"]), f.constant(half));
        f.hidden(
            half,
            format_args!("{opcode} {flags}{field}, {}", other.text),
        )
    });
    let swapped = f.choices.below(2);
    let lanes = mask(
        (0..ty.lanes)
            .map(|lane| lane / 2 + (lane + swapped) % 2 * half.lanes)
            .collect(),
    );
    f.define(ty, format!("shufflevector {even}, {odd}, {lanes}"));
}
