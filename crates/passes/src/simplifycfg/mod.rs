//! `simplifycfg`: makes the control-flow graph smaller. It folds branches, merges and bypasses
//! blocks, turns short branches into selects and comparisons into switches, and cuts paths that
//! cannot run.
//!
//! ```text
//! br i1 %c, label %then, label %join
//! then: %b = add i32 %a, 1                    %b = add i32 %a, 1
//! join: %r = phi [%b, %then], [%a, %entry]    %r = select i1 %c, i32 %b, i32 %a
//! ```
//!
//! Each rewrite looks only at a block and its neighbours, and says whether it has changed anything.
//! None asks for dominators, since each would make them stale. After a change the neighbours are
//! visited again, until a budget that is linear in the size of the function is spent.

mod blocks;
mod branches;
mod common_code;
mod dead_ends;
mod exceptions;
mod speculate;
mod switch_formation;
mod switches;
mod tables;

use planish_analysis::{Analyses, is_cycle_head};
use planish_ir::{BlockId, Editor, EntitySet, Opcode};
use planish_transform::{absorb_successor, remove_orphan, remove_unreachable};

use crate::{FunctionPass, Options};

/// Blocks with more edges than this are left as they are, since each edit of their phis is linear.
const MAX_EDGES: usize = 600;
/// A round may visit each block so often on average, and once more for each instruction.
const VISITS_PER_BLOCK: usize = 24;
const MAX_ROUNDS: usize = 4;
/// How many predecessors of a changed block are visited again.
const MAX_REVISITED_PREDECESSORS: usize = 8;

pub(crate) const OPTIONS: &[&str] = &[
    "switch-to-lookup",
    "no-switch-to-lookup",
    "hoist-common-insts",
    "no-hoist-common-insts",
    "sink-common-insts",
    "no-sink-common-insts",
    "keep-loops",
    "no-keep-loops",
    "speculate-blocks",
    "no-speculate-blocks",
    "switch-range-to-icmp",
    "bonus-inst-threshold=",
    "changes-only",
];

struct Settings {
    makes_tables: bool,
    hoists_common_code: bool,
    sinks_common_code: bool,
    keeps_loops: bool,
    speculates: bool,
    /// Whether to pass over what an earlier run has left, unless it or a neighbour has changed.
    changes_only: bool,
    /// How much may be speculated, besides a condition, to join two branches.
    bonus_cost: u32,
}

impl Settings {
    /// Whether there are rewrites to try that an earlier run may not have been allowed.
    fn has_optional_rewrites(&self) -> bool {
        self.makes_tables || self.hoists_common_code || self.sinks_common_code || !self.keeps_loops
    }
}

pub(crate) struct SimplifyCfg {
    settings: Settings,
    /// The blocks that an edge led back to when the round began, and those that absorbed one.
    cycle_heads: EntitySet<BlockId>,
    worklist: Worklist,
    /// The blocks in the worklist that are far from any change, and wait only for the optional
    /// rewrites.
    undisturbed: EntitySet<BlockId>,
}

/// A stack of blocks, none of which is in it twice.
#[derive(Default)]
struct Worklist {
    stack: Vec<BlockId>,
    members: EntitySet<BlockId>,
}

impl Worklist {
    fn push(&mut self, block: BlockId) {
        if self.members.insert(block) {
            self.stack.push(block);
        }
    }

    fn pop(&mut self) -> Option<BlockId> {
        let block = self.stack.pop()?;
        self.members.remove(block);
        Some(block)
    }
}

impl FunctionPass for SimplifyCfg {
    fn run(&mut self, f: &mut Editor) {
        let follows_changes = self.settings.changes_only && !self.settings.has_optional_rewrites();
        if follows_changes && f.blocks().all(|block| f.block(block).is_settled) {
            return;
        }
        dead_ends::end_blocks_early(f, |f, block| {
            !self.settings.changes_only || !f.block(block).is_settled
        });
        remove_unreachable(f);
        blocks::merge_exits(f);
        for _ in 0..MAX_ROUNDS {
            self.start_round(f);
            self.drain_worklist(f);
            // The rewrites have queued their own neighbours. So another round is needed only if
            // they have cut off a cycle, which is removed here.
            let edits_before = f.edits();
            remove_unreachable(f);
            if f.edits() == edits_before {
                break;
            }
        }
    }
}

impl SimplifyCfg {
    pub(crate) fn new(options: &Options) -> SimplifyCfg {
        let bonus_cost = options.number("bonus-inst-threshold").unwrap_or(1);
        SimplifyCfg {
            settings: Settings {
                makes_tables: options.has("switch-to-lookup"),
                hoists_common_code: options.has("hoist-common-insts"),
                sinks_common_code: options.has("sink-common-insts"),
                keeps_loops: !options.has("no-keep-loops"),
                speculates: !options.has("no-speculate-blocks"),
                changes_only: options.has("changes-only"),
                bonus_cost: bonus_cost.try_into().unwrap_or(u32::MAX),
            },
            cycle_heads: EntitySet::new(),
            worklist: Worklist::default(),
            undisturbed: EntitySet::new(),
        }
    }

    /// Finds the heads of cycles, and queues blocks to be visited in reverse post-order.
    fn start_round(&mut self, f: &mut Editor) {
        let tree = f.dominators();
        let has_changed = |block| !f.block(block).is_settled;
        self.cycle_heads.clear();
        self.undisturbed.clear();
        for &block in tree.order().iter().rev() {
            if is_cycle_head(&tree, block) {
                self.cycle_heads.insert(block);
            }
            let is_near_change = || {
                has_changed(block)
                    || tree.predecessors(block).iter().copied().any(has_changed)
                    || f.successors(block).any(has_changed)
            };
            if !self.settings.changes_only || is_near_change() {
                self.worklist.push(block);
            } else if self.settings.has_optional_rewrites() {
                self.worklist.push(block);
                self.undisturbed.insert(block);
            }
        }
        for &block in tree.order() {
            f.settle_block(block);
        }
    }

    fn drain_worklist(&mut self, f: &mut Editor) {
        let mut visits_left = VISITS_PER_BLOCK * f.dominator_tree().order().len() + f.inst_count();
        let mut neighbours = Vec::new();
        while let Some(block) = self.worklist.pop() {
            if f.is_removed(block) || visits_left == 0 {
                continue;
            }
            visits_left -= 1;
            neighbours.clear();
            neighbours.extend(f.successors(block).take(MAX_EDGES));
            neighbours.extend(f.predecessors(block).take(MAX_REVISITED_PREDECESSORS));
            if !self.simplify(f, block) {
                f.settle_block(block);
                continue;
            }

            if !f.is_removed(block) {
                neighbours.extend(f.successors(block).take(MAX_EDGES));
                neighbours.push(block);
            }
            for &neighbour in &neighbours {
                // If it has lost its other predecessors, the last one may now absorb it.
                if let Some(source) = f.only_predecessor(neighbour) {
                    self.revisit(source);
                }
                self.revisit(neighbour);
            }
        }
    }

    fn revisit(&mut self, block: BlockId) {
        self.undisturbed.remove(block);
        self.worklist.push(block);
    }

    /// Makes one change at a block, and says whether there was one to make.
    fn simplify(&mut self, f: &mut Editor, block: BlockId) -> bool {
        let is_orphan = block != f.entry() && f.predecessor_count(block) == 0;
        if is_orphan && f.block(block).address.is_none() {
            remove_orphan(f, block);
            return true;
        }
        if self.undisturbed.contains(block) {
            return self.try_optional_rewrites(f, block);
        }
        if blocks::fold_phis(f, block) || dead_ends::cut_edge_into_misuse(f, block) {
            return true;
        }
        if self.settings.sinks_common_code && common_code::sink(f, block) {
            return true;
        }
        match f.opcode(f.terminator(block)) {
            Opcode::Br => self.simplify_jump(f, block),
            Opcode::CondBr => self.simplify_branch(f, block),
            Opcode::Switch => self.simplify_switch(f, block),
            Opcode::IndirectBr => branches::narrow_indirect_branch(f, block),
            Opcode::Invoke => dead_ends::simplify_invoke(f, block),
            Opcode::Resume => exceptions::remove_empty_landing_pads(f, block),
            Opcode::CleanupRet => exceptions::remove_empty_cleanup_pad(f, block),
            Opcode::Unreachable => dead_ends::spread_unreachable(f, block),
            _ => false,
        }
    }

    /// Like [`SimplifyCfg::simplify`], for a block that a run without options has left as it is.
    fn try_optional_rewrites(&mut self, f: &mut Editor, block: BlockId) -> bool {
        if self.settings.sinks_common_code && common_code::sink(f, block) {
            return true;
        }
        match f.opcode(f.terminator(block)) {
            Opcode::Br => !self.settings.keeps_loops && self.simplify_jump(f, block),
            Opcode::CondBr => self.settings.hoists_common_code && common_code::hoist(f, block),
            Opcode::Switch => self.simplify_switch(f, block),
            _ => false,
        }
    }

    fn simplify_jump(&mut self, f: &mut Editor, block: BlockId) -> bool {
        if let Some(absorbed) = absorb_successor(f, block) {
            if self.cycle_heads.contains(absorbed) {
                self.cycle_heads.insert(block);
            }
            return true;
        }
        (!self.must_keep_for_loop(f, block) && blocks::bypass_empty_block(f, block))
            || exceptions::share_landing_pad(f, block)
    }

    /// Whether a block that ends in a jump is a loop's header, or gathers several edges into one.
    fn must_keep_for_loop(&self, f: &Editor, block: BlockId) -> bool {
        let is_at_head = self.cycle_heads.contains(block)
            || f.successors(block)
                .any(|next| self.cycle_heads.contains(next));
        // Threads meet again at a loop's only latch, so convergent calls need that form too.
        is_at_head
            && f.predecessor_count(block) > 1
            && (self.settings.keeps_loops || f.has_convergent_calls())
    }

    fn simplify_branch(&self, f: &mut Editor, block: BlockId) -> bool {
        if branches::fold_decided_branch(f, block)
            || branches::remove_negation(f, block)
            || switch_formation::merge_with_predecessor(f, block)
            || switch_formation::from_comparisons(f, block)
            || self.thread_or_hoist(f, block)
        {
            return true;
        }
        self.settings.speculates
            && (speculate::flatten(f, block)
                || speculate::join_with_predecessor(f, block, self.settings.bonus_cost))
    }

    fn simplify_switch(&self, f: &mut Editor, block: BlockId) -> bool {
        switches::simplify(f, block)
            || switch_formation::merge_with_predecessor(f, block)
            || self.thread_or_hoist(f, block)
            || tables::switch_to_selects(f, block)
            || (self.settings.makes_tables && tables::switch_to_lookup(f, block))
    }

    fn thread_or_hoist(&self, f: &mut Editor, block: BlockId) -> bool {
        if !self.cycle_heads.contains(block) && branches::thread(f, block) {
            return true;
        }
        if self.settings.hoists_common_code {
            common_code::hoist(f, block)
        } else {
            common_code::merge_identical_arms(f, block)
        }
    }
}
