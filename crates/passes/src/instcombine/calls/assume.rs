//! Assumptions that say nothing new, or that a load can carry as metadata.

use planish_analysis::{Comparison, Logic, Region};
use planish_ir::{Code, InstId, IntPredicate, Opcode, Value};
use planish_transform::{promise_non_null, promise_range};

use crate::instcombine::{Combiner, Rewrite};

/// The most instructions between a load and an assumption about it.
const MAX_DISTANCE: usize = 16;

impl Combiner<'_, '_> {
    /// ```text
    /// assume(%a & %b)             assume(%a); assume(%b)
    /// ```
    pub(super) fn assume(&mut self, call: InstId) -> Rewrite {
        let op = self.f.op(call);
        let condition = self.f.args(call)[0];
        if condition == Value::FALSE || condition.is_undef_or_poison() {
            return self.undefined_behaviour();
        }
        if op.has_bundles() {
            let is_known = |(tag, operands)| self.is_known_bundle(self.module.text(tag), operands);
            let says_nothing = condition == Value::TRUE && self.f.bundles(call).all(is_known);
            return if says_nothing { self.erase() } else { None };
        }
        if let Some(truth) = self.facts.truth(self.f, condition, call) {
            return self.replace_operand(1, Value::bool(truth));
        }
        if let Logic::And(first, second) = Logic::of(self.f, condition) {
            let callee = self.f.operand(call, 0);
            self.build().insert(op, &[callee, first]);
            return self.change_operand(1, second);
        }
        self.move_assumption_to_load(call, Comparison::of(self.f, condition, true)?)
    }

    fn is_known_bundle(&self, tag: &[u8], operands: &[Value]) -> bool {
        match (tag, operands) {
            (b"nonnull", &[pointer]) => self.is_non_zero(pointer),
            (b"align", &[pointer, bytes]) => {
                let known = self.facts.alignment(self.f, pointer, self.at).bytes();
                self.module
                    .as_u64(bytes)
                    .is_some_and(|bytes| bytes <= known)
            }
            _ => tag == b"ignore",
        }
    }

    /// ```text
    /// %p = load ptr, ptr %q
    /// assume(%p != null)          %p = load ptr, ptr %q, !nonnull !{}, !noundef !{}
    /// ```
    fn move_assumption_to_load(&mut self, call: InstId, comparison: Comparison) -> Rewrite {
        let is_moved = match comparison.region(self.f) {
            Some((value, Region::Between { start, end })) => {
                let load = self.load_that_reaches(value, call)?;
                promise_range(self.f, load, start, end)
            }
            _ if comparison.predicate == IntPredicate::Ne
                && self.ty(comparison.lhs).is_pointer()
                && self.module.is_zero(comparison.rhs) =>
            {
                let load = self.load_that_reaches(comparison.lhs, call)?;
                promise_non_null(self.f, load)
            }
            _ => false,
        };
        if is_moved { self.erase() } else { None }
    }

    /// The load that gives `value`, if `call` is in its block and sure to run soon after it.
    fn load_that_reaches(&self, value: Value, call: InstId) -> Option<InstId> {
        let load = self.f.defined_by(value, Opcode::Load)?;
        let ends_search = |&inst: &InstId| inst == load || !self.f.effects(inst).falls_through();
        let found = self.earlier(call).take(MAX_DISTANCE).find(ends_search)?;
        (found == load).then_some(load)
    }
}
