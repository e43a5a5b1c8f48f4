//! The canonical form of a GEP: a constant offset is a number of bytes, an index has the width of
//! the pointer's offsets, and no index is there that adds nothing.

use planish_analysis::{gep_offset, joined_gep_flags, object_size, underlying_object};
use planish_ir::{Code, Flags, GepStep, InstId, Op, Opcode, Type, Value, View};

use super::offsets::Offset;
use crate::instcombine::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    pub(in crate::instcombine) fn gep(&mut self, gep: InstId) -> Rewrite {
        let op = self.f.op(gep);
        let operands = self.f.operands(gep);
        if operands.iter().any(|operand| operand.is_poison()) {
            return Some(Value::poison(op.ty));
        }
        if operands.iter().all(|operand| operand.is_constant()) {
            return planish_fold::fold(self.module, op, operands);
        }
        match gep_offset(self.f, gep) {
            Some(bytes) => self.gep_with_constant_offset(gep, bytes),
            None => self
                .drop_zero_indices(gep)
                .or_else(|| self.resize_index(gep))
                .or_else(|| self.gep_with_variable_offset(gep)),
        }
    }

    /// ```text
    /// %q = getelementptr i8, ptr %p, i64 4
    /// getelementptr [4 x i32], ptr %q, i64 0, i64 2       getelementptr i8, ptr %p, i64 12
    /// ```
    fn gep_with_constant_offset(&mut self, gep: InstId, bytes: i64) -> Rewrite {
        let op = self.f.op(gep);
        let base = self.f.operand(gep, 0);
        let offset = Offset {
            bytes,
            flags: op.flags,
        };
        let Some(inner) = self.f.defined_by(base, Opcode::Gep) else {
            return self.canonical_byte_offset(gep, base, offset);
        };
        let Some(inner_bytes) = gep_offset(self.f, inner) else {
            return self
                .absorb_earlier_constant(inner, offset)
                .or_else(|| self.canonical_byte_offset(gep, base, offset));
        };
        let bytes = if self.module.index_width(op.ty) > 64 {
            bytes.checked_add(inner_bytes)?
        } else {
            bytes.wrapping_add(inner_bytes)
        };
        let flags = joined_gep_flags(op.flags, self.f.op(inner).flags);
        self.canonical_byte_offset(gep, self.f.operand(inner, 0), Offset { bytes, flags })
    }

    /// Makes the visited GEP add so many bytes to `base`, with all the flags that are plain to see.
    fn canonical_byte_offset(&mut self, gep: InstId, base: Value, offset: Offset) -> Rewrite {
        let op = self.f.op(gep);
        let index_type = Type::int(self.module.index_width(op.ty));
        let index = self.module.int(index_type, offset.bytes);
        if self.module.is_zero(index) {
            return Some(base);
        }
        let mut flags = offset.flags;
        if !flags.contains(Flags::INBOUNDS) && self.is_within_alloca(base, offset.bytes) {
            flags |= Flags::WITHIN_OBJECT;
        }
        let is_positive = self.module.as_i64(index).is_some_and(|bytes| bytes > 0);
        if flags.contains(Flags::NUSW) && is_positive {
            flags |= Flags::NUW;
        }

        let canonical = Op::gep(Type::I8, op.ty, flags);
        if canonical != op || *self.f.operands(gep) != [base, index] {
            return self.recompute(canonical, &[base, index]);
        }
        self.f.defined_by(base, Opcode::Select)?;
        self.push_into_choice(gep)
    }

    fn is_within_alloca(&self, base: Value, bytes: i64) -> bool {
        self.f.defined_by(base, Opcode::Alloca).is_some()
            && object_size(self.f, base).is_some_and(|size| bytes as u64 <= size)
    }

    /// ```text
    /// getelementptr [8 x i32], ptr %p, i64 0, i64 %i      getelementptr i32, ptr %p, i64 %i
    /// getelementptr %pair, ptr %p, i64 %i, i32 0          getelementptr %pair, ptr %p, i64 %i
    /// ```
    fn drop_zero_indices(&mut self, gep: InstId) -> Rewrite {
        let op = self.f.op(gep);
        let View::Gep {
            source,
            base,
            indices,
        } = self.f.view(gep)
        else {
            return None;
        };
        // A vector of zeros still makes a vector of a scalar base.
        let adds_nothing = |index: Value| {
            self.module.is_zero(index) && (!self.ty(index).is_vector() || self.ty(base).is_vector())
        };
        if indices.iter().all(|&index| adds_nothing(index)) {
            return Some(base);
        }
        let (dropped_index, new_source) = match *indices {
            [_, .., last] if adds_nothing(last) => (indices.len() - 1, source),
            [first, _, ..] if source.is_array() && adds_nothing(first) => {
                (0, self.module.member_type(source, 0)?)
            }
            [first, field, ..]
                if source.is_struct() && adds_nothing(first) && adds_nothing(field) =>
            {
                (1, self.module.member_type(source, 0)?)
            }
            _ => return None,
        };
        let mut operands = self.f.copy_operands(gep);
        operands.remove(1 + dropped_index);
        self.recompute(op.with_source_type(new_source), &operands)
    }

    /// Gives an index the width of the pointer's offsets. One over elements of no size becomes
    /// zero.
    ///
    /// ```text
    ///                                                     %wide = sext i32 %i to i64
    /// getelementptr i32, ptr %p, i32 %i                   getelementptr i32, ptr %p, i64 %wide
    /// ```
    fn resize_index(&mut self, gep: InstId) -> Rewrite {
        let module = self.module;
        let op = self.f.op(gep);
        let index_type = Type::int(module.index_width(op.ty));
        let needs_change = |&(position, (index, step)): &(usize, (Value, GepStep))| match step {
            GepStep::Field(_) => false,
            // It may pick a field of a struct of scalable vectors.
            GepStep::Scalable if position > 0 => false,
            GepStep::Stride(0) if !module.is_zero(index) => true,
            _ => module.scalar_type(self.ty(index)) != index_type,
        };
        let (position, (index, step)) = module
            .gep_steps(op.source_type(), &self.f.operands(gep)[1..])
            .enumerate()
            .find(needs_change)?;

        let ty = module.with_element(self.ty(index), index_type);
        let mut operands = self.f.copy_operands(gep);
        operands[1 + position] = if step == GepStep::Stride(0) {
            module.zero(ty)
        } else {
            self.build().resize(index, ty, true)
        };
        self.recompute(op, &operands)
    }

    fn gep_with_variable_offset(&mut self, gep: InstId) -> Rewrite {
        self.gep_with_one_index(gep)
            .or_else(|| self.infer_gep_nuw(gep))
            .or_else(|| self.push_into_choice(gep))
    }

    /// Offsets that are not negative and do not wrap as signed do not wrap as unsigned either.
    fn infer_gep_nuw(&mut self, gep: InstId) -> Rewrite {
        let flags = self.f.op(gep).flags;
        if !flags.contains(Flags::NUSW) || flags.contains(Flags::NUW) {
            return None;
        }
        let indices = &self.f.operands(gep)[1..];
        if !indices.iter().all(|&index| self.is_non_negative(index)) {
            return None;
        }
        self.add_flags(Flags::NUW)
    }

    fn gep_with_one_index(&mut self, gep: InstId) -> Rewrite {
        let op = self.f.op(gep);
        let &[base, index] = self.f.operands(gep) else {
            return None;
        };
        if !op.ty.is_pointer() {
            return None;
        }
        let stride = self.module.fixed_alloc_size(op.source_type())?;
        if stride == 1 {
            if let Some(target) = self.end_of_difference(base, index) {
                return Some(target);
            }
        } else if let Some(bytes) = self.exact_dividend(index, stride) {
            return self.recompute(op.with_source_type(Type::I8), &[base, bytes]);
        }
        let inner = self.f.defined_by(base, Opcode::Gep)?;
        self.join_with_inner_gep(inner, index, stride)
    }

    /// The number that `index` is an exact quotient of.
    ///
    /// ```text
    /// %i = ashr exact i64 %bytes, 2
    /// getelementptr i32, ptr %p, i64 %i                   getelementptr i8, ptr %p, i64 %bytes
    /// ```
    fn exact_dividend(&self, index: Value, divisor: u64) -> Option<Value> {
        let View::Binary { opcode, lhs, rhs } = self.f.def(index) else {
            return None;
        };
        if !self.flags(index).contains(Flags::EXACT) || divisor == 0 {
            return None;
        }
        let amount = self.module.as_u64(rhs)?;
        let own_divisor = if opcode.is_shift() {
            1u64.checked_shl(amount.try_into().ok()?)?
        } else {
            amount
        };
        (own_divisor == divisor).then_some(lhs)
    }

    /// The pointer whose distance from `base` is `bytes`. It must point into the same object, since
    /// equal addresses are not interchangeable pointers.
    ///
    /// ```text
    /// %bytes = sub i64 (ptrtoint %q), (ptrtoint %p)
    /// getelementptr i8, ptr %p, i64 %bytes                %q
    /// ```
    fn end_of_difference(&self, base: Value, bytes: Value) -> Option<Value> {
        let [to, from] = self.parts(bytes, Opcode::Sub)?;
        let target = self.source(to, Opcode::PtrToInt)?;
        let ty = self.ty(base);
        if self.source(from, Opcode::PtrToInt) != Some(base) || self.ty(target) != ty {
            return None;
        }
        let has_all_bits =
            self.module.is_just_address(ty) && self.module.bit_size(ty) == self.width(bytes).into();
        let is_same_object = underlying_object(self.f, target) == underlying_object(self.f, base);
        (has_all_bits && is_same_object).then_some(target)
    }
}
