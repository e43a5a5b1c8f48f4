//! Bitcasts between vectors, and between a vector and an integer that holds its lanes.

use planish_ir::{Code, InstId, Int, Op, Opcode, Type, Value, View};

use super::Mask;
use crate::instcombine::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    /// Which of `count` equal parts, counting from the low end of a number, a lane is; and the
    /// reverse.
    fn significance(&self, lane: u64, count: u64) -> u64 {
        if self.module.layout().big_endian {
            count - 1 - lane
        } else {
            lane
        }
    }

    /// A lane of a bitcast of a scalar, or of a vector with wider lanes of which that one is at
    /// hand.
    pub(super) fn extract_from_bitcast(&mut self, vector: Value, lane: u64) -> Rewrite {
        let (source, ty) = (self.source(vector, Opcode::Bitcast)?, self.f.op(self.at).ty);
        let (count, source_count) = (
            self.lanes(vector)?,
            if self.ty(source).is_vector() {
                self.lanes(source)?
            } else {
                1
            },
        );
        let parts = Some(u64::from(count / source_count))
            .filter(|_| count % source_count == 0 && !ty.is_pointer())?;
        let scalar = if self.ty(source).is_vector() {
            self.find_lane(source, lane / parts)?
        } else {
            source
        };
        if parts == 1 {
            return Some(self.build().cast(Opcode::Bitcast, scalar, ty));
        }
        let (bits, whole) = (
            self.module.bit_size(ty),
            self.module.bit_size(self.ty(scalar)),
        );
        let shift = self.significance(lane % parts, parts) * bits;
        let cost = usize::from(shift != 0)
            + usize::from(!ty.is_int())
            + usize::from(!self.ty(scalar).is_int());
        let dying = usize::from(self.f.has_one_use(vector))
            * (1 + usize::from(scalar != source && self.f.has_one_use(source)));
        if cost > dying || whole > 64 || self.ty(scalar) == Type::X86_AMX {
            return None;
        }
        let mut builder = self.build();
        let number = builder.cast(Opcode::Bitcast, scalar, Type::int(whole as u32));
        let shifted = builder.binary_by(Opcode::LShr, number, shift as i64);
        let part = builder.cast(Opcode::Trunc, shifted, Type::int(bits as u32));
        Some(builder.cast(Opcode::Bitcast, part, ty))
    }

    /// The visited `trunc` takes whole lanes out of a vector that was bitcast to an integer.
    pub(in crate::instcombine) fn truncated_lanes(&mut self, source: Value) -> Rewrite {
        let ty =
            Some(self.f.op(self.at).ty).filter(|ty| ty.is_int() && self.f.has_one_use(source))?;
        let (number, shift) = self
            .with_int(source, Opcode::LShr)
            .map_or((source, Some(0)), |(number, shift)| {
                (number, shift.shift_amount())
            });
        let (width, whole) = (self.width(self.at.into()), self.width(source));
        let (vector, first) = match self.f.def(number) {
            View::Cast {
                opcode: Opcode::Bitcast,
                value,
            } => (value, 0),
            View::ExtractElement { vector, index }
                if number != source && self.f.has_one_use(number)
                    || self.source(vector, Opcode::Bitcast).is_some() =>
            {
                (
                    vector,
                    self.module
                        .as_u64(index)
                        .filter(|&lane| Some(lane) < self.lanes(vector).map(u64::from))?,
                )
            }
            _ => return None,
        };
        let shift = shift.filter(|shift| {
            shift % width == 0 && whole % width == 0 && width >= 8 && self.lanes(vector).is_some()
        })?;
        let parts = u64::from(whole / width);
        let lane = first * parts + self.significance((shift / width).into(), parts);
        let recast = self.module.vector_type(
            ty,
            (self.module.bit_size(self.ty(vector)) / u64::from(width)) as u32,
        );
        let mut builder = self.build();
        let vector = builder.cast(Opcode::Bitcast, vector, recast);
        Some(builder.extract_element(vector, lane as u32))
    }

    /// Inserts before two bitcasts that are alike, and so needs one.
    pub(super) fn insert_of_casts(
        &mut self,
        inst: InstId,
        vector: Value,
        element: Value,
        index: Value,
    ) -> Rewrite {
        let cast = self.single(element).filter(|&cast| {
            matches!(
                self.f.opcode(cast),
                Opcode::Bitcast | Opcode::ZExt | Opcode::SExt | Opcode::FpExt
            )
        })?;
        let (opcode, scalar) = (
            self.f.opcode(cast),
            Some(self.f.operand(cast, 0)).filter(|&scalar| self.ty(scalar).is_scalar())?,
        );
        let (ty, narrow) = (
            self.f.op(inst).ty,
            self.source(vector, opcode)
                .filter(|_| self.f.has_one_use(vector))?,
        );
        (self.ty(narrow) == self.module.with_element(ty, self.ty(scalar))).then(|| {
            let inserted = self.emit(
                Op::new(Opcode::InsertElement, self.ty(narrow)),
                &[narrow, scalar, index],
            );
            self.build().cast(opcode, inserted, ty)
        })
    }

    /// The visited bitcast to `ty`, of an instruction that has no other use.
    pub(in crate::instcombine) fn bitcast_of_lanes(&mut self, ty: Type, source: InstId) -> Rewrite {
        match self.f.view(source) {
            View::Shuffle { .. } => self.bitcast_of_shuffle(ty, source),
            View::ExtractElement { vector, index } if ty.is_scalar() => {
                let recast = self.module.with_element(self.ty(vector), ty);
                let origin = self
                    .source(vector, Opcode::Bitcast)
                    .filter(|_| self.f.has_one_use(vector))?;
                let vector = self.build().cast(Opcode::Bitcast, origin, recast);
                Some(
                    self.build()
                        .emit(Op::new(Opcode::ExtractElement, ty), &[vector, index]),
                )
            }
            View::InsertElement { element, .. } if self.lanes(source.into()) == Some(1) => {
                Some(self.build().cast(Opcode::Bitcast, element, ty))
            }
            _ if self.ty(source.into()).is_int()
                && ty.is_vector()
                && self.f.may_add_float_code() =>
            {
                self.packed_lanes(ty, source.into())
            }
            _ => None,
        }
    }

    /// Shuffles in the type before and after two bitcasts, if whole lanes of that type move.
    fn bitcast_of_shuffle(&mut self, ty: Type, shuffle: InstId) -> Rewrite {
        let (sources, mask) = self.as_shuffle(shuffle.into())?;
        let element = self.module.scalar_type(ty);
        let uncast = |source: Value| {
            self.source(source, Opcode::Bitcast).filter(|&origin| {
                self.ty(origin).is_vector() && self.module.scalar_type(self.ty(origin)) == element
            })
        };
        let source_type = self.ty(sources
            .into_iter()
            .find_map(|source| uncast(source).filter(|_| self.f.has_one_use(source)))?);
        let (old, new) = (
            mask.len() as u32,
            self.module
                .fixed_lanes(ty)
                .filter(|&lanes| lanes <= super::LANES)?,
        );
        let mask: Mask = if new % old == 0 {
            let parts = new / old;
            mask.iter()
                .flat_map(|lane| (0..parts).map(move |part| lane.map(|lane| lane * parts + part)))
                .collect()
        } else {
            let parts = Some(old / new).filter(|_| old % new == 0)?;
            let whole = |chunk: &[Option<u32>]| match chunk[0] {
                _ if chunk.contains(&None) => Some(None),
                first => (first? % parts == 0
                    && (first?..)
                        .zip(chunk)
                        .all(|(lane, other)| Some(lane) == *other))
                .then_some(Some(first? / parts)),
            };
            mask.chunks(parts as usize)
                .map(whole)
                .collect::<Option<_>>()?
        };
        let [first, second] =
            sources.map(|source| self.build().cast(Opcode::Bitcast, source, source_type));
        Some(self.shuffle(first, Some(second), &mask))
    }

    /// An integer that is put together from whole lanes by extensions, shifts and `or`.
    fn packed_lanes(&mut self, ty: Type, number: Value) -> Rewrite {
        let (element, count) = (
            self.module.scalar_type(ty),
            self.module
                .fixed_lanes(ty)
                .filter(|&count| (2..=16).contains(&count))?,
        );
        let bits = Some(self.module.bit_size(element) as u32)
            .filter(|_| self.width(number) <= Int::MAX_WIDTH)?;
        let (mut constant, mut pieces) =
            (Int::zero(self.width(number)), vec![None; count as usize]);
        // Each part comes with how far it is shifted, and with the bit at which a narrower integer
        // cut it off.
        let mut pending = vec![(number, 0, self.width(number))];
        for _ in 0..4 * count {
            let Some((part, shift, end)) = pending.pop() else {
                break;
            };
            let end = end.min(shift + self.width(part));
            match self.f.def(part) {
                _ if shift >= end => {}
                _ if let Some(int) = self.module.as_int(part) => {
                    constant = constant
                        | int
                            .zext(end - shift)
                            .zext(constant.width())
                            .shift_left(shift)
                }
                _ if self.width(part) == bits && shift % bits == 0 && end == shift + bits => {
                    let position = self.significance((shift / bits).into(), count.into()) as usize;
                    pieces[position].replace(part).is_none().then_some(())?;
                }
                _ if !self.f.has_one_use(part) => return None,
                View::Cast {
                    opcode: Opcode::ZExt,
                    value,
                } => pending.push((value, shift, end)),
                View::Binary {
                    opcode: Opcode::Or,
                    lhs,
                    rhs,
                } => pending.extend([(lhs, shift, end), (rhs, shift, end)]),
                View::Binary {
                    opcode: Opcode::Shl,
                    lhs,
                    rhs,
                } => pending.push((lhs, shift + self.int(rhs)?.shift_amount()?, end)),
                _ => return None,
            }
        }
        let base = planish_fold::fold(
            self.module,
            Op::new(Opcode::Bitcast, ty),
            &[self.module.int_value(constant)],
        )?;
        let is_clear = |lane: usize| {
            self.module
                .member(base, lane as u64)
                .is_some_and(|lane| self.module.is_zero(lane))
        };
        (pending.is_empty()
            && (0..pieces.len()).all(|lane| pieces[lane].is_none() || is_clear(lane)))
        .then_some(())?;
        let mut builder = self.build();
        Some((0..).zip(pieces).fold(base, |vector, (lane, piece)| {
            piece.map_or(vector, |piece| {
                let scalar = builder.cast(Opcode::Bitcast, piece, element);
                builder.insert_element(vector, scalar, lane)
            })
        }))
    }
}
