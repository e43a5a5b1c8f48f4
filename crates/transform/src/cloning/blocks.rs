//! Gives some predecessors of a block their own copy of it.

use planish_ir::{BlockId, Code, Editor, InstId, Opcode, Position, Value};
use smallvec::SmallVec;

use super::Copier;
use crate::ssa::Ssa;

#[derive(Clone, Copy)]
struct Pair {
    original: InstId,
    copy: InstId,
}

/// Copies of single blocks, whose values the rest of the function does not know of yet.
#[derive(Default)]
pub struct Copies {
    pairs: Vec<Pair>,
}

impl Copies {
    /// Gives `sources` their own copy of a block. With a `target`, the copy ends in a jump to that,
    /// and the block must not head a cycle.
    pub fn copy_block(
        &mut self,
        f: &mut Editor,
        block: BlockId,
        sources: &[BlockId],
        target: Option<BlockId>,
    ) -> BlockId {
        let name = f.derived_name(f.block(block).name, format_args!(".copy"));
        let own = f.add_block(sources[sources.len() - 1], name);
        let at = Position::End(own);
        let end = f.terminator(block);
        let mut copier = Copier::default();
        let insts: SmallVec<[InstId; 16]> =
            f.insts(block).take_while(|&inst| inst != end).collect();
        for original in insts {
            let copy = if f.opcode(original) == Opcode::Phi {
                let entries = f
                    .incoming(original)
                    .iter()
                    .filter(|(_, source)| sources.contains(source));
                let operands: SmallVec<[Value; 8]> = entries
                    .flat_map(|(value, from)| [value, from.into()])
                    .collect();
                copier.copy_with(f, original, at, &operands)
            } else if target.is_some() {
                // A path takes either this copy or the block, and what follows names the same
                // scopes.
                copier.copy_with(f, original, at, &copier.operands(f, original))
            } else {
                copier.copy(f, original, at)
            };
            self.pairs.push(Pair { original, copy });
        }
        match target {
            Some(target) => f.add_branch(own, target, f.place_of(end)),
            None => copier.copy(f, end, at),
        };

        let successors: SmallVec<[BlockId; 4]> = f.successors(own).collect();
        for next in successors {
            f.set_back_edge_id(own, next, f.back_edge_id(block, next));
            for phi in f.copy_phis(next) {
                let value = f
                    .incoming(phi)
                    .value_for(block)
                    .expect("an entry for each edge");
                f.add_incoming(phi, copier.get(value), own);
            }
        }
        for &source in sources {
            f.retarget(source, block, own);
        }
        f.retain_incoming(block, |source| !sources.contains(&source));
        own
    }

    /// Points each use of a copied value at whichever copy ran last.
    pub fn repair(mut self, f: &mut Editor, ssa: &mut Ssa) {
        self.pairs.sort_by_key(|pair| pair.original);
        for pairs in self
            .pairs
            .chunk_by(|first, second| first.original == second.original)
        {
            let original = pairs[0].original;
            if f.use_count(original) > 0 {
                let copies: SmallVec<[InstId; 4]> = pairs.iter().map(|pair| pair.copy).collect();
                ssa.merge_copies(f, original, &copies);
            }
        }
        ssa.finish(f, |_, _, _| {});
        self.erase_dead(f);
    }

    /// Is enough in place of [`Copies::repair`] if no copied value is used beyond its block.
    pub fn erase_dead(self, f: &mut Editor) {
        for Pair { original, copy } in self.pairs.into_iter().rev() {
            f.erase_if_dead(original.into());
            f.erase_if_dead(copy.into());
        }
    }
}
