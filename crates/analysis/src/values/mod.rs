//! Facts about values: known bits, ranges, float classes, poison, and what conditions imply.
//!
//! ```text
//! %small = icmp ult i32 %x, 10
//! br i1 %small, label %then, label %else
//! then:
//!   %y = shl i32 %x, 2                       ; 0 to 36, and the low two bits are clear
//! ```
//!
//! A fact holds of every lane that is not poison, and of every choice for `undef`. It describes a
//! set that has all the numbers that the value can be, and perhaps others. Passes ask through
//! [`Facts`].
//!
//! | Files | Job |
//! |---|---|
//! | `known_bits`, `int_facts`, `region` | Sets of integers. They know nothing of the IR |
//! | `arithmetic`, `intrinsics` | What operations make of those sets |
//! | `definition`, `promises`, `phi` | What the definition of a value says about it |
//! | `context`, `narrowing`, `implication` | What branches and assumptions add at one place |
//! | `cache` | Remembers the facts of instructions, and limits the work for one question |
//! | `float`, `poison`, `well_defined`, `power_of_two` | Questions that walk the operands, and are not cached |

mod arithmetic;
mod cache;
mod context;
mod definition;
mod float;
mod implication;
mod int_facts;
mod intrinsics;
mod known_bits;
mod narrowing;
mod phi;
mod poison;
mod power_of_two;
mod promises;
mod region;
#[cfg(test)]
mod tests;
mod well_defined;

use planish_ir::{Align, Code, Editor, Flags, InstId, IntPredicate, Opcode, Type, Value};

pub use cache::{Facts, Following};
pub use float::negated_classes;
pub use implication::{Comparison, Logic, implies};
pub use int_facts::{Contradiction, Inferred, IntFacts};
pub use known_bits::{KnownBits, low_mask};
pub(crate) use narrowing::Condition;
pub use poison::*;
pub use region::Region;

/// The width of an integer or a pointer, or of its lanes, if [`IntFacts`] can describe it.
#[inline]
pub fn tracked_width(f: &Editor, value: Value) -> Option<u32> {
    let ty = f.ty(value);
    let width = ty.int_width().or_else(|| pointer_or_lane_width(f, ty))?;
    (width <= IntFacts::MAX_WIDTH).then_some(width)
}

fn pointer_or_lane_width(f: &Editor, ty: Type) -> Option<u32> {
    let lane = f.module.scalar_type(ty);
    lane.int_width()
        .or_else(|| plain_pointer_width(f, lane.address_space()?))
}

/// The width of a pointer that is nothing but its address. `icmp` reads only the address, so it
/// says nothing about the other bits of a wider pointer.
#[inline]
fn plain_pointer_width(f: &Editor, address_space: u32) -> Option<u32> {
    let layout = f.module.layout().pointer(address_space);
    (layout.bits == layout.index_bits).then_some(layout.bits)
}

/// Whether a pointer of this type that compares equal to null may be replaced by null. It may not
/// where an object can lie at that address, since null gives access to none.
pub fn equal_to_null_is_null(f: &Editor, ty: Type) -> bool {
    let Some(space) = f.module.scalar_type(ty).address_space() else {
        return false;
    };
    !f.null_is_valid(space) && plain_pointer_width(f, space).is_some()
}

/// Questions about integers and pointers.
impl Facts {
    /// The known bits and the ranges of a value.
    ///
    /// There are none unless it is made of integers or pointers of at most 64 bits. Nor are there
    /// any if they contradict each other, because the value is poison or `at` is never reached.
    #[inline]
    pub fn known(&self, f: &Editor, value: Value, at: InstId) -> Option<IntFacts> {
        let width = tracked_width(f, value)?;
        self.start_question(f);
        self.facts_at(f, value, width, at).ok()
    }

    /// For a pointer, whether it is not null.
    pub fn is_non_zero(&self, f: &Editor, value: Value, at: InstId) -> bool {
        if let Some(constant) = f.module.as_splat_int(value) {
            return !constant.is_zero();
        }
        self.known(f, value, at)
            .is_some_and(|known| known.is_non_zero())
            || context::was_dereferenced(f, value, at)
    }

    pub fn is_non_negative(&self, f: &Editor, value: Value, at: InstId) -> bool {
        if let Some(known) = self.known(f, value, at) {
            return known.is_non_negative();
        }
        // This much can be said of integers that are too wide to track.
        f.defined_by(value, Opcode::ZExt).is_some()
            || f.module
                .as_splat_int(value)
                .is_some_and(|constant| !constant.is_negative())
    }

    /// Whether no bit is set in both.
    pub fn are_disjoint(&self, f: &Editor, lhs: Value, rhs: Value, at: InstId) -> bool {
        match (self.known(f, lhs, at), self.known(f, rhs, at)) {
            (Some(lhs), Some(rhs)) => lhs.possible_ones() & rhs.possible_ones() == 0,
            _ => false,
        }
    }

    /// The flags that an `add`, `sub`, `mul` or `shl` of these operands could carry without
    /// becoming poison more often.
    pub fn no_wrap(&self, f: &Editor, opcode: Opcode, lhs: Value, rhs: Value, at: InstId) -> Flags {
        let mut flags = match (self.known(f, lhs, at), self.known(f, rhs, at)) {
            (Some(lhs), Some(rhs)) => lhs.no_wrap(opcode, &rhs),
            _ => Flags::NONE,
        };
        if opcode == Opcode::Sub
            && !flags.contains(Flags::NUW)
            && self.is_tested_at_least(f, lhs, rhs, at)
        {
            flags |= Flags::NUW;
        }
        flags
    }

    /// Whether `lhs >= rhs`, unsigned, for a reason that their ranges do not show.
    fn is_tested_at_least(&self, f: &Editor, lhs: Value, rhs: Value, at: InstId) -> bool {
        let may_be_tested = |value: Value| !value.is_constant() && !f.has_one_use(value);
        may_be_tested(lhs)
            && may_be_tested(rhs)
            && self.compare(f, IntPredicate::Uge, lhs, rhs, at) == Some(true)
            && self.never_undef(f, lhs, at)
            && self.never_undef(f, rhs, at)
    }

    pub fn alignment(&self, f: &Editor, pointer: Value, at: InstId) -> Align {
        let zeros = self
            .known(f, pointer, at)
            .map_or(0, |known| known.trailing_zeros());
        Align::from_log2(zeros.min(Align::MAX.log2().into()))
    }
}
