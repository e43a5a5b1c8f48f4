//! Which blocks every path from a block to the end of the function passes.
//!
//! This is the dominator tree of the reversed graph, with one added root that all exits lead to. A
//! cycle that has no way out counts as an exit at its last block. Calls that do not return are not
//! seen.

use planish_ir::{BlockId, Body, Dominators, EntityRef, EntitySet};

pub struct PostDominators {
    /// Node 0 is the added root, and node `n + 1` is block `n`.
    reversed: Dominators,
}

fn node(block: BlockId) -> BlockId {
    BlockId::new(block.index() + 1)
}

fn block_at(node: BlockId) -> Option<BlockId> {
    node.index().checked_sub(1).map(BlockId::new)
}

/// Blocks from which the reversed graph reaches all reachable ones.
fn exits(body: &Body, tree: &Dominators) -> Vec<BlockId> {
    let last_first = || tree.order().iter().rev().copied();
    let returning = last_first().filter(|&block| body.successors(block).next().is_none());
    let mut exits = Vec::new();
    let mut reached = EntitySet::new();
    let mut pending = Vec::new();
    for candidate in returning.chain(last_first()) {
        if !reached.insert(candidate) {
            continue;
        }
        exits.push(candidate);
        pending.push(candidate);
        while let Some(block) = pending.pop() {
            pending.extend(
                tree.predecessors(block)
                    .iter()
                    .filter(|&&source| reached.insert(source)),
            );
        }
    }
    exits
}

impl PostDominators {
    pub(crate) fn new(body: &Body, tree: &Dominators) -> PostDominators {
        let exits = exits(body, tree);
        let targets = |from: BlockId| {
            let blocks = block_at(from).map_or(&exits[..], |block| tree.predecessors(block));
            blocks.iter().map(|&block| node(block))
        };
        PostDominators {
            reversed: Dominators::of_graph(body.block_count() + 1, targets),
        }
    }

    /// The nearest other block that all paths from this one pass; `None` if they end in different
    /// places.
    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        block_at(self.reversed.parent(node(block))?)
    }

    /// Whether every path from `earlier` to an exit passes `later`.
    pub fn post_dominates(&self, later: BlockId, earlier: BlockId) -> bool {
        self.reversed.dominates(node(later), node(earlier))
    }

    /// The blocks that are control dependent on the edge from `branch` to `successor`: those that
    /// are sure to run if it is taken, but not whichever way `branch` goes.
    pub fn control_dependents(
        &self,
        branch: BlockId,
        successor: BlockId,
    ) -> impl Iterator<Item = BlockId> + '_ {
        let join = self.parent(branch);
        std::iter::successors(Some(successor), |&block| self.parent(block))
            .take_while(move |&block| Some(block) != join)
    }

    /// The reachable blocks, each after those that post-dominate it.
    pub fn preorder(&self) -> impl DoubleEndedIterator<Item = BlockId> + '_ {
        self.reversed
            .preorder()
            .iter()
            .filter_map(|&node| block_at(node))
    }
}
