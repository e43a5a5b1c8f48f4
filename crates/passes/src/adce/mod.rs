//! `adce`: takes everything to be dead until an effect is found to depend on it, through its value
//! or through control flow (Cytron et al., 1991).
//!
//! ```text
//! br i1 %c, label %then, label %join          br label %join
//! then: %next = add i32 %count, 1
//! join: %unused = phi [%next, %then], ...     join: ret void
//!       ret void
//! ```
//!
//! Every branch that closes a cycle is live, so no loop goes, whether or not it ends. In a function
//! with convergent calls all branches are live, since they decide which threads run together.
//!
//! Nearly linear in the size of the function.

use planish_analysis::{Analyses, PostDominators};
use planish_ir::{BlockId, Code, Dominators, Editor, EntityRef, InstId, Opcode, SecondaryMap};
use planish_transform::{divert, fold_branch, remove_unreachable};

use crate::FunctionPass;

/// A branch is taken to be live if more blocks than this are control dependent on one of its edges.
const MAX_DEPENDENTS: usize = 64;

/// The branch that ends `branch` decides whether `dependent` runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ControlDependence {
    dependent: BlockId,
    branch: BlockId,
}

#[derive(Default)]
pub(crate) struct Adce {
    is_live: SecondaryMap<InstId, bool>,
    /// The live instructions whose needs have not been marked yet.
    pending: Vec<InstId>,
    /// The blocks for which it matters whether they run.
    is_block_live: SecondaryMap<BlockId, bool>,
    /// The blocks whose conditional branch or switch may be dead.
    candidates: Vec<BlockId>,
    /// Those of the candidates, sorted.
    dependences: Vec<ControlDependence>,
}

impl FunctionPass for Adce {
    fn run(&mut self, f: &mut Editor) {
        self.is_live.clear();
        self.is_block_live.clear();
        self.candidates.clear();
        self.dependences.clear();

        remove_unreachable(f);
        self.mark_roots(f);
        self.propagate(f);
        if self.candidates.is_empty() {
            self.erase_dead_instructions(f);
            return;
        }

        let post_dominators = f.post_dominators();
        self.find_control_dependences(f, &post_dominators);
        self.propagate(f);
        self.erase_dead_instructions(f);
        self.skip_dead_branches(f, &post_dominators);
    }
}

/// Whether an edge out of the block leads backwards. Every cycle has such an edge.
fn closes_cycle(f: &Editor, tree: &Dominators, block: BlockId) -> bool {
    f.successors(block)
        .any(|next| tree.position(next) <= tree.position(block))
}

impl Adce {
    fn mark(&mut self, inst: InstId) {
        if !self.is_live[inst] {
            self.is_live[inst] = true;
            self.pending.push(inst);
        }
    }

    /// Marks what is live whatever uses it, and lists the branches that are not.
    fn mark_roots(&mut self, f: &Editor) {
        let tree = f.dominator_tree();
        let keeps_branches = f.has_convergent_calls();
        for block in f.blocks() {
            for inst in f.insts(block) {
                let is_root = match f.opcode(inst) {
                    Opcode::Br => closes_cycle(f, tree, block),
                    Opcode::CondBr | Opcode::Switch => {
                        let is_root = keeps_branches || closes_cycle(f, tree, block);
                        if !is_root {
                            self.candidates.push(block);
                        }
                        is_root
                    }
                    _ => !f.is_removable(inst),
                };
                if is_root {
                    self.mark(inst);
                }
            }
        }
    }

    /// Marks all that the pending instructions need.
    fn propagate(&mut self, f: &Editor) {
        while let Some(inst) = self.pending.pop() {
            for &operand in f.operands(inst) {
                if let Some(used) = f.as_inst(operand) {
                    self.mark(used);
                }
            }
            self.mark_block(f, f.block_of(inst));
            // The value of a phi tells which predecessor has run.
            if f.opcode(inst) == Opcode::Phi {
                for source in f.incoming(inst).blocks() {
                    self.mark_block(f, source);
                }
            }
        }
    }

    /// Marks a block, and the branches that it is known to be control dependent on.
    fn mark_block(&mut self, f: &Editor, block: BlockId) {
        if self.is_block_live[block] {
            return;
        }
        self.is_block_live[block] = true;
        let mut index = self
            .dependences
            .partition_point(|dependence| dependence.dependent < block);
        while let Some(&ControlDependence { dependent, branch }) = self.dependences.get(index)
            && dependent == block
        {
            self.mark(f.terminator(branch));
            index += 1;
        }
    }

    /// Marks the candidates that a live block depends on. For the others, it notes which blocks
    /// would make them live.
    fn find_control_dependences(&mut self, f: &Editor, post_dominators: &PostDominators) {
        for index in 0..self.candidates.len() {
            let branch = self.candidates[index];
            let noted_before = self.dependences.len();
            if !self.note_dependents(f, post_dominators, branch) {
                self.dependences.truncate(noted_before);
                self.mark(f.terminator(branch));
            }
        }
        self.dependences.sort_unstable();
    }

    /// Says whether the branch may still be dead.
    fn note_dependents(
        &mut self,
        f: &Editor,
        post_dominators: &PostDominators,
        branch: BlockId,
    ) -> bool {
        if post_dominators.parent(branch).is_none() {
            // Its paths never meet again.
            return false;
        }
        for successor in f.successors(branch) {
            let dependents = post_dominators.control_dependents(branch, successor);
            for (count, dependent) in dependents.enumerate() {
                if count == MAX_DEPENDENTS || self.is_block_live[dependent] {
                    return false;
                }
                self.dependences
                    .push(ControlDependence { dependent, branch });
            }
        }
        true
    }

    fn erase_dead_instructions(&self, f: &mut Editor) {
        for inst in (0..f.inst_count()).rev().map(InstId::new) {
            if !self.is_live[inst] && f.is_placed(inst) && !f.opcode(inst).is_terminator() {
                f.erase(inst);
            }
        }
    }

    /// Replaces each dead branch by a jump to where its paths meet again. Nothing on the way there
    /// is live. If that block still has phis, all edges of the branch lead straight to it.
    fn skip_dead_branches(&self, f: &mut Editor, post_dominators: &PostDominators) {
        for &block in &self.candidates {
            if self.is_live[f.terminator(block)] {
                continue;
            }
            let join = post_dominators
                .parent(block)
                .expect("the paths of a dead branch meet");
            if f.successors(block).any(|next| next == join) {
                fold_branch(f, block, join);
            } else {
                divert(f, block, join);
            }
        }
        remove_unreachable(f);
    }
}
