//! Vectors: where their lanes come from, which of them are read, and operations on shuffled ones.

mod demanded;
mod gather;
mod lanewise;
mod packing;

use planish_ir::{Code, InstId, Opcode, Type, Value, View};
use smallvec::SmallVec;

use super::aggregate::WIDEST;
use super::{Combiner, Rewrite};

/// The most lanes of a vector that is taken apart.
const LANES: u32 = 64;

/// How many insertions and shuffles one lane is followed through.
const CHAIN: usize = 2 * LANES as usize;

/// A shuffle's mask; `None` is a poison lane.
type Mask = SmallVec<[Option<u32>; 16]>;

impl Combiner<'_, '_> {
    /// The number of lanes of a fixed vector that has at most [`LANES`].
    pub(super) fn lanes(&self, value: Value) -> Option<u32> {
        self.module
            .fixed_lanes(self.ty(value))
            .filter(|&lanes| lanes <= LANES)
    }

    /// The operands of a shuffle of fixed vectors, and its mask.
    pub(super) fn as_shuffle(&self, value: Value) -> Option<([Value; 2], Mask)> {
        let [first, second, mask] = self.parts(value, Opcode::ShuffleVector)?;
        let lane = |index: u32| {
            Some(
                self.module
                    .as_u64(self.module.member(mask, index.into())?)? as u32,
            )
        };
        self.lanes(first)?;
        Some(([first, second], (0..self.lanes(value)?).map(lane).collect()))
    }

    /// Whether each lane of a vector result depends on that lane of the vector operands alone.
    fn works_by_lane(&self, inst: InstId) -> bool {
        let opcode = self.f.opcode(inst);
        opcode == Opcode::Gep && self.f.operands(inst).len() == 2
            || opcode != Opcode::Freeze && self.is_lanewise(inst)
    }

    /// Whether a shuffle with this mask gives `first`, but for poison lanes.
    fn is_identity(&self, first: Value, mask: &[Option<u32>]) -> bool {
        self.lanes(first) == Some(mask.len() as u32)
            && (0..)
                .zip(mask)
                .all(|(index, lane)| lane.is_none_or(|lane| lane == index))
    }

    /// A shuffle, unless its mask changes nothing.
    fn shuffle(&mut self, first: Value, second: Option<Value>, mask: &[Option<u32>]) -> Value {
        if self.is_identity(first, mask) {
            first
        } else {
            self.build().shuffle(first, second, mask)
        }
    }

    /// One step from a lane of a vector towards where it comes from: another vector's lane, or a
    /// scalar.
    fn lane_source(&self, vector: Value, lane: u64) -> Option<(Value, Option<u64>)> {
        match self.f.def(vector) {
            View::InsertElement {
                vector,
                element,
                index,
            } => Some(if self.module.as_u64(index)? == lane {
                (element, None)
            } else {
                (vector, Some(lane))
            }),
            View::Shuffle {
                first,
                second,
                mask,
            } => {
                let count = self.module.as_vector(self.ty(first))?.lanes.into();
                Some(match self.module.as_u64(self.module.member(mask, lane)?) {
                    None => (
                        Value::poison(self.module.scalar_type(self.ty(vector))),
                        None,
                    ),
                    Some(from) if from < count => (first, Some(from)),
                    Some(from) => (second, Some(from - count)),
                })
            }
            _ => Some((self.module.member(vector, lane)?, None)),
        }
    }

    /// Where a lane comes from in the end.
    fn lane_origin(&self, vector: Value, lane: u64) -> (Value, Option<u64>) {
        let steps = std::iter::successors(Some((vector, Some(lane))), |&(vector, lane)| {
            self.lane_source(vector, lane?)
        });
        steps.take(CHAIN).last().unwrap_or((vector, Some(lane)))
    }

    /// The scalar that is in a lane, if there is one.
    pub(super) fn find_lane(&self, vector: Value, lane: u64) -> Option<Value> {
        (lane < self.module.as_vector(self.ty(vector))?.lanes.into()).then_some(())?;
        match self.lane_origin(vector, lane) {
            (scalar, None) => Some(scalar),
            _ => None,
        }
    }

    /// The scalar that is in every lane that is not poison.
    pub(super) fn as_splat(&self, vector: Value) -> Option<Value> {
        let Some([source, _, mask]) = self.parts(vector, Opcode::ShuffleVector) else {
            return self.common_lane(vector).filter(|&lane| lane != vector);
        };
        let lane = self.module.as_u64(self.common_lane(mask)?)?;
        self.find_lane(source, lane)
    }

    pub(super) fn vector(&mut self, inst: InstId) -> Rewrite {
        let (op, operands) = (self.f.op(inst), self.f.operands(inst));
        if operands.iter().all(|operand| operand.is_constant()) {
            return planish_fold::fold(self.module, op, operands);
        }
        if op.opcode != Opcode::ShuffleVector {
            let (position, vector) = (operands.len() - 1, operands[0]);
            let (index, lanes) = (operands[position], self.module.fixed_lanes(self.ty(vector)));
            if planish_fold::is_lane_index_poison(self.module, self.ty(vector), index)
                || lanes
                    .zip(self.known(index))
                    .is_some_and(|(lanes, index)| index.umin() >= lanes.into())
            {
                return Some(Value::poison(op.ty));
            } else if index.is_undef() {
                return self.replace_operand(position, self.module.zero(Type::I64));
            } else if let Some(lane) = self
                .module
                .as_u64(index)
                .filter(|_| self.ty(index) != Type::I64)
            {
                return self.replace_operand(position, self.module.int(Type::I64, lane as i64));
            }
        }
        match self.f.view(inst) {
            View::ExtractElement { vector, index } => self.extract(inst, vector, index),
            View::InsertElement {
                vector,
                element,
                index,
            } => self.insert(inst, vector, element, index),
            _ => self
                .tidy_shuffle(inst)
                .or_else(|| self.regather(inst))
                .or_else(|| self.drop_unused_lanes(inst))
                .or_else(|| self.shuffle_of_operations(inst)),
        }
    }

    fn extract(&mut self, inst: InstId, vector: Value, index: Value) -> Rewrite {
        let Some(lane) = self.module.as_u64(index) else {
            let inserted = self
                .parts(vector, Opcode::InsertElement)
                .filter(|&[_, _, at]| at == index)
                .map(|parts| parts[1]);
            return inserted
                .or_else(|| self.as_splat(vector))
                .or_else(|| self.extract_from_operation(vector, index));
        };
        (lane < self.module.as_vector(self.ty(vector))?.lanes.into()).then_some(())?;
        match self.lane_origin(vector, lane) {
            (scalar, None) => Some(scalar),
            (origin, Some(lane))
                if origin != vector && self.module.member_count(self.ty(vector))? <= WIDEST =>
            {
                self.recompute(
                    self.f.op(inst),
                    &[origin, self.module.int(Type::I64, lane as i64)],
                )
            }
            _ => self
                .extract_from_operation(vector, index)
                .or_else(|| self.extract_from_bitcast(vector, lane))
                .or_else(|| self.drop_unused_lanes(inst))
                .or_else(|| self.push_into_choice(inst)),
        }
    }

    fn insert(&mut self, inst: InstId, vector: Value, element: Value, index: Value) -> Rewrite {
        let is_put_back = self.parts(element, Opcode::ExtractElement) == Some([vector, index]);
        let is_there = self
            .module
            .as_u64(index)
            .and_then(|lane| self.find_lane(vector, lane))
            == Some(element);
        if element.is_poison()
            || is_put_back
            || is_there
            || element.is_undef() && self.never_poison(vector)
        {
            return Some(vector);
        }
        self.drop_unused_lanes(inst)
            .or_else(|| self.regather(inst))
            .or_else(|| self.insert_of_casts(inst, vector, element, index))
            .or_else(|| self.insert_of_lane(vector, element, index))
    }

    /// Moving one lane from a vector to another is a shuffle of the two.
    fn insert_of_lane(&mut self, vector: Value, element: Value, index: Value) -> Rewrite {
        let [source, from] = self.parts(element, Opcode::ExtractElement)?;
        let (lanes, to) = (self.lanes(vector)?, self.module.as_u64(index)?);
        let from = self
            .module
            .as_u64(from)
            .filter(|&from| from < lanes.into())? as u32;
        (self.f.has_one_use(element) && self.ty(source) == self.ty(vector)).then(|| {
            let mask: Mask = (0..lanes)
                .map(|lane| {
                    Some(if to == lane.into() {
                        lanes + from
                    } else {
                        lane
                    })
                })
                .collect();
            self.build().shuffle(vector, Some(source), &mask)
        })
    }

    /// The canonical shuffle has poison for an operand that it does not read, and then as its
    /// second.
    fn tidy_shuffle(&mut self, inst: InstId) -> Rewrite {
        let (sources, old_mask) = self.as_shuffle(inst.into())?;
        let count = self.lanes(sources[0])?;
        let mut mask: Mask = old_mask
            .iter()
            .map(|lane| {
                let lane = lane.filter(|&lane| !sources[usize::from(lane >= count)].is_poison())?;
                Some(if sources[0] == sources[1] {
                    lane % count
                } else {
                    lane
                })
            })
            .collect();
        let reads = |second: bool| mask.iter().flatten().any(|&lane| (lane >= count) == second);
        let poison = Value::poison(self.ty(sources[0]));
        let new = match (reads(false), reads(true)) {
            (false, false) => return Some(Value::poison(self.f.op(inst).ty)),
            (true, false) => [sources[0], poison],
            (false, true) => [sources[1], poison],
            (true, true) => sources,
        };
        if new[1] == poison {
            mask.iter_mut().flatten().for_each(|lane| *lane %= count);
        }
        (new != sources || mask != old_mask || self.is_identity(new[0], &mask))
            .then(|| self.shuffle(new[0], Some(new[1]), &mask))
    }
}
