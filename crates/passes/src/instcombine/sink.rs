//! Moves an instruction down to the one block that uses it, so that other paths do not compute it.
//!
//! ```text
//! %q = udiv i32 %x, %y
//! br i1 %c, label %then, label %else       br i1 %c, label %then, label %else
//! then:                                    then: %q = udiv i32 %x, %y
//!   ret i32 %q                               ret i32 %q
//! ```

use planish_analysis::can_sink;
use planish_ir::{BlockId, InstId};

use super::{Combiner, Rewrite};

/// The most uses of an instruction that is sunk.
const MAX_USES: usize = 32;

impl Combiner<'_, '_> {
    #[inline]
    pub(super) fn sink(&mut self, inst: InstId) -> Rewrite {
        let target = self.other_block_of_all_uses(inst)?;
        let permit = can_sink(self.f, inst, target)?;
        planish_transform::sink(self.f, permit);
        // Its operands may be able to follow.
        for &operand in self.f.operands(inst) {
            if let Some(operand) = self.f.as_inst(operand) {
                self.worklist.push(operand);
            }
        }
        Some(inst.into())
    }

    /// The block that has all uses of an instruction, unless that is its own.
    #[inline]
    fn other_block_of_all_uses(&self, inst: InstId) -> Option<BlockId> {
        let mut blocks = self.f.uses(inst).map(|one| self.f.block_of_use(one));
        let target = blocks.next()?;
        if target == self.f.block_of(inst) || self.f.use_count(inst) > MAX_USES {
            return None;
        }
        blocks.all(|block| block == target).then_some(target)
    }
}
