//! Writes the code of a function whose registers are allocated.
//!
//! | File | Writes |
//! |---|---|
//! | `edges` | Nothing: it decides where the moves of each edge go |
//! | `exits` | Branches, switches and jump tables |
//! | `insts` | Ordinary instructions, and the allocator's moves |
//! | `pseudos` | Calls, and what else takes several instructions |
//! | `asm` | Inline assembly |
//! | `prologue` | The setting up and the taking down of the frame, with the rules to unwind it |

mod asm;
mod edges;
mod exits;
mod insts;
mod prologue;
mod pseudos;

use planish_ir::{Align, Attr, Code, FunctionRef, HashMap};

use self::edges::{EdgePlan, Placement};
use self::prologue::Unwinding;
use super::Context;
use super::asm::inline::Statement;
use super::encode::X86Branches;
use super::frame::Frame;
use super::select::Selection;
use crate::buffer::{Buffer, Label, Mark};
use crate::code::{At, CodeRelocation, FrameRule, FunctionCode, Invoke};
use crate::debug::{Detail, Source};
use crate::layout::{Layout, Piece};
use crate::machine::{Exit, Function, Span, Traits};
use crate::regalloc::Allocation;

/// A loop is aligned if it is guessed to run at least so often for each call of the function.
const ALIGNED_LOOP_FREQUENCY: f32 = 2.0;

/// A call whose exceptions take an edge.
struct InvokeMarks {
    start: Mark,
    end: Mark,
    edge: usize,
}

/// The lists that are kept from one function to the next.
#[derive(Default)]
pub(crate) struct Memory {
    buffer: Buffer<X86Branches>,
    layout: Layout,
    plan: EdgePlan,
    /// For each instruction of the block, and for its end, whether the flags hold something.
    needs_flags: Vec<bool>,
    relocations: Vec<(Mark, CodeRelocation)>,
    frame_rules: Vec<(Mark, FrameRule)>,
    invokes: Vec<InvokeMarks>,
    /// Each has its label, and its edges.
    tables: Vec<(Label, Vec<usize>)>,
    /// Only for a function with debug info.
    source_marks: Vec<(Mark, Source)>,
    sources: Vec<At<Source>>,
}

impl Memory {
    /// What each part of the last function's code was written for.
    pub(super) fn sources(&mut self) -> &[At<Source>] {
        self.sources.clear();
        self.sources
            .extend(self.source_marks.drain(..).map(|(mark, what)| At {
                offset: self.buffer.offset(mark),
                what,
            }));
        &self.sources
    }
}

struct Emitter<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    allocation: &'a Allocation,
    frame: &'a Frame,
    statements: &'a [Statement],
    memory: &'a mut Memory,
    /// By [`planish_ir::Block::address`].
    block_labels: HashMap<u32, Label>,
    /// The label of what is written next.
    next: Option<Label>,
    unwinding: Unwinding,
    clears_upper_halves: bool,
    /// The last call was an invoke, so the next may share its entry in the table.
    may_extend_invoke: bool,
}

pub(crate) fn emit(
    f: FunctionRef,
    context: &Context,
    function: &Function,
    allocation: &Allocation,
    frame: &Frame,
    mut selection: Selection,
    memory: &mut Memory,
) -> FunctionCode {
    let statements = std::mem::take(&mut selection.statements);
    memory
        .buffer
        .reset(function.blocks.len() + function.edges.len());
    memory.relocations.clear();
    memory.frame_rules.clear();
    memory.invokes.clear();
    memory.source_marks.clear();
    memory
        .plan
        .make(f, function, allocation, frame, context.is_optimizing);
    let plan = &memory.plan;
    if context.is_optimizing && function.blocks.len() > 1 {
        memory
            .layout
            .optimize(function, &plan.has_piece, &plan.is_skipped, |edge| {
                plan.target(function, edge)
            });
    } else {
        memory.layout.keep_order(function, &plan.has_piece);
    }
    let mut emitter = Emitter {
        context,
        function,
        allocation,
        frame,
        statements: &statements,
        memory,
        block_labels: HashMap::default(),
        next: None,
        unwinding: Unwinding::Frameless,
        clears_upper_halves: selection.frame.uses_wide_vectors && frame.saved_vectors.is_empty(),
        may_extend_invoke: false,
    };
    emitter.label_addressed_blocks(f);
    let is_for_speed = context.is_optimizing
        && !f
            .attrs()
            .has_any(&[Attr::OptSize, Attr::MinSize, Attr::Cold]);
    emitter.write_pieces(is_for_speed);
    let instructions_end = emitter.memory.buffer.mark();
    emitter.write_tables();
    emitter.finish(f, selection, instructions_end)
}

impl Emitter<'_> {
    fn label(&self, piece: Piece) -> Label {
        match piece {
            Piece::Block(block) => Label(block),
            Piece::Edge(edge) => Label(self.function.blocks.len() + edge),
        }
    }

    /// Where to jump, to take an edge.
    fn label_of_edge(&self, edge: usize) -> Label {
        if self.memory.plan.has_piece[edge] {
            self.label(Piece::Edge(edge))
        } else {
            Label(self.memory.plan.target(self.function, edge))
        }
    }

    /// The address of a block is that of the edge from the function's only `indirectbr`.
    fn label_addressed_blocks(&mut self, f: FunctionRef) {
        let function = self.function;
        for (position, block) in function.blocks.iter().enumerate() {
            let Some(slot) = f.block(block.source).address else {
                continue;
            };
            let is_indirect =
                |&&edge: &&usize| function.blocks[function.edges[edge].from].exit == Exit::Indirect;
            let edge = function.edges_into(position).iter().find(is_indirect);
            let label = edge.map_or(Label(position), |&edge| self.label_of_edge(edge));
            self.block_labels.insert(slot, label);
        }
    }

    fn block_of(&self, piece: Piece) -> usize {
        match piece {
            Piece::Block(block) => block,
            Piece::Edge(edge) => self.function.edges[edge].from,
        }
    }

    /// For the code that is written next.
    #[inline]
    fn note_source(&mut self, source: Source) {
        let marks = &mut self.memory.source_marks;
        if self.context.debug_detail == Detail::Nothing {
            return;
        }
        let is_repeated = matches!(source, Source::Inst(_))
            && marks.last().is_some_and(|&(_, last)| last == source);
        if !is_repeated {
            marks.push((self.memory.buffer.mark(), source));
        }
    }

    fn write_pieces(&mut self, aligns_loops: bool) {
        let pieces = std::mem::take(&mut self.memory.layout.pieces);
        // The position of the last piece of the loop that is being written, and a label after it.
        let mut loop_end = None;
        for (position, &piece) in pieces.iter().enumerate() {
            if aligns_loops
                && loop_end.is_none()
                && let Some(length) = self.hot_loop_length(&pieces[position..])
            {
                let end = self.memory.buffer.new_label();
                self.memory.buffer.align_loop(end);
                loop_end = Some((position + length - 1, end));
            }
            self.next = pieces.get(position + 1).map(|&next| self.label(next));
            self.memory.buffer.bind(self.label(piece));
            self.note_source(Source::Block(self.block_of(piece)));
            match piece {
                Piece::Block(block) => self.write_block(block),
                Piece::Edge(edge) => {
                    let insts = self.function.blocks[self.block_of(piece)].insts;
                    self.note_source(Source::Inst(self.function.insts[insts.end() - 1].source));
                    self.start_piece(self.block_of(piece));
                    self.write_edge(edge);
                    self.jump_to_block(self.memory.plan.target(self.function, edge));
                }
            }
            if let Some((_, end)) = loop_end.take_if(|(last, _)| *last == position) {
                self.memory.buffer.bind(end);
            }
        }
        self.memory.layout.pieces = pieces;
    }

    /// How many of the first pieces make the likely path round an innermost loop, if any do.
    fn hot_loop_length(&self, pieces: &[Piece]) -> Option<usize> {
        let blocks = &self.function.blocks;
        let first = &blocks[self.block_of(pieces[0])];
        let own = first.innermost_loop;
        if own.is_empty()
            || first.frequency < ALIGNED_LOOP_FREQUENCY
            || !self.memory.plan.is_innermost[own.start()]
        {
            return None;
        }
        let start = self.label(pieces[0]);
        let is_inside = |piece: &&Piece| own.range().contains(&self.block_of(**piece));
        let leads_to_start = |piece: &Piece| match *piece {
            Piece::Block(block) => blocks[block]
                .edges
                .range()
                .any(|edge| self.label_of_edge(edge) == start),
            Piece::Edge(edge) => Label(self.memory.plan.target(self.function, edge)) == start,
        };
        let last = pieces
            .iter()
            .take(64)
            .take_while(is_inside)
            .position(leads_to_start)?;
        Some(last + 1)
    }

    fn write_block(&mut self, block: usize) {
        match *self.function.edges_into(block) {
            [] if self.frame.is_frameless[block] => {}
            [] => self.write_prologue(),
            [edge] if self.memory.plan.placements[edge] == Placement::AtTarget => {
                self.start_piece(self.function.edges[edge].from);
                self.write_edge(edge);
            }
            _ => self.start_piece(block),
        }
        self.write_body(block);
    }

    /// The instructions of a block, and its exit.
    fn write_body(&mut self, block: usize) {
        let insts = self.function.blocks[block].insts;
        self.find_needed_flags(insts);
        let mut edits = self.allocation.edits_in(insts);
        for (index, position) in insts.range().enumerate() {
            // The first only receives the parameters.
            if position > 0 {
                self.note_source(Source::Inst(self.function.insts[position].source));
            }
            while let [edit, rest @ ..] = edits
                && edit.before == position
            {
                self.write_move(&edit.step, self.memory.needs_flags[index]);
                edits = rest;
            }
            let inst = &self.function.insts[position];
            if inst.has(Traits::CALL | Traits::INVOKE) {
                self.write_call(inst, block);
            } else {
                self.write_inst(*inst, self.memory.needs_flags[index + 1]);
            }
        }
        self.write_exit(block);
    }

    fn find_needed_flags(&mut self, insts: Span) {
        let needs = &mut self.memory.needs_flags;
        needs.resize(insts.len() + 1, false);
        needs[insts.len()] = false;
        for (index, inst) in self.function.insts[insts].iter().enumerate().rev() {
            needs[index] = inst.needs_flags(needs[index + 1]);
        }
    }

    /// The moves of an edge, after the prologue if that belongs there.
    fn write_edge(&mut self, edge: usize) {
        if edges::sets_up_frame(self.function, self.frame, edge) {
            self.write_prologue();
        }
        let keeps_flags = self.memory.plan.placements[edge] == Placement::BeforeBranch;
        for step in self.allocation.moves_on(edge) {
            self.write_move(step, keeps_flags);
        }
    }

    fn finish(self, f: FunctionRef, selection: Selection, instructions_end: Mark) -> FunctionCode {
        let bytes = self.memory.buffer.finish();
        let Memory {
            buffer,
            relocations,
            frame_rules,
            invokes,
            ..
        } = &*self.memory;
        let mut exceptions = selection.exceptions;
        exceptions
            .invokes
            .extend(invokes.iter().map(|invoke| Invoke {
                start: buffer.offset(invoke.start),
                end: buffer.offset(invoke.end),
                landing_pad: buffer.offset_of(self.label_of_edge(invoke.edge)),
                clauses: selection.clauses_of_pad[&self.function.edges[invoke.edge].to],
            }));
        let is_small = f.attrs().has_any(&[Attr::OptSize, Attr::MinSize]);
        let align_log2 = if buffer.needs_line_alignment {
            6
        } else if is_small {
            1
        } else {
            4
        };
        FunctionCode {
            id: f.id,
            bytes,
            instructions_end: buffer.offset(instructions_end),
            align: Align::from_log2(align_log2)
                .max(f.module.global(f.id).align.unwrap_or(Align::ONE)),
            relocations: relocations
                .iter()
                .map(|&(mark, it)| CodeRelocation {
                    offset: buffer.offset(mark),
                    ..it
                })
                .collect(),
            constants: self.function.pool.clone(),
            frame_rules: frame_rules
                .iter()
                .map(|&(mark, what)| At {
                    offset: buffer.offset(mark),
                    what,
                })
                .collect(),
            exceptions,
            block_addresses: self
                .block_labels
                .iter()
                .map(|(&slot, &label)| (slot, buffer.offset_of(label)))
                .collect(),
            debug_info: None,
        }
    }
}
