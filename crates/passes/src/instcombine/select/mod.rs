//! What a select's condition says about its arms, and arms that are copies of one operation.

mod equality;

use planish_analysis::{
    Logic, can_merge, can_vary_operand, implies, implies_poison, is_speculatable,
};
use planish_ir::{Code, InstId, Op, Opcode, Value, View};
use planish_transform::copy_outcome_hints;

use super::integer::{Junction, LogicForm};
use super::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    pub(super) fn select(&mut self, select: InstId) -> Rewrite {
        let [condition, if_true, if_false] = self.parts(select.into(), Opcode::Select)?;
        // A select that stands for `and` or `or` keeps its constant in the usual arm.
        if let Some(opposite) = self.as_not(condition)
            && matches!(Logic::of(self.f, select.into()), Logic::Other)
        {
            self.invert_condition(select, opposite);
            return Some(select.into());
        }
        // A branch can have decided the condition only if that comes from another block.
        if let Some(tested) = condition.as_local()
            && self.f.block_of(tested) != self.f.block_of(select)
            && let Some(truth) = self.facts.truth(self.f, condition, select)
        {
            return Some(if truth { if_true } else { if_false });
        }
        if let Some(simpler) = self.arm_where_chosen(if_true, condition, true) {
            return self.replace_operand(1, simpler);
        }
        if let Some(simpler) = self.arm_where_chosen(if_false, condition, false) {
            return self.replace_operand(2, simpler);
        }
        self.equal_where_chosen(condition, if_true, if_false)
            .or_else(|| self.common_operation(select, if_true, if_false))
            .or_else(|| self.select_of_masked_load(condition, if_true, if_false))
            .or_else(|| self.boolean_select(select))
    }

    /// Another, simpler value that an arm has where `condition` is `truth`.
    fn arm_where_chosen(&self, arm: Value, condition: Value, truth: bool) -> Option<Value> {
        if arm.is_constant() {
            return None;
        }
        let simpler = self
            .arm_by_implication(arm, condition, truth)
            .or_else(|| self.arm_by_equality(arm, condition, truth))?;
        (simpler != arm).then_some(simpler)
    }

    /// What is left of an arm that tests something which the condition decides.
    ///
    /// ```text
    /// %inner = select i1 %c, i32 %a, i32 %b
    /// %r = select i1 %c, i32 %inner, i32 %d         %r = select i1 %c, i32 %a, i32 %d
    /// ```
    fn arm_by_implication(&self, arm: Value, condition: Value, truth: bool) -> Option<Value> {
        let outcome_of = |tested: Value| implies(self.f, condition, truth, tested);
        let is_boolean = self.width(arm) == 1;
        if is_boolean && let Some(outcome) = outcome_of(arm) {
            return Some(self.boolean(outcome));
        }
        match self.f.def(arm) {
            View::Select {
                condition,
                if_true,
                if_false,
            } if let Some(outcome) = outcome_of(condition) => {
                return Some(if outcome { if_true } else { if_false });
            }
            View::Cast {
                opcode: opcode @ (Opcode::ZExt | Opcode::SExt),
                value,
            } if self.width(value) == 1 => {
                let extension = Op::new(opcode, self.ty(arm));
                return Some(self.extended_boolean(extension, outcome_of(value)?));
            }
            _ if !is_boolean => return None,
            _ => {}
        }
        let (first, second, neutral) = match Logic::of(self.f, arm) {
            Logic::And(first, second) => (first, second, true),
            Logic::Or(first, second) => (first, second, false),
            Logic::Not(_) | Logic::Other => return None,
        };
        if outcome_of(first) == Some(neutral) {
            return Some(second);
        }
        (outcome_of(second) == Some(neutral)).then_some(first)
    }

    /// Chooses an operand in place of the result, if the arms differ in nothing else.
    ///
    /// ```text
    /// %a = add i32 %x, %y
    /// %b = add i32 %x, %z                           %s = select i1 %c, i32 %y, i32 %z
    /// %r = select i1 %c, i32 %a, i32 %b             %r = add i32 %x, %s
    /// ```
    fn common_operation(&mut self, select: InstId, if_true: Value, if_false: Value) -> Rewrite {
        let first = self.single(if_true)?;
        let second = self.single(if_false)?;
        let op = self.f.op(first);
        let other_op = self.f.op(second);
        if op.with_flags(other_op.flags) != other_op {
            return None;
        }
        let is_candidate = match op.opcode {
            Opcode::Gep => true,
            Opcode::Select | Opcode::Freeze => false,
            _ => self.is_lanewise(first),
        };
        if !is_candidate || !can_merge(self.f, first, second) {
            return None;
        }
        let mut ours = self.f.copy_operands(first);
        let mut theirs = self.f.copy_operands(second);
        if let Some(start) = self.commuting_operands(first)
            && (ours[start] == theirs[start + 1] || ours[start + 1] == theirs[start])
        {
            theirs.swap(start, start + 1);
        }
        let mut differing = (0..ours.len()).filter(|&index| ours[index] != theirs[index]);
        let index = differing.next()?;
        if differing.next().is_some() || self.ty(ours[index]) != self.ty(theirs[index]) {
            return None;
        }
        if !self.can_select_operand([first, second], index, self.f.operand(select, 0)) {
            return None;
        }
        ours[index] = self.select_like(select, ours[index], theirs[index]);
        Some(self.emit(op.with_flags(op.flags & other_op.flags), &ours))
    }

    /// Whether one operation may stand for both arms, with a select on `condition` as this operand.
    fn can_select_operand(&self, arms: [InstId; 2], index: usize, condition: Value) -> bool {
        let [model, _] = arms;
        let opcode = self.f.opcode(model);
        // Most further indices of a GEP are constants, which cost nothing where they are.
        if (opcode == Opcode::Gep && index > 1) || !can_vary_operand(self.f, model, index) {
            return false;
        }
        if self.ty(condition).is_vector() && !self.ty(self.f.operand(model, index)).is_vector() {
            return false;
        }
        // A poison condition makes the operand poison, which must not become undefined behaviour.
        let takes_any_dividend = || arms.iter().all(|&arm| is_speculatable(self.f, arm));
        !opcode.is_division()
            || (index == 0 && takes_any_dividend())
            || self.never_poison(condition)
    }

    /// A select of booleans. One that stands for `and` or `or` becomes that, if it stops no poison.
    ///
    /// ```text
    /// %r = select i1 %a, i1 %noundef, i1 false      %r = and i1 %a, %noundef
    /// ```
    fn boolean_select(&mut self, select: InstId) -> Rewrite {
        if self.width(select.into()) != 1 {
            return None;
        }
        let (opcode, first, second) = match Logic::of(self.f, select.into()) {
            Logic::And(first, second) => (Opcode::And, first, second),
            Logic::Or(first, second) => (Opcode::Or, first, second),
            Logic::Not(_) | Logic::Other => return self.shortest_formula(select),
        };
        if implies_poison(self.f, second, first) || self.never_poison(second) {
            return Some(self.binary(opcode, first, second));
        }
        let junction = Junction {
            opcode,
            form: LogicForm::Select,
        };
        self.join_conditions(junction, first, second)
            .or_else(|| self.shortest_formula(select))
    }

    /// A select with the condition and the branch weights of another.
    pub(super) fn select_like(&mut self, model: InstId, if_true: Value, if_false: Value) -> Value {
        let op = Op::new(Opcode::Select, self.ty(if_true));
        let operands = [self.f.operand(model, 0), if_true, if_false];
        if let Some(simpler) = self.simplify(op, &operands) {
            return simpler;
        }
        let select = self.build().insert(op, &operands);
        copy_outcome_hints(self.f, select, model);
        select.into()
    }

    /// What may replace `pointer` where null is undefined behaviour or poison.
    pub(super) fn without_null(&self, pointer: Value) -> Option<Value> {
        if !self.ty(pointer).is_pointer() {
            return None;
        }
        self.other_arm(pointer, |arm| self.module.is_zero(arm))
    }

    /// If `value` is a select with an arm that `is_excluded`, its other arm.
    pub(super) fn other_arm(
        &self,
        value: Value,
        is_excluded: impl Fn(Value) -> bool,
    ) -> Option<Value> {
        let [_, if_true, if_false] = self.parts(value, Opcode::Select)?;
        if is_excluded(if_true) {
            return Some(if_false);
        }
        is_excluded(if_false).then_some(if_true)
    }
}
