//! Which edges can be taken, and the removal of the others.
//!
//! ```text
//! %c = icmp eq i32 %x, %x
//! br i1 %c, label %then, label %else      br label %then
//! ```
//!
//! Edges stay until the sweep is over, so that the dominator tree does too.

use planish_analysis::only_target;
use planish_ir::{BlockId, Code, EntityRef, InstId, Opcode, Value, View};
use planish_transform::{fold_branch, remove_unreachable};

use super::sweep::Sweep;

/// Which edges out of a block can be taken.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum Exits {
    #[default]
    NotVisited,
    /// The block itself cannot be reached.
    None,
    Only(BlockId),
    All,
}

#[derive(Clone, Copy, Default)]
pub(super) struct BlockState {
    pub(super) exits: Exits,
    /// The only successor, as a trial has proved.
    pub(super) proved_target: Option<BlockId>,
    /// The last case of a switch that was seen to lead here.
    pub(super) case: Option<SwitchCase>,
}

#[derive(Clone, Copy)]
pub(super) struct SwitchCase {
    /// The block of the switch.
    pub(super) source: BlockId,
    pub(super) value: Value,
}

impl Sweep<'_, '_> {
    #[inline]
    pub(super) fn exits(&self, block: BlockId) -> Exits {
        self.tables.blocks[block.index()].exits
    }

    /// An edge from a block that is not visited yet counts as live.
    #[inline]
    pub(super) fn is_live(&self, source: BlockId, target: BlockId) -> bool {
        match self.exits(source) {
            Exits::NotVisited => self.tree.is_reachable(source),
            Exits::None => false,
            Exits::Only(only) => only == target,
            Exits::All => true,
        }
    }

    #[inline]
    pub(super) fn is_back_edge(&self, source: BlockId, target: BlockId) -> bool {
        self.tree.dominates(target, source)
    }

    /// Turns to a block, and says whether it can be reached.
    pub(super) fn enter(&mut self, block: BlockId) -> bool {
        self.turn_to(block);
        let Some(dominator) = self.tree.parent(block) else {
            return true;
        };
        let sources = self.tree.predecessors(block).iter().copied();
        let mut entries = sources
            .filter(|&source| self.is_live(source, block) && !self.is_back_edge(source, block));
        match entries.next() {
            Some(source) if self.exits(dominator) != Exits::None => {
                let is_only_entry = entries.next().is_none();
                if is_only_entry && self.exits(source) == Exits::All {
                    self.learn_from_edge(source);
                }
                true
            }
            _ => {
                self.tables.blocks[block.index()].exits = Exits::None;
                false
            }
        }
    }

    pub(super) fn visit_terminator(&mut self, terminator: InstId) {
        let mut target = None;
        if self.level.looks_past_dominators() {
            let proved = self.tables.blocks[self.block.index()].proved_target;
            target = proved.or_else(|| self.constant_target(terminator));
        }
        self.tables.blocks[self.block.index()].exits = target.map_or(Exits::All, Exits::Only);

        // Finding a block's case only when it is entered would take quadratic time.
        if let View::Switch { cases, .. } = self.f.view(terminator) {
            let source = self.block;
            for (value, target) in cases.iter() {
                self.tables.blocks[target.index()].case = Some(SwitchCase { source, value });
            }
        }
    }

    /// Where a branch or a switch goes, if what it tests is a constant.
    fn constant_target(&self, terminator: InstId) -> Option<BlockId> {
        if !matches!(self.f.opcode(terminator), Opcode::CondBr | Opcode::Switch) {
            return None;
        }
        let tested = self.operand(terminator, 0);
        only_target(self.f, terminator, |_| Some(tested))
    }

    /// Removes the edges and the blocks that cannot be reached. Says whether a block that stays
    /// has lost a predecessor, since its phis may then be simpler.
    pub(super) fn remove_dead_edges(&mut self) -> bool {
        let mut has_cut_live_block = false;
        for &block in self.tree.order() {
            let exits = self.exits(block);
            if exits == Exits::All {
                continue;
            }
            has_cut_live_block |= self
                .f
                .successors(block)
                .any(|target| exits != Exits::Only(target) && self.exits(target) != Exits::None);
            if let Exits::Only(target) = exits {
                fold_branch(self.f, block, target);
            }
        }
        remove_unreachable(self.f);
        has_cut_live_block
    }
}
