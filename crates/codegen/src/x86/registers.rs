//! The registers of x86-64, numbered as in its encodings, and the conditions of its flags.

use crate::machine::{Reg, RegSet};

pub(crate) const RAX: Reg = Reg::physical(0);
pub(crate) const RCX: Reg = Reg::physical(1);
pub(crate) const RDX: Reg = Reg::physical(2);
pub(crate) const RBX: Reg = Reg::physical(3);
pub(crate) const RSP: Reg = Reg::physical(4);
pub(crate) const RBP: Reg = Reg::physical(5);
pub(crate) const RSI: Reg = Reg::physical(6);
pub(crate) const RDI: Reg = Reg::physical(7);
pub(crate) const R8: Reg = Reg::physical(8);
pub(crate) const R9: Reg = Reg::physical(9);
pub(crate) const R10: Reg = Reg::physical(10);
pub(crate) const R11: Reg = Reg::physical(11);
pub(crate) const R12: Reg = Reg::physical(12);
pub(crate) const R13: Reg = Reg::physical(13);
pub(crate) const R14: Reg = Reg::physical(14);
pub(crate) const R15: Reg = Reg::physical(15);
pub(crate) const XMM0: Reg = xmm(0);

pub(crate) const fn xmm(number: u32) -> Reg {
    Reg::physical(16 + number)
}

/// All but the stack pointer.
pub(crate) const GENERAL: RegSet = RegSet::from_bits(0xffff).without(RegSet::of(&[RSP]));
pub(crate) const VECTOR: RegSet = RegSet::from_bits(0xffff_0000);
pub(crate) const ALL: RegSet = GENERAL.union(VECTOR);

/// The prefixes of the segments that have a base of their own.
pub(crate) const FS: u8 = 0x64;
pub(crate) const GS: u8 = 0x65;

/// The System V ABI numbers the registers in another order.
pub(crate) fn dwarf_number(register: Reg) -> u8 {
    const LOW: [u8; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
    match register.number() {
        number @ 0..8 => LOW[number],
        number @ 8..16 => number as u8,
        number => number as u8 + 1,
    }
}

/// A test of the flags. Two that differ in the lowest bit are opposites.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Condition(pub(crate) u8);

impl Condition {
    pub(crate) const OVERFLOW: Condition = Condition(0);
    pub(crate) const BELOW: Condition = Condition(2);
    pub(crate) const ABOVE_OR_EQUAL: Condition = Condition(3);
    pub(crate) const EQUAL: Condition = Condition(4);
    pub(crate) const NOT_EQUAL: Condition = Condition(5);
    pub(crate) const BELOW_OR_EQUAL: Condition = Condition(6);
    pub(crate) const ABOVE: Condition = Condition(7);
    pub(crate) const SIGN: Condition = Condition(8);
    pub(crate) const NOT_SIGN: Condition = Condition(9);
    pub(crate) const PARITY: Condition = Condition(10);
    pub(crate) const NO_PARITY: Condition = Condition(11);
    pub(crate) const LESS: Condition = Condition(12);
    pub(crate) const GREATER_OR_EQUAL: Condition = Condition(13);
    pub(crate) const LESS_OR_EQUAL: Condition = Condition(14);
    pub(crate) const GREATER: Condition = Condition(15);
    /// After a comparison of floats. These two take two instructions to test.
    pub(crate) const ORDERED_AND_EQUAL: Condition = Condition(16);
    pub(crate) const UNORDERED_OR_NOT_EQUAL: Condition = Condition(17);

    pub(crate) fn is_compound(self) -> bool {
        self.0 >= Condition::ORDERED_AND_EQUAL.0
    }
}

impl std::ops::Not for Condition {
    type Output = Condition;

    fn not(self) -> Condition {
        Condition(self.0 ^ 1)
    }
}
