//! Rebuilds a tree of insertions, extractions and shuffles from where its lanes come from, if that
//! takes fewer instructions.
//!
//! ```text
//! %x = extractelement <2 x float> %v, i64 1
//! %y = extractelement <2 x float> %v, i64 0
//! %a = insertelement <2 x float> poison, float %x, i64 0
//! %b = insertelement <2 x float> %a, float %y, i64 1      %b = shufflevector %v, poison, <1, 0>
//! ```
//!
//! The new code is at most one shuffle, followed by insertions.

use planish_ir::{InstId, Opcode, Type, Value, limits};
use smallvec::SmallVec;

use super::Mask;
use super::lanes::{LaneSource, MAX_LANE_STEPS};
use crate::instcombine::{Combiner, Rewrite};

/// An instruction with more uses is taken to stay.
const MAX_USES: usize = 8;

/// How far lanes are followed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// Through the insertions and shuffles that go away.
    Vectors,
    /// Through extractions too.
    Extractions,
    /// Through everything, whether it goes away or not.
    Everything,
}

/// An operand of the new shuffle.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ShuffleInput {
    Vector(Value),
    /// The vector of [`Plan::constants`].
    Constants,
    /// A scalar that is inserted into lane 0 of poison, to be spread by the shuffle.
    Broadcast(Value),
}

/// A scalar that is inserted after the shuffle.
struct Insertion {
    scalar: Value,
    lane: u32,
}

/// The instructions that make a vector from the origins of its lanes.
struct Plan {
    /// At most two.
    inputs: SmallVec<[ShuffleInput; 2]>,
    input_type: Type,
    /// One for each lane of an input. Poison marks a free lane.
    constants: SmallVec<[Value; 16]>,
    mask: Mask,
    insertions: SmallVec<[Insertion; 8]>,
}

impl Plan {
    /// The number that a mask gives to a lane of an input, which is added if there is room.
    fn mask_lane(&mut self, input: ShuffleInput, lane: u32) -> Option<u32> {
        if !self.inputs.contains(&input) {
            if self.inputs.len() == 2 {
                return None;
            }
            self.inputs.push(input);
        }
        let side = self.inputs.iter().position(|&known| known == input)?;
        Some((side * self.constants.len()) as u32 + lane)
    }

    /// Finds a lane for a constant: the one that it will have in the result, if that is free.
    fn place_constant(&mut self, constant: Value, preferred: usize) -> Option<u32> {
        let is_usable = |lane: &Value| lane.is_poison() || *lane == constant;
        let lane = if self.constants.get(preferred).is_some_and(is_usable) {
            preferred
        } else {
            self.constants.iter().position(is_usable)?
        };
        self.constants[lane] = constant;
        Some(lane as u32)
    }
}

/// The one variable that at least three lanes hold, if all the others are constants.
fn broadcast_scalar(origins: &[LaneSource]) -> Option<Value> {
    let mut variable = None;
    let mut count = 0;
    for &origin in origins {
        let LaneSource::Scalar(scalar) = origin else {
            return None;
        };
        if scalar.is_constant() {
            continue;
        }
        if *variable.get_or_insert(scalar) != scalar {
            return None;
        }
        count += 1;
    }
    // A broadcast takes two instructions.
    if count > 2 { variable } else { None }
}

impl Combiner<'_, '_> {
    /// `root` is the visited insertion or shuffle.
    pub(super) fn regather(&mut self, root: InstId) -> Rewrite {
        if self.is_inside_insertion_chain(root) {
            return None;
        }
        let ty = self.f.op(root).ty;
        let count = self.lanes(root.into())?;
        let mut best = None;
        let mut best_saving = 0;
        for reach in [Reach::Vectors, Reach::Extractions, Reach::Everything] {
            let mut dying = SmallVec::new();
            let origins: SmallVec<[LaneSource; 16]> = (0..count)
                .map(|lane| self.trace_lane(root, lane.into(), reach, &mut dying))
                .collect();
            // A variable index hides the lanes. Unreachable code may also be a cycle.
            if origins.iter().any(|origin| origin.value() == root.into()) {
                continue;
            }
            let Some(plan) = self.plan_gather(ty, &origins) else {
                continue;
            };
            let saving = dying.len().saturating_sub(self.gather_length(&plan));
            if saving > best_saving {
                best_saving = saving;
                best = Some(plan);
            }
        }
        Some(self.build_gather(ty, best?))
    }

    /// A chain of insertions is rewritten as a whole, from its end.
    fn is_inside_insertion_chain(&self, inst: InstId) -> bool {
        let inserts_at_constant = |user| {
            self.f.opcode(user) == Opcode::InsertElement && self.f.operand(user, 2).is_constant()
        };
        self.f.opcode(inst) == Opcode::InsertElement
            && self.f.only_user(inst).is_some_and(inserts_at_constant)
    }

    /// Follows a lane of `root` to its origin, and adds to `dying` the instructions on the way that
    /// go away with the root.
    fn trace_lane(
        &self,
        root: InstId,
        lane: u64,
        reach: Reach,
        dying: &mut SmallVec<[InstId; 16]>,
    ) -> LaneSource {
        let mut origin = LaneSource::Lane(root.into(), lane);
        let mut is_path_dying = true;
        for _ in 0..MAX_LANE_STEPS {
            let inst = origin.value().as_local();
            let stays = inst.is_some_and(|inst| inst != root && !self.is_used_only_by(inst, dying));
            let next = match origin {
                LaneSource::Lane(..) if stays && reach != Reach::Everything => None,
                LaneSource::Lane(vector, lane) => self.lane_source(vector, lane),
                LaneSource::Scalar(_) if reach == Reach::Vectors => None,
                LaneSource::Scalar(scalar) => self
                    .as_extracted_lane(scalar)
                    .map(|(vector, lane)| LaneSource::Lane(vector, lane)),
            };
            let Some(next) = next else {
                break;
            };
            is_path_dying &= !stays;
            if let Some(inst) = inst
                && is_path_dying
                && !dying.contains(&inst)
            {
                dying.push(inst);
            }
            origin = next;
        }
        origin
    }

    fn is_used_only_by(&self, inst: InstId, users: &[InstId]) -> bool {
        self.f.use_count(inst) <= MAX_USES && self.f.users(inst).all(|user| users.contains(&user))
    }

    /// `None` unless one shuffle can take all the lanes that come from vectors and constants.
    fn plan_gather(&self, ty: Type, origins: &[LaneSource]) -> Option<Plan> {
        let first_vector = origins.iter().find_map(|&origin| match origin {
            LaneSource::Lane(vector, _) => Some(vector),
            LaneSource::Scalar(_) => None,
        });
        let input_type = first_vector.map_or(ty, |vector| self.ty(vector));
        let input_lanes = self.module.fixed_lanes(input_type)?;
        if u64::from(input_lanes) > limits::EXPANDED_ELEMENTS {
            return None;
        }
        let poison = Value::poison(self.module.scalar_type(ty));
        let broadcast = broadcast_scalar(origins);
        let mut plan = Plan {
            inputs: broadcast.map(ShuffleInput::Broadcast).into_iter().collect(),
            input_type,
            constants: SmallVec::from_elem(poison, input_lanes as usize),
            mask: Mask::new(),
            insertions: SmallVec::new(),
        };
        for (position, &origin) in origins.iter().enumerate() {
            let mask_lane = match origin {
                LaneSource::Lane(vector, _) if self.ty(vector) != input_type => return None,
                LaneSource::Lane(vector, lane) => {
                    Some(plan.mask_lane(ShuffleInput::Vector(vector), lane as u32)?)
                }
                LaneSource::Scalar(scalar) if scalar.is_poison() => None,
                LaneSource::Scalar(scalar) if scalar.is_constant() => {
                    let lane = plan.place_constant(scalar, position)?;
                    Some(plan.mask_lane(ShuffleInput::Constants, lane)?)
                }
                LaneSource::Scalar(scalar) if broadcast.is_some() => {
                    Some(plan.mask_lane(ShuffleInput::Broadcast(scalar), 0)?)
                }
                LaneSource::Scalar(scalar) => {
                    let lane = position as u32;
                    plan.insertions.push(Insertion { scalar, lane });
                    None
                }
            };
            plan.mask.push(mask_lane);
        }
        Some(plan)
    }

    /// How many instructions a plan makes.
    fn gather_length(&self, plan: &Plan) -> usize {
        let is_constant = |input: &ShuffleInput| match *input {
            ShuffleInput::Vector(vector) => vector.is_constant(),
            ShuffleInput::Constants => true,
            ShuffleInput::Broadcast(_) => false,
        };
        let before_insertions = match plan.inputs[..] {
            [ShuffleInput::Broadcast(_), ..] => 2,
            [ShuffleInput::Vector(vector)] if self.is_identity_mask(vector, &plan.mask) => 0,
            ref inputs if inputs.iter().all(is_constant) => 0,
            _ => 1,
        };
        before_insertions + plan.insertions.len()
    }

    fn build_gather(&mut self, ty: Type, plan: Plan) -> Value {
        let mut inputs = SmallVec::<[Value; 2]>::new();
        for &input in &plan.inputs {
            inputs.push(match input {
                ShuffleInput::Vector(vector) => vector,
                ShuffleInput::Constants => self.module.aggregate(plan.input_type, &plan.constants),
                ShuffleInput::Broadcast(scalar) => {
                    self.build().insert_element(Value::poison(ty), scalar, 0)
                }
            });
        }
        let mut vector = match inputs.first() {
            Some(&first) => self.shuffle(first, inputs.get(1).copied(), &plan.mask),
            None => Value::poison(ty),
        };
        for Insertion { scalar, lane } in plan.insertions {
            vector = self.build().insert_element(vector, scalar, lane);
        }
        vector
    }
}
