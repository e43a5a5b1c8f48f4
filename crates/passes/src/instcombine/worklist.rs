//! Which instruction is visited next: those that a rewrite touched, and then the rest of the block.

use std::collections::VecDeque;

use planish_analysis::Facts;
use planish_ir::{BlockId, Editor, EntityRef, InstId, Opcode, Type};
use smallvec::SmallVec;

use super::integer::MAX_SUM_DEPTH;

/// The work allowed for each instruction and each operand of a function. Real code needs under
/// five.
const FUEL_PER_PART: usize = 16;

/// A change is followed through a user to its own users only if it has at most this many.
const FOLLOWED_USES: usize = 4;

const FOLLOWED_INSERTIONS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// The sweep will come to it.
    Ahead,
    /// The sweep will pass over it, unless it is pushed before.
    Settled,
    Queued,
    Visited,
}

#[derive(Default)]
pub(super) struct Worklist {
    /// Instructions that were made during the sweep and have no entry count as visited.
    states: Vec<State>,
    /// What is left of the block that the sweep is in, last first.
    block: Vec<InstId>,
    queue: VecDeque<InstId>,
    /// Instructions whose users need their facts refreshed.
    stale: VecDeque<InstId>,
    touched: Vec<InstId>,
    /// The allocas and the calls of allocators that were met.
    pub(super) allocations: Vec<InstId>,
    /// The accesses and calls that were visited, each with its block.
    accesses: Vec<(InstId, BlockId)>,
    /// The loads of allocas that only a possible write kept from being forwarded.
    pub(super) blocked: Vec<InstId>,
    /// Whether the targets of a branch have changed places since the blocks were put in order.
    pub(super) is_order_stale: bool,
    seen_edits: u64,
    fuel: usize,
}

impl Worklist {
    pub(super) fn start(&mut self, f: &Editor, changes_only: bool) {
        self.states.clear();
        self.states.resize(
            f.inst_count(),
            if changes_only {
                State::Settled
            } else {
                State::Ahead
            },
        );
        if changes_only {
            self.wake_changes(f);
        }
        self.queue.clear();
        self.stale.clear();
        self.allocations.clear();
        self.accesses.clear();
        self.blocked.clear();
        self.is_order_stale = false;
        self.seen_edits = f.edits();
        let placed = (0..f.inst_count())
            .map(InstId::new)
            .filter(|&inst| f.is_placed(inst));
        self.fuel =
            FUEL_PER_PART * placed.fold(32, |parts, inst| parts + 1 + f.operands(inst).len());
    }

    /// Has the sweep visit what has changed since the last one, and what may have that in its
    /// pattern.
    fn wake_changes(&mut self, f: &Editor) {
        let followed = |inst| {
            f.users(inst).take(if f.use_count(inst) <= FOLLOWED_USES {
                FOLLOWED_USES
            } else {
                0
            })
        };
        for inst in (0..f.inst_count())
            .map(InstId::new)
            .filter(|&inst| !f.is_settled(inst))
        {
            self.states[inst.index()] = State::Ahead;
            for user in followed(inst) {
                self.states[user.index()] = State::Ahead;
                if f.opcode(user).is_pure() || f.opcode(user) == Opcode::Phi {
                    followed(user).for_each(|next| self.states[next.index()] = State::Ahead);
                }
            }
        }
    }

    pub(super) fn enter(&mut self, f: &Editor, block: BlockId) {
        self.block.clear();
        self.block.extend(f.insts_backwards(block));
    }

    #[inline]
    pub(super) fn note_access(&mut self, f: &Editor, inst: InstId) {
        self.accesses.push((inst, f.block_of(inst)));
    }

    /// An access that has gone since its visit no longer stands between the others of its block.
    /// One that has moved is new to another block.
    pub(super) fn blocks_that_lost_accesses(&mut self, f: &Editor) -> Vec<BlockId> {
        self.spend(self.accesses.len() / 16);
        let has_left = |&mut (inst, block): &mut (InstId, BlockId)| {
            !f.is_placed(inst) || f.block_of(inst) != block
        };
        let mut blocks = Vec::new();
        for (inst, block) in self.accesses.extract_if(.., has_left) {
            blocks.push(block);
            blocks.extend(f.is_placed(inst).then(|| f.block_of(inst)));
        }
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    /// Has the accesses and calls of a block visited again.
    pub(super) fn enter_again(&mut self, f: &Editor, block: BlockId) {
        let mut length = 0;
        for inst in f.insts(block) {
            length += 1;
            if !f.opcode(inst).has_no_effects() {
                self.push(inst);
            }
        }
        self.spend(length / 4);
    }

    /// Pays for work that is not bounded by a constant, and says whether there was fuel for it.
    pub(super) fn spend(&mut self, amount: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(amount);
        self.fuel != 0
    }

    #[inline]
    fn state(&mut self, inst: InstId) -> &mut State {
        if self.states.len() <= inst.index() {
            self.states.resize(inst.index() + 16, State::Visited);
        }
        &mut self.states[inst.index()]
    }

    /// Has an instruction visited again, unless it will be anyway.
    #[inline]
    pub(super) fn push(&mut self, inst: InstId) {
        match *self.state(inst) {
            State::Visited => self.push_now(inst),
            State::Settled => self.states[inst.index()] = State::Ahead,
            State::Ahead | State::Queued => {}
        }
    }

    fn push_now(&mut self, inst: InstId) {
        if std::mem::replace(self.state(inst), State::Queued) != State::Queued {
            self.queue.push_back(inst);
        }
    }

    /// `None` at the end of the block, and when the fuel is spent.
    #[inline]
    pub(super) fn next(&mut self, f: &mut Editor, facts: &Facts) -> Option<InstId> {
        if f.edits() != self.seen_edits {
            self.follow_edits(f, facts);
        }
        loop {
            let inst = self.queue.pop_front().or_else(|| self.block.pop())?;
            let state = std::mem::replace(self.state(inst), State::Visited);
            if f.is_placed(inst) && matches!(state, State::Ahead | State::Queued) {
                return self.spend(1 + f.operands(inst).len() / 4).then_some(inst);
            }
        }
    }

    fn follow_edits(&mut self, f: &mut Editor, facts: &Facts) {
        // Dead code goes first, so that nothing is decided on a use that is about to vanish.
        self.touched.clear();
        loop {
            let start = self.touched.len();
            self.touched.extend(f.take_touched());
            if start == self.touched.len() {
                break;
            }
            for index in start..self.touched.len() {
                let inst = self.touched[index];
                if f.is_dead(inst) {
                    if f.opcode(inst) == Opcode::Call {
                        self.note_access(f, inst);
                    }
                    f.erase(inst);
                }
            }
        }
        self.spend(self.touched.len());
        for index in 0..self.touched.len() {
            let inst = self.touched[index];
            if f.is_placed(inst) {
                self.push(inst);
            }
            // Many rewrites want a value to have one use.
            if let Some(user) = f.only_user(inst) {
                self.push_with_users(f, user);
            } else if f.op(inst).ty == Type::I1 && f.use_count(inst) <= FOLLOWED_USES {
                // What is done with a condition depends on all of its users.
                f.users(inst).for_each(|user| self.push(user));
            }
        }
        let changed: SmallVec<[InstId; 16]> = std::iter::from_fn(|| f.pop_changed()).collect();
        for same in changed
            .chunk_by(InstId::eq)
            .rev()
            .filter(|same| f.is_placed(same[0]))
        {
            facts.refresh(f, same[0]);
            self.stale.push_back(same[0]);
        }
        while let Some(inst) = self
            .stale
            .pop_front()
            .filter(|&inst| self.spend(f.use_count(inst)))
        {
            for user in f.users(inst) {
                self.push_with_users(f, user);
                if facts.refresh(f, user) {
                    self.stale.push_back(user);
                }
            }
        }
        self.seen_edits = f.edits();
    }

    /// Patterns are several instructions deep.
    #[inline]
    fn push_with_users(&mut self, f: &Editor, inst: InstId) {
        if *self.state(inst) != State::Ahead {
            self.push(inst);
            if (f.opcode(inst).is_pure() || f.opcode(inst) == Opcode::Phi)
                && f.use_count(inst) <= FOLLOWED_USES
            {
                f.users(inst).for_each(|user| self.push(user));
            }
            match f.opcode(inst) {
                Opcode::InsertElement => self.push_end_of_insertions(f, inst),
                Opcode::Add | Opcode::Sub => self.push_enclosing_sums(f, inst),
                _ => {}
            }
        }
    }

    /// A sum is collected from its root.
    fn push_enclosing_sums(&mut self, f: &Editor, term: InstId) {
        let is_sum = |&user: &InstId| matches!(f.opcode(user), Opcode::Add | Opcode::Sub);
        let sums = std::iter::successors(Some(term), |&inst| f.only_user(inst).filter(is_sum));
        sums.take(MAX_SUM_DEPTH as usize)
            .for_each(|sum| self.push(sum));
    }

    /// A chain of insertions is rewritten as a whole, from its end.
    fn push_end_of_insertions(&mut self, f: &Editor, first: InstId) {
        let next = |&inst: &InstId| {
            f.only_user(inst)
                .filter(|&user| f.opcode(user) == Opcode::InsertElement)
        };
        if let Some(last) = std::iter::successors(Some(first), next)
            .take(FOLLOWED_INSERTIONS)
            .last()
        {
            self.push(last);
            f.only_user(last)
                .into_iter()
                .for_each(|user| self.push(user));
        }
    }
}
