//! The natural loops of a function and how they nest (after Havlak, 1997). Nearly linear.

use std::ops::Range;
use std::rc::Rc;

use planish_ir::{BlockId, Dominators, SecondaryMap};

/// A loop of one [`LoopForest`]. Inner loops have lower numbers than those that they are in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct LoopIndex(u32);

impl LoopIndex {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

struct Node {
    header: BlockId,
    parent: Option<LoopIndex>,
    height: u32,
    depth: u32,
    block_count: u32,
    /// Where its blocks start in [`LoopForest::blocks`].
    start: u32,
}

impl Node {
    fn range(&self) -> Range<u32> {
        self.start..self.start + self.block_count
    }
}

#[derive(Clone, Copy)]
struct Member {
    innermost: LoopIndex,
    /// In [`LoopForest::blocks`].
    position: u32,
}

pub struct LoopForest {
    tree: Rc<Dominators>,
    loops: Vec<Node>,
    members: SecondaryMap<BlockId, Option<Member>>,
    /// Those of each loop are together.
    blocks: Vec<BlockId>,
}

impl LoopForest {
    pub fn new(tree: Rc<Dominators>) -> LoopForest {
        let mut forest = LoopForest {
            tree: tree.clone(),
            loops: Vec::new(),
            members: SecondaryMap::new(),
            blocks: Vec::new(),
        };
        // For each loop, one that it is in, or itself. Following these leads to the outermost found
        // so far.
        let mut outermost = Vec::new();
        let mut pending = Vec::new();
        for &header in tree.order().iter().rev() {
            pending.extend(
                tree.predecessors(header)
                    .iter()
                    .filter(|&&from| tree.dominates(header, from)),
            );
            if !pending.is_empty() {
                forest.discover(header, &mut pending, &mut outermost);
            }
        }
        forest.lay_out();
        forest
    }

    /// Walks back from the latches in `pending` to their header, and takes an inner loop in one
    /// step.
    fn discover(
        &mut self,
        header: BlockId,
        pending: &mut Vec<BlockId>,
        outermost: &mut Vec<LoopIndex>,
    ) {
        let own = LoopIndex(self.loops.len() as u32);
        let mut node = Node {
            header,
            parent: None,
            height: 0,
            depth: 1,
            block_count: 1,
            start: 0,
        };
        let member = Some(Member {
            innermost: own,
            position: 0,
        });
        outermost.push(own);
        self.members[header] = member;
        while let Some(block) = pending.pop() {
            let Some(mut inner) = self.innermost(block) else {
                self.members[block] = member;
                node.block_count += 1;
                pending.extend(self.tree.predecessors(block));
                continue;
            };
            while outermost[inner.index()] != inner {
                inner = std::mem::replace(&mut outermost[inner.index()], own);
            }
            if inner != own {
                outermost[inner.index()] = own;
                let child = &mut self.loops[inner.index()];
                child.parent = Some(own);
                node.height = node.height.max(child.height + 1);
                node.block_count += child.block_count;
                pending.extend(self.tree.predecessors(child.header));
            }
        }
        self.loops.push(node);
    }

    /// Gives each loop a range of positions within that of its parent, and each block its position.
    fn lay_out(&mut self) {
        // The next free position in each loop.
        let mut free = vec![0; self.loops.len()];
        let mut total = 0;
        for index in (0..self.loops.len()).rev() {
            let parent = self.loops[index].parent;
            let depth = parent.map_or(1, |parent| self.loops[parent.index()].depth + 1);
            let next = parent.map_or(&mut total, |parent| &mut free[parent.index()]);
            let node = &mut self.loops[index];
            node.depth = depth;
            node.start = *next;
            *next += node.block_count;
            free[index] = node.start;
        }
        self.blocks = vec![self.tree.order()[0]; total as usize];
        for (block, member) in self.members.iter_mut() {
            if let Some(Member {
                innermost,
                position,
            }) = member
            {
                *position = free[innermost.index()];
                free[innermost.index()] += 1;
                self.blocks[*position as usize] = block;
            }
        }
    }

    /// The dominator tree that the forest was built from.
    pub fn tree(&self) -> &Rc<Dominators> {
        &self.tree
    }

    /// Each loop comes before those that it is in.
    pub fn loops(&self) -> impl ExactSizeIterator<Item = LoopIndex> + DoubleEndedIterator + use<> {
        (0..self.loops.len() as u32).map(LoopIndex)
    }

    pub fn header(&self, index: LoopIndex) -> BlockId {
        self.loops[index.index()].header
    }

    pub fn parent(&self, index: LoopIndex) -> Option<LoopIndex> {
        self.loops[index.index()].parent
    }

    /// How many levels of loops are in this one.
    pub fn height(&self, index: LoopIndex) -> u32 {
        self.loops[index.index()].height
    }

    /// In how many loops a block is.
    pub fn depth(&self, block: BlockId) -> u32 {
        self.innermost(block)
            .map_or(0, |index| self.loops[index.index()].depth)
    }

    #[inline]
    pub fn innermost(&self, block: BlockId) -> Option<LoopIndex> {
        self.members[block].map(|member| member.innermost)
    }

    /// Blocks that were added since the forest was built are in no loop.
    #[inline]
    pub fn contains(&self, index: LoopIndex, block: BlockId) -> bool {
        self.members[block]
            .is_some_and(|member| self.loops[index.index()].range().contains(&member.position))
    }

    /// Those of inner loops too, in no particular order.
    pub fn blocks(&self, index: LoopIndex) -> &[BlockId] {
        let Range { start, end } = self.loops[index.index()].range();
        &self.blocks[start as usize..end as usize]
    }
}
