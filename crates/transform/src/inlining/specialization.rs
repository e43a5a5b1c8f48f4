//! A callee as one call sees it.

use planish_analysis::only_target;
use planish_ir::{BlockId, Code, InstId, SecondaryMap, Value, View};

/// The values of a callee that are constant for one call, and the blocks that can then run.
///
/// One is used for call after call. Starting again takes time in proportion to what was noted, and
/// not to the size of a callee.
#[derive(Default)]
pub struct Specialization {
    live_blocks: Vec<BlockId>,
    is_live: SecondaryMap<BlockId, bool>,
    /// The constants. While the code is copied, also whatever else stands for a value in the
    /// caller.
    values: SecondaryMap<InstId, Option<Value>>,
    /// The keys of `values`.
    mapped: Vec<InstId>,
}

impl Specialization {
    /// Forgets all, and makes the entry block of a callee live.
    pub fn start(&mut self, entry: BlockId) {
        for block in self.live_blocks.drain(..) {
            self.is_live[block] = false;
        }
        for inst in self.mapped.drain(..) {
            self.values[inst] = None;
        }
        self.reach(entry);
    }

    /// Makes a successor of a live block live.
    #[inline]
    pub fn reach(&mut self, block: BlockId) {
        if !self.is_live[block] {
            self.is_live[block] = true;
            self.live_blocks.push(block);
        }
    }

    /// In the order in which they were reached, so each comes after its dominators.
    #[inline]
    pub fn live_blocks(&self) -> &[BlockId] {
        &self.live_blocks
    }

    pub(super) fn is_live(&self, block: BlockId) -> bool {
        self.is_live[block]
    }

    /// What a value of the callee is known to be. A constant is itself.
    #[inline]
    pub fn value(&self, value: Value) -> Option<Value> {
        match value.as_local() {
            Some(inst) => self.values[inst],
            None => Some(value),
        }
    }

    /// States what a parameter or an instruction gives. Such an instruction is not copied.
    #[inline]
    pub fn set_value(&mut self, inst: InstId, value: Value) {
        self.values[inst] = Some(value);
        self.mapped.push(inst);
    }

    /// The one block that a jump, or a branch on a constant, goes to.
    pub fn only_target<'c>(&self, callee: &impl Code<'c>, terminator: InstId) -> Option<BlockId> {
        match callee.view(terminator) {
            View::Br(target) => Some(target),
            _ => only_target(callee, terminator, |value| self.value(value)),
        }
    }
}
