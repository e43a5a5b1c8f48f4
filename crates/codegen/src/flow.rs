//! Orders the blocks of a function, and estimates how often each block and each edge runs.
//!
//! Branch weights are believed. Without them, paths that end badly are cold, loops go on, and
//! things are seldom equal (after Ball and Larus, 1993). Linear in the number of edges.

use planish_analysis::{LoopForest, LoopIndex};
use planish_ir::{
    Attr, BlockId, Code, EntityRef, FloatPredicate, FunctionRef, IntPredicate, Opcode, Value, View,
};
use planish_transform::BranchWeights;

use crate::machine::{Block, Edge, Exit, Function, Span};

/// Loops that are nested deeper count as part of those around them.
const MAX_LOOP_DEPTH: u32 = 12;
/// The most trips that a loop is guessed to make.
const MAX_TRIPS: f32 = 64.0;
const LEAST_FREQUENCY: f32 = 1e-12;

/// The weights of edges, beside 1 for one of which nothing is known.
const LEAVES_LOOP: f32 = 1.0 / 24.0;
const LEADS_TO_COLD_CALL: f32 = 1.0 / 16.0;
const ENDS_BADLY: f32 = 1.0 / 4096.0;
const IS_EQUAL: f32 = 0.6;

const UNREACHED: usize = usize::MAX;

/// The way from the blocks of the IR to those of the machine function.
#[derive(Default)]
pub(crate) struct Flow {
    positions: Vec<usize>,
    /// For each block, the last edge that was made to it.
    last_edge: Vec<usize>,
    /// For each block, the weight of an edge to it.
    appeal: Vec<f32>,
    pending: Vec<(BlockId, usize)>,
}

impl Flow {
    /// `None` if no path reaches the block.
    #[inline]
    pub(crate) fn position(&self, block: BlockId) -> Option<usize> {
        let position = self.positions[block.index()];
        (position != UNREACHED).then_some(position)
    }

    /// Makes the blocks and edges of `function`. Without `loops`, all frequencies are one.
    pub(crate) fn build(
        &mut self,
        f: FunctionRef,
        loops: Option<&LoopForest>,
        function: &mut Function,
    ) {
        self.positions.clear();
        self.positions.resize(f.block_count(), UNREACHED);
        match loops {
            Some(forest) => order_by_loops(forest, function),
            None => self.order_depth_first(f, function),
        }
        for (position, block) in function.blocks.iter().enumerate() {
            self.positions[block.source.index()] = position;
        }
        self.add_edges(f, function);
        list_predecessors(function);
        if loops.is_some() {
            self.weigh_edges(f, function);
            propagate_frequencies(function);
        }
    }

    /// Reverse post-order. Later successors are visited first, so that earlier ones come first.
    fn order_depth_first(&mut self, f: FunctionRef, function: &mut Function) {
        let operands = |block| f.operands(f.terminator(block));
        self.positions[f.entry().index()] = 0;
        self.pending.push((f.entry(), operands(f.entry()).len()));
        while let Some((block, unvisited)) = self.pending.last_mut() {
            if *unvisited == 0 {
                function.blocks.push(new_block(*block, Span::default()));
                self.pending.pop();
                continue;
            }
            *unvisited -= 1;
            if let Some(next) = operands(*block)[*unvisited].as_block()
                && self.positions[next.index()] == UNREACHED
            {
                self.positions[next.index()] = 0;
                self.pending.push((next, operands(next).len()));
            }
        }
        function.blocks.reverse();
    }

    fn add_edges(&mut self, f: FunctionRef, function: &mut Function) {
        self.last_edge.clear();
        self.last_edge.resize(function.blocks.len(), UNREACHED);
        for (from, block) in function.blocks.iter_mut().enumerate() {
            let start = function.edges.len();
            let is_invoke = f.opcode(f.terminator(block.source)) == Opcode::Invoke;
            for target in f.successors(block.source) {
                let to = self.positions[target.index()];
                if (start..function.edges.len()).contains(&self.last_edge[to]) {
                    continue;
                }
                self.last_edge[to] = function.edges.len();
                function.edges.push(Edge {
                    from,
                    to,
                    frequency: 1.0,
                    arguments: Span::default(),
                    unwinds: is_invoke && function.edges.len() > start,
                });
            }
            block.edges = Span::new(start..function.edges.len());
        }
    }

    /// The edge that joins a block to the one that was last looked from, or into.
    #[inline]
    pub(crate) fn edge_of(&self, block: BlockId) -> Option<usize> {
        Some(self.last_edge[self.position(block)?])
    }

    pub(crate) fn look_from(&mut self, function: &Function, block: usize) {
        for edge in function.blocks[block].edges.range() {
            self.last_edge[function.edges[edge].to] = edge;
        }
    }

    pub(crate) fn look_into(&mut self, function: &Function, block: usize) {
        for &edge in function.edges_into(block) {
            self.last_edge[function.edges[edge].from] = edge;
        }
    }

    /// Sets the frequency of each edge to its probability.
    fn weigh_edges(&mut self, f: FunctionRef, function: &mut Function) {
        self.appeal.clear();
        self.appeal.resize(function.blocks.len(), 1.0);
        for position in (0..function.blocks.len()).rev() {
            let block = function.blocks[position];
            let onward = function.edges[block.edges]
                .iter()
                .filter(|edge| !edge.unwinds)
                .map(|edge| self.appeal[edge.to])
                .reduce(f32::max);
            self.appeal[position] = own_appeal(f, block.source).min(onward.unwrap_or(1.0));
            if block.edges.len() < 2 {
                continue;
            }
            self.look_from(function, position);
            if !self.apply_branch_weights(f, function, block) {
                self.guess_weights(f, function, block);
            }
            let edges = &mut function.edges[block.edges];
            let total: f32 = edges.iter().map(|edge| edge.frequency).sum();
            for edge in edges {
                edge.frequency /= total;
            }
        }
    }

    fn apply_branch_weights(&self, f: FunctionRef, function: &mut Function, block: Block) -> bool {
        let Some(weights) = BranchWeights::of(&f, f.terminator(block.source)) else {
            return false;
        };
        if weights.counts.len() != f.successors(block.source).count() {
            return false;
        }
        for edge in &mut function.edges[block.edges] {
            edge.frequency = ENDS_BADLY;
        }
        for (target, &count) in f.successors(block.source).zip(&weights.counts) {
            let edge = self.edge_of(target).expect("a successor");
            function.edges[edge].frequency += count as f32;
        }
        true
    }

    fn guess_weights(&self, f: FunctionRef, function: &mut Function, block: Block) {
        let own_loop = block.innermost_loop.range();
        let edges = &mut function.edges[block.edges];
        for edge in edges.iter_mut() {
            edge.frequency = if edge.unwinds {
                ENDS_BADLY
            } else if own_loop.is_empty() || own_loop.contains(&edge.to) {
                self.appeal[edge.to]
            } else {
                self.appeal[edge.to].min(LEAVES_LOOP)
            };
        }
        if let [if_true, if_false] = edges
            && if_true.frequency == if_false.frequency
            && let View::CondBr { condition, .. } = f.view(f.terminator(block.source))
        {
            if_true.frequency *= odds(f, condition);
        }
    }
}

fn new_block(source: BlockId, innermost_loop: Span) -> Block {
    Block {
        source,
        insts: Span::default(),
        phis: Span::default(),
        edges: Span::default(),
        predecessors: Span::default(),
        frequency: 1.0,
        innermost_loop,
        exit: Exit::Leave,
    }
}

/// Reverse post-order, except that a loop is finished before anything after it starts.
fn order_by_loops(forest: &LoopForest, function: &mut Function) {
    let order = forest.tree().order();
    function
        .blocks
        .extend(order.iter().map(|&block| new_block(block, Span::default())));
    if forest.loops().len() == 0 {
        return;
    }
    // The loop that stands for each: itself, unless it is too deep.
    let mut counted: Vec<LoopIndex> = forest.loops().collect();
    for index in forest.loops().rev() {
        if forest.depth(forest.header(index)) > MAX_LOOP_DEPTH {
            counted[index.index()] = counted[forest.parent(index).expect("a deep loop").index()];
        }
    }
    // Each loop has a range of positions, which is filled from its start. The last is the function.
    let whole = counted.len();
    let mut spans = vec![Span::default(); whole + 1];
    let mut next_free = vec![0; whole + 1];
    for &block in order {
        let own = forest.innermost(block).map(|index| counted[index.index()]);
        if let Some(index) = own.filter(|&index| forest.header(index) == block) {
            let parent = forest.parent(index).map_or(whole, LoopIndex::index);
            let start = next_free[parent];
            next_free[parent] += forest.blocks(index).len();
            spans[index.index()] = Span::new(start..next_free[parent]);
            next_free[index.index()] = start;
        }
        let own = own.map_or(whole, LoopIndex::index);
        function.blocks[next_free[own]] = new_block(block, spans[own]);
        next_free[own] += 1;
    }
}

fn list_predecessors(function: &mut Function) {
    // A block's span first counts its edges, and then grows from its start as they are filled in.
    for edge in &function.edges {
        let span = &mut function.blocks[edge.to].predecessors;
        *span = Span::new(0..span.end() + 1);
    }
    let mut start = 0;
    for block in &mut function.blocks {
        let count = block.predecessors.len();
        block.predecessors = Span::new(start..start);
        start += count;
    }
    function.predecessors.resize(start, 0);
    for (position, edge) in function.edges.iter().enumerate() {
        let span = &mut function.blocks[edge.to].predecessors;
        function.predecessors[span.end()] = position;
        *span = Span::new(span.start()..span.end() + 1);
    }
}

/// Whether it is undefined behaviour to get to a block.
pub(crate) fn is_dead_end(f: FunctionRef, block: BlockId) -> bool {
    f.first_non_phi(block).map(|inst| f.opcode(inst)) == Some(Opcode::Unreachable)
}

/// The weight of an edge to a block, by what the block itself does.
fn own_appeal(f: FunctionRef, block: BlockId) -> f32 {
    let is_cold_call = |inst| f.opcode(inst).is_call() && f.call_has(inst, Attr::Cold);
    match f.opcode(f.terminator(block)) {
        Opcode::Unreachable | Opcode::Resume => ENDS_BADLY,
        _ if f.insts(block).any(is_cold_call) => LEADS_TO_COLD_CALL,
        _ => 1.0,
    }
}

/// How much likelier a condition is to hold than to fail.
fn odds(f: FunctionRef, condition: Value) -> f32 {
    use IntPredicate::{Eq, Ne, Sgt, Slt};
    match f.def(condition) {
        View::ICmp {
            predicate,
            lhs,
            rhs,
        } => {
            let is_test_of_bits = f.defined_by(lhs, Opcode::And).is_some();
            let is_zero_or_error = matches!(rhs.as_small_int(), Some(0 | -1)) && !is_test_of_bits;
            match predicate {
                Eq if is_zero_or_error || f.ty(lhs).is_pointer() => IS_EQUAL,
                Ne if is_zero_or_error || f.ty(lhs).is_pointer() => 1.0 / IS_EQUAL,
                Slt if matches!(rhs.as_small_int(), Some(0 | 1)) => IS_EQUAL,
                Sgt if is_zero_or_error => 1.0 / IS_EQUAL,
                _ => 1.0,
            }
        }
        View::FCmp { predicate, .. } => match predicate {
            FloatPredicate::Uno => ENDS_BADLY,
            FloatPredicate::Ord => 1.0 / ENDS_BADLY,
            FloatPredicate::Oeq | FloatPredicate::Ueq => IS_EQUAL,
            FloatPredicate::One | FloatPredicate::Une => 1.0 / IS_EQUAL,
            _ => 1.0,
        },
        _ => 1.0,
    }
}

/// Turns the probabilities of edges into frequencies. A loop is first given those of one trip, and
/// is scaled when its last block is done.
fn propagate_frequencies(function: &mut Function) {
    for block in &mut function.blocks[1..] {
        block.frequency = LEAST_FREQUENCY;
    }
    let whole = Span::new(0..function.blocks.len());
    let mut open_loops = vec![whole];
    for position in whole.range() {
        let block = function.blocks[position];
        if function.is_loop_header(position) {
            open_loops.push(block.innermost_loop);
        }
        let end = open_loops[open_loops.len() - 1].end();
        for edge in &mut function.edges[block.edges] {
            edge.frequency *= block.frequency;
            if (position + 1..end).contains(&edge.to) {
                function.blocks[edge.to].frequency += edge.frequency;
            }
        }
        while let [.., outer, inner] = open_loops[..]
            && inner.end() == position + 1
        {
            scale_loop(function, inner, outer);
            open_loops.pop();
        }
    }
}

/// Makes the loop's exits together as frequent as its entry.
fn scale_loop(function: &mut Function, own: Span, outer: Span) {
    let entries = function.blocks[own.start()].frequency;
    let first_edge = function.blocks[own.start()].edges.start();
    let edges = &mut function.edges[first_edge..function.blocks[own.end() - 1].edges.end()];
    let is_exit = |edge: &Edge| !own.range().contains(&edge.to);
    let exits = edges.iter().filter(|edge| is_exit(edge));
    let leaving: f32 = exits.map(|edge| edge.frequency).sum();
    let trips = entries / leaving.max(entries * LEAST_FREQUENCY);
    let guessed_trips = trips.clamp(1.0, MAX_TRIPS);
    for edge in edges {
        edge.frequency *= if is_exit(edge) { trips } else { guessed_trips };
        if (own.end()..outer.end()).contains(&edge.to) {
            function.blocks[edge.to].frequency += edge.frequency;
        }
    }
    for block in &mut function.blocks[own] {
        block.frequency *= guessed_trips;
    }
}
