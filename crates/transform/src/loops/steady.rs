//! Lets a loop be analysed as if its stores left its loads from fixed addresses alone.
//!
//! ```text
//! for (i = 0; i < v->size; i++)           size = v->size; data = v->data;
//!   v->data[i] ^= 1;                      for (i = 0; i < size; i++) data[i] ^= 1;
//! ```
//!
//! The loads stay in the loop, without uses, so that a test of dependences sees them and asks for a
//! check at run time. The loop is wrong until the assumption is retracted. Only code that is
//! derived from it meanwhile, and guarded by such a check, is right.

use planish_analysis::{
    Analyses, Loop, LoopAccesses, has_poison_metadata, is_safe_to_load, is_speculatable,
    only_way_to, strip_constant_offset,
};
use planish_builder::Build;
use planish_ir::{Code, Editor, InstId, IntPredicate, Opcode, Use, Value};
use smallvec::SmallVec;

#[must_use]
#[derive(Default)]
pub struct SteadyLoads {
    /// The operands that have been replaced, with what they were.
    replaced: Vec<(Use, InstId)>,
    /// What has been added to the preheader.
    added: Vec<InstId>,
    conditions: SmallVec<[Value; 2]>,
}

impl SteadyLoads {
    /// `None`, and no change, unless the loop has both a store and a load that this is about. It
    /// must have no inner cycle and free no memory.
    pub fn assume(f: &mut Editor, lp: &Loop) -> Option<SteadyLoads> {
        let is_store = |f: &Editor, inst| f.opcode(inst) == Opcode::Store;
        if !lp.insts(f).any(|inst| is_candidate(f, lp, inst))
            || !lp.insts(f).any(|inst| is_store(f, inst))
        {
            return None;
        }
        let summary = LoopAccesses::new(f, lp, f.aliases());
        let insts: Vec<InstId> = lp.insts(f).collect();
        let first_level: Vec<InstId> = insts
            .iter()
            .copied()
            .filter(|&inst| is_candidate(f, lp, inst))
            .collect();
        let mut steady = SteadyLoads::default();
        for load in first_level {
            if summary.is_sure_to_run(f, load) || can_load_before_loop(f, lp, load) {
                steady.fix_load(f, lp, load);
            }
        }
        if steady.replaced.is_empty() {
            steady.retract(f);
            return None;
        }
        // After a store, the first trip may get another address than the preheader would.
        let mut has_stored = false;
        for inst in insts {
            has_stored |= is_store(f, inst);
            if is_candidate(f, lp, inst) && !has_stored && summary.is_sure_to_run(f, inst) {
                steady.fix_load(f, lp, inst);
            } else if has_invariant_operands(f, lp, inst)
                && f.opcode(inst).is_pure()
                && is_speculatable(f, inst)
            {
                let copy = steady.copy_to_preheader(f, lp, inst);
                steady.replace(f, inst, copy);
            }
        }
        Some(steady)
    }

    /// What must also hold before the loop, for the assumption to be right. They may be poison.
    pub fn conditions(&self) -> &[Value] {
        &self.conditions
    }

    /// Makes the loop what it was. Instructions that have been derived from it stay as they are.
    pub fn retract(self, f: &mut Editor) {
        for (one, old) in self.replaced.into_iter().rev() {
            f.replace_operand(one.user, one.index, old.into());
        }
        for inst in self.added.into_iter().rev() {
            if f.is_dead(inst) {
                f.erase(inst);
            }
        }
    }

    /// Also replaces the phis that carry the load to the next trip.
    fn fix_load(&mut self, f: &mut Editor, lp: &Loop, load: InstId) {
        let carries_it = |&phi: &InstId| lp.next_value(f, phi) == load.into();
        let phis: SmallVec<[InstId; 2]> = f.phis(lp.header).filter(carries_it).collect();
        let mut initial_values = phis.iter().map(|&phi| lp.initial_value(f, phi));
        let known = initial_values.find(|&initial| is_still_in_memory(f, lp, initial, load));
        let value = known.unwrap_or_else(|| self.copy_to_preheader(f, lp, load));
        self.replace(f, load, value);
        for phi in phis {
            let initial = lp.initial_value(f, phi);
            if initial == value {
                self.replace(f, phi, value);
            } else if f.op(phi).ty.is_int() {
                // Pointers that are equal may still be to different objects.
                let builder = &mut f.before(f.terminator(lp.preheader));
                let is_same = builder.icmp(IntPredicate::Eq, initial, value);
                self.added.extend(is_same.as_local());
                self.conditions.push(is_same);
                self.replace(f, phi, initial);
            }
        }
    }

    fn copy_to_preheader(&mut self, f: &mut Editor, lp: &Loop, inst: InstId) -> Value {
        let (op, operands) = (f.op(inst), f.copy_operands(inst));
        let copy = f.before(f.terminator(lp.preheader)).insert(op, &operands);
        self.added.push(copy);
        copy.into()
    }

    fn replace(&mut self, f: &mut Editor, inst: InstId, value: Value) {
        let uses: SmallVec<[Use; 4]> = f.uses(inst).collect();
        for one in uses {
            self.replaced.push((one, inst));
            f.replace_operand(one.user, one.index, value);
        }
    }
}

/// A load of a base or a bound from a fixed address.
fn is_candidate(f: &Editor, lp: &Loop, inst: InstId) -> bool {
    let op = f.op(inst);
    op.opcode == Opcode::Load
        && op.is_simple()
        && (op.ty.is_pointer() || op.ty.is_int())
        && has_invariant_operands(f, lp, inst)
}

/// And is needed.
fn has_invariant_operands(f: &Editor, lp: &Loop, inst: InstId) -> bool {
    f.opcode(inst) != Opcode::Phi
        && f.use_count(inst) > 0
        && f.operands(inst)
            .iter()
            .all(|&operand| lp.is_invariant(f, operand))
}

fn can_load_before_loop(f: &Editor, lp: &Loop, load: InstId) -> bool {
    let op = f.op(load);
    is_safe_to_load(
        f,
        f.operand(load, 0),
        op.ty,
        op.align(),
        f.terminator(lp.preheader),
    )
}

/// Whether `value` is what `load` would give at the end of the preheader.
fn is_still_in_memory(f: &Editor, lp: &Loop, value: Value, load: InstId) -> bool {
    let Some(earlier) = f
        .defined_by(value, Opcode::Load)
        .filter(|&earlier| f.op(earlier).is_simple())
    else {
        return false;
    };
    let place = |load| {
        let (base, offset, _) = strip_constant_offset(f, f.operand(load, 0));
        (base, offset)
    };
    let mut unwritten =
        only_way_to(f, f.terminator(lp.preheader)).take_while(|&inst| !f.effects(inst).writes());
    let is_as_stored = !has_poison_metadata(f, earlier) || f.facts().never_poison(f, value, load);
    place(earlier) == place(load) && is_as_stored && unwritten.any(|inst| inst == earlier)
}
