//! Moves a `freeze` up to the one value that can be poison, and lets that value's other users share
//! it.

use planish_analysis::can_create_poison_without_promises;
use planish_ir::{Code, InstId, Op, Opcode, Position, Value};

use super::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    pub(super) fn freeze(&mut self, freeze: InstId) -> Rewrite {
        let value = self.f.operand(freeze, 0);
        if self.facts.is_well_defined(self.f, value, freeze) {
            return Some(value);
        }
        self.freeze_operand(value)
            .or_else(|| self.freeze_start(value))
            .or_else(|| self.share_freeze(freeze, value))
    }

    fn is_clean_at(&self, value: Value, at: InstId) -> bool {
        self.facts.is_well_defined(self.f, value, at)
    }

    fn freeze_operand(&mut self, value: Value) -> Rewrite {
        let inst = self.single(value).filter(|&inst| {
            self.f.opcode(inst) != Opcode::Phi && !can_create_poison_without_promises(self.f, inst)
        })?;
        let mut suspects = self
            .f
            .operands(inst)
            .iter()
            .copied()
            .filter(|&operand| !self.is_clean_at(operand, inst));
        let suspect = suspects.next();
        if suspects.any(|other| Some(other) != suspect) {
            return None;
        }
        self.drop_value_promises(inst);
        if let Some(suspect) = suspect {
            let frozen = self.moved_to(inst, |this| {
                this.emit(Op::new(Opcode::Freeze, this.ty(suspect)), &[suspect])
            });
            let operands: Vec<_> = self
                .f
                .operands(inst)
                .iter()
                .map(|&operand| if operand == suspect { frozen } else { operand })
                .collect();
            self.f.replace_operands(inst, &operands);
        }
        Some(value)
    }

    /// A counter is well defined if its start is, and its step makes no poison.
    fn freeze_start(&mut self, value: Value) -> Rewrite {
        let phi = self
            .f
            .defined_by(value, Opcode::Phi)
            .filter(|&phi| self.f.incoming(phi).len() == 2)?;
        let is_step = |next: Value| {
            self.f.as_inst(next).filter(|&step| {
                self.f.opcode(step).is_pure()
                    && self.f.operands(step).contains(&value)
                    && !can_create_poison_without_promises(self.f, step)
                    && self
                        .f
                        .operands(step)
                        .iter()
                        .all(|&operand| operand == value || self.is_clean_at(operand, step))
            })
        };
        let (index, step) = (0..2)
            .find_map(|index| Some((1 - index, is_step(self.f.incoming(phi).get(index).0)?)))?;
        let (start, from) = self.f.incoming(phi).get(index);
        let (terminator, dominators) = (self.f.terminator(from), self.f.dominators());
        if start == terminator.into()
            || self.f.opcode(terminator).is_pad()
            || dominators.dominates(self.f.block_of(phi), from)
        {
            return None;
        }
        self.drop_value_promises(step);
        self.drop_value_promises(phi);
        let frozen = self.moved_to(terminator, |this| {
            this.emit(Op::new(Opcode::Freeze, this.ty(start)), &[start])
        });
        self.f.replace_operand(phi, 2 * index, frozen);
        Some(value)
    }

    fn share_freeze(&mut self, freeze: InstId, value: Value) -> Rewrite {
        let source = value
            .as_local()
            .filter(|&source| self.f.use_count(source) > 1)?;
        let Position::Before(mut first) = self
            .f
            .after_definition(value)
            .filter(|_| !self.f.is_swifterror(value))?
        else {
            return None;
        };
        while self.f.as_inst(value).is_none()
            && self.f.opcode(first) == Opcode::Alloca
            && !self.f.operands(first).contains(&value)
        {
            first = self.f.next_inst(first)?;
        }
        // The phis of an invoke's normal destination read its result before the freeze.
        let is_early = |user: InstId| {
            self.f.opcode(user) == Opcode::Phi && self.f.opcode(source).is_terminator()
        };
        if self.f.users(source).any(is_early) || !self.worklist.spend(self.f.use_count(source)) {
            return None;
        }
        self.f
            .move_with(freeze, Position::Before(first), planish_ir::About::empty());
        self.f
            .replace_uses_if(source, freeze.into(), |_, one| one.user != freeze);
        Some(freeze.into())
    }
}
