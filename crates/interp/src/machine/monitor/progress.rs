//! Finds loops that never end, and holds them to `mustprogress` and `willreturn`.
//!
//! A run is endless if it comes back to a state that it has had, with nothing seen from outside in
//! between. Its state is marked at back edges, each time after twice as many (Brent, 1980). An
//! object is copied when it is first written after a mark.

use planish_ir::{Attr, BlockId, Code, Dominators, EntitySet, FunctionRef, HashMap, MdKind};

use crate::lane::Lane;
use crate::machine::Machine;
use crate::machine::compile::Edge;
use crate::machine::execute::Scope;
use crate::memory::{Cell, Life, ObjectId};
use crate::stop::{Flow, Stop, stop, undefined};

/// Most loops end before they are worth a mark.
const FIRST_MARK: u64 = 4;

#[derive(Default)]
pub(super) struct Progress {
    back_edges: u64,
    /// The count of back edges at the last mark.
    marked_at: u64,
    /// If the marked frame has ended: its depth. The next back edge of an older frame is marked.
    lost_depth: Option<usize>,
    mark: Option<Mark>,
}

struct Mark {
    depth: usize,
    step: usize,
    registers: Vec<Lane>,
    slot_count: usize,
    /// Objects from this one on are newer than the mark. They are slots of calls that have ended.
    first_new_object: ObjectId,
    /// As they were at the mark.
    written_objects: HashMap<ObjectId, (Life, Vec<Cell>)>,
    /// The blocks that the frame has been in since.
    blocks: EntitySet<BlockId>,
}

impl Machine<'_> {
    /// Takes note of a branch that has just been taken.
    pub(in crate::machine) fn observe_edge(
        &mut self,
        scope: Scope,
        edge: &Edge,
        from_step: usize,
    ) -> Flow<()> {
        let (depth, progress) = (self.frames.len() - 1, &mut self.monitor.progress);
        if let Some(mark) = progress.mark.as_mut().filter(|mark| mark.depth == depth) {
            mark.blocks.insert(edge.block);
        }
        if edge.step > from_step {
            return Ok(());
        }
        progress.back_edges += 1;
        let registers = &self.registers[scope.base..][..scope.code.register_count];
        let is_unchanged = |(&id, (life, cells)): (&ObjectId, &(Life, Vec<Cell>))| {
            self.memory[id].life == *life && self.memory[id].cells == *cells
        };
        if let Some(mark) = &progress.mark
            && (mark.depth, mark.step, mark.slot_count) == (depth, edge.step, self.slots.len())
            && mark.registers == registers
            && mark.written_objects.iter().all(is_unchanged)
        {
            let blocks = mark.blocks.clone();
            return self.loop_for_ever(scope.code.function, &blocks);
        }
        let is_due = progress.back_edges >= FIRST_MARK.max(2 * progress.marked_at);
        if is_due || progress.lost_depth.is_some_and(|lost| depth < lost) {
            if is_due {
                progress.marked_at = progress.back_edges;
            }
            progress.lost_depth = None;
            progress.mark = Some(Mark {
                depth,
                step: edge.step,
                registers: registers.to_vec(),
                slot_count: self.slots.len(),
                first_new_object: self.memory.next_id(),
                written_objects: HashMap::default(),
                blocks: EntitySet::new(),
            });
        }
        Ok(())
    }

    /// Is called before an object changes.
    pub(crate) fn keep_for_progress(&mut self, id: ObjectId) {
        if let Some(mark) = self
            .monitor
            .progress
            .mark
            .as_mut()
            .filter(|mark| id < mark.first_new_object)
        {
            let object = &self.memory[id];
            mark.written_objects
                .entry(id)
                .or_insert_with(|| (object.life, object.cells.clone()));
        }
    }

    /// Notes that something has happened that can be seen from outside, or that the mark does not
    /// cover.
    pub(crate) fn note_progress(&mut self) {
        self.monitor.progress.mark = None;
    }

    pub(super) fn end_progress(&mut self) {
        let (depth, progress) = (self.frames.len() - 1, &mut self.monitor.progress);
        if progress.mark.take_if(|mark| mark.depth == depth).is_some() {
            progress.lost_depth = Some(depth);
        }
    }

    /// Ends a run that will never leave these blocks.
    fn loop_for_ever(&self, f: FunctionRef, blocks: &EntitySet<BlockId>) -> Flow<()> {
        if self.is_promised(Attr::WillReturn) {
            return undefined("a willreturn function loops for ever");
        }
        if f.attrs().has(Attr::MustProgress) {
            return undefined("a mustprogress function loops for ever");
        }
        let dominators = Dominators::new(f.body);
        for &header in dominators.order() {
            let latches = dominators.predecessors(header).iter().copied();
            let latches: Vec<_> = latches
                .filter(|&latch| dominators.dominates(header, latch))
                .collect();
            let promises = |latch: &BlockId| promises_progress(f, &dominators, *latch, header);
            // In doubt are a loop whose latches disagree, and one that is stuck in an inner loop.
            let is_bound = if self.is_strict() {
                latches.iter().any(promises)
            } else {
                !latches.is_empty() && latches.iter().all(promises) && blocks.contains(header)
            };
            if is_bound && loop_contains(&dominators, header, latches, blocks) {
                return undefined("a mustprogress loop goes on for ever");
            }
        }
        stop(Stop::Endless)
    }
}

/// Whether the latch's branch has `llvm.loop.mustprogress` for this header. If the branch closes
/// two loops, its metadata is that of the inner one.
fn promises_progress(
    f: FunctionRef,
    dominators: &Dominators,
    latch: BlockId,
    header: BlockId,
) -> bool {
    let module = f.module;
    let is_inner_header = |other: BlockId| {
        other != header && dominators.dominates(other, latch) && dominators.dominates(header, other)
    };
    let is_promise = |&property: &_| {
        let name = module
            .tuple_operands(property)
            .first()
            .and_then(|&name| module.as_md_text(name));
        name == Some(b"llvm.loop.mustprogress")
    };
    let id = f.attachment(f.terminator(latch), MdKind::LOOP);
    id.is_some_and(|id| module.tuple_operands(id).iter().any(is_promise))
        && !f.successors(latch).any(is_inner_header)
}

/// Whether all of `blocks` are in the natural loop with this header and these latches.
fn loop_contains(
    dominators: &Dominators,
    header: BlockId,
    mut pending: Vec<BlockId>,
    blocks: &EntitySet<BlockId>,
) -> bool {
    let mut body = EntitySet::new();
    body.insert(header);
    while let Some(block) = pending.pop() {
        if dominators.is_reachable(block) && body.insert(block) {
            pending.extend(dominators.predecessors(block));
        }
    }
    blocks.iter().all(|block| body.contains(block))
}
