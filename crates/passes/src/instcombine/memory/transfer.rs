//! `memcpy`, `memmove` and `memset`.
//!
//! A short copy becomes a store only where the value is at hand, or is one byte. Loading unknown
//! bytes as an integer would let one poison byte spoil the others, and lose the provenance of a
//! pointer among them.

use planish_analysis::{Alias, End, Location, Transfer};
use planish_fold::fold_load;
use planish_ir::{Align, Attachments, Code, InstId, Intrinsic, Opcode, Type, Value};
use planish_target::Library;
use planish_transform::{redeclare_copy, repeated_byte, replace_by_store, set_argument_alignment};

use super::contents::Contents;
use crate::instcombine::{Combiner, Rewrite};

/// The longest copy or fill that becomes a store.
const MAX_STORED_BYTES: u64 = 8;

impl Combiner<'_, '_> {
    pub(in crate::instcombine) fn transfer(
        &mut self,
        call: InstId,
        intrinsic: Intrinsic,
    ) -> Rewrite {
        let length = self.module.as_u64(self.f.args(call)[2]);
        if length == Some(0) {
            return self.erase();
        }
        // A volatile call is no `Transfer`.
        if let Some(transfer) = Transfer::of(self.f, call) {
            if self.changes_nothing(transfer) {
                return self.erase();
            }
            if intrinsic == Intrinsic::Memmove && self.can_be_memcpy(call) {
                redeclare_copy(self.f, call, Intrinsic::Memcpy);
                return Some(call.into());
            }
        }
        self.raise_transfer_alignment(call)
            .or_else(|| self.transfer_as_store(call, intrinsic, length?))
    }

    fn changes_nothing(&self, transfer: Transfer) -> bool {
        transfer.source() == Some(transfer.destination)
            || transfer.byte().is_some_and(Value::is_poison)
            || self.is_in_constant_global(transfer.destination)
    }

    /// Whether the two ends of a `memmove` cannot overlap.
    fn can_be_memcpy(&self, call: InstId) -> bool {
        if !Library::of(&*self.f).may_use(Intrinsic::Memcpy, Type::VOID) {
            return false;
        }
        let destination = Location::of_argument(self.f, call, End::Destination.argument());
        let source = Location::of_argument(self.f, call, End::Source.argument());
        self.aliases.is_constant_memory(self.f, &source)
            || self.aliases.alias(self.f, &destination, &source) == Alias::No
    }

    /// ```text
    /// %slot = alloca [32 x i8], align 16
    /// memset(ptr %slot, 0, 32)                    memset(ptr align 16 %slot, 0, 32)
    /// ```
    fn raise_transfer_alignment(&mut self, call: InstId) -> Rewrite {
        for end in [End::Destination, End::Source] {
            let argument = self.f.args(call)[end.argument()];
            // A fill has a byte in place of the source.
            if !self.ty(argument).is_pointer() {
                continue;
            }
            let align = self.facts.alignment(self.f, argument, call);
            if align > Transfer::alignment(self.f, call, end) {
                set_argument_alignment(self.f, call, end.argument(), align);
                return Some(call.into());
            }
        }
        None
    }

    /// ```text
    /// memset(%p, 1, 4)                            store i32 u0x01010101, ptr %p
    /// memcpy(%p, "abc", 4)                        store i32 u0x00636261, ptr %p
    /// ```
    fn transfer_as_store(&mut self, call: InstId, intrinsic: Intrinsic, length: u64) -> Rewrite {
        let &[_, input, _, is_volatile] = self.f.args(call) else {
            return None;
        };
        let is_one_word = length <= MAX_STORED_BYTES && length.is_power_of_two();
        // Other passes understand a fill with `undef` better than a store of what that folds to.
        if !is_one_word || input.is_undef() || self.f.op(call).has_bundles() {
            return None;
        }
        let ty = Type::int(8 * length as u32);
        let value = if intrinsic.is_fill() {
            if length > 1 && !self.is_literal(input) {
                return None;
            }
            repeated_byte(&mut self.build(), input, ty)
        } else if is_volatile == Value::FALSE {
            self.copied_value(input, ty)?
        } else {
            return None;
        };
        replace_by_store(self.f, call, value);
        Some(call.into())
    }

    /// A value that has the bytes at `source`, as many as the integer type `ty` has.
    fn copied_value(&mut self, source: Value, ty: Type) -> Option<Value> {
        if source.is_constant()
            && let Some(constant) = fold_load(self.module, source, ty)
            && self.module.as_int(constant).is_some()
        {
            return Some(constant);
        }
        if let Some(Contents::Value { access, value, .. }) =
            self.contents_at(source, ty, Attachments::NONE)
            && self.f.opcode(access) == Opcode::Store
            && self.ty(value).is_scalar()
            && self.module.bit_size(self.ty(value)) == self.module.bit_size(ty)
        {
            return Some(value);
        }
        (ty == Type::I8).then(|| self.build().load(ty, source, Align::ONE).into())
    }
}
