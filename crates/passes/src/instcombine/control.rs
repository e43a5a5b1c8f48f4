//! Branches and returns. Their operands change, and their edges stay.

use planish_analysis::{Logic, is_irreplaceable};
use planish_ir::{Attr, BlockId, Code, Editor, FpClass, InstId, Opcode, Use, Value, View};
use planish_transform as transform;

use super::dead_paths::Exit;
use super::{Combiner, Rewrite};

/// The most uses of a condition that are searched for those where its branch has decided it.
const MAX_CONDITION_USES: usize = 64;

impl Combiner<'_, '_> {
    /// A terminator, or another instruction with effects that has no rewrites of its own.
    pub(super) fn terminator(&mut self, inst: InstId) -> Rewrite {
        match self.f.view(inst) {
            View::CondBr {
                condition,
                if_true,
                if_false,
            } => self.branch(condition, if_true, if_false),
            View::Switch { .. } => self.switch(inst),
            View::Br(_) => self.merge_stores(inst),
            View::Ret(Some(value)) => self.simplify_returned(value),
            _ if self.f.opcode(inst) == Opcode::Unreachable => self.erase_lead_up(inst),
            _ => None,
        }
    }

    /// Leaves out the values that the function has promised not to return.
    ///
    /// ```text
    /// define nonnull ptr @f(i1 %c, ptr %p) {
    ///   %r = select i1 %c, ptr %p, ptr null
    ///   ret ptr %r                                ret ptr %p
    /// ```
    fn simplify_returned(&mut self, value: Value) -> Rewrite {
        let attrs = self.module.attrs(self.f.header().attributes.result);
        if attrs.is_empty() {
            return None;
        }
        // After a `musttail` call, only its result may be returned.
        let previous = self.f.previous_inst(self.at);
        if previous.is_some_and(|call| is_irreplaceable(self.f, call)) {
            return None;
        }
        if let Some(excluded) = attrs.value(Attr::NoFpClass) {
            let excluded = FpClass::from_bits_truncate(excluded as u32);
            return self.replace_operand(0, self.without_classes(value, excluded)?);
        }
        let space = self.ty(value).address_space()?;
        let excludes_null = attrs.has(Attr::NonNull)
            || attrs.has(Attr::Dereferenceable) && !self.f.null_is_valid(space);
        if !excludes_null {
            return None;
        }
        self.replace_operand(0, self.without_null(value)?)
    }

    /// What may replace a float where those in `excluded` are poison.
    fn without_classes(&self, value: Value, excluded: FpClass) -> Option<Value> {
        let ty = self.ty(value);
        let kind = self.module.scalar_type(ty).float_kind()?;
        let allowed = |value: Value| self.facts.float_classes(self.f, value) - excluded;
        let only_number = match allowed(value) {
            none if none.is_empty() => return Some(Value::poison(ty)),
            FpClass::POS_ZERO => 0.0,
            FpClass::NEG_ZERO => -0.0,
            FpClass::POS_INF => f64::INFINITY,
            FpClass::NEG_INF => f64::NEG_INFINITY,
            _ => return self.other_arm(value, |arm| allowed(arm).is_empty()),
        };
        let float = planish_fold::float::Float::nearest(kind, only_number);
        Some(self.module.float(ty, float.bits))
    }

    fn branch(&mut self, condition: Value, if_true: BlockId, if_false: BlockId) -> Rewrite {
        let branch = self.at;
        if condition.is_constant() {
            let exit = match condition {
                Value::TRUE => Exit::OnlyTo(if_true),
                Value::FALSE => Exit::OnlyTo(if_false),
                _ if condition.is_undef_or_poison() => Exit::Nowhere,
                _ => return None,
            };
            self.restrict_exit(self.f.block_of(branch), exit);
            return None;
        }
        if if_true == if_false {
            return self.change_operand(0, Value::FALSE);
        }
        if let Some(opposite) = self.simpler_opposite(condition) {
            self.invert_condition(branch, opposite);
            return Some(branch.into());
        }
        // A comparison has had a visit of its own, at which the same facts were tried.
        let is_comparison = |tested: InstId| self.f.opcode(tested).is_compare();
        if !condition.as_local().is_some_and(is_comparison)
            && let Some(truth) = self.facts.truth(self.f, condition, branch)
        {
            return self.replace_operand(0, Value::bool(truth));
        }
        self.propagate_outcome(condition, if_true, if_false)
    }

    /// The opposite of a condition, if that takes fewer instructions.
    ///
    /// ```text
    /// %less = icmp slt i32 %x, %y              %more = icmp sge i32 %x, %y
    /// %not = xor i1 %b, true
    /// %c = and i1 %less, %not                  %opposite = or i1 %more, %b
    /// ```
    fn simpler_opposite(&mut self, condition: Value) -> Option<Value> {
        match Logic::of(self.f, condition) {
            Logic::Not(inner) => Some(inner),
            Logic::And(..) | Logic::Or(..) if self.inversion_removes_not(condition) => {
                Some(self.inverted(condition))
            }
            _ => None,
        }
    }

    /// Gives a branch or a select the opposite condition, and exchanges its outcomes.
    pub(super) fn invert_condition(&mut self, inst: InstId, opposite: Value) {
        transform::invert_condition(self.f, inst, opposite);
        self.worklist.is_order_stale |= self.f.opcode(inst).is_terminator();
    }

    /// Replaces a condition by its value wherever only one side of its branch leads.
    ///
    /// ```text
    /// br i1 %c, label %then, label %else
    /// then: call void @f(i1 %c)                then: call void @f(i1 true)
    /// ```
    fn propagate_outcome(
        &mut self,
        condition: Value,
        if_true: BlockId,
        if_false: BlockId,
    ) -> Rewrite {
        let tested = condition.as_local()?;
        if !(2..=MAX_CONDITION_USES).contains(&self.f.use_count(tested)) {
            return None;
        }
        let block = self.f.block_of(self.at);
        let dominators = self.f.dominators();
        let mut changed = false;
        for (target, outcome) in [(if_true, Value::TRUE), (if_false, Value::FALSE)] {
            let is_only_way = dominators.predecessors(target).len() == 1;
            let is_decided = |f: &Editor, one: Use| {
                let from = f.block_of_use(one);
                let is_on_edge = from == block
                    && f.opcode(one.user) == Opcode::Phi
                    && f.block_of(one.user) == target;
                is_on_edge || is_only_way && dominators.dominates(target, from)
            };
            changed |= self.f.replace_uses_if(tested, outcome, is_decided);
        }
        changed.then_some(self.at.into())
    }
}
