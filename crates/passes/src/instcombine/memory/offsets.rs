//! Joins the offsets of a chain of GEPs. Constants gather in the last one, where the target can add
//! them for free.

use planish_analysis::{LinearStep, Widening, gep_offset, joined_gep_flags};
use planish_ir::{Flags, InstId, Int, Op, Opcode, Type, Value};

use crate::instcombine::integer::Sum;
use crate::instcombine::{Combiner, Rewrite};

/// What a GEP with constant indices adds, and its flags.
#[derive(Clone, Copy)]
pub(super) struct Offset {
    pub(super) bytes: i64,
    pub(super) flags: Flags,
}

/// An index as `variable + constant`, where the variable may still have to be extended.
struct SplitIndex {
    variable: Value,
    is_sign_extended: bool,
    constant: i64,
    /// Whether neither part is greater than the index, as unsigned numbers.
    are_parts_smaller: bool,
}

/// The flags that GEPs keep when their offsets are added in another order, given the flags that
/// they all have. That needs `nuw`: a negative offset could lead out of the object on the way.
fn flags_in_any_order(common: Flags) -> Flags {
    joined_gep_flags(common, common).when(common.contains(Flags::NUW))
}

impl Combiner<'_, '_> {
    /// The visited GEP adds a constant to `indexed`, which adds a variable. Moves a constant from
    /// before or inside that to the end.
    pub(super) fn absorb_earlier_constant(&mut self, indexed: InstId, offset: Offset) -> Rewrite {
        if offset.bytes == 0 || self.f.use_count(indexed) != 1 {
            return None;
        }
        self.join_offsets_around(indexed, offset)
            .or_else(|| self.join_offset_with_index(indexed, self.f.operand(indexed, 0), offset))
    }

    /// The visited GEP adds `index` times `stride` bytes to `inner`.
    pub(super) fn join_with_inner_gep(
        &mut self,
        inner: InstId,
        index: Value,
        stride: u64,
    ) -> Rewrite {
        self.add_gep_indices(inner, index, stride)
            .or_else(|| self.cancel_gep_indices(inner, index, stride))
            .or_else(|| {
                self.single(inner.into())?;
                let offset = Offset {
                    bytes: gep_offset(self.f, inner)?,
                    flags: self.f.op(inner).flags,
                };
                self.join_offset_with_index(self.at, self.f.operand(inner, 0), offset)
            })
    }

    /// ```text
    /// %a = getelementptr i8, ptr %p, i64 4
    /// %b = getelementptr i32, ptr %a, i64 %i      %b = getelementptr i32, ptr %p, i64 %i
    /// %c = getelementptr i8, ptr %b, i64 8        %c = getelementptr i8, ptr %b, i64 12
    /// ```
    fn join_offsets_around(&mut self, indexed: InstId, last: Offset) -> Rewrite {
        let first = self.single(self.f.operand(indexed, 0))?;
        let total = gep_offset(self.f, first)?.checked_add(last.bytes)?;
        let op = self.f.op(indexed);
        let flags = flags_in_any_order(self.f.op(first).flags & op.flags & last.flags);
        let mut operands = self.f.copy_operands(indexed);
        operands[0] = self.f.operand(first, 0);
        let indexed = self.build().emit(op.with_flags(flags), &operands);
        Some(self.build().offset(indexed, total, flags))
    }

    /// Computes what `indexed` adds to `base`, plus a constant offset. The constant in its index
    /// joins that offset.
    ///
    /// ```text
    /// %j = add i64 %i, 1
    /// %a = getelementptr i32, ptr %p, i64 %j      %a = getelementptr i32, ptr %p, i64 %i
    /// %b = getelementptr i8, ptr %a, i64 8        %b = getelementptr i8, ptr %a, i64 12
    /// ```
    fn join_offset_with_index(&mut self, indexed: InstId, base: Value, offset: Offset) -> Rewrite {
        let op = self.f.op(indexed);
        let &[_, index] = self.f.operands(indexed) else {
            return None;
        };
        let width = self.module.index_width(op.ty);
        let index_type = Type::int(width);
        if self.ty(index) != index_type || width > Int::MAX_WIDTH {
            return None;
        }
        let split = self.split_index(index, width)?;
        let stride = i64::try_from(self.module.fixed_alloc_size(op.source_type())?).ok()?;
        let total = split
            .constant
            .checked_mul(stride)?
            .checked_add(offset.bytes)?;
        let flags = flags_in_any_order(op.flags & offset.flags).when(split.are_parts_smaller);

        let mut builder = self.build();
        let variable = builder.resize(split.variable, index_type, split.is_sign_extended);
        let indexed = builder.emit(op.with_flags(flags), &[base, variable]);
        Some(builder.offset(indexed, total, flags))
    }

    /// Splits an index that adds a constant, perhaps under an extension, if nothing else uses those
    /// instructions.
    fn split_index(&self, index: Value, width: u32) -> Option<SplitIndex> {
        let outer = self.single(index)?;
        let outer_op = self.f.op(outer);
        let is_extended = matches!(outer_op.opcode, Opcode::SExt | Opcode::ZExt);
        let sum = if is_extended {
            self.single(self.f.operand(outer, 0))?
        } else {
            outer
        };
        let (LinearStep::Sum(variable, constant), no_wrap) = LinearStep::of(self.f, sum)? else {
            return None;
        };
        let constant = self.module.as_int(constant)?;

        let mut widening = Widening::signed(width);
        if is_extended {
            widening = widening.before_cast(self.f, outer)?;
        }
        let can_pass = |widening: Widening| no_wrap.contains(widening.needs(constant.width()));
        // With `nneg`, a `zext` is a `sext` too.
        if !can_pass(widening) && outer_op.flags.contains(Flags::NNEG) {
            widening = Widening::signed(width);
        }
        if !can_pass(widening) {
            return None;
        }
        let is_sign_extended = widening.signed_to > constant.width();
        let constant = widening.apply(constant).to_i64()?;
        Some(SplitIndex {
            variable,
            is_sign_extended,
            constant,
            are_parts_smaller: no_wrap.contains(Flags::NUW) && constant >= 0 && !is_sign_extended,
        })
    }

    /// Two GEPs over elements of one size become one, if their indices add up to a value that is at
    /// hand.
    ///
    /// ```text
    /// %j = sub i64 %n, %i
    /// %a = getelementptr i32, ptr %p, i64 %i
    /// %b = getelementptr i32, ptr %a, i64 %j      %b = getelementptr i32, ptr %p, i64 %n
    /// ```
    fn add_gep_indices(&mut self, inner: InstId, index: Value, stride: u64) -> Rewrite {
        let &[origin, inner_index] = self.f.operands(inner) else {
            return None;
        };
        let op = self.f.op(self.at);
        let inner_op = self.f.op(inner);
        let ty = self.ty(index);
        let mut flags = joined_gep_flags(op.flags, inner_op.flags);
        let inner_elements = match gep_offset(self.f, inner) {
            Some(bytes) => {
                let stride = i64::try_from(stride).ok()?;
                if bytes.checked_rem(stride)? != 0 {
                    return None;
                }
                // A negative number of elements wraps as unsigned when it is scaled to bytes.
                if bytes < 0 {
                    flags -= Flags::NUW;
                }
                self.module.int(ty, bytes / stride)
            }
            None => {
                let inner_stride = self.module.fixed_alloc_size(inner_op.source_type())?;
                if inner_stride != stride || self.ty(inner_index) != ty {
                    return None;
                }
                inner_index
            }
        };
        let sum = self.simplify(Op::new(Opcode::Add, ty), &[index, inner_elements])?;
        self.recompute(op.with_flags(flags), &[origin, sum])
    }

    /// Two GEPs whose indices are sums become one, if enough of the terms cancel.
    ///
    /// ```text
    /// %m = add i64 %x, %y
    /// %n = sub i64 %z, %x                         %s = add i64 %y, %z
    /// %a = getelementptr i32, ptr %p, i64 %m
    /// %b = getelementptr i32, ptr %a, i64 %n      %b = getelementptr i32, ptr %p, i64 %s
    /// ```
    fn cancel_gep_indices(&mut self, inner: InstId, index: Value, stride: u64) -> Rewrite {
        let width = self.width(index);
        let inner_indices = &self.f.operands(inner)[1..];
        let has_sum = self.is_add_or_sub(index)
            || inner_indices.iter().any(|&index| self.is_add_or_sub(index));
        if !has_sum || width > 64 || stride == 0 {
            return None;
        }
        let stride = Int::new(width, stride.into());
        let mut inner_offset = Sum::new(width);
        self.add_offset(&mut inner_offset, inner, 1)?;

        let inner_goes = self.f.use_count(inner) == 1;
        let mut bytes = Sum::new(width);
        bytes.form.constant = inner_offset.form.constant;
        for term in inner_offset.form.terms {
            if inner_goes {
                self.add_expression(&mut bytes, term.value, term.factor, 1);
            } else {
                bytes.form.add_term(term);
            }
        }
        self.add_expression(&mut bytes, index, stride, 1);
        let elements = bytes.divided_by(stride)?;

        let mut saved = elements.replaced;
        if inner_goes {
            saved += 1;
        }
        if elements.cost() >= saved {
            return None;
        }
        let origin = self.f.operand(inner, 0);
        let index = self.build_sum(elements, Type::int(width));
        self.recompute(self.f.op(self.at).with_flags(Flags::NONE), &[origin, index])
    }
}
