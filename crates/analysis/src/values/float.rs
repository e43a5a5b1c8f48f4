//! The classes that a floating-point value may be in.

use planish_ir::{Code, Constant, Editor, Flags, FloatKind, FpClass, InstId, Intrinsic, Opcode, Value, View};

use super::Facts;

/// How many instructions deep the operands are followed.
const DEPTH: u32 = 4;

/// The classes of `-x`, where `x` is in `classes`.
pub fn negated_classes(classes: FpClass) -> FpClass {
    let mirrored = (classes - FpClass::NAN).bits().reverse_bits() >> 20;
    FpClass::from_bits_truncate(mirrored) | classes & FpClass::NAN
}

fn either_sign(classes: FpClass) -> FpClass {
    classes | negated_classes(classes)
}

fn when(classes: FpClass, condition: bool) -> FpClass {
    if condition { classes } else { FpClass::empty() }
}

/// Any number with a sign that one of `classes` has. A subnormal may be flushed to a positive zero.
fn same_signs(classes: FpClass) -> FpClass {
    when(FpClass::NEGATIVE, classes.intersects(FpClass::NEGATIVE))
        | when(FpClass::POSITIVE, classes.intersects(FpClass::POSITIVE))
        | when(FpClass::POS_ZERO, classes.intersects(FpClass::NEGATIVE))
}

fn nan_if(condition: bool) -> FpClass {
    when(FpClass::NAN, condition)
}

impl Facts {
    /// The classes that any lane of a floating-point value may be in, unless it is poison.
    pub fn float_classes(&self, f: &Editor, value: Value) -> FpClass {
        classes_within(f, value, DEPTH)
    }
}

fn classes_within(f: &Editor, value: Value, depth: u32) -> FpClass {
    let Some(inst) = value.as_local() else {
        return match f.module.as_constant(value) {
            _ if value.is_poison() => FpClass::empty(),
            Some(Constant::Aggregate(lanes)) if f.ty(value).is_vector() => {
                lanes.iter().map(|&lane| classes_within(f, lane, 0)).collect()
            }
            _ => planish_fold::to_float(f.module, value).map_or(FpClass::all(), |float| float.class()),
        };
    };
    let flags = f.op(inst).flags;
    let promised =
        f.value_attrs(value).into_iter().filter_map(|attrs| attrs.value(planish_ir::Attr::NoFpClass));
    let excluded = promised.map(|bits| FpClass::from_bits_truncate(bits as u32)).collect::<FpClass>()
        | nan_if(flags.contains(Flags::NNAN))
        | when(FpClass::INF, flags.contains(Flags::NINF));
    let is_double_double = f.module.scalar_type(f.op(inst).ty).float_kind() == Some(FloatKind::PpcFp128);
    let mut classes =
        if depth == 0 || is_double_double { FpClass::all() } else { computed(f, inst, depth - 1) };
    if flags.contains(Flags::NSZ) && classes.intersects(FpClass::ZERO) {
        classes |= FpClass::ZERO;
    }
    classes - excluded
}

fn computed(f: &Editor, inst: InstId, depth: u32) -> FpClass {
    let of = |value: Value| classes_within(f, value, depth);
    match f.view(inst) {
        View::FNeg(value) => negated_classes(of(value)),
        View::Select { if_true, if_false, .. } => of(if_true) | of(if_false),
        View::Phi(incoming) if incoming.len() <= 4 => {
            incoming.values().map(|value| classes_within(f, value, depth.min(1))).collect()
        }
        View::ExtractElement { vector, .. } => of(vector),
        View::InsertElement { vector: first, element: second, .. } | View::Shuffle { first, second, .. } => {
            of(first) | of(second)
        }
        View::Cast { opcode: opcode @ (Opcode::UiToFp | Opcode::SiToFp), value } => {
            let kind = f.module.scalar_type(f.op(inst).ty).float_kind();
            let finite_bits = if kind == Some(FloatKind::Half) { 15 } else { 127 };
            let may_overflow = f.module.scalar_width(f.ty(value)).is_none_or(|width| width > finite_bits);
            let sizes = FpClass::POS_NORMAL | when(FpClass::POS_INF, may_overflow);
            FpClass::POS_ZERO | if opcode == Opcode::SiToFp { either_sign(sizes) } else { sizes }
        }
        View::Cast { opcode: opcode @ (Opcode::FpExt | Opcode::FpTrunc), value } => {
            let source = of(value);
            let stays_finite = opcode == Opcode::FpExt && !source.intersects(FpClass::INF);
            (same_signs(source) - when(FpClass::INF, stays_finite)) | nan_if(source.intersects(FpClass::NAN))
        }
        View::Binary { opcode, lhs, rhs } => {
            arithmetic(opcode, of(lhs), of(rhs), !planish_fold::keeps_subnormals(f))
        }
        View::Call { args, .. } => {
            f.intrinsic(inst).map_or(FpClass::all(), |intrinsic| call(intrinsic, args, of))
        }
        _ => FpClass::all(),
    }
}

fn arithmetic(opcode: Opcode, lhs: FpClass, rhs: FpClass, flushes: bool) -> FpClass {
    let has_nan = (lhs | rhs).intersects(FpClass::NAN);
    let tiny = either_sign(FpClass::POS_ZERO | FpClass::POS_SUBNORMAL);
    match opcode {
        Opcode::FSub => arithmetic(Opcode::FAdd, lhs, negated_classes(rhs), flushes),
        Opcode::FAdd => {
            let cancels = (lhs & negated_classes(rhs)).intersects(FpClass::INF);
            // `x + 0.0` is a negative zero only where a subnormal result is flushed.
            let adds_zero = lhs == FpClass::POS_ZERO || rhs == FpClass::POS_ZERO;
            let signs = same_signs(lhs | rhs) - when(FpClass::NEG_ZERO, adds_zero && !flushes);
            signs | nan_if(has_nan || cancels)
        }
        Opcode::FMul | Opcode::FDiv => {
            let (first, second) = if opcode == Opcode::FMul { (tiny, FpClass::INF) } else { (tiny, tiny) };
            let meets = |a: FpClass, b: FpClass| lhs.intersects(a) && rhs.intersects(b);
            let invalid = meets(first, second)
                || meets(FpClass::INF, if opcode == Opcode::FMul { tiny } else { FpClass::INF });
            let is_positive = !(lhs | rhs).intersects(FpClass::NEGATIVE);
            FpClass::POSITIVE | when(FpClass::NEGATIVE, !is_positive) | nan_if(has_nan || invalid)
        }
        _ => (same_signs(lhs) - FpClass::INF) | FpClass::NAN,
    }
}

fn call(intrinsic: Intrinsic, args: &[Value], of: impl Fn(Value) -> FpClass) -> FpClass {
    use Intrinsic::*;
    if !(FAbs..=Exp10).contains(&intrinsic) {
        return FpClass::all();
    }
    let first = of(args[0]);
    let nan = nan_if(first.intersects(FpClass::NAN));
    match intrinsic {
        FAbs => either_sign(first) - FpClass::NEGATIVE,
        CopySign => {
            let sign = of(args[1]);
            let excluded = |half: FpClass| when(half, !sign.intersects(half | FpClass::NAN));
            either_sign(first) - excluded(FpClass::NEGATIVE) - excluded(FpClass::POSITIVE)
        }
        Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven | Canonicalize => {
            (same_signs(first) - when(FpClass::INF, !first.intersects(FpClass::INF))) | nan
        }
        MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => {
            let both = first | of(args[1]);
            let finite = when(FpClass::INF, !both.intersects(FpClass::INF));
            (same_signs(both) - finite) | nan_if(both.intersects(FpClass::NAN))
        }
        Sqrt => {
            let below_zero = first.intersects(FpClass::NEGATIVE - FpClass::NEG_ZERO);
            let minus_zero =
                when(FpClass::NEG_ZERO, first.intersects(FpClass::NEG_ZERO | FpClass::NEG_SUBNORMAL));
            (FpClass::POSITIVE - FpClass::POS_INF)
                | first & FpClass::POS_INF
                | minus_zero
                | nan
                | nan_if(below_zero)
        }
        Sin | Cos => {
            (FpClass::all() - FpClass::INF - FpClass::NAN) | nan | nan_if(first.intersects(FpClass::INF))
        }
        Exp | Exp2 | Exp10 => FpClass::POSITIVE | nan,
        _ => FpClass::all(),
    }
}
