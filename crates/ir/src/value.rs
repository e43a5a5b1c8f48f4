//! Operands, and the ids of what they can name.

use std::fmt;
use std::num::NonZeroU32;

use cranelift_entity::entity_impl;

use crate::{Int, Type};

/// An instruction or a parameter of one body. Parameters have the lowest ids.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstId(u32);
entity_impl!(InstId, "inst");

/// A basic block of one body.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(u32);
entity_impl!(BlockId, "block");

/// A variable, function, alias or ifunc of one module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

/// An interned [`crate::Constant`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct ConstId(pub(crate) u32);

/// An operand, in 32 bits. Small integers and the constants that are just a type need no table.
///
/// Every constant has one encoding, so equal constants are equal values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(NonZeroU32);

/// A [`Value`], unpacked.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ValueKind {
    Local(InstId),
    Block(BlockId),
    Global(GlobalId),
    /// An integer that fits in the operand. Others are `Constant`s; [`crate::Module::as_int`] sees
    /// both.
    SmallInt(Int),
    /// `null`, `none` or `zeroinitializer`. Never an integer or a float.
    Zero(Type),
    Undef(Type),
    Poison(Type),
    Constant(ConstId),
    /// A reader's stand-in for something that is not defined yet.
    Pending(u32),
}

const PAYLOAD_BITS: u32 = 29;
const LOCAL: u32 = 1;
const BLOCK: u32 = 2;
const PENDING: u32 = 3;
const GLOBAL: u32 = 4;
const SMALL_INT: u32 = 5;
const TYPED: u32 = 6;
const CONSTANT: u32 = 7;

/// A small integer is its width less one, above this many bits of signed value.
const SMALL_BITS: u32 = 23;

impl Value {
    pub const FALSE: Value = Value::pack(SMALL_INT, 0);
    pub const TRUE: Value = Value::pack(SMALL_INT, (1 << SMALL_BITS) - 1);
    /// Fills operand slots that no instruction uses.
    pub(crate) const VACANT: Value = Value::pending((1 << PAYLOAD_BITS) - 1);

    #[inline]
    const fn pack(tag: u32, payload: u32) -> Value {
        debug_assert!(payload < 1 << PAYLOAD_BITS);
        Value(NonZeroU32::new(tag << PAYLOAD_BITS | payload).unwrap())
    }

    #[inline]
    fn tag(self) -> u32 {
        self.0.get() >> PAYLOAD_BITS
    }

    #[inline]
    fn payload(self) -> u32 {
        self.0.get() & ((1 << PAYLOAD_BITS) - 1)
    }

    #[inline]
    pub const fn pending(index: u32) -> Value {
        Value::pack(PENDING, index)
    }

    #[inline]
    pub fn bool(truth: bool) -> Value {
        if truth { Value::TRUE } else { Value::FALSE }
    }

    /// `value` must already be in the signed range of `width`.
    #[inline]
    pub(crate) fn small_int(width: u32, value: i64) -> Option<Value> {
        let fits =
            width <= 64 && (-(1 << (SMALL_BITS - 1))..1 << (SMALL_BITS - 1)).contains(&value);
        fits.then(|| {
            Value::pack(
                SMALL_INT,
                (width - 1) << SMALL_BITS | value as u32 & ((1 << SMALL_BITS) - 1),
            )
        })
    }

    #[inline]
    pub(crate) fn zero(ty: Type) -> Value {
        Value::pack(TYPED, ty.to_bits())
    }

    #[inline]
    pub fn undef(ty: Type) -> Value {
        Value::pack(TYPED, 1 << Type::BITS | ty.to_bits())
    }

    #[inline]
    pub fn poison(ty: Type) -> Value {
        Value::pack(TYPED, 2 << Type::BITS | ty.to_bits())
    }

    #[inline]
    pub(crate) fn constant(id: ConstId) -> Value {
        Value::pack(CONSTANT, id.0)
    }

    #[inline]
    pub fn kind(self) -> ValueKind {
        let payload = self.payload();
        match self.tag() {
            LOCAL => ValueKind::Local(InstId(payload)),
            BLOCK => ValueKind::Block(BlockId(payload)),
            GLOBAL => ValueKind::Global(GlobalId(payload)),
            SMALL_INT => ValueKind::SmallInt(Int::from_signed(
                (payload >> SMALL_BITS) + 1,
                self.small().into(),
            )),
            TYPED => {
                let ty = Type::from_bits(payload & ((1 << Type::BITS) - 1));
                match payload >> Type::BITS {
                    0 => ValueKind::Zero(ty),
                    1 => ValueKind::Undef(ty),
                    _ => ValueKind::Poison(ty),
                }
            }
            CONSTANT => ValueKind::Constant(ConstId(payload)),
            _ => ValueKind::Pending(payload),
        }
    }

    #[inline]
    fn small(self) -> i32 {
        (self.0.get() << (32 - SMALL_BITS)) as i32 >> (32 - SMALL_BITS)
    }

    /// The signed value of an integer that fits in the operand.
    #[inline]
    pub fn as_small_int(self) -> Option<i32> {
        (self.tag() == SMALL_INT).then(|| self.small())
    }

    #[inline]
    pub(crate) fn small_int_type(self) -> Option<Type> {
        (self.tag() == SMALL_INT).then(|| Type::int((self.payload() >> SMALL_BITS) + 1))
    }

    /// The instruction or parameter that this names.
    #[inline]
    pub fn as_local(self) -> Option<InstId> {
        (self.tag() == LOCAL).then(|| InstId(self.payload()))
    }

    #[inline]
    pub fn as_block(self) -> Option<BlockId> {
        (self.tag() == BLOCK).then(|| BlockId(self.payload()))
    }

    /// An index into one table of instructions and then, from `first_block` on, blocks; or else
    /// `other`.
    #[inline]
    pub(crate) fn place_among(self, first_block: usize, other: usize) -> usize {
        let start = std::hint::select_unpredictable(self.tag() == BLOCK, first_block, 0);
        std::hint::select_unpredictable(self.tag() <= BLOCK, start + self.payload() as usize, other)
    }

    #[inline]
    pub fn as_global(self) -> Option<GlobalId> {
        (self.tag() == GLOBAL).then(|| GlobalId(self.payload()))
    }

    #[inline]
    pub fn as_interned(self) -> Option<ConstId> {
        (self.tag() == CONSTANT).then(|| ConstId(self.payload()))
    }

    #[inline]
    pub fn as_pending(self) -> Option<u32> {
        (self.tag() == PENDING).then(|| self.payload())
    }

    /// Whether the value belongs to the module, not to a body.
    #[inline]
    pub fn is_constant(self) -> bool {
        self.tag() >= GLOBAL
    }

    #[inline]
    pub fn is_undef(self) -> bool {
        self.0.get() >> Type::BITS == TYPED << 2 | 1
    }

    #[inline]
    pub fn is_poison(self) -> bool {
        self.0.get() >> Type::BITS == TYPED << 2 | 2
    }

    #[inline]
    pub fn is_undef_or_poison(self) -> bool {
        self.is_undef() || self.is_poison()
    }

    /// The encoding. Those of locals follow their ids; those of constants differ from run to run.
    #[inline]
    pub fn to_bits(self) -> u32 {
        self.0.get()
    }

    #[inline]
    pub fn from_bits(bits: u32) -> Option<Value> {
        NonZeroU32::new(bits).map(Value)
    }
}

impl From<InstId> for Value {
    #[inline]
    fn from(id: InstId) -> Value {
        Value::pack(LOCAL, id.0)
    }
}

impl From<BlockId> for Value {
    #[inline]
    fn from(id: BlockId) -> Value {
        Value::pack(BLOCK, id.0)
    }
}

impl From<GlobalId> for Value {
    #[inline]
    fn from(id: GlobalId) -> Value {
        Value::pack(GLOBAL, id.0)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.kind().fmt(out)
    }
}
