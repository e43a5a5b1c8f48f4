//! Visits the blocks that can be reached, in the preorder of the dominator tree, and replaces the
//! instructions that the other files find redundant.

use std::rc::Rc;

use planish_analysis::{Aliases, Analyses, Facts, MemorySsa, Scope, ScopedTable};
use planish_ir::{BlockId, Dominators, Editor, EntityRef, InstId, Opcode, Value};
use planish_transform::{erase_new_dead_code, prepare_reuse};

use super::Level;
use super::contents::ContentTable;
use super::edges::BlockState;
use super::guesses::Guess;
use super::keys::{Key, Keys};
use super::loads::BlockedLoad;
use super::trials::{Reuse, Trial};

/// A change may let this many levels of instructions simplify, its own included.
pub(super) const CHANGED: u8 = 3;

/// What a sweep knows about one instruction or parameter.
#[derive(Clone, Copy, Default)]
pub(super) struct ValueState {
    /// What has replaced the value, or will if the running trial holds. A redundant store has the
    /// value that it stores.
    pub(super) number: Option<Value>,
    /// A comparison with the opposite result.
    pub(super) opposite: Option<Value>,
    /// Whether the table of equalities may have anything about it.
    pub(super) has_equality: bool,
    /// Whether it is an object with a write that is too long for the table of contents.
    pub(super) has_long_write: bool,
    /// [`CHANGED`] if it has changed since it was last simplified, and otherwise one less than the
    /// most that an operand has.
    pub(super) freshness: u8,
    /// For a phi of a loop's header.
    pub(super) guess: Option<Guess>,
}

/// The tables of a sweep. They keep their memory from one function to the next.
#[derive(Default)]
pub(super) struct Tables {
    pub(super) values: Vec<ValueState>,
    pub(super) blocks: Vec<BlockState>,
    /// The instruction that computes each expression.
    pub(super) leaders: ScopedTable<Key, InstId>,
    pub(super) keys: Keys,
    /// What a value is equal to, by a branch or an assumption.
    pub(super) equalities: ScopedTable<InstId, Value>,
    pub(super) contents: ContentTable,
    pub(super) trial: Trial,
    /// The loads that stay, and whose value may be known on the paths to them.
    pub(super) remaining_loads: Vec<InstId>,
    /// Filled only if remarks are wanted.
    pub(super) blocked_loads: Vec<BlockedLoad>,
}

impl Tables {
    fn reset(&mut self, f: &Editor, already_swept: usize) {
        let inst_count = f.inst_count();
        let first_state = |index| {
            let has_changed = index >= already_swept && !f.is_settled(InstId::new(index));
            ValueState {
                freshness: if has_changed { CHANGED } else { 0 },
                ..ValueState::default()
            }
        };
        self.values.clear();
        self.values.extend((0..inst_count).map(first_state));
        self.blocks.clear();
        self.blocks.resize(f.block_count(), BlockState::default());
        self.leaders.clear(inst_count / 2);
        self.keys.clear();
        self.equalities.clear(f.block_count());
        self.contents.clear(inst_count / 4);
        self.trial.reset(inst_count);
        self.remaining_loads.clear();
        self.blocked_loads.clear();
    }

    /// `None` for a constant, and for a new instruction of which nothing has been noted.
    #[inline]
    pub(super) fn state_of(&self, value: Value) -> Option<&ValueState> {
        self.values.get(value.as_local()?.index())
    }

    #[inline]
    pub(super) fn has_long_write(&self, object: Value) -> bool {
        self.state_of(object)
            .is_some_and(|state| state.has_long_write)
    }
}

pub(super) struct Sweep<'a, 'm> {
    pub(super) f: &'a mut Editor<'m>,
    pub(super) level: Level,
    pub(super) tables: &'a mut Tables,
    pub(super) tree: Rc<Dominators>,
    pub(super) facts: Rc<Facts>,
    pub(super) aliases: Rc<Aliases>,
    pub(super) memory: &'a MemorySsa,
    /// The block being visited, and its place in the tree.
    pub(super) block: BlockId,
    pub(super) scope: Scope,
    /// While this is set, nothing is edited: results go to [`ValueState::number`].
    pub(super) is_trial: bool,
    /// The instructions below this id are as simple as the peephole rules can make them, unless
    /// they are near a change.
    pub(super) simplified_below: usize,
}

impl<'a, 'm> Sweep<'a, 'm> {
    /// An earlier sweep has seen the instructions below the id `already_swept`.
    pub(super) fn new(
        f: &'a mut Editor<'m>,
        level: Level,
        memory: &'a MemorySsa,
        tables: &'a mut Tables,
        already_swept: usize,
    ) -> Sweep<'a, 'm> {
        tables.reset(f, already_swept);
        Sweep {
            level,
            tables,
            tree: f.dominators(),
            facts: f.facts(),
            aliases: f.aliases(),
            memory,
            block: f.entry(),
            scope: 0..0,
            is_trial: false,
            simplified_below: if f.has_settled() { f.inst_count() } else { 0 },
            f,
        }
    }

    /// Sweeps the function, and says whether another sweep may find more.
    pub(super) fn run(mut self) -> bool {
        let edits_before = self.f.edits();
        let tree = self.tree.clone();
        for &block in tree.preorder() {
            if !self.enter(block) {
                continue;
            }
            if self.level.looks_past_dominators() {
                self.try_guesses();
            }
            self.visit_block();
        }

        let mut may_find_more = false;
        if self.level.looks_past_dominators() {
            may_find_more |= self.revisit_loop_phis();
            may_find_more |= self.remove_dead_edges();
        }
        if self.f.edits() != edits_before {
            erase_new_dead_code(self.f);
        }
        may_find_more
    }

    pub(super) fn turn_to(&mut self, block: BlockId) {
        self.block = block;
        self.scope = self.tree.subtree(block);
    }

    pub(super) fn visit_block(&mut self) {
        let mut next = self.f.first_inst(self.block);
        while let Some(inst) = next {
            next = self.f.next_inst(inst);
            self.visit(inst);
        }
    }

    #[inline]
    pub(super) fn visit(&mut self, inst: InstId) {
        if !self.is_trial && !self.f.is_settled(inst) && self.f.is_dead(inst) {
            self.f.erase(inst);
            return;
        }
        let opcode = self.f.opcode(inst);
        if opcode == Opcode::Phi {
            self.visit_phi(inst);
            return;
        }
        if !self.is_trial {
            self.substitute_operands(inst);
        }
        let operand = |index| self.operand(inst, index);
        match opcode {
            Opcode::Load => self.visit_load(inst, operand(0)),
            Opcode::Store => self.visit_store(inst, operand(0), operand(1)),
            Opcode::Call => self.visit_call(inst),
            // Most operations have one operand or two, and need no list.
            _ if opcode.is_pure() => match self.f.operands(inst).len() {
                1 => self.visit_expression(inst, &[operand(0)]),
                2 => self.visit_expression(inst, &[operand(0), operand(1)]),
                _ => self.visit_expression(inst, &self.operands(inst)),
            },
            _ if opcode.is_terminator() => self.visit_terminator(inst),
            _ => {}
        }
    }

    #[inline]
    pub(super) fn state_mut(&mut self, inst: InstId) -> &mut ValueState {
        let values = &mut self.tables.values;
        if inst.index() >= values.len() {
            values.resize(self.f.inst_count(), ValueState::default());
        }
        &mut values[inst.index()]
    }

    /// The value that stands for `value` now.
    #[inline]
    pub(super) fn number(&self, mut value: Value) -> Value {
        while let Some(state) = self.tables.state_of(value)
            && let Some(number) = state.number
        {
            value = number;
        }
        value
    }

    /// Gives the uses of an instruction to a value that refines it. A trial only notes that.
    pub(super) fn replace(&mut self, inst: InstId, value: Value) {
        let value = self.number(value);
        if value == inst.into() {
            return;
        }
        self.state_mut(inst).number = Some(value);
        if self.is_trial {
            self.tables.trial.numbered.push(inst);
            return;
        }
        for user in self.f.users(inst) {
            if user.index() < self.simplified_below {
                self.tables.values[user.index()].freshness = CHANGED;
            }
        }
        self.f.replace(inst, value);
    }

    /// Replaces an instruction by one above it that computes the same.
    pub(super) fn replace_by_leader(&mut self, inst: InstId, leader: InstId) {
        self.prepare_leader(leader, inst);
        self.replace(inst, leader.into());
    }

    /// Makes `leader` promise no more than `follower`, whose uses it will get. A trial only notes
    /// that.
    pub(super) fn prepare_leader(&mut self, leader: InstId, follower: InstId) {
        if self.is_trial {
            self.tables.trial.reuses.push(Reuse { leader, follower });
        } else {
            prepare_reuse(self.f, leader, follower);
        }
    }

    /// Whether the peephole rules could do more for an instruction than when they last saw it.
    #[inline]
    pub(super) fn may_simplify(&mut self, inst: InstId, operands: &[Value]) -> bool {
        if inst.index() >= self.simplified_below {
            return true;
        }
        let freshness_of = |inst: InstId| {
            if inst.index() >= self.simplified_below {
                CHANGED
            } else {
                self.tables.values[inst.index()].freshness
            }
        };
        let mut freshness = freshness_of(inst);
        for operand in operands.iter().filter_map(|operand| operand.as_local()) {
            freshness = freshness.max(freshness_of(operand).saturating_sub(1));
        }
        if self.is_trial && operands != self.f.operands(inst) {
            freshness = CHANGED;
        }
        self.tables.values[inst.index()].freshness = freshness;
        freshness > 0
    }
}
