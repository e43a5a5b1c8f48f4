//! Bitcasts, casts of pointers, and conversions of integers to floats.
//!
//! `inttoptr (ptrtoint p)` stays: it may point into another object than `p` does.

use planish_ir::{Code, Flags, InstId, Int, Op, Opcode, Type, Value, View};

use crate::instcombine::integer::Sum;
use crate::instcombine::{Combiner, Rewrite};

/// The most instructions that may compute the address of a GEP as a number.
const MAX_ADDRESS_COST: u32 = 3;

impl Combiner<'_, '_> {
    /// Any cast but `trunc`, `zext` and `sext`.
    pub(in crate::instcombine) fn other_cast(&mut self, cast: InstId) -> Rewrite {
        let op = self.f.op(cast);
        let source = self.f.operand(cast, 0);
        match op.opcode {
            Opcode::Bitcast => self.bitcast(source, op.ty),
            Opcode::PtrToInt => self.pointer_to_int(source, op.ty),
            Opcode::IntToPtr => self.int_to_pointer(source, op.ty),
            Opcode::AddrSpaceCast => self.address_space_cast(source, op.ty),
            Opcode::SiToFp | Opcode::UiToFp
                if op.flags.is_empty() && self.is_non_negative(source) =>
            {
                self.recompute_as(Op::new(Opcode::UiToFp, op.ty).with_flags(Flags::NNEG))
            }
            _ => None,
        }
    }

    /// ```text
    /// %wide = zext i32 %x to i128
    /// inttoptr i128 %wide to ptr                  inttoptr i32 %x to ptr
    /// ```
    fn int_to_pointer(&mut self, number: Value, ty: Type) -> Rewrite {
        let narrow = self.source(number, Opcode::ZExt)?;
        let pointer_bits = self.module.bit_size(self.module.scalar_type(ty));
        if u64::from(self.width(number)) <= pointer_bits {
            return None;
        }
        self.change_operand(0, narrow)
    }

    /// ```text
    /// %flat = addrspacecast ptr addrspace(1) %p to ptr
    /// addrspacecast ptr %flat to ptr addrspace(1)         %p
    /// ```
    fn address_space_cast(&mut self, pointer: Value, ty: Type) -> Rewrite {
        let origin = self.source(pointer, Opcode::AddrSpaceCast)?;
        if self.ty(origin) == ty {
            return Some(origin);
        }
        self.change_operand(0, origin)
    }

    /// `ptrtoint` of a pointer that was made from a number.
    ///
    /// ```text
    /// %p = inttoptr i64 %x to ptr
    /// %q = getelementptr i8, ptr %p, i64 %y
    /// ptrtoint ptr %q to i64                      add i64 %x, %y
    /// ```
    fn pointer_to_int(&mut self, pointer: Value, ty: Type) -> Rewrite {
        let pointer_type = self.module.scalar_type(self.ty(pointer));
        let width = self.module.index_width(pointer_type);
        if !self.module.is_just_address(pointer_type) || width > Int::MAX_WIDTH {
            return None;
        }
        let address_type = self.module.with_element(ty, Type::int(width));
        let address = match self.source(pointer, Opcode::IntToPtr) {
            Some(number) => self.build().resize(number, address_type, false),
            None => self.gep_as_number(pointer, address_type, width)?,
        };
        Some(self.build().resize(address, ty, false))
    }

    /// The address of a GEP on null or on an `inttoptr`, as a sum.
    fn gep_as_number(&mut self, pointer: Value, ty: Type, width: u32) -> Option<Value> {
        let base = self.source(pointer, Opcode::Gep)?;
        let gep = self.single(pointer)?;
        let mut sum = Sum::new(width);
        if !self.module.is_zero(base) {
            let start = self.source(base, Opcode::IntToPtr)?;
            if self.ty(start) != ty {
                return None;
            }
            sum.add_term(start, Int::one(width));
        }
        self.add_offset(&mut sum, gep, 1)?;
        (sum.cost() <= MAX_ADDRESS_COST).then(|| self.build_sum(sum, ty))
    }

    fn bitcast(&mut self, source: Value, ty: Type) -> Rewrite {
        if self.ty(source) == ty {
            return Some(source);
        }
        // The back end looks for the very casts that lead to and from tiles.
        if ty == Type::X86_AMX || self.ty(source) == Type::X86_AMX {
            return None;
        }
        if let Some(origin) = self.source(source, Opcode::Bitcast)
            && self.ty(origin) != Type::X86_AMX
        {
            return Some(self.build().cast(Opcode::Bitcast, origin, ty));
        }
        let inst = self.single(source)?;
        match self.f.view(inst) {
            View::Binary { opcode, lhs, rhs }
                if opcode.is_bitwise() && self.ty(source).is_vector() =>
            {
                self.bitcast_of_logic(opcode, [lhs, rhs], ty)
            }
            View::Select { .. } => self.bitcast_of_select(inst, ty),
            _ => self.bitcast_of_lanes(inst, ty),
        }
    }

    /// ```text
    /// %a = bitcast <2 x i64> %x to <4 x i32>      %z = bitcast <4 x i32> %y to <2 x i64>
    /// %b = and <4 x i32> %a, %y
    /// bitcast <4 x i32> %b to <2 x i64>           and <2 x i64> %x, %z
    /// ```
    fn bitcast_of_logic(&mut self, opcode: Opcode, operands: [Value; 2], ty: Type) -> Rewrite {
        if !ty.is_vector() || !self.module.scalar_type(ty).is_int() {
            return None;
        }
        let [lhs, rhs] = self.cast_both_back(operands, ty)?;
        Some(self.binary(opcode, lhs, rhs))
    }

    /// ```text
    /// %a = bitcast float %x to i32                %z = bitcast i32 %y to float
    /// %b = select i1 %c, i32 %a, i32 %y
    /// bitcast i32 %b to float                     select i1 %c, float %x, float %z
    /// ```
    fn bitcast_of_select(&mut self, select: InstId, ty: Type) -> Rewrite {
        let [condition, if_true, if_false] = self.parts(select.into(), Opcode::Select)?;
        let lanes = |ty: Type| self.module.as_vector(ty).map(|vector| vector.lanes);
        let old_type = self.f.op(select).ty;
        let keeps_shape = if self.ty(condition).is_vector() {
            lanes(ty) == lanes(old_type)
        } else {
            ty.is_vector() == old_type.is_vector()
        };
        if !keeps_shape {
            return None;
        }
        let [if_true, if_false] = self.cast_both_back([if_true, if_false], ty)?;
        Some(self.select_like(select, if_true, if_false))
    }

    /// Bitcasts two values to `ty`, if that undoes a bitcast which has no other use.
    fn cast_both_back(&mut self, values: [Value; 2], ty: Type) -> Option<[Value; 2]> {
        let is_undone = |&value: &Value| {
            let origin = self.source(value, Opcode::Bitcast);
            origin.is_some_and(|origin| self.ty(origin) == ty) && self.f.has_one_use(value)
        };
        if !values.iter().any(is_undone) {
            return None;
        }
        Some(values.map(|value| self.build().cast(Opcode::Bitcast, value, ty)))
    }
}
