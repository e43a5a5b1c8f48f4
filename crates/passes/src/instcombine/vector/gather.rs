//! Rebuilds a tree of insertions, extractions and shuffles from where its lanes come from, if that
//! is shorter.
//!
//! ```text
//! %x = extractelement <2 x float> %v, i64 1
//! %y = extractelement <2 x float> %v, i64 0
//! %a = insertelement <2 x float> poison, float %x, i64 0
//! %b = insertelement <2 x float> %a, float %y, i64 1          %b = shufflevector %v, poison, <1, 0>
//! ```

use planish_ir::{InstId, Opcode, Type, Value, limits};
use smallvec::SmallVec;

use super::{CHAIN, Mask};
use crate::instcombine::{Combiner, Rewrite};

/// A scalar, or a lane of a vector.
type Origin = (Value, Option<u64>);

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

/// The instructions that make a vector from its origins.
struct Plan {
    /// Up to two vectors that are shuffled together. One of them may be the constants.
    sources: SmallVec<[Value; 2]>,
    mask: Mask,
    /// Scalars that are inserted after the shuffle.
    inserted: SmallVec<[(Value, u32); 8]>,
    /// A scalar that is inserted once and then spread by the shuffle.
    spread: Option<Value>,
}

impl Combiner<'_, '_> {
    /// Follows a lane, and notes the instructions on the way that have no other use.
    fn follow(
        &self,
        root: InstId,
        lane: u64,
        reach: Reach,
        passed: &mut SmallVec<[InstId; 16]>,
    ) -> Origin {
        let (mut origin, mut dies) = ((Value::from(root), Some(lane)), true);
        for _ in 0..CHAIN {
            let inst = origin.0.as_local();
            let is_alone = inst.is_some_and(|inst| {
                inst == root
                    || self.f.use_count(inst) <= 8
                        && self.f.users(inst).all(|user| passed.contains(&user))
            });
            let next = match origin {
                (vector, Some(lane))
                    if is_alone || inst.is_none() || reach == Reach::Everything =>
                {
                    self.lane_source(vector, lane)
                }
                (scalar, None) if reach != Reach::Vectors => {
                    self.parts(scalar, Opcode::ExtractElement)
                        .and_then(|[vector, index]| {
                            Some((
                                vector,
                                Some(self.module.as_u64(index).filter(|&lane| {
                                    Some(lane) < self.lanes(vector).map(u64::from)
                                })?),
                            ))
                        })
                }
                _ => None,
            };
            let Some(next) = next else { break };
            dies &= is_alone;
            passed.extend(inst.filter(|inst| dies && !passed.contains(inst)));
            origin = next;
        }
        origin
    }

    fn plan_gather(&self, ty: Type, origins: &[Origin]) -> Option<Plan> {
        let mut plan = Plan {
            sources: SmallVec::new(),
            mask: Mask::new(),
            inserted: SmallVec::new(),
            spread: None,
        };
        let is_constant = |origin: &Origin| origin.1.is_none() && origin.0.is_constant();
        let element = self.module.scalar_type(ty);
        let mut scalars = origins
            .iter()
            .filter(|origin| origin.1.is_none() && !origin.0.is_constant());
        let is_alone = origins.iter().all(|origin| origin.1.is_none());
        plan.spread = scalars.next().map(|first| first.0).filter(|&first| {
            is_alone && scalars.clone().count() > 1 && scalars.all(|other| other.0 == first)
        });
        let mut vectors = origins
            .iter()
            .filter(|origin| origin.1.is_some())
            .map(|origin| origin.0);
        let source_type = vectors.next().map_or(ty, |first| self.ty(first));
        let count = self
            .module
            .fixed_lanes(source_type)
            .filter(|&count| u64::from(count) <= limits::EXPANDED_ELEMENTS)?;
        let mut constants = vec![Value::poison(element); count as usize];
        let placeholder = Value::undef(Type::VOID);
        plan.sources.extend(plan.spread);
        for (position, origin) in (0..).zip(origins) {
            let (source, lane) = match *origin {
                (scalar, None) if scalar.is_poison() => (None, 0),
                (scalar, None) if is_constant(origin) => {
                    let is_free = |slot: &Value| slot.is_poison() || *slot == scalar;
                    let own = Some(position as usize)
                        .filter(|&own| constants.get(own).is_some_and(is_free));
                    let slot = own.or_else(|| constants.iter().position(is_free))?;
                    constants[slot] = scalar;
                    (Some(placeholder), slot as u32)
                }
                (scalar, None) if plan.spread.is_some() => (Some(scalar), 0),
                (scalar, None) => {
                    plan.inserted.push((scalar, position));
                    (None, 0)
                }
                (vector, Some(lane)) => (
                    Some(Some(vector).filter(|&vector| self.ty(vector) == source_type)?),
                    lane as u32,
                ),
            };
            let side = source.map(|source| {
                plan.sources
                    .iter()
                    .position(|&known| known == source)
                    .unwrap_or_else(|| {
                        plan.sources.push(source);
                        plan.sources.len() - 1
                    })
            });
            plan.mask.push(side.map(|side| side as u32 * count + lane));
        }
        if let Some(source) = plan
            .sources
            .iter_mut()
            .find(|source| **source == placeholder)
        {
            *source = self.module.aggregate(source_type, &constants);
        }
        (plan.sources.len() <= 2).then_some(plan)
    }

    fn gather_cost(&self, plan: &Plan) -> usize {
        plan.inserted.len()
            + usize::from(plan.spread.is_some())
            + usize::from(
                !plan
                    .sources
                    .first()
                    .is_none_or(|&first| self.is_identity(first, &plan.mask))
                    && !plan.sources.iter().all(|source| source.is_constant()),
            )
    }

    pub(super) fn regather(&mut self, root: InstId) -> Rewrite {
        let (ty, lanes) = (self.f.op(root).ty, self.lanes(root.into())?);
        let is_continued = self.f.only_user(root).is_some_and(|user| {
            self.f.opcode(user) == Opcode::InsertElement && self.f.operand(user, 2).is_constant()
        });
        if is_continued && self.f.opcode(root) == Opcode::InsertElement {
            return None;
        }
        let plans = [Reach::Vectors, Reach::Extractions, Reach::Everything]
            .into_iter()
            .filter_map(|reach| {
                let mut passed = SmallVec::new();
                let origins: SmallVec<[Origin; 16]> = (0..lanes)
                    .map(|lane| self.follow(root, lane.into(), reach, &mut passed))
                    .collect();
                let plan = self
                    .plan_gather(ty, &origins)
                    .filter(|_| origins.iter().all(|origin| origin.0 != root.into()))?;
                Some((
                    passed
                        .len()
                        .checked_sub(self.gather_cost(&plan))
                        .filter(|&saving| saving > 0)?,
                    plan,
                ))
            });
        let (_, mut plan) = plans.min_by_key(|(saving, _)| std::cmp::Reverse(*saving))?;
        if let Some(scalar) = plan.spread {
            plan.sources[0] = self.build().insert_element(Value::poison(ty), scalar, 0);
        }
        let base = plan.sources.first().map_or(Value::poison(ty), |&first| {
            self.shuffle(first, plan.sources.get(1).copied(), &plan.mask)
        });
        Some(
            plan.inserted
                .into_iter()
                .fold(base, |vector, (scalar, lane)| {
                    self.build().insert_element(vector, scalar, lane)
                }),
        )
    }
}
