//! Matches vector instructions, and follows a lane back to where it comes from. Nothing here edits.

use planish_ir::{Code, InstId, Opcode, Type, Value, View};

use super::{MAX_LANES, Mask};
use crate::instcombine::Combiner;

/// How many insertions and shuffles one lane is followed through.
pub(super) const MAX_LANE_STEPS: usize = 2 * MAX_LANES as usize;

/// Where the value in a lane comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LaneSource {
    Scalar(Value),
    /// A vector, and the number of its lane.
    Lane(Value, u64),
}

impl LaneSource {
    /// The scalar, or the whole vector.
    pub(super) fn value(self) -> Value {
        match self {
            LaneSource::Scalar(value) | LaneSource::Lane(value, _) => value,
        }
    }
}

/// A `shufflevector` of fixed vectors.
#[derive(PartialEq, Eq)]
pub(in crate::instcombine) struct Shuffle {
    pub(in crate::instcombine) sources: [Value; 2],
    pub(in crate::instcombine) mask: Mask,
}

impl Combiner<'_, '_> {
    /// The number of lanes of a fixed vector that has at most [`MAX_LANES`].
    pub(in crate::instcombine) fn lanes(&self, value: Value) -> Option<u32> {
        self.lanes_of_type(self.ty(value))
    }

    pub(super) fn lanes_of_type(&self, ty: Type) -> Option<u32> {
        let lanes = self.module.fixed_lanes(ty)?;
        (lanes <= MAX_LANES).then_some(lanes)
    }

    /// Whether a vector has this lane, even if it is scalable and as short as it can be.
    pub(super) fn surely_has_lane(&self, vector: Value, lane: u64) -> bool {
        let shape = self.module.as_vector(self.ty(vector));
        shape.is_some_and(|shape| lane < shape.lanes.into())
    }

    pub(in crate::instcombine) fn as_shuffle(&self, value: Value) -> Option<Shuffle> {
        let [first, second, mask] = self.parts(value, Opcode::ShuffleVector)?;
        self.lanes(first)?;
        let lane_at = |position: u32| {
            let lane = self.module.member(mask, position.into())?;
            Some(self.module.as_u64(lane)? as u32)
        };
        Some(Shuffle {
            sources: [first, second],
            mask: (0..self.lanes(value)?).map(lane_at).collect(),
        })
    }

    /// The vector and the lane of an `extractelement` whose index is a constant in range.
    pub(super) fn as_extracted_lane(&self, scalar: Value) -> Option<(Value, u64)> {
        let [vector, index] = self.parts(scalar, Opcode::ExtractElement)?;
        let lane = self.module.as_u64(index)?;
        (lane < self.lanes(vector)?.into()).then_some((vector, lane))
    }

    /// The scalar that is in every lane that is not poison.
    pub(in crate::instcombine) fn as_splat(&self, vector: Value) -> Option<Value> {
        let Some([source, _, mask]) = self.parts(vector, Opcode::ShuffleVector) else {
            return self.splatted_constant(vector);
        };
        let lane = self.module.as_u64(self.common_lane(mask)?)?;
        self.find_lane(source, lane)
    }

    /// Like [`Combiner::as_splat`], for a constant vector only.
    pub(super) fn splatted_constant(&self, vector: Value) -> Option<Value> {
        let lane = self.common_lane(vector)?;
        (lane != vector).then_some(lane)
    }

    /// Whether each lane of a result depends on that lane of the vector operands alone, and would
    /// be the same if it were computed again. A `freeze` might choose anew.
    pub(super) fn works_by_lane(&self, inst: InstId) -> bool {
        match self.f.opcode(inst) {
            // With one index, it has none that must be a constant.
            Opcode::Gep => self.f.operands(inst).len() == 2,
            Opcode::Freeze => false,
            _ => self.is_lanewise(inst),
        }
    }

    /// Whether a shuffle with this mask gives `first`, but for poison lanes.
    pub(super) fn is_identity_mask(&self, first: Value, mask: &[Option<u32>]) -> bool {
        let mut lanes = mask.iter().zip(0..);
        self.lanes(first) == Some(mask.len() as u32)
            && lanes.all(|(lane, position)| lane.is_none_or(|lane| lane == position))
    }

    /// One step from a lane towards where it comes from: through an insertion or a shuffle, or into
    /// a constant.
    pub(super) fn lane_source(&self, vector: Value, lane: u64) -> Option<LaneSource> {
        match self.f.def(vector) {
            View::InsertElement {
                vector,
                element,
                index,
            } => Some(if self.module.as_u64(index)? == lane {
                LaneSource::Scalar(element)
            } else {
                LaneSource::Lane(vector, lane)
            }),
            View::Shuffle {
                first,
                second,
                mask,
            } => {
                let shape = self.module.as_vector(self.ty(first))?;
                let count = u64::from(shape.lanes);
                Some(match self.module.as_u64(self.module.member(mask, lane)?) {
                    Some(from) if from < count => LaneSource::Lane(first, from),
                    Some(from) => LaneSource::Lane(second, from - count),
                    None => {
                        let element = self.module.scalar_type(self.ty(vector));
                        LaneSource::Scalar(Value::poison(element))
                    }
                })
            }
            _ => self.module.member(vector, lane).map(LaneSource::Scalar),
        }
    }

    /// Where a lane comes from in the end.
    pub(super) fn lane_origin(&self, mut vector: Value, mut lane: u64) -> LaneSource {
        for _ in 0..MAX_LANE_STEPS {
            match self.lane_source(vector, lane) {
                Some(LaneSource::Lane(source, from)) => {
                    vector = source;
                    lane = from;
                }
                Some(scalar) => return scalar,
                None => break,
            }
        }
        LaneSource::Lane(vector, lane)
    }

    /// The scalar that is in a lane, if the function has it.
    pub(in crate::instcombine) fn find_lane(&self, vector: Value, lane: u64) -> Option<Value> {
        if !self.surely_has_lane(vector, lane) {
            return None;
        }
        match self.lane_origin(vector, lane) {
            LaneSource::Scalar(scalar) => Some(scalar),
            LaneSource::Lane(..) => None,
        }
    }
}
