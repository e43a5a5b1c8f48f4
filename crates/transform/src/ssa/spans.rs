//! Which definition of a variable reaches each block.
//!
//! A definition reaches the blocks that it dominates, unless a deeper one does. Those blocks are a
//! range in the preorder of the dominator tree. Here the nested ranges are flattened into a sorted
//! list of spans, in which a block is found by binary search.
//!
//! ```text
//! positions     0 1 2 3 4 5
//! x = 1           [-------]
//! x = 2               [-]         0: undef, 1: x = 1, 3: x = 2, 5: x = 1
//! ```

use std::ops::Range;

use planish_ir::{BlockId, Dominators, Editor, Value};

/// The values of a variable at the two ends of a block.
#[derive(Clone, Copy)]
pub(super) struct BlockValues {
    pub(super) at_top: Value,
    pub(super) at_bottom: Value,
}

/// The blocks from a position in preorder up to the next span.
#[derive(Clone, Copy)]
struct Span {
    start: u32,
    /// The values in the first block. The others have its last value throughout.
    first_block: BlockValues,
}

impl Span {
    fn uniform(start: u32, value: Value) -> Span {
        Span {
            start,
            first_block: BlockValues {
                at_top: value,
                at_bottom: value,
            },
        }
    }
}

/// A value that a block gives the variable.
struct Definition {
    subtree: Range<u32>,
    /// Whether the value holds from the top of the block on, and not just at its bottom.
    is_phi: bool,
    value: Value,
}

/// A subtree that has a definition at its root, and whose end has not been reached yet.
struct OpenSubtree {
    end: u32,
    /// The value that holds again after it.
    outer_value: Value,
}

/// The spans of all variables of a batch.
#[derive(Default)]
pub(super) struct Spans {
    spans: Vec<Span>,
    /// Those of the variable that is being added.
    listed: Vec<Definition>,
    /// The innermost is last.
    open: Vec<OpenSubtree>,
}

impl Spans {
    pub(super) fn clear(&mut self) {
        self.spans.clear();
    }

    /// Adds the span of a variable that gets a value only in the entry block.
    pub(super) fn add_single(&mut self, at_top: Value, at_bottom: Value) -> Range<usize> {
        let index = self.spans.len();
        self.spans.push(Span {
            start: 0,
            first_block: BlockValues { at_top, at_bottom },
        });
        index..index + 1
    }

    pub(super) fn list_definition(&mut self, tree: &Dominators, block: BlockId, value: Value) {
        self.listed.push(Definition {
            subtree: tree.subtree(block),
            is_phi: false,
            value,
        });
    }

    pub(super) fn list_phi(&mut self, tree: &Dominators, block: BlockId, value: Value) {
        self.listed.push(Definition {
            subtree: tree.subtree(block),
            is_phi: true,
            value,
        });
    }

    /// Adds the spans of a variable that has the listed definitions. Of spans with the same start,
    /// the last counts.
    pub(super) fn add_for_listed(&mut self, undefined: Value) -> Range<usize> {
        let Spans {
            spans,
            listed,
            open,
        } = self;
        // The phi of a block comes before its other definition.
        listed.sort_unstable_by_key(|definition| (definition.subtree.start, !definition.is_phi));
        let first_span = spans.len();
        spans.push(Span::uniform(0, undefined));
        let mut current = undefined;
        for in_block in listed.chunk_by(|first, second| first.subtree == second.subtree) {
            let first = &in_block[0];
            let last = &in_block[in_block.len() - 1];
            while let Some(closed) = open.pop_if(|subtree| subtree.end <= first.subtree.start) {
                spans.push(Span::uniform(closed.end, closed.outer_value));
                current = closed.outer_value;
            }
            open.push(OpenSubtree {
                end: first.subtree.end,
                outer_value: current,
            });
            spans.push(Span {
                start: first.subtree.start,
                first_block: BlockValues {
                    at_top: if first.is_phi { first.value } else { current },
                    at_bottom: last.value,
                },
            });
            current = last.value;
        }
        while let Some(closed) = open.pop() {
            spans.push(Span::uniform(closed.end, closed.outer_value));
        }
        listed.clear();
        first_span..spans.len()
    }

    /// The values in a block of the variable that has these spans. There may be none if the block
    /// cannot be reached.
    #[inline]
    pub(super) fn values_in(
        &self,
        f: &Editor,
        spans: Range<usize>,
        block: BlockId,
    ) -> Option<BlockValues> {
        let (span, is_first_block) = match &self.spans[spans] {
            // This case needs no dominator tree.
            [only] => (only, block == f.entry()),
            spans => {
                let tree = f.dominator_tree();
                if !tree.is_reachable(block) {
                    return None;
                }
                let position = tree.subtree(block).start;
                let span = &spans[spans.partition_point(|span| span.start <= position) - 1];
                (span, span.start == position)
            }
        };
        let mut values = span.first_block;
        if !is_first_block {
            values.at_top = values.at_bottom;
        }
        Some(values)
    }
}
