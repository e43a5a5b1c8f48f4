//! Numbers the instructions whose result depends on their operands alone, and calls that only read.
//!
//! ```text
//! %a = call i64 @strlen(ptr %s)           %a = call i64 @strlen(ptr %s)
//! %b = call i64 @strlen(ptr %s)
//! %c = add i64 %a, 1                      %c = add i64 %a, 1
//! %d = add nuw i64 1, %b                  ; its uses go to %c
//! ```

use planish_analysis::{TableSlot, can_reuse, is_repeatable_call, is_repeatable_float_call};
use planish_ir::{Code, InstId, Intrinsic, Op, Opcode, Value};

use super::keys::Key;
use super::simplify::simplify;
use super::sweep::Sweep;

impl Sweep<'_, '_> {
    /// Where the table of leaders has an operation on these operands.
    #[inline]
    pub(super) fn slot_of_expression(&mut self, op: Op, operands: &[Value]) -> TableSlot<Key> {
        let key = self.tables.keys.of(self.f, op, operands);
        self.tables.leaders.slot(key)
    }

    /// The nearest instruction above that has this key.
    #[inline]
    pub(super) fn nearest_leader(&self, slot: TableSlot<Key>) -> Option<InstId> {
        self.tables.leaders.visible(slot, &self.scope).next()
    }

    /// Replaces an operation if it can, and otherwise makes it a leader. In a trial, `operands`
    /// may differ from its own.
    pub(super) fn visit_expression(&mut self, inst: InstId, operands: &[Value]) {
        let op = self.f.op(inst);
        let slot = self.slot_of_expression(op, operands);
        let mut candidates = self.tables.leaders.visible(slot, &self.scope);
        let leader = candidates.find(|&leader| can_reuse(self.f, leader, inst));
        drop(candidates);
        if let Some(leader) = leader {
            self.reuse_expression(inst, operands, leader);
            return;
        }

        let mut replacement = self.simplified(inst, operands);
        if replacement.is_none() && op.opcode.is_compare() {
            replacement = self.link_opposite(inst, operands);
        }
        // An address costs nothing where it is used, but a phi of addresses takes a register.
        let may_become_phi =
            self.level.looks_past_dominators() && !self.is_trial && op.opcode != Opcode::Gep;
        if replacement.is_none() && may_become_phi {
            replacement = self.through_phis(inst, operands, slot);
        }
        match replacement {
            Some(value) => self.replace(inst, value),
            None => self.tables.leaders.insert(slot, &self.scope, inst),
        }
    }

    /// Replaces an operation that has a leader, by a constant if the branches in between give one.
    fn reuse_expression(&mut self, inst: InstId, operands: &[Value], leader: InstId) {
        let op = self.f.op(inst);
        let known = self.simplest_equal(leader.into());
        if known.is_constant() && !op.ty.is_pointer() {
            // A leader that may be computed less exactly would say nothing about this result.
            if op.ty.is_float() {
                self.prepare_leader(leader, inst);
            }
            self.replace(inst, known);
            return;
        }
        // The leader did not simplify, so this can only by a condition that holds in between.
        if op.opcode == Opcode::ICmp
            && let Some(value) = self.simplified(inst, operands)
        {
            self.replace(inst, value);
            return;
        }
        self.replace_by_leader(inst, leader);
    }

    #[inline]
    fn simplified(&mut self, inst: InstId, operands: &[Value]) -> Option<Value> {
        if !self.may_simplify(inst, operands) {
            return None;
        }
        simplify(self.f, &self.facts, self.f.op(inst), operands, inst)
    }

    /// Looks for the opposite comparison above, and gives the result of this one if the other's is
    /// known. If it is not, a later branch on either will decide both.
    ///
    /// ```text
    /// %lt = icmp slt i32 %a, %b
    /// br i1 %lt, label %then, label %else
    /// then: %ge = icmp sge i32 %a, %b         then: false
    /// ```
    fn link_opposite(&mut self, compare: InstId, operands: &[Value]) -> Option<Value> {
        let slot = self.slot_of_expression(self.f.op(compare).inverse_compare(), operands);
        let opposite = self.nearest_leader(slot)?;
        match self.simplest_equal(opposite.into()) {
            Value::TRUE => return Some(Value::FALSE),
            Value::FALSE => return Some(Value::TRUE),
            _ => {}
        }
        if !self.is_trial {
            self.state_mut(compare).opposite = Some(opposite.into());
            self.state_mut(opposite).opposite = Some(compare.into());
        }
        None
    }

    pub(super) fn visit_call(&mut self, call: InstId) {
        let argument = |index: usize| self.operand(call, index + 1);
        match self.f.intrinsic(call) {
            Some(Intrinsic::Assume | Intrinsic::Guard) => self.learn(argument(0), true),
            Some(Intrinsic::InvariantStart) => self.note_invariant(call, argument(0), argument(1)),
            Some(intrinsic) if intrinsic.is_copy() || intrinsic.is_fill() => {
                self.note_long_write(argument(0));
            }
            _ => self.number_call(call),
        }
    }

    fn number_call(&mut self, call: InstId) {
        let changes_memory = self.memory.after(self.f, call) != self.memory.before(call);
        if changes_memory {
            if is_repeatable_float_call(self.f, call) {
                self.visit_expression(call, &self.operands(call));
            }
            return;
        }
        if !is_repeatable_call(self.f, call) {
            return;
        }
        let operands = self.operands(call);
        if self.f.effects(call).reads() {
            self.visit_reading_call(call, &operands);
        } else {
            self.visit_expression(call, &operands);
        }
    }

    fn visit_reading_call(&mut self, call: InstId, operands: &[Value]) {
        let slot = self.slot_of_expression(self.f.op(call), operands);
        if let Some(leader) = self.nearest_leader(slot)
            && can_reuse(self.f, leader, call)
            && self
                .memory
                .reads_the_same(self.f, &self.aliases, leader, call)
        {
            self.replace_by_leader(call, leader);
        } else {
            self.tables.leaders.insert(slot, &self.scope, call);
        }
    }
}
