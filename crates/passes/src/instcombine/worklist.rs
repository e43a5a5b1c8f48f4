//! Which instruction is visited next: those that a rewrite touched, and then the rest of the block.
//!
//! Rewrites do not say what they have changed. The editor logs it, and the worklist reads the log
//! before it hands out the next instruction: it erases what has died, refreshes the cached facts,
//! and queues the instructions that may match a pattern now.

use std::collections::VecDeque;

use planish_analysis::Facts;
use planish_ir::{BlockId, Editor, EntityRef, InstId, Opcode, Type};
use smallvec::SmallVec;

use super::integer::MAX_SUM_DEPTH;

/// The work allowed for each instruction and each operand of a function. Real code needs under
/// five.
const FUEL_PER_PART: usize = 16;

/// Every function counts as having this many parts more, so that a tiny one has enough fuel.
const EXTRA_PARTS: usize = 32;

/// A change is followed through a user to its own users only if it has at most this many.
const MAX_FOLLOWED_USES: usize = 4;

/// How many `insertelement`s are followed to find the end of their chain.
const MAX_FOLLOWED_INSERTIONS: usize = 16;

/// Which instructions a sweep visits.
#[derive(Clone, Copy)]
pub(super) enum Scope {
    Everything,
    /// Those that have changed since the last sweep, and those that may have one in their pattern.
    Changes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// The sweep will come to it.
    Ahead,
    /// The sweep will pass over it, unless it is pushed before.
    Settled,
    Queued,
    Visited,
}

/// An instruction with effects on memory, and the block that it was visited in.
struct Access {
    inst: InstId,
    block: BlockId,
}

#[derive(Default)]
pub(super) struct Worklist {
    /// Instructions that were made during the sweep and have no entry count as visited.
    states: Vec<State>,
    /// What is left of the block that the sweep is in, last first.
    rest_of_block: Vec<InstId>,
    /// Instructions to visit again before the sweep goes on.
    queue: VecDeque<InstId>,
    /// Instructions whose users need their facts refreshed.
    stale: VecDeque<InstId>,
    /// What the last rewrite made, changed or took a use from.
    touched: Vec<InstId>,
    /// The allocas and the calls of allocators that were met.
    pub(super) allocations: Vec<InstId>,
    accesses: Vec<Access>,
    /// The loads of allocas that only a possible write kept from being forwarded.
    pub(super) blocked: Vec<InstId>,
    /// Whether the targets of a branch have changed places since the blocks were put in order.
    pub(super) is_order_stale: bool,
    /// The editor's count of edits when its log was last read.
    seen_edits: u64,
    fuel: usize,
}

fn all_insts(f: &Editor) -> impl Iterator<Item = InstId> + use<> {
    (0..f.inst_count()).map(InstId::new)
}

/// Whether a pattern may reach through the instruction to its operands.
#[inline]
fn is_inside_patterns(f: &Editor, inst: InstId) -> bool {
    let opcode = f.opcode(inst);
    (opcode.is_pure() || opcode == Opcode::Phi) && f.use_count(inst) <= MAX_FOLLOWED_USES
}

/// The order of the sweep.
impl Worklist {
    pub(super) fn start(&mut self, f: &Editor, scope: Scope) {
        self.states.clear();
        match scope {
            Scope::Everything => self.states.resize(f.inst_count(), State::Ahead),
            Scope::Changes => {
                self.states.resize(f.inst_count(), State::Settled);
                self.mark_changes(f);
            }
        }
        self.queue.clear();
        self.stale.clear();
        self.allocations.clear();
        self.accesses.clear();
        self.blocked.clear();
        self.is_order_stale = false;
        self.seen_edits = f.edits();
        let parts: usize = all_insts(f)
            .filter(|&inst| f.is_placed(inst))
            .map(|inst| 1 + f.operands(inst).len())
            .sum();
        self.fuel = FUEL_PER_PART * (parts + EXTRA_PARTS);
    }

    /// Has the sweep visit what has changed since the last one, and its users two levels down.
    fn mark_changes(&mut self, f: &Editor) {
        for inst in all_insts(f).filter(|&inst| !f.is_settled(inst)) {
            self.states[inst.index()] = State::Ahead;
            if f.use_count(inst) > MAX_FOLLOWED_USES {
                continue;
            }
            for user in f.users(inst) {
                self.states[user.index()] = State::Ahead;
                if is_inside_patterns(f, user) {
                    for next in f.users(user) {
                        self.states[next.index()] = State::Ahead;
                    }
                }
            }
        }
    }

    /// Takes the sweep to the start of a block.
    pub(super) fn enter(&mut self, f: &Editor, block: BlockId) {
        self.rest_of_block.clear();
        self.rest_of_block.extend(f.insts_backwards(block));
    }

    /// `None` at the end of the block, and when the fuel is spent.
    #[inline]
    pub(super) fn next(&mut self, f: &mut Editor, facts: &Facts) -> Option<InstId> {
        if f.edits() != self.seen_edits {
            self.follow_edits(f, facts);
        }
        loop {
            let inst = self
                .queue
                .pop_front()
                .or_else(|| self.rest_of_block.pop())?;
            let state = std::mem::replace(self.state(inst), State::Visited);
            if f.is_placed(inst) && matches!(state, State::Ahead | State::Queued) {
                let cost = 1 + f.operands(inst).len() / 4;
                return self.spend(cost).then_some(inst);
            }
        }
    }

    /// Has an instruction visited again, unless it will be anyway.
    #[inline]
    pub(super) fn push(&mut self, inst: InstId) {
        let state = self.state(inst);
        match *state {
            State::Visited => {
                *state = State::Queued;
                self.queue.push_back(inst);
            }
            State::Settled => *state = State::Ahead,
            State::Ahead | State::Queued => {}
        }
    }

    #[inline]
    fn state(&mut self, inst: InstId) -> &mut State {
        if self.states.len() <= inst.index() {
            // New instructions come in runs, so leave room for the next few.
            self.states.resize(inst.index() + 16, State::Visited);
        }
        &mut self.states[inst.index()]
    }

    /// Pays for work that is not bounded by a constant, and says whether there was fuel for it.
    pub(super) fn spend(&mut self, amount: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(amount);
        self.has_fuel()
    }

    pub(super) fn has_fuel(&self) -> bool {
        self.fuel != 0
    }
}

/// Accesses to memory depend on their neighbours, which no use leads to.
impl Worklist {
    #[inline]
    pub(super) fn note_access(&mut self, f: &Editor, inst: InstId) {
        let block = f.block_of(inst);
        self.accesses.push(Access { inst, block });
    }

    /// An access that has gone since its visit no longer stands between the others of its block.
    /// One that has moved is new to another block.
    pub(super) fn blocks_that_lost_accesses(&mut self, f: &Editor) -> Vec<BlockId> {
        self.spend(self.accesses.len() / 16);
        let has_left = |access: &mut Access| {
            !f.is_placed(access.inst) || f.block_of(access.inst) != access.block
        };
        let mut blocks = Vec::new();
        for Access { inst, block } in self.accesses.extract_if(.., has_left) {
            blocks.push(block);
            if f.is_placed(inst) {
                blocks.push(f.block_of(inst));
            }
        }
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    /// Has the accesses and calls of a block visited again.
    pub(super) fn push_accesses(&mut self, f: &Editor, block: BlockId) {
        let mut length = 0;
        for inst in f.insts(block) {
            length += 1;
            if !f.opcode(inst).has_no_effects() {
                self.push(inst);
            }
        }
        self.spend(length / 4);
    }
}

/// Following the edits of a rewrite.
impl Worklist {
    fn follow_edits(&mut self, f: &mut Editor, facts: &Facts) {
        // Dead code goes first, so that nothing is decided on a use that is about to vanish.
        self.collect_touched(f);
        self.spend(self.touched.len());
        for index in 0..self.touched.len() {
            self.push_touched(f, self.touched[index]);
        }
        self.refresh_facts(f, facts);
        self.seen_edits = f.edits();
    }

    /// Reads the editor's log, and erases the dead instructions in it. That touches their operands
    /// in turn.
    fn collect_touched(&mut self, f: &mut Editor) {
        self.touched.clear();
        loop {
            let start = self.touched.len();
            self.touched.extend(f.take_touched());
            if start == self.touched.len() {
                return;
            }
            for index in start..self.touched.len() {
                let inst = self.touched[index];
                if !f.is_dead(inst) {
                    continue;
                }
                if f.opcode(inst) == Opcode::Call {
                    self.note_access(f, inst);
                }
                f.erase(inst);
            }
        }
    }

    #[inline]
    fn push_touched(&mut self, f: &Editor, inst: InstId) {
        if f.is_placed(inst) {
            self.push(inst);
        }
        if let Some(user) = f.only_user(inst) {
            // Many rewrites want a value to have one use.
            self.push_with_users(f, user);
        } else if f.op(inst).ty == Type::I1 && f.use_count(inst) <= MAX_FOLLOWED_USES {
            // What is done with a condition depends on all of its users.
            self.push_users(f, inst);
        }
    }

    /// Works out the facts of the changed instructions again, and of their users for as long as
    /// those change too. All these users are visited again.
    fn refresh_facts(&mut self, f: &mut Editor, facts: &Facts) {
        let mut newest_first = SmallVec::<[InstId; 16]>::new();
        while let Some(inst) = f.pop_changed() {
            if f.is_placed(inst) && newest_first.last() != Some(&inst) {
                newest_first.push(inst);
            }
        }
        for &inst in newest_first.iter().rev() {
            facts.refresh(f, inst);
            self.stale.push_back(inst);
        }
        while let Some(inst) = self.stale.pop_front() {
            if !self.spend(f.use_count(inst)) {
                // Nothing is visited any more, so no stale fact is read.
                return;
            }
            for user in f.users(inst) {
                self.push_with_users(f, user);
                if facts.refresh(f, user) {
                    self.stale.push_back(user);
                }
            }
        }
    }

    #[inline]
    fn push_users(&mut self, f: &Editor, inst: InstId) {
        for user in f.users(inst) {
            self.push(user);
        }
    }

    /// Pushes an instruction, and those that may have it in their pattern.
    #[inline]
    fn push_with_users(&mut self, f: &Editor, inst: InstId) {
        if *self.state(inst) == State::Ahead {
            return;
        }
        self.push(inst);
        if is_inside_patterns(f, inst) {
            self.push_users(f, inst);
        }
        match f.opcode(inst) {
            Opcode::InsertElement => self.push_end_of_insertions(f, inst),
            Opcode::Add | Opcode::Sub => self.push_enclosing_sums(f, inst),
            _ => {}
        }
    }

    /// A sum is collected from its root.
    fn push_enclosing_sums(&mut self, f: &Editor, mut sum: InstId) {
        for _ in 1..MAX_SUM_DEPTH {
            match f.only_user(sum) {
                Some(user) if matches!(f.opcode(user), Opcode::Add | Opcode::Sub) => sum = user,
                _ => return,
            }
            self.push(sum);
        }
    }

    /// A chain of insertions is rewritten as a whole, from its end.
    fn push_end_of_insertions(&mut self, f: &Editor, mut last: InstId) {
        for _ in 1..MAX_FOLLOWED_INSERTIONS {
            match f.only_user(last) {
                Some(user) if f.opcode(user) == Opcode::InsertElement => last = user,
                _ => break,
            }
        }
        self.push(last);
        if let Some(user) = f.only_user(last) {
            self.push(user);
        }
    }
}
