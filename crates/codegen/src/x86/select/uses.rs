//! Notes how each value is used, before anything is selected.

use planish_ir::{Code, EntityRef, InstId, Intrinsic, Opcode, TailKind, Value};

use super::Selector;

bitflags::bitflags! {
    /// The ways in which a value is used.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Uses: u8 {
        /// Any way that is not listed.
        const OTHER = 1;
        /// As the address of a load or a store, or the base of a GEP, in its own block.
        const ADDRESS = 1 << 1;
        const ADDRESS_ELSEWHERE = 1 << 2;
        /// As an index of a GEP.
        const INDEX = 1 << 3;
        /// By a branch or a select, to decide.
        const CONDITION = 1 << 4;
        /// As the vector of an `insertelement` in its own block.
        const INSERTED_INTO = 1 << 5;
        const EXTENDED = 1 << 6;
        const PHI = 1 << 7;
    }
}

impl Selector<'_> {
    pub(super) fn note_uses(&mut self) {
        let f = self.f;
        let is_variadic = self.is_variadic();
        for position in 0..self.function.blocks.len() {
            let block = self.function.blocks[position].source;
            for inst in f.insts(block) {
                let opcode = f.opcode(inst);
                for (index, operand) in f.operands(inst).iter().enumerate() {
                    let Some(used) = operand.as_local() else {
                        continue;
                    };
                    let local = &mut self.memory.locals[used.index()];
                    local.use_count = local.use_count.saturating_add(1);
                    local.uses |= match (opcode, index) {
                        (Opcode::Load | Opcode::Gep, 0) | (Opcode::Store, 1) => {
                            if f.block_of(used) == block {
                                Uses::ADDRESS
                            } else {
                                Uses::ADDRESS_ELSEWHERE
                            }
                        }
                        (Opcode::Gep, _) => Uses::INDEX,
                        (Opcode::CondBr | Opcode::Select, 0) => Uses::CONDITION,
                        (Opcode::InsertElement, 0) if f.block_of(used) == block => {
                            Uses::INSERTED_INTO
                        }
                        (Opcode::ZExt | Opcode::Switch, _) => Uses::EXTENDED,
                        (Opcode::Phi, _) => Uses::PHI,
                        _ => Uses::OTHER,
                    };
                }
                if is_variadic && opcode == Opcode::Call {
                    self.boundary.starts_list |= f.intrinsic(inst) == Some(Intrinsic::VaStart);
                    self.boundary.forwards_arguments |= f.op(inst).tail() == TailKind::MustTail;
                }
            }
        }
    }

    #[inline]
    pub(super) fn uses_of(&self, inst: InstId) -> Uses {
        self.memory.locals[inst.index()].uses
    }

    #[inline]
    pub(super) fn has_one_use(&self, inst: InstId) -> bool {
        self.memory.locals[inst.index()].use_count == 1
    }

    #[inline]
    pub(super) fn is_in_this_block(&self, inst: InstId) -> bool {
        self.f.block_of(inst) == self.function.blocks[self.block].source
    }

    /// The instruction that a value is, if its user may do its work and so leave it dead.
    #[inline]
    pub(super) fn absorbable(&self, value: Value) -> Option<InstId> {
        let inst = self.f.as_inst(value)?;
        (self.is_optimizing() && self.has_one_use(inst) && self.is_in_this_block(inst))
            .then_some(inst)
    }

    /// The two operands of an absorbable instruction that has this opcode.
    #[inline]
    pub(super) fn absorb_binary(&self, value: Value, opcode: Opcode) -> Option<[Value; 2]> {
        let inst = self.f.defined_by(value, opcode)?;
        self.absorbable(value)?;
        self.f.operands(inst).try_into().ok()
    }
}
