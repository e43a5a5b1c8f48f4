//! Conditions on floats as sets of classes, or as sets of orders between two operands.

use planish_analysis::negated_classes;
use planish_fold::float::Float;
use planish_ir::{
    Code, Flags, FloatKind, FloatPredicate, FpClass, InstId, Intrinsic, Op, Opcode, Type, Value, View,
};

use crate::instcombine::{Combiner, Rewrite};

/// The constants that split the floats between classes.
const BOUNDS: [f64; 3] = [0.0, f64::INFINITY, f64::NEG_INFINITY];

/// The classes of `x` for which `x predicate bound` holds, where `bound` is one of [`BOUNDS`].
fn passing(predicate: FloatPredicate, bound: f64) -> FpClass {
    let samples = [f64::NAN, f64::NAN, f64::NEG_INFINITY, -1.0, -1.0, -0.0, 0.0, 1.0, 1.0, f64::INFINITY];
    let passes =
        samples.iter().enumerate().filter(|(_, sample)| predicate.accepts(sample.partial_cmp(&&bound)));
    FpClass::from_bits_retain(passes.map(|(index, _)| 1 << index).sum())
}

/// The classes of `x` for which `|x|` is in `classes`.
fn before_magnitude(classes: FpClass) -> FpClass {
    (classes - FpClass::NEGATIVE) | negated_classes(classes - FpClass::NEGATIVE)
}

impl Combiner<'_, '_> {
    /// The format of a float whose subnormal values compare as what they are.
    pub(in crate::instcombine) fn plain_float_kind(&self, value: Value) -> Option<FloatKind> {
        let attrs = self.f.attrs();
        let is_plain = |key: &&str| {
            attrs.string(self.module, key).is_none_or(|mode| mode == b"ieee" || mode.ends_with(b",ieee"))
        };
        let is_default = ["denormal-fp-math", "denormal-fp-math-f32"].iter().all(is_plain)
            && !attrs.has(planish_ir::Attr::StrictFp);
        self.module
            .scalar_type(self.ty(value))
            .float_kind()
            .filter(|&kind| is_default && kind != FloatKind::PpcFp128)
    }

    /// The value that a condition tests, below any `fabs` or `fneg`, and the classes that pass.
    fn as_class_test(&self, condition: Value) -> Option<(Value, FpClass)> {
        let (mut value, mut classes) = match self.f.def(condition) {
            View::FCmp { predicate, lhs, rhs } => {
                let bound = planish_fold::to_float(self.module, self.common_lane(rhs)?)?;
                let kind = self.plain_float_kind(lhs)?;
                let is_least_normal = || {
                    let below = Float { kind, bits: bound.bits - 1 };
                    bound.class() == FpClass::POS_NORMAL && below.is_subnormal() && kind != FloatKind::X86Fp80
                };
                let classes = match predicate as u8 & 7 {
                    _ if bound.is_zero() || bound.class().intersects(FpClass::INF) => {
                        passing(predicate, bound.to_f64())
                    }
                    0 | 7 if !bound.is_nan() => passing(predicate, 0.0),
                    3 | 4 if is_least_normal() => {
                        let low = FpClass::NEGATIVE | FpClass::POS_ZERO | FpClass::POS_SUBNORMAL;
                        let ordered = if predicate as u8 & 7 == 4 {
                            low
                        } else {
                            FpClass::POS_NORMAL | FpClass::POS_INF
                        };
                        ordered | passing(predicate, 0.0) & FpClass::NAN
                    }
                    _ => return None,
                };
                (lhs, classes)
            }
            _ => {
                let [value, mask] = self.arguments(condition, Intrinsic::IsFpClass)?;
                (
                    self.plain_float_kind(value).map(|_| value)?,
                    FpClass::from_bits_truncate(self.module.as_u64(mask)? as u32),
                )
            }
        };
        if let Some(source) = self.source(value, Opcode::FNeg) {
            (value, classes) = (source, negated_classes(classes));
        }
        Some(
            self.arguments(value, Intrinsic::FAbs)
                .map_or((value, classes), |[source]| (source, before_magnitude(classes))),
        )
    }

    /// The comparison that tests for `classes`.
    fn as_float_comparison(classes: FpClass) -> Option<(FloatPredicate, f64)> {
        let options = BOUNDS
            .into_iter()
            .flat_map(|bound| FloatPredicate::ALL.iter().map(move |&predicate| (predicate, bound)));
        let is_match = |&(predicate, bound): &(FloatPredicate, f64)| passing(predicate, bound) == classes;
        options
            .filter(is_match)
            .min_by_key(|&(predicate, bound)| bound != 0.0 && !matches!(predicate as u8 & 7, 1 | 6))
    }

    fn in_classes(&mut self, value: Value, classes: FpClass) -> Value {
        let ty = self.ty(value);
        match (Self::as_float_comparison(classes), self.plain_float_kind(value)) {
            (Some((predicate, bound)), Some(kind)) => {
                let bound = self.module.float(ty, Float::nearest(kind, bound).bits);
                self.emit(Op::fcmp(predicate, self.f.op(self.at).ty), &[value, bound])
            }
            _ => {
                let mask = self.module.int(Type::I32, classes.bits().into());
                self.build().intrinsic(Intrinsic::IsFpClass, &[ty], &[value, mask])
            }
        }
    }

    /// An `fcmp` or `llvm.is.fpclass` that the classes of its operand decide, or that has a plainer form.
    pub(in crate::instcombine) fn class_test(&mut self, inst: InstId) -> Rewrite {
        let (value, classes) = self.as_class_test(inst.into())?;
        let possible = self.facts.float_classes(self.f, value);
        if !possible.intersects(classes) || classes.contains(possible) {
            return Some(self.boolean(possible.intersects(classes)));
        }
        let is_call = self.f.opcode(inst) == Opcode::Call;
        let is_direct = self.f.operand(inst, is_call.into()) == value;
        let is_comparison = || Self::as_float_comparison(classes).is_some();
        let is_plainer = if is_call { !is_direct || is_comparison() } else { !is_direct && is_comparison() };
        is_plainer.then(|| self.in_classes(value, classes))
    }

    pub(super) fn join_float_tests(&mut self, opcode: Opcode, first: Value, second: Value) -> Rewrite {
        let join = |left: u32, right: u32| match opcode {
            Opcode::And => left & right,
            Opcode::Or => left | right,
            _ => left ^ right,
        };
        let flags = self.flags(first) & self.flags(second) & Flags::FAST;
        if let (View::FCmp { predicate, lhs, rhs }, View::FCmp { predicate: other, lhs: left, rhs: right }) =
            (self.f.def(first), self.f.def(second))
        {
            let other = [(other, [left, right]), (other.swapped(), [right, left])]
                .into_iter()
                .find(|option| option.1 == [lhs, rhs]);
            if let Some((other, _)) = other {
                let both = FloatPredicate::ALL[join(predicate as u32, other as u32) as usize];
                return Some(self.emit(Op::fcmp(both, self.ty(first)).with_flags(flags), &[lhs, rhs]));
            }
        }
        let ((value, left), (other, right)) = self.as_class_test(first).zip(self.as_class_test(second))?;
        let classes = FpClass::from_bits_retain(join(left.bits(), right.bits()));
        (value == other).then(|| self.in_classes(value, classes))
    }
}
