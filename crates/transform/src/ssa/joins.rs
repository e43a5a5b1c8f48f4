//! Finds the blocks in which a variable may need a phi.
//!
//! The iterated frontier of the definitions will do, and is nearly always small. Where it is not,
//! the blocks in which the variable is live may be few, and the joins among those do too. The two
//! searches take turns, with a limit that grows.

use std::rc::Rc;

use planish_analysis::Frontiers;
use planish_ir::{BlockId, Dominators, Editor, HashSet};

/// How many joins or edges are found before liveness is first tried.
const FIRST_LIMIT: usize = 32;

#[derive(Default)]
pub(super) struct JoinFinder {
    /// The tree that `frontiers` was built for.
    indexed: Option<Rc<Dominators>>,
    frontiers: Frontiers,
    joins: Vec<BlockId>,
}

impl JoinFinder {
    /// All joins below `within` that matter to `readers`, and perhaps others.
    pub(super) fn find(
        &mut self,
        f: &Editor,
        definitions: impl Iterator<Item = BlockId> + Clone,
        within: BlockId,
        readers: &[BlockId],
    ) -> &[BlockId] {
        let tree = f.dominator_tree();
        if !self
            .indexed
            .as_ref()
            .is_some_and(|indexed| Rc::ptr_eq(indexed, tree))
        {
            self.frontiers.build(f, tree);
            self.indexed = Some(f.dominators());
        }
        let mut limit = FIRST_LIMIT + 2 * definitions.size_hint().1.unwrap_or(0);
        while !self
            .frontiers
            .iterated(tree, definitions.clone(), within, limit, &mut self.joins)
        {
            if let Some(live) = live_blocks(tree, &definitions.clone().collect(), readers, limit) {
                self.joins = live;
                self.joins
                    .retain(|&block| tree.predecessors(block).len() > 1);
                break;
            }
            limit *= 4;
        }
        &self.joins
    }
}

/// The blocks at whose top the variable is live, unless it takes more than `limit` edges to find
/// them.
fn live_blocks(
    tree: &Dominators,
    definitions: &HashSet<BlockId>,
    readers: &[BlockId],
    mut limit: usize,
) -> Option<Vec<BlockId>> {
    let (mut seen, mut next) = (HashSet::default(), 0);
    let mut live: Vec<_> = readers
        .iter()
        .copied()
        .filter(|&block| seen.insert(block))
        .collect();
    while let Some(&block) = live.get(next) {
        let sources = tree.predecessors(block);
        (limit, next) = (limit.checked_sub(sources.len())?, next + 1);
        live.extend(
            sources
                .iter()
                .filter(|&source| !definitions.contains(source) && seen.insert(*source)),
        );
    }
    Some(live)
}
