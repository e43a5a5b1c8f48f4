//! Makes the control-flow graph smaller: folds branches, merges and bypasses blocks, turns short
//! branches into selects and comparisons into switches, and cuts paths that cannot run.
//!
//! ```text
//! br i1 %c, label %then, label %join
//! then: %b = add i32 %a, 1                    %b = add i32 %a, 1
//! join: %r = phi [%b, %then], [%a, %entry]    %r = select i1 %c, i32 %b, i32 %a
//! ```
//!
//! Every rewrite looks at a block and its neighbours only, and none asks for dominators, which each
//! would make stale. A change brings the neighbours up again; fuel bounds the total.

mod blocks;
mod branches;
mod cases;
mod dead_ends;
mod exceptions;
mod speculate;
mod switches;
mod tables;

use planish_analysis::Analyses;
use planish_ir::{BlockId, Editor, EntitySet, Opcode};

use crate::cfg::{cycle_heads, remove_unreachable};
use crate::{FunctionPass, Options};

/// Blocks with more edges than this are left as they are, since each edit of their phis is linear.
const WIDE: usize = 600;
/// How often a block may be visited, on average.
const VISITS: usize = 24;
const ROUNDS: usize = 4;

#[rustfmt::skip]
pub(crate) const OPTIONS: &[&str] = &[
    "switch-to-lookup", "no-switch-to-lookup", "hoist-common-insts", "no-hoist-common-insts", "sink-common-insts",
    "no-sink-common-insts", "keep-loops", "no-keep-loops", "speculate-blocks", "no-speculate-blocks",
    "switch-range-to-icmp", "bonus-inst-threshold=", "changes-only",
];

#[derive(Default)]
pub(crate) struct SimplifyCfg {
    tables: bool,
    hoists: bool,
    sinks: bool,
    keeps_loops: bool,
    speculates: bool,
    /// Whether to pass over what an earlier run has left, unless it or a neighbour has changed.
    changes_only: bool,
    /// How many instructions besides its condition a block may have, to be folded into its
    /// predecessor.
    bonus: usize,
    heads: EntitySet<BlockId>,
    pending: Vec<BlockId>,
    is_pending: EntitySet<BlockId>,
}

impl SimplifyCfg {
    pub(crate) fn new(options: &Options) -> SimplifyCfg {
        SimplifyCfg {
            tables: options.has("switch-to-lookup"),
            hoists: options.has("hoist-common-insts"),
            sinks: options.has("sink-common-insts"),
            keeps_loops: !options.has("no-keep-loops"),
            speculates: !options.has("no-speculate-blocks"),
            changes_only: options.has("changes-only"),
            bonus: options
                .number("bonus-inst-threshold")
                .map_or(1, |count| count as usize),
            ..SimplifyCfg::default()
        }
    }

    fn schedule(&mut self, block: BlockId) {
        if self.is_pending.insert(block) {
            self.pending.push(block);
        }
    }

    /// Makes one change at a block, if there is one to make.
    fn simplify(&mut self, f: &mut Editor, block: BlockId) -> bool {
        if block != f.entry() && f.predecessor_count(block) == 0 && f.block(block).address.is_none()
        {
            crate::cfg::set_terminator(f, block, Opcode::Unreachable, &[], None);
            f.remove_block(block);
            return true;
        }
        if blocks::fold_phis(f, block) || dead_ends::cut_undefined_edge(f, block) {
            return true;
        }
        if self.sinks && branches::sink(f, block) {
            return true;
        }
        match f.opcode(f.terminator(block)) {
            Opcode::Br => {
                // Threads meet again at a loop's only latch, so convergent calls need the form too.
                let keeps_loops = self.keeps_loops || f.has_convergent_calls();
                self.absorb(f, block)
                    || blocks::bypass(f, block, |block| keeps_loops && self.heads.contains(block))
                    || exceptions::share_landing_pad(f, block)
            }
            Opcode::CondBr => {
                branches::decide(f, block)
                    || switches::merge_into_predecessor(f, block)
                    || switches::from_comparisons(f, block)
                    || !self.heads.contains(block) && crate::jump_threading::thread_simple(f, block)
                    || branches::hoist(f, block, self.hoists)
                    || self.speculates && speculate::flatten(f, block)
                    || self.speculates && branches::fold_into_predecessor(f, block, self.bonus)
            }
            Opcode::Switch => {
                switches::simplify(f, block)
                    || switches::merge_into_predecessor(f, block)
                    || !self.heads.contains(block) && crate::jump_threading::thread_simple(f, block)
                    || branches::hoist(f, block, self.hoists)
                    || tables::compute_results(f, block, self.tables)
            }
            Opcode::IndirectBr => branches::narrow_indirect(f, block),
            Opcode::Invoke => dead_ends::simplify_invoke(f, block),
            Opcode::Resume => exceptions::drop_empty_cleanups(f, block),
            Opcode::CleanupRet => exceptions::drop_empty_funclet(f, block),
            Opcode::Unreachable => dead_ends::retreat(f, block),
            _ => false,
        }
    }

    fn absorb(&mut self, f: &mut Editor, block: BlockId) -> bool {
        let absorbed = crate::cfg::absorb_successor(f, block);
        if absorbed.is_some_and(|next| self.heads.contains(next)) {
            self.heads.insert(block);
        }
        absorbed.is_some()
    }

    /// Says whether anything changed.
    fn round(&mut self, f: &mut Editor) -> bool {
        let (edits, tree) = (f.edits(), f.dominators());
        cycle_heads(f, &mut self.heads);
        for &block in tree.order().iter().rev() {
            let mut near = [block]
                .into_iter()
                .chain(tree.predecessors(block).iter().copied())
                .chain(f.successors(block));
            if !self.changes_only || near.any(|block| !f.block(block).is_settled) {
                self.schedule(block);
            }
        }
        tree.order().iter().for_each(|&block| f.settle_block(block));
        let mut fuel = VISITS * tree.order().len() + f.inst_count();
        let mut neighbours = Vec::new();
        while let Some(block) = self.pending.pop() {
            self.is_pending.remove(block);
            if f.is_removed(block) || fuel == 0 {
                continue;
            }
            fuel -= 1;
            neighbours.clear();
            neighbours.extend(
                f.successors(block)
                    .take(WIDE)
                    .chain(f.predecessors(block).take(8)),
            );
            if self.simplify(f, block) {
                if !f.is_removed(block) {
                    neighbours.extend(f.successors(block).take(WIDE).chain([block]));
                }
                for &neighbour in &neighbours {
                    // What is left of its predecessors may now take it in.
                    f.only_predecessor(neighbour)
                        .into_iter()
                        .for_each(|source| self.schedule(source));
                    self.schedule(neighbour);
                }
            } else {
                f.settle_block(block);
            }
        }
        f.edits() != edits
    }
}

impl FunctionPass for SimplifyCfg {
    fn run(&mut self, f: &mut Editor) {
        if self.changes_only && f.blocks().all(|block| f.block(block).is_settled) {
            return;
        }
        dead_ends::end_at_undefined_behaviour(f, self.changes_only);
        remove_unreachable(f);
        blocks::merge_returns(f);
        for _ in 0..ROUNDS {
            // The rewrites have brought up their own neighbours; removing dead cycles has not.
            let edits = self.round(f).then(|| f.edits());
            remove_unreachable(f);
            if edits.is_none_or(|edits| edits == f.edits()) {
                break;
            }
        }
    }
}
