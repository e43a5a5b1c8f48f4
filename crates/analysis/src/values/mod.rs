//! Facts about values: bits, ranges, float classes, poison, and what conditions imply.
//!
//! ```text
//! %small = icmp ult i32 %x, 10
//! br i1 %small, label %then, label %else
//! then:
//!   %y = shl i32 %x, 2                       ; 0 to 36, and the low two bits are clear
//! ```
//!
//! A fact holds of every lane that is not poison, and of every choice for `undef`. The facts of an
//! instruction come from those of its operands at its own place, so they hold wherever it is used,
//! and are cached. One question works out at most [`BUDGET`] instructions that are not in the cache; a
//! caller that asks in program order is therefore never cut short.

mod arithmetic;
mod context;
mod definition;
mod float;
mod implication;
mod known;
mod poison;
mod region;
#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};

use planish_ir::{
    Align, Code, Constant, Editor, EntityRef, Flags, InstId, IntPredicate, Intrinsic, Opcode, Value, View,
};

pub use float::negated_classes;
pub use implication::{Comparison, Logic, implies};
pub use known::{Known, low_mask};
pub use poison::*;
pub use region::Region;

const BUDGET: u32 = 32;

/// Answers questions about the values of one function at a time. Each takes the instruction `at` which
/// the answer must hold.
///
/// Any edit empties the cache, unless the caller began with [`Facts::start_following`].
#[derive(Default)]
pub struct Facts {
    /// An entry counts if it has the current epoch. Those are kept apart, since most lookups miss.
    cache: RefCell<(Vec<u64>, Vec<Known>)>,
    epoch: Cell<u64>,
    /// The editor's count of edits for which the cache holds.
    edits: Cell<u64>,
    budget: Cell<u32>,
    recent: [Cell<Option<context::Recent>>; context::RECENT],
    is_followed: bool,
    has_assumptions: bool,
}

/// The width of an integer or a pointer, or of its lanes, if [`Known`] can describe it.
#[inline]
pub fn tracked_width(f: &Editor, value: Value) -> Option<u32> {
    let ty = f.module.scalar_type(f.ty(value));
    let width = ty.int_width().or_else(|| Some(f.module.layout().pointer(ty.address_space()?).bits))?;
    (width <= Known::MAX_WIDTH).then_some(width)
}

/// The cache.
impl Facts {
    /// Turns to another function, or to one whose ids have changed.
    pub fn start(&mut self, f: &Editor) {
        self.forget_all(f);
        self.recent = Default::default();
        self.is_followed = false;
        let assume = f.module.find_global("llvm.assume");
        self.has_assumptions = assume.is_some_and(|assume| f.mentions(assume.into()));
    }

    fn forget_all(&self, f: &Editor) {
        self.epoch.set(self.epoch.get() + 1);
        self.edits.set(f.edits());
    }

    /// Like [`Facts::start`], for a caller that follows its own edits with [`Facts::refresh`].
    pub fn start_following(&mut self, f: &Editor) {
        self.start(f);
        self.is_followed = true;
    }

    /// Works out again what is cached for an instruction, and says whether that changed. It is to be
    /// called on each instruction that was edited, on its users, and on the users of any for which it
    /// says so.
    #[inline]
    pub fn refresh(&self, f: &Editor, inst: InstId) -> bool {
        let Some(old) = self.cached(inst) else { return false };
        self.cache.borrow_mut().0[inst.index()] = 0;
        self.budget.set(BUDGET);
        tracked_width(f, inst.into()).is_none_or(|width| self.fill(f, inst, width) != old)
    }

    #[inline]
    fn cached(&self, inst: InstId) -> Option<Known> {
        let (epochs, entries) = &*self.cache.borrow();
        (epochs.get(inst.index()) == Some(&self.epoch.get())).then(|| entries[inst.index()])
    }

    /// The facts of a value wherever it is used.
    #[inline]
    fn defined(&self, f: &Editor, value: Value, width: u32) -> Known {
        let Some(inst) = value.as_local() else { return self.of_constant(f, value, width) };
        self.cached(inst).unwrap_or_else(|| self.fill(f, inst, width))
    }

    fn fill(&self, f: &Editor, inst: InstId, width: u32) -> Known {
        let Some(budget) = self.budget.get().checked_sub(1) else { return Known::any(width) };
        self.budget.set(budget);
        let known = self.of_local(f, inst, width);
        let (epochs, entries) = &mut *self.cache.borrow_mut();
        if epochs.len() <= inst.index() {
            epochs.resize(f.inst_count(), 0);
            entries.resize(f.inst_count(), known);
        }
        (epochs[inst.index()], entries[inst.index()]) = (self.epoch.get(), known);
        known
    }

    #[inline]
    fn at(&self, f: &Editor, value: Value, width: u32, at: InstId) -> Known {
        let known = self.defined(f, value, width);
        if value.is_constant() { known } else { self.in_context(f, value, known, at) }
    }
}

/// Questions about integers and pointers.
impl Facts {
    /// The bits and the ranges of a value; `None` unless it is made of integers or pointers of at most
    /// 64 bits.
    #[inline]
    pub fn known(&self, f: &Editor, value: Value, at: InstId) -> Option<Known> {
        let width = tracked_width(f, value)?;
        if !self.is_followed && self.edits.get() != f.edits() {
            self.forget_all(f);
        }
        self.budget.set(BUDGET);
        Some(self.at(f, value, width, at))
    }

    /// For a pointer, whether it is not null.
    pub fn is_non_zero(&self, f: &Editor, value: Value, at: InstId) -> bool {
        match f.module.as_splat_int(value) {
            Some(int) => !int.is_zero(),
            None => {
                self.known(f, value, at).is_some_and(|known| known.is_non_zero())
                    || context::was_dereferenced(f, value, at)
            }
        }
    }

    pub fn is_non_negative(&self, f: &Editor, value: Value, at: InstId) -> bool {
        match self.known(f, value, at) {
            Some(known) => known.is_non_negative(),
            None => {
                f.defined_by(value, Opcode::ZExt).is_some()
                    || f.module.as_splat_int(value).is_some_and(|int| !int.is_negative())
            }
        }
    }

    /// Whether no bit is set in both.
    pub fn are_disjoint(&self, f: &Editor, lhs: Value, rhs: Value, at: InstId) -> bool {
        let both = self.known(f, lhs, at).zip(self.known(f, rhs, at));
        both.is_some_and(|(lhs, rhs)| lhs.possible() & rhs.possible() == 0)
    }

    /// The flags that an `add`, `sub`, `mul` or `shl` of these operands could carry.
    pub fn no_wrap(&self, f: &Editor, opcode: Opcode, lhs: Value, rhs: Value, at: InstId) -> Flags {
        let both = self.known(f, lhs, at).zip(self.known(f, rhs, at));
        let flags = both.map_or(Flags::NONE, |(lhs, rhs)| lhs.no_wrap(opcode, &rhs));
        let is_ordered = || {
            [lhs, rhs].iter().all(|&side| !side.is_constant() && !f.has_one_use(side))
                && self.compare(f, IntPredicate::Uge, lhs, rhs, at) == Some(true)
                && self.never_undef(f, lhs, at)
                && self.never_undef(f, rhs, at)
        };
        flags | Flags::NUW.when(opcode == Opcode::Sub && !flags.contains(Flags::NUW) && is_ordered())
    }

    pub fn alignment(&self, f: &Editor, pointer: Value, at: InstId) -> Align {
        let twos = self.known(f, pointer, at).map_or(0, |known| known.trailing_zeros());
        Align::from_log2(twos.min(Align::MAX.log2().into()))
    }

    /// Whether exactly one bit is set or, with `or_zero`, at most one.
    pub fn is_power_of_two(&self, f: &Editor, value: Value, or_zero: bool, at: InstId) -> bool {
        self.has_one_bit_at_most(f, value, at, 3)
            && (or_zero || self.is_non_zero(f, value, at) || is_moved_bit(f, value))
    }

    fn has_one_bit_at_most(&self, f: &Editor, value: Value, at: InstId, depth: u32) -> bool {
        let test = |value: Value| depth > 0 && self.has_one_bit_at_most(f, value, at, depth - 1);
        if let Some(int) = f.module.as_splat_int(value) {
            return int.count_ones() <= 1;
        } else if let Some(Constant::Aggregate(lanes)) = f.module.as_constant(value) {
            return lanes.iter().all(|&lane| lane.is_poison() || test(lane));
        }
        let negates = |negative: Value, positive: Value| {
            matches!(f.def(negative), View::Binary { opcode: Opcode::Sub, lhs, rhs } if f.module.is_zero(lhs) && rhs == positive)
                && self.never_undef(f, positive, at)
        };
        let by_shape = match f.def(value) {
            View::Binary { opcode: Opcode::Shl | Opcode::LShr, lhs: source, .. }
            | View::Cast { opcode: Opcode::ZExt | Opcode::Trunc, value: source } => test(source),
            View::Binary { opcode: Opcode::And, lhs, rhs } => {
                test(rhs) || test(lhs) || negates(lhs, rhs) || negates(rhs, lhs)
            }
            View::Binary { opcode: Opcode::Mul, lhs, rhs }
            | View::Select { if_true: lhs, if_false: rhs, .. } => test(lhs) && test(rhs),
            View::Call { args, .. } => match f.as_intrinsic(value).map(|call| call.0) {
                Some(Intrinsic::UMin | Intrinsic::UMax | Intrinsic::SMin | Intrinsic::SMax) => {
                    test(args[0]) && test(args[1])
                }
                Some(Intrinsic::BSwap | Intrinsic::BitReverse) => test(args[0]),
                _ => false,
            },
            _ => false,
        };
        by_shape || self.known(f, value, at).is_some_and(|known| known.possible().count_ones() <= 1)
    }
}

/// Whether the value is the lowest bit shifted left or the highest shifted right, which stays in the word.
fn is_moved_bit(f: &Editor, value: Value) -> bool {
    match f.def(value) {
        View::Binary { opcode, lhs, .. } => f.module.as_splat_int(lhs).is_some_and(|bit| {
            opcode == Opcode::Shl && bit.is_one() || opcode == Opcode::LShr && bit.is_signed_min()
        }),
        _ => false,
    }
}
