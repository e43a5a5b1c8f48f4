//! Casts of pointers, and bitcasts.
//!
//! `inttoptr (ptrtoint p)` stays: it may point into another object than `p` does.

use planish_ir::{Code, Flags, InstId, Op, Opcode, Type, Value, View};

use crate::instcombine::integer::Sum;
use crate::instcombine::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    pub(in crate::instcombine) fn other_cast(&mut self, cast: InstId) -> Rewrite {
        let (op, source) = (self.f.op(cast), self.f.operand(cast, 0));
        match op.opcode {
            Opcode::Bitcast => self.bitcast(op, source),
            Opcode::PtrToInt => self.address_of(op.ty, source),
            Opcode::IntToPtr => {
                let narrow = self.source(source, Opcode::ZExt).filter(|_| {
                    self.width(source) as u64 > self.module.bit_size(self.module.scalar_type(op.ty))
                })?;
                self.change_operand(0, narrow)
            }
            Opcode::AddrSpaceCast => {
                let origin = self.source(source, Opcode::AddrSpaceCast)?;
                if self.ty(origin) == op.ty {
                    Some(origin)
                } else {
                    self.change_operand(0, origin)
                }
            }
            Opcode::SiToFp | Opcode::UiToFp
                if op.flags.is_empty() && self.is_non_negative(source) =>
            {
                self.recompute_as(Op::new(Opcode::UiToFp, op.ty).with_flags(Flags::NNEG))
            }
            _ => None,
        }
    }

    fn bitcast(&mut self, op: Op, source: Value) -> Rewrite {
        if self.ty(source) == op.ty {
            return Some(source);
        } else if op.ty == Type::X86_AMX || self.ty(source) == Type::X86_AMX {
            return None;
        }
        let uncast = |value: Value| {
            self.source(value, Opcode::Bitcast)
                .filter(|&origin| self.ty(origin) == op.ty)
        };
        if let Some(origin) = self
            .source(source, Opcode::Bitcast)
            .filter(|&origin| self.ty(origin) != Type::X86_AMX)
        {
            return Some(self.build().cast(Opcode::Bitcast, origin, op.ty));
        }
        let inst = self.single(source)?;
        let lanes = |ty: Type| self.module.as_vector(ty).map_or(1, |vector| vector.lanes);
        let recast =
            |this: &mut Self, value: Value| this.build().cast(Opcode::Bitcast, value, op.ty);
        match self.f.view(inst) {
            View::Binary { opcode, lhs, rhs }
                if opcode.is_bitwise()
                    && self.width(self.at.into()) != 0
                    && op.ty.is_vector()
                    && self.ty(source).is_vector() =>
            {
                [lhs, rhs]
                    .iter()
                    .any(|&side| uncast(side).is_some() && self.f.has_one_use(side))
                    .then_some(())?;
                let (lhs, rhs) = (recast(self, lhs), recast(self, rhs));
                Some(self.binary(opcode, lhs, rhs))
            }
            View::Select {
                condition,
                if_true,
                if_false,
            } => {
                let fits = op.ty.is_vector() == self.ty(source).is_vector()
                    && (!self.ty(condition).is_vector() || lanes(op.ty) == lanes(self.ty(source)));
                (fits
                    && [if_true, if_false]
                        .iter()
                        .any(|&arm| uncast(arm).is_some() && self.f.has_one_use(arm)))
                .then_some(())?;
                let (if_true, if_false) = (recast(self, if_true), recast(self, if_false));
                Some(self.select_like(inst, if_true, if_false))
            }
            _ => self.bitcast_of_lanes(op.ty, inst),
        }
    }

    /// `ptrtoint` of a pointer that was made from a number.
    fn address_of(&mut self, ty: Type, pointer: Value) -> Rewrite {
        let pointer_type = self.module.scalar_type(self.ty(pointer));
        let width = self.module.index_width(pointer_type);
        if !self.module.is_just_address(pointer_type) || width > 128 {
            return None;
        }
        let whole = self.module.with_element(ty, Type::int(width));
        let number = match self.source(pointer, Opcode::IntToPtr) {
            Some(number) => self.build().resize(number, whole, false),
            None => {
                let gep = self
                    .single(pointer)
                    .filter(|&gep| self.f.opcode(gep) == Opcode::Gep)?;
                let (mut sum, base) = (Sum::new(width), self.f.operand(gep, 0));
                if !self.module.is_zero(base) {
                    let start = self
                        .source(base, Opcode::IntToPtr)
                        .filter(|&start| self.ty(start) == whole)?;
                    sum.add_term(start, planish_ir::Int::one(width));
                }
                self.add_offset(&mut sum, gep, 1)
                    .filter(|()| sum.cost() <= 3)?;
                self.build_sum(sum, whole)
            }
        };
        Some(self.build().resize(number, ty, false))
    }
}
