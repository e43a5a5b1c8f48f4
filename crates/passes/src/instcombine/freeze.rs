//! Moves a `freeze` up to the one value that can be poison, and lets that value's other users share
//! it.
//!
//! A frozen value refines the value itself, so it may replace that anywhere.

use planish_analysis::{can_create_poison_without_promises, can_vary_operand};
use planish_ir::{Code, InstId, Op, Opcode, Position, Value};
use planish_transform::speculate;

use super::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    pub(super) fn freeze(&mut self, freeze: InstId) -> Rewrite {
        let value = self.f.operand(freeze, 0);
        if self.is_well_defined_at(value, freeze) {
            return Some(value);
        }
        self.freeze_operand(value)
            .or_else(|| self.freeze_counter_start(value))
            .or_else(|| self.share_freeze(freeze, value))
    }

    fn is_well_defined_at(&self, value: Value, at: InstId) -> bool {
        self.facts.is_well_defined(self.f, value, at)
    }

    fn freeze_before(&mut self, value: Value, before: InstId) -> Value {
        let op = Op::new(Opcode::Freeze, self.ty(value));
        self.moved_to(before, |this| this.emit(op, &[value]))
    }

    /// Freezes the one operand that may be poison or `undef`, in place of the result.
    ///
    /// ```text
    /// %y = add nsw i32 %x, 1           %f = freeze i32 %x
    /// %f = freeze i32 %y               %y = add i32 %f, 1
    /// ```
    fn freeze_operand(&mut self, value: Value) -> Rewrite {
        let inst = self.single(value)?;
        if self.f.opcode(inst) == Opcode::Phi || can_create_poison_without_promises(self.f, inst) {
            return None;
        }
        let mut suspect = None;
        for (index, &operand) in self.f.operands(inst).iter().enumerate() {
            if self.is_well_defined_at(operand, inst) {
                continue;
            }
            let is_second_suspect = suspect.is_some_and(|first| first != operand);
            if is_second_suspect || !can_vary_operand(self.f, inst, index) {
                return None;
            }
            suspect = Some(operand);
        }
        self.drop_value_promises(inst);
        if let Some(suspect) = suspect {
            let frozen = self.freeze_before(suspect, inst);
            for index in 0..self.f.operands(inst).len() {
                if self.f.operand(inst, index) == suspect {
                    self.f.replace_operand(inst, index, frozen);
                }
            }
        }
        Some(value)
    }

    /// A counter is well defined if its start is, and its step makes no poison.
    ///
    /// ```text
    ///                                                 %s = freeze i32 %start
    /// %i = phi i32 [ %start, %a ], [ %next, %b ]      %i = phi i32 [ %s, %a ], [ %next, %b ]
    /// %f = freeze i32 %i
    /// %next = add nuw i32 %i, 1                       %next = add i32 %i, 1
    /// ```
    fn freeze_counter_start(&mut self, counter: Value) -> Rewrite {
        let phi = self.f.defined_by(counter, Opcode::Phi)?;
        let incoming = self.f.incoming(phi);
        if incoming.len() != 2 {
            return None;
        }
        let step_at = |index: usize| {
            let (next, _) = incoming.get(index);
            self.as_defined_step(next, counter)
        };
        let (step, start_index) = match step_at(0) {
            Some(step) => (step, 1),
            None => (step_at(1)?, 0),
        };
        let (start, from) = incoming.get(start_index);
        let end = self.f.terminator(from);
        // Nothing fits between an `invoke` and the phi of its result, or before a `catchswitch`.
        let has_room = start != end.into() && !self.f.opcode(end).is_pad();
        let is_back_edge = self
            .f
            .dominator_tree()
            .dominates(self.f.block_of(phi), from);
        if !has_room || is_back_edge {
            return None;
        }
        self.drop_value_promises(step);
        self.drop_value_promises(phi);
        let frozen = self.freeze_before(start, end);
        self.f.replace_operand(phi, 2 * start_index, frozen);
        Some(counter)
    }

    /// The instruction that computes `next` from `counter`, if without its promises it is well
    /// defined whenever the counter is.
    fn as_defined_step(&self, next: Value, counter: Value) -> Option<InstId> {
        let step = self.f.as_inst(next)?;
        let operands = self.f.operands(step);
        if !self.f.opcode(step).is_pure()
            || !operands.contains(&counter)
            || can_create_poison_without_promises(self.f, step)
        {
            return None;
        }
        let mut others = operands.iter().filter(|&&operand| operand != counter);
        others
            .all(|&operand| self.is_well_defined_at(operand, step))
            .then_some(step)
    }

    /// Moves a freeze up to the definition of its operand, and gives it all the other uses.
    ///
    /// ```text
    /// call void @f(i32 %x)             %f = freeze i32 %x
    /// %f = freeze i32 %x               call void @f(i32 %f)
    /// ```
    fn share_freeze(&mut self, freeze: InstId, value: Value) -> Rewrite {
        let source = value.as_local()?;
        let use_count = self.f.use_count(source);
        if use_count == 1 || self.f.is_swifterror(value) || !self.worklist.spend(use_count) {
            return None;
        }
        let before = self.first_place_to_freeze(value)?;
        // A pad may read a phi of its block, and a phi the result of an `invoke`, before any
        // ordinary instruction can.
        let reads_early = |user: InstId| match self.f.opcode(user) {
            Opcode::Phi => self.f.opcode(source).is_terminator(),
            opcode => opcode.is_pad(),
        };
        if self.f.users(source).any(reads_early) || !speculate(self.f, freeze, before) {
            return None;
        }
        self.f
            .replace_uses_if(source, freeze.into(), |_, one| one.user != freeze);
        Some(freeze.into())
    }

    /// The instruction right after the definition of a value. For a parameter, the allocas of the
    /// entry block stay together at its start.
    fn first_place_to_freeze(&self, value: Value) -> Option<InstId> {
        let Position::Before(mut first) = self.f.after_definition(value)? else {
            return None;
        };
        let is_parameter = self.f.as_inst(value).is_none();
        while is_parameter
            && self.f.opcode(first) == Opcode::Alloca
            && !self.f.operands(first).contains(&value)
        {
            first = self.f.next_inst(first)?;
        }
        Some(first)
    }
}
