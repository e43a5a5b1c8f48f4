//! Moves a lanewise operation above the shuffles of its operands, or computes only the lane that is
//! extracted from it.

use planish_analysis::is_speculatable;
use planish_ir::{Code, Flags, InstId, Intrinsic, Op, Opcode, Type, Value};
use planish_transform::add_flags;
use smallvec::SmallVec;

use super::Mask;
use crate::instcombine::{Combiner, Rewrite};

/// How many operations deep an extraction is pushed.
const MAX_EXTRACTION_DEPTH: u32 = 4;
/// How many uses of a shuffle are looked at. A lanewise operation has fewer operands.
const MAX_USES: usize = 4;

type Operands = SmallVec<[Value; 4]>;

/// A `shufflevector`, fixed or scalable, whose second operand is poison.
#[derive(Clone, Copy)]
struct UnaryShuffle {
    source: Value,
    mask: Value,
}

impl Combiner<'_, '_> {
    /// The visited instruction gives a vector.
    pub(in crate::instcombine) fn lanewise(&mut self, inst: InstId) -> Rewrite {
        if !self.is_lanewise(inst) {
            return None;
        }
        self.select_as_shuffle(inst)
            .or_else(|| self.operate_before_shuffle(inst))
            .or_else(|| self.operate_before_reversal(inst))
            .or_else(|| self.drop_unused_lanes(inst))
    }

    /// Does what `model` does, with these flags, on operands that have as many lanes as `shape`.
    /// That may be a scalar type. For a call, the first operand is the old callee.
    pub(super) fn emit_reshaped(
        &mut self,
        model: InstId,
        flags: Flags,
        shape: Type,
        operands: &[Value],
    ) -> Value {
        let module = self.module;
        let op = self.f.op(model);
        let ty = module.with_element(shape, module.scalar_type(op.ty));
        let Some(intrinsic) = self.f.intrinsic(model) else {
            return self.emit(op.with_type(ty).with_flags(flags), operands);
        };
        let args = &operands[1..];
        let types: SmallVec<[Type; 4]> = args.iter().map(|&arg| self.ty(arg)).collect();
        let overloads = intrinsic
            .overloads(module, module.function_type(ty, &types, false))
            .expect("a lanewise intrinsic takes any number of lanes");
        let callee = intrinsic.spec().declare(module, &overloads);
        let call = self.build().call(callee, args);
        add_flags(self.f, call, flags);
        call.into()
    }

    fn vector_operands(&self, inst: InstId) -> impl Iterator<Item = Value> {
        let operands = self.f.operands(inst).iter().copied();
        operands.filter(|&operand| self.ty(operand).is_vector())
    }

    /// Computes one lane as a scalar, if that leaves at most one extraction.
    ///
    /// ```text
    /// %w = add <2 x i8> %v, <i8 1, i8 2>          %x = extractelement <2 x i8> %v, i64 1
    /// extractelement <2 x i8> %w, i64 1           add i8 %x, 2
    /// ```
    pub(super) fn extract_from_operation(&mut self, vector: Value, index: Value) -> Rewrite {
        if self.extractions_needed(vector, index, 0)? > 1 {
            return None;
        }
        let inst = vector.as_local()?;
        let mut operands = self.f.copy_operands(inst);
        for operand in &mut operands {
            let ty = self.ty(*operand);
            if !ty.is_vector() {
                continue;
            }
            let extract = Op::new(Opcode::ExtractElement, self.module.scalar_type(ty));
            *operand = match self.as_splat(*operand) {
                Some(scalar) => scalar,
                None => self.build().emit(extract, &[*operand, index]),
            };
        }
        let scalar_type = self.f.op(self.at).ty;
        Some(self.emit_reshaped(inst, self.f.op(inst).flags, scalar_type, &operands))
    }

    /// How many extractions remain if one lane of a vector is computed as a scalar. `None` unless
    /// the vector is a lanewise operation with no other use.
    fn extractions_needed(&self, vector: Value, index: Value, depth: u32) -> Option<usize> {
        let inst = self.single(vector)?;
        if !self.works_by_lane(inst) {
            return None;
        }
        // A variable index may be out of range, and a division must not trap on the poison.
        let may_be_out_of_range = self.module.as_u64(index).is_none();
        if may_be_out_of_range && self.f.opcode(inst).is_division() {
            let divisor = self.module.as_splat_int(self.f.operand(inst, 1))?;
            if divisor.is_all_ones() {
                return None;
            }
        }
        let needs_extraction = |&operand: &Value| !self.is_lane_free(operand, index, depth);
        Some(self.vector_operands(inst).filter(needs_extraction).count())
    }

    /// Whether a lane of a vector can be had without an extraction.
    fn is_lane_free(&self, vector: Value, index: Value, depth: u32) -> bool {
        if self.as_splat(vector).is_some() {
            return true;
        }
        if let Some(lane) = self.module.as_u64(index)
            && self.find_lane(vector, lane).is_some()
        {
            return true;
        }
        depth < MAX_EXTRACTION_DEPTH && self.extractions_needed(vector, index, depth + 1) == Some(0)
    }

    /// ```text
    /// select <i1 true, i1 false>, %v, %w          shufflevector %v, %w, <0, 3>
    /// ```
    fn select_as_shuffle(&mut self, select: InstId) -> Rewrite {
        let [condition, if_true, if_false] = self.parts(select.into(), Opcode::Select)?;
        if !condition.is_constant() {
            return None;
        }
        let count = self.lanes(condition)?;
        let mut mask = Mask::new();
        for lane in 0..count {
            mask.push(match self.module.member(condition, lane.into())? {
                Value::TRUE => Some(lane),
                Value::FALSE => Some(count + lane),
                // An undefined condition still picks one of the arms.
                other if other.is_undef() => Some(lane),
                other if other.is_poison() => None,
                _ => return None,
            });
        }
        Some(self.shuffle(if_true, Some(if_false), &mask))
    }

    fn as_unary_shuffle(&self, value: Value) -> Option<UnaryShuffle> {
        let [source, second, mask] = self.parts(value, Opcode::ShuffleVector)?;
        second.is_poison().then_some(UnaryShuffle { source, mask })
    }

    /// An operation on vectors that are all shuffled alike is done first, and its result shuffled.
    ///
    /// ```text
    /// %a = shufflevector %v, poison, <1, 0>
    /// %b = shufflevector %w, poison, <1, 0>       %s = add <2 x i8> %v, %w
    /// add <2 x i8> %a, %b                         shufflevector %s, poison, <1, 0>
    /// ```
    fn operate_before_shuffle(&mut self, inst: InstId) -> Rewrite {
        let model = self.f.operands(inst).iter().find_map(|&operand| {
            let shuffle = self.as_unary_shuffle(operand)?;
            let mut users = self.f.users(operand.as_local()?).take(MAX_USES);
            users.all(|user| user == inst).then_some(shuffle)
        })?;
        let op = self.f.op(inst);
        let shape = self.ty(model.source);
        // The operation will also run on the lanes that the shuffle leaves out.
        if !self.works_by_lane(inst) || !is_speculatable(self.f, inst) {
            return None;
        }
        // A select may hide the poison lanes of an arm, but the shuffle of its result would not.
        if op.opcode == Opcode::Select && !self.reads_first_operand_only(model.mask, shape) {
            return None;
        }
        if !self.gains_from_later_shuffle(inst, shape) {
            return None;
        }
        let mut operands = Operands::new();
        for &operand in self.f.operands(inst) {
            operands.push(self.unshuffled(operand, model)?);
        }
        let result = self.emit_reshaped(inst, op.flags, shape, &operands);
        let poison = Value::poison(self.ty(result));
        let shuffle = Op::new(Opcode::ShuffleVector, op.ty);
        Some(self.build().emit(shuffle, &[result, poison, model.mask]))
    }

    /// Two shuffles become one. One shuffle only moves, which must not make the operation wider.
    /// For an operation on one vector it must make it narrower, as the opposite rewrite applies
    /// there.
    fn gains_from_later_shuffle(&self, inst: InstId, shape: Type) -> bool {
        let is_shuffled = |&operand: &Value| self.as_unary_shuffle(operand).is_some();
        if self.vector_operands(inst).filter(is_shuffled).count() > 1 {
            return true;
        }
        let new_lanes = self.least_lanes(shape);
        let old_lanes = self.least_lanes(self.f.op(inst).ty);
        new_lanes < old_lanes || (new_lanes == old_lanes && self.vector_operands(inst).count() > 1)
    }

    /// The number of lanes of a vector type; for a scalable one, the least that it may have.
    fn least_lanes(&self, ty: Type) -> u32 {
        self.module.as_vector(ty).map_or(1, |vector| vector.lanes)
    }

    /// Whether a mask takes each lane from the first operand, which has the type `source`.
    fn reads_first_operand_only(&self, mask: Value, source: Type) -> bool {
        let Some(count) = self.module.fixed_lanes(source) else {
            return self.module.is_zero(mask);
        };
        let Some(lanes) = self.module.mask_lanes(mask) else {
            return false;
        };
        lanes
            .iter()
            .all(|lane| lane.is_some_and(|lane| lane < count))
    }

    /// What gives `operand` if it is shuffled like `model`. A scalar stays as it is.
    fn unshuffled(&self, operand: Value, model: UnaryShuffle) -> Option<Value> {
        if !self.ty(operand).is_vector() {
            return Some(operand);
        }
        let shape = self.ty(model.source);
        let Some(shuffle) = self.as_unary_shuffle(operand) else {
            return self.unshuffled_constant(operand, model.mask, shape);
        };
        let is_alike = shuffle.mask == model.mask
            && self.least_lanes(self.ty(shuffle.source)) == self.least_lanes(shape);
        is_alike.then_some(shuffle.source)
    }

    /// A constant with as many lanes as `shape` that the mask turns into `constant`.
    fn unshuffled_constant(&self, constant: Value, mask: Value, shape: Type) -> Option<Value> {
        let module = self.module;
        let element = module.scalar_type(self.ty(constant));
        let ty = module.with_element(shape, element);
        if let Some(lane) = self.splatted_constant(constant) {
            return Some(module.splat(ty, lane));
        }
        let wanted = module.members(constant)?;
        let mut lanes = vec![Value::poison(element); self.lanes_of_type(shape)? as usize];
        for (from, &value) in module.mask_lanes(mask)?.into_iter().zip(&wanted) {
            // The result is poison in any lane that the mask does not take from this operand.
            let Some(lane) = from.and_then(|from| lanes.get_mut(from as usize)) else {
                continue;
            };
            if lane.is_poison() {
                *lane = value;
            } else if *lane != value && !value.is_poison() {
                return None;
            }
        }
        // A divisor must have no poison lane. Any of the old lanes is safe.
        if self.f.opcode(self.at).is_division() {
            for lane in lanes.iter_mut().filter(|lane| lane.is_poison()) {
                *lane = wanted[0];
            }
        }
        Some(module.aggregate(ty, &lanes))
    }

    /// The same for `llvm.vector.reverse`, which scalable vectors use.
    ///
    /// ```text
    /// add reverse(%v), reverse(%w)                reverse(add %v, %w)
    /// ```
    fn operate_before_reversal(&mut self, inst: InstId) -> Rewrite {
        let unreversed = |value: Value| {
            let [source] = self.arguments(value, Intrinsic::VectorReverse)?;
            Some(source)
        };
        let is_dying_reversal =
            |&operand: &Value| unreversed(operand).is_some() && self.f.has_one_use(operand);
        if !self.f.operands(inst).iter().any(is_dying_reversal) {
            return None;
        }
        let mut operands = Operands::new();
        for &operand in self.f.operands(inst) {
            operands.push(match unreversed(operand) {
                Some(source) => source,
                None if self.is_same_in_all_lanes(operand) => operand,
                None => return None,
            });
        }
        let result = self.emit(self.f.op(inst), &operands);
        Some(self.build().apply(Intrinsic::VectorReverse, &[result]))
    }

    /// Whether a value is a scalar, or a splat without single poison lanes.
    fn is_same_in_all_lanes(&self, value: Value) -> bool {
        if let Some([_, _, mask]) = self.parts(value, Opcode::ShuffleVector) {
            return self.module.is_zero(mask);
        }
        !self.ty(value).is_vector() || self.module.unsplat(value) != value
    }
}
