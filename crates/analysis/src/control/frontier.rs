//! Iterated dominance frontiers: the blocks in which definitions of one variable meet.
//!
//! The frontier of a block is the targets of the edges that leave the blocks it strictly dominates
//! (Cytron et al., 1991). Storing every frontier takes quadratic space, so this stores the edges,
//! sorted by the place of their source in the dominator tree. Those of one subtree are then a
//! range, and a tree of minima finds the ones that leave it.
//!
//! Building takes `O(E log N)`. A query takes `O(log E)` for each block given and each edge found;
//! it finds no edge twice, and one edge at most for a block and a member of its frontier.

use planish_ir::{BlockId, Body, Dominators, EntityRef};

/// Ranges of up to this many edges are cheaper to scan than to search.
const SCANNED_EDGES: usize = 24;

/// The level of an edge that no query finds.
const HIDDEN: u32 = u32::MAX;

/// The edges into joins of one body. It keeps its memory from one body to the next.
#[derive(Default)]
pub struct Frontiers {
    /// For each position in the tree's preorder, and for its end, the number of edges before it.
    starts: Vec<u32>,
    targets: Vec<BlockId>,
    /// For each edge, the least depth of a dominator of its source whose frontier it adds to.
    levels: Vec<u32>,
    /// A binary tree of the least of `levels`, with the root at 1 and the leaves in its second
    /// half.
    least: Vec<u32>,
    /// The edges that the running query took out of `least`.
    taken: Vec<usize>,
    /// For each block, the last query that found it.
    found_by: Vec<u32>,
    query: u32,
    limit: usize,
    nodes: Vec<usize>,
}

impl Frontiers {
    /// Indexes the edges of a body. This is due again when they change.
    pub fn build(&mut self, body: &Body, tree: &Dominators) {
        self.starts.clear();
        self.targets.clear();
        self.levels.clear();
        // For each block, one more than the position of the last source of an edge into it.
        let last_source = &mut self.found_by;
        last_source.clear();
        last_source.resize(body.block_count(), 0);
        // The positions of the block's dominators, by depth.
        let path = &mut self.nodes;
        for (position, &block) in tree.preorder().iter().enumerate() {
            self.starts.push(self.targets.len() as u32);
            let depth = tree.depth(block);
            path.truncate(depth as usize);
            path.push(position);
            for target in body
                .successors(block)
                .filter(|&target| tree.depth(target) <= depth)
            {
                let last = std::mem::replace(&mut last_source[target.index()], position as u32 + 1);
                // Blocks that dominate the last source as well have their edge to this target
                // already.
                let served = path.partition_point(|&above| above < last as usize) as u32;
                if served <= depth {
                    self.targets.push(target);
                    self.levels.push(served.max(tree.depth(target)));
                }
            }
        }
        self.starts.push(self.targets.len() as u32);
        self.found_by.fill(0);
        self.query = 0;
        self.build_minima();
    }

    fn build_minima(&mut self) {
        let leaves = self.levels.len().next_power_of_two();
        self.least.clear();
        self.least.resize(2 * leaves, HIDDEN);
        self.least[leaves..][..self.levels.len()].copy_from_slice(&self.levels);
        for node in (1..leaves).rev() {
            self.least[node] = self.least[2 * node].min(self.least[2 * node + 1]);
        }
    }

    /// Sets `joins` to the iterated frontier of `blocks`, which must be reachable. Only blocks that
    /// `within` strictly dominates are found and followed; the entry block leaves out none. Says
    /// whether it was done before it had found `limit` joins or edges.
    pub fn iterated(
        &mut self,
        tree: &Dominators,
        blocks: impl IntoIterator<Item = BlockId>,
        within: BlockId,
        limit: usize,
        joins: &mut Vec<BlockId>,
    ) -> bool {
        joins.clear();
        self.limit = limit;
        self.query += 1;
        blocks
            .into_iter()
            .for_each(|block| self.add_frontier(tree, block, within, joins));
        let mut followed = 0;
        while let Some(&join) = joins.get(followed).filter(|_| joins.len() < limit) {
            self.add_frontier(tree, join, within, joins);
            followed += 1;
        }
        let is_done = joins.len() < limit && self.taken.len() < limit;
        while let Some(edge) = self.taken.pop() {
            self.set_level(edge, self.levels[edge]);
        }
        is_done
    }

    fn add_frontier(
        &mut self,
        tree: &Dominators,
        block: BlockId,
        within: BlockId,
        joins: &mut Vec<BlockId>,
    ) {
        if block == within || !tree.dominates(within, block) {
            return;
        }
        let (subtree, depth) = (tree.subtree(block), tree.depth(block));
        let edges = self.starts[subtree.start as usize] as usize
            ..self.starts[subtree.end as usize] as usize;
        let taken_before = self.taken.len();
        let scanned = if edges.len() <= SCANNED_EDGES {
            edges
        } else {
            self.take_edges(edges, depth);
            0..0
        };
        let leaving = scanned.filter(|&edge| self.levels[edge] <= depth);
        for edge in leaving.chain(self.taken[taken_before..].iter().copied()) {
            let target = self.targets[edge];
            if tree.depth(target) > tree.depth(within)
                && std::mem::replace(&mut self.found_by[target.index()], self.query) != self.query
            {
                joins.push(target);
            }
        }
    }

    /// Moves the edges of a range whose level is at most `depth` from the tree of minima to
    /// `taken`.
    fn take_edges(&mut self, edges: std::ops::Range<usize>, depth: u32) {
        let leaves = self.least.len() / 2;
        let (mut low, mut high) = (leaves + edges.start, leaves + edges.end);
        self.nodes.clear();
        while low < high {
            self.nodes.extend((low % 2 == 1).then_some(low));
            self.nodes.extend((high % 2 == 1).then_some(high - 1));
            (low, high) = (low.div_ceil(2), high / 2);
        }
        while let Some(node) = self.nodes.pop().filter(|_| self.taken.len() < self.limit) {
            match node.checked_sub(leaves) {
                _ if self.least[node] > depth => {}
                Some(edge) => {
                    self.taken.push(edge);
                    self.set_level(edge, HIDDEN);
                }
                None => self.nodes.extend([2 * node + 1, 2 * node]),
            }
        }
    }

    fn set_level(&mut self, edge: usize, mut level: u32) {
        let mut node = self.least.len() / 2 + edge;
        while node != 0 && self.least[node] != level {
            self.least[node] = level;
            level = level.min(self.least[node ^ 1]);
            node /= 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use planish_ir::{Name, Notes, Op, Opcode, Type, Value};

    use super::*;

    /// A chain of blocks, each with up to two more edges.
    fn random_graph(blocks: usize, random: &mut impl FnMut(usize) -> usize) -> Body {
        let mut body = Body::default();
        let reach = 2 + random(blocks);
        for block in 0..blocks {
            body.push_block(Name::NONE);
            body.push_operand(Value::poison(Type::PTR));
            let others = (0..random(3)).map(|_| (block + random(reach)).saturating_sub(reach / 2));
            for target in others.chain([block + 1]) {
                body.push_operand(BlockId::new(target.clamp(1, blocks - 1)).into());
            }
            body.push_inst(Op::new(Opcode::IndirectBr, Type::VOID), Notes::default());
        }
        body
    }

    fn by_definition(tree: &Dominators, blocks: &[BlockId]) -> Vec<BlockId> {
        let (mut joins, mut pending) = (Vec::new(), blocks.to_vec());
        while let Some(block) = pending.pop() {
            for &join in tree.order() {
                let is_reached = tree
                    .predecessors(join)
                    .iter()
                    .any(|&source| tree.dominates(block, source));
                if is_reached
                    && (join == block || !tree.dominates(block, join))
                    && !joins.contains(&join)
                {
                    joins.push(join);
                    pending.push(join);
                }
            }
        }
        joins.sort();
        joins
    }

    #[test]
    fn agrees_with_the_definition_on_random_graphs() {
        let mut state = 1u64;
        let mut random = |bound: usize| {
            state = state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407);
            (state >> 33) as usize % bound
        };
        let (mut frontiers, mut joins) = (Frontiers::default(), Vec::new());
        for size in 2..130 {
            let body = random_graph(size, &mut random);
            let tree = Dominators::new(&body);
            frontiers.build(&body, &tree);
            for count in 1..5 {
                let blocks: Vec<_> = (0..count).map(|_| BlockId::new(random(size))).collect();
                assert!(frontiers.iterated(
                    &tree,
                    blocks.iter().copied(),
                    body.entry(),
                    usize::MAX,
                    &mut joins
                ));
                joins.sort();
                assert_eq!(
                    joins,
                    by_definition(&tree, &blocks),
                    "{size} blocks, from {blocks:?}"
                );
            }
        }
    }
}
