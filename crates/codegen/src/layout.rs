//! Puts the blocks in the order in which they are written, so that the likely path falls through.
//!
//! The hottest edges are taken first, and each joins two chains if it leads from the end of one to
//! the start of the other (Pettis and Hansen, 1990). That also turns a loop so that it ends in its
//! test. Cold chains go last. `n log n` in the number of edges.

use crate::machine::{Exit, Function};
use crate::regalloc::refill;

/// A chain that runs less often than this, for each call, goes after the others.
const COLD: f32 = 1.0 / 200.0;
/// A jump that falls through is saved altogether, and a branch is only not taken.
const JUMP_BONUS: f32 = 1.05;

/// A stretch of code that has a label.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Piece {
    Block(usize),
    /// The moves of an edge that has no block to itself.
    Edge(usize),
}

#[derive(Clone, Copy)]
struct Link {
    from: usize,
    to: usize,
    weight: f32,
}

/// Blocks and edges are numbered together here, the blocks first.
#[derive(Clone, Copy)]
struct Node {
    next: Option<usize>,
    has_previous: bool,
    /// For the first and the last of a chain, the other end.
    other_end: usize,
}

#[derive(Default)]
pub(crate) struct Layout {
    pub(crate) pieces: Vec<Piece>,
    nodes: Vec<Node>,
    links: Vec<Link>,
}

impl Layout {
    /// The blocks in their own order, each followed by those of its edges that `has_code`.
    pub(crate) fn keep_order(&mut self, function: &Function, has_code: &[bool]) {
        self.pieces.clear();
        for (position, block) in function.blocks.iter().enumerate() {
            self.pieces.push(Piece::Block(position));
            let edges = block.edges.range().filter(|&edge| has_code[edge]);
            self.pieces.extend(edges.map(Piece::Edge));
        }
    }

    /// `target` gives the block that an edge really leads to, past any that only jump on. Those are
    /// left out if `is_skipped`.
    pub(crate) fn optimize(
        &mut self,
        function: &Function,
        has_code: &[bool],
        is_skipped: &[bool],
        target: impl Fn(usize) -> usize,
    ) {
        let block_count = function.blocks.len();
        let single = |node| Node {
            next: None,
            has_previous: false,
            other_end: node,
        };
        refill(&mut self.nodes, 0, single(0));
        self.nodes
            .extend((0..block_count + function.edges.len()).map(single));
        self.links.clear();
        for (index, edge) in function.edges.iter().enumerate() {
            if is_skipped[edge.from] {
                continue;
            }
            let mut link = Link {
                from: edge.from,
                to: target(index),
                weight: edge.frequency,
            };
            if has_code[index] {
                let from = block_count + index;
                let weight = link.weight * JUMP_BONUS;
                self.links.push(Link {
                    from,
                    weight,
                    ..link
                });
                link.to = from;
            }
            match function.blocks[edge.from].exit {
                _ if edge.unwinds => continue,
                Exit::Jump => link.weight *= JUMP_BONUS,
                Exit::Branch => {}
                // Most of these edges cannot fall through.
                Exit::Switch(_) | Exit::Indirect | Exit::Leave => link.weight *= 0.25,
            }
            self.links.push(link);
        }
        self.join_chains();
        self.order_chains(function, has_code, is_skipped);
    }

    fn join_chains(&mut self) {
        self.links
            .sort_by(|first, second| second.weight.total_cmp(&first.weight));
        for &Link { from, to, .. } in &self.links {
            let start = self.nodes[from].other_end;
            let end = self.nodes[to].other_end;
            if self.nodes[from].next.is_none() && !self.nodes[to].has_previous && start != to {
                self.nodes[from].next = Some(to);
                self.nodes[to].has_previous = true;
                self.nodes[start].other_end = end;
                self.nodes[end].other_end = start;
            }
        }
    }

    fn order_chains(&mut self, function: &Function, has_code: &[bool], is_skipped: &[bool]) {
        let block_count = function.blocks.len();
        let piece = |node: usize| match node.checked_sub(block_count) {
            Some(edge) => Piece::Edge(edge),
            None => Piece::Block(node),
        };
        let chain =
            |start: usize| std::iter::successors(Some(start), |&node| self.nodes[node].next);
        let exists = |node: usize| match piece(node) {
            Piece::Block(block) => !is_skipped[block],
            Piece::Edge(edge) => has_code[edge] && !is_skipped[function.edges[edge].from],
        };
        let rank = |start: usize| {
            let mut earliest = usize::MAX;
            let mut hottest = 0.0f32;
            for node in chain(start) {
                let (block, frequency) = match piece(node) {
                    Piece::Block(block) => (2 * block, function.blocks[block].frequency),
                    Piece::Edge(edge) => {
                        let edge = &function.edges[edge];
                        (2 * edge.from + 1, edge.frequency)
                    }
                };
                earliest = earliest.min(block);
                hottest = hottest.max(frequency);
            }
            (hottest < COLD, earliest, start)
        };
        let mut starts: Vec<_> = (0..self.nodes.len())
            .filter(|&node| !self.nodes[node].has_previous && exists(node))
            .map(rank)
            .collect();
        starts.sort_unstable();
        self.pieces.clear();
        for (_, _, start) in starts {
            self.pieces.extend(chain(start).map(piece));
        }
    }
}
