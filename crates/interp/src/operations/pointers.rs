//! Address arithmetic, comparisons of pointers, and casts to and from them.

use planish_ir::{Flags, Int, Op, Opcode, Type, low_bits};
use smallvec::{SmallVec, smallvec};

use super::{Element, Operation};
use crate::lane::{LANE_BITS, Lane, Lanes, lane_widths};
use crate::machine::{Machine, Role};
use crate::memory::{Life, ObjectId};
use crate::stop::{Flow, unsupported};

fn low_part(lane: Lane, width: u32) -> Lane {
    Lane {
        bits: lane.bits & low_bits(width),
        undef: lane.undef & low_bits(width),
        ..lane
    }
}

impl Machine<'_> {
    /// `base` plus each index times its stride. All of them are defined.
    #[inline]
    pub(crate) fn offset_pointer(
        &self,
        base: Lane,
        terms: impl Iterator<Item = (Int, u64)>,
        op: Op,
        width: u32,
    ) -> Lane {
        let flags = op.flags;
        let (mut address, mut total) = (Int::new(width, base.bits), Int::zero(width));
        let (mut signed_fits, mut unsigned_fits, mut within) = (true, true, true);
        let bounds = flags
            .contains(Flags::INBOUNDS)
            .then(|| self.memory.resolve(&base));
        let high = base.bits & !low_bits(width);
        for (index, stride) in terms.filter(|term| !term.0.is_zero() && term.1 != 0) {
            let (scaled, stride) = (index.sext(width), Int::new(width, stride.into()));
            let offset = scaled * stride;
            let next = address + offset;
            signed_fits &= scaled.signed() == index.signed()
                && scaled.mul_nsw(stride).is_some()
                && total.add_nsw(offset).is_some()
                && (next.unsigned() < address.unsigned()) == offset.is_negative();
            unsigned_fits &= !flags.contains(Flags::NUW)
                || (index.width() <= width || scaled.unsigned() == index.unsigned())
                    && scaled.mul_nuw(stride).is_some()
                    && address.add_nuw(offset).is_some();
            within &= match bounds {
                None => true,
                // Some object that the machine does not know may be there.
                Some(ObjectId::NONE) => {
                    self.role != Role::Before && (base.bits != 0 || self.null_is_valid(op.ty))
                }
                Some(id) => {
                    self.memory[id].bounds(base.bits)
                        && self.memory[id].bounds(high | next.unsigned())
                }
            };
            (address, total) = (next, total + offset);
        }
        let is_poison = flags.contains(Flags::NUSW) && !signed_fits || !unsigned_fits || !within;
        if is_poison {
            Lane::POISON
        } else {
            Lane {
                bits: high | address.unsigned(),
                ..base
            }
        }
    }

    pub(super) fn gep(&mut self, op: Op, operands: &[Element]) -> Flow<Lanes> {
        if operands.iter().any(|operand| operand.lanes.len() > 1) {
            return unsupported("indices of more than 128 bits");
        }
        let lanes: SmallVec<[Lane; 4]> = operands
            .iter()
            .map(|operand| self.choose(operand.lanes[0]))
            .collect();
        let mut terms: SmallVec<[(Int, u64); 4]> = SmallVec::new();
        let mut outer: Option<Type> = None;
        for (operand, lane) in operands.iter().zip(&lanes).skip(1) {
            let field = outer
                .filter(|outer| outer.is_struct())
                .map(|outer| self.shapes.member_offset(outer, lane.bits as u64));
            let member = |outer| {
                self.module
                    .member_type(outer, if field.is_some() { lane.bits as u64 } else { 0 })
            };
            let inner = outer.and_then(member).unwrap_or(op.source_type());
            let index = Int::new(operand.ty.int_width().unwrap_or(LANE_BITS), lane.bits);
            terms.push(match (field, outer.replace(inner)) {
                (Some(offset), _) => (Int::one(32), offset),
                (None, Some(outer)) if outer.is_vector() => (index, self.module.store_size(inner)),
                (None, _) => (index, self.shapes.alloc_size(inner)),
            });
        }
        let stays = lanes[1..].iter().all(|&index| index == Lane::ZERO);
        Ok(smallvec![match () {
            _ if lanes.iter().any(|lane| lane.poison) => Lane::POISON,
            _ if stays || lanes.iter().all(Lane::is_defined) => {
                self.offset_pointer(
                    lanes[0],
                    terms.into_iter(),
                    op,
                    self.module.index_width(op.ty),
                )
            }
            _ if op.flags.is_empty() => Lane::undef(self.pointer_bits(operands[0].ty)),
            _ => Lane::POISON,
        }])
    }

    pub(super) fn compare_pointers(&mut self, op: Op, operands: &[Element]) -> Flow<Lanes> {
        let (width, [a, b]) = (
            self.address_bits(operands[0].ty),
            [0, 1].map(|index| operands[index].lanes[0]),
        );
        let ty = Type::int(width);
        let addresses = [(a, &b), (b, &a)]
            .map(|(own, other)| low_part(self.compared_address(own, other), width));
        let result = self.arithmetic(
            Operation::Instruction(op),
            Type::I1,
            &addresses.each_ref().map(|lane| Element {
                ty,
                lanes: std::slice::from_ref(lane),
            }),
        )?;
        if self.role == Role::Before && !result[0].poison && self.depends_on_placement(op, a, b) {
            return Ok(smallvec![if op.flags.is_empty() {
                Lane::undef(1)
            } else {
                Lane::POISON
            }]);
        }
        Ok(result)
    }

    /// Whether a comparison may come out otherwise if local objects are put elsewhere.
    fn depends_on_placement(&self, op: Op, a: Lane, b: Lane) -> bool {
        let (predicate, [first, second]) = (
            op.int_predicate(),
            [a, b].map(|pointer| &self.memory[pointer.object]),
        );
        let is_inside = |pointer: Lane| {
            let object = &self.memory[pointer.object];
            object.life == Life::Alive && object.span(pointer.bits, 1).is_some()
        };
        match () {
            _ if !self.may_move(a.object) && !self.may_move(b.object) => false,
            _ if a.object == b.object && predicate.is_equality() => false,
            _ if predicate.is_signed() => true,
            _ if a.object == b.object => !first.bounds(a.bits) || !first.bounds(b.bits),
            _ if a.bits == 0 || b.bits == 0 => {
                !first.bounds(a.bits) && a.bits != 0 || !second.bounds(b.bits) && b.bits != 0
            }
            _ => !predicate.is_equality() || !is_inside(a) || !is_inside(b),
        }
    }

    pub(super) fn cast_pointer(&mut self, opcode: Opcode, ty: Type, value: Element) -> Flow<Lanes> {
        let (mut lane, width) = (value.lanes[0], self.module.bit_size(ty) as u32);
        if lane.poison {
            return Ok(self.shapes.get(ty)?.filled(Lane::POISON));
        }
        let mut kept = width
            .min(LANE_BITS)
            .min(self.module.bit_size(value.ty) as u32);
        if opcode == Opcode::IntToPtr {
            lane.object = ObjectId::ANY;
        } else if opcode != Opcode::AddrSpaceCast {
            self.expose_params(&lane);
            lane = Lane {
                based_on: None,
                ..self.cast_address(lane)
            };
            if self.expose(lane.object) {
                lane = lane.loosened(u128::MAX << self.memory[lane.object].align.log2());
            }
            lane.object = ObjectId::NONE;
        }
        // What becomes of an address that does not fit its new space is up to the target.
        if opcode == Opcode::AddrSpaceCast
            && self.role == Role::Before
            && lane.bits > low_bits(kept)
        {
            return Ok(smallvec![Lane::POISON]);
        }
        if opcode == Opcode::PtrToAddr {
            kept = kept.min(self.module.index_width(value.ty));
        }
        let low = low_part(lane, kept);
        Ok(std::iter::once(low)
            .chain(lane_widths(width).skip(1).map(|_| Lane::ZERO))
            .collect())
    }

    /// `llvm.ptrmask`. The bits past the width of the mask stay.
    pub(super) fn mask_pointer(&mut self, operands: &[Element]) -> Flow<Lanes> {
        let (pointer, mask) = (
            self.choose(operands[0].lanes[0]),
            self.choose(operands[1].lanes[0]),
        );
        let cleared = !mask.bits & low_bits(operands[1].ty.int_width().unwrap_or(0).min(LANE_BITS));
        let object = &self.memory[pointer.object];
        let depends_on_placement = self.role == Role::Before
            && self.may_move(pointer.object)
            && cleared >> object.align.log2() != 0;
        let masked = Lane {
            bits: pointer.bits & !cleared,
            ..pointer
        };
        Ok(smallvec![match () {
            _ if pointer.poison || mask.poison => Lane::POISON,
            _ if depends_on_placement => Lane::undef(self.pointer_bits(operands[0].ty)),
            _ => masked.loosened(mask.undef),
        }])
    }
}
