//! Constants, each in exactly one form.
//!
//! An aggregate of zeros is `Zero`, a vector of equal lanes is a `Splat`, and an array of `i8` is
//! `Bytes`. Nothing here folds: an expression is stored as given.

use num_bigint::{BigInt, BigUint, Sign};

use crate::{
    ConstId, GlobalId, GlobalKind, Int, Md, Module, Op, Opcode, Symbol, Type, Value, ValueKind,
    limits,
};

/// A constant that does not fit in a [`Value`].
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Constant {
    /// The bits of an integer of at most 128 bits.
    Int(u128),
    /// The signed value of a wider integer.
    WideInt(BigInt),
    /// The bits that a bitcast to an integer would give.
    Float(u128),
    Aggregate(Box<[Value]>),
    Bytes(Box<[u8]>),
    Splat(Value),
    Expr(Box<ConstExpr>),
    /// The block of `function` that has this [`crate::Block::address`].
    BlockAddress {
        function: GlobalId,
        slot: u32,
    },
    DsoLocalEquivalent(Value),
    NoCfi(Value),
    /// Pointer, key, integer discriminator, address discriminator, deactivation symbol.
    PtrAuth([Value; 5]),
    InlineAsm(Box<InlineAsm>),
    /// An argument of type `metadata`.
    Metadata(Md),
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct ConstExpr {
    pub op: Op,
    pub operands: Box<[Value]>,
    /// The `inrange` of a GEP.
    pub in_range: Option<(i64, i64)>,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct InlineAsm {
    pub code: Symbol,
    pub constraints: Symbol,
    pub side_effects: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub can_unwind: bool,
}

/// One entry of the constraint string of inline assembly.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct AsmConstraint {
    pub role: AsmRole,
    /// The operand is the address of the value.
    pub indirect: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AsmRole {
    Output,
    Input,
    Label,
    Clobber,
}

impl AsmConstraint {
    pub fn takes_argument(self) -> bool {
        self.role == AsmRole::Input || (self.role == AsmRole::Output && self.indirect)
    }
}

impl InlineAsm {
    pub fn all_constraints<'m>(
        &self,
        module: &'m Module,
    ) -> impl Iterator<Item = AsmConstraint> + use<'m> {
        let text = module.text(self.constraints);
        text.split(|&byte| byte == b',')
            .filter(move |_| !text.is_empty())
            .map(|entry| {
                let (role, rest) = match entry {
                    [b'=', rest @ ..] => (AsmRole::Output, rest),
                    [b'!', rest @ ..] => (AsmRole::Label, rest),
                    [b'~', rest @ ..] => (AsmRole::Clobber, rest),
                    _ => (AsmRole::Input, entry),
                };
                AsmConstraint {
                    role,
                    indirect: rest.starts_with(b"*"),
                }
            })
    }

    /// The constraint of each argument of the call.
    pub fn argument_constraints<'m>(
        &self,
        module: &'m Module,
    ) -> impl Iterator<Item = AsmConstraint> + use<'m> {
        self.all_constraints(module)
            .filter(|entry| entry.takes_argument())
    }
}

impl Constant {
    /// The constants that this one is made of.
    pub fn operands(&self) -> &[Value] {
        match self {
            Constant::Aggregate(members) => members,
            Constant::Expr(expr) => &expr.operands,
            Constant::PtrAuth(parts) => parts,
            Constant::Splat(value)
            | Constant::DsoLocalEquivalent(value)
            | Constant::NoCfi(value) => std::slice::from_ref(value),
            _ => &[],
        }
    }
}

impl ConstId {
    /// A dense number below [`Module::constant_count`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Making constants.
impl Module {
    /// Interns a constant that has no other form. Numbers and aggregates have their own methods.
    pub fn constant(&self, ty: Type, constant: Constant) -> Value {
        Value::constant(ConstId(self.constants.intern_value(&(ty, constant))))
    }

    #[inline]
    pub fn int_value(&self, int: Int) -> Value {
        let small = int
            .to_i64()
            .and_then(|value| Value::small_int(int.width(), value));
        small
            .unwrap_or_else(|| self.constant(Type::int(int.width()), Constant::Int(int.unsigned())))
    }

    /// `value`, truncated or sign-extended to an integer type, in every lane if `ty` is a vector.
    #[inline]
    pub fn int(&self, ty: Type, value: i64) -> Value {
        match ty.int_width() {
            Some(width @ ..=64) => {
                let value = value << (64 - width) >> (64 - width);
                Value::small_int(width, value)
                    .unwrap_or_else(|| self.int_value(Int::from_signed(width, value.into())))
            }
            _ => self.big_int(ty, &value.into()),
        }
    }

    /// `int`, in every lane if `ty` is a vector.
    #[inline]
    pub fn int_like(&self, ty: Type, int: Int) -> Value {
        self.splat(ty, self.int_value(int))
    }

    /// `value` wrapped to an integer type of any width, in every lane if `ty` is a vector.
    pub fn big_int(&self, ty: Type, value: &BigInt) -> Value {
        let width = self.scalar_width(ty).expect("an integer type");
        let fits = value.bits() < width.into();
        let scalar = if width <= Int::MAX_WIDTH {
            let digits = value.iter_u64_digits().take(2).enumerate();
            let magnitude = Int::new(
                width,
                digits
                    .map(|(index, digit)| u128::from(digit) << (64 * index))
                    .sum(),
            );
            self.int_value(if value.sign() == Sign::Minus {
                -magnitude
            } else {
                magnitude
            })
        } else if fits {
            self.constant(Type::int(width), Constant::WideInt(value.clone()))
        } else {
            let half = BigInt::from(1) << (width - 1);
            let wrapped = ((value + &half) & ((&half << 1) - 1)) - half;
            self.constant(Type::int(width), Constant::WideInt(wrapped))
        };
        self.splat(ty, scalar)
    }

    /// The float with these bits, in every lane if `ty` is a vector.
    pub fn float(&self, ty: Type, bits: u128) -> Value {
        self.splat(
            ty,
            self.constant(self.scalar_type(ty), Constant::Float(bits)),
        )
    }

    /// The value of any type whose bits are all clear.
    #[inline]
    pub fn zero(&self, ty: Type) -> Value {
        match () {
            _ if ty.is_int() => self.int(ty, 0),
            _ if ty.is_float() => self.float(ty, 0),
            _ => Value::zero(ty),
        }
    }

    /// `lane` in every lane of the vector type `ty`; `lane` itself if `ty` is no vector.
    #[inline]
    pub fn splat(&self, ty: Type, lane: Value) -> Value {
        if !ty.is_vector() {
            return lane;
        }
        self.uniform(ty, &[lane])
            .unwrap_or_else(|| self.constant(ty, Constant::Splat(lane)))
    }

    fn uniform(&self, ty: Type, members: &[Value]) -> Option<Value> {
        if members.iter().all(|&member| self.is_zero(member)) {
            Some(Value::zero(ty))
        } else if members.iter().all(|member| member.is_poison()) {
            Some(Value::poison(ty))
        } else {
            members
                .iter()
                .all(|member| member.is_undef())
                .then(|| Value::undef(ty))
        }
    }

    /// A struct, an array or a fixed vector of the given constants.
    pub fn aggregate(&self, ty: Type, members: &[Value]) -> Value {
        if let Some(uniform) = self.uniform(ty, members) {
            return uniform;
        }
        if ty.is_vector() && members.iter().all(|&member| member == members[0]) {
            return self.splat(ty, members[0]);
        }
        if self.as_array(ty).is_some_and(|array| array.0 == Type::I8)
            && let Some(bytes) = members
                .iter()
                .map(|member| Some(member.as_small_int()? as u8))
                .collect()
        {
            return self.constant(ty, Constant::Bytes(bytes));
        }
        self.constant(ty, Constant::Aggregate(members.into()))
    }

    /// An array of `i8`.
    pub fn bytes(&self, bytes: &[u8]) -> Value {
        let ty = self.array_type(Type::I8, bytes.len() as u64);
        if bytes.iter().all(|&byte| byte == 0) {
            Value::zero(ty)
        } else {
            self.constant(ty, Constant::Bytes(bytes.into()))
        }
    }

    pub fn expression(&self, op: Op, operands: &[Value]) -> Value {
        self.constant(
            op.ty,
            Constant::Expr(Box::new(ConstExpr {
                op,
                operands: operands.into(),
                in_range: None,
            })),
        )
    }

    /// A splat as the expression that spells it where there is no word for one.
    pub fn splat_expression(&self, ty: Type, lane: Value) -> Value {
        let (blank, mask) = (
            Value::poison(ty),
            self.zero(self.with_element(ty, Type::I32)),
        );
        let first = self.expression(
            Op::new(Opcode::InsertElement, ty),
            &[blank, lane, self.int(Type::I64, 0)],
        );
        self.expression(Op::new(Opcode::ShuffleVector, ty), &[first, blank, mask])
    }

    /// The mask of a `shufflevector`, in which `None` is a poison lane.
    pub fn shuffle_mask(&self, lanes: &[Option<u32>]) -> Value {
        let lane = |lane: &Option<u32>| {
            lane.map_or(Value::poison(Type::I32), |lane| {
                self.int(Type::I32, lane.into())
            })
        };
        self.aggregate(
            self.vector_type(Type::I32, lanes.len() as u32),
            &lanes.iter().map(lane).collect::<Vec<_>>(),
        )
    }

    /// A constant like `value` but of type `ty` and made of `operands`, in canonical form.
    pub fn rebuild_constant(&self, value: Value, ty: Type, operands: &[Value]) -> Value {
        let constant = match self.as_constant(value) {
            Some(Constant::Aggregate(_)) => return self.aggregate(ty, operands),
            Some(Constant::Splat(_)) => return self.splat(ty, operands[0]),
            Some(Constant::Expr(expr)) => Constant::Expr(Box::new(ConstExpr {
                op: expr.op.with_type(ty),
                operands: operands.into(),
                ..**expr
            })),
            Some(Constant::DsoLocalEquivalent(_)) => Constant::DsoLocalEquivalent(operands[0]),
            Some(Constant::NoCfi(_)) => Constant::NoCfi(operands[0]),
            Some(Constant::PtrAuth(_)) => {
                Constant::PtrAuth(std::array::from_fn(|index| operands[index]))
            }
            _ => return value,
        };
        self.constant(ty, constant)
    }
}

/// Taking constants apart. Each method gives `None` or `false` for a local value.
impl Module {
    pub fn constant_count(&self) -> usize {
        self.constants.count()
    }

    /// Every constant that was ever interned, used or not. The order differs from run to run.
    pub fn all_constants(&self) -> impl Iterator<Item = Value> + use<> {
        (0..self.constant_count() as u32).map(|id| Value::constant(ConstId(id)))
    }

    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<&Constant> {
        value.as_interned().map(|id| &self.constants.get(id.0).1)
    }

    #[inline]
    pub fn as_expression(&self, value: Value) -> Option<&ConstExpr> {
        match self.as_constant(value)? {
            Constant::Expr(expr) => Some(expr),
            _ => None,
        }
    }

    /// # Panics
    /// If `value` is local: [`crate::Code::ty`] knows those too.
    #[inline]
    pub fn constant_type(&self, value: Value) -> Type {
        match value.kind() {
            ValueKind::SmallInt(int) => Type::int(int.width()),
            ValueKind::Global(id) => self.global(id).pointer_type(),
            ValueKind::Zero(ty) | ValueKind::Undef(ty) | ValueKind::Poison(ty) => ty,
            ValueKind::Constant(id) => self.constants.get(id.0).0,
            ValueKind::Block(_) => Type::LABEL,
            ValueKind::Local(_) | ValueKind::Pending(_) => panic!("not a constant"),
        }
    }

    /// A scalar integer of at most 128 bits.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<Int> {
        match value.kind() {
            ValueKind::SmallInt(int) => Some(int),
            ValueKind::Constant(id) => match *self.constants.get(id.0) {
                (ty, Constant::Int(bits)) => Some(Int::new(ty.int_width()?, bits)),
                _ => None,
            },
            _ => None,
        }
    }

    /// A scalar integer, read as unsigned, if it fits.
    #[inline]
    pub fn as_u64(&self, value: Value) -> Option<u64> {
        match self.as_int(value) {
            Some(int) => int.to_u64(),
            None => self.as_i64(value)?.try_into().ok(),
        }
    }

    /// A scalar integer, read as signed, if it fits.
    #[inline]
    pub fn as_i64(&self, value: Value) -> Option<i64> {
        value
            .as_small_int()
            .map(i64::from)
            .or_else(|| match self.as_constant(value)? {
                Constant::WideInt(wide) => wide.try_into().ok(),
                _ => self.as_int(value)?.to_i64(),
            })
    }

    /// A scalar integer of any width, read as signed.
    pub fn as_big_int(&self, value: Value) -> Option<BigInt> {
        match self.as_constant(value) {
            Some(Constant::WideInt(wide)) => Some(wide.clone()),
            _ => self.as_int(value).map(|int| int.signed().into()),
        }
    }

    /// A scalar integer of any width, read as unsigned.
    pub fn as_big_uint(&self, value: Value) -> Option<BigUint> {
        let signed = self.as_big_int(value)?;
        let width = self.constant_type(value).int_width()?;
        if signed.sign() == Sign::Minus {
            signed + (BigInt::from(1) << width)
        } else {
            signed
        }
        .to_biguint()
    }

    /// The bits of a scalar float.
    #[inline]
    pub fn as_float(&self, value: Value) -> Option<u128> {
        match self.as_constant(value)? {
            Constant::Float(bits) => Some(*bits),
            _ => None,
        }
    }

    /// Whether the value is a scalar integer or float.
    #[inline]
    pub fn is_number(&self, value: Value) -> bool {
        value.as_small_int().is_some()
            || matches!(
                self.as_constant(value),
                Some(Constant::Int(_) | Constant::WideInt(_) | Constant::Float(_))
            )
    }

    /// Whether a constant refers to a global that is gone, as one in metadata may.
    pub fn names_removed_global(&self, value: Value) -> bool {
        match value.as_global() {
            Some(id) => self.global(id).kind == GlobalKind::Absent,
            None => self.as_constant(value).is_some_and(|constant| {
                constant
                    .operands()
                    .iter()
                    .any(|&operand| self.names_removed_global(operand))
            }),
        }
    }

    /// The one value that all lanes of a vector have. Any other value is given back.
    #[inline]
    pub fn unsplat(&self, value: Value) -> Value {
        match value.kind() {
            ValueKind::Zero(ty) if ty.is_vector() => self.zero(self.scalar_type(ty)),
            ValueKind::Constant(id) => match self.constants.get(id.0).1 {
                Constant::Splat(lane) => lane,
                _ => value,
            },
            _ => value,
        }
    }

    /// An integer of at most 128 bits, or a vector with that one in every lane.
    #[inline]
    pub fn as_splat_int(&self, value: Value) -> Option<Int> {
        self.as_int(self.unsplat(value))
    }

    /// Whether all bits of the constant are clear.
    #[inline]
    pub fn is_zero(&self, value: Value) -> bool {
        match value.kind() {
            ValueKind::SmallInt(int) => int.is_zero(),
            ValueKind::Zero(_) => true,
            ValueKind::Constant(id) => match &self.constants.get(id.0).1 {
                Constant::Int(0) | Constant::Float(0) => true,
                Constant::WideInt(wide) => wide.sign() == Sign::NoSign,
                _ => false,
            },
            _ => false,
        }
    }

    /// A member of a constant struct, array or vector. The index must be in range.
    pub fn member(&self, value: Value, index: u64) -> Option<Value> {
        match value.kind() {
            ValueKind::Zero(ty) => Some(self.zero(self.member_type(ty, index)?)),
            ValueKind::Undef(ty) => Some(Value::undef(self.member_type(ty, index)?)),
            ValueKind::Poison(ty) => Some(Value::poison(self.member_type(ty, index)?)),
            _ => match self.as_constant(value)? {
                Constant::Aggregate(members) => members.get(index as usize).copied(),
                Constant::Bytes(bytes) => {
                    Some(self.int(Type::I8, (*bytes.get(index as usize)?).into()))
                }
                Constant::Splat(lane) => Some(*lane),
                _ => None,
            },
        }
    }

    /// All members of a constant struct, array or fixed vector, unless they are very many.
    pub fn members(&self, value: Value) -> Option<Vec<Value>> {
        let count = self.member_count(value.is_constant().then(|| self.constant_type(value))?)?;
        let affordable = count <= limits::EXPANDED_ELEMENTS;
        affordable.then(|| (0..count).map(|index| self.member(value, index)).collect())?
    }

    /// The lanes of a fixed `shufflevector` mask, with `None` for poison.
    pub fn mask_lanes(&self, mask: Value) -> Option<Vec<Option<u32>>> {
        Some(
            self.members(mask)?
                .into_iter()
                .map(|lane| Some(self.as_u64(lane)? as u32))
                .collect(),
        )
    }

    pub fn as_metadata(&self, value: Value) -> Option<Md> {
        match self.as_constant(value)? {
            Constant::Metadata(md) => Some(*md),
            _ => None,
        }
    }

    pub fn as_inline_asm(&self, value: Value) -> Option<&InlineAsm> {
        match self.as_constant(value)? {
            Constant::InlineAsm(asm) => Some(asm),
            _ => None,
        }
    }
}
