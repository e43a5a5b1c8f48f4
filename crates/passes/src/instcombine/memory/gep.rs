//! The canonical form of a GEP: a constant offset is a number of bytes, and an index has the
//! pointer's width.

use planish_analysis::{gep_offset, joined_gep_flags, object_size, underlying_object};
use planish_ir::{Code, Flags, GepStep, InstId, Int, Op, Opcode, Type, Value, View};

use crate::instcombine::integer::Sum;
use crate::instcombine::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    pub(in crate::instcombine) fn gep(&mut self, gep: InstId) -> Rewrite {
        let (op, operands) = (self.f.op(gep), self.f.operands(gep));
        if operands.iter().any(|operand| operand.is_poison()) {
            return Some(Value::poison(op.ty));
        } else if operands.iter().all(|operand| operand.is_constant()) {
            return planish_fold::fold(self.module, op, operands);
        }
        match gep_offset(self.f, gep) {
            Some(offset) => self.constant_gep(gep, offset),
            None => self.tidy_indices(gep).or_else(|| self.indexed_gep(gep)),
        }
    }

    fn constant_gep(&mut self, gep: InstId, mut offset: i64) -> Rewrite {
        let (op, mut base) = (self.f.op(gep), self.f.operand(gep, 0));
        let mut flags = op.flags;
        if let Some(inner) = self.f.defined_by(base, Opcode::Gep) {
            match gep_offset(self.f, inner) {
                Some(first) => {
                    let is_wide = self.module.index_width(op.ty) > 64;
                    offset = if is_wide {
                        offset.checked_add(first)?
                    } else {
                        offset.wrapping_add(first)
                    };
                    (base, flags) = (
                        self.f.operand(inner, 0),
                        joined_gep_flags(flags, self.f.op(inner).flags),
                    );
                }
                None if offset != 0
                    && let Some(gathered) =
                        self.gather_offsets(gep, inner, offset).or_else(|| {
                            self.pull_from_index(
                                self.single(base)?,
                                self.f.operand(inner, 0),
                                (offset, flags),
                            )
                        }) =>
                {
                    return Some(gathered);
                }
                None => {}
            }
        }
        let index = self
            .module
            .int(Type::int(self.module.index_width(op.ty)), offset);
        if self.module.is_zero(index) {
            return Some(base);
        }
        if !flags.contains(Flags::INBOUNDS)
            && self.f.defined_by(base, Opcode::Alloca).is_some()
            && object_size(self.f, base).is_some_and(|size| offset as u64 <= size)
        {
            flags |= Flags::WITHIN_OBJECT;
        }
        flags |=
            Flags::NUW.when(flags.contains(Flags::NUSW) && self.module.as_i64(index) > Some(0));
        let canonical = Op::gep(Type::I8, op.ty, flags);
        if canonical == op && *self.f.operands(gep) == [base, index] {
            return self
                .f
                .defined_by(base, Opcode::Select)
                .and_then(|_| self.push_into_choice(gep));
        }
        self.recompute(canonical, &[base, index])
    }

    /// Joins the constant offsets before and after a variable one.
    fn gather_offsets(&mut self, last: InstId, middle: InstId, offset: i64) -> Rewrite {
        let first = self
            .single(self.f.operand(middle, 0))
            .filter(|_| self.f.use_count(middle) == 1)?;
        let total = gep_offset(self.f, first)?.checked_add(offset)?;
        // Offsets that are all non-negative may be added in any order.
        let all = self.f.op(first).flags & self.f.op(middle).flags & self.f.op(last).flags;
        let flags = joined_gep_flags(all, all).when(all.contains(Flags::NUW));
        let (op, mut operands) = (self.f.op(middle), self.f.copy_operands(middle));
        operands[0] = self.f.operand(first, 0);
        let indexed = self.build().emit(op.with_flags(flags), &operands);
        Some(self.build().offset(indexed, total, flags))
    }

    /// Drops indices that add nothing, and gives the others the width of the pointer's offsets.
    fn tidy_indices(&mut self, gep: InstId) -> Rewrite {
        let (op, module) = (self.f.op(gep), self.module);
        let View::Gep {
            source,
            base,
            indices,
        } = self.f.view(gep)
        else {
            return None;
        };
        let is_zero = |index: Value| {
            module.is_zero(index) && (!self.ty(index).is_vector() || self.ty(base).is_vector())
        };
        if indices.iter().all(|&index| is_zero(index)) {
            return Some(base);
        }
        let mut operands = self.f.copy_operands(gep);
        match *indices {
            [_, .., last] if is_zero(last) => {
                return self.recompute(op, &operands[..indices.len()]);
            }
            [first, second, ..]
                if is_zero(first)
                    && (source.is_array() || source.is_struct() && is_zero(second)) =>
            {
                operands.remove(if source.is_array() { 1 } else { 2 });
                return self.recompute(
                    op.with_source_type(module.member_type(source, 0)?),
                    &operands,
                );
            }
            _ => {}
        }
        let index_type = Type::int(module.index_width(op.ty));
        let (position, step) = module.gep_steps(source, indices).enumerate().find_map(
            |(position, (index, step))| {
                let is_field =
                    matches!(step, GepStep::Field(_)) || step == GepStep::Scalable && position > 0;
                let is_untidy = module.scalar_type(self.ty(index)) != index_type
                    || step == GepStep::Stride(0) && !module.is_zero(index);
                (!is_field && is_untidy).then_some((position + 1, step))
            },
        )?;
        let ty = module.with_element(self.ty(operands[position]), index_type);
        let index = if step == GepStep::Stride(0) {
            module.zero(ty)
        } else {
            self.build().resize(operands[position], ty, true)
        };
        self.change_operand_keeping_flags(position, index)
    }

    fn indexed_gep(&mut self, gep: InstId) -> Rewrite {
        let (op, operands) = (self.f.op(gep), self.f.operands(gep));
        let is_forward = op.flags.contains(Flags::NUSW)
            && !op.flags.contains(Flags::NUW)
            && operands[1..]
                .iter()
                .all(|&index| self.is_non_negative(index));
        let by_shape = match *operands {
            [base, index] if op.ty.is_pointer() => self.single_index(op, base, index),
            _ => None,
        };
        by_shape
            .or_else(|| self.add_flags(Flags::NUW.when(is_forward)))
            .or_else(|| self.push_into_choice(gep))
    }

    fn single_index(&mut self, op: Op, base: Value, index: Value) -> Rewrite {
        let size = self.module.fixed_alloc_size(op.source_type())?;
        // An exact quotient by the size of the element is a number of bytes.
        if let View::Binary { opcode, lhs, rhs } = self.f.def(index)
            && self.flags(index).contains(Flags::EXACT)
            && let Some(amount) = self.module.as_u64(rhs)
            && Some(size)
                == if opcode.is_shift() {
                    1u64.checked_shl(amount.try_into().ok()?)
                } else {
                    Some(amount)
                }
            && size > 1
        {
            return self.recompute(op.with_source_type(Type::I8), &[base, lhs]);
        }
        if size == 1
            && let Some([to, from]) = self.parts(index, Opcode::Sub)
            && self.source(from, Opcode::PtrToInt) == Some(base)
            && let Some(target) = self.source(to, Opcode::PtrToInt)
            && self.ty(target) == op.ty
            && self.module.is_just_address(op.ty)
            && self.module.bit_size(op.ty) == self.width(index).into()
            && underlying_object(self.f, target) == underlying_object(self.f, base)
        {
            return Some(target);
        }
        let inner = self.f.defined_by(base, Opcode::Gep)?;
        self.add_indices(op, inner, index, size)
            .or_else(|| self.cancel_offsets(op, inner, index, size))
            .or_else(|| {
                let offset = gep_offset(self.f, self.single(base)?)?;
                self.pull_from_index(
                    self.at,
                    self.f.operand(inner, 0),
                    (offset, self.f.op(inner).flags),
                )
            })
    }

    /// `indexed` on `base`, moved by a constant offset. The constant in its index joins that
    /// offset.
    fn pull_from_index(
        &mut self,
        indexed: InstId,
        base: Value,
        (offset, flags): (i64, Flags),
    ) -> Rewrite {
        let (op, &[_, index]) = (self.f.op(indexed), self.f.operands(indexed)) else {
            return None;
        };
        let index = self.single(index).filter(|_| {
            self.width(index) == self.module.index_width(op.ty) && self.ty(index).is_int()
        })?;
        let (sum, needed) = match self.f.view(index) {
            View::Cast {
                opcode: Opcode::SExt,
                value,
            } => (value, Flags::NSW),
            View::Cast {
                opcode: Opcode::ZExt,
                value,
            } if self.flags(value).intersects(Flags::NUW | Flags::DISJOINT) => (value, Flags::NUW),
            View::Cast {
                opcode: Opcode::ZExt,
                value,
            } if self.f.op(index).flags.contains(Flags::NNEG) => (value, Flags::NSW),
            _ => (index.into(), Flags::NONE),
        };
        let (term, step, no_wrap) = match self.f.view(self.single(sum)?) {
            View::Binary {
                opcode: Opcode::Add,
                lhs,
                rhs,
            } => (lhs, rhs, self.flags(sum)),
            View::Binary {
                opcode: Opcode::Or,
                lhs,
                rhs,
            } if self.flags(sum).contains(Flags::DISJOINT) => (lhs, rhs, Flags::NO_WRAP),
            _ => return None,
        };
        let step = self
            .module
            .as_i64(step)
            .filter(|&step| no_wrap.contains(needed) && (step >= 0 || needed != Flags::NUW))?;
        let size: i64 = self
            .module
            .fixed_alloc_size(op.source_type())?
            .try_into()
            .ok()?;
        let total = step.checked_mul(size)?.checked_add(offset)?;
        // Offsets that are all non-negative may be added in any order.
        let all = op.flags & flags;
        let flags = joined_gep_flags(all, all).when(
            all.contains(Flags::NUW)
                && no_wrap.contains(Flags::NUW)
                && step >= 0
                && needed != Flags::NSW,
        );
        let ty = self.f.op(index).ty;
        let term = self.build().resize(term, ty, needed == Flags::NSW);
        let indexed = self.build().emit(op.with_flags(flags), &[base, term]);
        Some(self.build().offset(indexed, total, flags))
    }

    /// Two GEPs whose indices are sums become one, if enough of the terms cancel.
    fn cancel_offsets(&mut self, op: Op, inner: InstId, index: Value, size: u64) -> Rewrite {
        let width = Some(self.width(index)).filter(|&width| width <= 64 && size != 0)?;
        let is_sum = |value: Value| self.is_add_or_sub(value);
        self.f.operands(inner)[1..]
            .iter()
            .copied()
            .chain([index])
            .any(is_sum)
            .then_some(())?;
        let (stride, dies) = (Int::new(width, size.into()), self.f.use_count(inner) == 1);
        let (mut first, mut sum) = (Sum::new(width), Sum::new(width));
        self.add_offset(&mut first, inner, 1)?;
        sum.form.constant = first.form.constant;
        for term in first.form.terms {
            if dies {
                self.add_expression(&mut sum, term.value, term.factor, 1);
            } else {
                sum.form.add_term(term);
            }
        }
        self.add_expression(&mut sum, index, stride, 1);
        let sum = sum.divided_by(stride)?;
        (sum.cost() < sum.replaced + u32::from(dies)).then(|| {
            let operands = [
                self.f.operand(inner, 0),
                self.build_sum(sum, Type::int(width)),
            ];
            self.recompute(op.with_flags(Flags::NONE), &operands)
        })?
    }

    /// Two GEPs over elements of one size become one, if their indices add up to a value that is at
    /// hand.
    fn add_indices(&mut self, op: Op, inner: InstId, index: Value, size: u64) -> Rewrite {
        let (&[origin, first], inner_op) = (self.f.operands(inner), self.f.op(inner)) else {
            return None;
        };
        let first = match gep_offset(self.f, inner) {
            Some(bytes) if bytes.checked_rem(size.try_into().ok()?)? == 0 => {
                self.module.int(self.ty(index), bytes / size as i64)
            }
            None if self.module.fixed_alloc_size(inner_op.source_type()) == Some(size)
                && self.ty(first) == self.ty(index) =>
            {
                first
            }
            _ => return None,
        };
        let operands = [
            origin,
            self.simplify(Op::new(Opcode::Add, self.ty(index)), &[index, first])?,
        ];
        self.recompute(
            op.with_flags(joined_gep_flags(op.flags, inner_op.flags)),
            &operands,
        )
    }
}
