//! Floats whose rounding and exceptions a program watches: `llvm.experimental.constrained.*`,
//! `llvm.get.rounding` and `llvm.set.rounding`.
//!
//! ```text
//! %s = call @llvm.experimental.constrained.fadd(%a, 1.0, ...)     %x = call asm "", "=X,0"(%a)
//!                                                                 %y = call asm "", "=X,0"(1.0)
//!                                                                 %z = fadd %x, %y
//!                                                                 %s = call asm "", "=X,0"(%z)
//! ```
//!
//! Empty assembly costs no instruction. It keeps the operation from being folded, moved or dropped.

use planish_builder::Builder;
use planish_ir::{
    CallSite, CallingConv, Code, Constant, FloatKind, FloatPredicate, InlineAsm, InstId, Intrinsic,
    Opcode, Type, Value,
};
use planish_legalize::{NOTHING, Rewrite, Rewritten, UNKNOWN_INTRINSIC};

use super::floats::{call_maths, is_short};
use crate::x86::select::intrinsic_name;

const PREFIX: &str = "llvm.experimental.constrained.";
/// Where the two bits of the rounding mode are, in the x87's control word and in MXCSR.
const X87_MODE_SHIFT: i64 = 10;
const SSE_MODE_SHIFT: i64 = 13;
/// Tables with two bits for each mode. The processor's order is nearest, down, up and towards zero;
/// LLVM's is towards zero, nearest, up and down.
const LLVM_MODES: i64 = 0b00_10_11_01;
const PROCESSOR_MODES: i64 = 0b01_10_00_11;

pub(super) fn plan(name: &[u8]) -> Option<Rewrite> {
    match name {
        b"llvm.get.rounding" => Some(get_rounding),
        b"llvm.set.rounding" => Some(set_rounding),
        _ if name.starts_with(PREFIX.as_bytes()) => Some(constrained),
        _ => None,
    }
}

fn assembly(b: &mut Builder, code: &str, constraints: &str, result: Type, args: &[Value]) -> Value {
    let module = b.module;
    let asm = InlineAsm {
        code: module.symbol(code.as_bytes()),
        constraints: module.symbol(constraints.as_bytes()),
        side_effects: true,
        align_stack: false,
        intel_dialect: false,
        can_unwind: false,
    };
    let callee = module.constant(Type::PTR, Constant::InlineAsm(Box::new(asm)));
    let params: Vec<Type> = args.iter().map(|&arg| b.f.ty(arg)).collect();
    let site = CallSite::new(module.function_type(result, &params, false), CallingConv::C);
    let operands = [&[callee], args].concat();
    b.insert(module.call_op(Opcode::Call, &site), &operands)
        .into()
}

fn opaque(b: &mut Builder, value: Value) -> Value {
    assembly(b, "", "=X,0", b.f.ty(value), &[value])
}

/// The two bits at a position of a table.
fn look_up(b: &mut Builder, table: i64, position: Value) -> Value {
    let shift = b.binary_by(Opcode::Shl, position, 1);
    let entry = b.binary(Opcode::LShr, b.int_like(position, table), shift);
    b.binary_by(Opcode::And, entry, 3)
}

fn get_rounding(b: &mut Builder, _: InstId) -> Rewritten {
    let control = assembly(b, "fnstcw $0", "=m", Type::I16, &[]);
    let control = b.resize(control, Type::I32, false);
    let mode = b.binary_by(Opcode::LShr, control, X87_MODE_SHIFT);
    let mode = b.binary_by(Opcode::And, mode, 3);
    Ok(look_up(b, LLVM_MODES, mode))
}

fn set_rounding(b: &mut Builder, call: InstId) -> Rewritten {
    let wanted = b.f.args(call)[0];
    if b.module.as_u64(wanted).is_some_and(|mode| mode > 3) {
        return Err("the processor has no such rounding mode".into());
    }
    let wanted = b.binary_by(Opcode::And, wanted, 3);
    let mode = look_up(b, PROCESSOR_MODES, wanted);
    let registers = [
        ("fnstcw $0", "fldcw $0", Type::I16, X87_MODE_SHIFT),
        ("stmxcsr $0", "ldmxcsr $0", Type::I32, SSE_MODE_SHIFT),
    ];
    for (read, write, ty, shift) in registers {
        let control = assembly(b, read, "=m", ty, &[]);
        let others = b.binary_by(Opcode::And, control, !(3 << shift));
        let bits = b.resize(mode, ty, false);
        let bits = b.binary_by(Opcode::Shl, bits, shift);
        let control = b.binary(Opcode::Or, others, bits);
        assembly(b, write, "m", Type::VOID, &[control]);
    }
    Ok(NOTHING)
}

struct Operation<'m> {
    name: &'m str,
    /// For a comparison.
    predicate: Option<FloatPredicate>,
}

/// The rounding mode in the call only tells what the program has set, so it needs no code.
fn constrained(b: &mut Builder, call: InstId) -> Rewritten {
    let module = b.module;
    let name = intrinsic_name(&*b.f, b.f.operand(call, 0)).expect("an intrinsic");
    let name = str::from_utf8(&name[PREFIX.len()..]).unwrap_or_default();
    let args = b.f.args(call).to_vec();
    let (operands, strings) =
        args.split_at(args.partition_point(|&it| b.f.ty(it) != Type::METADATA));
    let first_string = strings
        .first()
        .and_then(|&it| module.as_md_text(module.as_metadata(it)?));
    let operation = Operation {
        name: name.split('.').next().unwrap_or(name),
        predicate: first_string.and_then(|it| FloatPredicate::from_name(str::from_utf8(it).ok()?)),
    };
    let ty = b.f.op(call).ty;
    let lanes = module
        .fixed_lanes(ty)
        .filter(|_| !operation.is_done_at_once(b, ty));
    let Some(lanes) = lanes else {
        return operation.apply(b, operands, ty);
    };
    let mut result = Value::poison(ty);
    for lane in 0..lanes {
        let mut scalars = operands.to_vec();
        for operand in &mut scalars {
            if b.f.ty(*operand).is_vector() {
                *operand = b.extract_element(*operand, lane);
            }
        }
        let scalar = operation.apply(b, &scalars, module.scalar_type(ty))?;
        result = b.insert_element(result, scalar, lane);
    }
    Ok(result)
}

impl Operation<'_> {
    /// The lanes that a vector leaves free in a register could raise exceptions too.
    fn is_done_at_once(&self, b: &Builder, ty: Type) -> bool {
        let bits = b.module.bit_size(ty);
        matches!(
            self.name,
            "fadd" | "fsub" | "fmul" | "fdiv" | "sqrt" | "fma" | "fmuladd"
        ) && matches!(b.module.scalar_type(ty), Type::FLOAT | Type::DOUBLE)
            && (bits == 128 || bits.is_multiple_of(256))
    }

    fn apply(&self, b: &mut Builder, operands: &[Value], ty: Type) -> Rewritten {
        let operands: Vec<Value> = operands.iter().map(|&it| opaque(b, it)).collect();
        let first = *operands.first().ok_or(UNKNOWN_INTRINSIC)?;
        let result = match (self.name, &operands[1..], self.predicate) {
            ("fcmp", &[second], Some(predicate)) => b.fcmp(predicate, first, second),
            ("fcmps", &[second], Some(predicate)) => {
                signal_if_unordered(b, first, second);
                b.fcmp(predicate, first, second)
            }
            ("fptoui", [], _) if ty == Type::I64 => to_unsigned(b, first),
            ("fadd" | "fsub" | "fmul" | "fdiv" | "frem", &[second], _) => {
                b.binary(self.opcode(), first, second)
            }
            ("fpext" | "fptrunc" | "fptosi" | "fptoui" | "sitofp" | "uitofp", [], _) => {
                b.cast(self.opcode(), first, ty)
            }
            _ => self.call(b, &operands, ty)?,
        };
        Ok(opaque(b, result))
    }

    fn opcode(&self) -> Opcode {
        Opcode::from_name(self.name).expect("an instruction")
    }

    /// The expansions of some intrinsics raise exceptions that the C library's functions do not.
    fn call(&self, b: &mut Builder, operands: &[Value], ty: Type) -> Rewritten {
        use Intrinsic::*;
        let intrinsic = Intrinsic::from_name(self.name).ok_or(UNKNOWN_INTRINSIC)?;
        let float = b.f.ty(operands[0]);
        let function = match intrinsic {
            _ if is_short(float) => None,
            MinNum => Some("fmin"),
            MaxNum => Some("fmax"),
            Floor | Ceil | Trunc | Round | RoundEven | Rint | NearbyInt => Some(self.name),
            LRound | LLRound => {
                let rounded = call_maths(b, "round", operands);
                return Ok(b.cast(Opcode::FpToSi, rounded, ty));
            }
            _ => None,
        };
        if let Some(stem) = function {
            return Ok(call_maths(b, stem, operands));
        }
        let params: Vec<Type> = operands.iter().map(|&it| b.f.ty(it)).collect();
        let overloads = intrinsic.overloads(b.module, b.module.function_type(ty, &params, false));
        Ok(b.intrinsic(intrinsic, &overloads.ok_or(UNKNOWN_INTRINSIC)?, operands))
    }
}

/// Raises the exception that the processor's usual comparisons raise only for a signalling NaN.
fn signal_if_unordered(b: &mut Builder, lhs: Value, rhs: Value) {
    let (code, constraints) = match b.f.ty(lhs).float_kind() {
        Some(FloatKind::Float) => ("comiss $1, $0", "x,x"),
        Some(FloatKind::Double) => ("comisd $1, $0", "x,x"),
        Some(FloatKind::X86Fp80) => ("fcomi $1, $0", "t,u"),
        Some(FloatKind::Half | FloatKind::BFloat) => {
            let [lhs, rhs] = [lhs, rhs].map(|it| b.cast(Opcode::FpExt, it, Type::FLOAT));
            return signal_if_unordered(b, lhs, rhs);
        }
        // The library's function for "less" signals.
        _ => {
            let is_less = b.fcmp(FloatPredicate::Olt, lhs, rhs);
            opaque(b, is_less);
            return;
        }
    };
    assembly(b, code, constraints, Type::VOID, &[lhs, rhs]);
}

/// The usual sequence converts twice, and one of the two is out of range. This takes 2 to the 63
/// away first if the number is that large, which is exact.
fn to_unsigned(b: &mut Builder, mut value: Value) -> Value {
    if is_short(b.f.ty(value)) {
        value = b.cast(Opcode::FpExt, value, Type::FLOAT);
    }
    let ty = b.f.ty(value);
    let top = b.module.int(Type::I64, i64::MIN);
    let limit = b.cast(Opcode::UiToFp, top, ty);
    let is_large = b.fcmp(FloatPredicate::Oge, value, limit);
    let excess = b.select(is_large, limit, b.module.zero(ty));
    let rest = b.binary(Opcode::FSub, value, excess);
    let low = b.cast(Opcode::FpToSi, rest, Type::I64);
    let high = b.select(is_large, top, b.module.zero(Type::I64));
    b.binary(Opcode::Xor, low, high)
}
