//! Loops that `loop-idiom` knows, and near misses of them.

use super::super::builder::Value;
use super::super::types::Type;
use super::arrays::{number, start_of_array};
use super::{Kernel, counting, values};

pub(super) fn any(k: &mut Kernel) {
    let idioms: [fn(&mut Kernel); 4] = [string_length, count_bits, shift_array, check_sum];
    k.choices.pick(&idioms)(k);
}

/// Counts its trips in a result, for as long as the condition that `trip` gives holds.
fn counting_loop(k: &mut Kernel, trip: impl FnOnce(&mut Kernel, &Value) -> Value) {
    let ty = k.choices.pick(&[k.index, Type::int(32), Type::int(8)]);
    let count = k.result_variable(ty);
    k.assign(&count, &number(ty, 0));
    let header = k.fresh_name("loop");
    k.start_block(&header);
    let done = k.read(&count);
    let goes_on = trip(k, &done);
    let next = k.hidden(ty, format_args!("add {done}, 1"));
    k.assign(&count, &next);
    k.leave_unless(&goes_on, false, &header);
}

/// Whether the trip after this one is among the first `trips`.
fn has_next_trip(k: &mut Kernel, done: &Value, trips: &Value) -> Value {
    let done = values::resize(k, done, trips.ty, false);
    k.hidden(Type::BOOL, format_args!("icmp ult {done}, {}", trips.text))
}

fn element(k: &mut Kernel, ty: Type, base: &Value, index: &Value) -> Value {
    let index = values::resize(k, index, k.index, false);
    k.hidden(
        Type::POINTER,
        format_args!("getelementptr {ty}, {base}, {index}"),
    )
}

fn string_length(k: &mut Kernel) {
    let byte = Type::int(8);
    let string = start_of_array(k, byte, true);
    let length = counting::trip_count(k);
    let end = element(k, byte, &string, &length);
    k.line(format_args!("store i8 0, {end}"));
    counting_loop(k, |k, done| {
        let address = element(k, byte, &string, done);
        let character = k.hidden(byte, format_args!("load i8, {address}"));
        let order = k.choices.pick(&["ne", "ne", "sgt"]);
        k.hidden(Type::BOOL, format_args!("icmp {order} {character}, 0"))
    });
}

fn count_bits(k: &mut Kernel) {
    let ty = Type::int(k.choices.pick(&[64, 32, 8]));
    let word = k.variable(ty);
    let first = values::resize(k, &Value::new(Type::int(64), "%w"), ty, false);
    k.assign(&word, &first);
    counting_loop(k, |k, _| {
        let old = k.read(&word);
        let new = if k.choices.one_in(2) {
            let less = k.hidden(ty, format_args!("add {old}, -1"));
            k.hidden(ty, format_args!("and {less}, {}", old.text))
        } else {
            let (shift, amount) = (k.choices.pick(&["lshr", "shl"]), k.choices.pick(&[1, 1, 2]));
            k.hidden(ty, format_args!("{shift} {old}, {amount}"))
        };
        k.assign(&word, &new);
        let tested = k.choices.pick(&[old, new]);
        let (order, bound) = k.choices.pick(&[("ne", 0), ("ne", 0), ("ugt", 1)]);
        k.hidden(Type::BOOL, format_args!("icmp {order} {tested}, {bound}"))
    });
}

/// Copies an array onto itself, in either direction.
fn shift_array(k: &mut Kernel) {
    let ty = k.lane_type();
    let array = start_of_array(k, ty, false);
    let trips = counting::trip_count(k);
    counting_loop(k, |k, done| {
        let direction = k.choices.pick(&[1, -1]);
        let index = values::resize(k, done, k.index, false);
        let index = k.hidden(index.ty, format_args!("mul {index}, {direction}"));
        let to = element(k, ty, &array, &index);
        let lead = k.choices.pick(&[1, -1, 4, -4, 8, -8, 24]);
        let from = k.hidden(
            Type::POINTER,
            format_args!("getelementptr i8, {to}, i32 {lead}"),
        );
        let value = k.hidden(ty, format_args!("load {ty}, {from}, align 1"));
        k.line(format_args!("store {value}, {to}, align 1"));
        has_next_trip(k, done, &trips)
    });
}

/// A cyclic redundancy check, whose inner loop has been unrolled.
fn check_sum(k: &mut Kernel) {
    let ty = Type::int(k.choices.pick(&[32, 16, 8, 64]));
    let sum = k.result_variable(ty);
    let data = start_of_array(k, Type::int(8), true);
    let polynomial = number(ty, k.choices.bits(64) as i128);
    let (shift, bit) = k.choices.pick(&[
        ("lshr", 0),
        ("shl", ty.width() - 1),
        ("lshr", 0),
        ("shl", 0),
    ]);
    let selects_constant = k.choices.one_in(2);
    counting_loop(k, |k, done| {
        let address = element(k, Type::int(8), &data, done);
        let byte = k.hidden(Type::int(8), format_args!("load i8, {address}"));
        let byte = values::resize(k, &byte, ty, false);
        let old = k.read(&sum);
        let mut value = k.hidden(ty, format_args!("xor {old}, {}", byte.text));
        for _ in 0..k.choices.pick(&[8, 8, 7, 9]) {
            let leaving = k.hidden(ty, format_args!("and {value}, {}", ty.number(1 << bit)));
            let is_clear = k.hidden(Type::BOOL, format_args!("icmp eq {leaving}, 0"));
            let shifted = k.hidden(ty, format_args!("{shift} {value}, 1"));
            value = if selects_constant {
                let addend = k.hidden(ty, format_args!("select {is_clear}, {ty} 0, {polynomial}"));
                k.hidden(ty, format_args!("xor {addend}, {}", shifted.text))
            } else {
                let changed = k.hidden(ty, format_args!("xor {shifted}, {}", polynomial.text));
                k.hidden(ty, format_args!("select {is_clear}, {shifted}, {changed}"))
            };
        }
        k.assign(&sum, &value);
        has_next_trip(k, done, &number(Type::int(32), 5))
    });
}
