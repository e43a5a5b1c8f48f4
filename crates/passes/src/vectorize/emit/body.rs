//! The instructions of one vector loop.

use planish_analysis::LaneOperation;
use planish_builder::{Build, Builder};
use planish_ir::{
    BlockId, Code, Editor, Flags, HashMap, InstId, Intrinsic, Name, Opcode, Position, Type, Value,
};
use planish_transform::{
    Progression, add_phi_of, apply_to_lanes, call_with_flags, concatenate, neutral_element,
};
use smallvec::SmallVec;

use super::{Progress, Setup};
use crate::vectorize::graph::{Graph, Kind, Node, Start};
use crate::vectorize::stages::Stage;

/// The interleaved vectors of one node.
pub(super) type Parts = SmallVec<[Value; 4]>;

/// A carried vector at both ends of the body.
pub(super) struct CarriedVectors {
    pub(super) at_top: Parts,
    pub(super) at_bottom: Parts,
}

/// A vector of counters, and what it gains on each trip.
struct VectorCounter {
    phi: InstId,
    step: Value,
}

pub(super) struct Body<'a> {
    pub(super) setup: &'a Setup<'a>,
    graph: &'a Graph,
    pub(super) stage: Stage,
    before: &'a Progress,
    /// The end of the preheader.
    jump: InstId,
    header: BlockId,
    /// How many trips of the old loop have been done at the top of the body.
    pub(super) trips: Value,
    is_invariant: Vec<bool>,
    /// By node, as far as they have been emitted.
    values: Vec<Parts>,
    /// By the carried vectors of the graph.
    phis: Vec<Parts>,
    counters: Vec<VectorCounter>,
    /// The address of the first lane of each stream.
    pub(super) streams: HashMap<Progression, Value>,
}

impl<'a> Body<'a> {
    pub(super) fn new(
        setup: &'a Setup<'a>,
        stage: Stage,
        before: &'a Progress,
        jump: InstId,
        header: BlockId,
        trips: Value,
    ) -> Body<'a> {
        let graph = &setup.plan.graph;
        Body {
            setup,
            graph,
            stage,
            before,
            jump,
            header,
            trips,
            is_invariant: graph.invariants(),
            values: Vec::new(),
            phis: Vec::new(),
            counters: Vec::new(),
            streams: HashMap::default(),
        }
    }

    /// If the graph has a bail, emits what comes before it, and gives the condition.
    pub(super) fn emit_until_bail(&mut self, f: &mut Editor, block: BlockId) -> Option<Value> {
        self.add_carried_phis(f);
        let bail = self
            .graph
            .nodes
            .iter()
            .position(|node| matches!(node.kind, Kind::Bail))?;
        while self.values.len() <= bail {
            self.emit_next(f, block);
        }
        Some(self.values[bail][0])
    }

    pub(super) fn emit_rest(&mut self, f: &mut Editor, block: BlockId) {
        while self.values.len() < self.graph.nodes.len() {
            self.emit_next(f, block);
        }
    }

    /// Gives the phis their values for the next trip.
    pub(super) fn close(self, f: &mut Editor, latch: BlockId) -> Vec<CarriedVectors> {
        for VectorCounter { phi, step } in self.counters {
            let next = add_to_counter(&mut f.before(f.terminator(latch)), phi.into(), step);
            f.add_incoming(phi, next, latch);
        }
        let mut vectors = Vec::new();
        for (carried, at_top) in self.graph.carried.iter().zip(self.phis) {
            let parts = &self.values[carried.next.0];
            let at_bottom: Parts = parts[parts.len() - at_top.len()..].into();
            for (phi, &value) in at_top.iter().zip(&at_bottom) {
                f.add_incoming(phi.as_local().expect("a phi"), value, latch);
            }
            vectors.push(CarriedVectors { at_top, at_bottom });
        }
        vectors
    }

    pub(super) fn parts(&self) -> std::ops::Range<usize> {
        0..self.stage.interleave as usize
    }

    /// The same vector for each part.
    pub(super) fn in_all_parts(&self, vector: Value) -> Parts {
        Parts::from_elem(vector, self.parts().len())
    }

    pub(super) fn vector_type(&self, f: &Editor, node: &Node) -> Type {
        f.module
            .vector_type(node.ty, self.stage.lanes * node.fields)
    }

    pub(super) fn operand(&self, node: &Node, position: usize, part: usize) -> Value {
        self.values[node.operands[position].0][part]
    }

    fn operands(&self, node: &Node, part: usize) -> SmallVec<[Value; 4]> {
        node.operands
            .iter()
            .map(|operand| self.values[operand.0][part])
            .collect()
    }

    fn add_phi(&self, f: &mut Editor, start: Value) -> InstId {
        let preheader = f.block_of(self.jump);
        add_phi_of(
            f,
            self.header,
            f.ty(start),
            Name::NONE,
            [(start, preheader)],
        )
    }

    fn add_carried_phis(&mut self, f: &mut Editor) {
        for carried in &self.graph.carried {
            let next = self.graph.node(carried.next);
            let outside = &mut f.before(self.jump);
            let slots = &self.before.slots;
            let start = match carried.start {
                Start::Slot(slot) => slots[slot],
                Start::FrozenSlot(slot) => outside.freeze(slots[slot]),
                Start::Zero => outside.module.zero(next.ty),
                Start::Neutral(operation, slot) => {
                    neutral_element(outside, operation).unwrap_or(slots[slot])
                }
            };
            let start = outside.splat(self.vector_type(outside.f, next), start);
            let count = if carried.is_last_only {
                1
            } else {
                self.stage.interleave
            };
            self.phis
                .push((0..count).map(|_| self.add_phi(f, start).into()).collect());
        }
    }

    fn emit_next(&mut self, f: &mut Editor, block: BlockId) {
        let index = self.values.len();
        let node = &self.graph.nodes[index];
        let notes = f.place_of(node.origin.unwrap_or(self.jump));
        let parts = if self.is_invariant[index] {
            let vector = self.emit_part(&mut f.at(Position::Before(self.jump), notes), node, 0);
            self.in_all_parts(vector)
        } else {
            self.emit_parts(&mut f.at(Position::End(block), notes), node)
        };
        self.values.push(parts);
    }

    fn emit_parts(&mut self, builder: &mut Builder, node: &Node) -> Parts {
        match node.kind {
            Kind::Induction(formula) => {
                self.induction(builder, self.setup.formulas[formula], node.ty)
            }
            Kind::FloatInduction(slot) => {
                self.float_induction(builder, node, self.before.slots[slot])
            }
            Kind::Carried(carried) => self.phis[carried].clone(),
            Kind::Previous(carried) => self.previous(builder, node, self.phis[carried][0]),
            Kind::Load(accessed) => self.load(builder, node, accessed),
            Kind::Store(accessed) => {
                self.store(builder, node, accessed);
                Parts::new()
            }
            Kind::Bail => {
                let masks = &self.values[node.operands[0].0];
                let any = masks[1..]
                    .iter()
                    .fold(masks[0], |any, &mask| builder.binary(Opcode::Or, any, mask));
                let leaves =
                    call_with_flags(builder, Intrinsic::ReduceOr, Type::I1, &[any], Flags::NONE);
                Parts::from_slice(&[leaves])
            }
            _ => self
                .parts()
                .map(|part| self.emit_part(builder, node, part))
                .collect(),
        }
    }

    /// For the nodes that need only the same part of their operands.
    fn emit_part(&self, builder: &mut Builder, node: &Node, part: usize) -> Value {
        let scalar = match node.kind {
            Kind::Compute(operation) => {
                return apply_to_lanes(builder, operation, &self.operands(node, part));
            }
            Kind::Shuffle(picks) => {
                return self.shuffle(builder, node, &picks[..node.fields as usize], part);
            }
            Kind::Invariant(value) => value,
            Kind::InvariantLoad(accessed) => self.load_invariant(builder, accessed),
            _ => unreachable!("a node that depends on other parts"),
        };
        builder.splat(self.vector_type(builder.f, node), scalar)
    }

    /// ```text
    /// y = a[2 * i + 1]                        both = a[2 * i : 8]; y = both[1, 3, 5, 7]
    /// ```
    fn shuffle(&self, builder: &mut Builder, node: &Node, picks: &[u8], part: usize) -> Value {
        let lanes = self.stage.lanes;
        let fields = self.graph.node(node.operands[0]).fields;
        let source_of = |trip: u32, pick: u8| {
            let (operand, field) = (u32::from(pick) / fields, u32::from(pick) % fields);
            Some((operand * lanes + trip) * fields + field)
        };
        let of_trip = |trip| picks.iter().map(move |&pick| source_of(trip, pick));
        let mask: Vec<Option<u32>> = (0..lanes).flat_map(of_trip).collect();
        let sources = concatenate(builder, &self.operands(node, part));
        builder.shuffle(sources, None, &mask)
    }

    /// Each vector starts with the last lane of the one before it.
    fn previous(&self, builder: &mut Builder, node: &Node, from_last_trip: Value) -> Parts {
        let lanes = self.stage.lanes;
        let mask: Vec<Option<u32>> = (lanes - 1..2 * lanes - 1).map(Some).collect();
        let sources = &self.values[node.operands[0].0];
        let earlier = std::iter::once(&from_last_trip).chain(sources);
        earlier
            .zip(sources)
            .map(|(&earlier, &own)| builder.shuffle(earlier, Some(own), &mask))
            .collect()
    }
}

/// Counters.
impl Body<'_> {
    /// ```text
    /// %i = phi i32 [ 0, %entry ], [ %next, %loop ]        phi <4 x i32> [ <0, 1, 2, 3>, %entry ], ...
    /// ```
    fn induction(&mut self, builder: &mut Builder, values: Progression, ty: Type) -> Parts {
        if ty.is_pointer() {
            let offset_type = builder.f.ty(values.stride);
            let offsets = Progression {
                first: builder.module.zero(offset_type),
                ..values
            };
            let offsets = self.induction(builder, offsets, offset_type);
            return offsets
                .into_iter()
                .map(|part| builder.gep(Type::I8, Flags::NONE, values.first, &[part]))
                .collect();
        }
        let outside = &mut builder.f.before(self.jump);
        let first = outside.resize(values.first, ty, false);
        let stride = outside.resize(values.stride, ty, false);
        let start = Progression { first, stride }.on_trip(outside, self.before.trips);
        let strides = outside.splat(outside.module.vector_type(ty, self.stage.lanes), stride);
        let starts = self.first_values(outside, start, strides);
        self.add_counter(builder, starts, strides)
    }

    fn float_induction(&mut self, builder: &mut Builder, node: &Node, start: Value) -> Parts {
        let strides = self.operand(node, 0, 0);
        let outside = &mut builder.f.before(self.jump);
        let starts = self.first_values(outside, start, strides);
        // Zero times the stride may be a NaN or poison.
        let starts = outside.insert_element(starts, start, 0);
        self.add_counter(builder, starts, strides)
    }

    /// The values of a counter on the first trips.
    fn first_values(&self, builder: &mut Builder, start: Value, strides: Value) -> Value {
        let offsets = multiples(builder, strides, 0..self.stage.lanes);
        let starts = builder.splat(builder.f.ty(strides), start);
        add_to_counter(builder, starts, offsets)
    }

    fn add_counter(&mut self, builder: &mut Builder, starts: Value, strides: Value) -> Parts {
        let Stage {
            lanes, interleave, ..
        } = self.stage;
        let outside = &mut builder.f.before(self.jump);
        let mut distance = |trips| multiples(outside, strides, (0..lanes).map(|_| trips));
        let to_next_part = distance(lanes);
        let step = distance(lanes * interleave);
        let phi = self.add_phi(builder.f, starts);
        self.counters.push(VectorCounter { phi, step });
        let mut parts = Parts::from_slice(&[phi.into()]);
        for part in 1..self.parts().len() {
            parts.push(add_to_counter(builder, parts[part - 1], to_next_part));
        }
        parts
    }
}

/// Multiplies each lane of a vector of integers or floats by its factor.
fn multiples(builder: &mut Builder, strides: Value, factors: impl Iterator<Item = u32>) -> Value {
    let module = builder.module;
    let ty = builder.f.ty(strides);
    let lane = module.scalar_type(ty);
    let integer = if lane.is_float() { Type::I32 } else { lane };
    let factors: Vec<Value> = factors
        .map(|factor| module.int(integer, factor.into()))
        .collect();
    let factors = module.aggregate(module.with_element(ty, integer), &factors);
    if !lane.is_float() {
        return builder.binary(Opcode::Mul, strides, factors);
    }
    let factors = builder.cast(Opcode::UiToFp, factors, ty);
    builder.binary_with(Opcode::FMul, Flags::REASSOC, strides, factors)
}

fn add_to_counter(builder: &mut Builder, counter: Value, step: Value) -> Value {
    let lane = builder.module.scalar_type(builder.f.ty(counter));
    let addition = if lane.is_float() {
        LaneOperation::plain(Opcode::FAdd, lane).with_flags(Flags::REASSOC)
    } else {
        LaneOperation::plain(Opcode::Add, lane)
    };
    apply_to_lanes(builder, addition, &[counter, step])
}
