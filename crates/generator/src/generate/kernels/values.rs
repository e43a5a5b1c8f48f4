//! Numbers and conditions, computed from what is in scope.

use super::super::arithmetic::ORDERS;
use super::super::builder::Value;
use super::super::types::Type;
use super::arrays::number;
use super::{Kernel, statements};

const NO_WRAP: &[&str] = &["nuw", "nsw"];
pub(super) const FLOAT_FLAGS: &[&str] = &["nnan", "ninf", "nsz"];
pub(super) const FLOAT_ORDERS: [&str; 8] = ["ogt", "olt", "oge", "ole", "ugt", "ule", "oeq", "une"];

/// One operation, which can be written again on other operands.
#[derive(Clone)]
pub(super) enum Operation {
    Binary(String),
    /// With this constant on the right.
    ByConstant(String, String),
    /// Its name, and how many operands it takes.
    Intrinsic(&'static str, usize),
    Absolute,
}

impl Operation {
    pub(super) fn random(k: &mut Kernel, ty: Type) -> Operation {
        if ty.is_float() {
            return Operation::on_floats(k);
        }
        match k.choices.below(12) {
            ..=3 => Operation::Binary(format!(
                "{} {}",
                k.choices.pick(&["add", "sub", "mul", "add"]),
                k.flags(NO_WRAP)
            )),
            4 | 5 => Operation::Binary(k.choices.pick(&["and", "or", "xor"]).into()),
            6..=8 => {
                let amount = k.choices.pick(&[1, 2, 4, 7, 8, 15, 16]) % ty.width();
                Operation::ByConstant(
                    k.choices.pick(&["lshr", "ashr", "shl"]).into(),
                    amount.to_string(),
                )
            }
            9 => {
                let opcode = k
                    .choices
                    .pick(&["udiv", "urem", "sdiv", "srem", "and", "and"]);
                Operation::ByConstant(opcode.into(), k.choices.pick(&[3, 8, 15, 127]).to_string())
            }
            10 if k.choices.one_in(2) => Operation::Absolute,
            _ => {
                let names = ["smin", "smax", "umin", "umax", "uadd.sat", "ssub.sat"];
                Operation::Intrinsic(k.choices.pick(&names), 2)
            }
        }
    }

    fn on_floats(k: &mut Kernel) -> Operation {
        match k.choices.below(8) {
            0 => Operation::Intrinsic(k.choices.pick(&["fabs", "floor", "sqrt"]), 1),
            1 => Operation::Intrinsic(k.choices.pick(&["copysign", "minimum", "maxnum"]), 2),
            _ => {
                let opcode = k.choices.pick(&["fadd", "fsub", "fmul", "fdiv"]);
                Operation::Binary(format!("{opcode} {}", k.flags(FLOAT_FLAGS)))
            }
        }
    }

    pub(super) fn apply(&self, k: &mut Kernel, lhs: &Value, rhs: &Value) -> Value {
        let ty = lhs.ty;
        let suffix = ty.mangled();
        match self {
            Operation::Binary(opcode) => k.define(ty, format_args!("{opcode} {lhs}, {}", rhs.text)),
            Operation::ByConstant(opcode, constant) => {
                k.define(ty, format_args!("{opcode} {lhs}, {constant}"))
            }
            Operation::Intrinsic(name, 1) => {
                k.define(ty, format_args!("call {ty} @llvm.{name}.{suffix}({lhs})"))
            }
            Operation::Intrinsic(name, _) => k.define(
                ty,
                format_args!("call {ty} @llvm.{name}.{suffix}({lhs}, {rhs})"),
            ),
            Operation::Absolute => k.define(
                ty,
                format_args!("call {ty} @llvm.abs.{suffix}({lhs}, i1 false)"),
            ),
        }
    }
}

pub(super) fn resize(k: &mut Kernel, value: &Value, ty: Type, is_signed: bool) -> Value {
    let opcode = match value.ty.width().cmp(&ty.width()) {
        std::cmp::Ordering::Equal => return value.clone(),
        std::cmp::Ordering::Greater => "trunc",
        std::cmp::Ordering::Less if is_signed => "sext",
        std::cmp::Ordering::Less => "zext",
    };
    k.hidden(ty, format_args!("{opcode} {value} to {ty}"))
}

/// Any number as one of another type.
pub(super) fn convert(k: &mut Kernel, value: &Value, ty: Type) -> Value {
    let opcode = match (value.ty.is_float(), ty.is_float()) {
        _ if value.ty == ty => return value.clone(),
        (false, false) => {
            let is_signed = k.choices.one_in(2);
            return resize(k, value, ty, is_signed);
        }
        (false, true) => k.choices.pick(&["sitofp", "uitofp"]),
        (true, true) if value.ty.width() < ty.width() => "fpext",
        (true, true) => "fptrunc",
        (true, false) => {
            let suffix = format!("{}.{}", ty.mangled(), value.ty.mangled());
            return k.hidden(
                ty,
                format_args!("call {ty} @llvm.fptosi.sat.{suffix}({value})"),
            );
        }
    };
    k.hidden(ty, format_args!("{opcode} {value} to {ty}"))
}

/// Mostly something that the trip has loaded or computed.
pub(super) fn operand(k: &mut Kernel, ty: Type) -> Value {
    let suits = |value: &&Value| value.ty == ty || (value.ty.is_number() && ty.is_number());
    let candidates: Vec<Value> = k.scope.iter().filter(suits).cloned().collect();
    let source = match k.choices.below(12) {
        0 => return k.constant(ty),
        1 if ty.is_number() => Some(k.position()),
        2 | 3 => Some(statements::load_element(k)).filter(|loaded| suits(&loaded)),
        _ => k.choices.recent(&candidates),
    };
    match source {
        Some(source) => convert(k, &source, ty),
        None => k.constant(ty),
    }
}

/// A few operations, in a type that may be wider than the result's.
pub(super) fn expression(k: &mut Kernel, ty: Type) -> Value {
    if !ty.is_number() {
        return operand(k, ty);
    }
    let wide = if ty.is_int() && k.choices.one_in(2) {
        Type::int(k.choices.pick(&[32, 32, 16, 64]))
    } else {
        ty
    };
    let mut value = operand(k, wide);
    for _ in 0..k.choices.below(4) {
        let other = operand(k, wide);
        value = if k.choices.one_in(6) {
            let condition = condition(k);
            k.define(wide, format_args!("select {condition}, {value}, {other}"))
        } else {
            Operation::random(k, wide).apply(k, &value, &other)
        };
    }
    convert(k, &value, ty)
}

pub(super) fn condition(k: &mut Kernel) -> Value {
    match k.choices.below(10) {
        0 => Value::new(Type::BOOL, "%c"),
        1 => {
            let position = k.position();
            let order = k.choices.pick(&["eq", "ne", "ult"]);
            let bound = k.choices.pick(&[0, 0, 4, 11]);
            k.hidden(Type::BOOL, format_args!("icmp {order} {position}, {bound}"))
        }
        2..=4 => {
            let byte = operand(k, Type::int(8));
            k.hidden(Type::BOOL, format_args!("trunc {byte} to i1"))
        }
        _ => {
            let ty = k.lane_type();
            let (lhs, rhs) = (operand(k, ty), operand(k, ty));
            let comparison = if ty.is_float() {
                format!("fcmp {}", k.choices.pick(&FLOAT_ORDERS))
            } else {
                format!("icmp {}", k.choices.pick(&ORDERS))
            };
            k.define(Type::BOOL, format_args!("{comparison} {lhs}, {}", rhs.text))
        }
    }
}

/// A condition that holds on few trips.
pub(super) fn rare_condition(k: &mut Kernel) -> Value {
    let ty = Type::int(k.choices.pick(&[8, 32]));
    let (some, position) = (operand(k, ty), k.position());
    let position = resize(k, &position, ty, false);
    let mixed = k.hidden(ty, format_args!("add {some}, {}", position.text));
    let low_bits = k.hidden(ty, format_args!("and {mixed}, 63"));
    let wanted = number(ty, k.choices.pick(&[37, 13, 20, 63]));
    k.hidden(
        Type::BOOL,
        format_args!("icmp eq {low_bits}, {}", wanted.text),
    )
}
