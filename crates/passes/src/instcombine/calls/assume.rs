//! Assumptions that say nothing new, or that a load can carry as metadata.

use planish_analysis::{Comparison, Logic, Region};
use planish_ir::{Code, InstId, IntPredicate, MdKind, Opcode, Value};

use crate::instcombine::{Combiner, Rewrite};

/// The most instructions between a load and an assumption about it.
const MAX_DISTANCE: usize = 16;

impl Combiner<'_, '_> {
    pub(super) fn assume(&mut self, call: InstId) -> Rewrite {
        let (op, callee, condition) = (
            self.f.op(call),
            self.f.operand(call, 0),
            self.f.operand(call, 1),
        );
        if condition == Value::FALSE || condition.is_undef_or_poison() {
            return self.undefined_behaviour();
        }
        if op.has_bundles() {
            let says_nothing = condition == Value::TRUE
                && self
                    .f
                    .bundles(call)
                    .all(|(tag, operands)| self.is_known_bundle(self.module.text(tag), operands));
            return if says_nothing { self.erase() } else { None };
        }
        if let Some(truth) = self.facts.truth(self.f, condition, call) {
            return self.replace_operand(1, Value::bool(truth));
        }
        if let Logic::And(first, second) = Logic::of(self.f, condition) {
            self.build().insert(op, &[callee, first]);
            return self.change_operand(1, second);
        }
        self.mark_load(call, Comparison::of(self.f, condition, true)?)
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
    fn mark_load(&mut self, call: InstId, comparison: Comparison) -> Rewrite {
        let module = self.module;
        let (loaded, kind, promise) = match comparison.region(self.f) {
            Some((value, Region::Between { start, end })) => (
                value,
                MdKind::RANGE,
                module
                    .tuple(&[start, end].map(|bound| module.md_constant(module.int_value(bound)))),
            ),
            _ if comparison.predicate == IntPredicate::Ne
                && self.ty(comparison.lhs).is_pointer()
                && module.is_zero(comparison.rhs) =>
            {
                (comparison.lhs, MdKind::NONNULL, module.tuple(&[]))
            }
            _ => return None,
        };
        let load = self
            .f
            .defined_by(loaded, Opcode::Load)
            .filter(|&load| self.f.attachment(load, kind).is_none())?;
        let ends_search = |&inst: &InstId| inst == load || !self.f.effects(inst).falls_through();
        if self.earlier(call).take(MAX_DISTANCE).find(ends_search) != Some(load) {
            return None;
        }
        self.f.set_attachment(load, kind, Some(promise));
        // A number can be in a range although its low bits are undefined.
        if kind == MdKind::NONNULL {
            self.f
                .set_attachment(load, MdKind::NOUNDEF, Some(module.tuple(&[])));
        }
        self.f.touch(load);
        self.erase()
    }
}
