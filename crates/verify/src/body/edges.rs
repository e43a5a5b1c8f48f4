//! The predecessors of blocks, reachable or not, and the phis that must match them.

use planish_ir::{BlockId, Body, EntityRef, InstId, Opcode, Value, typing};

use super::Walk;
use crate::Check;

/// What is known of a block as a source of the edges into the block whose phis are being checked.
#[derive(Clone, Copy)]
struct Source {
    /// The block that `edges` counts for.
    target: Option<BlockId>,
    edges: u32,
    /// The last phi that named the block, how often it did, and with which value.
    phi: Option<InstId>,
    entries: u32,
    value: Value,
}

#[derive(Default)]
pub(super) struct Edges {
    /// For each block, one more than the index of the last edge into it. Empty until first asked
    /// for.
    last: Vec<u32>,
    /// The source of each edge, and one more than the index of the previous edge into the same
    /// block.
    edges: Vec<(BlockId, u32)>,
    sources: Vec<Source>,
    /// How many edges lead into the block whose phis are being checked.
    count: usize,
}

impl Edges {
    pub(super) fn forget(&mut self) {
        self.last.clear();
    }

    pub(super) fn list(&mut self, body: &Body) {
        if !self.last.is_empty() {
            return;
        }
        self.last.resize(body.block_count(), 0);
        self.edges.clear();
        self.sources.clear();
        self.sources.resize(
            body.block_count(),
            Source {
                target: None,
                edges: 0,
                phi: None,
                entries: 0,
                value: Value::FALSE,
            },
        );
        for block in body.blocks() {
            for successor in body.successors(block) {
                self.edges.push((block, self.last[successor.index()]));
                self.last[successor.index()] = self.edges.len() as u32;
            }
        }
    }

    /// The source of each edge into the block, once [`Edges::list`] has run.
    pub(super) fn predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> + '_ {
        let edge = |link: u32| self.edges.get((link as usize).wrapping_sub(1));
        std::iter::successors(edge(self.last[block.index()]), move |previous| {
            edge(previous.1)
        })
        .map(|edge| edge.0)
    }

    fn count_into(&mut self, block: BlockId) {
        let mut sources = std::mem::take(&mut self.sources);
        let tally = |&from: &BlockId| {
            let source = &mut sources[from.index()];
            source.edges = if source.target.replace(block) == Some(block) {
                source.edges + 1
            } else {
                1
            };
        };
        self.count = self.predecessors(block).inspect(tally).count();
        self.sources = sources;
    }

    #[inline]
    fn take(&mut self, phi: InstId, block: BlockId, value: Value, from: BlockId) -> Check {
        let source = &mut self.sources[from.index()];
        if source.phi.replace(phi) != Some(phi) {
            (source.entries, source.value) = (0, value);
        }
        source.entries += 1;
        ensure!(
            source.target == Some(block) && source.entries <= source.edges,
            "this phi has an entry for an edge that does not exist"
        );
        ensure!(
            source.value == value,
            "this phi has two different values for one block"
        );
        Ok(())
    }
}

impl Walk<'_> {
    pub(super) fn phi(&mut self, phi: InstId) -> Check {
        let (f, block, ty) = (self.f, self.f.block_of(phi), self.f.op(phi).ty);
        match f.previous_inst(phi) {
            Some(previous) => {
                ensure!(
                    f.opcode(previous) == Opcode::Phi,
                    "phis must come first in their block"
                )
            }
            None => {
                self.scratch.edges.list(f.body);
                self.scratch.edges.count_into(block);
            }
        }
        ensure!(typing::is_member_type(ty), "a phi cannot have this type");
        ensure!(
            f.operands(phi).len() == 2 * self.scratch.edges.count,
            "a phi needs one entry for each edge into its block"
        );
        for &[value, from] in f.operands(phi).as_chunks().0 {
            let Some(from) = from.as_block() else {
                refuse!("each value of a phi goes with a block")
            };
            self.scratch.edges.take(phi, block, value, from)?;
            let found = match value.as_local() {
                Some(local) => {
                    let is_result_edge =
                        || f.terminator(from) == local && f.successors(from).next() == Some(block);
                    ensure!(
                        self.reaches_end(local, from) || is_result_edge(),
                        "this phi has a value that is not defined on every path to its edge"
                    );
                    f.op(local).ty
                }
                None => self.constant(value, phi, 0)?,
            };
            ensure!(found == ty, "the values of a phi must have its type");
        }
        Ok(())
    }
}
