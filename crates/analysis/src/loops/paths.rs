//! Which blocks one trip of a loop can pass. The loop must have no inner cycle. Each question is
//! one walk over its blocks.

use planish_ir::BlockId;
use smallvec::SmallVec;

use super::Loop;

impl Loop {
    /// Whether every trip that gets to the back edge passes the block.
    pub fn always_passes(&self, block: BlockId) -> bool {
        self.tree().dominates(block, self.latch)
    }

    /// Whether every trip that gets to the back edge passes at least one of the blocks.
    pub fn always_passes_one_of(&self, blocks: &[BlockId]) -> bool {
        blocks.iter().any(|&block| self.always_passes(block))
            || !self.has_path(self.header, self.latch, blocks)
    }

    /// Whether a trip that has passed `from` can go on to `to`.
    pub fn leads_to(&self, from: BlockId, to: BlockId) -> bool {
        self.tree().dominates(from, to) || self.has_path(from, to, &[])
    }

    fn has_path(&self, from: BlockId, to: BlockId, avoided: &[BlockId]) -> bool {
        let tree = self.tree();
        // In the order of the loop's blocks, and so sorted by position.
        let mut reached = SmallVec::<[u32; 16]>::from_slice(&[tree.position(from)]);
        let is_reached =
            |reached: &[u32], block| reached.binary_search(&tree.position(block)).is_ok();
        for &block in self
            .blocks
            .iter()
            .skip_while(|&&block| block != from)
            .skip(1)
        {
            let mut sources = tree.predecessors(block).iter();
            if !avoided.contains(&block) && sources.any(|&source| is_reached(&reached, source)) {
                reached.push(tree.position(block));
            }
        }
        is_reached(&reached, to)
    }
}
