//! `simple-loop-unswitch`: makes an invariant test once, before the loop.
//!
//! A test that leaves the loop, and that the header reaches with no effect and no other choice,
//! just moves:
//!
//! ```text
//! do { if (stop) break; work(); } while (c);      if (!stop) do { work(); } while (c);
//! ```
//!
//! With `<nontrivial>`, a small innermost loop is copied for any other:
//!
//! ```text
//! do { if (fast) a(); else b(); } while (c);      if (fast) do { a(); } while (c);
//!                                                 else do { b(); } while (c);
//! ```

use planish_analysis::{Analyses, Loop, is_speculatable};
use planish_builder::Build;
use planish_ir::{Attr, BlockId, Code, Editor, InstId, Name, Opcode, Value, View};
use planish_transform::ssa::Ssa;
use planish_transform::{
    close_loop, confine_scopes, copy_outcome_hints, fold_branch, remove_unreachable,
    set_terminator, simplified_loops, version_loop,
};
use smallvec::SmallVec;

use crate::{FunctionPass, Options};

pub(crate) const OPTIONS: &[&str] = &["trivial", "nontrivial", "no-nontrivial", "without-calls"];

/// How many blocks from the header on are searched for tests that just move.
const MAX_PATH: usize = 8;
/// How large a loop that is copied may be. The limit halves for each further test in it.
const MAX_COPIED_SIZE: u32 = 48;
const MAX_COPYING_ROUNDS: u32 = 2;

pub(crate) struct Unswitch {
    may_copy: bool,
    /// Whether it may copy a loop that calls a function, beside which a branch costs little.
    may_copy_calls: bool,
    ssa: Ssa,
}

/// A branch on an invariant that leaves the loop.
struct InvariantExit {
    block: BlockId,
    stays_to: BlockId,
}

impl Unswitch {
    pub(crate) fn new(options: &Options) -> Unswitch {
        Unswitch {
            may_copy: options.has("nontrivial"),
            may_copy_calls: !options.has("without-calls"),
            ssa: Ssa::default(),
        }
    }

    /// Says whether any loop was copied.
    fn copy_loops(&mut self, f: &mut Editor, max_size: u32) -> bool {
        let loops = simplified_loops(f);
        let mut chosen = Vec::new();
        for lp in loops.iter().filter(|lp| lp.is_innermost()) {
            if let Some(branch) = invariant_branch(f, lp)
                && lp.size(f) <= max_size
                && (self.may_copy_calls || !lp.has_calls(f))
                && lp.can_repeat(f)
                && close_loop(f, lp, &mut self.ssa)
            {
                chosen.push((lp, branch));
            }
        }
        for &(lp, branch) in &chosen {
            let condition = f.operand(branch, 0);
            // The loop may never get to the branch.
            let frozen = f.before(f.terminator(lp.preheader)).freeze(condition);
            let copier = version_loop(f, lp, frozen);
            for &block in &lp.blocks {
                if let View::CondBr {
                    condition: tested,
                    if_false,
                    ..
                } = f.view(f.terminator(block))
                    && tested == condition
                {
                    let copy = copier.block(block);
                    let if_true = f.successors(copy).next().expect("a branch");
                    fold_branch(f, copy, if_true);
                    fold_branch(f, block, if_false);
                }
            }
        }
        if chosen.is_empty() {
            return false;
        }
        confine_scopes(f, chosen.iter().map(|(lp, _)| &lp.blocks[..]));
        remove_unreachable(f);
        true
    }
}

impl FunctionPass for Unswitch {
    fn run(&mut self, f: &mut Editor) {
        let loops = simplified_loops(f);
        let plans: Vec<_> = loops
            .iter()
            .map(|lp| leading_invariant_exits(f, lp))
            .collect();
        for (lp, exits) in loops.iter().zip(plans) {
            hoist_exits(f, lp, &exits);
        }
        // Threads of a GPU that take different copies would no longer run together.
        let forbids_copies = || {
            f.attrs().has_any(&[Attr::OptSize, Attr::MinSize])
                || f.module.triple.is_gpu()
                || f.has_convergent_calls()
        };
        if loops.is_empty() || !self.may_copy || forbids_copies() {
            return;
        }
        for round in 0..MAX_COPYING_ROUNDS {
            if !self.copy_loops(f, MAX_COPIED_SIZE >> round) {
                break;
            }
        }
    }
}

fn is_invariant_condition(f: &Editor, lp: &Loop, condition: Value) -> bool {
    !condition.is_constant() && lp.is_invariant(f, condition)
}

/// The first branch on an invariant that stays in the loop either way.
fn invariant_branch(f: &Editor, lp: &Loop) -> Option<InstId> {
    lp.blocks
        .iter()
        .map(|&block| f.terminator(block))
        .find(|&branch| match f.view(branch) {
            View::CondBr {
                condition,
                if_true,
                if_false,
            } => {
                is_invariant_condition(f, lp, condition)
                    && lp.contains(if_true)
                    && lp.contains(if_false)
            }
            _ => false,
        })
}

fn hoist_exits(f: &mut Editor, lp: &Loop, exits: &[InvariantExit]) {
    let mut preheader = lp.preheader;
    for &InvariantExit { block, stays_to } in exits {
        let branch = f.terminator(block);
        let below = f.split_edge(preheader, lp.header, Name::NONE);
        let mut operands = f.copy_operands(branch);
        for operand in &mut operands {
            if *operand == stays_to.into() {
                *operand = below.into();
            }
        }
        let hoisted = set_terminator(f, preheader, Opcode::CondBr, &operands, &[block]);
        copy_outcome_hints(f, hoisted, branch);
        fold_branch(f, block, stays_to);
        preheader = below;
    }
}

/// The exits that can be tested before the loop, in order.
fn leading_invariant_exits(f: &Editor, lp: &Loop) -> SmallVec<[InvariantExit; 2]> {
    let is_harmless = |inst: InstId| {
        if f.opcode(inst).is_call() {
            is_speculatable(f, inst)
        } else {
            !f.effects(inst).is_observable()
        }
    };
    let mut exits = SmallVec::new();
    let mut path = SmallVec::<[BlockId; MAX_PATH]>::new();
    let mut block = lp.header;
    while path.len() < MAX_PATH
        && !path.contains(&block)
        && lp.owns(block)
        && f.insts(block).all(is_harmless)
    {
        path.push(block);
        block = match f.view(f.terminator(block)) {
            View::Br(next) => next,
            View::CondBr {
                condition,
                if_true,
                if_false,
            } if is_invariant_condition(f, lp, condition) => {
                let (stays_to, exit) = if lp.contains(if_true) {
                    (if_true, if_false)
                } else {
                    (if_false, if_true)
                };
                if lp.contains(exit) || is_needed_at_exit(f, lp, &path, stays_to, exit) {
                    break;
                }
                exits.push(InvariantExit { block, stays_to });
                stays_to
            }
            _ => break,
        };
    }
    exits
}

/// Whether something that the path computes is used after the exit at its end, or an earlier one.
fn is_needed_at_exit(
    f: &Editor,
    lp: &Loop,
    path: &[BlockId],
    stays_to: BlockId,
    exit: BlockId,
) -> bool {
    let last = path[path.len() - 1];
    let gets_invariant = |phi| {
        f.incoming(phi)
            .value_for(last)
            .is_some_and(|value| lp.is_invariant(f, value))
    };
    let is_past_test = |reader| stays_to != lp.header && lp.tree().dominates(stays_to, reader);
    let is_used_only_past_test = |inst| {
        lp.later_uses(f, inst)
            .all(|one| is_past_test(f.block_of_use(one)))
    };
    let mut computed = path.iter().flat_map(|&block| f.insts(block));
    !f.phis(exit).all(gets_invariant) || !computed.all(is_used_only_past_test)
}
