//! Single lanes of vectors, and bitcasts.
//!
//! Few instructions cross the middle of a 32-byte register. So this works on *chunks*: registers
//! whose low 16 bytes are a piece of the vector.

use planish_ir::{Align, InstId, Opcode, Value};
use smallvec::SmallVec;

use super::Selector;
use super::emitting::emit;
use super::shuffles::Selection;
use super::uses::Uses;
use super::values::Parts;
use crate::machine::{Address, Anchor, Class, Reg};
use crate::x86::features::Features;
use crate::x86::shapes::{Shape, VectorShape};

impl Selector<'_> {
    pub(super) fn chunk(&mut self, parts: &[Reg], shape: VectorShape, index: usize) -> Reg {
        match (shape.part_bytes(), index % 2) {
            (16, _) => parts[index],
            (_, 0) => parts[index / 2],
            _ => self.upper_half(parts[index / 2]),
        }
    }

    pub(super) fn chunks(&mut self, parts: &[Reg], shape: VectorShape) -> Parts {
        (0..shape.chunk_count())
            .map(|index| self.chunk(parts, shape, index))
            .collect()
    }

    pub(super) fn parts_from_chunks(&mut self, chunks: &[Reg], shape: VectorShape) -> Parts {
        let join = |part: &[Reg]| match *part {
            [low, high] => self.join_halves(low, high),
            _ => part[0],
        };
        chunks[..shape.chunk_count()]
            .chunks(usize::from(shape.part_bytes() / 16))
            .map(join)
            .collect()
    }

    pub(super) fn select_extract_element(&mut self, inst: InstId) {
        let [vector, index] = [0, 1].map(|position| self.f.operand(inst, position));
        if self.shape_of(vector) == Shape::Members {
            return self.select_extract_value(inst);
        }
        let shape = self.held_shape(vector);
        let parts = self.vector_parts(vector, shape);
        let bytes = u32::from(shape.lane_bytes);
        let result = match self.module.as_u64(index) {
            Some(index) => {
                let offset = index as u32 * bytes;
                let chunk = self.chunk(&parts, shape, offset as usize / 16);
                self.lane(chunk, offset % 16, shape)
            }
            None => {
                let [_, lane] = self.spill_vector(&parts, shape, index);
                if shape.element.is_float() {
                    self.load_bytes(lane, bytes, Align::ONE)
                } else {
                    self.load_general(lane, bytes)
                }
            }
        };
        self.define(inst, result);
    }

    /// Puts a vector on the stack. Gives its address, and that of a lane.
    fn spill_vector(&mut self, parts: &[Reg], shape: VectorShape, index: Value) -> [Address; 2] {
        // An index that is too large gives poison, but must not lead out of the slot.
        let lanes = shape.lanes.next_power_of_two();
        let slot = self
            .function
            .add_slot(lanes * u32::from(shape.lane_bytes), Align::from_log2(4));
        let start = Address::at(Anchor::Slot(slot));
        self.store_vector(start, shape, parts);
        let index = self.resize_wide(index, 64, false)[0];
        let index = emit!(self, And, 4, index, i64::from(lanes - 1));
        [
            start,
            Address {
                index,
                shift: shape.lane_bytes.ilog2() as u8,
                ..start
            },
        ]
    }

    /// The scalar that starts at a byte of a chunk.
    fn lane(&mut self, chunk: Reg, offset: u32, shape: VectorShape) -> Reg {
        if !shape.element.is_float() {
            return self.integer_lane(chunk, offset, shape.lane_bytes);
        }
        match offset {
            0 => chunk,
            4 => emit!(self, Pshufd, 16, chunk, 0x55),
            8 => emit!(self, Pshufd, 16, chunk, 0xee),
            12 => emit!(self, Pshufd, 16, chunk, 0xff),
            _ => emit!(self, Psrldq, 16, chunk, i64::from(offset)),
        }
    }

    fn integer_lane(&mut self, chunk: Reg, offset: u32, bytes: u8) -> Reg {
        let index = i64::from(offset / u32::from(bytes));
        match (bytes, self.has(Features::SSE4_1)) {
            (8, _) if offset == 0 => emit!(self, MovqOut, 16, chunk),
            _ if offset == 0 => emit!(self, MovdOut, 16, chunk),
            (8, true) => emit!(self, Pextrq, 16, chunk, index),
            (4, true) => emit!(self, Pextrd, 16, chunk, index),
            (2, _) => emit!(self, Pextrw, 16, chunk, index),
            (1, true) => emit!(self, Pextrb, 16, chunk, index),
            (1, false) => {
                let pair = emit!(self, Pextrw, 16, chunk, index / 2);
                if index % 2 == 0 {
                    pair
                } else {
                    emit!(self, ShrImm, 4, pair, 8)
                }
            }
            _ => {
                let order = if bytes == 8 { 0xee } else { 0x55 * index };
                let lowered = emit!(self, Pshufd, 16, chunk, order);
                self.integer_lane(lowered, 0, bytes)
            }
        }
    }

    /// A chain of these with constant indices is selected as a whole, at its last.
    pub(super) fn select_insert_element(&mut self, inst: InstId) {
        let f = self.f;
        let Shape::Vector(shape) = self.shape_of(inst.into()) else {
            return self.select_insert_value(inst);
        };
        let is_inner = self.has_one_use(inst) && self.uses_of(inst) == Uses::INSERTED_INTO;
        if !is_inner || !f.operand(inst, 2).is_constant() {
            let parts = self.insert_lanes(inst, shape);
            self.define_parts(inst, &parts);
        }
    }

    fn insert_lanes(&mut self, last: InstId, shape: VectorShape) -> Parts {
        let f = self.f;
        let &[vector, element, index] = f.operands(last) else {
            unreachable!("three operands")
        };
        if !index.is_constant() {
            let parts = self.finish_chain(vector, shape);
            let [start, lane] = self.spill_vector(&parts, shape, index);
            match self.lane_to_insert(element, shape) {
                scalar if shape.element.is_float() => {
                    self.store_bytes(lane, scalar, shape.lane_bytes.into())
                }
                scalar => self.store_general(lane, scalar.into(), shape.lane_bytes.into()),
            }
            return self.load_vector(start, shape, Align::from_log2(4));
        }
        self.finish_chain(last.into(), shape)
    }

    /// The parts of a vector that may be the end of a chain that has not been selected.
    fn finish_chain(&mut self, mut vector: Value, shape: VectorShape) -> Parts {
        let f = self.f;
        let mut lanes = SmallVec::<[Option<Value>; 16]>::from_elem(None, shape.lanes as usize);
        while let Some(insert) = f.defined_by(vector, Opcode::InsertElement)
            && self.local(insert).first.is_none()
        {
            let index = self
                .module
                .as_u64(f.operand(insert, 2))
                .expect("a constant index");
            lanes[index as usize].get_or_insert(f.operand(insert, 1));
            vector = f.operand(insert, 0);
        }
        let mut parts = self.vector_parts(vector, shape);
        let per_chunk = usize::from(16 / shape.lane_bytes);
        let per_part = usize::from(shape.part_bytes() / shape.lane_bytes);
        for (part, lanes) in parts.iter_mut().zip(lanes.chunks(per_part)) {
            if lanes.iter().all(Option::is_none) {
                continue;
            }
            let mut chunks = Parts::new();
            for (half, lanes) in lanes.chunks(per_chunk).enumerate() {
                let is_overwritten =
                    vector.is_undef_or_poison() || lanes.iter().all(Option::is_some);
                let old = (!is_overwritten).then(|| self.chunk(&[*part], shape, half));
                chunks.extend(
                    self.insert_into_chunk(old, lanes, shape)
                        .or((half == 0).then_some(*part)),
                );
            }
            *part = match chunks[..] {
                [low, high] => self.join_halves(low, high),
                _ => chunks[0],
            };
        }
        parts
    }

    fn lane_to_insert(&mut self, value: Value, shape: VectorShape) -> Reg {
        if shape.is_mask() {
            self.extended(value, 8, true)
        } else {
            self.reg(value)
        }
    }

    /// A vector register whose first lane is a scalar.
    fn in_first_lane(&mut self, scalar: Reg, bytes: u8) -> Reg {
        match self.function.kind(scalar).class() {
            Class::Vector => scalar,
            Class::General if bytes == 8 => emit!(self, Movq, 16, scalar),
            Class::General => emit!(self, Movd, 16, scalar),
        }
    }

    /// Gives `None` if nothing is defined in the chunk.
    fn insert_into_chunk(
        &mut self,
        mut chunk: Option<Reg>,
        lanes: &[Option<Value>],
        shape: VectorShape,
    ) -> Option<Reg> {
        let bytes = shape.lane_bytes;
        let scalars: SmallVec<[Option<Reg>; 16]> = lanes
            .iter()
            .map(|lane| lane.map(|it| self.lane_to_insert(it, shape)))
            .collect();
        let can_insert = !shape.element.is_float() && (bytes == 2 || self.has(Features::SSE4_1));
        if chunk.is_none() && !can_insert {
            return self.interleave_scalars(&scalars, bytes, usize::from(16 / bytes));
        }
        for (index, scalar) in (0i64..).zip(scalars) {
            let Some(scalar) = scalar else { continue };
            if chunk.is_none() && index == 0 {
                chunk = Some(self.in_first_lane(scalar, bytes));
                continue;
            }
            let old = chunk.unwrap_or_else(|| self.zero_vector());
            chunk = Some(match bytes {
                1 if can_insert => emit!(self, Pinsrb, 16, old, scalar, index),
                2 if can_insert => emit!(self, Pinsrw, 16, old, scalar, index),
                4 if can_insert => emit!(self, Pinsrd, 16, old, scalar, index),
                8 if can_insert => emit!(self, Pinsrq, 16, old, scalar, index),
                4 if self.has(Features::SSE4_1) => {
                    emit!(self, Insertps, 16, old, scalar, index << 4)
                }
                _ => {
                    let new = self.in_first_lane(scalar, bytes);
                    self.shuffle_pair(
                        [old, new],
                        Selection::inserting(index as u8 * bytes, bytes),
                        16,
                    )
                }
            });
        }
        chunk
    }

    /// A register whose first `count` lanes are these scalars, by joining the two halves of them.
    fn interleave_scalars(
        &mut self,
        scalars: &[Option<Reg>],
        bytes: u8,
        count: usize,
    ) -> Option<Reg> {
        if count == 1 {
            return Some(self.in_first_lane((*scalars.first()?)?, bytes));
        }
        let (low, high) = scalars.split_at(scalars.len().min(count / 2));
        let low = self.interleave_scalars(low, bytes, count / 2);
        let Some(high) = self.interleave_scalars(high, bytes, count / 2) else {
            return low;
        };
        Some(self.unpack(
            false,
            bytes * count as u8 / 2,
            16,
            [low.unwrap_or(high), high],
        ))
    }

    /// Between types whose bits are the same in registers as in memory, and from a mask.
    pub(super) fn select_bitcast(&mut self, inst: InstId) {
        let value = self.f.operand(inst, 0);
        let from = self.shape_of(value);
        let to = self.shape_of(inst.into());
        let parts = match (from.kind().class(), to.kind().class()) {
            _ if from == to => return self.define_as(inst, value),
            _ if matches!(from, Shape::Vector(it) if it.is_mask()) => {
                Parts::from_elem(self.mask_bits(value), 1)
            }
            (Class::General, Class::Vector) => self.words_to_vector(value, to),
            (Class::Vector, Class::General) => self.vector_to_words(value, to),
            _ => self.parts(value),
        };
        self.define_parts(inst, &parts);
    }

    fn words_to_vector(&mut self, value: Value, to: Shape) -> Parts {
        let bytes = if matches!(self.shape_of(value), Shape::Int(..=32)) {
            4
        } else {
            8
        };
        let words: SmallVec<[Option<Reg>; 4]> = self.parts(value).into_iter().map(Some).collect();
        let chunks: Parts = words
            .chunks(2)
            .filter_map(|pair| self.interleave_scalars(pair, bytes, 2))
            .collect();
        match to {
            Shape::Vector(shape) => self.parts_from_chunks(&chunks, shape),
            _ => chunks,
        }
    }

    fn vector_to_words(&mut self, value: Value, to: Shape) -> Parts {
        let mut chunks = self.parts(value);
        if let Shape::Vector(shape) = self.shape_of(value) {
            chunks = self.chunks(&chunks, shape);
        }
        let bytes = if matches!(to, Shape::Int(..=32)) {
            4
        } else {
            8
        };
        (0..to.part_count())
            .map(|word| self.integer_lane(chunks[word / 2], 8 * (word as u32 % 2), bytes))
            .collect()
    }

    /// A bit for each of at most 64 lanes.
    fn mask_bits(&mut self, mask: Value) -> Reg {
        let mut shape = self.held_shape(mask);
        // No instruction reads 16-bit lanes, and packing is quicker than merging several results.
        if shape.lane_bytes == 2 || shape.part_count() > 1 {
            shape = shape.with_lane_bytes(1);
        }
        let mut pieces = self.vector_parts(mask, shape);
        let mut size = shape.part_bytes();
        if shape.lane_bytes == 1 && !self.has(Features::AVX2) {
            pieces = self.chunks(&pieces, shape);
            size = 16;
        }
        let mut all = Reg::NONE;
        for (position, piece) in (0..)
            .step_by(usize::from(size / shape.lane_bytes))
            .zip(pieces)
        {
            let bits = match shape.lane_bytes {
                1 => emit!(self, Pmovmskb, size, piece),
                4 => emit!(self, Movmskps, size, piece),
                _ => emit!(self, Movmskpd, size, piece),
            };
            all = if position == 0i64 {
                bits
            } else {
                let shifted = emit!(self, ShlImm, 8, bits, position);
                emit!(self, Or, 8, all, shifted)
            };
        }
        all
    }
}
