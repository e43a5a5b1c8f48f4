//! Assumptions that say nothing new, or that a load can carry as metadata.

use planish_analysis::{Comparison, Logic, Region};
use planish_ir::{Code, InstId, IntPredicate, MdKind, Opcode, Value};

use crate::instcombine::{Combiner, Rewrite};

/// The most instructions between a load and an assumption about it.
const DISTANCE: usize = 16;

impl Combiner<'_, '_> {
    pub(super) fn assume(&mut self, call: InstId) -> Rewrite {
        let (op, callee, condition) = (self.f.op(call), self.f.operand(call, 0), self.f.operand(call, 1));
        if condition == Value::FALSE || condition.is_undef_or_poison() {
            return self.undefined_behaviour();
        } else if op.has_bundles() {
            let is_known = |(tag, operands): (_, &[Value])| match (self.module.text(tag), operands) {
                (b"nonnull", &[pointer]) => self.is_non_zero(pointer),
                (b"align", &[pointer, bytes]) => self
                    .module
                    .as_u64(bytes)
                    .is_some_and(|bytes| bytes <= self.facts.alignment(self.f, pointer, call).bytes()),
                (tag, _) => tag == b"ignore",
            };
            return (condition == Value::TRUE && self.f.bundles(call).all(is_known)).then(|| self.erase())?;
        }
        if let Some(truth) = self.facts.truth(self.f, condition, call) {
            return self.set_operand(1, Value::bool(truth));
        }
        if let Logic::And(first, second) = Logic::of(self.f, condition) {
            self.build().insert(op, &[callee, first]);
            return self.set_operand(1, second);
        }
        self.mark_load(call, Comparison::of(self.f, condition, true)?)
    }

    fn mark_load(&mut self, call: InstId, comparison: Comparison) -> Rewrite {
        let module = self.module;
        let (loaded, kind, promise) = match comparison.region(self.f) {
            Some((value, Region::Between { start, end })) => (
                value,
                MdKind::RANGE,
                module.tuple(&[start, end].map(|bound| module.md_constant(module.int_value(bound)))),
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
        self.earlier(call)
            .take(DISTANCE)
            .find(|&inst| inst == load || !self.f.effects(inst).falls_through())
            .filter(|&found| found == load)?;
        self.f.set_attachment(load, kind, Some(promise));
        // A number can be in a range although its low bits are undefined.
        if kind == MdKind::NONNULL {
            self.f.set_attachment(load, MdKind::NOUNDEF, Some(module.tuple(&[])));
        }
        self.f.touch(load);
        self.erase()
    }
}
