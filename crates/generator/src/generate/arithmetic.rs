//! Statements that compute on numbers.

use super::builder::{Builder, Value};
use super::types::Type;

const WRAPPING: &[&str] = &["nuw", "nsw"];

pub(super) const ORDERS: [&str; 10] = [
    "eq", "ne", "ult", "slt", "ugt", "sgt", "ule", "sle", "uge", "sge",
];

pub(super) const FLOAT_ORDERS: [&str; 14] = [
    "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une",
    "uno",
];

/// Fast-math flags, if the type is a float.
fn float_flags(f: &mut Builder, ty: Type) -> String {
    if ty.is_float() {
        f.fast_math()
    } else {
        String::new()
    }
}

fn second_operand(f: &mut Builder, ty: Type) -> Value {
    f.existing(ty, 2)
}

pub(super) fn binary(f: &mut Builder) {
    const OPCODES: [&str; 20] = [
        "add", "add", "add", "sub", "sub", "mul", "and", "and", "or", "or", "xor", "xor", "shl",
        "shl", "lshr", "ashr", "udiv", "sdiv", "urem", "srem",
    ];
    let Some(ty) = f.some_type(Type::is_number) else {
        return;
    };
    let opcode = match ty.is_float() {
        true => f
            .choices
            .pick(&["fadd", "fsub", "fmul", "fdiv", "fadd", "fmul", "frem"]),
        false if ty.width() == 1 && !f.choices.one_in(4) => f.choices.pick(&["and", "or", "xor"]),
        false => f.choices.pick(&OPCODES),
    };
    let flags = match opcode {
        "add" | "sub" | "mul" | "shl" => f.flags(WRAPPING),
        "lshr" | "ashr" | "udiv" | "sdiv" => f.flags(&["exact"]),
        "or" => f.flags(&["disjoint"]),
        _ => float_flags(f, ty),
    };
    let lhs = if f.choices.one_in(8) {
        f.constant(ty)
    } else {
        f.operand(ty)
    };
    let rhs = match opcode {
        "shl" | "lshr" | "ashr" if f.choices.one_in(6) => {
            below(f, ty, 1 << ty.width().ilog2()).text
        }
        "shl" | "lshr" | "ashr" if !f.choices.one_in(8) => {
            ty.number(f.choices.below(ty.width()).into())
        }
        "udiv" | "sdiv" | "urem" | "srem" => {
            let divisor = second_operand(f, ty);
            if divisor.text == ty.number(0) {
                ty.number(3)
            } else {
                divisor.text
            }
        }
        _ => second_operand(f, ty).text,
    };
    let is_inexact = opcode == "fdiv" && f.module.has_loose_math && f.makes_promise();
    let metadata = if is_inexact {
        ", !fpmath !{float 2.5}"
    } else {
        ""
    };
    f.define(ty, format!("{opcode} {flags}{lhs}, {rhs}{metadata}"));
}

/// A number that is below `limit`, a power of two that the type can hold.
pub(super) fn below(f: &mut Builder, ty: Type, limit: u32) -> Value {
    let value = f.operand(ty);
    let masked = f.hidden(
        ty,
        format_args!("and {value}, {}", ty.number(i128::from(limit) - 1)),
    );
    f.offer(Value {
        room: limit,
        ..masked
    })
}

pub(super) fn compare(f: &mut Builder) {
    let lanes = f.any_type().lanes;
    comparison(f, lanes);
}

/// A new `icmp` or `fcmp` with as many lanes.
pub(super) fn comparison(f: &mut Builder, lanes: u32) -> Value {
    let is_comparable = |ty: Type| ty.lanes == lanes && ty != Type::RECORD && ty.width() > 1;
    let again = f
        .compared
        .clone()
        .filter(|old| is_comparable(old.ty) && f.scope.contains(old));
    let lhs = again.filter(|_| f.choices.one_in(2)).unwrap_or_else(|| {
        let ty = f
            .some_type(is_comparable)
            .unwrap_or(Type::int(8).with_lanes(lanes));
        f.operand(ty)
    });
    let rhs = if lhs.ty == Type::POINTER && f.choices.one_in(3) {
        "null".into()
    } else {
        second_operand(f, lhs.ty).text
    };
    let (opcode, flags, order) = match lhs.ty.is_float() {
        true => ("fcmp", f.fast_math(), f.choices.pick(&FLOAT_ORDERS)),
        false if lhs.ty == Type::POINTER => ("icmp", String::new(), f.choices.pick(&ORDERS[..3])),
        false => ("icmp", f.flags(&["samesign"]), f.choices.pick(&ORDERS)),
    };
    f.compared = Some(lhs.clone());
    f.define(
        Type::BOOL.with_lanes(lanes),
        format!("{opcode} {flags}{order} {lhs}, {rhs}"),
    )
}

pub(super) fn select(f: &mut Builder) {
    let ty = f.any_type();
    let lanes = f.choices.pick(&[ty.lanes, ty.lanes, 0]);
    let (condition, first, second) = (f.condition(lanes), f.existing(ty, 3), f.existing(ty, 3));
    let flags = float_flags(f, ty);
    f.define(ty, format!("select {flags}{condition}, {first}, {second}"));
}

pub(super) fn freeze(f: &mut Builder) {
    let ty = f.any_type();
    let value = f.operand(ty);
    f.define(ty, format!("freeze {value}"));
}

pub(super) fn cast(f: &mut Builder) {
    let Some(ty) = f.some_type(Type::is_number) else {
        return;
    };
    let ty = if f.choices.one_in(4) {
        Type::random_int(f.choices).with_lanes(ty.lanes)
    } else {
        ty
    };
    convert_to(f, ty);
}

/// A value of a number type that is made from one of another type, if there is any.
pub(super) fn convert_to(f: &mut Builder, ty: Type) -> Option<Value> {
    let is_source = |from: Type| {
        from != ty && from.is_number() && (from.lanes == ty.lanes || from.bits() == ty.bits())
    };
    let value = f.find(|value| is_source(value.ty))?;
    let (from, is_signed) = (value.ty, f.choices.one_in(2));
    let (opcode, flags) = match (from.is_float(), ty.is_float(), from.width() < ty.width()) {
        _ if from.lanes != ty.lanes || from.bits() == ty.bits() && f.choices.one_in(2) => {
            ("bitcast", &[][..])
        }
        (false, false, false) => ("trunc", WRAPPING),
        (false, false, true) if is_signed => ("sext", &[][..]),
        (false, false, true) => ("zext", &["nneg"][..]),
        (false, true, _) if is_signed => ("sitofp", &[][..]),
        (false, true, _) => ("uitofp", &["nneg"][..]),
        (true, false, _) => (if is_signed { "fptosi" } else { "fptoui" }, &[][..]),
        (true, true, widens) => (if widens { "fpext" } else { "fptrunc" }, &[][..]),
    };
    let flags = if opcode == "fpext" || opcode == "fptrunc" {
        f.fast_math()
    } else {
        f.flags(flags)
    };
    Some(f.define(ty, format!("{opcode} {flags}{value} to {ty}")))
}

/// The text of a call of an intrinsic, which the reader declares.
pub(super) fn call(result: impl std::fmt::Display, name: &str, args: &[Value]) -> String {
    let args: Vec<_> = args.iter().map(Value::to_string).collect();
    format!("call {result} @llvm.{name}({})", args.join(", "))
}

pub(super) fn intrinsic(f: &mut Builder) {
    /// Each name, with its number of operands.
    const INTEGER: &[(&str, usize)] = &[
        ("smin", 2),
        ("smax", 2),
        ("umin", 2),
        ("umax", 2),
        ("abs", 1),
        ("ctlz", 1),
        ("cttz", 1),
        ("ctpop", 1),
        ("bswap", 1),
        ("bitreverse", 1),
        ("fshl", 3),
        ("fshr", 3),
        ("uadd.sat", 2),
        ("sadd.sat", 2),
        ("usub.sat", 2),
        ("ssub.sat", 2),
        ("scmp", 2),
        ("ucmp", 2),
        ("overflow", 2),
        ("overflow", 2),
    ];
    const FLOAT: &[(&str, usize)] = &[
        ("fneg", 1),
        ("fneg", 1),
        ("fabs", 1),
        ("fabs", 1),
        ("sqrt", 1),
        ("floor", 1),
        ("ceil", 1),
        ("trunc", 1),
        ("round", 1),
        ("copysign", 2),
        ("minnum", 2),
        ("maxnum", 2),
        ("minimum", 2),
        ("maximum", 2),
        ("fma", 3),
        ("canonicalize", 1),
        ("is.fpclass", 1),
    ];
    let Some(ty) = f.some_type(Type::is_number) else {
        return;
    };
    let (name, count) = f.choices.pick(if ty.is_float() { FLOAT } else { INTEGER });
    let mut args = vec![f.operand(ty)];
    args.extend((1..count).map(|_| second_operand(f, ty)));
    let flags = float_flags(f, ty);
    let truths = Type::BOOL.with_lanes(ty.lanes);
    match name {
        "bswap" if !ty.width().is_multiple_of(16) => return,
        "scmp" | "ucmp" if ty.width() == 1 => return,
        "fneg" => return drop(f.define(ty, format!("fneg {flags}{}", args[0]))),
        "abs" | "ctlz" | "cttz" => {
            args.push(Value::new(Type::BOOL, f.choices.one_in(3).to_string()))
        }
        "is.fpclass" => {
            args.push(Value::new(Type::int(32), f.choices.below(1024).to_string()));
            return drop(f.define(truths, call(truths, name, &args)));
        }
        "overflow" => {
            let name = f
                .choices
                .pick(&["uadd", "sadd", "usub", "ssub", "umul", "smul"])
                .to_owned()
                + ".with.overflow";
            let (pair, pair_type) = (f.fresh(ty).text, format!("{{ {ty}, {truths} }}"));
            f.line(format_args!("{pair} = {}", call(&pair_type, &name, &args)));
            for (index, ty) in [ty, truths].into_iter().enumerate() {
                if !f.choices.one_in(4) {
                    f.define(ty, format!("extractvalue {pair_type} {pair}, {index}"));
                }
            }
            return;
        }
        _ => {}
    }
    f.define(ty, call(format_args!("{flags}{ty}"), name, &args));
}
