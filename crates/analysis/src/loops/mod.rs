//! Loops: how they nest, what they hold, and how their values change from trip to trip.

mod dependence;
mod exits;
mod forest;
mod invariance;
mod paths;
mod readable;
mod recurrence;
mod trips;

use std::rc::Rc;

use planish_ir::{
    BlockId, Code, Dominators, Editor, InstId, Intrinsic, LoopId, Md, Opcode, Use, Value,
};
use smallvec::SmallVec;

use crate::{Cost, can_repeat, is_cycle_head};
pub use dependence::*;
pub use exits::{CountedExit, Exits};
pub use forest::{LoopForest, LoopIndex};
pub use invariance::LoopAccesses;
pub use readable::Readable;
pub use recurrence::*;
pub use trips::*;

/// A loop with more levels of loops in it than this is left as it is. So a pass that looks at all
/// blocks of each loop takes linear time.
const MAX_HEIGHT: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Edge {
    pub from: BlockId,
    pub to: BlockId,
}

/// A loop with one way in and one way back. It describes the function as it was when the forest was
/// built.
pub struct Loop {
    forest: Rc<LoopForest>,
    pub index: LoopIndex,
    pub header: BlockId,
    /// The only block outside that leads to the header. It leads nowhere else.
    pub preheader: BlockId,
    /// The only block inside that leads to the header.
    pub latch: BlockId,
    /// In reverse post-order, those of inner loops too.
    pub blocks: Vec<BlockId>,
    /// The edges that leave the loop.
    pub exits: SmallVec<[Edge; 4]>,
}

impl Loop {
    pub(crate) fn new(f: &Editor, forest: &Rc<LoopForest>, index: LoopIndex) -> Option<Loop> {
        let tree = forest.tree();
        let header = forest.header(index);
        let &[preheader, latch] = tree.predecessors(header) else {
            return None;
        };
        if forest.height(index) > MAX_HEIGHT || f.opcode(f.terminator(preheader)) != Opcode::Br {
            return None;
        }
        let mut blocks = forest.blocks(index).to_vec();
        blocks.sort_unstable_by_key(|&block| tree.position(block));
        let edges = blocks
            .iter()
            .flat_map(|&from| f.successors(from).map(move |to| Edge { from, to }));
        let exits = edges
            .filter(|edge| !forest.contains(index, edge.to))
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

    pub fn forest(&self) -> &LoopForest {
        &self.forest
    }

    pub fn tree(&self) -> &Dominators {
        self.forest.tree()
    }

    #[inline]
    pub fn contains(&self, block: BlockId) -> bool {
        self.forest.contains(self.index, block)
    }

    /// Whether the block is in this loop and in no inner one.
    pub fn owns(&self, block: BlockId) -> bool {
        self.forest.innermost(block) == Some(self.index)
    }

    pub fn is_innermost(&self) -> bool {
        self.forest.height(self.index) == 0
    }

    /// Whether a cycle, which need not be a natural loop, leads back to a block other than the
    /// header.
    pub fn has_inner_cycle_at(&self, block: BlockId) -> bool {
        block != self.header && is_cycle_head(self.tree(), block)
    }

    pub fn has_inner_cycle(&self) -> bool {
        self.blocks
            .iter()
            .any(|&block| self.has_inner_cycle_at(block))
    }

    #[inline]
    pub fn is_invariant(&self, f: &Editor, value: Value) -> bool {
        f.as_inst(value)
            .is_none_or(|inst| !self.contains(f.block_of(inst)))
    }

    pub fn insts<'a>(&'a self, f: &'a Editor) -> impl Iterator<Item = InstId> + 'a {
        self.blocks.iter().flat_map(|&block| f.insts(block))
    }

    /// The uses after the loop. A phi at an exit uses its operand inside.
    pub fn later_uses<'a>(&'a self, f: &'a Editor, inst: InstId) -> impl Iterator<Item = Use> + 'a {
        f.uses(inst)
            .filter(|&one| !self.contains(f.block_of_use(one)))
    }

    /// Whether any instruction outside the loop names this one.
    pub fn is_needed_outside(&self, f: &Editor, inst: InstId) -> bool {
        f.users(inst).any(|user| !self.contains(f.block_of(user)))
    }

    /// Each once.
    pub fn exit_blocks(&self) -> SmallVec<[BlockId; 4]> {
        let mut blocks: SmallVec<[BlockId; 4]> = self.exits.iter().map(|edge| edge.to).collect();
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    /// The phi of the header that `value` is.
    #[inline]
    pub fn header_phi(&self, f: &Editor, value: Value) -> Option<InstId> {
        f.defined_by(value, Opcode::Phi)
            .filter(|&phi| f.block_of(phi) == self.header)
    }

    /// The two operands of an instruction, if only one of them is invariant. That comes second.
    pub fn moving_and_invariant(&self, f: &Editor, inst: InstId) -> Option<[Value; 2]> {
        let &[lhs, rhs] = f.operands(inst) else {
            return None;
        };
        match (self.is_invariant(f, lhs), self.is_invariant(f, rhs)) {
            (false, true) => Some([lhs, rhs]),
            (true, false) => Some([rhs, lhs]),
            _ => None,
        }
    }

    /// What a phi of the header is on the first trip. This stays right if the loop gets another
    /// preheader.
    pub fn initial_value(&self, f: &Editor, phi: InstId) -> Value {
        let mut entries = f.incoming(phi).iter();
        let (value, _) = entries
            .find(|&(_, from)| from != self.latch)
            .expect("a phi of the header");
        value
    }

    /// Whether nothing in the loop has an effect.
    pub fn is_idle(&self, f: &Editor) -> bool {
        self.insts(f).all(|inst| {
            matches!(f.opcode(inst), Opcode::Br | Opcode::CondBr | Opcode::Switch)
                || f.is_removable(inst)
                || matches!(
                    f.intrinsic(inst),
                    Some(Intrinsic::Assume | Intrinsic::NoAliasScopeDecl)
                )
        })
    }

    /// Whether it calls anything but intrinsics.
    pub fn has_calls(&self, f: &Editor) -> bool {
        self.insts(f)
            .any(|inst| f.opcode(inst).is_call() && f.intrinsic(inst).is_none())
    }

    /// Whether the loop may be copied for some of its trips.
    pub fn can_repeat(&self, f: &Editor) -> bool {
        self.blocks
            .iter()
            .all(|&block| f.block(block).address.is_none())
            && self.insts(f).all(|inst| can_repeat(f, inst))
    }

    /// How large its machine code is likely to be.
    pub fn size(&self, f: &Editor) -> u32 {
        self.insts(f).map(|inst| Cost::of(f, inst).size).sum()
    }

    /// What a phi of the header gets for the next trip.
    pub fn next_value(&self, f: &Editor, phi: InstId) -> Value {
        f.incoming(phi)
            .value_for(self.latch)
            .expect("a phi of the header")
    }

    pub fn id(&self, f: &Editor) -> Option<LoopId> {
        f.back_edge_id(self.latch, self.header)
    }

    /// The arguments of one of the loop's properties, such as `llvm.loop.unroll.count`.
    pub fn property<'m>(&self, f: &Editor<'m>, name: &str) -> Option<&'m [Md]> {
        self.id(f)?.property(f.module, name)
    }

    /// The number that one of the loop's properties gives.
    pub fn number_property(&self, f: &Editor, name: &str) -> Option<u64> {
        f.module.as_md_u64(*self.property(f, name)?.first()?)
    }

    /// The access groups that the loop declares free of dependences between trips.
    pub fn parallel_groups<'m>(&self, f: &Editor<'m>) -> &'m [Md] {
        self.property(f, "llvm.loop.parallel_accesses")
            .unwrap_or_default()
    }

    /// Whether it is undefined behaviour for the loop to go on for ever without any effect.
    pub fn must_progress(&self, f: &Editor) -> bool {
        use planish_ir::Attr::{MustProgress, WillReturn};
        f.attrs().has_any(&[MustProgress, WillReturn])
            || self.property(f, "llvm.loop.mustprogress").is_some()
    }
}
