//! The reachable blocks of a body in reverse post-order, their predecessors, and their dominator
//! tree.
//!
//! The tree comes from the Semi-NCA algorithm (Georgiadis, "Linear-Time Algorithms for Dominators
//! and Related Problems", 2005). Nothing recurses.

use crate::body::{NONE, linked};
use crate::{BlockId, Body, EntityRef};

#[derive(Clone, Copy)]
struct TreeNode {
    /// The position in reverse post-order; `NONE` for an unreachable block.
    position: u32,
    parent: u32,
    depth: u32,
    /// The subtree is `preorder[enter..leave]`.
    enter: u32,
    leave: u32,
    first_predecessor: u32,
}

pub struct Dominators {
    /// One for each block, and one more that ends the last list of predecessors.
    nodes: Vec<TreeNode>,
    order: Vec<BlockId>,
    preorder: Vec<BlockId>,
    predecessors: Vec<BlockId>,
}

/// A block during the search, indexed by the time at which it was found.
#[derive(Clone, Copy)]
struct Visit {
    block: BlockId,
    dominator: u32,
    semi: u32,
    /// The forest that path compression works on.
    ancestor: u32,
    lowest: u32,
}

/// The successors of all blocks in one list, since the search would wait for each terminator in
/// turn.
struct Edges {
    starts: Vec<u32>,
    targets: Vec<BlockId>,
}

impl Edges {
    fn new<Targets: Iterator<Item = BlockId>>(
        count: usize,
        targets: impl Fn(BlockId) -> Targets,
    ) -> Edges {
        let mut edges = Edges {
            starts: Vec::with_capacity(count + 1),
            targets: Vec::with_capacity(2 * count),
        };
        edges.starts.push(0);
        for block in (0..count).map(BlockId::new) {
            edges.targets.extend(targets(block));
            edges.starts.push(edges.targets.len() as u32);
        }
        edges
    }

    #[inline]
    fn from(&self, block: BlockId) -> &[BlockId] {
        &self.targets[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

impl Dominators {
    pub fn new(body: &Body) -> Dominators {
        Dominators::of_graph(body.block_count(), |block| body.successors(block))
    }

    /// The tree of any graph with `count` nodes, of which node 0 is the root.
    pub fn of_graph<Targets: Iterator<Item = BlockId>>(
        count: usize,
        targets: impl Fn(BlockId) -> Targets,
    ) -> Dominators {
        let unreached = TreeNode {
            position: NONE,
            parent: NONE,
            depth: 0,
            enter: NONE,
            leave: 0,
            first_predecessor: 0,
        };
        let nodes = vec![unreached; count + 1];
        let order = Vec::with_capacity(count);
        let mut tree = Dominators {
            nodes,
            order,
            preorder: Vec::new(),
            predecessors: Vec::new(),
        };
        let edges = Edges::new(count, targets);
        let mut visits = tree.search(&edges);
        tree.list_predecessors(&edges);
        tree.find_parents(&mut visits);
        tree.number_subtrees();
        tree
    }

    /// Depth-first search. For now, `enter` is the time of discovery and `first_predecessor` counts
    /// edges.
    fn search(&mut self, edges: &Edges) -> Vec<Visit> {
        let (mut visits, mut path) = (
            Vec::with_capacity(self.nodes.len()),
            Vec::with_capacity(self.nodes.len()),
        );
        let (mut block, mut parent) = (BlockId::new(0), 0);
        'found: loop {
            let mut time = visits.len() as u32;
            self.nodes[block.index()].enter = time;
            visits.push(Visit {
                block,
                dominator: parent,
                semi: time,
                ancestor: parent,
                lowest: time,
            });
            let mut successors = edges.from(block);
            loop {
                // Taking the last successor first leaves the first one early in reverse post-order.
                while let Some(&next) = successors.split_off_last() {
                    let node = &mut self.nodes[next.index()];
                    node.first_predecessor += 1;
                    if node.enter == NONE {
                        path.push((time, successors));
                        (block, parent) = (next, time);
                        continue 'found;
                    }
                }
                self.order.push(visits[time as usize].block);
                let Some(above) = path.pop() else {
                    break 'found;
                };
                (time, successors) = above;
            }
        }
        self.order.reverse();
        for (position, block) in self.order.iter().enumerate() {
            self.nodes[block.index()].position = position as u32;
        }
        visits
    }

    fn list_predecessors(&mut self, edges: &Edges) {
        let mut end = 0;
        for node in &mut self.nodes {
            end += node.first_predecessor;
            node.first_predecessor = end;
        }
        self.predecessors = vec![BlockId::new(0); end as usize];
        for &block in self.order.iter().rev() {
            for successor in edges.from(block) {
                let slot = &mut self.nodes[successor.index()].first_predecessor;
                *slot -= 1;
                self.predecessors[*slot as usize] = block;
            }
        }
    }

    fn find_parents(&mut self, visits: &mut [Visit]) {
        let mut path = Vec::new();
        for time in (1..visits.len()).rev() {
            let mut semi = visits[time].dominator;
            for predecessor in self.predecessors(visits[time].block) {
                let start = self.nodes[predecessor.index()].enter as usize;
                if start > time {
                    let mut top = start;
                    while visits[top].ancestor as usize > time {
                        path.push(top);
                        top = visits[top].ancestor as usize;
                    }
                    while let Some(below) = path.pop() {
                        visits[below].lowest = visits[below].lowest.min(visits[top].lowest);
                        visits[below].ancestor = visits[top].ancestor;
                        top = below;
                    }
                }
                semi = semi.min(visits[start].lowest);
            }
            (visits[time].semi, visits[time].lowest) = (semi, semi);
        }
        for time in 1..visits.len() {
            let mut dominator = visits[time].dominator;
            while dominator > visits[time].semi {
                dominator = visits[dominator as usize].dominator;
            }
            visits[time].dominator = dominator;
            self.nodes[visits[time].block.index()].parent =
                visits[dominator as usize].block.as_u32();
        }
    }

    /// Children are numbered in reverse post-order.
    fn number_subtrees(&mut self) {
        for block in self.order.iter().rev() {
            self.nodes[block.index()].leave += 1;
            let TreeNode {
                parent,
                leave: size,
                ..
            } = self.nodes[block.index()];
            if parent != NONE {
                self.nodes[parent as usize].leave += size;
            }
        }
        self.preorder = self.order.clone();
        // `leave` turns from the size of a subtree into its next free number, and so ends up as its
        // end.
        for &block in &self.order {
            let TreeNode {
                parent,
                leave: size,
                ..
            } = self.nodes[block.index()];
            let (enter, depth) = self
                .nodes
                .get_mut(parent as usize)
                .map_or((0, 0), |parent| {
                    parent.leave += size;
                    (parent.leave - size, parent.depth + 1)
                });
            let node = &mut self.nodes[block.index()];
            (node.enter, node.leave, node.depth) = (enter, enter + 1, depth);
            self.preorder[enter as usize] = block;
        }
    }

    /// The reachable blocks in reverse post-order.
    #[inline]
    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    /// The reachable blocks, each before those it dominates and next to them.
    #[inline]
    pub fn preorder(&self) -> &[BlockId] {
        &self.preorder
    }

    /// The position in [`Dominators::order`]; `u32::MAX` for an unreachable block.
    #[inline]
    pub fn position(&self, block: BlockId) -> u32 {
        self.nodes[block.index()].position
    }

    /// The positions in [`Dominators::preorder`] of the blocks that a reachable block dominates.
    #[inline]
    pub fn subtree(&self, block: BlockId) -> std::ops::Range<u32> {
        self.nodes[block.index()].enter..self.nodes[block.index()].leave
    }

    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.position(block) != NONE
    }

    /// The reachable predecessors in reverse post-order, once for each edge.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        let [start, end] =
            [0, 1].map(|step| self.nodes[block.index() + step].first_predecessor as usize);
        &self.predecessors[start..end]
    }

    /// The immediate dominator.
    #[inline]
    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        linked(self.nodes[block.index()].parent)
    }

    pub fn children(&self, block: BlockId) -> impl Iterator<Item = BlockId> + '_ {
        let subtree = self.subtree(block);
        let at =
            move |position: u32| (position < subtree.end).then(|| self.preorder[position as usize]);
        std::iter::successors(at(subtree.start.saturating_add(1)), move |&child| {
            at(self.subtree(child).end)
        })
    }

    #[inline]
    pub fn depth(&self, block: BlockId) -> u32 {
        self.nodes[block.index()].depth
    }

    /// Whether every path to `below` passes `above`. That is so if there is no path, or they are
    /// the same.
    #[inline]
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let position = self.nodes[below.index()].enter;
        position == NONE || self.subtree(above).contains(&position)
    }

    /// Whether every path to `below` takes the edge, which must be the only one between its blocks.
    pub fn edge_dominates(&self, (from, to): (BlockId, BlockId), below: BlockId) -> bool {
        self.dominates(to, below) && self.is_only_entry(from, to)
    }

    /// Whether `to` is entered by exactly one edge, from `from`, apart from edges that loop back to
    /// it.
    pub fn is_only_entry(&self, from: BlockId, to: BlockId) -> bool {
        let mut entries = self
            .predecessors(to)
            .iter()
            .filter(|&&predecessor| !self.dominates(to, predecessor));
        entries.next() == Some(&from) && entries.next().is_none()
    }

    /// The nearest block that dominates both, which must be reachable.
    pub fn common(&self, mut first: BlockId, second: BlockId) -> BlockId {
        while !self.dominates(first, second) {
            first = self.parent(first).expect("reachable blocks");
        }
        first
    }
}
