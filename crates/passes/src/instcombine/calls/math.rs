//! The C library's functions on floats, and the intrinsics that do the same without setting
//! `errno`.

use std::cmp::Ordering;

use planish_fold::float::Float;
use planish_fold::{fold_call_in, to_float};
use planish_ir::{
    Attr, Code, Flags, FloatKind, FpClass, InstId, Intrinsic, Opcode, Type, Value, View,
};
use planish_target::{Library, MathFunction, Precision};
use planish_transform::add_flags;
use smallvec::SmallVec;

use crate::instcombine::{Combiner, Rewrite};

type Arguments = SmallVec<[Value; 2]>;

/// Whether the function never fails, and its result for narrower arguments fits their format.
fn is_exact(function: MathFunction) -> bool {
    use MathFunction::*;
    matches!(
        function,
        FAbs | CopySign | Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven | FMin | FMax
    )
}

/// Whether a result for `float` arguments can be finite as a `double`, but not as a `float`.
fn may_overflow(function: MathFunction) -> bool {
    use MathFunction::*;
    matches!(function, Exp | Exp2 | ExpM1 | Pow | SinH | CosH | FDim)
}

/// No rewrite here is for the functions with a third argument, or with one that is no float.
fn is_handled(function: MathFunction) -> bool {
    !matches!(function, MathFunction::Fma | MathFunction::Ldexp)
}

impl Combiner<'_, '_> {
    pub(super) fn math_call(&mut self, call: InstId) -> Rewrite {
        let (function, _) = Library::math_function_called(&*self.f, call)?;
        let is_strict = self.f.call_has(call, Attr::StrictFp) || self.f.attrs().has(Attr::StrictFp);
        if !is_handled(function) || is_strict || self.f.op(call).has_bundles() {
            return None;
        }
        let args: Arguments = self.f.args(call).into();
        self.math_call_as_intrinsic(function, &args)
            .or_else(|| self.constant_math_result(function, &args))
            .or_else(|| self.math_identity(function, &args))
            .or_else(|| self.in_single_precision(function, &args))
    }

    /// ```text
    /// llvm.pow(2, x)          llvm.exp2(x)
    /// llvm.fabs(x)            x               if x has no sign
    /// ```
    pub(super) fn math_intrinsic(&mut self, call: InstId, intrinsic: Intrinsic) -> Rewrite {
        let function = MathFunction::of_intrinsic(intrinsic)?;
        if !is_handled(function) {
            return None;
        }
        let args: Arguments = self.f.args(call).into();
        if let Some(result) = self.in_narrower_format(function, &args) {
            return Some(result);
        }
        match function {
            MathFunction::Pow if self.equals_float(args[0], 2.0) => {
                self.float_intrinsic(Intrinsic::Exp2, self.f.op(call).flags, &args[1..])
            }
            MathFunction::Exp2 => self.exp2_of_integer(args[0]),
            MathFunction::FAbs => {
                let classes = self.facts.float_classes(self.f, args[0]);
                let may_have_sign = classes.intersects(FpClass::NEGATIVE | FpClass::NAN);
                (!may_have_sign).then_some(args[0])
            }
            _ => self.math_identity(function, &args),
        }
    }

    /// The format of a float whose subnormal values compare as what they are.
    pub(in crate::instcombine) fn plain_float_kind(&self, value: Value) -> Option<FloatKind> {
        let attrs = self.f.attrs();
        let reads_subnormals = |key: &str| {
            attrs
                .string(self.module, key)
                .is_none_or(|mode| mode == b"ieee" || mode.ends_with(b",ieee"))
        };
        if !reads_subnormals("denormal-fp-math")
            || !reads_subnormals("denormal-fp-math-f32")
            || attrs.has(Attr::StrictFp)
        {
            return None;
        }
        let kind = self.module.scalar_type(self.ty(value)).float_kind()?;
        (kind != FloatKind::PpcFp128).then_some(kind)
    }

    /// Calls an intrinsic on floats, unless the function must not have it.
    fn float_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        flags: Flags,
        args: &[Value],
    ) -> Option<Value> {
        let ty = self.ty(args[0]);
        if !self.library().may_use(intrinsic, ty) {
            return None;
        }
        let result = if intrinsic == Intrinsic::Ldexp {
            let exponent = self.ty(args[1]);
            self.build().intrinsic(intrinsic, &[ty, exponent], args)
        } else {
            self.build().apply(intrinsic, args)
        };
        if let Some(call) = result.as_local() {
            add_flags(self.f, call, flags);
        }
        Some(result)
    }

    fn may_set_errno(&self) -> bool {
        self.f.effects(self.at).writes()
    }

    /// ```text
    /// floor(x)        llvm.floor(x)
    /// ```
    fn math_call_as_intrinsic(&mut self, function: MathFunction, args: &[Value]) -> Rewrite {
        if !is_exact(function) && self.may_set_errno() {
            return None;
        }
        let mut flags = self.f.op(self.at).flags;
        if matches!(function, MathFunction::FMin | MathFunction::FMax) {
            // C leaves open which of two zeros is the lesser.
            flags |= Flags::NSZ;
        }
        self.float_intrinsic(function.intrinsic()?, flags, args)
    }

    /// The result for constant arguments, unless the call would set `errno`.
    ///
    /// ```text
    /// sqrt(4)         2
    /// ```
    fn constant_math_result(&self, function: MathFunction, args: &[Value]) -> Option<Value> {
        use MathFunction::*;
        self.plain_float_kind(args[0])?;
        let ty = self.ty(args[0]);
        let first = to_float(self.module, args[0])?;
        let last = to_float(self.module, *args.last()?)?;
        let result = match function {
            FDim if first.order(last).is_some_and(|order| order.is_le()) => {
                Float::nearest(first.kind, 0.0)
            }
            FDim => first.arithmetic(Opcode::FSub, last),
            FMod => first.arithmetic(Opcode::FRem, last),
            _ => {
                let folded = fold_call_in(&*self.f, function.intrinsic()?, Flags::NONE, ty, args)?;
                to_float(self.module, folded)?
            }
        };
        let is_rounded_to_zero =
            result.is_zero() && !first.is_zero() && matches!(function, Exp | Exp2 | Pow | ATan2);
        let is_in_range = result.is_finite() && !result.is_subnormal() && !is_rounded_to_zero;
        let passes_infinity_on = function == FDim && !(first.is_finite() && last.is_finite());
        let is_error = !is_in_range && !passes_infinity_on;
        if is_error && self.may_set_errno() {
            return None;
        }
        Some(self.module.float(ty, result.bits))
    }

    /// Whether every lane of a value that is not poison equals the number.
    fn equals_float(&self, value: Value, number: f64) -> bool {
        let lane = self.common_lane(value);
        let Some(float) = lane.and_then(|lane| to_float(self.module, lane)) else {
            return false;
        };
        float.order(Float::nearest(float.kind, number)) == Some(Ordering::Equal)
    }

    /// A number of the visited call's type.
    fn float_constant(&self, number: f64) -> Option<Value> {
        let ty = self.f.op(self.at).ty;
        let kind = self.module.scalar_type(ty).float_kind()?;
        Some(self.module.float(ty, Float::nearest(kind, number).bits))
    }

    /// What holds of the library's function and of the intrinsic alike.
    ///
    /// ```text
    /// pow(x, 1)       x
    /// pow(x, 0)       1
    /// ```
    fn math_identity(&mut self, function: MathFunction, args: &[Value]) -> Rewrite {
        match function {
            MathFunction::Cos | MathFunction::CosH => self.ignore_sign(args[0]),
            MathFunction::Pow
                if self.equals_float(args[0], 1.0) || self.equals_float(args[1], 0.0) =>
            {
                self.float_constant(1.0)
            }
            MathFunction::Pow if self.equals_float(args[1], 1.0) => Some(args[0]),
            _ => None,
        }
    }

    /// ```text
    /// cos(-x)         cos(x)
    /// ```
    fn ignore_sign(&mut self, argument: Value) -> Rewrite {
        let [source] = self
            .parts(argument, Opcode::FNeg)
            .or_else(|| self.arguments(argument, Intrinsic::FAbs))
            .or_else(|| self.arguments(argument, Intrinsic::CopySign))?;
        // What the callee's declaration excludes cannot be dropped, so it must hold for either
        // sign.
        let [_, at_callee] = self.f.arg_attrs(self.at, 0);
        let excluded = at_callee.value(Attr::NoFpClass).unwrap_or(0);
        let signed = FpClass::from_bits_truncate(excluded as u32) - FpClass::NAN;
        if !signed.is_empty() && signed != FpClass::INF {
            return None;
        }
        self.change_operand_keeping_flags(1, source)
    }

    /// The arguments in the narrower format that one of them was extended from, if they all fit
    /// that.
    fn narrowed_arguments(&self, args: &[Value]) -> Option<Arguments> {
        let mut single_use = args.iter().filter(|&&arg| self.f.has_one_use(arg));
        let model = single_use.find_map(|&arg| self.source(arg, Opcode::FpExt))?;
        let ty = self.ty(model);
        let kind = self.plain_float_kind(model)?;
        let narrowed = |&arg: &Value| {
            if let Some(source) = self.source(arg, Opcode::FpExt) {
                return (self.ty(source) == ty).then_some(source);
            }
            let float = to_float(self.module, arg)?;
            let (narrow, _) = float.convert(kind);
            let (restored, _) = narrow.convert(float.kind);
            let fits = restored == float && !narrow.is_subnormal();
            fits.then(|| self.module.float(ty, narrow.bits))
        };
        args.iter().map(narrowed).collect()
    }

    /// Whether the only use of the visited call takes its result back to this type.
    fn is_truncated_to(&self, ty: Type) -> bool {
        let user = self.f.only_user(self.at);
        user.is_some_and(|user| self.f.opcode(user) == Opcode::FpTrunc && self.f.op(user).ty == ty)
    }

    /// ```text
    /// (float)sin((double)x)       sinf(x)         if an approximation will do
    /// ```
    fn in_single_precision(&mut self, function: MathFunction, args: &[Value]) -> Rewrite {
        let op = self.f.op(self.at);
        let narrow = self.narrowed_arguments(args)?;
        // A square root that is rounded twice is the same as one that is rounded once.
        let is_close_enough = op.flags.contains(Flags::FAST) || function == MathFunction::Sqrt;
        if !is_close_enough
            || self.ty(narrow[0]) != Type::FLOAT
            || !self.is_truncated_to(Type::FLOAT)
            || !self.library().may_call_math(function, Precision::Float)
        {
            return None;
        }
        let call = self.call_instead(&function.name_in(Precision::Float), Type::FLOAT, &narrow)?;
        let lost_flags = Flags::NINF.when(may_overflow(function));
        add_flags(self.f, call, op.flags - lost_flags);
        Some(self.build().cast(Opcode::FpExt, call.into(), op.ty))
    }

    /// ```text
    /// llvm.floor((double)x)       (double)llvm.floor(x)
    /// ```
    fn in_narrower_format(&mut self, function: MathFunction, args: &[Value]) -> Rewrite {
        let op = self.f.op(self.at);
        let narrow = self.narrowed_arguments(args)?;
        let may_approximate =
            op.flags.contains(Flags::FAST) && self.is_truncated_to(self.ty(narrow[0]));
        if !is_exact(function) && !may_approximate {
            return None;
        }
        // `copysign` may make a NaN negative, and a conversion after it may lose that sign.
        if function == MathFunction::CopySign && self.may_show_sign_of_nan(narrow[0]) {
            return None;
        }
        let result =
            self.float_intrinsic(function.intrinsic()?, op.flags - Flags::NINF, &narrow)?;
        Some(self.build().cast(Opcode::FpExt, result, op.ty))
    }

    /// Whether the visited call may give a NaN whose sign matters, given the value that its
    /// magnitude comes from. A comparison ignores that sign, and a conversion may change it.
    fn may_show_sign_of_nan(&self, magnitude: Value) -> bool {
        let ignores_sign = |user| matches!(self.f.opcode(user), Opcode::FCmp | Opcode::FpTrunc);
        if self.f.only_user(self.at).is_some_and(ignores_sign) {
            return false;
        }
        let classes = self.facts.float_classes(self.f, magnitude);
        classes.intersects(FpClass::NAN) && !self.f.op(self.at).flags.contains(Flags::NNAN)
    }

    /// ```text
    /// llvm.exp2((float)n)         llvm.ldexp(1, n)
    /// ```
    ///
    /// Where the conversion rounds, the power is out of range either way.
    fn exp2_of_integer(&mut self, exponent: Value) -> Rewrite {
        let View::Cast { opcode, value } = self.f.def(exponent) else {
            return None;
        };
        let bits_with_sign = match opcode {
            Opcode::SiToFp => self.width(value),
            Opcode::UiToFp => self.width(value) + 1,
            _ => return None,
        };
        let op = self.f.op(self.at);
        let int = self.library().int();
        if bits_with_sign > int.int_width()? || !self.library().may_use(Intrinsic::Ldexp, op.ty) {
            return None;
        }
        let one = self.float_constant(1.0)?;
        let exponent_type = self.module.with_element(op.ty, int);
        let is_signed = opcode == Opcode::SiToFp;
        let exponent = self.build().resize(value, exponent_type, is_signed);
        self.float_intrinsic(Intrinsic::Ldexp, op.flags, &[one, exponent])
    }
}
