//! Blocks, edges and the phis that follow them.

use smallvec::SmallVec;

use super::{Editor, Position};
use crate::body::NONE;
use crate::{BlockId, Code, EntityRef, InstId, Name, Notes, Op, Opcode, Type, Value};

/// Up to this many entries of a phi are simply scanned.
const WIDE_PHI: usize = 32;

impl Editor<'_> {
    /// A new, empty block, laid out after `previous`.
    pub fn add_block(&mut self, previous: BlockId, name: Name) -> BlockId {
        self.memory.uses.add_block();
        self.dominators.take();
        self.edits += 1;
        self.body.add_block_after(name, previous.as_u32())
    }

    /// The block before this one in the layout; for the entry block, the last one.
    pub fn previous_block(&self, block: BlockId) -> BlockId {
        BlockId::from_u32(self.block(block).previous)
    }

    fn unlink_block(&mut self, block: BlockId) {
        assert!(block != self.entry(), "the entry block stays first");
        let (previous, next) = (self.block(block).previous, self.block(block).next);
        self.body.blocks[previous as usize].next = next;
        self.body.blocks[if next == NONE { 0 } else { next as usize }].previous = previous;
        self.edits += 1;
    }

    /// Lays a block out after `previous`.
    pub fn move_block(&mut self, block: BlockId, previous: BlockId) {
        if block != previous {
            self.unlink_block(block);
            self.body.link_block(block.as_u32(), previous.as_u32());
        }
    }

    /// Removes a block and its instructions. The caller sees to the edges into it, and to the phis
    /// that name it.
    pub fn remove_block(&mut self, block: BlockId) {
        while let Some(last) = self.last_inst(block) {
            self.erase(last);
        }
        self.unlink_block(block);
        self.body.blocks[block.index()].removed = true;
        self.dominators.take();
    }

    pub fn set_block_name(&mut self, block: BlockId, name: Name) {
        self.body.blocks[block.index()].name = name;
        self.edits += 1;
    }

    /// Ends a block with a branch.
    pub fn add_branch(&mut self, from: BlockId, to: BlockId, notes: Notes) -> InstId {
        self.insert(
            Position::End(from),
            Op::new(Opcode::Br, Type::VOID),
            &[to.into()],
            notes,
        )
    }

    /// Moves `first` and all that follows it in its block to the end of `to`, with their debug
    /// records. The phis that the terminator leads to are told.
    pub fn move_tail(&mut self, first: InstId, to: BlockId) {
        let from = self.block_of(first);
        let mut next = Some(first);
        while let Some(inst) = next {
            next = self.next_inst(inst);
            let records = self.record_tail(inst);
            if records != NONE {
                self.body.set_record_tail(inst, NONE);
            }
            self.unplace(inst);
            if records != NONE {
                self.body.set_record_tail(inst, records);
            }
            self.place(inst, Position::End(to));
        }
        self.edits += 1;
        for successor in self.distinct_successors(to) {
            self.rename_incoming(successor, from, to);
        }
    }

    /// Splits a block before `first`. The upper half keeps its id, and branches to the lower, new
    /// one.
    pub fn split_block(&mut self, first: InstId, name: Name) -> BlockId {
        let upper = self.block_of(first);
        let lower = self.add_block(upper, name);
        self.move_tail(first, lower);
        self.add_branch(upper, lower, self.place_of(first));
        lower
    }

    /// Puts a new block on all edges from `from` to `to`, which is no pad.
    pub fn split_edge(&mut self, from: BlockId, to: BlockId, name: Name) -> BlockId {
        let middle = self.add_block(from, name);
        let loop_id = self.back_edge_id(from, to);
        let edges = self.retarget(from, to, middle);
        self.add_branch(middle, to, self.place_of(self.terminator(from)));
        self.set_back_edge_id(middle, to, loop_id);
        for _ in 1..edges {
            self.remove_incoming(to, from);
        }
        self.rename_incoming(to, from, middle);
        middle
    }

    /// Points all edges from `from` to `old` at `new`, and says how many there are. No phi changes.
    pub fn retarget(&mut self, from: BlockId, old: BlockId, new: BlockId) -> usize {
        let terminator = self.terminator(from);
        let positions = self
            .operands(terminator)
            .iter()
            .enumerate()
            .filter(|&(_, &operand)| operand == old.into());
        let positions: SmallVec<[usize; 4]> = positions.map(|(index, _)| index).collect();
        positions
            .iter()
            .for_each(|&index| self.replace_operand(terminator, index, new.into()));
        positions.len()
    }

    /// The successors, each once, by rising id.
    pub fn distinct_successors(&self, block: BlockId) -> SmallVec<[BlockId; 4]> {
        let mut successors: SmallVec<[_; 4]> = self.successors(block).collect();
        successors.sort_unstable();
        successors.dedup();
        successors
    }

    /// The phis of a block, to hold while the body changes.
    pub fn copy_phis(&self, block: BlockId) -> SmallVec<[InstId; 8]> {
        self.phis(block).collect()
    }

    /// A new phi without operands, first in its block.
    pub fn add_phi(&mut self, block: BlockId, ty: Type, name: Name) -> InstId {
        self.insert(
            self.start(block),
            Op::new(Opcode::Phi, ty),
            &[],
            Notes {
                name,
                ..Notes::default()
            },
        )
    }

    #[inline]
    pub fn add_incoming(&mut self, phi: InstId, value: Value, from: BlockId) {
        self.push_operands(phi, &[value, from.into()]);
    }

    /// The position of an entry of a phi for `from`. In a wide phi the search spreads from the last
    /// one that was found, so that going through the edges in either direction is linear.
    pub fn find_incoming(&self, phi: InstId, from: BlockId) -> Option<usize> {
        let incoming = self.incoming(phi);
        if incoming.len() <= WIDE_PHI {
            return incoming.blocks().rposition(|source| source == from);
        }
        let (count, middle) = (incoming.len(), self.last_incoming.get() % incoming.len());
        let mut positions = (0..=count / 2).flat_map(|step| [middle + step, middle + count - step]);
        let found = positions.find(|position| incoming.get(position % count).1 == from)? % count;
        self.last_incoming.set(found);
        Some(found)
    }

    /// Makes the phis of `block` name `new`, which has the edges now, where they name `old`.
    fn rename_incoming(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        let is_narrow = self.successors(new).nth(WIDE_PHI).is_none();
        let is_single =
            is_narrow && self.successors(new).filter(|&next| next == block).count() == 1;
        for phi in self.copy_phis(block) {
            let mut slots = self.body.insts[phi.index()].slots();
            if is_single && let Some(position) = self.find_incoming(phi, old) {
                slots = slots.start + 2 * position..slots.start + 2 * position + 2;
            }
            let operands = self.body.operands[slots].iter_mut();
            operands
                .filter(|operand| **operand == old.into())
                .for_each(|operand| *operand = new.into());
            self.touch(phi);
        }
    }

    /// Removes what the phis of `block` have for one edge from `from`. The last entry takes its
    /// place.
    pub fn remove_incoming(&mut self, block: BlockId, from: BlockId) {
        for phi in self.copy_phis(block) {
            let Some(position) = self.find_incoming(phi, from) else {
                continue;
            };
            let incoming = self.incoming(phi);
            let (last, (value, source)) = (incoming.len() - 1, incoming.get(incoming.len() - 1));
            self.replace_operand(phi, 2 * position, value);
            self.replace_operand(phi, 2 * position + 1, source.into());
            self.truncate_operands(phi, 2 * last);
        }
    }

    /// Keeps the entries of the phis of `block` whose source `keep` picks, in one pass.
    pub fn retain_incoming(&mut self, block: BlockId, keep: impl Fn(BlockId) -> bool) {
        for phi in self.copy_phis(block) {
            let kept = self
                .incoming(phi)
                .iter()
                .filter(|&(_, source)| keep(source));
            let operands: SmallVec<[Value; 8]> = kept
                .flat_map(|(value, source)| [value, source.into()])
                .collect();
            self.replace_operands(phi, &operands);
        }
    }
}
