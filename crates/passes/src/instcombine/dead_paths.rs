//! Code that never runs.
//!
//! ```text
//! br i1 true, label %a, label %b          br i1 true, label %a, label %b
//! b:  %y = call i32 @f()                  b:  br label %a
//!     br label %a
//! a:  %v = phi i32 [ %x, %entry ], [ %y, %b ]         ; becomes %x
//! ```
//!
//! No edge is added or removed. Instead, a block that cannot be reached is emptied, and a phi gets
//! poison for an edge that is never taken.

use planish_analysis::{can_erase_unreached, is_irreplaceable};
use planish_ir::{
    Align, BlockId, Code, Dominators, Editor, EntityRef, InstId, Op, Opcode, Type, Value,
};
use smallvec::SmallVec;

use super::{Combiner, Rewrite};

/// Where control can go from a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Anywhere,
    OnlyTo(BlockId),
    /// It never gets past the terminator.
    Nowhere,
}

impl Exit {
    fn allows(self, to: BlockId) -> bool {
        self == Exit::Anywhere || self == Exit::OnlyTo(to)
    }
}

/// The edges that can still be taken.
#[derive(Default)]
pub(super) struct Paths {
    exits: Vec<Exit>,
    /// For each block that has lost an edge, how many are left that are not back edges.
    live_entries: Vec<Option<usize>>,
    has_dead_edges: bool,
}

impl Paths {
    pub(super) fn start(&mut self, f: &Editor) {
        self.exits.clear();
        self.exits.resize(f.block_count(), Exit::Anywhere);
        self.live_entries.clear();
        self.has_dead_edges = false;
    }

    #[inline]
    pub(super) fn is_dead_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.has_dead_edges && !self.exits[from.index()].allows(to)
    }

    fn set_exit(&mut self, block: BlockId, exit: Exit) {
        self.exits[block.index()] = exit;
        self.has_dead_edges = true;
    }

    /// Notes that an edge is never taken, and says whether it was the last way into `to`. A back
    /// edge is no way in.
    fn lose_edge(&mut self, dominators: &Dominators, from: BlockId, to: BlockId) -> bool {
        let is_entry = |source: BlockId| !dominators.dominates(to, source);
        if !is_entry(from) {
            return false;
        }
        self.live_entries.resize(self.exits.len(), None);
        let left = self.live_entries[to.index()].get_or_insert_with(|| {
            let sources = dominators.predecessors(to).iter();
            sources.filter(|&&source| is_entry(source)).count()
        });
        *left -= 1;
        *left == 0
    }
}

impl Combiner<'_, '_> {
    /// Empties the blocks that no path from the entry leads to.
    pub(super) fn clear_unreachable_blocks(&mut self) {
        let dominators = self.f.dominators();
        if dominators.order().len() == self.f.block_count() {
            return;
        }
        let is_unreachable = |&block: &BlockId| !dominators.is_reachable(block);
        let unreachable: Vec<BlockId> = self.f.blocks().filter(is_unreachable).collect();
        for block in unreachable {
            self.paths.set_exit(block, Exit::Nowhere);
            self.clear_after(block, None);
        }
    }

    /// Erases what follows `last_kept` in its block, or with `None` the whole block, but for what
    /// the structure of the function needs.
    fn clear_after(&mut self, block: BlockId, last_kept: Option<InstId>) {
        let unreached: SmallVec<[InstId; 16]> = self
            .f
            .insts_backwards(block)
            .take_while(|&inst| Some(inst) != last_kept)
            .collect();
        for inst in unreached {
            if can_erase_unreached(self.f, inst) {
                self.f.erase(inst);
            } else if self.f.use_count(inst) != 0 && !is_irreplaceable(self.f, inst) {
                self.f.replace_uses(inst, Value::poison(self.f.op(inst).ty));
            }
        }
        self.release_operand(self.f.terminator(block));
    }

    /// Keeps a terminator that never runs from holding an instruction alive.
    fn release_operand(&mut self, terminator: InstId) {
        use Opcode::{CondBr, Resume, Ret, Switch};
        if matches!(self.f.opcode(terminator), CondBr | Switch | Ret | Resume)
            && let Some(&operand) = self.f.operands(terminator).first()
            && let Some(inst) = self.f.as_inst(operand)
            && !is_irreplaceable(self.f, inst)
        {
            let poison = Value::poison(self.ty(operand));
            self.f.replace_operand(terminator, 0, poison);
        }
    }

    /// Notes that control leaves a block only as `exit` says, and empties what that cuts off.
    pub(super) fn restrict_exit(&mut self, block: BlockId, exit: Exit) {
        let dominators = self.f.dominators();
        let mut pending = vec![(block, exit)];
        while let Some((from, exit)) = pending.pop() {
            let old = self.paths.exits[from.index()];
            if old == Exit::Nowhere || old == exit {
                continue;
            }
            self.paths.set_exit(from, exit);
            let is_lost = |&to: &BlockId| old.allows(to) && !exit.allows(to);
            let lost: SmallVec<[BlockId; 4]> = self.f.successors(from).filter(is_lost).collect();
            for to in lost {
                for phi in self.f.phis(to) {
                    self.worklist.push(phi);
                }
                if self.paths.lose_edge(&dominators, from, to) {
                    self.clear_after(to, None);
                    pending.push((to, Exit::Nowhere));
                }
            }
        }
    }

    /// Gives a phi poison for each edge that is never taken.
    pub(super) fn forget_dead_edges(&mut self, phi: InstId) -> Rewrite {
        let block = self.f.block_of(phi);
        let mut rewrite = None;
        for index in 0..self.f.incoming(phi).len() {
            let (_, from) = self.f.incoming(phi).get(index);
            if self.paths.is_dead_edge(from, block) {
                let poison = Value::poison(self.f.op(phi).ty);
                rewrite = self.replace_operand(2 * index, poison).or(rewrite);
            }
        }
        rewrite
    }

    /// Deals with a visited instruction that is undefined behaviour. As no block is split, a store
    /// to poison stays in its place to say so.
    ///
    /// ```text
    /// %v = load i32, ptr null          store i1 true, ptr poison
    /// ret i32 %v                       ret i32 poison
    /// ```
    pub(super) fn undefined_behaviour(&mut self) -> Rewrite {
        let inst = self.at;
        if !can_erase_unreached(self.f, inst) {
            return None;
        }
        if self.f.opcode(inst) != Opcode::Store {
            // The rest is done at the visit of the new store.
            let operands = [Value::TRUE, Value::poison(Type::PTR)];
            self.build().insert(Op::store(Align::ONE), &operands);
            return self.erase();
        }
        let block = self.f.block_of(inst);
        let edits_before = self.f.edits();
        self.clear_after(block, Some(inst));
        self.restrict_exit(block, Exit::Nowhere);
        // If only an irreducible loop led to the block, it is empty now, and the store has gone.
        if self.f.is_placed(inst) {
            self.erase_lead_up(inst);
        }
        (self.f.edits() != edits_before).then_some(inst.into())
    }

    /// Erases the instructions that can only lead to `end`, which is never reached.
    ///
    /// ```text
    /// store i32 0, ptr %p
    /// unreachable                      unreachable
    /// ```
    pub(super) fn erase_lead_up(&mut self, end: InstId) -> Rewrite {
        let mut rewrite = None;
        while let Some(previous) = self.f.previous_inst(end)
            && self.f.effects(previous).falls_through()
            && can_erase_unreached(self.f, previous)
        {
            self.f.erase(previous);
            rewrite = Some(end.into());
        }
        rewrite
    }
}
