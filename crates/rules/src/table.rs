//! The records that the compiler writes and the matcher reads. They are bytes, which cost `rustc`
//! nothing.
//!
//! The tree is a list of [`Step`]s in preorder. A test that passes goes on to the next step, and
//! one that fails skips its subtree, so walking the tree needs no stack. Tests read and fill
//! *registers*: number 0 is the instruction itself, and opening a register puts its operands into
//! free ones.

use crate::Operator;

pub const REGISTERS: usize = 36;

/// The register of the first operand of the instruction itself.
pub const ROOT_OPERANDS: u8 = 1;

/// A comparison fills four registers: the predicate, two operands, and at this offset the swapped
/// predicate.
pub const SWAPPED_PREDICATE: u8 = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Test {
    /// Opens the register and goes to the case for its operator. The argument's low byte is the
    /// first free register, and its high byte the number of cases, which follow.
    Switch,
    /// Its register is an operator, and it skips to the steps for that.
    Case,
    /// The argument's low byte is the first free register, and its high byte the view.
    View,
    /// The predicate is in the set that the argument is.
    Predicate,
    /// The value is that of the register that the argument is.
    Same,
    /// The value is the argument, sign-extended.
    Literal,
    /// The value is the least signed number or, if the argument is 1, the greatest.
    Extreme,
    Constant,
    Undef,
    Poison,
    /// The instruction whose first operand is in the register has the flags that the argument is.
    Flags,
    /// The lanes are integers: of the argument's width, unless that is 0.
    Int,
    Comparable,
    Float,
    SameType,
    SingleUse,
    /// Tries the rule. Register and argument together say where its bindings start.
    Apply,
    /// Always fails.
    Skip,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub test: Test,
    pub register: u8,
    pub argument: u16,
    /// The lowest number of a rule in the subtree.
    pub first_rule: u16,
    /// How far ahead the step after the subtree is.
    pub skip: u16,
}

/// A node of a guard or a result.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Term {
    pub operator: Operator,
    /// The variable whose type it has, or [`Term::FIXED`] plus a width.
    pub ty: u8,
    pub is_constant: bool,
    /// The term that computes its flags, or [`Term::NONE`].
    pub flags: u16,
    /// Terms; or the bits of a literal; or the number of a variable.
    pub operands: [u16; 4],
}

/// What to do when a pattern has matched.
#[derive(Clone, Copy, Debug)]
pub struct Action {
    /// May be [`Term::NONE`].
    pub guard: u16,
    pub result: u16,
    /// The number of variables. The bindings of a match give the register of each.
    pub variables: u8,
    pub growth: i8,
}

#[inline]
fn word(bytes: &[u8], at: usize) -> u16 {
    u16::from_le_bytes([bytes[at], bytes[at + 1]])
}

fn record(bytes: &[u8], words: &[u16]) -> Vec<u8> {
    bytes
        .iter()
        .copied()
        .chain(words.iter().flat_map(|word| word.to_le_bytes()))
        .collect()
}

impl Step {
    pub const SIZE: usize = 8;

    pub(crate) fn encode(self) -> Vec<u8> {
        record(
            &[self.test as u8, self.register],
            &[self.argument, self.first_rule, self.skip],
        )
    }

    #[inline]
    pub fn register_of(bytes: &[u8; Step::SIZE]) -> u8 {
        bytes[1]
    }

    #[inline]
    pub fn decode(bytes: &[u8; Step::SIZE]) -> Step {
        use Test::*;
        #[rustfmt::skip]
        static TESTS: [Test; 18] = [
            Switch, Case, View, Predicate, Same, Literal, Extreme, Constant, Undef, Poison, Flags, Int, Comparable, Float,
            SameType, SingleUse, Apply, Skip,
        ];
        let (argument, first_rule, skip) = (word(bytes, 2), word(bytes, 4), word(bytes, 6));
        Step {
            test: TESTS[usize::from(bytes[0])],
            register: bytes[1],
            argument,
            first_rule,
            skip,
        }
    }
}

impl Term {
    pub const SIZE: usize = 13;
    pub const NONE: u16 = u16::MAX;
    pub const FIXED: u8 = 128;

    pub(crate) fn encode(self) -> Vec<u8> {
        let [first, second, third, fourth] = self.operands;
        record(
            &[self.operator as u8, self.ty, self.is_constant.into()],
            &[self.flags, first, second, third, fourth],
        )
    }

    #[inline]
    pub fn decode(bytes: &[u8; Term::SIZE]) -> Term {
        Term {
            operator: Operator::ALL[usize::from(bytes[0])],
            ty: bytes[1],
            is_constant: bytes[2] != 0,
            flags: word(bytes, 3),
            operands: [
                word(bytes, 5),
                word(bytes, 7),
                word(bytes, 9),
                word(bytes, 11),
            ],
        }
    }

    /// The bits of a literal.
    #[inline]
    pub fn number(self) -> i64 {
        self.operands
            .iter()
            .rev()
            .fold(0, |number, &word| number << 16 | i64::from(word))
    }
}

impl Action {
    pub const SIZE: usize = 6;

    pub(crate) fn encode(self) -> Vec<u8> {
        record(
            &[self.variables, self.growth as u8],
            &[self.guard, self.result],
        )
    }

    #[inline]
    pub fn decode(bytes: &[u8; Action::SIZE]) -> Action {
        Action {
            variables: bytes[0],
            growth: bytes[1] as i8,
            guard: word(bytes, 2),
            result: word(bytes, 4),
        }
    }
}
