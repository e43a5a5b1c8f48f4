//! The functions of the C library on floats, and the intrinsics that become calls of them.

use planish_ir::{Arch, FloatKind, Intrinsic, Module, Type, keywords};

use super::system::{Availability, has_no_library, has_windows_runtime, is_mingw};

/// The edition of ISO C that brought a function.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Edition {
    C89,
    C99,
    C23,
}

struct Row {
    arity: usize,
    edition: Edition,
    intrinsic: Option<Intrinsic>,
}

macro_rules! functions {
    ($($variant:ident $name:literal $arity:literal $edition:ident $intrinsic:expr,)*) => {
        keywords! {
            /// A function of `<math.h>`, by the name of its form for `double`.
            pub enum MathFunction { $($variant = $name),* }
        }

        static ROWS: [Row; MathFunction::COUNT] =
            [$(Row { arity: $arity, edition: Edition::$edition, intrinsic: $intrinsic }),*];
    };
}

functions! {
    FAbs "fabs" 1 C89 Some(Intrinsic::FAbs),
    CopySign "copysign" 2 C99 Some(Intrinsic::CopySign),
    Floor "floor" 1 C89 Some(Intrinsic::Floor),
    Ceil "ceil" 1 C89 Some(Intrinsic::Ceil),
    Trunc "trunc" 1 C99 Some(Intrinsic::Trunc),
    Rint "rint" 1 C99 Some(Intrinsic::Rint),
    NearbyInt "nearbyint" 1 C99 Some(Intrinsic::NearbyInt),
    Round "round" 1 C99 Some(Intrinsic::Round),
    RoundEven "roundeven" 1 C23 Some(Intrinsic::RoundEven),
    FMin "fmin" 2 C99 Some(Intrinsic::MinNum),
    FMax "fmax" 2 C99 Some(Intrinsic::MaxNum),
    FDim "fdim" 2 C99 None,
    FMod "fmod" 2 C89 None,
    Fma "fma" 3 C99 Some(Intrinsic::Fma),
    Sqrt "sqrt" 1 C89 Some(Intrinsic::Sqrt),
    Cbrt "cbrt" 1 C99 None,
    Pow "pow" 2 C89 Some(Intrinsic::Pow),
    Ldexp "ldexp" 2 C89 Some(Intrinsic::Ldexp),
    Sin "sin" 1 C89 Some(Intrinsic::Sin),
    Cos "cos" 1 C89 Some(Intrinsic::Cos),
    Tan "tan" 1 C89 Some(Intrinsic::Tan),
    ASin "asin" 1 C89 Some(Intrinsic::ASin),
    ACos "acos" 1 C89 Some(Intrinsic::ACos),
    ATan "atan" 1 C89 Some(Intrinsic::ATan),
    ATan2 "atan2" 2 C89 Some(Intrinsic::ATan2),
    SinH "sinh" 1 C89 Some(Intrinsic::SinH),
    CosH "cosh" 1 C89 Some(Intrinsic::CosH),
    TanH "tanh" 1 C89 Some(Intrinsic::TanH),
    ASinH "asinh" 1 C99 None,
    ACosH "acosh" 1 C99 None,
    ATanH "atanh" 1 C99 None,
    Exp "exp" 1 C89 Some(Intrinsic::Exp),
    Exp2 "exp2" 1 C99 Some(Intrinsic::Exp2),
    ExpM1 "expm1" 1 C99 None,
    Log "log" 1 C89 Some(Intrinsic::Log),
    Log2 "log2" 1 C99 Some(Intrinsic::Log2),
    Log10 "log10" 1 C89 Some(Intrinsic::Log10),
    Log1P "log1p" 1 C99 None,
    LogB "logb" 1 C99 None,
}

/// One of the three forms of a [`MathFunction`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Precision {
    Float,
    Double,
    LongDouble,
}

impl Precision {
    pub(super) const ALL: [Precision; 3] =
        [Precision::Float, Precision::Double, Precision::LongDouble];

    /// The form that computes an intrinsic on this type. Narrower floats are widened, and vectors
    /// taken apart.
    pub(super) fn for_type(module: &Module, ty: Type) -> Option<Precision> {
        Some(match module.scalar_type(ty).float_kind()? {
            FloatKind::Half | FloatKind::BFloat | FloatKind::Float => Precision::Float,
            FloatKind::Double => Precision::Double,
            FloatKind::X86Fp80 | FloatKind::Fp128 | FloatKind::PpcFp128 => Precision::LongDouble,
        })
    }

    /// Whether a function of this form can be declared with the type. Flags choose the format of
    /// `long double`.
    pub fn admits(self, module: &Module, ty: Type) -> bool {
        match self {
            Precision::Float => ty == Type::FLOAT,
            Precision::Double => ty == Type::DOUBLE,
            Precision::LongDouble => {
                ty.is_float() && Precision::for_type(module, ty) != Some(Precision::Float)
            }
        }
    }

    fn suffix(self) -> &'static str {
        match self {
            Precision::Float => "f",
            Precision::Double => "",
            Precision::LongDouble => "l",
        }
    }
}

impl MathFunction {
    /// The function and the form that a name stands for.
    pub fn named(name: &[u8]) -> Option<(MathFunction, Precision)> {
        Precision::ALL.into_iter().find_map(|precision| {
            let stem = name.strip_suffix(precision.suffix().as_bytes())?;
            Some((MathFunction::from_name(stem)?, precision))
        })
    }

    /// The function that an intrinsic becomes where the processor has no instruction for it.
    pub fn of_intrinsic(intrinsic: Intrinsic) -> Option<MathFunction> {
        let position = ROWS
            .iter()
            .position(|row| row.intrinsic == Some(intrinsic))?;
        Some(MathFunction::ALL[position])
    }

    /// The intrinsic that does the same, but does not set `errno`.
    pub fn intrinsic(self) -> Option<Intrinsic> {
        ROWS[self as usize].intrinsic
    }

    pub fn arity(self) -> usize {
        ROWS[self as usize].arity
    }

    pub fn name_in(self, precision: Precision) -> String {
        [self.name(), precision.suffix()].concat()
    }

    /// Whether the target's library has a symbol for this form.
    pub(super) fn exists(self, module: &Module, precision: Precision) -> bool {
        use MathFunction::*;
        let triple = &module.triple;
        let edition = ROWS[self as usize].edition;
        if has_no_library(triple) || edition == Edition::C23 && !Availability::Gnu.includes(triple)
        {
            return false;
        }
        if triple.arch() == Arch::Avr {
            let is_in_avr_libc = edition == Edition::C89
                || matches!(
                    self,
                    CopySign | Trunc | Round | FMin | FMax | FDim | Fma | Cbrt
                );
            return is_in_avr_libc && precision != Precision::LongDouble;
        }
        if precision == Precision::Double || !has_windows_runtime(triple) {
            return true;
        }
        // Microsoft's headers define many forms as inline functions that call the one for `double`.
        match precision {
            Precision::Float if self == Ldexp => false,
            _ if is_mingw(triple) => true,
            Precision::Float => edition != Edition::C89 || module.index_width(Type::PTR) == 64,
            _ => false,
        }
    }
}
