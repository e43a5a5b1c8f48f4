//! Moves a shuffle above the lanewise operations whose results it takes, where that saves an
//! instruction.

use planish_fold::float::Float;
use planish_ir::{Code, Flags, FpClass, InstId, Op, Opcode, Type, Value, View};

use super::lanes::Shuffle;
use crate::instcombine::{Combiner, Rewrite};

/// How many operations, and how many instructions in all, a shuffle is pushed through.
const MAX_OPERATION_DEPTH: u32 = 4;
const MAX_DEPTH: u32 = 8;

/// One source of a shuffle, written as a binary operation.
#[derive(Clone, Copy)]
struct Operation {
    lhs: Value,
    rhs: Value,
    flags: Flags,
}

/// Both sources of a shuffle, written as operations with one opcode.
struct AlikeOperations {
    opcode: Opcode,
    first: Operation,
    second: Operation,
}

impl Combiner<'_, '_> {
    pub(super) fn shuffle_of_results(&mut self, inst: InstId) -> Rewrite {
        let shuffle = self.as_shuffle(inst.into())?;
        let [first, second] = shuffle.sources;
        if second.is_poison() {
            return self.shuffle_of_one_result(first, &shuffle.mask);
        }
        self.shuffle_of_unary_results(&shuffle)
            .or_else(|| self.shuffle_of_binary_results(&shuffle))
    }

    /// ```text
    /// %v = insertelement poison, i8 %x, i64 0     %v = insertelement poison, i8 %x, i64 1
    /// %s = add <2 x i8> %v, <i8 1, i8 2>
    /// shufflevector %s, poison, <1, 0>            add <2 x i8> %v, <i8 2, i8 1>
    /// ```
    fn shuffle_of_one_result(&mut self, source: Value, mask: &[Option<u32>]) -> Rewrite {
        let inst = self.single(source)?;
        if self.f.opcode(inst) == Opcode::InsertElement || !self.absorbs_shuffle(source, 0) {
            return None;
        }
        // A lane that is taken twice would have to be inserted twice.
        let is_repeat =
            |index: usize| mask[index].is_some() && mask[..index].contains(&mask[index]);
        if (1..mask.len()).any(is_repeat) || mask.len() > self.lanes(source)? as usize {
            return None;
        }
        let mut operands = self.f.copy_operands(inst);
        for operand in &mut operands {
            if self.ty(*operand).is_vector() {
                *operand = self.shuffle(*operand, None, mask);
            }
        }
        let shape = self.f.op(self.at).ty;
        Some(self.emit_reshaped(inst, self.f.op(inst).flags, shape, &operands))
    }

    /// Whether shuffling a value takes no instruction more: it is made of constants and inserted
    /// scalars, by lanewise operations.
    fn absorbs_shuffle(&self, value: Value, depth: u32) -> bool {
        if !self.ty(value).is_vector() {
            return true;
        }
        let Some(inst) = self.single(value) else {
            return self.is_literal(value);
        };
        if let View::InsertElement { vector, index, .. } = self.f.view(inst) {
            return index.is_constant()
                && depth < MAX_DEPTH
                && self.absorbs_shuffle(vector, depth + 1);
        }
        // The mask may bring in poison lanes, which a division must not see.
        let can_pass = self.works_by_lane(inst) && !self.f.opcode(inst).is_division();
        let mut operands = self.f.operands(inst).iter();
        can_pass
            && depth < MAX_OPERATION_DEPTH
            && operands.all(|&operand| self.absorbs_shuffle(operand, depth + 1))
    }

    /// Two casts, negations or the like become one.
    ///
    /// ```text
    /// %a = fneg <2 x float> %v
    /// %b = fneg <2 x float> %w                    %s = shufflevector %v, %w, <0, 2>
    /// shufflevector %a, %b, <0, 2>                fneg <2 x float> %s
    /// ```
    fn shuffle_of_unary_results(&mut self, shuffle: &Shuffle) -> Rewrite {
        let first = self.single(shuffle.sources[0])?;
        let second = self.single(shuffle.sources[1])?;
        let op = self.f.op(first);
        let other_op = self.f.op(second);
        if op != other_op.with_flags(op.flags) || !self.works_by_lane(first) {
            return None;
        }
        let (first_input, second_input) = match (self.f.operands(first), self.f.operands(second)) {
            (&[first], &[second]) => (first, second),
            (&[callee, first], &[other_callee, second])
                if op.opcode == Opcode::Call && callee == other_callee =>
            {
                (first, second)
            }
            _ => return None,
        };
        // A shuffle of wider lanes may cost more, and so may an operation on more lanes.
        let input_type = self.ty(first_input);
        if input_type != self.ty(second_input)
            || self.module.bit_size(input_type) > self.module.bit_size(op.ty)
            || shuffle.mask.len() > self.lanes(first_input)? as usize
        {
            return None;
        }
        let mut operands = self.f.copy_operands(first);
        let input = operands.last_mut()?;
        *input = self.shuffle(first_input, Some(second_input), &shuffle.mask);
        let shape = self.f.op(self.at).ty;
        Some(self.emit_reshaped(first, op.flags & other_op.flags, shape, &operands))
    }

    /// Shuffles the operands in place of the results, if at most one pair of them needs a shuffle.
    ///
    /// ```text
    /// %a = add <2 x i8> %v, <i8 1, i8 2>
    /// %b = add <2 x i8> %v, <i8 3, i8 4>
    /// shufflevector %a, %b, <0, 3>                add <2 x i8> %v, <i8 1, i8 4>
    /// ```
    fn shuffle_of_binary_results(&mut self, shuffle: &Shuffle) -> Rewrite {
        let Shuffle { sources, mask } = shuffle;
        let count = self.lanes(sources[0])?;
        let is_in_place = |(position, lane): (u32, &Option<u32>)| {
            lane.is_none_or(|lane| lane % count == position)
        };
        let is_blend = mask.len() == count as usize && (0..).zip(mask).all(is_in_place);
        let AlikeOperations {
            opcode,
            first,
            second,
        } = self.as_alike_operations(*sources, is_blend)?;
        let left_pair = [first.lhs, second.lhs];
        let right_pair = [first.rhs, second.rhs];

        let needs_shuffle = |&[first, second]: &[Value; 2]| {
            let folds = first.is_constant() && second.is_constant();
            !(folds || (is_blend && first == second))
        };
        let dies = |source: Value, operation: Operation| {
            operation.lhs != source && self.f.has_one_use(source)
        };
        let is_gain = match (needs_shuffle(&left_pair), needs_shuffle(&right_pair)) {
            (false, false) => true,
            (true, true) => false,
            _ => dies(sources[0], first) || dies(sources[1], second),
        };
        let adds_float_operation =
            opcode.is_float_binary() && sources.iter().any(|source| left_pair.contains(source));
        if !is_gain || (adds_float_operation && self.may_change_in_arithmetic(first.lhs)) {
            return None;
        }

        // A division must not see poison lanes, so it gets those of the first operation.
        let mut mask = mask.clone();
        if opcode.is_division() || is_blend {
            for (position, lane) in (0..).zip(&mut mask) {
                lane.get_or_insert(position % count);
            }
        }
        let [lhs, rhs] = [left_pair, right_pair].map(|[first, second]| {
            if is_blend && first == second {
                first
            } else {
                self.build().shuffle(first, Some(second), &mask)
            }
        });
        Some(self.binary_with(opcode, first.flags & second.flags, lhs, rhs))
    }

    /// Whether even a neutral operation may change a float: it may quiet a NaN, or flush a
    /// subnormal value.
    fn may_change_in_arithmetic(&self, floats: Value) -> bool {
        let mut fragile = FpClass::NAN;
        if !planish_fold::keeps_subnormals(&*self.f) {
            fragile |= FpClass::NEG_SUBNORMAL | FpClass::POS_SUBNORMAL;
        }
        self.facts.float_classes(self.f, floats).intersects(fragile)
    }

    /// In a blend, where no lane moves, `x` beside `x + c` counts as `x + 0`.
    fn as_alike_operations(&self, sources: [Value; 2], is_blend: bool) -> Option<AlikeOperations> {
        let with_opcode = |opcode: Opcode| {
            let neutral_like = |other: Operation| {
                Some(Operation {
                    lhs: other.lhs,
                    rhs: self.neutral(opcode, self.ty(other.lhs))?,
                    flags: other.flags - Flags::FAST,
                })
            };
            let (first, second) = match sources.map(|source| self.as_operation(source, opcode)) {
                [Some(first), _] if is_blend && first.lhs == sources[1] => {
                    (first, neutral_like(first)?)
                }
                [_, Some(second)] if is_blend && second.lhs == sources[0] => {
                    (neutral_like(second)?, second)
                }
                [first, second] => (first?, second?),
            };
            Some(AlikeOperations {
                opcode,
                first,
                second,
            })
        };
        sources.iter().find_map(|&source| match self.f.def(source) {
            View::Binary { opcode, .. } => with_opcode(opcode),
            _ => None,
        })
    }

    /// A vector as a binary operation with this opcode, if it is one or can be written as one.
    fn as_operation(&self, value: Value, wanted: Opcode) -> Option<Operation> {
        let View::Binary { opcode, lhs, rhs } = self.f.def(value) else {
            return None;
        };
        let ty = self.ty(value);
        let flags = self.flags(value);
        match (opcode, wanted) {
            _ if opcode == wanted => Some(Operation { lhs, rhs, flags }),
            (Opcode::Or, Opcode::Add) if flags.contains(Flags::DISJOINT) => Some(Operation {
                lhs,
                rhs,
                flags: Flags::NO_WRAP,
            }),
            (Opcode::Shl, Opcode::Mul) if self.is_literal(rhs) => {
                let one = self.module.int(ty, 1);
                Some(Operation {
                    lhs,
                    rhs: planish_fold::fold(self.module, Op::new(Opcode::Shl, ty), &[one, rhs])?,
                    flags: flags & Flags::NUW,
                })
            }
            (Opcode::Sub, Opcode::Mul) if self.module.is_zero(lhs) => Some(Operation {
                lhs: rhs,
                rhs: self.module.int(ty, -1),
                flags: flags & Flags::NSW,
            }),
            _ => None,
        }
    }

    /// The constant on the right that makes a binary operation give its left operand.
    pub(in crate::instcombine) fn neutral(&self, opcode: Opcode, ty: Type) -> Option<Value> {
        let lane = self.module.scalar_type(ty);
        let float = |number: f64| {
            let nearest = Float::nearest(lane.float_kind()?, number);
            Some(self.module.float(ty, nearest.bits))
        };
        match opcode {
            Opcode::FAdd => float(-0.0),
            Opcode::FSub => float(0.0),
            Opcode::FMul | Opcode::FDiv => float(1.0),
            // In one bit, 1 is -1, by which a signed product or quotient can overflow.
            Opcode::Mul | Opcode::SDiv if lane == Type::I1 => None,
            Opcode::Mul | Opcode::UDiv | Opcode::SDiv => Some(self.module.int(ty, 1)),
            Opcode::And => Some(self.module.int(ty, -1)),
            Opcode::URem | Opcode::SRem | Opcode::FRem => None,
            _ => Some(self.module.zero(ty)),
        }
    }
}
