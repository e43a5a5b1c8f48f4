//! Whether one block can run after another, in constant time after one pass over the edges.
//!
//! Blocks are named by their positions in reverse post-order. In a large function neighbours share
//! a bit, so the answer errs towards yes.

use std::ops::RangeInclusive;

use planish_ir::Dominators;

/// A set of blocks.
pub(super) type Blocks = u128;

#[derive(Clone, Copy, Default)]
struct Node {
    /// The first position of the cycles around the block, if there are any.
    cycle_start: Option<u32>,
    /// The block, and all that can run after it. Cycles keep theirs at their start.
    onward: Blocks,
}

#[derive(Default)]
pub(super) struct Reach {
    nodes: Vec<Node>,
    /// The logarithm of how many blocks share a bit.
    coarseness: u32,
}

impl Reach {
    pub(super) fn build(&mut self, tree: &Dominators) {
        self.coarseness = (tree.order().len() as u32)
            .div_ceil(Blocks::BITS)
            .next_power_of_two()
            .ilog2();
        self.find_cycles(tree);
        for position in (0..self.nodes.len()).rev() {
            let home = self.home(position as u32);
            self.nodes[home].onward |= self.only(position as u32);
            // All of a cycle is known only at its start, so the edges into it wait until then.
            if home == position {
                let members =
                    (position..self.nodes.len()).take_while(|&next| self.home(next as u32) == home);
                let members = &tree.order()[position..position + members.count()];
                for &source in members.iter().flat_map(|&member| tree.predecessors(member)) {
                    let source = self.home(tree.position(source));
                    self.nodes[source].onward |= self.nodes[home].onward;
                }
            }
        }
    }

    /// Each retreating edge spans a range of positions. No path leads back out of a union of those.
    fn find_cycles(&mut self, tree: &Dominators) {
        self.nodes.clear();
        let mut cycles: Option<RangeInclusive<u32>> = None;
        for (position, &block) in (0..).zip(tree.order()) {
            cycles = cycles.filter(|range| range.contains(&position));
            let last_source = tree
                .predecessors(block)
                .last()
                .map(|&source| tree.position(source));
            if let Some(end) = last_source.filter(|&end| end >= position) {
                cycles = Some(match cycles {
                    Some(range) => *range.start()..=end.max(*range.end()),
                    None => position..=end,
                });
            }
            self.nodes.push(Node {
                cycle_start: cycles.as_ref().map(|range| *range.start()),
                onward: 0,
            });
        }
    }

    fn home(&self, position: u32) -> usize {
        self.cycle_start(position).unwrap_or(position) as usize
    }

    pub(super) fn only(&self, position: u32) -> Blocks {
        1 << (position >> self.coarseness)
    }

    /// A reachable block, and all that can run after it.
    pub(super) fn onward(&self, position: u32) -> Blocks {
        self.nodes[self.home(position)].onward
    }

    /// The first position of the cycles around a reachable block, if there are any.
    pub(super) fn cycle_start(&self, position: u32) -> Option<u32> {
        self.nodes[position as usize].cycle_start
    }
}
