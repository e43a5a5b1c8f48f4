//! Types. Scalars are spelled out in the id; the others are interned in the module.

use std::fmt;
use std::sync::OnceLock;

use crate::sizes::Extent;
use crate::{Module, Origin, Symbol, limits};

keywords! {
    /// The floating-point formats.
    pub enum FloatKind {
        Half = "half", BFloat = "bfloat", Float = "float", Double = "double",
        X86Fp80 = "x86_fp80", Fp128 = "fp128", PpcFp128 = "ppc_fp128",
    }
}

impl FloatKind {
    /// Whether it has more than 64 bits.
    pub fn is_wide(self) -> bool {
        self.bits() > 64
    }

    #[inline]
    pub fn bits(self) -> u32 {
        [16, 16, 32, 64, 80, 128, 128][self as usize]
    }

    /// How many binary digits the significand has. All integers up to two to that power are exact.
    pub fn significand_bits(self) -> u32 {
        match self {
            FloatKind::Half => 11,
            FloatKind::BFloat => 8,
            FloatKind::Float => 24,
            FloatKind::Double => 53,
            FloatKind::X86Fp80 => 64,
            FloatKind::Fp128 => 113,
            FloatKind::PpcFp128 => 106,
        }
    }
}

/// A type of one module. Equal types have equal ids.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u32);

const SIMPLE: u32 = 0;
const INT: u32 = 1;
const POINTER: u32 = 2;
const VECTOR: u32 = 3;
const ARRAY: u32 = 4;
const STRUCT: u32 = 5;
const FUNCTION: u32 = 6;
const TARGET: u32 = 7;
const FIRST_FLOAT: u32 = 8;

/// The name of the target type that stands for a typed pointer.
const TYPED_POINTER: &[u8] = b"\0pointer";

impl Type {
    pub(crate) const BITS: u32 = 27;

    pub const VOID: Type = Type::pack(SIMPLE, 0);
    pub const LABEL: Type = Type::pack(SIMPLE, 1);
    pub const METADATA: Type = Type::pack(SIMPLE, 2);
    pub const TOKEN: Type = Type::pack(SIMPLE, 3);
    pub const X86_AMX: Type = Type::pack(SIMPLE, 4);
    pub const HALF: Type = Type::float(FloatKind::Half);
    pub const FLOAT: Type = Type::float(FloatKind::Float);
    pub const DOUBLE: Type = Type::float(FloatKind::Double);
    pub const I1: Type = Type::int(1);
    pub const I8: Type = Type::int(8);
    pub const I16: Type = Type::int(16);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    /// A pointer in address space 0.
    pub const PTR: Type = Type::pointer(0);

    #[inline]
    const fn pack(tag: u32, payload: u32) -> Type {
        debug_assert!(payload < 1 << 24);
        Type(tag << 24 | payload)
    }

    #[inline]
    pub const fn int(width: u32) -> Type {
        Type::pack(INT, width)
    }

    #[inline]
    pub const fn float(kind: FloatKind) -> Type {
        Type::pack(SIMPLE, FIRST_FLOAT + kind as u32)
    }

    #[inline]
    pub const fn pointer(address_space: u32) -> Type {
        Type::pack(POINTER, address_space)
    }

    #[inline]
    pub const fn to_bits(self) -> u32 {
        self.0
    }

    #[inline]
    pub const fn from_bits(bits: u32) -> Type {
        Type(bits)
    }

    #[inline]
    fn tag(self) -> u32 {
        self.0 >> 24
    }

    #[inline]
    fn payload(self) -> u32 {
        self.0 & 0xff_ffff
    }

    /// A dense number below [`Module::type_count`], for types that are interned.
    #[inline]
    pub fn index(self) -> Option<usize> {
        (self.tag() >= VECTOR).then(|| self.payload() as usize)
    }

    #[inline]
    pub fn int_width(self) -> Option<u32> {
        self.is_int().then(|| self.payload())
    }

    #[inline]
    pub fn float_kind(self) -> Option<FloatKind> {
        FloatKind::ALL
            .get(self.0.wrapping_sub(FIRST_FLOAT) as usize)
            .copied()
    }

    #[inline]
    pub fn address_space(self) -> Option<u32> {
        self.is_pointer().then(|| self.payload())
    }

    #[inline]
    pub fn is_int(self) -> bool {
        self.tag() == INT
    }

    #[inline]
    pub fn is_float(self) -> bool {
        self.float_kind().is_some()
    }

    #[inline]
    pub fn is_pointer(self) -> bool {
        self.tag() == POINTER
    }

    /// An integer, a float or a pointer.
    #[inline]
    pub fn is_scalar(self) -> bool {
        self.is_int() || self.is_pointer() || self.is_float()
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        self.tag() == VECTOR
    }

    #[inline]
    pub fn is_array(self) -> bool {
        self.tag() == ARRAY
    }

    #[inline]
    pub fn is_struct(self) -> bool {
        self.tag() == STRUCT
    }

    #[inline]
    pub fn is_aggregate(self) -> bool {
        self.is_array() || self.is_struct()
    }

    #[inline]
    pub fn is_function(self) -> bool {
        self.tag() == FUNCTION
    }

    #[inline]
    pub fn is_target(self) -> bool {
        self.tag() == TARGET
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let kind = [
            "simple", "i", "ptr", "vector", "array", "struct", "function", "target",
        ];
        write!(out, "{}{}", kind[self.tag() as usize], self.payload())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct VectorType {
    pub element: Type,
    /// The least number of lanes, if the vector is scalable.
    pub lanes: u32,
    pub scalable: bool,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct StructBody {
    pub fields: Box<[Type]>,
    pub packed: bool,
}

/// A struct with an identity. It is opaque until it gets a body.
#[derive(Debug)]
pub struct NamedStruct {
    pub name: Option<Symbol>,
    pub body: OnceLock<(StructBody, Origin)>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Signature {
    pub result: Type,
    pub params: Box<[Type]>,
    pub variadic: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct TargetType {
    pub name: Symbol,
    pub types: Box<[Type]>,
    pub ints: Box<[u32]>,
}

/// What an interned type is made of.
#[derive(Debug)]
pub enum TypeData {
    Vector(VectorType),
    Array { element: Type, length: u64 },
    Struct(StructBody),
    Named(NamedStruct),
    Function(Signature),
    Target(TargetType),
}

pub(crate) struct TypeEntry {
    pub(crate) data: TypeData,
    pub(crate) extent: OnceLock<Option<Extent>>,
}

impl From<TypeData> for TypeEntry {
    fn from(data: TypeData) -> TypeEntry {
        TypeEntry {
            data,
            extent: OnceLock::new(),
        }
    }
}

/// Making types.
impl Module {
    #[inline]
    fn intern_type(
        &self,
        tag: u32,
        key: impl std::hash::Hash,
        matches: impl Fn(&TypeData) -> bool,
        make: impl FnOnce() -> TypeData,
    ) -> Type {
        let index = self
            .types
            .intern((tag, key), |entry| matches(&entry.data), || make().into());
        assert!(
            index < limits::TYPES,
            "the module has more than {} types",
            limits::TYPES
        );
        Type::pack(tag, index)
    }

    pub fn any_vector_type(&self, vector: VectorType) -> Type {
        let matches = |data: &TypeData| matches!(data, TypeData::Vector(known) if *known == vector);
        self.intern_type(VECTOR, vector, matches, || TypeData::Vector(vector))
    }

    pub fn vector_type(&self, element: Type, lanes: u32) -> Type {
        self.any_vector_type(VectorType {
            element,
            lanes,
            scalable: false,
        })
    }

    pub fn array_type(&self, element: Type, length: u64) -> Type {
        let matches = |data: &TypeData| matches!(*data, TypeData::Array { element: e, length: n } if (e, n) == (element, length));
        self.intern_type(ARRAY, (element, length), matches, || TypeData::Array {
            element,
            length,
        })
    }

    pub fn struct_type(&self, fields: &[Type], packed: bool) -> Type {
        let matches = |data: &TypeData| matches!(data, TypeData::Struct(body) if *body.fields == *fields && body.packed == packed);
        self.intern_type(STRUCT, fields, matches, || {
            TypeData::Struct(StructBody {
                fields: fields.into(),
                packed,
            })
        })
    }

    /// The struct of this name, opaque if it is new.
    pub fn named_struct(&self, name: Symbol) -> Type {
        let matches =
            |data: &TypeData| matches!(data, TypeData::Named(known) if known.name == Some(name));
        self.intern_type(STRUCT, name, matches, || {
            TypeData::Named(NamedStruct {
                name: Some(name),
                body: OnceLock::new(),
            })
        })
    }

    /// Gives a struct that has fields other ones, of the same sizes.
    pub fn replace_struct_body(&mut self, ty: Type, body: StructBody) {
        if let Some(TypeData::Named(named)) = ty
            .index()
            .map(|index| &mut self.types.get_mut(index as u32).data)
        {
            named.body = OnceLock::from((body, Origin::UNKNOWN));
        }
    }

    /// A new opaque struct that has an identity but no name.
    pub fn unnamed_struct(&self) -> Type {
        let data = TypeData::Named(NamedStruct {
            name: None,
            body: OnceLock::new(),
        });
        Type::pack(STRUCT, self.types.add_distinct(|_| data.into()))
    }

    /// Gives an opaque struct its fields, and says whether it was opaque.
    ///
    /// Readers call [`crate::typing::check_nesting`] before anything asks for the size of a type.
    pub fn set_struct_body(&self, ty: Type, body: StructBody, origin: Origin) -> bool {
        self.as_named_struct(ty)
            .is_some_and(|named| named.body.set((body, origin)).is_ok())
    }

    #[inline]
    pub fn function_type(&self, result: Type, params: &[Type], variadic: bool) -> Type {
        let matches = |data: &TypeData| {
            matches!(data, TypeData::Function(known)
                if known.result == result && *known.params == *params && known.variadic == variadic)
        };
        self.intern_type(FUNCTION, (result, params), matches, || {
            TypeData::Function(Signature {
                result,
                params: params.into(),
                variadic,
            })
        })
    }

    pub fn target_type(&self, target: &TargetType) -> Type {
        let matches = |data: &TypeData| matches!(data, TypeData::Target(known) if known == target);
        self.intern_type(TARGET, target, matches, || TypeData::Target(target.clone()))
    }

    /// A pointer as it was before LLVM 15, for a module that is about to be written for such a
    /// release. There a plain pointer stands for one to `i8`. Only writers know these types as
    /// pointers.
    pub fn typed_pointer(&self, pointee: Type, address_space: u32) -> Type {
        if pointee == Type::I8 {
            return Type::pointer(address_space);
        }
        let name = self.symbol(TYPED_POINTER);
        self.target_type(&TargetType {
            name,
            types: [pointee].into(),
            ints: [address_space].into(),
        })
    }

    /// `element`, or a vector of it with as many lanes as `shape` has.
    #[inline]
    pub fn with_element(&self, shape: Type, element: Type) -> Type {
        match self.as_vector(shape) {
            Some(vector) => self.any_vector_type(VectorType { element, ..vector }),
            None => element,
        }
    }
}

/// Taking types apart.
impl Module {
    pub fn type_count(&self) -> usize {
        self.types.count()
    }

    /// Every type that was ever interned, used or not. The order differs from run to run.
    pub fn all_types(&self) -> impl Iterator<Item = Type> + '_ {
        (0..self.type_count() as u32).map(|index| {
            let tag = match self.types.get(index).data {
                TypeData::Vector(_) => VECTOR,
                TypeData::Array { .. } => ARRAY,
                TypeData::Struct(_) | TypeData::Named(_) => STRUCT,
                TypeData::Function(_) => FUNCTION,
                TypeData::Target(_) => TARGET,
            };
            Type::pack(tag, index)
        })
    }

    /// Every array and struct of [`Module::all_types`].
    pub fn all_aggregate_types(&self) -> impl Iterator<Item = Type> + '_ {
        self.all_types().filter(|ty| ty.is_aggregate())
    }

    /// Every struct that has an identity, used or not. The order differs from run to run.
    pub fn all_structs(&self) -> impl Iterator<Item = Type> + '_ {
        (0..self.type_count() as u32)
            .map(|index| Type::pack(STRUCT, index))
            .filter(|&ty| self.as_named_struct(ty).is_some())
    }

    #[inline]
    pub fn type_data(&self, ty: Type) -> Option<&TypeData> {
        ty.index().map(|index| &self.types.get(index as u32).data)
    }

    #[inline]
    pub fn as_vector(&self, ty: Type) -> Option<VectorType> {
        match ty.is_vector().then(|| self.type_data(ty))?? {
            TypeData::Vector(vector) => Some(*vector),
            _ => None,
        }
    }

    /// The number of lanes of a vector that is not scalable.
    #[inline]
    pub fn fixed_lanes(&self, ty: Type) -> Option<u32> {
        self.as_vector(ty)
            .filter(|vector| !vector.scalable)
            .map(|vector| vector.lanes)
    }

    /// The element of a vector; any other type itself.
    #[inline]
    pub fn scalar_type(&self, ty: Type) -> Type {
        self.as_vector(ty).map_or(ty, |vector| vector.element)
    }

    /// The width of an integer, or of the lanes of a vector of integers.
    #[inline]
    pub fn scalar_width(&self, ty: Type) -> Option<u32> {
        self.scalar_type(ty).int_width()
    }

    /// The element type and the length.
    #[inline]
    pub fn as_array(&self, ty: Type) -> Option<(Type, u64)> {
        match self.type_data(ty)? {
            &TypeData::Array { element, length } => Some((element, length)),
            _ => None,
        }
    }

    /// The body of any struct that is not opaque.
    #[inline]
    pub fn as_struct(&self, ty: Type) -> Option<&StructBody> {
        match self.type_data(ty)? {
            TypeData::Struct(body) => Some(body),
            TypeData::Named(named) => named.body.get().map(|body| &body.0),
            _ => None,
        }
    }

    pub fn as_named_struct(&self, ty: Type) -> Option<&NamedStruct> {
        match self.type_data(ty)? {
            TypeData::Named(named) => Some(named),
            _ => None,
        }
    }

    pub fn as_target_type(&self, ty: Type) -> Option<&TargetType> {
        match self.type_data(ty)? {
            TypeData::Target(target) => Some(target),
            _ => None,
        }
    }

    /// The pointee and the address space of a [`Module::typed_pointer`].
    #[inline]
    pub fn as_typed_pointer(&self, ty: Type) -> Option<(Type, u32)> {
        ty.address_space()
            .map(|space| (Type::I8, space))
            .or_else(|| {
                let target = self
                    .as_target_type(ty)
                    .filter(|target| self.text(target.name) == TYPED_POINTER)?;
                Some((*target.types.first()?, *target.ints.first()?))
            })
    }

    /// # Panics
    /// If `ty` is not a function type.
    #[inline]
    pub fn signature(&self, ty: Type) -> &Signature {
        match self.type_data(ty) {
            Some(TypeData::Function(signature)) => signature,
            _ => panic!("not a function type"),
        }
    }

    /// How many members a struct, an array or a fixed vector has.
    pub fn member_count(&self, ty: Type) -> Option<u64> {
        match self.type_data(ty)? {
            TypeData::Vector(_) => self.fixed_lanes(ty).map(u64::from),
            TypeData::Array { length, .. } => Some(*length),
            _ => self.as_struct(ty).map(|body| body.fields.len() as u64),
        }
    }

    /// The type of a struct's field, or of any element of an array or a vector.
    #[inline]
    pub fn member_type(&self, ty: Type, index: u64) -> Option<Type> {
        match self.type_data(ty)? {
            TypeData::Vector(VectorType { element, .. }) | TypeData::Array { element, .. } => {
                Some(*element)
            }
            _ => self
                .as_struct(ty)?
                .fields
                .get(usize::try_from(index).ok()?)
                .copied(),
        }
    }

    /// The types that `ty` is directly made of, in the order in which they are written.
    pub fn subtypes(&self, ty: Type) -> impl DoubleEndedIterator<Item = Type> + '_ {
        let (first, rest): (_, &[Type]) = match self.type_data(ty) {
            Some(
                TypeData::Vector(VectorType { element, .. }) | TypeData::Array { element, .. },
            ) => (Some(*element), &[]),
            Some(TypeData::Function(signature)) => (Some(signature.result), &signature.params),
            Some(TypeData::Target(target)) => (None, &target.types),
            _ => (None, self.as_struct(ty).map_or(&[], |body| &body.fields)),
        };
        first.into_iter().chain(rest.iter().copied())
    }
}
