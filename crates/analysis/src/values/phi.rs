//! The facts of a phi: those of its entries, each on its edge, and what a loop's counter keeps.
//!
//! ```text
//! %i = phi i32 [ 8, %entry ], [ %next, %loop ]      ; at least 8, and a multiple of 4
//! %next = add nuw i32 %i, 4
//! ```
//!
//! Values that come around a loop are not followed to their operands, so facts never depend on
//! themselves.

use planish_ir::{Code, Editor, Flags, InstId, Opcode, Pairs, Value, View};
use smallvec::SmallVec;

use super::context::Edge;
use super::definition::{of_constant, stays_off_null};
use super::int_facts::either;
use super::narrowing::Lookup;
use super::{Contradiction, Facts, Inferred, IntFacts, KnownBits, low_mask, promises};

/// Nothing is known of a phi with more entries than this.
const MAX_ENTRIES: usize = 64;

/// How far a pointer that comes around a loop is followed, and through how large a phi.
const MAX_POINTER_STEPS: u32 = 3;
const MAX_INNER_ENTRIES: usize = 4;

/// An entry of a phi that is `phi op constant`, or that adds a number which is not negative.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub(super) opcode: Opcode,
    pub(super) flags: Flags,
    pub(super) constant: IntFacts,
}

impl Facts {
    pub(super) fn of_phi(&self, f: &Editor, phi: InstId, incoming: Pairs, width: u32) -> Inferred {
        if incoming.len() > MAX_ENTRIES {
            return Ok(IntFacts::any(width));
        }
        let (dominators, block) = (f.dominator_tree(), f.block_of(phi));
        // The facts of all entries, and of those that are no steps.
        let mut entries = Err(Contradiction);
        let mut starts = Err(Contradiction);
        let mut steps = SmallVec::<[Step; 2]>::new();
        let mut is_moving_pointer = false;
        for (value, from) in incoming.iter() {
            if value == phi.into() || value.is_poison() || !dominators.is_reachable(from) {
                continue;
            }
            let is_back_edge = dominators.position(from) >= dominators.position(block);
            if is_back_edge && is_moved_from(f, value, phi, MAX_POINTER_STEPS) {
                is_moving_pointer = true;
                continue;
            }
            let edge = Edge {
                terminator: f.terminator(from),
                to: block,
            };
            let entry = self.of_entry(f, value, edge, is_back_edge, width);
            entries = either(entries, entry);
            match as_step(f, value, phi, width) {
                Some(step) => steps.push(step),
                None => starts = either(starts, entry),
            }
        }
        let (entries, starts) = (entries?, starts?);
        if is_moving_pointer {
            let any = IntFacts::any(width);
            return if entries.is_non_zero() {
                any.without_zero()
            } else {
                Ok(any)
            };
        }
        entries.intersection(&starts.after_steps(&steps))
    }

    #[inline]
    fn of_entry(
        &self,
        f: &Editor,
        value: Value,
        edge: Edge,
        is_back_edge: bool,
        width: u32,
    ) -> Inferred {
        let Some(inst) = value.as_local() else {
            return Ok(of_constant(f, value, width));
        };
        let (mut facts, lookup) = if is_back_edge {
            (
                without_looking_at_operands(f, inst, width)?,
                Lookup::ConstantsOnly,
            )
        } else {
            (
                self.facts_at(f, value, width, edge.terminator)?,
                Lookup::AnyValue,
            )
        };
        self.narrow_by_edge(f, value, &mut facts, edge, lookup)?;
        Ok(facts)
    }
}

#[inline]
fn as_step(f: &Editor, value: Value, phi: InstId, width: u32) -> Option<Step> {
    let inst = value.as_local()?;
    let View::Binary { opcode, lhs, rhs } = f.view(inst) else {
        return None;
    };
    let flags = f.op(inst).flags;
    if lhs == phi.into() && f.module.as_splat_int(rhs).is_some() {
        return Some(Step {
            opcode,
            flags,
            constant: of_constant(f, rhs, width),
        });
    }
    // A count of the trips on which something holds.
    let addend = if lhs == phi.into() { rhs } else { lhs };
    let count = f
        .defined_by(addend, Opcode::ZExt)
        .filter(|_| opcode == Opcode::Add && [lhs, rhs].contains(&phi.into()))?;
    Some(Step {
        opcode,
        flags,
        constant: without_looking_at_operands(f, count, width).ok()?,
    })
}

/// What an instruction shows by its operation and its constants alone.
fn without_looking_at_operands(f: &Editor, inst: InstId, width: u32) -> Inferred {
    let any = IntFacts::any(width);
    let operand = |value: Value| {
        if value.is_constant() {
            of_constant(f, value, width)
        } else {
            any
        }
    };
    let source = |value: Value| IntFacts::any(f.module.scalar_width(f.ty(value)).unwrap_or(width));
    match f.view(inst) {
        View::Binary { opcode, lhs, rhs } => {
            operand(lhs).binary(opcode, f.op(inst).flags, &operand(rhs))
        }
        View::Cast {
            opcode: Opcode::ZExt,
            value,
        } => Ok(source(value).zext(width)),
        View::Cast {
            opcode: Opcode::SExt,
            value,
        } => Ok(source(value).sext(width)),
        View::Select {
            if_true, if_false, ..
        } => Ok(operand(if_true).union(&operand(if_false))),
        View::Load { .. } => promises::by_metadata(f, inst, any),
        View::Call { .. } => promises::by_attributes(f, inst, any),
        _ => Ok(any),
    }
}

/// Whether `value` is a pointer that comes from `phi` by steps that cannot make it null.
fn is_moved_from(f: &Editor, value: Value, phi: InstId, depth: u32) -> bool {
    let Some(inst) = value.as_local().filter(|&inst| f.op(inst).ty.is_pointer()) else {
        return false;
    };
    if inst == phi {
        return true;
    }
    let is_moved =
        |part: Value| part == value || (depth > 0 && is_moved_from(f, part, phi, depth - 1));
    match f.view(inst) {
        View::Gep { base, .. } => is_moved(base) && stays_off_null(f, inst),
        View::Select {
            if_true, if_false, ..
        } => is_moved(if_true) && is_moved(if_false),
        View::Phi(incoming) => {
            incoming.len() <= MAX_INNER_ENTRIES && incoming.values().all(is_moved)
        }
        _ => false,
    }
}

impl IntFacts {
    /// Every value of a variable that starts in this set, and takes these steps in any number and
    /// order. The result is not tightened.
    pub(super) fn after_steps(&self, steps: &[Step]) -> IntFacts {
        let mut facts = *self;
        // A step may keep a bound only thanks to another that a later step loses, so each is taken
        // twice.
        for step in steps.iter().chain(steps) {
            facts = facts.kept_by(step);
        }
        facts
    }

    /// The bits and bounds that still hold however often the step is taken. They must not be
    /// tightened, since the next kind of step may keep what one was derived from and not the other.
    fn kept_by(&self, step: &Step) -> IntFacts {
        let mut kept = IntFacts::any(self.width());
        let nuw = step.flags.contains(Flags::NUW);
        let nsw = step.flags.contains(Flags::NSW);
        match step.opcode {
            Opcode::Add => {
                let unchanged_bits = step
                    .constant
                    .trailing_zeros()
                    .min(self.bits.trailing_known());
                kept.bits = self.bits.masked(low_mask(unchanged_bits));
                if nuw {
                    kept.umin = self.umin;
                }
                if nsw && step.constant.is_non_negative() {
                    kept.smin = self.smin;
                } else if nsw {
                    kept.smax = self.smax;
                }
            }
            Opcode::Mul | Opcode::Shl => {
                kept.bits = KnownBits::low_zeros(self.trailing_zeros());
                let grows = step.opcode == Opcode::Shl || step.constant.smin > 0;
                if grows && nuw {
                    kept.umin = self.umin;
                }
                kept.note_non_zero(grows && nsw && self.is_non_zero());
                if grows && nsw && self.is_non_negative() {
                    kept.smin = self.smin;
                }
            }
            Opcode::LShr | Opcode::UDiv | Opcode::URem | Opcode::And => kept.umax = self.umax,
            Opcode::AShr => {
                kept.smin = self.smin.min(0);
                kept.smax = self.smax.max(-1);
            }
            _ => {}
        }
        kept
    }
}
