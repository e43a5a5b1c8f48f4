//! The natural loops of a function and how they nest (after Havlak, 1997). Nearly linear.

use std::ops::Range;
use std::rc::Rc;

use planish_ir::{BlockId, Dominators, Editor, SecondaryMap};

pub(super) struct Node {
    pub(super) header: BlockId,
    parent: Option<usize>,
    /// How many levels of loops are in this one.
    pub(super) height: u32,
    /// Of [`Forest::blocks`].
    range: Range<u32>,
}

#[derive(Clone, Copy)]
struct Member {
    innermost: u32,
    position: u32,
}

pub(super) struct Forest {
    pub(super) tree: Rc<Dominators>,
    /// Each before those that it is in.
    pub(super) loops: Vec<Node>,
    members: SecondaryMap<BlockId, Option<Member>>,
    /// Those of each loop are together.
    blocks: Vec<BlockId>,
}

impl Forest {
    pub(super) fn new(f: &Editor) -> Forest {
        let (loops, members, blocks) = Default::default();
        let mut forest = Forest {
            tree: f.dominators(),
            loops,
            members,
            blocks,
        };
        forest.discover();
        forest.lay_out();
        forest
    }

    /// Walks back from the latches of each header, and takes an inner loop in one step. Until the
    /// loops are laid out, the end of a range counts the blocks.
    fn discover(&mut self) {
        let (tree, mut pending, mut outermost) = (self.tree.clone(), Vec::new(), Vec::new());
        for &header in tree.order().iter().rev() {
            pending.extend(
                tree.predecessors(header)
                    .iter()
                    .filter(|&&from| tree.dominates(header, from)),
            );
            if pending.is_empty() {
                continue;
            }
            let (index, mut node) = (
                self.loops.len(),
                Node {
                    header,
                    parent: None,
                    height: 0,
                    range: 0..1,
                },
            );
            let member = Some(Member {
                innermost: index as u32,
                position: 0,
            });
            outermost.push(index);
            self.members[header] = member;
            while let Some(block) = pending.pop() {
                let Some(mut inner) = self.innermost(block) else {
                    self.members[block] = member;
                    node.range.end += 1;
                    pending.extend(tree.predecessors(block));
                    continue;
                };
                while outermost[inner] != inner {
                    inner = std::mem::replace(&mut outermost[inner], index);
                }
                if inner != index {
                    (outermost[inner], self.loops[inner].parent) = (index, Some(index));
                    node.height = node.height.max(self.loops[inner].height + 1);
                    node.range.end += self.loops[inner].range.end;
                    pending.extend(tree.predecessors(self.loops[inner].header));
                }
            }
            self.loops.push(node);
        }
    }

    fn lay_out(&mut self) {
        // The next free position in each loop, and outside all.
        let (mut free, mut total) = (vec![0; self.loops.len()], 0);
        for (index, node) in self.loops.iter_mut().enumerate().rev() {
            let next = node.parent.map_or(&mut total, |parent| &mut free[parent]);
            node.range = *next..*next + node.range.end;
            *next = node.range.end;
            free[index] = node.range.start;
        }
        self.blocks = vec![self.tree.order()[0]; total as usize];
        for (block, member) in self.members.iter_mut() {
            if let Some(Member {
                innermost,
                position,
            }) = member
            {
                *position = free[*innermost as usize];
                free[*innermost as usize] += 1;
                self.blocks[*position as usize] = block;
            }
        }
    }

    pub(super) fn innermost(&self, block: BlockId) -> Option<usize> {
        self.members[block].map(|member| member.innermost as usize)
    }

    pub(super) fn contains(&self, index: usize, block: BlockId) -> bool {
        self.members[block].is_some_and(|member| self.loops[index].range.contains(&member.position))
    }

    pub(super) fn blocks(&self, index: usize) -> &[BlockId] {
        let Range { start, end } = self.loops[index].range;
        &self.blocks[start as usize..end as usize]
    }
}
