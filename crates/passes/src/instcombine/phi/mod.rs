//! Phis: those that are not needed (`redundant.rs`), those that choose between copies of one
//! operation (`merge.rs`), and those that are only ever tested (`two_valued.rs`).

mod merge;
mod redundant;
mod two_valued;

use planish_ir::{BlockId, Code, InstId, Op, Opcode, Type, Value};
use smallvec::SmallVec;

use super::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    pub(super) fn phi(&mut self, phi: InstId) -> Rewrite {
        self.forget_dead_edges(phi)
            .or_else(|| self.only_incoming(phi))
            .or_else(|| self.unused_cycle(phi))
            .or_else(|| self.known_constant(phi))
            .or_else(|| self.duplicate_phi(phi))
            .or_else(|| self.merge_incoming_operations(phi))
            .or_else(|| self.two_valued_phi(phi))
            .or_else(|| self.merge_incoming_extensions(phi))
            .or_else(|| self.repeated_condition(phi))
            .or_else(|| self.dependent_counter(phi))
            .or_else(|| self.only_tested_for_zero(phi))
    }

    /// What `value` is on the edge from `from` into `block`, unless it is computed later than that.
    pub(super) fn on_edge(&self, value: Value, from: BlockId, block: BlockId) -> Option<Value> {
        match self.f.defined_by(value, Opcode::Phi) {
            Some(phi) if self.f.block_of(phi) == block => self.f.incoming(phi).value_for(from),
            _ => self.is_defined_above(value, block).then_some(value),
        }
    }

    /// Whether `value` can be used by a phi of `block` on every edge, and means the same in the
    /// block.
    pub(super) fn is_defined_above(&self, value: Value, block: BlockId) -> bool {
        let Some(inst) = self.f.as_inst(value) else {
            return true;
        };
        self.f.block_of(inst) != block && self.f.is_available(value, self.f.terminator(block))
    }

    /// A new phi, first in its block, with the source location of the visited instruction.
    pub(super) fn add_phi(
        &mut self,
        block: BlockId,
        ty: Type,
        entries: impl IntoIterator<Item = (Value, BlockId)>,
    ) -> InstId {
        let mut operands = SmallVec::<[Value; 8]>::new();
        for (value, from) in entries {
            operands.extend([value, from.into()]);
        }
        let op = Op::new(Opcode::Phi, ty);
        let notes = self.f.place_of(self.at);
        self.f.insert(self.f.start(block), op, &operands, notes)
    }
}
