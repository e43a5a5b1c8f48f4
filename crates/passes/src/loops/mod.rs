//! The passes on natural loops, and the view of a loop that they share.
//!
//! Each pass starts with [`loops_of`], which gives every loop a preheader, one latch and exits of
//! its own. A pass treats all loops with one dominator tree, so its cost is the size of the
//! function times the depth of the nests, and that is bounded by [`HEIGHT`].

mod closed;
mod deletion;
mod forest;
mod form;
mod idiom;
mod induction;
mod indvars;
mod licm;
mod rotate;
mod unroll;
mod unswitch;

use std::rc::Rc;

use planish_ir::{BlockId, Code, Dominators, Editor, InstId, Md, Use, Value};
use smallvec::SmallVec;

pub(crate) use closed::Lcssa;
pub(crate) use deletion::run as delete;
use forest::Forest;
pub(crate) use idiom::Idioms;
pub(crate) use indvars::IndVars;
pub(crate) use licm::Licm;
pub(crate) use rotate::Rotate;
pub(crate) use unroll::{OPTIONS as UNROLL_OPTIONS, Unroll};
pub(crate) use unswitch::run as unswitch;

/// A loop with more levels of loops in it than this is left as it is.
const HEIGHT: u32 = 10;

struct Loop {
    forest: Rc<Forest>,
    index: usize,
    header: BlockId,
    /// The only block outside that leads to the header. It leads nowhere else.
    preheader: BlockId,
    /// The only block inside that leads to the header.
    latch: BlockId,
    /// In reverse post-order, those of inner loops too.
    blocks: Vec<BlockId>,
    /// The edges that leave the loop.
    exits: SmallVec<[(BlockId, BlockId); 4]>,
}

/// `loop-simplify`.
pub(crate) fn simplify(f: &mut Editor) {
    form::establish(f, true);
}

/// The loops that could be given the usual form, each before those that it is in.
fn loops_of(f: &mut Editor) -> Vec<Loop> {
    loops_in_form(f, true)
}

/// Without `own_exits`, most functions stay as they are.
fn loops_in_form(f: &mut Editor, own_exits: bool) -> Vec<Loop> {
    let Some(forest) = form::establish(f, own_exits).map(Rc::new) else {
        return Vec::new();
    };
    (0..forest.loops.len())
        .filter_map(|index| Loop::new(f, &forest, index))
        .collect()
}

impl Loop {
    fn new(f: &Editor, forest: &Rc<Forest>, index: usize) -> Option<Loop> {
        let (header, tree) = (forest.loops[index].header, &forest.tree);
        let &[preheader, latch] = tree.predecessors(header) else {
            return None;
        };
        if forest.loops[index].height > HEIGHT || !form::is_plain_jump(f, preheader) {
            return None;
        }
        let mut blocks = forest.blocks(index).to_vec();
        blocks.sort_unstable_by_key(|&block| tree.position(block));
        let edges = blocks
            .iter()
            .flat_map(|&from| f.successors(from).map(move |to| (from, to)));
        let exits = edges
            .filter(|edge| !forest.contains(index, edge.1))
            .collect();
        Some(Loop {
            forest: forest.clone(),
            index,
            header,
            preheader,
            latch,
            blocks,
            exits,
        })
    }

    /// As it was when the pass began.
    fn tree(&self) -> &Dominators {
        &self.forest.tree
    }

    /// Blocks that were added since the pass began are in no loop.
    fn contains(&self, block: BlockId) -> bool {
        self.forest.contains(self.index, block)
    }

    /// Whether the block is in this loop and in no inner one.
    fn owns(&self, block: BlockId) -> bool {
        self.forest.innermost(block) == Some(self.index)
    }

    fn is_innermost(&self) -> bool {
        self.forest.loops[self.index].height == 0
    }

    /// Whether a cycle, which need not be a natural loop, leads back to a block other than the
    /// header.
    fn has_inner_cycle_at(&self, block: BlockId) -> bool {
        block != self.header && crate::cfg::is_cycle_head(self.tree(), block)
    }

    fn is_invariant(&self, f: &Editor, value: Value) -> bool {
        f.as_inst(value)
            .is_none_or(|inst| !self.contains(f.block_of(inst)))
    }

    fn insts<'a>(&'a self, f: &'a Editor) -> impl Iterator<Item = InstId> + 'a {
        self.blocks.iter().flat_map(|&block| f.insts(block))
    }

    /// The uses after the loop. A phi at an exit uses its operand inside.
    fn later_uses<'a>(&'a self, f: &'a Editor, inst: InstId) -> impl Iterator<Item = Use> + 'a {
        f.uses(inst)
            .filter(|&one| !self.contains(f.block_of_use(one)))
    }

    /// Whether any instruction outside the loop names this one.
    fn is_needed_outside(&self, f: &Editor, inst: InstId) -> bool {
        f.users(inst).any(|user| !self.contains(f.block_of(user)))
    }

    /// Each once.
    fn exit_blocks(&self) -> SmallVec<[BlockId; 4]> {
        let mut blocks: SmallVec<[_; 4]> = self.exits.iter().map(|edge| edge.1).collect();
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    /// What a phi of the header starts with, and what it gets for the next trip.
    fn entries(&self, f: &Editor, phi: InstId) -> [Value; 2] {
        [self.preheader, self.latch].map(|from| {
            f.incoming(phi)
                .value_for(from)
                .expect("a phi of the header")
        })
    }

    /// The arguments of one of the loop's properties.
    fn hint<'m>(&self, f: &Editor<'m>, name: &str) -> Option<&'m [Md]> {
        f.back_edge_id(self.latch, self.header)?
            .property(f.module, name)
    }
}
