//! The classes that a floating-point value may be in.
//!
//! ```text
//! %size = call float @llvm.fabs.f32(float %x)
//! %root = call float @llvm.sqrt.f32(float %size)     ; positive, or a NaN
//! ```

use planish_ir::{
    Attr, Code, Constant, Editor, Flags, FloatKind, FpClass, InstId, Intrinsic, Opcode, Value, View,
};

use super::Facts;

/// How many instructions deep the operands are followed.
const MAX_DEPTH: u32 = 4;

/// A phi with more entries than this may be anything.
const MAX_PHI_ENTRIES: usize = 4;

/// What may be read as zero, where subnormals are flushed.
const ZERO_OR_SUBNORMAL: FpClass = FpClass::ZERO
    .union(FpClass::NEG_SUBNORMAL)
    .union(FpClass::POS_SUBNORMAL);

impl Facts {
    /// The classes that any lane of a floating-point value may be in, unless it is poison.
    pub fn float_classes(&self, f: &Editor, value: Value) -> FpClass {
        classes_of(f, value, MAX_DEPTH)
    }
}

/// The classes of `-x`, where `x` is in `classes`.
pub fn negated_classes(classes: FpClass) -> FpClass {
    // Bits 2 to 9 run from minus infinity to plus infinity, so negation mirrors them.
    let mirrored = (classes - FpClass::NAN).bits().reverse_bits() >> 20;
    FpClass::from_bits_truncate(mirrored) | (classes & FpClass::NAN)
}

fn with_either_sign(classes: FpClass) -> FpClass {
    classes | negated_classes(classes)
}

/// Under `nsz`, one zero may stand for the other.
fn with_either_zero(classes: FpClass, flags: Flags) -> FpClass {
    if flags.contains(Flags::NSZ) && classes.intersects(FpClass::ZERO) {
        classes | FpClass::ZERO
    } else {
        classes
    }
}

/// The results of an operation that keeps the sign, but may make any number or an infinity of a
/// number.
fn keeping_sign(operand: FpClass) -> FpClass {
    let mut result = FpClass::empty();
    if operand.intersects(FpClass::NEGATIVE) {
        // A negative subnormal may be flushed to a positive zero.
        result |= FpClass::NEGATIVE | FpClass::POS_ZERO;
    }
    if operand.intersects(FpClass::POSITIVE) {
        result |= FpClass::POSITIVE;
    }
    if operand.intersects(FpClass::NAN) {
        result |= FpClass::NAN;
    }
    result
}

/// The same, for an operation that never overflows.
fn keeping_sign_and_finiteness(operand: FpClass) -> FpClass {
    if operand.intersects(FpClass::INF) {
        keeping_sign(operand)
    } else {
        keeping_sign(operand) - FpClass::INF
    }
}

fn classes_of(f: &Editor, value: Value, depth: u32) -> FpClass {
    let Some(inst) = value.as_local() else {
        return of_constant(f, value);
    };
    let op = f.op(inst);
    let is_pair_of_doubles = f.module.scalar_type(op.ty).float_kind() == Some(FloatKind::PpcFp128);
    let computed = if depth == 0 || is_pair_of_doubles {
        FpClass::all()
    } else {
        of_instruction(f, inst, depth - 1)
    };
    with_either_zero(computed, op.flags) - promised_away(f, inst)
}

fn of_constant(f: &Editor, constant: Value) -> FpClass {
    if constant.is_poison() {
        return FpClass::empty();
    }
    if let Some(Constant::Aggregate(lanes)) = f.module.as_constant(constant)
        && f.ty(constant).is_vector()
    {
        return lanes.iter().map(|&lane| of_constant(f, lane)).collect();
    }
    planish_fold::to_float(f.module, constant).map_or(FpClass::all(), |float| float.class())
}

/// The classes that flags and attributes turn into poison.
fn promised_away(f: &Editor, inst: InstId) -> FpClass {
    let mut excluded = FpClass::empty();
    for attrs in f.value_attrs(inst.into()) {
        if let Some(bits) = attrs.value(Attr::NoFpClass) {
            excluded |= FpClass::from_bits_truncate(bits as u32);
        }
    }
    if f.op(inst).flags.contains(Flags::NNAN) {
        excluded |= FpClass::NAN;
    }
    if f.op(inst).flags.contains(Flags::NINF) {
        excluded |= FpClass::INF;
    }
    excluded
}

fn of_instruction(f: &Editor, inst: InstId, depth: u32) -> FpClass {
    let operand = |value: Value| with_either_zero(classes_of(f, value, depth), f.op(inst).flags);
    match f.view(inst) {
        View::FNeg(value) => negated_classes(operand(value)),
        View::Select {
            if_true, if_false, ..
        } => operand(if_true) | operand(if_false),
        View::Phi(incoming) if incoming.len() <= MAX_PHI_ENTRIES => incoming
            .values()
            .map(|value| classes_of(f, value, depth.min(1)))
            .collect(),
        View::ExtractElement { vector, .. } => operand(vector),
        View::InsertElement {
            vector: first,
            element: second,
            ..
        }
        | View::Shuffle { first, second, .. } => operand(first) | operand(second),
        View::Cast {
            opcode: Opcode::UiToFp,
            value,
        } => FpClass::POS_ZERO | converted_magnitudes(f, inst, value),
        View::Cast {
            opcode: Opcode::SiToFp,
            value,
        } => FpClass::POS_ZERO | with_either_sign(converted_magnitudes(f, inst, value)),
        View::Cast {
            opcode: Opcode::FpExt,
            value,
        } => keeping_sign_and_finiteness(operand(value)),
        View::Cast {
            opcode: Opcode::FpTrunc,
            value,
        } => keeping_sign(operand(value)),
        View::Binary {
            opcode: Opcode::FAdd,
            lhs,
            rhs,
        } => of_sum(f, operand(lhs), operand(rhs)),
        View::Binary {
            opcode: Opcode::FSub,
            lhs,
            rhs,
        } => of_sum(f, operand(lhs), negated_classes(operand(rhs))),
        View::Binary {
            opcode: opcode @ (Opcode::FMul | Opcode::FDiv),
            lhs,
            rhs,
        } => of_product_or_quotient(opcode, operand(lhs), operand(rhs)),
        View::Binary {
            opcode: Opcode::FRem,
            lhs,
            ..
        } => (keeping_sign(operand(lhs)) - FpClass::INF) | FpClass::NAN,
        View::Call { args, .. } if let Some(intrinsic) = f.intrinsic(inst) => {
            of_intrinsic(intrinsic, |index| operand(args[index]))
        }
        _ => FpClass::all(),
    }
}

/// What a cast makes of the integers above zero.
fn converted_magnitudes(f: &Editor, cast: InstId, integer: Value) -> FpClass {
    let is_half = f.module.scalar_type(f.op(cast).ty).float_kind() == Some(FloatKind::Half);
    let widest_finite = if is_half { 15 } else { 127 };
    match f.module.scalar_width(f.ty(integer)) {
        Some(width) if width <= widest_finite => FpClass::POS_NORMAL,
        _ => FpClass::POS_NORMAL | FpClass::POS_INF,
    }
}

fn of_sum(f: &Editor, lhs: FpClass, rhs: FpClass) -> FpClass {
    let mut result = keeping_sign(lhs | rhs);
    let infinities_may_cancel = (lhs & negated_classes(rhs)).intersects(FpClass::INF);
    if infinities_may_cancel {
        result |= FpClass::NAN;
    }
    // `x + 0.0` is a negative zero only where a subnormal result is flushed.
    let adds_zero = lhs == FpClass::POS_ZERO || rhs == FpClass::POS_ZERO;
    if adds_zero && planish_fold::keeps_subnormals(f) {
        result -= FpClass::NEG_ZERO;
    }
    result
}

fn of_product_or_quotient(opcode: Opcode, lhs: FpClass, rhs: FpClass) -> FpClass {
    let may_be = |left: FpClass, right: FpClass| lhs.intersects(left) && rhs.intersects(right);
    let may_be_invalid = if opcode == Opcode::FMul {
        may_be(ZERO_OR_SUBNORMAL, FpClass::INF) || may_be(FpClass::INF, ZERO_OR_SUBNORMAL)
    } else {
        may_be(ZERO_OR_SUBNORMAL, ZERO_OR_SUBNORMAL) || may_be(FpClass::INF, FpClass::INF)
    };
    let mut result = FpClass::POSITIVE | keeping_sign(lhs | rhs);
    if may_be_invalid {
        result |= FpClass::NAN;
    }
    result
}

fn of_intrinsic(intrinsic: Intrinsic, arg: impl Fn(usize) -> FpClass) -> FpClass {
    use Intrinsic::*;
    let nan_if_in = |operand: FpClass, invalid: FpClass| {
        if operand.intersects(invalid | FpClass::NAN) {
            FpClass::NAN
        } else {
            FpClass::empty()
        }
    };
    match intrinsic {
        FAbs => with_either_sign(arg(0)) - FpClass::NEGATIVE,
        CopySign => {
            // A NaN has a sign too, but its class does not say which.
            let sign = arg(1);
            let mut result = with_either_sign(arg(0));
            for half in [FpClass::NEGATIVE, FpClass::POSITIVE] {
                if !sign.intersects(half | FpClass::NAN) {
                    result -= half;
                }
            }
            result
        }
        Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven | Canonicalize => {
            keeping_sign_and_finiteness(arg(0))
        }
        MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => {
            keeping_sign_and_finiteness(arg(0) | arg(1))
        }
        Sqrt => {
            let operand = arg(0);
            let mut result = (FpClass::POSITIVE - FpClass::POS_INF) | (operand & FpClass::POS_INF);
            if operand.intersects(FpClass::NEG_ZERO | FpClass::NEG_SUBNORMAL) {
                result |= FpClass::NEG_ZERO;
            }
            result | nan_if_in(operand, FpClass::NEGATIVE - FpClass::NEG_ZERO)
        }
        Sin | Cos => {
            (FpClass::all() - FpClass::INF - FpClass::NAN) | nan_if_in(arg(0), FpClass::INF)
        }
        Exp | Exp2 | Exp10 => FpClass::POSITIVE | nan_if_in(arg(0), FpClass::empty()),
        _ => FpClass::all(),
    }
}
