//! Visits the blocks that can be reached, and replaces or erases what the other files find
//! redundant.

use std::rc::Rc;

use crate::merge::{Merge, merge_into};
use planish_ir::{BlockId, Code, Dominators, Editor, EntityRef, InstId, Opcode, Value, View};

use super::loops::Guess;
use super::{Gvn, Level};
use planish_analysis::Scope;

#[derive(Clone, Copy, Default)]
pub(super) struct ValueState {
    /// What has replaced the value, or will if the running trial holds. Any value for a needless
    /// store.
    pub(super) number: Option<Value>,
    /// A comparison with the opposite result.
    pub(super) opposite: Option<Value>,
    /// Whether the table of equalities may have anything about it.
    pub(super) has_equality: bool,
    /// Whether it is an object with a write that is too long for the table of contents.
    pub(super) has_long_write: bool,
    /// Whether the sweep has changed something that it is computed from.
    pub(super) is_affected: bool,
    pub(super) guess: Guess,
}

/// Which edges out of a block can be taken.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum Exits {
    #[default]
    NotVisited,
    None,
    Only(BlockId),
    All,
}

#[derive(Clone, Copy, Default)]
pub(super) struct BlockState {
    pub(super) exits: Exits,
    /// The only edge out that a trial has shown to be taken.
    pub(super) decided: Option<BlockId>,
    /// A block whose switch leads here, and for which case.
    pub(super) case: Option<(BlockId, Value)>,
}

pub(super) struct Sweep<'a, 'm> {
    pub(super) f: &'a mut Editor<'m>,
    pub(super) gvn: &'a mut Gvn,
    pub(super) tree: Rc<Dominators>,
    pub(super) block: BlockId,
    pub(super) scope: Scope,
    /// While this is set, nothing is edited: results go to [`ValueState::number`].
    pub(super) is_trial: bool,
    /// Whether an object that is no local value has a write too long for the table of contents.
    pub(super) has_long_global_write: bool,
    /// The instructions below this id are as simple as the rules can make them, unless they are
    /// affected.
    pub(super) combined: usize,
}

impl Sweep<'_, '_> {
    /// Sweeps a function, and says whether another sweep may find more. An earlier one has seen the
    /// ids below `swept`.
    pub(super) fn run(gvn: &mut Gvn, f: &mut Editor, swept: usize) -> bool {
        let (tree, size, edits) = (f.dominators(), f.inst_count(), f.edits());
        gvn.facts = planish_analysis::Analyses::facts(f);
        gvn.aliases = planish_analysis::Analyses::aliases(f);
        gvn.memory = planish_analysis::Analyses::memory_ssa(f);
        gvn.values.clear();
        let state = |inst| ValueState {
            is_affected: inst >= swept && !f.is_settled(InstId::new(inst)),
            ..ValueState::default()
        };
        gvn.values.extend((0..size).map(state));
        let combined = if f.has_settled() { size } else { 0 };
        gvn.blocks.clear();
        gvn.blocks.resize(f.block_count(), BlockState::default());
        gvn.leaders.clear(size / 2);
        gvn.contents.clear(size / 4);
        gvn.equalities.clear(f.block_count());
        gvn.keys.clear();
        gvn.blocked_loads.clear();
        gvn.invariants.clear();
        gvn.remaining_loads.clear();
        gvn.trial.start(size);
        let block = f.entry();
        let mut sweep = Sweep {
            f,
            gvn,
            tree: tree.clone(),
            block,
            scope: 0..0,
            is_trial: false,
            has_long_global_write: false,
            combined,
        };
        for &block in tree.preorder() {
            if sweep.enter(block) {
                if sweep.gvn.level >= Level::Congruence {
                    sweep.try_guesses();
                }
                sweep.visit_block();
            }
        }
        let has_lost_a_phi = sweep.revisit_loops();
        sweep.finish(edits) || has_lost_a_phi
    }

    #[inline]
    pub(super) fn state(&mut self, inst: InstId) -> &mut ValueState {
        if inst.index() >= self.gvn.values.len() {
            self.gvn
                .values
                .resize(self.f.inst_count(), ValueState::default());
        }
        &mut self.gvn.values[inst.index()]
    }

    /// The value that stands for `value` now.
    #[inline]
    pub(super) fn number(&self, mut value: Value) -> Value {
        while let Some(number) = value
            .as_local()
            .and_then(|inst| self.gvn.values.get(inst.index())?.number)
        {
            value = number;
        }
        value
    }

    #[inline]
    pub(super) fn exits(&self, block: BlockId) -> Exits {
        self.gvn.blocks[block.index()].exits
    }

    /// An edge from a block that is not visited yet counts as live.
    #[inline]
    pub(super) fn is_live(&self, from: BlockId, to: BlockId) -> bool {
        match self.exits(from) {
            Exits::NotVisited => self.tree.is_reachable(from),
            Exits::None => false,
            Exits::Only(target) => target == to,
            Exits::All => true,
        }
    }

    pub(super) fn turn_to(&mut self, block: BlockId) {
        (self.block, self.scope) = (block, self.tree.subtree(block));
    }

    /// Turns to a block, and says whether it can be reached.
    pub(super) fn enter(&mut self, block: BlockId) -> bool {
        self.turn_to(block);
        let Some(parent) = self.tree.parent(block) else {
            return true;
        };
        let sources = self.tree.predecessors(block).iter().copied();
        let mut entries = sources
            .filter(|&source| self.is_live(source, block) && !self.tree.dominates(block, source));
        let (first, second) = (entries.next(), entries.next());
        match first.filter(|_| self.exits(parent) != Exits::None) {
            Some(source) if second.is_none() && self.exits(source) == Exits::All => {
                self.learn_from_edge(source)
            }
            Some(_) => {}
            None => {
                self.gvn.blocks[block.index()].exits = Exits::None;
                return false;
            }
        }
        true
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
            return self.f.erase(inst);
        }
        let opcode = self.f.opcode(inst);
        if opcode == Opcode::Phi {
            return self.visit_phi(inst);
        }
        if !self.is_trial {
            self.substitute_operands(inst);
        }
        let operand = |index| self.operand(inst, index);
        match opcode {
            Opcode::Load => self.visit_load(inst, operand(0)),
            Opcode::Store => self.visit_store(inst, operand(0), operand(1)),
            Opcode::Call => self.visit_call(inst),
            _ if opcode.is_pure() => match self.f.operands(inst).len() {
                1 => self.visit_expression(inst, &[operand(0)]),
                2 => self.visit_expression(inst, &[operand(0), operand(1)]),
                _ => self.visit_expression(inst, &self.operands(inst)),
            },
            _ if opcode.is_terminator() => self.visit_terminator(inst),
            _ => {}
        }
    }

    fn visit_terminator(&mut self, inst: InstId) {
        let module = self.f.module;
        let target = match self.f.view(inst) {
            View::CondBr {
                if_true, if_false, ..
            } => match self.operand(inst, 0) {
                Value::TRUE => Some(if_true),
                Value::FALSE => Some(if_false),
                _ => None,
            },
            View::Switch { default, cases, .. }
                if module.as_int(self.operand(inst, 0)).is_some() =>
            {
                Some(cases.block_for(self.operand(inst, 0)).unwrap_or(default))
            }
            View::Switch { cases, .. } => {
                for (case, target) in cases.iter() {
                    self.gvn.blocks[target.index()].case = Some((self.block, case));
                }
                None
            }
            _ => None,
        };
        let decided = self.gvn.blocks[self.block.index()].decided;
        let target = decided
            .or(target)
            .filter(|_| self.gvn.level >= Level::Congruence);
        self.gvn.blocks[self.block.index()].exits = target.map_or(Exits::All, Exits::Only);
    }

    /// Gives the uses of an instruction to a value that refines it.
    pub(super) fn replace(&mut self, inst: InstId, value: Value) {
        let value = self.number(value);
        if value == inst.into() {
            return;
        }
        self.state(inst).number = Some(value);
        if self.is_trial {
            self.gvn.trial.numbered.push(inst);
        } else {
            for user in self
                .f
                .users(inst)
                .filter(|user| user.index() < self.combined)
            {
                self.gvn.values[user.index()].is_affected = true;
            }
            self.f.replace(inst, value);
        }
    }

    /// Whether the rules could do more for an instruction than when they last saw it.
    #[inline]
    pub(super) fn may_simplify(&mut self, inst: InstId, operands: &[Value]) -> bool {
        if inst.index() >= self.combined {
            return true;
        }
        let is_affected = |inst: InstId| {
            inst.index() >= self.combined || self.gvn.values[inst.index()].is_affected
        };
        let may = is_affected(inst)
            || self.is_trial && operands != self.f.operands(inst)
            || operands
                .iter()
                .filter_map(|operand| operand.as_local())
                .any(is_affected);
        self.gvn.values[inst.index()].is_affected = may;
        may
    }

    /// Replaces an instruction by one above it that computes the same.
    pub(super) fn follow(&mut self, inst: InstId, leader: InstId) {
        self.weaken(leader.into(), inst);
        self.replace(inst, leader.into());
    }

    /// Makes `leader` promise no more than `inst`, whose uses it will get.
    pub(super) fn weaken(&mut self, leader: Value, inst: InstId) {
        let Some(leader) = self.f.as_inst(leader) else {
            return;
        };
        if self.is_trial {
            self.gvn.trial.merged.push((leader, inst));
        } else {
            merge_into(self.f, leader, inst, Merge::Dominating);
        }
    }

    /// Looks at the phis of loops again, now that their back edges are known. Says whether any was
    /// replaced.
    fn revisit_loops(&mut self) -> bool {
        let (tree, mut has_replaced) = (self.tree.clone(), false);
        for &block in tree.order() {
            let is_header = tree
                .predecessors(block)
                .last()
                .is_some_and(|&last| tree.position(last) >= tree.position(block));
            if is_header && self.exits(block) != Exits::None && self.gvn.level >= Level::Congruence
            {
                self.turn_to(block);
                for phi in self.f.copy_phis(block) {
                    if let Some(value) = self.only_input(phi) {
                        self.replace(phi, value);
                        has_replaced = true;
                    } else if self.is_dead_cycle(phi) {
                        self.f.erase(phi);
                    }
                }
            }
        }
        has_replaced
    }

    /// Removes the edges and the blocks that cannot be reached, and what is left without a use.
    /// Says whether a block that stays lost a predecessor.
    fn finish(self, edits_before: u64) -> bool {
        let (f, tree, blocks) = (self.f, self.tree, &self.gvn.blocks);
        let exits = |block: BlockId| blocks[block.index()].exits;
        let mut has_thinned_a_join = false;
        for &block in tree.order() {
            if exits(block) != Exits::All {
                let is_cut =
                    |target| exits(block) != Exits::Only(target) && exits(target) != Exits::None;
                has_thinned_a_join |= f.successors(block).any(is_cut);
            }
            if let Exits::Only(target) = exits(block) {
                planish_transform::fold_branch(f, block, target);
            }
        }
        if self.gvn.level >= Level::Congruence {
            planish_transform::remove_unreachable(f);
        }
        if f.edits() != edits_before {
            planish_transform::erase_new_dead_code(f);
        }
        has_thinned_a_join
    }
}
