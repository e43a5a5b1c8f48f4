//! Loads of constants and of what a nearby access has shown, and loads that are only cast.

use planish_analysis::underlying_object;
use planish_fold::{constant_contents, fold_load};
use planish_ir::{Code, InstId, Opcode, Type, Value, View};
use planish_transform::{
    Address, can_extract, can_repeat_byte, extract, keeps_lanes, prepare_load_reuse, repeated_byte,
    retype_load,
};

use super::contents::Contents;
use crate::instcombine::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    pub(in crate::instcombine) fn load(&mut self, load: InstId) -> Rewrite {
        let op = self.f.op(load);
        let address = self.f.operand(load, 0);
        if !op.is_unordered() || self.f.is_empty_access(load) {
            return None;
        }
        if self.is_invalid_address(address) {
            return self.undefined_behaviour();
        }
        self.load_of_constant(address, op.ty)
            .or_else(|| self.forward_to_load(load, address))
            .or_else(|| self.forward_to_both_arms(load, address))
            .or_else(|| self.access_without_null(0))
            .or_else(|| self.load_as_cast_type(load))
    }

    /// Reads a constant global, either of two, or any place in one that is all zero.
    ///
    /// ```text
    /// %p = select i1 %c, ptr @one, ptr @two
    /// %x = load i32, ptr %p                       %x = select i1 %c, i32 1, i32 2
    /// ```
    fn load_of_constant(&mut self, address: Value, ty: Type) -> Rewrite {
        let Some(inst) = address.as_local() else {
            return fold_load(self.module, address, ty);
        };
        match self.f.view(inst) {
            View::Select {
                if_true, if_false, ..
            } if if_true.is_constant() && if_false.is_constant() => {
                let if_true = fold_load(self.module, if_true, ty)?;
                let if_false = fold_load(self.module, if_false, ty)?;
                Some(self.select_like(inst, if_true, if_false))
            }
            View::Gep { base, .. } if base.is_constant() && (ty.is_scalar() || ty.is_vector()) => {
                let contents = constant_contents(self.module, underlying_object(self.f, base))?;
                self.module.is_zero(contents).then(|| self.module.zero(ty))
            }
            _ => None,
        }
    }

    /// Takes the value from an earlier load, store or `memset`, if that needs at most a bitcast.
    ///
    /// ```text
    /// store float %x, ptr %p
    /// %y = load i32, ptr %p                       %y = bitcast float %x to i32
    /// ```
    fn forward_to_load(&mut self, load: InstId, address: Value) -> Rewrite {
        let op = self.f.op(load);
        match self.contents_at(address, op.ty, self.f.notes(load).attachments)? {
            Contents::Value {
                access,
                value,
                offset,
            } => self.forward_value(load, access, value, offset),
            Contents::RepeatedByte(byte) => {
                let folds = self.is_literal(byte) && can_repeat_byte(self.module, op.ty);
                (folds && op.is_simple()).then(|| repeated_byte(&mut self.build(), byte, op.ty))
            }
        }
    }

    /// What is left of `std::max(a[i], b[i])`, which returns a reference.
    ///
    /// ```text
    /// %x = load i32, ptr %p
    /// %y = load i32, ptr %q
    /// %r = select i1 %c, ptr %p, ptr %q
    /// %z = load i32, ptr %r                       %z = select i1 %c, i32 %x, i32 %y
    /// ```
    fn forward_to_both_arms(&mut self, load: InstId, address: Value) -> Rewrite {
        let select = self.f.defined_by(address, Opcode::Select)?;
        let op = self.f.op(load);
        let mut known_at = |arm| {
            let tags = self.f.notes(load).attachments;
            match self.contents_at(self.f.operand(select, arm), op.ty, tags)? {
                Contents::Value {
                    access,
                    value,
                    offset: 0,
                } if self.ty(value) == op.ty => Some((access, value)),
                _ => None,
            }
        };
        let arms = [known_at(1)?, known_at(2)?];
        if !op.is_simple() {
            return None;
        }
        let [if_true, if_false] = arms.map(|(access, value)| {
            if self.f.opcode(access) == Opcode::Load {
                prepare_load_reuse(self.f, access, load);
            }
            value
        });
        Some(self.select_like(select, if_true, if_false))
    }

    fn forward_value(
        &mut self,
        load: InstId,
        access: InstId,
        value: Value,
        offset: u64,
    ) -> Rewrite {
        let op = self.f.op(load);
        // An atomic load must not see the tearing that a plain access may have.
        if !op.is_simple() && self.f.op(access).is_simple() {
            return None;
        }
        let known_type = self.ty(value);
        if known_type != op.ty && !self.is_cheap_to_extract(value, offset, op.ty) {
            return None;
        }
        if self.f.opcode(access) == Opcode::Load {
            if !keeps_lanes(self.module, known_type, offset, op.ty) && !self.never_poison(value) {
                return None;
            }
            prepare_load_reuse(self.f, access, load);
        }
        Some(extract(&mut self.build(), value, offset, op.ty))
    }

    /// Whether the part of a value that a load reads is a constant, or a bitcast of all of it.
    fn is_cheap_to_extract(&self, value: Value, offset: u64, loaded: Type) -> bool {
        let module = self.module;
        let stored = self.ty(value);
        let is_bitcast = offset == 0
            && module.bit_size(stored) == module.bit_size(loaded)
            && module.scalar_type(stored).is_pointer() == module.scalar_type(loaded).is_pointer();
        (value.is_constant() || is_bitcast) && can_extract(module, stored, offset, loaded)
    }

    /// The visited access, whose address is operand `index`, cannot go through null.
    ///
    /// ```text
    /// %q = select i1 %c, ptr null, ptr %p
    /// %x = load i32, ptr %q                       %x = load i32, ptr %p
    /// ```
    pub(super) fn access_without_null(&mut self, index: usize) -> Rewrite {
        let address = self.f.operand(self.at, index);
        let other = self.without_null(address)?;
        if !self.is_null_invalid(address) {
            return None;
        }
        self.replace_operand(index, other)
    }

    /// Whether an access of type `from` may become one of type `to`, given that a bitcast leads
    /// between them.
    pub(super) fn can_retype_access(&self, access: InstId, from: Type, to: Type) -> bool {
        let is_suitable = |ty: Type| {
            let lane_bits = self.module.bit_size(self.module.scalar_type(ty));
            let allows_ordering = self.f.op(access).is_simple() || ty.is_scalar();
            ty != Type::X86_AMX && lane_bits.is_multiple_of(8) && allows_ordering
        };
        // A `swifterror` slot may be accessed only as a pointer.
        let address = Address::of_access(self.f, access).pointer;
        is_suitable(from) && is_suitable(to) && !self.f.is_swifterror(address)
    }

    /// ```text
    /// %x = load i32, ptr %p
    /// %y = bitcast i32 %x to float                %y = load float, ptr %p
    /// ```
    fn load_as_cast_type(&mut self, load: InstId) -> Rewrite {
        let cast = self.f.only_user(load)?;
        if self.f.opcode(cast) != Opcode::Bitcast {
            return None;
        }
        let from = self.f.op(load).ty;
        let to = self.f.op(cast).ty;
        if from == to || !self.can_retype_access(load, from, to) {
            return None;
        }
        let retyped = retype_load(self.f, load, to);
        self.f.pass_name(cast, retyped.into());
        self.f.replace(cast, retyped.into());
        self.erase()
    }
}
