//! Constants as plain data, and their translation to a module's own.

use planish_fold::float::Float;
use planish_ir::{self as inner, Int};
use planish_text::Printer;

use super::Checked;

/// A constant of some type. Numbers and byte strings turn into one with `into`.
#[derive(Clone, PartialEq, Debug)]
#[non_exhaustive]
pub enum Constant {
    /// An integer that fits the type as a signed or as an unsigned number; in a vector, in every
    /// lane.
    Int(i128),
    /// The nearest number of a floating-point type; in a vector, in every lane.
    Float(f64),
    /// All bits clear: `null`, `zeroinitializer` or 0.
    Zero,
    /// `undef`.
    Undef,
    /// `poison`.
    Poison,
    /// An array of `i8`.
    Bytes(Vec<u8>),
    /// Each member of a struct, an array or a vector.
    Members(Vec<Constant>),
    /// The address of the global with this name.
    Address(String),
}

macro_rules! from {
    ($variant:ident: $($source:ty),*) => {$(
        impl From<$source> for Constant {
            fn from(value: $source) -> Constant {
                Constant::$variant(value.into())
            }
        }
    )*};
}

from!(Int: bool, i32, u32, i64, u64, i128);
from!(Float: f32, f64);
from!(Bytes: &[u8], &str);

/// The global of this name.
pub(super) fn find_global(module: &inner::Module, name: &str) -> Checked<inner::GlobalId> {
    let exists = |&id: &inner::GlobalId| module.global(id).kind != inner::GlobalKind::Absent;
    module
        .find_global(name)
        .filter(exists)
        .ok_or_else(|| format!("the module has no '@{name}'"))
}

impl Constant {
    pub(super) fn lower(&self, module: &inner::Module, ty: inner::Type) -> Checked<inner::Value> {
        let scalar = module.scalar_type(ty);
        let value = match self {
            &Constant::Int(number) => scalar.int_width().and_then(|width| {
                if width > Int::MAX_WIDTH {
                    return Some(module.big_int(ty, &number.into()));
                }
                let int = Int::from_signed(width, number);
                (int.signed() == number || int.unsigned() == number as u128)
                    .then(|| module.int_like(ty, int))
            }),
            &Constant::Float(number) => scalar
                .float_kind()
                .map(|kind| module.float(ty, Float::nearest(kind, number).bits)),
            Constant::Zero => Some(module.zero(ty)),
            Constant::Undef => Some(inner::Value::undef(ty)),
            Constant::Poison => Some(inner::Value::poison(ty)),
            Constant::Bytes(bytes) => Some(module.bytes(bytes)),
            Constant::Members(members) if module.member_count(ty) == Some(members.len() as u64) => {
                let lower = |(member, index): (&Constant, u64)| {
                    member.lower(
                        module,
                        module
                            .member_type(ty, index)
                            .expect("a member that was counted"),
                    )
                };
                Some(
                    module.aggregate(
                        ty,
                        &members
                            .iter()
                            .zip(0..)
                            .map(lower)
                            .collect::<Checked<Vec<_>>>()?,
                    ),
                )
            }
            Constant::Members(_) => None,
            Constant::Address(name) => Some(find_global(module, name)?.into()),
        };
        value
            .filter(|&value| module.constant_type(value) == ty)
            .ok_or_else(|| {
                format!(
                    "{self:?} is no constant of the type '{}'",
                    Printer::type_text(module, ty)
                )
            })
    }
}
