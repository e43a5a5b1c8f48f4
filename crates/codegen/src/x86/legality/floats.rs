//! Scalar floats, where the processor has no instruction.
//!
//! `half` and `bfloat` are computed as `float`, which has more than twice their digits, so rounding
//! twice changes nothing. The rest are calls, by the names that GCC's and LLVM's libraries share.

use planish_builder::Builder;
use planish_expand::{pair, width};
use planish_ir::FloatKind::{self, BFloat, Double, Float, Fp128, Half, X86Fp80};
use planish_ir::{
    Align, Code, Family, FloatPredicate, InstId, IntPredicate, Intrinsic, Op, Opcode, Position,
    Type, Value,
};
use planish_legalize::conversions::{from_wide_integer, to_wide_integer, with_word_exponent};
use planish_legalize::{Rewrite, Rewritten};

use super::{Legality, call_library};
use crate::x86::select::{is_selected_conversion, rules};

fn kind_of<'m>(f: &impl Code<'m>, value: Value) -> FloatKind {
    f.ty(value).float_kind().expect("a float")
}

pub(super) fn is_short(ty: Type) -> bool {
    matches!(ty.float_kind(), Some(Half | BFloat))
}

/// How the compiler's library spells a type.
fn mode(ty: Type) -> &'static str {
    match (ty.float_kind(), ty.int_width()) {
        (Some(Half), _) => "hf",
        (Some(BFloat), _) => "bf",
        (Some(Float), _) => "sf",
        (Some(Double), _) => "df",
        (Some(X86Fp80), _) => "xf",
        (Some(_), _) => "tf",
        (None, Some(64)) => "di",
        (None, _) => "ti",
    }
}

/// Calls the C library's function for the type of the first argument.
pub(super) fn call_maths(b: &mut Builder, stem: &str, args: &[Value]) -> Value {
    let suffix = match kind_of(b.f, args[0]) {
        Float => "f",
        Double => "",
        X86Fp80 => "l",
        _ => "f128",
    };
    call_library(b, &format!("{stem}{suffix}"), b.f.ty(args[0]), args)
}

impl Legality {
    pub(super) fn plan_float<'m>(&self, f: &impl Code<'m>, inst: InstId) -> Option<Rewrite> {
        Some(match (f.opcode(inst), kind_of(f, f.operand(inst, 0))) {
            (Opcode::FNeg, Half | BFloat | X86Fp80) => change_sign,
            (Opcode::FNeg, _) => return None,
            (_, Half | BFloat) => promote,
            (Opcode::FRem, _) => |b, inst| Ok(call_maths(b, "fmod", &b.f.copy_operands(inst))),
            (Opcode::FCmp, Fp128) => compare_by_library,
            (_, Fp128) => compute_by_library,
            _ => return None,
        })
    }

    pub(super) fn is_native_conversion<'m>(&self, f: &impl Code<'m>, inst: InstId) -> bool {
        let [from, to] = [f.operand(inst, 0), inst.into()].map(|it| (self.shape(f, it), f.ty(it)));
        is_selected_conversion(f.opcode(inst), from, to) || rules::covers(f, inst, self.features)
    }

    pub(super) fn plan_conversion<'m>(&self, f: &impl Code<'m>, inst: InstId) -> Option<Rewrite> {
        if self.is_native_conversion(f, inst) {
            return None;
        }
        Some(match f.opcode(inst) {
            Opcode::FpExt => extend,
            Opcode::FpTrunc => |b, inst| Ok(resize_by_library(b, "trunc", inst)),
            Opcode::SiToFp | Opcode::UiToFp => from_integer,
            _ => to_integer,
        })
    }
}

/// `None` for one that is not about floats, or that has an expansion for every target.
pub(super) fn plan_intrinsic<'m>(
    f: &impl Code<'m>,
    call: InstId,
    intrinsic: Intrinsic,
) -> Option<Rewrite> {
    use Intrinsic::*;
    let ty = f.ty(*f.args(call).first()?);
    ty.float_kind()?;
    let rewrite: Rewrite = match intrinsic {
        FAbs | CopySign => return Some(change_sign),
        Fma if is_short(ty) => return Some(fuse_short),
        FMulAdd => return Some(multiply_and_add),
        SinCos => return Some(sine_and_cosine),
        Frexp => return Some(split_exponent),
        FpToSiSat | FpToUiSat | LRound | LLRound | LRint | LLRint if is_short(ty) => promote,
        PowI | Ldexp if f.ty(f.args(call)[1]) != Type::I32 => return Some(with_word_exponent),
        PowI => |b, call| {
            let ty = b.f.op(call).ty;
            Ok(call_library(
                b,
                &format!("__powi{}2", mode(ty)),
                ty,
                &arguments(b, call),
            ))
        },
        MinNum => |b, call| Ok(call_maths(b, "fmin", &arguments(b, call))),
        MaxNum => |b, call| Ok(call_maths(b, "fmax", &arguments(b, call))),
        Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven | Fma | Sqrt | Ldexp => {
            call_by_own_name
        }
        _ if intrinsic.family() == Family::Transcendental => call_by_own_name,
        _ => return None,
    };
    Some(if is_short(ty) { promote } else { rewrite })
}

fn arguments(b: &Builder, inst: InstId) -> Vec<Value> {
    match b.f.opcode(inst) {
        Opcode::Call => b.f.args(inst).to_vec(),
        _ => b.f.operands(inst).to_vec(),
    }
}

fn call_by_own_name(b: &mut Builder, call: InstId) -> Rewritten {
    let name = b.f.intrinsic(call).expect("an intrinsic").name();
    Ok(call_maths(b, name, &arguments(b, call)))
}

fn multiply_and_add(b: &mut Builder, call: InstId) -> Rewritten {
    let args = arguments(b, call);
    let product = b.binary(Opcode::FMul, args[0], args[1]);
    Ok(b.binary(Opcode::FAdd, product, args[2]))
}

fn sine_and_cosine(b: &mut Builder, call: InstId) -> Rewritten {
    let args = arguments(b, call);
    let [sine, cosine] = [Intrinsic::Sin, Intrinsic::Cos].map(|it| b.apply(it, &args));
    Ok(pair(b, b.f.op(call).ty, sine, cosine))
}

/// The library writes the exponent through a pointer.
fn split_exponent(b: &mut Builder, call: InstId) -> Rewritten {
    let ty = b.f.op(call).ty;
    let own = b.f.args(call)[0];
    let value = if is_short(b.f.ty(own)) {
        b.cast(Opcode::FpExt, own, Type::FLOAT)
    } else {
        own
    };
    let align = Align::from_log2(2);
    let first = b.f.first_inst(b.f.entry()).expect("a block is not empty");
    let slot = b.f.insert(
        Position::Before(first),
        Op::alloca(Type::I32, align, 0),
        &[b.module.int(Type::I32, 1)],
        b.notes,
    );
    let mut fraction = call_maths(b, "frexp", &[value, slot.into()]);
    if value != own {
        fraction = b.cast(Opcode::FpTrunc, fraction, b.f.ty(own));
    }
    let exponent = b.load(Type::I32, slot.into(), align);
    let exponent = b.resize(
        exponent.into(),
        b.module.member_type(ty, 1).expect("a pair"),
        true,
    );
    Ok(pair(b, ty, fraction, exponent))
}

/// `fneg`, `llvm.fabs` and `llvm.copysign`, on the bits.
fn change_sign(b: &mut Builder, inst: InstId) -> Rewritten {
    let ty = b.f.op(inst).ty;
    let bits = b.module.bit_size(ty) as u32;
    let sign = b.module.int_value(planish_ir::Int::signed_min(bits));
    let operands: Vec<Value> = arguments(b, inst)
        .into_iter()
        .map(|it| b.cast(Opcode::Bitcast, it, Type::int(bits)))
        .collect();
    let mut result = if b.f.opcode(inst) == Opcode::FNeg {
        b.binary(Opcode::Xor, operands[0], sign)
    } else {
        let rest = b.not(sign);
        b.binary(Opcode::And, operands[0], rest)
    };
    if let Some(&model) = operands.get(1) {
        let its_sign = b.binary(Opcode::And, model, sign);
        result = b.binary(Opcode::Or, result, its_sign);
    }
    Ok(b.cast(Opcode::Bitcast, result, ty))
}

/// `llvm.fma` on `half` or `bfloat`. As a `double` the product is exact, but the sum may not be. So
/// that is rounded to an odd number, which rounds on as the exact sum would (Boldo and Melquiond).
fn fuse_short(b: &mut Builder, call: InstId) -> Rewritten {
    use Opcode::{AShr, Add, Bitcast, FAdd, FMul, FSub, FpExt, FpTrunc, Or, Xor};
    let args = arguments(b, call);
    let [left, right, addend] = [0, 1, 2].map(|index| b.cast(FpExt, args[index], Type::DOUBLE));
    let product = b.binary(FMul, left, right);
    let sum = b.binary(FAdd, product, addend);

    // What the sum has lost, exactly. It is a NaN if the sum is not finite.
    let from_addend = b.binary(FSub, sum, product);
    let from_product = b.binary(FSub, sum, from_addend);
    let lost_of_addend = b.binary(FSub, addend, from_addend);
    let lost_of_product = b.binary(FSub, product, from_product);
    let lost = b.binary(FAdd, lost_of_product, lost_of_addend);
    let is_inexact = b.fcmp(FloatPredicate::One, lost, b.module.zero(Type::DOUBLE));

    // Opposite signs mean that the sum was rounded away from zero.
    let [sum_bits, lost_bits] = [sum, lost].map(|it| b.cast(Bitcast, it, Type::I64));
    let signs = b.binary(Xor, sum_bits, lost_bits);
    let step_back = b.binary_by(AShr, signs, 63);
    let truncated = b.binary(Add, sum_bits, step_back);
    let odd = b.binary_by(Or, truncated, 1);
    let bits = b.select(is_inexact, odd, sum_bits);
    let rounded = b.cast(Bitcast, bits, Type::DOUBLE);
    Ok(b.cast(FpTrunc, rounded, b.f.op(call).ty))
}

/// Does an operation on `half` or `bfloat` in a wider type.
fn promote(b: &mut Builder, inst: InstId) -> Rewritten {
    let module = b.module;
    let op = b.f.op(inst);
    let intrinsic = b.f.intrinsic(inst);
    let wider = match intrinsic {
        Some(Intrinsic::Ldexp) => Type::DOUBLE,
        _ => Type::FLOAT,
    };
    let widened = |ty| if is_short(ty) { wider } else { ty };
    let mut operands = arguments(b, inst);
    for operand in operands.iter_mut() {
        if is_short(b.f.ty(*operand)) {
            *operand = b.cast(Opcode::FpExt, *operand, wider);
        }
    }
    let result = match intrinsic {
        Some(intrinsic) => {
            let overloads = intrinsic
                .overloads(module, b.f.call_site(inst).function_type)
                .expect("a valid call");
            let overloads: Vec<Type> = overloads.iter().map(|&ty| widened(ty)).collect();
            b.intrinsic(intrinsic, &overloads, &operands)
        }
        None => b.emit(op.with_type(widened(op.ty)), &operands),
    };
    Ok(if is_short(op.ty) {
        b.cast(Opcode::FpTrunc, result, op.ty)
    } else {
        result
    })
}

fn compute_by_library(b: &mut Builder, inst: InstId) -> Rewritten {
    let op = b.f.op(inst);
    let name = format!("__{}tf3", op.opcode.name().trim_start_matches('f'));
    Ok(call_library(b, &name, op.ty, &arguments(b, inst)))
}

/// Each function gives a number that compares with zero as the operands do with each other, and so
/// that its own comparison fails if they are unordered.
fn compare_by_library(b: &mut Builder, inst: InstId) -> Rewritten {
    use FloatPredicate::*;
    let operands = arguments(b, inst);
    let (stem, test) = match b.f.op(inst).float_predicate() {
        predicate @ (True | False) => return Ok(Value::bool(predicate == True)),
        Oeq => ("eq", IntPredicate::Eq),
        Ogt => ("gt", IntPredicate::Sgt),
        Oge => ("ge", IntPredicate::Sge),
        Olt => ("lt", IntPredicate::Slt),
        Ole => ("le", IntPredicate::Sle),
        Uno => ("unord", IntPredicate::Ne),
        Ueq => {
            let [unordered, equal] = [Uno, Oeq].map(|it| b.fcmp(it, operands[0], operands[1]));
            return Ok(b.binary(Opcode::Or, unordered, equal));
        }
        predicate => {
            let opposite = b.fcmp(predicate.inverse(), operands[0], operands[1]);
            return Ok(b.not(opposite));
        }
    };
    let order = call_library(b, &format!("__{stem}tf2"), Type::I32, &operands);
    Ok(b.icmp(test, order, b.int_like(order, 0)))
}

fn resize_by_library(b: &mut Builder, stem: &str, inst: InstId) -> Value {
    let value = b.f.operand(inst, 0);
    let ty = b.f.op(inst).ty;
    call_library(
        b,
        &format!("__{stem}{}{}2", mode(b.f.ty(value)), mode(ty)),
        ty,
        &[value],
    )
}

fn extend(b: &mut Builder, inst: InstId) -> Rewritten {
    let value = b.f.operand(inst, 0);
    let ty = b.f.op(inst).ty;
    if is_short(b.f.ty(value)) && ty != Type::FLOAT {
        let single = b.cast(Opcode::FpExt, value, Type::FLOAT);
        return Ok(b.cast(Opcode::FpExt, single, ty));
    }
    if kind_of(b.f, value) != BFloat {
        return Ok(resize_by_library(b, "extend", inst));
    }
    let bits = b.cast(Opcode::Bitcast, value, Type::I16);
    let bits = b.resize(bits, Type::I32, false);
    let bits = b.binary_by(Opcode::Shl, bits, 16);
    Ok(b.cast(Opcode::Bitcast, bits, Type::FLOAT))
}

/// The integer that the library's conversions of a float take or give.
fn library_integer(bits: u32, float: Type) -> Type {
    Type::int(if bits <= 64 && float.float_kind() == Some(Fp128) {
        64
    } else {
        128
    })
}

fn from_integer(b: &mut Builder, inst: InstId) -> Rewritten {
    let op = b.f.op(inst);
    let value = b.f.operand(inst, 0);
    let bits = width(b, value);
    // All that `float` would round is too large for `half`.
    let exact = match (op.ty.float_kind(), bits) {
        (Some(Half), _) | (Some(BFloat), ..=24) => Type::FLOAT,
        (Some(BFloat), ..=53) => Type::DOUBLE,
        (Some(BFloat), ..=64) => Type::float(Fp128),
        (Some(BFloat), _) | (_, 129..) => return from_wide_integer(b, inst),
        _ => {
            let is_signed = op.opcode == Opcode::SiToFp;
            let integer = library_integer(bits, op.ty);
            let name = format!(
                "__float{}{}{}",
                if is_signed { "" } else { "un" },
                mode(integer),
                mode(op.ty)
            );
            let value = b.resize(value, integer, is_signed);
            return Ok(call_library(b, &name, op.ty, &[value]));
        }
    };
    let converted = b.cast(op.opcode, value, exact);
    Ok(b.cast(Opcode::FpTrunc, converted, op.ty))
}

fn to_integer(b: &mut Builder, inst: InstId) -> Rewritten {
    let op = b.f.op(inst);
    let value = b.f.operand(inst, 0);
    let float = b.f.ty(value);
    let bits = width(b, inst.into());
    if is_short(float) {
        return promote(b, inst);
    }
    if bits > 128 {
        return to_wide_integer(b, inst);
    }
    let integer = library_integer(bits, float);
    let name = format!(
        "__fix{}{}{}",
        if op.opcode == Opcode::FpToSi {
            ""
        } else {
            "uns"
        },
        mode(float),
        mode(integer)
    );
    let result = call_library(b, &name, integer, &[value]);
    Ok(b.resize(result, op.ty, false))
}
