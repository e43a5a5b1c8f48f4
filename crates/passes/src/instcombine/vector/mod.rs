//! Vectors: where their lanes come from, which of them are read, and operations on shuffled ones.
//!
//! | File | Job |
//! |---|---|
//! | `lanes` | Follows a lane back to where it comes from (reads only) |
//! | `gather` | Rebuilds a tree of insertions, extractions and shuffles |
//! | `demanded` | Bypasses what makes only lanes that nothing reads |
//! | `lanewise` | Moves a lanewise operation above a shuffle, or below an extraction |
//! | `shuffled_results` | Moves a shuffle above lanewise operations |
//! | `packing` | Bitcasts that regroup lanes |

mod demanded;
mod gather;
mod lanes;
mod lanewise;
mod packing;
mod shuffled_results;

use planish_ir::{Code, InstId, Opcode, Type, Value, View};
use smallvec::SmallVec;

use super::{Combiner, Rewrite};
use lanes::{LaneSource, Shuffle};

/// The most lanes of a vector that is taken apart. A set of lanes then fits in a `u64`.
const MAX_LANES: u32 = 64;

/// In a wider vector, an extraction does not skip insertions. Each of many extractions could
/// otherwise walk the whole chain of them, a little at a time.
const MAX_SKIPPED_LANES: u64 = 256;

/// A shuffle's mask. `None` is a poison lane.
type Mask = SmallVec<[Option<u32>; 16]>;

impl Combiner<'_, '_> {
    /// An `extractelement`, an `insertelement` or a `shufflevector`.
    pub(super) fn vector(&mut self, inst: InstId) -> Rewrite {
        let operands = self.f.operands(inst);
        if operands.iter().all(|operand| operand.is_constant()) {
            return planish_fold::fold(self.module, self.f.op(inst), operands);
        }
        match self.f.view(inst) {
            View::ExtractElement { vector, index } => self
                .canonical_lane_index(inst, 1)
                .or_else(|| self.extract_element(inst, vector, index)),
            View::InsertElement {
                vector,
                element,
                index,
            } => self
                .canonical_lane_index(inst, 2)
                .or_else(|| self.insert_element(inst, vector, element, index)),
            _ => self
                .canonical_shuffle(inst)
                .or_else(|| self.regather(inst))
                .or_else(|| self.drop_unused_lanes(inst))
                .or_else(|| self.shuffle_of_results(inst)),
        }
    }

    /// A constant index is an `i64`, and one that is out of range gives poison.
    ///
    /// ```text
    /// extractelement <4 x i8> %v, i32 1           extractelement <4 x i8> %v, i64 1
    /// extractelement <4 x i8> %v, i64 4           poison
    /// ```
    fn canonical_lane_index(&mut self, inst: InstId, position: usize) -> Rewrite {
        let vector_type = self.ty(self.f.operand(inst, 0));
        let index = self.f.operand(inst, position);
        let is_out_of_range = || match (self.module.fixed_lanes(vector_type), self.known(index)) {
            (Some(lanes), Some(known)) => known.umin() >= lanes.into(),
            _ => false,
        };
        if planish_fold::is_lane_index_poison(self.module, vector_type, index) || is_out_of_range()
        {
            return Some(Value::poison(self.f.op(inst).ty));
        }
        let lane = if index.is_undef() {
            0
        } else {
            self.module.as_u64(index)?
        };
        self.replace_operand(position, self.module.int(Type::I64, lane as i64))
    }

    /// ```text
    /// %w = insertelement <4 x i8> %v, i8 %x, i64 0
    /// extractelement <4 x i8> %w, i64 0           %x
    /// extractelement <4 x i8> %w, i64 1           extractelement <4 x i8> %v, i64 1
    /// ```
    fn extract_element(&mut self, inst: InstId, vector: Value, index: Value) -> Rewrite {
        let Some(lane) = self.module.as_u64(index) else {
            return self.extract_variable_lane(vector, index);
        };
        if !self.surely_has_lane(vector, lane) {
            return None;
        }
        match self.lane_origin(vector, lane) {
            LaneSource::Scalar(scalar) => Some(scalar),
            LaneSource::Lane(origin, lane)
                if origin != vector
                    && self.module.member_count(self.ty(vector))? <= MAX_SKIPPED_LANES =>
            {
                let index = self.module.int(Type::I64, lane as i64);
                self.recompute(self.f.op(inst), &[origin, index])
            }
            LaneSource::Lane(..) => self
                .extract_from_operation(vector, index)
                .or_else(|| self.extract_from_bitcast(vector, lane))
                .or_else(|| self.drop_unused_lanes(inst))
                .or_else(|| self.push_into_choice(inst)),
        }
    }

    fn extract_variable_lane(&mut self, vector: Value, index: Value) -> Rewrite {
        if let Some([_, element, inserted_at]) = self.parts(vector, Opcode::InsertElement)
            && inserted_at == index
        {
            return Some(element);
        }
        self.as_splat(vector)
            .or_else(|| self.extract_from_operation(vector, index))
    }

    fn insert_element(
        &mut self,
        inst: InstId,
        vector: Value,
        element: Value,
        index: Value,
    ) -> Rewrite {
        if self.can_skip_insertion(vector, element, index) {
            return Some(vector);
        }
        self.drop_unused_lanes(inst)
            .or_else(|| self.regather(inst))
            .or_else(|| self.insert_before_casts(vector, element, index))
            .or_else(|| self.moved_lane_as_shuffle(vector, element, index))
    }

    /// Whether a lane holds `element` already, or something that refines it.
    fn can_skip_insertion(&self, vector: Value, element: Value, index: Value) -> bool {
        let is_put_back = self.parts(element, Opcode::ExtractElement) == Some([vector, index]);
        let lane = self.module.as_u64(index);
        let is_there = lane.and_then(|lane| self.find_lane(vector, lane)) == Some(element);
        is_put_back
            || is_there
            || element.is_poison()
            || (element.is_undef() && self.never_poison(vector))
    }

    /// ```text
    /// %x = extractelement <2 x i8> %w, i64 1
    /// insertelement <2 x i8> %v, i8 %x, i64 0     shufflevector %v, %w, <3, 1>
    /// ```
    fn moved_lane_as_shuffle(&mut self, vector: Value, element: Value, index: Value) -> Rewrite {
        let (source, from) = self.as_extracted_lane(element)?;
        if !self.f.has_one_use(element) || self.ty(source) != self.ty(vector) {
            return None;
        }
        let count = self.lanes(vector)?;
        let mut mask: Mask = (0..count).map(Some).collect();
        let to = usize::try_from(self.module.as_u64(index)?).ok()?;
        *mask.get_mut(to)? = Some(count + from as u32);
        Some(self.build().shuffle(vector, Some(source), &mask))
    }

    /// A shuffle that reads only one vector has that first, and poison second.
    ///
    /// ```text
    /// shufflevector <2 x i8> %v, %w, <3, 2>       shufflevector <2 x i8> %w, poison, <1, 0>
    /// shufflevector <2 x i8> %v, %v, <0, 3>       %v
    /// ```
    fn canonical_shuffle(&mut self, inst: InstId) -> Rewrite {
        let old = self.as_shuffle(inst.into())?;
        let [first, second] = old.sources;
        let count = self.lanes(first)?;
        let canonical_lane = |lane: u32| {
            let source = if lane < count { first } else { second };
            if source.is_poison() {
                None
            } else if source == first {
                Some(lane % count)
            } else {
                Some(lane)
            }
        };
        let mut mask: Mask = old.mask.iter().map(|&lane| canonical_lane(lane?)).collect();

        let reads_first = mask.iter().flatten().any(|&lane| lane < count);
        let reads_second = mask.iter().flatten().any(|&lane| lane >= count);
        let poison = Value::poison(self.ty(first));
        let sources = match (reads_first, reads_second) {
            (false, false) => return Some(Value::poison(self.f.op(inst).ty)),
            (true, false) => [first, poison],
            (true, true) => [first, second],
            (false, true) => {
                for lane in mask.iter_mut().flatten() {
                    *lane -= count;
                }
                [second, poison]
            }
        };
        let new = Shuffle { sources, mask };
        let [first, second] = sources;
        if new == old && !self.is_identity_mask(first, &new.mask) {
            return None;
        }
        Some(self.shuffle(first, Some(second), &new.mask))
    }

    /// A new shuffle, unless its mask changes nothing. `second` defaults to poison.
    fn shuffle(&mut self, first: Value, second: Option<Value>, mask: &[Option<u32>]) -> Value {
        if self.is_identity_mask(first, mask) {
            first
        } else {
            self.build().shuffle(first, second, mask)
        }
    }
}
