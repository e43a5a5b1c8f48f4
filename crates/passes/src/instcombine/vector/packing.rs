//! Bitcasts between vectors, and between a vector and an integer that holds its lanes.
//!
//! The examples are for a little-endian target.

use planish_ir::{Code, InstId, Int, Op, Opcode, Type, Value, View};

use super::Mask;
use super::lanes::Shuffle;
use crate::instcombine::{Combiner, Rewrite};

/// The widest scalar that a lane is shifted out of.
const MAX_SHIFTED_BITS: u64 = 64;
/// The most lanes of a vector that is built from the pieces of an integer.
const MAX_PACKED_LANES: u32 = 16;
/// How many instructions and constants may make up such an integer, for each lane.
const MAX_PARTS_PER_LANE: u32 = 4;

/// A value that is or-ed into a wider integer.
struct Part {
    value: Value,
    /// The bit at which it starts.
    shift: u32,
    /// The bit at which a narrower integer on the way has cut it off.
    end: u32,
}

/// An integer as a constant, or-ed with variables that each fill one lane.
struct PackedLanes {
    constant: Int,
    variables: Vec<Option<Value>>,
}

/// The mask that moves the same bits, if each lane is split into `parts`.
fn mask_for_narrower_lanes(mask: &[Option<u32>], parts: u32) -> Mask {
    let mut narrow = Mask::new();
    for lane in mask {
        narrow.extend((0..parts).map(|part| lane.map(|lane| lane * parts + part)));
    }
    narrow
}

/// The mask that moves the same bits, if every `parts` lanes are joined and move together.
fn mask_for_wider_lanes(mask: &[Option<u32>], parts: u32) -> Option<Mask> {
    let mut wide = Mask::new();
    for group in mask.chunks(parts as usize) {
        // One poison part makes the whole lane poison.
        if group.contains(&None) {
            wide.push(None);
            continue;
        }
        let first = group[0]?;
        let is_in_order = (first..).zip(group).all(|(next, &lane)| lane == Some(next));
        if !first.is_multiple_of(parts) || !is_in_order {
            return None;
        }
        wide.push(Some(first / parts));
    }
    Some(wide)
}

impl Combiner<'_, '_> {
    /// Which of `count` equal parts of a number a lane is, counting from the low end. It also maps
    /// back from a part to its lane.
    fn significance(&self, lane: u64, count: u64) -> u64 {
        if self.module.layout().big_endian {
            count - 1 - lane
        } else {
            lane
        }
    }

    /// A lane of a bitcast of a scalar, or of a vector with wider lanes of which that one is at
    /// hand.
    ///
    /// ```text
    /// %v = bitcast i32 %x to <2 x i16>            %high = lshr i32 %x, 16
    /// extractelement <2 x i16> %v, i64 1          trunc i32 %high to i16
    /// ```
    pub(super) fn extract_from_bitcast(&mut self, vector: Value, lane: u64) -> Rewrite {
        let source = self.source(vector, Opcode::Bitcast)?;
        let ty = self.f.op(self.at).ty;
        let is_from_vector = self.ty(source).is_vector();
        let count = self.lanes(vector)?;
        let source_count = if is_from_vector {
            self.lanes(source)?
        } else {
            1
        };
        if !count.is_multiple_of(source_count) || ty.is_pointer() {
            return None;
        }
        let parts = u64::from(count / source_count);
        let scalar = if is_from_vector {
            self.find_lane(source, lane / parts)?
        } else {
            source
        };
        if parts == 1 {
            return Some(self.build().cast(Opcode::Bitcast, scalar, ty));
        }

        let lane_bits = self.module.bit_size(ty);
        let scalar_bits = self.module.bit_size(self.ty(scalar));
        let shift = self.significance(lane % parts, parts) * lane_bits;
        // The truncation takes the place of the extraction. Each other step needs one that goes.
        let extra_steps = [shift != 0, !ty.is_int(), !self.ty(scalar).is_int()];
        let added = extra_steps.into_iter().filter(|&needed| needed).count();
        let removed = if !self.f.has_one_use(vector) {
            0
        } else if is_from_vector && self.f.has_one_use(source) {
            2
        } else {
            1
        };
        if added > removed || scalar_bits > MAX_SHIFTED_BITS {
            return None;
        }
        let mut builder = self.build();
        let number = builder.cast(Opcode::Bitcast, scalar, Type::int(scalar_bits as u32));
        let shifted = builder.binary_by(Opcode::LShr, number, shift as i64);
        let part = builder.cast(Opcode::Trunc, shifted, Type::int(lane_bits as u32));
        Some(builder.cast(Opcode::Bitcast, part, ty))
    }

    /// The visited `trunc` of `source` takes a whole lane out of bits that come from a vector.
    ///
    /// ```text
    /// %x = bitcast <4 x i8> %v to i32
    /// %y = lshr i32 %x, 16
    /// trunc i32 %y to i8                          extractelement <4 x i8> %v, i64 2
    /// ```
    pub(in crate::instcombine) fn truncated_lanes(&mut self, source: Value) -> Rewrite {
        let ty = self.f.op(self.at).ty;
        let width = ty.int_width()?;
        if !self.f.has_one_use(source) {
            return None;
        }
        let (number, shift) = match self.with_int(source, Opcode::LShr) {
            Some((number, amount)) => (number, amount.shift_amount()?),
            None => (source, 0),
        };
        // The number is the whole vector or one lane of it: piece `piece` of its own size.
        let (vector, piece) = match self.source(number, Opcode::Bitcast) {
            Some(vector) => (vector, 0),
            None => {
                let (vector, lane) = self.as_extracted_lane(number)?;
                let saves_shift = number != source && self.f.has_one_use(number);
                let joins_bitcast = self.source(vector, Opcode::Bitcast).is_some();
                if !saves_shift && !joins_bitcast {
                    return None;
                }
                (vector, lane)
            }
        };
        self.lanes(vector)?;
        let number_width = self.width(number);
        if width < 8 || !shift.is_multiple_of(width) || !number_width.is_multiple_of(width) {
            return None;
        }

        let parts = u64::from(number_width / width);
        let lane = piece * parts + self.significance((shift / width).into(), parts);
        let count = self.module.bit_size(self.ty(vector)) / u64::from(width);
        let regrouped_type = self.module.vector_type(ty, count as u32);
        let mut builder = self.build();
        let regrouped = builder.cast(Opcode::Bitcast, vector, regrouped_type);
        Some(builder.extract_element(regrouped, lane as u32))
    }

    /// Inserts before two casts that are alike, and so needs only one.
    ///
    /// ```text
    /// %w = zext <2 x i8> %v to <2 x i32>
    /// %y = zext i8 %x to i32                      %u = insertelement <2 x i8> %v, i8 %x, i64 0
    /// insertelement <2 x i32> %w, i32 %y, i64 0   zext <2 x i8> %u to <2 x i32>
    /// ```
    pub(super) fn insert_before_casts(
        &mut self,
        vector: Value,
        element: Value,
        index: Value,
    ) -> Rewrite {
        let opcode = self.f.opcode(self.single(element)?);
        if !matches!(
            opcode,
            Opcode::Bitcast | Opcode::ZExt | Opcode::SExt | Opcode::FpExt
        ) {
            return None;
        }
        let scalar = self.source(element, opcode)?;
        let narrow = self.source(vector, opcode)?;
        if !self.ty(scalar).is_scalar() || !self.f.has_one_use(vector) {
            return None;
        }
        let ty = self.ty(vector);
        let narrow_type = self.module.with_element(ty, self.ty(scalar));
        if self.ty(narrow) != narrow_type {
            return None;
        }
        let insert = Op::new(Opcode::InsertElement, narrow_type);
        let inserted = self.emit(insert, &[narrow, scalar, index]);
        Some(self.build().cast(opcode, inserted, ty))
    }

    /// The visited bitcast to `ty`, of an instruction that has no other use.
    pub(in crate::instcombine) fn bitcast_of_lanes(&mut self, source: InstId, ty: Type) -> Rewrite {
        match self.f.view(source) {
            View::Shuffle { .. } => self.bitcast_of_shuffle(source, ty),
            View::ExtractElement { vector, index } if ty.is_scalar() => {
                self.bitcast_of_extraction(vector, index, ty)
            }
            // The element is the whole vector.
            View::InsertElement { element, .. } if self.lanes(source.into()) == Some(1) => {
                Some(self.build().cast(Opcode::Bitcast, element, ty))
            }
            _ if self.f.op(source).ty.is_int() && ty.is_vector() => {
                self.bitcast_of_packed_integer(source.into(), ty)
            }
            _ => None,
        }
    }

    /// ```text
    /// %w = bitcast <2 x float> %v to <2 x i32>
    /// %x = extractelement <2 x i32> %w, i64 0
    /// bitcast i32 %x to float                     extractelement <2 x float> %v, i64 0
    /// ```
    fn bitcast_of_extraction(&mut self, vector: Value, index: Value, ty: Type) -> Rewrite {
        let origin = self.source(vector, Opcode::Bitcast)?;
        if !self.f.has_one_use(vector) {
            return None;
        }
        let vector_type = self.module.with_element(self.ty(vector), ty);
        let mut builder = self.build();
        let recast = builder.cast(Opcode::Bitcast, origin, vector_type);
        Some(builder.emit(Op::new(Opcode::ExtractElement, ty), &[recast, index]))
    }

    /// Shuffles in the type before and after two bitcasts, if whole lanes of that type move.
    ///
    /// ```text
    /// %w = bitcast <4 x i8> %v to <2 x i16>
    /// %s = shufflevector %w, poison, <1, 0>
    /// bitcast <2 x i16> %s to <4 x i8>            shufflevector %v, poison, <2, 3, 0, 1>
    /// ```
    fn bitcast_of_shuffle(&mut self, shuffle: InstId, ty: Type) -> Rewrite {
        let Shuffle { sources, mask } = self.as_shuffle(shuffle.into())?;
        let element = self.module.scalar_type(ty);
        let source_type = sources.into_iter().find_map(|source| {
            let origin_type = self.ty(self.source(source, Opcode::Bitcast)?);
            let has_new_lanes =
                origin_type.is_vector() && self.module.scalar_type(origin_type) == element;
            (has_new_lanes && self.f.has_one_use(source)).then_some(origin_type)
        })?;
        let old_count = mask.len() as u32;
        let new_count = self.lanes_of_type(ty)?;
        let mask = if new_count.is_multiple_of(old_count) {
            mask_for_narrower_lanes(&mask, new_count / old_count)
        } else if old_count.is_multiple_of(new_count) {
            mask_for_wider_lanes(&mask, old_count / new_count)?
        } else {
            return None;
        };
        let [first, second] =
            sources.map(|source| self.build().cast(Opcode::Bitcast, source, source_type));
        Some(self.shuffle(first, Some(second), &mask))
    }

    /// An integer that is put together from whole lanes by extensions, shifts and `or`.
    ///
    /// ```text
    /// %n = or i16 (zext %x), (shl (zext %y), 8)   %v = insertelement zeroinitializer, %x, 0
    /// bitcast i16 %n to <2 x i8>                  insertelement %v, %y, 1
    /// ```
    fn bitcast_of_packed_integer(&mut self, number: Value, ty: Type) -> Rewrite {
        let module = self.module;
        let count = module.fixed_lanes(ty)?;
        if !(2..=MAX_PACKED_LANES).contains(&count)
            || self.width(number) > Int::MAX_WIDTH
            || !self.f.may_add_float_code()
        {
            return None;
        }
        let PackedLanes {
            constant,
            variables,
        } = self.unpack_lanes(number, count)?;
        let bitcast = Op::new(Opcode::Bitcast, ty);
        let mut vector = planish_fold::fold(module, bitcast, &[module.int_value(constant)])?;
        for (lane, variable) in (0..).zip(&variables) {
            if variable.is_some() && !module.is_zero(module.member(vector, lane)?) {
                return None;
            }
        }
        let mut builder = self.build();
        for (lane, variable) in (0..).zip(variables) {
            if let Some(variable) = variable {
                let scalar = builder.cast(Opcode::Bitcast, variable, module.scalar_type(ty));
                vector = builder.insert_element(vector, scalar, lane);
            }
        }
        Some(vector)
    }

    fn unpack_lanes(&self, number: Value, count: u32) -> Option<PackedLanes> {
        let width = self.width(number);
        let lane_bits = width / count;
        let mut packed = PackedLanes {
            constant: Int::zero(width),
            variables: vec![None; count as usize],
        };
        let mut pending = vec![Part {
            value: number,
            shift: 0,
            end: width,
        }];
        for _ in 0..MAX_PARTS_PER_LANE * count {
            let Some(Part { value, shift, end }) = pending.pop() else {
                break;
            };
            let end = end.min(shift + self.width(value));
            if shift >= end {
                continue;
            }
            if let Some(int) = self.module.as_int(value) {
                let bits = int.zext(end - shift).zext(width).shift_left(shift);
                packed.constant = packed.constant | bits;
                continue;
            }
            let fills_lane = shift.is_multiple_of(lane_bits) && end == shift + lane_bits;
            if fills_lane && self.width(value) == lane_bits {
                let lane = self.significance((shift / lane_bits).into(), count.into());
                let other = packed.variables[lane as usize].replace(value);
                if other.is_some() {
                    return None;
                }
                continue;
            }
            let mut add_part = |value, shift| pending.push(Part { value, shift, end });
            let inst = self.single(value)?;
            match (self.f.opcode(inst), self.f.operands(inst)) {
                (Opcode::ZExt, &[narrow]) => add_part(narrow, shift),
                (Opcode::Or, &[lhs, rhs]) => {
                    add_part(lhs, shift);
                    add_part(rhs, shift);
                }
                (Opcode::Shl, &[lhs, rhs]) => add_part(lhs, shift + self.int(rhs)?.shift_amount()?),
                _ => return None,
            }
        }
        pending.is_empty().then_some(packed)
    }
}
