//! Types in which pointers say what they point to.

use std::fmt;

use planish_ir::{GlobalId, Type};

/// A type under at most four levels of pointers. It needs no table, so any thread can make one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Typed(u128);

/// The outermost layer of a [`Typed`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Shape {
    /// A type of the IR that is no pointer. [`crate::Pointees::member`] gives the types of its
    /// members.
    Plain(Type),
    /// The type of this function: see [`crate::Pointees::parameter`] and
    /// [`crate::Pointees::result`].
    Function(GlobalId),
    Pointer {
        space: u32,
        pointee: Typed,
    },
}

/// The low bits hold the base. Above it each level is its address space plus one, outermost first.
const BASE_BITS: u32 = 28;
const BASE_MASK: u128 = (1 << BASE_BITS) - 1;
const FUNCTION: u32 = 1 << (BASE_BITS - 1);
const LEVEL_BITS: u32 = 25;

impl Typed {
    /// What a pointer points to when nothing says otherwise.
    pub const BYTE: Typed = Typed(Type::I8.to_bits() as u128);
    /// The most levels in the type of a value. One more is left for its address.
    pub(crate) const VALUE_LEVELS: u32 = 3;

    /// `ty` itself, or a pointer to bytes if it is a pointer.
    #[inline]
    pub fn new(ty: Type) -> Typed {
        match ty.address_space() {
            Some(space) => Typed::BYTE.pointer(space),
            None => Typed(ty.to_bits().into()),
        }
    }

    pub fn function(id: GlobalId) -> Typed {
        Typed((FUNCTION | id.as_u32()).into())
    }

    /// A pointer to this type, or to bytes if there would be more than four levels.
    #[inline]
    pub fn pointer(self, space: u32) -> Typed {
        let pointee = self.within(Typed::VALUE_LEVELS).0;
        let levels = (pointee >> BASE_BITS) << LEVEL_BITS | u128::from(space + 1);
        Typed(levels << BASE_BITS | pointee & BASE_MASK)
    }

    /// This type if it has at most so many levels of pointers, and otherwise a byte.
    #[inline]
    pub(crate) fn within(self, levels: u32) -> Typed {
        if self.0 >> (BASE_BITS + levels * LEVEL_BITS) == 0 {
            self
        } else {
            Typed::BYTE
        }
    }

    #[inline]
    pub fn shape(self) -> Shape {
        let (base, levels) = (self.0 & BASE_MASK, self.0 >> BASE_BITS);
        match (levels as u32 & ((1 << LEVEL_BITS) - 1)).checked_sub(1) {
            Some(space) => Shape::Pointer {
                space,
                pointee: Typed((levels >> LEVEL_BITS) << BASE_BITS | base),
            },
            None if base as u32 & FUNCTION != 0 => {
                Shape::Function(GlobalId::from_u32(base as u32 ^ FUNCTION))
            }
            None => Shape::Plain(Type::from_bits(base as u32)),
        }
    }

    #[inline]
    pub fn pointee(self) -> Option<Typed> {
        match self.shape() {
            Shape::Pointer { pointee, .. } => Some(pointee),
            _ => None,
        }
    }

    #[inline]
    pub fn address_space(self) -> Option<u32> {
        match self.shape() {
            Shape::Pointer { space, .. } => Some(space),
            _ => None,
        }
    }

    /// What is left without any level of pointers.
    #[inline]
    pub fn base(self) -> Typed {
        Typed(self.0 & BASE_MASK)
    }
}

impl fmt::Debug for Typed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.shape() {
            Shape::Plain(ty) => ty.fmt(out),
            Shape::Function(id) => id.fmt(out),
            Shape::Pointer { space: 0, pointee } => write!(out, "{pointee:?}*"),
            Shape::Pointer { space, pointee } => write!(out, "{pointee:?} addrspace({space})*"),
        }
    }
}
