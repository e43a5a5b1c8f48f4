//! Puts new instructions on an edge.

use std::iter::successors;

use planish_analysis::{EdgeLoad, EdgeOperation};
use planish_ir::{About, BlockId, Editor, EntitySet, HashMap, InstId, Md, MdKind, Position, Value};

use crate::motion::move_to;
use crate::notes_like;

/// Adds a copy of a load at the end of the edge's source, through `address`. If the source has
/// other successors, the caller must then hand the copy to an [`EdgeQueue`], or merge it with a
/// load that those run.
pub fn load_for_edge(f: &mut Editor, permit: EdgeLoad, address: Value) -> InstId {
    let mut change = About::PLACE;
    if permit.is_speculative {
        change |= About::EXECUTION;
    }
    let mut notes = notes_like(f, permit.load, change);
    notes.name = f.derived_name(f.notes(permit.load).name, format_args!(".pre"));
    // The group belongs to the very pointer that the load had.
    notes.attachments = f
        .module
        .with_attachment(notes.attachments, MdKind::INVARIANT_GROUP, None);
    if permit.is_speculative {
        notes.location = Md::NULL;
    }
    let at = Position::Before(f.terminator(permit.source));
    f.insert(at, f.op(permit.load), &[address], notes)
}

/// Adds a copy of an operation at the end of the edge's source. The operands must be those that it
/// has on that edge.
pub fn compute_on_edge(f: &mut Editor, permit: EdgeOperation, operands: &[Value]) -> InstId {
    let EdgeOperation { inst, source, .. } = permit;
    let mut notes = notes_like(f, inst, About::EXECUTION);
    notes.name = f.derived_name(f.notes(inst).name, format_args!(".pre"));
    let at = Position::Before(f.terminator(source));
    f.insert(at, f.op(inst), operands, notes)
}

/// Instructions that belong on edges, and wait at the end of the edges' sources.
///
/// Splitting an edge costs the dominator tree, so a pass queues all such instructions and then
/// splits the edges in one go. Until then it must not take a queued instruction to run where it
/// stands.
#[derive(Default)]
pub struct EdgeQueue {
    queued: Vec<Queued>,
    members: EntitySet<InstId>,
    first_in_block: HashMap<BlockId, InstId>,
}

struct Queued {
    /// Its source and its target.
    edge: (BlockId, BlockId),
    inst: InstId,
}

impl EdgeQueue {
    /// Queues the instructions from `first` up to the terminator for the edge to `target`.
    pub fn push(&mut self, f: &Editor, first: InstId, target: BlockId) {
        let source = f.block_of(first);
        let terminator = f.terminator(source);
        self.first_in_block.entry(source).or_insert(first);
        let rest = successors(Some(first), |&inst| f.next_inst(inst));
        for inst in rest.take_while(|&inst| inst != terminator) {
            self.members.insert(inst);
            self.queued.push(Queued {
                edge: (source, target),
                inst,
            });
        }
    }

    #[inline]
    pub fn contains(&self, inst: InstId) -> bool {
        self.members.contains(inst)
    }

    /// The first queued instruction of a block, or else its terminator. All before that runs on
    /// every way out of the block.
    pub fn common_end(&self, f: &Editor, block: BlockId) -> InstId {
        match self.first_in_block.get(&block) {
            Some(&first) => first,
            None => f.terminator(block),
        }
    }

    /// Gives each edge a block of its own, and moves its instructions there.
    pub fn commit(mut self, f: &mut Editor) {
        self.queued.sort_by_key(|queued| queued.edge);
        for same_edge in self
            .queued
            .chunk_by(|first, second| first.edge == second.edge)
        {
            let (source, target) = same_edge[0].edge;
            let name = f.derived_name(f.block(source).name, format_args!(".edge"));
            let middle = f.split_edge(source, target, name);
            let end = Position::Before(f.terminator(middle));
            for queued in same_edge {
                // It was made for this place, so its promises hold here.
                move_to(f, queued.inst, end, About::empty());
            }
        }
    }
}
