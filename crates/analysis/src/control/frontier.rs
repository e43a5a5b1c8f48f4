//! Iterated dominance frontiers: the blocks in which definitions of one variable meet.
//!
//! The frontier of a block is the targets of the edges that leave the blocks it strictly dominates
//! (Cytron et al., 1991). Storing every frontier takes quadratic space, so this stores the edges,
//! sorted by the place of their source in the dominator tree. Those of one subtree are then a
//! range. Each edge has a *level*: the least depth of a dominator of its source whose frontier it
//! adds to. A tree of minima finds the edges of a range whose level is low enough.
//!
//! Building takes `O(E log N)`. A query takes `O(log E)` for each block given and each edge found.
//! It finds no edge twice, and at most one edge for a block and a member of its frontier.

use std::ops::Range;

use planish_ir::{BlockId, Body, Dominators, EntityRef};

/// Ranges of up to this many edges are cheaper to scan than to search.
const MAX_SCANNED_EDGES: usize = 24;

/// The edges into joins of one body. It keeps its memory from one body to the next.
#[derive(Default)]
pub struct Frontiers {
    edges: Vec<Edge>,
    /// For each position in the tree's preorder, and for its end, the number of edges before it.
    edges_before: Vec<u32>,
    levels: MinimumTree,
    /// The edges that the running query has taken out of `levels`.
    taken: Vec<usize>,
    /// The number of the running query.
    query: u32,
    /// For each block, the last query that found it.
    found_by: Vec<u32>,
    /// While building: for each block, the position after that of the last source of an edge to it.
    after_last_source: Vec<u32>,
    /// While building: the positions of the current block's dominators, by depth.
    dominator_path: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Edge {
    target: BlockId,
    level: u32,
}

/// The terms of one call of [`Frontiers::iterated`].
struct Query<'a> {
    tree: &'a Dominators,
    within: BlockId,
    limit: usize,
    joins: &'a mut Vec<BlockId>,
}

impl Frontiers {
    /// Indexes the edges of a body. This is due again when they change.
    pub fn build(&mut self, body: &Body, tree: &Dominators) {
        self.edges.clear();
        self.edges_before.clear();
        self.after_last_source.clear();
        self.after_last_source.resize(body.block_count(), 0);
        for &block in tree.preorder() {
            self.edges_before.push(self.edges.len() as u32);
            self.add_edges_of(body, tree, block);
        }
        self.edges_before.push(self.edges.len() as u32);
        self.levels.build(self.edges.iter().map(|edge| edge.level));
        self.found_by.clear();
        self.found_by.resize(body.block_count(), 0);
        self.query = 0;
    }

    fn add_edges_of(&mut self, body: &Body, tree: &Dominators, block: BlockId) {
        let position = tree.subtree(block).start;
        let depth = tree.depth(block);
        self.dominator_path.truncate(depth as usize);
        self.dominator_path.push(position);
        for target in body.successors(block) {
            // An edge to a child in the tree is in nobody's frontier.
            if tree.depth(target) > depth {
                continue;
            }
            // The blocks that also dominate the last source have an edge to this target already.
            let after_last = &mut self.after_last_source[target.index()];
            let served = self
                .dominator_path
                .partition_point(|above| above < after_last) as u32;
            *after_last = position + 1;
            if served <= depth {
                let level = served.max(tree.depth(target));
                self.edges.push(Edge { target, level });
            }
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
        self.query += 1;
        let mut query = Query {
            tree,
            within,
            limit,
            joins,
        };
        for block in blocks {
            self.add_frontier(&mut query, block);
        }
        let mut next = 0;
        while next < query.joins.len() && query.joins.len() < limit {
            let join = query.joins[next];
            self.add_frontier(&mut query, join);
            next += 1;
        }
        let is_done = joins.len() < limit && self.taken.len() < limit;
        for edge in self.taken.drain(..) {
            self.levels.set(edge, self.edges[edge].level);
        }
        is_done
    }

    /// Adds the members of a block's frontier that the query has not found yet.
    fn add_frontier(&mut self, query: &mut Query, block: BlockId) {
        let tree = query.tree;
        if block == query.within || !tree.dominates(query.within, block) {
            return;
        }
        let subtree = tree.subtree(block);
        let edges_before = |position: u32| self.edges_before[position as usize] as usize;
        let edges = edges_before(subtree.start)..edges_before(subtree.end);
        let depth = tree.depth(block);
        if edges.len() <= MAX_SCANNED_EDGES {
            for edge in edges {
                if self.edges[edge].level <= depth {
                    self.add_target(query, edge);
                }
            }
        } else {
            let first_new = self.taken.len();
            self.levels
                .take_at_most(edges, depth, &mut self.taken, query.limit);
            for index in first_new..self.taken.len() {
                self.add_target(query, self.taken[index]);
            }
        }
    }

    #[inline]
    fn add_target(&mut self, query: &mut Query, edge: usize) {
        let target = self.edges[edge].target;
        let is_within = query.tree.depth(target) > query.tree.depth(query.within);
        if is_within && self.found_by[target.index()] != self.query {
            self.found_by[target.index()] = self.query;
            query.joins.push(target);
        }
    }
}

/// A list of numbers, in which the small ones of any range can be found quickly.
#[derive(Default)]
struct MinimumTree {
    /// A binary tree with the root at 1, the children of `n` at `2n` and `2n + 1`, and the list in
    /// its second half. Each inner node has the smaller number of its children.
    nodes: Vec<u32>,
    /// The nodes that a search has yet to look at.
    pending: Vec<usize>,
}

impl MinimumTree {
    /// The number of an item that no search finds.
    const HIDDEN: u32 = u32::MAX;

    fn build(&mut self, numbers: impl ExactSizeIterator<Item = u32>) {
        let first_leaf = numbers.len().next_power_of_two();
        self.nodes.clear();
        self.nodes.resize(first_leaf, MinimumTree::HIDDEN);
        self.nodes.extend(numbers);
        self.nodes.resize(2 * first_leaf, MinimumTree::HIDDEN);
        for node in (1..first_leaf).rev() {
            self.nodes[node] = self.nodes[2 * node].min(self.nodes[2 * node + 1]);
        }
    }

    fn first_leaf(&self) -> usize {
        self.nodes.len() / 2
    }

    fn set(&mut self, index: usize, number: u32) {
        let mut node = self.first_leaf() + index;
        let mut minimum = number;
        while node != 0 && self.nodes[node] != minimum {
            self.nodes[node] = minimum;
            let sibling = node ^ 1;
            minimum = minimum.min(self.nodes[sibling]);
            node /= 2;
        }
    }

    /// Hides the items of a range whose number is at most `bound`, and adds their indices to
    /// `taken`. Stops when that has `max_taken`.
    fn take_at_most(
        &mut self,
        range: Range<usize>,
        bound: u32,
        taken: &mut Vec<usize>,
        max_taken: usize,
    ) {
        self.cover(range);
        while taken.len() < max_taken
            && let Some(node) = self.pending.pop()
        {
            if self.nodes[node] > bound {
                continue;
            }
            match node.checked_sub(self.first_leaf()) {
                Some(index) => {
                    taken.push(index);
                    self.set(index, MinimumTree::HIDDEN);
                }
                None => self.pending.extend([2 * node + 1, 2 * node]),
            }
        }
    }

    /// Sets `pending` to the fewest nodes whose leaves are exactly a range.
    fn cover(&mut self, range: Range<usize>) {
        self.pending.clear();
        let mut start = self.first_leaf() + range.start;
        let mut end = self.first_leaf() + range.end;
        while start < end {
            // The parent of a node at either end covers too much if its sibling is outside.
            if start % 2 == 1 {
                self.pending.push(start);
            }
            if end % 2 == 1 {
                self.pending.push(end - 1);
            }
            start = start.div_ceil(2);
            end /= 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use planish_ir::{Name, Notes, Op, Opcode, Type, Value};

    use super::*;

    /// A linear congruential generator.
    struct Random {
        state: u64,
    }

    impl Random {
        fn below(&mut self, bound: usize) -> usize {
            self.state = self
                .state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407);
            (self.state >> 33) as usize % bound
        }
    }

    /// A chain of blocks, each with up to two more edges.
    fn random_graph(block_count: usize, random: &mut Random) -> Body {
        let mut body = Body::default();
        let spread = 2 + random.below(block_count);
        let operand_for = |target: usize| BlockId::new(target.clamp(1, block_count - 1)).into();
        for block in 0..block_count {
            body.push_block(Name::NONE);
            body.push_operand(Value::poison(Type::PTR));
            for _ in 0..random.below(3) {
                let target = (block + random.below(spread)).saturating_sub(spread / 2);
                body.push_operand(operand_for(target));
            }
            body.push_operand(operand_for(block + 1));
            body.push_inst(Op::new(Opcode::IndirectBr, Type::VOID), Notes::default());
        }
        body
    }

    fn is_in_frontier(tree: &Dominators, block: BlockId, join: BlockId) -> bool {
        let mut sources = tree.predecessors(join).iter();
        let dominates_strictly = join != block && tree.dominates(block, join);
        !dominates_strictly && sources.any(|&source| tree.dominates(block, source))
    }

    fn iterated_by_definition(tree: &Dominators, blocks: &[BlockId]) -> Vec<BlockId> {
        let mut joins = Vec::new();
        let mut pending = blocks.to_vec();
        while let Some(block) = pending.pop() {
            for &join in tree.order() {
                if is_in_frontier(tree, block, join) && !joins.contains(&join) {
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
        let mut random = Random { state: 1 };
        let mut frontiers = Frontiers::default();
        let mut joins = Vec::new();
        for size in 2..130 {
            let body = random_graph(size, &mut random);
            let tree = Dominators::new(&body);
            frontiers.build(&body, &tree);
            for count in 1..5 {
                let blocks: Vec<_> = (0..count)
                    .map(|_| BlockId::new(random.below(size)))
                    .collect();
                let is_done =
                    frontiers.iterated(&tree, blocks.clone(), body.entry(), usize::MAX, &mut joins);
                assert!(is_done);
                joins.sort();
                let expected = iterated_by_definition(&tree, &blocks);
                assert_eq!(joins, expected, "{size} blocks, from {blocks:?}");
            }
        }
    }
}
