//! Decides where the moves of each edge are written, and which blocks need not be written at all.

use planish_ir::FunctionRef;

use crate::machine::{Exit, Function};
use crate::regalloc::{Allocation, Location, refill};
use crate::x86::frame::Frame;

/// An edge's moves go before the branch only if they are at most so many.
const MAX_MOVES_BEFORE_BRANCH: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Placement {
    /// It has none.
    Nowhere,
    /// Before the jump of a block that leads nowhere else.
    AtSource,
    /// Before a branch whose other edge they do no harm to.
    BeforeBranch,
    /// At the start of a block that nothing else leads to.
    AtTarget,
    OnItsOwn,
}

#[derive(Default)]
pub(super) struct EdgePlan {
    pub(super) placements: Vec<Placement>,
    /// Whether the placement is [`Placement::OnItsOwn`].
    pub(super) has_piece: Vec<bool>,
    /// For each block, whether it would do nothing but jump.
    pub(super) is_skipped: Vec<bool>,
    /// For each block, the first that is written on the way from it.
    forwards: Vec<usize>,
    /// For the header of a loop, whether there is no loop in it.
    pub(super) is_innermost: Vec<bool>,
}

pub(super) fn sets_up_frame(function: &Function, frame: &Frame, edge: usize) -> bool {
    let edge = &function.edges[edge];
    frame.is_frameless[edge.from] && !frame.is_frameless[edge.to]
}

impl EdgePlan {
    pub(super) fn make(
        &mut self,
        f: FunctionRef,
        function: &Function,
        allocation: &Allocation,
        frame: &Frame,
        is_optimizing: bool,
    ) {
        self.placements.clear();
        self.has_piece.clear();
        for edge in 0..function.edges.len() {
            let placement = place(function, allocation, frame, edge);
            self.placements.push(placement);
            self.has_piece.push(placement == Placement::OnItsOwn);
        }
        refill(&mut self.is_skipped, function.blocks.len(), false);
        self.forwards.clear();
        self.forwards.extend(0..function.blocks.len());
        if !is_optimizing {
            return;
        }
        refill(&mut self.is_innermost, function.blocks.len(), true);
        for (position, block) in function.blocks.iter().enumerate().skip(1).rev() {
            if function.is_loop_header(position) {
                let mut inside = block.innermost_loop.range().skip(1);
                self.is_innermost[position] = !inside.any(|it| function.is_loop_header(it));
            }
            // Every cycle has an edge that goes back, so some block of it is written.
            let is_plain = |&edge: &usize| {
                self.placements[edge] != Placement::AtTarget && function.edges[edge].from < position
            };
            let only_jumps = block.exit == Exit::Jump
                && block.insts.len() == 1
                && self.placements[block.edges.start()] == Placement::Nowhere
                && allocation.edits_in(block.insts).is_empty();
            if only_jumps
                && f.block(block.source).address.is_none()
                && function.edges_into(position).iter().all(is_plain)
            {
                self.is_skipped[position] = true;
                self.forwards[position] = self.target(function, block.edges.start());
            }
        }
    }

    /// The block that is written where an edge leads.
    #[inline]
    pub(super) fn target(&self, function: &Function, edge: usize) -> usize {
        self.forwards[function.edges[edge].to]
    }
}

fn place(function: &Function, allocation: &Allocation, frame: &Frame, index: usize) -> Placement {
    let edge = &function.edges[index];
    let source = &function.blocks[edge.from];
    let moves = allocation.moves_on(index);
    let has_prologue = sets_up_frame(function, frame, index);
    if moves.is_empty() && !has_prologue {
        return Placement::Nowhere;
    }
    if source.exit == Exit::Jump && !edge.unwinds {
        return Placement::AtSource;
    }
    if function.edges_into(edge.to).len() == 1 {
        return Placement::AtTarget;
    }
    // If both edges did this, one could overwrite what the other has moved.
    let other = &function.edges[source.edges.end() - 1 - (index - source.edges.start())];
    let is_chosen = edge.frequency > other.frequency
        || (edge.frequency == other.frequency && edge.to > other.to);
    let occupied = allocation.occupied_at_exit[edge.from];
    let is_harmless =
        |to| matches!(to, Location::Register(register) if !occupied.contains(register));
    let can_go_first = source.exit == Exit::Branch
        && !has_prologue
        && moves.len() <= MAX_MOVES_BEFORE_BRANCH
        && moves.iter().all(|step| is_harmless(step.to));
    if is_chosen && can_go_first {
        Placement::BeforeBranch
    } else {
        Placement::OnItsOwn
    }
}
