//! Operands, and the doubly linked lists that lead from a value to the operands that name it.
//!
//! A block's list holds the operands of terminators, so it gives the predecessors. Phis are not in
//! it.

use std::hint::select_unpredictable;

use super::Editor;
use crate::body::NONE;
use crate::{About, Align, AtomicOrdering, BlockId, Body, EntityRef, InstId, Op, Opcode, Value};

/// One operand of one instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Use {
    pub user: InstId,
    pub index: usize,
}

#[derive(Clone, Copy)]
struct Link {
    user: u32,
    previous: u32,
    next: u32,
}

#[derive(Clone, Copy)]
struct Head {
    first: u32,
    count: u32,
}

const UNLINKED: Link = Link {
    user: NONE,
    previous: NONE,
    next: NONE,
};
const UNUSED: Head = Head {
    first: NONE,
    count: 0,
};

#[derive(Default)]
pub(super) struct UseLists {
    /// One for each slot of the body's operands.
    links: Vec<Link>,
    insts: Vec<Head>,
    blocks: Vec<Head>,
}

impl UseLists {
    /// Goes backwards, so that each list starts out in layout order. The body must be compact.
    ///
    /// Neither the kinds of operands nor their numbers can be predicted, so nothing here branches
    /// on them: the heads of blocks and a spare one for constants follow those of instructions for
    /// the time being.
    pub(super) fn build(&mut self, body: &Body) {
        let (inst_count, slots) = (
            body.inst_count(),
            body.insts.last().map_or(0, |last| last.slots().end),
        );
        let spare = inst_count + body.block_count();
        self.insts.clear();
        self.insts.resize(spare + 1, UNUSED);
        self.links.clear();
        self.links.resize(body.operands.len() + 1, UNLINKED);
        let (heads, links) = (&mut self.insts[..], &mut self.links[..]);
        // Each instruction signs the link after its last operand.
        for (user, inst) in body.insts.iter().enumerate().rev() {
            links[inst.slots().end].user = user as u32;
        }
        let mut user = links[slots].user;
        for (slot, operand) in body.operands[..slots].iter().enumerate().rev() {
            let is_phi = body.insts[user as usize].op.opcode == Opcode::Phi;
            let place = operand.place_among(inst_count, spare);
            let head =
                &mut heads[select_unpredictable(is_phi & (place >= inst_count), spare, place)];
            head.count += 1;
            let next = std::mem::replace(&mut head.first, slot as u32);
            let earlier = std::mem::replace(
                &mut links[slot],
                Link {
                    user,
                    previous: NONE,
                    next,
                },
            )
            .user;
            links[(next as usize).min(slots)].previous = slot as u32;
            user = user.min(earlier);
        }
        self.links.truncate(body.operands.len());
        self.blocks.clear();
        self.blocks
            .extend_from_slice(&self.insts[inst_count..spare]);
        self.insts.truncate(inst_count);
    }

    pub(super) fn add_inst(&mut self) {
        self.insts.push(UNUSED);
    }

    pub(super) fn add_block(&mut self) {
        self.blocks.push(UNUSED);
    }

    #[inline]
    fn head(&mut self, user: Opcode, value: Value) -> Option<&mut Head> {
        match value.as_local() {
            Some(inst) => Some(&mut self.insts[inst.index()]),
            None => value
                .as_block()
                .filter(|_| user != Opcode::Phi)
                .map(|block| &mut self.blocks[block.index()]),
        }
    }

    #[inline]
    fn link(&mut self, user: InstId, opcode: Opcode, slot: usize, value: Value) {
        let Some(head) = self.head(opcode, value) else {
            return;
        };
        head.count += 1;
        let next = std::mem::replace(&mut head.first, slot as u32);
        self.links[slot] = Link {
            user: user.as_u32(),
            previous: NONE,
            next,
        };
        if let Some(next) = self.links.get_mut(next as usize) {
            next.previous = slot as u32;
        }
    }

    #[inline]
    fn unlink(&mut self, opcode: Opcode, slot: usize, value: Value) {
        let Link { previous, next, .. } = self.links[slot];
        let Some(head) = self.head(opcode, value) else {
            return;
        };
        head.count -= 1;
        match previous {
            NONE => head.first = next,
            _ => self.links[previous as usize].next = next,
        }
        if let Some(next) = self.links.get_mut(next as usize) {
            next.previous = previous;
        }
    }

    /// Each slot in a list, with its instruction.
    #[inline]
    fn walk(&self, head: Head) -> impl Iterator<Item = (InstId, usize)> + Clone + '_ {
        let mut slot = head.first as usize;
        std::iter::from_fn(move || {
            let link = self.links.get(slot)?;
            Some((
                InstId::from_u32(link.user),
                std::mem::replace(&mut slot, link.next as usize),
            ))
        })
    }
}

/// Finding uses. Their order depends on the edits made, and on nothing else.
impl Editor<'_> {
    #[inline]
    pub fn use_count(&self, inst: InstId) -> usize {
        self.memory.uses.insts[inst.index()].count as usize
    }

    /// Whether `value` is an instruction or a parameter with exactly one use.
    #[inline]
    pub fn has_one_use(&self, value: Value) -> bool {
        value
            .as_local()
            .is_some_and(|inst| self.use_count(inst) == 1)
    }

    #[inline]
    pub fn uses(&self, inst: InstId) -> impl Iterator<Item = Use> + Clone + '_ {
        let lists = &self.memory.uses;
        let as_use = |(user, slot): (InstId, usize)| Use {
            user,
            index: slot - self.body.insts[user.index()].slots().start,
        };
        lists.walk(lists.insts[inst.index()]).map(as_use)
    }

    /// The user of each use, so an instruction may come twice.
    #[inline]
    pub fn users(&self, inst: InstId) -> impl Iterator<Item = InstId> + Clone + '_ {
        self.memory
            .uses
            .walk(self.memory.uses.insts[inst.index()])
            .map(|(user, _)| user)
    }

    #[inline]
    pub fn only_user(&self, inst: InstId) -> Option<InstId> {
        self.users(inst)
            .next()
            .filter(|_| self.use_count(inst) == 1)
    }

    /// The block at whose end, or in which, the operand is read.
    #[inline]
    pub fn block_of_use(&self, Use { user, index }: Use) -> BlockId {
        if self.opcode(user) == Opcode::Phi {
            self.operand(user, index + 1).block()
        } else {
            self.block_of(user)
        }
    }

    /// The source of each edge into the block, reachable or not.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> + Clone + '_ {
        self.memory
            .uses
            .walk(self.memory.uses.blocks[block.index()])
            .map(|(user, _)| self.block_of(user))
    }

    /// The number of edges into the block.
    #[inline]
    pub fn predecessor_count(&self, block: BlockId) -> usize {
        self.memory.uses.blocks[block.index()].count as usize
    }

    /// The source of the block's only edge.
    #[inline]
    pub fn only_predecessor(&self, block: BlockId) -> Option<BlockId> {
        self.predecessors(block)
            .next()
            .filter(|_| self.predecessor_count(block) == 1)
    }
}

/// Changing operands.
impl Editor<'_> {
    /// Takes a slot out of its value's list.
    #[inline]
    pub(super) fn release(&mut self, user: InstId, slot: usize) {
        let (opcode, old) = (self.opcode(user), self.body.operands[slot]);
        self.memory.uses.unlink(opcode, slot, old);
        match old.as_local() {
            Some(old) => self.note_use_lost(old),
            None => self.note_edge(opcode, old),
        }
    }

    /// Is told of each operand that comes or goes.
    #[inline]
    fn note_edge(&mut self, user: Opcode, operand: Value) {
        if let Some(target) = operand.as_block().filter(|_| user != Opcode::Phi) {
            self.dominators.take();
            self.body.blocks[target.index()].is_settled = false;
        }
    }

    #[inline]
    fn fill(&mut self, user: InstId, slot: usize, value: Value) {
        let opcode = self.opcode(user);
        self.body.operands[slot] = value;
        self.memory.uses.link(user, opcode, slot, value);
        self.note_edge(opcode, value);
        if let Some(target) = value.as_block().filter(|_| opcode != Opcode::Phi) {
            self.back_edges.forget(user, target);
        }
    }

    /// Gives an instruction any other operand, and drops its promises. An access no longer claims
    /// to be aligned.
    pub fn set_operand(&mut self, user: InstId, index: usize, value: Value) {
        if self.operand(user, index) == value {
            return;
        }
        self.drop_promises(user, About::all());
        let op = self.op(user);
        let is_address = matches!((op.opcode, index), (Opcode::Load, 0) | (Opcode::Store, 1));
        if is_address && op.access().ordering == AtomicOrdering::NotAtomic {
            self.replace_op(user, op.with_align(Align::ONE));
        }
        self.replace_operand(user, index, value);
    }

    /// Gives an instruction an operand that is equal to the old one where it runs, or refines it.
    #[inline]
    pub fn replace_operand(&mut self, user: InstId, index: usize, value: Value) {
        debug_assert!(index < self.operands(user).len());
        let slot = self.body.insts[user.index()].slots().start + index;
        if self.body.operands[slot] != value {
            self.release(user, slot);
            self.fill(user, slot, value);
            self.touch(user);
        }
    }

    pub fn swap_operands(&mut self, user: InstId, first: usize, second: usize) {
        let old_first = self.operand(user, first);
        self.replace_operand(user, first, self.operand(user, second));
        self.replace_operand(user, second, old_first);
    }

    /// Replaces all operands, by any number of others. The promises stay.
    pub fn replace_operands(&mut self, user: InstId, values: &[Value]) {
        let (kept, added) = values.split_at(values.len().min(self.operands(user).len()));
        for (index, &value) in kept.iter().enumerate() {
            self.replace_operand(user, index, value);
        }
        self.truncate_operands(user, kept.len());
        if !added.is_empty() {
            self.push_operands(user, added);
        }
    }

    /// Replaces an instruction's operation and operands. Its uses, its name and its source location
    /// stay, and it promises only what `op` says.
    pub fn rewrite(&mut self, inst: InstId, op: Op, operands: &[Value]) {
        self.set_op(inst, op);
        self.replace_operands(inst, operands);
    }

    /// Like [`Editor::rewrite`], for another spelling of the same operation. All metadata stays.
    pub fn replace_with(&mut self, inst: InstId, op: Op, operands: &[Value]) {
        self.replace_op(inst, op);
        self.replace_operands(inst, operands);
    }

    pub fn truncate_operands(&mut self, user: InstId, count: usize) {
        for slot in self.body.insts[user.index()].slots().skip(count) {
            self.release(user, slot);
            self.body.operands[slot] = Value::VACANT;
            self.body.insts[user.index()].operand_count -= 1;
            self.touch(user);
        }
    }

    /// Appends operands, in amortised constant time each.
    pub fn push_operands(&mut self, user: InstId, values: &[Value]) {
        let mut slots = self.body.insts[user.index()].slots();
        // Vacant slots belong to the operands before them.
        let spare = self
            .body
            .operands
            .get(slots.end..slots.end + values.len())
            .filter(|_| !slots.is_empty());
        if !spare.is_some_and(|spare| spare.iter().all(|&slot| slot == Value::VACANT)) {
            let start = self.body.operands.len();
            self.body
                .operands
                .resize(start + 2 * slots.len() + values.len(), Value::VACANT);
            self.memory
                .uses
                .links
                .resize(self.body.operands.len(), UNLINKED);
            for (old, new) in slots.clone().zip(start..) {
                self.release(user, old);
                self.fill(user, new, self.body.operands[old]);
            }
            self.body.insts[user.index()].first_operand = start as u32;
            slots = start..start + slots.len();
        }
        for (&value, slot) in values.iter().zip(slots.end..) {
            self.fill(user, slot, value);
        }
        self.body.insts[user.index()].operand_count += values.len() as u32;
        self.touch(user);
    }

    /// Gives all uses of `inst`, and the debug records that name it, to `value`.
    #[inline]
    pub fn replace_uses(&mut self, inst: InstId, value: Value) {
        // Only unreachable code can be replaced by itself.
        let value = if value == inst.into() {
            Value::poison(self.op(inst).ty)
        } else {
            value
        };
        if self.has_records() {
            self.memory
                .replacements
                .resize(self.body.inst_count(), None);
            self.memory.replacements[inst.index()] = Some(value);
        }
        self.redirect_uses(inst, value);
    }

    pub(super) fn redirect_uses(&mut self, inst: InstId, value: Value) {
        let mut slot =
            std::mem::replace(&mut self.memory.uses.insts[inst.index()], UNUSED).first as usize;
        while let Some(&Link { user, next, .. }) = self.memory.uses.links.get(slot) {
            self.fill(InstId::from_u32(user), slot, value);
            self.touch(InstId::from_u32(user));
            slot = next as usize;
        }
    }

    /// Gives the uses of `inst` that `wanted` picks to `value`, and says whether there were any.
    pub fn replace_uses_if(
        &mut self,
        inst: InstId,
        value: Value,
        wanted: impl Fn(&Self, Use) -> bool,
    ) -> bool {
        let picked: smallvec::SmallVec<[Use; 8]> =
            self.uses(inst).filter(|&one| wanted(self, one)).collect();
        for one in &picked {
            self.replace_operand(one.user, one.index, value);
        }
        !picked.is_empty()
    }
}
