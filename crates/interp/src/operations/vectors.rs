//! Operations that move the elements of vectors about, reduce them, or access memory with them.

use planish_fold::scalar::Reduction;
use planish_ir::{Align, Flags, Intrinsic, Op, Type};

use super::{Element, Operation};
use crate::lane::{Datum, Lane, Lanes};
use crate::machine::Machine;
use crate::stop::Flow;

impl Machine<'_> {
    /// How many lanes each element of a vector has.
    fn element_size(&self, vector: &Datum) -> usize {
        vector.lanes.len() / self.shapes.elements(vector.ty)
    }

    /// The least and the greatest index that `index` may be, if all of them are in range.
    fn index_range(&mut self, vector: &Datum, index: &Datum) -> Option<(usize, usize)> {
        let lane = self.choose(index.first());
        let is_small = !lane.poison && index.lanes[1..].iter().all(|&lane| lane == Lane::ZERO);
        let greatest = lane.bits | lane.undef;
        (is_small && greatest < self.shapes.elements(vector.ty) as u128)
            .then_some((lane.bits as usize, greatest as usize))
    }

    pub(super) fn extract_element(&mut self, vector: &Datum, index: &Datum) -> Flow<Lanes> {
        let size = self.element_size(vector);
        let Some((least, greatest)) = self.index_range(vector, index) else {
            return Ok(Lanes::from_elem(Lane::POISON, size));
        };
        let lane = |part: usize| {
            (least..=greatest)
                .map(|index| vector.lanes[index * size + part])
                .reduce(Lane::merged)
        };
        Ok((0..size).filter_map(lane).collect())
    }

    pub(super) fn insert_element(
        &mut self,
        vector: &Datum,
        element: &Datum,
        index: &Datum,
    ) -> Flow<Lanes> {
        let (mut lanes, size) = (vector.lanes.clone(), element.lanes.len());
        match self.index_range(vector, index) {
            Some((least, greatest)) => {
                for (lane, &new) in lanes[least * size..(greatest + 1) * size]
                    .iter_mut()
                    .zip(element.lanes.iter().cycle())
                {
                    *lane = if least == greatest {
                        new
                    } else {
                        lane.merged(new)
                    };
                }
            }
            None => lanes.fill(Lane::POISON),
        }
        Ok(lanes)
    }

    /// The elements at these positions of the sources laid end to end. One past the end is poison.
    fn gather_elements(&self, sources: &[&Datum], positions: impl Iterator<Item = usize>) -> Lanes {
        let size = self.element_size(sources[0]);
        let all: Vec<Lane> = sources
            .iter()
            .flat_map(|source| source.lanes.iter().copied())
            .collect();
        let lanes = positions.flat_map(|position| {
            (0..size).map(move |part| position.saturating_mul(size).saturating_add(part))
        });
        lanes
            .map(|index| all.get(index).copied().unwrap_or(Lane::POISON))
            .collect()
    }

    pub(super) fn shuffle(&self, sources: [&Datum; 2], mask: &Datum) -> Lanes {
        self.gather_elements(
            &sources,
            mask.lanes.iter().map(|lane| {
                if lane.is_defined() {
                    lane.bits as usize
                } else {
                    usize::MAX
                }
            }),
        )
    }

    /// An intrinsic that only moves elements, or that numbers them.
    pub(super) fn rearrange(
        &mut self,
        intrinsic: Intrinsic,
        ty: Type,
        args: &[Datum],
    ) -> Flow<Option<Lanes>> {
        use Intrinsic::*;
        let (count, element) = (self.shapes.elements(ty), self.module.scalar_type(ty));
        let scale = |ty: Type| {
            if self.module.is_scalable(ty) {
                self.shapes.vscale as usize
            } else {
                1
            }
        };
        let number = |arg: &Datum| arg.first().bits as u32 as usize;
        Ok(Some(match (intrinsic, args) {
            (VectorReverse, [vector]) => self.gather_elements(&[vector], (0..count).rev()),
            (VectorSpliceLeft, [a, b, offset]) => {
                self.gather_elements(&[a, b], (number(offset)..).take(count))
            }
            (VectorSpliceRight, [a, b, offset]) => self.gather_elements(
                &[a, b],
                (count.saturating_sub(number(offset))..).take(count),
            ),
            (VectorInterleave2, [a, b]) => self.gather_elements(
                &[a, b],
                (0..count).map(|index| index / 2 + index % 2 * count / 2),
            ),
            (VectorDeinterleave2, [vector]) => {
                let all = 0..self.shapes.elements(vector.ty);
                self.gather_elements(
                    &[vector],
                    all.clone().step_by(2).chain(all.skip(1).step_by(2)),
                )
            }
            (VectorExtract, [vector, index]) => {
                self.gather_elements(&[vector], (number(index) * scale(ty)..).take(count))
            }
            (VectorInsert, [vector, part, index]) => {
                let start = number(index) * scale(part.ty);
                let inserted = start..start + self.shapes.elements(part.ty);
                let source = |index: usize| match () {
                    _ if inserted.end > count => usize::MAX,
                    _ if inserted.contains(&index) => count + index - start,
                    _ => index,
                };
                self.gather_elements(&[vector, part], (0..count).map(source))
            }
            (StepVector, []) if self.module.bit_size(element) <= 128 => (0..count)
                .map(|index| Lane::int(element, index as i128))
                .collect(),
            (ActiveLaneMask, [base, limit]) if base.lanes.len() == 1 => {
                let (base, limit) = (self.choose(base.first()), self.choose(limit.first()));
                let is_active = |index: usize| {
                    Lane::new((base.bits.saturating_add(index as u128) < limit.bits).into())
                };
                (0..count)
                    .map(|index| {
                        if base.is_defined() && limit.is_defined() {
                            is_active(index)
                        } else {
                            Lane::POISON
                        }
                    })
                    .collect()
            }
            _ => return Ok(None),
        }))
    }

    /// `args` is the vector, after a start value for the reductions that have one.
    pub(super) fn reduce(
        &mut self,
        reduction: Reduction,
        flags: Flags,
        ty: Type,
        args: &[Datum],
    ) -> Flow<Lanes> {
        let operation = match reduction {
            Reduction::Instruction(opcode) => {
                Operation::Instruction(Op::new(opcode, ty).with_flags(flags))
            }
            Reduction::Intrinsic(intrinsic) => Operation::Intrinsic(intrinsic, flags),
        };
        let mut elements = Vec::new();
        for arg in args {
            elements
                .extend((0..self.shapes.elements(arg.ty)).map(|index| self.element(arg, index)));
        }
        let first = Lanes::from_slice(elements[0].lanes);
        elements[1..].iter().try_fold(first, |sum, &next| {
            self.arithmetic(operation, ty, &[Element { ty, lanes: &sum }, next])
        })
    }

    /// The masked loads and stores. `align` is that of the pointer argument.
    pub(super) fn masked(
        &mut self,
        intrinsic: Intrinsic,
        align: Align,
        args: &[Datum],
    ) -> Flow<Lanes> {
        use Intrinsic::*;
        let stores = matches!(intrinsic, MaskedStore | MaskedScatter | MaskedCompressStore);
        let [pointer, mask, values] =
            if stores { [1, 2, 0] } else { [0, 1, 2] }.map(|index| &args[index]);
        let (ty, size) = (
            self.module.scalar_type(values.ty),
            self.element_size(values),
        );
        if !self.module.bit_size(ty).is_multiple_of(8) {
            return crate::stop::unsupported(
                "masked accesses of elements that are not whole bytes",
            );
        }
        let (stride, mut lanes, mut active) = (self.module.store_size(ty), values.lanes.clone(), 0);
        for (index, (&enabled, element)) in
            mask.lanes.iter().zip(lanes.chunks_mut(size)).enumerate()
        {
            if self.choose(enabled).defined("a mask")? == 0 {
                continue;
            }
            let offset = match intrinsic {
                MaskedLoad | MaskedStore => stride * index as u64,
                MaskedGather | MaskedScatter => 0,
                _ => stride * active,
            };
            let (address, align) = (
                self.element(pointer, index).lanes[0].advanced(offset),
                align.at_offset(offset),
            );
            match stores {
                true => self.store(&address, ty, element, align)?,
                false => element.copy_from_slice(&self.load(&address, ty, align)?),
            }
            active += 1;
        }
        Ok(if stores { Lanes::new() } else { lanes })
    }
}
