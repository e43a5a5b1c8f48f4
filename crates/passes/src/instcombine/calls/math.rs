//! The C library's functions on floats, and the intrinsics that do the same without setting `errno`.

use planish_analysis::may_be_library_call;
use planish_fold::float::Float;
use planish_fold::{fold_call_in, to_float};
use planish_ir::{Attr, Code, Flags, FloatKind, FpClass, InstId, Intrinsic, Opcode, Type, Value};
use smallvec::SmallVec;

use crate::instcombine::{Combiner, Rewrite};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// It never fails, and its result for narrower arguments fits their format.
    Exact,
    /// `f(-x)` is `f(x)`.
    Even,
    Other,
}

/// A function by the name of its `double` form, with how many arguments it has.
pub(in crate::instcombine) struct MathFunction(&'static str, usize, Kind, Option<Intrinsic>);

#[rustfmt::skip]
static FUNCTIONS: &[MathFunction] = {
    use {Intrinsic::*, Kind::*, MathFunction as Row};
    &[
        Row("fabs", 1, Exact, Some(FAbs)), Row("copysign", 2, Exact, Some(CopySign)),
        Row("floor", 1, Exact, Some(Floor)), Row("ceil", 1, Exact, Some(Ceil)), Row("trunc", 1, Exact, Some(Trunc)),
        Row("rint", 1, Exact, Some(Rint)), Row("nearbyint", 1, Exact, Some(NearbyInt)),
        Row("round", 1, Exact, Some(Round)), Row("roundeven", 1, Exact, Some(RoundEven)),
        Row("fmin", 2, Exact, Some(MinNum)), Row("fmax", 2, Exact, Some(MaxNum)),
        Row("sqrt", 1, Other, Some(Sqrt)), Row("cbrt", 1, Other, None), Row("pow", 2, Other, Some(Pow)),
        Row("sin", 1, Other, Some(Sin)), Row("cos", 1, Even, Some(Cos)), Row("tan", 1, Other, Some(Tan)),
        Row("asin", 1, Other, Some(ASin)), Row("acos", 1, Other, Some(ACos)), Row("atan", 1, Other, Some(ATan)),
        Row("sinh", 1, Other, Some(SinH)), Row("cosh", 1, Even, Some(CosH)), Row("tanh", 1, Other, Some(TanH)),
        Row("asinh", 1, Other, None), Row("acosh", 1, Other, None), Row("atanh", 1, Other, None),
        Row("atan2", 2, Other, Some(ATan2)), Row("fdim", 2, Other, None), Row("fmod", 2, Other, None),
        Row("exp", 1, Other, Some(Exp)), Row("exp2", 1, Other, Some(Exp2)), Row("expm1", 1, Other, None),
        Row("log", 1, Other, Some(Log)), Row("log2", 1, Other, Some(Log2)), Row("log10", 1, Other, Some(Log10)),
        Row("log1p", 1, Other, None), Row("logb", 1, Other, None),
    ]
};

impl MathFunction {
    /// The function of this name, which may end in `f` or `l`.
    pub(super) fn named(name: &str) -> Option<&'static MathFunction> {
        let mut alike =
            FUNCTIONS.iter().filter(|function| function.0.as_bytes().first() == name.as_bytes().first());
        alike.find(|function| matches!(name.strip_prefix(function.0), Some("" | "f" | "l")))
    }
}

impl Combiner<'_, '_> {
    pub(super) fn math_call(&mut self, call: InstId, function: &MathFunction) -> Rewrite {
        let (op, &MathFunction(name, arity, kind, intrinsic)) = (self.f.op(call), function);
        let args: SmallVec<[Value; 2]> = self.f.args(call).into();
        let fits_name = match &self.module.global_name(self.f.callee(call)?.0)[name.len()..] {
            b"" => op.ty == Type::DOUBLE,
            b"f" => op.ty == Type::FLOAT,
            _ => op.ty.float_kind() >= Some(FloatKind::Double),
        };
        let is_declared_so =
            fits_name && args.len() == arity && args.iter().all(|&arg| self.ty(arg) == op.ty);
        if !is_declared_so
            || !may_be_library_call(self.f, call)
            || self.f.call_has(call, Attr::StrictFp)
            || op.has_bundles()
        {
            return None;
        }
        let is_itself = self.module.global_name(self.f.id).starts_with(name.as_bytes());
        if let Some(intrinsic) =
            intrinsic.filter(|_| !is_itself && (kind == Kind::Exact || !self.f.effects(call).writes()))
        {
            // C leaves open which of two zeros is the lesser.
            let nsz = Flags::NSZ.when(matches!(intrinsic, Intrinsic::MinNum | Intrinsic::MaxNum));
            return Some(self.float_intrinsic(intrinsic, op.flags | nsz, &args));
        }
        self.constant_result(function, &args)
            .or_else(|| self.by_identity(call, function))
            .or_else(|| self.in_single_precision(call, name, &args))
    }

    /// The format of a float whose subnormal values compare as what they are.
    pub(in crate::instcombine) fn plain_float_kind(&self, value: Value) -> Option<FloatKind> {
        let attrs = self.f.attrs();
        let is_plain = |key: &&str| {
            attrs.string(self.module, key).is_none_or(|mode| mode == b"ieee" || mode.ends_with(b",ieee"))
        };
        let is_default =
            ["denormal-fp-math", "denormal-fp-math-f32"].iter().all(is_plain) && !attrs.has(Attr::StrictFp);
        self.module
            .scalar_type(self.ty(value))
            .float_kind()
            .filter(|&kind| is_default && kind != FloatKind::PpcFp128)
    }

    fn float_intrinsic(&mut self, intrinsic: Intrinsic, flags: Flags, args: &[Value]) -> Value {
        let result = self.build().apply(intrinsic, args);
        result.as_local().inspect(|&call| self.f.set_flags(call, flags));
        result
    }

    /// The result for constant arguments, unless the call would set `errno`.
    fn constant_result(&self, function: &MathFunction, args: &[Value]) -> Option<Value> {
        let (ty, first) = (self.ty(args[0]), to_float(self.module, args[0])?);
        let second = to_float(self.module, *args.last()?)?;
        let result = match function.0 {
            "fdim" if first.order(second).is_some_and(|order| order.is_le()) => {
                Float::nearest(first.kind, 0.0)
            }
            "fdim" => first.arithmetic(Opcode::FSub, second),
            "fmod" => first.arithmetic(Opcode::FRem, second),
            _ => to_float(self.module, fold_call_in(&*self.f, function.3?, Flags::NONE, ty, args)?)?,
        };
        let is_tiny = |float: Float| float.is_zero() || float.is_subnormal();
        let underflows = is_tiny(result) && !result.is_zero()
            || result.is_zero() && matches!(function.0, "exp" | "exp2" | "pow" | "atan2") && !first.is_zero();
        let stays_infinite = function.0 == "fdim" && !(first.is_finite() && second.is_finite());
        let is_safe =
            result.is_finite() && !underflows || stays_infinite || !self.f.effects(self.at).writes();
        (is_safe && self.plain_float_kind(args[0]).is_some()).then(|| self.module.float(ty, result.bits))
    }

    /// What holds of the library's function and of the intrinsic alike.
    fn by_identity(&mut self, call: InstId, function: &MathFunction) -> Rewrite {
        let args = self.f.args(call);
        let is = |value: Value, number: f64| {
            let float = self.common_lane(value).and_then(|lane| to_float(self.module, lane));
            float.is_some_and(|float| {
                float.order(Float::nearest(float.kind, number)).is_some_and(|order| order.is_eq())
            })
        };
        match function {
            MathFunction(.., Kind::Even, _) => {
                // What the call promises of its argument must hold for either sign.
                let excluded = self.f.arg_attrs(call, 0).map(|attrs| attrs.value(Attr::NoFpClass));
                let is_even = |bits: u64| {
                    let signed = FpClass::from_bits_truncate(bits as u32) - FpClass::NAN;
                    signed.is_empty() || signed == FpClass::INF
                };
                excluded.into_iter().flatten().all(is_even).then_some(())?;
                let magnitude =
                    self.arguments(args[0], Intrinsic::FAbs).or(self.arguments(args[0], Intrinsic::CopySign));
                self.set_operand(1, self.source(args[0], Opcode::FNeg).or(magnitude.map(|[source]| source))?)
            }
            MathFunction("pow", ..) if is(args[0], 1.0) || is(args[1], 0.0) => self.float_constant(1.0),
            MathFunction("pow", ..) => is(args[1], 1.0).then_some(args[0]),
            _ => None,
        }
    }

    fn float_constant(&self, number: f64) -> Option<Value> {
        let ty = self.f.op(self.at).ty;
        Some(self.module.float(ty, Float::nearest(self.module.scalar_type(ty).float_kind()?, number).bits))
    }

    /// The arguments in the narrower format that one of them was extended from, if they all fit that.
    fn narrower(&self, args: &[Value]) -> Option<SmallVec<[Value; 2]>> {
        let ty = self.ty(args
            .iter()
            .find_map(|&arg| self.source(arg, Opcode::FpExt).filter(|_| self.f.has_one_use(arg)))?);
        let narrow = |&arg: &Value| match to_float(self.module, arg) {
            Some(float) => {
                let narrow = float.convert(self.module.scalar_type(ty).float_kind()?).0;
                (narrow.convert(float.kind).0 == float && !narrow.is_subnormal())
                    .then(|| self.module.float(ty, narrow.bits))
            }
            None => self.source(arg, Opcode::FpExt).filter(|&source| self.ty(source) == ty),
        };
        args.iter().map(narrow).collect()
    }

    /// The user that takes the visited call's result back to the type of `like`, if it is the only one.
    fn truncation(&self, like: Value) -> Option<InstId> {
        self.f
            .only_user(self.at)
            .filter(|&user| self.f.opcode(user) == Opcode::FpTrunc && self.f.op(user).ty == self.ty(like))
    }

    /// Where an approximation will do, a result that is wanted as a `float` is computed as one.
    fn in_single_precision(&mut self, call: InstId, name: &str, args: &[Value]) -> Rewrite {
        let narrow = self
            .narrower(args)
            .filter(|narrow| self.ty(narrow[0]) == Type::FLOAT && self.truncation(narrow[0]).is_some())?;
        // The C library of 32-bit Windows has these only as macros.
        let exists = !self.module.triple.is_windows() || self.module.index_width(Type::PTR) == 64;
        let op = Some(self.f.op(call))
            .filter(|op| exists && (op.flags.contains(Flags::FAST) || name == "sqrt"))?;
        let result = self.call_library(&format!("{name}f"), Type::FLOAT, &narrow)?;
        Some(self.build().cast(Opcode::FpExt, result, op.ty))
    }

    pub(super) fn math_intrinsic(&mut self, call: InstId, intrinsic: Intrinsic) -> Rewrite {
        let (op, function) =
            (self.f.op(call), FUNCTIONS.iter().find(|function| function.3 == Some(intrinsic))?);
        let args: SmallVec<[Value; 2]> = self.f.args(call).into();
        let may_narrow = |narrow: &SmallVec<[Value; 2]>| {
            function.2 == Kind::Exact
                || op.flags.contains(Flags::FAST) && self.truncation(narrow[0]).is_some()
        };
        if let Some(narrow) = self
            .narrower(&args)
            .filter(may_narrow)
            .filter(|narrow| self.plain_float_kind(narrow[0]).is_some())
        {
            let result = self.float_intrinsic(intrinsic, op.flags - Flags::NINF, &narrow);
            return Some(self.build().cast(Opcode::FpExt, result, op.ty));
        }
        let is_whole = |value: Value| {
            self.source(value, Opcode::SiToFp).or(self.source(value, Opcode::UiToFp)).is_some()
        };
        match intrinsic {
            Intrinsic::Pow if self.common_lane(args[0]) == self.common_lane(self.float_constant(2.0)?) => {
                Some(self.float_intrinsic(Intrinsic::Exp2, op.flags, &args[1..]))
            }
            Intrinsic::Exp2 if is_whole(args[0]) => self.power_of_two(op.flags, args[0]),
            Intrinsic::FAbs
                if !self
                    .facts
                    .float_classes(self.f, args[0])
                    .intersects(FpClass::NEGATIVE | FpClass::NAN) =>
            {
                Some(args[0])
            }
            _ => self.by_identity(call, function),
        }
    }

    /// Two to the power of an integer that was converted to a float.
    fn power_of_two(&mut self, flags: Flags, exponent: Value) -> Rewrite {
        let (conversion, ty) = (exponent.as_local()?, self.ty(exponent));
        let (whole, is_signed) = (self.f.operand(conversion, 0), self.f.opcode(conversion) == Opcode::SiToFp);
        let (int, one) = (self.module.with_element(ty, Type::I32), self.float_constant(1.0)?);
        // Where the conversion rounds, the power is out of range either way.
        (self.width(whole) + u32::from(!is_signed) <= 32).then(|| {
            let whole = self.build().resize(whole, int, is_signed);
            let power = self.build().intrinsic(Intrinsic::Ldexp, &[ty, int], &[one, whole]);
            power.as_local().inspect(|&call| self.f.set_flags(call, flags));
            power
        })
    }
}
