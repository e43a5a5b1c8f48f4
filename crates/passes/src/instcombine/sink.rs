//! Moves an instruction down to the one block that uses it, so that other paths do not compute it.

use planish_ir::{BlockId, Code, InstId, Opcode, Position, RecordKind, Type, Value};
use smallvec::SmallVec;

use super::{Combiner, Rewrite};

/// The most uses of an instruction that is sunk.
const USES: usize = 32;

/// The most instructions between a load and the end of its block.
const PASSED_INSTS: usize = 64;

impl Combiner<'_, '_> {
    #[inline]
    pub(super) fn sink(&mut self, inst: InstId) -> Rewrite {
        let (block, mut uses) = (self.f.block_of(inst), self.f.uses(inst));
        let target = Some(self.f.block_of_use(uses.next()?)).filter(|&target| target != block)?;
        let is_only_block =
            self.f.use_count(inst) <= USES && uses.all(|one| self.f.block_of_use(one) == target);
        drop(uses);
        (is_only_block && self.can_sink(inst, block, target))
            .then(|| self.move_down(inst, target))?
    }

    fn can_sink(&self, inst: InstId, block: BlockId, target: BlockId) -> bool {
        let op = self.f.op(inst);
        // Either way, the target runs no more often than the block.
        let is_next = self.f.only_predecessor(target) == Some(block);
        if !(is_next || self.f.successors(target).next().is_none())
            || !self.f.dominators().is_reachable(target)
        {
            return false;
        }
        let is_movable = match op.opcode {
            Opcode::Load => op.is_unordered(),
            Opcode::Call => {
                op.ty != Type::TOKEN
                    && !op.has_bundles()
                    && !self.f.effects(inst).is_observable()
                    && !self.f.effects(inst).is_convergent()
            }
            opcode => opcode.is_division() || planish_analysis::is_speculatable(self.f, inst),
        };
        let nothing_writes = || {
            let mut later = self.later(inst);
            later
                .by_ref()
                .take(PASSED_INSTS)
                .all(|later| !self.f.effects(later).writes())
                && later.next().is_none()
        };
        is_movable
            && (!planish_analysis::needs_unchanged_memory(self.f, inst)
                || is_next && nothing_writes())
    }

    fn move_down(&mut self, inst: InstId, target: BlockId) -> Rewrite {
        let first = self.f.insertion_point(target)?;
        // In a funclet, a call would need a bundle that names it.
        if self.f.opcode(inst) == Opcode::Call
            && self.f.header().personality.is_some()
            && self.f.intrinsic(inst).is_none()
        {
            return None;
        }
        let left_behind = self.f.next_inst(inst);
        self.f
            .move_with(inst, Position::Before(first), planish_ir::About::empty());
        self.f
            .operands(inst)
            .iter()
            .filter_map(|&operand| self.f.as_inst(operand))
            .for_each(|operand| self.worklist.push(operand));
        if self.f.has_records() {
            self.move_records(inst.into(), left_behind, first);
        }
        Some(inst.into())
    }

    /// Variables that had the value in its old block lose it there, and get it before `next`.
    fn move_records(&mut self, value: Value, from: Option<InstId>, next: InstId) {
        let later = std::iter::successors(from, |&inst| self.f.next_inst(inst)).take(PASSED_INSTS);
        let mut moved = SmallVec::<[_; 2]>::new();
        for (id, record) in later.flat_map(|inst| self.f.records_before(inst)) {
            // A later assignment to the variable must stay the last one.
            moved.iter_mut().for_each(
                |(_, earlier, is_last): &mut (_, planish_ir::DebugRecord, bool)| {
                    *is_last &= earlier.variable != record.variable
                },
            );
            if record.kind == RecordKind::Value && record.values().any(|named| named == value) {
                moved.push((id, record.clone(), true));
            }
        }
        for (id, mut record, is_last) in moved.into_iter().rev() {
            if is_last {
                self.f.add_first_record(next, record.clone());
            }
            record
                .values_mut()
                .filter(|named| **named == value)
                .for_each(|named| *named = Value::poison(self.f.ty(value)));
            self.f.set_record(id, Some(record));
        }
    }
}
