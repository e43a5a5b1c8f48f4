//! Keeps the properties of each loop with that loop while the edges change.
//!
//! The language puts `!llvm.loop` on the branch of a latch, and does not say which of the branch's
//! edges it means. When the back edge goes, the branch may come to close another loop, which would
//! inherit promises such as `mustprogress`. So the editor notes each id together with its header:
//!
//! - An id counts only for the edge from its own branch to its own header.
//! - A new branch has no id, and a branch that gains an edge to the header loses its id.
//! - A loop has a promise only if all its back edges do.
//!
//! A pass that knows nothing of this can only lose properties. The attachments are written anew
//! from these notes when the editor closes.

use smallvec::SmallVec;

use super::Editor;
use crate::{BlockId, Code, EntityRef, HashMap, InstId, LoopId, MdKind};

#[derive(Clone, Default)]
pub(super) struct BackEdges {
    /// By branch and header.
    ids: HashMap<(InstId, BlockId), LoopId>,
    /// Whether the attachments have to be written anew.
    is_tracking: bool,
}

impl BackEdges {
    #[inline]
    pub(super) fn forget(&mut self, branch: InstId, header: BlockId) {
        if self.is_tracking {
            self.ids.remove(&(branch, header));
        }
    }

    pub(super) fn is_tracking(&self) -> bool {
        self.is_tracking
    }
}

impl Editor<'_> {
    /// Starts to keep the properties of loops apart from their branches. Without this call,
    /// `!llvm.loop` is an attachment like any other.
    pub fn track_loops(&mut self) {
        let has_id = |&branch: &InstId| self.attachment(branch, MdKind::LOOP).is_some();
        let latches: SmallVec<[InstId; 8]> = self
            .blocks()
            .filter_map(|block| self.last_inst(block))
            .filter(has_id)
            .collect();
        self.adopt_loops(&latches);
    }

    /// Takes the `!llvm.loop` of these branches at its word, as for code that was copied from a
    /// body at rest.
    pub fn adopt_loops(&mut self, branches: &[InstId]) {
        for &branch in branches {
            let Some(id) = self.attachment(branch, MdKind::LOOP) else {
                continue;
            };
            self.back_edges.is_tracking = true;
            if let Some(&header) = self.headers_of(branch).first() {
                self.back_edges.ids.insert((branch, header), LoopId(id));
            }
        }
    }

    /// The headers of the loops that a branch closes, innermost first.
    fn headers_of(&self, branch: InstId) -> SmallVec<[BlockId; 4]> {
        let tree = self.dominator_tree();
        let latch = self.block_of(branch);
        if !self.is_placed(branch) || !tree.is_reachable(latch) {
            return SmallVec::new();
        }
        let mut headers: SmallVec<[BlockId; 4]> = self
            .successors(latch)
            .filter(|&target| tree.dominates(target, latch))
            .collect();
        headers.sort_unstable_by_key(|&header| std::cmp::Reverse(tree.depth(header)));
        headers.dedup();
        headers
    }

    /// The properties that the edge from `latch` to `header` carries.
    #[inline]
    pub fn back_edge_id(&self, latch: BlockId, header: BlockId) -> Option<LoopId> {
        if self.back_edges.ids.is_empty() {
            return None;
        }
        self.back_edges
            .ids
            .get(&(self.last_inst(latch)?, header))
            .copied()
    }

    /// States that the edge from `latch` to `header` closes the loop that `id` was written for.
    #[inline]
    pub fn set_back_edge_id(&mut self, latch: BlockId, header: BlockId, id: Option<LoopId>) {
        let branch = self.terminator(latch);
        if self.back_edge_id(latch, header) != id {
            self.edits += 1;
        }
        match id {
            Some(id) => {
                self.back_edges.is_tracking = true;
                self.back_edges.ids.insert((branch, header), id);
            }
            None => self.back_edges.forget(branch, header),
        }
    }

    /// The properties of the loop with this header.
    pub fn loop_id(&self, header: BlockId) -> Option<LoopId> {
        if self.back_edges.ids.is_empty() {
            return None;
        }
        let tree = self.dominator_tree();
        let latches = tree
            .predecessors(header)
            .iter()
            .filter(|&&source| tree.dominates(header, source));
        let ids = latches.map(|&latch| self.back_edge_id(latch, header));
        ids.reduce(|joint, id| LoopId::meet(self.module, joint, id))?
    }

    /// Puts each loop's id on its latches, and takes it from all other branches.
    pub(super) fn write_loop_ids(&mut self) {
        let mut by_header = HashMap::<BlockId, Option<LoopId>>::default();
        for block in self.blocks().collect::<Vec<_>>() {
            let Some(branch) = self.last_inst(block) else {
                continue;
            };
            // One attachment speaks for all the loops that the branch closes.
            let ids = self.headers_of(branch).into_iter();
            let ids = ids.map(|header| {
                *by_header
                    .entry(header)
                    .or_insert_with(|| self.loop_id(header))
            });
            let id = ids
                .reduce(|inner, outer| LoopId::meet(self.module, inner, outer))
                .flatten();
            let id = id.map(|LoopId(md)| md);
            if self.attachment(branch, MdKind::LOOP) != id {
                let notes = &mut self.body.notes[branch.index()];
                notes.attachments =
                    self.module
                        .with_attachment(notes.attachments, MdKind::LOOP, id);
            }
        }
    }
}
