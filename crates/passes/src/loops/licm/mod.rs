//! `licm`: computes before a loop what is the same on every trip, and keeps memory that only one
//! address reaches in a value.
//!
//! ```text
//! loop: %n = load i32, ptr %count             %n = load i32, ptr %count
//!       %i = phi ...                          loop: %i = phi ...
//! ```
//!
//! Inner loops come first, so an instruction moves out one level at a time. Questions about
//! aliasing are paid from a budget that is linear in the size of the function.

mod promote;

use planish_analysis::{Aliases, Location, is_safe_to_load_earlier, is_speculatable};
use planish_ir::{Code, Editor, Effects, EntitySet, InstId, MdKind, Opcode, Position, Type};

use super::{Loop, loops_of};
use crate::FunctionPass;
use crate::cfg::lift;
use crate::cloning::RepeatedScopes;
use planish_transform::ssa::Ssa;

/// How many pairs of accesses may be compared, for each instruction of the function.
const COMPARISONS: usize = 32;

#[derive(Default)]
pub(crate) struct Licm {
    aliases: std::rc::Rc<Aliases>,
    ssa: Ssa,
    fuel: usize,
    /// Of the current loop, in order.
    accesses: Vec<InstId>,
    writers: Vec<InstId>,
    scopes: RepeatedScopes,
    /// An instruction that may leave the loop by no exit: by unwinding, or by `longjmp`.
    thrower: Option<InstId>,
    /// Whether the current loop suspends a coroutine, whose frame may then be gone at an exit.
    suspends: bool,
    /// The accesses that run whenever the current loop is entered.
    sure: EntitySet<InstId>,
}

impl FunctionPass for Licm {
    fn run(&mut self, f: &mut Editor) {
        let loops = loops_of(f);
        self.aliases = planish_analysis::Analyses::aliases(f);
        self.sure.clear();
        self.fuel = COMPARISONS * f.inst_count().max(256);
        for lp in &loops {
            self.survey(f, lp);
            self.hoist(f, lp);
            self.promote(f, lp);
            self.accesses
                .iter()
                .for_each(|&access| _ = self.sure.remove(access));
        }
    }
}

impl Licm {
    fn survey(&mut self, f: &Editor, lp: &Loop) {
        self.accesses.clear();
        self.writers.clear();
        (self.thrower, self.scopes) = (None, RepeatedScopes::among(f, lp.insts(f)));
        self.suspends = false;
        for inst in lp.insts(f) {
            let effects = f.effects(inst);
            self.accesses
                .extend((effects.reads() || effects.writes()).then_some(inst));
            self.writers.extend(
                (effects.writes() && planish_analysis::changes_memory(f, inst)).then_some(inst),
            );
            self.suspends |= effects.contains(Effects::SUSPENDS);
            if !effects.falls_through() && f.opcode(inst).is_call()
                || effects.contains(Effects::UNWINDS)
            {
                self.thrower = self.thrower.or(Some(inst));
            }
        }
    }

    /// Takes fuel for this many comparisons, if there is enough.
    fn spend(&mut self, count: usize) -> bool {
        self.fuel
            .checked_sub(count)
            .map(|left| self.fuel = left)
            .is_some()
    }

    fn location(&self, f: &Editor, access: InstId) -> Option<Location> {
        Location::of(f, access)
            .map(Location::typed)
            .map(|mut location| {
                location.tags = self.scopes.dropped_from(f.module, location.tags);
                location
            })
    }

    fn hoist(&mut self, f: &mut Editor, lp: &Loop) {
        let end = f.terminator(lp.preheader);
        let last_sure = lp
            .exits
            .iter()
            .fold(lp.latch, |common, edge| lp.tree().common(common, edge.0));
        // Whether nothing so far can stop a trip short, or keep it from going on.
        let mut goes_on = true;
        for &block in &lp.blocks {
            goes_on &= !lp.has_inner_cycle_at(block);
            let mut next = f.first_non_phi(block).filter(|_| lp.owns(block));
            let is_passed = lp.tree().dominates(block, last_sure);
            while let Some(inst) = next {
                next = f.next_inst(inst);
                let is_sure = goes_on && is_passed;
                goes_on = goes_on && f.effects(inst).falls_through();
                let is_fixed = next.is_some()
                    && f.operands(inst)
                        .iter()
                        .all(|&used| lp.is_invariant(f, used));
                if is_fixed && self.can_hoist(f, inst, end, is_sure) {
                    f.set_attachments(
                        inst,
                        self.scopes
                            .dropped_from(f.module, f.notes(inst).attachments),
                    );
                    if is_sure {
                        f.move_with(inst, Position::Before(end), planish_ir::About::empty())
                    } else {
                        lift(f, inst, end)
                    }
                } else if is_sure && matches!(f.opcode(inst), Opcode::Load | Opcode::Store) {
                    self.sure.insert(inst);
                }
            }
        }
        self.accesses
            .retain(|&access| lp.contains(f.block_of(access)));
    }

    fn can_hoist(&mut self, f: &Editor, inst: InstId, end: InstId, is_sure: bool) -> bool {
        let op = f.op(inst);
        match op.opcode {
            Opcode::Load => {
                op.is_unordered()
                    && (is_sure || is_safe_to_load_earlier(f, inst, end))
                    && self.is_unchanged(f, inst)
            }
            Opcode::Call
                if f.effects(inst).is_convergent()
                    || op.ty == Type::TOKEN
                    || op.ty == Type::VOID =>
            {
                false
            }
            Opcode::Call if is_sure && !f.effects(inst).is_observable() && !op.has_bundles() => {
                !f.effects(inst).reads()
                    || self.scopes.is_empty()
                        && self.spend(self.writers.len())
                        && !self
                            .writers
                            .iter()
                            .any(|&writer| self.aliases.may_write_what_is_read(f, writer, inst))
            }
            opcode => is_speculatable(f, inst) || is_sure && opcode.is_division(),
        }
    }

    /// Whether nothing in the loop writes what a load reads.
    fn is_unchanged(&mut self, f: &Editor, load: InstId) -> bool {
        let Some(location) = self.location(f, load) else {
            return false;
        };
        f.attachment(load, MdKind::INVARIANT_LOAD).is_some()
            || self.aliases.is_constant_memory(f, &location)
            || self.spend(1)
                && self.writers.iter().all(|&writer| {
                    self.fuel = self.fuel.saturating_sub(1);
                    self.fuel > 0
                        && !(f.is_placed(writer)
                            && self.aliases.effect_on(f, writer, &location).writes())
                })
    }
}
