//! Moves lanewise operations across shuffles and extractions.

use planish_analysis::is_speculatable;
use planish_fold::float::Float;
use planish_ir::{Code, Flags, FpClass, InstId, Intrinsic, Op, Opcode, Type, Value, View};
use smallvec::SmallVec;

use super::Mask;
use crate::instcombine::{Combiner, Rewrite};

type Operands = SmallVec<[Value; 4]>;

impl Combiner<'_, '_> {
    /// What `model` does, on operands with the lanes of `shape`, which may be a scalar.
    fn reshaped(&mut self, model: InstId, shape: Type, operands: &[Value]) -> Value {
        let op = self.f.op(model);
        let ty = self
            .module
            .with_element(shape, self.module.scalar_type(op.ty));
        let Some(intrinsic) = self.f.intrinsic(model) else {
            return self.emit(op.with_type(ty), operands);
        };
        let types: SmallVec<[Type; 4]> = operands[1..].iter().map(|&arg| self.ty(arg)).collect();
        let overloads =
            intrinsic.overloads(self.module, self.module.function_type(ty, &types, false));
        let callee = intrinsic.spec().declare(
            self.module,
            &overloads.expect("a lanewise intrinsic takes any lanes"),
        );
        let call = self.build().call(callee, &operands[1..]);
        self.f.set_flags(call, op.flags);
        call.into()
    }

    /// Whether a lane of a vector can be had without one instruction more.
    fn is_cheap_lane(&self, vector: Value, index: Value, depth: u32) -> bool {
        let is_found = self.as_splat(vector).is_some()
            || self
                .module
                .as_u64(index)
                .is_some_and(|lane| self.find_lane(vector, lane).is_some());
        is_found || depth < 4 && self.extraction_cost(vector, index, depth + 1) == Some(0)
    }

    /// How many extractions it takes to compute one lane of a lanewise operation that has no other
    /// use.
    fn extraction_cost(&self, vector: Value, index: Value, depth: u32) -> Option<usize> {
        let inst = self
            .single(vector)
            .filter(|&inst| self.works_by_lane(inst))?;
        // An index that is not a number may be out of range, and a division must not trap on the
        // poison.
        let is_safe = !self.f.opcode(inst).is_division()
            || self.module.as_u64(index).is_some()
            || self
                .module
                .as_splat_int(self.f.operand(inst, 1))
                .is_some_and(|by| !by.is_all_ones());
        let vectors = self
            .f
            .operands(inst)
            .iter()
            .filter(|&&operand| self.ty(operand).is_vector());
        is_safe.then(|| {
            vectors
                .filter(|&&operand| !self.is_cheap_lane(operand, index, depth))
                .count()
        })
    }

    pub(super) fn extract_from_operation(&mut self, vector: Value, index: Value) -> Rewrite {
        let inst = vector.as_local().filter(|_| {
            self.extraction_cost(vector, index, 0)
                .is_some_and(|cost| cost <= 1)
        })?;
        let mut operands = self.f.copy_operands(inst);
        for operand in &mut operands {
            if self.ty(*operand).is_vector() {
                let op = Op::new(
                    Opcode::ExtractElement,
                    self.module.scalar_type(self.ty(*operand)),
                );
                *operand = self
                    .as_splat(*operand)
                    .unwrap_or_else(|| self.build().emit(op, &[*operand, index]));
            }
        }
        Some(self.reshaped(inst, Type::I1, &operands))
    }

    /// The visited instruction gives a vector.
    pub(in crate::instcombine) fn lanewise(&mut self, inst: InstId) -> Rewrite {
        if !self.is_lanewise(inst) {
            return None;
        }
        self.select_as_shuffle(inst)
            .or_else(|| self.before_shuffle(inst))
            .or_else(|| self.before_reversal(inst))
            .or_else(|| self.drop_unused_lanes(inst))
    }

    fn select_as_shuffle(&mut self, select: InstId) -> Rewrite {
        let View::Select {
            condition,
            if_true,
            if_false,
        } = self.f.view(select)
        else {
            return None;
        };
        let count = self.lanes(condition).filter(|_| condition.is_constant())?;
        let lane = |lane: u32| match self.module.member(condition, lane.into())? {
            Value::TRUE => Some(Some(lane)),
            Value::FALSE => Some(Some(lane + count)),
            other => other
                .is_undef_or_poison()
                .then_some(other.is_undef().then_some(lane)),
        };
        let mask: Mask = (0..count).map(lane).collect::<Option<_>>()?;
        Some(self.shuffle(if_true, Some(if_false), &mask))
    }

    /// An operation on vectors that are all shuffled alike is done first, and its result shuffled.
    fn before_shuffle(&mut self, inst: InstId) -> Rewrite {
        let as_unary = |value: Value| {
            self.parts(value, Opcode::ShuffleVector)
                .filter(|parts: &[Value; 3]| parts[1].is_poison())
        };
        let [model, _, mask] = self.f.operands(inst).iter().find_map(|&operand| {
            as_unary(operand).filter(|_| {
                self.f
                    .users(operand.as_local().unwrap_or(inst))
                    .take(4)
                    .all(|user| user == inst)
            })
        })?;
        let (shape, ty) = (self.ty(model), self.f.op(inst).ty);
        let count = |ty: Type| self.module.as_vector(ty).map(|vector| vector.lanes);
        let shuffled = self
            .f
            .operands(inst)
            .iter()
            .filter(|&&operand| as_unary(operand).is_some())
            .count();
        let is_unary = self
            .f
            .operands(inst)
            .iter()
            .filter(|&&operand| self.ty(operand).is_vector())
            .count()
            == 1;
        if !is_speculatable(self.f, inst)
            || self.f.opcode(inst) == Opcode::Freeze
            || shuffled == 1 && (count(shape) > count(ty) || is_unary && count(shape) == count(ty))
        {
            return None;
        }
        let unshuffled = |&operand: &Value| match as_unary(operand) {
            _ if !self.ty(operand).is_vector() => Some(operand),
            Some([source, _, other]) => {
                (other == mask && count(self.ty(source)) == count(shape)).then_some(source)
            }
            None => self.unshuffled_constant(operand, mask, shape),
        };
        let operands: Operands = self
            .f
            .operands(inst)
            .iter()
            .map(unshuffled)
            .collect::<Option<_>>()?;
        // A select may hide the poison lanes of an arm.
        if self.f.opcode(inst) == Opcode::Select && !self.reads_first_operand_only(mask, shape) {
            return None;
        }
        let result = self.reshaped(inst, shape, &operands);
        let poison = Value::poison(self.ty(result));
        Some(
            self.build()
                .emit(Op::new(Opcode::ShuffleVector, ty), &[result, poison, mask]),
        )
    }

    /// Whether each lane of a shuffle's mask is one of the first operand, which has the type
    /// `source`.
    fn reads_first_operand_only(&self, mask: Value, source: Type) -> bool {
        let Some(count) = self.module.fixed_lanes(source) else {
            return self.module.is_zero(mask);
        };
        let lanes = self.module.mask_lanes(mask);
        lanes.is_some_and(|lanes| {
            lanes
                .iter()
                .all(|lane| lane.is_some_and(|lane| lane < count))
        })
    }

    /// A constant with the lanes of `shape` that the mask turns into `constant`.
    fn unshuffled_constant(&self, constant: Value, mask: Value, shape: Type) -> Option<Value> {
        let ty = self
            .module
            .with_element(shape, self.module.scalar_type(self.ty(constant)));
        if let Some(lane) = self.common_lane(constant).filter(|&lane| lane != constant) {
            return Some(self.module.splat(ty, lane));
        }
        let members = self.module.members(constant)?;
        let mut lanes = vec![
            None;
            self.module
                .fixed_lanes(shape)
                .filter(|&count| count <= super::LANES)? as usize
        ];
        for (from, &value) in self.module.mask_lanes(mask)?.into_iter().zip(&members) {
            if let Some(slot) = from
                .and_then(|from| lanes.get_mut(from as usize))
                .filter(|_| !value.is_poison())
            {
                (*slot.get_or_insert(value) == value).then_some(())?;
            }
        }
        // Any other lane of a divisor is as safe as the first.
        let filler = if self.f.opcode(self.at).is_division() {
            members[0]
        } else {
            Value::poison(self.ty(members[0]))
        };
        Some(
            self.module.aggregate(
                ty,
                &lanes
                    .into_iter()
                    .map(|lane| lane.unwrap_or(filler))
                    .collect::<Vec<_>>(),
            ),
        )
    }

    /// The same for `llvm.vector.reverse`, which scalable vectors use.
    fn before_reversal(&mut self, inst: InstId) -> Rewrite {
        let reversed = |value: Value| {
            self.arguments(value, Intrinsic::VectorReverse)
                .map(|[source]| source)
        };
        self.f
            .operands(inst)
            .iter()
            .any(|&operand| reversed(operand).is_some() && self.f.has_one_use(operand))
            .then_some(())?;
        let is_uniform = |value: Value| {
            !self.ty(value).is_vector()
                || self.module.unsplat(value) != value
                || self
                    .parts(value, Opcode::ShuffleVector)
                    .is_some_and(|[_, _, mask]| self.module.is_zero(mask))
        };
        let operands: Operands = self
            .f
            .operands(inst)
            .iter()
            .map(|&operand| reversed(operand).or(is_uniform(operand).then_some(operand)))
            .collect::<Option<_>>()?;
        let op = self.f.op(inst);
        let result = self.emit(op, &operands);
        Some(self.build().apply(Intrinsic::VectorReverse, &[result]))
    }

    /// The constant on the right that makes an operation do nothing.
    pub(in crate::instcombine) fn neutral(&self, opcode: Opcode, ty: Type) -> Option<Value> {
        let float = |value: f64| {
            Some(self.module.float(
                ty,
                Float::nearest(self.module.scalar_type(ty).float_kind()?, value).bits,
            ))
        };
        match opcode {
            Opcode::FAdd => float(-0.0),
            Opcode::FSub => float(0.0),
            Opcode::FMul | Opcode::FDiv => float(1.0),
            // In one bit, 1 is -1, by which a signed product or quotient can overflow.
            Opcode::Mul | Opcode::SDiv if self.module.scalar_type(ty) == Type::I1 => None,
            Opcode::Mul | Opcode::UDiv | Opcode::SDiv => Some(self.module.int(ty, 1)),
            Opcode::And => Some(self.module.int(ty, -1)),
            Opcode::URem | Opcode::SRem | Opcode::FRem => None,
            _ => Some(self.module.zero(ty)),
        }
    }

    /// A vector as a binary operation with this opcode, if it is one or can be written as one.
    fn as_operation(&self, value: Value, opcode: Opcode) -> Option<([Value; 2], Flags)> {
        let View::Binary {
            opcode: own,
            lhs,
            rhs,
        } = self.f.def(value)
        else {
            return None;
        };
        let (flags, ty) = (self.flags(value), self.ty(value));
        match (own, opcode) {
            _ if own == opcode => Some(([lhs, rhs], flags)),
            (Opcode::Or, Opcode::Add) if flags.contains(Flags::DISJOINT) => {
                Some(([lhs, rhs], Flags::NO_WRAP))
            }
            (Opcode::Shl, Opcode::Mul) if self.is_literal(rhs) => Some((
                [
                    lhs,
                    planish_fold::fold(
                        self.module,
                        Op::new(own, ty),
                        &[self.module.int(ty, 1), rhs],
                    )?,
                ],
                flags & Flags::NUW,
            )),
            (Opcode::Sub, Opcode::Mul) if self.module.is_zero(lhs) => {
                Some(([rhs, self.module.int(ty, -1)], flags & Flags::NSW))
            }
            _ => None,
        }
    }

    /// A shuffle of the results of one operation becomes the operation on shuffled operands, where
    /// those need fewer shuffles: `shuffle(x + a, x + b)` is `x + shuffle(a, b)` if the lanes stay
    /// in place.
    pub(super) fn shuffle_of_operations(&mut self, shuffle: InstId) -> Rewrite {
        let (sources, mask) = self.as_shuffle(shuffle.into())?;
        if sources[1].is_poison() {
            return self.shuffle_of_operation(shuffle, sources[0], &mask);
        }
        if let Some(result) = self.shuffle_of_unary_operations(shuffle, sources, &mask) {
            return Some(result);
        }
        let (ty, count) = (self.ty(sources[0]), self.lanes(sources[0])?);
        let stays = mask.len() == count as usize
            && (0..)
                .zip(&mask)
                .all(|(index, lane)| lane.is_none_or(|lane| lane % count == index));
        let mut opcodes = sources
            .iter()
            .filter_map(|source| Some(self.f.opcode(source.as_local()?)))
            .filter(|opcode| opcode.is_binary());
        let (opcode, sides, dying) = opcodes.find_map(|opcode| {
            let sides = match sources.map(|source| self.as_operation(source, opcode)) {
                [Some(first), _] if first.0[0] == sources[1] && stays => [
                    first,
                    (
                        [sources[1], self.neutral(opcode, ty)?],
                        first.1 - Flags::FAST,
                    ),
                ],
                [_, Some(second)] if second.0[0] == sources[0] && stays => [
                    (
                        [sources[0], self.neutral(opcode, ty)?],
                        second.1 - Flags::FAST,
                    ),
                    second,
                ],
                [first, second] => [first?, second?],
            };
            let dying = sources
                .iter()
                .zip(&sides)
                .filter(|(source, side)| side.0[0] != **source && self.f.has_one_use(**source))
                .count();
            Some((opcode, sides, dying))
        })?;
        let pairs = [0, 1].map(|index| [sides[0].0[index], sides[1].0[index]]);
        let is_free = |pair: &[Value; 2]| {
            pair.iter().all(|part| part.is_constant()) || stays && pair[0] == pair[1]
        };
        let shuffles = pairs.iter().filter(|pair| !is_free(pair)).count();
        let passes_floats =
            opcode.is_float_binary() && sources.iter().any(|source| pairs[0].contains(source));
        // Even a neutral operation may change a NaN, or flush a subnormal value.
        let may_change = |floats: Value| {
            let flushed = match planish_fold::keeps_subnormals(&*self.f) {
                true => FpClass::empty(),
                false => FpClass::NEG_SUBNORMAL | FpClass::POS_SUBNORMAL,
            };
            self.facts
                .float_classes(self.f, floats)
                .intersects(FpClass::NAN | flushed)
        };
        if shuffles > dying.min(1) || passes_floats && may_change(pairs[0][0]) {
            return None;
        }
        // A division must not see poison lanes, so it gets those of the first operation.
        let mask: Mask = (0..)
            .zip(mask)
            .map(|(index, lane): (u32, _)| {
                lane.or((opcode.is_division() || stays).then_some(index % count))
            })
            .collect();
        let [lhs, rhs] = pairs.map(|[first, second]| {
            if stays && first == second {
                first
            } else {
                self.build().shuffle(first, Some(second), &mask)
            }
        });
        Some(self.binary_with(opcode, sides[0].1 & sides[1].1, lhs, rhs))
    }

    /// Two casts, negations or the like become one after the shuffle.
    fn shuffle_of_unary_operations(
        &mut self,
        shuffle: InstId,
        sources: [Value; 2],
        mask: &[Option<u32>],
    ) -> Rewrite {
        let (first, second) = self.single(sources[0]).zip(self.single(sources[1]))?;
        let (op, other) = (self.f.op(first), self.f.op(second));
        let (mut operands, others) = (self.f.copy_operands(first), self.f.operands(second));
        let last = usize::from(op.opcode == Opcode::Call);
        let is_alike = op == other.with_flags(op.flags)
            && operands.len() == last + 1
            && operands[..last] == others[..last]
            && self.works_by_lane(first);
        // A shuffle of wider lanes, or of more, may cost more.
        let is_cheap = |source: Value| {
            self.ty(source) == self.ty(others[last])
                && self.module.bit_size(self.ty(source)) <= self.module.bit_size(op.ty)
        };
        (is_alike && is_cheap(operands[last]) && mask.len() <= self.lanes(sources[0])? as usize)
            .then_some(())?;
        operands[last] = self.shuffle(operands[last], Some(others[last]), mask);
        self.f.set_flags(first, op.flags & other.flags);
        Some(self.reshaped(first, self.f.op(shuffle).ty, &operands))
    }

    /// Whether shuffling a vector takes no instruction more: it is constant, or a shuffle, or
    /// computed from such.
    fn absorbs_shuffle(&self, vector: Value, depth: u32) -> bool {
        let Some(inst) = self.single(vector) else {
            return self.is_literal(vector) || !self.ty(vector).is_vector();
        };
        match self.f.view(inst) {
            View::InsertElement { vector, index, .. } => {
                index.is_constant() && depth < 8 && self.absorbs_shuffle(vector, depth + 1)
            }
            _ => {
                depth < 4
                    && self.works_by_lane(inst)
                    && !self.f.opcode(inst).is_division()
                    && self.f.operands(inst).iter().all(|&operand| {
                        !self.ty(operand).is_vector() || self.absorbs_shuffle(operand, depth + 1)
                    })
            }
        }
    }

    fn shuffle_of_operation(
        &mut self,
        shuffle: InstId,
        source: Value,
        mask: &[Option<u32>],
    ) -> Rewrite {
        let inst = self.single(source).filter(|&inst| {
            self.f.opcode(inst) != Opcode::InsertElement && self.absorbs_shuffle(source, 0)
        })?;
        let is_repeated = (1..mask.len())
            .any(|index| mask[index].is_some() && mask[..index].contains(&mask[index]));
        if is_repeated || mask.len() > self.lanes(source)? as usize {
            return None;
        }
        let mut operands = self.f.copy_operands(inst);
        for operand in &mut operands {
            if self.ty(*operand).is_vector() {
                *operand = self.shuffle(*operand, None, mask);
            }
        }
        Some(self.reshaped(inst, self.f.op(shuffle).ty, &operands))
    }
}
