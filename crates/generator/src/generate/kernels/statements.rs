//! The statements of a loop's body: accesses, branches and exits.

use super::super::builder::Value;
use super::super::types::Type;
use super::arrays::{Array, number};
use super::values::{self, Operation};
use super::{Kernel, counting, cycles};

const MAX_DEPTH: u32 = 2;

#[derive(Clone, Copy)]
pub(super) struct Statement {
    /// How common it is before the style has its say.
    pub(super) weight: u32,
    write: fn(&mut Kernel),
}

const fn statement(weight: u32, write: fn(&mut Kernel)) -> Statement {
    Statement { weight, write }
}

pub(super) const STATEMENTS: &[Statement] = &[
    statement(8, store_element),
    statement(3, update_record),
    statement(1, gather_or_scatter),
    statement(1, load_from_either),
    statement(1, guarded_division),
    statement(4, branch),
    statement(2, store_on_every_path),
    statement(1, switch),
    statement(2, early_exit),
    statement(2, bounds_check),
    statement(4, cycles::reduction),
    statement(2, cycles::count),
    statement(3, cycles::search),
    statement(1, cycles::last_match),
    statement(2, cycles::delay),
    statement(1, cycles::last_value),
    statement(1, cycles::induction),
];

pub(super) fn body(k: &mut Kernel) {
    let scope = k.scope.len();
    for _ in 0..k.choices.pick(&[1, 1, 2]) {
        load_element(k);
    }
    statements(k, &[1, 1, 2, 2, 3, 4]);
    k.scope.truncate(scope);
}

/// What they compute is out of scope afterwards.
fn statements(k: &mut Kernel, counts: &[u32]) {
    let scope = k.scope.len();
    for _ in 0..k.choices.pick(counts) {
        (k.choices.pick(&k.statements).write)(k);
    }
    k.scope.truncate(scope);
}

fn any_array(k: &mut Kernel) -> Array {
    k.choices.pick(&k.arrays)
}

/// Mostly a field of the trip's own record, and sometimes an element of another trip.
fn any_address(k: &mut Kernel, array: &Array) -> Value {
    let offset = if k.choices.one_in(5) {
        k.choices.pick(&[1, -1, 2, -2, -4, 4, 8, 3])
    } else {
        k.choices.below(array.fields() as u32) as i32
    };
    array.address(k, offset)
}

pub(super) fn load_element(k: &mut Kernel) -> Value {
    let array = any_array(k);
    let address = any_address(k, &array);
    array.load(k, &address)
}

pub(super) fn store_somewhere(k: &mut Kernel, value: &Value) {
    let array = any_array(k);
    if array.ty.is_number() {
        let value = values::convert(k, value, array.ty);
        let address = any_address(k, &array);
        array.store(k, &value, &address);
    }
}

fn store_element(k: &mut Kernel) {
    let array = any_array(k);
    let value = values::expression(k, array.ty);
    let address = any_address(k, &array);
    array.store(k, &value, &address);
}

/// Stores each field of a record, and mostly computes them alike.
fn update_record(k: &mut Kernel) {
    let target = k
        .arrays
        .iter()
        .max_by_key(|array| array.fields())
        .cloned()
        .expect("an array");
    let source = if k.choices.one_in(2) {
        target.clone()
    } else {
        any_array(k)
    };
    if !target.ty.is_number() || !source.ty.is_number() {
        return;
    }
    let mut operation = Operation::random(k, target.ty);
    let mut other = values::operand(k, target.ty);
    let rotation = k.choices.pick(&[0, 0, 1]);
    let mut fields = Vec::new();
    for field in 0..target.fields() {
        match k.choices.below(8) {
            0 => operation = Operation::random(k, target.ty),
            1 | 2 => other = k.constant(target.ty),
            _ => {}
        }
        let address = source.address(k, (field + rotation) % source.fields());
        let old = source.load(k, &address);
        let old = values::convert(k, &old, target.ty);
        fields.push(operation.apply(k, &old, &other));
    }
    for (field, value) in (0..).zip(&fields) {
        let address = target.address(k, field);
        target.store(k, value, &address);
    }
}

fn gather_or_scatter(k: &mut Kernel) {
    let array = any_array(k);
    let byte = values::operand(k, Type::int(8));
    let index = values::resize(k, &byte, k.index, true);
    let table = Value::new(Type::POINTER, "getelementptr (i8, ptr @arena, i32 2048)");
    let address = array.element(k, &table, &index);
    if k.choices.one_in(3) {
        let value = values::operand(k, array.ty);
        array.store(k, &value, &address);
    } else {
        array.load(k, &address);
        store_element(k);
    }
}

fn load_from_either(k: &mut Kernel) {
    let array = any_array(k);
    let [first, second] = [0, 1].map(|offset| array.address(k, offset));
    array.load(k, &first);
    array.load(k, &second);
    let condition = values::condition(k);
    let address = k.hidden(
        Type::POINTER,
        format_args!("select {condition}, {first}, {second}"),
    );
    array.load(k, &address);
    store_element(k);
}

fn guarded_division(k: &mut Kernel) {
    let ty = Type::int(32);
    let (dividend, divisor) = (values::operand(k, ty), values::operand(k, ty));
    let is_positive = k.hidden(Type::BOOL, format_args!("icmp sgt {divisor}, 0"));
    let join = k.fresh_name("join");
    k.leave_unless(&is_positive, true, &join);
    let opcode = k.choices.pick(&["sdiv", "urem"]);
    let result = k.result_variable(ty);
    let quotient = k.hidden(ty, format_args!("{opcode} {dividend}, {}", divisor.text));
    let sum = k.read(&result);
    let sum = k.hidden(ty, format_args!("add {sum}, {}", quotient.text));
    k.assign(&result, &sum);
    k.start_block(&join);
}

/// Writes the blocks with these labels, which then meet again.
fn arms(k: &mut Kernel, labels: &[String], write: impl Fn(&mut Kernel)) {
    let join = k.fresh_name("join");
    k.depth += 1;
    for label in labels {
        let scope = k.scope.len();
        k.label(label);
        write(k);
        k.jump(&join);
        k.scope.truncate(scope);
    }
    k.depth -= 1;
    k.label(&join);
}

fn two_ways(k: &mut Kernel, write: impl Fn(&mut Kernel)) {
    let condition = values::condition(k);
    let labels = [k.fresh_name("then"), k.fresh_name("else")];
    k.line(format_args!(
        "br {condition}, label %{}, label %{}",
        labels[0], labels[1]
    ));
    arms(k, &labels, write);
}

fn branch(k: &mut Kernel) {
    if k.depth < MAX_DEPTH {
        two_ways(k, |k| statements(k, &[1, 0, 0, 1, 2]));
    }
}

/// Each arm updates the same element, unless it is one of the few that leave it alone.
fn store_on_every_path(k: &mut Kernel) {
    let array = any_array(k);
    two_ways(k, |k| {
        if k.choices.one_in(8) {
            return;
        }
        let address = array.address(k, 0);
        if k.choices.one_in(2) {
            array.load(k, &address);
        }
        let value = values::expression(k, array.ty);
        array.store(k, &value, &address);
        if k.depth < MAX_DEPTH && k.choices.one_in(4) {
            statements(k, &[1]);
        }
    });
}

fn switch(k: &mut Kernel) {
    if k.depth == MAX_DEPTH {
        return;
    }
    let byte = values::operand(k, Type::int(8));
    let selector = k.hidden(byte.ty, format_args!("and {byte}, 7"));
    let labels: Vec<String> = (0..3).map(|_| k.fresh_name("case")).collect();
    let shared = k.choices.pick(&labels);
    k.line(format_args!(
        "switch {selector}, label %{} [ i8 0, label %{} i8 3, label %{} i8 4, label %{shared} ]",
        labels[0], labels[1], labels[2]
    ));
    arms(k, &labels, |k| statements(k, &[1, 0]));
}

/// Leaves the loop or the function, and may first note where it was.
fn leave_if(k: &mut Kernel, condition: &Value) {
    let rest = k.fresh_name("rest");
    k.leave_unless(condition, true, &rest);
    if k.choices.one_in(2) {
        let position = k.position();
        let found = k.result_variable(position.ty);
        k.assign(&found, &position);
    }
    let target = if k.choices.one_in(2) {
        k.trip.exit.clone()
    } else {
        "end".into()
    };
    k.jump(&target);
    k.label(&rest);
}

fn early_exit(k: &mut Kernel) {
    if k.depth <= k.choices.pick(&[0, 0, 1]) {
        let condition = if k.choices.one_in(8) {
            Value::new(Type::BOOL, "%c")
        } else {
            values::rare_condition(k)
        };
        leave_if(k, &condition);
    }
}

/// The length is computed in the entry block, so that it is invariant.
fn bounds_check(k: &mut Kernel) {
    if k.depth > 0 {
        return;
    }
    let position = k.position();
    let body = std::mem::take(&mut k.code);
    let length = counting::trip_count(k);
    let length = values::resize(k, &length, position.ty, false);
    k.entry += &std::mem::replace(&mut k.code, body);

    let offset = number(position.ty, k.choices.pick(&[0, 0, 1, -1]));
    let index = k.hidden(position.ty, format_args!("add {position}, {}", offset.text));
    let order = k.choices.pick(&["uge", "uge", "sgt", "eq"]);
    let fails = k.hidden(
        Type::BOOL,
        format_args!("icmp {order} {index}, {}", length.text),
    );
    leave_if(k, &fails);
}
