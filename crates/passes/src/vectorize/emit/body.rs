//! The instructions of one vector loop.

use planish_builder::{Build, Builder};
use planish_ir::{
    Align, BlockId, Code, Editor, Flags, HashMap, InstId, Intrinsic, Name, Opcode, Position, Type,
    Value,
};
use planish_transform::{
    Progression, add_phi_of, apply_to_lanes, call_with_flags, concatenate, neutral_element,
    set_argument_alignment,
};
use smallvec::SmallVec;

use super::{Progress, Setup, StreamAddress};
use crate::vectorize::cost::Stage;
use crate::vectorize::graph::{Kind, Node, NodeId, Start};
use crate::vectorize::memory::Pattern;

/// The interleaved vectors of one node.
pub(super) type Parts = SmallVec<[Value; 4]>;

/// A vector of counters, and what it gains on each trip.
struct VectorCounter {
    phi: InstId,
    step: Value,
}

pub(super) struct Body<'a> {
    setup: &'a Setup<'a>,
    stage: Stage,
    before: &'a Progress,
    /// The end of the preheader.
    jump: InstId,
    header: BlockId,
    /// How many trips of the old loop have been done at the top of the body.
    trips: Value,
    /// By node, as far as they have been emitted.
    values: Vec<Parts>,
    /// By the carried vectors of the graph.
    phis: Vec<Parts>,
    counters: Vec<VectorCounter>,
    /// The address of the first lane of each stream, by its start and its stride.
    streams: HashMap<(Value, Value), Value>,
    /// For each group: its wide loads, or the values so far of its fields.
    groups: Vec<Vec<Option<Parts>>>,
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
        let groups = setup
            .plan
            .memory
            .groups
            .iter()
            .map(|group| vec![None; group.factor])
            .collect();
        Body {
            setup,
            stage,
            before,
            jump,
            header,
            trips,
            values: Vec::new(),
            phis: Vec::new(),
            counters: Vec::new(),
            streams: HashMap::default(),
            groups,
        }
    }

    /// If the graph has a bail, emits what comes before it, and gives the condition.
    pub(super) fn emit_until_bail(&mut self, f: &mut Editor, block: BlockId) -> Option<Value> {
        self.add_carried_phis(f);
        let bail = self
            .setup
            .plan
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
        while self.values.len() < self.setup.plan.graph.nodes.len() {
            self.emit_next(f, block);
        }
    }

    /// Gives the phis their values for the next trip. Returns each carried vector at the top of the
    /// body and at its bottom.
    pub(super) fn close(self, f: &mut Editor, latch: BlockId) -> Vec<(Parts, Parts)> {
        for VectorCounter { phi, step } in self.counters {
            let next = f
                .before(f.terminator(latch))
                .binary(Opcode::Add, phi.into(), step);
            f.add_incoming(phi, next, latch);
        }
        let mut vectors = Vec::new();
        for (carried, phis) in self.setup.plan.graph.carried.iter().zip(self.phis) {
            let parts = &self.values[carried.next.0];
            let next: Parts = parts[parts.len() - phis.len()..].into();
            for (phi, &value) in phis.iter().zip(&next) {
                f.add_incoming(phi.as_local().expect("a phi"), value, latch);
            }
            vectors.push((phis, next));
        }
        vectors
    }

    fn vector_type(&self, f: &Editor, lane: Type) -> Type {
        f.module.vector_type(lane, self.stage.lanes)
    }

    fn splat_before_loop(&self, f: &mut Editor, value: Value) -> Value {
        let ty = self.vector_type(f, f.ty(value));
        f.before(self.jump).splat(ty, value)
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
        let graph = &self.setup.plan.graph;
        for carried in &graph.carried {
            let start = match carried.start {
                Start::Slot(slot) => self.before.slots[slot],
                Start::Zero => f.module.zero(graph.node(carried.next).ty),
                Start::Neutral(operation, slot) => {
                    neutral_element(&mut f.before(self.jump), operation)
                        .unwrap_or(self.before.slots[slot])
                }
            };
            let start = self.splat_before_loop(f, start);
            let count = if carried.is_last_only {
                1
            } else {
                self.stage.interleave
            };
            self.phis
                .push((0..count).map(|_| self.add_phi(f, start).into()).collect());
        }
    }

    fn parts(&self) -> std::ops::Range<usize> {
        0..self.stage.interleave as usize
    }

    fn operand(&self, node: &Node, position: usize, part: usize) -> Value {
        self.values[node.operands[position].0][part]
    }

    fn emit_next(&mut self, f: &mut Editor, block: BlockId) {
        let graph = &self.setup.plan.graph;
        let id = NodeId(self.values.len());
        let node = graph.node(id);
        let notes = f.place_of(node.origin.unwrap_or(self.jump));
        let at = if graph.is_invariant(id) {
            Position::Before(self.jump)
        } else {
            Position::End(block)
        };
        let builder = &mut f.at(at, notes);
        let parts = match node.kind {
            Kind::Invariant(value) => {
                Parts::from_elem(self.splat_before_loop(builder.f, value), self.parts().len())
            }
            Kind::Induction(formula) => {
                self.induction(builder, self.setup.formulas[formula], node.ty)
            }
            Kind::Carried(carried) => self.phis[carried].clone(),
            Kind::Previous(carried) => self.previous(builder, node, self.phis[carried][0]),
            Kind::Compute(operation) => {
                let mut compute = |part| {
                    let operands: SmallVec<[Value; 3]> = (0..node.operands.len())
                        .map(|position| self.operand(node, position, part))
                        .collect();
                    apply_to_lanes(builder, operation, &operands)
                };
                if graph.is_invariant(id) {
                    Parts::from_elem(compute(0), self.parts().len())
                } else {
                    self.parts().map(compute).collect()
                }
            }
            Kind::Load(access) => self.load(builder, node, access),
            Kind::Store(access) => {
                self.store(builder, node, access);
                Parts::new()
            }
            Kind::Bail => {
                let masks = self.values[node.operands[0].0].iter().copied();
                let any = masks
                    .reduce(|any, mask| builder.binary(Opcode::Or, any, mask))
                    .expect("a part");
                Parts::from_elem(
                    call_with_flags(builder, Intrinsic::ReduceOr, Type::I1, &[any], Flags::NONE),
                    1,
                )
            }
        };
        self.values.push(parts);
    }

    /// ```text
    /// %i = phi i32 [ 0, %entry ], [ %next, %loop ]        phi <4 x i32> [ <0, 1, 2, 3>, %entry ], ...
    /// ```
    fn induction(&mut self, builder: &mut Builder, values: Progression, ty: Type) -> Parts {
        let module = builder.module;
        let lanes = self.stage.lanes;
        let outside = &mut builder.f.before(self.jump);
        // The counter of a pointer is its offset from the first.
        let lane = if ty.is_pointer() {
            outside.f.ty(values.stride)
        } else {
            ty
        };
        let first = if ty.is_pointer() {
            module.zero(lane)
        } else {
            outside.resize(values.first, lane, false)
        };
        let stride = outside.resize(values.stride, lane, false);
        let vector = module.vector_type(lane, lanes);
        let start = Progression { first, stride }.on_trip(outside, self.before.trips);
        let numbers: Vec<Value> = (0..lanes)
            .map(|number| module.int(lane, number.into()))
            .collect();
        let strides = outside.splat(vector, stride);
        let offsets = outside.binary(Opcode::Mul, strides, module.aggregate(vector, &numbers));
        let start = outside.splat(vector, start);
        let start = outside.binary(Opcode::Add, start, offsets);
        let mut steps = |count: u32| {
            let step = outside.binary_by(Opcode::Mul, stride, (count * lanes).into());
            outside.splat(vector, step)
        };
        let (to_next_part, step) = (steps(1), steps(self.stage.interleave));

        let phi = self.add_phi(builder.f, start);
        self.counters.push(VectorCounter { phi, step });
        let mut parts = Parts::from_elem(phi.into(), 1);
        for part in 1..self.parts().len() {
            parts.push(builder.binary(Opcode::Add, parts[part - 1], to_next_part));
        }
        if ty.is_pointer() {
            for part in &mut parts {
                *part = builder.gep(Type::I8, Flags::NONE, values.first, &[*part]);
            }
        }
        parts
    }

    /// Each vector starts with the last lane of the one before it.
    fn previous(&self, builder: &mut Builder, node: &Node, from_last_trip: Value) -> Parts {
        let lanes = self.stage.lanes;
        let mask: Vec<Option<u32>> = (lanes - 1..2 * lanes - 1).map(Some).collect();
        let earlier = |part: usize| {
            part.checked_sub(1)
                .map_or(from_last_trip, |before| self.operand(node, 0, before))
        };
        self.parts()
            .map(|part| builder.shuffle(earlier(part), Some(self.operand(node, 0, part)), &mask))
            .collect()
    }
}

/// Loads and stores.
impl Body<'_> {
    /// The address that an access has, this many trips after the top of the body.
    fn address(&mut self, builder: &mut Builder, access: usize, trips_ahead: u32) -> Value {
        let StreamAddress { stream, offset } =
            self.setup.addresses[access].expect("an address with a formula");
        let top = *self
            .streams
            .entry((stream.first, stream.stride))
            .or_insert_with(|| stream.on_trip(builder, self.trips));
        match builder.module.as_i64(stream.stride) {
            Some(stride) => builder.offset(
                top,
                offset.wrapping_add(stride.wrapping_mul(trips_ahead.into())),
                Flags::NONE,
            ),
            None => {
                let first = builder.offset(top, offset, Flags::NONE);
                let ahead = builder.int_like(stream.stride, trips_ahead.into());
                Progression { first, ..stream }.on_trip(builder, ahead)
            }
        }
    }

    /// The address of one lane of an access that is done lane by lane. `index` is the node's
    /// operand that has the indices, if it has any.
    fn lane_address(
        &mut self,
        builder: &mut Builder,
        access: usize,
        index: Option<NodeId>,
        part: usize,
        lane: u32,
    ) -> Value {
        let Pattern::Indexed { gep, operand } = self.setup.plan.memory.ops[access].pattern else {
            return self.address(builder, access, part as u32 * self.stage.lanes + lane);
        };
        let indices = self.values[index.expect("an index").0][part];
        let mut operands = builder.f.copy_operands(gep);
        operands[operand] = builder.extract_element(indices, lane);
        builder.emit(builder.f.op(gep), &operands)
    }

    /// The lowest address of one part of an access that goes through an array.
    fn vector_address(&mut self, builder: &mut Builder, access: usize, part: usize) -> Value {
        let lanes = self.stage.lanes;
        let is_reversed = self.setup.plan.memory.ops[access].pattern == Pattern::Reversed;
        self.address(
            builder,
            access,
            part as u32 * lanes + if is_reversed { lanes - 1 } else { 0 },
        )
    }

    /// A lane that the old loop would not have accessed is not known to be aligned.
    fn alignment(&self, f: &Editor, access: usize) -> Align {
        let op = &self.setup.plan.memory.ops[access];
        if op.is_conditional || op.is_repeated || self.setup.plan.speculated[access] {
            Align::ONE
        } else {
            f.op(op.inst).align()
        }
    }

    fn in_memory_order(&self, builder: &mut Builder, access: usize, vector: Value) -> Value {
        if self.setup.plan.memory.ops[access].pattern != Pattern::Reversed {
            return vector;
        }
        let reversed: Vec<Option<u32>> = (0..self.stage.lanes).rev().map(Some).collect();
        builder.shuffle(vector, None, &reversed)
    }

    fn load(&mut self, builder: &mut Builder, node: &Node, access: usize) -> Parts {
        let align = self.alignment(builder.f, access);
        let ty = self.vector_type(builder.f, node.ty);
        match self.setup.plan.memory.ops[access].pattern {
            Pattern::Uniform => {
                let address = self.address(builder, access, 0);
                let scalar = builder.load(node.ty, address, align);
                Parts::from_elem(builder.splat(ty, scalar.into()), self.parts().len())
            }
            Pattern::Consecutive | Pattern::Reversed => self
                .parts()
                .map(|part| self.load_vector(builder, node, access, part))
                .collect(),
            Pattern::Field { group, field } => self.load_field(builder, node, group, field),
            Pattern::Strided | Pattern::Indexed { .. } => {
                let mut parts = Parts::from_elem(Value::poison(ty), self.parts().len());
                for (part, vector) in parts.iter_mut().enumerate() {
                    for lane in 0..self.stage.lanes {
                        let address = self.lane_address(
                            builder,
                            access,
                            node.operands.first().copied(),
                            part,
                            lane,
                        );
                        let scalar = builder.load(node.ty, address, align);
                        *vector = builder.insert_element(*vector, scalar.into(), lane);
                    }
                }
                parts
            }
        }
    }

    fn load_vector(
        &mut self,
        builder: &mut Builder,
        node: &Node,
        access: usize,
        part: usize,
    ) -> Value {
        let ty = self.vector_type(builder.f, node.ty);
        let address = self.vector_address(builder, access, part);
        let loaded = if node.operands.is_empty() {
            builder
                .load(ty, address, self.alignment(builder.f, access))
                .into()
        } else {
            let mask = self.in_memory_order(builder, access, self.operand(node, 0, part));
            let call = call_with_flags(
                builder,
                Intrinsic::MaskedLoad,
                ty,
                &[address, mask, Value::poison(ty)],
                Flags::NONE,
            );
            set_argument_alignment(builder.f, call.as_local().expect("a call"), 0, Align::ONE);
            call
        };
        self.in_memory_order(builder, access, loaded)
    }

    /// ```text
    /// x = a[2 * i]; y = a[2 * i + 1]          both = a[2 * i : 8]; x = both[0, 2, 4, 6]; y = both[1, 3, 5, 7]
    /// ```
    fn load_field(
        &mut self,
        builder: &mut Builder,
        node: &Node,
        group: usize,
        field: usize,
    ) -> Parts {
        let members = &self.setup.plan.memory.groups[group];
        let (factor, first) = (members.factor as u32, members.members[0]);
        if self.groups[group][0].is_none() {
            let ty = builder
                .module
                .vector_type(node.ty, factor * self.stage.lanes);
            let align = self.alignment(builder.f, first);
            let parts = self.parts();
            let load = |part| {
                let address = self.vector_address(builder, first, part);
                Value::from(builder.load(ty, address, align))
            };
            self.groups[group][0] = Some(parts.map(load).collect());
        }
        let mask: Vec<Option<u32>> = (0..self.stage.lanes)
            .map(|lane| Some(lane * factor + field as u32))
            .collect();
        self.groups[group][0]
            .iter()
            .flatten()
            .map(|&wide| builder.shuffle(wide, None, &mask))
            .collect()
    }

    fn store(&mut self, builder: &mut Builder, node: &Node, access: usize) {
        let align = self.alignment(builder.f, access);
        let lanes = self.stage.lanes;
        match self.setup.plan.memory.ops[access].pattern {
            Pattern::Uniform => {
                let last =
                    builder.extract_element(self.operand(node, 0, self.parts().end - 1), lanes - 1);
                let address = self.address(builder, access, 0);
                builder.store(last, address, align);
            }
            Pattern::Consecutive | Pattern::Reversed => {
                for part in self.parts() {
                    self.store_vector(builder, node, access, part);
                }
            }
            Pattern::Field { group, field } => {
                self.groups[group][field] = Some(self.values[node.operands[0].0].clone());
                self.store_complete_group(builder, group);
            }
            Pattern::Strided | Pattern::Indexed { .. } => {
                for part in self.parts() {
                    for lane in 0..lanes {
                        let address = self.lane_address(
                            builder,
                            access,
                            node.operands.get(1).copied(),
                            part,
                            lane,
                        );
                        let scalar = builder.extract_element(self.operand(node, 0, part), lane);
                        builder.store(scalar, address, align);
                    }
                }
            }
        }
    }

    fn store_vector(&mut self, builder: &mut Builder, node: &Node, access: usize, part: usize) {
        let value = self.in_memory_order(builder, access, self.operand(node, 0, part));
        let address = self.vector_address(builder, access, part);
        if node.operands.len() == 1 {
            builder.store(value, address, self.alignment(builder.f, access));
            return;
        }
        let mask = self.in_memory_order(builder, access, self.operand(node, 1, part));
        let call = call_with_flags(
            builder,
            Intrinsic::MaskedStore,
            Type::VOID,
            &[value, address, mask],
            Flags::NONE,
        );
        set_argument_alignment(builder.f, call.as_local().expect("a call"), 1, Align::ONE);
    }

    fn store_complete_group(&mut self, builder: &mut Builder, group: usize) {
        let Some(fields) = self.groups[group]
            .iter()
            .cloned()
            .collect::<Option<Vec<Parts>>>()
        else {
            return;
        };
        let first = self.setup.plan.memory.groups[group].members[0];
        let (lanes, factor) = (self.stage.lanes, fields.len() as u32);
        let mask: Vec<Option<u32>> = (0..lanes * factor)
            .map(|place| Some(place % factor * lanes + place / factor))
            .collect();
        for part in self.parts() {
            let vectors: Vec<Value> = fields.iter().map(|field| field[part]).collect();
            let joined = concatenate(builder, &vectors);
            let records = builder.shuffle(joined, None, &mask);
            let address = self.vector_address(builder, first, part);
            builder.store(records, address, self.alignment(builder.f, first));
        }
    }
}
