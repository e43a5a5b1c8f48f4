//! Finds the blocks in which a variable may need a phi.
//!
//! The iterated dominance frontier of the definitions will do, and is nearly always small. Where it
//! is not, the blocks in which the variable is live may be few, and the joins among those do too.
//! The two searches take turns, with a limit that grows.

use std::rc::Rc;

use planish_analysis::Frontiers;
use planish_ir::{BlockId, Dominators, Editor, HashSet};

/// How many joins or edges are found before liveness is first tried, besides two for each
/// definition.
const FIRST_LIMIT: usize = 32;
/// By what factor the limit grows when both searches have hit it.
const LIMIT_GROWTH: usize = 4;

#[derive(Default)]
pub(super) struct JoinFinder {
    frontiers: Frontiers,
    /// The tree that `frontiers` was built for.
    indexed_tree: Option<Rc<Dominators>>,
    joins: Vec<BlockId>,
}

impl JoinFinder {
    /// All joins below `root` in the dominator tree that matter to `readers`, and perhaps others.
    pub(super) fn find(
        &mut self,
        f: &Editor,
        definitions: impl Iterator<Item = BlockId> + Clone,
        root: BlockId,
        readers: &[BlockId],
    ) -> &[BlockId] {
        let tree = f.dominator_tree();
        let is_up_to_date = self
            .indexed_tree
            .as_ref()
            .is_some_and(|indexed| Rc::ptr_eq(indexed, tree));
        if !is_up_to_date {
            self.frontiers.build(f, tree);
            self.indexed_tree = Some(tree.clone());
        }
        let mut limit = FIRST_LIMIT + 2 * definitions.clone().count();
        loop {
            if self
                .frontiers
                .iterated(tree, definitions.clone(), root, limit, &mut self.joins)
            {
                return &self.joins;
            }
            let defining_blocks = definitions.clone().collect();
            if let Some(mut live) = live_blocks(tree, &defining_blocks, readers, limit) {
                live.retain(|&block| tree.predecessors(block).len() > 1);
                self.joins = live;
                return &self.joins;
            }
            limit *= LIMIT_GROWTH;
        }
    }
}

/// The blocks at whose top the variable is live, unless it takes more than `max_edges` to find
/// them.
fn live_blocks(
    tree: &Dominators,
    definitions: &HashSet<BlockId>,
    readers: &[BlockId],
    max_edges: usize,
) -> Option<Vec<BlockId>> {
    let mut seen = HashSet::default();
    let mut live = Vec::new();
    for &reader in readers {
        if seen.insert(reader) {
            live.push(reader);
        }
    }
    let mut edges_left = max_edges;
    let mut next = 0;
    while let Some(&block) = live.get(next) {
        next += 1;
        let sources = tree.predecessors(block);
        edges_left = edges_left.checked_sub(sources.len())?;
        for &source in sources {
            if !definitions.contains(&source) && seen.insert(source) {
                live.push(source);
            }
        }
    }
    Some(live)
}
