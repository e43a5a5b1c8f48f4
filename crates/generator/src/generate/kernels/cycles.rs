//! The statements that pass a value from one trip to the next.

use super::super::builder::Value;
use super::super::types::Type;
use super::values::{self, FLOAT_FLAGS, FLOAT_ORDERS, Operation};
use super::{Kernel, statements};

/// Gives a variable a new value if a condition holds.
fn assign_if(k: &mut Kernel, condition: &Value, variable: &Value, value: &Value) {
    let old = k.read(variable);
    let flags = if value.ty.is_float() {
        k.flags(FLOAT_FLAGS)
    } else {
        String::new()
    };
    let new = k.hidden(
        value.ty,
        format_args!("select {flags}{condition}, {value}, {old}"),
    );
    k.assign(variable, &new);
}

/// A call of a float intrinsic of two operands, with flags more often than other instructions.
fn float_extreme(k: &mut Kernel, old: &Value, other: &Value) -> Value {
    let name = k.choices.pick(&["minnum", "maxnum", "minimum", "maximum"]);
    let flags = k.choices.some_of(3, FLOAT_FLAGS);
    let ty = old.ty;
    k.hidden(
        ty,
        format_args!(
            "call {flags}{ty} @llvm.{name}.{}({old}, {other})",
            ty.mangled()
        ),
    )
}

pub(super) fn reduction(k: &mut Kernel) {
    let ty = if k.choices.one_in(3) {
        Type::int(k.choices.pick(&[32, 64, 1]))
    } else {
        k.lane_type()
    };
    let variable = k.result_variable(ty);
    let operation = match k.choices.below(8) {
        ..=2 => Operation::Binary(format!(
            "{} {}",
            k.choices.pick(&["add", "add", "sub"]),
            k.flags(&["nsw"])
        )),
        3..=5 => Operation::Binary(k.choices.pick(&["and", "or", "xor", "mul"]).into()),
        _ => Operation::Intrinsic(k.choices.pick(&["smin", "smax", "umin", "umax"]), 2),
    };
    for _ in 0..k.choices.pick(&[1, 1, 2]) {
        let other = values::operand(k, ty);
        let old = k.read(&variable);
        let new = if ty.is_float() {
            float_extreme(k, &old, &other)
        } else {
            let new = operation.apply(k, &old, &other);
            // A partial result that is used makes it no reduction.
            if !k.choices.one_in(16) {
                k.scope.pop();
            }
            new
        };
        if k.choices.one_in(4) {
            let condition = values::condition(k);
            assign_if(k, &condition, &variable, &new);
        } else {
            k.assign(&variable, &new);
        }
    }
    if k.choices.one_in(8) {
        let sum = k.read(&variable);
        let offset = k.choices.pick(&[3072, 3200, 100]);
        k.line(format_args!(
            "store {sum}, ptr getelementptr (i8, ptr @arena, i32 {offset}), align 1"
        ));
    }
}

/// A wide sum of small numbers.
pub(super) fn count(k: &mut Kernel) {
    let ty = Type::int(k.choices.pick(&[64, 32, 16]));
    let variable = k.result_variable(ty);
    let small = match k.choices.below(4) {
        0 => values::operand(k, Type::int(8)),
        // It fills a narrow lane within a few trips.
        1 => {
            let byte = values::operand(k, Type::int(8));
            let narrowed = k.choices.pick(&["lshr", "ashr"]);
            k.hidden(byte.ty, format_args!("{narrowed} {byte}, 5"))
        }
        _ => values::condition(k),
    };
    let addend = values::convert(k, &small, ty);
    let old = k.read(&variable);
    let opcode = k.choices.pick(&["add", "add", "add", "sub"]);
    let new = k.hidden(ty, format_args!("{opcode} {old}, {}", addend.text));
    k.assign(&variable, &new);
}

/// A key that is often equal to others. A float may be either zero.
fn key_with_ties(k: &mut Kernel, ty: Type) -> Value {
    let byte = values::operand(k, Type::int(8));
    let few = k.hidden(byte.ty, format_args!("ashr {byte}, 6"));
    let key = values::convert(k, &few, ty);
    if !ty.is_float() {
        return key;
    }
    let factor = k.choices.pick(&["0.0", "1.0", "0x7FF0000000000000"]);
    k.hidden(ty, format_args!("fmul {key}, {factor}"))
}

/// Keeps the best element, and what came with it.
pub(super) fn search(k: &mut Kernel) {
    let ty = k.lane_type();
    let top = k.result_variable(ty);
    let key = if k.choices.one_in(2) {
        key_with_ties(k, ty)
    } else {
        values::operand(k, ty)
    };
    let best = k.read(&top);
    let comparison = if ty.is_float() {
        format!(
            "fcmp {}{}",
            k.flags(FLOAT_FLAGS),
            k.choices.pick(&FLOAT_ORDERS[..6])
        )
    } else {
        format!(
            "icmp {}",
            k.choices.pick(&["sgt", "slt", "ugt", "ult", "sge", "ule"])
        )
    };
    let is_better = k.hidden(
        Type::BOOL,
        format_args!("{comparison} {key}, {}", best.text),
    );
    for _ in 0..k.choices.pick(&[1, 0, 2]) {
        keep_payload(k, &is_better);
    }
    if ty.is_int() && k.choices.one_in(3) {
        let name = match &comparison["icmp ".len()..] {
            "sgt" | "sge" => "smax",
            "slt" => "smin",
            "ugt" => "umax",
            _ => "umin",
        };
        let new = Operation::Intrinsic(name, 2).apply(k, &best, &key);
        k.scope.pop();
        k.assign(&top, &new);
    } else {
        assign_if(k, &is_better, &top, &key);
    }
}

fn keep_payload(k: &mut Kernel, condition: &Value) {
    let ty = k.lane_type();
    let payload = match k.choices.below(5) {
        0 => values::operand(k, ty),
        1 => k.constant(ty),
        2 => k.arrays[0].clone().address(k, 0),
        _ => k.position(),
    };
    let variable = k.result_variable(payload.ty);
    assign_if(k, condition, &variable, &payload);
}

pub(super) fn last_match(k: &mut Kernel) {
    let condition = if k.choices.one_in(2) {
        values::rare_condition(k)
    } else {
        values::condition(k)
    };
    for _ in 0..k.choices.pick(&[1, 1, 2]) {
        keep_payload(k, &condition);
    }
}

/// Uses what a value was one or two trips earlier.
pub(super) fn delay(k: &mut Kernel) {
    let ty = k.lane_type();
    let line: Vec<Value> = (0..k.choices.pick(&[1, 1, 2]))
        .map(|_| k.result_variable(ty))
        .collect();
    let uses_first = k.choices.one_in(2);
    if uses_first {
        let oldest = k.read(&line[line.len() - 1]);
        statements::store_somewhere(k, &oldest);
    }
    let mut moving = values::operand(k, ty);
    for variable in &line {
        let older = k.read(variable);
        k.assign(variable, &moving);
        moving = older;
    }
    if !uses_first {
        statements::store_somewhere(k, &moving);
    }
}

pub(super) fn last_value(k: &mut Kernel) {
    let ty = k.lane_type();
    let variable = k.result_variable(ty);
    let value = values::expression(k, ty);
    k.assign(&variable, &value);
}

/// A variable that moves by a step that may be poison.
pub(super) fn induction(k: &mut Kernel) {
    let (ty, opcode, step) = k.choices.pick(&[
        (Type::int(64), "add", "%w"),
        (Type::int(32), "add nsw", "%k"),
        (Type::int(16), "sub", "77"),
        (Type::BOOL, "xor", "true"),
        (Type::float(32), "fadd reassoc", "%x"),
    ]);
    let variable = k.result_variable(ty);
    let old = k.read(&variable);
    let new = k.hidden(ty, format_args!("{opcode} {old}, {step}"));
    k.assign(&variable, &new);
    statements::store_somewhere(k, &old);
}
