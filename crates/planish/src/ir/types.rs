//! Types and signatures as plain data, and their translation to and from a module's own.

use planish_ir::{self as inner, CallingConv, FloatKind, TypeData, limits, typing};

use super::{Checked, text};

/// The type of a value.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Type {
    /// No value.
    Void,
    /// An integer of this many bits.
    Int(u32),
    /// A floating-point number.
    Float(FloatKind),
    /// A pointer into this address space.
    Pointer(u32),
    /// `<N x element>`.
    Vector(Box<Type>, u32),
    /// `<vscale x N x element>`.
    ScalableVector(Box<Type>, u32),
    /// `[N x element]`.
    Array(Box<Type>, u64),
    /// A struct without a name.
    Struct(Vec<Type>),
    /// A struct without a name or padding.
    PackedStruct(Vec<Type>),
    /// A struct with a name: see [`crate::Module::define_struct`] and
    /// [`crate::Module::struct_body`].
    Named(String),
    /// `target("name", types, numbers)`, such as an OpenCL image.
    Target(String, Vec<Type>, Vec<u32>),
    /// `token`, `metadata`, `x86_amx` or a struct that has neither a name nor fields, as LLVM
    /// spells it. Nothing of such a type can be built.
    Other(String),
}

impl Type {
    /// `i1`.
    pub const I1: Type = Type::Int(1);
    /// `i8`.
    pub const I8: Type = Type::Int(8);
    /// `i16`.
    pub const I16: Type = Type::Int(16);
    /// `i32`.
    pub const I32: Type = Type::Int(32);
    /// `i64`.
    pub const I64: Type = Type::Int(64);
    /// `half`.
    pub const HALF: Type = Type::Float(FloatKind::Half);
    /// `float`.
    pub const FLOAT: Type = Type::Float(FloatKind::Float);
    /// `double`.
    pub const DOUBLE: Type = Type::Float(FloatKind::Double);
    /// `ptr`, in address space 0.
    pub const PTR: Type = Type::Pointer(0);

    /// A vector with lanes of this type.
    pub fn vector(self, lanes: u32) -> Type {
        Type::Vector(Box::new(self), lanes)
    }

    /// An array with elements of this type.
    pub fn array(self, length: u64) -> Type {
        Type::Array(Box::new(self), length)
    }

    pub(super) fn lift(module: &inner::Module, ty: inner::Type) -> Type {
        let lift = |&ty: &inner::Type| Type::lift(module, ty);
        match module.type_data(ty) {
            Some(TypeData::Vector(vector)) if vector.scalable => {
                Type::ScalableVector(Box::new(lift(&vector.element)), vector.lanes)
            }
            Some(TypeData::Vector(vector)) => lift(&vector.element).vector(vector.lanes),
            Some(TypeData::Array { element, length }) => lift(element).array(*length),
            Some(&TypeData::Named(inner::NamedStruct {
                name: Some(name), ..
            })) => Type::Named(text(module.text(name))),
            Some(TypeData::Target(target)) => Type::Target(
                text(module.text(target.name)),
                target.types.iter().map(lift).collect(),
                target.ints.to_vec(),
            ),
            _ => (ty == inner::Type::VOID)
                .then_some(Type::Void)
                .or(ty.int_width().map(Type::Int))
                .or(ty.float_kind().map(Type::Float))
                .or(ty.address_space().map(Type::Pointer))
                .or_else(|| Type::lift_fields(module, ty))
                .unwrap_or_else(|| Type::Other(planish_text::Printer::type_text(module, ty))),
        }
    }

    pub(super) fn lift_fields(module: &inner::Module, ty: inner::Type) -> Option<Type> {
        let body = module.as_struct(ty)?;
        let fields = body
            .fields
            .iter()
            .map(|&field| Type::lift(module, field))
            .collect();
        Some(if body.packed {
            Type::PackedStruct(fields)
        } else {
            Type::Struct(fields)
        })
    }

    /// The type, which must be one that a value can have.
    pub(super) fn lower(&self, module: &inner::Module) -> Checked<inner::Type> {
        self.lower_within(module, limits::NESTING)
    }

    fn lower_within(&self, module: &inner::Module, depth: u32) -> Checked<inner::Type> {
        let depth = depth
            .checked_sub(1)
            .ok_or_else(|| format!("types nest more than {} deep", limits::NESTING))?;
        let member = |ty: &Type| ty.lower_within(module, depth);
        let members = |types: &[Type]| types.iter().map(member).collect::<Checked<Vec<_>>>();
        Ok(match *self {
            Type::Int(width @ 1..=limits::INTEGER_BITS) => inner::Type::int(width),
            Type::Float(kind) => inner::Type::float(kind),
            Type::Pointer(space @ ..=limits::ADDRESS_SPACE) => inner::Type::pointer(space),
            Type::Vector(ref element, lanes @ 1..)
            | Type::ScalableVector(ref element, lanes @ 1..)
                if matches!(**element, Type::Int(_) | Type::Float(_) | Type::Pointer(_)) =>
            {
                let scalable = matches!(self, Type::ScalableVector(..));
                module.any_vector_type(inner::VectorType {
                    element: member(element)?,
                    lanes,
                    scalable,
                })
            }
            Type::Array(ref element, length) => module.array_type(member(element)?, length),
            Type::Struct(ref fields) => module.struct_type(&members(fields)?, false),
            Type::PackedStruct(ref fields) => module.struct_type(&members(fields)?, true),
            Type::Named(ref name) => Some(module.named_struct(module.symbol(name)))
                .filter(|&ty| module.as_struct(ty).is_some())
                .ok_or_else(|| format!("the struct '%{name}' is not defined"))?,
            Type::Target(ref name, ref types, ref ints) => {
                let parameter = |ty: &Type| {
                    if *ty == Type::Void {
                        Ok(inner::Type::VOID)
                    } else {
                        member(ty)
                    }
                };
                let types = types.iter().map(parameter).collect::<Checked<_>>()?;
                module.target_type(&inner::TargetType {
                    name: module.symbol(name),
                    types,
                    ints: ints[..].into(),
                })
            }
            _ => return Err(format!("no value can have the type {self:?}")),
        })
    }

    /// The type, which must have a size.
    pub(super) fn lower_sized(&self, module: &inner::Module) -> Checked<inner::Type> {
        Some(self.lower(module)?)
            .filter(|&ty| module.is_sized(ty))
            .ok_or_else(|| format!("{self:?} has no size"))
    }

    /// Makes this struct the body of the named one.
    pub(super) fn define(&self, module: &inner::Module, name: &str) -> Checked<()> {
        let body = module
            .as_struct(self.lower(module)?)
            .ok_or("the body of a named type must be a struct")?;
        let literal = module.struct_type(&body.fields, body.packed);
        typing::check_nesting(module, [literal]).map_err(|fault| fault.cause().to_string())?;
        let named = module.named_struct(module.symbol(name));
        if name.is_empty() || !module.set_struct_body(named, body.clone(), inner::Origin::UNKNOWN) {
            return Err(format!("a new struct cannot be named '%{name}'"));
        }
        Ok(())
    }
}

/// What a function takes and gives, and how it is called.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Signature {
    /// [`Type::Void`] if there is no result.
    pub result: Type,
    /// The types of the parameters.
    pub params: Vec<Type>,
    /// Whether more arguments may follow.
    pub variadic: bool,
    /// The calling convention as LLVM spells it, such as `ccc`, `spir_kernel` or `cc 10`.
    pub convention: String,
}

impl Signature {
    /// A signature with C's calling convention.
    pub fn new(result: Type, params: impl IntoIterator<Item = Type>) -> Signature {
        Signature {
            result,
            params: params.into_iter().collect(),
            variadic: false,
            convention: "ccc".into(),
        }
    }

    /// The same with another [`Signature::convention`].
    pub fn with_convention(self, convention: &str) -> Signature {
        Signature {
            convention: convention.into(),
            ..self
        }
    }

    /// The same, with `...` after the parameters.
    pub fn with_variadic(self) -> Signature {
        Signature {
            variadic: true,
            ..self
        }
    }

    pub(super) fn lift(
        module: &inner::Module,
        ty: inner::Type,
        CallingConv(number): CallingConv,
    ) -> Signature {
        let inner::Signature {
            result,
            ref params,
            variadic,
        } = *module.signature(ty);
        Signature {
            result: Type::lift(module, result),
            params: params
                .iter()
                .map(|&param| Type::lift(module, param))
                .collect(),
            variadic,
            convention: CallingConv::NAMES
                .name(number.into())
                .map_or_else(|| format!("cc {number}"), String::from),
        }
    }

    pub(super) fn lower(&self, module: &inner::Module) -> Checked<(inner::Type, CallingConv)> {
        let result = if self.result == Type::Void {
            inner::Type::VOID
        } else {
            self.result.lower(module)?
        };
        let params = self
            .params
            .iter()
            .map(|param| param.lower(module))
            .collect::<Checked<Vec<_>>>()?;
        let number = CallingConv::NAMES
            .number(self.convention.as_bytes())
            .or_else(|| self.convention.strip_prefix("cc ")?.parse().ok())
            .filter(|&number| number <= CallingConv::MAX.into())
            .ok_or_else(|| format!("'{}' is no calling convention", self.convention))?;
        Ok((
            module.function_type(result, &params, self.variadic),
            CallingConv(number as u16),
        ))
    }
}
