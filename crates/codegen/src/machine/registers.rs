//! Registers, physical and virtual.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Not, Sub, SubAssign};

/// A physical register, a virtual one, or none.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Reg(u32);

impl Reg {
    pub(crate) const PHYSICAL_COUNT: usize = 64;
    pub(crate) const NONE: Reg = Reg(Reg::PHYSICAL_COUNT as u32);

    #[inline]
    pub(crate) const fn physical(number: u32) -> Reg {
        Reg(number)
    }

    #[inline]
    pub(crate) fn virtual_at(index: usize) -> Reg {
        Reg(Reg::NONE.0 + 1 + index as u32)
    }

    #[inline]
    pub(crate) fn is_virtual(self) -> bool {
        self.0 > Reg::NONE.0
    }

    #[inline]
    pub(crate) fn is_physical(self) -> bool {
        self.0 < Reg::NONE.0
    }

    #[inline]
    pub(crate) fn is_none(self) -> bool {
        self == Reg::NONE
    }

    #[inline]
    pub(crate) fn is_some(self) -> bool {
        self != Reg::NONE
    }

    /// The position of a virtual register among those of its function.
    #[inline]
    pub(crate) fn index(self) -> usize {
        debug_assert!(self.is_virtual());
        (self.0 - Reg::NONE.0 - 1) as usize
    }

    /// The number of a physical register.
    #[inline]
    pub(crate) fn number(self) -> usize {
        debug_assert!(self.is_physical());
        self.0 as usize % Reg::PHYSICAL_COUNT
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.is_virtual() {
            write!(out, "v{}", self.index())
        } else if self.is_physical() {
            write!(out, "r{}", self.number())
        } else {
            write!(out, "_")
        }
    }
}

/// A set of physical registers. As an iterator, it gives them by rising number.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub(crate) struct RegSet(u64);

impl RegSet {
    pub(crate) const EMPTY: RegSet = RegSet(0);

    pub(crate) const fn from_bits(bits: u64) -> RegSet {
        RegSet(bits)
    }

    pub(crate) const fn of(registers: &[Reg]) -> RegSet {
        let mut bits = 0;
        let mut index = 0;
        while index < registers.len() {
            bits |= 1 << registers[index].0;
            index += 1;
        }
        RegSet(bits)
    }

    /// Empty unless the register is physical.
    #[inline]
    pub(crate) fn only(register: Reg) -> RegSet {
        RegSet(1u64.checked_shl(register.0).unwrap_or(0))
    }

    pub(crate) const fn union(self, other: RegSet) -> RegSet {
        RegSet(self.0 | other.0)
    }

    pub(crate) const fn without(self, other: RegSet) -> RegSet {
        RegSet(self.0 & !other.0)
    }

    #[inline]
    pub(crate) fn contains(self, register: Reg) -> bool {
        self.meets(RegSet::only(register))
    }

    #[inline]
    pub(crate) fn meets(self, other: RegSet) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    #[inline]
    pub(crate) fn insert(&mut self, register: Reg) {
        *self |= RegSet::only(register);
    }

    #[inline]
    pub(crate) fn remove(&mut self, register: Reg) {
        *self -= RegSet::only(register);
    }

    #[inline]
    pub(crate) fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros()))
    }

    /// Those that are also in `preferred`, or all if none is.
    #[inline]
    pub(crate) fn preferring(self, preferred: RegSet) -> RegSet {
        if self.meets(preferred) {
            self & preferred
        } else {
            self
        }
    }
}

impl Iterator for RegSet {
    type Item = Reg;

    #[inline]
    fn next(&mut self) -> Option<Reg> {
        let first = RegSet::first(*self)?;
        self.0 &= self.0 - 1;
        Some(first)
    }
}

impl BitOr for RegSet {
    type Output = RegSet;

    #[inline]
    fn bitor(self, other: RegSet) -> RegSet {
        self.union(other)
    }
}

impl BitOrAssign for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: RegSet) {
        *self = self.union(other);
    }
}

impl BitAnd for RegSet {
    type Output = RegSet;

    #[inline]
    fn bitand(self, other: RegSet) -> RegSet {
        RegSet(self.0 & other.0)
    }
}

impl Sub for RegSet {
    type Output = RegSet;

    #[inline]
    fn sub(self, other: RegSet) -> RegSet {
        self.without(other)
    }
}

impl SubAssign for RegSet {
    #[inline]
    fn sub_assign(&mut self, other: RegSet) {
        *self = self.without(other);
    }
}

impl Not for RegSet {
    type Output = RegSet;

    #[inline]
    fn not(self) -> RegSet {
        RegSet(!self.0)
    }
}

/// Registers that can stand in for one another.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Class {
    General,
    Vector,
}

impl Class {
    pub(crate) const ALL: [Class; 2] = [Class::General, Class::Vector];
}

/// The class of a value's register, and how much of it must be kept.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Kind {
    General,
    /// The low 8 bytes of a vector register.
    Float,
    Vector16,
    Vector32,
}

impl Kind {
    /// The kind of vector register that holds so many bytes.
    #[inline]
    pub(crate) fn vector(bytes: u8) -> Kind {
        match bytes {
            ..=8 => Kind::Float,
            9..=16 => Kind::Vector16,
            _ => Kind::Vector32,
        }
    }

    #[inline]
    pub(crate) fn class(self) -> Class {
        match self {
            Kind::General => Class::General,
            _ => Class::Vector,
        }
    }

    #[inline]
    pub(crate) fn bytes(self) -> u8 {
        match self {
            Kind::General | Kind::Float => 8,
            Kind::Vector16 => 16,
            Kind::Vector32 => 32,
        }
    }
}
