//! The loads and stores of one vector loop.

use planish_builder::Builder;
use planish_ir::{Align, Editor, Flags, Intrinsic, Type, Value};
use planish_transform::{Progression, call_with_flags, set_argument_alignment};

use super::StreamAddress;
use super::body::{Body, Parts};
use crate::vectorize::graph::{Accessed, Kind, Node};
use crate::vectorize::memory::{MemoryOp, Pattern};

/// Addresses.
impl<'a> Body<'a> {
    fn op(&self, accessed: Accessed) -> &'a MemoryOp {
        &self.setup.plan.memory.ops[accessed.access]
    }

    fn stream(&self, accessed: Accessed) -> StreamAddress {
        self.setup.addresses[accessed.access].expect("an address with a formula")
    }

    fn alignment(&self, f: &Editor, accessed: Accessed) -> Align {
        if accessed.is_sure {
            f.op(self.op(accessed).inst).align()
        } else {
            Align::ONE
        }
    }

    /// The address that an access has, this many trips after the top of the body.
    fn address(&mut self, builder: &mut Builder, accessed: Accessed, trips_ahead: u32) -> Value {
        let StreamAddress { stream, offset } = self.stream(accessed);
        let top = *self
            .streams
            .entry(stream)
            .or_insert_with(|| stream.on_trip(builder, self.trips));
        if let Some(stride) = builder.module.as_i64(stream.stride) {
            let bytes = offset.wrapping_add(stride.wrapping_mul(trips_ahead.into()));
            return builder.offset(top, bytes, Flags::NONE);
        }
        let first = builder.offset(top, offset, Flags::NONE);
        let ahead = builder.int_like(stream.stride, trips_ahead.into());
        Progression { first, ..stream }.on_trip(builder, ahead)
    }

    /// The address of one lane of an access that is done lane by lane.
    fn lane_address(
        &mut self,
        builder: &mut Builder,
        node: &Node,
        accessed: Accessed,
        part: usize,
        lane: u32,
    ) -> Value {
        let Pattern::Indexed(indexing) = self.op(accessed).pattern else {
            return self.address(builder, accessed, part as u32 * self.stage.lanes + lane);
        };
        let indices = self.operand(node, node.operands.len() - 1, part);
        let mut index = builder.extract_element(indices, lane);
        if let Some(extension) = indexing.extension {
            index = builder.emit(extension, &[index]);
        }
        let mut operands = builder.f.copy_operands(indexing.gep);
        operands[indexing.operand] = index;
        builder.emit(builder.f.op(indexing.gep), &operands)
    }

    /// The lowest address of one part of an access that goes through an array.
    fn vector_address(&mut self, builder: &mut Builder, accessed: Accessed, part: usize) -> Value {
        let lanes = self.stage.lanes;
        let lowest_lane = if self.op(accessed).pattern == Pattern::Reversed {
            lanes - 1
        } else {
            0
        };
        self.address(builder, accessed, part as u32 * lanes + lowest_lane)
    }

    fn in_memory_order(&self, builder: &mut Builder, accessed: Accessed, vector: Value) -> Value {
        if self.op(accessed).pattern != Pattern::Reversed {
            return vector;
        }
        let reversed: Vec<Option<u32>> = (0..self.stage.lanes).rev().map(Some).collect();
        builder.shuffle(vector, None, &reversed)
    }
}

/// Loads.
impl Body<'_> {
    pub(super) fn load_invariant(&self, builder: &mut Builder, accessed: Accessed) -> Value {
        let StreamAddress { stream, offset } = self.stream(accessed);
        let address = builder.offset(stream.first, offset, Flags::NONE);
        builder
            .load(
                self.op(accessed).ty,
                address,
                self.alignment(builder.f, accessed),
            )
            .into()
    }

    pub(super) fn load(&mut self, builder: &mut Builder, node: &Node, accessed: Accessed) -> Parts {
        match self.op(accessed).pattern {
            Pattern::Uniform => {
                let scalar = self.load_invariant(builder, accessed);
                self.in_all_parts(builder.splat(self.vector_type(builder.f, node), scalar))
            }
            Pattern::Consecutive | Pattern::Reversed | Pattern::Field { .. } => self
                .parts()
                .map(|part| self.load_vector(builder, node, accessed, part))
                .collect(),
            Pattern::Strided | Pattern::Indices | Pattern::Indexed(_) => self
                .parts()
                .map(|part| self.load_lanes(builder, node, accessed, part))
                .collect(),
        }
    }

    fn load_lanes(
        &mut self,
        builder: &mut Builder,
        node: &Node,
        accessed: Accessed,
        part: usize,
    ) -> Value {
        let mut vector = Value::poison(self.vector_type(builder.f, node));
        for lane in 0..self.stage.lanes {
            let address = self.lane_address(builder, node, accessed, part, lane);
            let scalar = builder.load(node.ty, address, self.alignment(builder.f, accessed));
            vector = builder.insert_element(vector, scalar.into(), lane);
        }
        vector
    }

    fn load_vector(
        &mut self,
        builder: &mut Builder,
        node: &Node,
        accessed: Accessed,
        part: usize,
    ) -> Value {
        let ty = self.vector_type(builder.f, node);
        let address = self.vector_address(builder, accessed, part);
        let loaded = if node.operands.is_empty() {
            builder
                .load(ty, address, self.alignment(builder.f, accessed))
                .into()
        } else {
            let mask = self.in_memory_order(builder, accessed, self.operand(node, 0, part));
            let args = [address, mask, Value::poison(ty)];
            let call = call_with_flags(builder, Intrinsic::MaskedLoad, ty, &args, Flags::NONE);
            set_argument_alignment(builder.f, call.as_local().expect("a call"), 0, Align::ONE);
            call
        };
        self.in_memory_order(builder, accessed, loaded)
    }
}

/// Stores.
impl Body<'_> {
    pub(super) fn store(&mut self, builder: &mut Builder, node: &Node, accessed: Accessed) {
        let lanes = self.stage.lanes;
        match self.op(accessed).pattern {
            Pattern::Uniform => {
                self.store_lane(builder, node, accessed, self.parts().end - 1, lanes - 1)
            }
            Pattern::Consecutive | Pattern::Reversed | Pattern::Field { .. } => {
                for part in self.parts() {
                    self.store_vector(builder, node, accessed, part);
                }
            }
            Pattern::Strided | Pattern::Indices | Pattern::Indexed(_) => {
                for part in self.parts() {
                    for lane in 0..lanes {
                        self.store_lane(builder, node, accessed, part, lane);
                    }
                }
            }
        }
    }

    fn store_lane(
        &mut self,
        builder: &mut Builder,
        node: &Node,
        accessed: Accessed,
        part: usize,
        lane: u32,
    ) {
        let address = self.lane_address(builder, node, accessed, part, lane);
        let scalar = builder.extract_element(self.operand(node, 0, part), lane);
        builder.store(scalar, address, self.alignment(builder.f, accessed));
    }

    fn store_vector(
        &mut self,
        builder: &mut Builder,
        node: &Node,
        accessed: Accessed,
        part: usize,
    ) {
        let value = self.in_memory_order(builder, accessed, self.operand(node, 0, part));
        let address = self.vector_address(builder, accessed, part);
        if node.operands.len() > 1 {
            let mask = self.in_memory_order(builder, accessed, self.operand(node, 1, part));
            let args = [value, address, mask];
            let call = call_with_flags(
                builder,
                Intrinsic::MaskedStore,
                Type::VOID,
                &args,
                Flags::NONE,
            );
            set_argument_alignment(builder.f, call.as_local().expect("a call"), 1, Align::ONE);
            return;
        }
        let align = self.alignment(builder.f, accessed);
        let op = self.op(accessed);
        let lanes = self.stage.lanes * node.fields;
        // Back ends have instructions that interleave and store, and look for one whole store.
        let is_interleaved = matches!(
            self.setup.plan.graph.node(node.operands[0]).kind,
            Kind::Shuffle(_)
        );
        if lanes <= op.lanes_per_register || is_interleaved {
            builder.store(value, address, align);
            return;
        }
        // A back end would store the registers in falling order, which some processors do slowly.
        for first in (0..lanes).step_by(op.lanes_per_register as usize) {
            let mask: Vec<Option<u32>> = (first..lanes.min(first + op.lanes_per_register))
                .map(Some)
                .collect();
            let register = builder.shuffle(value, None, &mask);
            let offset = i64::from(first) * op.size;
            let place = builder.offset(address, offset, Flags::NONE);
            builder.store(register, place, align.at_offset(offset as u64));
        }
    }
}
