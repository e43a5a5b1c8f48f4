//! Casts that change the width of the lanes of a vector, and so the number of its registers.

use planish_ir::{Code, InstId, Intrinsic, Opcode, Type, Value};

use super::Selector;
use super::emitting::emit;
use super::rules::{Site, generated};
use super::values::{Computation, Parts};
use crate::machine::Reg;
use crate::x86::features::Features;
use crate::x86::shapes::{Shape, VectorShape};
use crate::x86::table::Mnemonic;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extension {
    Zero,
    Sign,
    /// Each lane is all ones or all zeros.
    Mask,
}

/// What is known of lanes that are made narrower.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Narrowing {
    Wrapping,
    /// They are to be clamped to the signed range, which changes nothing if they are in it.
    Signed,
    /// They are signed, and are to be clamped to the unsigned range.
    Unsigned,
}

/// The instruction for a conversion between 32-bit and 64-bit lanes.
fn lane_conversion(opcode: Opcode, from: Type, to: Type) -> Option<Mnemonic> {
    Some(match (opcode, from, to) {
        (Opcode::FpExt, Type::FLOAT, Type::DOUBLE) => Mnemonic::Cvtps2pd,
        (Opcode::SiToFp, Type::I32, Type::DOUBLE) => Mnemonic::Cvtdq2pd,
        (Opcode::FpTrunc, Type::DOUBLE, Type::FLOAT) => Mnemonic::Cvtpd2ps,
        (Opcode::FpToSi, Type::DOUBLE, Type::I32) => Mnemonic::Cvttpd2dq,
        _ => return None,
    })
}

/// Whether [`Selector::select_conversion`] takes a cast without the help of rules.
pub(crate) fn is_selected_conversion(
    opcode: Opcode,
    from: (Shape, Type),
    to: (Shape, Type),
) -> bool {
    match (from, to) {
        ((Shape::Vector(from), _), (Shape::Vector(to), _)) => {
            lane_conversion(opcode, from.element, to.element).is_some()
        }
        ((Shape::X87, _), (shape, ty)) | ((shape, ty), (Shape::X87, _)) => match shape {
            Shape::Int(bits) => bits < 64 || matches!(opcode, Opcode::SiToFp | Opcode::FpToSi),
            _ => ty == Type::FLOAT || ty == Type::DOUBLE,
        },
        _ => false,
    }
}

impl Selector<'_> {
    /// A cast to or from a float.
    pub(super) fn select_conversion(&mut self, inst: InstId) {
        let value = self.f.operand(inst, 0);
        match (self.shape_of(value), self.shape_of(inst.into())) {
            (Shape::X87, _) | (_, Shape::X87) => self.select_x87_conversion(inst),
            (Shape::Vector(from), Shape::Vector(to)) if from.lane_bytes != to.lane_bytes => {
                let mnemonic = lane_conversion(self.f.opcode(inst), from.element, to.element)
                    .expect("a legal cast");
                let parts = self.parts(value);
                let parts = if from.lane_bytes < to.lane_bytes {
                    self.widen_by(mnemonic, &parts, from, to, to.part_bytes())
                } else {
                    self.narrow_floats(mnemonic, &parts, from, to)
                };
                self.define_parts(inst, &parts);
            }
            _ => self.select_by_rules(inst),
        }
    }

    /// Each result is half as wide as its operand.
    fn narrow_floats(
        &mut self,
        mnemonic: Mnemonic,
        parts: &[Reg],
        from: VectorShape,
        to: VectorShape,
    ) -> Parts {
        let size = from.part_bytes();
        let mut chunks: Parts = parts
            .iter()
            .map(|&part| self.apply(mnemonic, size, &[part.into()]))
            .collect();
        if size == 16 {
            let join = |pair: &[Reg]| match *pair {
                [low, high] => emit!(self, Unpcklpd, 16, low, high),
                _ => pair[0],
            };
            chunks = chunks.chunks(2).map(join).collect();
        }
        self.parts_from_chunks(&chunks, to)
    }

    /// A cast between vectors of integers or pointers.
    pub(super) fn select_vector_resize(&mut self, inst: InstId) {
        if self.try_rules(inst) {
            return;
        }
        let value = self.f.operand(inst, 0);
        let from = self.held_shape(value);
        let to = self.held_shape(inst.into());
        let is_signed = self.f.opcode(inst) == Opcode::SExt;
        let parts = if from.is_mask() {
            let mut parts = self.vector_parts(value, from.with_lane_bytes(to.lane_bytes));
            let size = to.part_bytes();
            for part in parts.iter_mut().filter(|_| !is_signed) {
                let ones = self.repeated_bytes(size, &1u64.to_le_bytes()[..to.lane_bytes.into()]);
                *part = emit!(self, Pand, size, *part, ones);
            }
            parts
        } else if to.lane_bytes < from.lane_bytes {
            let (source, narrowing) = self.clamped_source(value, from, to);
            let parts = self.parts(source);
            self.narrow(&parts, from, to.lane_bytes, narrowing)
        } else {
            let parts = self.parts(value);
            self.widen(
                &parts,
                from,
                to.lane_bytes,
                if is_signed {
                    Extension::Sign
                } else {
                    Extension::Zero
                },
            )
        };
        self.define_parts(inst, &parts);
    }

    /// Looks through a clamp that the instructions for packing do by themselves.
    fn clamped_source(
        &self,
        value: Value,
        from: VectorShape,
        to: VectorShape,
    ) -> (Value, Narrowing) {
        let bits = 8 * i64::from(to.lane_bytes);
        let can_clamp_unsigned = to.lane_bytes == 1 || self.has(Features::SSE4_1);
        if from.lane_bytes == 8 {
            return (value, Narrowing::Wrapping);
        }
        let signed_top = (1 << (bits - 1)) - 1;
        match self.clamp(value) {
            Some((source, bounds)) if bounds == [!signed_top, signed_top] => {
                (source, Narrowing::Signed)
            }
            Some((source, bounds)) if bounds == [0, (1 << bits) - 1] && can_clamp_unsigned => {
                (source, Narrowing::Unsigned)
            }
            _ if self.signed_bits(value) <= bits => (value, Narrowing::Signed),
            _ if self.unsigned_bits(value) <= bits && can_clamp_unsigned => {
                (value, Narrowing::Unsigned)
            }
            _ => (value, Narrowing::Wrapping),
        }
    }

    /// For the least of a constant and the greatest of another, or the other way round.
    fn clamp(&self, value: Value) -> Option<(Value, [i64; 2])> {
        let (outer, &[inner, outer_bound]) = self.f.as_intrinsic(value)? else {
            return None;
        };
        let (inner, &[source, inner_bound]) = self.f.as_intrinsic(inner)? else {
            return None;
        };
        let [outer_bound, inner_bound] = [self.number(outer_bound)?, self.number(inner_bound)?];
        match (outer, inner) {
            (Intrinsic::SMin, Intrinsic::SMax) => Some((source, [inner_bound, outer_bound])),
            (Intrinsic::UMin, Intrinsic::SMax) if inner_bound == 0 => {
                Some((source, [0, outer_bound]))
            }
            (Intrinsic::SMax, Intrinsic::SMin) => Some((source, [outer_bound, inner_bound])),
            _ => None,
        }
    }

    pub(super) fn zero_extended_lanes(&mut self, vector: Value, lane_bytes: u8) -> Parts {
        self.once(Computation::ZeroExtension(vector, lane_bytes), |selector| {
            let parts = selector.parts(vector);
            selector.widen(
                &parts,
                selector.held_shape(vector),
                lane_bytes,
                Extension::Zero,
            )
        })
    }

    pub(super) fn resize_mask(
        &mut self,
        parts: &[Reg],
        from: VectorShape,
        lane_bytes: u8,
    ) -> Parts {
        if lane_bytes < from.lane_bytes {
            self.narrow(parts, from, lane_bytes, Narrowing::Signed)
        } else {
            self.widen(parts, from, lane_bytes, Extension::Mask)
        }
    }

    fn widen(
        &mut self,
        parts: &[Reg],
        from: VectorShape,
        lane_bytes: u8,
        extension: Extension,
    ) -> Parts {
        use Mnemonic::*;
        let to = from.with_lane_bytes(lane_bytes);
        if to == from {
            return Parts::from_slice(parts);
        }
        if self.has(Features::SSE4_1) {
            let [zero, sign] = match (from.lane_bytes, lane_bytes) {
                (1, 2) => [Pmovzxbw, Pmovsxbw],
                (1, 4) => [Pmovzxbd, Pmovsxbd],
                (1, _) => [Pmovzxbq, Pmovsxbq],
                (2, 4) => [Pmovzxwd, Pmovsxwd],
                (2, _) => [Pmovzxwq, Pmovsxwq],
                _ => [Pmovzxdq, Pmovsxdq],
            };
            let size = if self.has(Features::AVX2) {
                to.part_bytes()
            } else {
                16
            };
            return self.widen_by(
                if extension == Extension::Zero {
                    zero
                } else {
                    sign
                },
                parts,
                from,
                to,
                size,
            );
        }
        let doubled = from.with_lane_bytes(2 * from.lane_bytes);
        let mut results = Parts::new();
        for &part in parts {
            let upper = match extension {
                Extension::Zero => self.zero_vector(),
                Extension::Mask => part,
                Extension::Sign => {
                    let signs = generated::negative(
                        self,
                        &Site::for_lanes(from.lane_bytes, 16),
                        part.into(),
                    );
                    self.in_register(signs)
                }
            };
            results.push(self.unpack(false, from.lane_bytes, 16, [part, upper]));
            if results.len() < doubled.part_count() {
                results.push(self.unpack(true, from.lane_bytes, 16, [part, upper]));
            }
        }
        self.widen(&results, doubled, lane_bytes, extension)
    }

    /// By an instruction that makes `size` bytes from the low end of its operand.
    fn widen_by(
        &mut self,
        mnemonic: Mnemonic,
        parts: &[Reg],
        from: VectorShape,
        to: VectorShape,
        size: u8,
    ) -> Parts {
        let step = usize::from(size / (to.lane_bytes / from.lane_bytes));
        let mut results = Parts::new();
        for offset in (0..from.bytes() as usize).step_by(step) {
            let chunk = self.chunk(parts, from, offset / 16);
            let source = match offset % 16 {
                0 => chunk,
                within
                    if step >= 4
                        && let Some(loaded) = self.load_again(chunk, within as u8, step as u8) =>
                {
                    loaded
                }
                4 => emit!(self, Pshufd, 16, chunk, 0x55),
                8 => emit!(self, Pshufd, 16, chunk, 0xee),
                within => emit!(self, Psrldq, 16, chunk, within as i64),
            };
            results.push(self.apply(mnemonic, size, &[source.into()]));
        }
        if size < to.part_bytes() {
            self.parts_from_chunks(&results, to)
        } else {
            results
        }
    }

    /// Halves the lanes, step by step.
    fn narrow(
        &mut self,
        parts: &[Reg],
        from: VectorShape,
        lane_bytes: u8,
        mut narrowing: Narrowing,
    ) -> Parts {
        let mut parts = Parts::from_slice(parts);
        let mut shape = from;
        while shape.lane_bytes > lane_bytes {
            let size = shape.part_bytes();
            if narrowing == Narrowing::Wrapping && shape.lane_bytes < 8 {
                narrowing = self.wrap_lanes(&mut parts, shape, lane_bytes);
            }
            let is_last = shape.lane_bytes == 2 * lane_bytes;
            let mnemonic = match (shape.lane_bytes, narrowing) {
                (8, _) => Mnemonic::Shufps,
                (4, Narrowing::Unsigned) if is_last => Mnemonic::Packusdw,
                (4, _) => Mnemonic::Packssdw,
                (_, Narrowing::Unsigned) => Mnemonic::Packuswb,
                _ => Mnemonic::Packsswb,
            };
            let pack = |selector: &mut Self, pair: &[Reg], size: u8| {
                let operands = [pair[0].into(), pair[pair.len() - 1].into(), 0x88.into()];
                let count = if mnemonic == Mnemonic::Shufps { 3 } else { 2 };
                selector.apply(mnemonic, size, &operands[..count])
            };
            let halved = shape.with_lane_bytes(shape.lane_bytes / 2);
            parts = if halved.part_bytes() == 32 && self.has(Features::AVX2) {
                // Packing works in each half, which leaves the quarters out of order.
                let pack_and_order = |pair: &[Reg]| {
                    let packed = pack(self, pair, size);
                    emit!(self, Vpermq, size, packed, 0xd8)
                };
                parts.chunks(2).map(pack_and_order).collect()
            } else {
                let chunks = self.chunks(&parts, shape);
                let chunks: Parts = chunks.chunks(2).map(|pair| pack(self, pair, 16)).collect();
                self.parts_from_chunks(&chunks, halved)
            };
            shape = halved;
        }
        parts
    }

    /// Brings each lane into a range that packing keeps, and says which.
    fn wrap_lanes(&mut self, parts: &mut [Reg], shape: VectorShape, lane_bytes: u8) -> Narrowing {
        let size = shape.part_bytes();
        if lane_bytes == 2 && !self.has(Features::SSE4_1) {
            for part in parts {
                let raised = emit!(self, PslldImm, size, *part, 16);
                *part = emit!(self, PsradImm, size, raised, 16);
            }
            return Narrowing::Signed;
        }
        let low_bits = (1u32 << (8 * lane_bytes)) - 1;
        let mask = self.repeated_bytes(size, &low_bits.to_le_bytes()[..shape.lane_bytes.into()]);
        for part in parts {
            *part = emit!(self, Pand, size, *part, mask);
        }
        Narrowing::Unsigned
    }
}
